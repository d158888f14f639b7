//! Resident memory over the ranks.

use std::fmt;

use mpi::traits::Communicator;

use crate::checks::all_gather;
use crate::error::Error;

/// What a rank sends when it can't read its own memory use.
const UNKNOWN: u64 = u64::MAX;

/// Every rank's resident memory at some event. Pages that ranks share count for each of them.
///
/// It prints as one line, such as `after assembly: 48.0 MiB resident, 23.5 to 24.5 MiB a rank`.
///
/// ```
/// let universe = mpi::initialize().unwrap();
/// let memory = mpi_ext::MemoryUse::all_gather(&universe.world(), "at the start")?;
/// println!("{memory}");
/// assert!(memory.total() >= memory.per_rank()[0]);
/// # Ok::<(), mpi_ext::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryUse {
    event: String,
    per_rank: Vec<Option<u64>>,
}

impl MemoryUse {
    /// Measures every rank now, under the name `event`. Collective; all ranks get the same figures.
    ///
    /// # Errors
    /// If `comm` is an inter-communicator, or MPI isn't running. A rank that can't read its own
    /// memory use is no error.
    pub fn all_gather(comm: &(impl Communicator + ?Sized), event: &str) -> Result<Self, Error> {
        let mine = memory_stats::memory_stats().map_or(UNKNOWN, |stats| stats.physical_mem as u64);
        let all = all_gather(comm, &[mine])?.into_iter();
        Ok(Self {
            event: event.to_owned(),
            per_rank: all
                .map(|bytes| (bytes != UNKNOWN).then_some(bytes))
                .collect(),
        })
    }

    /// Each rank's resident bytes, or `None` where it couldn't read them.
    pub fn per_rank(&self) -> &[Option<u64>] {
        &self.per_rank
    }

    /// The resident bytes of all ranks together, or `None` if any rank's are unknown.
    pub fn total(&self) -> Option<u64> {
        self.per_rank.iter().copied().sum()
    }
}

impl fmt::Display for MemoryUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mib = |bytes: u64| bytes as f64 / f64::from(1 << 20);
        let known = || self.per_rank.iter().flatten().copied();
        let Some((min, max)) = known().min().zip(known().max()) else {
            return write!(f, "{}: resident memory unknown", self.event);
        };
        let (total, min, max) = (mib(known().sum()), mib(min), mib(max));
        write!(
            f,
            "{}: {total:.1} MiB resident, {min:.1} to {max:.1} MiB a rank",
            self.event
        )?;
        match self.per_rank.len() - known().count() {
            0 => Ok(()),
            unknown => write!(
                f,
                " (unknown on {unknown} of {} ranks)",
                self.per_rank.len()
            ),
        }
    }
}
