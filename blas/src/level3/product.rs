//! gemm, gemmtr, symm, hemm, and the updates of rank k and 2k.

use super::driver::{Driver, Outputs};
use super::{SMALL_WORK, WORK_A_THREAD, work};
use crate::kernel::epilogue::Epilogue;
use crate::kernel::pack::Panels;
use crate::kernel::tile::{SUM, vectors, width};
use crate::level1::scale_output;
use crate::level2::{self, Operand};
use crate::number::{Machine, Number};
use crate::system::scratch::Scratch;
use crate::system::threads;
use crate::view::{Band, Matrix, Shape, Span};

/// C = α·A·B + β·C, for the elements of C in a band, which is all of it or a triangle.
#[derive(Clone, Copy)]
pub(crate) struct Product<T> {
    pub(crate) a: Matrix<T>,
    pub(crate) b: Matrix<T>,
    pub(crate) c: Matrix<T>,
    pub(crate) band: Band,
    /// m, n and k.
    pub(crate) dimensions: [usize; 3],
    pub(crate) epilogue: Epilogue<T>,
}

impl<T: Number> Product<T> {
    /// Cᵀ = Bᵀ·Aᵀ, which has the same bits.
    fn transposed(&self) -> Self {
        let [m, n, k] = self.dimensions;
        Self {
            a: self.b.transposed(),
            b: self.a.transposed(),
            c: self.c.transposed(),
            band: self.band.transposed(),
            dimensions: [n, m, k],
            epilogue: self.epilogue,
        }
    }

    pub(crate) unsafe fn run(&self) {
        if self.c.row_step != 1 {
            return self.transposed().run();
        }
        let (machine, [m, n, k]) = (Machine::current(), self.dimensions);
        if m == 0 || n == 0 {
            return;
        } else if k == 0 || self.epilogue.alpha == T::ZERO {
            for j in 0..n {
                let rows = self.band.rows_of(j, &(0..m));
                scale_output(machine, self.epilogue.beta, self.c.column(j), rows);
            }
            return;
        } else if n == 1 && self.run_as_gemv() || m == 1 && self.transposed().run_as_gemv() {
            return;
        }
        let work = work::<T>(self.dimensions) / if self.band == Band::ALL { 1 } else { 2 };
        let is_large = work > SMALL_WORK;
        let threads = threads::worth(work, WORK_A_THREAD);
        if threads == 1 {
            return self.run_part(machine, is_large, 0..m, 0..n);
        }
        let grid = Grid::new(self, machine, threads);
        threads::share(threads, grid.parts[0] * grid.parts[1], &|index| {
            let (rows, columns) = grid.part(index);
            if !rows.is_empty() && !columns.is_empty() {
                self.run_part(machine, is_large, rows, columns);
            }
        });
    }

    /// Runs a product of one column, if level 2 has its kind.
    unsafe fn run_as_gemv(&self) -> bool {
        let ([m, _, k], Self { a, b, c, .. }) = (self.dimensions, self);
        let has_it = a.shape == Shape::General && b.shape == Shape::General && !b.conj;
        if has_it {
            level2::multiply(
                &Operand::of(a),
                [m, k],
                self.epilogue,
                b.column(0),
                c.column(0),
            );
        }
        has_it
    }

    unsafe fn run_part(&self, machine: Machine, is_large: bool, rows: Span, columns: Span) {
        Scratch::with(is_large, &|scratch| {
            let (driver, k) = (Driver { machine, scratch }, self.dimensions[2]);
            let height = driver.height::<T>(rows.len(), k);
            let outputs = Outputs {
                c: Panels::in_place(&self.c, rows.start, columns.start, height),
                rows: rows.clone(),
                columns: columns.clone(),
                band: self.band,
            };
            driver.multiply::<T, SUM>([&self.a, &self.b], &(0..k), &outputs, self.epilogue);
        });
    }
}

/// The outputs, cut into a rectangle for each thread. The threads share nothing, and never wait.
struct Grid {
    len: [usize; 2],
    parts: [usize; 2],
    /// A tile's rows and columns, at most.
    unit: [usize; 2],
    band: Band,
}

impl Grid {
    fn new<T: Number>(product: &Product<T>, machine: Machine, threads: usize) -> Self {
        let ([m, n, _], band) = (product.dimensions, product.band);
        let many = machine.many_registers();
        let unit = [vectors(many) * machine.lanes::<T>(), width::<T>(many, SUM)];
        // A thread's time goes on its tiles, and on fetching its rows of A and its columns of B.
        let cost = |&[down, across]: &[usize; 2]| {
            let rows = m.div_ceil(unit[0]).div_ceil(down) * unit[0];
            let columns = n.div_ceil(unit[1]).div_ceil(across) * unit[1];
            rows * columns + 8 * (rows + columns)
        };
        let most_down = if band == Band::ALL { threads } else { 1 };
        let grids = (1..=most_down).map(|down| [down, threads / down]);
        Self {
            len: [m, n],
            parts: grids.min_by_key(cost).unwrap_or([1, 1]),
            unit,
            band,
        }
    }

    fn part(&self, index: usize) -> (Span, Span) {
        let ([m, n], [down, across]) = (self.len, self.parts);
        if self.band == Band::ALL {
            return (
                threads::part(m, self.unit[0], down, index % down),
                threads::part(n, self.unit[1], across, index / down),
            );
        }
        // The first j columns of an upper triangle hold (j/n)² of it.
        let edge = |index: usize| {
            let j = (index as f64 / across as f64).sqrt() * n as f64;
            (j as usize).next_multiple_of(self.unit[1]).min(n)
        };
        let (start, end) = (edge(index), edge(index + 1));
        match self.band == Band::triangle(true) {
            true => (n - end..n, n - end..n - start),
            false => (0..end, start..end),
        }
    }
}
