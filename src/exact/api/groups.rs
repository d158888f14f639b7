//! The typed ways in: `Reduce::groups`, and `add_at` of `Sums` and `Moments`.

use alloc::vec::Vec;

use super::number::{Number, Pod, Precision, Rounding, Sealed};
use super::reduce::{Along, Local, Outputs, Reduce, or_panic};
use super::sums::{Moments, Sums};
use crate::error::Error;
use crate::exact::groups::engine::GroupError;
use crate::exact::groups::keys::{Key, Keys};
use crate::exact::groups::rows::no_memory;
use crate::exact::request::{Request, Statistic};
use crate::exact::table::Table;
use crate::float::Format;
use crate::view::AsVector;

/// A result for each group and each element of a row, in row-major order, or the first bad key.
#[derive(Clone, Copy, Debug)]
pub struct Groups<'a>(pub(crate) Keys<'a>);

impl Sealed for Groups<'_> {}

impl Outputs for Groups<'_> {
    type Of<V> = Result<Vec<V>, Error>;

    #[track_caller]
    fn run<V: Pod>(
        &self,
        request: &Request<'_>,
        statistic: Statistic,
        format: Format,
    ) -> Self::Of<V> {
        let shape = or_panic(self.0.output_shape(request));
        let len = shape.iter().product();
        // A number of groups that came from a bad key should not abort the process.
        let reserved = Vec::<V>::new().try_reserve_exact(len);
        or_panic(reserved.map_err(|_| no_memory(&shape)));
        key_error(Along::collect(len, |out| {
            request.run_groups_over_zeros(&self.0, statistic, format, out)
        }))
    }
}

/// A bad key comes from the data, and is returned. Anything else is the program's fault.
#[track_caller]
fn key_error<T>(result: Result<T, GroupError>) -> Result<T, Error> {
    match result {
        Ok(value) => Ok(value),
        Err(GroupError::Key(error)) => Err(error),
        Err(GroupError::Request(message)) => panic!("{message}"),
    }
}

fn keys_of<K: Key>(keys: &(impl AsVector<Elem = K> + ?Sized), groups: usize) -> Keys<'_> {
    Keys::new(&keys.as_vector().into(), groups)
}

impl<'a, T: Number, P: Rounding> Reduce<'a, T, P> {
    /// Reduces each of `n` groups by itself. Row i, along the first axis, is in the group `keys[i]`.
    ///
    /// A result is then a `Vec` with a row for each group, in row-major order. It is
    /// [`Error::KeyOutOfRange`] if any key is negative or not below `n`, even under a mask, and
    /// panics unless there is one key for each row.
    ///
    /// ```
    /// use reproblas::exact::Reduce;
    ///
    /// let (x, keys) = ([1e16, 0.5, 1.0, -1e16], [0, 2, 0, 0]);
    /// assert_eq!(Reduce::of(&x).groups(&keys, 3).sum()?, [1.0, 0.0, 0.5]);
    /// assert!(Reduce::of(&x).groups(&keys, 2).sum().is_err());
    ///
    /// let points = [[0.0, 1.0], [8.0, 8.0], [1.0, 2.0]];
    /// assert_eq!(Reduce::of(&points).groups(&[0, 1, 0], 2).mean()?, [0.5, 1.5, 8.0, 8.0]);
    /// # Ok::<(), reproblas::Error>(())
    /// ```
    pub fn groups<K: Key>(
        self,
        keys: &'a (impl AsVector<Elem = K> + ?Sized),
        n: usize,
    ) -> Reduce<'a, T, P, Groups<'a>> {
        self.with(|_| Groups(keys_of(keys, n)))
    }
}

impl<T: Number, P: Rounding> Reduce<'_, T, P, Groups<'_>> {
    /// The shape of the results: that of the data, with the groups in place of its first axis.
    ///
    /// # Panics
    ///
    /// Unless there is one key for each row.
    #[must_use]
    #[track_caller]
    pub fn shape(&self) -> Vec<usize> {
        or_panic(self.outputs.0.output_shape(&self.request))
    }

    /// For each row, the sum of the rows of its group up to and with it, as a row-major array of
    /// the data's shape. Elements that are left out add nothing.
    ///
    /// ```
    /// use reproblas::exact::Reduce;
    ///
    /// let (x, keys) = ([1e16, 0.5, 1.0, -1e16], [0, 1, 0, 0]);
    /// assert_eq!(Reduce::of(&x).groups(&keys, 2).cumsum()?, [1e16, 0.5, 1e16, 1.0]);
    /// # Ok::<(), reproblas::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::KeyOutOfRange`] names the first key that is out of range.
    ///
    /// # Panics
    ///
    /// Unless there is one key for each row, or if there are weights.
    #[track_caller]
    pub fn cumsum(&self) -> Result<Vec<T::In<P::To>>, Error> {
        let len = self.request.shape().iter().product();
        key_error(Along::collect(len, |out| {
            (self.request).cumsum_groups(&self.outputs.0, P::To::FORMAT, out)
        }))
    }
}

impl Table {
    #[track_caller]
    fn add_rows(&mut self, mut keys: Keys<'_>, request: &Request<'_>) -> Result<(), Error> {
        keys.groups = self.shape.first().copied().unwrap_or(0);
        key_error(self.add_at(request, &keys, None))
    }
}

impl Sums {
    /// Adds row i of `terms` to row `indices[i]` of the totals, with the mask, weights and other
    /// options that it has. Indices may repeat. The time does not depend on the number of totals.
    ///
    /// ```
    /// use reproblas::exact::{Reduce, Sums};
    ///
    /// let mut load = Sums::zeros(&[3]);
    /// load.add_at(&[0, 1], &Reduce::of(&[1e16, 0.5]))?;
    /// load.add_at(&[0, 2, 0], &Reduce::of(&[1.0, 2.0, -1e16]))?;
    /// assert_eq!(load.values::<f64>(), [1.0, 0.5, 2.0]);
    /// # Ok::<(), reproblas::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::KeyOutOfRange`] names the first index that is out of range. Nothing is then added.
    ///
    /// # Panics
    ///
    /// Unless there is one index for each row, and the rows have the shape of those of the totals;
    /// or as [`Reduce`] does. Nothing is then added.
    #[track_caller]
    pub fn add_at<K: Key, T: Number, P>(
        &mut self,
        indices: &(impl AsVector<Elem = K> + ?Sized),
        terms: &Reduce<'_, T, P>,
    ) -> Result<(), Error> {
        self.0.add_rows(keys_of(indices, 0), &terms.request)
    }
}

impl Moments {
    /// Adds row i of `terms` to row `indices[i]` of the entries.
    ///
    /// # Errors
    ///
    /// As [`Sums::add_at`] gives them.
    ///
    /// # Panics
    ///
    /// As [`Sums::add_at`] does, and if there are weights.
    #[track_caller]
    pub fn add_at<K: Key, T: Number, P>(
        &mut self,
        indices: &(impl AsVector<Elem = K> + ?Sized),
        terms: &Reduce<'_, T, P>,
    ) -> Result<(), Error> {
        self.0.add_rows(keys_of(indices, 0), &terms.request)
    }
}
