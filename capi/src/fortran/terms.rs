//! The arguments of a routine of the exact modules, as a request to the engine. The MPI library
//! compiles this file too.
//!
//! The engine has NumPy's conventions, so each array's axes are reversed. Then an operand that
//! lacks trailing axes broadcasts, and the outputs are in Fortran's order.

use std::ffi::{CStr, c_char, c_int};
use std::slice;

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Numbers, Request, Statistic};

use super::array::Array;

/// The name of the routine that the user called. It must be a C string.
pub(super) unsafe fn name<'a>(routine: *const c_char) -> &'a str {
    // SAFETY: the caller's promise.
    let routine = unsafe { CStr::from_ptr(routine) };
    routine.to_str().unwrap_or_default()
}

/// The format of a real kind with so many decimal digits.
pub(super) fn format_of(precision: c_int) -> Format {
    match precision as u32 {
        f32::DIGITS => Format::F32,
        _ => Format::F64,
    }
}

/// The terms that a routine reduces, and what it makes of them.
pub(super) struct Terms<'a> {
    pub(super) request: Request<'a>,
    pub(super) statistic: Statistic,
}

impl<'a> Terms<'a> {
    /// `y` holds the weights, or a dot product's second operand. Each array must be as its
    /// description says.
    pub(super) unsafe fn new(
        routine: &str,
        [x, y, mask]: [&'a Array; 3],
        dim: Option<i64>,
    ) -> Result<Self, String> {
        let operation = routine.rsplit_once('_').map_or(routine, |(_, last)| last);
        let statistic = match operation {
            "mean" => Statistic::Mean,
            "dot" => Statistic::Dot,
            "norm2" => Statistic::Norm,
            "digest" => Statistic::Digest,
            _ => Statistic::Sum,
        };
        let (shape, rank) = (x.shape(), x.shape().len());
        // SAFETY: the caller's promise.
        let mut request = Request::new(unsafe { numbers(x) });
        if y.is_present() {
            match statistic {
                Statistic::Dot if y.shape() != shape => return Err(mismatch(x, "y", y)),
                _ if !shape.starts_with(y.shape()) => return Err(mismatch(x, "weight", y)),
                // SAFETY: as above.
                _ => request.y = Some(unsafe { numbers(y) }),
            }
        }
        if mask.is_present() {
            if !shape.starts_with(mask.shape()) {
                return Err(mismatch(x, "mask", mask));
            }
            // SAFETY: as above.
            request.mask = Some(unsafe { low_bytes(mask) });
        }
        match dim {
            Some(dim) if !(1..=rank as i64).contains(&dim) => {
                return Err(format!("dim is {dim}, but must be from 1 to {rank}"));
            }
            // A scalar is no such mistake: it sets the result's precision.
            Some(dim)
                if statistic == Statistic::Mean && (1..dim as usize).contains(&y.shape().len()) =>
            {
                return Err(format!(
                    "weight can have no effect on a mean along dim {dim}, since its shape {:?} lacks that axis",
                    y.shape()
                ));
            }
            Some(dim) => request.set_axes(&[rank - dim as usize]),
            None if operation == "sums" => request.set_axes(&Vec::from_iter(1..rank)),
            None => {}
        }
        Ok(Self { request, statistic })
    }

    /// The bytes of the results, for which there must be room at `first`.
    pub(super) unsafe fn results<'b>(&self, format: Format, first: *mut u8) -> &'b mut [u8] {
        let size = self.request.output_size(self.statistic, format);
        match self.request.output_shape().product::<usize>() {
            0 => &mut [],
            // SAFETY: the caller's promise.
            outputs => unsafe { slice::from_raw_parts_mut(first, outputs * size) },
        }
    }
}

#[cold]
fn mismatch(x: &Array, name: &str, other: &Array) -> String {
    let (shape, other) = (x.shape(), other.shape());
    format!("x has the shape {shape:?}, but {name} has the shape {other:?}")
}

unsafe fn numbers(x: &Array) -> Numbers<'_> {
    let format = match x.element {
        b's' | b'c' => Format::F32,
        _ => Format::F64,
    };
    // SAFETY: the letter names the type of the elements.
    unsafe {
        Numbers::new(
            x.reversed::<u8>(0),
            format,
            matches!(x.element, b'c' | b'z'),
        )
    }
}

/// Every compiler's `.true.` has a low byte that is not zero, and its `.false.` one that is.
unsafe fn low_bytes(mask: &Array) -> NdView<'_, bool> {
    let last = usize::from(mask.element - b'1');
    // SAFETY: that byte is part of the element, and the engine reads a mask as bytes.
    unsafe { mask.reversed(if cfg!(target_endian = "big") { last } else { 0 }) }
}
