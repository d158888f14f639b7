//! The checked all-reduce over a transport of threads, with no MPI.

#[path = "../support/transport.rs"]
mod transport;

use reproblas::protocol::{self, Arguments, Batch, Method};
use reproblas::{Binned, Complex, Exact, SumSquares};
use transport::{Failure, Mock, on_threads};

impl Mock<'_> {
    /// Gives the bytes of each message that it took.
    fn call(&self, arguments: Arguments, mut batch: impl Batch) -> Result<Vec<usize>, Failure> {
        self.sent.take();
        protocol::all_reduce(self, &arguments, &mut batch)?;
        Ok(self.sent.take())
    }

    fn reduce(&self, batch: impl Batch) -> Result<Vec<usize>, Failure> {
        self.call(Arguments::new(Method::AllReduce), batch)
    }
}

fn terms(ranks: impl Iterator<Item = usize>, slot: usize) -> Vec<f64> {
    let term = |rank: usize| (-3.7f64).powi(((7 * rank + slot) % 60) as i32 - 30);
    ranks.map(term).collect()
}

type Mixed = (Vec<Binned<f64>>, Vec<SumSquares<f32>>, Vec<Exact<f64>>);

fn mixed(ranks: std::ops::Range<usize>, [binned, squares, exact]: [usize; 3]) -> Mixed {
    let terms = |slot| terms(ranks.clone(), slot);
    let squares_of = |slot| {
        let mut total = SumSquares::ZERO;
        total.add_squares(&vec![slot as f32 + 1.0; ranks.len()]);
        total
    };
    (
        (0..binned).map(|i| terms(i).iter().sum()).collect(),
        (0..squares).map(squares_of).collect(),
        (0..exact).map(|i| terms(i).iter().sum()).collect(),
    )
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn every_rank_gets_the_serial_states_in_the_fewest_messages() {
    for (lengths, messages) in [
        ([0, 0, 0], &[256][..]),
        ([4, 0, 0], &[256]),
        ([2, 3, 0], &[256]),
        ([5, 0, 0], &[256, 240]),
        ([1, 1, 1], &[256, 1024]),
        ([300, 1, 2], &[256, 14400, 28, 1088]),
    ] {
        for ranks in [1, 2, 3, 7] {
            let results = on_threads(ranks, |mock| {
                let mut batch = mixed(mock.rank..mock.rank + 1, lengths);
                (mock.reduce(&mut batch), batch)
            });
            for result in results {
                assert_eq!(result, (Ok(messages.to_vec()), mixed(0..ranks, lengths)));
            }
        }
    }
}

/// Ranks 2 and 3 of five call `odd`, and the others `usual`.
#[track_caller]
fn assert_all_fail(
    message: &str,
    usual: impl Fn(&Mock, &mut [Binned<f64>]) -> Result<Vec<usize>, Failure> + Sync,
    odd: impl Fn(&Mock, &mut [Binned<f64>]) -> Result<Vec<usize>, Failure> + Sync,
) {
    let results = on_threads(5, |mock| {
        let mut array = [Binned::from(1.0); 9];
        let outcome = match mock.rank {
            2 | 3 => odd(mock, &mut array),
            _ => usual(mock, &mut array),
        };
        // Nothing has changed, and the transport is still in step.
        let next = mock.reduce(&mut array[..]);
        (outcome, next.is_ok(), array.map(|total| total.value()))
    });
    for result in results {
        assert_eq!(
            result,
            (Err(Failure::Protocol(message.into())), true, [5.0; 9])
        );
    }
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn ranks_that_disagree_all_get_one_error() {
    let first = |n| move |mock: &Mock, array: &mut [Binned<f64>]| mock.reduce(&mut array[..n]);
    for (usual, odd) in [(1, 0), (0, 1), (4, 5), (9, 8)] {
        let message = format!("ranks disagree on the count: {odd} on rank 2, {usual} on rank 0");
        assert_all_fail(&message, first(usual), first(odd));
    }
    assert_all_fail(
        "ranks disagree on the fold: 40 on rank 2, 3 on rank 0",
        first(1),
        |mock, _| mock.reduce(Binned::<f64, 40>::ZERO),
    );
    assert_all_fail(
        "ranks disagree on the type: Binned<Complex<f32>> on rank 2, Binned<f64> on rank 0",
        first(1),
        |mock, _| mock.reduce(Binned::<Complex<f32>>::ZERO),
    );

    let dot = |lengths| {
        let mut arguments = Arguments::new(Method::Dot);
        arguments.local = lengths;
        move |mock: &Mock, array: &mut [Binned<f64>]| mock.call(arguments, &mut array[..1])
    };
    assert_all_fail(
        "ranks disagree on the operation: dot on rank 2, all_reduce on rank 0",
        first(1),
        dot([3, 3]),
    );
    assert_all_fail(
        "lengths differ on rank 2: x has 8 elements and y has 7",
        dot([3, 3]),
        dot([8, 7]),
    );
}
