//! Operations on vectors.

pub(crate) mod givens;
pub(crate) mod reductions;

use crate::kernel::elementwise::{Each, Scale, Step};
use crate::number::{Machine, Number};
use crate::system::threads;
use crate::view::{Span, Vector};

/// Each thread of an elementwise loop gets at least so many bytes of each vector.
const BYTES_A_THREAD: usize = 1 << 18;

/// Takes a step for each of n elements.
#[inline]
pub(crate) unsafe fn each<T: Number, S: Step<T> + Copy + Sync>(n: usize, step: S) {
    let machine = Machine::current();
    // An increment of 0 makes the steps depend on each other.
    let bytes = if step.is_dense() { size_of::<T>() } else { 0 };
    let threads = threads::worth(n * bytes, BYTES_A_THREAD);
    threads::split(threads, n, 64, &|span| machine.run(&Each(step, span)));
}

/// c = β·c, as a product starts. β = 0 reads nothing, and β = 1 touches nothing.
#[inline]
pub(crate) unsafe fn scale_output<T: Number>(machine: Machine, beta: T, c: Vector<T>, span: Span) {
    if beta == T::ZERO && c.step == 1 {
        c.at(span.start).write_bytes(0, span.len());
    } else if beta == T::ZERO {
        span.for_each(|i| *c.at(i) = T::ZERO);
    } else if beta != T::ONE {
        machine.run(&Each(Scale(beta, c), span));
    }
}
