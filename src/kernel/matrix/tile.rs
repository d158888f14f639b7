//! The microkernel: a tile of outputs down one column, with one output in each lane.
//!
//! A tile's words are the states of its lanes, interleaved as the parts of a complex state are, so
//! the scalar code can work on any lane in place. Each lane has its own index.
//!
//! A pass first surveys its terms and moves the indices, and then deposits with no checks. Given
//! a bound on the terms, the survey ends as soon as every lane's index is known to cover the
//! bound. For most data that is at once, which is what makes a product cheaper than its dots.
//!
//! A lane that meets Inf, or a term of the top bin, is *evicted*: its words then only tell the
//! caller to compute that output another way.

use core::hint::black_box;

use crate::float::Float;
use crate::simd::{Isa, Kernel, Lanes, MAX_LANES};
use crate::state::{State, bins, steps};
use crate::view::Matrix;

/// The vectors in a tile. A term takes eleven operations and one load, so sharing loads among
/// more of them gains nothing, and two are enough to hide the latency of a primary's additions.
pub(super) const VECTORS: usize = 2;

/// The most lanes in a tile.
pub(super) const MAX_WIDTH: usize = VECTORS * MAX_LANES;

/// A survey looks at the bound again after this many terms, then four times as many, and so on.
const FIRST_STRETCH: usize = 8;

type Row<V> = [V; VECTORS];

/// The lanes in a tile.
#[inline(always)]
pub(super) fn width<R: Float>(isa: Isa) -> usize {
    VECTORS * isa.lanes::<R>()
}

pub(super) fn is_evicted<R: Float>(lane: State<&[R]>) -> bool {
    !lane.carry(0).finite()
}

/// Adds the terms of A·B to tiles. No lane's endurance may run out before a renormalisation.
pub(super) struct Pass<'a, R> {
    pub(super) fold: usize,
    /// Whole tiles of rows, in dense columns.
    pub(super) a: Matrix<'a, R>,
    /// In dense columns.
    pub(super) b: Matrix<'a, R>,
    /// The largest magnitude in each column of B, if the terms are worth bounding.
    pub(super) b_largest: Option<&'a [R]>,
    pub(super) tiles: &'a mut [R],
    /// The words from one column's tiles to the next's.
    pub(super) spacing: usize,
    /// Whether the tiles have no terms yet. Their words are then ignored.
    pub(super) first: bool,
    pub(super) renorm: bool,
}

impl<R: Float> Pass<'_, R> {
    #[inline(never)]
    pub(super) fn run(&mut self, isa: Isa) {
        match self.fold {
            3 => isa.run(AtFold::<R, 3>(self)),
            _ => isa.run(AtFold::<R, 0>(self)),
        }
    }
}

/// `FOLD` is the fold where the code is unrolled for it, and otherwise 0.
struct AtFold<'a, 'b, R, const FOLD: usize>(&'a mut Pass<'b, R>);

impl<R: Float, const FOLD: usize> Kernel<R> for AtFold<'_, '_, R, FOLD> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) {
        let Pass {
            a,
            b,
            b_largest,
            spacing,
            first,
            renorm,
            ..
        } = *self.0;
        let fold = if FOLD == 0 { self.0.fold } else { FOLD };
        let (width, depth) = (VECTORS * V::LEN, a.cols());
        let size = 2 * fold * width;
        let one = V::splat(black_box(R::ONE));
        assert!(a.has_dense_columns() && b.has_dense_columns() && b.rows() == depth && depth > 0);
        for t in 0..a.rows() / width {
            let panel = a.block(t * width..(t + 1) * width, 0..depth);
            let a_largest = match b_largest {
                Some(_) => largest_in_rows::<V>(panel),
                None => [one; VECTORS],
            };
            for j in 0..b.cols() {
                let words = &mut self.0.tiles[j * spacing + t * size..][..size];
                let terms = Terms {
                    panel,
                    column: &b.dense_column(j)[..depth],
                };
                let bound = scale(a_largest, b_largest.map_or(R::ONE, |largest| largest[j]));
                let bound = b_largest.and(Some(bound));
                admit::<V>(words, terms, bound, first);
                let (primaries, carries) = words.split_at_mut(fold * width);
                deposit::<V, FOLD>(primaries, terms, one);
                if renorm {
                    renormalise::<V>(primaries, carries);
                }
            }
        }
    }
}

#[inline(always)]
fn load<V: Lanes>(words: &[V::Lane]) -> Row<V> {
    [V::load(words), V::load(&words[V::LEN..])]
}

#[inline(always)]
fn store<V: Lanes>(row: Row<V>, words: &mut [V::Lane]) {
    row[0].store(words);
    row[1].store(&mut words[V::LEN..]);
}

#[inline(always)]
fn scale<V: Lanes>(row: Row<V>, factor: V::Lane) -> Row<V> {
    let factor = V::splat(factor);
    [row[0].times(factor), row[1].times(factor)]
}

#[inline(always)]
fn max_abs<V: Lanes>(largest: Row<V>, row: Row<V>) -> Row<V> {
    [largest[0].max_abs(row[0]), largest[1].max_abs(row[1])]
}

/// The terms of one tile.
#[derive(Clone, Copy)]
struct Terms<'a, R> {
    panel: Matrix<'a, R>,
    column: &'a [R],
}

impl<R: Float> Terms<'_, R> {
    #[inline(always)]
    fn at<V: Lanes<Lane = R>>(self, p: usize) -> Row<V> {
        scale(load(self.panel.dense_column(p)), self.column[p])
    }
}

/// No less than any magnitude in each row.
#[inline(always)]
fn largest_in_rows<V: Lanes>(panel: Matrix<'_, V::Lane>) -> Row<V> {
    let mut largest = [V::splat(V::Lane::ZERO); VECTORS];
    for p in 0..panel.cols() {
        largest = max_abs(largest, load(panel.dense_column(p)));
    }
    // The maximum keeps only the top 32 bits.
    let rest = V::splat_bits((1 << (V::Lane::BITS - 32)) - 1);
    [largest[0].or(rest), largest[1].or(rest)]
}

/// The ratio of primary 0's binade to the limit on the terms.
#[inline(always)]
fn headroom<R: Float>() -> R {
    R::pow2((R::PRECISION - R::BIN_WIDTH) as i32)
}

/// Whether these magnitudes fit the levels whose first primaries are `tops`.
#[inline(always)]
fn fit<V: Lanes>(magnitudes: Row<V>, tops: Row<V>) -> bool {
    let (needed, exponent) = (
        scale(magnitudes, headroom()),
        V::splat_bits(V::Lane::EXPONENT),
    );
    needed[0].all_below(tops[0].and(exponent)) & needed[1].all_below(tops[1].and(exponent))
}

/// The offset of each magnitude's bin: `offset(index_of_term(x))`, unless that is the top one.
#[inline(always)]
pub(super) fn offsets_for<R: Float, V: Lanes<Lane = R>>(magnitudes: V) -> V {
    let (w, last) = (f64::from(R::BIN_WIDTH), bins::offset::<R>(R::LAST_BIN));
    let last = f64::from(last.biased_exponent());
    // At 2^(p−1), a float's low bits are a whole number, so exponents can be worked on as floats.
    let whole = R::pow2(R::PRECISION as i32 - 1);
    let (units, rounder) = (V::splat(whole), V::splat(whole * R::narrow(1.5)));
    let exponent = magnitudes
        .times(V::splat(headroom()))
        .shift_down()
        .or(units)
        .minus(units);
    // (exponent + W − last) / W, rounded down, is how many bins lie below the one wanted.
    let centred = exponent.plus(V::splat(R::narrow((w + 1.0) / 2.0 - last)));
    let below = centred
        .times(V::splat(R::narrow(1.0 / w)))
        .plus(rounder)
        .minus(rounder);
    let exponent = below
        .times(V::splat(R::narrow(w)))
        .plus(V::splat(whole + R::narrow(last)));
    exponent.shift_up().or(V::splat_bits(R::HALF))
}

/// Gives each lane the index of its largest term, these included.
#[inline(always)]
fn admit<V: Lanes>(
    words: &mut [V::Lane],
    terms: Terms<'_, V::Lane>,
    bound: Option<Row<V>>,
    first: bool,
) {
    let (zero, depth) = ([V::splat(V::Lane::ZERO); VECTORS], terms.column.len());
    let tops = if first { zero } else { load(words) };
    let highest = [V::splat(bins::offset(1)); VECTORS];
    // Above the highest bin that a lane may have, a bound says nothing.
    let bound = match bound {
        Some(bound) if fit(bound, tops) && !first => return,
        Some(bound) if fit(bound, highest) => Some(bound),
        _ => None,
    };
    let (mut largest, mut seen) = (zero, 0);
    let mut end = if bound.is_some() {
        FIRST_STRETCH
    } else {
        depth
    };
    loop {
        for p in seen..end.min(depth) {
            largest = max_abs(largest, terms.at(p));
        }
        let Some(bound) = bound else { break };
        if end >= depth
            || fit(
                bound,
                max_abs([offsets_for(largest[0]), offsets_for(largest[1])], tops),
            )
        {
            break;
        }
        (seen, end) = (end, 4 * end);
    }
    if first {
        start(words, [offsets_for(largest[0]), offsets_for(largest[1])]);
    }
    if !fit(largest, if first { highest } else { tops }) {
        let mut lanes = [V::Lane::ZERO; MAX_WIDTH];
        store(largest, &mut lanes);
        update(words, &lanes[..VECTORS * V::LEN]);
    }
}

/// Sets every level to hold nothing, from these offsets down.
#[inline(always)]
fn start<R: Float, V: Lanes<Lane = R>>(words: &mut [R], mut offsets: Row<V>) {
    let (primaries, carries) = words.split_at_mut(words.len() / 2);
    let floor = [V::splat(bins::offset(R::LAST_BIN - 1)); VECTORS];
    let width = VECTORS * V::LEN;
    for (primary, carry) in primaries
        .chunks_exact_mut(width)
        .zip(carries.chunks_exact_mut(width))
    {
        store(offsets, primary);
        store([V::splat(R::ZERO); VECTORS], carry);
        offsets = scale(max_abs(floor, offsets), R::pow2(-(R::BIN_WIDTH as i32)));
    }
}

/// Moves each lane's index for its largest term, or evicts it.
#[inline(never)]
fn update<R: Float>(words: &mut [R], largest: &[R]) {
    let (width, carries) = (largest.len(), words.len() / 2);
    for (lane, &x) in largest.iter().enumerate() {
        if bins::fits_below_top(x, words[lane]) {
            continue;
        }
        if x < bins::limit(1) {
            State::part(&mut *words, width, lane).update(x);
            continue;
        }
        // A primary 0 that is NaN stays so, and keeps the levels from moving.
        words[lane] = R::nan();
        if x.bits() < R::nan().bits() {
            words[carries + lane] = R::with_bits(R::EXPONENT);
        }
    }
}

#[inline(always)]
fn deposit<V: Lanes, const FOLD: usize>(
    primaries: &mut [V::Lane],
    terms: Terms<'_, V::Lane>,
    one: V,
) {
    let (width, depth) = (VECTORS * V::LEN, terms.column.len());
    let zero = [V::splat(V::Lane::ZERO); VECTORS];
    if FOLD == 0 {
        for p in (0..depth).step_by(4) {
            let mut rows = [zero; 4];
            for (i, row) in rows.iter_mut().enumerate() {
                if p + i < depth {
                    *row = terms.at(p + i);
                }
            }
            for words in primaries.chunks_exact_mut(width) {
                let mut level = load(words);
                for row in &mut rows {
                    *row = deposit_row(&mut level, *row, one);
                }
                store(level, words);
            }
        }
        return;
    }
    let mut levels = [zero; FOLD];
    for (k, level) in levels.iter_mut().enumerate() {
        *level = load(&primaries[k * width..]);
    }
    // Each level runs one term behind the one above, so that none waits for another's result.
    let mut waiting = [zero; FOLD];
    for p in 0..depth {
        waiting[0] = terms.at(p);
        advance(&mut levels, &mut waiting, 0, one);
    }
    for from in 1..FOLD {
        advance(&mut levels, &mut waiting, from, one);
    }
    for (k, &level) in levels.iter().enumerate() {
        store(level, &mut primaries[k * width..]);
    }
}

/// Deposits what waits at each level from `from` on, and leaves the rest waiting at the next.
#[inline(always)]
fn advance<V: Lanes, const FOLD: usize>(
    levels: &mut [Row<V>; FOLD],
    waiting: &mut [Row<V>; FOLD],
    from: usize,
    one: V,
) {
    for k in (from..FOLD).rev() {
        let rest = deposit_row(&mut levels[k], waiting[k], one);
        if k + 1 < FOLD {
            waiting[k + 1] = rest;
        }
    }
}

#[inline(always)]
fn deposit_row<V: Lanes>(level: &mut Row<V>, row: Row<V>, one: V) -> Row<V> {
    [
        steps::deposit(&mut level[0], row[0], one),
        steps::deposit(&mut level[1], row[1], one),
    ]
}

#[inline(always)]
fn renormalise<V: Lanes>(primaries: &mut [V::Lane], carries: &mut [V::Lane]) {
    for (primary, carry) in primaries
        .chunks_exact_mut(V::LEN)
        .zip(carries.chunks_exact_mut(V::LEN))
    {
        let mut level = V::load(primary);
        V::load(carry).plus(steps::renorm(&mut level)).store(carry);
        level.store(primary);
    }
}
