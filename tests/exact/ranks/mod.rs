//! The reductions over ranks, on a transport of threads that each merge in an order of their own.

mod arrays;
mod assembly;
mod faults;
mod groups;
mod nonfinite;
mod pieces;
mod products;
mod tables;
#[path = "../../support/transport.rs"]
pub mod transport;

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Request, Statistic};
use reproblas::protocol;

use crate::data::{Array, broadcast};
use crate::problem::Problem;
use crate::support::{Random, rational};
use transport::{Failure, Mock};

const RANK_COUNTS: [usize; 5] = [1, 2, 3, 4, 7];

const STATISTICS: [Statistic; 12] = [
    Statistic::Sum,
    Statistic::Sum,
    Statistic::Asum,
    Statistic::Dot,
    Statistic::Dotc,
    Statistic::Norm,
    Statistic::Mean,
    Statistic::Mean,
    Statistic::Variance(0.0),
    Statistic::Std(1.0),
    Statistic::Count,
    Statistic::Digest,
];

/// Deals so many indices to the ranks. Some may get none.
pub fn deal(random: &mut Random, len: usize, ranks: usize) -> Vec<Vec<usize>> {
    let (mut hands, players) = (
        vec![Vec::new(); ranks],
        random.pick(&[ranks, ranks, ranks.div_ceil(2)]),
    );
    (0..len).for_each(|i| hands[random.below(players)].push(i));
    random.shuffle(&mut hands);
    hands
}

/// The problem with only these indices along an axis.
pub fn share(whole: &Problem, axis: usize, indices: &[usize]) -> Problem {
    let mut part = whole.clone();
    part.shape[axis] = indices.len();
    let inner: usize = whole.shape[axis + 1..].iter().product();
    let places = |own: &[usize]| {
        let all = broadcast(own, &whole.shape);
        let planes = all.chunks((inner * whole.shape[axis]).max(1));
        let rows =
            planes.flat_map(|plane| indices.iter().map(move |i| &plane[i * inner..][..inner]));
        Vec::from_iter(rows.flatten().copied())
    };
    let select = |array: &Array| Array {
        shape: part.shape.clone(),
        values: places(&array.shape)
            .into_iter()
            .flat_map(|i| array.element(i).to_vec())
            .collect(),
        ..*array
    };
    (part.x, part.y) = (select(&whole.x), whole.y.as_ref().map(select));
    part.mask = (whole.mask.as_ref()).map(|(own, flags)| {
        (
            part.shape.clone(),
            places(own).iter().map(|&i| flags[i]).collect(),
        )
    });
    part
}

/// The bits of each part of so many outputs that `write` gives.
fn bits(
    problem: &Problem,
    request: &Request<'_>,
    outputs: usize,
    write: impl FnOnce(&mut [u8]) -> Result<(), Failure>,
) -> Result<Vec<u64>, Failure> {
    let mut out = vec![0x55; outputs * request.output_size(problem.statistic, problem.format)];
    write(&mut out)?;
    let is_integer = matches!(problem.statistic, Statistic::Count | Statistic::Digest);
    Ok(rational::from_ne_bytes(
        &out,
        if is_integer { 8 } else { problem.format.size() },
    ))
}

fn vector(x: &[f64]) -> Request<'_> {
    Request::new(NdView::row_major(x, &[x.len()]).into())
}

/// A statistic in `f64`, of real terms.
fn doubles(mock: &Mock, request: &Request<'_>, statistic: Statistic) -> Result<Vec<f64>, Failure> {
    let mut out = vec![0; 8 * request.output_shape().product::<usize>()];
    protocol::reduce(mock, request, statistic, Format::F64, &mut out)?;
    Ok(out
        .as_chunks()
        .0
        .iter()
        .map(|&x| f64::from_ne_bytes(x))
        .collect())
}
