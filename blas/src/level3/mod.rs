//! Operations on matrices. All of them run through the loops of `driver`.

mod driver;

mod product;
mod triangular;

pub(crate) use product::Product;
pub(crate) use triangular::Triangular;

/// Each thread gets at least so many multiply-adds of doubles, which take some 20 µs.
const WORK_A_THREAD: usize = 1 << 19;

/// Up to so many, the stack is scratch enough.
const SMALL_WORK: usize = 1 << 17;

/// The cost of a product of these dimensions, in multiply-adds of doubles.
#[inline(always)]
fn work<T: crate::number::Number>([m, n, k]: [usize; 3]) -> usize {
    (m * n).saturating_mul(k * T::PARTS * size_of::<T>()) / 8
}
