//! An array of exact totals: what `Sums` and `Moments` both are, with formats known at run time.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use super::ball::Ball;
use super::job::{Job, Sink};
use super::request::Request;
use super::results::Results;
use super::statistic::{EXTRA, Statistic, Totals};
use super::total::Total;
use crate::float::{Format, with_default_float_env};
use crate::view::{Disjoint, element_count};
use crate::walk::OUT;

/// So few terms for each entry go straight into it, as in each step of a time mean.
const FEW: usize = 3;

/// The totals of [`Statistic::Sum`] or, for moments, of [`Statistic::Variance`], for each entry.
#[derive(Clone)]
pub struct Table {
    pub(crate) shape: Vec<usize>,
    pub(crate) is_moments: bool,
    pub(crate) is_complex: bool,
    /// As in [`Totals`]. Those that it doesn't have are empty.
    pub(crate) sums: [Vec<Total>; 3],
    /// Empty, unless it holds moments.
    pub(crate) counts: Vec<u64>,
}

impl Table {
    /// Real totals with no terms.
    ///
    /// # Errors
    ///
    /// If there is no memory for them.
    pub fn zeros(shape: &[usize], is_moments: bool) -> Result<Self, String> {
        let too_large = || format!("there is no memory for totals of the shape {shape:?}");
        let len = element_count(shape).ok_or_else(too_large)?;
        let moments = if is_moments { len } else { 0 };
        let mut sums = [const { Vec::new() }; 3];
        for (totals, len) in sums.iter_mut().zip([len, 0, moments]) {
            totals.try_reserve_exact(len).map_err(|_| too_large())?;
            totals.resize(len, Total::ZERO);
        }
        Ok(Self {
            shape: shape.into(),
            is_moments,
            is_complex: false,
            sums,
            counts: vec![0; moments],
        })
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

    /// Gives each entry an imaginary part, unless it has one.
    pub(crate) fn make_complex(&mut self) {
        let len = self.len();
        self.sums[1].resize(len, Total::ZERO);
        self.is_complex = true;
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
        let job = Job::new(request, self.statistic(dot), false)?;
        let shape = Vec::from_iter(request.output_shape());
        self.check_shape("the axes that are not reduced have", &shape)?;
        if matches!(request.parts(), (2, _) | (_, 2)) {
            self.make_complex();
        }
        let kept = self.sums.each_ref().map(|totals| !totals.is_empty());
        let (sums, counts) = (
            self.sums.each_mut().map(|totals| Disjoint::new(totals)),
            Disjoint::new(&mut self.counts),
        );
        let entries = Entries { sums, counts, kept };
        if job.terms.len() <= FEW && job.outputs.axis(0).len > 1 {
            job.for_tiles(&|outputs, _| entries.add_singly(&job, outputs));
        } else {
            job.run(&entries);
        }
        Ok(())
    }

    /// Adds the terms of `other`, which is of the same kind.
    ///
    /// # Errors
    ///
    /// If the shapes differ. Nothing is then added.
    pub fn merge(&mut self, other: &Self) -> Result<(), String> {
        self.check_shape("the others have", &other.shape)?;
        if other.is_complex {
            self.make_complex();
        }
        for (ours, theirs) in self.sums.iter_mut().zip(&other.sums) {
            ours.iter_mut()
                .zip(theirs)
                .for_each(|(ours, theirs)| ours.merge(theirs, false));
        }
        for ((ours, &theirs), squares) in self
            .counts
            .iter_mut()
            .zip(&other.counts)
            .zip(&mut self.sums[EXTRA])
        {
            add_count(ours, theirs, squares);
        }
        Ok(())
    }

    /// The totals of an entry.
    #[inline(always)]
    pub(crate) fn entry(&self, index: usize) -> Totals<&Total> {
        static ZERO: Total = Total::ZERO;
        let sums = self
            .sums
            .each_ref()
            .map(|totals| totals.get(index).unwrap_or(&ZERO));
        Totals {
            sums,
            count: self.counts.get(index).copied().unwrap_or(0),
        }
    }

    /// Writes a statistic of each entry, as [`Request::run`] does, and as `complex` numbers where
    /// it may be. Sums have a sum, and a mean if there are `weights`. Moments have a sum, a mean, a
    /// variance, a standard deviation, a norm and a count.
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
        let results = Results::new(
            out,
            statistic,
            format,
            (1 + usize::from(complex), weights.is_some().into()),
        );
        with_default_float_env(|| {
            for index in 0..self.len() {
                let mut totals = self.entry(index);
                if let Some(weights) = weights {
                    totals.sums[EXTRA] = &weights.sums[0][index];
                } else if statistic == Statistic::Mean && totals.count == u64::MAX {
                    // The count has overflowed, so there is no mean.
                    totals.count = 0;
                }
                results.write(index, &totals);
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

struct Entries<'a> {
    sums: [Disjoint<'a, Total>; 3],
    counts: Disjoint<'a, u64>,
    kept: [bool; 3],
}

impl Entries<'_> {
    #[expect(unsafe_code)]
    fn add_singly(&self, job: &Job<'_>, outputs: Range<usize>) {
        let stride = job.outputs.axis(0).strides[OUT];
        job.panels::<f64>(outputs, 0..job.terms.len(), |rows, at, block| {
            let entry = |i: usize| {
                let index = (at[OUT] + stride * i as isize) as usize;
                index..index + 1
            };
            // SAFETY: the engine gives each output to one thread.
            let total = |of: usize, i| unsafe { &mut self.sums[of].get(entry(i))[0] };
            for j in 0..block.len / rows.len() {
                for term in &job.recipe {
                    let (column, sign) = (
                        |at: usize| block.streams[at].dense_column(j),
                        if term.negated { -1.0 } else { 1.0 },
                    );
                    let x = column(term.factors.0).iter().enumerate();
                    match term.factors.1.map(column) {
                        None => x.for_each(|(i, &x)| total(term.total, i).add(x)),
                        Some(y) => {
                            x.for_each(|(i, &x)| total(term.total, i).add_product(sign * x, y[i]))
                        }
                    }
                }
                for i in (0..rows.len()).take_while(|_| self.kept[EXTRA]) {
                    let kept = block.kept.map_or(1, |kept| kept[j * rows.len() + i]);
                    // SAFETY: as above.
                    let count = unsafe { &mut self.counts.get(entry(i))[0] };
                    add_count(count, kept.into(), total(EXTRA, i));
                }
            }
        });
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn add<N>(&self, index: usize, totals: &Totals<N>, add: impl Fn(&mut Total, &N)) {
        for i in 0..3 {
            if !self.kept[i] {
                continue;
            }
            // SAFETY: the engine gives each output to one thread.
            let total = unsafe { &mut self.sums[i].get(index..index + 1)[0] };
            add(total, &totals.sums[i]);
            if i == EXTRA {
                // SAFETY: as above.
                add_count(
                    unsafe { &mut self.counts.get(index..index + 1)[0] },
                    totals.count,
                    total,
                );
            }
        }
    }
}

impl Sink for Entries<'_> {
    const NEEDS_EXACT: bool = true;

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
