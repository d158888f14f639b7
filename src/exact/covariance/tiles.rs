//! AᵀB for one slab of observations, by the kernel of dense products.

use alloc::vec::Vec;
use core::iter::zip;

use crate::exact::quick::lanes::LANES;
use crate::exact::quick::lines::{Lines, PACKED_LINES};
use crate::exact::quick::tile::{COLS, DEPTH, Tiles, level_ratio};
use crate::exact::request::Numbers;
use crate::simd::Isa;
use crate::view::{Matrix, NdView};
use crate::walk::Plane;

/// The most columns that A or B may have.
pub(super) const SIDE: usize = PACKED_LINES;

/// The distance between columns of levels, which keeps them from sharing their cache sets.
const STRIDE: usize = SIDE + LANES;

/// With no more columns than this on a side, dot products are quicker than tiles.
const FEW: usize = 6;

/// Whether A and B with so many columns are a product for tiles.
pub(super) fn suit(rows: usize, cols: usize) -> bool {
    rows.min(cols) > FEW && rows.max(cols) <= SIDE
}

/// A and B, scanned and packed.
pub(super) struct Packed<'a> {
    pub(super) lines: [Lines<'a>; 2],
    /// The columns of A, those of B, and the rows of both.
    shape: [usize; 3],
    is_symmetric: bool,
    isa: Isa,
}

/// Lends `work` A and B, of [`DEPTH`] rows at most, and room for their levels. With no B, that is A.
pub(super) fn with_packed(
    (a, b): (Matrix<'_, f64>, Option<Matrix<'_, f64>>),
    scratch: &mut Vec<f64>,
    work: impl FnOnce(&Packed<'_>, &mut [f64]),
) {
    let (is_symmetric, b, isa) = (b.is_none(), b.unwrap_or(a), Isa::current());
    let (shape @ [rows, cols, depth], tall) =
        ([a.cols(), b.cols(), a.rows()], 2 * isa.lanes::<f64>());
    assert!(depth <= DEPTH && suit(rows, cols));
    let numbers = [a, b].map(|matrix| Numbers::from(NdView::from(matrix.t())));
    let planes = numbers
        .each_ref()
        .map(|numbers| [Plane::new(numbers.operand(), 0)]);
    let lens = [
        4 * COLS * STRIDE,
        Lines::fact_words(rows),
        Lines::fact_words(cols),
        rows.next_multiple_of(tall) * depth,
        cols.next_multiple_of(COLS) * depth,
    ];
    // The same memory serves slab after slab, and is not cleared.
    scratch.resize(scratch.len().max(lens.iter().sum::<usize>() + LANES), 0.0);
    let skip = scratch.as_ptr().align_offset(8 * LANES).min(LANES);
    let mut rest = &mut scratch[skip..];
    let [levels, row_facts, col_facts, of_a, of_b] =
        lens.map(|len| rest.split_off_mut(..len).expect("there is room for all"));
    let mut lines = [
        Lines::new(&planes[0], tall, of_a, row_facts),
        Lines::new(&planes[1], COLS, of_b, col_facts),
    ];
    // So few lines stay packed after their scan.
    for (lines, len) in zip(&mut lines, shape) {
        lines.scan_norms(0..len, &|| false);
        lines.scan_units(&|| false);
    }
    work(
        &Packed {
            lines,
            shape,
            is_symmetric,
            isa,
        },
        levels,
    );
}

impl Packed<'_> {
    /// The last place of the bound on the last level, as a fraction of the product of the norms.
    pub(super) fn unit(&self, levels: usize) -> f64 {
        (1..levels).fold(f64::EPSILON, |unit, _| unit * level_ratio(self.shape[2]))
    }

    /// Gives `take` the number of each column of the product, and its levels. Those of a symmetric
    /// one may end at the diagonal.
    pub(super) fn each_column<const LEVELS: usize>(
        &self,
        levels: &mut [f64],
        mut take: impl FnMut(usize, [&[f64]; LEVELS]),
    ) {
        let ([rows, cols, depth], [a, b]) = (self.shape, &self.lines);
        let (sums, tall) = (
            &mut levels[..LEVELS * COLS * STRIDE],
            2 * self.isa.lanes::<f64>(),
        );
        for first in (0..cols).step_by(COLS) {
            let len = if self.is_symmetric {
                rows.min(first + COLS)
            } else {
                rows
            };
            let tiles = Tiles {
                a: &a.packed[..len.next_multiple_of(tall) * depth],
                b: &b.packed[first * depth..][..COLS * depth],
                norms: [a.norms, &b.norms[first..]],
                bounds: None,
                ratio: level_ratio(depth),
                sums,
                stride: STRIDE,
                is_first: true,
            };
            tiles.add(self.isa, LEVELS);
            for (col, sums) in zip(first..cols, sums.chunks(LEVELS * STRIDE)) {
                take(
                    col,
                    core::array::from_fn(|level| &sums[level * STRIDE..][..len]),
                );
            }
        }
    }
}
