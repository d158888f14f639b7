//! faer's matrices, columns and rows, and their views.

use faer::mat::{AsMatMut, AsMatRef};
use faer::{Col, ColMut, ColRef, Mat, MatMut, MatRef, Row, RowMut, RowRef, Shape, Stride};

use super::arrays::array;
use super::matrices::matrix;
use super::{AsMatrix, AsMatrixMut, AsVector, AsVectorMut, Matrix, MatrixMut, Vector, VectorMut};

fn shared<A: AsMatRef>(a: &A) -> Matrix<'_, A::T> {
    let a = a.as_mat_ref().as_dyn();
    // SAFETY: these are the container's own elements, borrowed for as long as the view lives.
    unsafe {
        Matrix::from_raw_parts(
            a.as_ptr(),
            a.nrows(),
            a.ncols(),
            a.row_stride(),
            a.col_stride(),
        )
    }
}

fn unique<A: AsMatMut>(a: &mut A) -> MatrixMut<'_, A::T> {
    let a = a.as_mat_mut().as_dyn_mut();
    // SAFETY: as above, and a `MatMut` has distinct elements that no one shares.
    unsafe {
        MatrixMut::from_raw_parts(
            a.as_ptr_mut(),
            a.nrows(),
            a.ncols(),
            a.row_stride(),
            a.col_stride(),
        )
    }
}

matrix!([T, R: Shape, C: Shape] Mat<T, R, C> => T, |it| shared(it));
matrix!([T, R: Shape, C: Shape, D: Stride, A: Stride] MatRef<'_, T, R, C, D, A> => T, |it| shared(it));
matrix!([T, R: Shape, C: Shape, D: Stride, A: Stride] MatMut<'_, T, R, C, D, A> => T, |it| shared(it));
matrix!(mut [T, R: Shape, C: Shape] Mat<T, R, C>, |it| unique(it));
matrix!(mut [T, R: Shape, C: Shape, D: Stride, A: Stride] MatMut<'_, T, R, C, D, A>, |it| unique(it));
array!([T, R: Shape, C: Shape] Mat<T, R, C> => T, |it| shared(it).into());
array!([T, R: Shape, C: Shape, D: Stride, A: Stride] MatRef<'_, T, R, C, D, A> => T, |it| shared(it).into());
array!([T, R: Shape, C: Shape, D: Stride, A: Stride] MatMut<'_, T, R, C, D, A> => T, |it| shared(it).into());

/// Implements the traits for a container that is the one `$line` of a matrix.
macro_rules! vector {
    ([$($generics:tt)*] $type:ty, $line:ident) => {
        impl<$($generics)*> AsVector for $type {
            type Elem = T;

            fn as_vector(&self) -> Vector<'_, T> {
                shared(self).$line(0)
            }
        }

        array!([$($generics)*] $type => T, |it| it.as_vector().into());
    };
    (mut [$($generics:tt)*] $type:ty, $line:ident) => {
        vector!([$($generics)*] $type, $line);

        impl<$($generics)*> AsVectorMut for $type {
            fn as_vector_mut(&mut self) -> VectorMut<'_, T> {
                let (len, stride) = (self.as_vector().len(), self.as_vector().stride());
                // SAFETY: as in `unique`.
                unsafe { VectorMut::from_raw_parts(self.as_ptr_mut(), len, stride) }
            }
        }
    };
}

vector!([T, N: Shape, S: Stride] ColRef<'_, T, N, S>, column);
vector!([T, N: Shape, S: Stride] RowRef<'_, T, N, S>, row);
vector!(mut [T, N: Shape, S: Stride] ColMut<'_, T, N, S>, column);
vector!(mut [T, N: Shape, S: Stride] RowMut<'_, T, N, S>, row);
vector!(mut [T, N: Shape] Col<T, N>, column);
vector!(mut [T, N: Shape] Row<T, N>, row);
