//! Defining the exported functions, and checking their arguments.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::fmt;
use std::io::{Write, stderr};

use reproblas::raw::Fold;
use reproblas::{Blas, Matrix, Vector};

use crate::element::{Argument, Element};

/// Defines C functions that run in the default floating-point mode, whatever the caller's is.
///
/// Each list of names shares one signature and body. There `CALL` is the [`Call`], `T` is the element
/// type that follows the name, if one does, and `R` is its real type.
macro_rules! export {
    ($($names:tt fn $parameters:tt $(-> $result:ty)? $body:block)+) => {
        $crate::call::export_in_any_mode! {$(
            $names fn $parameters $(-> $result)? {
                reproblas::raw::with_default_float_env(move || $body)
            }
        )+}
    };
}

/// As [`export`], but the body runs in the caller's mode. `mode.rs` says which functions may.
macro_rules! export_in_any_mode {
    ($([$($name:ident $(: $element:ty)?),+ $(,)?] fn $parameters:tt $(-> $result:ty)? $body:block)+) => {$(
        $crate::call::export_in_any_mode!(@each [$($name $(: $element)?),+] $parameters ($($result)?) $body);
    )+};
    (@each [$($name:ident $(: $element:ty)?),+] $parameters:tt $result:tt $body:block) => {$(
        #[allow(dead_code, unused_parens, unused_unsafe, clippy::unused_unit)]
        const _: () = {
            $(
                type T = $element;
                type R = <T as reproblas::Scalar>::Real;
            )?
            const CALL: $crate::call::Call = $crate::call::Call(stringify!($name));

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name $parameters -> $result {
                // SAFETY: the header or the Fortran interface says what each pointer must point to.
                unsafe { $body }
            }
        };
    )+};
}

pub(crate) use {export, export_in_any_mode};

thread_local! {
    /// While this thread works for the MPI library: how to end the other ranks too.
    pub(crate) static END_JOB: Cell<Option<extern "C" fn() -> !>> = const { Cell::new(None) };
}

/// The function that was called, to name in a refusal.
#[derive(Clone, Copy)]
pub(crate) struct Call(pub(crate) &'static str);

impl Call {
    /// Prints the function's name and the reason, and aborts.
    #[cold]
    pub(crate) fn refuse(self, reason: fmt::Arguments<'_>) -> ! {
        // One write, so that the lines of several ranks don't mix.
        let _ = stderr().write_all(format!("{}: {reason}\n", self.0).as_bytes());
        match END_JOB.get() {
            Some(end_job) => end_job(),
            None => std::process::abort(),
        }
    }

    pub(crate) fn or_refuse<T>(self, result: Result<T, impl fmt::Display>) -> T {
        result.unwrap_or_else(|reason| self.refuse(format_args!("{reason}")))
    }

    #[cold]
    #[inline(never)]
    fn illegal_fold(self, fold: c_int, max: usize) -> ! {
        self.refuse(format_args!("fold is {fold}, but must be from 2 to {max}"))
    }

    #[cold]
    #[inline(never)]
    fn null(self, name: &str) -> ! {
        self.refuse(format_args!("{name} is a null pointer"))
    }

    #[inline(always)]
    pub(crate) fn fold<T: Element>(self, fold: c_int) -> Fold<T> {
        Fold::new(fold as usize).unwrap_or_else(|_| self.illegal_fold(fold, T::MAX_FOLD))
    }

    #[inline(always)]
    pub(crate) fn blas<T: Element>(self, fold: c_int) -> Blas<T> {
        Blas::with_fold(fold as usize).unwrap_or_else(|_| self.illegal_fold(fold, T::MAX_FOLD))
    }

    #[inline(always)]
    pub(crate) fn pointer<T>(self, name: &str, pointer: *const T) -> *mut T {
        if pointer.is_null() {
            self.null(name);
        }
        pointer.cast_mut()
    }

    /// One number. If it comes by address, that must be null or valid.
    #[inline(always)]
    pub(crate) unsafe fn scalar<T: Element>(self, name: &str, argument: Argument<T>) -> T {
        // SAFETY: the caller's promise.
        unsafe { T::from_argument(argument) }.unwrap_or_else(|| self.null(name))
    }

    /// The elements `x[0]`, `x[inc]` and so on, which must be readable unless `x` is null.
    #[inline(always)]
    pub(crate) unsafe fn vector<'a, T>(
        self,
        name: &str,
        n: c_int,
        x: *const T,
        inc: c_int,
    ) -> Vector<'a, T> {
        if n > 0 {
            self.pointer(name, x);
        }
        // SAFETY: the caller's promise.
        unsafe { Vector::from_raw_parts(x, count(n), inc as isize) }
    }

    /// `R` or `C`.
    pub(crate) fn order(self, letter: c_char) -> u8 {
        self.letter("Order", letter as u8, b"RC", "'R' or 'C'")
    }

    /// `N`, `T` or `C`.
    pub(crate) fn transpose(self, name: &str, letter: c_char) -> u8 {
        self.letter(name, letter as u8, b"NTC", "'N', 'T' or 'C'")
    }

    fn letter(self, name: &str, letter: u8, legal: &[u8], listed: &str) -> u8 {
        if !legal.contains(&letter.to_ascii_uppercase()) {
            let letter = letter.escape_ascii();
            self.refuse(format_args!("{name} is '{letter}', but must be {listed}"));
        }
        letter.to_ascii_uppercase()
    }

    /// The matrix that has `m` rows and `n` columns once it has been transposed as asked. Its
    /// elements must be readable unless `first` is null.
    pub(crate) unsafe fn matrix<'a, T>(
        self,
        [order, transpose]: [u8; 2],
        [m, n]: [c_int; 2],
        (name, first): (&str, *const T),
        (leading_name, leading): (&str, c_int),
    ) -> Matrix<'a, T> {
        let (least, down, across) = match (order == b'R') == (transpose == b'N') {
            true => (n, leading as isize, 1),
            false => (m, 1, leading as isize),
        };
        if m > 0 && n > 0 {
            self.pointer(name, first);
            if leading < least {
                self.refuse(format_args!(
                    "{leading_name} is {leading}, but must be at least {least}"
                ));
            }
        }
        // SAFETY: the caller's promise.
        let view = unsafe { Matrix::from_raw_parts(first, count(m), count(n), down, across) };
        if transpose == b'C' { view.conj() } else { view }
    }
}

/// A length of 0 or less is empty.
#[inline(always)]
pub(crate) fn count(n: c_int) -> usize {
    n.max(0) as usize
}
