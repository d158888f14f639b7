//! Adding slices block by block, and moving the index or scale when a block is refused.
//!
//! ```text
//! for each block:
//!     if the deposit pass accepts it: continue
//!     move the index for the largest term that the pass saw, and try again
//!     if that is refused too, or the pass saw Inf or NaN:
//!         prescan the whole block, update the state for it, and deposit with no checks
//! ```
//!
//! The index only moves towards larger terms, so ordinary data is seldom refused after its first block.

use super::chunks::{FAST_UNROLL, Source};
use super::deposit::{ANY_FOLD, Deposit, Guard, Outcome};
use super::prescan::Prescan;
use super::short::{MAX_FOLD, MAX_WORDS, Short};
use super::terms::{Abs, RealProduct, Square, Terms};
use crate::binned::state::{State, bins, squares};
use crate::float::Float;
use crate::simd::{Isa, dispatch};
use crate::view::Matrix;

/// A block that has to be read again should still be in the cache.
const BLOCK_BYTES: usize = 1 << 16;

/// The words in a block.
#[inline(always)]
fn block_len<R: Float, T: Terms<R>>(isa: Isa) -> usize {
    let endurance = R::ENDURANCE * T::LANE_MAP.inputs() * isa.lanes::<R>();
    endurance.min(BLOCK_BYTES / size_of::<R>())
}

/// One pass, by the kernel for the fold.
#[inline(always)]
fn deposit<R: Float, T: Terms<R>>(
    isa: Isa,
    words: &mut [R],
    fold: usize,
    block: &Source<'_, R, T>,
    guard: Guard<R>,
) -> Outcome<R> {
    if fold == 3 && !in_top_bin(words, T::LANE_MAP.parts()) {
        isa.run(Deposit::<R, T, 3, 2>(words, fold, block, guard))
    } else {
        deposit_otherwise(isa, words, fold, block, guard)
    }
}

#[inline(never)]
fn deposit_otherwise<R: Float, T: Terms<R>>(
    isa: Isa,
    words: &mut [R],
    fold: usize,
    block: &Source<'_, R, T>,
    guard: Guard<R>,
) -> Outcome<R> {
    // With more levels a term takes longer to pass through, so twice as many go at a time.
    let unrolled = match (fold, in_top_bin(words, T::LANE_MAP.parts())) {
        (2, false) => isa.try_run(Deposit::<R, T, 2, 2>(words, fold, block, guard)),
        (4, false) => isa.try_run(Deposit::<R, T, 4, 4>(words, fold, block, guard)),
        _ => None,
    };
    unrolled.unwrap_or_else(|| isa.run(Deposit::<R, T, ANY_FOLD, 4>(words, fold, block, guard)))
}

#[inline(always)]
fn in_top_bin<R: Float>(words: &[R], parts: usize) -> bool {
    let top = |primary: R| bins::has_levels(primary) && bins::index_of_primary(primary) == 0;
    top(words[0]) || top(words[parts - 1])
}

/// Adds the terms made from `x` and `y`, which have equal lengths, to a binned state.
#[inline(always)]
pub(super) fn add<R: Float, T: Terms<R>>(words: &mut [R], fold: usize, terms: T, x: &[R], y: &[R]) {
    let infinity = R::with_bits(R::EXPONENT);
    if !add_short(words, fold, Source::new(terms, x, y), infinity) {
        add_blocks(words, fold, terms, x, y);
    }
}

#[inline(always)]
fn add_short<R: Float, T: Terms<R>>(
    words: &mut [R],
    fold: usize,
    block: Source<'_, R, T>,
    ceiling: R,
) -> bool {
    if !(1..=MAX_WORDS).contains(&block.x.len()) {
        return false;
    }
    let added = match fold {
        3 => Isa::current().try_run(Short::<R, T, 3>(words, fold, block, ceiling)),
        ..=MAX_FOLD => Isa::current().try_run(Short::<R, T, MAX_FOLD>(words, fold, block, ceiling)),
        _ => None,
    };
    added.unwrap_or(false)
}

#[inline(never)]
fn add_blocks<R: Float, T: Terms<R>>(words: &mut [R], fold: usize, terms: T, x: &[R], y: &[R]) {
    add_source(words, fold, Source::new(terms, x, y));
}

/// Adds the products of a matrix's row and of a vector that is in the cache. The matrix goes on
/// without gaps up to the address `end`.
#[inline(never)]
pub(super) fn add_row<R: Float>(words: &mut [R], fold: usize, row: &[R], x: &[R], end: usize) {
    let source = Source::new(RealProduct, row, x);
    add_source(
        words,
        fold,
        Source {
            end,
            y_is_cached: true,
            ..source
        },
    );
}

#[inline(always)]
fn add_source<R: Float, T: Terms<R>>(words: &mut [R], fold: usize, mut rest: Source<'_, R, T>) {
    let isa = Isa::current();
    while !rest.x.is_empty() {
        let block = rest.split_off(block_len::<R, T>(isa));
        if let Err(seen) = deposit(isa, words, fold, &block, Guard::finite()) {
            add_refused(isa, words, fold, &block, seen);
        }
    }
}

#[cold]
#[inline(never)]
fn add_refused<R: Float, T: Terms<R>>(
    isa: Isa,
    words: &mut [R],
    fold: usize,
    block: &Source<'_, R, T>,
    seen: [R; 2],
) {
    let parts = T::LANE_MAP.parts();
    let is_nan = |primary: &R| primary.bits() == R::nan().bits();
    if words[..parts].iter().all(is_nan) {
        return;
    }
    // Usually the terms seen so far give the block's index, and no prescan is needed.
    if seen.iter().all(|seen| seen.finite()) {
        for (part, &seen) in seen[..parts].iter().enumerate() {
            State::part(&mut *words, fold, parts, part).update(seen);
        }
        if deposit(isa, words, fold, block, Guard::finite()).is_ok() {
            return;
        }
    }
    let found = dispatch(Prescan(block));
    let mut any_finite = false;
    for (part, &found) in found[..parts].iter().enumerate() {
        let mut state = State::part(&mut *words, fold, parts, part);
        if !found.finite() || state.is_exceptional() {
            state.add_exceptional(found);
        } else {
            state.update(found);
            any_finite = true;
        }
    }
    if any_finite {
        assert!(deposit(isa, words, fold, block, Guard::Prescanned).is_ok());
    }
}

/// Offers dense columns to `try_block`, as many at a time as make a block, and gives those that it
/// refuses to `add_column`. Starting a pass for each column would take as long as a short column.
#[inline(always)]
fn by_columns<R: Float, T: Terms<R>>(
    words: &mut [R],
    matrices: [Matrix<'_, R>; 2],
    try_block: impl Fn(&mut [R], Isa, &[Matrix<'_, R>; 2], usize) -> bool,
    add_column: impl Fn(&mut [R], &[R], &[R]),
) {
    let (isa, x) = (Isa::current(), matrices[0]);
    let ([rows, cols], [_, stride]) = (x.shape(), x.strides());
    // A column's last chunk is padded, so some lanes get more than their share.
    let padded = rows.next_multiple_of(2 * FAST_UNROLL * isa.lanes::<R>());
    let count = (block_len::<R, T>(isa) / padded).max(1);
    // Prefetching goes straight on through the gaps, which pays only if they are narrow.
    let is_narrow = stride as usize <= 2 * rows;
    let end = x.dense_column(cols - 1).as_ptr_range().end.addr() * usize::from(is_narrow);
    for start in (0..cols).step_by(count) {
        let block = matrices.map(|matrix| matrix.block(0..rows, start..cols.min(start + count)));
        let [x, y] = block;
        if x.cols() == 1 || !try_block(words, isa, &block, end) {
            (0..x.cols()).for_each(|j| add_column(words, x.dense_column(j), y.dense_column(j)));
        }
    }
}

/// [`add`] for two matrices of one shape, with dense columns and some elements.
#[inline(never)]
pub(super) fn add_columns<R: Float, T: Terms<R>>(
    words: &mut [R],
    fold: usize,
    terms: T,
    matrices: [Matrix<'_, R>; 2],
) {
    by_columns::<R, T>(
        words,
        matrices,
        |words, isa, block, end| {
            let block = Source::of_columns(terms, block, end);
            deposit(isa, words, fold, &block, Guard::finite()).is_ok()
        },
        |words, x, y| add_blocks(words, fold, terms, x, y),
    );
}

/// [`add_squares`] for a matrix with dense columns and some elements.
#[inline(never)]
pub(super) fn add_squares_of_columns<R: Float>(words: &mut [R], fold: usize, mut x: Matrix<'_, R>) {
    if words[1] == R::ZERO && x.cols() > 1 {
        // The first column chooses a scale.
        add_squares(words, fold, x.dense_column(0));
        x = x.block(0..x.rows(), 1..x.cols());
    }
    by_columns::<R, Square<R>>(
        words,
        [x; 2],
        |words, isa, block, end| {
            let block = Source::of_columns(Square::of(words, fold, R::ZERO), block, end);
            let guard = Guard::Below(squares::ceiling(words[0]));
            let added = deposit(isa, &mut words[1..], fold, &block, guard).is_ok();
            squares::normalise_scale(words);
            added
        },
        |words, x, _| add_squares(words, fold, x),
    );
}

/// Adds the squares of `x` to a scaled sum of squares.
#[inline(never)]
pub(super) fn add_squares<R: Float>(words: &mut [R], fold: usize, x: &[R]) {
    let (isa, mut rest) = (Isa::current(), Source::new(Abs, x, x));
    while !rest.x.is_empty() {
        let elements = rest.split_off(block_len::<R, Square<R>>(isa));
        let x = elements.x;
        let mut known = R::ZERO;
        if words[1] == R::ZERO {
            // Any element's scale is a safe start, since scales only rise.
            let samples = [x[0], x[x.len() / 2], x[x.len() - 1]];
            let bits = samples.map(|x| if x.finite() { x.magnitude().bits() } else { 0 });
            let largest = R::with_bits(bits[0].max(bits[1]).max(bits[2]));
            known = squares::rescale_for(words, fold, largest);
        }
        let block = elements.with_terms(Square::of(words, fold, known));
        let ceiling = squares::ceiling(words[0]);
        if !add_short(&mut words[1..], fold, block, ceiling)
            && deposit(isa, &mut words[1..], fold, &block, Guard::Below(ceiling)).is_err()
        {
            add_refused_squares(isa, words, fold, &elements);
        }
        squares::normalise_scale(words);
    }
}

#[cold]
#[inline(never)]
fn add_refused_squares<R: Float>(
    isa: Isa,
    words: &mut [R],
    fold: usize,
    elements: &Source<'_, R, Abs>,
) {
    let [found, _] = dispatch(Prescan(elements));
    if !found.finite() || State::real(&words[1..], fold).is_exceptional() {
        return squares::add(words, fold, found);
    }
    // In f64 only the binade of `found` is sure. That fixes the scale, and also the bin of its
    // square, since the limits of f64's bins are even powers of two.
    let largest = squares::rescale_for(words, fold, found);
    State::real(&mut words[1..], fold).update(largest);
    let block = elements.with_terms(Square::of(words, fold, largest));
    assert!(deposit(isa, &mut words[1..], fold, &block, Guard::Prescanned).is_ok());
}
