//! ndarray's arrays of one dimension as vectors.

use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Ix1};

use super::{AsVector, AsVectorMut, Vector, VectorMut};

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
