//! One rank's share of a sparse product, as exact totals.

use alloc::vec::Vec;
use core::ops::Range;

use super::real::Pair;
use super::request::ProductRequest;
use crate::exact::total::Total;
use crate::memory;
use crate::view::Pattern;

impl ProductRequest<'_> {
    /// The totals of the real and any imaginary parts of some rows of column `j`. With compressed
    /// columns, it reads all the entries.
    pub(crate) fn sparse_totals(
        &self,
        pattern: &Pattern<'_>,
        rows: Range<usize>,
        j: usize,
    ) -> [Vec<Total>; 2] {
        let (a, b, mut totals) = (self.values(), &self.b, [const { Vec::new() }; 2]);
        let lines = match pattern.by_rows {
            true => rows.clone(),
            false => 0..pattern.shape[1],
        };
        for (part, totals) in totals.iter_mut().enumerate().take(a.parts.max(b.parts)) {
            memory::resize(totals, rows.len(), Total::ZERO);
            for pair in Pair::all(a, b, part) {
                for line in lines.clone() {
                    for entry in pattern.entries(line..line + 1) {
                        let index = pattern.indices.get(entry);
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
