//! A matrix in compressed rows times a dense one, with one row in each lane.
//!
//! ```text
//! for each strip of rows, and each column x of B:
//!     gather the factors (value, x[index]) of its entries, whatever their formats
//!     for each vector of rows: add the first product of each to its ball, then the second, ...
//!     a row much longer than its neighbours has all the lanes to itself
//! ```

use alloc::vec;
use alloc::vec::Vec;
use core::hint::select_unpredictable;
use core::ops::Range;

use super::plane::Pair;
use super::real::RealProduct;
use super::strip::{LANES, LaneBalls, Strip, hidden_one, split_product};
use crate::exact::scan;
use crate::exact::total::Total;
use crate::float::Format;
use crate::simd::{Kernel, Lanes, dispatch, prefetch};
use crate::threads::pieces;
use crate::view::{Pattern, with_indices};

/// The most rows in a strip.
const ROWS: usize = 256;

/// The most entries that are gathered at a time. They stay in the first cache.
const ENTRIES: usize = 1024;

/// Threads claim rows of about this many entries in all.
const CLAIM: usize = 1 << 14;

/// A row of more entries has the lanes to itself, whatever its neighbours.
const LONG_ROW: usize = 96;

pub(super) fn multiply(product: &RealProduct<'_>, pattern: &Pattern<'_>) {
    let [m, _, n] = product.shape();
    let entries = pattern.entries(0..m).len();
    let height = (CLAIM / (entries / m + 1))
        .next_multiple_of(LANES)
        .max(LANES);
    product.share(
        m.div_ceil(height),
        (64 * CLAIM.min(entries + m)).saturating_mul(n),
        &|claims| {
            let mut worker = Worker {
                product,
                pattern,
                factors: vec![[0.0; 2]; entries.min(ENTRIES)],
                starts: Vec::new(),
                strip: Strip::new(m.min(ROWS)),
            };
            for claim in claims {
                let (mut start, end) = (claim * height, m.min((claim + 1) * height));
                while start < end {
                    let rows = start..start + strip_len(pattern, start..end);
                    start = rows.end;
                    for j in (0..n).take_while(|j| j % 256 < 255 || !product.is_stopped()) {
                        worker.run(rows.clone(), j);
                    }
                }
            }
        },
    );
}

/// How many of these rows make the next strip: as many vectors as can be gathered at once, or one.
fn strip_len(pattern: &Pattern<'_>, rows: Range<usize>) -> usize {
    let (mut len, mut step) = (LANES, ROWS / 2);
    while step >= LANES {
        let fits = pattern
            .entries(rows.start..rows.end.min(rows.start + len + step))
            .len()
            <= ENTRIES;
        (len, step) = (len + usize::from(fits) * step, step / 2);
    }
    len.min(rows.len())
}

/// What one thread keeps from strip to strip.
struct Worker<'a> {
    product: &'a RealProduct<'a>,
    pattern: &'a Pattern<'a>,
    factors: Vec<[f64; 2]>,
    /// Where each row starts among the factors, padded with empty rows to whole vectors.
    starts: Vec<u32>,
    strip: Strip,
}

impl Worker<'_> {
    fn run(&mut self, rows: Range<usize>, j: usize) {
        let (product, pattern, at) = (self.product, self.pattern, [rows.start, j]);
        let (mut has_tiny, mut gathered) = (false, 0);
        self.strip.reset(rows.len());
        for pair in &product.pairs {
            for entries in pieces(pattern.entries(rows.clone()), ENTRIES) {
                has_tiny = has_tiny
                    || (gathered > 0 && scan::has_tiny(self.factors[..gathered].as_flattened()));
                gathered = entries.len();
                gather(pattern, pair, entries.clone(), j, &mut self.factors);
                let first = pattern.base + entries.start;
                self.starts.clear();
                with_indices!(pattern.pointers, |pointers| {
                    let start =
                        |&pointer| (pointer as usize).saturating_sub(first).min(gathered) as u32;
                    self.starts
                        .extend(pointers[rows.start..=rows.end].iter().map(start));
                });
                self.starts
                    .resize(rows.len().next_multiple_of(LANES) + 1, gathered as u32);
                dispatch(Rows {
                    factors: &self.factors[..gathered],
                    starts: &self.starts,
                    balls: self.strip.balls(),
                    next: (pattern, pair, entries.end),
                });
            }
        }
        // Only ties and zeros depend on there being no underflow, so only they pay for the scan.
        if !self.strip.round(&product.target, at, true)
            && !has_tiny
            && !scan::has_tiny(self.factors[..gathered].as_flattened())
        {
            self.strip.round(&product.target, at, false);
        }
        let mut pending = [true; ROWS];
        if self.strip.write(&product.target, at, &mut pending) > 0 {
            for (i, _) in rows.zip(pending).filter(|row| row.1) {
                self.redo([i, j]);
            }
        }
    }

    /// The exact pass, for one output.
    fn redo(&mut self, [i, j]: [usize; 2]) {
        let mut total = Total::ZERO;
        for pair in &self.product.pairs {
            for entries in pieces(self.pattern.entries(i..i + 1), ENTRIES) {
                gather(self.pattern, pair, entries.clone(), j, &mut self.factors);
                let factors = &self.factors[..entries.len()];
                factors.iter().for_each(|&[a, x]| total.add_product(a, x));
            }
        }
        self.product.target.write_total([i, j], &total);
    }
}

/// Writes out the two factors of each entry's term in column j.
#[inline(never)]
fn gather(
    pattern: &Pattern<'_>,
    pair: &Pair<'_>,
    entries: Range<usize>,
    j: usize,
    factors: &mut [[f64; 2]],
) {
    let Pair { a, b } = *pair;
    assert!(j < b.shape[1]);
    macro_rules! copy {
        ($a:expr, $b:expr) => {
            with_indices!(pattern.indices, |indices| {
                let (indices, b) = (&indices[entries.clone()], $b);
                for ((slot, &index), a) in
                    factors.iter_mut().zip(indices).zip($a.column(entries, 0))
                {
                    *slot = [a, b.get(index as usize, j)];
                }
            })
        };
    }
    match (a.format, b.format) {
        (Format::F64, Format::F64) => copy!(a.known_as(Format::F64), b.known_as(Format::F64)),
        (Format::F32, Format::F32) => copy!(a.known_as(Format::F32), b.known_as(Format::F32)),
        _ => copy!(a, b),
    }
}

/// Adds the products of each row's factors to its ball.
struct Rows<'a> {
    factors: &'a [[f64; 2]],
    starts: &'a [u32],
    balls: [&'a mut [f64]; 3],
    /// The entries that will be gathered next, which are fetched meanwhile.
    next: (&'a Pattern<'a>, &'a Pair<'a>, usize),
}

/// The products of the factors that `of` gives each lane, and their errors.
#[inline(always)]
fn products<'a, V: Lanes<Lane = f64>>(of: impl Fn(usize) -> &'a [f64; 2]) -> (V, V) {
    let (mut a, mut x) = ([0.0; LANES], [0.0; LANES]);
    for lane in 0..V::LEN {
        [a[lane], x[lane]] = *of(lane);
    }
    split_product(V::load(&a), V::load(&x))
}

impl Kernel<f64> for Rows<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) {
        const ZEROS: &[f64; 2] = &[0.0; 2];
        let (one, (pattern, pair, next)) = (hidden_one::<V>(), self.next);
        let (values, mut fetched) = (pair.a, next);
        for at in (0..self.starts.len() - 1).step_by(V::LEN) {
            let starts = &self.starts[at..=at + V::LEN];
            while fetched < next + starts[V::LEN] as usize {
                values.prefetch(fetched);
                with_indices!(pattern.indices, |all| prefetch(
                    all,
                    fetched * size_of_val(&all[0])
                ));
                fetched += 8;
            }
            let mut rows: [&[[f64; 2]]; LANES] = [&[]; LANES];
            let (mut shortest, mut longest) = (usize::MAX, 0);
            for lane in 0..V::LEN {
                rows[lane] = &self.factors[starts[lane] as usize..starts[lane + 1] as usize];
                (shortest, longest) = (
                    shortest.min(rows[lane].len()),
                    longest.max(rows[lane].len()),
                );
            }
            let limit = (2 * (starts[V::LEN] - starts[0]) as usize / V::LEN + 8).min(LONG_ROW);
            if longest > limit {
                longest = 0;
                for lane in 0..V::LEN {
                    if rows[lane].len() > limit {
                        self.long_row(at + lane, core::mem::take(&mut rows[lane]), one);
                    }
                    longest = longest.max(rows[lane].len());
                }
                shortest = 0;
            }
            let mut balls = LaneBalls::<V>::load(&self.balls, at);
            for step in 0..shortest {
                // SAFETY: no row is shorter than the shortest.
                #[expect(unsafe_code)]
                balls.add(
                    products(
                        #[inline(always)]
                        |lane| unsafe { rows[lane].get_unchecked(step) },
                    ),
                    one,
                );
            }
            for step in shortest..longest {
                let of = |lane: usize| {
                    let (row, is_inside) = (rows[lane], step < rows[lane].len());
                    // SAFETY: the pointer that is chosen is inside the row, or is that of the zeros.
                    #[expect(unsafe_code)]
                    unsafe {
                        &*select_unpredictable(is_inside, row.as_ptr().wrapping_add(step), ZEROS)
                    }
                };
                balls.add(products(of), one);
            }
            balls.store(&mut self.balls, at);
        }
    }
}

impl Rows<'_> {
    /// Deals one row's products to the lanes, and then adds those up.
    #[inline(always)]
    fn long_row<V: Lanes<Lane = f64>>(&mut self, row: usize, factors: &[[f64; 2]], one: V) {
        let mut balls = LaneBalls([V::splat(0.0); 3]);
        for (vector, words) in balls.0.iter_mut().zip(&self.balls) {
            let mut lanes = [0.0; LANES];
            lanes[0] = words[row];
            *vector = V::load(&lanes);
        }
        let chunks = factors.chunks_exact(V::LEN);
        let rest = chunks.remainder();
        for chunk in chunks {
            balls.add(
                products(
                    #[inline(always)]
                    |lane| &chunk[lane],
                ),
                one,
            );
        }
        balls.add(
            products(
                #[inline(always)]
                |lane| rest.get(lane).unwrap_or(&[0.0; 2]),
            ),
            one,
        );
        for distance in [1, 2, 4] {
            if distance < V::LEN {
                let [high, low, radius] = balls.0;
                balls.0[2] = radius.plus(radius.swap(distance));
                balls.add((high.swap(distance), low.swap(distance)), one);
            }
        }
        for (vector, words) in balls.0.into_iter().zip(&mut self.balls) {
            words[row] = vector.to_array()[0];
        }
    }
}
