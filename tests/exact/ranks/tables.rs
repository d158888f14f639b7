//! `Sums` and `Moments` as batches.

use reproblas::exact::__engine::Format;
use reproblas::exact::{Moments, Reduce, Sums};
use reproblas::protocol::{self, Arguments, Method};
use reproblas::{Complex, Exact, NdView};

use super::RANK_COUNTS;
use super::transport::on_threads;
use crate::data::values;
use crate::properties::seeds;
use crate::support::Random;

fn tables(
    seed: u64,
    len: usize,
    ranks: impl Iterator<Item = usize>,
) -> (Vec<Sums>, Exact<f64>, Moments) {
    let (mut sums, mut exact, mut moments) = (
        vec![Sums::zeros(&[len]); 2],
        Exact::ZERO,
        Moments::zeros(&[len]),
    );
    for rank in ranks {
        let random = &mut Random(seed << 8 | rank as u64);
        let rows = random.below(4);
        let x = values(random, Format::F64, rows * len);
        let view = NdView::row_major(&x, &[rows, len]);
        let terms = Reduce::of(&view).axes(&[0]);
        sums[0].add_terms(&terms);
        sums[1].add_dot(&terms, &view);
        moments.add_terms(&terms);
        exact += rank as f64;
        if random.below(8) == 0 {
            let z = vec![Complex::new(0.1, -3.0); len];
            sums[0].add_terms(&Reduce::of(&z).axes(&[]));
            moments.add_terms(&Reduce::of(&z).axes(&[]));
        }
    }
    (sums, exact, moments)
}

#[test]
fn a_batch_gets_the_bytes_of_one_rank_with_all_the_terms() {
    for seed in seeds(150) {
        let random = &mut Random(seed);
        let (len, ranks) = (
            random.pick(&[0, 1, 1, 5, 5, 30, 30, 700]),
            random.pick(&RANK_COUNTS),
        );
        let whole = tables(seed, len, 0..ranks);
        for merged in on_threads(ranks, |mock| {
            let mut batch = tables(seed, len, mock.rank..mock.rank + 1);
            protocol::all_reduce(mock, &Arguments::new(Method::AllReduce), &mut batch)
                .map(|()| batch)
        }) {
            assert!(merged.unwrap() == whole, "seed {seed}");
        }
    }
}

#[test]
fn traffic_is_near_the_stored_size() {
    for (sent, stored) in on_threads(4, |mock| {
        let (mut sums, random) = (Sums::zeros(&[5000]), &mut Random(mock.rank as u64));
        let x = Vec::from_iter((0..5000).map(|_| random.next() as f64 / 7e18));
        sums.add_terms(&Reduce::of(&x).axes(&[]));
        protocol::all_reduce(mock, &Arguments::new(Method::AllReduce), &mut sums).unwrap();
        (
            mock.sent.take().iter().sum::<usize>(),
            sums.to_bytes().len(),
        )
    }) {
        assert!(2 * sent < 3 * stored, "{sent} bytes for {stored}");
    }
}
