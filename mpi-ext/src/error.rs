//! Why a helper refused its arguments.

use std::fmt;

/// Arguments that make no sense, caught before MPI could abort on them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// Something was to be split over no parts or no ranks.
    ZeroParts,
    /// A part, item, axis, rank or stencil point that doesn't exist.
    #[non_exhaustive]
    OutOfRange {
        /// What was asked for, such as `"axis"`.
        what: &'static str,
        /// The number given.
        index: i128,
        /// How many there are.
        len: usize,
    },
    /// A number that MPI takes as a C `int` is above 2³¹ − 1.
    #[non_exhaustive]
    TooLarge {
        /// What the number is.
        what: &'static str,
        /// Its value.
        value: usize,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZeroParts => write!(f, "can't split over zero parts"),
            Self::OutOfRange { what, index, len } => {
                write!(f, "{what} {index} is out of the range 0..{len}")
            }
            Self::TooLarge { what, value } => {
                write!(f, "{what} is {value}, above MPI's limit of {}", i32::MAX)
            }
        }
    }
}

impl std::error::Error for Error {}

/// `index`, if it is below `len`.
pub(crate) fn in_range(what: &'static str, index: usize, len: usize) -> Result<usize, Error> {
    if index < len {
        return Ok(index);
    }
    let index = index as i128;
    Err(Error::OutOfRange { what, index, len })
}

/// `value` as the integer that MPI counts in.
pub(crate) fn to_count(what: &'static str, value: usize) -> Result<mpi::Count, Error> {
    value
        .try_into()
        .map_err(|_| Error::TooLarge { what, value })
}
