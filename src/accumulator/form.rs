//! What an accumulator is, told at run time: in a checkpoint's header, or to another rank.

use core::fmt;

use crate::error::Error;
use crate::float::{Float, Type};

/// A float format, with the words of an exact state of its sums and products.
pub(crate) trait Wide: Float {
    type Words: Copy + Send + Sync + AsRef<[i64]> + AsMut<[i64]>;
    const EMPTY: Self::Words;
}

impl Wide for f32 {
    type Words = [i64; 11];
    const EMPTY: Self::Words = [0; _];
}

impl Wide for f64 {
    type Words = [i64; 68];
    const EMPTY: Self::Words = [0; _];
}

#[inline]
pub(crate) fn check_fold(fold: usize, max: usize) -> Result<(), Error> {
    if (2..=max).contains(&fold) {
        Ok(())
    } else {
        Err(Error::IllegalFold { fold, max })
    }
}

/// The kinds of accumulator. The numbers are stored in checkpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Binned = 1,
    SumSquares = 2,
    Exact = 3,
}

impl Kind {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        [Self::Binned, Self::SumSquares, Self::Exact]
            .into_iter()
            .find(|&kind| kind as u8 == code)
    }

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Binned => "Binned",
            Self::SumSquares => "SumSquares",
            Self::Exact => "Exact",
        }
    }
}

// The stored kinds that have no `Form`, since their size is not fixed.
pub(crate) const SUMS: u8 = 4;
pub(crate) const MOMENTS: u8 = 5;

/// The name of the kind that a checkpoint's header gives.
pub(crate) fn kind_name(code: u8) -> &'static str {
    match code {
        SUMS => "Sums",
        MOMENTS => "Moments",
        _ => Kind::from_code(code).map_or("unknown", Kind::name),
    }
}

/// An accumulator's kind, element type and fold, which is 0 for `Exact`. It prints as the Rust type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Form {
    pub(crate) kind: Kind,
    pub(crate) element: Type,
    pub(crate) fold: u8,
}

/// The words of a state, and the form that they have.
pub(crate) struct StateMut<'a, W> {
    pub(crate) form: Form,
    pub(crate) words: &'a mut [W],
}

impl Form {
    /// The form of a kind that has a fold, which must be legal.
    #[inline(always)]
    pub(crate) const fn of(kind: Kind, element: Type, fold: usize) -> Self {
        Self {
            kind,
            element,
            fold: fold as u8,
        }
    }

    /// Kind, type and fold, a byte each.
    pub(crate) const fn code(self) -> [u8; 3] {
        [self.kind as u8, self.element as u8, self.fold]
    }
}

impl Form {
    /// Checks the run-time fold of a kind that has one.
    pub(crate) fn new(kind: Kind, element: Type, fold: usize) -> Result<Self, Error> {
        let last_bin = if matches!(element, Type::F32 | Type::C32) {
            f32::LAST_BIN
        } else {
            f64::LAST_BIN
        };
        check_fold(fold, last_bin + 1)?;
        Ok(Self::of(kind, element, fold))
    }

    /// The form with this [`code`](Self::code), if there is such an accumulator.
    pub(crate) fn from_code([kind, element, fold]: [u8; 3]) -> Option<Self> {
        let (kind, element) = (Kind::from_code(kind)?, Type::from_code(element)?);
        let form = match kind {
            Kind::Exact => (fold == 0).then_some(Self::of(kind, element, 0))?,
            _ => Self::new(kind, element, fold.into()).ok()?,
        };
        (form.kind == Kind::Binned || form.parts() == 1).then_some(form)
    }

    pub(crate) const fn parts(self) -> usize {
        if matches!(self.element, Type::C32 | Type::C64) {
            2
        } else {
            1
        }
    }

    /// The bytes in each word, which is also the accumulator's alignment.
    pub(crate) const fn word_size(self) -> usize {
        match (self.kind, self.element) {
            (Kind::Binned | Kind::SumSquares, Type::F32 | Type::C32) => 4,
            _ => 8,
        }
    }

    /// The accumulator's size in bytes. It has no padding.
    pub(crate) const fn size(self) -> usize {
        let levels = 2 * self.parts() * self.fold as usize;
        match (self.kind, self.element) {
            (Kind::Binned, _) => levels * self.word_size(),
            (Kind::SumSquares, _) => (1 + levels) * self.word_size(),
            (Kind::Exact, Type::F32) => size_of::<<f32 as Wide>::Words>(),
            (Kind::Exact, _) => size_of::<<f64 as Wide>::Words>(),
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, element) = (self.kind.name(), self.element.name());
        match self.kind {
            Kind::Exact => write!(f, "{kind}<{element}>"),
            _ => write!(f, "{kind}<{element}, {}>", self.fold),
        }
    }
}

/// One word of a stored accumulator. Any bits make one.
pub(crate) trait StoredWord: bytemuck::Pod {
    fn to_stored(self) -> u64;
    fn from_stored(bits: u64) -> Self;
}

impl<R: Float> StoredWord for R {
    fn to_stored(self) -> u64 {
        self.bits()
    }

    fn from_stored(bits: u64) -> Self {
        Self::with_bits(bits)
    }
}

impl StoredWord for i64 {
    fn to_stored(self) -> u64 {
        self as u64
    }

    fn from_stored(bits: u64) -> Self {
        bits as Self
    }
}
