//! The functions behind the modules `reproblas` and `reproblas_mpi`. Their interfaces are in
//! `fortran/reproblas_binding.f90.in`.

use std::ffi::{c_int, c_void};

use reproblas::__binding;
use reproblas::protocol::{Arguments, Method};
use reproblas::raw::{self, Fold};

use super::array::Array;
use super::routine::{BINNED, BINNED_GLOBAL};
use crate::bridge::{Name, OpenRanks, Operation, Ranks};
use crate::call::{Call, export, export_in_any_mode};
use crate::element::{Element, for_element};
use crate::ranks::enter;

export! {
    [reproblas_fortran_binned_run]
    fn(operation: c_int, fold: c_int, x: &Array, y: Option<&Array>, result: *mut c_void) {
        let (routine, operands) = (BINNED.find(operation), [x, y.unwrap_or(x)]);
        for_element!(x.element, T => reduce::<T>(routine, fold, operands, None, result));
    }
}

export_in_any_mode! {
    // Here `enter` sets the mode.
    [reproblas_fortran_binned_run_global]
    fn(
        operation: c_int, fold: c_int, x: &Array, y: Option<&Array>, result: *mut c_void,
        comm: c_int, open: OpenRanks,
    ) {
        let (routine @ (_, call), operands) = (BINNED_GLOBAL.find(operation), [x, y.unwrap_or(x)]);
        let ranks = &open(Name::new(call.0), comm);
        enter(&ranks.caller, |_| {
            for_element!(x.element, T => reduce::<T>(routine, fold, operands, Some(ranks), result));
        });
    }
}

/// The arrays must hold `T`s. `result` must have room for a `T`, or for a norm its real type.
unsafe fn reduce<T: Element>(
    (operation, call): (Operation, Call),
    fold: c_int,
    [x, y]: [&Array; 2],
    ranks: Option<&Ranks>,
    result: *mut c_void,
) {
    let len = x.len();
    if len != y.len() {
        call.refuse(format_args!("x has {len} elements, but y has {}", y.len()));
    }
    let (fold, real_fold): (Fold<T>, Fold<T::Real>) = (call.fold(fold), call.fold(fold));
    // A norm has a scale, and then a real state.
    let (terms, method, size) = match operation {
        Operation::Sum => (raw::Operation::Sum, Method::Sum, fold.words()),
        Operation::Dot => (raw::Operation::Dot, Method::Dot, fold.words()),
        Operation::Dotc => (raw::Operation::Dotc, Method::Dotc, fold.words()),
        Operation::Norm => (raw::Operation::Squares, Method::Nrm2, 1 + real_fold.words()),
        _ => unreachable!("no binned routine has this operation"),
    };
    let words = &mut vec![T::Real::default(); size];
    // SAFETY: the caller's promise.
    unsafe { add(fold, words, terms, [x, y]) };

    let mut arguments = Arguments::new(method);
    if operation == Operation::Norm {
        if let Some(ranks) = ranks {
            arguments.complex = T::WORDS == 2;
            call.all_reduce(
                ranks,
                &arguments,
                &mut __binding::batch(real_fold, true, words),
            );
        }
        // SAFETY: the caller's promise.
        unsafe { result.cast::<T::Real>().write(raw::norm(real_fold, words)) };
    } else {
        if let Some(ranks) = ranks {
            call.all_reduce(ranks, &arguments, &mut __binding::batch(fold, false, words));
        }
        // SAFETY: the caller's promise.
        unsafe { result.cast::<T>().write(raw::convert(fold, words)) };
    }
}

/// Adds the terms of two arrays of as many `T`s.
unsafe fn add<T: Element>(
    fold: Fold<T>,
    words: &mut [T::Real],
    terms: raw::Operation,
    [x, y]: [&Array; 2],
) {
    // SAFETY: the caller's promise.
    unsafe {
        if x.shape() == y.shape() {
            return raw::add_nd(fold, words, terms, &x.view(), &y.view());
        }
        // The elements pair up in Fortran's order, whatever the shapes.
        let (total, mut done) = (x.len(), 0);
        while done < total {
            let (x, y) = (x.vector_from(done), y.vector_from(done));
            let len = x.shape()[0].min(y.shape()[0]);
            raw::add_nd(fold, words, terms, &x.slice(0, 0..len), &y.slice(0, 0..len));
            done += len;
        }
    }
}
