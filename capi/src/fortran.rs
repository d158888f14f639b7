//! The one function behind the Fortran modules. It is in no header, and for their use alone.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice;

use reproblas::raw::{self, Fold, with_default_float_env};

use crate::call::Call;
use crate::element::{C32, C64, Element};

/// Replaces the words of an accumulator by the merge of all ranks' words.
type AllReduce = unsafe extern "C" fn(*const c_char, c_char, c_int, *mut c_void, c_int);

/// `request` in `fortran/reproblas_binding.f90`.
#[repr(C)]
struct Request {
    /// Ends in NUL.
    routine: [c_char; 32],
    /// `s`um, `d`ot, dot`c` or `n`rm2.
    operation: c_char,
    /// BLAS's letter for the element type.
    element: c_char,
    fold: c_int,
    comm: c_int,
    all_reduce: Option<AllReduce>,
    operands: [*const c_void; 2],
    /// Negative for an assumed-size array.
    lengths: [isize; 2],
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_reduce(request: &Request, result: *mut c_void) {
    let reduce = match request.element as u8 {
        b's' => reduce::<f32>,
        b'd' => reduce::<f64>,
        b'c' => reduce::<C32>,
        _ => reduce::<C64>,
    };
    // SAFETY: the modules pass arrays and a result of the type that they name.
    with_default_float_env(|| unsafe { reduce(request, result) });
}

unsafe fn reduce<T: Element>(request: &Request, result: *mut c_void) {
    // SAFETY: the name ends in NUL.
    let routine = unsafe { CStr::from_ptr(request.routine.as_ptr()) };
    let routine = routine.to_string_lossy();
    let call = Call(&routine);
    let [x, y] = [0, 1].map(|i| match request.lengths[i] {
        ..0 => call.refuse(format_args!(
            "{} has no known size: pass a section, such as x(1:n)",
            ["x", "y"][i]
        )),
        0 => &[],
        // SAFETY: the array is contiguous, and has this many elements.
        len => unsafe { slice::from_raw_parts(request.operands[i].cast::<T>(), len as usize) },
    });
    if x.len() != y.len() {
        call.refuse(format_args!(
            "x has {} elements, but y has {}",
            x.len(),
            y.len()
        ));
    }
    let share = |kind: u8, words: &mut [T::Real]| {
        if let Some(all_reduce) = request.all_reduce {
            let (name, words) = (request.routine.as_ptr(), words.as_mut_ptr().cast());
            // SAFETY: the words are an accumulator of that kind and fold.
            unsafe { all_reduce(name, kind as c_char, request.fold, words, request.comm) };
        }
    };
    let element = request.element as u8;
    if request.operation as u8 == b'n' {
        let fold: Fold<T::Real> = call.fold(request.fold);
        let words = &mut vec![T::Real::default(); 1 + fold.words()];
        raw::add_squares(fold, words, x);
        share(if b"sc".contains(&element) { b'S' } else { b'D' }, words);
        // SAFETY: a norm is real.
        unsafe { result.cast::<T::Real>().write(raw::norm(fold, words)) };
    } else {
        let fold: Fold<T> = call.fold(request.fold);
        let words = &mut vec![T::Real::default(); fold.words()];
        match request.operation as u8 {
            b's' => raw::add_sum(fold, words, x),
            b'd' => raw::add_dot(fold, words, x, y),
            _ => raw::add_dotc(fold, words, x, y),
        }
        share(element, words);
        // SAFETY: the other results have the type of the elements.
        unsafe { result.cast::<T>().write(raw::convert(fold, words)) };
    }
}
