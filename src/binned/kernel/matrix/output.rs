//! Where the sums of a product go.

use core::ops::Range;

use super::operand::{is_zero, times, unless_one};
use crate::binned::state::State;
use crate::float::Element;
use crate::view::{MatrixMut, States};

pub(crate) enum Output<'a, T: Element> {
    /// Each element becomes the value of its terms and, unless β is 0, of β times itself.
    Values { beta: T, c: MatrixMut<'a, T> },
    /// Each state gains its terms.
    States(States<'a, T::Part>),
}

impl<'a, T: Element> Output<'a, T> {
    #[inline(always)]
    pub(super) fn t(self) -> Self {
        match self {
            Self::Values { beta, c } => Self::Values { beta, c: c.t() },
            Self::States(states) => Self::States(states.t()),
        }
    }

    #[inline(always)]
    pub(super) fn leans_to_columns(&self) -> bool {
        match self {
            Self::Values { c, .. } => c.shared().leans_to_columns(),
            Self::States(states) => states.heads().shared().leans_to_columns(),
        }
    }

    #[inline(always)]
    pub(super) fn block(&mut self, rows: Range<usize>, cols: Range<usize>) -> Output<'_, T> {
        match self {
            Self::Values { beta, c } => Output::Values {
                beta: *beta,
                c: c.block(rows, cols),
            },
            Self::States(states) => Output::States(states.block(rows, cols)),
        }
    }

    /// Takes off the first `count` rows.
    #[cfg(feature = "std")]
    pub(super) fn split_off(&mut self, count: usize) -> Self {
        match self {
            Self::Values { beta, c } => Self::Values {
                beta: *beta,
                c: c.split_off(count),
            },
            Self::States(states) => Self::States(states.split_off(count)),
        }
    }

    /// Finishes one element, given the state of all its terms from the product.
    #[inline(never)]
    pub(super) fn finish(&mut self, i: usize, j: usize, words: &mut [T::Part], fold: usize) {
        // A constant fold unrolls the scalar code, which short rows notice.
        if fold == 3 {
            self.finish_inline(i, j, &mut words[..6 * T::PARTS], 3);
        } else {
            self.finish_inline(i, j, words, fold);
        }
    }

    #[inline(always)]
    fn finish_inline(&mut self, i: usize, j: usize, words: &mut [T::Part], fold: usize) {
        match self {
            Self::Values { beta, c } => {
                let c = c.at(i, j);
                let old =
                    (!is_zero(*beta)).then(|| unless_one(*beta).map_or(*c, |beta| times(*c, beta)));
                *c = T::from_parts(
                    #[inline(always)]
                    |part| {
                        let mut state = State::part(&mut *words, fold, T::PARTS, part);
                        if let Some(old) = old {
                            state.add(old.part(part));
                        }
                        state.value()
                    },
                );
            }
            Self::States(states) => merge::<T>(states.at(i, j), words, fold, T::PARTS, 0),
        }
    }
}

/// Merges into a state of `T` those from `first` on, of the `count` that `others` interleaves.
#[inline(never)]
pub(super) fn merge<T: Element>(
    words: &mut [T::Part],
    others: &[T::Part],
    fold: usize,
    count: usize,
    first: usize,
) {
    for part in 0..T::PARTS {
        State::part(&mut *words, fold, T::PARTS, part).merge(State::part(
            others,
            fold,
            count,
            first + part,
        ));
    }
}
