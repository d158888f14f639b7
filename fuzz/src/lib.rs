//! What the fuzz targets share: operands made from the fuzzer's bytes, and the scalar code's states.

#[allow(clippy::should_implement_trait, reason = "written as a private module")]
#[path = "../../tests/support/mod.rs"]
pub mod support;

use libfuzzer_sys::arbitrary::Unstructured;
use reproblas::__overrides::{Method, Split};
use reproblas::raw::{self, Fold};
use reproblas::{Scalar, Vector};
use support::{Item, METHODS, Random, Word, each_level, forced, items};

/// The fuzzer's bytes as choices. When they run out, each choice is its least.
pub struct Input<'a>(Unstructured<'a>);

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn up_to(&mut self, last: usize) -> usize {
        self.0.int_in_range(0..=last).unwrap()
    }

    pub fn flag(&mut self) -> bool {
        self.up_to(1) == 1
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.up_to(choices.len() - 1)]
    }

    pub fn bits(&mut self) -> u64 {
        self.0.arbitrary().unwrap()
    }

    pub fn rest(self) -> &'a [u8] {
        self.0.take_rest()
    }

    /// Changes a few bytes of a checkpoint, and perhaps its end.
    pub fn damage(mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        for _ in 0..self.up_to(7) {
            let at = self.up_to(bytes.len() - 1);
            bytes[at] ^= self.up_to(255) as u8;
        }
        if self.up_to(7) == 7 {
            bytes.truncate(self.up_to(bytes.len()));
            bytes.extend(self.rest());
        }
        bytes
    }

    /// Mostly the folds that have unrolled kernels.
    pub fn fold<T: Scalar>(&mut self) -> usize {
        match self.up_to(7) {
            7 => 2 + self.up_to(T::MAX_FOLD - 2),
            few => [3, 2, 4, 5][few % 4],
        }
    }

    /// Mostly short, since a long run is slow and the tails are where kernels differ.
    pub fn length(&mut self, longest: usize) -> usize {
        let bound = self.pick(&[4, 20, 20, 70, 70, 70, longest / 8, longest]);
        self.up_to(bound.min(longest))
    }

    /// How calls share their work among threads, and compute a binned product.
    pub fn path(&mut self) -> Path {
        let split = self.pick(&[Split::Auto, Split::Auto, Split::Outputs, Split::Terms]);
        Path(split, self.pick(&METHODS))
    }

    /// Now and then, `x` and `y` at one place among so many zeros that threads share them unforced.
    pub fn padded<T: Item>(&mut self, x: &[T], y: &[T]) -> Option<[Strided<T>; 2]> {
        if self.up_to(255) != 77 {
            return None;
        }
        let len = SHARED_BYTES / size_of::<T>() + self.up_to(1000);
        let before = self.up_to(len - x.len());
        let before = self.pick(&[before, 0, len - x.len()]);
        Some([x, y].map(|x| {
            let mut all = vec![T::default(); len];
            all[before..][..x.len()].copy_from_slice(x);
            Strided::new(self, &all)
        }))
    }

    /// Any bits, or one of the values that have their own code.
    pub fn word<R: Word>(&mut self) -> R {
        match self.up_to(15) {
            special @ 0..6 => {
                R::of([0.0, -0.0, 1.0, f64::INFINITY, -f64::INFINITY, f64::NAN][special])
            }
            _ => R::from_raw(self.bits()),
        }
    }

    /// Seeded hard data, which can be longer than the input, with some words chosen one by one.
    pub fn words<R: Word>(&mut self, n: usize) -> Vec<R> {
        let mut words = Random(self.up_to(0xffff) as u64).hard_words::<R>(n);
        if n == 0 {
            return words;
        }
        for _ in 0..self.up_to(7) {
            let (at, word) = (self.up_to(n - 1), self.word());
            let count = self.pick(&[1, 1, 1, 2, 17, n]);
            words[at..]
                .iter_mut()
                .take(count)
                .for_each(|old| *old = word);
        }
        words
    }

    pub fn items<T: Item>(&mut self, n: usize) -> Vec<T> {
        items(&self.words(n * T::WORDS))
    }
}

/// The shortest vector that threads share.
const SHARED_BYTES: usize = 1 << 22;

/// A way through the code, which must not show in the results.
#[derive(Clone, Copy)]
pub struct Path(Split, Method);

impl Path {
    /// Whether parallel calls share work of any size.
    pub fn is_shared(self) -> bool {
        self.0 != Split::Auto
    }

    /// Runs `test` this way, at each instruction set.
    pub fn each_level(self, test: impl FnMut(&'static str)) {
        forced(self.0, self.1, || each_level(test));
    }
}

/// Elements laid out with a stride and NaN between them. The allocation ends with the last one,
/// so that AddressSanitizer sees a read past it.
pub struct Strided<T> {
    data: Box<[T]>,
    len: usize,
    stride: usize,
    reversed: bool,
}

impl<T: Item> Strided<T> {
    pub fn new(input: &mut Input, x: &[T]) -> Self {
        let (len, stride, reversed) = (x.len(), input.pick(&[1, 1, 2, 5]), input.flag());
        let mut data = vec![nan(); (len * stride).saturating_sub(stride - 1)].into_boxed_slice();
        for (i, &x) in x.iter().enumerate() {
            data[stride * if reversed { len - 1 - i } else { i }] = x;
        }
        Self {
            data,
            len,
            stride,
            reversed,
        }
    }

    pub fn view(&self) -> Vector<'_, T> {
        let view = Vector::strided(&self.data, self.len, self.stride);
        if self.reversed { view.rev() } else { view }
    }
}

pub fn nan<T: Item>() -> T {
    T::from_words(&[Word::of(f64::NAN); 2])
}

/// An element's words, without the allocation that AddressSanitizer makes slow.
pub fn words<T: Item>(x: &T) -> &[T::Real] {
    // SAFETY: an element is one real, or a `repr(C)` pair of them.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(x).cast(), T::WORDS) }
}

pub fn conj<T: Item>(x: T) -> T {
    T::from_words(&[words(&x)[0], -words(&x)[T::WORDS - 1]])
}

/// The terms that one product gives a dot product.
pub fn product_terms<T: Item>(x: T, y: T) -> [Option<T>; 2] {
    let term = |words: &[T::Real]| Some(T::from_words(words));
    match (words(&x), words(&y)) {
        (&[a, b], &[c, d]) => [term(&[a * c, b * c]), term(&[-(b * d), a * d])],
        (x, y) => [term(&[x[0] * y[0]]), None],
    }
}

/// The state that the scalar code gives, one term at a time.
pub fn scalar_state<T: Item>(fold: Fold<T>, terms: impl IntoIterator<Item = T>) -> Vec<T::Real> {
    let mut state = vec![Word::of(0.0); fold.words()];
    terms
        .into_iter()
        .for_each(|x| raw::add(fold, &mut state, x));
    state
}

/// Defines a target that calls `check`, a function of an `Input`, with one of the types.
#[macro_export]
macro_rules! fuzz_types {
    ($check:ident: $($type:ty),+) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
            let mut input = $crate::Input::new(bytes);
            input.pick::<fn($crate::Input)>(&[$($check::<$type>),+])(input);
        });
    };
}
