//! Correctly rounded results whose terms are spread over the ranks.
//!
//! ```text
//! for each round of outputs:
//!     all-reduce the short states of their totals     # a few travel in the opening message
//!     finish each output that its merged balls decide
//!     add the exact totals of the others over the ranks, and finish them from those
//! ```
//!
//! Every rank gets the same short states, so all agree on which outputs are left.

use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::call::Description;
use super::envelope::OPENING_CAPACITY;
use super::payload::Plain;
use super::short::{Short, Words};
use super::totals;
use super::transport::{Transport, all_reduce_words};
use crate::exact::ball::Ball;
use crate::exact::request::Totals;
use crate::exact::sink::{Pass, Pending, Sink, Wants, climb};
use crate::exact::total::Total;
use crate::threads::pieces;
use crate::view::Disjoint;

/// The short states that fit in the opening message.
const FEW: usize = OPENING_CAPACITY / size_of::<Words>();

/// The most short states in any other.
const STATES_AT_ONCE: usize = 1 << 14;

/// With no more undecided outputs than this, a second quick pass isn't worth its message.
const FEW_UNDECIDED: usize = 32;

/// This rank's terms of each output, known by its row-major index.
pub(super) trait Source {
    /// Gives `sink` a range of the outputs.
    fn enclose(&self, outputs: Range<usize>, sink: &States<'_>);
    /// Appends the exact totals of these outputs.
    fn totals(&self, outputs: &[usize], totals: &mut Vec<Totals<Total>>);
}

/// The sink that takes any ball, and keeps it for the other ranks as a short state.
#[derive(Clone)]
pub(super) struct States<'a> {
    states: &'a Disjoint<'a, Words>,
    /// The states that an output has, and those of them that this sink's totals go in.
    each: usize,
    own: Range<usize>,
    /// The index of the output whose states come first.
    first: usize,
    wants: Wants,
}

impl States<'_> {
    /// The same for a source whose index 0 is this one's `start`.
    pub(super) fn counted_from(&self, start: usize) -> Self {
        Self {
            first: self.first.wrapping_sub(start),
            ..self.clone()
        }
    }

    /// One part of each complex sum, as a real sink.
    pub(super) fn part(&self, part: usize) -> Self {
        Self {
            own: part..part + 1,
            ..self.clone()
        }
    }
}

impl Sink for States<'_> {
    #[inline(always)]
    fn wants(&self) -> Wants {
        self.wants
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn quick(&self, index: usize, totals: &Totals<Ball>) -> bool {
        let at = index.wrapping_sub(self.first) * self.each;
        // SAFETY: the engine gives each output to one thread.
        let states = unsafe { self.states.get(at + self.own.start..at + self.own.end) };
        for (state, &ball) in zip(states, &totals.sums) {
            *state = Short::new(ball, totals.count).into();
        }
        true
    }

    fn exact(&self, index: usize, totals: &Totals<Total>) {
        let mut balls = Totals {
            count: totals.count,
            ..Totals::default()
        };
        zip(&mut balls.sums, &totals.sums[..self.own.len()])
            .for_each(|(ball, sum)| *ball = sum.ball());
        self.quick(index, &balls);
    }
}

/// One rank's side of a call.
pub(super) struct Rounds<'a, T, S> {
    pub(super) transport: &'a T,
    pub(super) call: Description<'a>,
    pub(super) source: &'a dyn Source,
    pub(super) sink: &'a S,
    /// Whether the sink adds terms of its own, so that what it can decide differs between ranks.
    pub(super) sinks_differ: bool,
}

impl<T: Transport, S: Sink> Rounds<'_, T, S> {
    /// Checks that the ranks agree, and gives every output to the sink once.
    #[inline]
    pub(super) fn run(&self) -> Result<(), T::Error> {
        let len = self.call.shape.iter().product();
        let each = self.call.signature.totals();
        let is_few = (1..=FEW / each).contains(&len);
        if !is_few {
            self.call.open(self.transport, Plain::Short, &mut [])?;
        }
        let most = usize::min(len, STATES_AT_ONCE / each);
        let mut states: SmallVec<[Words; FEW]> = smallvec![Words::default(); most * each];
        let mut flags: SmallVec<[bool; 2 * FEW]> = smallvec![false; 2 * most];
        // Once many outputs have needed tight balls, those of later rounds are likely to.
        let (mut is_tight, mut outcome) = (is_few, Ok(()));
        for outputs in pieces(0..len, most) {
            let (flags, done) = flags[..2 * outputs.len()].split_at_mut(outputs.len());
            let (states, first) = (&mut states[..outputs.len() * each], outputs.start);
            done.fill(false);
            climb(flags, if is_tight { 1 } else { 2 }, |pass, pending| {
                outcome = match pass {
                    Pass::Quick(1) if pending.count <= FEW_UNDECIDED => return,
                    Pass::Quick(rung) => {
                        is_tight |= rung == 1;
                        self.enclose(outputs.clone(), is_tight, states);
                        let words = states.as_flattened_mut();
                        let sent = match is_few {
                            true => self.call.open(self.transport, Plain::Short, words),
                            false => all_reduce_words(self.transport, Plain::Short, words),
                        };
                        sent.and_then(|()| self.offer(first, states, done, pending))
                    }
                    Pass::Exact => self.finish(first, done, pending),
                };
                if outcome.is_err() {
                    pending.count = 0;
                }
            });
            if outcome.is_err() {
                break;
            }
        }
        outcome
    }

    #[inline]
    fn enclose(&self, outputs: Range<usize>, is_tight: bool, states: &mut [Words]) {
        let (first, each) = (outputs.start, self.call.signature.totals());
        let wants = if is_tight {
            Wants::Tight
        } else {
            self.sink.wants()
        };
        let sink = States {
            states: &Disjoint::new(states),
            each,
            own: 0..each,
            first,
            wants,
        };
        self.source.enclose(outputs, &sink);
    }

    /// Offers the sink the outputs from `first` on that are not `done` on this rank, given their
    /// merged states. Those that any rank leaves are then `pending`.
    #[inline]
    fn offer(
        &self,
        first: usize,
        states: &[Words],
        done: &mut [bool],
        pending: &mut Pending<'_>,
    ) -> Result<(), T::Error> {
        let (each, ranks) = (self.call.signature.totals(), self.transport.ranks());
        for (i, states) in states.chunks(each).enumerate() {
            let mut totals = Totals::default();
            for (&state, sum) in zip(states, &mut totals.sums) {
                let state = Short::from(state);
                (*sum, totals.count) = (state.ball(ranks), state.count);
            }
            done[i] = done[i] || self.sink.quick(first + i, &totals);
            pending.flags[i] = !done[i];
        }
        if self.sinks_differ {
            let mut any: Vec<u64> = pending.flags.iter().map(|&flag| flag.into()).collect();
            all_reduce_words(self.transport, Plain::Maximum, &mut any)?;
            zip(&mut *pending.flags, any).for_each(|(flag, any)| *flag = any == 1);
        }
        pending.count = pending.iter().count();
        Ok(())
    }

    /// Finishes the outputs that are `pending` from their exact totals, unless this rank has.
    fn finish(&self, first: usize, done: &[bool], pending: &Pending<'_>) -> Result<(), T::Error> {
        let left = Vec::from_iter(pending.iter().map(|i| first + i));
        for outputs in left.chunks(totals::OUTPUTS_AT_ONCE) {
            let mut totals = Vec::with_capacity(outputs.len());
            self.source.totals(outputs, &mut totals);
            add_totals(self.transport, self.call.signature.totals(), &mut totals)?;
            for (&index, totals) in zip(outputs, &totals).filter(|&(i, _)| !done[i - first]) {
                self.sink.exact(index, totals);
            }
        }
        Ok(())
    }
}

/// Adds the counts of some outputs over all the ranks, and the first `each` of their totals.
pub(super) fn add_totals<T: Transport>(
    transport: &T,
    each: usize,
    outputs: &mut [Totals<Total>],
) -> Result<(), T::Error> {
    let mut counts = outputs.iter().map(|totals| totals.count).collect();
    let sums = outputs.iter_mut().flat_map(|all| &mut all.sums[..each]);
    let (mut sums, add_integers) = (Vec::from_iter(sums), totals::to_all(transport));
    totals::add(transport, &add_integers, &mut sums, &mut counts)?;
    zip(outputs, counts).for_each(|(totals, count)| totals.count = count);
    Ok(())
}
