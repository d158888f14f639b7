//! Sums for builds with no optimisation, where every lane operation is several function calls.
//!
//! This loop makes almost no calls. For that it works in `f64` whatever the type, since a generic
//! `+` is one too. A slice depends only on its bin's unit, so a wider primary takes the same ones.

use crate::binned::state::{State, bins};
use crate::float::{Element, Float, MAX_LEVELS};
use crate::walk::Operation;

/// Whether this build has no optimisation, and so adds with [`add`].
pub(crate) const IN_USE: bool = cfg!(unoptimised);

/// Adds the terms of a reduction, given its elements' words, or returns false for an operation
/// that is left to the kernels.
pub(crate) fn add<T: Element>(
    words: &mut [T::Part],
    fold: usize,
    operation: Operation,
    [x, y]: [&[T::Part]; 2],
) -> bool {
    match operation {
        Operation::Sum => {
            for part in 0..T::PARTS {
                let state = State::part(&mut *words, fold, T::PARTS, part);
                add_terms(state, fold, x.len() / T::PARTS, |i| x[i * T::PARTS + part]);
            }
        }
        Operation::Asum => add_terms(State::real(words, fold), fold, x.len(), |i| {
            x[i].magnitude()
        }),
        Operation::Dot | Operation::Dotc if T::PARTS == 1 => {
            add_terms(State::real(words, fold), fold, x.len(), |i| x[i] * y[i]);
        }
        _ => return false,
    }
    true
}

// Iterators would be calls too, hence the `while` loops.
fn add_terms<R: Float>(
    mut state: State<&mut [R]>,
    fold: usize,
    len: usize,
    term: impl Fn(usize) -> R,
) {
    let mut i = 0;
    while i < len {
        // The first term, and each one that doesn't fit, goes the general way.
        state.add(term(i));
        i += 1;
        if !state.has_levels() || state.index() == 0 {
            continue;
        }
        let (index, end) = (state.index(), len.min(i + f64::ENDURANCE));
        let limit = bins::limit::<R>(index).widen();
        let mut offsets = [0.0; MAX_LEVELS];
        for (level, offset) in offsets[..fold].iter_mut().enumerate() {
            *offset = 1.5 * f64::pow2(bins::unit_exponent::<R>(index + level) + 52);
        }
        let mut primaries = offsets;
        while i < end {
            let mut rest = term(i).widen();
            if !(-limit < rest && rest < limit) {
                break;
            }
            let mut level = 0;
            while level < fold {
                let old = primaries[level];
                primaries[level] = old + f64::from_bits(rest.to_bits() | 1);
                rest += old - primaries[level];
                level += 1;
            }
            i += 1;
        }
        for level in 0..fold {
            let units = primaries[level].to_bits() as i64 - offsets[level].to_bits() as i64;
            state.add_units(level, units);
        }
        state.check_carries();
    }
}
