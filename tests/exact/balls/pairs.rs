//! The balls of covariances: those of a pair's sum of products of deviations, and of its squares.

use reproblas::Matrix;
use reproblas::exact::__engine::offers;
use reproblas::exact::Reduce;

use super::rows::{Rows, Scale};
use super::{distance, is_known};
use crate::covariance::spreads;
use crate::properties::seeds;
use crate::support::rational::Dyadic;
use crate::support::{Random, each_level};

#[test]
fn covariances() {
    // For dot products and for tiles, without gaps and with them.
    let (one, mut nearest) = (Dyadic::from(1.0), [0.0f64; 4]);
    for seed in seeds(80) {
        let random = &mut Random(seed);
        let [count, len] =
            random.pick(&[[3, 40], [3, 1024], [2, 1100], [8, 32], [8, 256], [7, 300]]);
        let scale = random.pick(&[
            Scale::Ordinary,
            Scale::Ordinary,
            Scale::Ordinary,
            Scale::Tiny,
        ]);
        let (mut data, has_gaps) = (
            Rows::<f64>::new(random, [count, len], scale, true).a,
            random.below(2),
        );
        for _ in 0..has_gaps * count {
            data[random.below(count * len)] = f64::NAN;
        }
        let variables =
            Vec::from_iter(data.chunks(len).map(|row| {
                Vec::from_iter(row.chunks(1).map(|x| Some(x).filter(|x| !x[0].is_nan())))
            }));
        let pairs = (0..count * count).map(|at| (at / count, at % count));
        let truths = Vec::from_iter(
            pairs.map(|(i, j)| (i <= j).then(|| spreads(&variables[i], &variables[j]).unwrap().1)),
        );
        each_level(|level| {
            let rows = Matrix::row_major(&data, count, len);
            let (results, offers) = offers(|| Reduce::of(&rows).skip_nan().axes(&[1]).corrcoef());
            assert_eq!(offers.len(), 3 * count * (count + 1) / 2);
            for (&(address, ball), which) in offers.iter().zip([0, 2, 3].into_iter().cycle()) {
                let at = (address - results.as_ptr().addr()) / size_of::<f64>();
                if is_known(ball) {
                    let case = || format!("total {which} of pair {at}, seed {seed}, {level}");
                    let radii = distance(ball, &truths[at].as_ref().unwrap()[which], &one, &case);
                    let nearest = &mut nearest[2 * usize::from(count > 3) + has_gaps];
                    *nearest = nearest.max(radii);
                }
            }
        });
    }
    println!("errors reach {nearest:.3?} of the radii");
    assert!(nearest.iter().all(|&radii| radii >= 0.005), "{nearest:?}");
}
