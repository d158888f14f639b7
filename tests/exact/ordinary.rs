//! Data as users have it: large means, wide ranges and sums that cancel. The results must be
//! right, and few of them may need the exact pass.

use reproblas::exact::__engine::{Format, Statistic, exact_outputs};
use reproblas::exact::Reduce;
use reproblas::{Matrix, Vector};

use crate::data::Array;
use crate::memory::measured;
use crate::moving::{formula, prefixes};
use crate::problem::{Problem, each_way};
use crate::properties::seeds;
use crate::support::rational::{Dyadic, Formula, decode};
use crate::support::{Random, bits, each_level};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    LargeMean,
    Constant,
    /// A large mean, and a few terms from which it can't be taken exactly.
    Outliers,
    Sine,
    Gaussian,
    Scattered,
    Filled,
}

use Kind::*;

const KINDS: [Kind; 7] = [
    LargeMean, Constant, Outliers, Sine, Gaussian, Scattered, Filled,
];

fn line(kind: Kind, len: usize, random: &mut Random) -> Vec<f64> {
    let uniform = |random: &mut Random| random.next() as i64 as f64 / 2f64.powi(63);
    let level = 1e9 * uniform(random);
    let term = |i: usize| {
        let (x, t) = (uniform(random), (2 * i) as f64 / len as f64 - 1.0);
        match kind {
            Outliers if random.below(2 * len) == 0 => x * random.pick(&[1e-3, 1e19]),
            LargeMean | Outliers => level + x,
            Constant => level,
            Sine => level * (4.0 * std::f64::consts::PI * t).sin(),
            Gaussian => (-100.0 * t * t).exp(),
            Scattered => (-150.0 * x * x).exp(),
            Filled if random.below(3) == 0 => 1e20,
            Filled => x,
        }
    };
    (0..len).map(term).collect()
}

/// The result for one run of finite terms, rounded.
fn expected(statistic: Statistic, x: &[f64]) -> f64 {
    let all = prefixes(x.chunks(1));
    match formula(statistic, [&all[0], &all[x.len()]], 0, 0) {
        Formula::Quotient(above, below, root) => {
            decode(Format::F64, above.round_quotient(&below, root, Format::F64))
        }
        Formula::Special(x) => x,
    }
}

#[test]
fn any_layout_format_and_mask() {
    let statistics = [
        Statistic::Variance(1.0),
        Statistic::Std(0.0),
        Statistic::Sum,
        Statistic::Norm,
    ];
    for seed in seeds(150) {
        let random = &mut Random(seed);
        let (statistic, kind) = (random.pick(&statistics), random.pick(&KINDS));
        let shape = random.pick(&[[300, 2], [70, 3], [9, 17], [9, 128], [140, 70], [1, 2500]]);
        let mut problem = Problem::random(random, statistic, (shape.into(), vec![1]));
        let lines = (0..shape[0]).flat_map(|_| line(kind, shape[1], random));
        let (values, parts) = (Vec::from_iter(lines), problem.x.parts);
        let is_single = problem.x.format == Format::F32;
        let narrowed = |&x: &f64| if is_single { f64::from(x as f32) } else { x };
        let elements = (values.iter().map(narrowed)).flat_map(|x| {
            [x, -3.0 * f64::from(x as f32 > 0.0)]
                .into_iter()
                .take(parts)
        });
        problem.x = Array {
            shape: shape.into(),
            format: if is_single { Format::F32 } else { Format::F64 },
            parts,
            values: elements.collect(),
        };
        let expected = problem.expected();
        each_way(random, |random, parallel| {
            let found = problem.with_request(random, parallel, |request| problem.run(request));
            problem.compare(seed, &found, &expected);
        });
    }
}

#[test]
fn few_results_need_the_exact_pass() {
    let random = &mut Random(1);
    let cases = [
        (Statistic::Variance(0.0), LargeMean, 3),
        (Statistic::Std(0.0), LargeMean, 200),
        (Statistic::Variance(0.0), Constant, 5),
        (Statistic::Variance(0.0), Constant, 200),
        (Statistic::Variance(0.0), Outliers, 20),
        (Statistic::Std(0.0), Scattered, 5),
        (Statistic::Std(0.0), Sine, 128),
        (Statistic::Sum, Scattered, 4),
        (Statistic::Sum, Filled, 4),
        (Statistic::Sum, Sine, 256),
    ];
    for (statistic, kind, len) in cases {
        let count = 100 + 1000 / len;
        let lines = Vec::from_iter((0..count).map(|_| line(kind, len, random)));
        let expected = Vec::from_iter(lines.iter().map(|x| expected(statistic, x)));
        let keys = Vec::from_iter((0..count * len).map(|at| at % count));
        let by_rows = lines.concat();
        let by_columns = Vec::from_iter((0..count * len).map(|at| lines[at % count][at / count]));
        let (rows, columns, column) = (
            Matrix::row_major(&by_rows, count, len),
            Matrix::col_major(&by_columns, count, len),
            Vector::new(&by_columns),
        );
        each_level(|level| {
            for way in ["rows", "columns", "groups"] {
                let along = Reduce::of(if way == "rows" { &rows } else { &columns }).axes(&[1]);
                let (groups, before) = (Reduce::of(&column).groups(&keys, count), exact_outputs());
                let found = match (statistic, way) {
                    (Statistic::Sum, "groups") => groups.sum().unwrap(),
                    (Statistic::Std(_), "groups") => groups.std(0).unwrap(),
                    (_, "groups") => groups.var(0).unwrap(),
                    (Statistic::Sum, _) => along.sum(),
                    (Statistic::Std(_), _) => along.std(0),
                    _ => along.var(0),
                };
                let (exact, case) = (exact_outputs() - before, (statistic, kind, len, way, level));
                assert_eq!(bits(&found), bits(&expected), "{case:?}");
                // For a long group or a long sum by rows, the exact pass is the next quickest.
                let is_cheap =
                    len >= 64 && (way == "groups" || (way, statistic) == ("rows", Statistic::Sum));
                assert!(
                    exact <= count as u64 / 12 || is_cheap,
                    "{exact} of {case:?}"
                );
            }
        });
    }
}

#[test]
fn a_tiny_term_leaves_its_neighbours_to_the_quick_pass() {
    let mut x = vec![0.0; 64 * 100];
    x[5] = 1e-200;
    each_level(|level| {
        let (columns, before) = (Matrix::row_major(&x, 100, 64), exact_outputs());
        let norms = Reduce::of(&columns).axes(&[0]).nrm2();
        assert_eq!(
            (&norms[..], exact_outputs() - before),
            (&x[..64], 1),
            "{level}"
        );
    });
}

#[test]
fn fill_values_overflow_a_narrow_variance_in_the_quick_pass() {
    let x = [1e20f32, 1.0, -1e20].repeat(40);
    each_level(|level| {
        let (rows, before) = (Matrix::row_major(&x, 40, 3), exact_outputs());
        let found = Reduce::of(&rows).axes(&[1]).var(0);
        assert_eq!(found, [f32::INFINITY; 40], "{level}");
        assert_eq!(exact_outputs(), before, "{level}");
    });
}

#[test]
fn terms_whose_difference_overflows_have_a_deviation() {
    let x = [f64::MAX, -f64::MAX, f64::MAX, -f64::MAX].repeat(40);
    let keys = Vec::from_iter((0..x.len()).map(|at| at / 4));
    each_level(|level| {
        let groups = Reduce::of(&x).groups(&keys, 40);
        assert_eq!(groups.std(0).unwrap(), [f64::MAX; 40], "{level}");
        assert_eq!(groups.var(0).unwrap(), [f64::INFINITY; 40], "{level}");
    });
}

#[test]
fn cumulative_sums() {
    for (seed, kind) in (0..).zip(KINDS.repeat(3)) {
        let random = &mut Random(seed);
        let mut x = line(kind, [100, 1500, 5000][seed as usize / KINDS.len()], random);
        // These take the sum back through the values that it had, down to exactly 0.
        x.extend(x.clone().iter().rev().map(|x| -x));
        let (mut sum, one) = (Dyadic::default(), Dyadic::from(1.0));
        let expected = Vec::from_iter(x.iter().map(|&x| {
            sum = &sum + &x.into();
            [Format::F64, Format::F32].map(|format| sum.round_quotient(&one, false, format))
        }));
        each_way(random, |_, parallel| {
            let terms = Reduce::of(&x).parallel(parallel);
            let (doubles, singles) = (terms.cumsum(0), terms.to::<f32>().cumsum(0));
            for (i, expected) in expected.iter().enumerate() {
                let found = [doubles[i].to_bits(), singles[i].to_bits().into()];
                assert_eq!(&found, expected, "prefix {i} of {kind:?}, seed {seed}");
            }
        });
    }
}

#[test]
fn a_few_keys_in_a_huge_range_take_only_the_memory_of_the_results() {
    let (groups, x) = (1 << 21, [1.0, 5.0, 4.0]);
    let keys = [groups - 1, 7, groups - 1];
    let terms = Reduce::of(&x).groups(&keys, groups);
    let cases: [(&dyn Fn() -> _, _); 3] = [
        (&|| terms.sum(), [5.0, 5.0, 0.0]),
        (&|| terms.mean(), [2.5, 5.0, f64::NAN]),
        (&|| terms.std(0), [1.5, 0.0, f64::NAN]),
    ];
    for (call, [last, seventh, empty]) in cases {
        let (found, _, working) = measured(call);
        let mut expected = vec![empty; groups];
        (expected[groups - 1], expected[7]) = (last, seventh);
        assert!(bits(&found.unwrap()) == bits(&expected));
        assert!(working < 1 << 16, "{working}");
    }
}
