//! The matrices of `sprs` as sparse views.

use core::ops::Deref;

use sprs::{CsMatBase, SpIndex};

use super::{Pattern, Sparse, SparseIndex};
use crate::Error;

/// Checks the indices once, where passing the matrix itself checks them in each product.
impl<'a, T, I, P, Pointers, Indices, Values>
    TryFrom<&'a CsMatBase<T, I, Pointers, Indices, Values, P>> for Sparse<'a, T>
where
    I: SpIndex + SparseIndex,
    P: SpIndex + SparseIndex,
    Pointers: Deref<Target = [P]>,
    Indices: Deref<Target = [I]>,
    Values: Deref<Target = [T]>,
{
    type Error = Error;

    fn try_from(a: &'a CsMatBase<T, I, Pointers, Indices, Values, P>) -> Result<Self, Error> {
        // A slice of a matrix keeps its pointers, but only its own entries.
        let pointers = a.indptr().into_raw_storage();
        let base = pointers.first().and_then(|first| first.try_index());
        let pointers = (pointers, base.unwrap_or(0));
        let pattern = Pattern::with_base(a.shape().into(), a.is_csr(), pointers, (a.indices(), 0))?;
        Self::new(pattern, a.data())
    }
}
