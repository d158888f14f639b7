//! Any layout on 1 to 3 threads gives the bits of a contiguous copy on one thread.
//!
//! Nothing is forced here, so the work is cut as users' is: the lengths lie at and just past each
//! size at which the code changes its plan.

mod array;
mod products;
mod reductions;
#[path = "../support/mod.rs"]
mod support;
mod thresholds;
mod uncached;

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use array::Layout;
use support::Random;

/// The bytes of what each call gave, by the call's name.
#[derive(Default)]
struct Results(Vec<(&'static str, Vec<u8>)>);

impl Results {
    #[allow(unsafe_code, reason = "results are of many types")]
    fn push<V: Copy>(&mut self, call: &'static str, values: &[V]) {
        // SAFETY: results and states are numbers, with no padding.
        let bytes =
            unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        self.0.push((call, bytes.into()));
    }
}

/// Whether the calls are given the operands as they lie, or their copies.
#[derive(Clone, Copy, PartialEq)]
enum Run {
    LaidOutOnThreads,
    ContiguousAlone,
}

/// The property itself.
fn check(case: &str, threads: usize, calls: impl Fn(Run) -> Results + Sync) {
    static POOLS: LazyLock<[ThreadPool; 3]> = LazyLock::new(|| {
        [1, 2, 3].map(|threads| {
            ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
        })
    });
    let expected = calls(Run::ContiguousAlone).0;
    let found = POOLS[threads - 1].install(|| calls(Run::LaidOutOnThreads).0);
    let pairs = found.iter().zip(&expected);
    let wrong = Vec::from_iter(pairs.filter(|(a, b)| a != b).map(|(a, _)| a.0));
    assert!(
        wrong.is_empty() && found.len() == expected.len(),
        "{case}, on {threads} threads: {wrong:?}"
    );
}

/// Calls `case` for each length with the first operand's layout, a number of threads and a seed.
/// Each threshold meets each layout, and each layout takes the thread counts in turn.
fn each_case(longest: usize, mut case: impl FnMut(usize, Layout, usize, &mut Random)) {
    let effort = std::env::var("REPROBLAS_TEST_EFFORT").map_or(1, |times| times.parse().unwrap());
    for round in 0..effort {
        for (i, threshold) in thresholds::up_to(longest).into_iter().enumerate() {
            for (j, layout) in Layout::ALL.into_iter().enumerate() {
                let random = &mut Random((round << 32 | threshold << 4 | j) as u64);
                for (k, len) in thresholds::around(threshold, random)
                    .into_iter()
                    .enumerate()
                {
                    case(len, layout, 1 + (round + i + j + k) % 3, random);
                }
            }
        }
    }
}

/// Calls a generic function with one of the four scalar types, mostly a real one.
#[macro_export]
macro_rules! with_any_type {
    ($random:ident, $function:ident($($argument:expr),*)) => {
        match $random.below(6) {
            0 => $function::<reproblas::Complex<f32>>($($argument),*),
            1 => $function::<reproblas::Complex<f64>>($($argument),*),
            2 | 3 => $function::<f32>($($argument),*),
            _ => $function::<f64>($($argument),*),
        }
    };
}
