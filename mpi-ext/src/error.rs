//! Why a helper refused its arguments.

use std::fmt;

/// Arguments that make no sense, caught before MPI could abort or hang on them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// Something was to be split over no parts or no ranks.
    ZeroParts,
    /// A grid was to have no axes.
    NoAxes,
    /// A grid was to have no ranks along an axis.
    #[non_exhaustive]
    ZeroExtent {
        /// That axis.
        axis: usize,
    },
    /// A grid needs more ranks than its communicator has.
    #[non_exhaustive]
    GridTooLarge {
        /// The grid's extents.
        extents: Vec<usize>,
        /// The size of the communicator.
        ranks: usize,
    },
    /// No grid with these fixed extents has this many ranks.
    #[non_exhaustive]
    Indivisible {
        /// The extents that the caller fixed.
        fixed: Vec<usize>,
        /// The number of ranks.
        ranks: usize,
    },
    /// A part, item, axis or rank that doesn't exist.
    #[non_exhaustive]
    OutOfRange {
        /// What was asked for, such as `"axis"`.
        what: &'static str,
        /// The number given.
        index: i128,
        /// How many there are.
        len: usize,
    },
    /// A coordinate past an open edge.
    #[non_exhaustive]
    OffGrid {
        /// The axis, which is not periodic.
        axis: usize,
        /// The coordinate given.
        coordinate: isize,
        /// The number of ranks along the axis.
        extent: usize,
    },
    /// An argument is for another number of axes than the grid has.
    #[non_exhaustive]
    AxisCount {
        /// The argument.
        what: &'static str,
        /// Its number of axes.
        given: usize,
        /// The grid's number of axes.
        axes: usize,
    },
    /// A number that MPI takes as a C `int` is above 2³¹ − 1.
    #[non_exhaustive]
    TooLarge {
        /// What the number is.
        what: &'static str,
        /// Its value, or `usize::MAX` if it is larger still.
        value: usize,
    },
    /// Ranks passed different arguments to a collective call.
    #[non_exhaustive]
    RanksDisagree {
        /// The arguments that differ.
        what: &'static str,
    },
    /// Two ranks at one coordinate of an axis hold different numbers of cells along it.
    #[non_exhaustive]
    RaggedBlocks {
        /// That axis.
        axis: usize,
        /// The two ranks.
        ranks: [mpi::Rank; 2],
    },
    /// A field's length is not the one that its halo exchange was planned for.
    #[non_exhaustive]
    FieldLength {
        /// The length given.
        len: usize,
        /// The number of cells, ghost cells included.
        expected: usize,
    },
    /// A rank sent no halo, because its field or one of its own neighbours' has the wrong length.
    #[non_exhaustive]
    NeighbourFailed {
        /// That rank.
        rank: mpi::Rank,
    },
    /// The communicator has no Cartesian topology.
    NotCartesian,
    /// The communicator joins two groups.
    InterCommunicator,
    /// MPI is not yet initialised, or already finalised.
    NotRunning,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZeroParts => write!(f, "can't split over zero parts"),
            Self::NoAxes => write!(f, "a grid needs at least one axis"),
            Self::ZeroExtent { axis } => write!(f, "axis {axis} has an extent of zero"),
            Self::GridTooLarge { extents, ranks } => {
                write!(
                    f,
                    "a grid of extents {extents:?} needs more than the communicator's {ranks} ranks"
                )
            }
            Self::Indivisible { fixed, ranks } => {
                write!(
                    f,
                    "can't divide {ranks} ranks over a grid with the fixed extents {fixed:?}"
                )
            }
            Self::OutOfRange { what, index, len } => {
                write!(f, "{what} {index} is out of the range 0..{len}")
            }
            Self::OffGrid {
                axis,
                coordinate,
                extent,
            } => {
                write!(
                    f,
                    "coordinate {coordinate} is out of the range 0..{extent} of axis {axis}, which is not periodic"
                )
            }
            Self::AxisCount { what, given, axes } => {
                write!(
                    f,
                    "{what}: {given}-dimensional, but the grid is {axes}-dimensional"
                )
            }
            Self::TooLarge { what, value } => {
                write!(f, "{what} is {value}, above MPI's limit of {}", i32::MAX)
            }
            Self::RanksDisagree { what } => write!(f, "the ranks disagree on {what}"),
            Self::RaggedBlocks {
                axis,
                ranks: [a, b],
            } => {
                write!(
                    f,
                    "ranks {a} and {b} share a coordinate on axis {axis}, but their blocks differ in length along it"
                )
            }
            Self::FieldLength { len, expected } => {
                write!(
                    f,
                    "the field has {len} cells, but the block and its halo have {expected}"
                )
            }
            Self::NeighbourFailed { rank } => {
                write!(
                    f,
                    "rank {rank} sent no halo: its field, or one near it, has the wrong length"
                )
            }
            Self::NotCartesian => write!(f, "the communicator has no Cartesian topology"),
            Self::InterCommunicator => write!(f, "an inter-communicator can't be used here"),
            Self::NotRunning => write!(f, "MPI is not initialised, or is already finalised"),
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

/// A product that stops at `usize::MAX`, so that one check on it catches overflow too.
pub(crate) fn product(factors: impl IntoIterator<Item = usize>) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul)
}
