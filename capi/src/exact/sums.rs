//! `reproblas_exact_sums`: a handle to a vector of real totals.

use std::ffi::c_char;
use std::{ptr, slice};

use reproblas::Error;
use reproblas::exact::__engine::{Keys, Request, Statistic, Table};
use reproblas::exact::Key;

use super::arguments::format;
use super::checkpoint;
use super::status::{Status, guarded, status};
use crate::call::{Call, export};
use crate::element::Element;

/// What a handle points to. It is real, and has one axis.
type Sums = Table;

/// A handle to the table that `make` gives, or null if there is no memory for it.
fn handle(make: impl FnOnce() -> Option<Table>) -> *mut Sums {
    match guarded(make) {
        Ok(Some(table)) => Box::into_raw(Box::new(table)),
        _ => ptr::null_mut(),
    }
}

/// `sums` must be null, or a handle that nothing changes during `'a`.
unsafe fn table<'a>(call: Call, name: &str, sums: *const Sums) -> &'a Table {
    // SAFETY: the caller's promise.
    unsafe { &*call.aligned(name, sums) }
}

/// `sums` must be null, or a handle that nothing else uses during `'a`.
unsafe fn table_mut<'a>(call: Call, sums: *mut Sums) -> &'a mut Table {
    // SAFETY: the caller's promise.
    unsafe { &mut *call.aligned("sums", sums) }
}

fn check_len(call: Call, table: &Table, n: usize) {
    let len = table.shape()[0];
    if call.size("n", n) != len {
        call.refuse(format_args!("n is {n}, but there are {len} totals"));
    }
}

/// The pointers must be as the header says.
unsafe fn add_at<T: Element, K: Key>(
    call: Call,
    sums: *mut Sums,
    n: usize,
    indices: *const K,
    x: *const T,
) -> Status {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let table = table_mut(call, sums);
        let indices = call.column("indices", n, indices, 1).view(1);
        let request = Request::new(call.column("x", n, x, 1).numbers(1));
        call.or_refuse(table.add_at(&request, &Keys::new(&indices, table.shape()[0]), None));
    })
}

export! {
    [reproblas_exact_sums_to_bytes]
    fn(sums: *const Sums, bytes: *mut u8, capacity: usize) -> usize {
        let table = table(CALL, "sums", sums);
        let size = table.stored_size(None);
        if size <= CALL.size("capacity", capacity) {
            let bytes = CALL.pointer("bytes", bytes);
            // The caller's bytes need not be initialised, but a slice's must.
            bytes.write_bytes(0, size);
            table.store_into(slice::from_raw_parts_mut(bytes, size), None);
        }
        size
    }

    [reproblas_exact_sums_from_bytes]
    fn(sums: *mut Sums, bytes: *const u8, size: usize) -> *const c_char {
        let size = CALL.size("size", size);
        let (table, bytes) = (table_mut(CALL, sums), CALL.slice("bytes", size, bytes));
        let read = guarded(|| Table::from_bytes(bytes, false, None));
        checkpoint::reason(match read.unwrap_or(Err(Error::OutOfMemory)) {
            Err(error) => Err(error.to_string()),
            Ok(read) if read.is_complex() => Err("the totals are complex".into()),
            Ok(read) if read.shape().len() != 1 => Err(format!(
                "the totals have the shape {:?}, but must have one axis",
                read.shape()
            )),
            Ok(read) => {
                *table = read;
                Ok(())
            }
        })
    }

    [reproblas_exact_sums_new]
    fn(n: usize) -> *mut Sums {
        handle(|| Table::zeros(&[CALL.size("n", n)], false, None).ok())
    }

    [reproblas_exact_sums_copy]
    fn(sums: *const Sums) -> *mut Sums {
        handle(|| table(CALL, "sums", sums).copy(None))
    }

    [reproblas_exact_sums_free]
    fn(sums: *mut Sums) {
        if !sums.is_null() {
            drop(Box::from_raw(sums));
        }
    }

    [reproblas_exact_sums_size]
    fn(sums: *const Sums) -> usize {
        table(CALL, "sums", sums).shape()[0]
    }

    [reproblas_exact_sums_dadd: f64, reproblas_exact_sums_sadd: f32]
    fn(sums: *mut Sums, n: usize, x: *const T, incx: isize) -> Status {
        let table = table_mut(CALL, sums);
        check_len(CALL, table, n);
        let mut request = Request::new(CALL.column("x", n, x, incx).numbers(1));
        request.set_axes(&[]);
        status(|| {
            CALL.or_refuse(table.add(&request, None));
        })
    }

    [reproblas_exact_sums_dadd_at: f64, reproblas_exact_sums_sadd_at: f32]
    fn(sums: *mut Sums, n: usize, indices: *const i32, x: *const T) -> Status {
        add_at(CALL, sums, n, indices, x)
    }

    [reproblas_exact_sums_dadd_at_64: f64, reproblas_exact_sums_sadd_at_64: f32]
    fn(sums: *mut Sums, n: usize, indices: *const i64, x: *const T) -> Status {
        add_at(CALL, sums, n, indices, x)
    }

    [reproblas_exact_sums_merge]
    fn(sums: *mut Sums, other: *const Sums) -> Status {
        status(|| {
            let copy = (other == sums).then(|| table(CALL, "sums", sums).copy(None)).flatten();
            let other = copy.as_ref().unwrap_or_else(|| table(CALL, "other", other));
            CALL.or_refuse(table_mut(CALL, sums).merge(other));
        })
    }

    [reproblas_exact_sums_dvalues: f64, reproblas_exact_sums_svalues: f32]
    fn(sums: *const Sums, n: usize, values: *mut T) {
        let table = table(CALL, "sums", sums);
        check_len(CALL, table, n);
        if n > 0 {
            let bytes = slice::from_raw_parts_mut(CALL.aligned("values", values).cast(), n * size_of::<T>());
            CALL.or_refuse(table.write(Statistic::Sum, None, (format::<T>(), false), bytes, None));
        }
    }
}
