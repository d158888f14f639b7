//! nalgebra's matrices, vectors and views.

use nalgebra::{Dim, Dyn, RawStorage, RawStorageMut, U1};

use super::arrays::array;
use super::{AsMatrix, AsMatrixMut, AsVector, AsVectorMut, Matrix, MatrixMut, Vector, VectorMut};

impl<T, R: Dim, C: Dim, S: RawStorage<T, R, C>> AsMatrix for nalgebra::Matrix<T, R, C, S> {
    type Elem = T;

    fn as_matrix(&self) -> Matrix<'_, T> {
        let ((rows, cols), (down, across)) = (self.shape(), self.strides());
        // SAFETY: these are the matrix's own elements, borrowed for as long as the view lives.
        unsafe {
            Matrix::from_raw_parts(self.data.ptr(), rows, cols, down as isize, across as isize)
        }
    }
}

impl<T, R: Dim, C: Dim, S: RawStorageMut<T, R, C>> AsMatrixMut for nalgebra::Matrix<T, R, C, S> {
    fn as_matrix_mut(&mut self) -> MatrixMut<'_, T> {
        let ((rows, cols), (down, across)) = (self.shape(), self.strides());
        // SAFETY: as above, and mutable storage has distinct elements that no one shares.
        unsafe {
            MatrixMut::from_raw_parts(
                self.data.ptr_mut(),
                rows,
                cols,
                down as isize,
                across as isize,
            )
        }
    }
}

/// Implements the traits for these dimensions, with `$stride` the one of the two that counts.
macro_rules! vector {
    ([$($generics:tt)*] $rows:ty, $cols:ty, $stride:tt) => {
        impl<T, S: RawStorage<T, $rows, $cols>, $($generics)*> AsVector for nalgebra::Matrix<T, $rows, $cols, S> {
            type Elem = T;

            fn as_vector(&self) -> Vector<'_, T> {
                let (len, stride) = (self.len(), self.strides().$stride as isize);
                // SAFETY: as for a matrix.
                unsafe { Vector::from_raw_parts(self.data.ptr(), len, stride) }
            }
        }

        impl<T, S: RawStorageMut<T, $rows, $cols>, $($generics)*> AsVectorMut for nalgebra::Matrix<T, $rows, $cols, S> {
            fn as_vector_mut(&mut self) -> VectorMut<'_, T> {
                let (len, stride) = (self.len(), self.strides().$stride as isize);
                // SAFETY: as for a matrix.
                unsafe { VectorMut::from_raw_parts(self.data.ptr_mut(), len, stride) }
            }
        }
    };
}

vector!([R: Dim] R, U1, 0);
// Not rows of a fixed length, since one of length 1 is a column too.
vector!([] U1, Dyn, 1);

// What is a vector by its type has one axis, as a slice does.
array!([T, R: Dim, C: Dim, S: RawStorage<T, R, C>] nalgebra::Matrix<T, R, C, S> => T, |it| {
    match (R::try_to_usize(), C::try_to_usize()) {
        (_, Some(1)) => it.as_matrix().column(0).into(),
        (Some(1), _) => it.as_matrix().row(0).into(),
        _ => it.as_matrix().into(),
    }
});
