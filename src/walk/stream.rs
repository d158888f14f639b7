//! Copying runs of one array's numbers into a buffer.

use core::mem::MaybeUninit;

use super::nest::Offsets;
use super::operand::{Operands, X};
use crate::float::{Element, Float, Format, widen_f16};
use crate::simd::prefetch_far_at;

/// How many elements ahead a strided copy fetches.
const AHEAD: isize = 256;

/// What becomes of the sign of a number, or of a complex number's imaginary part.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Kept,
    Flipped,
    Cleared,
}

/// An operand's elements, or one part of each.
#[derive(Clone, Copy)]
pub(crate) struct Stream {
    first: *const u8,
    /// Which of the [`Offsets`] are its own.
    index: usize,
    format: Format,
    parts: usize,
    sign: Sign,
    is_aligned: bool,
    /// Whether its NaNs leave their elements out, as a false mask does.
    pub(crate) skips_nan: bool,
}

// SAFETY: it only reads, and only in functions whose callers vouch for the memory.
unsafe impl Sync for Stream {}

impl Stream {
    /// The whole elements of x or of y.
    pub(crate) fn whole(operands: &Operands<'_>, index: usize) -> Self {
        let operand = if index == X { &operands.x } else { &operands.y };
        let places = (operand.strides().iter())
            .fold(operand.first.addr(), |all, &stride| all | stride as usize);
        Self {
            first: operand.first,
            index,
            format: operand.format,
            parts: operand.parts,
            sign: if operand.conjugated {
                Sign::Flipped
            } else {
                Sign::Kept
            },
            is_aligned: places & (operand.format.size() - 1) == 0,
            skips_nan: false,
        }
    }

    /// The real parts for 0, and the imaginary parts for 1.
    pub(crate) fn part(self, part: usize) -> Self {
        assert!(part < self.parts);
        let first = self.first.wrapping_add(part * self.format.size());
        let sign = if part == 0 { Sign::Kept } else { self.sign };
        Self {
            first,
            parts: 1,
            sign,
            ..self
        }
    }

    /// The number that follows each of a real stream's.
    pub(crate) fn second_halves(self) -> Self {
        let first = self.first.wrapping_add(self.format.size());
        Self { first, ..self }
    }

    /// The magnitudes of a real stream.
    pub(crate) fn magnitudes(self) -> Self {
        Self {
            sign: Sign::Cleared,
            ..self
        }
    }

    #[inline(always)]
    pub(super) fn address<E>(&self, at: Offsets) -> *const E {
        self.first.wrapping_offset(at[self.index]).cast()
    }

    #[inline(always)]
    pub(super) fn stride(&self, strides: Offsets) -> isize {
        strides[self.index]
    }

    /// Whether it can be read as `E` with no loss.
    pub(super) fn fits<E: Element>(&self) -> bool {
        let is_same = self.format == Format::of::<E::Part>();
        self.parts == E::PARTS
            && (is_same || (E::PARTS == 1 && self.format.size() < size_of::<E>()))
    }

    /// Whether runs at these strides can be read where they are, as slices of `E`.
    #[inline(always)]
    pub(super) fn is_dense<E: Element>(&self, strides: Offsets) -> bool {
        self.is_plain::<E>(strides) && !self.skips_nan
    }

    /// The same, but for any NaNs that are to be left out.
    #[inline(always)]
    pub(super) fn is_plain<E: Element>(&self, strides: Offsets) -> bool {
        (self.is_aligned && self.sign == Sign::Kept)
            && self.format == Format::of::<E::Part>()
            && self.stride(strides) == size_of::<E>() as isize
    }

    /// Fills `slots` from a run of its own elements, as an `E` that [`fits`](Self::fits).
    #[inline(never)]
    pub(super) unsafe fn load<E: Element>(
        &self,
        at: Offsets,
        strides: Offsets,
        slots: &mut [MaybeUninit<E>],
    ) {
        let (from, stride) = (self.address::<u8>(at), self.stride(strides));
        let widened = |x: f32| E::from_parts(|_| E::Part::narrow(x.into()));
        // SAFETY: the caller's promise, and each arm reads the stream's own format.
        unsafe {
            match self.format {
                _ if E::PARTS == 2 || self.format == Format::of::<E::Part>() => {
                    copy(from, stride, slots, |x: E| x)
                }
                Format::F16 => copy(from, stride, slots, |bits| widened(widen_f16(bits))),
                Format::BF16 => copy(from, stride, slots, |bits: u16| {
                    widened(f32::from_bits(u32::from(bits) << 16))
                }),
                Format::F32 | Format::F64 => copy(from, stride, slots, widened),
            }
        }
        if self.sign != Sign::Kept {
            let change = |x: E::Part| {
                if self.sign == Sign::Flipped {
                    -x
                } else {
                    x.magnitude()
                }
            };
            for slot in slots {
                // SAFETY: it was just written.
                let x = unsafe { slot.assume_init() };
                slot.write(E::from_parts(|part| {
                    if part + 1 == E::PARTS {
                        change(x.part(part))
                    } else {
                        x.part(part)
                    }
                }));
            }
        }
    }
}

/// Fills `slots` from items of `S` that lie `stride` bytes apart, and must be readable.
#[inline(always)]
pub(super) unsafe fn copy<S, E>(
    mut from: *const u8,
    stride: isize,
    slots: &mut [MaybeUninit<E>],
    convert: impl Fn(S) -> E,
) {
    let run = |from: *const u8, stride: isize, slots: &mut [MaybeUninit<E>]| {
        for (slot, i) in slots.iter_mut().zip(0..) {
            // SAFETY: the caller's promise.
            slot.write(convert(unsafe {
                from.wrapping_offset(i * stride)
                    .cast::<S>()
                    .read_unaligned()
            }));
        }
    };
    // A constant stride lets the compiler use vectors, and a constant length lets it unroll.
    if stride == size_of::<S>() as isize {
        return run(from, size_of::<S>() as isize, slots);
    }
    let (eights, rest) = slots.as_chunks_mut::<8>();
    for eight in eights {
        // The CPU stops fetching ahead while a kernel works on the buffer.
        if stride.unsigned_abs() <= 32 {
            for i in [AHEAD, AHEAD + 3, AHEAD + 6] {
                prefetch_far_at(from.wrapping_offset(i * stride));
            }
        }
        run(from, stride, eight);
        from = from.wrapping_offset(stride.wrapping_mul(8));
    }
    run(from, stride, rest);
}
