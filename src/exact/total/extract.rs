//! The exact pass: adding blocks of terms with no error to a state that is one long integer.
//!
//! Adding to that integer a term at a time (`singly`) is slow, so the lanes first sum most blocks
//! down to a few numbers.
//!
//! Adding a term to a much larger number, the *primary*, rounds it to a multiple of that number's
//! last place. Both that *slice* and what it leaves are exact, and slices add up with no rounding.
//! This is the extraction of Rump, Ogita and Oishi, *Accurate Floating-Point Summation* (2008).
//!
//! ```text
//! for each block:
//!     write its terms out as f64; a product becomes its rounded value and its error
//!     limit = the least exponent with every term below 2^limit
//!     until little is left, or for five passes:
//!         take two slices, the 88 bits below 2^limit, off every term
//!         keep what is left, and drop the chunks of terms that leave nothing
//!         add the slices' totals to the state, and lower the limit by 88
//!     add whatever is left singly
//! ```
//!
//! Ordinary data takes one pass. A block is added singly at once if a few of its terms already span
//! too many binades, or if it has `f64` products and either one overflows or there is no FMA.
//! A product too small for `f64` to hold its error is added by itself or, if the whole block is so
//! small, with its factors scaled up.

use core::hint::black_box;
use core::ops::Range;

use super::digits;
use super::singly::{self, Superaccumulator};
use crate::exact::quick::scan;
use crate::exact::quick::split::{
    self, HIGHEST_LIMIT, LOWEST_LIMIT, MAX_CHUNK, SETS, WIDTH, limit_of,
};
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch};
use crate::view::with_scratch;
use crate::walk::{Operation, Reduction, Take};

const BLOCK: usize = 1024;

// Vectors have two lanes or more.
const _: () = assert!(BLOCK < split::LANE_TERMS * SETS * 2 && 2 * BLOCK <= singly::COLUMN_TERMS);

/// The bits that one pass takes off.
const PASS_BITS: i32 = 2 * (WIDTH + 1);

/// More passes than this cost more than adding the terms singly.
const PASSES: i32 = 5;

/// Fewer terms than this are quicker to add one at a time.
const FEW: usize = 12;

/// How many terms of a block are looked at to tell its range.
const SAMPLES: usize = 8;

/// A product that is at least this large has an error that `f64` can hold.
const LEAST_SPLIT_PRODUCT: f64 = 1e-290;

/// Factors times 2^this have no product whose error underflows.
const SCALE: i32 = 600;

pub(crate) fn add<R: Float>(words: &mut [i64], reduction: &Reduction<'_>, range: Range<usize>) {
    add_blocks::<R>(words, reduction.operation, range.len(), &mut |take| {
        reduction.read(range.clone(), take)
    });
}

/// Adds the terms of the blocks that `read` gives, which have `len` elements in all.
pub(crate) fn add_blocks<R: Float>(
    words: &mut [i64],
    operation: Operation,
    len: usize,
    read: &mut dyn FnMut(Take<'_, R>),
) {
    // Clearing more scratch than is needed would take as long as a short sum.
    let each = 1 + usize::from(has_errors::<R>(operation == Operation::Dot));
    let room = each * len.min(BLOCK).next_multiple_of(MAX_CHUNK);
    let mut adder = Adder {
        words,
        table: &mut None,
        is_long: len >= Superaccumulator::WORTHWHILE,
    };
    with_scratch([room], |[scratch]| {
        read(&mut |x, y| {
            for (x, y) in x.chunks(BLOCK).zip(y.chunks(BLOCK)) {
                if digits::is_nan(adder.words) {
                    return;
                }
                adder.add_block(operation, x, y, scratch);
            }
        });
    });
    if let Some(table) = adder.table {
        table.empty_into::<R>(adder.words);
    }
}

/// Whether each term takes two `f64` to write.
const fn has_errors<R: Float>(is_dot: bool) -> bool {
    is_dot && R::BITS == 64
}

/// Whether terms below 2^`limit` look as if a few passes would take them.
fn is_narrow(terms: &[f64], limit: i32) -> bool {
    let step = terms.len().saturating_sub(1) / SAMPLES;
    let mut samples = (0..SAMPLES).map(|i| terms[i * step]);
    limit <= HIGHEST_LIMIT
        && samples.all(|x| x == 0.0 || limit_of(x) - 53 > limit - (PASSES - 1) * PASS_BITS)
}

/// A state, and for a long input a table of the terms that were added singly, once there are any.
struct Adder<'a> {
    words: &'a mut [i64],
    table: &'a mut Option<Superaccumulator>,
    is_long: bool,
}

impl Adder<'_> {
    fn add_block<R: Float>(&mut self, operation: Operation, x: &[R], y: &[R], scratch: &mut [f64]) {
        let is_dot = operation == Operation::Dot;
        let mask = match operation {
            Operation::Asum => f64::SIGN - 1,
            _ => u64::MAX,
        };
        if !is_dot && x.len() < FEW {
            for x in x {
                digits::add::<R>(self.words, f64::with_bits(x.widen().bits() & mask));
            }
            return;
        }

        let padded = x.len().next_multiple_of(MAX_CHUNK);
        let (terms, errors) = scratch.split_at_mut(padded);
        terms[x.len()..].fill(0.0);
        let write = |terms: &mut [f64], errors: &mut [f64], scale| match is_dot {
            true => dispatch(Write::<R, true> {
                x,
                y,
                mask,
                scale,
                terms,
                errors,
            }),
            false => dispatch(Write::<R, false> {
                x,
                y,
                mask,
                scale,
                terms,
                errors,
            }),
        };
        let (mut found, mut shift) = (write(terms, errors, 1.0), 0);
        if matches!(found, Some((..-900, 1..))) && !scan::has_huge(x) && !scan::has_huge(y) {
            (found, shift) = (write(terms, errors, f64::pow2(SCALE)), -2 * SCALE);
        }
        let Some((limit, underflows)) = found.filter(|&(_, underflows)| underflows <= x.len() / 8)
        else {
            return singly::add_products(self.words, x, y);
        };
        let (mut at, len) = (0, x.len());
        for _ in 0..underflows {
            at += (at..len)
                .take_while(|&i| !underflows_at(x[i], y[i], terms[i]))
                .count();
            digits::mark(self.words, digits::ORDINARY);
            for (count, exponent) in digits::decompose_product(x[at].widen(), y[at].widen()) {
                digits::add_scaled::<R>(self.words, count, exponent);
            }
            (terms[at], errors[at], at) = (0.0, 0.0, at + 1);
        }
        digits::mark_zeros(self.words, &terms[..len]);
        self.add_terms(terms, limit, shift, x);
        if has_errors::<R>(is_dot) {
            errors[len..padded].fill(0.0);
            self.add_terms(&mut errors[..padded], limit - 53, shift, y);
        }
    }

    /// Adds `terms` times 2^`shift`, overwriting them. They are NaN or at most 2^`limit`. Meanwhile
    /// it fetches the block after `source`.
    fn add_terms<R: Float>(
        &mut self,
        mut terms: &mut [f64],
        mut limit: i32,
        shift: i32,
        source: &[R],
    ) {
        // No slice's unit may be below the state's.
        let lowest = LOWEST_LIMIT.max(2 * f64::LEAST + WIDTH - shift);
        if is_narrow(terms, limit) {
            for _ in 0..PASSES {
                let limits = [limit, limit - PASS_BITS / 2].map(|limit| limit.max(lowest));
                let (units, left) = dispatch(Extract {
                    terms,
                    limits,
                    source,
                });
                for (units, limit) in units.into_iter().zip(limits) {
                    digits::add_scaled::<R>(self.words, units, limit - WIDTH + shift);
                }
                (terms, limit) = (&mut terms[..left], limit - PASS_BITS);
                if left == 0 {
                    return;
                } else if left <= MAX_CHUNK {
                    break;
                }
            }
        }
        // A NaN spoils the totals of the slices, but is left by every pass, and is found here.
        if shift != 0 || terms.len() <= MAX_CHUNK {
            singly::add_shifted::<R>(self.words, terms, shift);
        } else if self.is_long {
            self.add_to_table::<R>(terms);
        } else {
            singly::add_terms::<R>(self.words, terms);
        }
    }

    #[inline(never)]
    fn add_to_table<R: Float>(&mut self, terms: &[f64]) {
        let table = self.table.get_or_insert_with(Superaccumulator::new);
        table.add_terms::<R>(self.words, terms);
    }
}

/// Writes out a block's terms, and returns their limit and how many products underflow, unless
/// they must be added singly.
struct Write<'a, R, const DOT: bool> {
    x: &'a [R],
    y: &'a [R],
    /// The bits of x to keep.
    mask: u64,
    /// What both factors of an `f64` product are multiplied by.
    scale: f64,
    terms: &'a mut [f64],
    errors: &'a mut [f64],
}

impl<R: Float, const DOT: bool> Kernel<f64> for Write<'_, R, DOT> {
    type Output = Option<(i32, usize)>;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Option<(i32, usize)> {
        let has_errors = has_errors::<R>(DOT);
        if has_errors && !V::FUSED {
            return None;
        }
        let (mask, minus_one) = (V::splat_bits(self.mask), V::splat(-1.0));
        let mut largest = [V::splat(0.0); 2];
        let mut at = 0;
        split::for_chunks::<R, V>(
            self.x,
            self.y,
            #[inline(always)]
            |x, y| {
                let chunk = at..at + SETS * V::LEN;
                at = chunk.end;
                let terms = &mut self.terms[chunk.clone()];
                let errors = &mut self.errors[if has_errors { chunk } else { 0..0 }];
                for set in 0..SETS {
                    let (x, y) = (split::widen::<R, V>(x, set), split::widen::<R, V>(y, set));
                    let scale = V::splat(self.scale);
                    let (x, y) = if has_errors {
                        (x.times(scale), y.times(scale))
                    } else {
                        (x, y)
                    };
                    let term = if DOT { x.times(y) } else { x.and(mask) };
                    term.store(&mut terms[set * V::LEN..]);
                    if has_errors {
                        let error = x.times_plus(y, term.times(minus_one));
                        error.store(&mut errors[set * V::LEN..]);
                    }
                    largest[set % 2] = largest[set % 2].max_abs(term);
                }
            },
        );
        let limit = split::limit_of_lanes(largest[0].max_abs(largest[1]));
        let mut underflows = 0;
        if has_errors && self.scale == 1.0 {
            for ((&x, &y), &term) in self.x.iter().zip(self.y).zip(&*self.terms) {
                underflows += usize::from(underflows_at(x, y, term));
            }
        }
        (!has_errors || limit <= f64::EMAX).then_some((limit, underflows))
    }
}

/// Whether the error of x·y, which rounds to `product`, may be too small for `f64`.
#[inline(always)]
fn underflows_at<R: Float>(x: R, y: R, product: f64) -> bool {
    (product.abs() < LEAST_SPLIT_PRODUCT) & (x != R::ZERO) & (y != R::ZERO)
}

/// Takes two slices off each term, and moves the chunks that leave anything to the front. Returns
/// the totals of each slice, and the length of those chunks.
struct Extract<'a, R> {
    terms: &'a mut [f64],
    limits: [i32; 2],
    source: &'a [R],
}

impl<R> Kernel<f64> for Extract<'_, R> {
    type Output = ([i64; 2], usize);

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Self::Output {
        let [upper, lower] = self.limits;
        let mut levels = [
            [V::splat(split::offset(upper)); SETS],
            [V::splat(split::offset(lower)); SETS],
        ];
        let (one, len, mut kept) = (V::splat(black_box(1.0)), SETS * V::LEN, 0);
        for at in (0..self.terms.len() / len).map(|i| i * len) {
            // After a short block the array ends, and each fetch from an untouched page is slow.
            if self.source.len() == BLOCK {
                split::prefetch_chunk::<R, V>(self.source, BLOCK + at);
            }
            let (chunk, mut left) = (&self.terms[at..at + len], [V::splat(0.0); SETS]);
            for set in 0..SETS {
                let mut x = V::load(&chunk[set * V::LEN..]);
                for primaries in &mut levels {
                    let old = primaries[set];
                    primaries[set] = old.plus(x);
                    x = x.plus_fused(old.minus_fused(primaries[set], one), one);
                }
                left[set] = x;
            }
            if !left[0].or(left[1]).or(left[2].or(left[3])).is_zero() {
                let chunk = &mut self.terms[kept..kept + len];
                for set in 0..SETS {
                    left[set].store(&mut chunk[set * V::LEN..]);
                }
                kept += len;
            }
        }
        let units = [
            split::units(levels[0], upper),
            split::units(levels[1], lower),
        ];
        (units, kept)
    }
}
