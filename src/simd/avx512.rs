//! AVX-512 F, DQ and BW: 512 bits.

use core::arch::x86_64::*;
use core::marker::PhantomData;

use super::{Kernel, Lanes};
use crate::float::{Arithmetic, Float};

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx512<R>(__m512, PhantomData<R>);

#[target_feature(enable = "avx512f,avx512dq,avx512bw")]
#[inline(never)]
pub(super) fn run<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    kernel.run::<Avx512<R>>()
}

impl<R: Float> Avx512<R> {
    /// One bit for each four bytes of a vector that lie inside `words`.
    #[inline(always)]
    fn mask(words: &[R]) -> __mmask16 {
        ((1u32 << (words.len().min(Self::LEN) * size_of::<R>() / 4)) - 1) as __mmask16
    }
}

impl<R: Float> Arithmetic for Avx512<R> {
    type Lane = R;

    intrinsics! {
        plus(other): _mm512_add_ps, _mm512_add_pd;
        minus(other): _mm512_sub_ps, _mm512_sub_pd;
        times(other): _mm512_mul_ps, _mm512_mul_pd;
        and(other): _mm512_and_ps, _mm512_and_pd;
        or(other): _mm512_or_ps, _mm512_or_pd;
    }

    #[inline(always)]
    fn splat(x: R) -> Self {
        lanewise!(_mm512_set1_ps, _mm512_set1_pd; splat x)
    }
    #[inline(always)]
    fn plus_fused(self, other: Self, one: Self) -> Self {
        lanewise!(_mm512_fmadd_ps, _mm512_fmadd_pd; other, one, self)
    }
    #[inline(always)]
    fn minus_fused(self, other: Self, one: Self) -> Self {
        lanewise!(_mm512_fnmadd_ps, _mm512_fnmadd_pd; other, one, self)
    }
}

impl<R: Float> Lanes for Avx512<R> {
    const FUSED: bool = true;
    const MASKED_LOADS: bool = true;
    const FAST_I16: bool = true;
    const MANY_REGISTERS: bool = true;

    intrinsics! {
        add_bits(other): _mm512_add_epi32, _mm512_add_epi64;
        shift_down(): _mm512_srli_epi32::<23>, _mm512_srli_epi64::<52>;
        shift_up(): _mm512_slli_epi32::<23>, _mm512_slli_epi64::<52>;
        max_i16(other): _mm512_max_epi16, _mm512_max_epi16;
        over(divisor): _mm512_div_ps, _mm512_div_pd;
        root(): _mm512_sqrt_ps, _mm512_sqrt_pd;
        xor(other): _mm512_xor_ps, _mm512_xor_pd;
    }

    #[inline(always)]
    fn max_abs(self, x: Self) -> Self {
        // The immediate asks for the larger magnitude, with its sign cleared.
        lanewise!(_mm512_range_ps::<0b1011>, _mm512_range_pd::<0b1011>; self, x)
    }
    #[inline(always)]
    fn times_plus(self, factor: Self, addend: Self) -> Self {
        lanewise!(_mm512_fmadd_ps, _mm512_fmadd_pd; self, factor, addend)
    }
    #[inline(always)]
    fn times_from(self, factor: Self, minuend: Self) -> Self {
        lanewise!(_mm512_fnmadd_ps, _mm512_fnmadd_pd; self, factor, minuend)
    }
    #[inline(always)]
    fn unordered(self, other: Self) -> Self {
        // SAFETY: the type exists only where these instructions do.
        let register = unsafe {
            _mm512_castsi512_ps(if const { R::BITS == 32 } {
                _mm512_movm_epi32(_mm512_cmp_ps_mask::<_CMP_UNORD_Q>(self.0, other.0))
            } else {
                let (a, b) = (_mm512_castps_pd(self.0), _mm512_castps_pd(other.0));
                _mm512_movm_epi64(_mm512_cmp_pd_mask::<_CMP_UNORD_Q>(a, b))
            })
        };
        Self(register, PhantomData)
    }
    #[inline(always)]
    fn interleave(self, other: Self, bytes: usize) -> [Self; 2] {
        match bytes {
            4 => [
                lanewise!(_mm512_unpacklo_ps, _mm512_unpacklo_ps; self, other),
                lanewise!(_mm512_unpackhi_ps, _mm512_unpackhi_ps; self, other),
            ],
            _ => [
                lanewise!(_mm512_unpacklo_pd, _mm512_unpacklo_pd; self, other),
                lanewise!(_mm512_unpackhi_pd, _mm512_unpackhi_pd; self, other),
            ],
        }
    }
    #[inline(always)]
    unsafe fn load_pieces(piece: impl Fn(usize) -> *const R) -> Self {
        // SAFETY: AVX-512 is present, and the caller promises the memory.
        let register = unsafe {
            let first = _mm512_castps128_ps512(_mm_loadu_ps(piece(0).cast()));
            let two = _mm512_insertf32x4::<1>(first, _mm_loadu_ps(piece(1).cast()));
            let three = _mm512_insertf32x4::<2>(two, _mm_loadu_ps(piece(2).cast()));
            _mm512_insertf32x4::<3>(three, _mm_loadu_ps(piece(3).cast()))
        };
        Self(register, PhantomData)
    }
    #[inline(always)]
    fn all_below(self, other: Self) -> bool {
        // SAFETY: the type exists only where these instructions do.
        unsafe {
            if const { R::BITS == 32 } {
                _mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.0) == 0xffff
            } else {
                _mm512_cmp_pd_mask::<_CMP_LT_OQ>(
                    _mm512_castps_pd(self.0),
                    _mm512_castps_pd(other.0),
                ) == 0xff
            }
        }
    }
    #[inline(always)]
    fn swap(self, distance: usize) -> Self {
        // SAFETY: the type exists only where these instructions do.
        let register = unsafe {
            match distance * size_of::<R>() {
                4 => _mm512_permute_ps::<0xb1>(self.0),
                8 => _mm512_permute_ps::<0x4e>(self.0),
                16 => _mm512_shuffle_f32x4::<0xb1>(self.0, self.0),
                _ => _mm512_shuffle_f32x4::<0x4e>(self.0, self.0),
            }
        };
        Self(register, PhantomData)
    }
    #[inline(always)]
    fn all_i16_differ(self, other: Self) -> bool {
        // SAFETY: the type exists only where this instruction does.
        unsafe {
            _mm512_cmpeq_epi16_mask(_mm512_castps_si512(self.0), _mm512_castps_si512(other.0)) == 0
        }
    }
    #[inline(always)]
    fn load_partial(words: &[R]) -> Self {
        // SAFETY: AVX-512 is present, and the mask keeps the load inside the slice.
        let register = unsafe { _mm512_maskz_loadu_ps(Self::mask(words), words.as_ptr().cast()) };
        Self(register, PhantomData)
    }
    #[inline(always)]
    fn store_partial(self, words: &mut [R]) {
        let mask = Self::mask(words);
        // SAFETY: as in `load_partial`.
        unsafe { _mm512_mask_storeu_ps(words.as_mut_ptr().cast(), mask, self.0) }
    }
}
