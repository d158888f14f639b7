//! Reductions by key, beside the plain loops that scatter into an array.

use std::cell::LazyCell;
use std::hint::black_box;

use reproblas::NdView;
use reproblas::exact::{Moments, Reduce, Sums};

use crate::data::{normal, uniform};
use crate::harness::{Bench, Timed, timed};

const LONG: usize = 10_000_000;
const GROUPS: [usize; 3] = [10, 10_000, 1_000_000];

pub fn run(bench: &mut Bench) {
    // Drawing each one would take longer than the rows do.
    let x = LazyCell::new(|| {
        Vec::from_iter(std::iter::repeat_with(normal(1)).take(LONG / 10)).repeat(10)
    });
    bench.table("Groups", "an element", &["a plain loop"]);
    if bench.wants_any("groups ") {
        scalars(bench, &x);
        rows(bench, &x);
        by_index(bench, &x);
    }
    bench.table("Groups of awkward data", "an element", &["ordinary data"]);
    if bench.wants_any("odd groups ") {
        awkward(bench, &x[..LONG / 5]);
    }
    bench.table("Groups at ten times the size", "an element", &["a tenth"]);
    if bench.wants_any("more groups ") {
        for n in [10_000, 1_000_000] {
            let (few, many) = (keys(LONG / 10, n / 10), keys(LONG, n));
            let tenths = timed(|| {
                for x in x.chunks(LONG / 10) {
                    black_box(Reduce::of(x).groups(&few, n / 10).sum()).unwrap();
                }
            });
            bench.row(
                &format!("more groups sum into {n}"),
                LONG,
                sum(&x, &many, n),
                [Some(tenths)],
            );
        }
    }
    #[cfg(feature = "rayon")]
    {
        bench.table("Groups on threads", "an element", &["one thread"]);
        if bench.wants_any("par groups ") {
            on_threads(bench, &x);
        }
    }
}

/// Evenly random keys below `n`.
fn keys(len: usize, n: usize) -> Vec<usize> {
    let mut next = uniform(2);
    Vec::from_iter((0..len).map(|_| (next().abs() * n as f64) as usize % n))
}

fn sum<'a>(x: &'a [f64], keys: &'a [usize], n: usize) -> Timed<'a> {
    timed(move || Reduce::of(black_box(x)).groups(keys, n).sum())
}

/// The plain sums of `term(i, key)`.
#[inline(always)]
fn plain(keys: &[usize], n: usize, term: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; n];
    for (i, &key) in black_box(keys).iter().enumerate() {
        sums[key] += term(i, key);
    }
    sums
}

/// The plain mean and count of each group.
fn plain_means(x: &[f64], keys: &[usize], n: usize) -> Vec<[f64; 2]> {
    let mut means = vec![[0.0; 2]; n];
    for (&key, x) in black_box(keys).iter().zip(x) {
        means[key] = [means[key][0] + x, means[key][1] + 1.0];
    }
    means.iter_mut().for_each(|[sum, count]| *sum /= *count);
    means
}

fn scalars(bench: &mut Bench, x: &[f64]) {
    let weights = &x[1..];
    for n in GROUPS {
        let keys = &keys(LONG, n)[..];
        let by_key = || Reduce::of(black_box(x)).groups(keys, n);
        let mut row = |name, ours, theirs| {
            bench.row(
                &format!("groups {name} into {n}"),
                LONG,
                ours,
                [Some(theirs)],
            )
        };
        row(
            "sum",
            sum(x, keys, n),
            timed(|| plain(keys, n, |i, _| x[i])),
        );
        let (x_less, keys_less) = (&x[..LONG - 1], &keys[1..]);
        let ours = timed(|| {
            Reduce::of(x_less)
                .weights(weights)
                .groups(keys_less, n)
                .sum()
        });
        row(
            "weighted sum",
            ours,
            timed(|| plain(keys_less, n, |i, _| x[i] * weights[i])),
        );
        row(
            "count",
            timed(|| by_key().count()),
            timed(|| plain(keys, n, |_, _| 1.0)),
        );
        row(
            "mean",
            timed(|| by_key().mean()),
            timed(|| plain_means(x, keys, n)),
        );
        let theirs = timed(|| {
            let means = plain_means(x, keys, n);
            plain(keys, n, |i, key| (x[i] - means[key][0]).powi(2))
        });
        row("var", timed(|| by_key().var(0)), theirs);
    }
}

/// The update of k-means.
fn rows(bench: &mut Bench, x: &[f64]) {
    for (width, n) in [(3, 100), (16, 100), (128, 256)] {
        let (keys, points) = (
            keys(LONG / width, n),
            NdView::row_major(x, &[LONG / width, width]),
        );
        let theirs = timed(|| {
            let (mut sums, mut counts) = (vec![0.0; n * width], vec![0.0; n]);
            for (&key, point) in keys.iter().zip(black_box(x).chunks_exact(width)) {
                let centre = &mut sums[key * width..][..width];
                centre.iter_mut().zip(point).for_each(|(sum, x)| *sum += x);
                counts[key] += 1.0;
            }
            Vec::from_iter(
                sums.iter()
                    .enumerate()
                    .map(|(i, sum)| sum / counts[i / width]),
            )
        });
        let ours = timed(|| Reduce::of(&points).groups(&keys, n).mean());
        bench.row(
            &format!("groups mean of rows of {width} into {n}"),
            LONG,
            ours,
            [Some(theirs)],
        );
    }
}

fn by_index(bench: &mut Bench, x: &[f64]) {
    let x = &x[..1 << 20];
    for (call, n) in [
        (8, 1000),
        (8, 1_000_000),
        (4096, 1000),
        (4096, 1_000_000),
        (x.len(), 1000),
    ] {
        let keys = keys(x.len(), n);
        let calls = || keys.chunks(call).zip(x.chunks(call));
        let theirs = || {
            let mut sums = vec![0.0; n];
            Some(timed(move || {
                for (keys, x) in calls() {
                    keys.iter().zip(x).for_each(|(&key, x)| sums[key] += x);
                }
                sums[0]
            }))
        };
        let label = |name| format!("groups {name} of {n}, {call} terms a call");
        let (mut sums, mut moments) = (Sums::zeros(&[n]), Moments::zeros(&[n]));
        let ours = timed(|| calls().try_for_each(|(keys, x)| sums.add_at(keys, &Reduce::of(x))));
        bench.row(&label("Sums"), x.len(), ours, [theirs()]);
        let ours = timed(|| calls().try_for_each(|(keys, x)| moments.add_at(keys, &Reduce::of(x))));
        bench.row(&label("Moments"), x.len(), ours, [theirs()]);
    }
}

fn awkward(bench: &mut Bench, ordinary: &[f64]) {
    let len = ordinary.len();
    for n in [10, 10_000, len / 10] {
        // The second half of the keys repeats the first, so that terms can cancel.
        let usual = keys(len / 2, n).repeat(2);
        let wide = |x: f64| x * (x * 1e6 % 100.0).round().exp2();
        let cancelling = |i: usize| {
            if i < len / 2 {
                ordinary[i]
            } else {
                -ordinary[i - len / 2]
            }
        };
        let kinds: [(&str, &dyn Fn(usize) -> f64); 9] = [
            ("sorted keys", &|i| ordinary[i]),
            ("zeros", &|_| 0.0),
            ("integers", &|i| (ordinary[i] * 100.0).round()),
            ("cancelling", &cancelling),
            ("200 binades", &|i| wide(ordinary[i])),
            ("1e-300", &|i| ordinary[i] * 1e-300),
            ("1% of 1e300", &|i| {
                if ordinary[i] > 2.33 {
                    1e300
                } else {
                    ordinary[i]
                }
            }),
            ("1% Inf", &|i| {
                if ordinary[i] > 2.33 {
                    f64::INFINITY
                } else {
                    ordinary[i]
                }
            }),
            ("half NaN", &|i| ordinary[i].sqrt()),
        ];
        for (kind, make) in kinds {
            for statistic in ["sum", "var"] {
                let label = format!("odd groups {statistic} into {n}, {kind}");
                if !bench.wants(&label) {
                    continue;
                }
                let (x, mut keys) = (Vec::from_iter((0..len).map(make)), usual.clone());
                if kind == "sorted keys" {
                    keys.sort_unstable();
                }
                let call = |x, keys| match statistic {
                    "sum" => sum(x, keys, n),
                    _ => timed(move || Reduce::of(x).groups(keys, n).var(0)),
                };
                bench.row(&label, len, call(&x, &keys), [Some(call(ordinary, &usual))]);
            }
        }
    }
}

#[cfg(feature = "rayon")]
fn on_threads(bench: &mut Bench, x: &[f64]) {
    let sizes = [
        (10_000, 1, 10),
        (300_000, 1, 10_000),
        (300_000, 1, 100_000),
        (LONG, 1, 10),
        (LONG, 1, 10_000),
        (LONG, 1, 40_000),
        (LONG, 1, 1_000_000),
        (LONG / 128, 128, 1000),
    ];
    for (len, width, n) in sizes {
        for (kind, power) in [("even", 1), ("skewed", 8)] {
            let label = format!("par groups sum of {len}×{width} into {n}, {kind}");
            if !bench.wants(&label) {
                continue;
            }
            let skew = |key: usize| ((key as f64 / n as f64).powi(power) * n as f64) as usize;
            let keys = Vec::from_iter(keys(len, n).into_iter().map(skew));
            let (x, keys) = (&NdView::row_major(x, &[len, width]), &keys);
            let call =
                |parallel| timed(move || Reduce::of(x).parallel(parallel).groups(keys, n).sum());
            bench.row(&label, len * width, call(true), [Some(call(false))]);
        }
    }
}
