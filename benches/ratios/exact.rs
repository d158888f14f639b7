//! Correctly rounded sums and dot products, beside the binned ones and other crates' exact ones.

use std::hint::black_box;

use reproblas::{Blas, Exact, Real, exact};
use xsum::XsumExt;

use crate::data::{Aligned, uniform};
use crate::harness::{Bench, Timed, timed};

const LONG: usize = 1 << 20;

pub fn run(bench: &mut Bench) {
    let ordinary = |n| {
        (
            format!("n={n}"),
            Aligned::uniform(n, 1),
            Aligned::uniform(n, 2),
        )
    };
    let mut inputs = Vec::from([16, 256, 4096, LONG].map(ordinary));
    // The quick pass can't settle these. Products stay inside the range, as bitrep needs.
    let awkward = |name, x| (name, x, Aligned::from_fn(LONG, || 1.1));
    for binades in [20, 200, 1800] {
        inputs.push(awkward(
            format!("{binades} binades that cancel"),
            cancelling(binades),
        ));
    }
    inputs.push(awkward("zeros".into(), Aligned::from_fn(LONG, || 0.0)));

    let mut count = 0;
    let mut next = uniform(4);
    let some_tiny = Aligned::from_fn(LONG, || {
        count += 1;
        next() * if count % 1000 == 0 { 1e-295 } else { 1.0 }
    });
    inputs.push(awkward("one in 1000 near 1e-295".into(), some_tiny));

    // This table has no slow peers, during whose turns the data would leave a shared cache.
    bench.table("Exact sums against binned ones", "an element", &["fold 3"]);
    for (data, x, y) in &inputs {
        against_binned(bench, &format!("f64 {data}"), x, y);
    }
    let (x, y) = (Aligned::<f32>::uniform(LONG, 1), Aligned::uniform(LONG, 2));
    against_binned(bench, &format!("f32 n={LONG}"), &x, &y);
    let x = &*Aligned::<f64>::uniform(LONG, 1);
    for fold in [4, 6, 52] {
        let blas = Blas::with_fold(fold).unwrap();
        let ours = timed(move || blas.sum(black_box(x)));
        let binned = timed(|| reproblas::sum(black_box(x)));
        bench.row(
            &format!("inexact sum f64 fold {fold}"),
            LONG,
            ours,
            [Some(binned)],
        );
    }

    bench.table(
        "Exact sums against other crates",
        "an element",
        &["xsum", "bitrep"],
    );
    for (data, x, y) in &inputs {
        against_crates(bench, &format!("f64 against crates, {data}"), x, y);
    }
}

/// Terms spread evenly over the binades, each with its negative somewhere else.
fn cancelling(binades: u32) -> Aligned<f64> {
    let mut next = uniform(3);
    let mut term = || (f64::from(binades / 2) * next()).exp2().copysign(next());
    let half: Vec<f64> = (0..LONG / 2).map(|_| term()).collect();
    let negatives = (0..half.len()).map(|i| -half[i * 40_503 % half.len()]);
    let mut terms = half.iter().copied().chain(negatives);
    Aligned::from_fn(LONG, || terms.next().unwrap())
}

/// Our two ways to sum, then our two ways to take a dot product.
fn calls<'a, R: Real>(x: &'a [R], y: &'a [R]) -> [(&'static str, Timed<'a>); 4] {
    let added = |add: fn(&mut Exact<R>, &[R], &[R])| {
        timed(move || {
            let mut total = Exact::ZERO;
            add(&mut total, black_box(x), y);
            total.value()
        })
    };
    [
        ("exact::sum", timed(move || exact::sum(black_box(x)))),
        ("Exact::add_sum", added(|total, x, _| total.add_sum(x))),
        ("exact::dot", timed(move || exact::dot(black_box(x), y))),
        ("Exact::add_dot", added(|total, x, y| total.add_dot(x, y))),
    ]
}

fn against_binned<R: Real>(bench: &mut Bench, data: &str, x: &[R], y: &[R]) {
    for (name, ours) in calls(x, y) {
        let binned = if name.ends_with("sum") {
            timed(|| reproblas::sum(black_box(x)))
        } else {
            timed(|| reproblas::dot(black_box(x), y))
        };
        bench.row(&format!("{name} {data}"), x.len(), ours, [Some(binned)]);
    }
}

fn against_crates(bench: &mut Bench, data: &str, x: &[f64], y: &[f64]) {
    let xsum = || black_box(x).xsum();
    let bitrep_sum = || {
        // Its faster accumulator takes long to set up.
        if x.len() < 1000 {
            return bitrep::SumF64::from_iter(black_box(x).iter().copied()).value();
        }
        let mut total = bitrep::FastSumF64::new();
        total.extend_from_slice(black_box(x));
        total.finish().value()
    };
    let bitrep_dot = || bitrep::dot(black_box(x), y).unwrap();

    for (name, ours) in calls(x, y) {
        let label = format!("{name} {data}");
        if !bench.wants(&label) {
            continue;
        }
        let peers = if name.ends_with("sum") {
            let right = exact::sum(x);
            assert_eq!(bitrep_sum(), right);
            if xsum() != right {
                eprintln!("{label}: xsum gives {}, not {right}", xsum());
            }
            [Some(timed(xsum)), Some(timed(bitrep_sum))]
        } else {
            assert_eq!(bitrep_dot(), exact::dot(x, y));
            [None, Some(timed(bitrep_dot))]
        };
        bench.row(&label, x.len(), ours, peers);
    }
}
