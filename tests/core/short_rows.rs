//! Row sums of a few columns, which have a kernel of their own, against the scalar code.

use reproblas::{Binned, Complex, Matrix, row_sums};

use crate::support::{Random, each_level};

/// Terms of both signs with all their bits, over `spread` binades from the biased exponent `low`.
fn terms(random: &mut Random, len: usize, low: u64, spread: u64) -> Vec<f64> {
    let mut term = || {
        let exponent = (low + random.next() % spread).min(2046);
        f64::from_bits(random.next() & !(0x7ff << 52) | exponent << 52)
    };
    (0..len).map(|_| term()).collect()
}

fn check(terms: &[f64], rows: usize) {
    let cols = terms.len() / rows;
    let scalar = |row| {
        terms[row..]
            .iter()
            .step_by(rows)
            .fold(Binned::<f64>::ZERO, |sum, x| sum + x)
    };
    let expected: Vec<_> = (0..rows).map(|row| scalar(row).value().to_bits()).collect();

    let mut sums = vec![1.0; rows];
    row_sums(&Matrix::col_major(terms, rows, cols), &mut sums);
    assert!(
        sums.iter()
            .map(|sum| sum.to_bits())
            .eq(expected.iter().copied()),
        "{rows}×{cols}"
    );

    let pairs: Vec<_> = terms.chunks(2).map(|z| Complex::new(z[0], z[1])).collect();
    let mut sums = vec![Complex::new(1.0, 1.0); rows / 2];
    row_sums(&Matrix::col_major(&pairs, rows / 2, cols), &mut sums);
    let parts = sums.iter().flat_map(|sum| [sum.re, sum.im]);
    assert!(
        parts.map(f64::to_bits).eq(expected),
        "complex {rows}×{cols}"
    );
}

#[test]
fn every_range_of_terms() {
    each_level(|_| {
        let mut random = Random(1);
        for low in (0..2047).step_by(13) {
            for (spread, rows) in [(1, 34), (30, 258), (130, 70)] {
                let cols = 1 + random.next() as usize % 9;
                check(&terms(&mut random, rows * cols, low, spread), rows);
            }
        }
    });
}

#[test]
fn one_odd_term_spoils_no_other_row() {
    each_level(|_| {
        let mut random = Random(2);
        let nans = [0x7ff0 << 48 | 1, 0x7ff8 << 48, !0].map(f64::from_bits);
        for odd in [-0.0, 5e-324, f64::MAX, f64::INFINITY, f64::NEG_INFINITY]
            .into_iter()
            .chain(nans)
        {
            for at in [0, 5, 299, 300, 777, 899] {
                let mut terms = terms(&mut random, 900, 1000, 60);
                terms[at] = odd;
                check(&terms, 300);
            }
        }
        let half = terms(&mut random, 300, 1000, 60);
        let cancelling: Vec<_> = half
            .iter()
            .copied()
            .chain(half.iter().map(|x| -x))
            .collect();
        check(&cancelling, 300);
        check(&[-0.0; 64], 32);
    });
}
