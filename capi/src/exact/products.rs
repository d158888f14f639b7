//! Dense and sparse matrix products.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::ops::Range;

use reproblas::__binding::{require_room, reserve};
use reproblas::SparseIndex;
use reproblas::exact::__engine::{Factor, Numbers, NumbersMut, Pattern, ProductRequest, Update};

use super::arguments::Strided;
use super::status::{Status, status};
use crate::call::{Call, export};
use crate::element::{C32, C64, Element, for_element};

/// A matrix or a vector of any element type, and where it lies.
pub(crate) struct Block<'a> {
    pub(crate) numbers: Numbers<'a>,
    pub(crate) first: *mut u8,
    /// A vector is one column.
    pub(crate) shape: [usize; 2],
    /// In bytes.
    pub(crate) strides: [isize; 2],
    /// BLAS's letter for its type.
    pub(crate) element: u8,
}

impl Block<'_> {
    /// As for [`Strided::view`].
    unsafe fn of<T: Element>(x: Strided<T>, axes: usize) -> Self {
        Self {
            // SAFETY: the caller's promise.
            numbers: unsafe { x.numbers(axes) },
            first: x.first.cast(),
            shape: x.shape,
            strides: x
                .strides
                .map(|stride| stride.wrapping_mul(size_of::<T>() as isize)),
            element: [b"sd", b"cz"][T::WORDS - 1][size_of::<T::Real>() / 8],
        }
    }

    fn size(&self) -> usize {
        for_element!(self.element, T => size_of::<T>())
    }

    /// The addresses from its lowest byte to its highest.
    fn span(&self) -> Range<usize> {
        if self.shape.contains(&0) {
            return 0..0;
        }
        let reach = [0, 1].map(|axis| (self.shape[axis] - 1) as isize * self.strides[axis]);
        let end = |pick: fn(isize, isize) -> isize| {
            (self.first.addr()).wrapping_add_signed(pick(reach[0], 0) + pick(reach[1], 0))
        };
        end(isize::min)..end(isize::max) + self.size()
    }
}

/// Updates `c` with A·B. The numbers of A lie in `values`. All must be readable, and `c` writable.
pub(crate) unsafe fn multiply(
    call: Call,
    (a, values): (Factor<'_>, &Block<'_>),
    b: Block<'_>,
    update: Update,
    c: Block<'_>,
) -> Status {
    let written = c.span();
    let overlaps = |read: Range<usize>| read.start < written.end && written.start < read.end;
    let is_apart = !overlaps(values.span()) && !overlaps(b.span());
    let mut request = ProductRequest::new(a, b.numbers);
    request.update = update;
    let run = |out: Numbers<'_>| {
        require_room(0);
        // SAFETY: the output is writable, and is apart from the inputs.
        call.or_refuse(request.run(unsafe { NumbersMut::new(out) }));
    };
    if is_apart && !request.may_run_out_midway() {
        return status(|| run(c.numbers));
    }
    let ([m, n], [down, across]) = (c.shape, c.strides);
    let at = |i: usize, j: usize| {
        c.first
            .wrapping_offset(i as isize * down + j as isize * across)
    };
    let places = || (0..m).flat_map(|i| (0..n).map(move |j| at(i, j)));
    // SAFETY: these are the elements of `c`, which may be fresh memory. They are written once the
    // copy has been, and the inputs are no longer read.
    status(|| unsafe {
        for_element!(c.element, T => {
            let mut copy = Vec::new();
            reserve(&mut copy, m * n);
            places().for_each(|at| copy.push(at.cast::<MaybeUninit<T>>().read_unaligned()));
            let first = copy.as_mut_ptr().cast::<T>();
            run(Strided { first, shape: c.shape, strides: [n as isize, 1], conjugated: false }.numbers(2));
            (places().zip(copy)).for_each(|(at, x)| at.cast::<T>().write_unaligned(x.assume_init()));
        });
    })
}

/// [`multiply`], with C's arguments. With a pattern, `a` holds its values.
unsafe fn multiply_strided<T: Element>(
    call: Call,
    (pattern, a): (Option<Pattern<'_>>, Strided<T>),
    b: Strided<T>,
    update: c_int,
    c: Strided<T>,
) -> Status {
    let update = match update {
        0 => Update::Overwrite,
        1 => Update::Add,
        -1 => Update::Subtract,
        _ => call.refuse(format_args!(
            "update is {update}, but must be REPROBLAS_EXACT_OVERWRITE, _ADD or _SUBTRACT"
        )),
    };
    // SAFETY: the caller's promise.
    unsafe {
        let a = Block::of(a, if pattern.is_some() { 1 } else { 2 });
        let factor = match pattern {
            Some(pattern) => Factor::Sparse(pattern, a.numbers.clone()),
            None => Factor::Dense(a.numbers.clone()),
        };
        multiply(call, (factor, &a), Block::of(b, 2), update, Block::of(c, 2))
    }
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
        let end: i64 = pointers[m].into();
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
        let (x, y) = (call.column("x", cols, x, 1), call.column("y", rows, y, 1));
        multiply_strided(call, (Some(pattern), values), x, update, y)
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
        multiply_strided(CALL, (None, a), x, update, y)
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
        multiply_strided(CALL, (None, a), b, update, c)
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
