//! Weighted variances against big rationals: along axes, by groups, in pieces and over ranks.

use reproblas::exact::__engine::{Format, Keys, Request, Statistic, Table, exact_outputs};
use reproblas::{NdView, protocol};

use crate::data::Array;
use crate::problem::{Problem, each_way};
use crate::properties::{any_shape, seeds};
use crate::ranks::transport::{Failure, on_threads};
use crate::ranks::{deal, share};
use crate::support::Random;
use crate::support::rational::from_ne_bytes;

fn any_problem(random: &mut Random, shape: (Vec<usize>, Vec<usize>)) -> Problem {
    let ddof = random.pick(&[0.0, 0.0, 0.0, 1.0, 0.1, -2.0]);
    let statistic = random.pick(&[Statistic::Variance(ddof), Statistic::Std(ddof)]);
    let mut problem = Problem::random(random, statistic, shape);
    // One weight for all keeps a result at any tie that it was steered to.
    let shape = if random.below(4) == 0 {
        &[][..]
    } else {
        &problem.shape
    };
    let format = random.pick(&[Format::F64, Format::F64, Format::F32]);
    let mut weights = Array::random(random, shape, format, 1);
    weights.values.iter_mut().for_each(|w| *w = w.abs());
    problem.y = Some(weights);
    problem
}

/// The bits of so many outputs that `write` gives.
fn bits(problem: &Problem, outputs: usize, write: impl FnOnce(&mut [u8])) -> Vec<u64> {
    let mut out = vec![0x55; outputs * problem.format.size()];
    write(&mut out);
    from_ne_bytes(&out, problem.format.size())
}

#[test]
fn along_axes() {
    let (mut outputs, mut exact) = (0, 0);
    for seed in seeds(250) {
        let random = &mut Random(seed);
        let shape = any_shape(random);
        let problem = any_problem(random, shape);
        let expected = problem.expected();
        each_way(random, |random, parallel| {
            let before = exact_outputs();
            let found = problem.with_request(random, parallel, |request| problem.run(request));
            problem.compare(seed, &found, &expected);
            if !parallel {
                (outputs, exact) = (
                    outputs + found.len() as u64,
                    exact + exact_outputs() - before,
                );
            }
        });
    }
    assert!(
        exact > 20 && outputs - exact > 1000,
        "{exact} of {outputs} were exact"
    );
}

#[test]
fn by_groups_in_pieces_and_over_ranks() {
    for seed in seeds(150) {
        let random = &mut Random(seed);
        let (rows, width) = (random.pick(&[1, 5, 40, 600]), random.pick(&[1, 1, 3, 17]));
        let whole = any_problem(random, (vec![rows, width], vec![0]));
        let (statistic, format, expected) = (whole.statistic, whole.format, whole.expected());
        let (hands, zeros) = (deal(random, rows, 3), vec![0u8; rows]);
        let keys = |len: usize| Keys::new(&NdView::row_major(&zeros[..len], &[len]), 1);
        each_way(random, |random, parallel| {
            let found = whole.with_request(random, parallel, |request| {
                bits(&whole, width, |out| {
                    request
                        .run_groups(&keys(rows), statistic, format, out)
                        .unwrap()
                })
            });
            whole.compare(seed, &found, &expected);
        });
        let mut merged = Vec::<Table>::new();
        for (results, tables) in on_threads(3, |mock| {
            let (part, keys) = (
                share(&whole, 0, &hands[mock.rank]),
                keys(hands[mock.rank].len()),
            );
            part.with_request(&mut Random(seed + mock.rank as u64), false, |request| {
                let plain = |out: &mut [u8]| {
                    protocol::reduce(mock, request, statistic, format, out).unwrap()
                };
                let grouped = |out: &mut [u8]| {
                    protocol::reduce_groups(mock, request, &keys, statistic, format, out).unwrap();
                };
                let tables = [
                    Table::of_weighted(request).unwrap(),
                    Table::of_weighted_groups(request, &keys).unwrap(),
                ];
                (
                    [bits(&whole, width, plain), bits(&whole, width, grouped)],
                    tables,
                )
            })
        }) {
            results
                .iter()
                .for_each(|found| whole.compare(seed, found, &expected));
            merged
                .iter_mut()
                .zip(&tables)
                .for_each(|(merged, table)| merged.merge(table).unwrap());
            merged.extend(tables.into_iter().skip(merged.len()));
        }
        for table in merged {
            let table = Table::from_bytes(&table.to_bytes(), false, None).unwrap();
            let found = bits(&whole, width, |out| {
                table.write_weighted(statistic, format, out, None).unwrap()
            });
            whole.compare(seed, &found, &expected);
        }
    }
}

#[test]
fn a_negative_weight_on_one_rank_is_named_on_all() {
    for error in on_threads(3, |mock| {
        let weights = [1.0, [2.0, -0.5, 2.0][mock.rank]];
        let mut request = Request::new(NdView::row_major(&[1.0, 2.0], &[2]).into());
        request.y = Some(NdView::row_major(&weights, &[2]).into());
        protocol::reduce(
            mock,
            &request,
            Statistic::Std(0.0),
            Format::F64,
            &mut [0; 8],
        )
    }) {
        let message = "on rank 1: the weights of a variance must not be negative, but one is -0.5";
        assert_eq!(error, Err(Failure::Protocol(message.into())));
    }
}
