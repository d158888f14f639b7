//! ger, syr, her, and their rank-2 and packed kin.

use super::BYTES_A_THREAD;
use crate::kernel::rank::{Outer, Update};
use crate::level1::scale_output;
use crate::number::{Machine, Number};
use crate::system::scratch::Stack;
use crate::system::threads;
use crate::view::{Band, Columns, Span, Vector, pieces};

/// So much of an x that has gaps or a scale is copied at a time.
const PIECE_BYTES: usize = 1 << 13;

/// Adds each of the products to the stored elements of an m × n matrix. `conj` is for every x, and
/// for every y.
pub(crate) unsafe fn update<T: Number, const RANK: usize>(
    a: Columns<T>,
    [m, n]: [usize; 2],
    products: [Outer<T>; RANK],
    conj: [bool; 2],
) {
    let machine = Machine::current();
    let is_copied = products
        .iter()
        .any(|product| product.x.step != 1 || product.scales[0] != T::Real::ONE);
    let work = |columns: Span| {
        let mut stacks = [const { Stack::<PIECE_BYTES>::new() }; RANK];
        let at_a_time = if is_copied {
            PIECE_BYTES / size_of::<T>()
        } else {
            m
        };
        for rows in pieces(&a.band.rows_of_any(&columns, &(0..m)), at_a_time) {
            let mut products = products;
            for r in 0..if is_copied { RANK } else { 0 } {
                let copy = Vector::placed(rows.start, stacks[r].start());
                products[r].x.copy_to(copy, &rows);
                scale_output(machine, T::real(products[r].scales[0]), copy, rows.clone());
                products[r].x = copy;
            }
            machine.run(&Update {
                a,
                products,
                conj,
                columns: a.band.transposed().rows_of_any(&rows, &columns),
                rows,
            });
        }
    };
    let threads = threads::worth(m * n * size_of::<T>(), BYTES_A_THREAD).min(n);
    if threads == 1 {
        return work(0..n);
    }
    // A triangle's parts are unequal, so there are more of them.
    let parts = n.min(if a.band == Band::ALL {
        threads
    } else {
        8 * threads
    });
    threads::share(threads, parts, &|index| {
        work(threads::part(n, 1, parts, index))
    });
}
