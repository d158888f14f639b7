//! Exact sums of a few rows, kept as a few *layers* of `f64` that add up to them.
//!
//! A dask chunk of one time step has a term for each of many outputs. A table would take 48 bytes
//! for each, where one or two layers take 8 or 16, and merge with vector instructions.
//!
//! A row is added to the first layer by Knuth's TwoSum, whose error is added to the second in the
//! same way, and so on until no error is left. These are the expansions of Priest and Shewchuk.

use std::iter::zip;

use pyo3::prelude::*;

use crate::array::{Array, Element, Output};
use crate::call::{run, value_error};

/// The outputs that are worked on at one time, whose layers stay in the cache.
const TILE: usize = 512;

/// Adds `rest` to `layer`, leaves the errors in `rest`, and says whether there are any. An Inf or a
/// NaN stays in the layer. An overflow makes an error that is not finite.
fn absorb(layer: &mut [f64], rest: &mut [f64]) -> bool {
    let mut seen = 0;
    for (layer, rest) in zip(layer, rest) {
        let (a, b) = (*layer, *rest);
        *layer = a + b;
        let b_kept = *layer - a;
        let error = (a - (*layer - b_kept)) + (b - b_kept);
        // Only finite numbers give zeros here, and this takes no branch.
        *rest = if a * 0.0 == b * 0.0 { error } else { 0.0 };
        seen |= rest.to_bits();
    }
    seen << 1 != 0
}

/// Widens the terms. If NaNs are `skipped`, they become zeros and are counted there.
fn load<T: Element + Into<f64>>(terms: &[T], rest: &mut [f64], skipped: Option<&mut [u32]>) {
    zip(&mut *rest, terms).for_each(|(rest, &x)| *rest = x.into());
    for (rest, skipped) in zip(rest, skipped.unwrap_or_default()) {
        *skipped += u32::from(rest.is_nan());
        *rest = if rest.is_nan() { 0.0 } else { *rest };
    }
}

/// Adds the rows of contiguous arrays of `f32` or `f64` to the zeros in `layers`, and returns how
/// many of those it needed. `None` means that they were too few, or that a sum overflowed.
#[pyfunction]
pub fn add_to_layers(
    py: Python<'_>,
    arrays: Vec<Array>,
    mut layers: Output,
    mut skipped: Option<Output>,
) -> PyResult<Option<usize>> {
    let &[_, width @ (1..)] = layers.shape() else {
        return Err(value_error("the layers must be a matrix with columns"));
    };
    let fits = |array: &Array| array.len().is_multiple_of(width);
    if !arrays.iter().all(fits) || skipped.as_ref().is_some_and(|each| each.len() != width) {
        return Err(value_error("the rows are not as long as the layers"));
    }
    run(py, arrays.iter().map(Array::len).sum(), |stop| {
        let layers = layers.slice_mut::<f64>()?;
        let mut skipped = skipped.as_mut().map(Output::slice_mut).transpose()?;
        let (mut buffer, mut depth) = ([0.0; TILE], 1);
        for start in (0..width).step_by(TILE) {
            if stop.is_some_and(|stop| stop()) {
                return Ok(None);
            }
            let tile = start..width.min(start + TILE);
            let (rest, mut used) = (&mut buffer[..tile.len()], 1);
            for array in &arrays {
                for row in (0..array.len()).step_by(width) {
                    let at = row + tile.start..row + tile.end;
                    let skipped = skipped.as_mut().map(|all| &mut all[tile.clone()]);
                    match array.holds::<f32>() {
                        true => load(&array.slice::<f32>()?[at], rest, skipped),
                        false => load(&array.slice::<f64>()?[at], rest, skipped),
                    }
                    let mut layers = layers.chunks_mut(width);
                    match layers.position(|layer| !absorb(&mut layer[tile.clone()], rest)) {
                        Some(last) => used = used.max(last + 1),
                        None => return Ok(None),
                    }
                }
            }
            let errors = layers.chunks(width).take(used).skip(1);
            if !errors
                .flat_map(|layer| &layer[tile.clone()])
                .all(|x| x.is_finite())
            {
                return Ok(None);
            }
            depth = depth.max(used);
        }
        Ok(Some(depth))
    })
}
