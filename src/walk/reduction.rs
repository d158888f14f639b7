//! The description of an operation's terms, which every family and language shares.

use core::marker::PhantomData;
use core::ops::Range;
use core::slice;

use super::nest::{Axis, Nest};
use super::reader::{Reader, Stream};
use crate::float::{Element, Type};
use crate::view::{NdView, Vector};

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

/// The lengths of an operand's axes, and their strides in bytes.
#[derive(Clone, Copy)]
enum Axes<'a> {
    One(usize, isize),
    Many(&'a [usize], &'a [isize]),
}

/// A borrowed array whose type is known at run time.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub(super) first: *const u8,
    pub(super) element: Type,
    pub(super) conjugated: bool,
    axes: Axes<'a>,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it acts as a shared slice of numbers.
unsafe impl Sync for Operand<'_> {}

impl<'a, T: Element> From<Vector<'a, T>> for Operand<'a> {
    #[inline(always)]
    fn from(x: Vector<'a, T>) -> Self {
        Self {
            first: x.address(0).cast(),
            element: T::TYPE,
            conjugated: false,
            axes: Axes::One(x.len(), x.stride().wrapping_mul(size_of::<T>() as isize)),
            borrow: PhantomData,
        }
    }
}

impl<'a, T: Element> From<&'a NdView<'_, T>> for Operand<'a> {
    #[inline(always)]
    fn from(x: &'a NdView<'_, T>) -> Self {
        Self {
            first: x.first.cast(),
            element: T::TYPE,
            conjugated: x.conjugated && T::PARTS == 2,
            axes: Axes::Many(x.shape(), x.byte_strides()),
            borrow: PhantomData,
        }
    }
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub(crate) fn shape(&self) -> &[usize] {
        match &self.axes {
            Axes::One(len, _) => slice::from_ref(len),
            Axes::Many(shape, _) => shape,
        }
    }

    #[inline(always)]
    fn strides(&self) -> &[isize] {
        match &self.axes {
            Axes::One(_, stride) => slice::from_ref(stride),
            Axes::Many(_, strides) => strides,
        }
    }

    /// The elements, if they are a vector of `T` with no gaps.
    #[inline(always)]
    fn as_slice<T: Element>(&self) -> Option<&'a [T]> {
        match self.axes {
            Axes::One(len @ 1.., stride)
                if self.element == T::TYPE && stride == size_of::<T>() as isize =>
            {
                // SAFETY: these are the elements of a `Vector`, and so are aligned.
                Some(unsafe { slice::from_raw_parts(self.first.cast(), len) })
            }
            _ => None,
        }
    }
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

    /// Gives `take` a range of the elements, in some fixed order, as pairs of equally long slices.
    #[inline(always)]
    pub(crate) fn read<T: Element>(&self, range: Range<usize>, take: Take<'_, T>) {
        match self.as_slices() {
            Some((x, y)) => take(&x[range.clone()], &y[range]),
            None => self.walk(range, take),
        }
    }

    #[inline(never)]
    fn walk<T: Element>(&self, range: Range<usize>, take: Take<'_, T>) {
        let Self { operation, x, y } = self;
        let axes =
            (x.shape().iter().zip(x.strides()).zip(y.strides())).map(|((&len, &x), &y)| Axis {
                len,
                strides: [x, y],
            });
        let (nest, streams) = (Nest::new(axes), [Stream::of(x, 0), Stream::of(y, 1)]);
        let count = 1 + usize::from(matches!(operation, Operation::Dot | Operation::Dotc));
        // SAFETY: the loops are over the operands' own axes.
        unsafe {
            Reader::new(&streams[..count])
                .read(&nest, range, &mut |block| take(block[0], block[count - 1]))
        };
    }
}

type Take<'a, T> = &'a mut dyn FnMut(&[T], &[T]);

#[cold]
#[track_caller]
fn lengths_differ(x: usize, y: usize) -> ! {
    panic!("the vectors of a dot product differ in length: x has {x} elements and y has {y}")
}
