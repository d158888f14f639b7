//! What the ranks must agree on.

use super::batch::Parts;
use super::error::{Error, Rank};
use super::label::Label;
use super::payload::Payload;

/// Declares the methods with their names, so that the two lists can't differ.
macro_rules! methods {
    ($($method:ident $name:literal)*) => {
        /// The collective that was called.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Method { $(#[doc = $name] $method),* }

        const METHODS: &[(Method, &str)] = &[$((Method::$method, $name)),*];
    };
}

methods! {
    Sum "sum"  Asum "asum"  Nrm2 "nrm2"  Dot "dot"  Dotc "dotc"  AllSum "all_sum"
    AllReduce "all_reduce"  Reduce "reduce"  Scan "scan"  ExclusiveScan "exclusive_scan"
    ReduceScatter "reduce_scatter"  Overlap "overlap"
    Exact "an exact reduction"  Groups "an exact reduction by groups"
    Scatter "an exact reduction that is scattered"
    Product "a dense product"  SparseProduct "a sparse product"
    Agree "a binding's own step"  FirstNonfinite "first_nonfinite"  Pieces "the results of pieces"
}

impl Method {
    pub(super) fn name(self) -> &'static str {
        METHODS[self as usize].1
    }
}

/// One rank's arguments, apart from its batch. Those that a method lacks are zero.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Arguments {
    /// The collective.
    pub method: Method,
    /// Whether the input of `asum` or `nrm2` is complex, which the accumulator doesn't show.
    pub complex: bool,
    /// The root of `reduce`.
    pub root: Rank,
    /// The length of the slice given to `all_sum` or `reduce_scatter`.
    pub count: usize,
    /// What may differ between ranks: a dot's two lengths, or the blocks' items and parts.
    pub local: [usize; 2],
}

impl Arguments {
    /// The arguments of a method that takes only a batch.
    #[inline]
    pub fn new(method: Method) -> Self {
        Self {
            method,
            complex: false,
            root: 0,
            count: 0,
            local: [0; 2],
        }
    }

    /// What is wrong with these arguments of `rank`, whatever the other ranks passed.
    #[inline(always)]
    pub(super) fn error(&self, rank: Rank, ranks: impl Fn() -> usize) -> Option<Error> {
        let (root, count) = (self.root, self.count);
        match (self.method, self.local) {
            (Method::Dot | Method::Dotc, [x, y]) if x != y => {
                Some(Error::LengthMismatch { rank, x, y })
            }
            (Method::Reduce, _) if !usize::try_from(root).is_ok_and(|root| root < ranks()) => {
                let ranks = ranks();
                Some(Error::InvalidRoot { rank, root, ranks })
            }
            (Method::ReduceScatter, [items, parts]) if self.local != [count, ranks()] => {
                Some(Error::InvalidBlocks {
                    rank,
                    items,
                    parts,
                    count,
                    ranks: ranks(),
                })
            }
            _ => None,
        }
    }

    /// A hash of all that the ranks must agree on.
    #[inline(always)]
    pub(super) fn hash(&self, call: &str, batch: &mut impl Parts) -> u64 {
        let [shared, _local] = self.encode();
        let mut hash = shared.into_iter().fold(1, mix);
        batch.each_part(&mut |payload, part| {
            hash = encode_part(payload, part.len()).into_iter().fold(hash, mix);
        });
        batch.each_label(&mut |label| label.each_word(|word| hash = mix(hash, word)));
        Label::Call(call).each_word(|word| hash = mix(hash, word));
        hash
    }

    /// Two words that the ranks share, and two of this rank's own.
    #[inline]
    pub(super) fn encode(&self) -> [[u64; 2]; 2] {
        let root = u64::from(self.root.cast_unsigned());
        let head = self.method as u64 | u64::from(self.complex) << 8 | root << 32;
        [[head, self.count as u64], self.local.map(|n| n as u64)]
    }

    pub(super) fn decode([[head, count], local]: [[u64; 2]; 2]) -> Option<Self> {
        Some(Self {
            method: METHODS.get(usize::from(head as u8))?.0,
            complex: (head >> 8) & 1 == 1,
            root: (head >> 32) as Rank,
            count: count as usize,
            local: local.map(|n| n as usize),
        })
    }
}

/// The type and length of an array of so many bytes.
#[inline]
pub(super) fn encode_part(payload: Payload, bytes: usize) -> [u64; 2] {
    let [a, b, c] = payload.code();
    [
        u32::from_le_bytes([a, b, c, 0]).into(),
        (bytes / payload.size()) as u64,
    ]
}

pub(super) fn decode_part(&[code, count]: &[u64; 2]) -> Option<(Payload, usize)> {
    let [a, b, c, ..] = code.to_le_bytes();
    Some((Payload::from_code([a, b, c])?, count as usize))
}

/// One-to-one in each argument, so calls that differ in one word always have different hashes.
#[inline]
pub(super) fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 32)
}
