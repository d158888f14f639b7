//! SSE2: 128 bits, on every x86-64 CPU.

use core::arch::x86_64::*;
use core::marker::PhantomData;

use super::{Kernel, Lanes};
use crate::float::{Arithmetic, Float};

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Sse2<R>(__m128, PhantomData<R>);

#[inline(always)]
pub(super) fn run<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    kernel.run::<Sse2<R>>()
}

impl<R: Float> Arithmetic for Sse2<R> {
    type Lane = R;

    intrinsics! {
        plus(other): _mm_add_ps, _mm_add_pd;
        minus(other): _mm_sub_ps, _mm_sub_pd;
        times(other): _mm_mul_ps, _mm_mul_pd;
        and(other): _mm_and_ps, _mm_and_pd;
        or(other): _mm_or_ps, _mm_or_pd;
    }

    #[inline(always)]
    fn splat(x: R) -> Self {
        lanewise!(_mm_set1_ps, _mm_set1_pd; splat x)
    }
}

impl<R: Float> Lanes for Sse2<R> {
    intrinsics! {
        add_bits(other): _mm_add_epi32, _mm_add_epi64;
        shift_down(): _mm_srli_epi32::<23>, _mm_srli_epi64::<52>;
        shift_up(): _mm_slli_epi32::<23>, _mm_slli_epi64::<52>;
        over(divisor): _mm_div_ps, _mm_div_pd;
        root(): _mm_sqrt_ps, _mm_sqrt_pd;
    }

    #[inline(always)]
    fn max_abs(self, x: Self) -> Self {
        lanewise!(_mm_max_ps, _mm_max_pd; x.and(Self::splat_bits(R::SIGN - 1)), self)
    }
    #[inline(always)]
    fn all_below(self, other: Self) -> bool {
        let below = lanewise!(_mm_cmplt_ps, _mm_cmplt_pd; self, other);
        // SAFETY: the type exists only where these instructions do.
        unsafe { _mm_movemask_ps(below.0) == 0xf }
    }
    #[inline(always)]
    fn swap(self, distance: usize) -> Self {
        // SAFETY: the type exists only where these instructions do.
        let register = unsafe {
            match distance * size_of::<R>() {
                4 => _mm_shuffle_ps::<0xb1>(self.0, self.0),
                _ => _mm_shuffle_ps::<0x4e>(self.0, self.0),
            }
        };
        Self(register, PhantomData)
    }
}
