//! Sums by key and by index, of x or of x·y. An element's key is in its own bits, so it doesn't
//! depend on the order.

use reproblas::exact::__engine::Format;
use reproblas::exact::{Reduce, Sums};

use crate::operations::{Input, Route};
use crate::support::rational::Total;
use crate::support::{Item, Word, bits, words};

const GROUPS: usize = 3;

/// The keys, x and y.
fn operands<T: Item>(input: &Input<T>) -> (Vec<usize>, [Vec<f64>; 2]) {
    let keys = bits(&input.x)
        .into_iter()
        .map(|bits| bits.count_ones() as usize % GROUPS);
    let widened = [&input.x, &input.y].map(|x| words(x).into_iter().map(Word::to_f64).collect());
    (keys.collect(), widened)
}

pub fn expected<T: Item>(input: &Input<T>, weighted: bool) -> Vec<u64> {
    let ((keys, [x, y]), mut totals) = (operands(input), vec![Total::default(); GROUPS]);
    for (i, key) in keys.into_iter().enumerate() {
        totals[key].add_product(x[i], if weighted { y[i] } else { 1.0 });
    }
    Vec::from_iter(totals.iter().map(|total| total.round(Format::F64))).repeat(2)
}

/// The sums from one call, and from adding each piece by index.
pub fn found<T: Item>(input: &Input<T>, route: Route, weighted: bool) -> Vec<u64> {
    let (keys, [x, y]) = operands(input);
    let (keys, x, y) = (route.views(&keys), route.views(&x), route.views(&y));
    let terms = |i: usize| {
        let terms = Reduce::of(&x[i]);
        #[cfg(feature = "rayon")]
        let terms = terms.parallel(route.split != reproblas::__overrides::Split::Auto);
        if weighted {
            terms.weights(&y[i])
        } else {
            terms
        }
    };
    let mut sums = Sums::zeros(&[GROUPS]);
    (0..2).for_each(|i| sums.add_at(&keys[i], &terms(i)).unwrap());
    bits(
        &[
            terms(2).groups(&keys[2], GROUPS).sum().unwrap(),
            sums.values(),
        ]
        .concat(),
    )
}
