//! `Sums` and `Moments`: arrays of totals that are never rounded until they are read.

use alloc::vec::Vec;
use core::fmt;
use core::ops::{Add, AddAssign};

use super::number::{Number, Precision, Rounding, is_complex};
use super::reduce::{Along, Local, Reduce, or_panic};
use crate::error::Error;
use crate::exact::request::Statistic;
use crate::exact::table::Table;
use crate::view::AsNdView;

/// An array of exact sums, for terms that arrive in pieces, on threads, on ranks or in another run.
///
/// It takes terms of any precision, real or complex. Merging is exact, and the same terms give the
/// same [bytes](Self::to_bytes) however they were split. A real total takes 48 bytes while its
/// terms lie within a factor of 2^60 of each other; an outlier costs 544 more, for its own total.
///
/// ```
/// use reproblas::exact::{Reduce, Sums};
///
/// let mut rain = Sums::zeros(&[2]);
/// for step in [[1e16, 0.1], [1.0, 0.2], [-1e16, 0.3]] {
///     rain.add_terms(&Reduce::of(&step).axes(&[]));
///     rain = Sums::from_bytes(&rain.to_bytes())?;
/// }
/// assert_eq!(rain.values::<f64>(), [1.0, 0.6]);
/// # Ok::<(), reproblas::Error>(())
/// ```
#[derive(Clone)]
pub struct Sums(pub(crate) Table);

/// An array of what means and variances need, exactly: a count, a sum and a sum of squares.
///
/// It is to [`Reduce::mean`] and [`Reduce::var`] what [`Sums`] is to [`Reduce::sum`]. A real entry
/// takes 104 bytes while its terms lie within a factor of 2^60 of each other.
///
/// ```
/// use reproblas::exact::{Moments, Reduce};
///
/// let (mut a, mut b) = (Moments::zeros(&[]), Moments::zeros(&[]));
/// a.add_terms(&Reduce::of(&[3e9, 3e9 + 1.0]));
/// b.add_terms(&Reduce::of(&[3e9 + 2.0, 3e9 + 4.0]));
/// assert_eq!((a + &b).var::<f64>(0), [2.1875]);
/// ```
#[derive(Clone)]
pub struct Moments(pub(crate) Table);

impl Table {
    #[track_caller]
    fn numbers<V: Number>(&self, statistic: Statistic, weights: Option<&Self>) -> Vec<V> {
        let kind = (V::Real::FORMAT, is_complex::<V>());
        let write = |out: &mut [u8]| self.write(statistic, weights, kind, out, None);
        or_panic(Along::collect(self.len(), write))
    }
}

impl Sums {
    /// Adds the terms of [`terms.dot(y)`](Reduce::dot) to each total.
    ///
    /// # Panics
    ///
    /// As [`add_terms`](Self::add_terms) does.
    #[track_caller]
    pub fn add_dot<T: Number, P: Rounding, O: Local, Y: Number>(
        &mut self,
        terms: &Reduce<'_, T, P, O>,
        y: &(impl AsNdView<Elem = Y> + ?Sized),
    ) {
        or_panic(self.0.add(&terms.times(y), Some(Statistic::Dot)));
    }

    /// The totals in row-major order, each rounded once to `V`.
    ///
    /// # Panics
    ///
    /// If `V` is real, but complex data has been added.
    #[must_use]
    #[track_caller]
    pub fn values<V: Number>(&self) -> Vec<V> {
        self.0.numbers(Statistic::Sum, None)
    }

    /// Each total over its counterpart in `weights`, rounded once: the weighted
    /// [`mean`](Reduce::mean) of terms that came in pieces.
    ///
    /// # Panics
    ///
    /// As [`values`](Self::values) does, and if the weights are complex or have another shape.
    #[must_use]
    #[track_caller]
    pub fn divided_by<V: Number>(&self, weights: &Self) -> Vec<V> {
        self.0.numbers(Statistic::Mean, Some(&weights.0))
    }
}

impl Moments {
    /// The number of terms in each entry, in row-major order.
    #[must_use]
    pub fn count(&self) -> Vec<u64> {
        self.0.counts.clone()
    }

    /// The [`mean`](Reduce::mean) of each entry.
    ///
    /// # Panics
    ///
    /// If `V` is real, but complex data has been added.
    #[must_use]
    #[track_caller]
    pub fn mean<V: Number>(&self) -> Vec<V> {
        self.0.numbers(Statistic::Mean, None)
    }

    /// The [`var`](Reduce::var) of each entry.
    #[must_use]
    pub fn var<V: Precision>(&self, ddof: u32) -> Vec<V> {
        self.0.numbers(Statistic::Variance(ddof.into()), None)
    }

    /// The [`std`](Reduce::std) of each entry.
    #[must_use]
    pub fn std<V: Precision>(&self, ddof: u32) -> Vec<V> {
        self.0.numbers(Statistic::Std(ddof.into()), None)
    }
}

macro_rules! tables {
    ($($name:ident: $is_moments:literal),+) => {$(
        impl $name {
            /// An array of this shape, with no terms. The shape `&[]` has one entry.
            ///
            /// # Panics
            ///
            /// If there is no memory for it.
            #[must_use]
            #[track_caller]
            pub fn zeros(shape: &[usize]) -> Self {
                Self(or_panic(Table::zeros(shape, $is_moments, None)))
            }

            /// The length of each axis.
            #[must_use]
            pub fn shape(&self) -> &[usize] {
                self.0.shape()
            }

            /// Whether complex data has been added.
            #[must_use]
            pub fn is_complex(&self) -> bool {
                self.0.is_complex()
            }

            /// Adds the terms of each output of `terms` to its entry, with the mask, threads and
            /// other options that it has. For one term an entry, reduce over `axes(&[])`.
            ///
            /// # Panics
            ///
            /// If the outputs have another shape, or as [`Reduce`] does. Nothing is then added.
            #[track_caller]
            pub fn add_terms<T: Number, P, O: Local>(&mut self, terms: &Reduce<'_, T, P, O>) {
                or_panic(self.0.add(&terms.request, None));
            }

            /// A checkpoint that every later release can read, on any machine.
            #[must_use]
            pub fn to_bytes(&self) -> Vec<u8> {
                self.0.to_bytes()
            }

            /// Reads what [`to_bytes`](Self::to_bytes) wrote.
            ///
            /// # Errors
            ///
            /// If the bytes are too short or long, are of another kind or format version, or hold
            /// no valid totals. The error says which, and comes before any large allocation. Or if
            /// there is no memory for the totals.
            pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
                Table::from_bytes(bytes, $is_moments, None).map(Self)
            }
        }

        /// Merges exactly. Panics if the shapes differ.
        impl AddAssign<&Self> for $name {
            #[track_caller]
            fn add_assign(&mut self, other: &Self) {
                or_panic(self.0.merge(&other.0));
            }
        }

        impl AddAssign for $name {
            #[track_caller]
            fn add_assign(&mut self, other: Self) {
                *self += &other;
            }
        }

        impl<Other> Add<Other> for $name
        where
            Self: AddAssign<Other>,
        {
            type Output = Self;

            #[track_caller]
            fn add(mut self, other: Other) -> Self {
                self += other;
                self
            }
        }

        /// Equal arrays have equal bytes, so NaN equals NaN.
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_bytes() == other.to_bytes()
            }
        }

        impl Eq for $name {}

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("shape", &self.shape()).finish_non_exhaustive()
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                crate::accumulator::checkpoint::serde::serialize(&self.to_bytes(), to)
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                crate::accumulator::checkpoint::serde::deserialize(from, &stringify!($name), Self::from_bytes)
            }
        }
    )+};
}

tables!(Sums: false, Moments: true);
