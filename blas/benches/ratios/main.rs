//! Our time over OpenBLAS's, timed in turn in one process. `make bench-blas` runs it.
//!
//! Usage: ratios OURS PEER LAPACK [FILTER...]. A row runs if its name contains any of the filters.

#![allow(unsafe_code, reason = "C interfaces")]

mod library;

use std::cell::Cell;
use std::time::{Duration, Instant};

use library::{Argument, Library};

struct Bench {
    ours: Library,
    peer: Library,
    filters: Vec<String>,
    threads: Cell<i32>,
}

fn int(n: usize) -> Argument {
    Argument::of([n as i32])
}

fn letter(options: &str, index: usize) -> Argument {
    Argument::of([options.as_bytes()[index]])
}

/// Numbers of the type with this letter, from their parts.
fn array(ty: char, len: usize, part: impl FnMut(usize) -> f64) -> Argument {
    let parts = (0..len * if "cz".contains(ty) { 2 } else { 1 }).map(part);
    match ty {
        's' | 'c' => Argument::of(parts.map(|x| x as f32)),
        _ => Argument::of(parts),
    }
}

/// Between −1 and 1.
fn noise(seed: usize) -> f64 {
    let z = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((z ^ z >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) as i64) as f64 / i64::MAX as f64
}

fn scalar(ty: char, x: f64) -> Argument {
    array(ty, 1, |part| if part == 0 { x } else { 0.0 })
}

/// Symmetric and positive definite, with no cluster of eigenvalues.
fn definite(n: usize) -> Argument {
    let diagonal = 2.0 * (n as f64).sqrt();
    array('d', n * n, |at| {
        let (i, j) = (at % n, at / n);
        noise(i.min(j) * n + i.max(j)) + if i == j { diagonal } else { 0.0 }
    })
}

/// Puts so many doubles back as they were.
fn restorer(array: Argument, len: usize) -> impl Fn() {
    // SAFETY: the array has that many, and is never freed.
    let before = unsafe { std::slice::from_raw_parts(array.0, 8 * len) }.to_vec();
    // SAFETY: as above.
    move || unsafe { array.0.copy_from(before.as_ptr(), before.len()) }
}

fn now() -> f64 {
    static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}

impl Bench {
    fn set_threads(&self, threads: i32) {
        self.threads.set(threads);
        self.ours.set_threads(threads);
        self.peer.set_threads(threads);
    }

    fn name(&self, name: &str) -> Option<String> {
        let name = format!("{name}, threads={}", self.threads.get());
        let is_wanted = |filter: &String| filter.split('+').all(|word| name.contains(word));
        (self.filters.is_empty() || self.filters.iter().any(is_wanted)).then_some(name)
    }

    /// The best time of each, over several turns. `reset` comes before each run, and is not timed.
    fn times(&self, calls: &[impl Fn()], reset: Option<&dyn Fn()>) -> Vec<f64> {
        let time = |call: &dyn Fn(), count: u32| {
            reset.inspect(|reset| reset());
            let start = now();
            (0..count).for_each(|_| call());
            (now() - start) / f64::from(count)
        };
        let first = calls
            .iter()
            .map(|call| time(call, 1).min(time(call, 1)))
            .fold(0.0, f64::max);
        let count = if reset.is_some() {
            1
        } else {
            (2e-4 / first).ceil() as u32
        };
        let mut best = vec![f64::INFINITY; calls.len()];
        for _ in 0..if self.threads.get() > 1 || first > 0.1 {
            3
        } else {
            7
        } {
            for (best, call) in best.iter_mut().zip(calls) {
                if self.threads.get() > 1 {
                    // OpenBLAS's workers keep their cores for a while after a call.
                    std::thread::sleep(Duration::from_millis(130));
                }
                let start = now();
                while now() < start + 0.008 * f64::from(self.threads.get().pow(2)) {
                    *best = best.min(time(call, count));
                }
            }
        }
        best
    }

    /// `arguments` gives the routine's, and may give an array that must be restored, with its length.
    fn row(
        &self,
        routine: &str,
        details: &str,
        target: f64,
        arguments: impl FnOnce() -> (Vec<Argument>, Option<(Argument, usize)>),
    ) {
        let Some(name) = self.name(&format!("{routine} {details}")) else {
            return;
        };
        let (arguments, changed) = arguments();
        let reset = changed.map(|(array, len)| restorer(array, len));
        let calls = [&self.ours, &self.peer].map(|library| library.bind(routine, &arguments));
        let times = self.times(&calls, reset.as_ref().map(|reset| reset as _));
        print_row(&name, times[0], times[1], target);
        println!();
    }

    fn gemm(&self, ty: char, options: &str, [m, n, k]: [usize; 3], target: f64) {
        self.row(
            &format!("{ty}gemm"),
            &format!("{options} {m}x{n}x{k}"),
            target,
            || {
                let [a, b, c] = [m * k, k * n, m * n].map(|len| array(ty, len, noise));
                let lda = int(if options.starts_with('N') { m } else { k });
                let ldb = int(if options.ends_with('N') { k } else { n });
                let (alpha, beta) = (scalar(ty, -1.0), scalar(ty, if k < m { 1.0 } else { 0.0 }));
                (
                    vec![
                        letter(options, 0),
                        letter(options, 1),
                        int(m),
                        int(n),
                        int(k),
                        alpha,
                        a,
                        lda,
                        b,
                        ldb,
                        beta,
                        c,
                        int(m),
                    ],
                    None,
                )
            },
        );
    }

    fn level_3(&self) {
        for (ty, n) in [512, 2000]
            .into_iter()
            .flat_map(|n| "sdcz".chars().map(move |ty| (ty, n)))
        {
            self.gemm(ty, "NN", [n; 3], 1.1);
        }
        for (ty, k) in [32, 64]
            .into_iter()
            .flat_map(|k| "sdcz".chars().map(move |ty| (ty, k)))
        {
            self.gemm(ty, "NN", [720, 720, k], 1.1);
        }
        for options in ["NT", "TN"] {
            self.gemm('d', options, [1000; 3], 1.1);
        }
        for (ty, n) in [8, 24]
            .into_iter()
            .flat_map(|n| "sdcz".chars().map(move |ty| (ty, n)))
        {
            if self.threads.get() == 1 {
                self.gemm(ty, "NN", [n; 3], 1.3);
            }
        }
        let (n, one) = (1000, scalar('d', 1.0));
        for options in ["LN", "UT"] {
            self.row("dsyrk", &format!("{options} {n}"), 1.2, || {
                let [a, c] = [(); 2].map(|()| array('d', n * n, noise));
                (
                    vec![
                        letter(options, 0),
                        letter(options, 1),
                        int(n),
                        int(n),
                        one,
                        a,
                        int(n),
                        one,
                        c,
                        int(n),
                    ],
                    None,
                )
            });
        }
        for (routine, options) in ["dtrmm", "dtrsm"]
            .into_iter()
            .flat_map(|it| ["LLNN", "LUNN", "RUNN", "RLTN"].map(|options| (it, options)))
        {
            self.row(routine, &format!("{options} {n}"), 1.2, || {
                let (options, b) = (
                    [0, 1, 2, 3].map(|i| letter(options, i)),
                    array('d', n * n, noise),
                );
                (
                    [
                        &options[..],
                        &[int(n), int(n), one, definite(n), int(n), b, int(n)],
                    ]
                    .concat(),
                    Some((b, n * n)),
                )
            });
        }
    }

    fn level_2(&self) {
        for (routine, option) in [
            ("dgemv", "N"),
            ("dgemv", "T"),
            ("dsymv", "L"),
            ("dsymv", "U"),
        ] {
            for n in [48, 200, 1000, 4000]
                .into_iter()
                .filter(|&n| n >= 1000 || self.threads.get() == 1)
            {
                let target = if option == "N" || n == 4000 { 1.1 } else { 1.6 };
                self.row(routine, &format!("{option} {n}"), target, || {
                    let ([a, x, y], one) = (
                        [n * n, n, n].map(|len| array('d', len, noise)),
                        scalar('d', 1.0),
                    );
                    let dimensions = vec![int(n); if routine == "dgemv" { 2 } else { 1 }];
                    (
                        [
                            &[letter(option, 0)],
                            &dimensions[..],
                            &[one, a, int(n), x, int(1), one, y, int(1)],
                        ]
                        .concat(),
                        None,
                    )
                });
            }
        }
    }

    /// Netlib's LAPACK over each BLAS, and then against OpenBLAS's own, some of which is tuned.
    fn lapack(&self) {
        let (order, room) = (1000, 8_000_000);
        let [u, v, values, work, pivots] =
            [room / 8, room / 8, order, room, room / 8].map(|len| array('d', len, |_| 0.0));
        let (n, info, mut ratios) = (int(order), int(0), Vec::new());
        let (general, definite) = (array('d', order * order, noise), definite(order));
        let [lower, vectors, some] = [0, 1, 2].map(|i| letter("LVS", i));
        let routines = [
            ("dgetrf", general, vec![n, n, general, n, pivots, info]),
            ("dpotrf", definite, vec![lower, n, definite, n, info]),
            (
                "dgeqrf",
                general,
                vec![n, n, general, n, values, work, int(room), info],
            ),
            (
                "dsyevd",
                definite,
                vec![
                    vectors,
                    lower,
                    n,
                    definite,
                    n,
                    values,
                    work,
                    int(room),
                    pivots,
                    int(room / 8),
                    info,
                ],
            ),
            (
                "dgesdd",
                general,
                vec![
                    some,
                    n,
                    n,
                    general,
                    n,
                    values,
                    u,
                    n,
                    v,
                    n,
                    work,
                    int(room),
                    pivots,
                    info,
                ],
            ),
        ];
        for (routine, matrix, arguments) in routines {
            let Some(name) = self.name(&format!("LAPACK {routine} {order}")) else {
                continue;
            };
            let (reset, own) = (
                restorer(matrix, order * order),
                self.peer.with_prefix("scipy_"),
            );
            let calls =
                [&self.ours, &self.peer, &own].map(|library| library.bind(routine, &arguments));
            for call in &calls {
                call();
                // SAFETY: it is an integer.
                assert_eq!(unsafe { *info.0.cast::<i32>() }, 0, "{routine} failed");
                reset();
            }
            let times = self.times(&calls, Some(&reset));
            reset();
            print_row(&name, times[0], times[1], 1.3);
            println!(
                "   {:.2} against OpenBLAS's own LAPACK",
                times[0] / times[2]
            );
            ratios.push([times[0] / times[1], times[0] / times[2]]);
        }
        if ratios.len() == 5 {
            let mean = |i: usize| ratios.iter().map(|pair| pair[i]).product::<f64>().powf(0.2);
            println!(
                "{:<62} {:>6.2} {:>6.2}        {:.2}",
                "their geometric mean",
                mean(0),
                1.15,
                mean(1)
            );
        }
    }
}

fn print_row(name: &str, ours: f64, peer: f64, target: f64) {
    let verdict = if ours / peer > target { "MISS" } else { "" };
    print!(
        "{name:<36} {:>12.3} {:>12.3} {:>6.2} {target:>6.2} {verdict:<4}",
        ours * 1e6,
        peer * 1e6,
        ours / peer
    );
}

fn main() {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|it| it != "--bench")
        .collect();
    let [ours, peer, lapack, filters @ ..] = &arguments[..] else {
        return eprintln!("`make bench-blas` runs this");
    };
    let bench = Bench {
        ours: Library::new(ours, lapack, "reproblas_blas_set_num_threads"),
        peer: Library::new(peer, lapack, "scipy_openblas_set_num_threads"),
        filters: filters.into(),
        threads: Cell::new(1),
    };
    println!(
        "{:<36} {:>12} {:>12} {:>6} {:>6}",
        "", "ours, µs", "OpenBLAS", "ratio", "target"
    );
    for threads in [1, 2] {
        bench.set_threads(threads);
        bench.level_3();
        bench.level_2();
        bench.lapack();
    }
}
