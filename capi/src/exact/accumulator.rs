//! The accumulator that C, C++ and Fortran programs keep in their own memory.
//!
//! A call for each term would cost many plain additions. So code in the caller's language only
//! stores the term, and calls us when the buffer is full:
//!
//! ```text
//! if pending >= BUFFER: flush()
//! terms[pending] = x; pending += 1
//! ```
//!
//! That is no arithmetic, so the caller's compiler flags and floating-point mode can't harm it.
//! Widening an `f32` is: it loses a subnormal under denormals-are-zero, and a signalling NaN traps.
//! Such terms must be widened here.
//!
//! Every method but `add_product` needs the default mode. Each refuses an accumulator that is not valid.

use std::hint::black_box;

use reproblas::Exact;
use reproblas::exact::__engine::{Format, Request, Statistic, Table, words};
use reproblas::raw::with_default_float_env;

use crate::call::Call;

/// How many terms can wait. Compiled programs hold this number and the layout below.
pub(crate) const BUFFER: usize = 128;

/// The length of a checkpoint, which is that of an `Exact<f64>`.
pub(crate) const CHECKPOINT: usize = 8 + size_of::<Exact<f64>>();

/// `reproblas_exact_accumulator` in `reproblas_exact.h`. With all its bytes zero, it is empty.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Accumulator {
    /// How many of `terms` are still to be added to `sum`.
    pending: u64,
    /// 68 words of 64 bits.
    sum: Exact<f64>,
    terms: [f64; BUFFER],
}

impl From<Exact<f64>> for Accumulator {
    fn from(sum: Exact<f64>) -> Self {
        Self {
            pending: 0,
            sum,
            terms: [0.0; BUFFER],
        }
    }
}

impl Accumulator {
    /// The terms that wait.
    #[inline]
    fn pending(&self, call: Call) -> &[f64] {
        if self.pending > BUFFER as u64 || !words::is_valid(&self.sum) {
            call.refuse(format_args!(
                "an accumulator was never initialised, or has been overwritten"
            ));
        }
        &self.terms[..self.pending as usize]
    }

    /// Empties the buffer, and gives the sum of all the terms to work on. Its `value` would keep
    /// a −0, so use [`Self::value`].
    pub(crate) fn flush(&mut self, call: Call) -> &mut Exact<f64> {
        let len = self.pending(call).len();
        if len > 0 {
            self.sum.add_sum(&self.terms[..len]);
            self.pending = 0;
        }
        &mut self.sum
    }

    /// The sum of all the terms. It writes nothing, so threads may share the accumulator.
    pub(crate) fn total(&self, call: Call) -> Exact<f64> {
        let (mut sum, pending) = (self.sum, self.pending(call));
        if !pending.is_empty() {
            sum.add_sum(pending);
        }
        sum
    }

    /// Replaces all its terms by this total.
    pub(crate) fn set(&mut self, total: Exact<f64>) {
        (self.pending, self.sum) = (0, total);
    }

    #[inline]
    pub(crate) fn add(&mut self, call: Call, x: f64) {
        if self.pending >= BUFFER as u64 {
            self.flush(call);
        }
        self.terms[self.pending as usize] = x;
        self.pending += 1;
    }

    /// Adds x·y, exactly. This one works in any floating-point mode.
    #[inline]
    pub(crate) fn add_product(&mut self, call: Call, x: f64, y: f64) {
        let free = self.terms.get_mut(self.pending as usize..);
        match (
            free.and_then(<[f64]>::first_chunk_mut),
            words::split_product(x, y),
        ) {
            (Some(slots), Some(parts)) => (*slots, self.pending) = (parts, self.pending + 2),
            _ => self.add_product_to_sum(call, x, y),
        }
    }

    #[inline(never)]
    fn add_product_to_sum(&mut self, call: Call, x: f64, y: f64) {
        with_default_float_env(|| {
            if self.pending(call).len() + 2 > BUFFER {
                self.flush(call);
            }
            words::add_product(&mut self.sum, black_box(x), black_box(y));
        });
    }

    /// Adds the terms of a real request with one output: those of its sum, or of a `dot`.
    pub(crate) fn add_all(&mut self, call: Call, terms: &Request<'_>, dot: Option<Statistic>) {
        let mut table = call.or_refuse(Table::zeros(&[], false, None));
        call.or_refuse(table.add(terms, dot));
        if table.is_complex() {
            call.refuse(format_args!("an accumulator takes real terms only"));
        }
        self.pending(call);
        table.add_entry_to(0, 0, &mut self.sum);
    }

    /// Adds the [`total`](Self::total) of another accumulator, or of this one.
    pub(crate) fn merge(&mut self, call: Call, total: &Exact<f64>) {
        self.pending(call);
        self.sum += total;
    }

    /// Adds the terms of another.
    pub(crate) fn add_accumulator(&mut self, call: Call, other: &Self) {
        for &x in other.pending(call) {
            self.add(call, x);
        }
        // The first word is 0 until a term is flushed. In a `std::reduce` most accumulators hold
        // only a few terms, so this saves most of the slow merges.
        if other.sum.as_words()[0] != 0 {
            self.merge(call, &other.sum);
        }
    }

    pub(crate) fn negate(&mut self, call: Call) {
        self.sum = -*self.flush(call);
    }

    /// Multiplies by 2^`power`. If that would lose a bit it changes nothing, and returns false.
    #[must_use]
    pub(crate) fn scale(&mut self, call: Call, power: i64) -> bool {
        let sum = self.flush(call);
        words::scaled(sum, power).map(|new| *sum = new).is_some()
    }

    /// The sum, rounded once to the format, which holds the result exactly. A true zero is +0.
    pub(crate) fn value(&self, call: Call, format: Format) -> f64 {
        words::round(&self.total(call), format)
    }

    /// A checkpoint of [`CHECKPOINT`] bytes.
    #[expect(clippy::wrong_self_convention, reason = "it is too large to copy")]
    pub(crate) fn to_bytes(&self, call: Call) -> Vec<u8> {
        // An `Exact` remembers which signs of zero it has seen. Adding both makes the bytes depend on
        // the sum alone, and makes Rust read a zero sum as +0, as C does.
        (self.total(call) + 0.0 + -0.0).to_bytes()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, reproblas::Error> {
        Exact::from_bytes(bytes).map(Self::from)
    }
}
