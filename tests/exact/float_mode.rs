//! Flush-to-zero, as a library built with fast-math leaves it.

#![allow(unsafe_code)]

use std::hint::black_box;

/// Runs `test` as it is, and then with subnormals flushed to zero on CPUs that can do that.
pub fn in_each_mode(test: impl Fn()) {
    test();
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        set_flushing(true);
        black_box(&test)();
        let is_kept = is_flushing();
        set_flushing(false);
        assert!(is_kept, "the caller's mode was not put back");
    }
}

fn is_flushing() -> bool {
    black_box(black_box(5e-324f64) + black_box(5e-324)).to_bits() == 0
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn set_flushing(on: bool) {
    // SAFETY: the tests do no arithmetic of their own on subnormals meanwhile.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("ldmxcsr [{}]", in(reg) &if on { 0x9fc0u32 } else { 0x1f80 });
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("msr fpcr, {}", in(reg) u64::from(on) << 24);
    }
}

/// Threads inherit the mode of the one that starts them.
#[cfg(all(
    feature = "rayon",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod workers {
    use reproblas::__overrides::{Method, Split};
    use reproblas::exact::{self, Reduce};
    use reproblas::{Matrix, MatrixMut, par};

    use super::{is_flushing, set_flushing};
    use crate::support::{bits, forced};

    /// Runs `test` on a thread in the default mode, whose fellow workers flush to zero.
    fn among_flushing_workers(test: impl Fn() + Sync) {
        set_flushing(true);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(4)
            .start_handler(|_| set_flushing(true))
            .build();
        set_flushing(false);
        let pool = pool.unwrap();
        for split in [Split::Outputs, Split::Terms].repeat(10) {
            pool.install(|| {
                set_flushing(false);
                forced(split, Method::Auto, &test);
                set_flushing(true);
            });
        }
        assert_eq!(pool.broadcast(|_| is_flushing()), [true; 4]);
    }

    /// A subnormal that the lowest bin holds.
    const UNITS: u64 = 1 << 34;
    static X: [f64; 1 << 16] = [f64::from_bits(UNITS); _];

    #[test]
    fn keep_subnormals_in_binned_results() {
        among_flushing_workers(|| {
            let a = Matrix::row_major(&X, 256, 256);
            assert_eq!(
                bits(&[par::sum(&X), par::nrm2(&X)]),
                [UNITS << 16, UNITS << 8]
            );
            let (mut c, b) = ([0.0; 512], [[1.0; 2]; 256]);
            par::gemm(1.0, &a, &b, 0.0, &mut MatrixMut::row_major(&mut c, 256, 2));
            assert_eq!(bits(&c), [UNITS << 8; 512]);
        });
    }

    #[test]
    fn keep_subnormals_in_exact_results() {
        among_flushing_workers(|| {
            let (all, a) = (
                Reduce::of(&X).parallel(true),
                Matrix::row_major(&X, 4096, 16),
            );
            assert_eq!(
                bits(&[exact::par_sum(&X), all.sum(), all.cumsum(0)[X.len() - 1]]),
                [UNITS << 16; 3]
            );
            assert_eq!(
                bits(&Reduce::of(&a).parallel(true).axes(&[1]).mean()),
                [UNITS; 4096]
            );
        });
    }
}
