//! The arguments of a routine of the exact modules, as a request to the engine.
//!
//! The engine has NumPy's conventions, so each array's axes are reversed. Then an operand that
//! lacks trailing axes broadcasts, and the outputs are in Fortran's order.

use std::ffi::c_int;
use std::{array, slice};

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Numbers, Request};

use super::array::{Array, MAX_AXES};
use crate::bridge::Operation;
use crate::call::Call;

/// The format of a real kind with so many decimal digits.
pub(super) fn format_of(precision: c_int) -> Format {
    match precision as u32 {
        f32::DIGITS => Format::F32,
        _ => Format::F64,
    }
}

/// Lends `work` the request, with its number of outputs. `y` holds the weights, or a dot product's second operand. Each array
/// must be as its description says.
///
/// A request is too large to return without a copy, which a short sum would feel.
#[inline(always)]
pub(super) unsafe fn with_request(
    (operation, call): (Operation, Call),
    [x, y, mask]: [&Array; 3],
    dim: Option<i64>,
    work: impl FnOnce(&Request<'_>, usize),
) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut request = Request::new(numbers(x));
        if y.is_present() || mask.is_present() {
            set_operands(&mut request, (operation, call), [x, y, mask]);
        }
        let mut outputs = 1;
        if let Some(dim) = dim {
            request.set_axes(&[axis_of(dim, (operation, call), x, y)]);
            outputs = request.output_shape().product();
        } else if operation == Operation::Sums {
            // All but Fortran's last axis, which is the engine's first.
            let axes: [usize; MAX_AXES] = array::from_fn(|axis| axis);
            request.set_axes(&axes[1..x.shape().len()]);
            outputs = request.output_shape().product();
        }
        work(&request, outputs);
    }
}

unsafe fn set_operands<'a>(
    request: &mut Request<'a>,
    (operation, call): (Operation, Call),
    [x, y, mask]: [&'a Array; 3],
) {
    if y.is_present() {
        match operation {
            Operation::Dot if y.shape() != x.shape() => mismatch(call, x, "y", y),
            _ if !x.shape().starts_with(y.shape()) => mismatch(call, x, "weight", y),
            // SAFETY: the caller's promise.
            _ => request.y = Some(unsafe { numbers(y) }),
        }
    }
    if mask.is_present() {
        if !x.shape().starts_with(mask.shape()) {
            mismatch(call, x, "mask", mask);
        }
        // SAFETY: as above.
        request.mask = Some(unsafe { low_bytes(mask) });
    }
}

/// The engine's number for Fortran's axis `dim`.
fn axis_of(dim: i64, (operation, call): (Operation, Call), x: &Array, weight: &Array) -> usize {
    let axes = x.shape().len();
    if !(1..=axes as i64).contains(&dim) {
        call.refuse(format_args!("dim is {dim}, but must be from 1 to {axes}"));
    }
    // A scalar weight has no effect on a mean either, but is allowed: it sets the result's precision.
    if operation == Operation::Mean && (1..dim as usize).contains(&weight.shape().len()) {
        call.refuse(format_args!(
            "weight can have no effect on a mean along dim {dim}, since its shape {:?} lacks that axis",
            weight.shape()
        ));
    }
    axes - dim as usize
}

/// So many bytes at `first`, which must be writable. An empty Fortran array may have no address.
#[inline(always)]
pub(super) unsafe fn bytes_at<'a>(first: *mut u8, len: usize) -> &'a mut [u8] {
    match len {
        0 => &mut [],
        // SAFETY: the caller's promise.
        _ => unsafe { slice::from_raw_parts_mut(first, len) },
    }
}

#[cold]
pub(super) fn mismatch(call: Call, x: &Array, name: &str, other: &Array) -> ! {
    let (shape, other) = (x.shape(), other.shape());
    call.refuse(format_args!(
        "x has the shape {shape:?}, but {name} has the shape {other:?}"
    ))
}

#[inline(always)]
pub(super) unsafe fn numbers(x: &Array) -> Numbers<'_> {
    // SAFETY: the view is of the array's own elements.
    unsafe { numbers_at(x, x.reversed(0)) }
}

/// `view` must be of elements of `x`.
#[inline(always)]
pub(super) unsafe fn numbers_at<'a>(x: &Array, view: NdView<'a, u8>) -> Numbers<'a> {
    let format = match x.element {
        b's' | b'c' => Format::F32,
        _ => Format::F64,
    };
    // SAFETY: the letter names the type of the elements.
    unsafe { Numbers::new(view, format, matches!(x.element, b'c' | b'z')) }
}

/// Every compiler's `.true.` has a low byte that is not zero, and its `.false.` one that is.
pub(super) unsafe fn low_bytes(mask: &Array) -> NdView<'_, bool> {
    let last = usize::from(mask.element - b'1');
    // SAFETY: that byte is part of the element, and the engine reads a mask as bytes.
    unsafe { mask.reversed(if cfg!(target_endian = "big") { last } else { 0 }) }
}
