//! All that the protocol asks of MPI, or of whatever stands in for it.

use alloc::vec::Vec;
use core::iter::zip;

use super::error::{Error, Rank};
use super::payload::{Payload, Plain};
use super::{bytes, envelope};
use crate::Scalar;
use crate::accumulator::form::{Form, Kind};
use crate::binned::raw::Fold;
use crate::float::with_default_float_env;

/// A group of ranks that can all-reduce bytes.
pub trait Transport {
    /// The protocol's errors, and the transport's own.
    type Error: From<Error>;

    /// This rank's number, from 0.
    fn rank(&self) -> Rank;

    /// The number of ranks.
    fn ranks(&self) -> usize;

    /// What a binding knows of the call in hand, and the protocol doesn't: its name, say, or
    /// which operand is which. The ranks must agree on this text too, which costs no message.
    #[inline(always)]
    fn call(&self) -> &str {
        ""
    }

    /// Fills `receive` with every rank's `send`, combined by [`Item::merge`] in any order.
    ///
    /// All ranks pass the same item and length, which is a whole number of items, at least one.
    /// The array may be split between items, but never inside one.
    ///
    /// # Errors
    /// If the transport fails.
    fn all_reduce(&self, message: &mut Message) -> Result<(), Self::Error>;
}

/// A transport that can also do the exchange that a scatter needs.
pub trait AllToAll: Transport {
    /// Sends `parcels[r]` to rank r, and gives all that arrive here, joined in any order.
    ///
    /// # Errors
    /// If the transport fails.
    fn all_to_all(&self, parcels: &[Vec<u8>]) -> Result<Vec<u8>, Self::Error>;
}

/// All-reduces at least one item in place. The ranks must be known to agree on the length.
pub(super) fn all_reduce_words<T: Transport>(
    transport: &T,
    plain: Plain,
    words: &mut [u64],
) -> Result<(), T::Error> {
    let mut mine = words.to_vec();
    let (send, receive) = (bytes::of_integers(&mut mine), bytes::of_integers(words));
    transport.all_reduce(&mut Message::new(
        Payload::Plain(plain).item(),
        send,
        receive,
    ))
}

/// One reduction of an array of items.
#[non_exhaustive]
pub struct Message<'a> {
    /// What each item is.
    pub item: Item,
    /// This rank's items.
    pub send: &'a [u8],
    /// Where the merged items go. It is as long as `send`.
    pub receive: &'a mut [u8],
}

impl<'a> Message<'a> {
    #[inline]
    pub(super) fn new(item: Item, send: &'a [u8], receive: &'a mut [u8]) -> Self {
        Self {
            item,
            send,
            receive,
        }
    }
}

/// The size of an item and its merge. A program uses few, so a transport can keep a datatype for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Item(pub(crate) Contents);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    One(Payload),
    /// An envelope of so many bytes.
    Envelope(usize),
}

impl Payload {
    pub(crate) fn item(self) -> Item {
        Item(Contents::One(self))
    }
}

impl Item {
    /// A binned state, or a sum of squares of a real `T`.
    pub fn binned<T: Scalar>(fold: Fold<T>, is_squares: bool) -> Self {
        let kind = match is_squares {
            true => Kind::SumSquares,
            false => Kind::Binned,
        };
        Payload::Accumulator(Form::of(kind, T::TYPE, fold.get())).item()
    }

    /// A number that stands for it, in a transport that is in another library.
    #[inline]
    pub fn code(self) -> u32 {
        let payload = |[a, b, c]: [u8; 3]| u32::from_le_bytes([0, a, b, c]);
        match self.0 {
            Contents::One(it) => payload(it.code()),
            Contents::Envelope(size) => (size as u32) << 8 | 1,
        }
    }

    /// The item with this [`code`](Self::code).
    #[inline]
    pub fn from_code(code: u32) -> Option<Self> {
        match code.to_le_bytes() {
            [0, payload @ ..] => Payload::from_code(payload).map(Payload::item),
            _ => Some(Self(Contents::Envelope(code as usize >> 8))),
        }
    }

    /// The bytes in each of the floats that it consists of. `None` if it is 64-bit integers.
    #[inline]
    pub fn float_size(self) -> Option<usize> {
        match self.0 {
            Contents::One(Payload::Accumulator(form)) if form.kind != Kind::Exact => {
                Some(form.word_size())
            }
            _ => None,
        }
    }

    /// The bytes in one item.
    #[inline]
    pub fn size(self) -> usize {
        match self.0 {
            Contents::One(payload) => payload.size(),
            Contents::Envelope(size) => size,
        }
    }

    /// Merges each item of `from` into its counterpart in `into`. It is commutative and
    /// associative, takes any bytes, and doesn't depend on the thread's floating-point mode.
    ///
    /// # Panics
    /// If the lengths differ, or an accumulator is not aligned to its words (8 bytes always do).
    pub fn merge(self, into: &mut [u8], from: &[u8]) {
        assert_eq!(into.len(), from.len());
        with_default_float_env(|| match self.0 {
            Contents::One(payload) => payload.merge(into, from),
            Contents::Envelope(size) => zip(into.chunks_exact_mut(size), from.chunks_exact(size))
                .for_each(|(into, from)| envelope::merge(into, from)),
        });
    }
}
