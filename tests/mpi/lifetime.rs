//! How a job starts and ends: `dist::run`, hooks at Finalize, and MPI Sessions.

use std::ffi::{c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use libloading::os::unix::Library;
use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Group, MPI_Info, MPI_Op};
use mpi::raw::FromRaw;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use mpi::{Threading, environment};
use reproblas::Binned;
use reproblas::dist::raw::{self, Kind};
use reproblas::dist::{self, Error, Grid, Merge, Reducer};

use crate::launch::{Job, is_rank, on_ranks_with, run_this_test};

/// Runs `program` on two ranks, and leaves it to start MPI. Gives the parent the job.
fn as_main(program: impl FnOnce()) -> Option<Job> {
    if is_rank() {
        program();
        println!("<done>");
    }
    (!is_rank()).then(|| run_this_test(2))
}

fn assert_done(job: &Job) {
    assert!(
        job.success && job.stdout.matches("<done>").count() == 2,
        "{job}"
    );
}

/// Rank 1 does `mishap`, while rank 0 waits for it in a collective.
fn assert_ends_the_job(words: &[&str], mishap: impl FnOnce() -> Result<(), String>) {
    let job = as_main(|| {
        dist::run(|world| {
            if world.rank() == 1 {
                mishap()?;
            }
            Ok(Reducer::new(world).sum(&[1.0])?)
        });
    });
    job.inspect(|job| {
        assert!(!job.success && !job.stdout.contains("<done>"), "{job}");
        assert!(words.iter().all(|word| job.stderr.contains(word)), "{job}");
    });
}

#[test]
fn run_allows_threads_and_finalises() {
    let job = as_main(|| {
        let total = dist::run(|world| {
            assert!(environment::threading_support() >= Threading::Funneled);
            Ok(Reducer::new(world)
                .parallel(true)
                .sum(&vec![0.5; 1 << 20])?)
        });
        assert!(total == f64::from(1 << 20) && mpi::is_finalized());
    });
    job.inspect(assert_done);
}

#[test]
fn run_ends_the_job_on_one_ranks_error() {
    assert_ends_the_job(&["rank 1 failed: no mesh"], || Err("no mesh".into()));
}

#[test]
fn run_ends_the_job_on_one_ranks_panic() {
    assert_ends_the_job(&["rank 1 panicked at", "no mesh"], || panic!("no mesh"));
}

#[test]
fn run_ends_the_job_on_a_panic_in_another_thread() {
    assert_ends_the_job(&["rank 1 panicked at", "no mesh"], || {
        thread::spawn(|| panic!("no mesh"));
        loop {
            thread::park();
        }
    });
}

/// Rank 1 returns `Ok` after one `collective` on a grid, and the others make a second.
fn assert_is_missed(collective: impl Fn(&SimpleCommunicator, &Grid)) {
    let job = as_main(|| {
        dist::run(|world| {
            let grid = Grid::new(world, &[2], &[false])?.unwrap();
            collective(world, &grid);
            if world.rank() != 1 {
                collective(world, &grid);
            }
            Ok(())
        });
    });
    job.inspect(|job| {
        assert!(!job.success && !job.stdout.contains("<done>"), "{job}");
        let message = "rank 1 has returned, but rank 0 waits for it in a collective";
        assert!(job.stderr.contains(message), "{job}");
    });
}

#[test]
fn run_ends_the_job_if_a_rank_returns_before_a_reduction() {
    assert_is_missed(|world, _| drop(Reducer::new(world).sum(&[1.0])));
}

#[test]
fn run_ends_the_job_if_a_rank_returns_before_an_overlap_on_a_grid() {
    let zero = Binned::<f64>::ZERO;
    assert_is_missed(|_, grid| drop(Reducer::new(grid.comm()).overlap(&mut [zero], || ())));
}

#[test]
fn run_ends_the_job_if_a_rank_returns_before_a_grid_is_made() {
    assert_is_missed(|_, grid| drop(grid.sub_grid(&[true])));
}

#[test]
fn run_lets_a_spare_rank_return_early() {
    let job = as_main(|| {
        dist::run(|world| {
            let overlapping = Reducer::new(world);
            let inner = overlapping.overlap(&mut [Binned::<f64>::ZERO], || overlapping.sum(&[1.0]));
            assert_eq!(inner, Ok(Ok(2.0)));
            if let Some(grid) = Grid::new(world, &[1], &[false])? {
                thread::sleep(Duration::from_millis(100));
                assert_eq!(Reducer::new(grid.comm()).sum(&[1.0])?, 1.0);
            }
            Ok(())
        });
    });
    job.inspect(assert_done);
}

#[test]
fn run_ends_the_job_on_overlap_against_another_method() {
    let job = as_main(|| {
        dist::run(|world| {
            let (reducer, total) = (Reducer::new(world), &mut [Binned::<f64>::ZERO]);
            match world.rank() {
                0 => reducer.all_reduce(total)?,
                _ => reducer.overlap(total, || ())?,
            }
            Ok(())
        });
    });
    let message = "rank 1 called overlap, but rank 0 called another collective";
    job.inspect(|job| assert!(!job.success && job.stderr.contains(message), "{job}"));
}

#[test]
fn run_ends_the_job_on_overlap_of_pieces_against_that_of_a_batch() {
    let job = as_main(|| {
        dist::run(|world| {
            let reducer = Reducer::new(world);
            match world.rank() {
                0 => drop(reproblas::exact::Pieces::new(1).overlap(&reducer, || ())?),
                _ => reducer.overlap(&mut [Binned::<f64>::ZERO], || ())?,
            }
            Ok(())
        });
    });
    let message = "called another collective";
    job.inspect(|job| assert!(!job.success && job.stderr.contains(message), "{job}"));
}

type Cached = Option<(MPI_Datatype, MPI_Op)>;

fn handles() -> (MPI_Datatype, MPI_Op) {
    let kind = Kind::BinnedF64;
    (
        raw::datatype(kind, 3).unwrap(),
        raw::operation(kind, 3).unwrap(),
    )
}

/// Reduces in each way, on two ranks.
fn reduce(comm: &SimpleCommunicator, (datatype, op): (MPI_Datatype, MPI_Op)) {
    let (mine, mut total) = (Binned::<f64>::from(1.5), Binned::<f64>::ZERO);
    let (from, into) = ((&raw const mine).cast(), (&raw mut total).cast());
    // SAFETY: each buffer is one accumulator.
    unsafe { ffi::MPI_Allreduce(from, into, 1, datatype, op, comm.as_raw()) };
    assert_eq!(total.value(), 3.0);
    let (mine, mut total) = (Binned::<f32, 5>::from(2.0), Binned::<f32, 5>::ZERO);
    comm.all_reduce_into(&mine, &mut total, Merge);
    assert_eq!(total.value(), 4.0);
    assert_eq!(Reducer::new(comm).sum(&[1.0]), Ok(2.0));
}

/// Sets a hook before the library can set any, so that it runs last.
fn reduce_at_finalize(cache: impl FnOnce() -> Cached) {
    static HOOKS_RUN: AtomicUsize = AtomicUsize::new(0);

    unsafe extern "C" fn hook(_: MPI_Comm, _: c_int, cached: *mut c_void, _: *mut c_void) -> c_int {
        // SAFETY: the attribute is `cached` below, which outlives Finalize.
        let cached = unsafe { *cached.cast::<Cached>() };
        reduce(&SimpleCommunicator::world(), cached.unwrap_or_else(handles));
        HOOKS_RUN.fetch_add(1, Ordering::Relaxed);
        0
    }
    unsafe extern "C" fn copy(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_int,
    ) -> c_int {
        unreachable!("MPI_COMM_SELF is not duplicated")
    }

    let jobs = on_ranks_with(Threading::Single, &[2], |universe| {
        let mut cached: Cached = None;
        let (mut key, cached) = (0, &raw mut cached);
        // SAFETY: the callbacks have the standard's signatures, and `cached` is a live local.
        unsafe {
            ffi::MPI_Comm_create_keyval(Some(copy), Some(hook), &mut key, null_mut());
            ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, cached.cast());
            ffi::MPI_Comm_free_keyval(&mut key);
            *cached = cache();
        }
        drop(universe);
        assert_eq!(HOOKS_RUN.load(Ordering::Relaxed), 1);
        assert_eq!(raw::datatype(Kind::BinnedF64, 3), Err(Error::Finalized));
    });
    (jobs.iter()).for_each(|job| assert!(!job.stderr.contains("leaked"), "{job}"));
}

#[test]
fn a_finalize_hook_may_use_cached_handles() {
    reduce_at_finalize(|| Some(handles()));
}

#[test]
fn a_finalize_hook_may_be_the_first_to_reduce() {
    reduce_at_finalize(|| None);
}

/// Runs `body` on a communicator of all ranks, without `MPI_Init`. Older MPIs lack these
/// functions, so they are looked up. A handle is a pointer or an `int`, and fits a register.
fn in_session(body: impl FnOnce(&SimpleCommunicator)) {
    type Init = unsafe extern "C" fn(MPI_Info, usize, *mut usize) -> c_int;
    type Group = unsafe extern "C" fn(usize, *const c_char, *mut MPI_Group) -> c_int;
    type Create =
        unsafe extern "C" fn(MPI_Group, *const c_char, MPI_Info, usize, *mut MPI_Comm) -> c_int;
    type Finalize = unsafe extern "C" fn(*mut usize) -> c_int;
    const MPICH_ERRORS_ARE_FATAL: usize = 0x5400_0000;

    let mpi = Library::this();
    // SAFETY: these are the standard's signatures, called in its order.
    unsafe {
        let init = mpi
            .get::<Init>(b"MPI_Session_init")
            .expect("this MPI has no Sessions");
        let open_mpi = mpi.get::<*mut c_void>(b"ompi_mpi_errors_are_fatal");
        let fatal = open_mpi.map_or(MPICH_ERRORS_ARE_FATAL, |symbol| symbol.into_raw() as usize);
        let (mut session, info) = (0, ffi::RSMPI_INFO_NULL);
        let (mut group, mut comm) = (ffi::RSMPI_GROUP_NULL, ffi::RSMPI_COMM_NULL);
        init(info, fatal, &mut session);
        mpi.get::<Group>(b"MPI_Group_from_session_pset").unwrap()(
            session,
            c"mpi://WORLD".as_ptr(),
            &mut group,
        );
        mpi.get::<Create>(b"MPI_Comm_create_from_group").unwrap()(
            group,
            c"test".as_ptr(),
            info,
            fatal,
            &mut comm,
        );
        ffi::MPI_Group_free(&mut group);
        assert!(!mpi::is_initialized());

        body(&ManuallyDrop::new(SimpleCommunicator::from_raw(comm)));
        ffi::MPI_Comm_free(&mut comm);
        mpi.get::<Finalize>(b"MPI_Session_finalize").unwrap()(&mut session);
    }
}

#[test]
#[ignore = "needs an MPI with Sessions: make test-mpich"]
fn sessions_serve_a_reducer_unasked() {
    let job = as_main(|| {
        in_session(|comm| {
            let reducer = Reducer::new(comm);
            let outcome = reducer.dot(&[1.0], &[2.0; 2][..1 + comm.rank() as usize]);
            assert!(matches!(
                outcome,
                Err(Error::LengthMismatch { rank: 1, .. })
            ));
            reduce(comm, handles());
            let world = SimpleCommunicator::world();
            assert_eq!(Reducer::new(&world).sum(&[1.0]), Err(Error::NotInitialized));
        });
    });
    job.inspect(assert_done);
}

#[test]
#[ignore = "needs an MPI with Sessions: make test-mpich"]
fn sessions_serve_a_grid_unasked() {
    let job = as_main(|| in_session(|comm| drop(Grid::new(comm, &[2], &[true]).unwrap())));
    job.inspect(assert_done);
}

#[test]
#[ignore = "needs an MPI with Sessions: make test-mpich"]
fn sessions_serve_the_raw_handles_when_told() {
    let job = as_main(|| {
        in_session(|comm| {
            assert_eq!(
                raw::datatype(Kind::BinnedF64, 3),
                Err(Error::NotInitialized)
            );
            raw::use_sessions();
            reduce(comm, handles());
        });
    });
    job.inspect(assert_done);
}
