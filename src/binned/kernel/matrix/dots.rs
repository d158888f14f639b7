//! A product as one level-1 reduction for each output.

use super::{Output, Product, pieces};
use crate::accumulator::form::{Form, Kind, StateMut};
use crate::binned::kernel::blocks;
use crate::float::Element;
use crate::view::with_scratch;
use crate::walk::{Operation, Reduction};

/// The most rows, and the most columns, of outputs that have states at one time.
const SIDE: usize = 16;

/// The most that is packed of either factor, so that both stay in the second-level cache.
const PACKED_BYTES: usize = 1 << 17;

/// Shorter rows are left to the kernel for short inputs.
const LONG_ROW: usize = 128;

pub(super) fn run<T: Element>(product: &Product<'_, T>, mut output: Output<'_, T>) {
    let ([m, n, k], words) = (product.shape(), product.words());
    let (rows_of_a, b) = (product.a.t(), product.b);
    let form = Form::of(Kind::Binned, T::TYPE, product.fold);
    let (height, width) = (m.min(SIDE), n.min(SIDE));
    let packed_rows = if rows_of_a.is_ready() { 0 } else { height };
    let b_is_ready = b.is_none_or(|b| b.is_ready());
    let packed_cols = if b_is_ready { 0 } else { width };
    let depth = k.min(PACKED_BYTES / size_of::<T>() / packed_rows.max(packed_cols).max(1));
    // Where long real rows follow each other, each prefetches the start of the next.
    let is_one_run = rows_of_a.is_ready() && rows_of_a.view.strides()[1] == k as isize;
    let end = (T::PARTS == 1 && n == 1 && is_one_run && (LONG_ROW..=depth).contains(&k))
        .then(|| rows_of_a.view.dense_column(m - 1).as_ptr_range().end.addr());

    let lens = [
        height * width * 2 * product.fold,
        packed_rows * depth,
        packed_cols * depth,
    ];
    with_scratch(lens, |[states, a_scratch, b_scratch]: [&mut [T]; 3]| {
        let states = T::flatten_mut(states);
        for cols in pieces(n, width) {
            let mut b_columns = None;
            for rows in pieces(m, height) {
                for inner in pieces(k, depth) {
                    if rows.start == 0 || depth < k {
                        b_columns = match b {
                            Some(b) => {
                                Some(b.block(inner.clone(), cols.clone()).columns(b_scratch))
                            }
                            None => None,
                        };
                    }
                    let a_rows = rows_of_a.block(inner, rows.clone()).columns(a_scratch);
                    for i in 0..rows.len() {
                        for j in 0..cols.len() {
                            let words = &mut states[(i * width + j) * words..][..words];
                            if let (Some(end), Some(b)) = (end, b_columns) {
                                let (row, x) = (a_rows.flatten(), b.flatten());
                                blocks::add_row(
                                    words,
                                    product.fold,
                                    row.dense_column(i),
                                    x.dense_column(j),
                                    end,
                                );
                                continue;
                            }
                            let reduction = match b_columns {
                                Some(b) => {
                                    Reduction::binary(Operation::Dot, a_rows.column(i), b.column(j))
                                }
                                None => Reduction::unary(Operation::Sum, a_rows.column(i)),
                            };
                            StateMut { form, words }.add::<T>(reduction, false);
                        }
                    }
                }
                for i in 0..rows.len() {
                    for j in 0..cols.len() {
                        let state = &mut states[(i * width + j) * words..][..words];
                        output.finish(rows.start + i, cols.start + j, state, product.fold);
                        state.fill(<T::Part>::ORIGIN);
                    }
                }
            }
        }
    });
}
