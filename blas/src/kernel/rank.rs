//! Updates of rank 1 and 2: products with one term, or two of those in turn.

use super::elementwise::{Step, for_each};
use super::epilogue::Epilogue;
use crate::number::{Kernel, Lanes, Number, Sums};
use crate::view::{Columns, Span, Vector};

/// α·x·yᵀ.
#[derive(Clone, Copy)]
pub(crate) struct Outer<T: Number> {
    pub(crate) alpha: T,
    pub(crate) x: Vector<T>,
    pub(crate) y: Vector<T>,
    /// What multiplies each element of x, and each of y, before they meet.
    pub(crate) scales: [T::Real; 2],
}

/// Adds each of the products to these rows and columns. No x may have gaps, and each must be scaled already.
pub(crate) struct Update<T: Number, const RANK: usize> {
    pub(crate) a: Columns<T>,
    pub(crate) products: [Outer<T>; RANK],
    /// For every x, and for every y.
    pub(crate) conj: [bool; 2],
    pub(crate) rows: Span,
    pub(crate) columns: Span,
}

impl<T: Number, const RANK: usize> Kernel<T> for Update<T, RANK> {
    #[inline(always)]
    unsafe fn run<V: Lanes<T>>(&self) {
        for j in self.columns.clone() {
            let mut column = Column {
                a: self.a.column(j),
                products: self.products,
                y: [T::ZERO; RANK],
                conj: self.conj[0],
            };
            for r in 0..RANK {
                let Outer {
                    y,
                    scales: [_, scale],
                    ..
                } = self.products[r];
                let y = *y.at(j);
                column.y[r] = T::new(scale * y.re(), scale * y.im()).conj_if(self.conj[1]);
            }
            for_each::<T, V>(&column, &self.a.band.rows_of(j, &self.rows));
        }
    }
}

struct Column<T: Number, const RANK: usize> {
    a: *mut T,
    products: [Outer<T>; RANK],
    y: [T; RANK],
    conj: bool,
}

impl<T: Number, const RANK: usize> Step<T> for Column<T, RANK> {
    #[inline(always)]
    fn is_dense(&self) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn step<V: Lanes<T>>(&self, i: usize) {
        let mut a = V::load(self.a.wrapping_add(i));
        for r in 0..RANK {
            let Outer { alpha, x, .. } = self.products[r];
            let x = V::load(x.first.wrapping_add(i)).conj_by(V::conjugator(self.conj));
            let mut sums = Sums::<V>::zero::<T>();
            sums.add(x, self.y[r]);
            a = Epilogue::adding(alpha).result(sums.total::<T>(), (&raw const a).cast());
        }
        a.canonical_nans().store(self.a.wrapping_add(i));
    }
}
