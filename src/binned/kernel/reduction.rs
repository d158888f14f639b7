//! The level-1 reductions, on views of any stride.

use core::ops::Range;

use num_complex::Complex;

use super::terms::{Abs, ComplexProduct, Plain, RealProduct};
use super::{blocks, unoptimised};
use crate::accumulator::form::{Form, StateMut};
use crate::float::{Element, Family, Float, MAX_LEVELS};
use crate::threads::{Claims, Plan, is_short};
use crate::view::Matrix;
use crate::walk::{Operation, Reduction};

type Words<T> = [<T as Element>::Part];

/// The functions for one element type. Calling through a static table keeps them from being
/// compiled again in each user's crate.
struct Entries<T: Element> {
    slices: AddSlices<T>,
    walk: fn(Form, &mut Words<T>, &Reduction<'_>, bool),
}

type AddSlices<T> = fn(Form, &mut Words<T>, Operation, &[T], &[T]);

impl<T: Element> Entries<T> {
    const ALL: Self = Self {
        slices: add_slices,
        walk: add_walk::<T>,
    };

    #[inline(always)]
    fn get() -> &'static Self {
        struct Tables;
        impl Family for Tables {
            type Of<T: Element> = &'static Entries<T>;
        }
        static F32: Entries<f32> = Entries::ALL;
        static F64: Entries<f64> = Entries::ALL;
        static C32: Entries<Complex<f32>> = Entries::ALL;
        static C64: Entries<Complex<f64>> = Entries::ALL;
        T::select::<Tables>(&F32, &F64, &C32, &C64)
    }
}

impl<R: Float> StateMut<'_, R> {
    /// Adds the terms of a reduction of `T` to a binned state of the kind that it goes into, on
    /// rayon's threads if `parallel` and there are enough.
    #[inline(always)]
    pub(crate) fn add<T: Element<Part = R>>(self, reduction: Reduction<'_>, parallel: bool) {
        let (Self { form, words }, entries) = (self, Entries::<T>::get());
        match reduction.as_slices() {
            Some((x, y)) if !parallel || is_short(x.len(), size_of::<T>()) => {
                (entries.slices)(form, words, reduction.operation, x, y);
            }
            // The copy keeps the other arm from storing the reduction.
            _ => (entries.walk)(form, words, &{ reduction }, parallel),
        }
    }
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

fn add_walk<T: Element>(
    form: Form,
    words: &mut Words<T>,
    reduction: &Reduction<'_>,
    parallel: bool,
) {
    let add = |words: &mut Words<T>, range: Range<usize>| {
        let operation = reduction.operation;
        let mut take = |matrices| add_columns(form, words, operation, matrices);
        if unoptimised::IN_USE || !reduction.read_columns::<T>(range.clone(), &mut take) {
            reduction.read::<T>(range, &mut |x, y| add_slices(form, words, operation, x, y));
        }
    };
    let Some(plan) = Plan::new(parallel, reduction.len(), size_of::<T>()) else {
        return add(words, 0..reduction.len());
    };
    let len = words.len();
    let work = |claims: Claims<'_>| {
        let mut part = [T::Part::ZERO; 4 * MAX_LEVELS];
        claims.for_each(|range| add(&mut part[..len], range));
        part
    };
    plan.fold(work, |part| form.merge_words(words, &part[..len]));
}

fn add_columns<T: Element>(
    form: Form,
    words: &mut Words<T>,
    operation: Operation,
    matrices: [Matrix<'_, T>; 2],
) {
    let (both, fold) = (matrices.map(Matrix::flatten), form.fold.into());
    let conjugate = operation == Operation::Dotc;
    match operation {
        Operation::Sum if T::PARTS == 1 => blocks::add_columns(words, fold, Plain::<false>, both),
        Operation::Sum => blocks::add_columns(words, fold, Plain::<true>, both),
        Operation::Asum => blocks::add_columns(words, fold, Abs, both),
        Operation::Squares => blocks::add_squares_of_columns(words, fold, both[0]),
        Operation::Dot | Operation::Dotc if T::PARTS == 1 => {
            blocks::add_columns(words, fold, RealProduct, both)
        }
        Operation::Dot | Operation::Dotc => {
            blocks::add_columns(words, fold, ComplexProduct { conjugate }, both)
        }
    }
}

fn add_slices<T: Element>(
    form: Form,
    words: &mut Words<T>,
    operation: Operation,
    x: &[T],
    y: &[T],
) {
    let (x, y) = (T::flatten(x), T::flatten(y));
    let fold = form.fold.into();
    if const { unoptimised::IN_USE } && unoptimised::add::<T>(words, fold, operation, [x, y]) {
        return;
    }
    let conjugate = operation == Operation::Dotc;
    match operation {
        Operation::Sum if T::PARTS == 1 => blocks::add(words, fold, Plain::<false>, x, x),
        Operation::Sum => blocks::add(words, fold, Plain::<true>, x, x),
        Operation::Asum => blocks::add(words, fold, Abs, x, x),
        Operation::Squares => blocks::add_squares(words, fold, x),
        Operation::Dot | Operation::Dotc if T::PARTS == 1 => {
            blocks::add(words, fold, RealProduct, x, y)
        }
        Operation::Dot | Operation::Dotc => {
            blocks::add(words, fold, ComplexProduct { conjugate }, x, y)
        }
    }
}
