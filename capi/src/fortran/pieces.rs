//! The functions behind the modules `reproblas_pieces` and `reproblas_pieces_mpi`, which have their
//! interfaces.

use std::ffi::c_int;

use reproblas::exact::__engine::{Formula, Piece, Request};

use super::array::Array;
use super::request::{low_bytes, numbers};
use crate::bridge::{Name, OpenRanks};
use crate::call::{Call, export, export_in_any_mode};
use crate::exact::accumulator::Accumulator;
use crate::exact::pieces::{Pieces, Shared};
use crate::ranks::enter;

/// In place of an array's element, for a pointer that is not associated.
const UNASSOCIATED: u8 = b'?';

/// The same for a component that the compiler has described wrongly.
const COMPONENT: u8 = b'%';

/// A result's number from 0. One below 1 wraps, and is refused as being past the last.
fn index(k: i64) -> usize {
    isize::try_from(k).map_or(usize::MAX, |k| k.wrapping_sub(1).cast_unsigned())
}

/// The elements that the arrays describe must last until the pieces are emptied.
unsafe fn read(
    k: i64,
    formula: Formula,
    arrays: [*const Array; 3],
) -> Result<Piece<'static>, String> {
    // SAFETY: the views copy what they need of the descriptions, and borrow only the elements.
    let [x, y, mask]: [&'static Array; 3] = arrays.map(|array| unsafe { &*array });
    for (name, array) in [("x", x), ("y", y), ("mask", mask)] {
        if array.element == UNASSOCIATED {
            return Err(format!("{name} is neither associated nor allocated"));
        } else if array.element == COMPONENT {
            return Err(format!(
                "{name} is a component such as p%mass, which this compiler passes wrongly: point to it with q => p%mass, and pass q"
            ));
        } else if array.is_present() && array.shape() != x.shape() {
            let (shape, own) = (x.shape(), array.shape());
            return Err(format!(
                "x has the shape {shape:?}, but {name} has the shape {own:?}"
            ));
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        let mut request = Request::new(numbers(x));
        request.y = y.is_present().then(|| numbers(y));
        request.mask = mask.is_present().then(|| low_bytes(mask));
        Piece::read(index(k), formula, request)
    }
}

/// The flags for `n` results. A wrong number of them is a fault of the pieces, so all ranks hear.
/// There must be `len` of them, unless that is negative for an argument that is absent.
unsafe fn roots<'a>(pieces: Shared<'_>, n: usize, flags: *const bool, len: isize) -> &'a [bool] {
    match usize::try_from(len) {
        Ok(len) if len != n => {
            pieces.push(Err(format!("there are {n} results, but {len} roots")));
            &[]
        }
        // SAFETY: the caller's promise.
        Ok(len @ 1..) => unsafe { std::slice::from_raw_parts(flags, len) },
        _ => &[],
    }
}

export! {
    [reproblas_fortran_pieces_add]
    fn(pieces: *const Pieces, formula: Formula, k: i64, x: *const Array, y: *const Array, mask: *const Array) {
        Shared::new(Call("exact_pieces%add"), pieces, 1).push(read(k, formula, [x, y, mask]));
    }

    [reproblas_fortran_pieces_add_accumulator]
    fn(pieces: *const Pieces, k: i64, sum: &Accumulator) {
        Shared::new(Call("exact_pieces%add_accumulator"), pieces, 1).add_accumulator(index(k), sum);
    }

    [reproblas_fortran_pieces_results]
    fn(pieces: *const Pieces, n: usize, flags: *const bool, len: isize, results: *mut f64) {
        let call = Call("exact_pieces%results");
        let pieces = Shared::new(call, pieces, 1);
        pieces.results(None, roots(pieces, n, flags, len), call.slice_mut("results", n, results));
    }
}

// Those that compute anything set the mode through `enter`.
export_in_any_mode! {
    [reproblas_fortran_pieces_clear]
    fn(pieces: *const Pieces) {
        Shared::new(Call("exact_pieces%clear"), pieces, 1).clear();
    }

    [reproblas_fortran_pieces_global_results]
    fn(pieces: *const Pieces, n: usize, flags: *const bool, len: isize, results: *mut f64, comm: c_int, open: OpenRanks) {
        let ranks = &open(Name::new("exact_global_results"), comm);
        enter(&ranks.caller, |call| {
            let pieces = Shared::new(call, pieces, 1);
            pieces.results(Some(ranks), roots(pieces, n, flags, len), call.slice_mut("results", n, results));
        });
    }

    [reproblas_fortran_pieces_start]
    fn(pieces: *const Pieces, n: isize, flags: *const bool, len: isize, comm: c_int, open: OpenRanks) {
        let ranks = &open(Name::new("exact_start"), comm);
        enter(&ranks.caller, |call| {
            let pieces = Shared::new(call, pieces, 1);
            let n = call.or_refuse(usize::try_from(n).map_err(|_| format!("n is {n}")));
            pieces.start(ranks, n, roots(pieces, n, flags, len));
        });
    }

    [reproblas_fortran_pieces_wait]
    fn(pieces: *const Pieces, n: usize, results: *mut f64) {
        let call = Call("exact_wait");
        Shared::new(call, pieces, 1).wait(call.slice_mut("results", n, results));
    }
}
