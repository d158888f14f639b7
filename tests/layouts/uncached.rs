//! Arrays that are larger than the caches, and their long columns, which some CPUs fetch in ways of
//! their own.

use reproblas::NdView;
use reproblas::exact::Reduce;

use crate::support::{Random, each_level};

#[test]
fn sums_of_small_integers() {
    let (rows, cols, mut random) = (4099, 2053, Random(1));
    let doubles: Vec<f64> = (0..rows * cols)
        .map(|_| random.below(7) as f64 - 3.0)
        .collect();
    let singles: Vec<f32> = doubles.iter().map(|&x| x as f32).collect();
    assert!(size_of_val(&singles[..]) > 1 << 25);
    let column = |j: usize| doubles[j..].iter().step_by(cols).sum();
    let cases: [(&[usize], Vec<f64>); 3] = [
        (&[0, 1], vec![doubles.iter().sum()]),
        (&[0], (0..cols).map(column).collect()),
        (
            &[1],
            doubles.chunks(cols).map(|row| row.iter().sum()).collect(),
        ),
    ];
    let doubles = NdView::row_major(&doubles, &[rows, cols]);
    let singles = NdView::row_major(&singles, &[rows, cols]);
    each_level(|level| {
        for (axes, expected) in &cases {
            let narrow = Reduce::of(&singles).axes(axes).sum();
            assert!(
                narrow.into_iter().map(f64::from).eq(expected.clone()),
                "{level}, {axes:?}"
            );
            assert!(
                Reduce::of(&doubles).axes(axes).sum() == *expected,
                "{level}, {axes:?}"
            );
        }
    });
}
