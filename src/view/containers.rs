//! The containers that count as vectors.

use alloc::borrow::{Cow, ToOwned};
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;

use super::{Vector, VectorMut};

/// Anything that can be read as a vector: slices, arrays, `Vec`, pointers to those, views, and
/// ndarray's arrays of one dimension.
///
/// Implement it to pass your own type to any reduction:
///
/// ```
/// use reproblas::{AsVector, Vector};
///
/// struct Field { cells: Vec<f64>, halo: usize }
///
/// impl AsVector for Field {
///     type Elem = f64;
///     fn as_vector(&self) -> Vector<'_, f64> {
///         Vector::new(&self.cells[self.halo..self.cells.len() - self.halo])
///     }
/// }
///
/// let field = Field { cells: vec![f64::NAN, 1.0, 2.0, f64::NAN], halo: 1 };
/// assert_eq!(reproblas::sum(&field), 3.0);
/// ```
pub trait AsVector {
    /// The type of the elements.
    type Elem;

    /// A view of the elements.
    fn as_vector(&self) -> Vector<'_, Self::Elem>;
}

/// Anything that can be written as a vector.
pub trait AsVectorMut: AsVector {
    /// A mutable view of the elements.
    fn as_vector_mut(&mut self) -> VectorMut<'_, Self::Elem>;
}

impl<T> AsVector for [T] {
    type Elem = T;

    fn as_vector(&self) -> Vector<'_, T> {
        Vector::new(self)
    }
}

impl<T> AsVectorMut for [T] {
    fn as_vector_mut(&mut self) -> VectorMut<'_, T> {
        VectorMut::new(self)
    }
}

impl<T, const N: usize> AsVector for [T; N] {
    type Elem = T;

    fn as_vector(&self) -> Vector<'_, T> {
        Vector::new(self)
    }
}

impl<T, const N: usize> AsVectorMut for [T; N] {
    fn as_vector_mut(&mut self) -> VectorMut<'_, T> {
        VectorMut::new(self)
    }
}

impl<T> AsVector for Vector<'_, T> {
    type Elem = T;

    fn as_vector(&self) -> Vector<'_, T> {
        *self
    }
}

impl<T> AsVector for VectorMut<'_, T> {
    type Elem = T;

    fn as_vector(&self) -> Vector<'_, T> {
        self.shared()
    }
}

impl<T> AsVectorMut for VectorMut<'_, T> {
    fn as_vector_mut(&mut self) -> VectorMut<'_, T> {
        self.reborrow()
    }
}

/// A pointer is the vector that it points to.
macro_rules! forward {
    ([$($generics:tt)*] $pointer:ty => $elem:ty) => {
        impl<$($generics)*> AsVector for $pointer {
            type Elem = $elem;

            fn as_vector(&self) -> Vector<'_, $elem> {
                (**self).as_vector()
            }
        }
    };
}

forward!([T] Vec<T> => T);
forward!([V: AsVector + ?Sized] &V => V::Elem);
forward!([V: AsVector + ?Sized] &mut V => V::Elem);
forward!([V: AsVector + ?Sized] Box<V> => V::Elem);
forward!([V: AsVector + ?Sized] Rc<V> => V::Elem);
#[cfg(target_has_atomic = "ptr")]
forward!([V: AsVector + ?Sized] alloc::sync::Arc<V> => V::Elem);
forward!([V: AsVector + ToOwned + ?Sized] Cow<'_, V> => V::Elem);

impl<T> AsVectorMut for Vec<T> {
    fn as_vector_mut(&mut self) -> VectorMut<'_, T> {
        VectorMut::new(self)
    }
}

impl<V: AsVectorMut + ?Sized> AsVectorMut for &mut V {
    fn as_vector_mut(&mut self) -> VectorMut<'_, V::Elem> {
        (**self).as_vector_mut()
    }
}

impl<V: AsVectorMut + ?Sized> AsVectorMut for Box<V> {
    fn as_vector_mut(&mut self) -> VectorMut<'_, V::Elem> {
        (**self).as_vector_mut()
    }
}
