//! What the test programs share: the types as bits, seeded data, and the instruction sets.

#![allow(dead_code, reason = "each test program uses only some of this")]

pub mod cases;
pub mod layouts;
pub mod oracle;
pub mod rational;

use std::io::Write;
use std::ops::{Add, Mul, Neg, Sub};
use std::path::PathBuf;
use std::sync::LazyLock;

use reproblas::__overrides::{Method, Overrides, Split};
use reproblas::{Complex, Real, Scalar};

/// `f32` or `f64`, with the format's constants stated afresh.
pub trait Word:
    Real
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    const SIZE: u32;
    const P: u32;
    const MAX_EXP: i32;
    const W: u32;

    fn raw(self) -> u64;
    fn from_raw(bits: u64) -> Self;
    fn to_f64(self) -> f64;
    fn of(x: f64) -> Self;

    fn abs(self) -> Self {
        Self::from_raw(self.raw() & !(1 << (Self::SIZE - 1)))
    }
}

macro_rules! impl_word {
    ($float:ty, $bits:ty, $width:literal) => {
        impl Word for $float {
            const SIZE: u32 = <$bits>::BITS;
            const P: u32 = <$float>::MANTISSA_DIGITS;
            const MAX_EXP: i32 = <$float>::MAX_EXP;
            const W: u32 = $width;

            fn raw(self) -> u64 {
                self.to_bits().into()
            }
            fn from_raw(bits: u64) -> Self {
                Self::from_bits(bits as $bits)
            }
            fn to_f64(self) -> f64 {
                self.into()
            }
            fn of(x: f64) -> Self {
                x as Self
            }
        }

        impl Item for Complex<$float> {
            const WORDS: usize = 2;

            fn from_words(words: &[$float]) -> Self {
                Complex::new(words[0], words[1])
            }
            fn to_words(self) -> Vec<$float> {
                vec![self.re, self.im]
            }
        }
    };
}

impl_word!(f32, u32, 13);
impl_word!(f64, u64, 40);

/// Any of the four scalar types, as its words.
pub trait Item: Scalar<Real: Word> {
    const WORDS: usize;

    fn from_words(words: &[Self::Real]) -> Self;
    fn to_words(self) -> Vec<Self::Real>;
}

impl<R: Word> Item for R {
    const WORDS: usize = 1;

    fn from_words(words: &[R]) -> R {
        words[0]
    }
    fn to_words(self) -> Vec<R> {
        vec![self]
    }
}

/// Words as elements. An odd word left over from complex ones is dropped.
pub fn items<T: Item>(words: &[T::Real]) -> Vec<T> {
    words.chunks_exact(T::WORDS).map(T::from_words).collect()
}

/// Elements as words.
pub fn words<T: Item>(items: &[T]) -> Vec<T::Real> {
    items.iter().flat_map(|item| item.to_words()).collect()
}

/// The bit patterns of elements or words, which is what tests compare.
pub fn bits<T: Item>(items: &[T]) -> Vec<u64> {
    words(items).into_iter().map(Word::raw).collect()
}

/// Calls a generic function for each of the four scalar types.
#[macro_export]
macro_rules! for_each_type {
    ($function:ident($($argument:expr),*)) => {{
        $function::<f32>($($argument),*);
        $function::<f64>($($argument),*);
        $function::<reproblas::Complex<f32>>($($argument),*);
        $function::<reproblas::Complex<f64>>($($argument),*);
    }};
}

/// Steele, Lea and Flood's SplitMix64.
#[derive(Clone, Debug)]
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.next() % end as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Four 16-bit pieces, most of them at an edge of the signed or the unsigned integers.
    pub fn pattern(&mut self) -> u64 {
        (0..4).fold(0, |high, _| {
            let any = self.next() & 0xffff;
            high << 16 | self.pick(&[0, 0, 1, 0x7fff, 0x8000, 0xffff, any, any])
        })
    }

    /// A word with a biased exponent from `low` to `high`, and `bits` random bits of fraction.
    pub fn word<R: Word>(&mut self, low: u64, high: u64, bits: u32, sign: Option<u64>) -> R {
        let (first, second) = (self.next(), self.next());
        let exponent = low + (first >> 1) % (high - low + 1);
        let fraction = second.checked_shr(64 - bits).unwrap_or(0) << (R::P - 1 - bits);
        R::from_raw(sign.unwrap_or(first & 1) << (R::SIZE - 1) | exponent << (R::P - 1) | fraction)
    }

    /// `n` finite words in a few runs, each of a kind that is hard in its own way: full of ties,
    /// all of one sign, at the edge of a bin, at either end of the range, or spread over it all.
    pub fn hard_words<R: Word>(&mut self, n: usize) -> Vec<R> {
        let top = 2 * R::MAX_EXP as usize - 2;
        let mut words = Vec::with_capacity(n);
        let centre = [self.below(top), top / 2, top / 2, top, 0][self.below(5)];
        while words.len() < n {
            let near = (centre + self.below(2 * R::W as usize))
                .saturating_sub(R::W as usize)
                .min(top);
            let edge = top - (top - near) / R::W as usize * R::W as usize;
            let high = [near, edge][self.below(2)];
            let spread = [0, 1, 8, 3 * R::W as usize, top][self.below(5)];
            let fraction = [0, 2, R::P - 1, R::P - 1][self.below(4)];
            let sign = [None, None, Some(0), Some(1)][self.below(4)];
            let all_ones = [0, 0, 0, (1 << (R::P - 1)) - 1][self.below(4)];
            let zeros = self.below(8) == 0;
            for _ in 0..(1 + self.below(n)).min(n - words.len()) {
                let word: R = self.word(
                    high.saturating_sub(spread) as u64,
                    high as u64,
                    fraction,
                    sign,
                );
                words.push(R::from_raw(if zeros { 0 } else { word.raw() | all_ones }));
            }
        }
        words
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for i in 1..items.len() {
            items.swap(i, self.below(i + 1));
        }
    }
}

/// Without `std` there are no overrides, and so no method of this name. The build's own instruction
/// set is then the only one, and the others are reported as not tested.
pub trait WithoutStd: Sized {
    fn run<O>(self, work: impl FnOnce() -> O) -> O {
        work()
    }
}

impl<T> WithoutStd for T {}

/// Runs `test` at each instruction set that this CPU has, and names those that it lacks. The level
/// holds for the calling thread and the workers that it starts, so other tests can run meanwhile.
pub fn each_level(mut test: impl FnMut(&'static str)) {
    static LEVELS: LazyLock<Vec<&str>> = LazyLock::new(levels);
    for level in &*LEVELS {
        Overrides::current().capped_at(level).run(|| test(level));
    }
}

fn levels() -> Vec<&'static str> {
    let capped_at = |name: &str| {
        Overrides::current()
            .capped_at(name)
            .run(reproblas::simd_level)
    };
    // Under an emulator there is time for one level only.
    if let Ok(only) = std::env::var("REPROBLAS_TEST_LEVEL") {
        let present = |name| {
            assert_eq!(capped_at(name), name, "this CPU lacks REPROBLAS_TEST_LEVEL");
            capped_at(name)
        };
        return only.split(',').map(present).collect();
    }
    let levels: &[&str] = match std::env::consts::ARCH {
        "x86_64" => &["scalar", "sse2", "avx2", "avx512"],
        "aarch64" => &["scalar", "neon"],
        _ => &["scalar"],
    };
    let (present, absent): (Vec<&str>, Vec<&str>) =
        levels.iter().partition(|&&level| capped_at(level) == level);
    if !absent.is_empty() {
        // Not `eprintln!`, which the test runner would hide.
        let _ = writeln!(
            std::io::stderr(),
            "NOT TESTED, since this CPU lacks them: {absent:?}"
        );
    }
    present
}

pub const METHODS: [Method; 4] = [
    Method::Auto,
    Method::Dots,
    Method::Panels,
    Method::TransposedPanels,
];

/// Runs `test` with this way to share parallel calls among threads, and to compute products.
pub fn forced<O>(split: Split, method: Method, test: impl FnOnce() -> O) -> O {
    let mut overrides = Overrides::current();
    (overrides.split, overrides.method) = (split, method);
    overrides.run(test)
}

/// A file of the public data sets. Tests that read one are `#[ignore]`d by default.
pub fn data_file(name: &str) -> PathBuf {
    let folder = std::env::var_os("REPROBLAS_TEST_DATA");
    PathBuf::from(folder.expect("set REPROBLAS_TEST_DATA to the folder of data sets")).join(name)
}
