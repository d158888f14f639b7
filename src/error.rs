//! What can be wrong with a fold, words, bytes or keys that come from outside the program.

use core::fmt;

/// Why a run-time fold, a list of words, a checkpoint or a key was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The fold is not between 2 and the type's [`MAX_FOLD`](crate::Scalar::MAX_FOLD).
    #[non_exhaustive]
    IllegalFold {
        /// The fold that was asked for.
        fold: usize,
        /// The largest fold of the type.
        max: usize,
    },
    /// There are too few or too many words.
    #[non_exhaustive]
    WordCount {
        /// How many words the accumulator has.
        expected: usize,
        /// How many were given.
        found: usize,
    },
    /// The checkpoint is cut short, or has bytes after its end.
    #[non_exhaustive]
    ByteCount {
        /// The size of the checkpoint.
        expected: usize,
        /// How many bytes were given.
        found: usize,
    },
    /// The bytes do not begin as a checkpoint does.
    NotACheckpoint,
    /// The checkpoint has a format version that this release does not know.
    #[non_exhaustive]
    UnknownVersion {
        /// The version in its header.
        found: u8,
    },
    /// The checkpoint holds another kind of accumulator.
    #[non_exhaustive]
    KindMismatch {
        /// The kind being read.
        expected: &'static str,
        /// The kind in the header.
        found: &'static str,
    },
    /// The checkpoint holds an accumulator of another scalar type.
    #[non_exhaustive]
    TypeMismatch {
        /// The type being read.
        expected: &'static str,
        /// The type in the header.
        found: &'static str,
    },
    /// The checkpoint holds an accumulator of another fold.
    #[non_exhaustive]
    FoldMismatch {
        /// The fold being read.
        expected: usize,
        /// The fold in the header.
        found: usize,
    },
    /// The words are no state that an accumulator can be in.
    #[non_exhaustive]
    InvalidState {
        /// The rule that they break.
        reason: &'static str,
    },
    /// An array of a sparse matrix has the wrong length.
    #[non_exhaustive]
    SparseLength {
        /// `"pointers"` or `"values"`.
        array: &'static str,
        /// The length that the shape or the indices call for.
        expected: usize,
        /// Its length.
        found: usize,
    },
    /// A pointer of a sparse matrix is below the one before it, or past the entries.
    #[non_exhaustive]
    SparsePointer {
        /// Where the first such pointer stands among the pointers.
        position: usize,
        /// Its value.
        pointer: i128,
        /// The least that it could be.
        least: usize,
        /// The most that it could be.
        most: usize,
    },
    /// An index of a sparse matrix is outside its shape.
    #[non_exhaustive]
    SparseIndex {
        /// Where the first such index stands among the indices.
        entry: usize,
        /// Its value.
        index: i128,
        /// The length of the axis that it indexes.
        len: usize,
        /// Whether the entries and the indices count from 1, as in Fortran.
        is_from_one: bool,
    },
    /// A key of a group, or an index of a total, is negative or too large.
    #[non_exhaustive]
    KeyOutOfRange {
        /// Where the first such key stands among the keys, from 0.
        position: usize,
        /// Its value.
        key: i128,
        /// The number of groups.
        groups: usize,
    },
    /// A term of an assembly has a target that is no node.
    #[non_exhaustive]
    TargetOutOfRange {
        /// The first such term.
        term: usize,
        /// Its target.
        target: i128,
        /// The number of nodes.
        nodes: usize,
        /// The number of the first node and term, which is 0 except in Fortran.
        first: u8,
    },
    /// An assembly is too large for one process.
    #[non_exhaustive]
    TooMany {
        /// `"nodes"` or `"terms"`.
        items: &'static str,
        /// How many there are.
        found: usize,
        /// The most that there can be.
        most: usize,
    },
    /// A coordinate of a moving window is not finite, or is less than the one before.
    #[non_exhaustive]
    Coordinate {
        /// Where the first such stands, from 0.
        position: usize,
    },
    /// There is no memory for the totals of a checkpoint.
    OutOfMemory,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IllegalFold { fold, max } => {
                write!(f, "fold {fold} is illegal: this type takes 2 to {max}")
            }
            Self::WordCount { expected, found } => {
                write!(
                    f,
                    "the accumulator has {expected} words, but {found} were given"
                )
            }
            Self::ByteCount { expected, found } => {
                let fault = if found < expected { "short" } else { "long" };
                write!(
                    f,
                    "the checkpoint is too {fault}: {found} bytes, not {expected}"
                )
            }
            Self::NotACheckpoint => f.write_str("the bytes are not a reproblas checkpoint"),
            Self::UnknownVersion { found } => write!(
                f,
                "the checkpoint has format version {found}, which this release cannot read"
            ),
            Self::KindMismatch { expected, found } => {
                write!(f, "the checkpoint's kind is {found}, not {expected}")
            }
            Self::TypeMismatch { expected, found } => {
                write!(f, "the checkpoint's type is {found}, not {expected}")
            }
            Self::FoldMismatch { expected, found } => {
                write!(f, "the checkpoint's fold is {found}, not {expected}")
            }
            Self::InvalidState { reason } => write!(f, "not a valid state: {reason}"),
            Self::SparseLength {
                array,
                expected,
                found,
            } => write!(
                f,
                "the sparse matrix needs {expected} {array}, but has {found}"
            ),
            Self::SparsePointer {
                position,
                pointer,
                least,
                most,
            } => write!(
                f,
                "pointer {position} of the sparse matrix is {pointer}, outside {least}..={most}"
            ),
            Self::SparseIndex {
                entry,
                index,
                len,
                is_from_one,
            } => write!(
                f,
                "entry {entry} of the sparse matrix has the index {index}, outside {}{len}",
                if *is_from_one { "1..=" } else { "0.." }
            ),
            Self::KeyOutOfRange {
                position,
                key,
                groups,
            } => write!(
                f,
                "key {key} at position {position} is out of range for {groups} groups"
            ),
            Self::TargetOutOfRange {
                term,
                target,
                nodes,
                first,
            } => write!(
                f,
                "term {term} has the target {target}, but there are {nodes} nodes, numbered from {first}"
            ),
            Self::TooMany { items, found, most } => {
                write!(f, "there are {found} {items}, but the most is {most}")
            }
            Self::Coordinate { position } => write!(
                f,
                "`by` must be finite and sorted, but its element {position} is not"
            ),
            Self::OutOfMemory => f.write_str("there is no memory for the checkpoint's totals"),
        }
    }
}

impl core::error::Error for Error {}
