//! What is to be summed, and how views of any stride are read.

use core::ops::ControlFlow;

use crate::float::Float;
use crate::view::{Buffer, Vector};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Sum,
    Asum,
    Dot,
}

/// An operation and its operands. Those with one operand have it twice.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a, R> {
    pub(super) operation: Operation,
    x: Vector<'a, R>,
    y: Vector<'a, R>,
}

impl<'a, R: Float> Operands<'a, R> {
    #[inline(always)]
    pub(super) fn sum(x: Vector<'a, R>) -> Self {
        let operation = Operation::Sum;
        Self { operation, x, y: x }
    }

    #[inline(always)]
    pub(super) fn asum(x: Vector<'a, R>) -> Self {
        let operation = Operation::Asum;
        Self { operation, x, y: x }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn dot(x: Vector<'a, R>, y: Vector<'a, R>) -> Self {
        assert!(
            x.len() == y.len(),
            "the vectors of a dot product differ in length: x has {} elements and y has {}",
            x.len(),
            y.len()
        );
        let operation = Operation::Dot;
        Self { operation, x, y }
    }

    pub(super) fn len(&self) -> usize {
        self.x.len()
    }

    pub(super) fn slice(&self, range: core::ops::Range<usize>) -> Self {
        Self {
            x: self.x.slice(range.clone()),
            y: self.y.slice(range),
            ..*self
        }
    }

    /// Gives `take` all the elements as pairs of equally long slices, until it has had enough.
    #[inline(always)]
    pub(super) fn read(&self, take: Take<'_, R>) -> ControlFlow<()> {
        match (self.x.as_slice(), self.y.as_slice()) {
            (Some(x), Some(y)) => take(x, y),
            _ => self.read_strided(take),
        }
    }

    #[inline(never)]
    fn read_strided(&self, take: Take<'_, R>) -> ControlFlow<()> {
        if let (Some(x), Some(y)) = (self.x.rev().as_slice(), self.y.rev().as_slice()) {
            return take(x, y);
        }
        let (mut x_buffer, mut y_buffer) = (Buffer::new(), Buffer::new());
        let capacity = Buffer::capacity::<R>();
        for start in (0..self.len()).step_by(capacity) {
            let piece = self.slice(start..start + capacity.min(self.len() - start));
            let x = x_buffer.gather(piece.x);
            match self.operation {
                Operation::Dot => take(x, y_buffer.gather(piece.y))?,
                Operation::Sum | Operation::Asum => take(x, x)?,
            }
        }
        ControlFlow::Continue(())
    }
}

type Take<'a, R> = &'a mut dyn FnMut(&[R], &[R]) -> ControlFlow<()>;
