//! Correctly rounded reductions of arrays, beside plain loops that the compiler vectorises.

use std::cell::LazyCell;
use std::hint::black_box;
use std::ops::Add;

use reproblas::NdView;
use reproblas::exact::{Moments, Reduce, Sums};

use crate::data::{normal, uniform};
use crate::harness::{Bench, Timed, timed};
use crate::plain::vectorised_sum;

const LONG: usize = 1 << 20;
const SIDE: usize = 4000;
const FIELD: [usize; 3] = [120, 180, 360];

pub fn run(bench: &mut Bench) {
    // Drawing each one would take longer than the rows do.
    let deviates = LazyCell::new(|| draw(LONG, normal(1)).repeat(16));
    bench.table("Reductions of arrays", "an element", &["a plain loop"]);
    if bench.wants_any("array ") {
        vectors(bench, &deviates);
        axes(bench, &deviates);
    }
    bench.table(
        "Reductions of awkward arrays",
        "an element",
        &["ordinary data"],
    );
    if bench.wants_any("awkward ") {
        awkward(bench, &deviates[..4 * LONG]);
    }
}

fn draw(len: usize, next: impl FnMut() -> f64) -> Vec<f64> {
    std::iter::repeat_with(next).take(len).collect()
}

/// The plain sum of `term(x, y)`, in enough lanes to fill the vectors.
#[inline(always)]
fn plain<Y: Copy>(x: &[f64], y: &[Y], term: impl Fn(f64, Y) -> f64) -> f64 {
    let mut sums = [0.0; 16];
    for (x, y) in x.as_chunks::<16>().0.iter().zip(y.as_chunks::<16>().0) {
        sums = std::array::from_fn(|i| sums[i] + term(x[i], y[i]));
    }
    sums.iter().sum()
}

fn vectors(bench: &mut Bench, deviates: &[f64]) {
    let (x, y) = (&deviates[..LONG], &deviates[LONG + 9..][..LONG]);
    let singles: Vec<f32> = x.iter().map(|&x| x as f32).collect();
    let mask: Vec<bool> = draw(LONG, uniform(2))
        .iter()
        .map(|u| u.abs() > 0.3)
        .collect();
    let gaps: Vec<f64> = x
        .iter()
        .zip(&mask)
        .map(|(&x, &kept)| if kept { x } else { f64::NAN })
        .collect();
    let weights: Vec<f64> = y.iter().map(|y| y.abs()).collect();
    let of = |x| Reduce::of(black_box::<&[f64]>(x));
    let mut row = |name: &str, len, ours, theirs| {
        bench.row(&format!("array {name}"), len, ours, [Some(theirs)])
    };

    for x in [&x[..16], x, deviates] {
        let theirs = timed(move || vectorised_sum(black_box(x)));
        row(
            &format!("sum n={}", x.len()),
            x.len(),
            timed(move || of(x).sum()),
            theirs,
        );
    }
    let theirs = timed(|| vectorised_sum(black_box(&singles)));
    row(
        "sum f32",
        LONG,
        timed(|| Reduce::of(black_box(&singles)).sum()),
        theirs,
    );
    let theirs = timed(|| {
        let mean = vectorised_sum(black_box(x)) / LONG as f64;
        plain(x, x, |x, _| (x - mean) * (x - mean))
    });
    row("var", LONG, timed(|| of(x).var(0)), theirs);
    let theirs = timed(|| {
        let total = plain(
            black_box(&gaps),
            &gaps,
            |x, _| if x.is_nan() { 0.0 } else { x },
        );
        total / gaps.iter().filter(|x| !x.is_nan()).count() as f64
    });
    row(
        "mean skipping NaN",
        LONG,
        timed(|| of(&gaps).skip_nan().mean()),
        theirs,
    );
    let theirs = timed(|| plain(black_box(x), &mask, |x, kept| if kept { x } else { 0.0 }));
    row(
        "sum with a mask",
        LONG,
        timed(|| of(x).mask(&mask).sum()),
        theirs,
    );
    let theirs = timed(|| vectorised_sum(black_box(deviates)));
    let ours = timed(|| of(deviates).first_nonfinite());
    row("first_nonfinite", deviates.len(), ours, theirs);
    let theirs = timed(|| plain(black_box(x), &mask, |x, kept| if kept { x } else { 0.0 }));
    let ours = timed(|| of(&gaps).mask(&mask).first_nonfinite());
    row("first_nonfinite with a mask", LONG, ours, theirs);
    let theirs = timed(|| plain(black_box(x), &weights, |x, w| x * w) / vectorised_sum(&weights));
    row(
        "mean with weights",
        LONG,
        timed(|| of(x).weights(&weights).mean()),
        theirs,
    );
    row(
        "dot",
        LONG,
        timed(|| of(x).dot(y)),
        timed(|| plain(black_box(x), y, |x, y| x * y)),
    );
    let theirs = timed(|| {
        let mut sum = 0.0;
        Vec::from_iter(black_box(x).iter().map(|x| {
            sum += x;
            sum
        }))
    });
    row("cumsum", LONG, timed(|| of(x).cumsum(0)), theirs);

    let (mut sums, mut moments) = (Sums::zeros(&[LONG / 16]), Moments::zeros(&[LONG / 16]));
    let step = &x[..LONG / 16];
    let plain_step = || {
        let mut totals = step.to_vec();
        timed(move || {
            totals
                .iter_mut()
                .zip(black_box(step))
                .for_each(|(total, x)| *total += x)
        })
    };
    row(
        "a step into Sums",
        step.len(),
        timed(move || sums.add_terms(&of(step).axes(&[]))),
        plain_step(),
    );
    row(
        "a step into Moments",
        step.len(),
        timed(move || moments.add_terms(&of(step).axes(&[]))),
        plain_step(),
    );
}

/// Plain sums over the middle axis of a row-major array.
fn plain_axis<T: Copy + Default + Add<Output = T>>(x: &[T], len: usize, inner: usize) -> Timed<'_> {
    timed(move || {
        if inner == 1 {
            let sum = |row: &[T]| {
                if len < 32 {
                    row.iter().fold(T::default(), |sum, &x| sum + x)
                } else {
                    vectorised_sum(row)
                }
            };
            return black_box(x).chunks_exact(len).map(sum).collect();
        }
        let mut sums = vec![T::default(); x.len() / len];
        for (sums, slab) in sums
            .chunks_exact_mut(inner)
            .zip(x.chunks_exact(len * inner))
        {
            for row in slab.chunks_exact(inner) {
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, &x)| *sum = *sum + x);
            }
        }
        sums
    })
}

fn axes(bench: &mut Bench, deviates: &[f64]) {
    for [rows, cols] in [[SIDE, SIDE], [4_000_000, 3], [100_000, 100]] {
        let x = &deviates[..rows * cols];
        let a = &NdView::row_major(x, &[rows, cols]);
        for (axis, len, inner) in [(0, rows, cols), (1, cols, 1)] {
            let (label, along) = (format!("{rows}×{cols} axis {axis}"), move || {
                Reduce::of(a).axes(&[axis])
            });
            let theirs = || [Some(plain_axis(x, len, inner))];
            bench.row(
                &format!("array sum {label}"),
                x.len(),
                timed(|| along().sum()),
                theirs(),
            );
            bench.row(
                &format!("array mean {label}"),
                x.len(),
                timed(|| along().mean()),
                theirs(),
            );
            bench.row(
                &format!("array var {label}"),
                x.len(),
                timed(|| along().var(0)),
                [None],
            );
        }
    }
    let x: Vec<f32> = deviates[..FIELD.iter().product()]
        .iter()
        .map(|&x| x as f32)
        .collect();
    let (field, [levels, rows, cols]) = (NdView::row_major(&x, &FIELD), FIELD);
    for (axes, len, inner) in [
        (&[0][..], levels, rows * cols),
        (&[1], rows, cols),
        (&[2], cols, 1),
        (&[0, 1], levels * rows, cols),
        (&[1, 2], rows * cols, 1),
    ] {
        let ours = timed(|| Reduce::of(&field).axes(axes).mean());
        bench.row(
            &format!("array mean f32 field axes {axes:?}"),
            x.len(),
            ours,
            [Some(plain_axis(&x, len, inner))],
        );
    }
}

/// Data that a quick pass may not decide, for outputs of each shape.
fn awkward(bench: &mut Bench, ordinary: &[f64]) {
    let shapes = [
        ("whole", [1, ordinary.len()], 1),
        ("rows", [2000, 2000], 1),
        ("columns", [2000, 2000], 0),
        ("short rows", [250_000, 4], 1),
    ];
    for (name, shape @ [rows, cols], axis) in shapes {
        let (len, ordinary) = (shape[axis], &ordinary[..rows * cols]);
        // Each kind is given an element, its place among its output's terms, and the one that is
        // half of them away.
        let wide = |x: f64| x * (x.abs() * 1e6 % 200.0 - 100.0).round().exp2();
        type Make<'a> = &'a dyn Fn(f64, usize, f64) -> f64;
        let kinds: [(&str, Make<'_>); 6] = [
            ("ties", &|x, i, opposite| match i % (len / 2) {
                0 => [1.0, f64::EPSILON / 2.0][i * 2 / len],
                _ => [x, -opposite][i * 2 / len],
            }),
            ("zeros", &|_, _, _| 0.0),
            ("integers", &|x, _, _| (x * 100.0).round()),
            ("200 binades that cancel", &|x, i, opposite| {
                wide([x, -opposite][i * 2 / len])
            }),
            ("Inf", &|x, i, _| {
                if i == len / 2 { f64::INFINITY } else { x }
            }),
            ("1e-300", &|x, _, _| x * 1e-300),
        ];
        for (kind, make) in kinds {
            let stride = if axis == 0 { cols } else { 1 };
            let x = LazyCell::new(|| {
                let element = |at: usize| {
                    let i = at / stride % len;
                    make(
                        ordinary[at],
                        i,
                        ordinary[at - i * stride + (i + len / 2) % len * stride],
                    )
                };
                Vec::from_iter((0..ordinary.len()).map(element))
            });
            for statistic in ["sum", "mean", "var"] {
                let label = format!("awkward {statistic} of {name}, {kind}");
                if !bench.wants(&label) {
                    continue;
                }
                let call = |x| {
                    timed(move || {
                        let a = NdView::row_major(black_box(x), &shape);
                        let along = Reduce::<f64>::of(&a).axes(&[axis]);
                        match statistic {
                            "sum" => along.sum(),
                            "mean" => along.mean(),
                            _ => along.var(0),
                        }
                    })
                };
                bench.row(&label, x.len(), call(&x[..]), [Some(call(ordinary))]);
            }
        }
    }
}
