//! Every result against big rationals, at each level, in any layout, and on threads.

use reproblas::exact::__engine::{Statistic, exact_outputs};

use crate::problem::{Problem, each_way, shape_and_axes};
use crate::support::Random;
use crate::support::rational::{self, Total};

/// `usual` seeds, times REPROBLAS_TEST_EFFORT if that is set.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("REPROBLAS_TEST_EFFORT").map_or(1, |times| times.parse().unwrap())
}

/// Mostly small, but now and then past the ends of blocks, buffers and tiles.
pub fn any_shape(random: &mut Random) -> (Vec<usize>, Vec<usize>) {
    if random.below(12) == 0 {
        // Columns that are long enough to be sliced, in one piece or several.
        let terms = random.pick(&[64, 64, 200, 500]) + random.below(100);
        return (vec![terms, 8 + random.below(6)], vec![0]);
    }
    let most = if random.below(25) == 0 {
        20_000
    } else {
        random.pick(&[8, 60, 300, 1000])
    };
    shape_and_axes(random, most)
}

/// Returns how many outputs the quick pass decided, and how many the exact pass did.
fn sweep(statistics: &[Statistic]) -> [u64; 2] {
    let mut paths = [0; 2];
    for seed in seeds(250) {
        let random = &mut Random(seed);
        let (statistic, shape) = (random.pick(statistics), any_shape(random));
        let problem = Problem::random(random, statistic, shape);
        let (expected, outputs) = (problem.expected(), problem.output_of_each().1 as u64);
        each_way(random, |random, parallel| {
            let before = exact_outputs();
            let found = problem.with_request(random, parallel, |request| problem.run(request));
            problem.compare(seed, &found, &expected);
            if !parallel {
                let exact = exact_outputs() - before;
                paths = [paths[0] + outputs - exact, paths[1] + exact];
            }
        });
    }
    paths
}

fn by_both_passes(statistics: &[Statistic]) {
    let [quick, exact] = sweep(statistics);
    assert!(quick > 1000 && exact > 20, "{quick} quick, {exact} exact");
}

#[test]
fn sums() {
    by_both_passes(&[Statistic::Sum, Statistic::Sum, Statistic::Asum]);
}

#[test]
fn dot_products() {
    by_both_passes(&[Statistic::Dot, Statistic::Dotc]);
}

#[test]
fn norms() {
    by_both_passes(&[Statistic::Norm]);
}

#[test]
fn means() {
    by_both_passes(&[Statistic::Mean]);
}

#[test]
fn variances_and_standard_deviations() {
    let ddofs = [0.0, 0.0, 1.0, 1.0, 3.0, 0.1, -2.0];
    by_both_passes(&[ddofs.map(Statistic::Variance), ddofs.map(Statistic::Std)].concat());
}

#[test]
fn counts_and_digests() {
    sweep(&[Statistic::Count, Statistic::Digest]);
}

/// Long runs that alternate between outputs, many columns side by side, and many short rows.
#[test]
fn shapes_with_loops_of_their_own() {
    for seed in seeds(60) {
        let random = &mut Random(seed);
        let shape = match seed % 3 {
            0 => (vec![3, 2, 256 + random.below(40)], vec![0, 2]),
            1 => (vec![64 + random.below(9), 32 + random.below(40)], vec![0]),
            _ => (vec![60 + random.below(220), 3], vec![1]),
        };
        let statistic = random.pick(&[Statistic::Sum, Statistic::Mean]);
        let mut problem = Problem::random(random, statistic, shape);
        if seed % 2 == 0 {
            (problem.y, problem.mask, problem.skip_nan) = (None, None, false);
            problem.format = problem.x.format;
        }
        let expected = problem.expected();
        each_way(random, |random, parallel| {
            let found = problem.with_request(random, parallel, |request| problem.run(request));
            problem.compare(seed, &found, &expected);
        });
    }
}

#[test]
fn cumulative_sums() {
    for seed in seeds(250) {
        let random = &mut Random(seed);
        let (mut shape, _) = any_shape(random);
        shape.resize(shape.len().max(1), 40);
        let axis = random.below(shape.len());
        let mut problem = Problem::random(random, Statistic::Sum, (shape, vec![axis]));
        problem.y = None;
        let ((lines, count), parts) = (problem.output_of_each(), problem.x.parts);
        let (mut totals, mut expected) = (vec![Total::default(); count * parts], Vec::new());
        for (line, element) in lines.into_iter().zip(problem.elements()) {
            for (part, total) in totals[line * parts..][..parts].iter_mut().enumerate() {
                total.add_product(
                    element.map_or(0.0, |(i, _)| problem.x.element(i)[part]),
                    1.0,
                );
                expected.push(total.round(problem.format));
            }
        }
        each_way(random, |random, parallel| {
            let mut out = vec![0x55; expected.len() * problem.format.size()];
            problem.with_request(random, parallel, |request| {
                request.cumsum(axis, problem.format, &mut out).unwrap()
            });
            problem.compare(
                seed,
                &rational::from_ne_bytes(&out, problem.format.size()),
                &expected,
            );
        });
    }
}
