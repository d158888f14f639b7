//! The MPI operation on any bytes: it must not fail, and must not write outside its buffer.

#![no_main]

use std::ffi::c_int;
use std::sync::{Mutex, Once};

use mpi::ffi::{self, MPI_Datatype};
use mpi::traits::*;
use reproblas::dist::raw::{self, Kind};
use reproblas::dist::{Merge, Reducer};
use reproblas::exact::{Reduce, Sums};
use reproblas::{Binned, Exact, SumSquares};
use reproblas_fuzz::Input;
use reproblas_fuzz::support::each_level;

const KINDS: [Kind; 6] = [
    Kind::BinnedF32,
    Kind::BinnedF64,
    Kind::BinnedComplexF32,
    Kind::BinnedComplexF64,
    Kind::SumSquaresF32,
    Kind::SumSquaresF64,
];
const ENVELOPE_HEADER: usize = 64;

#[derive(Clone, Copy)]
struct Datatype(MPI_Datatype);

// SAFETY: only one thread uses the handles.
unsafe impl Send for Datatype {}

static COMMITTED: Mutex<Vec<Datatype>> = Mutex::new(Vec::new());

unsafe extern "C" {
    fn PMPI_Type_commit(datatype: *mut MPI_Datatype) -> c_int;
}

/// MPI's profiling interface shows the datatypes of `Reducer`'s envelopes, which are private.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Type_commit(datatype: *mut MPI_Datatype) -> c_int {
    // SAFETY: the caller passes the address of a handle.
    unsafe {
        COMMITTED.lock().unwrap().push(Datatype(*datatype));
        PMPI_Type_commit(datatype)
    }
}

/// Starts MPI for good, and commits the datatypes of a small and a large envelope, and then of the
/// four payloads of the correctly rounded reductions.
fn start() {
    let universe = Box::leak(Box::new(mpi::initialize().unwrap()));
    let world = universe.world();
    let mut batch = ([Binned::<f64>::ZERO; 100], SumSquares::<f32>::ZERO);
    Reducer::new(&world).all_reduce(&mut batch).unwrap();
    assert_eq!(COMMITTED.lock().unwrap().len(), 2);
    let (reducer, mut sums) = (Reducer::new(&world), Sums::zeros(&[5]));
    let terms = Reduce::of(&[1.0; 5]).axes(&[]);
    sums.add_terms(&terms);
    reducer.all_reduce(&mut sums).unwrap();
    terms.over(&reducer).sum().unwrap();
    assert_eq!(COMMITTED.lock().unwrap().len(), 6);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static STARTED: Once = Once::new();
    STARTED.call_once(start);

    let mut input = Input::new(bytes);
    let choice = input.up_to(13);
    let datatype = match choice {
        0 | 1 => COMMITTED.lock().unwrap()[choice].0,
        10.. => COMMITTED.lock().unwrap()[choice - 8].0,
        2 => Exact::<f32>::equivalent_datatype().as_raw(),
        3 => Exact::<f64>::equivalent_datatype().as_raw(),
        _ => match raw::datatype(KINDS[choice - 4], input.fold::<f64>()) {
            Ok(datatype) => datatype,
            Err(_) => return,
        },
    };
    let mut size = 0;
    // SAFETY: the handle is a committed datatype.
    unsafe { ffi::MPI_Type_size(datatype, &mut size) };
    let (count, size) = (1 + input.up_to(2), size as usize);

    // Buffers that are much alike get past the comparisons of headers and indices.
    let changes: Vec<_> = (0..input.up_to(15))
        .map(|_| (input.up_to(count * size - 1), input.up_to(255) as u8))
        .collect();
    let mut from: Vec<u8> = input
        .rest()
        .iter()
        .copied()
        .cycle()
        .take(count * size)
        .collect();
    from.resize(count * size, 0);
    let mut into = from.clone();
    changes.iter().for_each(|&(at, bits)| into[at] ^= bits);
    let (from, into) = (aligned(&from), aligned(&into));

    each_level(|level| {
        let mut merged = into.clone();
        let (source, target) = (from.as_ptr().cast(), merged.as_mut_ptr().cast());
        // SAFETY: each buffer holds `count` elements of the datatype.
        let status = unsafe {
            ffi::MPI_Reduce_local(source, target, count as c_int, datatype, Merge.as_raw())
        };
        assert_eq!(status, 0, "{level}");
        if choice >= 10 {
            let mut swapped = from.clone();
            let (source, target) = (into.as_ptr().cast(), swapped.as_mut_ptr().cast());
            // SAFETY: as above.
            unsafe {
                ffi::MPI_Reduce_local(source, target, count as c_int, datatype, Merge.as_raw())
            };
            assert_eq!(swapped, merged, "the merge is not commutative");
        }
        if choice < 2 && from[..ENVELOPE_HEADER / 8] != into[..ENVELOPE_HEADER / 8] {
            assert_ne!(
                merged[1] & 0xff,
                0,
                "headers differ, but there is no dispute"
            );
        }
    });
});

fn aligned(bytes: &[u8]) -> Vec<u64> {
    let word = |bytes: &[u8]| {
        bytes
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    };
    bytes.chunks(8).map(word).collect()
}
