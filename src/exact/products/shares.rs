//! One rank's share of a sparse product, as exact totals.

use alloc::vec::Vec;
use core::ops::Range;

use super::real::Pair;
use super::request::ProductRequest;
use crate::exact::total::Total;
use crate::memory;
use crate::view::Pattern;

impl ProductRequest<'_> {
    /// The totals of the real and any imaginary parts of a block, column by column. With compressed
    /// columns, it reads all the entries for each.
    pub(crate) fn sparse_totals(
        &self,
        pattern: &Pattern<'_>,
        rows: Range<usize>,
        cols: Range<usize>,
    ) -> [Vec<Total>; 2] {
        let (a, b, mut totals) = (self.values(), &self.b, [const { Vec::new() }; 2]);
        let lines = match pattern.by_rows {
            true => rows.clone(),
            false => 0..pattern.shape[1],
        };
        for (part, totals) in totals.iter_mut().enumerate().take(a.parts.max(b.parts)) {
            memory::resize(totals, rows.len() * cols.len(), Total::ZERO);
            let pairs = Pair::all(a, b, part);
            for (j, totals) in cols.clone().zip(totals.chunks_mut(rows.len())) {
                for (line, pair) in lines
                    .clone()
                    .flat_map(|line| pairs.iter().map(move |pair| (line, pair)))
                {
                    for entry in pattern.entries(line..line + 1) {
                        let index = pattern.index(entry);
                        let (i, k) = match pattern.by_rows {
                            true => (line, index),
                            false => (index, line),
                        };
                        if let Some(total) = totals.get_mut(i.wrapping_sub(rows.start)) {
                            total.add_product(pair.a.get(entry, 0), pair.b.get(k, j));
                        }
                    }
                }
            }
        }
        totals
    }
}
