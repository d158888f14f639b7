//! The containers that count as arrays of any dimension.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;

use num_complex::Complex;

use super::{AsMatrix, AsVector, Matrix, MatrixMut, NdView, PerAxis, Vector, VectorMut};

/// Anything that can be read as an array of some dimension: slices, arrays and `Vec`s of numbers
/// or of arrays of them, views, pointers to those, and with their features the containers of
/// ndarray, nalgebra and faer.
///
/// Implement it to pass your own type to [`Reduce`](crate::exact::Reduce):
///
/// ```
/// use reproblas::exact::Reduce;
/// use reproblas::{AsNdView, NdView};
///
/// struct Cube { cells: Vec<f32>, side: usize }
///
/// impl AsNdView for Cube {
///     type Elem = f32;
///     fn as_nd_view(&self) -> NdView<'_, f32> {
///         NdView::col_major(&self.cells, &[self.side; 3])
///     }
/// }
///
/// let cube = Cube { cells: vec![0.5; 8], side: 2 };
/// assert_eq!(Reduce::of(&cube).axes(&[0, 1]).sum(), [2.0, 2.0]);
/// ```
pub trait AsNdView {
    /// The type of the elements.
    type Elem;

    /// A view of the elements.
    fn as_nd_view(&self) -> NdView<'_, Self::Elem>;
}

impl<'a, A: AsNdView + ?Sized> From<&'a A> for NdView<'a, A::Elem> {
    fn from(x: &'a A) -> Self {
        x.as_nd_view()
    }
}

/// A number or a `bool`, or arrays of them nested to any depth. Users can't name it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float, a complex number, a `bool`, or an array `[_; N]` of them",
    note = "convert integers to floats, and view rows that lie in one slice with `NdView::row_major`"
)]
pub trait Nested {
    /// What is innermost.
    type Leaf;

    /// Whether it is no array.
    const IS_LEAF: bool = true;

    /// Adds the lengths of the arrays, the outermost first.
    fn push_lengths(_shape: &mut impl Extend<usize>) {}
}

macro_rules! leaves {
    ($($leaf:ty),+) => {$(
        impl Nested for $leaf {
            type Leaf = Self;
        }
    )+};
}

leaves!(bool, f32, f64, Complex<f32>, Complex<f64>);
#[cfg(feature = "half-2")]
leaves!(half::f16, half::bf16);

impl<E: Nested, const N: usize> Nested for [E; N] {
    type Leaf = E::Leaf;
    const IS_LEAF: bool = false;

    fn push_lengths(shape: &mut impl Extend<usize>) {
        shape.extend([N]);
        E::push_lengths(shape);
    }
}

impl<E: Nested> AsNdView for [E] {
    type Elem = E::Leaf;

    #[inline]
    fn as_nd_view(&self) -> NdView<'_, E::Leaf> {
        // A short sum would feel the general case.
        if E::IS_LEAF {
            let stride = size_of::<E>() as isize;
            // SAFETY: these are the slice's own elements.
            return unsafe {
                NdView::from_raw_bytes(self.as_ptr().cast(), &[self.len()], &[stride])
            };
        }
        let mut shape = PerAxis::from_slice(&[self.len()]);
        E::push_lengths(&mut shape);
        let len = size_of_val(self) / size_of::<E::Leaf>();
        // SAFETY: nested arrays are their leaves, one after another.
        NdView::row_major(
            unsafe { core::slice::from_raw_parts(self.as_ptr().cast(), len) },
            &shape,
        )
    }
}

/// Implements the trait, with an expression in `$it` for the view.
macro_rules! array {
    ([$($generics:tt)*] $type:ty => $elem:ty, |$it:ident| $view:expr) => {
        impl<$($generics)*> $crate::view::AsNdView for $type {
            type Elem = $elem;

            #[inline]
            fn as_nd_view(&self) -> $crate::view::NdView<'_, $elem> {
                let $it = self;
                $view
            }
        }
    };
}

#[allow(
    unused_imports,
    reason = "only other crates' containers need it elsewhere"
)]
pub(super) use array;

array!([E: Nested, const N: usize] [E; N] => E::Leaf, |it| it[..].as_nd_view());
array!([E: Nested] Vec<E> => E::Leaf, |it| it[..].as_nd_view());
array!([T] NdView<'_, T> => T, |it| it.clone());
array!([T] Vector<'_, T> => T, |it| (*it).into());
array!([T] VectorMut<'_, T> => T, |it| it.as_vector().into());
array!([T] Matrix<'_, T> => T, |it| (*it).into());
array!([T] MatrixMut<'_, T> => T, |it| it.as_matrix().into());
array!([A: AsNdView + ?Sized] &A => A::Elem, |it| (**it).as_nd_view());
array!([A: AsNdView + ?Sized] &mut A => A::Elem, |it| (**it).as_nd_view());
array!([A: AsNdView + ?Sized] Box<A> => A::Elem, |it| (**it).as_nd_view());
array!([A: AsNdView + ?Sized] Rc<A> => A::Elem, |it| (**it).as_nd_view());
#[cfg(target_has_atomic = "ptr")]
array!([A: AsNdView + ?Sized] alloc::sync::Arc<A> => A::Elem, |it| (**it).as_nd_view());
