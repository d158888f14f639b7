//! One rank's share of a sparse product, as exact totals.

use alloc::vec::Vec;
use core::ops::Range;

use crate::exact::products::request::ProductRequest;
use crate::exact::request::statistic::Statistic;
use crate::exact::total::Total;
use crate::memory;
use crate::view::Pattern;
use crate::walk::Plane;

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
        for term in Statistic::Dot.recipe(a.parts, b.parts) {
            let totals = &mut totals[term.total];
            memory::resize(totals, rows.len(), Total::ZERO);
            let (values, sign) = (
                Plane::new(a.operand(), term.factors.0),
                if term.negated { -1.0 } else { 1.0 },
            );
            let x = Plane::new(
                b.operand(),
                term.factors.1.map_or(0, |stream| stream - a.parts),
            );
            let is_stopped = |line: usize| {
                (line.is_multiple_of(1024) || pattern.entries(line..line + 1).len() > 1024)
                    && self.stop.is_some_and(|stop| stop())
            };
            for line in lines.clone().take_while(|&line| !is_stopped(line)) {
                for entry in pattern.entries(line..line + 1) {
                    let (i, k) = match (pattern.by_rows, pattern.indices.get(entry)) {
                        (true, index) => (line, index),
                        (false, index) => (index, line),
                    };
                    if let Some(total) = totals.get_mut(i.wrapping_sub(rows.start)) {
                        total.add_product(sign * values.get(entry, 0), x.get(k, j));
                    }
                }
            }
        }
        totals
    }
}
