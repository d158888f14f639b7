//! The kernel of sparse rows: the sums of *segments*, which are short runs of products.
//!
//! Each lane takes one segment, so each sum has its own scale, and nothing is added across lanes.
//!
//! ```text
//! for each vector of segments:
//!     sums = their first terms, such as the old outputs of an update
//!     for each step of the longest:
//!         gather a factor of each kind from each segment, or zeros from one that has ended
//!         add their products to the sums, by a `Rule`
//!     write the balls
//! ```
//!
//! The segments need not follow each other, so a slower rule can take just those that a quicker
//! one left undecided.

#![allow(unsafe_code)]

use core::iter::zip;

use super::rules::{Add, Counted, Rough, Rule, Specials, Tight};
use super::split::hidden_one;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch_narrow, prefetch_far_at};
use crate::view::Indices;

/// The most segments in a vector. With more, their addresses would not fit in the registers.
pub(crate) const WIDTH: usize = 4;

/// The products a\[e\]·x\[e\], or with indices, a\[e\]·x\[indices\[e\] − origin\].
#[derive(Clone, Copy)]
pub(crate) struct Products<'a> {
    pub(crate) a: &'a [f64],
    pub(crate) x: &'a [f64],
    /// The indices, and their origin.
    pub(crate) indices: Option<(Indices<'a>, u32)>,
}

/// Some segments, and where their balls go. Their number is a multiple of [`WIDTH`].
pub(crate) struct Segments<'a> {
    pub(crate) products: Products<'a>,
    /// Segment i has the products `starts[i]..ends[i]`.
    pub(crate) starts: &'a [u32],
    pub(crate) ends: &'a [u32],
    /// One more term of each.
    pub(crate) firsts: &'a [f64],
    /// Whether the balls are to be those of the sums' negatives.
    pub(crate) negates: bool,
    pub(crate) balls: [&'a mut [f64]; 3],
}

impl Segments<'_> {
    /// Writes each segment's ball.
    pub(crate) fn enclose(self, rule: Rule) {
        match rule {
            Rule::Rough => dispatch_narrow(Enclose(self, Rough)),
            Rule::Counted => dispatch_narrow(Enclose(self, Counted)),
            Rule::Tight => dispatch_narrow(Enclose(self, Tight)),
            Rule::Specials => dispatch_narrow(Enclose(self, Specials)),
        }
    }

    /// `element` gives the factor from x for each entry's key.
    #[inline(always)]
    fn each<V: Lanes<Lane = f64>, R: Add, K: Copy>(self, keys: &[K], element: impl Fn(K) -> f64) {
        let (a, starts, one) = (self.products.a, self.starts, hidden_one::<V>());
        let (keys, len) = (&keys[..a.len()], starts.len());
        let (ends, firsts, [highs, lows, radii]) =
            (&self.ends[..len], &self.firsts[..len], self.balls);
        let mut balls = [&mut highs[..len], &mut lows[..len], &mut radii[..len]];
        let sign = V::splat(if self.negates { -0.0 } else { 0.0 });
        let first_len = zip(starts, ends)
            .next()
            .map_or(0, |(start, end)| end.wrapping_sub(*start));
        let (mut last, mut falls, mut differs) = (0, 0, 0);
        for (&start, &end) in zip(starts, ends) {
            (last, falls) = (last.max(end), falls | start.saturating_sub(end));
            differs |= end.wrapping_sub(start) ^ first_len;
        }
        assert!(last as usize <= a.len() && falls == 0 && len.is_multiple_of(WIDTH));
        let mut cursor = Cursor {
            a: a.as_ptr(),
            keys: keys.as_ptr(),
            entries: [0; WIDTH],
            // The entries that follow these are the next call's.
            ahead: a.as_ptr_range().end,
        };
        for at in (0..len).step_by(V::LEN) {
            // SAFETY: all the slices have a whole number of vectors.
            let (starts, ends, firsts) = unsafe {
                (
                    starts.get_unchecked(at..at + V::LEN),
                    ends.get_unchecked(at..at + V::LEN),
                    firsts.get_unchecked(at..at + V::LEN),
                )
            };
            (cursor.a, cursor.keys) = (a.as_ptr(), keys.as_ptr());
            for (entry, &start) in zip(&mut cursor.entries, starts) {
                *entry = start as usize;
            }
            let mut sums = R::start(V::load(firsts));
            let (mut shortest, mut longest) = (first_len as usize, first_len as usize);
            if differs != 0 {
                (shortest, longest) = (usize::MAX, 0);
                for (&start, &end) in zip(starts, ends) {
                    let len = end as usize - start as usize;
                    (shortest, longest) = (shortest.min(len), longest.max(len));
                }
            }
            if shortest > 0 {
                // Each product is gathered in one step, split in the next and absorbed in a third.
                // Done at once, those make a chain so long that the CPU can't overlap enough of them.
                // SAFETY: there are `shortest` gathers, and every segment has so many entries.
                unsafe {
                    let mut factors = cursor.gather::<V>(&element);
                    if shortest > 1 {
                        let mut errors = R::split(&mut sums, factors, one);
                        factors = cursor.gather(&element);
                        for _ in 2..shortest {
                            R::absorb(&mut sums, errors, one);
                            errors = R::split(&mut sums, factors, one);
                            factors = cursor.gather(&element);
                        }
                        R::absorb(&mut sums, errors, one);
                    }
                    R::add(&mut sums, factors, one);
                }
            }
            if shortest < longest {
                // Minus the number of entries that are left. The bits of a negative one are a NaN.
                let mut left = [0.0; WIDTH];
                for lane in 0..V::LEN {
                    let len = u64::from(ends[lane] - starts[lane]);
                    left[lane] = f64::with_bits((shortest as u64).wrapping_sub(len));
                }
                let mut left = V::load(&left);
                for step in shortest..longest {
                    (cursor.a, cursor.keys) = (a.as_ptr(), keys.as_ptr());
                    for (entry, &start) in zip(&mut cursor.entries, starts) {
                        *entry = (start as usize + step).min(a.len() - 1);
                    }
                    // SAFETY: those are entries, since some segment has one.
                    let ([a, x], mask) = (
                        unsafe { cursor.gather::<V>(&element) },
                        left.unordered(left),
                    );
                    R::add(&mut sums, [a.and(mask), x.and(mask)], one);
                    left = left.add_bits(V::splat_bits(1));
                }
            }
            let [high, low, radius] = R::ball(sums);
            for (vector, words) in zip([high.xor(sign), low.xor(sign), radius], &mut balls) {
                // SAFETY: as for the starts.
                vector.store(unsafe { words.get_unchecked_mut(at..at + V::LEN) });
            }
        }
    }
}

/// The next entry of each lane's segment: so many elements past each of the two pointers.
struct Cursor<K> {
    a: *const f64,
    keys: *const K,
    entries: [usize; WIDTH],
    /// What to prefetch.
    ahead: *const f64,
}

impl<K: Copy> Cursor<K> {
    /// The factors of those entries, which must be readable. It then moves on by one.
    #[inline(always)]
    unsafe fn gather<V: Lanes<Lane = f64>>(&mut self, element: &impl Fn(K) -> f64) -> [V; 2] {
        let (mut a, mut x) = ([0.0; WIDTH], [0.0; WIDTH]);
        prefetch_far_at(self.ahead.cast());
        for (lane, &entry) in self.entries[..V::LEN].iter().enumerate() {
            // SAFETY: the caller's promise.
            (a[lane], x[lane]) = unsafe { (*self.a.add(entry), element(*self.keys.add(entry))) };
        }
        (self.a, self.keys) = (
            hidden(self.a.wrapping_add(1)),
            hidden(self.keys.wrapping_add(1)),
        );
        self.ahead = self.ahead.wrapping_add(V::LEN);
        [V::load(&a), V::load(&x)]
    }
}

/// The same pointer. If the compiler sees it move, it keeps one for each lane, and on x86-64 runs
/// out of registers. That makes the loop a third slower.
#[inline(always)]
#[allow(unused_mut, reason = "other targets")]
fn hidden<T>(mut pointer: *const T) -> *const T {
    #[cfg(all(target_arch = "x86_64", target_pointer_width = "64", not(miri)))]
    // SAFETY: there is no instruction.
    unsafe {
        core::arch::asm!("/* {} */", inout(reg) pointer, options(pure, readonly, nostack, preserves_flags));
    }
    pointer
}

struct Enclose<'a, R>(Segments<'a>, R);

impl<R: Add> Kernel<f64> for Enclose<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let Products { x, indices, .. } = self.0.products;
        match indices {
            None => self.0.each::<V, R, _>(
                x,
                #[inline(always)]
                |x| x,
            ),
            // The commonest case is spared a subtraction.
            Some((Indices::Narrow(indices), 0)) => self.0.each::<V, R, _>(
                indices,
                #[inline(always)]
                |index| element(x, index as usize),
            ),
            Some((Indices::Narrow(indices), origin)) => self.0.each::<V, R, _>(
                indices,
                #[inline(always)]
                |index| element(x, index.wrapping_sub(origin) as usize),
            ),
            Some((Indices::Wide(indices), origin)) => self.0.each::<V, R, _>(
                indices,
                #[inline(always)]
                |index| element(x, index.wrapping_sub(origin.into()) as usize),
            ),
        }
    }
}

/// `x[index]`, with a panic that needs no registers.
#[inline(always)]
fn element(x: &[f64], index: usize) -> f64 {
    assert!(
        index < x.len(),
        "the indices changed while they were being read"
    );
    x[index]
}
