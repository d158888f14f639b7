//! trsv and its banded and packed kin.

use super::Operand;
use crate::kernel::epilogue::StoredSums;
use crate::kernel::sweep::{ACROSS, DOWN, MOST_COLUMNS, Mode, SOLVE, SOLVE_BACKWARDS, Sweep, Way};
use crate::number::{Machine, Number};
use crate::system::scratch::Stack;
use crate::view::{Span, Vector, pieces};

/// The unknowns that are solved at one time, in a copy with no gaps.
const PIECE_BYTES: usize = 1 << 14;

/// What a last group may overrun them by, at either end.
const MARGIN_BYTES: usize = MOST_COLUMNS * 16;

/// Replaces x with the solution of A·y = x, for a triangle of order n.
pub(crate) unsafe fn solve<T: Number>(a: &Operand<T>, n: usize, x: Vector<T>) {
    if a.is_lower() {
        return solve_lower::<T, SOLVE>(a, n, x);
    }
    let reversed = Operand {
        stored: a.stored.reversed(n),
        side: a.side.map(|(lower, diagonal)| (!lower, diagonal)),
        ..*a
    };
    solve_lower::<T, SOLVE_BACKWARDS>(&reversed, n, x.reversed(n));
}

unsafe fn solve_lower<T: Number, const MODE: Mode>(a: &Operand<T>, n: usize, x: Vector<T>) {
    let mut stack = Stack::<{ PIECE_BYTES + 2 * MARGIN_BYTES }>::new();
    let (machine, margin) = (Machine::current(), MARGIN_BYTES / size_of::<T>());
    for unknowns in pieces(&(0..n), PIECE_BYTES / size_of::<T>()) {
        let memory = stack.start::<T>();
        memory.write_bytes(0, unknowns.len() + 2 * margin);
        let copy = match MODE {
            SOLVE => Vector::placed(unknowns.start, memory.add(margin)),
            _ => Vector::placed(0, memory.add(margin)).reversed(unknowns.end),
        };
        x.copy_to(copy, &unknowns);
        let way = Way {
            sums: StoredSums::new(copy.first, 0, 0),
            conj: a.conj,
        };
        let subtract = |x: Vector<T>, terms: Span| match a.transposed {
            true => machine.run(&Sweep::<T, ACROSS, MODE> {
                a: a.stored,
                side: a.side,
                x,
                down: way,
                across: way,
                rows: terms,
                columns: unknowns.clone(),
            }),
            false => machine.run(&Sweep::<T, DOWN, MODE> {
                a: a.stored,
                side: a.side,
                x,
                down: way,
                across: way,
                rows: unknowns.clone(),
                columns: terms,
            }),
        };
        let solved = 0..unknowns.start;
        if !solved.is_empty() {
            subtract(x, a.band().transposed().rows_of_any(&unknowns, &solved));
        }
        subtract(copy, unknowns.clone());
        copy.copy_to(x, &unknowns);
    }
}
