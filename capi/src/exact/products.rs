//! Dense and sparse matrix products.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::ops::Range;

use reproblas::__binding::{require_room, reserve};
use reproblas::SparseIndex;
use reproblas::exact::__engine::{Factor, NumbersMut, Pattern, ProductRequest, Update};

use super::arguments::Strided;
use super::status::{Status, status};
use crate::call::{Call, export};
use crate::element::{C32, C64, Element};

/// Updates `c` with A·B. The numbers of A lie in `a_span`. All must be readable, and `c` writable.
unsafe fn multiply<T: Element>(
    call: Call,
    (a, a_span): (Factor<'_>, Range<usize>),
    b: Strided<T>,
    update: c_int,
    c: Strided<T>,
) -> Status {
    // SAFETY: the caller's promise.
    let mut request = ProductRequest::new(a, unsafe { b.numbers(2) });
    request.update = match update {
        0 => Update::Overwrite,
        1 => Update::Add,
        -1 => Update::Subtract,
        _ => call.refuse(format_args!(
            "update is {update}, but must be REPROBLAS_EXACT_OVERWRITE, _ADD or _SUBTRACT"
        )),
    };
    let run = |out: Strided<T>| {
        // SAFETY: the output is writable, and is apart from the inputs.
        let out = unsafe { NumbersMut::new(out.numbers(2)) };
        require_room(0);
        call.or_refuse(request.run(out));
    };
    let ([m, n], written) = (c.shape, c.span());
    let overlaps = |read: Range<usize>| read.start < written.end && written.start < read.end;
    if !request.may_run_out_midway() && !overlaps(a_span) && !overlaps(b.span()) {
        return status(|| run(c));
    }
    let places = || (0..m).flat_map(|i| (0..n).map(move |j| c.at(i, j)));
    status(|| {
        let mut copy = Vec::new();
        reserve(&mut copy, m * n);
        // SAFETY: these are the elements of `c`, which may be fresh memory.
        places().for_each(|at| copy.push(unsafe { at.cast::<MaybeUninit<T>>().read() }));
        run(Strided {
            first: copy.as_mut_ptr().cast(),
            strides: [n as isize, 1],
            ..c
        });
        // SAFETY: as above. The copy has been written, and the inputs are no longer read.
        places()
            .zip(copy)
            .for_each(|(at, x)| unsafe { *at = x.assume_init() });
    })
}

/// The shape of op(A), for an A of m by n.
fn transposed(call: Call, transpose: u8, m: usize, n: usize) -> [usize; 2] {
    let [m, n] = [call.size("m", m), call.size("n", n)];
    if transpose == b'N' { [m, n] } else { [n, m] }
}

/// The pointers must be as the header says.
unsafe fn sparse<T: Element, I: SparseIndex + Into<i64>>(
    call: Call,
    (trans, m, n): (c_char, usize, usize),
    (pointers, indices, values): (*const I, *const I, *const T),
    (x, update, y): (*const T, c_int, *mut T),
) -> Status {
    let transpose = call.transpose("trans", trans);
    let [rows, cols] = transposed(call, transpose, m, n);
    // SAFETY: the caller's promise.
    unsafe {
        // An empty container has no first pointer.
        let pointers = match m == 0 && pointers.is_null() {
            true => &[std::mem::zeroed()],
            false => call.slice("pointers", m + 1, pointers),
        };
        let [first, end]: [i64; 2] = [pointers[0].into(), pointers[m].into()];
        if first != 0 {
            call.refuse(format_args!("pointers[0] is {first}, but must be 0"));
        }
        let Ok(len) = usize::try_from(end) else {
            call.refuse(format_args!("pointers[{m}] is {end}"));
        };
        let indices = call.slice("indices", len, indices);
        let pattern = call.or_refuse(Pattern::new([m, n], true, pointers, indices));
        let pattern = match transpose {
            b'N' => pattern,
            _ => pattern.t(),
        };
        let values = Strided {
            conjugated: transpose == b'C',
            ..call.column("values", len, values, 1)
        };
        let a = (Factor::Sparse(pattern, values.numbers(1)), values.span());
        let (x, y) = (call.column("x", cols, x, 1), call.column("y", rows, y, 1));
        multiply(call, a, x, update, y)
    }
}

export! {
    [
        reproblas_exact_dgemv: f64, reproblas_exact_sgemv: f32,
        reproblas_exact_zgemv: C64, reproblas_exact_cgemv: C32,
    ]
    fn(
        order: c_char, trans: c_char, m: usize, n: usize, a: *const T, lda: usize,
        x: *const T, incx: isize, update: c_int, y: *mut T, incy: isize,
    ) -> Status {
        let transpose = CALL.transpose("trans", trans);
        let [rows, cols] = transposed(CALL, transpose, m, n);
        let a = CALL.dense((order, transpose), [rows, cols], ("a", a), ("lda", lda));
        if incy == 0 && rows > 1 {
            CALL.refuse(format_args!("incy is 0, but y has {rows} elements"));
        }
        let (x, y) = (CALL.column("x", cols, x, incx), CALL.column("y", rows, y, incy));
        multiply(CALL, (Factor::Dense(a.numbers(2)), a.span()), x, update, y)
    }

    [
        reproblas_exact_dgemm: f64, reproblas_exact_sgemm: f32,
        reproblas_exact_zgemm: C64, reproblas_exact_cgemm: C32,
    ]
    fn(
        order: c_char, transa: c_char, transb: c_char, m: usize, n: usize, k: usize,
        a: *const T, lda: usize, b: *const T, ldb: usize, update: c_int, c: *mut T, ldc: usize,
    ) -> Status {
        let [m, n, k] = [CALL.size("m", m), CALL.size("n", n), CALL.size("k", k)];
        let a = CALL.dense((order, CALL.transpose("transa", transa)), [m, k], ("a", a), ("lda", lda));
        let b = CALL.dense((order, CALL.transpose("transb", transb)), [k, n], ("b", b), ("ldb", ldb));
        let c = CALL.dense((order, b'N'), [m, n], ("c", c), ("ldc", ldc));
        multiply(CALL, (Factor::Dense(a.numbers(2)), a.span()), b, update, c)
    }

    [
        reproblas_exact_dcsrmv: f64, reproblas_exact_scsrmv: f32,
        reproblas_exact_zcsrmv: C64, reproblas_exact_ccsrmv: C32,
    ]
    fn(
        trans: c_char, m: usize, n: usize, pointers: *const i32, indices: *const i32,
        values: *const T, x: *const T, update: c_int, y: *mut T,
    ) -> Status {
        sparse(CALL, (trans, m, n), (pointers, indices, values), (x, update, y))
    }

    [
        reproblas_exact_dcsrmv_64: f64, reproblas_exact_scsrmv_64: f32,
        reproblas_exact_zcsrmv_64: C64, reproblas_exact_ccsrmv_64: C32,
    ]
    fn(
        trans: c_char, m: usize, n: usize, pointers: *const i64, indices: *const i64,
        values: *const T, x: *const T, update: c_int, y: *mut T,
    ) -> Status {
        sparse(CALL, (trans, m, n), (pointers, indices, values), (x, update, y))
    }
}
