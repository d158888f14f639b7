//! The functions behind the Fortran modules. They are in no header, and for their use alone.

mod array;
mod exact;
mod terms;

use std::ffi::{CStr, c_char, c_int, c_void};

use reproblas::raw::{self, Fold, Operation, with_default_float_env};

use crate::call::Call;
use crate::element::{C32, C64, Element};
use array::Array;

/// Replaces the words of an accumulator by the merge of all ranks' words.
type AllReduce = unsafe extern "C" fn(*const c_char, c_char, c_int, *mut c_void, c_int);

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

/// What programs pass that were linked with the modules of version 0.1.0: after the request, two
/// contiguous arrays and their lengths, which are negative for an assumed-size array.
#[repr(C)]
struct ContiguousRequest(Request, [*const u8; 2], [isize; 2]);

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_reduce(call: &ContiguousRequest, result: *mut c_void) {
    let ContiguousRequest(request, firsts, lengths) = call;
    let size = match request.element {
        b's' => 4,
        b'z' => 16,
        _ => 8,
    };
    let [x, y] = [0, 1].map(|i| match usize::try_from(lengths[i]) {
        Ok(len) => Array::contiguous(firsts[i], len, size),
        Err(_) => request.call().refuse(format_args!(
            "{} has no known size: pass a section, such as x(1:n)",
            ["x", "y"][i]
        )),
    });
    // SAFETY: the same promise.
    unsafe { reproblas_fortran_reduce_arrays(request, &x, Some(&y), result) }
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
    let (operation, kind, size) = match (request.operation, request.element) {
        (b's', kind) => (Operation::Sum, kind, fold.words()),
        (b'd', kind) => (Operation::Dot, kind, fold.words()),
        (b'c', kind) => (Operation::Dotc, kind, fold.words()),
        (_, b's' | b'c') => (Operation::Squares, b'S', 1 + 2 * fold.get()),
        _ => (Operation::Squares, b'D', 1 + 2 * fold.get()),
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
            all_reduce(name, kind as c_char, request.fold, words, request.comm);
        }
        match operation {
            Operation::Squares => result.cast::<T::Real>().write(raw::norm(real_fold, words)),
            _ => result.cast::<T>().write(raw::convert(fold, words)),
        }
    }
}
