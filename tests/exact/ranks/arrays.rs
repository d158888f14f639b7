//! Every statistic against big rationals, and what it costs in messages.

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Request, Statistic, exact_outputs};
use reproblas::protocol;

use super::transport::on_threads;
use super::{RANK_COUNTS, STATISTICS, bits, deal, doubles, share, vector};
use crate::data::Array;
use crate::problem::Problem;
use crate::properties::{any_shape, seeds};
use crate::support::Random;

#[test]
fn any_split_and_layout_gives_the_true_results() {
    let (mut quick, mut exact) = (0, 0);
    for seed in seeds(600) {
        let random = &mut Random(seed);
        let (statistic, (mut shape, mut axes)) = (random.pick(&STATISTICS), any_shape(random));
        if axes.is_empty() {
            shape.truncate(2);
            shape.iter_mut().for_each(|len| *len = (*len).min(40));
            axes.push(shape.len());
            shape.push(1 + random.below(7));
        }
        let (axis, ranks) = (axes[0], random.pick(&RANK_COUNTS));
        let whole = Problem::random(random, statistic, (shape, axes));
        let (hands, outputs) = (
            deal(random, whole.shape[axis], ranks),
            whole.output_of_each().1,
        );
        let expected = whole.expected();
        for (found, by_totals) in on_threads(ranks, |mock| {
            let (part, random) = (
                share(&whole, axis, &hands[mock.rank]),
                &mut Random(seed + mock.rank as u64),
            );
            let found = part.with_request(random, mock.rank == 1, |request| {
                bits(&part, request, outputs, |out| {
                    protocol::reduce(mock, request, statistic, part.format, out)
                })
            });
            (found, exact_outputs())
        }) {
            whole.compare(seed, &found.unwrap(), &expected);
            (quick, exact) = (quick + outputs as u64 - by_totals, exact + by_totals);
        }
    }
    assert!(
        quick > 10_000 && exact > 200,
        "{quick} quick, {exact} exact"
    );
}

#[test]
fn plain_slices_take_one_message_or_three() {
    let mut messages = [0; 4];
    for seed in seeds(1000) {
        let random = &mut Random(seed);
        let (statistic, ranks) = (random.pick(&STATISTICS[..10]), random.pick(&RANK_COUNTS));
        let len = random.pick(&[4, 20, 400]);
        let shape = vec![random.below(len)];
        let mut whole = Problem::random(random, statistic, (shape.clone(), vec![0]));
        let mut doubles = || Array::random(random, &shape, Format::F64, 1);
        (whole.x, whole.y) = (doubles(), whole.y.map(|_| doubles()));
        (whole.mask, whole.skip_nan) = (None, false);
        whole.steer(random, &whole.outputs()[0]);
        let (hands, expected) = (deal(random, shape[0], ranks), whole.expected());
        for (found, sent) in on_threads(ranks, |mock| {
            let part = share(&whole, 0, &hands[mock.rank]);
            let mut request = vector(&part.x.values);
            request.y = part.y.as_ref().map(|y| vector(&y.values).x);
            let write = |out: &mut _| protocol::reduce(mock, &request, statistic, part.format, out);
            (bits(&part, &request, 1, write), mock.sent.take())
        }) {
            whole.compare(seed, &found.unwrap(), &expected);
            assert_eq!(sent[0], 256);
            messages[sent.len()] += 1;
        }
    }
    assert!(messages[1] > 500 && messages[3] > 100, "{messages:?}");
}

#[test]
fn ordinary_scalars_take_one_message_even_if_they_are_ties_or_zeros() {
    let messages = on_threads(3, |mock| {
        let random = &mut Random(mock.rank as u64);
        for len in [1, 2, 16, 1000].repeat(20) {
            let x = Vec::from_iter((0..len).map(|_| random.next() as f64 / 3e18 - 3.0));
            for statistic in [Statistic::Norm, Statistic::Variance(1.0), Statistic::Digest] {
                doubles(mock, &vector(&x), statistic).unwrap();
            }
            doubles(mock, &vector(&x[..len.min(16)]), Statistic::Sum).unwrap();
        }
        let sums = [[1.0, f64::EPSILON / 2.0, 0.0], [0.1, -0.1, 0.0]];
        let sums = sums.map(|x| doubles(mock, &vector(&x[mock.rank..][..1]), Statistic::Sum));
        (sums.map(|sum| sum.unwrap()[0].to_bits()), mock.sent.take())
    });
    assert_eq!(messages[0], ([1f64.to_bits(), 0], vec![256; 322]));
}

/// One term a rank, so that the bits that the short state drops decide each result.
#[test]
fn bits_below_the_window_count() {
    let two_to = |exponent| libm::scalbn(1.0, exponent);
    for top in (-900..1023).step_by(37).chain([1023]) {
        let gaps = (54..175).step_by(3);
        let found = on_threads(4, |mock| {
            let sum = |x: [f64; 4]| {
                doubles(mock, &vector(&x[mock.rank..][..1]), Statistic::Sum).unwrap()[0]
            };
            let sums = |gap: i32| {
                let (big, half, tiny) = (two_to(top), two_to(top - 53), two_to(top - gap));
                [
                    [big, half, tiny, 0.0],
                    [big, half, -tiny, 0.0],
                    [big, tiny, -big, tiny],
                ]
                .map(sum)
            };
            Vec::from_iter(gaps.clone().map(sums))
        });
        let expected = gaps.map(|gap| [two_to(top).next_up(), two_to(top), two_to(top - gap + 1)]);
        assert_eq!(found, vec![Vec::from_iter(expected); 4], "2^{top}");
    }
}

#[test]
fn many_outputs_share_messages_of_bounded_size() {
    const OUTPUTS: usize = 40_000;
    let term = |rank: usize, i: usize| match (i % 5, rank) {
        (0, 0) => 1e300,
        (0, 1) => -1e300,
        _ => (i + rank) as f64,
    };
    for (sums, sent) in on_threads(3, |mock| {
        let x = Vec::from_iter((0..OUTPUTS).map(|i| term(mock.rank, i)));
        let mut request = Request::new(NdView::row_major(&x, &[200, 200]).into());
        request.set_axes(&[]);
        (doubles(mock, &request, Statistic::Sum), mock.sent.take())
    }) {
        let sum = |i| if i % 5 == 0 { i + 2 } else { 3 * i + 3 } as f64;
        assert_eq!(sums, Ok((0..OUTPUTS).map(sum).collect()));
        assert!(
            sent.len() < 30 && sent.iter().all(|&bytes| bytes < 1 << 20),
            "{sent:?}"
        );
    }
}
