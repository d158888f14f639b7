//! The functions of C that take a mask or `reproblas_exact_options`.

use std::ffi::{c_int, c_void};

use reproblas::NdView;
use reproblas::exact::__engine::{Keys, Request};

use super::arguments::format;
use super::query::{self, Query, kept_keys, statistic_of};
use super::status::{Status, settle};
use crate::bridge::{Operand, Ranks};
use crate::call::{Call, export};
use crate::element::{C32, C64, Element, for_element};
use crate::ranks::enter;

/// `reproblas_exact_options`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Options {
    mask: *const bool,
    dweights: *const f64,
    sweights: *const f32,
    ddof: f64,
    groups: usize,
    keys: *const i32,
    keys_64: *const i64,
    each: c_int,
}

/// The vector, which must be readable during `'a`, under any mask of as many bytes.
unsafe fn masked<'a, T: Element>(
    call: Call,
    n: usize,
    (x, incx): (*const T, isize),
    mask: *const bool,
) -> Request<'a> {
    // SAFETY: the caller's promise, and the engine reads a mask as bytes.
    unsafe {
        let mut request = Request::new(call.column("x", n, x, incx).numbers(1));
        request.mask = (!mask.is_null()).then(|| call.column("mask", n, mask, 1).view(1));
        request
    }
}

/// The pointers must be as the header says.
unsafe fn reduce<T: Element>(
    (call, ranks): (Call, Option<&Ranks>),
    statistic: c_int,
    (n, x): (usize, (*const T, isize)),
    options: *const Options,
    results: *mut c_void,
) -> Status {
    // SAFETY: the caller's promise. No options are the same as ones that are all zero.
    settle(call, ranks, || unsafe {
        let options = options.as_ref().copied().unwrap_or(std::mem::zeroed());
        let statistic = statistic_of(statistic, options.ddof)?;
        let mut request = masked(call, n, x, options.mask);
        let Options {
            dweights,
            sweights,
            keys,
            keys_64,
            ..
        } = options;
        request.y = match (dweights.is_null(), sweights.is_null()) {
            (true, true) => None,
            (false, true) => Some(call.column("dweights", n, dweights, 1).numbers(1)),
            (true, false) => Some(call.column("sweights", n, sweights, 1).numbers(1)),
            (false, false) => Err(String::from("dweights and sweights are both given"))?,
        };
        let (groups, kept) = (call.size("groups", options.groups), &mut Vec::new());
        let keys = match (keys.is_null(), keys_64.is_null()) {
            (true, true) if groups == 0 => None,
            _ if options.each != 0 => Err(String::from("each can't be used with groups"))?,
            (false, false) => Err(String::from("keys and keys_64 are both given"))?,
            (_, is_narrow) if request.mask.is_some() => {
                let narrow = call.slice("keys", if is_narrow { n } else { 0 }, keys);
                let wide = call.slice("keys_64", if is_narrow { 0 } else { n }, keys_64);
                let key = |i: usize| if is_narrow { narrow[i].into() } else { wide[i] };
                let flags = call.slice("mask", n, options.mask.cast::<u8>()).iter();
                *kept = kept_keys(
                    flags
                        .enumerate()
                        .map(|(i, &flag)| (flag != 0).then(|| key(i))),
                    0,
                    groups,
                )?;
                let mut keys = Keys::new(&NdView::row_major(kept, &[n]), groups);
                keys.drop_negative = true;
                Some(keys)
            }
            (_, true) => Some(Keys::new(&call.column("keys", n, keys, 1).view(1), groups)),
            (_, false) => Some(Keys::new(
                &call.column("keys_64", n, keys_64, 1).view(1),
                groups,
            )),
        };
        if options.each != 0 {
            request.set_axes(&[]);
        }
        let query = Query {
            request: &request,
            keys,
            statistic,
            format: format::<T>(),
        };
        query.run(ranks, results.cast())
    })
}

/// The rank and the index, or −1 for both. As for [`masked`].
unsafe fn find<T: Element>(
    (call, ranks): (Call, Option<&Ranks>),
    (n, x): (usize, (*const T, isize)),
    mask: *const bool,
) -> (c_int, isize) {
    // SAFETY: the caller's promise.
    match query::first_nonfinite(call, ranks, &unsafe { masked(call, n, x, mask) }) {
        None => (-1, -1),
        Some((rank, index)) if index.len() == 1 => (rank, index[0] as isize),
        Some((rank, index)) => call.refuse(format_args!(
            "the index on rank {rank} is {index:?}, but x has one axis"
        )),
    }
}

pub(crate) unsafe extern "C" fn reduce_with_options(
    ranks: &Ranks,
    element: u8,
    statistic: c_int,
    n: usize,
    x: &Operand,
    options: *const c_void,
    results: *mut c_void,
) -> Status {
    // SAFETY: the header says what each pointer must point to.
    enter(&ranks.caller, |call| unsafe {
        for_element!(element, T => {
            reduce::<T>((call, Some(ranks)), statistic, (n, (x.first.cast(), x.inc)), options.cast(), results)
        })
    })
}

pub(crate) unsafe extern "C" fn first_nonfinite(
    ranks: &Ranks,
    element: u8,
    n: usize,
    x: &Operand,
    mask: *const c_void,
    rank: *mut c_int,
) -> isize {
    // SAFETY: the header says what each pointer must point to.
    enter(&ranks.caller, |call| unsafe {
        let (rank, index) = (call.aligned("rank", rank), &mut 0);
        (*rank, *index) = for_element!(element, T => {
            find::<T>((call, Some(ranks)), (n, (x.first.cast(), x.inc)), mask.cast())
        });
        *index
    })
}

export! {
    [
        reproblas_exact_dreduce: f64, reproblas_exact_sreduce: f32,
        reproblas_exact_zreduce: C64, reproblas_exact_creduce: C32,
    ]
    fn(statistic: c_int, n: usize, x: *const T, incx: isize, options: *const Options, results: *mut c_void) -> Status {
        reduce((CALL, None), statistic, (n, (x, incx)), options, results)
    }

    [
        reproblas_exact_dfirst_nonfinite: f64, reproblas_exact_sfirst_nonfinite: f32,
        reproblas_exact_zfirst_nonfinite: C64, reproblas_exact_cfirst_nonfinite: C32,
    ]
    fn(n: usize, x: *const T, incx: isize, mask: *const bool) -> isize {
        find((CALL, None), (n, (x, incx)), mask).1
    }
}
