//! The choice of path, and the table through which it is compiled once, in this crate.

use crate::accumulator::form::Wide;
use crate::exact::ball::Ball;
use crate::exact::quick::certificate;
use crate::exact::request::statistic::Sum;
use crate::exact::total::digits;
use crate::exact::total::extract;
use crate::float::{Element, Family, Format};
use crate::threads::{Claims, Plan};
use crate::walk::{Operation, Reduction};

pub(crate) struct Entries<R> {
    /// Adds the terms to a state. The flag, here and below, allows rayon's threads.
    pub(crate) add: fn(&mut [i64], &Reduction<'_>, bool),
    /// The correctly rounded result.
    pub(crate) round: fn(&Reduction<'_>, bool) -> R,
    pub(crate) value: fn(&[i64]) -> R,
}

impl<R: Wide> Entries<R> {
    const ALL: Self = Self {
        add: add::<R>,
        round,
        value: digits::value,
    };
}

#[inline(always)]
pub(crate) fn entries<R: Wide>() -> &'static Entries<R> {
    struct Tables;
    impl Family for Tables {
        type Of<T: Element> = &'static Entries<T::Part>;
    }
    static F32: Entries<f32> = Entries::ALL;
    static F64: Entries<f64> = Entries::ALL;
    R::select::<Tables>(&F32, &F64, &F32, &F64)
}

fn round<R: Wide>(reduction: &Reduction<'_>, parallel: bool) -> R {
    let ball = enclose::<R>(reduction, parallel);
    match Sum::round(ball, Format::of::<R>()) {
        Some(rounded) => R::narrow(rounded).canonical(),
        None => {
            let mut words = R::EMPTY;
            add::<R>(words.as_mut(), reduction, parallel);
            digits::value(words.as_ref())
        }
    }
}

fn enclose<R: Wide>(reduction: &Reduction<'_>, parallel: bool) -> Ball {
    let of = |x: &[R], y: &[R]| {
        certificate::enclose(x, (reduction.operation == Operation::Dot).then_some(y))
    };
    let work = |claims: Claims<'_>| {
        let mut part = Ball::ZERO;
        claims.for_each(|range| reduction.read::<R>(range, &mut |x, y| part = part.plus(of(x, y))));
        part
    };
    match (
        Plan::new(parallel, reduction.len(), size_of::<R>()),
        reduction.as_slices(),
    ) {
        (None, Some((x, y))) => of(x, y),
        (None, None) => work(&mut core::iter::once(0..reduction.len())),
        (Some(plan), _) => {
            let mut total = Ball::ZERO;
            plan.fold(work, |part| total = total.plus(part));
            total
        }
    }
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
