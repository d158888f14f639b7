//! The functions behind the Fortran modules. They are in no header, and for their use alone.

mod array;
mod exact;
mod terms;

use std::ffi::{CStr, c_char, c_int, c_void};

use reproblas::raw::{self, Fold, Operation, with_default_float_env};

use crate::call::Call;
use crate::element::{C32, C64, Element};
use array::Array;

/// Replaces the words of an accumulator by the merge of all ranks' words. Its other arguments are
/// the fields of the request.
type AllReduce = unsafe extern "C" fn(*const c_char, u8, u8, c_int, *mut c_void, c_int);

/// `request` in `fortran/reproblas_binding.f90.in`.
#[repr(C)]
struct Request {
    /// Ends in NUL.
    routine: [u8; 32],
    /// `s`um, `d`ot, dot`c` or `n`rm2.
    operation: u8,
    /// BLAS's letter for the element type.
    element: u8,
    fold: c_int,
    comm: c_int,
    all_reduce: Option<AllReduce>,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_reduce_arrays(
    request: &Request,
    x: &Array,
    y: Option<&Array>,
    result: *mut c_void,
) {
    let reduce = match request.element {
        b's' => reduce::<f32>,
        b'd' => reduce::<f64>,
        b'c' => reduce::<C32>,
        _ => reduce::<C64>,
    };
    // SAFETY: the modules pass arrays and a result of the type that they name.
    with_default_float_env(|| unsafe { reduce(request, x, y.unwrap_or(x), result) });
}

impl Request {
    fn call(&self) -> Call<'_> {
        let routine = CStr::from_bytes_until_nul(&self.routine).unwrap_or_default();
        Call(routine.to_str().unwrap_or_default())
    }
}

unsafe fn reduce<T: Element>(request: &Request, x: &Array, y: &Array, result: *mut c_void) {
    let (call, len) = (request.call(), x.len());
    if len != y.len() {
        call.refuse(format_args!("x has {len} elements, but y has {}", y.len()));
    }
    let (fold, real_fold): (Fold<T>, _) = (call.fold(request.fold), call.fold(request.fold));
    let (operation, size) = match request.operation {
        b's' => (Operation::Sum, fold.words()),
        b'd' => (Operation::Dot, fold.words()),
        b'c' => (Operation::Dotc, fold.words()),
        _ => (Operation::Squares, 1 + 2 * fold.get()),
    };
    let words = &mut vec![T::Real::default(); size];
    // SAFETY: the arrays hold `T`s, and the words are an accumulator of that kind and fold. A norm
    // is real, and the other results have the type of the elements.
    unsafe {
        if x.shape() == y.shape() {
            raw::add_nd(fold, words, operation, &x.view(), &y.view());
        } else {
            // The elements pair up in Fortran's order, whatever the shapes.
            let mut done = 0;
            while done < len {
                let (x, y) = (x.run(done), y.run(done));
                let run = x.shape()[0].min(y.shape()[0]);
                let (x, y) = (x.slice(0, 0..run), y.slice(0, 0..run));
                raw::add_nd(fold, words, operation, &x, &y);
                done += run;
            }
        }
        if let Some(all_reduce) = request.all_reduce {
            let (name, words) = (request.routine.as_ptr().cast(), words.as_mut_ptr().cast());
            let Request {
                operation,
                element,
                fold,
                comm,
                ..
            } = *request;
            all_reduce(name, operation, element, fold, words, comm);
        }
        match operation {
            Operation::Squares => result.cast::<T::Real>().write(raw::norm(real_fold, words)),
            _ => result.cast::<T>().write(raw::convert(fold, words)),
        }
    }
}
