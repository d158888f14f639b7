//! The containment test for moving windows, whose balls are those of the results themselves.

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Request, Statistic, Windows, offers};

use super::rows::{Rows, Scale};
use super::{is_known, result_distance};
use crate::moving::{any_data, formula, prefixes};
use crate::properties::seeds;
use crate::support::rational::Formula;
use crate::support::{Random, each_level};

/// Checks every ball of every quick pass, and that the errors come so `near` their radii.
fn contains(statistic: Statistic, near: f64) {
    let mut nearest = 0.0f64;
    for seed in seeds(40) {
        let random = &mut Random(seed);
        let (len, width) = match seed % 20 {
            0 => (9300, 5200),
            _ => (200, random.pick(&[2, 3, 7, 50])),
        };
        let x = match seed % 3 {
            0 => Rows::<f64>::new(random, [len / 10, 10], Scale::Ordinary, false).a,
            _ => any_data(random, Format::F64, len),
        };
        let (before, view) = (prefixes(x.chunks(1)), NdView::strided(&x, &[len], &[1]));
        let (start, end, count) = (1 - width as i64, 1, len);
        let along = (0, Windows::Sliding { start, end, count }, 1);
        each_level(|level| {
            let (request, mut out) = (Request::new(view.clone().into()), vec![0; 8 * len]);
            let (_, balls) = offers(|| request.moving(statistic, along, Format::F64, &mut out));
            for (address, ball) in balls.into_iter().filter(|&(_, ball)| is_known(ball)) {
                let i = (address - out.as_ptr().addr()) / 8;
                let ends = [&before[(i + 1).saturating_sub(width)], &before[i + 1]];
                let case = || format!("{statistic:?} {i} of {width}, seed {seed}, {level}");
                let Formula::Quotient(above, below, root) = formula(statistic, ends, 1, 0) else {
                    panic!("{} is not finite", case());
                };
                nearest = nearest.max(result_distance(ball, (&above, &below, root), near, &case));
            }
        });
    }
    assert!(nearest >= near, "{statistic:?}: {nearest}");
}

#[test]
fn sums_and_means() {
    contains(Statistic::Sum, 0.9);
    // A mean's radius is not divided by its count, which is at least 2 unless it is exact.
    contains(Statistic::Mean, 0.45);
}

#[test]
fn variances_and_deviations() {
    contains(Statistic::Variance(1.5), 0.9);
    contains(Statistic::Std(0.0), 0.4);
}
