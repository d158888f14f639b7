//! Real matrices whose format is known at run time: the parts of operands and of outputs.

#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::slice;

use crate::exact::request::Numbers;
use crate::float::{Format, widen_f16};

/// The real or the imaginary parts of a matrix, or their negatives.
#[derive(Clone, Copy)]
pub(super) struct Plane<'a> {
    first: *const u8,
    pub(super) format: Format,
    pub(super) shape: [usize; 2],
    /// In bytes.
    strides: [isize; 2],
    /// The sign bit if the numbers are negated, and otherwise 0.
    sign: u64,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it acts as a shared slice of numbers, except in `set`, whose callers keep apart.
unsafe impl Sync for Plane<'_> {}

impl<'a> Plane<'a> {
    /// A part of numbers that have two axes, or one, which makes a column.
    pub(super) fn new(numbers: &Numbers<'a>, part: usize) -> Self {
        let Numbers { view, format, .. } = numbers;
        assert!(part < numbers.parts);
        let (shape, strides) = match (view.shape(), view.byte_strides()) {
            (&[rows], &[down]) => ([rows, 1], [down, 0]),
            (&[rows, cols], &[down, across]) => ([rows, cols], [down, across]),
            _ => unreachable!("the shapes have been checked"),
        };
        let plane = Self {
            first: view.first.wrapping_add(part * format.size()),
            format: *format,
            shape,
            strides,
            sign: 0,
            borrow: PhantomData,
        };
        plane.negated(view.conjugated && part == 1)
    }

    pub(super) fn negated(mut self, negated: bool) -> Self {
        self.sign ^= u64::from(negated) << 63;
        self
    }

    #[inline(always)]
    fn address(&self, i: usize, j: usize) -> *const u8 {
        let [down, across] = self.strides;
        (self.first.wrapping_offset(down.wrapping_mul(i as isize)))
            .wrapping_offset(across.wrapping_mul(j as isize))
    }

    /// Element (i, j).
    #[inline(always)]
    pub(super) fn get(&self, i: usize, j: usize) -> f64 {
        assert!(i < self.shape[0] && j < self.shape[1]);
        let at = self.address(i, j);
        // SAFETY: the element is the matrix's own, and is read in its format.
        let x = unsafe {
            match self.format {
                Format::F64 => at.cast::<f64>().read_unaligned(),
                Format::F32 => at.cast::<f32>().read_unaligned().into(),
                Format::F16 => widen_f16(at.cast::<u16>().read_unaligned()).into(),
                Format::BF16 => {
                    f32::from_bits(u32::from(at.cast::<u16>().read_unaligned()) << 16).into()
                }
            }
        };
        f64::from_bits(x.to_bits() ^ self.sign)
    }

    /// Overwrites element (i, j) with a number of the format.
    ///
    /// # Safety
    ///
    /// The matrix must be writable, and no other thread may be using the element.
    #[inline(always)]
    pub(super) unsafe fn set(&self, i: usize, j: usize, x: f64) {
        assert!(i < self.shape[0] && j < self.shape[1]);
        let at = self.address(i, j).cast_mut();
        // SAFETY: the element is the matrix's own, and the caller has it alone.
        (self.format).store(x, unsafe {
            slice::from_raw_parts_mut(at, self.format.size())
        });
    }
}
