//! What all accumulators share: their scalar types, stored form and operators.

pub(crate) mod checkpoint;
pub(crate) mod form;
pub(crate) mod scalar;
pub(crate) mod traits;

use core::fmt::Debug;
use core::ops::AddAssign;

use crate::error::Error;
use crate::view::AsVector;
use form::{Form, StateMut, StoredWord};
use scalar::Scalar;

/// An accumulator as its words, which are all that it holds. All-zero bits are the empty one.
pub(crate) trait Stored: Sized {
    type Word: StoredWord;
    const FORM: Form;

    fn words(&self) -> &[Self::Word];
    fn words_mut(&mut self) -> &mut [Self::Word];

    #[inline(always)]
    fn state(&mut self) -> StateMut<'_, Self::Word> {
        StateMut {
            form: Self::FORM,
            words: self.words_mut(),
        }
    }

    /// Checks words that came from outside, and makes them canonical.
    fn validate(&mut self) -> Result<(), Error>;
}

/// A state that can be merged, stored and sent: [`Binned`](crate::Binned),
/// [`SumSquares`](crate::SumSquares) or [`Exact`](crate::Exact). It is sealed.
#[expect(private_bounds)]
pub trait Accumulator:
    Stored + Copy + Debug + Default + Eq + AddAssign + Send + Sync + 'static
{
}

/// An accumulator of sums, for code that works with both [`Binned`](crate::Binned) and
/// [`Exact`](crate::Exact).
///
/// ```
/// use reproblas::{Binned, Exact, Summation};
///
/// fn total<A: Summation<Term = f64>>(pieces: &[&[f64]]) -> f64 {
///     let mut total = A::default();
///     pieces.iter().for_each(|piece| total.add_sum(piece));
///     total.value()
/// }
/// assert_eq!(total::<Binned<f64>>(&[&[1e36, 1.0], &[-1e36]]), 0.0);
/// assert_eq!(total::<Exact<f64>>(&[&[1e36, 1.0], &[-1e36]]), 1.0);
/// ```
pub trait Summation: Accumulator + AddAssign<Self::Term> {
    /// The type of the terms, and of the result.
    type Term: Scalar;

    /// Adds the elements of `x`.
    fn add_sum(&mut self, x: &(impl AsVector<Elem = Self::Term> + ?Sized));

    /// The sum.
    fn value(&self) -> Self::Term;
}
