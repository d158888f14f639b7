//! AVX2 with FMA: 256 bits.

use core::arch::x86_64::*;
use core::marker::PhantomData;

use super::{Kernel, Lanes};
use crate::float::{Arithmetic, Float};

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx2<R>(__m256, PhantomData<R>);

#[target_feature(enable = "avx2,fma")]
#[inline(never)]
pub(super) fn run<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    kernel.run::<Avx2<R>>()
}

#[cfg(not(miri))]
#[target_feature(enable = "avx2,fma")]
#[inline]
fn hidden(mut register: __m256) -> __m256 {
    // SAFETY: there is no instruction.
    unsafe {
        core::arch::asm!("/* {} */", inout(ymm_reg) register, options(pure, nomem, nostack, preserves_flags));
    }
    register
}

impl<R: Float> Arithmetic for Avx2<R> {
    type Lane = R;

    intrinsics! {
        plus(other): _mm256_add_ps, _mm256_add_pd;
        minus(other): _mm256_sub_ps, _mm256_sub_pd;
        times(other): _mm256_mul_ps, _mm256_mul_pd;
        and(other): _mm256_and_ps, _mm256_and_pd;
        or(other): _mm256_or_ps, _mm256_or_pd;
    }

    #[inline(always)]
    fn splat(x: R) -> Self {
        lanewise!(_mm256_set1_ps, _mm256_set1_pd; splat x)
    }
    #[inline(always)]
    fn plus_fused(self, other: Self, one: Self) -> Self {
        lanewise!(_mm256_fmadd_ps, _mm256_fmadd_pd; other, one, self)
    }
    #[inline(always)]
    fn minus_fused(self, other: Self, one: Self) -> Self {
        lanewise!(_mm256_fnmadd_ps, _mm256_fnmadd_pd; other, one, self)
    }
}

impl<R: Float> Lanes for Avx2<R> {
    const FUSED: bool = true;
    const MASKED_LOADS: bool = true;
    const FAST_I16: bool = true;

    intrinsics! {
        add_bits(other): _mm256_add_epi32, _mm256_add_epi64;
        shift_down(): _mm256_srli_epi32::<23>, _mm256_srli_epi64::<52>;
        shift_up(): _mm256_slli_epi32::<23>, _mm256_slli_epi64::<52>;
        max_i16(other): _mm256_max_epi16, _mm256_max_epi16;
        over(divisor): _mm256_div_ps, _mm256_div_pd;
        root(): _mm256_sqrt_ps, _mm256_sqrt_pd;
        xor(other): _mm256_xor_ps, _mm256_xor_pd;
        unordered(other): _mm256_cmp_ps::<_CMP_UNORD_Q>, _mm256_cmp_pd::<_CMP_UNORD_Q>;
    }

    // `run` would be inlined into a caller that has its features, whatever it asks.
    #[inline(never)]
    fn run_apart<K: Kernel<R>>(kernel: K) -> K::Output {
        // SAFETY: the type exists only where its instructions do.
        unsafe { run(kernel) }
    }
    #[inline(always)]
    fn max_abs(self, x: Self) -> Self {
        // Magnitudes order as unsigned integers do, and the integer maximum is the quicker one.
        // There is none for 64 bits, so each half of an `f64` gets its own.
        lanewise!(_mm256_max_epu32, _mm256_max_epu32; x.and(Self::splat_bits(R::SIGN - 1)), self)
    }
    #[inline(always)]
    fn times_plus(self, factor: Self, addend: Self) -> Self {
        lanewise!(_mm256_fmadd_ps, _mm256_fmadd_pd; self, factor, addend)
    }
    #[cfg(not(miri))]
    #[inline(always)]
    fn copied(self) -> Self {
        // SAFETY: the type exists only where its instructions do.
        Self(unsafe { hidden(self.0) }, PhantomData)
    }
    #[inline(always)]
    fn times_from(self, factor: Self, minuend: Self) -> Self {
        lanewise!(_mm256_fnmadd_ps, _mm256_fnmadd_pd; self, factor, minuend)
    }
    #[inline(always)]
    fn canonical_nans(self) -> Self {
        let (nan, is_nan) = (Self::splat(R::nan()), self.unordered(self));
        lanewise!(_mm256_blendv_ps, _mm256_blendv_pd; self, nan, is_nan)
    }
    #[inline(always)]
    fn interleave(self, other: Self, bytes: usize) -> [Self; 2] {
        match bytes {
            4 => [
                lanewise!(_mm256_unpacklo_ps, _mm256_unpacklo_ps; self, other),
                lanewise!(_mm256_unpackhi_ps, _mm256_unpackhi_ps; self, other),
            ],
            _ => [
                lanewise!(_mm256_unpacklo_pd, _mm256_unpacklo_pd; self, other),
                lanewise!(_mm256_unpackhi_pd, _mm256_unpackhi_pd; self, other),
            ],
        }
    }
    #[inline(always)]
    unsafe fn load_pieces(piece: impl Fn(usize) -> *const R) -> Self {
        // SAFETY: AVX2 is present, and the caller promises the memory.
        let register = unsafe { _mm256_loadu2_m128(piece(1).cast(), piece(0).cast()) };
        Self(register, PhantomData)
    }
    #[inline(always)]
    fn all_below(self, other: Self) -> bool {
        let below =
            lanewise!(_mm256_cmp_ps::<_CMP_LT_OQ>, _mm256_cmp_pd::<_CMP_LT_OQ>; self, other);
        // SAFETY: the type exists only where these instructions do.
        unsafe { _mm256_movemask_ps(below.0) == 0xff }
    }
    #[inline(always)]
    fn swap(self, distance: usize) -> Self {
        // SAFETY: the type exists only where these instructions do.
        let register = unsafe {
            match distance * size_of::<R>() {
                4 => _mm256_permute_ps::<0xb1>(self.0),
                8 => _mm256_permute_ps::<0x4e>(self.0),
                _ => _mm256_permute2f128_ps::<1>(self.0, self.0),
            }
        };
        Self(register, PhantomData)
    }
    #[inline(always)]
    fn all_i16_differ(self, other: Self) -> bool {
        let equal = lanewise!(_mm256_cmpeq_epi16, _mm256_cmpeq_epi16; self, other);
        // SAFETY: the type exists only where this instruction does.
        unsafe { _mm256_movemask_epi8(_mm256_castps_si256(equal.0)) == 0 }
    }
    #[inline(always)]
    fn load_partial(words: &[R]) -> Self {
        let singles = (words.len().min(Self::LEN) * size_of::<R>() / 4) as i32;
        // SAFETY: AVX2 is present, and the mask keeps the load inside the slice.
        let register = unsafe {
            let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            let mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(singles), lanes);
            _mm256_maskload_ps(words.as_ptr().cast(), mask)
        };
        Self(register, PhantomData)
    }
}
