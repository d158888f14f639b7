//! The products of two stacks of dense matrices.

#![allow(unsafe_code)]

use alloc::format;
use alloc::string::String;

use super::dense::batch::{self, Batch};
use super::real::{Pair, share};
use super::request::{Factor, ProductRequest};
use crate::exact::request::{Numbers, Statistic, Stop};
use crate::exact::sink::{NumbersMut, Output};
use crate::float::{Format, with_default_float_env};
use crate::threads;
use crate::view::{NdView, PerAxis};

/// Products are taken side by side if there are this many along an axis, and they have no more than
/// so many elements in their operands.
const FEWEST: usize = 6;
const ELEMENTS: usize = 320;

/// A·B for each index of the axes before the last two, which all three arrays have alike.
pub struct StackRequest<'a> {
    /// The left operands.
    pub a: Numbers<'a>,
    /// The right operands.
    pub b: Numbers<'a>,
    /// Whether to use rayon's threads.
    pub parallel: bool,
    /// If it ever says yes, the output means nothing.
    pub stop: Option<Stop<'a>>,
}

/// The bytes from the first element of a stack to that of its matrix with this row-major number.
fn offset(numbers: &Numbers<'_>, mut number: usize) -> isize {
    let (shape, strides, mut offset) = (numbers.view.shape(), numbers.view.byte_strides(), 0);
    for axis in (0..shape.len() - 2).rev() {
        offset += (number % shape[axis]) as isize * strides[axis];
        number /= shape[axis];
    }
    offset
}

/// The matrix that two axes span, from the element so many bytes after the first.
///
/// # Safety
///
/// That must be an element, whose index along those axes is 0.
unsafe fn section<'a>(numbers: &Numbers<'a>, offset: isize, axes: [usize; 2]) -> Numbers<'a> {
    let (view, first) = (&numbers.view, numbers.view.first.wrapping_offset(offset));
    let shape = axes.map(|axis| view.shape()[axis]);
    let strides = axes.map(|axis| view.byte_strides()[axis]);
    // SAFETY: by the caller's promise, these are elements of the same array.
    let mut view = unsafe { NdView::from_raw_bytes(first, &shape, &strides) };
    view.conjugated = numbers.view.conjugated;
    Numbers { view, ..*numbers }
}

impl StackRequest<'_> {
    /// Writes the products in row-major order, rounded to a format. They are complex if an operand is.
    ///
    /// # Errors
    ///
    /// If the shapes don't match, or `out` has the wrong length. Nothing is then written.
    pub fn run(&self, format: Format, out: &mut [u8]) -> Result<(), String> {
        let (a, b) = (self.a.view.shape(), self.b.view.shape());
        let parts = self.a.parts.max(self.b.parts);
        let bytes = |stack: &[usize], m, n| {
            let mut lens = stack.iter().copied().chain([m, n]);
            lens.try_fold(parts * format.size(), usize::checked_mul)
        };
        let (stack, shape @ [m, k, n]) = match (a.split_last_chunk(), b.split_last_chunk()) {
            (Some((stack, &[m, k])), Some((other, &[inner, n])))
                if stack == other && inner == k && bytes(stack, m, n) == Some(out.len()) =>
            {
                (stack, [m, k, n])
            }
            _ => return Err(format!("the shapes don't match: {a:?} times {b:?}")),
        };
        if out.is_empty() {
            return Ok(());
        }
        if m.saturating_mul(n).saturating_mul(k) > isize::MAX as usize {
            return Err(format!(
                "the product of shapes {a:?} and {b:?} has more than isize::MAX terms"
            ));
        }
        let is_small = (1..=batch::DEPTH).contains(&k) && (m + n) * k <= ELEMENTS;
        with_default_float_env(|| match (0..stack.len()).max_by_key(|&axis| stack[axis]) {
            Some(axis) if is_small && stack[axis] >= FEWEST => {
                let output =
                    Output::of_bytes(out, Statistic::Dot, format, (self.a.parts, self.b.parts));
                (0..parts).for_each(|part| self.side_by_side(axis, shape, part, output.part(part)));
            }
            _ => self.in_turn(shape, format, out),
        });
        Ok(())
    }

    /// One product at a time.
    fn in_turn(&self, [m, k, n]: [usize; 3], format: Format, out: &mut [u8]) {
        let (parts, last) = (
            self.a.parts.max(self.b.parts),
            self.a.view.shape().len() - 1,
        );
        let size = (parts * format.size()) as isize;
        let count = out.len() / (m * n * size as usize);
        let strides = [(m * n) as isize * size, n as isize * size, size];
        // SAFETY: the bytes are so many numbers, and are borrowed mutably.
        let out = unsafe {
            let view = NdView::from_raw_bytes(out.as_mut_ptr(), &[count, m, n], &strides);
            Numbers::new(view, format, parts == 2)
        };
        let by_products = self.parallel && count >= 4 * threads::available();
        let bytes = (m * n).saturating_mul(4 * k + 64).saturating_add(1 << 14);
        share((by_products, self.stop), count, bytes, &|numbers| {
            for number in numbers {
                // SAFETY: each is the first element of a matrix, and one thread has that output.
                let ([a, b], out) = unsafe {
                    let matrix = |x| section(x, offset(x, number), [last - 1, last]);
                    let out = section(&out, offset(&out, number), [1, 2]);
                    ([&self.a, &self.b].map(matrix), NumbersMut::new(out))
                };
                let mut request = ProductRequest::new(Factor::Dense(a), b);
                (request.parallel, request.stop) = (self.parallel && !by_products, self.stop);
                request.run(out).expect("the shapes have been checked");
            }
        });
    }

    /// One part of the products, with those along one axis of the stack in the lanes.
    fn side_by_side(&self, axis: usize, shape: [usize; 3], part: usize, output: Output<'_>) {
        let ([m, k, n], operands) = (shape, [&self.a, &self.b]);
        let (lens, last) = (self.a.view.shape(), self.a.view.shape().len() - 1);
        let [before, after]: [usize; 2] =
            [&lens[..axis], &lens[axis + 1..last - 1]].map(|lens| lens.iter().product());
        // The rows of A and the columns of B are the lines, and the other axes run along them.
        let (lines, inner) = ([last - 1, last], [last, last - 1]);
        let strides = operands.map(|x| x.view.byte_strides());
        let plan = Batch {
            count: lens[axis],
            shape: [m, k * self.a.parts.min(self.b.parts), n],
            load: &|_, _, _, _, _| {},
            is_shared: strides.map(|strides| strides[axis] == 0),
            is_plain: ![self.a.format, self.b.format, output.plane(0).format]
                .contains(&Format::F64),
            sink: &output,
            first: 0,
            strides: [after * m * n, n, 1],
        };
        let (strips, bytes) = plan.strips();
        let work = |claims: &mut dyn Iterator<Item = usize>| {
            let mut claims = claims.peekable();
            while let Some(batch) = claims.peek().map(|claim| claim / strips) {
                let number = batch / after * lens[axis] * after + batch % after;
                let sections = [0, 1].map(|side| {
                    let (x, stride) = (operands[side], strides[side][lines[side]]);
                    let starts = (0..[m, n][side]).map(|i| offset(x, number) + i as isize * stride);
                    // SAFETY: each starts a line of a matrix that is first along the axis.
                    PerAxis::from_iter(
                        starts.map(|at| unsafe { section(x, at, [axis, inner[side]]) }),
                    )
                });
                let [rows, cols] = &sections;
                let pairs = [
                    PerAxis::from_iter(rows.iter().map(|row| Pair::all(row, &cols[0], part))),
                    PerAxis::from_iter(cols.iter().map(|col| Pair::all(&rows[0], col, part))),
                ];
                let load = |side: usize, line: usize, l: usize, first, into: &mut [f64]| {
                    let (Pair { a, b }, l) = if l < k {
                        (pairs[side][line][0], l)
                    } else {
                        (pairs[side][line][1], l - k)
                    };
                    [a, b][side].load([first, l], into);
                };
                let own = core::iter::from_fn(|| claims.next_if(|claim| claim / strips == batch));
                Batch {
                    load: &load,
                    first: number * m * n,
                    ..plan
                }
                .run(&mut own.map(|claim| claim % strips));
            }
        };
        let options = (self.parallel, self.stop);
        share(options, before * after * strips, bytes, &work);
    }
}
