//! What the ranks can merge. Another kind of state needs only a variant here.

use core::iter::zip;

use crate::state::form::Form;

/// The type of the elements of an array, which tells how two of them merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Payload {
    Accumulator(Form),
    /// A `u64`, of which the greatest is kept.
    Maximum,
}

/// No form has this code.
const MAXIMUM: [u8; 3] = [0xff, 0, 0];

impl Payload {
    #[inline]
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Accumulator(form) => form.size(),
            Self::Maximum => size_of::<u64>(),
        }
    }

    #[inline]
    pub(super) fn code(self) -> [u8; 3] {
        match self {
            Self::Accumulator(form) => form.code(),
            Self::Maximum => MAXIMUM,
        }
    }

    pub(super) fn from_code(code: [u8; 3]) -> Option<Self> {
        let accumulator = Form::from_code(code).map(Self::Accumulator);
        accumulator.or((code == MAXIMUM).then_some(Self::Maximum))
    }

    /// Merges each element of `from` into its counterpart. Any bytes are safe.
    pub(super) fn merge(self, into: &mut [u8], from: &[u8]) {
        match self {
            Self::Accumulator(form) => form.merge_all(into, from),
            Self::Maximum => zip(into.as_chunks_mut().0, from.as_chunks().0).for_each(|(a, b)| {
                *a = u64::max(u64::from_ne_bytes(*a), u64::from_ne_bytes(*b)).to_ne_bytes();
            }),
        }
    }
}
