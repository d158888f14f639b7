//! Groups over ranks, and the scatter, against big rationals.

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Keys, Statistic};
use reproblas::protocol;

use super::transport::{Failure, on_threads};
use super::{RANK_COUNTS, STATISTICS, bits, deal, share, vector};
use crate::problem::Problem;
use crate::properties::seeds;
use crate::support::Random;

fn keys_of(keys: &[i64], groups: usize) -> Keys<'_> {
    Keys::new(&NdView::row_major(keys, &[keys.len()]), groups)
}

#[test]
fn all_ranks_or_the_owners_get_the_true_results() {
    for seed in seeds(250) {
        let random = &mut Random(seed);
        let (statistic, ranks) = (random.pick(&STATISTICS), random.pick(&RANK_COUNTS));
        let (rows, groups) = (random.pick(&[0, 5, 40, 400]), random.pick(&[1, 3, 12, 30]));
        let shape = [
            &[rows][..],
            random.pick(&[&[][..], &[], &[3], &[2, 2], &[0]]),
        ]
        .concat();
        let width: usize = shape[1..].iter().product();
        let whole = Problem::random(random, statistic, (shape, vec![0]));
        let keys = Vec::from_iter((0..rows).map(|_| random.below(groups + 1) as i64 - 1));
        let members = |group| Vec::from_iter((0..rows).filter(|&i| keys[i] == group as i64));
        let of_group = |group| {
            let mut group = share(&whole, 0, &members(group));
            // An empty array can't broadcast.
            group.mask = group.mask.filter(|_| !group.x.values.is_empty());
            group.expected()
        };
        let expected: Vec<u64> = (0..groups).flat_map(of_group).collect();
        let hands = deal(random, rows, ranks);
        let block = |rank: usize| rank * groups / ranks..(rank + 1) * groups / ranks;
        let mut scattered = Vec::new();
        for (all, own) in on_threads(ranks, |mock| {
            let (part, format) = (share(&whole, 0, &hands[mock.rank]), whole.format);
            let keys = Vec::from_iter(hands[mock.rank].iter().map(|&i| keys[i]));
            let mut keys = keys_of(&keys, groups);
            keys.drop_negative = true;
            part.with_request(&mut Random(seed + mock.rank as u64), false, |request| {
                let all = bits(&part, request, groups * width, |out| {
                    protocol::reduce_groups(mock, request, &keys, statistic, format, out)
                });
                let own = bits(&part, request, block(mock.rank).len() * width, |out| {
                    protocol::scatter(mock, request, (&keys, &block), statistic, format, out)
                });
                (all, own)
            })
        }) {
            assert_eq!(all.unwrap(), expected, "seed {seed}");
            scattered.extend(own.unwrap());
        }
        assert_eq!(scattered, expected, "seed {seed}");
    }
}

#[test]
fn a_scatter_sends_each_foreign_total_once() {
    for (first, sent) in on_threads(2, |mock| {
        let block = |rank: usize| rank * 50_000..(rank + 1) * 50_000;
        let (x, keys) = ([0.1; 1000], [block(1 - mock.rank).start as i64; 1000]);
        let (to, mut out) = ((&keys_of(&keys, 100_000), &block as _), vec![0; 8 * 50_000]);
        protocol::scatter(mock, &vector(&x), to, Statistic::Sum, Format::F64, &mut out).unwrap();
        (
            f64::from_ne_bytes(out[..8].try_into().unwrap()),
            mock.sent.take(),
        )
    }) {
        assert!(
            first == 100.0 && matches!(sent[..], [256, 1..40]),
            "{first} {sent:?}"
        );
    }
}

#[test]
fn a_bad_key_on_one_rank_is_named_on_all() {
    let errors = on_threads(3, |mock| {
        let (x, keys, mut out) = ([1.0; 2], [0, 3 * (mock.rank as i64 % 2)], [7; 24]);
        let (x, keys, block) = (&vector(&x), &keys_of(&keys, 3), |rank| rank..rank + 1);
        let all = protocol::reduce_groups(mock, x, keys, Statistic::Sum, Format::F64, &mut out);
        let own = protocol::scatter(
            mock,
            x,
            (keys, &block),
            Statistic::Sum,
            Format::F64,
            &mut out[..8],
        );
        (all, own, out)
    });
    let cause = keys_of(&[0, 3], 3).check().unwrap_err();
    let error = || Err(Failure::Protocol(format!("on rank 1: {cause}")));
    errors
        .into_iter()
        .for_each(|found| assert_eq!(found, (error(), error(), [7; 24])));
}
