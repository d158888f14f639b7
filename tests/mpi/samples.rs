//! Data that every rank can make for every other, so that each knows the serial answer.

use std::fmt::Debug;
use std::ops::Range;

use mpi::traits::*;
use reproblas::dist::Blocks;
use reproblas::{Accumulator, Binned, Complex, Exact, Real, Scalar, SumSquares};

pub fn rank_and_size(comm: &impl Communicator) -> (usize, usize) {
    (comm.rank() as usize, comm.size() as usize)
}

/// This rank's block of `all`.
pub fn own<'a, T>(all: &'a [T], comm: &impl Communicator) -> &'a [T] {
    let (rank, size) = rank_and_size(comm);
    &all[Blocks::new(all.len(), size).unwrap().range(rank).unwrap()]
}

/// SplitMix64's output function.
pub fn hash(seed: u64) -> u64 {
    let z = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

pub trait Number: Scalar + Debug {
    /// A number whose size depends on `slot`: mostly ordinary, so that the low bits matter, and
    /// in some slots anywhere in the range, subnormal, huge, infinite or a NaN with a payload.
    fn sample(slot: usize, seed: u64) -> Self;
    fn bits(self) -> [u64; 2];
}

macro_rules! numbers {
    ($($float:ty, $bits:ty;)*) => {$(
        impl Number for $float {
            fn sample(slot: usize, seed: u64) -> Self {
                let random = hash(hash(slot as u64) ^ seed);
                let fraction_bits = Self::MANTISSA_DIGITS - 1;
                let top = 2 * Self::MAX_EXP as u64 - 1;
                let exponent = match (slot % 16, hash(random)) {
                    (3 | 4, any) => any % top,
                    (5, any) => any % 3,
                    (6, any) => top - 1 - any % 3,
                    (7, any) if any % 4 == 0 => top,
                    (8, any) if any % 4 == 0 => return Self::INFINITY.copysign(Self::from_bits(random as $bits)),
                    (9, _) => return -0.0,
                    (_, any) => top / 2 - 25 + any % 50,
                };
                let sign_and_fraction = random as $bits & !Self::INFINITY.to_bits();
                Self::from_bits(sign_and_fraction | (exponent as $bits) << fraction_bits)
            }

            fn bits(self) -> [u64; 2] {
                [self.to_bits().into(), 0]
            }
        }

        impl Number for Complex<$float> {
            fn sample(slot: usize, seed: u64) -> Self {
                Self::new(Number::sample(slot, seed), Number::sample(slot, !seed))
            }

            fn bits(self) -> [u64; 2] {
                [self.re.to_bits().into(), self.im.to_bits().into()]
            }
        }
    )*};
}

numbers! { f32, u32; f64, u64; }

/// The terms that `ranks` put in `slot`. Some ranks have none.
fn terms<T: Number>(ranks: Range<usize>, slot: usize) -> Vec<T> {
    let of_rank = |rank: usize| {
        (0..(rank + slot + 1) % 3).map(move |i| T::sample(slot, (4 * rank + i) as u64))
    };
    ranks.flat_map(of_rank).collect()
}

pub trait Sample: Accumulator + Equivalence + Copy + Default + Eq + Debug {
    /// The terms of `ranks` for `slot`, added in one serial call.
    fn serial(ranks: Range<usize>, slot: usize) -> Self;

    /// Whether all that is promised of the two is the same.
    fn matches(&self, other: &Self) -> bool {
        self == other
    }

    fn array(ranks: Range<usize>, len: usize) -> Vec<Self> {
        (0..len)
            .map(|slot| Self::serial(ranks.clone(), slot))
            .collect()
    }
}

impl<T: Number, const K: usize> Sample for Binned<T, K> {
    fn serial(ranks: Range<usize>, slot: usize) -> Self {
        let mut total = Self::ZERO;
        total.add_sum(&terms::<T>(ranks, slot));
        total
    }
}

impl<R: Number + Real, const K: usize> Sample for SumSquares<R, K> {
    fn serial(ranks: Range<usize>, slot: usize) -> Self {
        let mut total = Self::ZERO;
        total.add_squares(&terms::<R>(ranks, slot));
        total
    }

    fn matches(&self, other: &Self) -> bool {
        let last_fold_with_one_state = if size_of::<R>() == 4 { 8 } else { 24 };
        match K <= last_fold_with_one_state {
            true => self == other,
            false => self.norm().bits() == other.norm().bits(),
        }
    }
}

impl<R: Number + Real> Sample for Exact<R> {
    fn serial(ranks: Range<usize>, slot: usize) -> Self {
        let (mut total, terms) = (Self::ZERO, terms::<R>(ranks, slot));
        total.add_sum(&terms);
        if slot.is_multiple_of(2) {
            total.add_dot(&terms, &terms);
        }
        total
    }
}

#[track_caller]
pub fn assert_match<A: Sample>(found: &[A], expected: &[A], what: &str) {
    let (name, len) = (std::any::type_name::<A>(), expected.len());
    assert_eq!(found.len(), len);
    for (slot, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            found.matches(expected),
            "{what} of {len} {name}, slot {slot}:\n{found:?}\n{expected:?}"
        );
    }
}

/// Calls a generic function for the six types, at the given f32 and f64 folds.
macro_rules! six_types {
    ($check:ident $arguments:tt, $single:literal, $double:literal) => {
        $check::<Binned<f32, $single>> $arguments;
        $check::<Binned<f64, $double>> $arguments;
        $check::<Binned<Complex<f32>, $single>> $arguments;
        $check::<Binned<Complex<f64>, $double>> $arguments;
        $check::<SumSquares<f32, $single>> $arguments;
        $check::<SumSquares<f64, $double>> $arguments;
    };
}

pub(crate) use six_types;
