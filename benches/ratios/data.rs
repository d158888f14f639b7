//! The benchmarks' data.

use std::ops::Deref;

use reproblas::{Complex, Scalar};

pub trait Sample: Scalar {
    /// The type's name in labels.
    const NAME: &str;
    /// Its letter in BLAS names.
    const LETTER: &str;

    fn draw(word: &mut impl FnMut() -> f64) -> Self;
}

macro_rules! impl_sample {
    ($($scalar:ty, $name:literal, $letter:literal, |$word:ident| $draw:expr;)+) => {$(
        impl Sample for $scalar {
            const NAME: &str = $name;
            const LETTER: &str = $letter;

            fn draw($word: &mut impl FnMut() -> f64) -> Self {
                $draw
            }
        }
    )+};
}

impl_sample! {
    f32, "f32", "s", |word| word() as f32;
    f64, "f64", "d", |word| word();
    Complex<f32>, "c32", "c", |word| Complex::new(word() as f32, word() as f32);
    Complex<f64>, "c64", "z", |word| Complex::new(word(), word());
}

/// Seeded numbers, uniform in (−1, 1).
pub fn uniform(seed: u64) -> impl FnMut() -> f64 {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    move || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state as i64 as f64 / 2f64.powi(63)
    }
}

/// Seeded normal deviates, by Box and Muller's method.
pub fn normal(seed: u64) -> impl FnMut() -> f64 {
    let mut next = uniform(seed);
    move || (-2.0 * next().abs().ln()).sqrt() * (std::f64::consts::PI * next()).cos()
}

/// Elements that begin on a cache line.
pub struct Aligned<T> {
    items: Vec<T>,
    skip: usize,
}

impl<T: Sample> Aligned<T> {
    pub fn from_fn(n: usize, mut word: impl FnMut() -> f64) -> Self {
        let mut items = Vec::<T>::with_capacity(n + 64);
        let skip = items.as_ptr().align_offset(64).min(64);
        items.resize(skip, T::default());
        items.extend((0..n).map(|_| T::draw(&mut word)));
        Self { items, skip }
    }

    pub fn uniform(n: usize, seed: u64) -> Self {
        Self::from_fn(n, uniform(seed))
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[self.skip..]
    }
}
