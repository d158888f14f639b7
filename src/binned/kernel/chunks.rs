//! The loop that reads a block, makes its terms, and hands them to a [`Sink`]. The deposit and the
//! prescan are both this loop, with different sinks.
//!
//! One iteration reads a *chunk*: the words that make `N` vectors of terms for each of the two sets.
//!
//! ```text
//! for each chunk:                  # the last one is padded with zeros
//!     prefetch the words a few KiB ahead
//!     sink.take(terms of the chunk)
//! ```
//!
//! A sink may have a fast path that is right only for some terms. It is then offered the terms
//! first, `FAST_UNROLL` vectors a set at a time. When it declines, `take` gets those terms and as
//! many again, and then the fast path is tried once more.

use core::iter::Zip;
use core::mem;
use core::slice::ChunksExact;

use super::ahead::Ahead;
use super::terms::Terms;
use crate::float::Float;
use crate::simd::Lanes;
use crate::view::Matrix;

/// The vectors for each set in an iteration of the fast path.
pub(super) const FAST_UNROLL: usize = 4;

/// What the terms go into.
pub(super) trait Sink<V: Lanes> {
    /// Takes `N` vectors of terms for each of the two sets. Zeros may be padding.
    fn take<const N: usize>(&mut self, terms: [[V; 2]; N]);

    /// Whether to offer the terms to `try_fast_path` first.
    const HAS_FAST_PATH: bool = false;

    /// Takes the terms more quickly than `take`, or returns false, and must be given them again.
    #[inline(always)]
    fn try_fast_path(&mut self, _terms: [[V; 2]; FAST_UNROLL]) -> bool {
        false
    }
}

/// Operands of equal length, and how to make terms of them.
#[derive(Clone, Copy)]
pub(super) struct Source<'a, R, T> {
    pub(super) terms: T,
    pub(super) x: &'a [R],
    pub(super) y: &'a [R],
    /// The address past the slice that `x` was cut from, where prefetching stops.
    pub(super) end: usize,
    /// Whether y was read a moment ago, and so needs no prefetching.
    pub(super) y_is_cached: bool,
    /// Matrices whose first columns are `x` and `y`. Only the deposit reads their other columns.
    pub(super) matrices: Option<&'a [Matrix<'a, R>; 2]>,
}

impl<'a, R: Float, T: Terms<R>> Source<'a, R, T> {
    #[inline(always)]
    pub(super) fn new(terms: T, x: &'a [R], y: &'a [R]) -> Self {
        let end = x.as_ptr_range().end.addr();
        Self {
            terms,
            x,
            y,
            end,
            y_is_cached: false,
            matrices: None,
        }
    }

    /// All the columns of two matrices of one shape, which must be dense and not empty.
    #[inline(always)]
    pub(super) fn of_columns(terms: T, matrices: &'a [Matrix<'a, R>; 2], end: usize) -> Self {
        let (x, y) = (matrices[0].dense_column(0), matrices[1].dense_column(0));
        Self {
            terms,
            x,
            y,
            end,
            y_is_cached: false,
            matrices: Some(matrices),
        }
    }

    /// Column `j` of a source made by [`of_columns`](Self::of_columns), if it has one.
    #[inline(always)]
    pub(super) fn column(&self, j: usize) -> Option<Self> {
        let [x, y] = self.matrices.filter(|[x, _]| j < x.cols())?;
        let x = x.dense_column(j);
        let y = if T::READS_Y { y.dense_column(j) } else { x };
        Some(Self { x, y, ..*self })
    }

    #[inline(always)]
    pub(super) fn with_terms<U>(self, terms: U) -> Source<'a, R, U> {
        let Self {
            x,
            y,
            end,
            y_is_cached,
            matrices,
            ..
        } = self;
        Source {
            terms,
            x,
            y,
            end,
            y_is_cached,
            matrices,
        }
    }

    /// Takes off the first `len` words, or all if there are fewer.
    #[inline(always)]
    pub(super) fn split_off(&mut self, len: usize) -> Self {
        let len = len.min(self.x.len());
        let (x, y);
        (x, self.x) = self.x.split_at(len);
        (y, self.y) = if T::READS_Y {
            self.y.split_at(len)
        } else {
            (x, self.x)
        };
        Self { x, y, ..*self }
    }

    /// Each whole run of `len` words of x and of y.
    #[inline(always)]
    pub(super) fn chunks(self, len: usize) -> Zip<ChunksExact<'a, R>, ChunksExact<'a, R>> {
        self.x.chunks_exact(len).zip(self.y.chunks_exact(len))
    }

    /// The first `N` vectors of terms for each set.
    #[inline(always)]
    pub(super) fn terms<V: Lanes<Lane = R>, const N: usize>(self) -> [[V; 2]; N] {
        let mut terms = [[V::splat(R::ZERO); 2]; N];
        let (Self { x, y, .. }, inputs) = (self, T::LANE_MAP.inputs());
        for (i, sets) in terms.iter_mut().enumerate() {
            let (a, b) = (i * inputs * V::LEN, (i * inputs + inputs - 1) * V::LEN);
            *sets = [
                self.terms.make(0, V::load(&x[a..]), V::load(&y[a..])),
                self.terms.make(1, V::load(&x[b..]), V::load(&y[b..])),
            ];
        }
        terms
    }

    /// One vector of terms for each set, from too few words to fill them.
    #[inline(always)]
    pub(super) fn partial_terms<V: Lanes<Lane = R>>(mut self) -> [V; 2] {
        let first = self.split_off(V::LEN);
        let second = if T::LANE_MAP.inputs() == 2 {
            self
        } else {
            first
        };
        [
            self.terms
                .make(0, V::load_partial(first.x), V::load_partial(first.y)),
            self.terms
                .make(1, V::load_partial(second.x), V::load_partial(second.y)),
        ]
    }
}

/// Space for one chunk of x and one of y.
type Padding<V, const N: usize> = Option<[[[V; 2]; N]; 2]>;

/// A source cut into chunks, each giving `N` vectors of terms to each set.
///
/// Words left over are copied and padded with zeros to a whole chunk. So no kernel needs a
/// copy of its loop for them, which keeps the crate quick to compile.
pub(super) struct Chunks<'a, V: Lanes, T, const N: usize> {
    rest: Source<'a, V::Lane, T>,
    last: [&'a [V::Lane]; 2],
}

impl<'a, R: Float, V: Lanes<Lane = R>, T: Terms<R>, const N: usize> Chunks<'a, V, T, N> {
    const WORDS: usize = N * T::LANE_MAP.inputs() * V::LEN;

    /// `source` must not be empty.
    #[inline(always)]
    pub(super) fn new(mut source: Source<'a, R, T>, padding: &'a mut Padding<V, N>) -> Self {
        let mut rest = source.split_off(source.x.len() / Self::WORDS * Self::WORDS);
        let mut last: [&[R]; 2] = [&[]; 2];
        if !source.x.is_empty() {
            let [x, y] = padding.insert([[[V::splat(R::ZERO); 2]; N]; 2]);
            let x = Self::pad(source.x, x);
            last = [x; 2];
            if T::READS_Y {
                last[1] = Self::pad(source.y, y);
            }
            if rest.x.is_empty() {
                [rest.x, rest.y] = mem::take(&mut last);
            }
        }
        Self { rest, last }
    }

    #[inline(always)]
    fn pad(words: &[R], buffer: &'a mut [[V; 2]; N]) -> &'a [R] {
        let buffer = V::flatten(buffer.as_flattened_mut());
        if V::MASKED_LOADS {
            // Whole vectors, because a vector load stalls on several smaller stores.
            for (words, buffer) in words.chunks(V::LEN).zip(buffer.chunks_exact_mut(V::LEN)) {
                V::load_partial(words).store(buffer);
            }
        } else {
            buffer[..words.len()].copy_from_slice(words);
        }
        &buffer[..Self::WORDS]
    }

    /// Feeds `sink` the first and the last whole chunk, without using them up.
    #[inline(always)]
    pub(super) fn sample(&self, sink: &mut impl Sink<V>) {
        let Source { x, y, .. } = self.rest;
        let mut at = 0;
        loop {
            sink.take(self.terms::<N>(&x[at..][..Self::WORDS], &y[at..][..Self::WORDS]));
            if at == x.len() - Self::WORDS {
                break;
            }
            at = x.len() - Self::WORDS;
        }
    }

    /// Feeds `sink` up to `words` words, a whole number of chunks, and says whether any are left.
    #[inline(always)]
    pub(super) fn feed<S: Sink<V>>(&mut self, words: usize, sink: &mut S) -> bool {
        let fast_chunk = Self::WORDS / N * FAST_UNROLL;
        let Source {
            end, y_is_cached, ..
        } = self.rest;
        let ahead = Ahead::new::<V>(end, T::READS_Y, y_is_cached);
        let mut todo = self.rest.split_off(words);
        while !todo.x.is_empty() {
            let mut declined = usize::MAX;
            if S::HAS_FAST_PATH {
                let mut taken = 0;
                for (x, y) in todo.chunks(fast_chunk) {
                    ahead.prefetch(x, y, T::READS_Y);
                    if !sink.try_fast_path(self.terms(x, y)) {
                        break;
                    }
                    taken += fast_chunk;
                }
                todo.split_off(taken);
                // Twice what was declined, so that data that always is pays for half the tests.
                declined = 2 * fast_chunk;
            }
            for (x, y) in todo.split_off(declined).chunks(Self::WORDS) {
                ahead.prefetch(x, y, T::READS_Y);
                sink.take(self.terms::<N>(x, y));
            }
        }
        if self.rest.x.is_empty() {
            [self.rest.x, self.rest.y] = mem::take(&mut self.last);
        }
        !self.rest.x.is_empty()
    }

    #[inline(always)]
    fn terms<const M: usize>(&self, x: &[R], y: &[R]) -> [[V; 2]; M] {
        Source { x, y, ..self.rest }.terms()
    }
}
