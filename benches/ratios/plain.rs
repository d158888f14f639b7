//! A plain sum that the compiler can vectorise: the limit for any reproducible one.

use std::ops::Add;

#[inline(always)]
fn in_lanes<T: Copy + Default + Add<Output = T>>(x: &[T]) -> T {
    let (blocks, tail) = x.as_chunks::<32>();
    let mut sums = [T::default(); 32];
    for block in blocks {
        for (sum, &x) in sums.iter_mut().zip(block) {
            *sum = *sum + x;
        }
    }
    let sums = if blocks.is_empty() { &[][..] } else { &sums };
    sums.iter()
        .chain(tail)
        .fold(T::default(), |sum, &x| sum + x)
}

/// The sum, with the widest vectors that the CPU has.
pub fn vectorised_sum<T: Copy + Default + Add<Output = T>>(x: &[T]) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f")]
        fn avx512<T: Copy + Default + Add<Output = T>>(x: &[T]) -> T {
            in_lanes(x)
        }
        #[target_feature(enable = "avx2")]
        fn avx2<T: Copy + Default + Add<Output = T>>(x: &[T]) -> T {
            in_lanes(x)
        }
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has the feature.
            return unsafe { avx512(x) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: as above.
            return unsafe { avx2(x) };
        }
    }
    in_lanes(x)
}
