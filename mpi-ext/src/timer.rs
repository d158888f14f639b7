//! Wall-clock time, on one rank and over all.

use std::fmt;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use mpi::traits::Communicator;

use crate::checks::all_gather;
use crate::error::Error;

/// Seconds since this process first asked, on a clock that never goes back.
///
/// Unlike `MPI_Wtime`, it works before MPI is initialised and after it is finalised. The ranks'
/// clocks start at different moments, so compare only differences.
pub fn time() -> f64 {
    static FIRST_CALL: LazyLock<Timer> = LazyLock::new(Timer::start);
    FIRST_CALL.elapsed()
}

/// The smallest step of [`time`] that can be seen, in seconds. It is measured on first use.
pub fn time_resolution() -> f64 {
    static SMALLEST: LazyLock<Duration> =
        LazyLock::new(|| (0..16).fold(Duration::MAX, |smallest, _| smallest.min(next_step())));
    SMALLEST.as_secs_f64()
}

fn next_step() -> Duration {
    let start = Instant::now();
    loop {
        let step = start.elapsed();
        if !step.is_zero() {
            return step;
        }
    }
}

/// A stopwatch on the clock of [`time`]. Timers are independent, so they nest and overlap freely.
///
/// ```
/// use mpi_ext::Timer;
///
/// let whole = Timer::start();
/// let universe = mpi::initialize().unwrap();
/// let part = Timer::start();
/// assert!(part.elapsed() <= whole.elapsed());
///
/// let timings = whole.all_reduce_elapsed(&universe.world())?;
/// println!("start-up: {timings}");
/// # Ok::<(), mpi_ext::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Timer(Instant);

impl Timer {
    /// Starts timing. Local.
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// Seconds since the start, on this rank. Local.
    pub fn elapsed(&self) -> f64 {
        self.0.elapsed().as_secs_f64()
    }

    /// The ranks' readings, each taken before it waits for the others. Collective; all ranks get
    /// the same figures.
    ///
    /// # Errors
    /// If `comm` is an inter-communicator, or MPI isn't running.
    pub fn all_reduce_elapsed(
        &self,
        comm: &(impl Communicator + ?Sized),
    ) -> Result<Timings, Error> {
        let all = all_gather(comm, &[self.elapsed()])?;
        let min = all.iter().copied().fold(f64::INFINITY, f64::min);
        let max = all.iter().copied().fold(0.0, f64::max);
        // Rounding can take the mean of equal readings just past them.
        let mean = (all.iter().sum::<f64>() / all.len() as f64).clamp(min, max);
        Ok(Timings { min, mean, max })
    }
}

/// A [`Timer`]'s readings over the ranks, in seconds. A format's precision sets the decimals.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timings {
    /// The shortest.
    pub min: f64,
    /// Their mean.
    pub mean: f64,
    /// The longest.
    pub max: f64,
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { min, mean, max } = self;
        let p = f.precision().unwrap_or(6);
        write!(f, "min {min:.p$} s, mean {mean:.p$} s, max {max:.p$} s")
    }
}
