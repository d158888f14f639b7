//! NEON: 128 bits, on every AArch64 CPU. All its pipes add, so no addition is fused.

use core::arch::aarch64::*;
use core::marker::PhantomData;

use super::{Kernel, Lanes};
use crate::float::{Arithmetic, Float};

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Neon<R>(float32x4_t, PhantomData<R>);

#[inline(always)]
pub(super) fn run<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    kernel.run::<Neon<R>>()
}

impl<R: Float> Arithmetic for Neon<R> {
    type Lane = R;

    intrinsics! {
        plus(other): vaddq_f32, vaddq_f64;
        minus(other): vsubq_f32, vsubq_f64;
        times(other): vmulq_f32, vmulq_f64;
        and(other): vandq_u32, vandq_u64;
        or(other): vorrq_u32, vorrq_u64;
    }

    #[inline(always)]
    fn splat(x: R) -> Self {
        lanewise!(vdupq_n_f32, vdupq_n_f64; splat x)
    }
}

impl<R: Float> Lanes for Neon<R> {
    const FUSED: bool = true;
    const MANY_REGISTERS: bool = true;

    intrinsics! {
        add_bits(other): vaddq_u32, vaddq_u64;
        shift_down(): vshrq_n_u32::<23>, vshrq_n_u64::<52>;
        shift_up(): vshlq_n_u32::<23>, vshlq_n_u64::<52>;
        over(divisor): vdivq_f32, vdivq_f64;
        root(): vsqrtq_f32, vsqrtq_f64;
        xor(other): veorq_u32, veorq_u64;
    }

    #[inline(always)]
    fn max_abs(self, x: Self) -> Self {
        // Magnitudes order as unsigned integers do. Each half of an `f64` gets its own maximum.
        lanewise!(vmaxq_u32, vmaxq_u32; x.and(Self::splat_bits(R::SIGN - 1)), self)
    }
    #[inline(always)]
    fn times_plus(self, factor: Self, addend: Self) -> Self {
        lanewise!(vfmaq_f32, vfmaq_f64; addend, self, factor)
    }
    #[inline(always)]
    fn times_from(self, factor: Self, minuend: Self) -> Self {
        lanewise!(vfmsq_f32, vfmsq_f64; minuend, self, factor)
    }
    #[inline(always)]
    fn unordered(self, other: Self) -> Self {
        let a = lanewise!(vceqq_f32, vceqq_f64; self, self);
        let b = lanewise!(vceqq_f32, vceqq_f64; other, other);
        lanewise!(vmvnq_u32, vmvnq_u32; a.and(b))
    }
    #[inline(always)]
    fn interleave(self, other: Self, bytes: usize) -> [Self; 2] {
        match bytes {
            4 => [
                lanewise!(vzip1q_u32, vzip1q_u32; self, other),
                lanewise!(vzip2q_u32, vzip2q_u32; self, other),
            ],
            _ => [
                lanewise!(vzip1q_u64, vzip1q_u64; self, other),
                lanewise!(vzip2q_u64, vzip2q_u64; self, other),
            ],
        }
    }
    #[inline(always)]
    fn all_below(self, other: Self) -> bool {
        let below = lanewise!(vcltq_f32, vcltq_f64; self, other);
        // SAFETY: the type exists only where these instructions do.
        unsafe { vminvq_u32(vreinterpretq_u32_f32(below.0)) != 0 }
    }
    #[inline(always)]
    fn swap(self, distance: usize) -> Self {
        // SAFETY: the type exists only where these instructions do.
        let register = unsafe {
            match distance * size_of::<R>() {
                4 => vrev64q_f32(self.0),
                _ => vextq_f32::<2>(self.0, self.0),
            }
        };
        Self(register, PhantomData)
    }
}
