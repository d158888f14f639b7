//! The largest magnitude of elements or of products, part by part: what `update` takes.
//!
//! The kernels of the Rust crate find only a term's bin, so these loops are the interface's own.
//! They compare bit patterns, which puts NaN above Inf, and depends on no floating-point setting.

use std::ffi::c_int;

use reproblas::raw::with_default_float_env;

use crate::call::{Call, count, export};
use crate::element::{C32, C64, Element, Word};

/// The address of the first element, and the increment.
type Operand<T> = (*const T, c_int);

/// The first `n` elements of each operand must be readable. Without `PRODUCTS`, `y` is ignored.
#[inline(always)]
unsafe fn search<T: Element, const PRODUCTS: bool>(n: usize, x: Operand<T>, y: Operand<T>) -> T {
    let mut largest = [0; 2];
    let done = match (x.1, y.1) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the caller's promise, and the CPU has the instructions.
        (1, 1) if *avx2::IS_USABLE => unsafe {
            avx2::search::<T, PRODUCTS>(n, x.0, y.0, &mut largest)
        },
        _ => 0,
    };
    for i in done..n {
        // SAFETY: the caller's promise.
        let [x, y] = [x, y].map(|(first, inc)| unsafe { *first.offset(i as isize * inc as isize) });
        for (part, largest) in largest[..T::WORDS].iter_mut().enumerate() {
            let term = if PRODUCTS {
                // The real part has ac and bd, and the imaginary part ad and bc.
                let product = |of_x: usize| (x.word(of_x) * y.word(of_x ^ part)).unsigned_bits();
                product(0).max(product(T::WORDS - 1))
            } else {
                x.word(part).unsigned_bits()
            };
            *largest = term.max(*largest);
        }
    }
    let [infinity, nan] = [f64::INFINITY, f64::NAN].map(|x| T::Real::rounded(x).unsigned_bits());
    T::from_words(|part| {
        T::Real::from_pattern(if largest[part] > infinity {
            nan
        } else {
            largest[part]
        })
    })
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;
    use std::sync::LazyLock;

    use crate::element::{Element, Word};

    pub(super) static IS_USABLE: LazyLock<bool> =
        LazyLock::new(|| matches!(reproblas::simd_level(), "avx2" | "avx512"));

    /// In each lane, the larger of `largest` and the magnitude of `x`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn raise<R: Word>(largest: __m256i, x: __m256i) -> __m256i {
        if size_of::<R>() == 4 {
            return _mm256_max_epi32(largest, _mm256_and_si256(x, _mm256_set1_epi32(i32::MAX)));
        }
        let x = _mm256_and_si256(x, _mm256_set1_epi64x(i64::MAX));
        // The sign of the difference chooses, and a subtraction is quicker than a comparison.
        let sign = _mm256_castsi256_pd(_mm256_sub_epi64(largest, x));
        _mm256_castpd_si256(_mm256_blendv_pd(
            _mm256_castsi256_pd(largest),
            _mm256_castsi256_pd(x),
            sign,
        ))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn times<R: Word>(x: __m256i, y: __m256i) -> __m256i {
        if size_of::<R>() == 4 {
            _mm256_castps_si256(_mm256_mul_ps(
                _mm256_castsi256_ps(x),
                _mm256_castsi256_ps(y),
            ))
        } else {
            _mm256_castpd_si256(_mm256_mul_pd(
                _mm256_castsi256_pd(x),
                _mm256_castsi256_pd(y),
            ))
        }
    }

    /// Exchanges each even lane with the odd one after it.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn swap<R: Word>(x: __m256i) -> __m256i {
        if size_of::<R>() == 4 {
            _mm256_shuffle_epi32::<0b10_11_00_01>(x)
        } else {
            _mm256_shuffle_epi32::<0b01_00_11_10>(x)
        }
    }

    /// Looks at the elements that fill whole vectors, and returns how many those are.
    #[target_feature(enable = "avx2")]
    pub(super) unsafe fn search<T: Element, const PRODUCTS: bool>(
        n: usize,
        x: *const T,
        y: *const T,
        largest: &mut [u64; 2],
    ) -> usize {
        let by_set = PRODUCTS && T::WORDS == 2;
        let vectors = n * size_of::<T>() / size_of::<__m256i>();
        // Complex products have a set of lanes for each part. Otherwise the first set is enough.
        let take = |[first, second]: [__m256i; 2], at: usize| {
            // SAFETY: the vector lies among the first `n` elements.
            let load = |of: *const T| unsafe { of.cast::<__m256i>().add(at).read_unaligned() };
            if !PRODUCTS {
                return [raise::<T::Real>(first, load(x)), second];
            }
            let crossed = times::<T::Real>(load(x), swap::<T::Real>(load(y)));
            [
                raise::<T::Real>(first, times::<T::Real>(load(x), load(y))),
                if by_set {
                    raise::<T::Real>(second, crossed)
                } else {
                    second
                },
            ]
        };
        // Eight maxima in all, so that none waits for its own last step.
        let count = if by_set { 4 } else { 8 };
        let mut sets = [_mm256_setzero_si256(); 2];
        if vectors >= count {
            let mut chains = [sets; 8];
            for turn in 0..vectors / count {
                for (i, chain) in chains[..count].iter_mut().enumerate() {
                    *chain = take(*chain, count * turn + i);
                }
            }
            for chain in &chains[..count] {
                sets = [
                    raise::<T::Real>(sets[0], chain[0]),
                    raise::<T::Real>(sets[1], chain[1]),
                ];
            }
        }
        for at in vectors / count * count..vectors {
            sets = take(sets, at);
        }

        // Each set's even lanes go into lane 0, and its odd lanes into lane 1.
        let halve = |mut set| {
            set = raise::<T::Real>(set, _mm256_permute2x128_si256::<1>(set, set));
            if size_of::<T::Real>() == 4 {
                set = raise::<T::Real>(set, swap::<f64>(set));
            }
            // SAFETY: any bits make integers.
            let [low, high, ..] = unsafe { transmute::<__m256i, [u64; 4]>(set) };
            if size_of::<T::Real>() == 4 {
                [low & 0xffff_ffff, low >> 32]
            } else {
                [low, high]
            }
        };
        let (first, second) = (halve(sets[0]), halve(sets[1]));
        *largest = if T::WORDS == 2 && !by_set {
            first
        } else {
            [first[0].max(first[1]), second[0].max(second[1])]
        };
        vectors * size_of::<__m256i>() / size_of::<T>()
    }
}

#[inline(always)]
unsafe fn amax<T: Element>(call: Call<'_>, n: c_int, x: Operand<T>) -> T {
    // SAFETY: the caller vouches for `n` elements.
    unsafe {
        call.vector("X", n, x.0, x.1);
        search::<T, false>(count(n), x, x)
    }
}

#[inline(always)]
unsafe fn amax_of_products<T: Element>(
    call: Call<'_>,
    n: c_int,
    x: Operand<T>,
    y: Operand<T>,
) -> T {
    // SAFETY: the caller vouches for `n` elements of each.
    unsafe {
        call.vector("X", n, x.0, x.1);
        call.vector("Y", n, y.0, y.1);
        with_default_float_env(|| search::<T, true>(count(n), x, y))
    }
}

export! {
    [binnedBLAS_damax: f64, binnedBLAS_samax: f32]
    fn(n: c_int, x: *const T, inc_x: c_int) -> T {
        amax(CALL, n, (x, inc_x))
    }

    [binnedBLAS_zamax_sub: C64, binnedBLAS_camax_sub: C32]
    fn(n: c_int, x: *const T, inc_x: c_int, out: *mut T) {
        *CALL.pointer("amax", out) = amax(CALL, n, (x, inc_x));
    }

    [binnedBLAS_damaxm: f64, binnedBLAS_samaxm: f32]
    fn(n: c_int, x: *const T, inc_x: c_int, y: *const T, inc_y: c_int) -> T {
        amax_of_products(CALL, n, (x, inc_x), (y, inc_y))
    }

    [binnedBLAS_zamaxm_sub: C64, binnedBLAS_camaxm_sub: C32]
    fn(n: c_int, x: *const T, inc_x: c_int, y: *const T, inc_y: c_int, out: *mut T) {
        *CALL.pointer("amaxm", out) = amax_of_products(CALL, n, (x, inc_x), (y, inc_y));
    }
}
