//! What a call says about itself beyond its arrays: for the hash, and for the error if ranks differ.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Display;

/// The most characters of a message that are passed on.
const LONGEST: usize = 2000;

#[derive(Clone, Copy)]
pub(crate) enum Label<'a> {
    /// A type that the ranks must agree on: words that stand for it, and its name.
    Type([u64; 2], &'a dyn Display),
    /// A shape that they must agree on.
    Shape(&'a [usize]),
    /// The axes that a reduction keeps, which they must agree on.
    Axes(&'a [usize]),
    /// [`Transport::call`](super::Transport::call).
    Call(&'a str),
    /// Why this rank can't make the call.
    Fault(&'a str),
}

/// The labels of one rank's call.
#[derive(Default)]
pub(super) struct Labels {
    pub(super) types: Vec<String>,
    pub(super) shapes: Vec<Vec<usize>>,
    pub(super) axes: Vec<usize>,
    pub(super) call: String,
    pub(super) fault: Option<String>,
}

impl Label<'_> {
    /// Gives `take` all that the ranks must agree on.
    #[inline(always)]
    pub(super) fn each_word(self, mut take: impl FnMut(u64)) {
        match self {
            Self::Type(words, _) => words.into_iter().for_each(take),
            Self::Shape(list) | Self::Axes(list) => {
                take(list.len() as u64);
                list.iter().for_each(|&n| take(n as u64));
            }
            Self::Call(text) => text.bytes().map(u64::from).for_each(take),
            Self::Fault(_) => {}
        }
    }

    /// Appends a kind, a length, and that many words.
    pub(super) fn encode(self, words: &mut Vec<u64>) {
        let characters = |text: &str| text.chars().take(LONGEST).map(u64::from).collect();
        let numbers = |list: &[usize]| list.iter().map(|&n| n as u64).collect();
        let (kind, contents): (_, Vec<_>) = match self {
            Self::Type(_, name) => (1, characters(&name.to_string())),
            Self::Shape(shape) => (2, numbers(shape)),
            Self::Fault(message) => (3, characters(message)),
            Self::Axes(axes) => (4, numbers(axes)),
            Self::Call(text) => (5, characters(text)),
        };
        words.extend([kind, contents.len() as u64]);
        words.extend(contents);
    }
}

impl Labels {
    /// Reads encoded labels, which one more word may follow.
    pub(super) fn decode(mut words: &[u64]) -> Option<Self> {
        let mut labels = Self::default();
        while let [kind, len, rest @ ..] = words {
            let contents;
            (contents, words) = rest.split_at_checked(usize::try_from(*len).ok()?)?;
            let text = || -> Option<String> {
                contents.iter().map(|&c| char::from_u32(c as u32)).collect()
            };
            let numbers = || contents.iter().map(|&n| n as usize).collect();
            match kind {
                1 => labels.types.push(text()?),
                2 => labels.shapes.push(numbers()),
                3 => labels.fault = Some(text()?),
                4 => labels.axes = numbers(),
                5 => labels.call = text()?,
                _ => return None,
            }
        }
        Some(labels)
    }
}
