//! Choosing how to compute a product. The choice changes the time, never the bits.
//!
//! Costs are rough cycle counts at the default fold.

use super::operand::Operand;
use super::{Output, Product, dots, few_columns, panels, short_rows, tile, vectors};
use crate::float::{Element, Float};
use crate::simd::Isa;
use crate::simd::overrides::{Method, Overrides};

/// One vector of terms, made and deposited.
const DEPOSIT: f32 = 4.0;
/// The same, while tracking the largest term.
const CHECKED_DEPOSIT: f32 = 5.0;
/// Starting and finishing a tile.
const TILE: f32 = 100.0;
/// Starting and finishing one part of a level-1 reduction.
const REDUCTION: f32 = 160.0;
/// Laying out the blocks of `panels`.
const SET_UP: f32 = 150.0;
/// Packing an element from a dense column, and from anywhere else.
const PACK: [f32; 2] = [0.5, 1.1];

/// How many rows go another way when `short_rows` refuses one.
const AFTER_REFUSAL: usize = 64;

pub(super) fn run<T: Element>(product: &Product<'_, T>, mut output: Output<'_, T>) {
    let [m, n, _] = product.shape();
    if m == 0 || n == 0 {
        return;
    }
    let (isa, forced) = (Isa::current(), Overrides::current().method);
    if forced == Method::Auto && few_columns::suits(product) {
        return few_columns::run(isa, product, output);
    }
    if forced != Method::Auto || !short_rows::suits(isa, product) {
        return run_general(isa, forced, product, output);
    }
    let mut done = 0;
    while done < m {
        let rest = product.outer(done..m, 0..1);
        done += short_rows::run(isa, &rest, &mut output.block(done..m, 0..1));
        let rows = done..m.min(done + AFTER_REFUSAL);
        done = rows.end;
        if !rows.is_empty() {
            run_general(
                isa,
                forced,
                &product.outer(rows.clone(), 0..1),
                output.block(rows, 0..1),
            );
        }
    }
}

fn run_general<T: Element>(
    isa: Isa,
    forced: Method,
    product: &Product<'_, T>,
    output: Output<'_, T>,
) {
    let [_, _, k] = product.shape();
    // Tiles don't check for carries that overflow, so they must stay well inside the capacity.
    let capacity = T::Part::ENDURANCE as u64 * T::Part::FRACTION;
    let transposed = product.t();
    let method = match forced {
        _ if k == 0 || k as u64 > capacity / 4 => Method::Dots,
        Method::Auto => cheapest(isa, product, transposed.as_ref(), &output),
        forced => forced,
    };
    match (method, transposed) {
        (Method::Dots, _) => dots::run(product, output),
        (Method::TransposedPanels, Some(transposed)) => panels::run(isa, &transposed, output.t()),
        _ => panels::run(isa, product, output),
    }
}

#[inline(always)]
fn cheapest<T: Element>(
    isa: Isa,
    product: &Product<'_, T>,
    transposed: Option<&Product<'_, T>>,
    output: &Output<'_, T>,
) -> Method {
    // Tiles store their values down the output's columns, so that way wins a close contest.
    let penalty = if output.leans_to_columns() { 1.1 } else { 0.9 };
    let as_given = by_panels(product, isa);
    let transposed = transposed.map_or(f32::INFINITY, |other| by_panels(other, isa) * penalty);
    if by_dots(product, isa) < as_given.min(transposed) {
        Method::Dots
    } else if transposed < as_given {
        Method::TransposedPanels
    } else {
        Method::Panels
    }
}

#[inline(always)]
fn packing<T: Element>(operand: &Operand<'_, T>) -> f32 {
    let elements = operand.view.rows() as f32 * operand.view.cols() as f32;
    match operand.is_ready() {
        true => 0.0,
        false => elements * PACK[usize::from(!operand.view.has_dense_columns())],
    }
}

fn by_panels<T: Element>(product: &Product<'_, T>, isa: Isa) -> f32 {
    let [m, n, k] = product.shape();
    let tiles = m.div_ceil(tile::width::<T::Part>(isa) / T::PARTS) as f32;
    let vectors = k as f32 * (vectors::VECTORS * product.terms()) as f32;
    let deposit = if n < panels::REUSE {
        CHECKED_DEPOSIT
    } else {
        DEPOSIT
    };
    // Complex factors are packed twice over.
    let rotation = m as f32 * k as f32 * (product.terms() - 1) as f32 * PACK[1];
    let packing = packing(&product.a) + rotation + product.b.as_ref().map_or(0.0, packing);
    SET_UP + tiles * n as f32 * (vectors * deposit + TILE) + packing
}

fn by_dots<T: Element>(product: &Product<'_, T>, isa: Isa) -> f32 {
    let [m, n, k] = product.shape().map(|len| len as f32);
    let vectors = k * product.terms() as f32 / isa.lanes::<T::Part>() as f32;
    let packing = packing(&product.a.t()) + product.b.as_ref().map_or(0.0, packing);
    m * n * T::PARTS as f32 * (vectors * CHECKED_DEPOSIT + REDUCTION) + packing
}
