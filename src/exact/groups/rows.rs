//! Reading the rows of a request as blocks of terms, each with the index of its entry.
//!
//! Element j of a row with the key k belongs to entry k·width + j. Long rows are read one after
//! another. Short ones, and those of a column-major array, are read a column at a time.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem::MaybeUninit;
use core::ops::Range;

use smallvec::SmallVec;

use super::keys::{Found, Keys};
use crate::exact::request::{MAX_STREAMS, MAX_SUMMANDS, Request, Statistic, Summand};
use crate::memory;
use crate::simd::prefetch;
use crate::threads::pieces;
use crate::view::{PerAxis, element_count};
use crate::walk::{Block, Nest, Offsets, Operands, Reader, Stream, X};

/// The most terms in a block. A reader gives this many in one piece, so they line up with their keys.
pub(super) const BLOCK: usize = Reader::<f64, MAX_STREAMS>::CAPACITY / 2;

/// Rows of fewer elements than this are read a column at a time.
pub(crate) const SHORT_ROW: usize = 16;

/// About this many elements are read between two chances to stop.
const BETWEEN_STOPS: usize = 1 << 20;

/// Terms, of which number i belongs to the entry `offset + indices[i]`.
pub(crate) struct KeyedBlock<'a> {
    pub(crate) offset: usize,
    pub(crate) indices: &'a [usize],
    pub(crate) block: Block<'a, &'a [f64], MAX_STREAMS>,
}

/// A request by groups, of which all but the keys' values have been checked.
pub(crate) struct Rows<'a> {
    pub(crate) request: &'a Request<'a>,
    pub(crate) keys: &'a Keys<'a>,
    pub(crate) statistic: Statistic,
    pub(crate) recipe: SmallVec<[Summand; MAX_SUMMANDS]>,
    /// The elements in a row.
    pub(crate) width: usize,
    operands: Operands<'a>,
    streams: SmallVec<[Stream; MAX_STREAMS]>,
    /// The loops over the rows, over one row, and over both, all in row-major order.
    down: Nest,
    across: Nest,
    all: Nest,
    by_columns: bool,
}

impl Keys<'_> {
    /// The shape of the results: that of the data, with the groups in place of its first axis.
    ///
    /// # Errors
    ///
    /// Unless there is one key for each row, or if no array can have that shape.
    pub fn output_shape(&self, request: &Request<'_>) -> Result<Vec<usize>, String> {
        let mut shape = request.shape().to_vec();
        if shape.first() != Some(&self.len()) {
            let len = self.len();
            return Err(format!(
                "there are {len} keys, but the data's shape {shape:?} does not begin with {len}"
            ));
        }
        shape[0] = self.groups;
        match element_count(&shape) {
            Some(_) => Ok(shape),
            None => Err(no_memory(&shape)),
        }
    }
}

/// The message for a Rust program that lacks memory. A binding's call unwinds instead.
pub(crate) fn no_memory(shape: &[usize]) -> String {
    memory::unwind();
    format!("there is no memory for groups of the shape {shape:?}")
}

impl<'a> Rows<'a> {
    /// [`Keys::output_shape`] must have passed them.
    pub(crate) fn new(
        request: &'a Request<'a>,
        keys: &'a Keys<'a>,
        statistic: Statistic,
    ) -> Result<Self, String> {
        request.check(statistic)?;
        request.check_weights(statistic, |axis| axis == 0)?;
        assert_eq!(request.shape()[0], keys.len());
        let operands = request.operands();
        let axes: PerAxis<_> = operands.axes().rev().collect();
        let (row, first) = axes.split_at(axes.len() - 1);
        let [down, across, all] =
            [first, row, &axes].map(|axes| Nest::in_order(axes.iter().copied()));
        let distance = |nest: &Nest| nest.axis(0).strides[X].unsigned_abs().wrapping_sub(1);
        let is_tall = keys.len() >= SHORT_ROW;
        Ok(Self {
            request,
            keys,
            statistic,
            recipe: request.recipe(statistic),
            width: across.len(),
            streams: request.streams(statistic),
            by_columns: across.len() == 1
                || is_tall
                    && (across.axis(0).len < SHORT_ROW || distance(&down) < distance(&across)),
            operands,
            down,
            across,
            all,
        })
    }

    /// Visits the entries of each row's group. The keys must have been checked.
    pub(crate) fn for_touched(&self, visit: &mut dyn FnMut(Range<usize>)) {
        let mut buffer = [0; 64];
        for rows in pieces(0..self.keys.len(), buffer.len()) {
            let keys = self.keys.load(rows.start, &mut buffer[..rows.len()]).0;
            for &key in keys.iter().filter(|&&key| key < self.keys.groups as u64) {
                let start = key as usize * self.width;
                visit(start..start + self.width);
            }
        }
    }

    /// The number of entries in all groups.
    pub(crate) fn entries(&self) -> usize {
        self.keys.groups * self.width
    }

    pub(crate) fn entries_of(&self, groups: &Range<usize>) -> Range<usize> {
        groups.start * self.width..groups.end * self.width
    }

    /// A range of entries in pieces, between which the call may be stopped.
    pub(crate) fn until_stopped(
        &self,
        entries: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        pieces(entries, 1 << 16).take_while(|_| !self.request.is_stopped())
    }

    /// The number of elements in all rows.
    pub(crate) fn terms(&self) -> usize {
        self.keys.len() * self.width
    }

    /// Gives `take` the terms of those of `rows` whose keys are in `groups`, with entries counted
    /// from the first of those groups. Says false, and ends early, if any key is invalid.
    pub(crate) fn read(
        &self,
        rows: Range<usize>,
        groups: Range<usize>,
        take: &mut dyn FnMut(KeyedBlock<'_>),
    ) -> bool {
        let mut reader = Reader::new(&self.operands, &self.streams);
        let mut until_stop = BETWEEN_STOPS;
        let mut is_stopped = |terms: usize| {
            until_stop = until_stop.checked_sub(terms).unwrap_or(BETWEEN_STOPS);
            until_stop == BETWEEN_STOPS && self.request.is_stopped()
        };
        let mut keys = [MaybeUninit::uninit(); BLOCK];
        let mut chosen = [MaybeUninit::uninit(); BLOCK];
        let [mut starts, mut indices] = [[MaybeUninit::uninit(); BLOCK]; 2];
        let most = rows.len().min(BLOCK);
        let (keys, chosen) = (zeros(&mut keys, most), zeros(&mut chosen, most));
        let starts = zeros(&mut starts, most);
        let width = if self.by_columns { 0 } else { self.width };
        let indices = zeros(&mut indices, most * width);

        for rows in pieces(rows, BLOCK) {
            let (keys, found) = self.keys.load(rows.start, &mut keys[..rows.len()]);
            let is_all = found == Found::Valid && groups.len() == self.keys.groups;
            let starts = match as_indices(keys) {
                _ if found == Found::Invalid => return false,
                Some(indices) if is_all && self.width == 1 => indices,
                _ if is_all => {
                    for (start, &key) in starts.iter_mut().zip(keys) {
                        *start = key as usize * self.width;
                    }
                    &starts[..keys.len()]
                }
                _ => {
                    let count = choose(keys, &groups, starts, chosen);
                    if self.width != 1 {
                        (starts[..count].iter_mut()).for_each(|start| *start *= self.width);
                    }
                    &starts[..count]
                }
            };
            let count = starts.len();
            let chosen = (count < rows.len()).then_some(&chosen[..count]);
            if is_stopped(rows.len()) {
                break;
            } else if count == 0 {
                continue;
            }
            if self.by_columns {
                for (offset, origin) in self.across.each(0..self.width).enumerate() {
                    let mut take = |block: Block<'_, &[f64], MAX_STREAMS>| {
                        take(KeyedBlock {
                            offset,
                            indices: starts,
                            block,
                        });
                    };
                    read(
                        &mut reader,
                        origin,
                        &self.down,
                        rows.clone(),
                        &mut |block| match chosen {
                            Some(chosen) => gather(&block, chosen, &mut take),
                            None => take(block),
                        },
                    );
                    if is_stopped(rows.len()) {
                        return true;
                    }
                }
                continue;
            }
            let mut done = 0;
            while done < count {
                // Rows that follow each other are read together.
                let (skip, len) = chosen.map_or((0, count), |chosen| {
                    let (first, left) = (chosen[done], chosen[done..].iter());
                    let run = left.zip(first..).take_while(|(a, b)| *a == b);
                    (usize::from(first), run.count())
                });
                let first = (rows.start + skip) * self.width;
                for terms in pieces(0..len * self.width, BLOCK) {
                    let indices = &mut indices[..terms.len()];
                    number(&starts[done..], self.width, terms.start, indices);
                    let range = first + terms.start..first + terms.end;
                    read(&mut reader, [0; _], &self.all, range, &mut |block| {
                        take(KeyedBlock {
                            offset: 0,
                            indices,
                            block,
                        });
                    });
                    if is_stopped(terms.len()) {
                        return true;
                    }
                }
                done += len;
            }
        }
        true
    }
}

/// The same words, on a machine whose indices have 64 bits.
#[inline(always)]
#[expect(unsafe_code)]
fn as_indices(keys: &[u64]) -> Option<&[usize]> {
    // SAFETY: the two types then have the same layout and values.
    (usize::BITS == 64)
        .then(|| unsafe { core::slice::from_raw_parts(keys.as_ptr().cast(), keys.len()) })
}

/// Up to `len` zeros. A short call pays only for the part of a buffer that it uses.
#[inline(always)]
#[expect(unsafe_code)]
fn zeros<T: Copy + Default>(buffer: &mut [MaybeUninit<T>; BLOCK], len: usize) -> &mut [T] {
    let slots = &mut buffer[..len.min(BLOCK)];
    slots.fill(MaybeUninit::new(T::default()));
    // SAFETY: they were just written.
    unsafe { core::slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), slots.len()) }
}

/// Gives `take` a range of the iterations of one of the nests of [`Rows`], as one block.
#[inline(always)]
#[expect(unsafe_code)]
fn read(
    reader: &mut Reader<'_, f64, MAX_STREAMS>,
    origin: Offsets,
    nest: &Nest,
    range: Range<usize>,
    take: &mut dyn FnMut(Block<'_, &[f64], MAX_STREAMS>),
) {
    let len = range.len();
    // SAFETY: the nests are over the axes of operands whose shapes have been checked, and each
    // row that is read has a key.
    unsafe {
        reader.read(origin, nest, range, &mut |block| {
            assert_eq!(block.len, len);
            take(block);
        });
    }
}

/// Lists the keys that are in `groups`, counted from its start, and their places. Says how many.
fn choose(keys: &[u64], groups: &Range<usize>, found: &mut [usize], places: &mut [u16]) -> usize {
    let (mut count, start, len) = (0, groups.start as u64, groups.len() as u64);
    // There is no branch on the key, which would be mispredicted.
    let mut note = |key: u64, place: usize| {
        let key = key.wrapping_sub(start);
        (found[count], places[count]) = (key as usize, place as u16);
        count += usize::from(key < len);
    };
    let (lines, rest) = keys.as_chunks::<8>();
    for (i, line) in lines.iter().enumerate() {
        prefetch(line, 8 * BLOCK);
        (0..8).for_each(|j| note(line[j], 8 * i + j));
    }
    for (j, &key) in rest.iter().enumerate() {
        note(key, 8 * lines.len() + j);
    }
    count
}

/// Gives `take` the elements of a block that are at these places.
pub(super) fn gather(
    block: &Block<'_, &[f64], MAX_STREAMS>,
    places: &[u16],
    take: &mut dyn FnMut(Block<'_, &[f64], MAX_STREAMS>),
) {
    #[inline(always)]
    fn pick<'a, T: Copy + Default>(
        from: &[T],
        places: &[u16],
        buffer: &'a mut [MaybeUninit<T>; BLOCK],
    ) -> &'a [T] {
        let picked = zeros(buffer, places.len().min(from.len()));
        for (slot, &place) in picked.iter_mut().zip(places) {
            prefetch(from, (usize::from(place) + BLOCK) * size_of::<T>());
            *slot = from[usize::from(place)];
        }
        picked
    }

    let mut buffers = [[MaybeUninit::uninit(); BLOCK]; MAX_STREAMS];
    let (mut flags, mut streams) = ([MaybeUninit::uninit(); BLOCK], block.streams);
    for (stream, buffer) in streams.iter_mut().zip(&mut buffers) {
        *stream = pick(stream, places, buffer);
    }
    take(Block {
        streams,
        kept: block.kept.map(|kept| pick(kept, places, &mut flags)),
        len: places.len(),
    });
}

/// Fills `indices` with the entries of rows whose first entries are `starts`, from element `skip`.
fn number(starts: &[usize], width: usize, skip: usize, mut indices: &mut [usize]) {
    let (mut row, mut column) = (skip / width, skip % width);
    while !indices.is_empty() {
        let (run, rest) = indices.split_at_mut(indices.len().min(width - column));
        let first = starts[row] + column;
        for (i, index) in run.iter_mut().enumerate() {
            *index = first + i;
        }
        (row, column, indices) = (row + 1, 0, rest);
    }
}
