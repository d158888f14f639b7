//! Borrowed arrays whose types are known at run time.

use core::marker::PhantomData;
use core::slice;

use super::nest::{Axis, step};
use crate::float::{Element, Format};
use crate::view::{NdView, Vector};

// Where each operand's distances stand among the `Offsets`.
pub(crate) const X: usize = 0;
pub(crate) const Y: usize = 1;
pub(super) const MASK: usize = 2;

/// The lengths of an operand's axes, and their strides in bytes.
#[derive(Clone, Copy)]
pub(super) enum Axes<'a> {
    One(usize, isize),
    Many(&'a [usize], &'a [isize]),
}

/// An array of numbers.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub(super) first: *const u8,
    pub(crate) format: Format,
    pub(crate) parts: usize,
    pub(super) conjugated: bool,
    pub(super) axes: Axes<'a>,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it acts as a shared slice of numbers.
unsafe impl Sync for Operand<'_> {}

impl<'a, T: Element> From<Vector<'a, T>> for Operand<'a> {
    #[inline(always)]
    fn from(x: Vector<'a, T>) -> Self {
        Self {
            first: x.address(0).cast(),
            format: Format::of::<T::Part>(),
            parts: T::PARTS,
            conjugated: false,
            axes: Axes::One(x.len(), x.stride().wrapping_mul(size_of::<T>() as isize)),
            borrow: PhantomData,
        }
    }
}

impl<'a, T: Element> From<&'a NdView<'_, T>> for Operand<'a> {
    #[inline(always)]
    fn from(x: &'a NdView<'_, T>) -> Self {
        // SAFETY: that is what an element is.
        unsafe { Self::new(x, Format::of::<T::Part>(), T::PARTS) }
    }
}

impl<'a> Operand<'a> {
    /// # Safety
    ///
    /// At the place of each element of `x` there must be `parts` numbers of the format.
    #[inline(always)]
    pub(crate) unsafe fn new<T>(x: &'a NdView<'_, T>, format: Format, parts: usize) -> Self {
        Self {
            first: x.first.cast(),
            format,
            parts,
            conjugated: x.conjugated && parts == 2,
            axes: Axes::Many(x.shape(), x.byte_strides()),
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    pub(crate) fn shape(&self) -> &[usize] {
        match &self.axes {
            Axes::One(len, _) => slice::from_ref(len),
            Axes::Many(shape, _) => shape,
        }
    }

    #[inline(always)]
    pub(super) fn strides(&self) -> &[isize] {
        match &self.axes {
            Axes::One(_, stride) => slice::from_ref(stride),
            Axes::Many(_, strides) => strides,
        }
    }

    /// The elements, if they are a vector of `T`.
    #[inline(always)]
    pub(super) fn elements<T: Element>(&self) -> Option<impl Iterator<Item = T>> {
        let is_t = (self.format, self.parts) == (Format::of::<T::Part>(), T::PARTS);
        let first = self.first.cast::<T>();
        match self.axes {
            Axes::One(len, stride) if is_t => {
                // SAFETY: these are the elements of a `Vector`, and so are aligned.
                Some(
                    (0..len)
                        .map(move |i| unsafe { *first.wrapping_byte_offset(i as isize * stride) }),
                )
            }
            _ => None,
        }
    }

    /// The elements, if they are a vector of `T` with no gaps.
    #[inline(always)]
    pub(super) fn as_slice<T: Element>(&self) -> Option<&'a [T]> {
        let is_t = (self.format, self.parts) == (Format::of::<T::Part>(), T::PARTS);
        match self.axes {
            Axes::One(len @ 1.., stride) if is_t && stride == size_of::<T>() as isize => {
                // SAFETY: these are the elements of a `Vector`, and so are aligned.
                Some(unsafe { slice::from_raw_parts(self.first.cast(), len) })
            }
            _ => None,
        }
    }
}

/// The arrays that terms are made from. An operation on one array has it twice.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub(crate) x: Operand<'a>,
    pub(crate) y: Operand<'a>,
    /// Any byte but 0 keeps its element.
    pub(crate) mask: Option<&'a NdView<'a, bool>>,
}

impl Operands<'_> {
    /// A hash of the first, the middle and the last element of each array, unless the mask leaves
    /// them out. The shapes must have been checked.
    pub(crate) fn sample(&self) -> u64 {
        let mut places = [[0; _]; 3];
        for Axis { len, strides } in self.axes() {
            let Some(last) = len.checked_sub(1) else {
                return 0;
            };
            places[1] = step(places[1], strides, last / 2);
            places[2] = step(places[2], strides, last);
        }
        let mut hash = 0u64;
        for at in places {
            // SAFETY: each place is that of an element, in every array.
            unsafe {
                let flag = |mask: &NdView<'_, bool>| *mask.first.cast::<u8>().offset(at[MASK]);
                if self.mask.is_some_and(|mask| flag(mask) == 0) {
                    continue;
                }
                for (operand, offset) in [(&self.x, at[X]), (&self.y, at[Y])] {
                    let number = operand.first.offset(offset);
                    let bits = match operand.format.size() {
                        8 => number.cast::<u64>().read_unaligned(),
                        4 => number.cast::<u32>().read_unaligned().into(),
                        _ => number.cast::<u16>().read_unaligned().into(),
                    };
                    hash = (hash ^ bits)
                        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                        .rotate_left(29);
                }
            }
        }
        hash
    }

    /// A loop for each axis of x, to whose shape the others must broadcast.
    #[inline]
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = Axis> + ExactSizeIterator {
        let (Self { x, y, mask }, shape) = (self, self.x.shape());
        (0..shape.len()).map(move |axis| {
            // As in NumPy, shapes line up at their last axes, and a length of 1 repeats.
            let stride = |own: &[usize], strides: &[isize]| {
                let at = (axis + own.len()).checked_sub(shape.len());
                at.filter(|&at| own[at] == shape[axis])
                    .map_or(0, |at| strides[at])
            };
            let mask = mask.map_or(0, |mask| stride(mask.shape(), mask.byte_strides()));
            Axis {
                len: shape[axis],
                strides: [x.strides()[axis], stride(y.shape(), y.strides()), mask, 0],
            }
        })
    }
}
