//! The loops around the microkernel, on one thread.
//!
//! ```text
//! for each run of columns whose part of B fits the scratch:
//!     for each block of terms:         pack B, unless it can be read where it is
//!         for each run of rows:        pack A, which then stays in the second-level cache
//!             for each tile: the microkernel
//! ```
//!
//! Only the blocks of terms show in the bits. All other sizes follow the scratch that there is.

use crate::kernel::epilogue::Epilogue;
use crate::kernel::pack::{Pack, Panels};
use crate::kernel::tile::{Block, Mode, SUBTRACT, vectors, width};
use crate::number::{BLOCK, Machine, Number};
use crate::system::scratch::{Region, Scratch};
use crate::view::{Band, Matrix, Shape, Span, blocks, pieces};

/// The part of the second-level cache for a packed A.
pub(super) const CACHED_BYTES: usize = 192 << 10;

/// An operand of this size stays in the first-level cache, and so gains nothing from packing.
const NEAR_BYTES: usize = 1 << 14;

#[derive(Clone, Copy)]
pub(super) struct Driver<'a> {
    pub(super) machine: Machine,
    pub(super) scratch: &'a Scratch,
}

/// Where a product goes. The panels start at the first of these rows and columns.
pub(super) struct Outputs<T> {
    pub(super) c: Panels<T>,
    pub(super) rows: Span,
    pub(super) columns: Span,
    pub(super) band: Band,
}

impl Driver<'_> {
    /// The rows in a panel of A.
    #[inline(always)]
    pub(super) fn height<T>(self, rows: usize, terms: usize) -> usize {
        let lanes = self.machine.lanes::<T>();
        let mut height = vectors(self.machine.many_registers()) * lanes;
        let room = self.scratch.a.capacity::<T>();
        while height - lanes >= rows || height * terms.min(BLOCK) > room {
            height -= lanes;
        }
        height
    }

    #[inline(always)]
    pub(super) fn width<T: Number>(self, mode: Mode) -> usize {
        width::<T>(self.machine.many_registers(), mode)
    }

    #[inline(always)]
    pub(super) unsafe fn pack<T: Number>(
        self,
        from: &Matrix<T>,
        [rows, columns]: [&Span; 2],
        height: usize,
        region: Region,
    ) -> Panels<T> {
        debug_assert!(
            rows.len().next_multiple_of(height) * columns.len() <= region.capacity::<T>()
        );
        let to = Panels::packed(region.start(), height, columns.len());
        self.machine.run(&Pack {
            from,
            rows: rows.clone(),
            columns: columns.clone(),
            to,
        });
        to
    }

    /// The panels of B's transpose.
    #[inline(always)]
    pub(super) unsafe fn right_panels<T: Number>(
        self,
        b: &Matrix<T>,
        [terms, columns]: [&Span; 2],
        width: usize,
    ) -> Panels<T> {
        if is_read_in_place(b, terms.len() * columns.len()) {
            return Panels::in_place(&b.transposed(), columns.start, terms.start, width);
        }
        let height = self.packed_depth::<T>(terms.len());
        let packed = Matrix::column_major(self.scratch.b.start(), height as isize);
        debug_assert!(height * columns.len() <= self.scratch.b.capacity::<T>());
        // A transposition writes a little to each column in turn, so they are taken a few at a time.
        for some in pieces(columns, if terms.len() > 64 { 32 } else { 128 }) {
            let to = Panels::packed(packed.at(0, some.start - columns.start), height, some.len());
            self.machine.run(&Pack {
                from: b,
                rows: terms.clone(),
                columns: some,
                to,
            });
        }
        Panels::in_place(&packed.transposed(), 0, 0, width)
    }

    /// The length of a packed column of B: whole vectors.
    #[inline(always)]
    fn packed_depth<T>(self, terms: usize) -> usize {
        let lanes = self.machine.lanes::<T>();
        (terms + lanes - 1) & !(lanes - 1)
    }

    /// Gives the outputs these terms of A·B, of which there must be some.
    pub(super) unsafe fn multiply<T: Number, const MODE: Mode>(
        self,
        [a, b]: [&Matrix<T>; 2],
        terms: &Span,
        outputs: &Outputs<T>,
        epilogue: Epilogue<T>,
    ) {
        let (height, width) = (outputs.c.height, self.width::<T>(MODE));
        // A solve has no blocks, so this is free to keep a complex panel of B as small as a real one.
        let block = if MODE == SUBTRACT {
            BLOCK / T::PARTS
        } else {
            BLOCK
        };
        let depth = terms.len().min(block);
        let most_columns = match is_read_in_place(b, depth * outputs.columns.len()) {
            true => usize::MAX,
            false => run_length(
                outputs.columns.len(),
                width,
                self.packed_depth::<T>(depth),
                self.scratch.b.capacity::<T>(),
            ),
        };
        let cached = (CACHED_BYTES / size_of::<T>()).min(self.scratch.a.capacity::<T>());
        let most_rows = run_length(outputs.rows.len(), height, depth, cached);
        for columns in pieces(&outputs.columns, most_columns) {
            let mut epilogue = epilogue;
            for terms in blocks(terms, block) {
                let right = self.right_panels(b, [&terms, &columns], width);
                let mut c = outputs.c.after(0, columns.start - outputs.columns.start);
                for rows in pieces(&outputs.rows, most_rows) {
                    let panels = rows.len() / height;
                    if !outputs.band.rows_of_any(&columns, &rows).is_empty() {
                        let block = Block {
                            a: Panels::in_place(a, rows.start, terms.start, height),
                            b: right,
                            c,
                            rows,
                            columns: columns.clone(),
                            terms: terms.clone(),
                            b_shape: b.shape,
                            band: outputs.band,
                            epilogue,
                        };
                        self.run_rows::<T, MODE>(a, block, panels);
                    }
                    c = c.after(panels, 0);
                }
                epilogue.beta = T::ONE;
            }
        }
    }

    /// Packs what the block needs of A, and runs it. It has so many whole panels.
    #[inline(always)]
    unsafe fn run_rows<T: Number, const MODE: Mode>(
        self,
        a: &Matrix<T>,
        mut block: Block<T>,
        panels: usize,
    ) {
        let (height, rows, terms) = (block.a.height, block.rows.clone(), block.terms.clone());
        let is_in_place = a.shape == Shape::General
            && a.row_step == 1
            && !a.conj
            && rows.len() * terms.len() * size_of::<T>() <= NEAR_BYTES;
        if !is_in_place {
            block.a = self.pack(a, [&rows, &terms], height, self.scratch.a);
        }
        let rest = block.run_whole_panels::<MODE>(self.machine, panels);
        if !rest.is_empty() {
            if is_in_place && rest.len() & (self.machine.lanes::<T>() - 1) != 0 {
                block.a = self.pack(a, [&rest, &terms], height, self.scratch.a);
            }
            block.run::<MODE>(self.machine);
        }
    }
}

/// The microkernel takes B one element at a time, so columns with no gaps are as good as a panel.
#[inline(always)]
fn is_read_in_place<T>(b: &Matrix<T>, elements: usize) -> bool {
    !b.conj
        && !matches!(b.shape, Shape::Symmetric { .. })
        && (b.row_step.abs() == 1 || elements * size_of::<T>() <= NEAR_BYTES)
}

/// How many of `len` lines to take at a time: whole panels of `unit` lines, in runs that are about
/// equal, and have `room` for `depth` elements of each line.
#[inline(always)]
pub(super) fn run_length(len: usize, unit: usize, depth: usize, room: usize) -> usize {
    if (len + unit) * depth <= room {
        return len;
    }
    let most = (room / (unit * depth)).max(1) * unit;
    len.div_ceil(len.div_ceil(most)).next_multiple_of(unit)
}
