//! The choice of path, and the table through which it is compiled once, in this crate.

#[cfg(feature = "rayon")]
use std::sync::Mutex;

use super::certificate::{self, Interval};
use super::operands::Operands;
use super::{digits, peel};
use crate::float::{Element, Family, Float};
#[cfg(feature = "rayon")]
use crate::kernel::threads::{Plan, lock};

pub(super) struct Entries<R> {
    /// Adds the terms to a state. The flag, here and below, allows rayon's threads.
    pub(super) add: fn(&mut [i64], &Operands<'_, R>, bool),
    /// The correctly rounded result.
    pub(super) round: fn(&Operands<'_, R>, bool) -> R,
    pub(super) enclose: fn(&Operands<'_, R>, bool) -> Option<Interval>,
    pub(super) value: fn(&[i64]) -> R,
}

impl<R: Float> Entries<R> {
    const ALL: Self = Self {
        add,
        round,
        enclose,
        value: digits::value,
    };
}

#[inline(always)]
pub(super) fn entries<R: Float>() -> &'static Entries<R> {
    struct Tables;
    impl Family for Tables {
        type Of<T: Element> = &'static Entries<T::Part>;
    }
    static F32: Entries<f32> = Entries::ALL;
    static F64: Entries<f64> = Entries::ALL;
    R::select::<Tables>(&F32, &F64, &F32, &F64)
}

fn round<R: Float>(operands: &Operands<'_, R>, parallel: bool) -> R {
    let interval = enclose(operands, parallel);
    interval.and_then(Interval::rounded).unwrap_or_else(|| {
        let mut words = R::WIDE_ZERO;
        add(words.as_mut(), operands, parallel);
        digits::value(words.as_ref())
    })
}

#[cfg_attr(not(feature = "rayon"), expect(unused_variables))]
fn enclose<R: Float>(operands: &Operands<'_, R>, parallel: bool) -> Option<Interval> {
    #[cfg(feature = "rayon")]
    if parallel && let Some(plan) = Plan::new(operands.len(), size_of::<R>()) {
        let total = Mutex::new(Some(Interval::ZERO));
        plan.run(&|mut ranges| {
            let local = (&mut ranges).try_fold(Interval::ZERO, |local, range| {
                Some(local.plus(certificate::enclose(&operands.slice(range))?))
            });
            let total = &mut *lock(&total);
            *total = total.zip(local).map(|(total, local)| total.plus(local));
        });
        return *lock(&total);
    }
    certificate::enclose(operands)
}

#[cfg_attr(not(feature = "rayon"), expect(unused_variables))]
fn add<R: Float>(words: &mut [i64], operands: &Operands<'_, R>, parallel: bool) {
    #[cfg(feature = "rayon")]
    if parallel && let Some(plan) = Plan::new(operands.len(), size_of::<R>()) {
        let total = Mutex::new(words);
        return plan.run(&|ranges| {
            let mut local = R::WIDE_ZERO;
            ranges.for_each(|range| peel::add(local.as_mut(), &operands.slice(range)));
            digits::merge(&mut lock(&total), local.as_ref());
        });
    }
    peel::add(words, operands);
}
