//! The one loop of level 2's products and solves: a pass over a rectangle of stored elements.
//!
//! An element a_ij can be a term in two ways. *Down* its column, it gives a_ij·x_j to output i, and
//! the lanes are neighbouring rows. *Across*, as an element of the transpose, it gives a_ij·x_i to
//! output j. The lanes are then neighbouring columns, which costs a transposition in registers, but
//! lets each output take its terms in order. A symmetric matrix goes both ways in one pass.
//!
//! The columns are taken in *groups*. The rows that a whole group has are its *body*, which runs on
//! vectors. What the band's edges leave above and below goes one element at a time:
//!
//! ```text
//! for each group:
//!     for each column: its diagonal element, if the matrix is lower; then its rows above the body
//!     the body
//!     for each column: its rows below the body; then its diagonal element, if the matrix is upper
//! ```
//!
//! That is in order of k for every output, both ways. It is also the order of a solve, where the
//! sums are the right-hand side and a diagonal element turns its sum into an unknown.

use reproblas::__blas::prefetch;

use super::epilogue::StoredSums;
use super::hints::{keep_scalar, opaque, unrolled};
use crate::number::{Divisor, Kernel, Lanes, Number, Sums};
use crate::view::{Band, Columns, Span, Vector, overlap, pieces};

/// Which outputs the elements go to.
pub(crate) type Ways = u8;
pub(crate) const DOWN: Ways = 1;
pub(crate) const ACROSS: Ways = 2;
pub(crate) const BOTH: Ways = DOWN | ACROSS;

/// What is done with a term, and the direction of the rows in memory.
pub(crate) type Mode = u8;
pub(crate) const SUM: Mode = 0;
pub(crate) const SOLVE: Mode = 1;
/// For [`Columns::reversed`]. The sums go down in memory too.
pub(crate) const SOLVE_BACKWARDS: Mode = 2;

/// The diagonal of a matrix that stores one side only.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Diagonal {
    Stored,
    /// Its imaginary parts are +0.
    Real,
    Unit,
}

impl Diagonal {
    pub(crate) fn unit_if(unit: bool) -> Self {
        if unit { Self::Unit } else { Self::Stored }
    }
}

/// One way's sums, and whether it conjugates the elements.
#[derive(Clone, Copy)]
pub(crate) struct Way<T> {
    pub(crate) sums: StoredSums<T>,
    pub(crate) conj: bool,
}

/// The sums across must have room for a whole last group.
pub(crate) struct Sweep<T, const WAYS: Ways, const MODE: Mode> {
    pub(crate) a: Columns<T>,
    /// Whether the one stored side is the lower, and its diagonal. A general matrix has neither.
    pub(crate) side: Option<(bool, Diagonal)>,
    pub(crate) x: Vector<T>,
    pub(crate) down: Way<T>,
    pub(crate) across: Way<T>,
    pub(crate) rows: Span,
    pub(crate) columns: Span,
}

/// The most columns in a group.
pub(crate) const MOST_COLUMNS: usize = 16;

/// The columns in a group, for vectors of so many elements. Going across, it is a whole number of
/// vectors: enough to hide the latency of their FMAs, while the columns' addresses fit in registers.
#[inline(always)]
pub(crate) const fn group<T: Number>(ways: Ways, lanes: usize) -> usize {
    let wanted = match ways {
        DOWN => return 8 / T::PARTS,
        ACROSS => 12 / T::PARTS,
        _ => 8 / T::PARTS,
    };
    wanted.next_multiple_of(lanes)
}

impl<T: Number, const WAYS: Ways, const MODE: Mode> Kernel<T> for Sweep<T, WAYS, MODE> {
    #[inline(always)]
    unsafe fn run<V: Lanes<T>>(&self) {
        let width = const { group::<T>(WAYS, V::LEN) };
        let band = match self.side {
            Some((lower, _)) => self.a.band.strict(lower),
            None => self.a.band,
        };
        let is_lower = self.side.is_some_and(|(lower, _)| lower);
        let is_whole = band.rows_of_all(&self.columns, &self.rows) == self.rows;
        for columns in pieces(&self.columns, width) {
            let (mut body, mut edges) = (self.rows.clone(), [None, None]);
            if !is_whole {
                body = band.rows_of_all(&columns, &self.rows);
                edges = self.edges(band, &columns, &body, is_lower);
            }
            let is_even = columns.len() == width && self.a.steps(0).1 == 0;
            let is_corner = WAYS == BOTH
                && is_even
                && self.a.band.width(width) == width
                && edges[usize::from(!is_lower)]
                    .as_ref()
                    .is_some_and(|edge| overlap(edge, &columns) == *edge)
                && self.rows.contains(&columns.start);
            if is_corner && is_lower {
                self.corner::<V>(columns.start, true);
            } else if let Some(above) = &edges[0] {
                for j in columns.clone() {
                    if is_lower {
                        self.diagonal::<T::One<V>>(j);
                    }
                    self.elements::<T::One<V>>(j, band.rows_of(j, above));
                }
            }
            if body.is_empty() {
            } else if is_even {
                Body::<T, V, WAYS, MODE, true>::run(self, &columns, &body);
            } else {
                Body::<T, V, WAYS, MODE, false>::run(self, &columns, &body);
            }
            if is_corner && !is_lower {
                self.corner::<V>(columns.start, false);
            } else if let Some(below) = &edges[1] {
                for j in columns.clone() {
                    self.elements::<T::One<V>>(j, band.rows_of(j, below));
                    if !is_lower {
                        self.diagonal::<T::One<V>>(j);
                    }
                }
            }
        }
    }
}

impl<T: Number, const WAYS: Ways, const MODE: Mode> Sweep<T, WAYS, MODE> {
    /// A group's rows above and below its body, where there are any or a diagonal comes with them.
    #[inline(always)]
    fn edges(&self, band: Band, columns: &Span, body: &Span, is_lower: bool) -> [Option<Span>; 2] {
        let all = band.rows_of_any(columns, &self.rows);
        // With no body, a column's diagonal must still come before the next column.
        let (above, below) = match (body.is_empty(), is_lower) {
            (true, true) => (all, 0..0),
            (true, false) => (0..0, all),
            (false, _) => (all.start..body.start, body.end..all.end),
        };
        let has_diagonal = self.side.is_some() && !overlap(columns, &self.rows).is_empty();
        [
            (!above.is_empty() || has_diagonal && is_lower).then_some(above),
            (!below.is_empty() || has_diagonal && !is_lower).then_some(below),
        ]
    }

    /// The offset in memory of `len` rows or sums from index i on.
    #[inline(always)]
    fn place(i: usize, len: usize) -> usize {
        match MODE {
            SOLVE_BACKWARDS => (i + len - 1).wrapping_neg(),
            _ => i,
        }
    }

    #[inline(always)]
    unsafe fn load<V: Lanes<T>>(way: Way<T>, i: usize) -> Sums<V> {
        way.sums.load(Self::place(i, V::LEN), MODE == SUM)
    }

    #[inline(always)]
    unsafe fn store<V: Lanes<T>>(way: Way<T>, i: usize, sums: Sums<V>) {
        way.sums.store(Self::place(i, V::LEN), sums, MODE == SUM);
    }

    #[inline(always)]
    fn add<V: Lanes<T>>(sums: &mut Sums<V>, a: V, conj: bool, x: T) {
        let a = a.conj_by(V::conjugator(conj));
        match MODE {
            SUM => sums.add(a, x),
            _ => sums.by_re = sums.by_re.minus_products(a, V::repeat(x)),
        }
    }

    /// A symmetric matrix's whole square on the diagonal, from element (`first`, `first`) on. It
    /// takes the place of an edge, and is several times as quick.
    #[inline(always)]
    unsafe fn corner<V: Lanes<T>>(&self, first: usize, is_lower: bool) {
        let (width, step) = (group::<T>(WAYS, V::LEN), self.a.steps(0).0);
        let (a, x) = (
            opaque(self.a.column(first).add(first)),
            opaque(self.x.at(first)),
        );
        let (steps, conj) = match is_lower {
            true => ([1, step], [self.down.conj, self.across.conj]),
            false => ([step, 1], [self.across.conj, self.down.conj]),
        };
        for v in 0..unrolled::<V>(width / V::LEN) {
            let mut sums = Self::load::<V>(self.down, first + v * V::LEN);
            for k in 0..unrolled::<V>(width) {
                let column = V::gather(
                    #[inline(always)]
                    |lane| {
                        let i = v * V::LEN + lane;
                        let place =
                            a.offset(i.max(k) as isize * steps[0] + i.min(k) as isize * steps[1]);
                        if i == k {
                            T::real(*place.cast())
                        } else {
                            (*place).conj_if(conj[usize::from(i < k)])
                        }
                    },
                );
                sums.add(column, *x.offset(k as isize * self.x.step));
            }
            Self::store(self.down, first + v * V::LEN, sums);
        }
    }

    /// Some rows of column j, one at a time.
    #[inline(always)]
    unsafe fn elements<One: Lanes<T>>(&self, j: usize, rows: Span) {
        if rows.is_empty() {
            return;
        }
        let (column, down, across, x) = (self.a.column(j), self.down, self.across, self.x);
        let (mut x_j, mut sum) = (T::ZERO, Sums::<One>::zero::<T>());
        if WAYS & DOWN != 0 {
            x_j = *x.at(j);
        }
        if WAYS & ACROSS != 0 {
            sum = Self::load(across, j);
        }
        for i in rows {
            let a = One::load(column.wrapping_add(Self::place(i, 1)));
            if WAYS & DOWN != 0 {
                let mut sum = Self::load(down, i);
                Self::add(&mut sum, a, down.conj, x_j);
                Self::store(down, i, sum);
            }
            if WAYS & ACROSS != 0 {
                Self::add(&mut sum, a, across.conj, *x.at(i));
            }
            keep_scalar();
        }
        if WAYS & ACROSS != 0 {
            Self::store(across, j, sum);
        }
    }

    #[inline(always)]
    unsafe fn diagonal<One: Lanes<T>>(&self, j: usize) {
        let Some((_, diagonal)) = self.side.filter(|_| self.rows.contains(&j)) else {
            return;
        };
        let way = if WAYS == ACROSS {
            self.across
        } else {
            self.down
        };
        let place = self.a.column(j).wrapping_add(Self::place(j, 1));
        let a = match diagonal {
            Diagonal::Stored => Some((*place).conj_if(way.conj)),
            Diagonal::Real => Some(T::real(*place.cast())),
            Diagonal::Unit => None,
        };
        let (mut sum, x) = (Self::load::<One>(way, j), *self.x.at(j));
        match (MODE, a) {
            (SUM, Some(a)) => sum.add(One::repeat(a), x),
            (SUM, None) => {
                // Adding −0 changes nothing, not even the sign of a zero.
                let only_re = |x: T::Real| T::new(x, -T::Real::ZERO);
                sum.by_re = sum.by_re.plus(One::repeat(only_re(x.re())));
                sum.by_im = sum.by_im.plus(One::repeat(only_re(x.im())));
            }
            (_, Some(a)) => sum.by_re = Divisor::new(a).divide(sum.by_re),
            (_, None) => sum.by_re = Divisor::<T>::Unit.divide(sum.by_re),
        }
        Self::store(way, j, sum);
    }
}

/// A group's columns, while its body is worked on. It is `EVEN` if it is whole and not packed: three
/// or four registers then address all its columns.
struct Body<T, V, const WAYS: Ways, const MODE: Mode, const EVEN: bool> {
    /// Those past the group's end repeat its last.
    columns: Addresses<T>,
    step: isize,
    /// Each column's factor, going down.
    factors: [T; MOST_COLUMNS],
    sums: [Sums<V>; MOST_COLUMNS],
    x: Vector<T>,
    down: Way<T>,
    conj_across: bool,
}

type Addresses<T> = [*mut T; MOST_COLUMNS];

impl<T: Number, V: Lanes<T>, const WAYS: Ways, const MODE: Mode, const EVEN: bool>
    Body<T, V, WAYS, MODE, EVEN>
{
    const WIDTH: usize = group::<T>(WAYS, V::LEN);
    const VECTORS: usize = if WAYS & ACROSS != 0 {
        Self::WIDTH / V::LEN
    } else {
        0
    };
    /// The elements in a cache line.
    const LINE: usize = 64 / size_of::<T>();

    #[inline(always)]
    unsafe fn run(sweep: &Sweep<T, WAYS, MODE>, columns: &Span, rows: &Span) {
        let (mut step, growth) = sweep.a.steps(columns.start);
        let mut body = Self {
            columns: [sweep.a.column(columns.start); MOST_COLUMNS],
            step,
            factors: [T::ZERO; MOST_COLUMNS],
            sums: [Sums::<V>::zero::<T>(); MOST_COLUMNS],
            x: sweep.x,
            down: sweep.down,
            conj_across: sweep.across.conj,
        };
        for j in 1..Self::WIDTH {
            let next = if EVEN || j < columns.len() { step } else { 0 };
            body.columns[j] = body.columns[j - 1].wrapping_offset(next);
            step += if EVEN { 0 } else { growth };
        }
        for v in 0..unrolled::<V>(Self::VECTORS) {
            body.sums[v] = Sweep::<T, WAYS, MODE>::load(sweep.across, columns.start + v * V::LEN);
        }
        let is_whole = EVEN || columns.len() == Self::WIDTH;
        if WAYS & DOWN != 0 && is_whole {
            let x = opaque(sweep.x.at(columns.start));
            for j in 0..unrolled::<V>(Self::WIDTH) {
                body.factors[j] = *x.offset(j as isize * sweep.x.step);
            }
        }
        let mut rest = rows.clone();
        if WAYS == BOTH && EVEN {
            // A square's columns are too short for the CPU to fetch ahead, so the next group's are asked for.
            let is_alone = sweep.columns.len() == Self::WIDTH;
            let ahead = if is_alone {
                8 * Self::LINE as isize
            } else {
                Self::WIDTH as isize * step
            };
            rest.start = body.go_both_ways(rows, ahead);
        }
        if WAYS & DOWN != 0 && is_whole {
            body.go_down(rest.clone(), Self::WIDTH);
        }
        if WAYS & ACROSS != 0 {
            body.go_across(rest);
        }
        for v in 0..unrolled::<V>(Self::VECTORS) {
            Sweep::<T, WAYS, MODE>::store(sweep.across, columns.start + v * V::LEN, body.sums[v]);
        }
        if WAYS & DOWN != 0 && !is_whole {
            for j in columns.clone() {
                (body.columns[0], body.factors[0]) = (sweep.a.column(j), *sweep.x.at(j));
                body.go_down(rows.clone(), 1);
            }
        }
    }

    /// Where `len` rows from row i on are in each column, or in those `ahead` elements further on.
    #[inline(always)]
    fn rows(&self, i: usize, len: usize, ahead: isize) -> Addresses<T> {
        let (mut rows, place) = (self.columns, Sweep::<T, WAYS, MODE>::place(i, len));
        for j in 0..unrolled::<V>(Self::WIDTH) {
            let row = rows[j].wrapping_add(place).wrapping_offset(ahead);
            rows[j] = match (EVEN && WAYS != DOWN, j % 4) {
                (false, _) => row,
                (true, 0) => opaque(row),
                (true, k) => rows[j - k].wrapping_offset(k as isize * self.step),
            };
        }
        rows
    }

    /// Takes whole cache lines of rows, and returns where they end. It prefetches so far `ahead`.
    #[inline(always)]
    unsafe fn go_both_ways(&mut self, rows: &Span, ahead: isize) -> usize {
        let (mut i, mut x) = (rows.start, self.x.at(rows.start));
        while i + Self::LINE <= rows.end {
            let (here, next) = (self.rows(i, 1, 0), self.rows(i, 1, ahead));
            for j in 0..unrolled::<V>(Self::WIDTH) {
                prefetch(next[j]);
            }
            for v in 0..Self::LINE / V::LEN {
                self.rows_down::<V>(&here, v * V::LEN, i + v * V::LEN, Self::WIDTH);
            }
            for piece in 0..unrolled::<V>(4) {
                x = self.piece_across(&here, piece * V::PIECE, x);
            }
            i += Self::LINE;
        }
        i
    }

    /// Takes the first `width` columns down.
    #[inline(always)]
    unsafe fn go_down(&self, mut rows: Span, width: usize) {
        while rows.start + V::LEN <= rows.end {
            self.rows_down::<V>(&self.rows(rows.start, V::LEN, 0), 0, rows.start, width);
            rows.start += V::LEN;
        }
        for i in rows {
            self.rows_down::<T::One<V>>(&self.rows(i, 1, 0), 0, i, width);
            keep_scalar();
        }
    }

    /// One vector of rows from row i on, which is `offset` past those addresses.
    #[inline(always)]
    unsafe fn rows_down<W: Lanes<T>>(
        &self,
        rows: &Addresses<T>,
        offset: usize,
        i: usize,
        width: usize,
    ) {
        let mut sums = Sweep::<T, WAYS, MODE>::load::<W>(self.down, i);
        for j in 0..unrolled::<V>(width) {
            let a = W::load(rows[j].add(offset));
            Sweep::<T, WAYS, MODE>::add(&mut sums, a, self.down.conj, self.factors[j]);
        }
        Sweep::<T, WAYS, MODE>::store(self.down, i, sums);
    }

    #[inline(always)]
    unsafe fn go_across(&mut self, mut rows: Span) {
        let mut x = self.x.at(rows.start);
        while rows.start + V::PIECE <= rows.end {
            x = self.piece_across(&self.rows(rows.start, V::PIECE, 0), 0, x);
            rows.start += V::PIECE;
        }
        for i in rows {
            let row = self.rows(i, 1, 0);
            for v in 0..unrolled::<V>(Self::VECTORS) {
                let a = V::gather(
                    #[inline(always)]
                    |lane| *row[Self::column(v, lane)],
                );
                Sweep::<T, WAYS, MODE>::add(&mut self.sums[v], a, self.conj_across, *self.x.at(i));
            }
        }
    }

    /// The column whose sum is in this lane of this vector.
    #[inline(always)]
    fn column(v: usize, lane: usize) -> usize {
        v * V::LEN
            + if MODE == SOLVE_BACKWARDS {
                V::LEN - 1 - lane
            } else {
                lane
            }
    }

    /// The 16 bytes of rows that are `offset` past those addresses. It takes the address of their
    /// first x, and returns that of the next.
    #[inline(always)]
    unsafe fn piece_across(&mut self, rows: &Addresses<T>, offset: usize, x: *mut T) -> *mut T {
        let x = opaque(x);
        for v in 0..unrolled::<V>(Self::VECTORS) {
            let vectors = V::load_transposed(
                #[inline(always)]
                |lane| rows[Self::column(v, lane)].add(offset),
            );
            for k in 0..unrolled::<V>(V::PIECE) {
                let a = vectors[if MODE == SOLVE_BACKWARDS {
                    V::PIECE - 1 - k
                } else {
                    k
                }];
                let x = *x.offset(k as isize * self.x.step);
                Sweep::<T, WAYS, MODE>::add(&mut self.sums[v], a, self.conj_across, x);
            }
        }
        x.wrapping_offset(V::PIECE as isize * self.x.step)
    }
}
