//! The output of a product: adding its old elements to their totals, and writing the results.

#![allow(unsafe_code)]

use super::plane::Plane;
use crate::exact::ball::Ball;
use crate::exact::job::Sink;
use crate::exact::request::Numbers;
use crate::exact::statistic::{Sum, Totals};
use crate::exact::total::Total;

/// What becomes of the old output. Unless it is overwritten, it is one more term of each sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Update {
    /// C ← A·B.
    #[default]
    Overwrite,
    /// C ← C + A·B.
    Add,
    /// C ← C − A·B.
    Subtract,
}

/// A matrix or a vector of numbers that can be written.
#[derive(Debug)]
pub struct NumbersMut<'a>(pub(crate) Numbers<'a>);

impl<'a> NumbersMut<'a> {
    /// # Safety
    ///
    /// The numbers must be writable and must not overlap, and nothing else may use them during
    /// `'a`. They must be initialised, even if they are to be overwritten.
    #[inline]
    #[must_use]
    pub unsafe fn new(numbers: Numbers<'a>) -> Self {
        Self(numbers)
    }

    /// Takes the totals of A·B, with each output known by its row-major index. The shape must
    /// have been checked.
    pub(crate) fn sink(&mut self, update: Update) -> Output<'_> {
        let parts = self.0.parts;
        Output {
            planes: [0, parts - 1].map(|part| Plane::new(&self.0, part)),
            parts,
            update,
        }
    }
}

/// Where the results go. Threads share it, but give it each element only once.
pub(crate) struct Output<'a> {
    planes: [Plane<'a>; 2],
    pub(super) parts: usize,
    update: Update,
}

impl Output<'_> {
    /// Writes one part of element (i, j), given its exact total in A·B.
    pub(super) fn write_total(&self, part: usize, [i, j]: [usize; 2], product: &Total) {
        let (plane, mut sum) = (&self.planes[part], Total::ZERO);
        let total = if self.update == Update::Overwrite {
            product
        } else {
            sum.merge(product, self.update == Update::Subtract);
            sum.add(plane.get(i, j));
            &sum
        };
        // SAFETY: the output is writable, and each element is given to one thread.
        unsafe { plane.set(i, j, total.round(plane.format)) };
    }

    /// The same part's result, if a ball around its total decides that.
    #[inline(always)]
    fn round(&self, part: usize, [i, j]: [usize; 2], product: Ball) -> Option<f64> {
        let plane = &self.planes[part];
        let ball = match self.update {
            Update::Overwrite => product,
            Update::Add => product.plus(Ball::exactly(plane.get(i, j))),
            Update::Subtract => product.negated().plus(Ball::exactly(plane.get(i, j))),
        };
        Sum::round(ball, plane.format)
    }

    #[inline(always)]
    fn place(&self, index: usize) -> [usize; 2] {
        match self.planes[0].shape[1] {
            1 => [index, 0],
            cols => [index / cols, index % cols],
        }
    }
}

impl Sink for Output<'_> {
    #[inline(always)]
    fn quick(&self, index: usize, totals: &Totals<Ball>) -> bool {
        // The exact pass needs the old value of both parts, so neither is written before then.
        let (at, mut results) = (self.place(index), [0.0; 2]);
        for (part, result) in results[..self.parts].iter_mut().enumerate() {
            match self.round(part, at, totals.sums[part]) {
                Some(x) => *result = x,
                None => return false,
            }
        }
        for (plane, x) in self.planes[..self.parts].iter().zip(results) {
            // SAFETY: as in `write_total`.
            unsafe { plane.set(at[0], at[1], x) };
        }
        true
    }

    fn exact(&self, index: usize, totals: &Totals<Total>) {
        for part in 0..self.parts {
            self.write_total(part, self.place(index), &totals.sums[part]);
        }
    }
}
