//! Sparse products.

use alloc::vec;

use super::output::Output;
use super::plane::Plane;
use super::request::ProductRequest;
use crate::exact::statistic::Statistic;
use crate::exact::total::Total;
use crate::view::Pattern;

pub(super) fn multiply(request: &ProductRequest<'_>, pattern: &Pattern<'_>, output: &Output<'_>) {
    let (a, b) = (request.values(), &request.b);
    let recipe = Statistic::Dot.recipe(a.parts, b.parts);
    for (j, part) in
        (0..Plane::new(b, 0).shape[1]).flat_map(|j| (0..output.parts).map(move |part| (j, part)))
    {
        let mut totals = vec![Total::ZERO; pattern.shape[0]];
        for term in recipe.iter().filter(|term| term.total == part) {
            let values = Plane::new(a, term.factors.0).negated(term.negated);
            let x = Plane::new(b, term.factors.1.map_or(0, |stream| stream - a.parts));
            for line in 0..pattern.pointers.len() - 1 {
                if line % 1024 == 0 && request.is_stopped() {
                    return;
                }
                for entry in pattern.entries(line..line + 1) {
                    let index = pattern.indices.get(entry);
                    let (i, k) = if pattern.by_rows {
                        (line, index)
                    } else {
                        (index, line)
                    };
                    totals[i].add_product(values.get(entry, 0), x.get(k, j));
                }
            }
        }
        for (i, total) in totals.iter().enumerate() {
            output.write_total(part, [i, j], total);
        }
    }
}
