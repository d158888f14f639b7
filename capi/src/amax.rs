//! The largest magnitude of elements or of products, part by part: what `update` takes.
//!
//! The kernels of the Rust crate find only a term's bin, so these loops are the interface's own.
//! They compare bit patterns, which puts NaN above Inf, and works in any mode.

use std::ffi::c_int;

use reproblas::Vector;

use crate::call::{export, export_in_any_mode};
use crate::element::{C32, C64, Element, Word};

/// Without `PRODUCTS`, y is ignored.
#[inline(always)]
fn amax<T: Element, const PRODUCTS: bool>([x, y]: [Vector<'_, T>; 2]) -> T {
    let (mut largest, done) = match (x.as_slice(), y.as_slice()) {
        #[cfg(target_arch = "x86_64")]
        (Some(xs), Some(ys)) if *avx2::IS_USABLE => {
            // SAFETY: the CPU has the instructions.
            let (re, im) = unsafe { avx2::search::<T, PRODUCTS>(xs, ys) };
            ([re, im], size_of_val(xs) / 32 * 32 / size_of::<T>())
        }
        _ => ([0u64; 2], 0),
    };
    for (x, y) in (done..x.len()).map_while(|i| x.get(i).zip(y.get(i))) {
        for (part, largest) in largest[..T::WORDS].iter_mut().enumerate() {
            // The real part has ac and bd, and the imaginary part ad and bc.
            let product = |of_x: usize| (x.word(of_x) * y.word(of_x ^ part)).unsigned_bits();
            *largest = (*largest).max(match PRODUCTS {
                true => product(0).max(product(T::WORDS - 1)),
                false => x.word(part).unsigned_bits(),
            });
        }
    }
    let [infinity, nan] = [f64::INFINITY, f64::NAN].map(|x| T::Real::rounded(x).unsigned_bits());
    let canonical = |bits| if bits > infinity { nan } else { bits };
    T::from_words(|part| T::Real::from_pattern(canonical(largest[part])))
}

/// The compiler's own vector code for that loop takes up to three times as long.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::sync::LazyLock;

    use crate::element::Element;

    pub(super) static IS_USABLE: LazyLock<bool> =
        LazyLock::new(|| matches!(reproblas::simd_level(), "avx2" | "avx512"));

    /// Each part's largest bits, among the elements that fill whole vectors of 32 bytes.
    #[target_feature(enable = "avx2")]
    pub(super) fn search<T: Element, const PRODUCTS: bool>(x: &[T], y: &[T]) -> (u64, u64) {
        let is_single = || size_of::<T::Real>() == 4;
        let (ps, pd) = (|x| _mm256_castsi256_ps(x), |x| _mm256_castsi256_pd(x));
        // In each lane, the larger of `largest` and the magnitude of `x`.
        let raise = |largest, x| {
            if is_single() {
                return _mm256_max_epi32(largest, _mm256_and_si256(x, _mm256_set1_epi32(i32::MAX)));
            }
            let x = _mm256_and_si256(x, _mm256_set1_epi64x(i64::MAX));
            let is_larger = pd(_mm256_cmpgt_epi64(x, largest));
            _mm256_castpd_si256(_mm256_blendv_pd(pd(largest), pd(x), is_larger))
        };
        let times = |x, y| match is_single() {
            true => _mm256_castps_si256(_mm256_mul_ps(ps(x), ps(y))),
            false => _mm256_castpd_si256(_mm256_mul_pd(pd(x), pd(y))),
        };
        // Exchanges each even lane with the odd one after it.
        let swap = |x, is_single| match is_single {
            true => _mm256_shuffle_epi32::<0b10_11_00_01>(x),
            false => _mm256_shuffle_epi32::<0b01_00_11_10>(x),
        };

        // Complex products have a set of lanes for each part. Otherwise the first set is enough.
        let by_set = PRODUCTS && T::WORDS == 2;
        let vectors = size_of_val(x).min(size_of_val(y)) / size_of::<__m256i>();
        let take = |[first, second]: [__m256i; 2], at: usize| {
            // SAFETY: the vector lies inside both slices.
            let load = |of: &[T]| unsafe { of.as_ptr().cast::<__m256i>().add(at).read_unaligned() };
            let (x, y) = (load(x), load(y));
            let first = raise(first, if PRODUCTS { times(x, y) } else { x });
            let crossed = || raise(second, times(x, swap(y, is_single())));
            [first, if by_set { crossed() } else { second }]
        };
        // Eight maxima in all, so that none waits for its own last step.
        let count = if by_set { 4 } else { 8 };
        let mut sets = [_mm256_setzero_si256(); 2];
        if vectors >= count {
            let mut chains = [sets; 8];
            for iteration in 0..vectors / count {
                for (i, chain) in chains[..count].iter_mut().enumerate() {
                    *chain = take(*chain, count * iteration + i);
                }
            }
            for chain in &chains[..count] {
                sets = [raise(sets[0], chain[0]), raise(sets[1], chain[1])];
            }
        }
        for at in vectors / count * count..vectors {
            sets = take(sets, at);
        }

        // The largest of a set's even lanes, and that of its odd lanes.
        let halve = |set| {
            let set = raise(set, _mm256_permute2x128_si256::<1>(set, set));
            let words = bytemuck::cast::<__m256i, [u64; 4]>;
            let [pair, ..] = words(raise(set, swap(set, false)));
            match is_single() {
                true => [pair & 0xffff_ffff, pair >> 32],
                false => [words(set)[0], words(set)[1]],
            }
        };
        match [halve(sets[0]), halve(sets[1])] {
            [[a, b], [c, d]] if by_set => (a.max(b), c.max(d)),
            [[a, b], _] if T::WORDS == 1 => (a.max(b), 0),
            [[re, im], _] => (re, im),
        }
    }
}

export_in_any_mode! {
    [binnedBLAS_damax: f64, binnedBLAS_samax: f32]
    fn(n: c_int, x: *const T, inc_x: c_int) -> T {
        amax::<T, false>([CALL.vector("X", n, x, inc_x); 2])
    }

    [binnedBLAS_zamax_sub: C64, binnedBLAS_camax_sub: C32]
    fn(n: c_int, x: *const T, inc_x: c_int, out: *mut T) {
        *CALL.pointer("amax", out) = amax::<T, false>([CALL.vector("X", n, x, inc_x); 2]);
    }
}

export! {
    [binnedBLAS_damaxm: f64, binnedBLAS_samaxm: f32]
    fn(n: c_int, x: *const T, inc_x: c_int, y: *const T, inc_y: c_int) -> T {
        let operands = [CALL.vector("X", n, x, inc_x), CALL.vector("Y", n, y, inc_y)];
        amax::<T, true>(operands)
    }

    [binnedBLAS_zamaxm_sub: C64, binnedBLAS_camaxm_sub: C32]
    fn(n: c_int, x: *const T, inc_x: c_int, y: *const T, inc_y: c_int, out: *mut T) {
        let operands = [CALL.vector("X", n, x, inc_x), CALL.vector("Y", n, y, inc_y)];
        *CALL.pointer("amaxm", out) = amax::<T, true>(operands);
    }
}
