//! The terms and the sums of one call, checked against a plan's shape.
#![allow(unsafe_code, reason = "raw views, and outputs that threads share")]

use alloc::format;
use alloc::string::String;
use core::marker::PhantomData;

use smallvec::{SmallVec, smallvec};

use crate::accumulator::scalar::Real;
use crate::float::{Float, Format};

/// The size of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of terms in each component.
    pub terms: usize,
    /// The number of nodes.
    pub nodes: usize,
}

/// A matrix of `f64` or `f32`, with a row for each term or node, and a column for each component.
pub(crate) struct Columns<'a> {
    /// The start of each column, or of the first if they are interleaved.
    starts: SmallVec<[*mut u8; 4]>,
    pub(crate) count: usize,
    pub(crate) rows: usize,
    pub(crate) format: Format,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it acts as a shared slice, except in `Column::set`, whose caller keeps threads apart.
unsafe impl Sync for Columns<'_> {}

impl Columns<'_> {
    fn new<T: Real>(starts: SmallVec<[*mut u8; 4]>, count: usize, rows: usize) -> Self {
        let format = match size_of::<T>() {
            4 => Format::F32,
            _ => Format::F64,
        };
        Self {
            starts,
            count,
            rows,
            format,
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    pub(crate) fn column<R: Float>(&self, index: usize) -> Column<'_, R> {
        assert!(index < self.count && size_of::<R>() == self.format.size());
        let (first, stride) = match self.starts[..] {
            [first] => (first.cast::<R>().wrapping_add(index), self.count),
            _ => (self.starts[index].cast(), 1),
        };
        Column {
            first,
            stride,
            borrow: PhantomData,
        }
    }

    /// Copies these rows, one after another.
    pub(crate) fn gather(&self, rows: &[u32], into: &mut [f64]) {
        fn copy<R: Float>(from: &Columns<'_>, rows: &[u32], into: &mut [f64]) {
            for index in 0..from.count {
                let column = from.column::<R>(index);
                for (&row, into) in rows.iter().zip(into.chunks_exact_mut(from.count)) {
                    assert!((row as usize) < from.rows);
                    // SAFETY: that was just checked.
                    into[index] = unsafe { column.get(row) };
                }
            }
        }
        match self.format {
            Format::F32 => copy::<f32>(self, rows, into),
            _ => copy::<f64>(self, rows, into),
        }
    }
}

impl<'a> Columns<'a> {
    /// Rows of `count` numbers, to be read only.
    pub(crate) fn of_rows<T: Real>(numbers: &'a [T], count: usize) -> Self {
        let start = numbers.as_ptr().cast_mut().cast();
        Self::new::<T>(smallvec![start], count, numbers.len() / count)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Column<'a, R> {
    first: *mut R,
    stride: usize,
    borrow: PhantomData<&'a [R]>,
}

impl<R: Float> Column<'_, R> {
    /// # Safety
    ///
    /// The matrix has this row.
    #[inline(always)]
    pub(crate) unsafe fn get(self, row: u32) -> f64 {
        // SAFETY: the caller's promise.
        unsafe { self.first.add(row as usize * self.stride).read() }.widen()
    }

    /// # Safety
    ///
    /// The matrix is a call's [`Sums`] and has this row, which no other thread is using.
    #[inline(always)]
    pub(crate) unsafe fn set(self, row: u32, sum: R) {
        // SAFETY: the caller's promise.
        unsafe { self.first.add(row as usize * self.stride).write(sum) }
    }
}

/// Columns that were borrowed for writing.
pub(crate) struct Sums<'a>(Columns<'a>);

impl<'a> core::ops::Deref for Sums<'a> {
    type Target = Columns<'a>;

    fn deref(&self) -> &Columns<'a> {
        &self.0
    }
}

/// The terms and the sums of one call.
pub struct Components<'a> {
    pub(crate) terms: Columns<'a>,
    pub(crate) sums: Sums<'a>,
}

const NONE: &str = "there are no components";

impl<'a> Components<'a> {
    /// Each term, and each sum, is `count` adjacent numbers.
    ///
    /// # Errors
    ///
    /// If a length doesn't fit the shape, or `count` is 0.
    pub fn interleaved<T: Real>(
        shape: Shape,
        count: usize,
        terms: &'a [T],
        sums: &'a mut [T],
    ) -> Result<Self, String> {
        if count == 0 {
            return Err(NONE.into());
        }
        for (name, len, rows, items) in [
            ("terms", terms.len(), shape.terms, "terms"),
            ("sums", sums.len(), shape.nodes, "nodes"),
        ] {
            if rows.checked_mul(count) != Some(len) {
                let each = if count > 1 { "components" } else { "component" };
                return Err(format!(
                    "{name} has {len} elements, but the plan has {rows} {items}, of {count} {each}"
                ));
            }
        }
        let start = smallvec![sums.as_mut_ptr().cast()];
        Ok(Self {
            terms: Columns::of_rows(terms, count),
            sums: Sums(Columns::new::<T>(start, count, shape.nodes)),
        })
    }

    /// Each component has an array of terms, and one of sums.
    ///
    /// # Errors
    ///
    /// If a length doesn't fit the shape, or the numbers of arrays differ or are 0.
    pub fn arrays<T: Real>(
        shape: Shape,
        terms: &[&'a [T]],
        sums: &'a mut [&mut [T]],
    ) -> Result<Self, String> {
        let (count, outputs) = (terms.len(), sums.len());
        if count != outputs {
            return Err(format!(
                "there are {count} arrays of terms, but {outputs} of sums"
            ));
        } else if count == 0 {
            return Err(NONE.into());
        }
        for (terms, sums) in terms.iter().zip(&*sums) {
            for (name, len, rows, items) in [
                ("terms", terms.len(), shape.terms, "terms"),
                ("sums", sums.len(), shape.nodes, "nodes"),
            ] {
                if len != rows {
                    return Err(format!(
                        "an array of {name} has {len} elements, but the plan has {rows} {items}"
                    ));
                }
            }
        }
        let terms = terms.iter().map(|array| array.as_ptr().cast_mut().cast());
        let sums = sums.iter_mut().map(|array| array.as_mut_ptr().cast());
        Ok(Self {
            terms: Columns::new::<T>(terms.collect(), count, shape.terms),
            sums: Sums(Columns::new::<T>(sums.collect(), count, shape.nodes)),
        })
    }
}
