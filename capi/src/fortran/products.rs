//! The dense and sparse products of the module `reproblas_exact`.

use std::ffi::c_char;
use std::{ptr, slice};

use reproblas::exact::__engine::{Factor, Pattern, Update};
use reproblas::{Error, SparseIndex};

use super::array::Array;
use super::request::numbers_at;
use crate::call::{Call, export};
use crate::exact::products::{Block, multiply};

/// A matrix, or a vector as its one column. It must be as its description says.
unsafe fn block(x: &Array) -> Block<'_> {
    // SAFETY: the caller's promise.
    let view = unsafe { x.view::<u8>() };
    let (shape, strides) = (x.shape(), view.byte_strides());
    Block {
        first: x.first().cast_mut(),
        shape: [shape[0], *shape.get(1).unwrap_or(&1)],
        strides: [strides[0], *strides.get(1).unwrap_or(&0)],
        element: x.element,
        // SAFETY: as above.
        numbers: unsafe { numbers_at(x, view) },
    }
}

/// Updates `c` with A·B, or ends the program. The arrays must be as their descriptions say.
unsafe fn finish(
    call: Call,
    (a, values): (Factor<'_>, &Block<'_>),
    [b, c]: [&Array; 2],
    update: c_char,
) {
    let update = match update as u8 {
        b'=' => Update::Overwrite,
        b'+' => Update::Add,
        b'-' => Update::Subtract,
        other => call.refuse(format_args!(
            "update is '{}', but must be '=', '+' or '-'",
            other.escape_ascii()
        )),
    };
    // SAFETY: the caller's promise, and the module passes an output that can be written.
    if unsafe { multiply(call, (a, values), block(b), update, block(c)) } != 0 {
        call.refuse(format_args!("there is no memory for the product"));
    }
}

/// A contiguous vector, which must be of `I`.
unsafe fn integers<I>(x: &Array) -> &[I] {
    let first = if x.len() == 0 {
        ptr::dangling()
    } else {
        x.first().cast()
    };
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(first, x.len()) }
}

/// The arrays must be contiguous, and as their descriptions say, with pointers of `P`.
unsafe fn pattern<'a, P: SparseIndex + 'a>(
    shape: [usize; 2],
    pointers: &'a Array,
    indices: &'a Array,
) -> Result<Pattern<'a>, Error> {
    // SAFETY: the caller's promise.
    unsafe {
        match indices.element {
            b'i' => Pattern::from_one::<P, i32>(shape, true, integers(pointers), integers(indices)),
            _ => Pattern::from_one::<P, i64>(shape, true, integers(pointers), integers(indices)),
        }
    }
}

export! {
    [reproblas_fortran_exact_dense_product]
    fn(is_function: bool, a: &Array, b: &Array, c: &Array, update: c_char) {
        let (call, a) = (Call(if is_function { "exact_matmul" } else { "exact_multiply" }), block(a));
        finish(call, (Factor::Dense(a.numbers.clone()), &a), [b, c], update);
    }

    [reproblas_fortran_exact_sparse_product]
    fn(pointers: &Array, indices: &Array, values: &Array, x: &Array, y: &Array, update: c_char, trans: c_char) {
        let call = Call("exact_csrmv");
        let trans = call.transpose("trans", trans);
        let shape = if trans == b'N' { [y.len(), x.len()] } else { [x.len(), y.len()] };
        let pattern = call.or_refuse(match pointers.element {
            b'i' => pattern::<i32>(shape, pointers, indices),
            _ => pattern::<i64>(shape, pointers, indices),
        });
        let (pattern, values) = (if trans == b'N' { pattern } else { pattern.t() }, block(values));
        let numbers = values.numbers.clone();
        let a = Factor::Sparse(pattern, if trans == b'C' { numbers.conj() } else { numbers });
        finish(call, (a, &values), [x, y], update);
    }
}
