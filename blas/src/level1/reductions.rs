//! Dot products and norms, which the exact family rounds correctly, and the largest element.

use std::cell::Cell;

use reproblas::exact::__engine::{Format, Numbers, Request, Statistic};
use reproblas::{Exact, NdView};

use crate::number::{Kernel, Lanes, Machine, Number, Real};
use crate::system::threads;
use crate::view::{Vector, pieces};

/// The exact family gives no thread less.
const BYTES_A_THREAD: usize = 1 << 21;

fn format<T: Number>() -> Format {
    match size_of::<T::Real>() {
        4 => Format::F32,
        _ => Format::F64,
    }
}

/// A statistic of n elements, or pairs of them, rounded once to an `O`.
pub(crate) unsafe fn reduce<T: Number, O: Number>(
    statistic: Statistic,
    n: usize,
    x: Vector<T>,
    y: Option<Vector<T>>,
) -> O {
    // The exact family would panic at a mistyped `REPROBLAS_SIMD`.
    Machine::current();
    let numbers = |x: Vector<T>| {
        let view = NdView::from_raw_parts(x.first, &[n], &[x.step]);
        Numbers::new(view, format::<T>(), T::COMPLEX)
    };
    let mut request = Request::new(numbers(x));
    request.y = y.map(numbers);
    request.parallel = threads::worth(n * size_of::<T>(), BYTES_A_THREAD) > 1;
    let mut result = O::ZERO;
    let bytes = std::slice::from_raw_parts_mut((&raw mut result).cast(), size_of::<O>());
    let checked = request.run(statistic, format::<O>(), bytes);
    checked.expect("the vectors have one length");
    result
}

/// `addend` and a dot product, rounded once.
pub(crate) unsafe fn dot_plus(n: usize, x: Vector<f32>, y: Vector<f32>, addend: f32) -> f32 {
    Machine::current();
    let view = |x: Vector<f32>| reproblas::Vector::from_raw_parts(x.first, n, x.step);
    let mut total = Exact::ZERO;
    total += addend;
    if n > 0 {
        total.add_dot(&view(x), &view(y));
    }
    total.value()
}

/// The index of the first element whose size is NaN, or else of the first of the largest.
pub(crate) unsafe fn largest<T: Number>(n: usize, x: Vector<T>) -> usize {
    let search = Largest {
        n,
        x,
        found: Cell::new(0),
    };
    Machine::current().run(&search);
    search.found.get()
}

struct Largest<T> {
    n: usize,
    x: Vector<T>,
    found: Cell<usize>,
}

impl<T: Number> Kernel<T> for Largest<T> {
    /// Vectors only rule runs out. Few runs have an element that beats all before it.
    #[inline(always)]
    unsafe fn run<V: Lanes<T>>(&self) {
        let (x, mut best) = (self.x, T::Real::ZERO);
        let magnitude = V::splat(T::Real::with_bits(!(-T::Real::ZERO).bits()));
        for run in pieces(&(0..self.n), 4 * V::LEN) {
            if x.step == 1 && run.len() == 4 * V::LEN {
                // The next float, so that a tie is below it. Nothing is below what follows Inf.
                let bound = V::splat(T::Real::with_bits(best.bits() + 1));
                let mut are_smaller = true;
                for v in 0..4 {
                    let mut size = V::load(x.at(run.start).add(v * V::LEN)).and(magnitude);
                    if T::COMPLEX {
                        size = size.plus(size.swap_pairs());
                    }
                    are_smaller &= size.all_below(bound);
                }
                if are_smaller {
                    continue;
                }
            }
            for i in run {
                let size = (*x.at(i)).abs1();
                if size.is_nan() {
                    return self.found.set(i);
                } else if size > best {
                    best = size;
                    self.found.set(i);
                }
            }
        }
    }
}
