//! A state in the caller's memory, lent to the Rust crate as a slice of words.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::slice;

use reproblas::raw::{Fold, with_default_float_env};
use reproblas::{DEFAULT_FOLD, Scalar};

use crate::call::Call;
use crate::element::Element;
use crate::mode;

/// Space for any state, or for a scale and a real state.
pub(crate) struct Buffer<R>(MaybeUninit<[R; 4 * f64::MAX_FOLD]>);

impl<R> Buffer<R> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(MaybeUninit::uninit())
    }
}

/// The primaries or the carries: one element for each level.
#[derive(Clone, Copy)]
struct Levels<T> {
    first: *mut T,
    stride: isize,
}

impl<T> Levels<T> {
    #[inline(always)]
    fn at(&self, level: usize) -> *mut T {
        self.first.wrapping_offset(level as isize * self.stride)
    }
}

/// Where a state lies. Whoever makes one promises that its words can be read while it is
/// in use, and written too if it is given to a method that changes them.
#[derive(Clone, Copy)]
pub(crate) struct State<T, const PACKED: bool = false> {
    pub(crate) fold: Fold<T>,
    primaries: Levels<T>,
    carries: Levels<T>,
}

/// A state whose carries follow its primaries, with no gaps.
pub(crate) type Packed<T> = State<T, true>;

impl Call {
    /// A packed state: the primaries, then the carries.
    #[inline(always)]
    pub(crate) unsafe fn packed<T: Element>(
        self,
        fold: c_int,
        name: &str,
        words: *const T::Real,
    ) -> Packed<T> {
        // SAFETY: the caller's promise.
        unsafe { State::packed(self.fold(fold), self.pointer(name, words)) }
    }

    /// A state given as two vectors, each with its name and increment.
    #[inline(always)]
    pub(crate) unsafe fn strided<T: Element>(
        self,
        fold: c_int,
        primaries: (&str, *const T::Real, c_int),
        carries: (&str, *const T::Real, c_int),
    ) -> State<T> {
        State {
            fold: self.fold(fold),
            primaries: self.levels(primaries),
            carries: self.levels(carries),
        }
    }

    #[inline(always)]
    fn levels<T: Element>(self, (name, first, inc): (&str, *const T::Real, c_int)) -> Levels<T> {
        Levels {
            first: self.pointer(name, first).cast(),
            stride: inc as isize,
        }
    }
}

impl<T: Element> Packed<T> {
    #[inline(always)]
    pub(crate) unsafe fn packed(fold: Fold<T>, words: *const T::Real) -> Self {
        let levels = |first| Levels { first, stride: 1 };
        let first = words.cast_mut().cast::<T>();
        Self {
            fold,
            primaries: levels(first),
            carries: levels(first.wrapping_add(fold.get())),
        }
    }
}

impl<T: Element, const PACKED: bool> State<T, PACKED> {
    /// The real state of the real or imaginary part.
    #[inline(always)]
    pub(crate) fn part(self, part: usize) -> State<T::Real> {
        let narrow = |levels: Levels<T>| Levels {
            first: levels.first.cast::<T::Real>().wrapping_add(part),
            stride: levels.stride * T::WORDS as isize,
        };
        State {
            fold: Fold::new(self.fold.get()).expect("a type has the folds of its parts"),
            primaries: narrow(self.primaries),
            carries: narrow(self.carries),
        }
    }

    /// The same state, with `fold` in place of its own equal one. If `fold` is a constant, the
    /// compiler can then unroll the loops over this state's levels too.
    #[inline(always)]
    pub(crate) fn with_same_fold(self, fold: Fold<T>) -> Self {
        assert!(fold == self.fold);
        Self { fold, ..self }
    }

    /// Primary 0.
    #[inline(always)]
    pub(crate) fn first(self) -> T {
        // SAFETY: the maker's promise.
        unsafe { self.primaries.first.read() }
    }

    /// The primary and the carry of a level.
    #[inline(always)]
    pub(crate) fn level(self, level: usize) -> [T; 2] {
        assert!(level < self.fold.get());
        // SAFETY: the maker's promise, for a level that exists.
        let read = |levels: Levels<T>| unsafe { levels.at(level).read() };
        [read(self.primaries), read(self.carries)]
    }

    /// Overwrites the primary and the carry of each level.
    #[inline(always)]
    pub(crate) fn fill(self, words_of: impl Fn(usize) -> [T; 2]) {
        self.unrolled(
            #[inline(always)]
            |state| {
                for level in 0..state.fold.get() {
                    let [primary, carry] = words_of(level);
                    // SAFETY: the maker's promise.
                    unsafe {
                        state.primaries.at(level).write(primary);
                        state.carries.at(level).write(carry);
                    }
                }
            },
        );
    }

    /// Copies the words into `buffer`, after the scale if there is one.
    #[inline(always)]
    pub(crate) fn load(
        self,
        scale: Option<T::Real>,
        buffer: &mut Buffer<T::Real>,
    ) -> &mut [T::Real] {
        let (fold, scales) = (self.fold.get(), usize::from(scale.is_some()));
        assert!(scales == 0 || T::WORDS == 1);
        let words = buffer.0.as_mut_ptr().cast::<T::Real>();
        // SAFETY: the buffer is large enough at any legal fold, and each word lent is written first.
        unsafe {
            if let Some(scale) = scale {
                words.write(scale);
            }
            let elements = words.add(scales).cast::<T>();
            for level in 0..fold {
                let [primary, carry] = self.level(level);
                elements.add(level).write(primary);
                elements.add(fold + level).write(carry);
            }
            slice::from_raw_parts_mut(words, scales + self.fold.words())
        }
    }

    /// Overwrites the state with packed words.
    #[inline(always)]
    pub(crate) fn store(self, words: &[T::Real]) {
        let element = |at: usize| T::from_words(|part| words[at * T::WORDS + part]);
        self.fill(
            #[inline(always)]
            |level| [element(level), element(self.fold.get() + level)],
        );
    }

    /// Lends the words to `work`: in place if they are packed, or else by way of a copy.
    #[inline(always)]
    pub(crate) fn edit<O>(self, work: impl FnOnce(Fold<T>, &mut [T::Real]) -> O) -> O {
        if PACKED {
            let words = self.primaries.first.cast();
            // SAFETY: the maker's promise, and the words are adjacent.
            return work(self.fold, unsafe {
                slice::from_raw_parts_mut(words, self.fold.words())
            });
        }
        let mut buffer = Buffer::new();
        let words = self.load(None, &mut buffer);
        let output = work(self.fold, words);
        self.store(words);
        output
    }

    /// As [`edit`](Self::edit), for work that only reads.
    #[inline(always)]
    pub(crate) fn read<O>(self, work: impl FnOnce(Fold<T>, &[T::Real]) -> O) -> O {
        let mut buffer = Buffer::new();
        let words = match PACKED {
            // SAFETY: the maker's promise, and the words are adjacent.
            true => unsafe {
                slice::from_raw_parts(self.primaries.first.cast(), self.fold.words())
            },
            false => self.load(None, &mut buffer),
        };
        work(self.fold, words)
    }

    /// Runs `work`. For the default fold and the one above, it runs a copy that is compiled for that
    /// fold, with its loops unrolled.
    #[inline(always)]
    pub(crate) fn unrolled<O>(self, work: impl Fn(Self) -> O) -> O {
        match (Fold::new(DEFAULT_FOLD), Fold::new(DEFAULT_FOLD + 1)) {
            (Ok(fold), _) if fold == self.fold => work(Self { fold, ..self }),
            (_, Ok(fold)) if fold == self.fold => work(Self { fold, ..self }),
            _ => work(self),
        }
    }

    /// Runs `work`, a single step with the term `x` or with zero, so that the caller's mode doesn't
    /// affect it. The common cases are inlined and unrolled.
    #[inline(always)]
    pub(crate) fn step<O>(self, x: T, work: impl Fn(Self) -> O) -> O {
        match (Fold::new(DEFAULT_FOLD), Fold::new(DEFAULT_FOLD + 1)) {
            (Ok(fold), _) if fold == self.fold && mode::is_harmless(fold, self.first(), x) => {
                work(Self { fold, ..self })
            }
            (_, Ok(fold)) if fold == self.fold && mode::is_harmless(fold, self.first(), x) => {
                work(Self { fold, ..self })
            }
            _ => Self::any_step(self.fold, self.primaries, self.carries, x, work),
        }
    }

    /// [`step`](Self::step) for work that the compiler turns into vector arithmetic. For `f32`
    /// it also computes on whatever is in the unused lanes, which could trap, so the mode is always set.
    #[inline(always)]
    pub(crate) fn vectorised_step(self, work: impl Fn(Self)) {
        if size_of::<T::Real>() == size_of::<f32>() {
            with_default_float_env(
                #[inline(always)]
                move || self.unrolled(work),
            );
        } else {
            self.step(T::default(), work);
        }
    }

    /// [`step`](Self::step) at any fold and in any mode. It takes the state's fields one by one, so
    /// that they travel in registers, and the common cases need not store them.
    #[inline(never)]
    fn any_step<O>(
        fold: Fold<T>,
        primaries: Levels<T>,
        carries: Levels<T>,
        x: T,
        work: impl Fn(Self) -> O,
    ) -> O {
        let state = move || Self {
            fold,
            primaries,
            carries,
        };
        match mode::is_harmless(fold, state().first(), x) {
            true => work(state()),
            false => step_in_default_mode(&move || work(state())),
        }
    }
}

#[cold]
#[inline(never)]
fn step_in_default_mode<O>(work: &dyn Fn() -> O) -> O {
    with_default_float_env(work)
}
