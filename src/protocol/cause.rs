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
use super::error::{Error, Rank};
use super::label::{Label, Labels};
use super::payload::{Payload, Plain};
use super::transport::{Transport, all_reduce_words};

/// A call is described in these: two for the arguments, one that counts the arrays, one for each
/// array, and then the labels.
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
    let (mut parts, mut labels) = (Vec::new(), Vec::new());
    batch.each_part(&mut |payload, part| parts.push(encode_part(payload, part.len())));
    batch.each_label(&mut |label| label.encode(&mut labels));
    Label::Call(group.call()).encode(&mut labels);
    labels.push(0);
    mine.push([parts.len() as u64, 0]);
    mine.extend(parts.iter().chain(labels.as_chunks().0));

    let first = RankCall::decode(&broadcast(group, 0, &mine)?)?;
    let error_of = |words: &[_], rank| RankCall::decode(words).ok()?.error(&first, rank, ranks);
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
    all_reduce_words(group, Plain::Maximum, mine.as_flattened_mut())?;
    Ok(mine)
}

/// One rank's call, without the data.
struct RankCall {
    arguments: Arguments,
    /// The type and length of each array in the batch.
    parts: Vec<(Payload, usize)>,
    labels: Labels,
}

impl RankCall {
    fn decode(words: &[Pair]) -> Result<Self, Error> {
        let decode = || {
            let (&[shared, local, [arrays, _]], rest) = words.split_first_chunk()?;
            let (parts, labels) = rest.split_at_checked(usize::try_from(arrays).ok()?)?;
            Some(Self {
                arguments: Arguments::decode([shared, local])?,
                parts: parts.iter().map(decode_part).collect::<Option<_>>()?,
                labels: Labels::decode(labels.as_flattened())?,
            })
        };
        decode().ok_or(Error::OutOfStep)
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
        if let Some(message) = self.labels.fault.clone() {
            return Some(Error::InvalidArguments { rank, message });
        }
        compare!(CallMismatch, |call| [call.labels.call.clone()])
            .or(compare!(OperationMismatch, |call| [call.method()]))
            .or(compare!(TypeMismatch, |call| [call.type_name()]))
            .or(compare!(ShapeMismatch, |call| call.labels.shapes.clone()))
            .or(compare!(AxesMismatch, |call| [call.labels.axes.clone()]))
            .or(compare!(FoldMismatch, |call| call.folds()))
            .or(compare!(CountMismatch, |call| call.counts()))
            .or(self.arguments.error(rank, || ranks))
            .or(compare!(RootMismatch, |call| [call.arguments.root]))
    }

    fn method(&self) -> &'static str {
        self.arguments.method.name()
    }

    fn folds(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().map(|part| match part.0 {
            Payload::Accumulator(form) => form.fold.into(),
            Payload::Plain(_) => 0,
        })
    }

    fn counts(&self) -> impl Iterator<Item = usize> {
        once(self.arguments.count).chain(self.parts.iter().map(|part| part.1))
    }

    /// The batch's type, without folds or counts.
    fn type_name(&self) -> String {
        let name = |(payload, _): &(Payload, _)| match payload {
            Payload::Accumulator(form) => {
                Some(format!("{}<{}>", form.kind.name(), form.element.name()))
            }
            Payload::Plain(_) => None,
        };
        let names: Vec<_> = (self.parts.iter().filter_map(name))
            .chain(self.labels.types.clone())
            .collect();
        match names.as_slice() {
            [name] if self.arguments.complex => format!("{name} of complex input"),
            [name] => name.clone(),
            _ => format!("({})", names.join(", ")),
        }
    }
}
