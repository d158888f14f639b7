//! Correctly rounded matrix products, with the inner dimension split over the ranks.

use super::over::Over;
use super::{Error, Reducer};
use crate::exact::products::request::ProductRequest;
use crate::exact::sink::NumbersMut;
use crate::exact::{DenseOrSparse, Multiply, Number};
use crate::{AsMatrix, AsMatrixMut, AsVector, AsVectorMut, protocol};

impl Multiply {
    /// Splits the inner dimension over the ranks. Each passes some columns of A, or none, and the
    /// same rows of B; all get the whole product. If the old output counts, it counts once: each
    /// rank updates its own.
    ///
    /// ```
    /// use mpi::traits::*;
    /// use reproblas::{Matrix, dist, exact::Multiply};
    ///
    /// dist::run(|world| {
    ///     // AᵀA, where each rank has some rows of A.
    ///     let (rows, mut gram) = (Matrix::row_major(&[1.0, 2.0], 1, 2), [[0.0; 2]; 2]);
    ///     Multiply::new().over(&dist::Reducer::new(world)).gemm(&rows.t(), &rows, &mut gram)?;
    ///     assert_eq!(gram[0][1], 2.0 * f64::from(world.size()));
    ///     Ok(())
    /// });
    /// ```
    #[must_use]
    pub fn over<'c, const K: usize>(self, reducer: &Reducer<'c, K>) -> Over<'c, Self> {
        Over {
            reducer: reducer.with_fold(),
            outputs: self,
        }
    }
}

impl Over<'_, Multiply> {
    /// [`Multiply::gemv`], summed over the ranks.
    ///
    /// # Errors
    /// The same on every rank, with nothing written, if any rank's shapes don't match; or if they
    /// disagree on the output's type or shape, on whether A is sparse, or on what becomes of the
    /// old output.
    pub fn gemv<T: Number>(
        self,
        a: &(impl DenseOrSparse<T> + ?Sized),
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &mut (impl AsVectorMut<Elem = T> + ?Sized),
    ) -> Result<(), Error> {
        let request = self.outputs.request(a, x.as_vector().into());
        self.multiply(request, (&mut y.as_vector_mut()).into())
    }

    /// [`Multiply::gemm`], summed over the ranks.
    ///
    /// # Errors
    /// As [`gemv`](Self::gemv) gives them.
    pub fn gemm<T: Number>(
        self,
        a: &(impl DenseOrSparse<T> + ?Sized),
        b: &(impl AsMatrix<Elem = T> + ?Sized),
        c: &mut (impl AsMatrixMut<Elem = T> + ?Sized),
    ) -> Result<(), Error> {
        let request = self.outputs.request(a, b.as_matrix().into());
        self.multiply(request, (&mut c.as_matrix_mut()).into())
    }

    fn multiply(self, mut request: ProductRequest<'_>, out: NumbersMut<'_>) -> Result<(), Error> {
        request.parallel |= self.reducer.parallel;
        protocol::multiply(&self.reducer.open()?, &request, out)
    }
}
