//! The matrix of results: its blocks, their ladder of passes, and totals that come in pieces.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;

use super::centres::Centres;
use super::pair::{Outcome, Pair, Pairwise};
use super::products::{self, Balls};
use super::totals::{self, pairs_of};
use super::variables::{Block, Variables};
use crate::exact::ball::probe;
use crate::exact::request::{Request, Statistic, Stop};
use crate::exact::sink::{Output, Pass, Run, climb};
use crate::exact::table::Table;
use crate::exact::total::Total;
use crate::float::{Format, with_default_float_env};
use crate::memory;
use crate::threads::{self, Claims, Plan, pieces};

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
        probe::count_exact_output();
        let (pair, kind) = (Pair(pair.0.each_ref()), (self.parts == 2, i == j));
        let outcome = self.statistic.finish(&pair, kind, self.format);
        let outcome = outcome.expect("exact totals decide");
        self.put([i, j], outcome.each_ref().map(core::slice::from_ref));
    }

    /// Finishes the pairs of a block that its balls decide, and counts the others. The flags go y by
    /// y. Those of a pair whose x is after its y are cleared.
    fn quick(&self, [xs, ys]: &Block, balls: &Balls, pending: &mut [bool]) -> usize {
        let (is_complex, is_probed) = (self.parts == 2, probe::is_on());
        let mut words = [[0.0; products::SIDE]; 3];
        for (j, flags) in zip(ys.clone(), pending.chunks_mut(xs.len())) {
            let len = xs.len().min(j + 1 - xs.start);
            flags[len..].fill(false);
            for (at, flag) in flags[..len].iter_mut().enumerate() {
                let (i, pair) = (xs.start + at, balls.pair(at, j - ys.start));
                let mut outcome = self
                    .statistic
                    .finish(&pair, (is_complex, i == j), self.format);
                for part in (0..self.parts).take_while(|_| is_probed) {
                    let cross = pair.cross(part, is_complex);
                    self.output
                        .part(part)
                        .is_probed(i * self.variables + j, cross);
                    outcome = None;
                }
                *flag = outcome.is_none();
                // The exact pass overwrites those that are left.
                let outcome: Outcome = outcome.unwrap_or_default();
                zip(&mut words, outcome).for_each(|(words, x)| words[at] = x);
            }
            self.put([xs.start, j], words.each_ref().map(|words| &words[..len]));
        }
        pending.iter().filter(|&&flag| flag).count()
    }
}

impl Variables<'_> {
    /// Calls `work` with each item, which is a block with this side, and whether it may use threads.
    fn share<T: Sync>(&self, items: &[T], side: usize, work: &(dyn Fn(&T, bool) + Sync)) {
        let parallel = self.job.request.parallel;
        let run = |claims: Claims<'_>, parallel| {
            let items = claims.flat_map(|claim| &items[claim]);
            (items.take_while(|_| !self.job.is_stopped())).for_each(|item| work(item, parallel));
        };
        // Finishing a pair costs about as much as 256 observations.
        let bytes = (self.observations().saturating_add(256)).saturating_mul(2 * side * side);
        let by_blocks =
            parallel && (items.len() >= 4 * threads::available() || self.observations() < 2048);
        match Plan::new(by_blocks, items.len(), bytes) {
            Some(plan) => plan.fold(|claims| run(claims, false), drop),
            None => with_default_float_env(|| run(&mut core::iter::once(0..items.len()), parallel)),
        }
    }

    fn all_blocks(&self, side: usize) -> Vec<Block> {
        let mut blocks = Vec::new();
        memory::reserve(&mut blocks, self.blocks(side).count());
        blocks.extend(self.blocks(side));
        blocks
    }

    fn run(&self, results: &Results<'_>) {
        // Halves are too rare to have a quick pass.
        let centres =
            (self.width == self.parts).then(|| with_default_float_env(|| Centres::of(self)));
        let side = products::SIDE / self.parts;
        self.share(&self.all_blocks(side), side, &|block, parallel| {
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
                    for ys in pieces(ys.clone(), totals::SIDE) {
                        for xs in pieces(xs.clone(), totals::SIDE) {
                            let pairs = Vec::from_iter(pairs_of(&[xs, ys.clone()]).filter(is_left));
                            if !pairs.is_empty() {
                                zip(&pairs, self.totals(&pairs, parallel))
                                    .for_each(|(&pair, totals)| results.exact(pair, &totals));
                            }
                        }
                    }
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
        let entries = crate::view::Disjoint::new(&mut table.sums[0]);
        let squares = variables.all_blocks(totals::SIDE);
        variables.share(&squares, 4 * totals::SIDE, &|square, parallel| {
            let pairs = Vec::from_iter(pairs_of(square));
            for (&pair, totals) in zip(&pairs, variables.totals(&pairs, parallel)) {
                let first = place(pair) * each;
                // SAFETY: each pair is in one square, and each square is given to one thread.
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
