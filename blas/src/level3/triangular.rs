//! trmm and trsm.
//!
//! Both are written for a triangle T on the right of X. One on the left is the transpose of that.
//! The rows of X are then independent, so they are the lanes, and threads share them out. Results
//! are made in packed panels, a *run* of columns at a time, and then replace their operands.

use super::driver::{CACHED_BYTES, Driver, Outputs, run_length};
use super::{SMALL_WORK, WORK_A_THREAD, work};
use crate::kernel::epilogue::Epilogue;
use crate::kernel::pack::{Panels, Unpack};
use crate::kernel::tile::{Block, SUBTRACT, SUM, Substitute, TRIANGLE, vectors};
use crate::level1::scale_output;
use crate::level2::{self, Operand};
use crate::number::{BLOCK, Machine, Number};
use crate::system::scratch::Scratch;
use crate::system::threads;
use crate::view::{Band, Matrix, Shape, Span, pieces};

/// An X of m rows and n columns, and a triangle of order n.
#[derive(Clone, Copy)]
pub(crate) struct Triangular<T> {
    pub(crate) x: Matrix<T>,
    pub(crate) triangle: Matrix<T>,
    pub(crate) dimensions: [usize; 2],
    pub(crate) alpha: T,
}

impl<T: Number> Triangular<T> {
    /// X = α·X·T.
    pub(crate) unsafe fn multiply(&self) {
        let [m, n] = self.dimensions;
        if m == 0 || n == 0 {
        } else if self.alpha == T::ZERO {
            self.scale(0..m);
        } else if m == 1 && self.alpha == T::ONE {
            let triangle = Operand::of(&self.triangle.transposed());
            level2::multiply_in_place(&triangle, n, self.x.transposed().column(0));
        } else {
            self.share(Self::multiply_rows);
        }
    }

    /// Replaces X with the solution of Y·T = α·X.
    pub(crate) unsafe fn solve(&self) {
        let [m, n] = self.dimensions;
        if m == 0 || n == 0 {
        } else if self.alpha == T::ZERO {
            self.scale(0..m);
        } else if m == 1 {
            self.scale(0..1);
            let triangle = Operand::of(&self.triangle.transposed());
            level2::solve(&triangle, n, self.x.transposed().column(0));
        } else if self.is_lower() {
            // From its last element backwards, a lower triangle is an upper one.
            let reversed = self.triangle.columns_reversed(n).transposed();
            let reversed = reversed.columns_reversed(n).transposed();
            let upper = Self {
                x: self.x.columns_reversed(n),
                triangle: reversed.with_shape(self.triangle.shape.transposed()),
                ..*self
            };
            upper.share(Self::solve_rows);
        } else {
            self.share(Self::solve_rows);
        }
    }

    fn is_lower(&self) -> bool {
        matches!(self.triangle.shape, Shape::Triangular { lower: true, .. })
    }

    unsafe fn scale(&self, rows: Span) {
        if self.alpha == T::ONE {
            return;
        }
        let (machine, n) = (Machine::current(), self.dimensions[1]);
        let (x, lines, span) = match self.x.row_step {
            1 => (self.x, 0..n, rows),
            _ if self.x.column_step < 0 => (self.x.columns_reversed(n).transposed(), rows, 0..n),
            _ => (self.x.transposed(), rows, 0..n),
        };
        lines.for_each(|j| scale_output(machine, self.alpha, x.column(j), span.clone()));
    }

    /// Calls `slab` for as many rows as the scratch holds, with a panel's height and a run's length.
    unsafe fn share(&self, slab: unsafe fn(&Self, Driver<'_>, Span, [usize; 2])) {
        let (machine, [m, n]) = (Machine::current(), self.dimensions);
        let work = work::<T>([m, n, n]) / 2;
        let threads = threads::worth(work, WORK_A_THREAD);
        let tile = vectors(machine.many_registers()) * machine.lanes::<T>();
        threads::split(threads, m, tile, &|rows| {
            Scratch::with(work > SMALL_WORK, &|scratch| {
                let driver = Driver { machine, scratch };
                // A run divides a block, and its corner of T fits the scratch.
                let mut run = BLOCK;
                while run * run > scratch.b.capacity::<T>() {
                    run /= 2;
                }
                let (height, room) = (driver.height::<T>(rows.len(), n), scratch.c.capacity::<T>());
                for rows in pieces(&rows, run_length(rows.len(), height, run.min(n), room)) {
                    slab(self, driver, rows, [height, run]);
                }
            });
        });
    }

    unsafe fn multiply_rows(&self, driver: Driver<'_>, rows: Span, [height, run]: [usize; 2]) {
        let (n, is_lower) = (self.dimensions[1], self.is_lower());
        let rectangle = self.triangle.with_shape(Shape::General);
        let runs = n.div_ceil(run);
        for index in 0..runs {
            // A column of an upper triangle needs those of X before it, so they are replaced last.
            let start = run * if is_lower { index } else { runs - 1 - index };
            let columns = start..n.min(start + run);
            let outputs = Outputs {
                c: Panels::packed(driver.scratch.c.start(), height, columns.len()),
                rows: rows.clone(),
                columns: columns.clone(),
                band: Band::ALL,
            };
            let block = start / BLOCK * BLOCK..n.min((start / BLOCK + 1) * BLOCK);
            let (before, corner, after) = match is_lower {
                true => (0..0, start..block.end, block.end..n),
                false => (0..block.start, block.start..columns.end, 0..0),
            };
            let mut epilogue = Epilogue {
                alpha: self.alpha,
                beta: T::ZERO,
            };
            if !before.is_empty() {
                driver.multiply::<T, SUM>([&self.x, &rectangle], &before, &outputs, epilogue);
                epilogue.beta = T::ONE;
            }
            driver.multiply::<T, TRIANGLE>([&self.x, &self.triangle], &corner, &outputs, epilogue);
            if !after.is_empty() {
                epilogue.beta = T::ONE;
                driver.multiply::<T, SUM>([&self.x, &rectangle], &after, &outputs, epilogue);
            }
            self.unpack(driver, outputs.c, &rows, &columns);
        }
    }

    /// For an upper triangle.
    unsafe fn solve_rows(&self, driver: Driver<'_>, rows: Span, [height, run]: [usize; 2]) {
        self.scale(rows.clone());
        let (rectangle, unused) = (
            self.triangle.with_shape(Shape::General),
            Epilogue::adding(T::ONE),
        );
        for columns in pieces(&(0..self.dimensions[1]), run) {
            let outputs = Outputs {
                c: driver.pack(&self.x, [&rows, &columns], height, driver.scratch.c),
                rows: rows.clone(),
                columns: columns.clone(),
                band: Band::ALL,
            };
            if columns.start > 0 {
                let solved = 0..columns.start;
                driver.multiply::<T, SUBTRACT>([&self.x, &rectangle], &solved, &outputs, unused);
            }
            let width = driver.width::<T>(SUBTRACT);
            let corner = driver.right_panels(&self.triangle, [&columns, &columns], width);
            let (mut x, cached) = (outputs.c, CACHED_BYTES / size_of::<T>());
            for rows in pieces(&rows, run_length(rows.len(), height, columns.len(), cached)) {
                self.solve_corner(driver, x, corner, [rows.len(), columns.len()]);
                self.unpack(driver, x, &rows, &columns);
                x = x.after(rows.len() / height, 0);
            }
        }
    }

    /// Solves in packed panels, a tile's width of unknowns at a time.
    unsafe fn solve_corner(
        &self,
        Driver { machine, .. }: Driver<'_>,
        x: Panels<T>,
        corner: Panels<T>,
        [rows, order]: [usize; 2],
    ) {
        let (shape, panels) = (self.triangle.shape, rows / x.height);
        for (strip, unknowns) in pieces(&(0..order), corner.height).enumerate() {
            let mut block = Block {
                a: x,
                b: corner.after(strip, 0),
                c: x.after(0, unknowns.start),
                rows: 0..rows,
                columns: unknowns.clone(),
                terms: 0..unknowns.start,
                b_shape: Shape::General,
                band: Band::ALL,
                epilogue: Epilogue::adding(T::ONE),
            };
            if strip > 0
                && !block
                    .run_whole_panels::<SUBTRACT>(machine, panels)
                    .is_empty()
            {
                block.run::<SUBTRACT>(machine);
            }
            machine.run(&Substitute {
                x: x.after(0, unknowns.start),
                rows,
                unknowns: unknowns.len(),
                triangle: corner.after(strip, unknowns.start),
                unit: matches!(shape, Shape::Triangular { unit: true, .. }),
            });
        }
    }

    unsafe fn unpack(&self, driver: Driver<'_>, from: Panels<T>, rows: &Span, columns: &Span) {
        driver.machine.run(&Unpack {
            from,
            to: &self.x,
            rows: rows.clone(),
            columns: columns.clone(),
        });
    }
}
