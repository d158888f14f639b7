//! Ranks that disagree, or have bad arguments.

use reproblas::exact::__engine::{Format, Request, Statistic};
use reproblas::exact::{Moments, Sums};
use reproblas::protocol::{self, Arguments, Method};
use reproblas::{Complex, NdView};

use super::transport::{Failure, Mock, on_threads};
use super::{doubles, vector};

fn columns(x: &[f64], width: usize) -> Request<'_> {
    let mut request = Request::new(NdView::row_major(x, &[x.len() / width, width]).into());
    request.set_axes(&[0]);
    request
}

#[test]
fn one_rank_that_differs_fails_all_and_the_next_call_works() {
    type Call<'a> = &'a (dyn Fn(&Mock) -> Result<(), Failure> + Sync);
    let (x, z) = ([1.0; 12], [Complex::new(1.0, 0.0); 6]);
    let mean =
        |mock: &Mock, request: Request<'_>| doubles(mock, &request, Statistic::Mean).map(drop);
    let ours = "mean of real terms to f64 on rank 0";
    let cases: [(Call, String); 9] = [
        (
            &|mock| doubles(mock, &columns(&x, 6), Statistic::Std(1.0)).map(drop),
            format!(
                "ranks disagree on the statistic: std(1) of real terms to f64 on rank 2, {ours}"
            ),
        ),
        (
            &|mock| {
                protocol::reduce(
                    mock,
                    &columns(&x, 6),
                    Statistic::Mean,
                    Format::F32,
                    &mut [0; 24],
                )
            },
            format!("ranks disagree on the type: mean of real terms to f32 on rank 2, {ours}"),
        ),
        (
            &|mock| {
                let mut request = Request::new(NdView::row_major(&z, &[6]).into());
                request.set_axes(&[]);
                protocol::reduce(mock, &request, Statistic::Mean, Format::F64, &mut [0; 96])
            },
            format!("ranks disagree on the type: mean of complex terms to f64 on rank 2, {ours}"),
        ),
        (
            &|mock| mean(mock, columns(&x, 2)),
            "ranks disagree on the shape: [2] on rank 2, [6] on rank 0".into(),
        ),
        (
            &|mock| mean(mock, vector(&x)),
            "ranks disagree on the shape: [] on rank 2, [6] on rank 0".into(),
        ),
        (
            &|mock| {
                let mut request = vector(&x);
                request.set_axes(&[3]);
                mean(mock, request)
            },
            "on rank 2: axis 3 is out of range for the shape [12]".into(),
        ),
        (
            &|mock| protocol::reduce(mock, &vector(&x), Statistic::Mean, Format::F64, &mut []),
            "on rank 2: the results have the shape [] and 8 bytes each, but there are 0 for them"
                .into(),
        ),
        (
            &|mock| Err(protocol::refuse(mock, "naïve")),
            "on rank 2: naïve".into(),
        ),
        (
            &|mock| {
                protocol::all_reduce(
                    mock,
                    &Arguments::new(Method::AllReduce),
                    &mut Sums::zeros(&[6]),
                )
            },
            "ranks disagree on the operation: all_reduce on rank 2, an exact reduction on rank 0"
                .into(),
        ),
    ];
    for (odd, message) in cases {
        for (failure, next) in on_threads(4, |mock| {
            let failure = if mock.rank == 2 {
                odd(mock)
            } else {
                mean(mock, columns(&x, 6))
            };
            (failure, doubles(mock, &vector(&x), Statistic::Sum))
        }) {
            assert_eq!(
                (failure, next),
                (Err(Failure::Protocol(message.clone())), Ok(vec![48.0]))
            );
        }
    }
}

#[test]
fn tables_and_the_steps_of_bindings_are_checked() {
    for errors in on_threads(2, |mock| {
        let arguments = &Arguments::new(Method::AllReduce);
        let mut sums = Sums::zeros(&[[2, 3], [3, 2]][mock.rank]);
        [
            protocol::all_reduce(mock, arguments, &mut sums),
            match mock.rank {
                0 => protocol::all_reduce(mock, arguments, &mut Sums::zeros(&[])),
                _ => protocol::all_reduce(mock, arguments, &mut Moments::zeros(&[])),
            },
            protocol::agree(mock, ["a", "b"][mock.rank]),
            protocol::agree(mock, "c"),
        ]
    }) {
        let error = |what: &str| {
            Err(Failure::Protocol(format!(
                "ranks disagree on the {what} on rank 0"
            )))
        };
        let whats = [
            "shape: [3, 2] on rank 1, [2, 3]",
            "type: Moments on rank 1, Sums",
            "type: b on rank 1, a",
        ];
        assert_eq!(errors[..3], whats.map(error));
        assert_eq!(errors[3], Ok(()));
    }
}
