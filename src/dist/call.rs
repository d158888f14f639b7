//! What the ranks must agree on, and how a disagreement is put into words.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use mpi::Rank;

use super::batch::Parts;
use super::comm::Comm;

use super::error::Error;
use crate::state::form::Form;

/// The methods of a `Reducer`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Sum,
    Asum,
    Nrm2,
    Dot,
    Dotc,
    AllReduce,
    Reduce,
    Scan,
    ExclusiveScan,
    ReduceScatter,
    Overlap,
    AllSum,
}

/// In the order of their discriminants.
const METHODS: [(Method, &str); 12] = [
    (Method::Sum, "sum"),
    (Method::Asum, "asum"),
    (Method::Nrm2, "nrm2"),
    (Method::Dot, "dot"),
    (Method::Dotc, "dotc"),
    (Method::AllReduce, "all_reduce"),
    (Method::Reduce, "reduce"),
    (Method::Scan, "scan"),
    (Method::ExclusiveScan, "exclusive_scan"),
    (Method::ReduceScatter, "reduce_scatter"),
    (Method::Overlap, "overlap"),
    (Method::AllSum, "all_sum"),
];

/// One rank's arguments, apart from its batch. Those that a method lacks are zero.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub(super) method: Method,
    /// Whether the input of `asum` or `nrm2` is complex, which the accumulator doesn't show.
    pub(super) complex: bool,
    pub(super) root: Rank,
    /// The length of the slice given to `all_sum` or `reduce_scatter`.
    pub(super) count: usize,
    /// What only this rank checks: a dot's two lengths, or the blocks' items and parts.
    pub(super) shape: [usize; 2],
}

impl Call {
    #[inline]
    pub(super) fn new(method: Method) -> Self {
        Self {
            method,
            complex: false,
            root: 0,
            count: 0,
            shape: [0; 2],
        }
    }

    #[inline(always)]
    pub(super) fn is_faulty(&self, comm: &Comm) -> bool {
        self.fault(0, || comm.ranks()).is_some()
    }

    /// What is wrong with these arguments, whatever the other ranks passed. It blames `rank`.
    #[inline(always)]
    fn fault(&self, rank: Rank, ranks: impl Fn() -> usize) -> Option<Error> {
        let Self {
            root, count, shape, ..
        } = *self;
        match (self.method, shape) {
            (Method::Dot | Method::Dotc, [x, y]) if x != y => {
                Some(Error::LengthMismatch { rank, x, y })
            }
            (Method::Reduce, _) if !usize::try_from(root).is_ok_and(|root| root < ranks()) => {
                Some(Error::InvalidRoot {
                    rank,
                    root,
                    ranks: ranks(),
                })
            }
            (Method::ReduceScatter, [items, parts]) if shape != [count, ranks()] => {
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

    /// A digest of all that the ranks must agree on.
    #[inline(always)]
    pub(super) fn digest(&self, batch: &mut impl Parts) -> u64 {
        let mut digest = self.shared().into_iter().fold(1, mix);

        batch.each_part(&mut |form, part| {
            digest = mix(mix(digest, code(form)), part.len() as u64);
        });
        digest
    }

    #[inline]
    fn shared(&self) -> [u64; 2] {
        let root = u64::from(self.root.cast_unsigned());
        [
            self.method as u64 | u64::from(self.complex) << 8 | root << 32,
            self.count as u64,
        ]
    }
}

#[inline]
fn code(form: Form) -> u64 {
    let [a, b, c] = form.code();
    u32::from_le_bytes([a, b, c, 0]).into()
}

/// One-to-one in each argument, so calls that differ in one word always have different digests.
#[inline]
fn mix(digest: u64, word: u64) -> u64 {
    let product = (digest ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 32)
}

/// Finds the cause of a dispute that every rank knows of. They all return the same error.
#[cold]
pub(super) fn explain(comm: &Comm, call: &Call, batch: &mut dyn Parts) -> Error {
    let mine = Account::of(call, batch);
    let inquire = || {
        let first = mine.broadcast(comm, 0)?;
        let objects = mine.objection(&first, comm.rank(), comm.ranks()).is_some();
        let rank = comm.lowest_rank(objects)?.ok_or(Error::OutOfStep)?;
        let theirs = mine.broadcast(comm, rank)?;
        theirs
            .objection(&first, rank, comm.ranks())
            .ok_or(Error::OutOfStep)
    };
    inquire().unwrap_or_else(|failure| failure)
}

/// A call in full.
struct Account {
    call: Call,
    /// The form and count of each part of the batch.
    parts: Vec<(Form, usize)>,
}

impl Account {
    fn of(call: &Call, batch: &mut dyn Parts) -> Self {
        let mut parts = Vec::new();
        batch.each_part(&mut |form, part| parts.push((form, part.len() / form.size())));
        Self { call: *call, parts }
    }

    /// Gives every rank the account of `root`.
    fn broadcast(&self, comm: &Comm, root: Rank) -> Result<Self, Error> {
        let mut pairs = vec![self.call.shared(), self.call.shape.map(|n| n as u64)];
        pairs.extend(
            self.parts
                .iter()
                .map(|&(form, count)| [code(form), count as u64]),
        );
        let mut len = [pairs.len() as u64];
        comm.broadcast(root, &mut len)?;
        pairs.resize(len[0] as usize, [0; 2]);
        comm.broadcast(root, pairs.as_flattened_mut())?;
        Self::decode(&pairs).ok_or(Error::OutOfStep)
    }

    fn decode(pairs: &[[u64; 2]]) -> Option<Self> {
        let (&[[head, count], shape], parts) = pairs.split_first_chunk()?;
        let call = Call {
            method: METHODS.get(usize::from(head as u8))?.0,
            complex: (head >> 8) & 1 == 1,
            root: (head >> 32) as Rank,
            count: count as usize,
            shape: shape.map(|n| n as usize),
        };
        let part = |&[code, count]: &[u64; 2]| {
            let [a, b, c, ..] = code.to_le_bytes();
            Some((Form::from_code([a, b, c])?, count as usize))
        };
        Some(Self {
            call,
            parts: parts.iter().map(part).collect::<Option<_>>()?,
        })
    }

    /// Why `rank` can't make this call while rank 0 makes `first`.
    fn objection(&self, first: &Self, rank: Rank, ranks: usize) -> Option<Error> {
        if let Some((expected, found)) =
            self.differs(first, |a| [METHODS[a.call.method as usize].1])
        {
            return Some(Error::OperationMismatch {
                rank,
                expected,
                found,
            });
        }
        if let Some((expected, found)) = self.differs(first, |a| [a.type_name()]) {
            return Some(Error::TypeMismatch {
                rank,
                expected,
                found,
            });
        }
        if let Some((expected, found)) =
            self.differs(first, |a| a.parts.iter().map(|part| part.0.fold.into()))
        {
            return Some(Error::FoldMismatch {
                rank,
                expected,
                found,
            });
        }
        if let Some((expected, found)) = self.differs(first, Self::counts) {
            return Some(Error::CountMismatch {
                rank,
                expected,
                found,
            });
        }
        self.call.fault(rank, || ranks).or_else(|| {
            let (expected, found) = self.differs(first, |a| [a.call.root])?;
            Some(Error::RootMismatch {
                rank,
                expected,
                found,
            })
        })
    }

    /// The earliest of `fields` to differ: its value in `first`, and here.
    fn differs<'a, F: IntoIterator<Item: PartialEq>>(
        &'a self,
        first: &'a Self,
        fields: impl Fn(&'a Self) -> F,
    ) -> Option<(F::Item, F::Item)> {
        std::iter::zip(fields(first), fields(self)).find(|(expected, found)| expected != found)
    }

    fn counts(&self) -> impl Iterator<Item = usize> {
        [self.call.count]
            .into_iter()
            .chain(self.parts.iter().map(|part| part.1))
    }

    /// The batch's type, without folds or counts.
    fn type_name(&self) -> String {
        let name = |(form, _): &(Form, _)| format!("{}<{}>", form.kind.name(), form.element.name());
        let names: Vec<_> = self.parts.iter().map(name).collect();
        match names.as_slice() {
            [name] if self.call.complex => format!("{name} of complex input"),
            [name] => name.clone(),
            _ => format!("({})", names.join(", ")),
        }
    }
}
