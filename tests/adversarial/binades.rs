//! One element among zeros, through every binade from the least subnormal up.

use reproblas::__overrides::{Method, Split};
use reproblas::Complex;

use crate::data::{binades, in_binade};
use crate::operations::{self, Input, Route};
use crate::support::{Item, Random, Word, each_level};

/// Lengths, and the element's place: in a short input, in the middle of a block where no first
/// guess looks, in the padded end, and past the first check of the maximum.
const PLACES: [(usize, usize); 4] = [(7, 2), (100, 40), (101, 100), (300, 267)];

fn sweep<T: Item>() {
    let (mut random, operations) = (Random(1), operations::all::<T>());
    let factor = T::from_words(&[1.1, 0.7].map(T::Real::of));
    let input = |fold, element, (len, at): (usize, usize)| {
        let (mut x, y) = (vec![T::default(); len], vec![factor; len]);
        x[at] = element;
        Input { fold, x, y }
    };
    for binade in 0..binades::<T::Real>() {
        for (fraction, fold) in [(0, 2 + binade % 4), (u64::MAX, 3), (random.next(), 3)] {
            let word = in_binade::<T::Real>(binade, fraction);
            let mut words = [T::Real::of(0.0); 2];
            words[random.below(T::WORDS)] = random.pick(&[word, -word]);
            let element = T::from_words(&words);
            let inputs = PLACES.map(|place| input(fold, element, place));
            for operation in &operations {
                let expected = (operation.expected)(&input(fold, element, (2, 1)));
                // A matrix takes as long as many vectors, so each fraction gets one place.
                let inputs = match operation.is_matrix() {
                    true => &inputs[random.below(3)..][..1],
                    false => &inputs[..],
                };
                let route = Route {
                    cut: 0,
                    reversed: false,
                    layout: random.below(2),
                    columns: random.pick(&[2, 4]),
                    split: Split::Auto,
                    method: random.pick(&[Method::Auto, Method::Panels]),
                };
                // Into an empty state, and into one that holds a zero. A matrix is not cut.
                let cuts = 0..2 - usize::from(operation.is_matrix());
                each_level(|level| {
                    for (input, cut) in inputs
                        .iter()
                        .flat_map(|input| cuts.clone().map(move |cut| (input, cut)))
                    {
                        let route = Route { cut, ..route };
                        assert_eq!(
                            operation.found(input, route),
                            expected,
                            "{} of {element:?} among {} at fold {fold} and {level}, {route:?}",
                            operation.name,
                            input.x.len(),
                        );
                    }
                });
            }
        }
    }
}

#[test]
fn f32() {
    sweep::<f32>();
}

#[test]
fn f64() {
    sweep::<f64>();
}

#[test]
fn complex_f32() {
    sweep::<Complex<f32>>();
}

#[test]
fn complex_f64() {
    sweep::<Complex<f64>>();
}
