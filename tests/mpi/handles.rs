//! The datatypes and the operation: their layout, their use from C, and their lifetime.

use std::sync::Barrier;
use std::{env, panic, ptr, thread};

use mpi::collective::reduce_local_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use mpi::{Threading, ffi};
use reproblas::dist::raw::{self, Kind};
use reproblas::dist::{Error, Merge, Reducer};
use reproblas::{Binned, Complex, Exact, Real, SumSquares};

use crate::launch::{by_mpi, is_rank, on_failing_ranks, on_ranks, on_ranks_with, run};
use crate::samples::{Sample, assert_match, hash, rank_and_size, six_types};

/// Each kind, with its size in C at fold 3, the bytes that a further level adds, and its largest fold.
const KINDS: [(Kind, usize, usize, usize); 6] = [
    (Kind::BinnedF32, 24, 8, 21),
    (Kind::BinnedF64, 48, 16, 52),
    (Kind::BinnedComplexF32, 48, 16, 21),
    (Kind::BinnedComplexF64, 96, 32, 52),
    (Kind::SumSquaresF32, 28, 8, 21),
    (Kind::SumSquaresF64, 56, 16, 52),
];

#[test]
fn every_kind_and_fold_has_the_layout_of_c_and_merges_any_bytes() {
    on_ranks(&[1], |_| {
        for (kind, at_fold_3, level, max_fold) in KINDS {
            for fold in 2..=max_fold {
                let (datatype, op) = (
                    raw::datatype(kind, fold).unwrap(),
                    raw::operation(kind, fold).unwrap(),
                );
                assert_eq!(raw::datatype(kind, fold), Ok(datatype));
                let bytes = at_fold_3 + level * fold - level * 3;
                let (mut size, mut lower, mut extent) = (0, 0, 0);
                let noise = |seed| {
                    (0..2 * bytes as u64)
                        .map(|i| hash(i ^ seed))
                        .collect::<Vec<_>>()
                };
                let (from, mut into) = (noise(0), noise(!0));
                // SAFETY: the buffers hold 16 accumulators each.
                unsafe {
                    ffi::MPI_Type_size(datatype, &mut size);
                    ffi::MPI_Type_get_extent(datatype, &mut lower, &mut extent);
                    ffi::MPI_Reduce_local(
                        from.as_ptr().cast(),
                        into.as_mut_ptr().cast(),
                        8,
                        datatype,
                        op,
                    );
                }
                assert_eq!(
                    (size as usize, lower, extent as usize),
                    (bytes, 0, bytes),
                    "{kind:?}, {fold}"
                );
                assert_ne!(into[..bytes], noise(!0)[..bytes]);
                assert_eq!(into[bytes..], noise(!0)[bytes..], "wrote past the end");
            }
            for fold in [0, 1, max_fold + 1, 259, usize::MAX] {
                let message = format!("fold {fold} is illegal: this type takes 2 to {max_fold}");
                assert_eq!(raw::datatype(kind, fold).unwrap_err().to_string(), message);
                assert_eq!(raw::operation(kind, fold).unwrap_err().to_string(), message);
            }
        }
    });
}

#[test]
fn exact_accumulators_merge_any_bytes_into_a_valid_state() {
    fn check<R: Real>() {
        let words = Exact::<R>::ZERO.as_words().len();
        let datatype = Exact::<R>::equivalent_datatype().as_raw();
        // Words of every size and sign, and now and then the extremes.
        let word = |seed: usize| match hash(seed as u64) {
            random if random % 8 == 0 => [i64::MIN, i64::MAX, -1, 0][(random >> 8) as usize % 4],
            random => random.cast_signed() >> (seed / words % 64),
        };
        let from: Vec<i64> = (0..640 * words).map(word).collect();
        let mut into: Vec<i64> = (640 * words..1280 * words).map(word).collect();
        let (source, target) = (from.as_ptr().cast(), into.as_mut_ptr().cast());
        // SAFETY: the buffers hold 640 accumulators each.
        unsafe { ffi::MPI_Reduce_local(source, target, 640, datatype, Merge.as_raw()) };
        for merged in into.chunks(words) {
            assert_eq!(Exact::<R>::from_words(merged).unwrap().as_words(), merged);
        }
    }
    on_ranks(&[1], |_| {
        check::<f32>();
        check::<f64>();
    });
}

#[test]
fn c_may_own_mpi_and_use_the_raw_handles() {
    fn as_c_does<A: Sample>(kinds: &mut dyn Iterator<Item = Kind>) {
        let (kind, world) = (kinds.next().unwrap(), SimpleCommunicator::world());
        let (rank, size) = rank_and_size(&world);
        let (datatype, op) = (
            raw::datatype(kind, 4).unwrap(),
            raw::operation(kind, 4).unwrap(),
        );
        assert_eq!(datatype, A::equivalent_datatype().as_raw());
        let (mine, mut total) = (A::array(rank..rank + 1, 20), [A::default(); 20]);
        let (from, into) = (mine.as_ptr().cast(), total.as_mut_ptr().cast());
        // SAFETY: the buffers hold 20 accumulators each.
        unsafe { ffi::MPI_Allreduce(from, into, 20, datatype, op, world.as_raw()) };
        assert_match(&total, &A::array(0..size, 20), "MPI_Allreduce");
    }
    if is_rank() {
        let world = SimpleCommunicator::world();
        let reducer = Reducer::new(&world);
        assert_refused(Error::NotInitialized);
        // SAFETY: MPI is initialised once, and used only until it is finalised.
        unsafe { ffi::MPI_Init(ptr::null_mut(), ptr::null_mut()) };
        let kinds = &mut KINDS.iter().map(|kind| kind.0);
        six_types!(as_c_does(kinds), 4, 4);
        // Freeing a duplicate of MPI_COMM_SELF mustn't free the handles.
        drop(SimpleCommunicator::self_comm().duplicate());
        let ranks = reducer.sum(&[1.0]).unwrap();
        // SAFETY: as above.
        unsafe { ffi::MPI_Finalize() };
        assert_refused(Error::Finalized);
        println!("<done on {ranks} ranks>");
    } else {
        let test = thread::current();
        let job = run(
            2,
            env::current_exe().unwrap(),
            &[test.name().unwrap(), "--exact", "--nocapture"],
        );
        assert!(
            job.success && job.stdout.matches("<done on 2 ranks>").count() == 2,
            "{job}"
        );
        assert!(!job.stderr.contains("leaked"), "{job}");
    }
}

fn assert_refused(error: Error) {
    let world = SimpleCommunicator::world();
    assert_eq!(Reducer::new(&world).sum(&[1.0]), Err(error.clone()));
    assert_eq!(Reducer::new(&world).all_sum(&mut [1.0]), Err(error.clone()));
    assert_eq!(raw::datatype(Kind::BinnedF64, 4), Err(error.clone()));
    assert_eq!(raw::operation(Kind::BinnedF64, 4), Err(error.clone()));

    let hook = panic::take_hook();
    let panics = [
        panic::catch_unwind(|| Merge.as_raw()).unwrap_err(),
        panic::catch_unwind(Binned::<f64, 4>::equivalent_datatype).unwrap_err(),
    ];
    panic::set_hook(hook);
    for payload in panics {
        assert!(
            payload
                .downcast::<String>()
                .unwrap()
                .ends_with(&error.to_string())
        );
    }
}

#[test]
fn a_first_use_after_finalize_is_refused() {
    on_ranks_with(Threading::Single, &[1], |universe| {
        drop(universe);
        assert_refused(Error::Finalized);
    });
}

/// Each thread reduces on a communicator of its own, and all need the same new handles at once.
pub fn reduce_on_threads(world: &SimpleCommunicator, threads: usize, rounds: usize) {
    fn round<A: Sample>(comm: &SimpleCommunicator, len: usize) {
        let (rank, size) = rank_and_size(comm);
        let mut array = A::array(rank..rank + 1, len);
        Reducer::new(comm).all_reduce(&mut array).unwrap();
        assert_match(&array, &A::array(0..size, len), "all_reduce");
    }
    struct Owned(SimpleCommunicator);
    // SAFETY: at `Threading::Multiple`, any thread may use a communicator.
    unsafe impl Send for Owned {}

    let comms: Vec<_> = (0..threads).map(|_| Owned(world.duplicate())).collect();
    let start = &Barrier::new(threads);
    thread::scope(|scope| {
        for (thread, owned) in comms.into_iter().enumerate() {
            scope.spawn(move || {
                let owned = owned;
                start.wait();
                for i in 0..rounds {
                    six_types!(round(&owned.0, (20 + thread + i) % 30), 3, 3);
                }
            });
        }
    });
}

#[test]
fn any_thread_may_come_first() {
    let jobs = on_ranks_with(Threading::Multiple, by_mpi(&[1, 2], &[1]), |universe| {
        reduce_on_threads(&universe.world(), 4, 2);
    });
    jobs.iter()
        .for_each(|job| assert!(!job.stderr.contains("leaked"), "{job}"));
}

#[test]
fn merge_on_plain_numbers_ends_the_job() {
    on_failing_ranks(2, "a datatype that is not an accumulator's", |world| {
        world.all_reduce_into(&[1.0; 6], &mut [0.0; 6], Merge);
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn merge_ignores_flush_to_zero_and_the_rounding_mode() {
    use std::arch::asm;

    on_ranks(&[1], |_| {
        let (from, mut into) = (
            Binned::<f64>::array(0..2, 160),
            Binned::<f64>::array(2..4, 160),
        );
        let (default, hostile, mut after) = (0x1f80u32, 0xffc0u32, 0u32);
        // SAFETY: in between, only MPI and the operation run.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &hostile) };
        reduce_local_into(&from, &mut into, Merge);
        // SAFETY: this stores one word, and restores the default.
        unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut after, in(reg) &default) };
        assert_match(&into, &Sample::array(0..4, 160), "reduce_local_into");
        assert_eq!(after & !0x3f, hostile, "the caller's mode is restored");
    });
}
