//! Which elements of a line each window holds.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use crate::error::Error;
use crate::exact::ball::two_sum;
use crate::float::Float;

/// The windows of a line. Neither end of a window lies before that of the one before.
#[derive(Clone, Copy, Debug)]
pub enum Windows<'a> {
    /// Window i is i + `start`..i + `end`, cut short at the line's ends.
    Sliding {
        /// Where the first window starts.
        start: i64,
        /// Where it ends.
        end: i64,
        /// The number of windows.
        count: usize,
    },
    /// Window i is `starts[i]..ends[i]`.
    Listed {
        /// Each window's first element.
        starts: &'a [u64],
        /// The element after each one's last. Without these, window i ends with element i.
        ends: Option<&'a [u64]>,
    },
}

impl Windows<'_> {
    /// How many there are.
    #[must_use]
    pub fn count(&self) -> usize {
        match *self {
            Self::Sliding { count, .. } => count,
            Self::Listed { starts, .. } => starts.len(),
        }
    }

    /// Whether these windows of a line are as long as each other, and each one element on.
    pub(super) fn are_even(&self, windows: Range<usize>, len: usize) -> bool {
        let is_whole = |i: usize, width: u64| self.get(i, len).len() as u64 == width && width > 0;
        matches!(*self, Self::Sliding { start, end, count } if windows.end <= count
            && [windows.start, windows.end - 1].iter().all(|&i| is_whole(i, end.abs_diff(start))))
    }

    /// Window `i` of a line of `len` elements.
    #[inline(always)]
    pub(super) fn get(&self, i: usize, len: usize) -> Range<usize> {
        match *self {
            Self::Sliding { start, end, .. } => {
                let at = |by: i64| by.saturating_add(i as i64).max(0).min(len as i64) as usize;
                at(start)..at(end)
            }
            Self::Listed { starts, ends } => {
                starts[i] as usize..ends.map_or(i + 1, |ends| ends[i] as usize)
            }
        }
    }

    /// Appends the starts and the ends of some of them, each plus its origin, modulo 2^16.
    pub(super) fn list(
        &self,
        windows: Range<usize>,
        len: usize,
        origins: [usize; 2],
        lists: [&mut Vec<u16>; 2],
    ) {
        let bounds = match *self {
            Self::Sliding { start, end, .. } => [Err(start), Err(end)],
            Self::Listed { starts, ends } => [Ok(starts), ends.ok_or(1)],
        };
        for ((bounds, origin), list) in zip(zip(bounds, origins), lists) {
            let moved = |at: usize| (at as u16).wrapping_add(origin as u16);
            match bounds {
                Ok(all) => list.extend(all[windows.clone()].iter().map(|&at| moved(at as usize))),
                Err(offset) => {
                    // Each bound is one more than the last, but for those that are cut off.
                    let first = offset.saturating_add(windows.start as i64);
                    let (end, cut) = (list.len() + windows.len(), first.min(0).unsigned_abs());
                    let cut = cut.min(windows.len() as u64) as usize;
                    let first = first.clamp(0, len as i64) as usize;
                    list.resize(list.len() + cut, moved(0));
                    list.extend((first..len.min(first + windows.len() - cut)).map(moved));
                    list.resize(end, moved(len));
                }
            }
        }
    }

    /// Checks them against a line of `len` elements, and gives the length of the longest.
    pub(super) fn check(&self, len: usize) -> Result<usize, String> {
        let (starts, ends) = match *self {
            Self::Sliding { start, end, .. } if start <= end => {
                return Ok(end.abs_diff(start).min(len as u64) as usize);
            }
            Self::Sliding { .. } => return Err("the windows end before they start".into()),
            Self::Listed { starts, ends } => (starts, ends),
        };
        if ends.is_some_and(|ends| ends.len() != starts.len()) {
            return Err("the windows must have as many ends as starts".into());
        }
        let (mut last, mut longest) = (0..0, 0);
        for (i, &start) in starts.iter().enumerate() {
            let end = ends.map_or(i as u64 + 1, |ends| ends[i]);
            if start > end || end > len as u64 {
                return Err(format!(
                    "window {i} is {start}..{end}, which is no range of {len} elements"
                ));
            } else if start < last.start || end < last.end {
                return Err(format!(
                    "window {i} is {start}..{end}, which moves back from {last:?}"
                ));
            }
            (last, longest) = (start..end, longest.max(end - start));
        }
        Ok(longest as usize)
    }
}

/// A number that says where an element lies, such as its time: an `f64`, an `f32`, or an integer
/// of 32 or 64 bits. It is sealed.
pub trait Coordinate: sealed::Line {}

mod sealed {
    pub trait Line: Copy + PartialOrd + core::fmt::Debug {
        const ZERO: Self;

        fn is_finite(self) -> bool;
        /// Half of a width, rounded down and up.
        fn halves(self) -> [Self; 2];
        /// Whether it lies less than `width` past `earlier`, or with `closed` just so far.
        fn is_near(self, earlier: Self, width: Self, closed: bool) -> bool;
    }
}

macro_rules! coordinates {
    (integers $($integer:ty),+; floats $($float:ty),+) => {
        $(impl Coordinate for $integer {}
        impl sealed::Line for $integer {
            const ZERO: Self = 0;

            fn is_finite(self) -> bool {
                true
            }
            fn halves(self) -> [Self; 2] {
                [self / 2, self - self / 2]
            }
            #[inline(always)]
            fn is_near(self, earlier: Self, width: Self, closed: bool) -> bool {
                let (distance, width) = (self.abs_diff(earlier), width.abs_diff(0));
                (distance < width) | (closed & (distance == width))
            }
        })+
        $(impl Coordinate for $float {}
        impl sealed::Line for $float {
            const ZERO: Self = 0.0;

            fn is_finite(self) -> bool {
                self.finite()
            }
            fn halves(self) -> [Self; 2] {
                let (half, rest) = (self * 0.5, self - self * 0.5);
                [half.min(rest), half.max(rest)]
            }
            #[inline(always)]
            fn is_near(self, earlier: Self, width: Self, closed: bool) -> bool {
                is_near(self, earlier, width, closed)
            }
        })+
    };
}

coordinates!(integers i32, u32, i64, u64; floats f32, f64);

#[inline(always)]
fn is_near<R: Float>(later: R, earlier: R, width: R, closed: bool) -> bool {
    let distance = later - earlier;
    if distance != width {
        return distance < width;
    }
    // With the larger operand first, no step of TwoSum overflows.
    let (_, error) = match later.magnitude() < earlier.magnitude() {
        true => two_sum(-earlier, later),
        false => two_sum(later, -earlier),
    };
    error < R::ZERO || (closed && error == R::ZERO)
}

/// Finds the windows of elements that lie at `by`. Each starts with the first that is less than
/// `back` before its own, and with `ahead`, ends after the last that is at most so far past it.
///
/// # Errors
///
/// If `by` is not finite and sorted.
///
/// # Panics
///
/// Unless `back` is finite and above zero, and there is a start and any end for each element.
#[track_caller]
pub fn find_windows<C: Coordinate>(
    by: &[C],
    (back, starts): (C, &mut [u64]),
    ahead: Option<(C, &mut [u64])>,
) -> Result<(), Error> {
    assert!(
        back > C::ZERO && back.is_finite(),
        "a window's width must be finite and above 0"
    );
    let is_wrong = |&i: &usize| !by[i].is_finite() || by[i] < by[i.saturating_sub(1)];
    if let Some(position) = (0..by.len()).find(is_wrong) {
        return Err(Error::Coordinate { position });
    }
    // Each step moves one of two places on, with no branch, since times are irregular.
    let (mut i, mut start) = (0, 0);
    while i < by.len() {
        let is_found = by[i].is_near(by[start], back, false);
        starts[i] = start as u64;
        (i, start) = (i + usize::from(is_found), start + usize::from(!is_found));
    }
    if let Some((ahead, ends)) = ahead {
        let (mut i, mut end) = (0, 0);
        while end < by.len() {
            let is_inside = by[end].is_near(by[i], ahead, true);
            ends[i] = end as u64;
            (i, end) = (i + usize::from(!is_inside), end + usize::from(is_inside));
        }
        ends[i..].fill(end as u64);
    }
    Ok(())
}
