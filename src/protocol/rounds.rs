//! Correctly rounded results whose terms are spread over the ranks.
//!
//! ```text
//! for each round of outputs:
//!     all-reduce the short states of their totals     # a few travel in the opening message
//!     finish each output that its merged balls decide
//!     add the exact totals of the others over the ranks, and finish them from those
//! ```
//!
//! Every rank gets the same short states, so all agree on which outputs are left. A rank that is
//! told to stop says so in its next message, and all give up together.

use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::call::Description;
use super::envelope::OPENING_CAPACITY;
use super::error::Error;
use super::payload::Plain;
use super::short::{Short, Words};
use super::totals;
use super::transport::{Transport, all_reduce_words};
use crate::exact::ball::Ball;
use crate::exact::reduce::job::Sink;
use crate::exact::request::statistic::Totals;
use crate::exact::total::Total;
use crate::threads::pieces;

/// The short states that fit in the opening message.
const FEW: usize = OPENING_CAPACITY / size_of::<Words>();

/// The most short states in any other.
const STATES_AT_ONCE: usize = 1 << 14;

/// With no more undecided outputs than this, a second quick pass isn't worth its message.
const FEW_UNDECIDED: usize = 32;

/// This rank's terms of each output, known by its row-major index.
pub(super) trait Source {
    /// Fills [`Signature::totals`](super::call::Signature::totals) states for each output. To `measure` is
    /// slower, but may show that nothing was lost.
    fn enclose(&self, outputs: Range<usize>, measure: bool, states: &mut [Words]);
    /// Appends the exact totals of these outputs, whose indices rise.
    fn totals(&self, outputs: &[usize], totals: &mut Vec<Totals<Total>>);
    fn is_stopped(&self) -> bool;
}

/// Writes the states of one output.
#[inline(always)]
pub(super) fn shorten(which: &[usize], totals: &Totals<Ball>, states: &mut [Words]) {
    for (state, &k) in zip(states, which) {
        *state = Short::new(totals.sums[k], totals.count).into();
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
        let len: usize = self.call.shape.iter().product();
        let each = self.call.signature.totals().len();
        if len > FEW / each {
            return self.run_many(len, each);
        }
        let (mut states, mut done) = ([Words::default(); FEW], [false; FEW]);
        let (states, done) = (&mut states[..len * each], &mut done[..len]);
        self.enclose(0..len, true, states);
        (self.call).open(self.transport, Plain::Short, states.as_flattened_mut())?;
        let left = self.offer(0, states, done)?;
        self.finish(0, &left, done)
    }

    fn run_many(&self, len: usize, each: usize) -> Result<(), T::Error> {
        self.call.open(self.transport, Plain::Short, &mut [])?;
        let mut states = vec![Words::default(); len.min(STATES_AT_ONCE / each) * each];
        let mut measure = false;
        for outputs in pieces(0..len, STATES_AT_ONCE / each) {
            let states = &mut states[..outputs.len() * each];
            let mut done = vec![false; outputs.len()];
            loop {
                self.enclose(outputs.clone(), measure, states);
                all_reduce_words(self.transport, Plain::Short, states.as_flattened_mut())?;
                let left = self.offer(outputs.start, states, &mut done)?;
                if measure || left.len() <= FEW_UNDECIDED.max(outputs.len() / 8) {
                    self.finish(outputs.start, &left, &done)?;
                    break;
                }
                measure = true;
            }
        }
        Ok(())
    }

    #[inline]
    fn enclose(&self, outputs: Range<usize>, measure: bool, states: &mut [Words]) {
        if !outputs.is_empty() {
            self.source.enclose(outputs, measure, states);
            if self.source.is_stopped() {
                states[0] = Short::stopped().into();
            }
        }
    }

    /// Offers the sink the outputs from `first` on that are not `done`, given their merged states.
    /// Returns those that any rank has left.
    #[inline]
    fn offer(
        &self,
        first: usize,
        states: &[Words],
        done: &mut [bool],
    ) -> Result<Vec<usize>, T::Error> {
        if states.first().is_some_and(|&s| Short::from(s).is_stopped()) {
            return Err(Error::Interrupted.into());
        }
        let (which, ranks) = (self.call.signature.totals(), self.transport.ranks());
        let mut left = Vec::new();
        for (index, (states, done)) in zip(first.., zip(states.chunks(which.len()), &mut *done)) {
            let mut totals = Totals::default();
            for (&state, &k) in zip(states, which) {
                let state = Short::from(state);
                (totals.sums[k], totals.count) = (state.ball(ranks), state.count);
            }
            *done = *done || self.sink.quick(index, &totals);
            if !*done {
                left.push(index);
            }
        }
        if self.sinks_differ && !done.is_empty() {
            let mut flags: Vec<u64> = done.iter().map(|&done| (!done).into()).collect();
            all_reduce_words(self.transport, Plain::Maximum, &mut flags)?;
            left.clear();
            left.extend(zip(first.., flags).filter_map(|(i, flag)| (flag == 1).then_some(i)));
        }
        Ok(left)
    }

    /// Finishes the outputs that are `left` from their exact totals, unless this rank has.
    #[inline]
    fn finish(&self, first: usize, left: &[usize], done: &[bool]) -> Result<(), T::Error> {
        let which = self.call.signature.totals();
        for outputs in left.chunks(totals::OUTPUTS_AT_ONCE) {
            let mut totals = Vec::with_capacity(outputs.len());
            self.source.totals(outputs, &mut totals);
            add_totals(self.transport, which, &mut totals, self.source.is_stopped())?;
            for (&index, totals) in zip(outputs, &totals).filter(|&(i, _)| !done[i - first]) {
                self.sink.exact(index, totals);
            }
        }
        Ok(())
    }
}

/// Adds the counts of some outputs over all the ranks, and the totals that `which` lists.
pub(super) fn add_totals<T: Transport>(
    transport: &T,
    which: &[usize],
    outputs: &mut [Totals<Total>],
    is_stopped: bool,
) -> Result<(), T::Error> {
    let mut counts = outputs.iter().map(|totals| totals.count).collect();
    let all = outputs
        .iter_mut()
        .flat_map(|totals| zip(0.., &mut totals.sums));
    let mut sums = Vec::from_iter(all.filter_map(|(k, sum)| which.contains(&k).then_some(sum)));
    let add_integers = totals::to_all(transport);
    totals::add(transport, &add_integers, &mut sums, &mut counts, is_stopped)?;
    zip(outputs, counts).for_each(|(totals, count)| totals.count = count);
    Ok(())
}
