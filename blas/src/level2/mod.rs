//! Operations on a matrix and vectors. Full, banded and packed storage differ only in `Columns`.

mod product;
mod solve;
mod symmetric;
mod update;

pub(crate) use product::{multiply, multiply_in_place};
pub(crate) use solve::solve;
pub(crate) use symmetric::multiply_symmetric;
pub(crate) use update::update;

use crate::kernel::sweep::Diagonal;
use crate::view::{Band, Columns, Matrix, Shape};

/// Each thread gets at least so many bytes of the matrix.
const BYTES_A_THREAD: usize = 1 << 18;

/// A matrix as a routine uses it, which may be the transpose of the one that is stored.
#[derive(Clone, Copy)]
pub(crate) struct Operand<T> {
    pub(crate) stored: Columns<T>,
    /// Whether the one stored side is the lower, and its diagonal. A general matrix has neither.
    pub(crate) side: Option<(bool, Diagonal)>,
    pub(crate) transposed: bool,
    pub(crate) conj: bool,
}

impl<T: Copy> Operand<T> {
    /// A general or triangular matrix of level 3.
    pub(crate) fn of(a: &Matrix<T>) -> Self {
        let (band, side) = match a.shape {
            Shape::Triangular { lower, unit } => (Band::triangle(lower), Some((lower, unit))),
            _ => (Band::ALL, None),
        };
        let (stored, transposed) = Columns::of(a, band);
        Self {
            stored,
            side: side.map(|(lower, unit)| (lower != transposed, Diagonal::unit_if(unit))),
            transposed,
            conj: a.conj,
        }
    }

    /// Of the matrix as it is used.
    #[inline(always)]
    fn band(&self) -> Band {
        match self.transposed {
            true => self.stored.band.transposed(),
            false => self.stored.band,
        }
    }

    /// Whether it is used as a lower triangle.
    fn is_lower(&self) -> bool {
        self.side.is_some_and(|(lower, _)| lower != self.transposed)
    }
}
