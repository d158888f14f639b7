//! Which routine the user called. The modules pass the number of its operation.

use std::ffi::c_int;

use crate::bridge::Operation::{self, Digest, Dot, Dotc, Mean, Norm, Sum, Sums};
use crate::call::Call;

/// Some generic routines: each one's operation, and its name for messages.
pub(super) struct Routines(&'static [(Operation, &'static str)]);

pub(super) const BINNED: Routines = Routines(&[
    (Sum, "reproblas_sum"),
    (Dot, "reproblas_dot"),
    (Dotc, "reproblas_dotc"),
    (Norm, "reproblas_nrm2"),
]);

pub(super) const BINNED_GLOBAL: Routines = Routines(&[
    (Sum, "reproblas_global_sum"),
    (Dot, "reproblas_global_dot"),
    (Dotc, "reproblas_global_dotc"),
    (Norm, "reproblas_global_nrm2"),
]);

pub(super) const EXACT: Routines = Routines(&[
    (Sum, "exact_sum"),
    (Mean, "exact_mean"),
    (Dot, "exact_dot"),
    (Norm, "exact_norm2"),
    (Digest, "reproblas_digest"),
]);

pub(super) const EXACT_GLOBAL: Routines = Routines(&[
    (Sum, "exact_global_sum"),
    (Sums, "exact_global_sums"),
    (Mean, "exact_global_mean"),
    (Dot, "exact_global_dot"),
    (Norm, "exact_global_norm2"),
    (Digest, "reproblas_global_digest"),
]);

pub(super) const ACCUMULATOR: Routines = Routines(&[
    (Sum, "exact_accumulator%add"),
    (Dot, "exact_accumulator%add_dot"),
]);

impl Routines {
    /// The one whose operation has this number.
    #[inline]
    pub(super) fn find(&self, number: c_int) -> (Operation, Call) {
        match self.0.iter().find(|routine| routine.0 as c_int == number) {
            Some(&(operation, name)) => (operation, Call(name)),
            None => unknown(number),
        }
    }
}

#[cold]
fn unknown(number: c_int) -> ! {
    Call("reproblas").refuse(format_args!(
        "the Fortran modules ask for operation {number}, which this library lacks"
    ))
}
