//! The standard traits that every accumulator implements in the same way.

/// Implements `Accumulator`, `Default`, `Eq`, `Hash` and serde's traits from `ZERO` and the
/// words, and `+`, `+=` and `Sum` over `Self` from `+= &Self`.
macro_rules! accumulator_traits {
    ([$($generics:tt)*] $accumulator:ty) => {
        impl<$($generics)*> $crate::Accumulator for $accumulator {}

        /// Only the accumulator with no terms is zero.
        impl<$($generics)*> num_traits::Zero for $accumulator {
            fn zero() -> Self {
                Self::ZERO
            }

            fn is_zero(&self) -> bool {
                *self == Self::ZERO
            }
        }

        impl<$($generics)*> Default for $accumulator {
            #[inline]
            fn default() -> Self {
                Self::ZERO
            }
        }

        /// Equal states have equal bits, so NaN equals NaN, and no terms differs from a zero.
        impl<$($generics)*> PartialEq for $accumulator {
            fn eq(&self, other: &Self) -> bool {
                $crate::accumulator::traits::bits(self).eq($crate::accumulator::traits::bits(other))
            }
        }

        impl<$($generics)*> Eq for $accumulator {}

        impl<$($generics)*> core::hash::Hash for $accumulator {
            fn hash<H: core::hash::Hasher>(&self, hasher: &mut H) {
                $crate::accumulator::traits::bits(self).for_each(|word| hasher.write_u64(word));
            }
        }

        impl<$($generics)*> core::ops::AddAssign for $accumulator {
            #[inline]
            fn add_assign(&mut self, other: Self) {
                *self += &other;
            }
        }

        $crate::accumulator::traits::operator!([$($generics)*] $accumulator, Add, add, +=, $accumulator);

        impl<$($generics)*> core::iter::Sum for $accumulator {
            fn sum<I: Iterator<Item = Self>>(mut parts: I) -> Self {
                let Some(mut total) = parts.next() else {
                    return Self::ZERO;
                };
                parts.for_each(|part| total += &part);
                total
            }
        }

        impl<'a, $($generics)*> core::iter::Sum<&'a Self> for $accumulator {
            fn sum<I: Iterator<Item = &'a Self>>(parts: I) -> Self {
                parts.copied().sum()
            }
        }

        #[cfg(feature = "serde")]
        impl<$($generics)*> serde::Serialize for $accumulator {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                $crate::accumulator::checkpoint::serde::serialize(&self.to_bytes(), to)
            }
        }

        #[cfg(feature = "serde")]
        impl<'de, $($generics)*> serde::Deserialize<'de> for $accumulator {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                $crate::accumulator::checkpoint::serde::deserialize(from, &<Self as $crate::accumulator::Stored>::FORM, Self::from_bytes)
            }
        }
    };
}

/// Implements a binary operator from its assigning form, with either side by value or reference.
macro_rules! operator {
    ([$($generics:tt)*] $left:ty, $trait:ident, $method:ident, $assign:tt, $right:ty) => {
        $crate::accumulator::traits::operator!(@one [$($generics)*] $left, $left, $trait, $method, $assign, $right);
        $crate::accumulator::traits::operator!(@one [$($generics)*] $left, $left, $trait, $method, $assign, &$right);
        $crate::accumulator::traits::operator!(@one [$($generics)*] &$left, $left, $trait, $method, $assign, $right);
        $crate::accumulator::traits::operator!(@one [$($generics)*] &$left, $left, $trait, $method, $assign, &$right);
    };
    (@one [$($generics:tt)*] $left:ty, $output:ty, $trait:ident, $method:ident, $assign:tt, $right:ty) => {
        impl<$($generics)*> core::ops::$trait<$right> for $left {
            type Output = $output;

            #[inline]
            fn $method(self, right: $right) -> $output {
                let mut result = *core::borrow::Borrow::<$output>::borrow(&self);
                result $assign right;
                result
            }
        }
    };
}

/// Implements, for an accumulator of terms `$term`, the rest of `+`, `-`, `From` and the
/// iterator traits from `+= $term`, `Neg` and `add_sum`. `$extend` is [`extend`], or a function
/// like it.
macro_rules! term_traits {
    ([$($generics:tt)*] $accumulator:ty, $term:ty) => {
        $crate::accumulator::traits::term_traits!([$($generics)*] $accumulator, $term, $crate::accumulator::traits::extend);
    };
    ([$($generics:tt)*] $accumulator:ty, $term:ty, $extend:path) => {
        impl<$($generics)*> $crate::Summation for $accumulator {
            type Term = $term;

            fn add_sum(&mut self, x: &(impl $crate::AsVector<Elem = $term> + ?Sized)) {
                self.add_sum(x);
            }

            fn value(&self) -> $term {
                self.value()
            }
        }

        impl<$($generics)*> From<$term> for $accumulator {
            #[inline]
            fn from(x: $term) -> Self {
                Self::ZERO + x
            }
        }

        impl<$($generics)*> core::ops::AddAssign<&$term> for $accumulator {
            #[inline(always)]
            fn add_assign(&mut self, x: &$term) {
                *self += *x;
            }
        }

        impl<$($generics)*> core::ops::SubAssign<$term> for $accumulator {
            #[inline(always)]
            fn sub_assign(&mut self, x: $term) {
                core::ops::AddAssign::add_assign(self, <$term>::from_parts(|part| -x.part(part)));
            }
        }

        impl<$($generics)*> core::ops::SubAssign<&$term> for $accumulator {
            #[inline(always)]
            fn sub_assign(&mut self, x: &$term) {
                *self -= *x;
            }
        }

        impl<$($generics)*> core::ops::SubAssign for $accumulator {
            #[inline]
            fn sub_assign(&mut self, other: Self) {
                *self += -other;
            }
        }

        impl<$($generics)*> core::ops::SubAssign<&Self> for $accumulator {
            #[inline]
            fn sub_assign(&mut self, other: &Self) {
                *self -= *other;
            }
        }

        impl<$($generics)*> core::ops::Neg for &$accumulator {
            type Output = $accumulator;

            #[inline]
            fn neg(self) -> $accumulator {
                -*self
            }
        }

        $crate::accumulator::traits::operator!([$($generics)*] $accumulator, Add, add, +=, $term);
        $crate::accumulator::traits::operator!([$($generics)*] $accumulator, Sub, sub, -=, $term);
        $crate::accumulator::traits::operator!([$($generics)*] $accumulator, Sub, sub, -=, $accumulator);

        impl<$($generics)*> Extend<$term> for $accumulator {
            #[inline]
            fn extend<I: IntoIterator<Item = $term>>(&mut self, terms: I) {
                $extend(self, terms.into_iter(), |total, terms| total.add_sum(terms));
            }
        }

        impl<'a, $($generics)*> Extend<&'a $term> for $accumulator {
            #[inline]
            fn extend<I: IntoIterator<Item = &'a $term>>(&mut self, terms: I) {
                self.extend(terms.into_iter().copied());
            }
        }

        $crate::accumulator::traits::term_traits!(@collect [$($generics)*] $accumulator, $term);
        $crate::accumulator::traits::term_traits!(@collect ['a, $($generics)*] $accumulator, &'a $term);
    };
    (@collect [$($generics:tt)*] $accumulator:ty, $item:ty) => {
        impl<$($generics)*> FromIterator<$item> for $accumulator {
            #[inline]
            fn from_iter<I: IntoIterator<Item = $item>>(terms: I) -> Self {
                let mut total = Self::ZERO;
                total.extend(terms);
                total
            }
        }

        impl<$($generics)*> core::iter::Sum<$item> for $accumulator {
            #[inline]
            fn sum<I: Iterator<Item = $item>>(terms: I) -> Self {
                terms.collect()
            }
        }

        #[cfg(feature = "rayon")]
        impl<$($generics)*> rayon::iter::FromParallelIterator<$item> for $accumulator {
            fn from_par_iter<I: rayon::iter::IntoParallelIterator<Item = $item>>(terms: I) -> Self {
                rayon::iter::ParallelIterator::sum(terms.into_par_iter())
            }
        }
    };
}

pub(crate) use {accumulator_traits, operator, term_traits};

use core::ops::AddAssign;

use super::Stored;
use super::form::StoredWord;
use crate::view::Buffer;

pub(crate) fn bits<A: Stored>(accumulator: &A) -> impl Iterator<Item = u64> {
    accumulator.words().iter().map(|word| word.to_stored())
}

/// Adds an iterator's terms a buffer at a time, so that they go through the bulk kernels.
#[inline(always)]
pub(crate) fn extend<T: Copy, A: AddAssign<T>>(
    total: &mut A,
    mut terms: impl Iterator<Item = T>,
    add_sum: impl Fn(&mut A, &[T]),
) {
    let mut buffer = Buffer::new();
    loop {
        let filled = buffer.fill(&mut terms);
        match *filled {
            [] => {}
            // rayon sums some iterators an item at a time.
            [x] => *total += x,
            _ => add_sum(total, filled),
        }
        if filled.len() < Buffer::capacity::<T>() {
            return;
        }
    }
}
