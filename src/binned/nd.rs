//! Summing ndarray's arrays of any dimension and layout.

use ndarray::{ArrayRef, ArrayView, Axis, Dimension};

use super::Binned;
use crate::scalar::Scalar;

/// Shorter rows are quicker to copy into a buffer than to sum one by one.
const LONG_ROW: usize = 64;

/// The same elements, with the axes ordered so that the last one moves least in memory.
fn in_memory_order<T, D: Dimension>(x: &ArrayRef<T, D>) -> ArrayView<'_, T, D> {
    let mut x = x.view();
    let step = |x: &ArrayView<'_, T, D>, axis: usize| match x.shape()[axis] {
        1 => usize::MAX,
        _ => x.strides()[axis].unsigned_abs(),
    };
    for axis in 0..x.ndim() {
        if let Some(widest) = (axis..x.ndim()).max_by_key(|&other| step(&x, other)) {
            x.swap_axes(axis, widest);
        }
    }
    x
}

impl<T: Scalar, const K: usize> Binned<T, K> {
    /// Adds every element of an array or view, whatever its dimension and layout.
    pub fn add_sum_nd<D: Dimension>(&mut self, x: &ArrayRef<T, D>) {
        if let Some(elements) = x.as_slice_memory_order() {
            return self.add_sum(elements);
        }
        let mut x = in_memory_order(x);
        if let Some(last) = x.ndim().checked_sub(1) {
            // Rows that follow each other evenly become one longer row.
            for axis in (0..last).rev() {
                x.merge_axes(Axis(axis), Axis(last));
            }
        }
        if x.shape().last().is_some_and(|&len| len >= LONG_ROW) {
            x.rows().into_iter().for_each(|row| self.add_sum(&row));
        } else {
            self.extend(x.rows().into_iter().flatten());
        }
    }

    /// [`add_sum_nd`](Self::add_sum_nd) on rayon's threads, with the same bits.
    #[cfg(feature = "rayon")]
    pub fn par_add_sum_nd<D: Dimension>(&mut self, x: &ArrayRef<T, D>) {
        use crate::kernel::threads::{Plan, lock};

        if let Some(elements) = x.as_slice_memory_order() {
            return self.par_add_sum(elements);
        }
        let x = in_memory_order(x);
        // Cut the outermost axis that is long enough to share evenly.
        let axis = (0..x.ndim())
            .rev()
            .max_by_key(|&axis| x.shape()[axis].min(256));
        let planned = axis.filter(|_| !x.is_empty()).and_then(|axis| {
            let len = x.shape()[axis];
            Some((
                Axis(axis),
                Plan::new(len, (x.len() / len).saturating_mul(size_of::<T>()))?,
            ))
        });
        let Some((axis, plan)) = planned else {
            return self.add_sum_nd(&x);
        };
        let total = std::sync::Mutex::new(self);
        plan.run(&|ranges| {
            let mut local = Self::ZERO;
            ranges.for_each(|range| local.add_sum_nd(&x.slice_axis(axis, range.into())));
            **lock(&total) += local;
        });
    }
}
