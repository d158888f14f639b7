//! The matrix of results: its blocks, their ladder of passes, and totals that come in pieces.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;

use super::centres::Centres;
use super::pair::{Outcome, Pair, Pairwise};
use super::products::Balls;
use super::tiles::SIDE;
use super::totals::pairs_of;
use super::variables::{Block, Variables};
use crate::exact::ball::{Ball, probe};
use crate::exact::quick::tile::DEPTH;
use crate::exact::request::{Request, Statistic, Stop};
use crate::exact::sink::{Output, Pass, Run, climb};
use crate::exact::table::Table;
use crate::exact::total::Total;
use crate::float::{Format, with_default_float_env};
use crate::memory;
use crate::threads::{self, Claims, Plan};
use crate::view::Disjoint;

/// A row-major matrix with a result for each pair of variables.
pub(crate) struct Results<'a> {
    output: Output<'a>,
    statistic: Pairwise,
    variables: usize,
    parts: usize,
    format: Format,
}

impl<'a> Results<'a> {
    /// For so many variables, with so many parts.
    pub(crate) fn new(
        out: &'a mut [u8],
        (variables, parts): (usize, usize),
        statistic: Pairwise,
        format: Format,
    ) -> Result<Self, String> {
        if variables.checked_mul(variables * parts * format.size()) != Some(out.len()) {
            return Err(alloc::format!(
                "there are {} bytes for the pairs of {variables} variables",
                out.len()
            ));
        }
        Ok(Self {
            output: Output::of_bytes(out, Statistic::Sum, format, (parts, 0)),
            statistic,
            variables,
            parts,
            format,
        })
    }

    /// Writes the results of y number j and each x from number i on, and their mirror images.
    fn put(&self, [i, j]: [usize; 2], [re, im, conjugates]: [&[f64]; 3]) {
        let down = Run::new(i * self.variables + j, self.variables as isize);
        let across = Run::new(j * self.variables + i, 1);
        for (part, numbers) in [[re, re], [im, conjugates]]
            .iter()
            .enumerate()
            .take(self.parts)
        {
            self.output.part(part).put(down, numbers[0]);
            self.output.part(part).put(across, numbers[1]);
        }
    }

    /// Finishes a pair from its exact totals.
    pub(crate) fn exact(&self, [i, j]: [usize; 2], pair: &Pair<Total>) {
        let outcome = (self.statistic).exact(pair, (self.parts == 2, i == j), self.format);
        self.put([i, j], outcome.each_ref().map(core::slice::from_ref));
    }

    /// Gives a test the balls of a pair's products, and then any of its squares. They decide nothing.
    #[cold]
    fn probe(&self, [i, j]: [usize; 2], pair: &Pair<Ball>) -> Option<Outcome> {
        let crosses = (0..self.parts).map(|part| pair.cross(part, self.parts == 2));
        let spreads = (0..2).filter(|_| self.statistic == Pairwise::Correlation);
        for ball in crosses.chain(spreads.map(|side| pair.spread(side))) {
            self.output.is_probed(i * self.variables + j, ball);
        }
        None
    }

    /// Finishes the pairs of a block that its balls decide, and counts the others. The flags go y by
    /// y. Those of a pair whose x is after its y are cleared.
    fn quick(&self, [xs, ys]: &Block, balls: &Balls, pending: &mut [bool]) -> usize {
        let (is_complex, is_probed) = (self.parts == 2, probe::is_on());
        let by_columns = (balls.by_columns(self.statistic, self.format)).filter(|_| !is_probed);
        let mut words = [[f64::NAN; SIDE]; 3];
        for (j, flags) in zip(ys.clone(), pending.chunks_mut(xs.len())) {
            let len = xs.len().min(j + 1 - xs.start);
            flags.fill(false);
            match &by_columns {
                Some(round) => round(j - ys.start, &mut words[0][..len]),
                None => words[0].fill(f64::NAN),
            }
            for (at, flag) in flags[..len].iter_mut().enumerate() {
                if !words[0][at].is_nan() {
                    continue;
                }
                let (i, pair) = (xs.start + at, balls.pair(at, j - ys.start));
                let outcome = match is_probed {
                    true => self.probe([i, j], &pair),
                    false => self
                        .statistic
                        .finish(&pair, (is_complex, i == j), self.format),
                };
                *flag = outcome.is_none();
                // The exact pass overwrites those that are left.
                zip(&mut words, outcome.unwrap_or_default()).for_each(|(words, x)| words[at] = x);
            }
            self.put([xs.start, j], words.each_ref().map(|words| &words[..len]));
        }
        pending.iter().filter(|&&flag| flag).count()
    }
}

impl Variables<'_> {
    /// Calls `work` with each block, and whether it may use threads itself.
    fn for_blocks(&self, work: &(dyn Fn(&Block, bool) + Sync)) {
        let (mut blocks, parallel) = (Vec::new(), self.job.request.parallel);
        memory::reserve(&mut blocks, self.blocks().count());
        blocks.extend(self.blocks());
        let run = |claims: Claims<'_>, parallel| {
            let blocks = claims.flat_map(|claim| &blocks[claim]);
            (blocks.take_while(|_| !self.job.is_stopped())).for_each(|block| work(block, parallel));
        };
        // Finishing a pair costs about as much as a slab of observations.
        let bytes = (self.observations().saturating_add(DEPTH)).saturating_mul(2 * SIDE * SIDE);
        let enough = 4 * threads::available();
        let by_blocks =
            parallel && (blocks.len() >= enough || self.observations() < enough * DEPTH);
        match Plan::new(by_blocks, blocks.len(), bytes) {
            Some(plan) => plan.fold(|claims| run(claims, false), drop),
            None => {
                with_default_float_env(|| run(&mut core::iter::once(0..blocks.len()), parallel))
            }
        }
    }

    fn run(&self, results: &Results<'_>) {
        // Halves are too rare to have a quick pass.
        let centres =
            (self.width == self.parts).then(|| with_default_float_env(|| Centres::of(self)));
        self.for_blocks(&|block, parallel| {
            let [xs, ys] = block;
            let mut flags = vec![true; xs.len() * ys.len()];
            climb(&mut flags, 1, |pass, pending| match (pass, &centres) {
                (Pass::Quick(_), Some(centres)) => {
                    let balls = Balls::of(self, centres, block, parallel);
                    pending.count = results.quick(block, &balls, pending.flags);
                }
                (Pass::Quick(_), None) => {}
                (Pass::Exact, _) => {
                    let is_left = |&[i, j]: &[usize; 2]| {
                        pending.flags[(j - ys.start) * xs.len() + i - xs.start]
                    };
                    let pairs = Vec::from_iter(pairs_of(block).filter(is_left));
                    zip(&pairs, self.totals(&pairs, parallel))
                        .for_each(|(&pair, totals)| results.exact(pair, &totals));
                }
            });
        });
    }
}

/// The place of a pair among those whose x is not after their y.
fn place([i, j]: [usize; 2]) -> usize {
    j * (j + 1) / 2 + i
}

impl Request<'_> {
    /// Writes a result for each pair of outputs, as a row-major matrix. Their terms are paired by
    /// place, and a pair has those that neither output leaves out.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check) gives them, or if there are weights or `out` has another length.
    /// Nothing is then written.
    pub fn run_pairs(
        &self,
        statistic: Pairwise,
        format: Format,
        out: &mut [u8],
    ) -> Result<(), String> {
        let variables = Variables::new(self, statistic)?;
        let shape = (variables.len(), variables.parts);
        variables.run(&Results::new(out, shape, statistic, format)?);
        Ok(())
    }
}

impl Table {
    /// The exact totals of each pair of outputs of `request`, as plain sums that merge with those of
    /// other observations. [`write_pairs`](Self::write_pairs) makes results of them.
    ///
    /// # Errors
    ///
    /// As [`Request::run_pairs`] gives them.
    #[expect(unsafe_code)]
    pub fn of_pairs(request: &Request<'_>, statistic: Pairwise) -> Result<Self, String> {
        let variables = Variables::new(request, statistic)?;
        let each = statistic.totals(variables.parts);
        let mut table = Self::zeros(&[place([0, variables.len()]), each], false, request.stop)?;
        let entries = Disjoint::new(&mut table.sums[0]);
        variables.for_blocks(&|block, parallel| {
            let pairs = Vec::from_iter(pairs_of(block));
            for (&pair, totals) in zip(&pairs, variables.totals(&pairs, parallel)) {
                let first = place(pair) * each;
                // SAFETY: each pair is in one block, and each block is given to one thread.
                let entries = unsafe { entries.get(first..first + each) };
                zip(entries, totals.0).for_each(|(entry, total)| *entry = total);
            }
        });
        Ok(table)
    }

    /// Writes what [`Request::run_pairs`] would, for so many variables with so many parts.
    ///
    /// # Errors
    ///
    /// If these are not the [totals](Self::of_pairs) of such variables, or `out` has another length.
    pub fn write_pairs(
        &self,
        (variables, parts): (usize, usize),
        (statistic, format): (Pairwise, Format),
        out: &mut [u8],
        stop: Option<Stop<'_>>,
    ) -> Result<(), String> {
        let results = Results::new(out, (variables, parts), statistic, format)?;
        let each = statistic.totals(parts);
        self.check_shape(
            "those of the pairs would have",
            &[place([0, variables]), each],
        )?;
        let (all, mut entries) = ([0..variables, 0..variables], self.sums[0].chunks(each));
        with_default_float_env(|| {
            for (pair, entries) in zip(pairs_of(&all), &mut entries) {
                if pair[0] == 0 && stop.is_some_and(|stop| stop()) {
                    break;
                }
                let mut totals = Pair::<Total>::default();
                totals.0[..each].clone_from_slice(entries);
                results.exact(pair, &totals);
            }
        });
        Ok(())
    }
}
