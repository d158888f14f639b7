//! Sharing a product among rayon's threads.

use std::sync::Mutex;

use super::{Output, Product, method};
use crate::accumulator::form::{Form, Kind};
use crate::float::Element;
use crate::memory;
use crate::simd::overrides::{Overrides, Split};
use crate::threads::{self, Claims, Plan, is_short, lock};
use crate::view::States;

/// The work is cut into this many pieces a thread. More would even out the threads' times better,
/// but each piece packs its operands afresh.
const PIECES_A_THREAD: usize = 4;

/// Pieces are whole tiles at every instruction set.
const GRAIN: usize = super::vectors::MAX_WIDTH;

/// The inner dimension is cut only if each thread's own states take no more than this.
const STATE_BYTES: usize = 1 << 20;

pub(super) fn run<T: Element>(product: &Product<'_, T>, output: Output<'_, T>) {
    let [m, n, k] = product.shape();
    let outputs = m.saturating_mul(n);
    // An output costs about as much as eight terms.
    let bytes = outputs
        .saturating_mul(k.saturating_add(8))
        .saturating_mul(product.terms() * size_of::<T>());
    if is_short(bytes, 1) {
        return method::run(product, output);
    }
    // A matrix that is read only once is quickest read in long runs.
    let reused = m.min(n) >= super::panels::REUSE;
    let pieces = threads::available() * if reused { PIECES_A_THREAD } else { 1 };
    let few_outputs = outputs <= STATE_BYTES / (product.words() * size_of::<T::Part>());
    let (by_inner, grain) = match Overrides::current().split {
        Split::Auto => (few_outputs && k / 8 > m.max(n), GRAIN),
        forced => (forced == Split::Terms && k > 0, 1),
    };
    let len = if by_inner { k } else { m.max(n) };
    let size = len.div_ceil(pieces).next_multiple_of(grain);
    let count = len.div_ceil(size);
    let Some(plan) = Plan::new(true, count, bytes / count) else {
        return method::run(product, output);
    };
    match product.t() {
        _ if by_inner => cut_inner(&plan, size, product, output),
        Some(transposed) if n > m => cut_rows(&plan, size, &transposed, output.t()),
        _ => cut_rows(&plan, size, product, output),
    }
}

fn cut_rows<T: Element>(plan: &Plan, size: usize, product: &Product<'_, T>, output: Output<'_, T>) {
    let [m, n, _] = product.shape();
    let rest = Mutex::new((0, output));
    let work = |claims: Claims<'_>| {
        for claim in claims {
            let (rows, output) = {
                let (done, output) = &mut *lock(&rest);
                let rows = *done..m.min(*done + claim.len() * size);
                *done = rows.end;
                (rows.clone(), output.split_off(rows.len()))
            };
            method::run(&product.outer(rows, 0..n), output);
        }
    };
    plan.fold(work, drop);
}

fn cut_inner<T: Element>(
    plan: &Plan,
    size: usize,
    product: &Product<'_, T>,
    mut output: Output<'_, T>,
) {
    let ([m, n, k], words) = (product.shape(), product.words());
    let mut total = memory::filled(<T::Part>::ORIGIN, m * n * words);
    let work = |claims: Claims<'_>| {
        let mut own = memory::filled(<T::Part>::ORIGIN, m * n * words);
        for claim in claims {
            let states = States::strided(&mut own, words, [m, n], [1, m as isize]);
            let inner = claim.start * size..k.min(claim.end.saturating_mul(size));
            method::run(&product.inner(inner), Output::States(states));
        }
        own
    };
    let form = Form::of(Kind::Binned, T::TYPE, product.fold);
    plan.fold(work, |own| form.merge_words(&mut total, &own));
    for (at, state) in total.chunks_exact_mut(words).enumerate() {
        output.finish(at % m, at / m, state, product.fold);
    }
}
