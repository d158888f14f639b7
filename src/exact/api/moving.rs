//! `Window` and `Moving`: the typed way to ask for moving statistics.

use alloc::vec::Vec;
use alloc::{format, vec};

use super::number::{Number, Pod, Precision, Rounding};
use super::reduce::{Along, Local, Reduce, or_panic};
use crate::error::Error;
use crate::exact::moving::bounds::{Coordinate, Windows, find_windows};
use crate::exact::request::Statistic;

/// Which elements around each one make its window, for [`Reduce::moving`]. A window is cut short
/// at the ends of the axis.
#[derive(Clone, Debug)]
#[must_use]
pub struct Window {
    bounds: Bounds,
    min_count: usize,
}

#[derive(Clone, Debug)]
enum Bounds {
    /// So many elements, of which so many are before the window's own.
    Count(usize, usize),
    Listed(Vec<u64>, Option<Vec<u64>>),
}

impl Window {
    /// The element and the `len` − 1 before it.
    ///
    /// # Panics
    ///
    /// If `len` is 0.
    #[track_caller]
    pub fn trailing(len: usize) -> Self {
        Self::of_count(len, len.saturating_sub(1))
    }

    /// `len` elements, of which `len` / 2 are before the window's own.
    ///
    /// # Panics
    ///
    /// If `len` is 0.
    #[track_caller]
    pub fn centred(len: usize) -> Self {
        Self::of_count(len, len / 2)
    }

    #[track_caller]
    fn of_count(len: usize, before: usize) -> Self {
        assert!(len > 0, "a window must have at least 1 element");
        Self {
            bounds: Bounds::Count(len, before),
            min_count: len,
        }
    }

    /// For elements that lie at `by`, such as their times: those up to element i that lie in
    /// (byᵢ − `width`, byᵢ]. The comparisons are exact.
    ///
    /// # Errors
    ///
    /// [`Error::Coordinate`], if `by` is not sorted or not finite.
    ///
    /// # Panics
    ///
    /// Unless `width` is finite and above 0.
    #[track_caller]
    pub fn trailing_by<C: Coordinate>(by: &[C], width: C) -> Result<Self, Error> {
        let mut starts = vec![0; by.len()];
        find_windows(by, (width, &mut starts), None)?;
        Ok(Self {
            bounds: Bounds::Listed(starts, None),
            min_count: 1,
        })
    }

    /// All the elements that lie in (byᵢ − `width`/2, byᵢ + `width`/2].
    ///
    /// # Errors
    ///
    /// As for [`trailing_by`](Self::trailing_by).
    ///
    /// # Panics
    ///
    /// The same.
    #[track_caller]
    pub fn centred_by<C: Coordinate>(by: &[C], width: C) -> Result<Self, Error> {
        let ([ahead, back], mut starts, mut ends) =
            (width.halves(), vec![0; by.len()], vec![0; by.len()]);
        find_windows(by, (back, &mut starts), Some((ahead, &mut ends)))?;
        Ok(Self {
            bounds: Bounds::Listed(starts, Some(ends)),
            min_count: 1,
        })
    }

    /// Fewer terms than this give NaN. By default it is the window's length, or with `by`, 1.
    ///
    /// # Panics
    ///
    /// If it is more than the window's length.
    #[track_caller]
    pub fn min_count(self, min_count: usize) -> Self {
        if let Bounds::Count(len, _) = self.bounds {
            assert!(
                min_count <= len,
                "min_count is {min_count}, but a window has only {len} elements"
            );
        }
        Self { min_count, ..self }
    }
}

/// The statistics of each element's window, as row-major arrays of the data's shape.
/// [`Reduce::moving`] makes it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Moving<'a, T: Number, P> {
    terms: Reduce<'a, T, P>,
    axis: usize,
    window: &'a Window,
}

impl<'a, T: Number, P: Rounding> Reduce<'a, T, P> {
    /// Moving statistics along `axis`. NaNs are left out, as is what the mask drops.
    ///
    /// A result depends on its own window alone, and the time doesn't depend on the window's length.
    ///
    /// ```
    /// use reproblas::exact::{Reduce, Window};
    ///
    /// let (x, pairs) = ([0.1, 1e17, 0.2, 0.3, 0.4], Window::trailing(2).min_count(1));
    /// assert_eq!(Reduce::of(&x).moving(0, &pairs).sum(), [0.1, 1e17, 1e17, 0.5, 0.7]);
    ///
    /// let minute = Window::trailing_by(&[0, 20, 70, 200], 60)?;
    /// let prices = Reduce::of(&[1.0, 2.0, 4.0, 8.0]).moving(0, &minute);
    /// assert_eq!(prices.mean(), [1.0, 1.5, 3.0, 8.0]);
    /// # Ok::<(), reproblas::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// A result panics as any other does, and if there are weights, or `by` has another length than
    /// the axis.
    pub fn moving(self, axis: usize, window: &'a Window) -> Moving<'a, T, P> {
        Moving {
            terms: self,
            axis,
            window,
        }
    }
}

impl<T: Number, P: Rounding> Moving<'_, T, P> {
    #[track_caller]
    fn run<V: Pod>(&self, statistic: Statistic) -> Vec<V> {
        let (request, axis) = (&self.terms.request, self.axis);
        let count = request.shape().get(axis).copied();
        let windows = match &self.window.bounds {
            &Bounds::Count(len, before) => {
                let [before, rest] = [before, len - before].map(|n| n.min(isize::MAX as usize));
                Windows::Sliding {
                    start: -(before as i64),
                    end: rest as i64,
                    count: count.unwrap_or(0),
                }
            }
            Bounds::Listed(starts, ends) => Windows::Listed {
                starts,
                ends: ends.as_deref(),
            },
        };
        let along = (axis, windows, self.window.min_count as u64);
        or_panic(match (count, windows.count()) {
            (Some(count), by) if count != by => {
                Err(format!("`by` has {by} elements, but the axis has {count}"))
            }
            _ => Along::collect(request.shape().iter().product(), |out| {
                request.moving(statistic, along, P::To::FORMAT, out)
            }),
        })
    }

    /// Each window's [`sum`](Reduce::sum).
    #[must_use]
    #[track_caller]
    pub fn sum(&self) -> Vec<T::In<P::To>> {
        self.run(Statistic::Sum)
    }

    /// Each window's [`mean`](Reduce::mean).
    #[must_use]
    #[track_caller]
    pub fn mean(&self) -> Vec<T::In<P::To>> {
        self.run(Statistic::Mean)
    }

    /// Each window's [`var`](Reduce::var).
    #[must_use]
    #[track_caller]
    pub fn var(&self, ddof: u32) -> Vec<P::To> {
        self.run(Statistic::Variance(ddof.into()))
    }

    /// Each window's [`std`](Reduce::std).
    #[must_use]
    #[track_caller]
    pub fn std(&self, ddof: u32) -> Vec<P::To> {
        self.run(Statistic::Std(ddof.into()))
    }
}
