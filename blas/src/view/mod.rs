//! The caller's arrays. Indices are those of the whole operand, since blocks count from k = 0.

mod band;
mod columns;
mod matrix;
mod vector;

use std::ops::Range;

pub(crate) use band::Band;
pub(crate) use columns::Columns;
pub(crate) use matrix::{Matrix, Shape};
pub(crate) use vector::Vector;

pub(crate) type Span = Range<usize>;

/// What two spans share. Its end is never before its start.
#[inline(always)]
pub(crate) fn overlap(a: &Span, b: &Span) -> Span {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

/// A span in pieces of `size`, and a shorter last one.
#[inline(always)]
pub(crate) fn pieces(span: &Span, size: usize) -> impl Iterator<Item = Span> + use<> {
    cut(span, move |start| start.saturating_add(size))
}

/// A span cut at each multiple of `size`, a power of two.
#[inline(always)]
pub(crate) fn blocks(span: &Span, size: usize) -> impl Iterator<Item = Span> + use<> {
    cut(span, move |start| (start | (size - 1)) + 1)
}

#[inline(always)]
fn cut<F: Fn(usize) -> usize>(span: &Span, next: F) -> impl Iterator<Item = Span> + use<F> {
    let (mut at, end) = (span.start, span.end);
    std::iter::from_fn(move || {
        let start = at;
        at = next(start).min(end);
        (start < end).then_some(start..at)
    })
}
