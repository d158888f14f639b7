//! Data that could fall off the fast path, timed against ordinary data.

use crate::data::{Aligned, Sample, uniform};
use crate::harness::Bench;
use crate::level1::{Call, Op};
use crate::peers::Peers;

/// Makes word i from a uniform number.
type Shape<'a> = &'a dyn Fn(usize, f64) -> f64;

pub fn run(bench: &mut Bench, peers: &Peers) {
    bench.table("Awkward data", "an element", &["C", "ordinary data"]);
    for n in [4096, 1 << 20] {
        awkward::<f64>(bench, peers, n, f64::MAX_EXP);
    }
    awkward::<f32>(bench, peers, 4096, f32::MAX_EXP);
}

fn awkward<T: Sample>(bench: &mut Bench, peers: &Peers, n: usize, max_exp: i32) {
    let at_middle = |special: f64| move |i, u| if i == n / 2 { special } else { u };
    // The range stops short of subnormal products.
    let span = f64::from(max_exp - 30);
    let kinds: [(&str, Shape<'_>); 8] = [
        ("ascending", &|i, u| {
            (span * (2.0 * i as f64 / n as f64 - 1.0))
                .exp2()
                .copysign(u)
        }),
        ("wide", &|i, u| {
            (span * u).exp2() * if i % 2 == 0 { 1.0 } else { -1.0 }
        }),
        ("top bin", &|_, u| u * f64::from(max_exp - 1).exp2()),
        ("mostly zeros", &|_, u| if u > 0.98 { u } else { 0.0 }),
        ("near-ties", &|_, u| {
            if u > 0.96 { 1f64.next_down() } else { u }
        }),
        ("zeros", &|_, _| 0.0),
        ("a NaN", &at_middle(f64::NAN)),
        ("an Inf", &at_middle(f64::INFINITY)),
    ];
    let (ordinary, y) = (
        Aligned::<T>::uniform(n + 1, 1),
        Aligned::<T>::uniform(n + 3, 2),
    );
    let mut rows = |kind: &str, x: &[T], other: &[T]| {
        for op in [Op::Sum, Op::Dot, Op::Nrm2] {
            let call = Call::new(op, n, x, other);
            let others = [call.c(peers), Some(Call::new(op, n, &ordinary, &y).ours())];
            bench.row(&format!("{} {kind}", call.label()), n, call.ours(), others);
        }
    };
    for (kind, word) in kinds {
        let (mut next, mut indices) = (uniform(3), 0..);
        let x = Aligned::from_fn(n, || word(indices.next().unwrap(), next()));
        rows(kind, &x, &y);
    }
    rows("unaligned", &ordinary[1..], &y[3..]);
}
