//! Cumulative sums within groups, each prefix correctly rounded.
//!
//! Each group's sum so far is two floats, for as long as they hold it exactly. A prefix is then
//! their sum. From the first addition that would lose a bit, the sum is an exact total instead.

use alloc::string::String;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::engine::GroupError;
use super::keys::Keys;
use crate::exact::ball::{Ball, two_sum};
use crate::exact::reduce::job::Job;
use crate::exact::request::{Request, Statistic};
use crate::exact::sink::{Output, Run};
use crate::exact::total::Total;
use crate::float::{Float, Format, with_default_float_env};
use crate::memory;
use crate::threads::{self, Claims, Plan, pieces};
use crate::view::PerAxis;
use crate::walk::{Nest, OUT};

/// The rows that are read at a time.
const ROWS: usize = 256;

/// The most columns that go down the rows together, so that they share cache lines.
const COLUMNS: usize = 16;

/// Columns go together only while their sums are no more than this.
const MOST_SUMS: usize = 1 << 16;

/// The sum so far of each group, for one part of one column.
struct Running {
    /// Two floats; or a NaN and the place of a total; or, once it is not finite, itself and −1.
    pairs: Vec<[f64; 2]>,
    totals: Vec<Total>,
}

impl Running {
    /// Adds terms to their groups, and writes each one's sum so far, or NaN if it has no group.
    #[inline(never)]
    fn add_all(&mut self, groups: &[u64], terms: &[f64], format: Format, sums: &mut [f64]) {
        for (sum, (&group, &x)) in zip(sums, zip(groups, terms)) {
            *sum = match group < self.pairs.len() as u64 {
                true => self.add(group as usize, x, format),
                false => f64::nan(),
            };
        }
    }

    /// Adds a term to a group, and gives its sum.
    #[inline(always)]
    fn add(&mut self, group: usize, x: f64, format: Format) -> f64 {
        let [high, low] = self.pairs[group];
        let (high, carry) = two_sum(high, x);
        let (low, lost) = two_sum(low, carry);
        if lost != 0.0 {
            return self.add_exactly(group, x, format);
        }
        self.pairs[group] = [high, low];
        match Ball::new(high, low, 0.0).round(format) {
            Some(sum) => sum,
            None => self.add_exactly(group, 0.0, format),
        }
    }

    #[inline(never)]
    fn add_exactly(&mut self, group: usize, x: f64, format: Format) -> f64 {
        let [high, low] = &mut self.pairs[group];
        if !x.is_finite() || !high.is_finite() && *low < 0.0 {
            (*high, *low) = (
                if *low < 0.0 && !high.is_finite() {
                    *high + x
                } else {
                    x
                },
                -1.0,
            );
            return high.canonical();
        }
        if !high.is_nan() {
            let mut total = Total::ZERO;
            total.add_ball(Ball::new(*high, *low, 0.0));
            (*high, *low) = (f64::NAN, self.totals.len() as f64);
            memory::reserve(&mut self.totals, 1);
            self.totals.push(total);
        }
        let total = &mut self.totals[*low as usize];
        total.add(x);
        total.round(format)
    }
}

impl Request<'_> {
    /// Writes for each row the sum of its group's rows up to and with it, as a row-major array of
    /// the data's shape. A row that a negative key leaves out gets NaN.
    ///
    /// # Errors
    ///
    /// As [`run_groups`](Self::run_groups) gives them, or if there are weights. Nothing is then written.
    ///
    /// # Panics
    ///
    /// Unless `out` has the [`output_size`](Self::output_size) of a sum for each element.
    pub fn cumsum_groups(
        &self,
        keys: &Keys<'_>,
        format: Format,
        out: &mut [u8],
    ) -> Result<(), GroupError> {
        keys.output_shape(self)?;
        self.check(Statistic::Sum)?;
        if self.y.is_some() {
            return Err(String::from("a cumulative sum takes no weights").into());
        }
        keys.check().map_err(GroupError::Key)?;
        let (mut axes, mut len) = (PerAxis::from_iter(self.operands().axes()), 1usize);
        for axis in axes.iter_mut().rev() {
            axis.strides[OUT] = len as isize;
            len *= axis.len;
        }
        assert_eq!(
            Some(out.len()),
            len.checked_mul(self.output_size(Statistic::Sum, format))
        );
        if out.is_empty() {
            return Ok(());
        }
        let down = axes.remove(0);
        let job = Job::over(
            self,
            Statistic::Sum,
            Nest::new(axes),
            Nest::in_order([down]),
        );
        let out = Output::of_bytes(out, Statistic::Sum, format, self.parts());
        let width = job.outputs.len();
        let threads = if self.parallel {
            threads::available()
        } else {
            1
        };
        let together = (MOST_SUMS / keys.groups.max(1))
            .min(width / threads)
            .clamp(1, COLUMNS);
        let work = |claims: Claims<'_>| {
            for tile in claims.flatten() {
                let columns = tile * together..width.min((tile + 1) * together);
                write(&job, keys, columns, format, &out);
            }
        };
        let tiles = width.div_ceil(together);
        match Plan::new(
            self.parallel,
            tiles,
            keys.len().saturating_mul(64 * together),
        ) {
            Some(plan) => plan.fold(work, drop),
            None => with_default_float_env(|| work(&mut core::iter::once(0..tiles))),
        }
        Ok(())
    }
}

/// Writes the prefixes of some columns.
fn write(job: &Job<'_>, keys: &Keys<'_>, columns: Range<usize>, format: Format, out: &Output<'_>) {
    let (parts, width) = (job.request.parts().0, job.outputs.len());
    let columns = Vec::from_iter(job.outputs.each(columns));
    let mut sums = Vec::from_iter((0..columns.len() * parts).map(|_| Running {
        pairs: memory::filled([0.0; 2], keys.groups),
        totals: Vec::new(),
    }));
    let (mut buffer, mut prefixes) = ([0; ROWS], [0.0; ROWS]);
    for rows in pieces(0..keys.len(), ROWS).take_while(|_| !job.is_stopped()) {
        let groups = keys.load(rows.start, &mut buffer[..rows.len()]).0;
        job.read::<f64>(&columns, rows.clone(), |column, block| {
            assert_eq!(block.len, rows.len());
            for (part, x) in block.streams[..parts].iter().enumerate() {
                let (sums, prefixes) = (&mut sums[column * parts + part], &mut prefixes[..x.len()]);
                if job.recipe.len() == parts {
                    sums.add_all(groups, x, format, prefixes);
                } else {
                    // A row's sum is that after its second half.
                    for (i, prefix) in prefixes.chunks_mut(1).enumerate() {
                        for half in [x, block.streams[1]] {
                            sums.add_all(&groups[i..], &half[i..], format, prefix);
                        }
                    }
                }
                let first = columns[column][OUT] as usize + rows.start * width;
                out.part(part)
                    .put(Run::new(first, width as isize), prefixes);
            }
        });
    }
}
