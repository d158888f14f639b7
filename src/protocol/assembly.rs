//! Assembly over ranks, with messages between neighbours only.
//!
//! Each rank lists its nodes by their global ids. One that several ranks list is *shared*, and those
//! ranks are *neighbours*. No rank owns a node: each sends its terms of a shared node, as they are,
//! to the others that list it. All then have the same terms, and so get the same sum, after one step.
//!
//! To find its neighbours without anyone holding all the ids, each rank asks a *directory*, which is
//! spread over the ranks by a hash of the id (Pinar and Hendrickson, *Communication support for
//! adaptive computation*, 2001):
//!
//! ```text
//! plan:  send each node's id and number of terms to its directory rank
//!        there, tell each rank that lists an id who else does, and with how many terms
//!        both ends of a pair sort their shared nodes by id, which fixes the layout of their messages
//!
//! sum:   copy this rank's terms of shared nodes to the stage, and send each neighbour its part
//!        put the terms that arrive on the stage too
//!        sum the shared nodes from the stage, and the others from the caller's array
//! ```
//!
//! Only a collective could return an error on every rank, and it would make each call wait for all.
//! So whatever can be checked is checked in the plan, and a fault in a call ends the job.

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt;
use core::ops::Range;

use bytemuck::cast_slice;

use super::arguments::mix;
use super::call::{agree, or_refuse};
use super::error::Rank;
use super::transport::Transport;
use crate::exact::assembly::components::{Columns, Components, Shape};
use crate::exact::assembly::lists::Lists;
use crate::exact::assembly::sums::Threads;
use crate::exact::assembly::{LocalPlan, MOST_TERMS, Targets};
use crate::float::{Format, with_default_float_env};

/// So many consecutive ids have one directory rank, so that a rank has few of those to ask.
const BLOCK: u64 = 256;

/// Messages between pairs of a [`Transport`]'s ranks. Those of a pair arrive in order.
pub trait Neighbours {
    /// The ranks that have this one among their `receivers`. It is collective.
    fn senders(&self, receivers: &[Rank]) -> Vec<Rank>;

    /// Sends each parcel to its rank, and gives `deliver` the next one from each of `senders`, with
    /// that rank's position among them, in the order in which they arrive.
    fn exchange(
        &self,
        parcels: &[(Rank, &[u64])],
        senders: &[Rank],
        deliver: &mut dyn FnMut(usize, &[u64]),
    );

    /// Prints the reason, and ends every rank.
    fn end_job(&self, reason: &str) -> !;
}

/// One rank's part of a mesh, checked.
pub struct Part {
    targets: Targets,
    /// Each node's id and number, in rising order.
    ids: Vec<(u64, u32)>,
}

impl Part {
    /// The targets are positions among the ids, counted from `first`.
    ///
    /// # Errors
    /// If an id is negative or is there twice, and as for [`Targets::new`].
    pub fn new<G: Copy + TryInto<i128>, I: Copy + TryInto<i128>>(
        ids: &[G],
        targets: &[I],
        first: u8,
    ) -> Result<Self, String> {
        let targets = Targets::new(ids.len(), targets, first).map_err(|error| error.to_string())?;
        let (first, mut sorted) = (u32::from(first), Vec::with_capacity(ids.len()));
        for (node, &id) in (0..).zip(ids) {
            let id = id.try_into().unwrap_or(i128::MAX);
            let negative = |_| format!("node {} has the negative id {id}", node + first);
            sorted.push((u64::try_from(id).map_err(negative)?, node));
        }
        sorted.sort_unstable();
        if let Some(&[(id, a), (_, b)]) = sorted.windows(2).find(|two| two[0].0 == two[1].0) {
            let (a, b) = (a + first, b + first);
            return Err(format!("nodes {a} and {b} both have the id {id}"));
        }
        Ok(Self {
            targets,
            ids: sorted,
        })
    }

    /// Who else lists each node, in order of rank and then of id. Pairs with no terms are left out.
    fn holders(&self, counts: &[u32], ranks: usize, neighbours: &dyn Neighbours) -> Vec<Holder> {
        let mut questions = BTreeMap::<Rank, Vec<u64>>::new();
        for ids in self.ids.chunk_by(|a, b| a.0 / BLOCK == b.0 / BLOCK) {
            let directory = mix(mix(1, ids[0].0 / BLOCK), 0) % ranks as u64;
            let pair = |&(id, node): &(u64, u32)| [id, counts[node as usize].into()];
            (questions.entry(directory as Rank).or_default()).extend(ids.iter().flat_map(pair));
        }
        let directories = Vec::from_iter(questions.keys().copied());
        let askers = neighbours.senders(&directories);
        let mut entries = Vec::new();
        let parcels = Vec::from_iter(questions.iter().map(|(&rank, words)| (rank, &words[..])));
        neighbours.exchange(&parcels, &askers, &mut |asker, words| {
            let entry = |&[id, count]: &[u64; 2]| (id, asker as u32, count as u32);
            entries.extend(words.as_chunks().0.iter().map(entry));
        });
        drop(questions);

        entries.sort_unstable();
        let mut answers = vec![Vec::new(); askers.len()];
        for all in entries.chunk_by(|a, b| a.0 == b.0) {
            // Ranks without terms meet only those with some, so many of them cost little.
            for &(id, giver, given) in all.iter().filter(|entry| entry.2 > 0) {
                for &(_, other, others) in all.iter().filter(|entry| entry.1 != giver) {
                    let mut tell = |whom: u32, of: u32, count: u32| {
                        let rank = askers[of as usize] as u64;
                        answers[whom as usize].extend([id, rank << 32 | u64::from(count)]);
                    };
                    tell(other, giver, given);
                    if others == 0 {
                        tell(giver, other, 0);
                    }
                }
            }
        }
        drop(entries);

        let mut holders = Vec::new();
        let parcels = Vec::from_iter(
            askers
                .iter()
                .copied()
                .zip(answers.iter().map(Vec::as_slice)),
        );
        neighbours.exchange(&parcels, &directories, &mut |_, words| {
            holders.extend(words.as_chunks().0.iter().map(|&[id, word]| {
                let position = self.ids.partition_point(|own| own.0 < id);
                Holder {
                    rank: (word >> 32) as Rank,
                    id,
                    node: self.ids[position].1 as usize,
                    terms: word as u32,
                }
            }));
        });
        holders.sort_unstable();
        holders
    }
}

/// Another rank that lists a node of this one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Holder {
    rank: Rank,
    id: u64,
    node: usize,
    terms: u32,
}

/// What passes between this rank and one other.
struct Neighbour {
    /// The rows of the stage that it is sent.
    sent: Vec<u32>,
    /// Those that it fills.
    received: Range<usize>,
    parcel: Vec<u64>,
}

/// What neighbours must agree on. It opens each of their messages.
#[derive(Clone, Copy, PartialEq)]
struct Header([u64; 3]);

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [plan, components, size] = self.0;
        write!(f, "plan {plan} with {components} x f{}", 8 * size)
    }
}

/// One rank's plan.
pub struct Assembly {
    /// Tells it from the other plans of these ranks.
    number: u64,
    rank: Rank,
    local: LocalPlan,
    shared: Lists,
    /// The places of this rank's terms of shared nodes, which are the first rows of the stage.
    own: Vec<u32>,
    ranks: Vec<Rank>,
    neighbours: Vec<Neighbour>,
    /// Every term of a shared node, in a row of its components.
    stage: Vec<f64>,
}

impl Assembly {
    /// Makes the plan of this `number`. It is collective.
    ///
    /// # Errors
    /// The same on every rank, if any has no part or too many terms, or is making another call.
    pub fn new<T: Transport>(
        transport: &T,
        neighbours: &dyn Neighbours,
        number: impl FnOnce() -> u64,
        part: Result<Part, String>,
    ) -> Result<Self, T::Error> {
        let part = or_refuse(transport, part)?;
        agree(transport, "a new assembly plan")?;
        let place = (transport.rank(), transport.ranks());
        let plan = or_refuse(transport, Self::plan(neighbours, number(), place, part))?;
        agree(transport, "a finished assembly plan")?;
        Ok(plan)
    }

    fn plan(
        neighbours: &dyn Neighbours,
        number: u64,
        (rank, ranks): (Rank, usize),
        part: Part,
    ) -> Result<Self, String> {
        let mut counts = part.targets.counts();
        let holders = part.holders(&counts, ranks, neighbours);
        drop(part.ids);
        let targets = part.targets;
        let received: u64 = holders.iter().map(|holder| u64::from(holder.terms)).sum();
        if received + targets.list.len() as u64 > MOST_TERMS as u64 {
            return Err(format!(
                "with the {received} of its neighbours, it has more than {MOST_TERMS} terms"
            ));
        }
        let mut is_shared = vec![false; counts.len()];
        (holders.iter()).for_each(|holder| is_shared[holder.node] = true);
        let local = LocalPlan::of(&targets, &counts, |node| !is_shared[node]);

        // Each row of the stage, as its node and for this rank's own its place.
        let mut own = Vec::from_iter(targets.pairs().filter(|&(node, _)| is_shared[node]));
        own.sort_unstable();
        let mut nodes = Vec::from_iter(own.iter().map(|&(node, _)| node as u32));
        let (mut ranks, mut neighbours) = (Vec::new(), Vec::new());
        for holders in holders.chunk_by(|a, b| a.rank == b.rank) {
            let (mut sent, start) = (Vec::new(), nodes.len());
            for &Holder { node, terms, .. } in holders {
                let [first, end] =
                    [node, node + 1].map(|end| own.partition_point(|own| own.0 < end));
                sent.extend(first as u32..end as u32);
                nodes.extend((0..terms).map(|_| node as u32));
                counts[node] += terms;
            }
            ranks.push(holders[0].rank);
            neighbours.push(Neighbour {
                sent,
                received: start..nodes.len(),
                parcel: Vec::new(),
            });
        }
        let pairs = (nodes.iter().enumerate()).map(|(row, &node)| (node as usize, row as u32));
        Ok(Self {
            number,
            rank,
            local,
            shared: Lists::new(&counts, |node| is_shared[node], pairs),
            own: own.iter().map(|&(_, place)| place).collect(),
            ranks,
            neighbours,
            stage: Vec::new(),
        })
    }

    /// The numbers of this rank's terms and nodes.
    #[must_use]
    pub fn shape(&self) -> Shape {
        self.local.shape()
    }

    /// The ranks that this one has messages with, in rising order.
    #[must_use]
    pub fn neighbours(&self) -> &[Rank] {
        &self.ranks
    }

    fn header(&self, components: &Components<'_>) -> Header {
        let Columns { count, format, .. } = components.terms;
        Header([self.number, count as u64, Format::size(format) as u64])
    }

    /// Finds, in one collective, whatever would make [`sum`](Self::sum) end the job.
    ///
    /// # Errors
    /// The same on every rank, if any has no components, or they differ in their call.
    pub fn check<'a, T: Transport>(
        &self,
        transport: &T,
        components: Result<Components<'a>, String>,
    ) -> Result<Components<'a>, T::Error> {
        let components = or_refuse(transport, components)?;
        agree(transport, &self.header(&components).to_string())?;
        Ok(components)
    }

    /// Writes the sums. It ends the job, with none of this rank's written, if there are no
    /// components or a neighbour's call differs.
    pub fn sum(
        &mut self,
        neighbours: &dyn Neighbours,
        components: Result<Components<'_>, String>,
        threads: Threads<'_>,
    ) {
        let rank = self.rank;
        let mut components = components
            .unwrap_or_else(|reason| neighbours.end_job(&format!("on rank {rank}: {reason}")));
        if let Some(last) = self.neighbours.last() {
            let (header, count) = (self.header(&components), components.terms.count);
            self.stage.resize(last.received.end * count, 0.0);
            with_default_float_env(|| components.terms.gather(&self.own, &mut self.stage));
            self.exchange(neighbours, header, count);
            let stage = Columns::of_rows(&self.stage, count);
            self.shared.sum(&stage, &components.sums, threads);
        }
        self.local.sum(&mut components, threads);
    }

    /// Fills the rest of the stage.
    fn exchange(&mut self, neighbours: &dyn Neighbours, header: Header, count: usize) {
        for Neighbour { sent, parcel, .. } in &mut self.neighbours {
            let row = |&row: &u32| &self.stage[row as usize * count..][..count];
            parcel.clear();
            parcel.extend(header.0);
            parcel.extend(sent.iter().flat_map(row).map(|term| term.to_bits()));
        }
        let parcels = self.neighbours.iter().map(|it| &it.parcel[..]);
        let parcels = Vec::from_iter(self.ranks.iter().copied().zip(parcels));
        neighbours.exchange(&parcels, &self.ranks, &mut |from, words| {
            let rows = &self.neighbours[from].received;
            let stage = &mut self.stage[rows.start * count..rows.end * count];
            let (theirs, terms) = words.split_first_chunk().unwrap_or((&[0; 3], &[]));
            if Header(*theirs) != header || terms.len() != stage.len() {
                // Both ends print the same words.
                let mut calls = [(self.rank, header), (self.ranks[from], Header(*theirs))];
                calls.sort_by_key(|call| call.0);
                let [(low, expected), (high, found)] = calls;
                neighbours.end_job(&format!(
                    "ranks disagree on the assembly: {found} on rank {high}, {expected} on rank {low}"
                ));
            }
            stage.copy_from_slice(cast_slice(terms));
        });
    }
}
