//! The containers that count as matrices.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;

use super::{Matrix, MatrixMut};

/// Anything that can be read as a matrix: views, ndarray's arrays of two dimensions, slices,
/// arrays and `Vec`s whose elements are rows `[T; N]`, and pointers to those.
///
/// Implement it to pass your own type to any product:
///
/// ```
/// use reproblas::{AsMatrix, Matrix};
///
/// struct Square { cells: Vec<f64>, side: usize }
///
/// impl AsMatrix for Square {
///     type Elem = f64;
///     fn as_matrix(&self) -> Matrix<'_, f64> {
///         Matrix::col_major(&self.cells, self.side, self.side)
///     }
/// }
///
/// let mut sums = [0.0; 2];
/// reproblas::row_sums(&Square { cells: vec![1.0, 2.0, 3.0, 4.0], side: 2 }, &mut sums);
/// assert_eq!(sums, [4.0, 6.0]);
/// ```
pub trait AsMatrix {
    /// The type of the elements.
    type Elem;

    /// A view of the elements.
    fn as_matrix(&self) -> Matrix<'_, Self::Elem>;
}

/// Anything that can be written as a matrix.
pub trait AsMatrixMut: AsMatrix {
    /// A mutable view of the elements.
    fn as_matrix_mut(&mut self) -> MatrixMut<'_, Self::Elem>;
}

/// Implements the traits, with an expression in `$it` for each view.
macro_rules! matrix {
    ([$($generics:tt)*] $type:ty => $elem:ty, |$it:ident| $view:expr) => {
        impl<$($generics)*> AsMatrix for $type {
            type Elem = $elem;

            fn as_matrix(&self) -> Matrix<'_, $elem> {
                let $it = self;
                $view
            }
        }
    };
    (mut [$($generics:tt)*] $type:ty, |$it:ident| $view:expr) => {
        impl<$($generics)*> AsMatrixMut for $type {
            fn as_matrix_mut(&mut self) -> MatrixMut<'_, Self::Elem> {
                let $it = self;
                $view
            }
        }
    };
}

#[cfg(feature = "faer-0_24")]
pub(super) use matrix;

matrix!([T] Matrix<'_, T> => T, |it| *it);
matrix!([T] MatrixMut<'_, T> => T, |it| it.shared());
matrix!([T, const N: usize] [[T; N]] => T, |it| Matrix::row_major(it.as_flattened(), it.len(), N));
matrix!([T, const N: usize, const M: usize] [[T; N]; M] => T, |it| it[..].as_matrix());
matrix!([T, const N: usize] Vec<[T; N]> => T, |it| it[..].as_matrix());
matrix!([M: AsMatrix + ?Sized] &M => M::Elem, |it| (**it).as_matrix());
matrix!([M: AsMatrix + ?Sized] &mut M => M::Elem, |it| (**it).as_matrix());
matrix!([M: AsMatrix + ?Sized] Box<M> => M::Elem, |it| (**it).as_matrix());
matrix!([M: AsMatrix + ?Sized] Rc<M> => M::Elem, |it| (**it).as_matrix());
#[cfg(target_has_atomic = "ptr")]
matrix!([M: AsMatrix + ?Sized] alloc::sync::Arc<M> => M::Elem, |it| (**it).as_matrix());

matrix!(mut [T] MatrixMut<'_, T>, |it| it.block(0..it.rows(), 0..it.cols()));
matrix!(mut [T, const N: usize] [[T; N]], |it| {
    let rows = it.len();
    MatrixMut::row_major(it.as_flattened_mut(), rows, N)
});
matrix!(mut [T, const N: usize, const M: usize] [[T; N]; M], |it| it[..].as_matrix_mut());
matrix!(mut [T, const N: usize] Vec<[T; N]>, |it| it[..].as_matrix_mut());
matrix!(mut [M: AsMatrixMut + ?Sized] &mut M, |it| (**it).as_matrix_mut());
matrix!(mut [M: AsMatrixMut + ?Sized] Box<M>, |it| (**it).as_matrix_mut());
