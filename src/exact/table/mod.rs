//! An array of exact totals: what `Sums` and `Moments` both are, with formats known at run time.

mod partial;
pub(crate) mod stored;
mod undo;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::ball::Ball;
use super::reduce::job::Job;
use super::request::{MAX_TOTALS, Name, Request, Statistic, Stop, Totals};
use super::sink::{Output, Sink, Wants};
use super::total::{Total, WIDE_BYTES};
use crate::float::{Format, with_default_float_env};
use crate::memory;
use crate::threads::pieces;
use crate::view::{Disjoint, element_count};
use crate::walk::OUT;

/// The place of the squares among the totals of moments.
pub(crate) const SQUARES: usize = 0;

/// With up to this many terms for each entry, as in a step of a time mean, there is no quick pass.
const FEW: usize = 3;

/// The entries between two chances to stop.
const BETWEEN_STOPS: usize = 1 << 12;

/// `0..len` in pieces, which end early if `stop` says so.
fn until(len: usize, stop: Option<Stop<'_>>) -> impl Iterator<Item = Range<usize>> {
    pieces(0..len, BETWEEN_STOPS).take_while(move |_| !stop.is_some_and(|stop| stop()))
}

/// The totals of [`Statistic::Sum`] or, for moments, of [`Statistic::Variance`], for each entry.
#[derive(Clone)]
pub struct Table {
    pub(crate) shape: Vec<usize>,
    pub(crate) is_moments: bool,
    pub(crate) is_complex: bool,
    /// In the order of [`Statistic::totals`]. Those that it doesn't have are empty.
    pub(crate) sums: [Vec<Total>; MAX_TOTALS],
    /// Empty, unless it holds moments.
    pub(crate) counts: Vec<u64>,
}

impl Table {
    /// Real totals with no terms. If `stop` ever says yes, they are fit only to be dropped.
    ///
    /// # Errors
    ///
    /// If there is no memory for them.
    pub fn zeros(
        shape: &[usize],
        is_moments: bool,
        stop: Option<Stop<'_>>,
    ) -> Result<Self, String> {
        let too_large = || {
            memory::unwind();
            format!("there is no memory for totals of the shape {shape:?}")
        };
        let len = element_count(shape).ok_or_else(too_large)?;
        let moments = if is_moments { len } else { 0 };
        let (mut sums, mut counts) = ([const { Vec::new() }; MAX_TOTALS], Vec::new());
        for (totals, len) in sums.iter_mut().zip([len, moments]) {
            memory::try_reserve(totals, len).ok_or_else(too_large)?;
            until(len, stop).for_each(|piece| totals.resize(piece.end, Total::ZERO));
        }
        memory::try_reserve(&mut counts, moments).ok_or_else(too_large)?;
        until(moments, stop).for_each(|piece| counts.resize(piece.end, 0));
        Ok(Self {
            shape: shape.into(),
            is_moments,
            is_complex: false,
            sums,
            counts,
        })
    }

    /// A clone that a binding can outlive, or `None` if `stop` says yes.
    #[must_use]
    pub fn copy(&self, stop: Option<Stop<'_>>) -> Option<Self> {
        fn copy<T: Clone>(items: &[T], stop: Option<Stop<'_>>) -> Vec<T> {
            let mut copy = Vec::new();
            memory::reserve(&mut copy, items.len());
            for piece in until(items.len(), stop) {
                memory::check();
                copy.extend_from_slice(&items[piece]);
            }
            copy
        }

        let table = Self {
            shape: self.shape.clone(),
            sums: self.sums.each_ref().map(|totals| copy(totals, stop)),
            counts: copy(&self.counts, stop),
            ..*self
        };
        (!stop.is_some_and(|stop| stop())).then_some(table)
    }

    /// The bytes that its entries take.
    #[must_use]
    pub fn size(&self) -> usize {
        let size = |total: &Total| size_of::<Total>() + WIDE_BYTES * usize::from(total.is_wide());
        self.sums.iter().flatten().map(size).sum::<usize>() + size_of_val(&self.counts[..])
    }

    /// The length of each axis.
    #[must_use]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether it has been given complex data.
    #[must_use]
    pub fn is_complex(&self) -> bool {
        self.is_complex
    }

    pub(crate) fn len(&self) -> usize {
        self.sums[0].len()
    }

    /// The place of the totals of this name, if it can have any.
    fn place(&self, name: Name) -> Option<usize> {
        let names = self.statistic(None).totals(2, 0);
        names.iter().position(|&own| own == name)
    }

    /// The totals of this name, or none.
    pub(crate) fn totals(&self, name: Name) -> &[Total] {
        self.place(name).map_or(&[], |place| &self.sums[place])
    }

    /// Gives each entry an imaginary part unless it has one, or drops those.
    pub(crate) fn set_complex(&mut self, complex: bool) {
        let (len, place) = (self.len(), self.place(Name::Imaginary));
        let place = place.expect("any sum may be complex");
        match complex {
            true => memory::resize(&mut self.sums[place], len, Total::ZERO),
            false => self.sums[place] = Vec::new(),
        }
        self.is_complex = complex;
    }

    /// Refuses another shape, with a message in which `other` comes before it.
    pub(crate) fn check_shape(&self, other: &str, shape: &[usize]) -> Result<(), String> {
        match self.shape == shape {
            true => Ok(()),
            false => Err(format!(
                "the totals have the shape {:?}, but {other} the shape {shape:?}",
                self.shape
            )),
        }
    }

    /// The statistic whose totals it keeps of a request's terms. For sums, that may be `dot`.
    pub(crate) fn statistic(&self, dot: Option<Statistic>) -> Statistic {
        if self.is_moments {
            Statistic::Variance(0.0)
        } else {
            dot.unwrap_or(Statistic::Sum)
        }
    }

    /// Adds the terms of each output of `request` to its entry. Sums may take those of a `dot`.
    ///
    /// # Errors
    ///
    /// As [`Request::check`] gives them, or if the shapes differ. Nothing is then added.
    pub fn add(&mut self, request: &Request<'_>, dot: Option<Statistic>) -> Result<(), String> {
        self.check_unweighted(request)?;
        self.add_totals(request, self.statistic(dot))
    }

    pub(crate) fn check_unweighted(&self, request: &Request<'_>) -> Result<(), String> {
        match self.is_moments && request.y.is_some() {
            true => Err("moments take no weights".into()),
            false => Ok(()),
        }
    }

    /// As [`add`](Self::add), for any statistic whose totals it has arrays for.
    fn add_totals(&mut self, request: &Request<'_>, statistic: Statistic) -> Result<(), String> {
        let job = Job::new(request, statistic, false)?;
        let shape = Vec::from_iter(request.output_shape());
        self.check_shape("the axes that are not reduced have", &shape)?;
        let complex = matches!(request.parts(), (2, _) | (_, 2));
        self.transact(complex, None, &|table| {
            let entries = Entries {
                kept: table.sums.each_ref().map(|totals| !totals.is_empty()),
                sums: table.sums.each_mut().map(|totals| Disjoint::new(totals)),
                counts: Disjoint::new(&mut table.counts),
                is_moments: table.is_moments,
            };
            if job.terms.len() <= FEW && job.outputs.axis(0).len > 1 && !job.has_triples {
                job.for_tiles(0..job.outputs.len(), &|outputs, _| {
                    entries.add_singly(&job, outputs)
                });
            } else {
                job.run(0..job.outputs.len(), &entries);
            }
        });
        Ok(())
    }

    /// Adds the terms of `other`, which is of the same kind.
    ///
    /// # Errors
    ///
    /// If the shapes differ. Nothing is then added.
    pub fn merge(&mut self, other: &Self) -> Result<(), String> {
        self.check_shape("the others have", &other.shape)?;
        self.transact(other.is_complex, None, &|table| {
            for (ours, theirs) in zip(&mut table.sums, &other.sums) {
                zip(ours, theirs).for_each(|(ours, theirs)| ours.merge(theirs, false));
            }
            let counts = zip(&mut table.counts, &other.counts);
            for ((ours, &theirs), squares) in counts.zip(&mut table.sums[SQUARES]) {
                add_count(ours, theirs, squares);
            }
        });
        Ok(())
    }

    /// Takes off the terms of `earlier`, all of which it must have. An Inf or a NaN stays, so this
    /// is only a step before a merge with a table that has them too.
    pub fn take_off(&mut self, earlier: &Self) {
        for (ours, theirs) in zip(&mut self.sums, &earlier.sums) {
            for (ours, theirs) in zip(ours, theirs).filter(|pair| pair.1.special() == 0.0) {
                ours.merge(theirs, true);
            }
        }
        zip(&mut self.counts, &earlier.counts).for_each(|(ours, theirs)| *ours -= theirs);
    }

    /// The totals of an entry.
    pub(crate) fn entry(&self, index: usize) -> Totals<&Total> {
        self.entry_in(self.sums.each_ref().map(Vec::as_slice), index)
    }

    /// An entry's count, with its totals taken from `arrays`. An empty array gives 0.
    #[inline(always)]
    fn entry_in<'a>(&self, arrays: [&'a [Total]; MAX_TOTALS], index: usize) -> Totals<&'a Total> {
        static ZERO: Total = Total::ZERO;
        Totals {
            sums: arrays.map(|totals| totals.get(index).unwrap_or(&ZERO)),
            count: self.counts.get(index).copied().unwrap_or(0),
        }
    }

    /// Writes a statistic of each entry, as [`Request::run`] does, and as `complex` numbers where
    /// it may be. Sums have a sum, and a mean if there are `weights`. Moments have a sum, a mean, a
    /// variance, a standard deviation, a norm and a count. If `stop` ever says yes, the results
    /// mean nothing.
    ///
    /// # Errors
    ///
    /// If the results are complex but `complex` is false, or the weights are complex or of another
    /// shape.
    ///
    /// # Panics
    ///
    /// If `out` is too short.
    pub fn write(
        &self,
        statistic: Statistic,
        weights: Option<&Self>,
        (format, complex): (Format, bool),
        out: &mut [u8],
        stop: Option<Stop<'_>>,
    ) -> Result<(), String> {
        weights.map_or(Ok(()), |weights| {
            self.check_shape("the weights have", &weights.shape)
        })?;
        if weights.is_some_and(Self::is_complex) {
            return Err("weights must be real".into());
        } else if self.is_complex && !complex && statistic.parts(2, 0) == 2 {
            return Err("the totals are complex, but real results were asked for".into());
        } else if matches!(statistic, Statistic::Variance(ddof) | Statistic::Std(ddof) if !ddof.is_finite())
        {
            return Err("ddof must be finite".into());
        }
        let parts = (1 + usize::from(complex), weights.is_some().into());
        let output = Output::of_bytes(out, statistic, format, parts);
        let names = statistic.totals(2, parts.1);
        let arrays = core::array::from_fn(|place| match (names.get(place), weights) {
            (Some(Name::Weights), Some(weights)) => weights.totals(Name::Real),
            (name, _) => name.map_or(&[][..], |&name| self.totals(name)),
        });
        with_default_float_env(|| {
            for index in until(self.len(), stop).flatten() {
                let mut totals = self.entry_in(arrays, index);
                if statistic == Statistic::Mean && totals.count == u64::MAX {
                    // The count has overflowed, so there is no mean.
                    totals.count = 0;
                }
                output.write(index, &totals);
            }
        });
        Ok(())
    }
}

/// Adds to a count. One that would wrap stays at its largest, and makes the squares NaN.
#[inline(always)]
pub(crate) fn add_count(count: &mut u64, more: u64, squares: &mut Total) {
    if count.checked_add(more).is_none() {
        squares.add(f64::NAN);
    }
    *count = count.saturating_add(more);
}

/// The sink that adds to a table.
struct Entries<'a> {
    sums: [Disjoint<'a, Total>; MAX_TOTALS],
    counts: Disjoint<'a, u64>,
    /// Which of the arrays of totals are not empty.
    kept: [bool; MAX_TOTALS],
    is_moments: bool,
}

impl Entries<'_> {
    #[expect(unsafe_code)]
    fn add_singly(&self, job: &Job<'_>, outputs: Range<usize>) {
        let stride = job.outputs.axis(0).strides[OUT];
        job.panels::<f64>(outputs, 0..job.terms.len(), &mut |rows, at, block| {
            let entry = |i: usize| {
                let index = (at[OUT] + stride * i as isize) as usize;
                index..index + 1
            };
            // SAFETY: the engine gives each output to one thread.
            let total = |of: usize, i| unsafe { &mut self.sums[of].get(entry(i))[0] };
            for j in 0..block.len / rows.len() {
                for summand in &job.recipe {
                    let ((x, y), of) = (summand.pick(&block.streams), summand.total);
                    let sign = if summand.negated { -1.0 } else { 1.0 };
                    let x = x.dense_column(j).iter().enumerate();
                    match y.map(|y| y.dense_column(j)) {
                        None => x.for_each(|(i, &x)| total(of, i).add(x)),
                        Some(y) => x.for_each(|(i, &x)| total(of, i).add_product(sign * x, y[i])),
                    }
                }
                for i in (0..rows.len()).take_while(|_| self.is_moments) {
                    let kept = block.kept.map_or(1, |kept| kept[j * rows.len() + i]);
                    // SAFETY: as above.
                    let count = unsafe { &mut self.counts.get(entry(i))[0] };
                    add_count(count, kept.into(), total(SQUARES, i));
                }
            }
        });
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn add<N>(&self, index: usize, totals: &Totals<N>, add: impl Fn(&mut Total, &N)) {
        for i in 0..MAX_TOTALS {
            if !self.kept[i] {
                continue;
            }
            // SAFETY: the engine gives each output to one thread.
            let total = unsafe { &mut self.sums[i].get(index..index + 1)[0] };
            add(total, &totals.sums[i]);
            if i == SQUARES && self.is_moments {
                // SAFETY: as above.
                let count = unsafe { &mut self.counts.get(index..index + 1)[0] };
                add_count(count, totals.count, total);
            }
        }
    }
}

impl Sink for Entries<'_> {
    fn wants(&self) -> Wants {
        Wants::Exact
    }

    #[inline(always)]
    fn quick(&self, index: usize, totals: &Totals<Ball>) -> bool {
        let is_exact = totals.sums.iter().all(|ball| ball.is_exact());
        if is_exact {
            self.add(
                index,
                totals,
                #[inline(always)]
                |total, &ball| total.add_ball(ball),
            );
        }
        is_exact
    }

    fn exact(&self, index: usize, totals: &Totals<Total>) {
        self.add(index, totals, |total, added| total.merge(added, false));
    }
}
