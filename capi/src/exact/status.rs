//! Telling C that there was no memory for a call.

use std::ffi::c_int;

use reproblas::__binding::{OutOfMemory, attempt, with_spares};
use reproblas::protocol::{self, Error};

use crate::bridge::Ranks;
use crate::call::Call;

/// `reproblas_exact_status`: 0, or 1 if there was no memory.
pub(crate) type Status = c_int;

/// What `work` returns, or an error if it runs out of memory.
#[inline]
pub(super) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, OutOfMemory> {
    attempt(|| with_spares(work))
}

/// The same, for work with no result.
#[inline]
pub(super) fn status(work: impl FnOnce()) -> Status {
    guarded(work).is_err().into()
}

/// Why a call failed.
pub(crate) enum Fault {
    /// Any other ranks have yet to hear of it.
    Own(String),
    Shared(Error),
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self::Own(message)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Shared(error)
    }
}

/// The status of `work`, which is the same on any `ranks`. Every other fault refuses the call, on
/// all of them with one message. The protocol runs out of memory only where all can be told.
pub(crate) fn settle(
    call: Call,
    ranks: Option<&Ranks>,
    work: impl FnOnce() -> Result<(), Fault>,
) -> Status {
    let is_of_memory = |message: &str| message == OutOfMemory.to_string();
    let error = match (
        guarded(work).unwrap_or_else(|lack| Err(lack.to_string().into())),
        ranks,
    ) {
        (Ok(()), _) => return 0,
        (Err(Fault::Own(message)), None) if is_of_memory(&message) => return 1,
        (Err(Fault::Own(message)), None) => call.refuse(format_args!("{message}")),
        (Err(Fault::Own(message)), Some(ranks)) => protocol::refuse(ranks, &message),
        (Err(Fault::Shared(error)), _) => error,
    };
    match error {
        Error::OutOfMemory => 1,
        Error::InvalidArguments { message, .. } if is_of_memory(&message) => 1,
        error => call.refuse(format_args!("{error}")),
    }
}
