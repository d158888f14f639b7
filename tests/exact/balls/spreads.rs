//! The containment test for norms and variances of many outputs, whose balls are those of the
//! results themselves.

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Keys, Request, Statistic, offers};

use super::rows::{Rows, Scale};
use super::{is_known, result_distance};
use crate::data::values;
use crate::properties::seeds;
use crate::support::rational::Dyadic;
use crate::support::{Random, each_level};

/// Checks every ball of every quick pass, and that the errors come so `near` their radii.
fn contains(statistic: Statistic, near: f64) {
    let mut nearest = 0.0f64;
    for seed in seeds(90) {
        let random = &mut Random(seed);
        let (count, len) = (21, random.pick(&[2, 3, 3, 7, 70]));
        let mut x = match seed % 3 {
            0 => Rows::<f64>::new(random, [count, len], Scale::Ordinary, false).a,
            _ => values(random, Format::F64, count * len),
        };
        // The kernels cut their words off near here.
        let scale = 2f64.powi(random.pick(&[0, 0, -150, -200, -225, 400, 440]));
        x.iter_mut().for_each(|x| {
            *x = if (*x * scale).is_finite() {
                *x * scale
            } else {
                0.0
            }
        });
        let quotients = Vec::from_iter(x.chunks(len).map(|row| {
            let (mut sum, mut squares) = (Dyadic::default(), Dyadic::default());
            for &x in row {
                (sum, squares) = (&sum + &x.into(), &squares + &(&Dyadic::from(x) * &x.into()));
            }
            let (Statistic::Variance(ddof) | Statistic::Std(ddof)) = statistic else {
                return (squares, Dyadic::from(1.0));
            };
            let n = len as f64;
            (
                &(&squares * &n.into()) - &(&sum * &sum),
                (n * (n - ddof)).into(),
            )
        }));
        let transposed = Vec::from_iter((0..x.len()).map(|at| x[at % count * len + at / count]));
        let keys = Vec::from_iter((0..x.len()).map(|at| at % count));
        let mut columns = Request::new(NdView::row_major(&transposed, &[len, count]).into());
        columns.set_axes(&[0]);
        let groups = Request::new(NdView::row_major(&transposed, &[x.len()]).into());
        let keys = Keys::new(&NdView::row_major(&keys, &[x.len()]), count);
        each_level(|level| {
            let mut out = vec![0; 8 * count];
            let ((), balls) = offers(|| {
                columns.run(statistic, Format::F64, &mut out).unwrap();
                (groups.run_groups(&keys, statistic, Format::F64, &mut out)).unwrap();
            });
            assert!(balls.len() >= 2 * count);
            for (address, ball) in balls.into_iter().filter(|&(_, ball)| is_known(ball)) {
                let i = (address - out.as_ptr().addr()) / 8;
                let case = || format!("{statistic:?} {i} of {len}, seed {seed}, {level}");
                let is_root = !matches!(statistic, Statistic::Variance(_));
                let (above, below) = &quotients[i];
                nearest = nearest.max(result_distance(ball, (above, below, is_root), near, &case));
            }
        });
    }
    assert!(nearest >= near, "{statistic:?}: {nearest}");
}

#[test]
fn norms_variances_and_deviations() {
    contains(Statistic::Norm, 0.4);
    contains(Statistic::Variance(0.5), 0.9);
    contains(Statistic::Std(0.0), 0.4);
}
