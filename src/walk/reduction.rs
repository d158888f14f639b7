//! The description of an operation's terms, which every family and language shares.

use core::ops::Range;

use super::nest::Nest;
use super::operand::{Axes, Operand, Operands, X, Y};
use super::reader::Reader;
use super::stream::Stream;
use crate::float::{Element, Format};
use crate::view::{Buffer, Matrix};

const SHORT: usize = 256;

const _: () = assert!(SHORT <= Buffer::capacity::<[f64; 2]>());

/// How terms are made from the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// The elements themselves.
    Sum,
    /// The magnitudes of their parts, for a real state.
    Asum,
    /// The squares of their parts, for a sum of squares.
    Squares,
    /// The products x·y.
    Dot,
    /// The products conj(x)·y.
    Dotc,
}

/// An operation and its operands, which have one shape. Those with one operand have it twice.
#[derive(Clone, Copy)]
pub(crate) struct Reduction<'a> {
    pub(crate) operation: Operation,
    x: Operand<'a>,
    y: Operand<'a>,
}

impl<'a> Reduction<'a> {
    #[inline(always)]
    pub(crate) fn unary(operation: Operation, x: impl Into<Operand<'a>>) -> Self {
        let x = x.into();
        Self { operation, x, y: x }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn binary<X: Into<Operand<'a>>>(operation: Operation, x: X, y: X) -> Self {
        let (x, y) = (x.into(), y.into());
        match (x.axes, y.axes) {
            (Axes::One(x, _), Axes::One(y, _)) if x != y => lengths_differ(x, y),
            (Axes::Many(x, _), Axes::Many(y, _)) => {
                assert!(
                    x == y,
                    "the shapes in a dot product differ: x has {x:?} and y has {y:?}"
                );
            }
            _ => {}
        }
        Self { operation, x, y }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        match self.x.axes {
            Axes::One(len, _) => len,
            Axes::Many(shape, _) => shape.iter().product(),
        }
    }

    /// The operands, if both are plain slices. Short calls notice the cost of [`read`](Self::read).
    #[inline(always)]
    pub(crate) fn as_slices<T: Element>(&self) -> Option<(&'a [T], &'a [T])> {
        self.x.as_slice().zip(self.y.as_slice())
    }

    /// Gives `take` a range of the elements, as pairs of equally long slices.
    ///
    /// Threads read one range each, so every path must number the elements alike: as the
    /// [`Nest`] does, in the order of memory. Only the whole may be read in another order.
    #[inline(always)]
    pub(crate) fn read<T: Element>(&self, range: Range<usize>, take: Take<'_, T>) {
        match self.as_slices() {
            Some((x, y)) => take(&x[range.clone()], &y[range]),
            None if range.len() == self.len() && range.len() <= SHORT => self.gather(take),
            None => self.walk(range, take),
        }
    }

    /// Copies whole vectors of at most [`SHORT`] elements, which is quicker than planning a walk.
    #[inline(never)]
    fn gather<T: Element>(&self, take: Take<'_, T>) {
        let [Some(mut x), Some(mut y)] = [&self.x, &self.y].map(Operand::elements::<T>) else {
            return self.walk(0..self.len(), take);
        };
        let (mut first, mut second) = (Buffer::new(), Buffer::new());
        match (first.fill(&mut x), self.operation) {
            ([], _) => {}
            (x, Operation::Dot | Operation::Dotc) => take(x, second.fill(&mut y)),
            (x, _) => take(x, x),
        }
    }

    /// If the operands lie in dense runs, as a field without its halo does, gives `take` a range of
    /// the elements where they are, as the columns of matrices. Otherwise returns false.
    pub(crate) fn read_columns<T: Element>(
        &self,
        range: Range<usize>,
        take: &mut dyn FnMut([Matrix<'a, T>; 2]),
    ) -> bool {
        /// The fewest words in a run and in a matrix. With fewer, copying them together is quicker.
        const LEAST: [usize; 2] = [64, 1024];
        let (operands, size) = ([self.x, self.y], size_of::<T>() as isize);
        let is_plain = |operand: &Operand<'_>| {
            let is_aligned = operand.first.cast::<T>().is_aligned()
                && operand.strides().iter().all(|stride| stride % size == 0);
            operand.shape().len() > 1
                && (operand.format, operand.parts) == (Format::of::<T::Part>(), T::PARTS)
                && !operand.conjugated
                && is_aligned
        };
        if range.len() * T::PARTS < LEAST[1] || !operands.iter().all(is_plain) {
            return false;
        }
        let nest = Nest::new(self.operands().axes().collect());
        let (down, across) = (nest.axis(0), nest.axis(1));
        let words = down.len * T::PARTS;
        if down.strides[..2] != [size; 2] || words < LEAST[0] || words * across.len < LEAST[1] {
            return false;
        }
        for (at, [down, across]) in nest.panels(range) {
            // SAFETY: these are the operands' own elements, and are aligned.
            take([X, Y].map(|i| unsafe {
                let first = operands[i].first.wrapping_offset(at[i]).cast();
                Matrix::from_raw_parts(first, down.len, across.len, 1, across.strides[i] / size)
            }));
        }
        true
    }

    fn operands(&self) -> Operands<'a> {
        Operands {
            x: self.x,
            y: self.y,
            mask: None,
        }
    }

    #[inline(never)]
    fn walk<T: Element>(&self, range: Range<usize>, take: Take<'_, T>) {
        let operands = self.operands();
        let nest = Nest::new(operands.axes().collect());
        let streams = [X, Y].map(|index| Stream::whole(&operands, index));
        let last = usize::from(matches!(self.operation, Operation::Dot | Operation::Dotc));
        let mut reader = Reader::<T, 2>::new(&operands, &streams[..=last]);
        // SAFETY: the loops are over the operands' own axes.
        unsafe {
            reader.read([0; _], &nest, range, &mut |block| {
                take(block.streams[0], block.streams[last])
            })
        };
    }
}

/// What is given the blocks of x and y.
pub(crate) type Take<'a, T> = &'a mut dyn FnMut(&[T], &[T]);

#[cold]
#[track_caller]
fn lengths_differ(x: usize, y: usize) -> ! {
    panic!("the vectors of a dot product differ in length: x has {x} elements and y has {y}")
}
