//! How many threads the drop-in BLAS and the Python package use, unless they are told.

use core::num::NonZero;

/// Where launchers say how many ranks share this machine: Open MPI's, MPICH's and Intel's,
/// MVAPICH's, HPE's, and Slurm's.
const LOCAL_RANKS: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
];

/// `REPROBLAS_NUM_THREADS`; or else `OMP_NUM_THREADS`, up to the cores that the process may use; or
/// else those cores, divided among the machine's MPI ranks. It reads the environment each time.
#[must_use]
pub fn allowed_threads() -> usize {
    count("REPROBLAS_NUM_THREADS").unwrap_or_else(|| {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        // `reproblas-run` holds OpenMP to one thread, and keeps the user's value, or an empty one, here.
        let kept = "REPROBLAS_RUN_OMP_NUM_THREADS";
        match count(std::env::var_os(kept).map_or("OMP_NUM_THREADS", |_| kept)) {
            Some(threads) => threads.min(cores),
            None => (cores / LOCAL_RANKS.into_iter().find_map(count).unwrap_or(1)).max(1),
        }
    })
}

/// The positive number that a variable starts with. OpenMP's lists one for each level of nesting,
/// and Slurm's looks like `4(x2),3`.
fn count(variable: &str) -> Option<usize> {
    let text = std::env::var(variable).ok()?;
    let first = text.split([',', '(']).next()?;
    first.trim().parse().ok().map(NonZero::get)
}
