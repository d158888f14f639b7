//! The microkernel of level 3, after Goto and van de Geijn (2008) and BLIS.
//!
//! A *tile* of outputs stays in registers while the terms of one block go by: two vectors of rows
//! by six columns, or with 32 registers three by eight. Each lane holds one output and gets its terms in order of k, so
//! neither the tile's shape nor its place shows in the bits.
//!
//! ```text
//! for each k:  for each column j of the tile:  for each vector v:
//!     tile[j][v] = fma(a[v, k], b[k, j] in every lane, tile[j][v])
//! ```
//!
//! In a complex product the two parts of b are two such columns, which makes the four real sums.
//! Lanes and columns past the matrix's edge hold junk that is never stored. No output ever gets a
//! padded term, since 0·Inf is NaN: where b is triangular, each column stops at its own diagonal.

use std::mem::MaybeUninit;

use reproblas::__blas::prefetch;

use super::elementwise::{Step, for_each};
use super::epilogue::{Epilogue, Fold, StoredSums};
use super::hints::{keep_scalar, unroll, unrolled};
use super::pack::Panels;
use crate::number::{BLOCK, Divisor, Kernel, Lanes, Machine, Number, Sums};
use crate::view::{Band, Shape, Span, Vector, pieces};

/// The most vectors in a tile's column.
#[inline(always)]
pub(crate) const fn vectors(many_registers: bool) -> usize {
    if many_registers { 3 } else { 2 }
}

const MOST_COLUMNS: usize = 8;

/// What a tile does with its terms.
pub(crate) type Mode = u8;
/// c = fma(α, Σ a·b, β·c).
pub(crate) const SUM: Mode = 0;
/// The same, where the terms end at b's diagonal.
pub(crate) const TRIANGLE: Mode = 1;
/// c = fma(−b, a, c) for each term, as a solve does. c must be packed.
pub(crate) const SUBTRACT: Mode = 2;

/// The columns of a tile.
#[inline(always)]
pub(crate) const fn width<T: Number>(many_registers: bool, mode: Mode) -> usize {
    let registers = if many_registers { MOST_COLUMNS } else { 6 };
    registers / if mode == SUBTRACT { 1 } else { T::PARTS }
}

/// One block of terms, for a rectangle of outputs. The panels start at the start of the spans.
pub(crate) struct Block<T> {
    /// Its vectors must be whole, even past the last row.
    pub(crate) a: Panels<T>,
    /// The transpose, in panels of a tile's width.
    pub(crate) b: Panels<T>,
    pub(crate) c: Panels<T>,
    pub(crate) rows: Span,
    pub(crate) columns: Span,
    pub(crate) terms: Span,
    pub(crate) b_shape: Shape,
    /// The outputs that exist.
    pub(crate) band: Band,
    pub(crate) epilogue: Epilogue<T>,
}

impl<T: Number> Block<T> {
    /// Runs so many panels of rows, and keeps the rest, which it returns.
    #[inline(always)]
    pub(crate) unsafe fn run_whole_panels<const MODE: Mode>(
        &mut self,
        machine: Machine,
        panels: usize,
    ) -> Span {
        let rest = self.rows.start + panels * self.a.height..self.rows.end;
        if panels > 0 {
            self.rows.end = rest.start;
            self.run::<MODE>(machine);
            (self.a, self.c) = (self.a.after(panels, 0), self.c.after(panels, 0));
        }
        self.rows = rest.clone();
        rest
    }

    /// Runs the panels of rows, all of which must need the same number of vectors.
    #[inline(always)]
    pub(crate) unsafe fn run<const MODE: Mode>(&self, machine: Machine) {
        let (rows, lanes) = (self.rows.len().min(self.a.height), machine.lanes::<T>());
        if rows <= lanes {
            machine.run(&Tiles::<T, MODE, 1>(self));
        } else if rows <= 2 * lanes {
            machine.run(&Tiles::<T, MODE, 2>(self));
        } else {
            machine.run(&Tiles::<T, MODE, 3>(self));
        }
    }
}

struct Tiles<'a, T, const MODE: Mode, const N: usize>(&'a Block<T>);

impl<T: Number, const MODE: Mode, const N: usize> Kernel<T> for Tiles<'_, T, MODE, N> {
    #[inline(always)]
    unsafe fn run<V: Lanes<T>>(&self) {
        if const { N > vectors(V::MANY_REGISTERS) } {
            unreachable!("no panel is so high");
        }
        let (block, width) = (self.0, Tile::<T, V, MODE, N>::WIDTH);
        let alpha = T::real(block.epilogue.alpha.re());
        let is_long = block.terms.len() >= BLOCK / 2 && block.b.column_step == 1;
        let is_update = block.epilogue == Epilogue::adding(alpha);
        for (strip, columns) in pieces(&block.columns, width).enumerate() {
            let mut offsets = [0; MOST_COLUMNS];
            for j in 0..width {
                offsets[j] = j.min(columns.len() - 1) as isize * block.b.row_step;
            }
            let wanted = block.band.rows_of_any(&columns, &block.rows);
            let whole = block.band.rows_of_all(&columns, &block.rows);
            for (panel, rows) in pieces(&block.rows, N * V::LEN).enumerate() {
                if rows.end <= wanted.start || rows.start >= wanted.end {
                    continue;
                }
                let c = block.c.at(panel, strip * width);
                let mut tile = Tile::<T, V, MODE, N> {
                    sums: [[Sums::<V>::zero::<T>(); N]; MOST_COLUMNS],
                    a: block.a.after(panel, 0),
                    b: block.b.after(strip, 0),
                    offsets,
                    c,
                    ldc: block.c.column_step,
                    columns: columns.len(),
                };
                if is_long {
                    tile.prefetch_next_strip(panel, block.terms.len());
                }
                if MODE == SUBTRACT {
                    tile.subtract(block.terms.len());
                    continue;
                }
                tile.prefetch_outputs();
                tile.sum(block, &columns);
                let is_whole = whole.start <= rows.start && rows.start + N * V::LEN <= whole.end;
                if MODE == SUM && is_whole && is_update && columns.len() == width {
                    tile.finish_update(Epilogue::adding(alpha));
                } else {
                    tile.finish(block, &rows, &columns, is_whole);
                }
            }
        }
    }
}

struct Tile<T, V, const MODE: Mode, const N: usize> {
    sums: [[Sums<V>; N]; MOST_COLUMNS],
    a: Panels<T>,
    b: Panels<T>,
    /// Of each column in b's panel. Those past the edge repeat the last.
    offsets: [isize; MOST_COLUMNS],
    c: *mut T,
    ldc: isize,
    columns: usize,
}

impl<T: Number, V: Lanes<T>, const MODE: Mode, const N: usize> Tile<T, V, MODE, N> {
    const WIDTH: usize = width::<T>(V::MANY_REGISTERS, MODE);

    #[inline(always)]
    fn output(&self, j: usize, v: usize) -> *mut T {
        let column = self.c.wrapping_offset(j as isize * self.ldc);
        column.wrapping_add(v * V::LEN)
    }

    #[inline(always)]
    fn prefetch_outputs(&self) {
        for j in 0..unrolled::<V>(Self::WIDTH) {
            for line in 0..(N * size_of::<V>()).div_ceil(64) {
                prefetch(self.output(j, 0).wrapping_byte_add(64 * line));
            }
            prefetch(self.output(j, N).wrapping_sub(1));
        }
    }

    /// Each tile of a strip asks for a share of the next strip's b, which is in no near cache.
    #[inline(always)]
    fn prefetch_next_strip(&self, panel: usize, depth: usize) {
        let line = 64 / size_of::<T>();
        let share = BLOCK / 10 / line + 1;
        for k in (0..share)
            .map(|i| (panel * share + i) * line)
            .take_while(|&k| k < depth)
        {
            for j in 0..unrolled::<V>(Self::WIDTH) {
                prefetch(self.b.at(1, k).wrapping_offset(self.offsets[j]));
            }
        }
    }

    #[inline(always)]
    unsafe fn load_column(a: *const T) -> [V; N] {
        let mut column = [V::zero(); N];
        for v in 0..unrolled::<V>(N) {
            column[v] = V::load(a.add(v * V::LEN));
        }
        column
    }

    /// Gives every output these terms, which count from the block's first.
    #[inline(always)]
    unsafe fn add_terms(&mut self, terms: Span) {
        let (mut a, mut b) = (self.a.at(0, terms.start), self.b.at(0, terms.start));
        for _ in terms {
            let column = Self::load_column(a);
            // One part at a time takes the fewest registers.
            for part in 0..T::PARTS {
                for j in 0..unrolled::<V>(Self::WIDTH) {
                    self.add_part(part, j, column, b.offset(self.offsets[j]));
                }
            }
            a = a.wrapping_offset(self.a.column_step);
            b = b.wrapping_offset(self.b.column_step);
        }
    }

    #[inline(always)]
    unsafe fn add_part(&mut self, part: usize, j: usize, a: [V; N], b: *const T) {
        for v in 0..unrolled::<V>(N) {
            let sums = &mut self.sums[j][v];
            match MODE {
                SUBTRACT => sums.by_re = sums.by_re.minus_part(part, *b, a[v]),
                _ => sums.add_part(part, a[v], *b),
            }
        }
    }

    #[inline(always)]
    unsafe fn sum(&mut self, block: &Block<T>, columns: &Span) {
        let mut terms = 0..block.terms.len();
        if MODE == SUM {
            return self.add_terms(terms);
        }
        let Shape::Triangular { lower, unit } = block.b_shape else {
            unreachable!("only a triangle has a corner")
        };
        let corner = columns.start - block.terms.start;
        if lower {
            self.add_corner::<true>(corner, unit);
            terms.start = corner + self.columns;
        } else {
            terms.end = corner;
        }
        self.add_terms(terms);
        if !lower {
            self.add_corner::<false>(corner, unit);
        }
    }

    /// The terms from k = `first` on that cross b's diagonal, a column at a time.
    #[inline(always)]
    unsafe fn add_corner<const LOWER: bool>(&mut self, first: usize, unit: bool) {
        unroll::<V>(
            Self::WIDTH,
            #[inline(always)]
            |j| {
                if j >= self.columns {
                    return;
                }
                let (diagonal, skip) = (first + j, usize::from(unit));
                if unit && LOWER {
                    self.add_unit(j, diagonal);
                }
                for k in if LOWER {
                    diagonal + skip..first + self.columns
                } else {
                    first..diagonal + 1 - skip
                } {
                    let (column, b) = (Self::load_column(self.a.at(0, k)), self.b.at(0, k));
                    for part in 0..T::PARTS {
                        self.add_part(part, j, column, b.offset(self.offsets[j]));
                    }
                    keep_scalar();
                }
                if unit && !LOWER {
                    self.add_unit(j, diagonal);
                }
            },
        );
    }

    #[inline(always)]
    unsafe fn add_unit(&mut self, j: usize, k: usize) {
        let column = Self::load_column(self.a.at(0, k));
        for v in 0..unrolled::<V>(N) {
            self.sums[j][v].by_re = self.sums[j][v].by_re.plus(column[v]);
        }
    }

    #[inline(always)]
    unsafe fn subtract(&mut self, depth: usize) {
        for j in 0..unrolled::<V>(Self::WIDTH) {
            for v in 0..unrolled::<V>(N) {
                self.sums[j][v].by_re = V::load(self.output(j.min(self.columns - 1), v));
            }
        }
        self.add_terms(0..depth);
        for j in 0..unrolled::<V>(Self::WIDTH) {
            for v in 0..if j < self.columns { N } else { 0 } {
                self.sums[j][v].by_re.store(self.output(j, v));
            }
        }
    }

    /// The epilogue of a whole tile in LAPACK's updates, which have few terms, a real α and β = 1.
    /// Here the compiler knows as much, and one test for NaNs serves the tile.
    #[inline(always)]
    unsafe fn finish_update(&self, epilogue: Epilogue<T>) {
        let mut nans = V::zero();
        unroll::<V>(
            Self::WIDTH,
            #[inline(always)]
            |j| {
                let mut column = [V::zero(); N];
                for v in 0..unrolled::<V>(N) {
                    column[v] = epilogue.result(self.sums[j][v].total::<T>(), self.output(j, v));
                    column[v].store(self.output(j, v));
                }
                for v in 0..N.div_ceil(2) {
                    nans = nans.or(column[v].unordered(column[N - 1 - v]));
                }
            },
        );
        if !nans.all_below(V::splat(T::Real::ONE)) {
            make_canonical(self.c, self.ldc, [N * V::LEN, Self::WIDTH]);
        }
    }

    /// Any epilogue. The sums go to memory first: a loop that indexed them would keep them there
    /// all along.
    #[inline(always)]
    unsafe fn finish(&self, block: &Block<T>, rows: &Span, columns: &Span, has_all_rows: bool) {
        let mut spilled = MaybeUninit::<[[Sums<V>; N]; MOST_COLUMNS]>::uninit();
        let (spilled, height) = (spilled.as_mut_ptr().cast::<T>(), N * V::LEN);
        let stored = |j: usize| StoredSums::new(spilled.add(2 * j * height), 0, height);
        for j in 0..unrolled::<V>(Self::WIDTH) {
            for v in 0..unrolled::<V>(N) {
                stored(j).store(v * V::LEN, self.sums[j][v], true);
            }
        }
        let epilogue = block.epilogue;
        for j in 0..self.columns {
            let (sums, c) = (stored(j), Vector::placed(0, self.output(j, 0)));
            let fold = Fold { epilogue, sums, c };
            if has_all_rows {
                for v in 0..unrolled::<V>(N) {
                    fold.step::<V>(v * V::LEN);
                }
            } else {
                let own = block.band.rows_of(columns.start + j, rows);
                for_each::<T, V>(&fold, &(own.start - rows.start..own.end - rows.start));
            }
        }
    }
}

#[cold]
#[inline(never)]
unsafe fn make_canonical<T: Number>(c: *mut T, ldc: isize, [rows, columns]: [usize; 2]) {
    for column in (0..columns).map(|j| c.offset(j as isize * ldc)) {
        (0..rows).for_each(|i| *column.add(i) = (*column.add(i)).canonical());
    }
}

/// Solves for a tile's width of unknowns, in packed panels, once all earlier ones are subtracted.
pub(crate) struct Substitute<T> {
    /// From the first of those unknowns on. It has a row for each right-hand side.
    pub(crate) x: Panels<T>,
    pub(crate) rows: usize,
    pub(crate) unknowns: usize,
    /// The transpose of the upper triangle, from the same unknown on.
    pub(crate) triangle: Panels<T>,
    pub(crate) unit: bool,
}

impl<T: Number> Kernel<T> for Substitute<T> {
    #[inline(always)]
    unsafe fn run<V: Lanes<T>>(&self) {
        let (x, triangle) = (self.x, self.triangle);
        for j in 0..self.unknowns {
            let coefficient = |k: usize| *triangle.at(0, k).offset(j as isize * triangle.row_step);
            let divisor = match self.unit {
                true => Divisor::Unit,
                false => Divisor::new(coefficient(j)),
            };
            for (panel, rows) in pieces(&(0..self.rows), x.height).enumerate() {
                for i in (0..rows.len()).step_by(V::LEN) {
                    let mut s = V::load(x.at(panel, j).add(i));
                    for k in 0..j {
                        s = s.minus_product(coefficient(k), V::load(x.at(panel, k).add(i)));
                    }
                    divisor.divide(s).store(x.at(panel, j).add(i));
                }
            }
        }
    }
}
