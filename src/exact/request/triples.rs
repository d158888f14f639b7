//! The terms w·x² of a weighted variance, as products of two floats, which every kernel can sum.
//!
//! TwoProduct gives x² as two floats, its *rounded* value and its *error*, and each of those is a
//! factor beside w. That fails if x² underflows or overflows, and w·x² may then even lie outside the
//! range of a total. So such a term is taken apart into significands and an exponent. If it is an
//! *outlier*, too far out for a total, it is moved 2^[`FOLD`] towards 1 and goes into a total of its
//! own. There the tiny ones lie far below 1 and the huge ones far above, so they can be told apart.

use alloc::vec::Vec;
use core::iter::zip;

use super::statistic::{MAX_STREAMS, Summand};
use crate::exact::ball::two_product;
use crate::exact::total::Total;
use crate::exact::total::big::Big;
use crate::exact::total::digits::decompose;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch};
use crate::view::Matrix;

/// Takes a summand's place in its recipe, and its one or two factors.
type TakePanels<'a> = dyn FnMut(usize, Matrix<'_, f64>, Option<Matrix<'_, f64>>) + 'a;

/// The product of two numbers between 2^−`SAFE` and 2^`SAFE`, and its error, are floats.
const SAFE: i32 = 480;

/// A term whose factors' exponents add up to more than this in size is an outlier.
const REACH: i32 = 1800;

/// The sum of three exponents is at least −3222, which this brings to −[`REACH`].
const FOLD: i32 = 1422;

/// Which part of w·a·b a summand is, where a and b are its factors.
#[derive(Clone, Copy)]
pub(crate) struct Triple {
    /// The stream of w.
    pub(crate) weight: u8,
    pub(crate) is_error: bool,
    pub(crate) is_outlier: bool,
}

/// The true sum of the outliers that a total holds.
pub(super) fn unfolded(outliers: &Total) -> Big {
    let (tiny, huge) = outliers.split_at_one();
    let scaled = |part: &Total, sign, shift| Big::from(part).times(&Big::scaled(sign, shift));
    scaled(&huge, 1, FOLD).minus(&scaled(&tiny, -1, -FOLD))
}

/// Gives the summands of a recipe their factors, and has room for those that must be made.
#[derive(Default)]
pub(crate) struct Factors {
    /// The rounded products and their errors.
    usual: [Vec<f64>; 2],
    /// Unless all the factors were safe: the same two for outliers, and what takes the place of w.
    rare: [Vec<f64>; 3],
}

impl Factors {
    /// Gives `take` each summand of a block of streams, with its factors. It may skip one of zeros.
    #[inline(always)]
    pub(crate) fn each(
        &mut self,
        recipe: &[Summand],
        streams: &[&[f64]; MAX_STREAMS],
        mut take: impl FnMut(&Summand, &[f64], Option<&[f64]>),
    ) {
        // A recipe has its triples first.
        if recipe.first().is_none_or(|first| first.triple.is_none()) {
            for summand in recipe {
                let (x, y) = summand.pick(streams);
                take(summand, x, y);
            }
            return;
        }
        let panels = streams.map(|stream| Matrix::col_major(stream, stream.len(), 1));
        self.each_panel(recipe, &panels, &mut |i, x, y| {
            take(&recipe[i], x.dense_column(0), y.map(|y| y.dense_column(0)));
        });
    }

    /// The same for panels with dense columns, with each summand's place in the recipe.
    pub(crate) fn each_panel(
        &mut self,
        recipe: &[Summand],
        streams: &[Matrix<'_, f64>; MAX_STREAMS],
        take: &mut TakePanels<'_>,
    ) {
        let ([rows, cols], mut is_safe) = (streams[0].shape(), true);
        for (i, summand) in recipe.iter().enumerate().filter(|_| rows > 0) {
            let (a, b) = summand.pick(streams);
            let (Some(triple), Some(b)) = (summand.triple, b) else {
                take(i, a, b);
                continue;
            };
            let w = streams[usize::from(triple.weight)];
            // The other parts of a triple follow this one.
            if !triple.is_error && !triple.is_outlier {
                is_safe = self.make(a, b, w);
            }
            let panel = |words| Matrix::col_major(words, rows, cols);
            let part = usize::from(triple.is_error);
            match (triple.is_outlier, is_safe) {
                (false, true) => take(i, panel(&self.usual[part]), Some(w)),
                (false, false) => take(i, panel(&self.usual[part]), Some(panel(&self.rare[2]))),
                (true, false) => take(i, panel(&self.rare[part]), Some(panel(&self.rare[2]))),
                (true, true) => {}
            }
        }
    }

    /// Makes the factors of each w·a·b, and says whether all of a and b were safe.
    fn make(&mut self, a: Matrix<'_, f64>, b: Matrix<'_, f64>, w: Matrix<'_, f64>) -> bool {
        let [rows, cols] = a.shape();
        let usual = self.usual.each_mut().map(|words| {
            words.resize(rows * cols, 0.0);
            &mut words[..]
        });
        if split_products(a, b, usual) {
            return true;
        }
        for words in &mut self.rare {
            words.clear();
            words.resize(rows * cols, 0.0);
        }
        for (at, (j, i)) in (0..cols)
            .flat_map(|j| (0..rows).map(move |i| (j, i)))
            .enumerate()
        {
            let factors = [a, b, w].map(|panel| panel.dense_column(j)[i]);
            self.rare[2][at] = factors[2];
            if is_safe(factors[0]) && is_safe(factors[1]) {
                continue;
            }
            (self.usual[0][at], self.usual[1][at]) = (0.0, 0.0);
            if !factors.iter().all(|x| x.is_finite()) {
                self.usual[0][at] = f64::NAN;
            } else if !factors.contains(&0.0) {
                let [(a, i), (b, j), (w, k)] = factors.map(significand);
                let ((rounded, error), exponent) = (two_product(a, b), i + j + k);
                let (into, exponent) = match exponent.abs() > REACH {
                    true => (&mut self.rare[..2], exponent - FOLD * exponent.signum()),
                    false => (&mut self.usual[..], exponent),
                };
                let scale = f64::pow2(exponent / 2);
                (into[0][at], into[1][at]) = (rounded * scale, error * scale);
                self.rare[2][at] = w * f64::pow2(exponent - exponent / 2);
            }
        }
        false
    }
}

/// A finite number that is not zero, as one from 1 to 2 in size and the exponent of its scale.
fn significand(x: f64) -> (f64, i32) {
    let (count, exponent) = decompose(x);
    let bits = count.unsigned_abs().ilog2() as i32;
    (count as f64 * f64::pow2(-bits), exponent + bits)
}

/// Zeros are safe, and so are Inf and NaN, whose products are not finite.
#[inline(always)]
fn is_safe(x: f64) -> bool {
    let is_tiny = (x.abs() < f64::pow2(-SAFE)) & (x != 0.0);
    !(is_tiny | ((x.abs() > f64::pow2(SAFE)) & (x.abs() < f64::INFINITY)))
}

/// Writes the rounded products of two panels' elements, and their errors, column by column. Says
/// whether all the elements were safe, and so the two add up to the true products.
pub(crate) fn split_products(
    a: Matrix<'_, f64>,
    b: Matrix<'_, f64>,
    into: [&mut [f64]; 2],
) -> bool {
    dispatch(SplitProducts { a, b, into })
}

struct SplitProducts<'a> {
    a: Matrix<'a, f64>,
    b: Matrix<'a, f64>,
    into: [&'a mut [f64]; 2],
}

impl Kernel<f64> for SplitProducts<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> bool {
        use crate::exact::quick::lanes::split_product;

        let (Self { a, b, into }, mut unsafe_count) = (self, 0);
        let [rounded, errors] = into.map(|words| words.chunks_exact_mut(a.rows()));
        for (j, (rounded, errors)) in zip(rounded, errors).enumerate() {
            let (a, b) = (a.dense_column(j), b.dense_column(j));
            let whole = a.len() - a.len() % V::LEN;
            let factors = zip(a.chunks_exact(V::LEN), b.chunks_exact(V::LEN));
            let slots = zip(
                rounded.chunks_exact_mut(V::LEN),
                errors.chunks_exact_mut(V::LEN),
            );
            for ((a, b), (rounded, errors)) in zip(factors, slots) {
                let (product, error) = split_product(V::load(a), V::load(b));
                product.store(rounded);
                error.store(errors);
            }
            for i in whole..a.len() {
                (rounded[i], errors[i]) = two_product(a[i], b[i]);
            }
            // The compiler widens this loop to the instruction set's vectors.
            for x in [a, b]
                .iter()
                .take(1 + usize::from(a.as_ptr() != b.as_ptr()))
            {
                for &x in *x {
                    unsafe_count += u64::from(!is_safe(x));
                }
            }
        }
        unsafe_count == 0
    }
}
