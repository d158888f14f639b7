//! Products with the inner dimension split, against big rationals.

use reproblas::exact::__engine::{Factor, Format, ProductRequest, Update};
use reproblas::{Complex, MatrixMut, NdView, Sparse, protocol};

use super::transport::on_threads;
use super::{RANK_COUNTS, deal};
use crate::data::values;
use crate::properties::seeds;
use crate::support::Random;
use crate::support::rational::Total;

type Z = Complex<f64>;

fn numbers(random: &mut Random, len: usize) -> Vec<Z> {
    let parts = values(random, Format::F64, 2 * len);
    parts.chunks(2).map(|z| Z::new(z[0], z[1])).collect()
}

#[test]
fn each_rank_updates_its_own_output_with_the_whole_product() {
    for seed in seeds(250) {
        let random = &mut Random(seed);
        let [m, k, n] =
            [&[0, 1, 2, 9, 40][..], &[0, 1, 5, 5, 90], &[1, 1, 3, 5]].map(|lens| random.pick(lens));
        // These take several rounds of messages, which end inside a row or a column.
        let [m, k, n] = if seed < 4 { [70, 3, 130] } else { [m, k, n] };
        let (a, b, ranks) = (
            numbers(random, m * k),
            numbers(random, k * n),
            random.pick(&RANK_COUNTS),
        );
        let update = random.pick(&[Update::Overwrite, Update::Add, Update::Subtract]);
        let (hands, is_sparse) = (deal(random, k, ranks), seed % 2 == 0);
        let element = |at: usize, old: Z, sign: f64| {
            let pairs = || (0..k).map(|l| (a[at / n * k + l].scale(sign), b[l * n + at % n]));
            let re = pairs().flat_map(|(a, b)| [(a.re, b.re), (-a.im, b.im)]);
            let im = pairs().flat_map(|(a, b)| [(a.re, b.im), (a.im, b.re)]);
            [
                Total::of(re.chain([(old.re, 1.0)])),
                Total::of(im.chain([(old.im, 1.0)])),
            ]
            .map(|total| total.round(Format::F64))
        };
        // Rank 0's old output cancels the product, so it alone needs the exact totals.
        let sign = if update == Update::Subtract {
            -1.0
        } else {
            1.0
        };
        let rounded = (0..m * n).map(|at| element(at, Z::ZERO, -sign).map(f64::from_bits));
        let mut olds = vec![Vec::from_iter(rounded.map(|[re, im]| Z::new(re, im)))];
        olds.resize(ranks, numbers(random, m * n));

        let found = on_threads(ranks, |mock| {
            let (hand, mut c) = (&hands[mock.rank], olds[mock.rank].clone());
            let own = hand.len();
            let b = Vec::from_iter(hand.iter().flat_map(|l| &b[l * n..][..n]).copied());
            let by_rows = (seed as usize + mock.rank).is_multiple_of(2);
            let (lines, each) = if by_rows { (m, own) } else { (own, m) };
            let at = |e: usize| {
                if by_rows {
                    (e / each, e % each)
                } else {
                    (e % each, e / each)
                }
            };
            let a = Vec::from_iter((0..m * own).map(at).map(|(i, l)| a[i * k + hand[l]]));
            let pointers = Vec::from_iter((0..=lines).map(|line| line * each));
            let indices = Vec::from_iter((0..m * own).map(|e| e % each));
            let a = match (is_sparse, by_rows) {
                (true, true) => Sparse::csr(m, own, &pointers, &indices, &a).unwrap().into(),
                (true, false) => Sparse::csc(m, own, &pointers, &indices, &a).unwrap().into(),
                (false, true) => Factor::Dense(NdView::row_major(&a, &[m, own]).into()),
                (false, false) => Factor::Dense(NdView::col_major(&a, &[m, own]).into()),
            };
            let mut request = ProductRequest::new(a, NdView::row_major(&b, &[own, n]).into());
            request.update = update;
            let outcome = protocol::multiply(
                mock,
                &request,
                (&mut MatrixMut::row_major(&mut c, m, n)).into(),
            );
            outcome.map(|()| Vec::from_iter(c.iter().map(|z| [z.re, z.im].map(f64::to_bits))))
        });
        for (found, old) in found.into_iter().zip(&olds) {
            let old = |at: usize| {
                if update == Update::Overwrite {
                    Z::ZERO
                } else {
                    old[at]
                }
            };
            let expected = (0..m * n).map(|at| element(at, old(at), sign));
            assert_eq!(found, Ok(expected.collect()), "seed {seed}");
        }
    }
}
