//! An array in one of the ways that it can lie in memory, and its contiguous copy.

#![allow(unsafe_code, reason = "negative strides")]

use reproblas::{Matrix, MatrixMut, NdView, Vector, VectorMut};

use crate::Run;
use crate::support::layouts::nan;
use crate::support::{Item, Random, Word};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// Backwards along one axis, or more.
    Reversed,
    /// With gaps between the elements, and perhaps backwards.
    Strided,
    /// With no gaps, and the axes in any order.
    Transposed,
    /// With one axis that repeats its elements.
    Broadcast,
    /// The interior of a larger array.
    Section,
}

impl Layout {
    pub const ALL: [Self; 5] = [
        Self::Reversed,
        Self::Strided,
        Self::Transposed,
        Self::Broadcast,
        Self::Section,
    ];

    fn strides(self, shape: &[usize], random: &mut Random) -> Vec<isize> {
        let mut order = Vec::from_iter((0..shape.len()).rev());
        if self == Self::Transposed || random.below(3) == 0 {
            random.shuffle(&mut order);
        }
        let (mut strides, chosen) = (vec![0; shape.len()], random.below(shape.len()));
        let mut next = if self == Self::Strided {
            2 + random.below(2)
        } else {
            1
        };
        for axis in order {
            let backwards = match self {
                Self::Broadcast if axis == chosen => continue,
                Self::Reversed => axis == chosen || random.below(2) == 0,
                Self::Strided => random.below(3) == 0,
                _ => false,
            };
            strides[axis] = if backwards {
                -(next as isize)
            } else {
                next as isize
            };
            next *= shape[axis] + usize::from(self == Self::Section);
        }
        strides
    }
}

#[derive(Clone)]
pub struct Array<T> {
    memory: Vec<T>,
    first: usize,
    shape: Vec<usize>,
    strides: Vec<isize>,
    /// The same elements in row-major order.
    copy: Vec<T>,
}

impl<T: Item> Array<T> {
    /// Numbers of either sign that all differ, so that any wrong pairing shows. The gaps hold NaN.
    pub fn of_numbers(shape: &[usize], layout: Layout, random: &mut Random) -> Self {
        let (mut count, mut other) = (random.next(), Random(random.next()));
        let mut word = || {
            // An odd step goes through all fractions before it repeats one.
            count = count.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let (p, middle) = (T::Real::P, T::Real::MAX_EXP as u64);
            let power: T::Real = other.word(middle - 4, middle + 3, 0, None);
            T::Real::from_raw(power.raw() | count & ((1 << (p - 1)) - 1))
        };
        Self::new(shape, layout, random, nan(), || {
            T::from_words(&[word(), word()])
        })
    }
}

impl<T: Copy> Array<T> {
    pub fn new(
        shape: &[usize],
        layout: Layout,
        random: &mut Random,
        gap: T,
        mut element: impl FnMut() -> T,
    ) -> Self {
        let strides = layout.strides(shape, random);
        let spans = shape
            .iter()
            .zip(&strides)
            .map(|(&len, stride)| (len as isize - 1) * stride);
        let margin = usize::from(layout == Layout::Section);
        let mut array = Self {
            memory: vec![gap; margin + 1 + spans.clone().map(isize::unsigned_abs).sum::<usize>()],
            first: margin + spans.map(|span| span.min(0).unsigned_abs()).sum::<usize>(),
            shape: shape.into(),
            strides,
            copy: Vec::new(),
        };
        let places = array.places();
        places
            .iter()
            .for_each(|&place| array.memory[place] = element());
        array.copy = places.iter().map(|&place| array.memory[place]).collect();
        array
    }

    /// Where the elements are, in row-major order.
    fn places(&self) -> Vec<usize> {
        let mut places = vec![self.first];
        for (&len, &stride) in self.shape.iter().zip(&self.strides) {
            let mut next = Vec::with_capacity(places.len() * len);
            for place in places {
                next.extend((0..len as isize).map(|i| place.wrapping_add_signed(i * stride)));
            }
            places = next;
        }
        places
    }

    /// The elements that a run has left, in row-major order.
    pub fn elements(&self, run: Run) -> Vec<T> {
        match run {
            Run::ContiguousAlone => self.copy.clone(),
            Run::LaidOutOnThreads => self.places().iter().map(|&at| self.memory[at]).collect(),
        }
    }

    pub fn view(&self, run: Run) -> NdView<'_, T> {
        let first = self.memory.as_ptr().wrapping_add(self.first);
        match run {
            Run::ContiguousAlone => NdView::row_major(&self.copy, &self.shape),
            // SAFETY: `new` made room for every element.
            _ => unsafe { NdView::from_raw_parts(first, &self.shape, &self.strides) },
        }
    }

    pub fn vector(&self, run: Run) -> Vector<'_, T> {
        let first = self.memory.as_ptr().wrapping_add(self.first);
        match run {
            Run::ContiguousAlone => Vector::new(&self.copy),
            // SAFETY: as above.
            _ => unsafe { Vector::from_raw_parts(first, self.shape[0], self.strides[0]) },
        }
    }

    pub fn matrix(&self, run: Run) -> Matrix<'_, T> {
        let first = self.memory.as_ptr().wrapping_add(self.first);
        let (shape, strides) = (&self.shape, &self.strides);
        match run {
            Run::ContiguousAlone => Matrix::row_major(&self.copy, shape[0], shape[1]),
            // SAFETY: as above.
            _ => unsafe {
                Matrix::from_raw_parts(first, shape[0], shape[1], strides[0], strides[1])
            },
        }
    }

    pub fn vector_mut(&mut self, run: Run) -> VectorMut<'_, T> {
        assert!(!self.strides.contains(&0));
        let first = self.memory.as_mut_ptr().wrapping_add(self.first);
        match run {
            Run::ContiguousAlone => VectorMut::new(&mut self.copy),
            // SAFETY: as above, and only a broadcast array's elements overlap.
            _ => unsafe { VectorMut::from_raw_parts(first, self.shape[0], self.strides[0]) },
        }
    }

    pub fn matrix_mut(&mut self, run: Run) -> MatrixMut<'_, T> {
        assert!(!self.strides.contains(&0));
        let first = self.memory.as_mut_ptr().wrapping_add(self.first);
        let (shape, strides) = (&self.shape, &self.strides);
        match run {
            Run::ContiguousAlone => MatrixMut::row_major(&mut self.copy, shape[0], shape[1]),
            // SAFETY: as above.
            _ => unsafe {
                MatrixMut::from_raw_parts(first, shape[0], shape[1], strides[0], strides[1])
            },
        }
    }
}
