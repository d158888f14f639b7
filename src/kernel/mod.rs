//! Bulk operations on states, on the lanes of the current instruction set.
//!
//! From the inside out: `terms` says how words become terms, `sweep` is the one loop over them,
//! `deposit` and `survey` are what that loop feeds, `blocks` drives those over a slice, and
//! `reduction` takes users' views. `short` and `single` spare a few terms the loop's set-up. The
//! entries here are compiled once, in this crate.

mod blocks;
mod deposit;
pub(crate) mod matrix;
mod merge;
mod nudge;
mod reduction;
mod short;
mod single;
mod survey;
mod sweep;
mod terms;
#[cfg(feature = "rayon")]
pub(crate) mod threads;

use num_complex::Complex;

use crate::float::{Element, Family};
pub(crate) use merge::merge;
pub(crate) use reduction::{Reduction, with_empty_state};
pub(crate) use single::add;

type Words<T> = [<T as Element>::Part];

/// The entries for one element type. A state's fold is told by its length.
pub(crate) struct Entries<T: Element> {
    /// Adds the terms of a reduction to a state.
    pub(crate) add: fn(&mut Words<T>, &Reduction<'_, T>),
    #[cfg(feature = "rayon")]
    pub(crate) par_add: fn(&mut Words<T>, &Reduction<'_, T>),
    /// Merges each state of the second array into its counterpart in the first, given the fold.
    pub(crate) merge_all: fn(&mut Words<T>, &Words<T>, usize),
    /// The same for sums of squares.
    pub(crate) merge_all_squares: fn(&mut Words<T>, &Words<T>, usize),
}

impl<T: Element> Entries<T> {
    const ALL: Self = Self {
        add: reduction::add,
        #[cfg(feature = "rayon")]
        par_add: reduction::par_add,
        merge_all: merge::merge_all::<T>,
        merge_all_squares: merge::merge_all_squares::<T::Part>,
    };
}

#[inline(always)]
pub(crate) fn entries<T: Element>() -> &'static Entries<T> {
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
