//! gemv, trmv and their banded and packed kin.

use super::{BYTES_A_THREAD, Operand};
use crate::kernel::elementwise::for_each;
use crate::kernel::epilogue::{Epilogue, Fold, StoredSums};
use crate::kernel::sweep::{ACROSS, DOWN, SUM, Sweep, Way, Ways, group};
use crate::level1::scale_output;
use crate::number::{BLOCK, Kernel, Lanes, Machine, Number, Sums};
use crate::system::scratch::Stack;
use crate::system::threads;
use crate::view::{Span, Vector, blocks, pieces};

/// The sums that go down the columns at one time. They stay in the first-level cache.
const SUMS_BYTES: usize = 1 << 14;

/// The results that wait to replace their operands.
const RESULTS_BYTES: usize = 1 << 13;

/// y = α·A·x + β·y, for an A of m rows and n columns.
pub(crate) unsafe fn multiply<T: Number>(
    a: &Operand<T>,
    [m, n]: [usize; 2],
    Epilogue { alpha, beta }: Epilogue<T>,
    x: Vector<T>,
    y: Vector<T>,
) {
    let machine = Machine::current();
    let bytes = m * a.band().width(n) * size_of::<T>();
    let threads = threads::worth(bytes, BYTES_A_THREAD);
    threads::split(threads, m, 16, &|outputs| {
        scale_output(machine, beta, y, outputs.clone());
        if alpha != T::ZERO {
            add(machine, a, alpha, x, y, outputs, n);
        }
    });
}

/// x = A·x, for a triangle of order n.
pub(crate) unsafe fn multiply_in_place<T: Number>(a: &Operand<T>, n: usize, x: Vector<T>) {
    let (machine, mut stack) = (Machine::current(), Stack::<RESULTS_BYTES>::new());
    for piece in pieces(&(0..n), RESULTS_BYTES / size_of::<T>()) {
        // A row of a lower triangle needs the elements before it, so those are replaced last.
        let outputs = match a.is_lower() {
            true => n - piece.end..n - piece.start,
            false => piece,
        };
        let results = Vector::placed(outputs.start, stack.start());
        scale_output(machine, T::ZERO, results, outputs.clone());
        add(machine, a, T::ONE, x, results, outputs.clone(), n);
        results.copy_to(x, &outputs);
    }
}

#[inline(always)]
unsafe fn add<T: Number>(
    machine: Machine,
    a: &Operand<T>,
    alpha: T,
    x: Vector<T>,
    y: Vector<T>,
    outputs: Span,
    terms: usize,
) {
    let product = Product {
        a,
        alpha,
        x,
        y,
        outputs,
        terms,
    };
    match a.transposed {
        true => machine.run(&Blocks::<T, ACROSS>(product)),
        false => machine.run(&Blocks::<T, DOWN>(product)),
    }
}

struct Product<'a, T> {
    a: &'a Operand<T>,
    alpha: T,
    x: Vector<T>,
    y: Vector<T>,
    outputs: Span,
    terms: usize,
}

/// Sweeps each block of terms, and adds its sums to y.
struct Blocks<'a, T, const WAYS: Ways>(Product<'a, T>);

impl<T: Number, const WAYS: Ways> Kernel<T> for Blocks<'_, T, WAYS> {
    #[inline(always)]
    unsafe fn run<V: Lanes<T>>(&self) {
        let (product, a, band) = (&self.0, self.0.a, self.0.a.band());
        let mut stack = Stack::<SUMS_BYTES>::new();
        let (group, room) = (
            group::<T>(WAYS, V::LEN),
            SUMS_BYTES / size_of::<T>() / T::PARTS,
        );
        let at_a_time = match WAYS {
            DOWN => room,
            // One group runs to the end of its columns, so that memory is read in order.
            _ if product.terms > BLOCK => group,
            _ => room / group * group,
        };
        for outputs in pieces(&product.outputs, at_a_time) {
            let terms = band.transposed().rows_of_any(&outputs, &(0..product.terms));
            for terms in blocks(&terms, BLOCK) {
                let outputs = band.rows_of_any(&terms, &outputs);
                let sums = StoredSums::new(stack.start(), outputs.start, room);
                let (rows, columns, zeroed) = match WAYS {
                    ACROSS => (
                        terms,
                        outputs.clone(),
                        outputs.len().next_multiple_of(group),
                    ),
                    _ => (outputs.clone(), terms, outputs.len()),
                };
                for v in 0..zeroed.div_ceil(V::LEN) {
                    sums.store(outputs.start + v * V::LEN, Sums::<V>::zero::<T>(), true);
                }
                let way = Way { sums, conj: a.conj };
                Sweep::<T, WAYS, SUM> {
                    a: a.stored,
                    side: a.side,
                    x: product.x,
                    down: way,
                    across: way,
                    rows,
                    columns,
                }
                .run::<V>();
                let fold = Fold {
                    epilogue: Epilogue::adding(product.alpha),
                    sums,
                    c: product.y,
                };
                for_each::<T, V>(&fold, &outputs);
            }
        }
    }
}
