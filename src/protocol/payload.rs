//! What the ranks can merge. Another kind of state needs only a variant here.

use core::array;
use core::iter::zip;

use bytemuck::{cast_slice, cast_slice_mut};

use super::short::{self, Short};
use crate::accumulator::form::{Form, Kind};
use crate::exact::total::digits;

/// The type of the elements of an array, which tells how two of them merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Payload {
    Accumulator(Form),
    Plain(Plain),
}

/// The payloads that are made of `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Plain {
    /// One, of which the greatest is kept.
    Maximum,
    /// One that holds four `u16`, of each of which the greatest is kept.
    Maxima,
    /// One, which wraps when added.
    Sum,
    /// The short state of a total.
    Short,
}

const PLAIN: [Plain; 4] = [Plain::Maximum, Plain::Maxima, Plain::Sum, Plain::Short];

/// No form's code starts with this.
const NO_FORM: u8 = 0xff;

impl Payload {
    #[inline]
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Accumulator(form) => form.size(),
            Self::Plain(Plain::Short) => size_of::<short::Words>(),
            Self::Plain(Plain::Maximum | Plain::Maxima | Plain::Sum) => size_of::<u64>(),
        }
    }

    #[inline]
    pub(super) fn code(self) -> [u8; 3] {
        match self {
            Self::Accumulator(form) => form.code(),
            Self::Plain(plain) => [NO_FORM, plain as u8, 0],
        }
    }

    pub(super) fn from_code(code: [u8; 3]) -> Option<Self> {
        match code {
            [NO_FORM, plain, 0] => PLAIN.get(usize::from(plain)).copied().map(Self::Plain),
            _ => Form::from_code(code).map(Self::Accumulator),
        }
    }

    /// Merges each element of `from` into its counterpart. Any bytes are safe.
    pub(super) fn merge(self, into: &mut [u8], from: &[u8]) {
        match self {
            Self::Accumulator(form) if form.kind == Kind::Exact => {
                let states = into
                    .chunks_exact_mut(form.size())
                    .zip(from.chunks(form.size()));
                states
                    .for_each(|(into, from)| digits::merge(cast_slice_mut(into), cast_slice(from)));
            }
            Self::Accumulator(form) => form.merge_all(into, from),
            Self::Plain(Plain::Maximum) => merge_words(into, from, |[a], [b]| [a.max(b)]),
            Self::Plain(Plain::Maxima) => merge_words(into, from, |[a], [b]| {
                let greater = |at: u32| (a & 0xffff << at).max(b & 0xffff << at);
                [greater(0) | greater(16) | greater(32) | greater(48)]
            }),
            Self::Plain(Plain::Sum) => merge_words(into, from, |[a], [b]| [a.wrapping_add(b)]),
            Self::Plain(Plain::Short) => merge_words(into, from, |a: short::Words, b| {
                Short::from(a).merge(b.into()).into()
            }),
        }
    }
}

#[inline(always)]
fn merge_words<const N: usize>(
    into: &mut [u8],
    from: &[u8],
    merge: impl Fn([u64; N], [u64; N]) -> [u64; N],
) {
    let read = |item: &[[u8; 8]; N]| array::from_fn(|i| u64::from_ne_bytes(item[i]));
    let into = into.as_chunks_mut().0.as_chunks_mut().0;
    for (into, from) in zip(into, from.as_chunks().0.as_chunks().0) {
        *into = merge(read(into), read(from)).map(u64::to_ne_bytes);
    }
}
