//! A solver's dot products: over tiles with halos, and one term at a time.

use std::hint::black_box;
use std::iter::zip;

use reproblas::NdView;
use reproblas::exact::{Accumulator, Pieces};

use crate::harness::{Bench, timed};

const SIDE: usize = 250;
const HALO: usize = 4;

/// A field that decays from a hot spot by `decay` binades a cell. At 2, as in TeaLeaf's residuals,
/// a row's products span 900 binades.
fn field(decay: i32, phase: f64) -> Vec<f64> {
    let cell = |at: usize| {
        let distance = (at / (SIDE + HALO)).abs_diff(90) / 4 + (at % (SIDE + HALO)).abs_diff(30);
        (phase + at as f64).sin() * 0.5f64.powi(decay * distance.min(225) as i32)
    };
    (0..SIDE * (SIDE + HALO)).map(cell).collect()
}

pub fn run(bench: &mut Bench) {
    bench.table("A solver's sums", "a term", &["a plain loop"]);
    for (range, decay) in [("narrow", 0), ("wide", 2)] {
        let (x, y) = (&field(decay, 0.0)[..], &field(decay, 0.5)[..]);
        let plain_dot = || {
            Some(timed(|| {
                zip(black_box(x), y).map(|(x, y)| x * y).sum::<f64>()
            }))
        };
        for width in [250, 125, 25, 10] {
            let ours = timed(|| {
                let mut pieces = Pieces::new(1);
                for start in (0..SIDE).step_by(width) {
                    let [x, y] = [x, y].map(|cells| {
                        NdView::row_major(cells, &[SIDE, SIDE + HALO])
                            .slice(1, start..start + width)
                    });
                    pieces.add_dot(0, x, y);
                }
                pieces.results()
            });
            let label = format!("pieces: a dot of 250×250 in rows of {width}, {range}");
            bench.row(&label, SIDE * SIDE, ours, [plain_dot()]);
        }
        let ours = timed(|| {
            let mut sum = Accumulator::ZERO;
            black_box(x).iter().for_each(|&x| sum += x);
            sum.value()
        });
        let plain = Some(timed(|| black_box(x).iter().sum::<f64>()));
        bench.row(&format!("buffered: `+=`, {range}"), x.len(), ours, [plain]);
        let ours = timed(|| {
            let mut sum = Accumulator::ZERO;
            zip(black_box(x), y).for_each(|(&x, &y)| sum.add_product(x, y));
            sum.value()
        });
        let label = format!("buffered: `add_product`, {range}");
        bench.row(&label, x.len(), ours, [plain_dot()]);
    }
}
