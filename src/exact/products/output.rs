//! The output of a product: adding its old elements to their totals, and writing the results.

#![allow(unsafe_code)]

use crate::exact::ball::Ball;
use crate::exact::ball::probe;
use crate::exact::reduce::job::Sink;
use crate::exact::reduce::results::count_exact_output;
use crate::exact::request::Numbers;
use crate::exact::request::statistic::{Sum, Totals};
use crate::exact::total::Total;
use crate::walk::Plane;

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
        let target = |part| Target {
            plane: Plane::new(self.0.operand(), part),
            update,
        };
        Output {
            targets: [0, parts - 1].map(target),
            parts,
        }
    }
}

/// Where the results go. Threads share it, but give it each element only once.
pub(crate) struct Output<'a> {
    targets: [Target<'a>; 2],
    parts: usize,
}

impl<'a> Output<'a> {
    /// The real parts, and any imaginary ones.
    pub(crate) fn targets(&self) -> &[Target<'a>] {
        &self.targets[..self.parts]
    }

    #[inline(always)]
    fn place(&self, index: usize) -> [usize; 2] {
        match self.targets[0].plane.shape[1] {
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
        for (part, target) in self.targets().iter().enumerate() {
            match target.round(at, totals.sums[part]) {
                Some(x) => results[part] = x,
                None => return false,
            }
        }
        self.targets()
            .iter()
            .zip(results)
            .for_each(|(target, x)| target.set(at, x));
        true
    }

    fn exact(&self, index: usize, totals: &Totals<Total>) {
        for (target, total) in self.targets().iter().zip(&totals.sums) {
            target.write_total(self.place(index), total);
        }
    }
}

/// One part of the output. No two threads may use the same element.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) plane: Plane<'a>,
    pub(crate) update: Update,
}

impl Update {
    /// A ball around the new output, given one around A·B.
    #[inline(always)]
    pub(crate) fn apply(self, product: Ball, old: impl FnOnce() -> f64) -> Ball {
        match self {
            Self::Overwrite => product,
            Self::Add => product.plus(Ball::exactly(old())),
            Self::Subtract => product.negated().plus(Ball::exactly(old())),
        }
    }
}

impl Target<'_> {
    pub(crate) fn t(self) -> Self {
        Self {
            plane: self.plane.t(),
            ..self
        }
    }

    /// Writes a result that has been rounded.
    #[inline(always)]
    pub(crate) fn set(&self, [i, j]: [usize; 2], x: f64) {
        // SAFETY: the plane is that of a `NumbersMut`, and each element is given to one thread.
        unsafe { self.plane.set(i, j, x) };
    }

    /// Writes results that have been rounded, and are not NaN, from `at` down.
    pub(crate) fn store(&self, at: [usize; 2], results: &[f64]) {
        // SAFETY: as above.
        unsafe { self.plane.store(at, results) };
    }

    /// The result at (i, j), if a ball around that element of A·B decides it.
    #[inline(always)]
    fn round(&self, [i, j]: [usize; 2], product: Ball) -> Option<f64> {
        if probe::is_on() {
            probe::record(Some((self.plane.address(i, j).addr(), product)));
            return None;
        }
        Sum::round(
            self.update.apply(product, || self.plane.get(i, j)),
            self.plane.format,
        )
    }

    /// Writes that result if there is one, and says whether there was.
    #[inline(never)]
    pub(crate) fn write_ball(&self, at: [usize; 2], product: Ball) -> bool {
        self.round(at, product).map(|x| self.set(at, x)).is_some()
    }

    /// Writes the result at (i, j), given that element of A·B exactly.
    #[inline(never)]
    pub(crate) fn write_total(&self, [i, j]: [usize; 2], product: &Total) {
        count_exact_output();
        let mut sum = Total::ZERO;
        let total = if self.update == Update::Overwrite {
            product
        } else {
            sum.merge(product, self.update == Update::Subtract);
            sum.add(self.plane.get(i, j));
            &sum
        };
        self.set([i, j], total.round(self.plane.format));
    }
}
