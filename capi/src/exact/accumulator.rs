//! The accumulator that C, C++ and Fortran programs keep in their own memory.
//!
//! A call for each term would cost many plain additions. So code in the caller's language only
//! stores the term, or the two factors of a product, and calls us when the buffer is full. The Rust
//! crate's `exact/api/buffered.rs` has the layout.
//!
//! That is no arithmetic, so the caller's compiler flags and floating-point mode can't harm it.
//! Widening an `f32` is: it loses a subnormal under denormals-are-zero, and a signalling NaN traps.
//! Such terms must be widened here.
//!
//! Every method but `add_product` needs the default mode. Each refuses an accumulator that is not valid.

use reproblas::Exact;
use reproblas::exact::__engine::{Format, Request, Statistic, Table, words};
use reproblas::exact::Accumulator as Buffered;
use reproblas::raw::with_default_float_env;

use crate::call::Call;

/// The length of a checkpoint, which is that of an `Exact<f64>`.
pub(crate) const CHECKPOINT: usize = 8 + size_of::<Exact<f64>>();

/// `reproblas_exact_accumulator` in `reproblas_exact.h`. With all its bytes zero, it is empty.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Accumulator(Buffered);

// Restart files hold these bytes.
const _: () = assert!(size_of::<Accumulator>() == 1576);

impl From<Exact<f64>> for Accumulator {
    fn from(sum: Exact<f64>) -> Self {
        Self(sum.into())
    }
}

impl Accumulator {
    #[inline]
    fn valid(&self, call: Call) -> &Buffered {
        if !self.0.__is_valid() {
            call.refuse(format_args!(
                "an accumulator was never initialised, or has been overwritten"
            ));
        }
        &self.0
    }

    #[inline]
    fn valid_mut(&mut self, call: Call) -> &mut Buffered {
        self.valid(call);
        &mut self.0
    }

    /// Empties the buffer, and gives the sum of all the terms to work on. Its `value` would keep
    /// a −0, so use [`Self::value`].
    pub(crate) fn flush(&mut self, call: Call) -> &mut Exact<f64> {
        self.valid_mut(call).flush()
    }

    /// The sum of all the terms. It writes nothing, so threads may share the accumulator.
    pub(crate) fn total(&self, call: Call) -> Exact<f64> {
        self.valid(call).total()
    }

    /// Replaces all its terms by this total.
    pub(crate) fn set(&mut self, total: Exact<f64>) {
        *self = total.into();
    }

    /// Adds a few terms, through the buffer.
    #[inline]
    pub(crate) fn add(&mut self, call: Call, terms: impl IntoIterator<Item = f64>) {
        let sum = self.valid_mut(call);
        terms.into_iter().for_each(|x| *sum += x);
    }

    /// Adds x·y, exactly. This one works in any floating-point mode.
    #[inline]
    pub(crate) fn add_product(&mut self, call: Call, x: f64, y: f64) {
        if !self.0.__store_product(x, y) {
            with_default_float_env(|| self.valid_mut(call).add_product(x, y));
        }
    }

    /// Adds the terms of a real request with one output: those of its sum, or of a `dot`.
    pub(crate) fn add_all(&mut self, call: Call, terms: &Request<'_>, dot: Option<Statistic>) {
        let mut table = call.or_refuse(Table::zeros(&[], false, None));
        call.or_refuse(table.add(terms, dot));
        if table.is_complex() {
            call.refuse(format_args!("an accumulator takes real terms only"));
        }
        table.add_entry_to(0, 0, self.flush(call));
    }

    /// Adds the terms of another.
    pub(crate) fn add_accumulator(&mut self, call: Call, other: &Self) {
        *self.valid_mut(call) += other.valid(call);
    }

    pub(crate) fn negate(&mut self, call: Call) {
        let sum = self.flush(call);
        *sum = -*sum;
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
