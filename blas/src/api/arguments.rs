//! The kinds of argument, how each interface passes them, and their checks.

use std::ffi::c_int;

use reproblas::raw::with_default_float_env;

use crate::number::Complex;
use crate::view::Matrix;

/// A dimension, a leading dimension or an increment.
pub(crate) type Int = isize;

/// `i32` or `i64`.
pub(crate) trait Integer: Copy + Into<i64> {}

impl Integer for i32 {}
impl Integer for i64 {}

/// What a routine takes, from what a caller with integers of type `I` gives.
pub(crate) trait Argument<I> {
    type Fortran;
    type C;

    unsafe fn from_fortran(argument: Self::Fortran) -> Self;
    unsafe fn from_c(argument: Self::C) -> Self;
}

macro_rules! arguments {
    ($([$($generics:tt)*] $type:ty: |$f:ident: $fortran:ty| $from_f:expr, |$c:ident: $in_c:ty| $from_c:expr;)+) => {$(
        impl<I: Integer, $($generics)*> Argument<I> for $type {
            type Fortran = $fortran;
            type C = $in_c;

            #[inline(always)]
            unsafe fn from_fortran($f: $fortran) -> Self {
                $from_f
            }
            #[inline(always)]
            unsafe fn from_c($c: $in_c) -> Self {
                $from_c
            }
        }
    )+};
}

arguments! {
    [] Int: |n: *const I| (*n).into() as Int, |n: I| n.into() as Int;
    [] f32: |x: *const f32| *x, |x: f32| x;
    [] f64: |x: *const f64| *x, |x: f64| x;
    [R: Copy] Complex<R>: |z: *const Self| *z, |z: *const Self| *z;
    [T] *const T: |array: Self| array, |array: Self| array;
    [T] *mut T: |array: Self| array, |array: Self| array;
    [const FIRST: c_int] Choice<FIRST>:
        |letter: *const u8| Self((*letter).to_ascii_uppercase()), |code: c_int| Self::coded(code);
}

/// An option, as Fortran's capital letter for it. `FIRST` is CBLAS's first code of its kind.
#[derive(Clone, Copy)]
pub(crate) struct Choice<const FIRST: c_int>(u8);

pub(crate) type Layout = Choice<101>;
pub(crate) type Trans = Choice<111>;
pub(crate) type Uplo = Choice<121>;
pub(crate) type Diag = Choice<131>;
pub(crate) type Side = Choice<141>;

impl<const FIRST: c_int> Choice<FIRST> {
    /// In the order of CBLAS's codes.
    const LETTERS: &[u8] = match FIRST {
        101 => b"RC",
        111 => b"NTC",
        121 => b"UL",
        131 => b"NU",
        _ => b"LR",
    };

    #[inline(always)]
    fn coded(code: c_int) -> Self {
        let letter = Self::LETTERS.get(code.wrapping_sub(FIRST) as usize);
        Self(letter.copied().unwrap_or(0))
    }

    #[inline(always)]
    pub(crate) fn is_valid(self) -> bool {
        Self::LETTERS.iter().any(|&letter| self.is(letter))
    }

    #[inline(always)]
    pub(crate) fn is(self, letter: u8) -> bool {
        self.0 == letter
    }
}

impl Trans {
    pub(crate) const NO: Self = Self(b'N');

    #[inline(always)]
    pub(crate) fn transposes(self) -> bool {
        !self.is(b'N')
    }

    #[inline(always)]
    pub(crate) fn apply<T: crate::number::Number>(self, a: Matrix<T>) -> Matrix<T> {
        a.transposed_if(self.transposes())
            .conj_if(T::COMPLEX && self.is(b'C'))
    }
}

/// A bad argument.
pub(crate) struct Bad {
    /// Its place among the Fortran routine's arguments, from 1. CBLAS's layout is 0.
    pub(crate) place: u8,
    /// The number that Netlib gives `xerbla_`. Its CBLAS turns a row-major call into a column-major
    /// one, in which some arguments have changed places.
    pub(crate) number: u8,
    pub(crate) is_option: bool,
}

pub(crate) type Checked = Result<(), Bad>;

impl Layout {
    pub(crate) const COLUMN_MAJOR: Self = Self(b'C');

    #[inline(always)]
    pub(crate) fn is_row_major(self) -> bool {
        self.is(b'R')
    }

    #[inline(always)]
    pub(crate) fn matrix<T: Copy>(self, a: *const T, ld: Int) -> Matrix<T> {
        Matrix::column_major(a, ld).transposed_if(self.is_row_major())
    }

    /// Whether `ld` will do for an array that, after `trans`, has so many rows and columns.
    #[inline(always)]
    pub(crate) fn fits(self, ld: Int, trans: Trans, [rows, columns]: [Int; 2]) -> bool {
        let is_by_rows = self.is_row_major() != trans.transposes();
        ld >= if is_by_rows { columns } else { rows }.max(1)
    }

    /// Checks a routine's `options`, which come first, and its `numbers`, each with its place.
    /// `swaps` are the places that change in a row-major call.
    #[inline(always)]
    pub(crate) fn check<const OPTIONS: usize, const NUMBERS: usize>(
        self,
        options: [bool; OPTIONS],
        numbers: [(u8, bool); NUMBERS],
        swaps: &[[u8; 2]],
    ) -> Checked {
        let mut bad = u32::from(!self.is_valid());
        for i in 0..OPTIONS {
            bad |= u32::from(!options[i]) << (i + 1);
        }
        for (place, is_good) in numbers {
            bad |= u32::from(!is_good) << place;
        }
        match bad {
            0 => Ok(()),
            _ => Err(self.first_of(bad, OPTIONS as u8, swaps)),
        }
    }

    /// `bad` has a bit for each place.
    #[cold]
    fn first_of(self, bad: u32, options: u8, swaps: &[[u8; 2]]) -> Bad {
        let number = |place: u8| match swaps.iter().find(|pair| pair.contains(&place)) {
            Some(&[first, second]) if self.is_row_major() => first + second - place,
            _ => place,
        };
        let places = (0..32).filter(|place| bad >> place & 1 != 0);
        let place = places.min_by_key(|&place| number(place)).unwrap_or(0);
        Bad {
            place,
            number: number(place),
            is_option: place <= options,
        }
    }
}

/// Runs all of a routine that touches floats: in the default floating-point mode, and with no way
/// for a panic to reach the caller. An error handler runs outside, and is free to jump or throw.
#[inline(always)]
pub(crate) fn guarded<O>(work: impl FnOnce() -> O) -> O {
    struct Abort;
    impl Drop for Abort {
        fn drop(&mut self) {
            std::process::abort();
        }
    }
    let on_panic = Abort;
    let output = with_default_float_env(work);
    std::mem::forget(on_panic);
    output
}

/// A dimension that has been checked.
#[inline(always)]
pub(crate) fn sizes<const N: usize>(dimensions: [Int; N]) -> [usize; N] {
    dimensions.map(|n| n as usize)
}
