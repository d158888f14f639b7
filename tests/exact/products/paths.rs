//! Which data the quick passes decide, and that the exact pass gets the rest.

use std::f64::consts::PI;

use reproblas::__overrides::Split;
use reproblas::exact::__engine::exact_outputs;

use super::problem::{Element, Product};
use crate::for_each_type;
use crate::support::{Random, Word, each_level, items};

/// Tiles, a matrix times a vector, short dot products in lanes, and sparse rows or columns.
const METHODS: [([usize; 3], bool); 4] = [
    ([40, 60, 40], false),
    ([64, 60, 1], false),
    ([64, 9, 3], false),
    ([64, 60, 2], true),
];

/// Makes element l of a row of A, or of a column of B, from a random number.
type Entry = fn(usize, usize, f64) -> f64;

fn product<T: Element>([m, k, n]: [usize; 3], is_sparse: bool, a: Entry, b: Entry) -> Product<T> {
    let random = &mut Random(7);
    let mut draw =
        |entry: Entry, line, l| Word::of(entry(line, l, random.word(1020, 1023, 52, None)));
    let a: Vec<_> = (0..m * k * T::WORDS)
        .map(|at| draw(a, at / T::WORDS / k, at / T::WORDS % k))
        .collect();
    let b: Vec<_> = (0..k * n * T::WORDS)
        .map(|at| draw(b, at / T::WORDS % n, at / T::WORDS / n))
        .collect();
    Product {
        is_sparse,
        ..Product::new([m, k, n], items(&a), items(&b))
    }
}

/// The least and the most words of the result that took the exact pass, in any level or layout.
fn redone<T: Element>(product: &Product<T>) -> [usize; 2] {
    let (expected, random, mut counts) = (product.expected(), &mut Random(8), Vec::new());
    each_level(|level| {
        for _ in 0..4 {
            let before = exact_outputs();
            assert!(product.found(random, Split::Auto) == expected, "{level}");
            counts.push((exact_outputs() - before) as usize);
        }
    });
    counts.sort_unstable();
    [counts[0], counts[counts.len() - 1]]
}

fn common_data<T: Element>() {
    let (any, small): (Entry, Entry) = (|_, _, x| x, |_, _, x| x.round());
    let stencil: Entry = |i, l, _| [2.0, -1.0, 0.0][i.abs_diff(l).min(2)];
    let blocks: Entry = |i, l, x| if i / 8 == l / 8 { x } else { 0.0 };
    let kinds = [
        ("random", any, any),
        ("integers", small, small),
        ("stencil", stencil, any),
        ("blocks", blocks, blocks),
    ];
    for (shape, is_sparse) in METHODS {
        for (kind, a, b) in kinds {
            let product = product::<T>(shape, is_sparse, a, b);
            // A dense matrix by rows has balls that are seldom exact, and so leaves its ties. So
            // do the pairs of entries that cancel, which a sparse one is sometimes given.
            let [least, most] = redone(&product);
            assert!(
                least == 0 && (most == 0 || shape[2] <= 2),
                "{most} of {kind} {shape:?}"
            );
        }
    }
}

#[test]
fn common_data_with_its_ties_and_zeros_needs_no_exact_pass() {
    for_each_type!(common_data());
}

/// A number of 53 bits that is the same at l and at 59 − l.
fn mirrored(line: usize, l: usize) -> f64 {
    Random((64 * line + l.min(59 - l)) as u64).word(1020, 1023, 52, None)
}

#[test]
fn cancellation_takes_more_levels_or_the_exact_pass() {
    let (a, b): (Entry, Entry) = (
        |i, l, _| mirrored(i, l) * if l < 30 { 1.0 } else { -1.0 },
        |j, l, _| mirrored(99 + j, l),
    );
    assert_eq!(redone(&product::<f64>([96, 60, 96], false, a, b)), [0; 2]);
    assert_eq!(redone(&product::<f32>([96, 60, 96], false, a, b)), [0; 2]);
    assert!(redone(&product::<f64>(METHODS[1].0, false, a, b))[0] > 32);
}

#[test]
fn orthogonal_lines_seldom_need_the_exact_pass() {
    fn check<T: Element>() {
        let wave: Entry = |i, l, _| ((i + 1) as f64 * (l as f64 + 0.5) * PI / 67.0 + 1e-15).cos();
        let other: Entry = |j, l, _| ((j + 31) as f64 * (l as f64 + 0.5) * PI / 67.0).cos() / 3.0;
        // A few cancel altogether, by symmetry.
        let [_, most] = redone(&product::<T>([30, 67, 30], false, wave, other));
        assert!(most <= 60, "{most}");
        // The engine of reductions takes a strided matrix times a vector.
        let [least, _] = redone(&product::<T>([30, 67, 1], false, wave, other));
        assert!(least <= 2, "{least}");
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn sizes_decide_outputs_far_below_their_norms() {
    fn check<T: Element>() {
        let bell: Entry = |i, l, x| x * (-(i.abs_diff(l).pow(2) as f64) / 50.0).exp();
        assert_eq!(redone(&product::<T>([60; 3], false, bell, bell)), [0; 2]);
    }
    for_each_type!(check());
}

#[test]
fn products_that_underflow_take_the_exact_pass() {
    let tiny: Entry = |_, _, x| x * 2f64.powi(-538);
    for ([m, k, n], is_sparse) in METHODS {
        assert_eq!(
            redone(&product::<f64>([m, k, n], is_sparse, tiny, tiny))[0],
            m * n
        );
    }
}

/// Without a fused multiply-add such a factor can't be split, though the sizes put its products in range.
#[test]
fn huge_factors_meet_small_ones() {
    let small: Entry = |_, _, x| x.round() * 2f64.powi(-100);
    let huge: Entry = |i, _, x| x.round() * 2f64.powi(if i < 3 { 1000 } else { 0 });
    redone(&product::<f64>([20, 24, 20], false, huge, small));
    redone(&product::<f64>([20, 24, 20], false, small, huge));
}

#[test]
fn four_levels_decide_ties_and_what_lies_near_them() {
    for seed in 0..6 {
        let (random, k) = (&mut Random(seed), [24, 300][seed as usize / 5]);
        let shape = [72, k, 40];
        let mut product = product::<f64>(shape, false, |_, _, x| x, |_, _, x| x);
        product.cancel(random);
        // Two terms remain, whose sum is on a tie or up to 150 bits from it.
        for (i, row) in product.a.chunks_mut(k).enumerate() {
            row[0] = (1.0 + i as f64 * f64::EPSILON) * 2f64.powi(-20);
            row[k - 1] = 2f64.powi(-73) * (1.0 + random.pick(&[0.0, 1.0, -1.0]) * f64::EPSILON);
            row[1] = random.pick(&[0.0, 1.0, -1.0]) * 2f64.powi(-100 - random.below(120) as i32);
            (row[k - 2], row[k / 2 - 1], row[k / 2]) = (0.0, 0.0, 0.0);
        }
        for l in [0, 1, k - 1] {
            product.b[l * 40..][..40].fill(1.0);
        }
        let [least, most] = redone(&product);
        assert!(least > 0 && most < 72 * 40, "{least} to {most}");
    }
}

#[test]
fn sizes_decide_large_columns_that_meet_small_rows() {
    fn scale(l: usize) -> f64 {
        2f64.powi((l % 7) as i32 * 15 - 45)
    }
    fn check<T: Element>() {
        let product = product::<T>(
            [40, 300, 40],
            false,
            |_, l, x| x * scale(l),
            |_, l, x| x / scale(l),
        );
        assert_eq!(redone(&product), [0; 2]);
    }
    for_each_type!(check());
}
