//! The results of the pieces of several ranks.

use reproblas::exact::__engine::{Format, Formula, Piece, PieceList};
use reproblas::protocol::{StartedPieces, Transport, reduce_pieces};

use super::transport::{Failure, Mock, on_threads};
use super::{RANK_COUNTS, deal, vector};
use crate::data::values;
use crate::properties::seeds;
use crate::support::Random;
use crate::support::rational::Total;

/// The results, which are left as NaN by a call that fails.
fn results(
    mock: &Mock,
    list: &PieceList<'_>,
    len: usize,
    blocks: bool,
) -> (Vec<f64>, Result<(), Failure>) {
    let mut results = vec![f64::NAN; len];
    let outcome = if blocks {
        reduce_pieces(mock, list, &[], &mut results)
    } else {
        let mut call = StartedPieces::new(mock, list, len, &[]);
        (mock.all_reduce(&mut call.message())).and_then(|()| call.finish(mock, list, &mut results))
    };
    (results, outcome)
}

#[test]
fn all_ranks_get_the_true_sums() {
    for seed in seeds(60) {
        let random = &mut Random(seed);
        let (ranks, len) = (
            random.pick(&RANK_COUNTS),
            random.pick(&[0, 1, 4, 5, 20, 21]),
        );
        let terms = Vec::from_iter((0..len).map(|_| values(random, Format::F64, 300)));
        let sum = |x: &Vec<f64>| Total::of(x.iter().map(|&x| (x, 1.0))).round(Format::F64);
        let (hands, blocks) = (deal(random, 3 * len, ranks), random.below(2) == 0);
        for (found, outcome) in on_threads(ranks, |mock| {
            let mut list = PieceList::watched(0);
            for &piece in &hands[mock.rank] {
                let x = &terms[piece / 3][piece % 3 * 100..][..100];
                list.push(Piece::read(piece / 3, Formula::Sum, vector(x)));
            }
            results(mock, &list, len, blocks)
        }) {
            assert_eq!(outcome, Ok(()));
            assert!(
                found.iter().map(|x| x.to_bits()).eq(terms.iter().map(sum)),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_few_results_take_one_message() {
    let x = [0.1, 0.7, 1e-200];
    for (len, blocks, sent) in [
        (4, true, &[256][..]),
        (5, true, &[256, 240]),
        (20, false, &[1024]),
    ] {
        on_threads(3, |mock| {
            let mut list = PieceList::default();
            (0..len).for_each(|k| list.push(Piece::read(k, Formula::Squares, vector(&x))));
            assert_eq!(results(mock, &list, len, blocks).1, Ok(()));
            assert_eq!(*mock.sent.borrow(), sent);
        });
    }
}

#[test]
fn one_ranks_fault_fails_all_with_nothing_written() {
    for (blocks, len) in [(true, 2), (true, 30), (false, 2), (false, 30)] {
        for (fault, message) in [
            (0, "a piece is for result 40"),
            (1, "does not broadcast"),
            (2, "ranks disagree on the shape"),
        ] {
            let outcomes = on_threads(3, |mock| {
                let (mut list, mut request) = (PieceList::default(), vector(&[1.0; 3]));
                let makes = |this| mock.rank == 1 && fault == this;
                request.y = Some(vector(&[1.0; 4][..3 + usize::from(makes(1))]).x);
                list.push(Piece::read(
                    40 * usize::from(makes(0)),
                    Formula::Dot,
                    request,
                ));
                let (found, outcome) = results(mock, &list, len + usize::from(makes(2)), blocks);
                assert!(found.iter().all(|x| x.is_nan()));
                outcome
            });
            assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
            assert!(
                matches!(&outcomes[0], Err(Failure::Protocol(said)) if said.contains(message)),
                "{outcomes:?}"
            );
        }
    }
}
