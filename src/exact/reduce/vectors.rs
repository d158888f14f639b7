//! One sum of whole real vectors, with no planning: `exact::sum` and `exact::dot`, `Exact`, and
//! the one gate by which a small request in any language takes the same path.

use core::cell::Cell;

use crate::accumulator::form::Wide;
use crate::exact::ball::{Ball, probe};
use crate::exact::quick::certificate;
use crate::exact::request::Request;
use crate::exact::request::statistic::{Statistic, Sum, Totals};
use crate::exact::sink::{Output, Pass, Sink, Wants, climb};
use crate::exact::total::{Total, digits, extract};
use crate::float::{Element, Family, Format, with_default_float_env};
use crate::threads::{Claims, Plan};
use crate::walk::{Operation, Reduction};

/// Longer vectors are worth planning for, with threads and chances to stop.
const SMALL: usize = 1 << 13;

/// A sum of fewer terms than this is often a tie, which only an exact ball decides.
pub(super) const SHORT_SUM: usize = 64;

/// Up to so many terms, measuring what they lose is quicker than the exact pass.
const MEASURED: usize = 32;

/// The functions for one type. Calling through them compiles the kernels once, in this crate.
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

/// A request that has passed the gate. It has one output, with one total.
pub(crate) struct Small<'a> {
    reduction: Reduction<'a>,
    is_single: bool,
}

impl Request<'_> {
    /// The gate: the request as a small problem, if it is one. It then needs no other check.
    #[inline(always)]
    pub(crate) fn small(&self, statistic: Statistic) -> Option<Small<'_>> {
        let is_single = self.x.format == Format::F32;
        let reduction = match is_single {
            _ if !self.takes_whole_vector() => None,
            true => self.as_reduction::<f32>(statistic),
            false => self.as_reduction::<f64>(statistic),
        }?;
        Some(Small {
            reduction,
            is_single,
        })
    }

    #[inline(always)]
    fn as_reduction<R: Wide>(&self, statistic: Statistic) -> Option<Reduction<'_>> {
        let x = self.x.as_vector::<R>().filter(|x| x.len() <= SMALL)?;
        let y = match (statistic, &self.y) {
            (Statistic::Sum | Statistic::Mean, None) => {
                return Some(Reduction::unary(Operation::Sum, x));
            }
            (Statistic::Norm, None) => x,
            (Statistic::Sum | Statistic::Dot | Statistic::Dotc, Some(y)) => y.as_vector()?,
            _ => return None,
        };
        (x.len() == y.len()).then(|| Reduction::binary(Operation::Dot, x, y))
    }
}

impl Small<'_> {
    /// Writes the result. A mean that passes the gate has no weights.
    #[inline(always)]
    pub(super) fn write(&self, statistic: Statistic, format: Format, out: &mut [u8]) {
        // A constant statistic and format leave the usual cases no more to do than `exact::sum` has.
        with_default_float_env(
            #[inline(always)]
            || match (statistic, format, self.is_single) {
                _ if probe::is_on() => self.write_any(statistic, format, out),
                (Statistic::Sum | Statistic::Dot, Format::F64, false) => {
                    out.copy_from_slice(
                        &(entries::<f64>().round)(&self.reduction, false).to_ne_bytes(),
                    );
                }
                (Statistic::Sum | Statistic::Dot, Format::F32, true) => {
                    out.copy_from_slice(
                        &(entries::<f32>().round)(&self.reduction, false).to_ne_bytes(),
                    );
                }
                _ => self.write_any(statistic, format, out),
            },
        );
    }

    fn write_any(&self, statistic: Statistic, format: Format, out: &mut [u8]) {
        assert_eq!(out.len(), format.size());
        self.run(&Output::of_bytes(out, statistic, format, (1, 0)));
    }

    /// The tightest ball that a quick pass gives.
    pub(crate) fn tight_ball(&self) -> Ball {
        let found = Cell::new(Ball::UNKNOWN);
        let keep = |ball| {
            found.set(ball);
            true
        };
        passes(&self.reduction, self.is_single, (false, true), || (), keep);
        found.get()
    }

    /// Gives `sink` the output, whose index is 0.
    #[inline(always)]
    pub(crate) fn run(&self, sink: &impl Sink) {
        let (count, is_tight) = (self.reduction.len() as u64, sink.wants() == Wants::Tight);
        let exact = || sink.exact(0, &self.totals());
        passes(
            &self.reduction,
            self.is_single,
            (false, is_tight),
            exact,
            #[inline(always)]
            |ball| {
                sink.quick(
                    0,
                    &Totals {
                        count,
                        ..Totals::of(ball)
                    },
                )
            },
        );
    }

    /// The exact pass.
    #[inline(never)]
    pub(crate) fn totals(&self) -> Totals<Total> {
        let (reduction, len) = (&self.reduction, self.reduction.len());
        let mut totals = Totals::<Total> {
            count: len as u64,
            ..Totals::default()
        };
        reduction.read(0..len, &mut |x, y| {
            totals.sums[0].add_all(x, (reduction.operation == Operation::Dot).then_some(y));
        });
        totals
    }
}

fn round<R: Wide>(reduction: &Reduction<'_>, parallel: bool) -> R {
    let result = Cell::new(R::ZERO);
    let quick = |ball| {
        let rounded = Sum::round(ball, Format::of::<R>());
        rounded
            .inspect(|&x| result.set(R::narrow(x).canonical()))
            .is_some()
    };
    // A `Total` might allocate, and these calls never do.
    let exact = || {
        let mut words = R::EMPTY;
        add::<R>(words.as_mut(), reduction, parallel);
        result.set(digits::value(words.as_ref()));
    };
    passes(reduction, R::BITS == 32, (parallel, false), exact, quick);
    result.get()
}

/// Offers `quick` the certificate, and then the measured ball of a short sum, or that at once if
/// it `is_tight`. If it takes neither, calls `exact`.
#[inline(always)]
fn passes(
    reduction: &Reduction<'_>,
    is_single: bool,
    (parallel, is_tight): (bool, bool),
    exact: impl Fn(),
    quick: impl Fn(Ball) -> bool,
) {
    let measure = if is_single {
        measure::<f32>
    } else {
        measure::<f64>
    };
    let enclose = if is_single {
        enclose::<f32>
    } else {
        enclose::<f64>
    };
    let is_short = |most: usize| reduction.operation == Operation::Sum && reduction.len() <= most;
    climb(
        &mut [true],
        2,
        #[inline(always)]
        |pass, pending| {
            let ball = match pass {
                Pass::Quick(0) if is_tight && is_short(SHORT_SUM) => measure(reduction),
                Pass::Quick(0) => enclose(reduction, parallel),
                Pass::Quick(_) if is_short(MEASURED) => measure(reduction),
                Pass::Quick(_) => return,
                Pass::Exact => return exact(),
            };
            pending.count = usize::from(!quick(ball));
        },
    );
}

/// A ball around a sum that is exact if two floats can hold each partial sum.
#[inline(never)]
fn measure<R: Wide>(reduction: &Reduction<'_>) -> Ball {
    let mut sum = Ball::ZERO;
    reduction.read::<R>(0..reduction.len(), &mut |x, _| {
        sum = x
            .iter()
            .fold(sum, |sum, x| sum.plus(Ball::exactly(x.widen())));
    });
    sum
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
