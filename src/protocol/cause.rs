//! Why the opening message failed. Every rank knows that it did, and all work out the same error:
//!
//! 1. Rank 0 tells everyone its arguments in full.
//! 2. They find the lowest rank whose own are bad, or differ from those.
//! 3. That rank tells everyone its arguments, and each compares the two sets.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::iter::{once, zip};

use super::arguments::{Arguments, decode_part, encode_part};
use super::batch::Parts;
use super::bytes;
use super::error::{Error, Rank};
use super::payload::Payload;
use super::transport::{Message, Transport};

/// A call is described in these: two for the arguments, and one for each array.
type Pair = [u64; 2];

/// Gives `Err` only if the search itself fails.
#[cold]
pub(super) fn find<T: Transport>(
    group: &T,
    arguments: &Arguments,
    batch: &mut dyn Parts,
) -> Result<Error, T::Error> {
    let (rank, ranks) = (group.rank(), group.ranks());
    let mut mine = arguments.encode().to_vec();
    batch.each_part(&mut |payload, part| mine.push(encode_part(payload, part.len())));

    let first = Description::decode(&broadcast(group, 0, &mine)?)?;
    let error_of = |words: &[_], rank| Description::decode(words).ok()?.error(&first, rank, ranks);
    // The greatest complement is that of the lowest rank.
    let complement = error_of(&mine, rank).map_or(0, |_| !(rank as u64));
    let lowest = !maxima(group, vec![[complement, 0]])?[0][0] as Rank;
    let theirs = broadcast(group, lowest, &mine)?;
    Ok(error_of(&theirs, lowest).unwrap_or(Error::OutOfStep))
}

/// The `words` of `root`, as the maximum of those and everyone else's zeros.
fn broadcast<T: Transport>(group: &T, root: Rank, words: &[Pair]) -> Result<Vec<Pair>, T::Error> {
    let mut words = words.to_vec();
    words.retain(|_| group.rank() == root);
    let len = maxima(group, vec![[words.len() as u64, 0]])?[0][0];
    words.resize(len.max(1) as usize, [0; 2]);
    maxima(group, words)
}

fn maxima<T: Transport>(group: &T, mut mine: Vec<Pair>) -> Result<Vec<Pair>, T::Error> {
    let mut greatest = mine.clone();
    let send = bytes::of_integers(mine.as_flattened_mut());
    let receive = bytes::of_integers(greatest.as_flattened_mut());
    group.all_reduce(&mut Message::new(Payload::Maximum.item(), send, receive))?;
    Ok(greatest)
}

/// One rank's call, without the data.
struct Description {
    arguments: Arguments,
    /// The type and length of each array in the batch.
    parts: Vec<(Payload, usize)>,
}

impl Description {
    fn decode(words: &[Pair]) -> Result<Self, Error> {
        let (&arguments, parts) = words.split_first_chunk().ok_or(Error::OutOfStep)?;
        let both = Arguments::decode(arguments).zip(parts.iter().map(decode_part).collect());
        let (arguments, parts) = both.ok_or(Error::OutOfStep)?;
        Ok(Self { arguments, parts })
    }

    /// Why `rank` can't make this call while rank 0 makes `first`.
    fn error(&self, first: &Self, rank: Rank, ranks: usize) -> Option<Error> {
        /// The error for the earliest of some values that differs between the two calls.
        macro_rules! compare {
            ($error:ident, |$call:ident| $values:expr) => {{
                let [expected, found] = [first, self].map(|$call| $values);
                let differ = zip(expected, found).find(|(expected, found)| expected != found);
                differ.map(|(expected, found)| Error::$error {
                    rank,
                    expected,
                    found,
                })
            }};
        }
        compare!(OperationMismatch, |call| [call.arguments.method.name()])
            .or(compare!(TypeMismatch, |call| [call.type_name()]))
            .or(compare!(FoldMismatch, |call| call.folds()))
            .or(compare!(CountMismatch, |call| call.counts()))
            .or(self.arguments.error(rank, || ranks))
            .or(compare!(RootMismatch, |call| [call.arguments.root]))
    }

    fn folds(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().map(|part| match part.0 {
            Payload::Accumulator(form) => form.fold.into(),
            Payload::Maximum => 0,
        })
    }

    fn counts(&self) -> impl Iterator<Item = usize> {
        once(self.arguments.count).chain(self.parts.iter().map(|part| part.1))
    }

    /// The batch's type, without folds or counts.
    fn type_name(&self) -> String {
        let name = |(payload, _): &(Payload, _)| match payload {
            Payload::Accumulator(form) => format!("{}<{}>", form.kind.name(), form.element.name()),
            Payload::Maximum => "u64".into(),
        };
        let names: Vec<_> = self.parts.iter().map(name).collect();
        match names.as_slice() {
            [name] if self.arguments.complex => format!("{name} of complex input"),
            [name] => name.clone(),
            _ => format!("({})", names.join(", ")),
        }
    }
}
