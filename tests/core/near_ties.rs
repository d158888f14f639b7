//! Fast paths that guess an index or use the nudge, with one term that their tests must catch.

use reproblas::__overrides::{Method, Split};
use reproblas::{Binned, Complex, Matrix, add_gemv, gemv, row_sums};

use crate::support::{Random, bits, each_level, forced};

/// Terms that a nudge, a guessed index or an unchecked lane would get wrong, among terms near 1.
fn odd_terms() -> [f64; 9] {
    // Just under half of a level's unit, which the nudge rounds up.
    let below_tie = |exponent| 2f64.powi(exponent).next_down();
    let limit = 2f64.powi(24);
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    [
        below_tie(-16),
        -below_tie(-56),
        below_tie(-96),
        limit.next_down(),
        -limit,
        1e300,
        inf,
        nan,
        0.0,
    ]
}

/// None of these is near a tie.
fn ordinary(random: &mut Random, len: usize) -> Vec<f64> {
    (0..len)
        .map(|_| random.word(1000, 1023, 51, None))
        .collect()
}

fn one_by_one<'a>(terms: impl Iterator<Item = &'a f64>) -> Binned<f64> {
    terms.fold(Binned::ZERO, |total, x| total + x)
}

#[test]
fn one_odd_term_is_caught_anywhere_in_a_vector() {
    let (base, ones) = (ordinary(&mut Random(1), 1310), [1.0; 1310]);
    for odd in odd_terms() {
        for at in (0..1310).filter(|at| !(17..240).contains(&(at % 256))) {
            let mut x = base.clone();
            x[at] = odd;
            let expected = one_by_one(x.iter());
            let z: Vec<_> = x.chunks(2).map(|z| Complex::new(z[0], z[1])).collect();
            let complex = z
                .iter()
                .fold(Binned::<Complex<f64>>::ZERO, |total, z| total + z);
            each_level(|level| {
                let (mut sum, mut dot, mut pairs) = (Binned::ZERO, Binned::ZERO, Binned::ZERO);
                sum.add_sum(&x);
                dot.add_dot(&x, &ones);
                pairs.add_sum(&z);
                assert_eq!(
                    (sum, dot, pairs),
                    (expected, expected, complex),
                    "{odd:e} at {at}, {level}"
                );
            });
        }
    }
}

/// Checks the states and values of the rows' sums, in both layouts.
fn check_rows(terms: &[f64], k: usize, label: &str) {
    let m = terms.len() / k;
    let expected: Vec<_> = terms.chunks(k).map(|row| one_by_one(row.iter())).collect();
    let values: Vec<_> = expected.iter().map(Binned::value).collect();
    let with_old: Vec<_> = expected.iter().map(|total| (total + 3e9).value()).collect();
    let by_columns: Vec<_> = (0..m * k).map(|at| terms[at % m * k + at / m]).collect();
    let (ones, halves) = (vec![1.0; k], vec![0.5; k]);
    for (a, method) in [
        (Matrix::row_major(terms, m, k), Method::Auto),
        (Matrix::col_major(&by_columns, m, k), Method::Panels),
    ] {
        let check = |level| {
            let at = format!("{m}×{k}, {label}, {method:?} at {level}");
            let (mut states, mut y) = (vec![Binned::ZERO; m], vec![1e9; m]);
            add_gemv(1.0, &a, &ones, &mut states);
            assert!(states == expected, "add_gemv of {at}");
            gemv(2.0, &a, &halves, 3.0, &mut y);
            assert!(bits(&y) == bits(&with_old), "gemv of {at}");
            row_sums(&a, &mut y);
            assert!(bits(&y) == bits(&values), "row_sums of {at}");
        };
        forced(Split::Auto, method, || each_level(check));
    }
}

#[test]
fn one_odd_term_spoils_no_row_of_a_matrix() {
    let mut random = Random(2);
    for [m, k] in [
        [4, 16],
        [9, 23],
        [67, 70],
        [140, 33],
        [260, 41],
        [5, 256],
        [6, 257],
    ] {
        for odd in odd_terms() {
            for at in [0, m * k - 1, random.below(m * k), random.below(m * k)] {
                let mut terms = ordinary(&mut random, m * k);
                terms[at] = odd;
                check_rows(&terms, k, &format!("{odd:e} at {at}"));
            }
        }
    }
}

#[test]
fn neighbouring_rows_may_have_any_indices() {
    let mut random = Random(3);
    for k in [16, 37, 256] {
        // Each binade below the top bin, then rows that are hard in other ways.
        let mut highs: Vec<u64> = (0..2007).collect();
        random.shuffle(&mut highs[1000..]);
        let mut terms = Vec::new();
        for high in highs.into_iter().step_by(k / 16) {
            let sign = random.pick(&[None, Some(0), Some(1)]);
            terms
                .extend((0..k).map(|_| random.word::<f64>(high.saturating_sub(3), high, 52, sign)));
        }
        (0..100).for_each(|_| terms.extend(random.hard_words::<f64>(k)));
        check_rows(&terms, k, "all scales");
    }
    // Just below a bin's limit, which wears out the primaries fastest.
    let wearing = 2f64.powi(24).next_down().next_down();
    check_rows(&vec![wearing; 64 * 4200], 4200, "wearing");
}
