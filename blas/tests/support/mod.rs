//! What the test programs share. The element type is known at run time, so each check is compiled once.

#![allow(
    unsafe_code,
    dead_code,
    reason = "a C interface, of which each program uses a part"
)]

pub mod call;
pub mod layout;
pub mod problems;
pub mod reference;

use std::io::Write;
use std::sync::{LazyLock, Mutex, PoisonError};

use reproblas::__overrides::Overrides;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Between −1 and 1.
    pub fn uniform(&mut self) -> f64 {
        self.next() as i64 as f64 / i64::MAX as f64
    }
}

/// So many rounds, scaled by `REPROBLAS_TEST_EFFORT`, which may be a fraction.
pub fn rounds(usual: usize) -> usize {
    let effort = std::env::var("REPROBLAS_TEST_EFFORT").map_or(1.0, |it| it.parse().unwrap());
    (usual as f64 * effort).ceil() as usize
}

/// Runs `test` at each instruction set that the CPU has, or at `REPROBLAS_TEST_LEVEL` alone.
pub fn each_level(mut test: impl FnMut(&str)) {
    static LEVELS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let has = |name: &String| {
            Overrides::current()
                .capped_at(name)
                .run(reproblas::simd_level)
                == name
        };
        if let Ok(only) = std::env::var("REPROBLAS_TEST_LEVEL") {
            assert!(has(&only), "this CPU lacks REPROBLAS_TEST_LEVEL");
            return vec![only];
        }
        let names: &[&str] = match std::env::consts::ARCH {
            "x86_64" => &["scalar", "sse2", "avx2", "avx512"],
            "aarch64" => &["scalar", "neon"],
            _ => &["scalar"],
        };
        let (present, absent): (Vec<_>, Vec<_>) =
            names.iter().map(|&name| name.into()).partition(has);
        if !absent.is_empty() {
            // Not `eprintln!`, which the test runner would hide.
            let _ = writeln!(
                std::io::stderr(),
                "NOT TESTED, since this CPU lacks them: {absent:?}"
            );
        }
        present
    });
    for level in &*LEVELS {
        Overrides::current().capped_at(level).run(|| test(level));
    }
}

/// Runs `work` with the library to itself, since a call that finds another under way takes no threads.
pub fn on_threads<O>(threads: usize, work: impl FnOnce() -> O) -> O {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    reproblas_blas::reproblas_blas_set_num_threads(threads as i32);
    work()
}
