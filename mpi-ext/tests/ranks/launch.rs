//! Runs a test on several ranks, under the launcher of whichever MPI is linked.
//!
//! The test starts its own binary again under the launcher, filtered to itself. So a test calls
//! one of the `on_*` functions, once, and code before that call also runs on every rank. The
//! parent never initialises MPI. The tests of `reproblas` include this file too.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::ffi::OsStr;
use std::process::{self, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fmt, panic, thread};

use mpi::Threading;
use mpi::environment::Universe;
use mpi::topology::{Communicator, SimpleCommunicator};

/// Set in the ranks, to the world size that they must find.
const WORLD_SIZE: &str = "LAUNCH_WORLD_SIZE";
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// `open_mpi` or `mpich`, by the library that is linked. Most others derive from MPICH.
pub fn by_mpi<T>(open_mpi: T, mpich: T) -> T {
    let library = mpi::environment::library_version().unwrap();
    if library.contains("Open MPI") {
        open_mpi
    } else {
        mpich
    }
}

/// The usual rank counts. MPICH polls busily, so it crawls on more ranks than cores.
pub fn rank_counts() -> &'static [usize] {
    by_mpi(&[1, 2, 3, 4, 7], &[1, 2, 3])
}

/// A job that has ended within the time limit.
pub struct Job {
    pub ranks: usize,
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            ranks,
            stdout,
            stderr,
            ..
        } = self;
        write!(
            f,
            "{ranks} ranks\n--- stdout\n{stdout}\n--- stderr\n{stderr}"
        )
    }
}

/// Runs any program on `ranks` ranks. Panics if it outlasts the time limit.
pub fn run(ranks: usize, program: impl AsRef<OsStr>, args: &[impl AsRef<OsStr>]) -> Job {
    // Jobs that share cores slow each other down far more than waiting does.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);

    // Open MPI's jobs share a folder, which one that ends may remove under one that is starting.
    let own_folder = env::temp_dir().join(format!("reproblas-ompi.{}", process::id()));

    let start = Instant::now();
    let output = Command::new(launcher())
        .args(["-n", &ranks.to_string()])
        .arg(program)
        .args(args)
        .env(WORLD_SIZE, ranks.to_string())
        .env("MPIEXEC_TIMEOUT", TIME_LIMIT.as_secs().to_string())
        .env("OMPI_MCA_orte_top_session_dir", own_folder)
        .envs([
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
            ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
            ("OMPI_MCA_hwloc_base_binding_policy", "none"),
            ("OMPI_MCA_mpi_yield_when_idle", "1"),
            ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
            ("OMPI_MCA_pml", "ob1"),
            ("OMPI_MCA_btl", "self,vader"),
            ("UCX_TLS", "self,sm"),
        ])
        .stdin(Stdio::null())
        .output()
        .unwrap_or_else(|error| panic!("can't start {}: {error}", launcher()));
    let job = Job {
        ranks,
        success: output.status.success(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        elapsed: start.elapsed(),
    };
    assert!(job.elapsed < TIME_LIMIT, "the job hung on {job}");
    job
}

/// `MPIRUN`, if it is set. Debian names the launchers apart, so that both MPIs can be installed.
fn launcher() -> String {
    let name = by_mpi("mpirun.openmpi", "mpirun.mpich");
    let path = env::var_os("PATH").unwrap_or_default();
    let installed = env::split_paths(&path).any(|folder| folder.join(name).exists());
    env::var("MPIRUN").unwrap_or_else(|_| if installed { name } else { "mpirun" }.into())
}

/// Runs `body` on every rank of one job for each count. Every rank must get through it.
pub fn on_ranks(counts: &[usize], body: impl FnOnce(&SimpleCommunicator)) {
    on_ranks_with(Threading::Single, counts, |universe| {
        body(&universe.world())
    });
}

/// Like [`on_ranks`], at a thread level, and `body` may finalise MPI by dropping its argument.
///
/// Gives the parent the jobs, for a look at their output, and gives the ranks none.
pub fn on_ranks_with(
    threading: Threading,
    counts: &[usize],
    body: impl FnOnce(Universe),
) -> Vec<Job> {
    if is_rank() {
        // Unwinding would enter Finalize, and wait there for ranks that wait for this one.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            report(info);
            process::exit(101);
        }));
        be_rank(threading, body);
        return Vec::new();
    }
    assert!(!counts.is_empty(), "no rank counts to test");
    let passed = |&ranks: &usize| {
        let job = run_this_test(ranks);
        assert!(job.success, "the job failed on {job}");
        for rank in 0..ranks {
            let markers = job.stdout.matches(&marker(rank, ranks)).count();
            assert_eq!(markers, 1, "rank {rank} didn't finish once on {job}");
        }
        job
    };
    counts.iter().map(passed).collect()
}

/// Runs `body` in a job that must fail with `message` on its standard error. Panics are left to
/// unwind. Gives the parent the job.
pub fn on_failing_ranks(
    ranks: usize,
    message: &str,
    body: impl FnOnce(&SimpleCommunicator),
) -> Option<Job> {
    if is_rank() {
        be_rank(Threading::Single, |universe| body(&universe.world()));
        return None;
    }
    let job = run_this_test(ranks);
    assert!(!job.success, "the job should have failed on {job}");
    assert!(job.stderr.contains(message), "no {message:?} on {job}");
    Some(job)
}

/// Whether this process is a rank, not the parent.
pub fn is_rank() -> bool {
    env::var_os(WORLD_SIZE).is_some()
}

/// Starts a job of this test. The ranks must start MPI themselves.
pub fn run_this_test(ranks: usize) -> Job {
    // The test harness names each thread after its test.
    let thread = thread::current();
    let args = [
        thread.name().unwrap(),
        "--exact",
        "--include-ignored",
        "--nocapture",
    ];
    run(ranks, env::current_exe().unwrap(), &args)
}

fn be_rank(threading: Threading, body: impl FnOnce(Universe)) {
    let (universe, provided) = mpi::initialize_with_threading(threading).unwrap();
    assert!(provided >= threading, "MPI gives only {provided:?}");
    let (rank, ranks) = (universe.world().rank(), universe.world().size());
    // Another MPI's launcher starts jobs of one rank each, and they would pass.
    assert_eq!(
        Ok(ranks.to_string()),
        env::var(WORLD_SIZE),
        "the world size"
    );
    body(universe);
    println!("{}", marker(rank as usize, ranks as usize));
}

fn marker(rank: usize, ranks: usize) -> String {
    format!("<rank {rank} of {ranks} finished>")
}
