//! ndarray's arrays of one dimension as vectors, and of two as matrices.

use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dimension, Ix1, Ix2};

use super::NdView;
use super::arrays::array;
use super::{AsMatrix, AsMatrixMut, AsVector, AsVectorMut, Matrix, MatrixMut, Vector, VectorMut};

impl<T> AsVector for ArrayRef<T, Ix1> {
    type Elem = T;

    fn as_vector(&self) -> Vector<'_, T> {
        // SAFETY: these are the array's own elements, borrowed for as long as the view lives.
        unsafe { Vector::from_raw_parts(self.as_ptr(), self.len(), self.strides()[0]) }
    }
}

impl<T> AsVectorMut for ArrayRef<T, Ix1> {
    fn as_vector_mut(&mut self) -> VectorMut<'_, T> {
        // SAFETY: as above, and a mutable `ArrayRef` has distinct elements that no one shares.
        unsafe { VectorMut::from_raw_parts(self.as_mut_ptr(), self.len(), self.strides()[0]) }
    }
}

impl<S: Data> AsVector for ArrayBase<S, Ix1> {
    type Elem = S::Elem;

    fn as_vector(&self) -> Vector<'_, S::Elem> {
        (**self).as_vector()
    }
}

impl<S: DataMut> AsVectorMut for ArrayBase<S, Ix1> {
    fn as_vector_mut(&mut self) -> VectorMut<'_, S::Elem> {
        (**self).as_vector_mut()
    }
}

impl<T> AsMatrix for ArrayRef<T, Ix2> {
    type Elem = T;

    fn as_matrix(&self) -> Matrix<'_, T> {
        let ((rows, cols), strides) = (self.dim(), self.strides());
        // SAFETY: these are the array's own elements, borrowed for as long as the view lives.
        unsafe { Matrix::from_raw_parts(self.as_ptr(), rows, cols, strides[0], strides[1]) }
    }
}

impl<T> AsMatrixMut for ArrayRef<T, Ix2> {
    fn as_matrix_mut(&mut self) -> MatrixMut<'_, T> {
        let ((rows, cols), down, across) = (self.dim(), self.strides()[0], self.strides()[1]);
        // SAFETY: as above, and a mutable `ArrayRef` has distinct elements that no one shares.
        unsafe { MatrixMut::from_raw_parts(self.as_mut_ptr(), rows, cols, down, across) }
    }
}

impl<S: Data> AsMatrix for ArrayBase<S, Ix2> {
    type Elem = S::Elem;

    fn as_matrix(&self) -> Matrix<'_, S::Elem> {
        (**self).as_matrix()
    }
}

impl<S: DataMut> AsMatrixMut for ArrayBase<S, Ix2> {
    fn as_matrix_mut(&mut self) -> MatrixMut<'_, S::Elem> {
        (**self).as_matrix_mut()
    }
}

array!([T, D: Dimension] ArrayRef<T, D> => T, |it| {
    // SAFETY: these are the array's own elements, borrowed for as long as the view lives.
    unsafe { NdView::from_raw_parts(it.as_ptr(), it.shape(), it.strides()) }
});
array!([S: Data, D: Dimension] ArrayBase<S, D> => S::Elem, |it| (**it).as_nd_view());
