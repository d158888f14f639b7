//! Covariances and correlations against big rationals: alone, from merged totals, and over ranks.

use reproblas::exact::__engine::{Format, Pairwise, Request, Statistic, Table, exact_outputs};
use reproblas::exact::Reduce;
use reproblas::{Complex, Matrix, protocol};

use crate::problem::{Problem, each_way};
use crate::properties::seeds;
use crate::ranks::transport::{Failure, on_threads};
use crate::ranks::{deal, share};
use crate::support::Random;
use crate::support::rational::{self, Dyadic, Formula};

/// A variable's observations, each with its parts or missing.
pub type Variable<'a> = Vec<Option<&'a [f64]>>;

/// For the observations that both have: their number n, and the two parts of n·Σ(x − x̄)·conj(y − ȳ),
/// then the same for x with itself and for y with itself. `None` if one is not finite.
pub fn spreads(x: &Variable<'_>, y: &Variable<'_>) -> Option<(usize, [Dyadic; 4])> {
    let both = Vec::from_iter(x.iter().zip(y).filter_map(|(x, y)| Some([(*x)?, (*y)?])));
    if both
        .as_flattened()
        .iter()
        .any(|parts| parts.iter().any(|x| !x.is_finite()))
    {
        return None;
    }
    let n = Dyadic::from(both.len() as f64);
    let column = |side: usize, part: usize| {
        Vec::from_iter(
            both.iter()
                .map(|pair| Dyadic::from(*pair[side].get(part).unwrap_or(&0.0))),
        )
    };
    let [a, b, c, d] = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(side, part)| column(side, part));
    let sum =
        |terms: &mut dyn Iterator<Item = Dyadic>| terms.fold(Dyadic::default(), |sum, x| &sum + &x);
    let cross = |x: &[Dyadic], y: &[Dyadic]| {
        let products = sum(&mut x.iter().zip(y).map(|(x, y)| x * y));
        &(&n * &products) - &(&sum(&mut x.iter().cloned()) * &sum(&mut y.iter().cloned()))
    };
    let spreads = [
        &cross(&a, &c) + &cross(&b, &d),
        &cross(&b, &c) - &cross(&a, &d),
        &cross(&a, &a) + &cross(&b, &b),
        &cross(&c, &c) + &cross(&d, &d),
    ];
    Some((both.len(), spreads))
}

/// The bits of each part of each result.
fn expected(problem: &Problem, statistic: Pairwise) -> Vec<u64> {
    let ((indices, len), format) = (problem.output_of_each(), problem.format);
    let mut variables = vec![Vec::new(); len];
    for (index, element) in indices.into_iter().zip(problem.elements()) {
        variables[index].push(element.map(|at| problem.term(at).0));
    }
    let result = |x: &Variable<'_>, y: &Variable<'_>| {
        let (count, [re, im, x, y]) = spreads(x, y)?;
        let n = Dyadic::from(count as f64);
        let round = |cross: &Dyadic| match statistic {
            _ if count == 0 => None,
            Pairwise::Covariance(ddof) => (count as f64 > ddof)
                .then(|| cross.round_quotient(&(&n * &(&n - &ddof.into())), false, format)),
            // The dividend carries the sign.
            Pairwise::Correlation => (x.sign() * y.sign() > 0.0).then(|| {
                (&(cross * cross) * &cross.sign().into()).round_quotient(&(&x * &y), true, format)
            }),
        };
        Some([round(&re)?, round(&im)?])
    };
    let nan = Formula::Special(f64::NAN).round(format);
    let pairs = variables
        .iter()
        .flat_map(|x| variables.iter().map(move |y| (x, y)));
    let results = pairs.map(|(x, y)| result(x, y).unwrap_or([nan; 2]));
    results
        .flat_map(|parts| parts.into_iter().take(problem.x.parts))
        .collect()
}

/// A problem whose observations lie along axis 0 at least.
fn any_problem(random: &mut Random) -> (Problem, Pairwise) {
    let (shape, axes): (&[usize], &[usize]) = match random.below(40) {
        0 => (&[3, 97], &[0]),
        1 => (&[1025, 2], &[0]),
        2 => (&[257, 7], &[0]),
        3 => (&[0, 3], &[0]),
        4 => (&[3, 0], &[0]),
        5..10 => (&[4, 2, 3, 4], &[0, 2]),
        10..20 => (&[1 + random.below(20), 7 + random.below(6)], &[0]),
        _ => (&[1 + random.below(40), 1 + random.below(4)], &[0]),
    };
    let mut problem = Problem::random(
        random,
        Statistic::Variance(0.0),
        (shape.into(), axes.into()),
    );
    if problem.x.format == Format::F64 && random.below(3) > 0 {
        // Numbers that lie close together, with some from the original among them.
        let (mean, spread) = (
            random.pick(&[0.0, 0.1, -300.0, 1e15]),
            random.pick(&[0.0, 1e-9, 1.0]),
        );
        let odds = random.pick(&[8, usize::MAX]);
        for x in &mut problem.x.values {
            if random.below(odds) > 0 {
                *x = mean + spread * (random.next() as i64 as f64 / 2f64.powi(62));
            }
        }
    }
    let ddof = random.pick(&[0.0, 1.0, 1.0, 2.5]);
    (
        problem,
        random.pick(&[Pairwise::Covariance(ddof), Pairwise::Correlation]),
    )
}

/// The bits of what `write` gives.
fn bits(problem: &Problem, write: impl FnOnce(&mut [u8])) -> Vec<u64> {
    let (len, size) = (problem.output_of_each().1, problem.format.size());
    let mut out = vec![0x55; len * len * problem.x.parts * size];
    write(&mut out);
    rational::from_ne_bytes(&out, size)
}

#[test]
fn every_way_gives_the_true_results() {
    let (mut pairs, mut exact) = (0, 0);
    for seed in seeds(200) {
        let random = &mut Random(seed);
        let (whole, statistic) = any_problem(random);
        let (expected, format, len) = (
            expected(&whole, statistic),
            whole.format,
            whole.output_of_each().1,
        );
        each_way(random, |random, parallel| {
            let before = exact_outputs();
            let run = |request: &Request<'_>| {
                bits(&whole, |out| {
                    request.run_pairs(statistic, format, out).unwrap()
                })
            };
            assert_eq!(
                whole.with_request(random, parallel, run),
                expected,
                "seed {seed}"
            );
            if !parallel {
                (pairs, exact) = (
                    pairs + len * (len + 1) / 2,
                    exact + (exact_outputs() - before) as usize,
                );
            }
        });
        let hands = deal(random, whole.shape[0], 3);
        let mut merged = None::<Table>;
        for (found, totals) in on_threads(3, |mock| {
            let part = share(&whole, 0, &hands[mock.rank]);
            part.with_request(&mut Random(seed + mock.rank as u64), false, |request| {
                let over_ranks = |out: &mut [u8]| {
                    protocol::covariance(mock, request, statistic, format, out).unwrap()
                };
                (
                    bits(&whole, over_ranks),
                    Table::of_pairs(request, statistic).unwrap(),
                )
            })
        }) {
            assert_eq!(found, expected, "seed {seed}");
            match &mut merged {
                Some(merged) => merged.merge(&totals).unwrap(),
                None => merged = Some(totals),
            }
        }
        let (merged, shape) = (merged.unwrap(), (len, whole.x.parts));
        let write = |out: &mut [u8]| {
            merged
                .write_pairs(shape, (statistic, format), out, None)
                .unwrap()
        };
        assert_eq!(bits(&whole, write), expected, "seed {seed}");
    }
    assert!(
        exact > 500 && pairs - exact > 500,
        "{exact} of {pairs} were exact"
    );
}

#[test]
fn ordinary_data_needs_no_exact_pass() {
    let (random, len) = (&mut Random(1), 3000);
    let noise = Vec::from_iter((0..12 * len).map(|_| random.next() as i64 as f64 / 2f64.powi(62)));
    for gaps in [false, true] {
        let variable = |at: usize| match (at / len, at % len) {
            _ if gaps && noise[12 * len - 1 - at] > 1.5 => f64::NAN,
            (0, _) => 0.1,
            (1, i) => 2.0 * noise[2 * len + i],
            (3, _) => 1e15 + noise[at],
            (4, _) => -3e9 + noise[at],
            (5, _) => noise[at].round(),
            _ => noise[at],
        };
        let data = Vec::from_iter((0..12 * len).map(variable));
        for count in [5, 12] {
            let rows = Matrix::row_major(&data[..count * len], count, len);
            let (variables, before) = (Reduce::of(&rows).skip_nan().axes(&[1]), exact_outputs());
            assert_eq!(
                (variables.cov(1)[0], variables.corrcoef()[count + 2]),
                (0.0, 1.0)
            );
            assert_eq!(exact_outputs(), before);
        }
    }
}

#[test]
fn a_complex_matrix_is_hermitian() {
    let (i, one) = (Complex::new(0.0f32, 1.0), Complex::new(1.0, 0.0));
    assert_eq!(
        Reduce::of(&[[one, i], [-one, -i]]).axes(&[0]).cov(0),
        [one, -i, i, one]
    );
}

#[test]
fn ranks_that_disagree_all_get_the_error() {
    for (variables, ddof) in [(2, 0.0), (1, 1.0), (2, f64::NAN)] {
        let errors = on_threads(2, |mock| {
            let (len, ddof) = [(2, 1.0), (variables, ddof)][mock.rank];
            let mut request =
                Request::new(reproblas::NdView::row_major(&[1.0; 4], &[4 / len, len]).into());
            request.set_axes(&[0]);
            let (statistic, out) = (Pairwise::Covariance(ddof), &mut vec![0; 8 * len * len]);
            protocol::covariance(mock, &request, statistic, Format::F64, out)
        });
        assert!(
            matches!(errors[0], Err(Failure::Protocol(_))) && errors[0] == errors[1],
            "{errors:?}"
        );
    }
}
