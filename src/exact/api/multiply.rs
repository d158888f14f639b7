//! `Multiply`, `gemv` and `gemm`: the typed way to ask for a product.

use super::number::Number;
use super::reduce::or_panic;
use crate::exact::products::request::{Factor, ProductRequest};
use crate::exact::sink::{NumbersMut, Update};
use crate::view::{AsMatrix, AsMatrixMut, AsVector, AsVectorMut, MatrixMut, NdView};
use crate::view::{Sparse, Vector, VectorMut};

/// The left operand of [`gemv`] and [`gemm`]: any dense matrix ([`AsMatrix`]), a [`Sparse`] one,
/// or with the feature `sprs-0_11` a `CsMat` or a view of one. It is sealed.
pub trait DenseOrSparse<T>: AsFactor<T> {}

impl<T, A: AsFactor<T> + ?Sized> DenseOrSparse<T> for A {}

/// Users can't name it.
pub trait AsFactor<T> {
    fn as_factor(&self) -> Factor<'_>;
}

impl<T: Number, A: AsMatrix<Elem = T> + ?Sized> AsFactor<T> for A {
    fn as_factor(&self) -> Factor<'_> {
        Factor::Dense(NdView::from(self.as_matrix()).into())
    }
}

impl<'a, T: Number> From<Sparse<'a, T>> for Factor<'a> {
    fn from(a: Sparse<'a, T>) -> Self {
        let mut values = NdView::from(Vector::new(a.values));
        values.conjugated = a.conjugated;
        Self::Sparse(a.pattern, values.into())
    }
}

impl<T: Number> AsFactor<T> for Sparse<'_, T> {
    fn as_factor(&self) -> Factor<'_> {
        (*self).into()
    }
}

#[cfg(feature = "sprs-0_11")]
impl<T: Number, I, P, Pointers, Indices, Values> AsFactor<T>
    for sprs::CsMatBase<T, I, Pointers, Indices, Values, P>
where
    I: sprs::SpIndex + crate::SparseIndex,
    P: sprs::SpIndex + crate::SparseIndex,
    Pointers: core::ops::Deref<Target = [P]>,
    Indices: core::ops::Deref<Target = [I]>,
    Values: core::ops::Deref<Target = [T]>,
{
    fn as_factor(&self) -> Factor<'_> {
        (Sparse::try_from(self).expect("sprs keeps its indices in range")).into()
    }
}

#[expect(unsafe_code)]
impl<'a, T: Number> From<&'a mut MatrixMut<'_, T>> for NumbersMut<'a> {
    fn from(c: &'a mut MatrixMut<'_, T>) -> Self {
        // SAFETY: the elements are distinct, and are borrowed mutably.
        unsafe { Self::new(NdView::from(MatrixMut::shared(c)).into()) }
    }
}

#[expect(unsafe_code)]
impl<'a, T: Number> From<&'a mut VectorMut<'_, T>> for NumbersMut<'a> {
    fn from(y: &'a mut VectorMut<'_, T>) -> Self {
        // SAFETY: as above.
        unsafe { Self::new(NdView::from(VectorMut::as_vector(y)).into()) }
    }
}

/// The options of a correctly rounded matrix product: threads, and the old output as one more term.
///
/// ```
/// use reproblas::exact::Multiply;
///
/// // The residual b − A·x, rounded once. Rounding A·x first would give 0.
/// let (a, x, mut r) = ([[1.0, 1e-20]], [1.0, 1.0], [1.0]);
/// Multiply::new().subtract_from_output().gemv(&a, &x, &mut r);
/// assert_eq!(r, [-1e-20]);
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Multiply {
    update: Update,
    parallel: bool,
}

impl Multiply {
    /// Products that overwrite their output, on the calling thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the product to the old output, and rounds only the sum.
    pub fn add_to_output(mut self) -> Self {
        self.update = Update::Add;
        self
    }

    /// Subtracts the product from the old output, and rounds only the difference.
    pub fn subtract_from_output(mut self) -> Self {
        self.update = Update::Subtract;
        self
    }

    /// Whether large products are shared among rayon's threads. The bits are the same either way.
    #[cfg(feature = "rayon")]
    pub fn parallel(mut self, parallel: bool) -> Self {
        self.parallel = parallel;
        self
    }

    /// The request for A·B with these options.
    pub(crate) fn request<'a, T: Number>(
        self,
        a: &'a (impl DenseOrSparse<T> + ?Sized),
        b: NdView<'a, T>,
    ) -> ProductRequest<'a> {
        let mut request = ProductRequest::new(a.as_factor(), b.into());
        (request.update, request.parallel) = (self.update, self.parallel);
        request
    }

    /// [`gemv`], with these options.
    ///
    /// # Panics
    ///
    /// If the shapes don't match.
    #[track_caller]
    pub fn gemv<T: Number>(
        self,
        a: &(impl DenseOrSparse<T> + ?Sized),
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &mut (impl AsVectorMut<Elem = T> + ?Sized),
    ) {
        let request = self.request(a, x.as_vector().into());
        or_panic(request.run((&mut y.as_vector_mut()).into()));
    }

    /// [`gemm`], with these options.
    ///
    /// # Panics
    ///
    /// If the shapes don't match.
    #[track_caller]
    pub fn gemm<T: Number>(
        self,
        a: &(impl DenseOrSparse<T> + ?Sized),
        b: &(impl AsMatrix<Elem = T> + ?Sized),
        c: &mut (impl AsMatrixMut<Elem = T> + ?Sized),
    ) {
        let request = self.request(a, b.as_matrix().into());
        or_panic(request.run((&mut c.as_matrix_mut()).into()));
    }
}

/// y ← A·x for a dense or [`Sparse`] A, with each element correctly rounded. [`Multiply`] has the
/// options.
///
/// A true zero is +0. A sparse A has terms only for its stored entries.
///
/// # Panics
///
/// If the shapes don't match. Nothing is then written.
///
/// ```
/// let mut y = [0.0; 2];
/// reproblas::exact::gemv(&[[1e36, 1.0, -1e36], [0.1, 0.2, 0.3]], &[1.0; 3], &mut y);
/// assert_eq!(y, [1.0, 0.6]);
/// ```
#[track_caller]
pub fn gemv<T: Number>(
    a: &(impl DenseOrSparse<T> + ?Sized),
    x: &(impl AsVector<Elem = T> + ?Sized),
    y: &mut (impl AsVectorMut<Elem = T> + ?Sized),
) {
    Multiply::new().gemv(a, x, y);
}

/// C ← A·B for a dense or [`Sparse`] A, with each element correctly rounded. Each column is what
/// [`gemv`] gives, and A·Aᵀ is exactly symmetric.
///
/// # Panics
///
/// If the shapes don't match. Nothing is then written.
///
/// ```
/// use reproblas::{Matrix, exact};
///
/// let a = Matrix::row_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 3, 2);
/// let mut gram = [[0.0; 2]; 2];
/// exact::gemm(&a.t(), &a, &mut gram);
/// assert_eq!(gram, [[35.0, 44.0], [44.0, 56.0]]);
/// ```
#[track_caller]
pub fn gemm<T: Number>(
    a: &(impl DenseOrSparse<T> + ?Sized),
    b: &(impl AsMatrix<Elem = T> + ?Sized),
    c: &mut (impl AsMatrixMut<Elem = T> + ?Sized),
) {
    Multiply::new().gemm(a, b, c);
}
