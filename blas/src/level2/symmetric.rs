//! symv, hemv and their banded and packed kin, which read each stored element once.
//!
//! The stored side is cut into squares of one block. A square gives one block's sums to the outputs
//! of its rows, and its mirror image gives another's to those of its columns. Taken column by
//! column, the squares give every output its blocks in order. Threads take them in any order, and
//! keep all the sums until the end. So does a matrix that comes from memory, which is read a group
//! of whole columns at a time.

use super::{BYTES_A_THREAD, Operand};
use crate::kernel::elementwise::Each;
use crate::kernel::epilogue::{Epilogue, Fold, StoredSums};
use crate::kernel::sweep::{BOTH, Diagonal, MOST_COLUMNS, SUM, Sweep, Way, group};
use crate::level1::scale_output;
use crate::number::{BLOCK, Machine, Number};
use crate::system::scratch::Stack;
use crate::system::threads;
use crate::view::{Span, Vector, blocks, pieces};

/// A block's outputs, and what a last group may overrun them by.
const ROOM: usize = BLOCK + MOST_COLUMNS;

/// A triangle of this size is unlikely to be in a cache.
const STREAMED_BYTES: usize = 1 << 24;

/// y = α·A·x + β·y, for an A of order n.
pub(crate) unsafe fn multiply_symmetric<T: Number>(
    a: &Operand<T>,
    n: usize,
    Epilogue { alpha, beta }: Epilogue<T>,
    x: Vector<T>,
    y: Vector<T>,
) {
    let machine = Machine::current();
    scale_output(machine, beta, y, 0..n);
    if alpha == T::ZERO {
        return;
    }
    let product = Product {
        machine,
        a,
        n,
        alpha,
        x,
        y,
    };
    let is_dense = n > BLOCK && a.stored.band.width(n) == n;
    let bytes = usize::from(is_dense) * n * n / 2 * size_of::<T>();
    let threads = threads::worth(bytes, BYTES_A_THREAD);
    let is_streamed = bytes >= STREAMED_BYTES;
    if threads == 1 && !is_streamed || product.in_any_order(threads, is_streamed).is_none() {
        product.alone();
    }
}

struct Product<'a, T> {
    machine: Machine,
    a: &'a Operand<T>,
    n: usize,
    alpha: T,
    x: Vector<T>,
    y: Vector<T>,
}

impl<T: Number> Product<'_, T> {
    unsafe fn alone(&self) {
        let (band, all) = (self.a.stored.band, 0..self.n);
        let mut stacks = [const { Stack::<{ 2 * ROOM * 16 }>::new() }; 2];
        let places = stacks.each_mut().map(Stack::start);
        for columns in blocks(&all, BLOCK) {
            for rows in blocks(&band.rows_of_any(&columns, &all), BLOCK) {
                let columns = band.transposed().rows_of_any(&rows, &columns);
                let sums = Self::zeroed(&rows, &columns, places);
                self.sweep(&rows, &columns, sums);
                self.fold(sums[0], &rows);
                if rows != columns {
                    self.fold(sums[1], &columns);
                }
            }
        }
    }

    /// For a whole triangle. It does nothing if there is no memory for the sums.
    unsafe fn in_any_order(&self, threads: usize, is_streamed: bool) -> Option<()> {
        let (count, room) = (self.n.div_ceil(BLOCK), ROOM * T::PARTS);
        let mut memory = Vec::<T>::new();
        memory.try_reserve_exact(count * count * room).ok()?;
        let memory = Vector::placed(0, memory.as_mut_ptr());
        let place = |outputs: usize, terms: usize| memory.at((outputs * count + terms) * room);
        let block = |index: usize| index * BLOCK..self.n.min((index + 1) * BLOCK);
        let is_lower = self.a.side?.0;
        let sums = |i: usize, j: usize| StoredSums::new(place(i, j), i * BLOCK, ROOM);
        // Some squares of one column of them.
        let add = |squares: Span, j: usize, at_a_time: usize| {
            for i in squares.clone() {
                Self::zeroed(&block(i), &block(j), [place(i, j), place(j, i)]);
            }
            for columns in pieces(&block(j), at_a_time) {
                for i in squares.clone() {
                    self.sweep(&block(i), &columns, [sums(i, j), sums(j, i)]);
                }
            }
        };
        // Either way, the longest tasks come first.
        if is_streamed {
            let group = group::<T>(BOTH, self.machine.lanes::<T>());
            threads::share(threads, count, &|task| match is_lower {
                true => add(task..count, task, group),
                false => add(0..count - task, count - 1 - task, group),
            });
        } else {
            threads::share(threads, count * count, &|task| {
                let (first, second) = (task % count, task % count + count - 1 - task / count);
                let (i, j) = if is_lower {
                    (second, first)
                } else {
                    (first, second)
                };
                if second < count {
                    add(i..i + 1, j, BLOCK);
                }
            });
        }
        for (i, j) in (0..count).flat_map(|i| (0..count).map(move |j| (i, j))) {
            self.fold(sums(i, j), &block(i));
        }
        Some(())
    }

    /// The sums of a square's rows and of its columns, which on the diagonal are the same.
    unsafe fn zeroed(rows: &Span, columns: &Span, places: [*mut T; 2]) -> [StoredSums<T>; 2] {
        let zeroed = |place: *mut T, outputs: &Span| {
            for part in 0..T::PARTS {
                let len = outputs.len() + MOST_COLUMNS;
                place.add(part * ROOM).write_bytes(0, len);
            }
            StoredSums::new(place, outputs.start, ROOM)
        };
        let down = zeroed(places[0], rows);
        [
            down,
            if rows == columns {
                down
            } else {
                zeroed(places[1], columns)
            },
        ]
    }

    unsafe fn sweep(&self, rows: &Span, columns: &Span, [down, across]: [StoredSums<T>; 2]) {
        let Operand { side, conj, .. } = *self.a;
        let is_hermitian = matches!(side, Some((_, Diagonal::Real)));
        self.machine.run(&Sweep::<T, BOTH, SUM> {
            a: self.a.stored,
            side,
            x: self.x,
            down: Way { sums: down, conj },
            across: Way {
                sums: across,
                conj: conj != is_hermitian,
            },
            rows: rows.clone(),
            columns: columns.clone(),
        });
    }

    unsafe fn fold(&self, sums: StoredSums<T>, outputs: &Span) {
        let (epilogue, c) = (Epilogue::adding(self.alpha), self.y);
        let fold = Fold { epilogue, sums, c };
        self.machine.run(&Each(fold, outputs.clone()));
    }
}
