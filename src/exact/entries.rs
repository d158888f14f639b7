//! The choice of path, and the table through which it is compiled once, in this crate.

use super::certificate::{self, Interval};
use super::extract;
use crate::float::{Element, Family};
use crate::state::digits::{self, Wide};
use crate::threads::{Claims, Plan};
use crate::walk::Reduction;

pub(super) struct Entries<R> {
    /// Adds the terms to a state. The flag, here and below, allows rayon's threads.
    pub(super) add: fn(&mut [i64], &Reduction<'_>, bool),
    /// The correctly rounded result.
    pub(super) round: fn(&Reduction<'_>, bool) -> R,
    pub(super) enclose: fn(&Reduction<'_>, bool) -> Option<Interval>,
    pub(super) value: fn(&[i64]) -> R,
}

impl<R: Wide> Entries<R> {
    const ALL: Self = Self {
        add: add::<R>,
        round,
        enclose: enclose::<R>,
        value: digits::value,
    };
}

#[inline(always)]
pub(super) fn entries<R: Wide>() -> &'static Entries<R> {
    struct Tables;
    impl Family for Tables {
        type Of<T: Element> = &'static Entries<T::Part>;
    }
    static F32: Entries<f32> = Entries::ALL;
    static F64: Entries<f64> = Entries::ALL;
    R::select::<Tables>(&F32, &F64, &F32, &F64)
}

fn round<R: Wide>(reduction: &Reduction<'_>, parallel: bool) -> R {
    let interval = enclose::<R>(reduction, parallel);
    interval.and_then(Interval::rounded).unwrap_or_else(|| {
        let mut words = R::EMPTY;
        add::<R>(words.as_mut(), reduction, parallel);
        digits::value(words.as_ref())
    })
}

fn enclose<R: Wide>(reduction: &Reduction<'_>, parallel: bool) -> Option<Interval> {
    let Some(plan) = Plan::new(parallel, reduction.len(), size_of::<R>()) else {
        return certificate::enclose::<R>(reduction, 0..reduction.len());
    };
    let plus = |a: Option<Interval>, b: Option<Interval>| Some(a?.plus(b?));
    let work = |mut claims: Claims<'_>| {
        (&mut claims).try_fold(Interval::ZERO, |part, range| {
            plus(Some(part), certificate::enclose::<R>(reduction, range))
        })
    };
    let mut total = Some(Interval::ZERO);
    plan.fold(work, |part| total = plus(total, part));
    total
}

fn add<R: Wide>(words: &mut [i64], reduction: &Reduction<'_>, parallel: bool) {
    let Some(plan) = Plan::new(parallel, reduction.len(), size_of::<R>()) else {
        return extract::add::<R>(words, reduction, 0..reduction.len());
    };
    let work = |claims: Claims<'_>| {
        let mut part = R::EMPTY;
        claims.for_each(|range| extract::add::<R>(part.as_mut(), reduction, range));
        part
    };
    plan.fold(work, |part| digits::merge(words, part.as_ref()));
}
