//! The first term that is not finite, over ranks.

use reproblas::NdView;
use reproblas::exact::__engine::{Request, Statistic};
use reproblas::protocol::{self, Transport};

use super::transport::{Failure, on_threads};
use super::{RANK_COUNTS, doubles, vector};

#[test]
fn all_get_the_lowest_rank_and_its_index() {
    for ranks in RANK_COUNTS {
        for lowest in 0..=ranks {
            let found = on_threads(ranks, |mock| {
                // Each rank has another number of axes, and a higher one has an earlier NaN.
                let (rank, mut x) = (mock.rank() as usize, [0.0; 8]);
                x[7 - rank] = if rank >= lowest { f64::NAN } else { 1.0 };
                let shape = [vec![1; rank], vec![2, 4]].concat();
                protocol::first_nonfinite(mock, &Request::new(NdView::row_major(&x, &shape).into()))
                    .unwrap()
            });
            let index = || [vec![0; lowest], vec![(7 - lowest) / 4, (7 - lowest) % 4]].concat();
            assert_eq!(
                found,
                vec![(lowest < ranks).then(|| (lowest as i32, index())); ranks]
            );
        }
    }
}

#[test]
fn another_call_or_a_bad_mask_fails_all() {
    let message = |failure| match failure {
        Failure::Protocol(message) => message,
        other => panic!("{other:?}"),
    };
    for (is_mask, cause) in [
        (true, "on rank 1: the shape [2] of the mask"),
        (false, "ranks disagree on the operation"),
    ] {
        let errors = on_threads(3, |mock| {
            let mut request = vector(&[f64::NAN; 3]);
            if mock.rank() == 1 && !is_mask {
                return message(doubles(mock, &request, Statistic::Count).unwrap_err());
            }
            request.mask = (mock.rank() == 1).then(|| NdView::row_major(&[true; 2], &[2]));
            message(protocol::first_nonfinite(mock, &request).unwrap_err())
        });
        assert!(
            errors
                .iter()
                .all(|error| *error == errors[0] && error.starts_with(cause)),
            "{errors:?}"
        );
    }
}
