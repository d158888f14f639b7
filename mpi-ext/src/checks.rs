//! What a collective helper checks before it trusts its arguments.

use std::hash::{DefaultHasher, Hash, Hasher};

use mpi::collective::SystemOperation;
use mpi::traits::*;

use crate::attendance::{Attendance, Manner};
use crate::error::Error;
use crate::handles;

/// Outside Init..Finalize, nearly any MPI call kills the process.
pub(crate) fn running() -> Result<(), Error> {
    handles::running().map(drop).map_err(|_| Error::NotRunning)
}

/// The size of `comm`, if it is a usable intra-communicator.
pub(crate) fn group_size(comm: &(impl Communicator + ?Sized)) -> Result<usize, Error> {
    handles::running_on(comm.as_raw()).map_err(|_| Error::NotRunning)?;
    if comm.test_inter() {
        return Err(Error::InterCommunicator);
    }
    Ok(comm.size() as usize)
}

/// Checks `comm`, and announces a collective on it, which must follow while the result lives.
#[expect(unsafe_code)]
pub(crate) fn attend(comm: &(impl Communicator + ?Sized)) -> Result<Attendance, Error> {
    group_size(comm)?;
    // SAFETY: it has just been found to be a valid intra-communicator.
    Ok(unsafe { Attendance::announce(comm.as_raw(), Manner::Blocking) })
}

/// Collective. Once the arguments agree, every local check on them ends alike on every rank.
pub(crate) fn agree(
    comm: &(impl Communicator + ?Sized),
    what: &'static str,
    arguments: impl Hash,
) -> Result<(), Error> {
    let _attendance = attend(comm)?;
    let mut hasher = DefaultHasher::new();
    arguments.hash(&mut hasher);
    // Only if all hashes are equal does no rank clear a bit that another has set.
    let mine = [hasher.finish(), !hasher.finish()];
    let mut common = [0_u64; 2];
    comm.all_reduce_into(&mine, &mut common, SystemOperation::bitwise_and());
    if common[0] == !common[1] {
        Ok(())
    } else {
        Err(Error::RanksDisagree { what })
    }
}

/// Collective. Every rank's values, in rank order; all ranks pass equally many.
pub(crate) fn all_gather<T: Equivalence + Clone>(
    comm: &(impl Communicator + ?Sized),
    mine: &[T],
) -> Result<Vec<T>, Error> {
    let _attendance = attend(comm)?;
    let len = comm.size() as usize * mine.len();
    let mut all: Vec<T> = mine.iter().cycle().take(len).cloned().collect();
    comm.all_gather_into(mine, &mut all);
    Ok(all)
}
