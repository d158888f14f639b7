//! Results by groups, and terms by index into a table, with formats known at run time.

use alloc::string::String;
use core::fmt;
use core::ops::Range;

use super::keys::{Found, Keys};
use super::parts::{Failure, Needs, Part};
use super::rows::{Rows, no_memory};
use super::sparse::Occupied;
use crate::error::Error;
use crate::exact::request::{Factors, MAX_TOTALS, Request, Statistic};
use crate::exact::sink::Output;
use crate::exact::table::{SQUARES, Table, add_count};
use crate::float::{Format, with_default_float_env};
use crate::memory;
use crate::view::{Disjoint, Vector};

/// With fewer rows than this for each group, terms go straight to a table's own totals.
const FEW_ROWS_A_GROUP: usize = 4;

/// The same holds with fewer terms than this in all.
const FEW_TERMS: usize = 128;

/// Why a call with keys was refused.
#[derive(Clone, Debug, PartialEq)]
pub enum GroupError {
    /// A key is out of range.
    Key(Error),
    /// The shapes or the options are wrong, or there is no memory.
    Request(String),
}

impl From<String> for GroupError {
    fn from(message: String) -> Self {
        Self::Request(message)
    }
}

impl fmt::Display for GroupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(error) => error.fmt(f),
            Self::Request(message) => f.write_str(message),
        }
    }
}

impl Rows<'_> {
    fn error(&self, failure: Failure, shape: &[usize]) -> GroupError {
        match failure {
            Failure::Memory => no_memory(shape).into(),
            // Another thread may have met a later key first.
            Failure::Key => match self.keys.check() {
                Err(error) => GroupError::Key(error),
                Ok(()) => String::from("the keys changed while they were being read").into(),
            },
        }
    }
}

impl Request<'_> {
    /// As [`run`](Self::run), for each group of the rows along the first axis. The outputs have
    /// [`Keys::output_shape`], and any axes that were set are not used.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check), [`Keys::output_shape`] and [`Keys::check`] give them, or if there
    /// is no memory. Only the last can leave some results written.
    ///
    /// # Panics
    ///
    /// Unless `out` has [`output_size`](Self::output_size) bytes for each output.
    pub fn run_groups(
        &self,
        keys: &Keys<'_>,
        statistic: Statistic,
        format: Format,
        out: &mut [u8],
    ) -> Result<(), GroupError> {
        self.write_groups(keys, (statistic, format), out, false)
    }

    /// The same, where `out` holds zeros. It leaves alone the pages of sums that have no terms, so
    /// that the system need never provide them.
    ///
    /// # Errors
    ///
    /// As for [`run_groups`](Self::run_groups).
    pub fn run_groups_over_zeros(
        &self,
        keys: &Keys<'_>,
        statistic: Statistic,
        format: Format,
        out: &mut [u8],
    ) -> Result<(), GroupError> {
        self.write_groups(keys, (statistic, format), out, true)
    }

    fn write_groups(
        &self,
        keys: &Keys<'_>,
        (statistic, format): (Statistic, Format),
        out: &mut [u8],
        holds_zeros: bool,
    ) -> Result<(), GroupError> {
        let shape = keys.output_shape(self)?;
        let rows = Rows::new(self, keys, statistic)?;
        let size = self.output_size(statistic, format);
        assert_eq!(Some(out.len()), rows.entries().checked_mul(size));
        let write = |rows: &Rows<'_>, out: &mut [u8]| {
            let output = Output::of_bytes(out, statistic, format, self.parts());
            with_default_float_env(|| rows.write(&output))
                .map_err(|failure| rows.error(failure, &shape))
        };
        let Some(Occupied { groups, numbers }) = Occupied::of(keys).filter(|_| !out.is_empty())
        else {
            return write(&rows, out);
        };
        // One more group, which has no rows, stands for all such.
        let mut numbers = Keys::new(&Vector::new(&numbers).into(), groups.len() + 1);
        numbers.drop_negative = true;
        let row = rows.width * size;
        let mut results = memory::filled(0, numbers.groups * row);
        write(&Rows::new(self, &numbers, statistic)?, &mut results)?;
        let empty = &results[results.len() - size..];
        if !holds_zeros || empty.iter().any(|&byte| byte != 0) {
            let page = empty.repeat(rows.entries().min(512));
            for entries in rows.until_stopped(0..rows.entries()) {
                let pages = out[entries.start * size..entries.end * size].chunks_mut(page.len());
                pages.for_each(|out| out.copy_from_slice(&page[..out.len()]));
            }
        }
        for (group, results) in groups.into_iter().zip(results.chunks_exact(row)) {
            out[group * row..][..row].copy_from_slice(results);
        }
        Ok(())
    }
}

impl Table {
    /// Adds each row of `request` to the row of the table that its key names. Sums may take the
    /// terms of a `dot`. The time is in proportion to the terms, however large the table is.
    ///
    /// # Errors
    ///
    /// As [`Request::run_groups`] gives them, or if the table's shape is not
    /// [`Keys::output_shape`]. Nothing is then added.
    pub fn add_at(
        &mut self,
        request: &Request<'_>,
        keys: &Keys<'_>,
        dot: Option<Statistic>,
    ) -> Result<(), GroupError> {
        match self.add_few(request, keys, dot) {
            Some(()) => Ok(()),
            None => {
                self.check_unweighted(request)?;
                self.add_groups(request, keys, self.statistic(dot))
            }
        }
    }

    /// As [`of_weighted`](Self::of_weighted), for each group of the rows.
    ///
    /// # Errors
    ///
    /// As [`Request::run_groups`] gives them, or if there are no weights.
    pub fn of_weighted_groups(request: &Request<'_>, keys: &Keys<'_>) -> Result<Self, GroupError> {
        let statistic = Statistic::Variance(0.0);
        let mut table = Self::for_request(&keys.output_shape(request)?, request, statistic)?;
        table.add_groups(request, keys, statistic)?;
        Ok(table.stacked(request)?)
    }

    /// Adds a few plain numbers, as one finite element has, which would take longer to plan than to
    /// add. `None`, with nothing added, for any other call.
    #[inline]
    fn add_few(
        &mut self,
        request: &Request<'_>,
        keys: &Keys<'_>,
        dot: Option<Statistic>,
    ) -> Option<()> {
        const FEW: usize = 32;

        let is_plain =
            request.y.is_none() && request.mask.is_none() && !request.skip_nan && dot.is_none();
        let fits =
            is_plain && keys.len() <= FEW && self.shape == [keys.groups] && memory::has_room(0);
        let x = request.x.as_vector()?.as_slice();
        let x = x.filter(|x| fits && x.len() == keys.len())?;
        let mut buffer = [0; FEW];
        let (keys, Found::Valid) = keys.load(0, &mut buffer[..x.len()]) else {
            return None;
        };
        memory::without_unwinding(|| {
            for (index, &x) in keys.iter().map(|&key| key as usize).zip(x) {
                match &mut self.sums {
                    [squares, sums, ..] if self.is_moments => {
                        sums[index].add(x);
                        squares[index].add_product(x, x);
                        add_count(&mut self.counts[index], 1, &mut squares[index]);
                    }
                    [sums, ..] => sums[index].add(x),
                }
            }
        });
        Some(())
    }

    /// As [`add_at`](Self::add_at), for the totals of any statistic but a digest. Unless they are
    /// the table's own kind, it must have been made [for the request](Self::for_request).
    pub(crate) fn add_groups(
        &mut self,
        request: &Request<'_>,
        keys: &Keys<'_>,
        statistic: Statistic,
    ) -> Result<(), GroupError> {
        let shape = keys.output_shape(request)?;
        let rows = Rows::new(request, keys, statistic)?;
        self.check_shape("the data's rows would make totals of", &shape)?;
        let complex = matches!(request.parts(), (2, _) | (_, 2));
        let is_direct = keys.len() / FEW_ROWS_A_GROUP < keys.groups || rows.terms() < FEW_TERMS;
        if is_direct {
            keys.check().map_err(GroupError::Key)?;
            let touched = |visit: &mut dyn FnMut(Range<usize>)| rows.for_touched(visit);
            let touched = (keys.len() < keys.groups).then_some(&touched as _);
            self.transact(complex, touched, &|table| table.add_directly(&rows));
        } else {
            let needs = Needs {
                counts: self.is_moments,
                exact_totals: true,
            };
            let parts = with_default_float_env(|| rows.gather(needs));
            let parts = parts.map_err(|failure| rows.error(failure, &shape))?;
            self.transact(complex, None, &|table| table.add_parts(&rows, &parts));
        }
        Ok(())
    }

    #[expect(unsafe_code)]
    fn add_directly(&mut self, rows: &Rows<'_>) {
        let is_counted = self.is_moments;
        let sums = self.sums.each_mut().map(|totals| Disjoint::new(totals));
        let counts = Disjoint::new(&mut self.counts);
        rows.for_ranges(&|groups| {
            let entries = rows.entries_of(&groups);
            // SAFETY: each thread has groups of its own, and one loan of an array at a time.
            let totals = |i: usize| unsafe { sums[i].get(entries.clone()) };
            let mut factors = Factors::default();
            rows.read(0..rows.keys.len(), groups, &mut |terms| {
                terms.each(&rows.recipe, &mut factors, |summand, terms| {
                    terms.add_to(totals(summand.total));
                });
                if is_counted {
                    // SAFETY: as above.
                    let (counts, squares) =
                        (unsafe { counts.get(entries.clone()) }, totals(SQUARES));
                    for (i, index) in terms.indices.iter().map(|i| terms.offset + i).enumerate() {
                        add_count(&mut counts[index], terms.kept(i), &mut squares[index]);
                    }
                }
            });
        });
    }

    #[expect(unsafe_code)]
    fn add_parts(&mut self, rows: &Rows<'_>, parts: &[Part]) {
        let is_counted = self.is_moments;
        let sums = self.sums.each_mut().map(|totals| Disjoint::new(totals));
        let counts = Disjoint::new(&mut self.counts);
        rows.for_entries(parts, &|part, entries| {
            let own = part.entries.start + entries.start..part.entries.start + entries.end;
            // SAFETY: each thread has entries of its own, and one loan of an array at a time.
            let totals = |i: usize| unsafe { sums[i].get(own.clone()) };
            for (k, added) in (part.sums.iter().enumerate()).filter(|(_, added)| added.len() > 0) {
                for (i, total) in entries.clone().zip(totals(k % MAX_TOTALS)) {
                    added.add_into(i, total);
                }
            }
            if is_counted {
                // SAFETY: as above.
                let counts = unsafe { counts.get(own.clone()) };
                for ((i, count), squares) in entries.zip(counts).zip(totals(SQUARES)) {
                    add_count(count, part.count(i), squares);
                }
            }
        });
    }
}
