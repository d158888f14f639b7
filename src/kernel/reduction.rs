//! The level-1 reductions, on views of any stride.

use super::blocks;
use super::terms::{Abs, ComplexProduct, Plain, Product};
use crate::float::{Element, Float, MAX_LEVELS};
use crate::view::{Buffer, Vector};

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Sum,
    Asum,
    Squares,
    Dot,
    Dotc,
}

/// An operation and its operands. Those with one operand have it twice.
#[derive(Clone, Copy)]
pub(crate) struct Reduction<'a, T> {
    operation: Operation,
    x: Vector<'a, T>,
    y: Vector<'a, T>,
}

impl<'a, T: Element> Reduction<'a, T> {
    #[inline(always)]
    pub(crate) fn sum(x: Vector<'a, T>) -> Self {
        Self {
            operation: Operation::Sum,
            x,
            y: x,
        }
    }

    /// Goes into a real state, whatever `T` is.
    #[inline(always)]
    pub(crate) fn asum(x: Vector<'a, T>) -> Self {
        Self {
            operation: Operation::Asum,
            x,
            y: x,
        }
    }

    /// Goes into a scaled sum of squares.
    #[inline(always)]
    pub(crate) fn squares(x: Vector<'a, T>) -> Self {
        Self {
            operation: Operation::Squares,
            x,
            y: x,
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn dot(x: Vector<'a, T>, y: Vector<'a, T>) -> Self {
        if x.len() != y.len() {
            lengths_differ(x.len(), y.len());
        }
        Self {
            operation: Operation::Dot,
            x,
            y,
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn dotc(x: Vector<'a, T>, y: Vector<'a, T>) -> Self {
        Self {
            operation: Operation::Dotc,
            ..Self::dot(x, y)
        }
    }

    /// Adds the terms to `words`, a state of the kind that the operation goes into.
    #[inline(always)]
    pub(crate) fn add_to(&self, words: &mut [T::Part]) {
        (super::entries::<T>().add)(words, self);
    }

    /// [`add_to`](Self::add_to), on rayon's threads if there are enough terms.
    #[cfg(feature = "rayon")]
    #[inline(always)]
    pub(crate) fn par_add_to(&self, words: &mut [T::Part]) {
        let entries = super::entries::<T>();
        let short = super::threads::is_short(self.x.len(), size_of::<T>());
        (if short { entries.add } else { entries.par_add })(words, self);
    }

    fn slice(&self, range: core::ops::Range<usize>) -> Self {
        Self {
            x: self.x.slice(range.clone()),
            y: self.y.slice(range),
            ..*self
        }
    }

    fn is_binary(&self) -> bool {
        matches!(self.operation, Operation::Dot | Operation::Dotc)
    }
}

#[cold]
#[track_caller]
fn lengths_differ(x: usize, y: usize) -> ! {
    panic!("the vectors of a dot product differ in length: x has {x} elements and y has {y}")
}

/// Lends `work` a state of `len` words with no terms, on the stack.
#[inline(always)]
pub(crate) fn with_empty_state<R: Float, O>(len: usize, work: impl FnOnce(&mut [R]) -> O) -> O {
    let (mut small, mut large);
    let words: &mut [R] = if len <= 16 {
        small = [R::ZERO; 16];
        &mut small
    } else {
        large = [R::ZERO; 4 * MAX_LEVELS];
        &mut large
    };
    work(&mut words[..len])
}

pub(super) fn add<T: Element>(words: &mut [T::Part], reduction: &Reduction<'_, T>) {
    match (reduction.x.as_slice(), reduction.y.as_slice()) {
        (Some(x), Some(y)) => add_slices(words, reduction.operation, x, y),
        _ => add_strided(words, reduction),
    }
}

#[inline(always)]
fn add_slices<T: Element>(words: &mut [T::Part], operation: Operation, x: &[T], y: &[T]) {
    let (x, y) = (T::flatten(x), T::flatten(y));
    let conjugate = operation == Operation::Dotc;
    match operation {
        Operation::Sum if T::PARTS == 1 => blocks::add(words, Plain::<false>, x, x),
        Operation::Sum => blocks::add(words, Plain::<true>, x, x),
        Operation::Asum => blocks::add(words, Abs, x, x),
        Operation::Squares => blocks::add_squares(words, x),
        Operation::Dot | Operation::Dotc if T::PARTS == 1 => blocks::add(words, Product, x, y),
        Operation::Dot | Operation::Dotc => blocks::add(words, ComplexProduct { conjugate }, x, y),
    }
}

#[inline(never)]
fn add_strided<T: Element>(words: &mut [T::Part], reduction: &Reduction<'_, T>) {
    let Reduction { operation, x, y } = *reduction;
    if x.stride() == -1 && y.stride() == -1 {
        // Order doesn't matter, so read forwards, in place.
        return add(
            words,
            &Reduction {
                operation,
                x: x.rev(),
                y: y.rev(),
            },
        );
    }
    let (mut x_buffer, mut y_buffer) = (Buffer::new(), Buffer::new());
    for start in (0..x.len()).step_by(Buffer::capacity::<T>()) {
        let piece = reduction.slice(start..start + (x.len() - start).min(Buffer::capacity::<T>()));
        let x = x_buffer.gather(piece.x);
        let y = if reduction.is_binary() {
            y_buffer.gather(piece.y)
        } else {
            x
        };
        add(
            words,
            &Reduction {
                operation,
                x: Vector::new(x),
                y: Vector::new(y),
            },
        );
    }
}

#[cfg(feature = "rayon")]
pub(super) fn par_add<T: Element>(words: &mut [T::Part], reduction: &Reduction<'_, T>) {
    use super::{merge, threads};

    let (len, size) = (reduction.x.len(), words.len());
    let Some(plan) = threads::Plan::new(len, size_of::<T>()) else {
        return add(words, reduction);
    };
    let total = std::sync::Mutex::new(words);
    plan.run(&|ranges| {
        with_empty_state(size, |local| {
            ranges.for_each(|range| add(local, &reduction.slice(range)));
            let total = &mut *threads::lock(&total);
            match reduction.operation {
                Operation::Squares => merge::merge_all_squares(total, local, size / 2),
                Operation::Asum => merge::merge_all::<T::Part>(total, local, size / 2),
                _ => merge::merge_all::<T>(total, local, size / (2 * T::PARTS)),
            }
        });
    });
}
