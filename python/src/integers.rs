//! Passes over 64-bit integers that also find whether all were small. NumPy would need two more
//! passes for that.
//!
//! An integer is *small* for some `bits` if it fits in so many, with its sign if it has one. Adding
//! a bias makes the small ones unsigned, and then an OR of all shows any bit that is too high.
#![allow(unsafe_code, reason = "reads and writes memory that NumPy owns")]

use pyo3::prelude::*;
use reproblas::exact::__engine::Stop;

use crate::array::Array;
use crate::call::{run, value_error};

const SIZE: isize = 8;

/// A loop, with its strides in the input and in the output.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    from: isize,
    to: isize,
}

/// Elements along one loop.
#[derive(Clone, Copy)]
struct Run {
    from: *const u64,
    to: *mut u64,
    axis: Axis,
}

impl Run {
    /// Gives `take` each input and the place of its output. Returns the OR of the biased inputs.
    ///
    /// # Safety
    ///
    /// The inputs must be readable.
    #[inline(always)]
    unsafe fn each(self, bias: u64, mut take: impl FnMut(u64, *mut u64)) -> u64 {
        let mut pass = |from: isize, to: isize| {
            (0..self.axis.len as isize).fold(0, |seen, i| {
                // SAFETY: the caller's promise.
                let x = unsafe { self.from.wrapping_byte_offset(i * from).read_unaligned() };
                take(x, self.to.wrapping_byte_offset(i * to));
                seen | x.wrapping_add(bias)
            })
        };
        // Constant strides let the compiler use vectors.
        match (self.axis.from, self.axis.to) {
            (SIZE, SIZE) => pass(SIZE, SIZE),
            (SIZE, to) => pass(SIZE, to),
            (from, to) => pass(from, to),
        }
    }
}

/// A loop for each axis of `x`. Where `out` has a length of 1, its one element repeats.
fn axes(x: &Array, out: &Array) -> PyResult<Vec<Axis>> {
    let fits = |(&len, &own): (&usize, &usize)| own == len || own == 1;
    if x.shape().len() != out.shape().len() || !x.shape().iter().zip(out.shape()).all(fits) {
        return Err(value_error("the output does not fit the integers"));
    }
    out.require_writable()?;
    let axis = |i: usize| Axis {
        len: x.shape()[i],
        from: x.layout().1[i],
        to: out.layout().1[i] * isize::from(out.shape()[i] > 1),
    };
    Ok((0..x.shape().len()).map(axis).collect())
}

/// Gives `work` the runs of the loops, in the order of memory and with no axis reversed. Returns the
/// OR of what it returns, unless `stop` says yes. `work` must be inlined, to be compiled for each
/// instruction set.
fn walk(
    x: &Array,
    out: &Array,
    mut axes: Vec<Axis>,
    stop: Option<Stop<'_>>,
    work: impl Fn(Run) -> u64,
) -> u64 {
    /// The most elements between two chances to stop.
    const PIECE: usize = 1 << 22;

    /// Halves the outermost loop until the loops are short. `first` has their first elements.
    fn halves(
        first: Run,
        axes: &mut [Axis],
        piece: &dyn Fn(Run, &[Axis]) -> Option<u64>,
    ) -> Option<u64> {
        let is_long = axes.iter().map(|axis| axis.len).product::<usize>() > PIECE;
        let Some(i) = axes.iter().rposition(|axis| is_long && axis.len > 1) else {
            return piece(first, axes);
        };
        let (whole, half) = (axes[i], axes[i].len / 2);
        let from = first.from.wrapping_byte_offset(half as isize * whole.from);
        let to = first.to.wrapping_byte_offset(half as isize * whole.to);
        axes[i].len = half;
        let seen = halves(first, axes, piece)?;
        axes[i].len = whole.len - half;
        let more = halves(Run { from, to, ..first }, axes, piece)?;
        axes[i] = whole;
        Some(seen | more)
    }

    fn nest(run: Run, outer: &[Axis], work: &impl Fn(Run) -> u64) -> u64 {
        let Some((axis, outer)) = outer.split_last() else {
            return work(run);
        };
        (0..axis.len as isize).fold(0, |seen, i| {
            let from = run.from.wrapping_byte_offset(i * axis.from);
            let to = run.to.wrapping_byte_offset(i * axis.to);
            let run = Run { from, to, ..run };
            seen | match outer {
                [] => work(run),
                _ => nest(run, outer, work),
            }
        })
    }

    if x.len() == 0 {
        return 0;
    }
    axes.retain(|axis| axis.len > 1);
    axes.sort_by_key(|axis| axis.from.unsigned_abs());
    axes.dedup_by(|outer, inner| {
        let len = inner.len as isize;
        let follows = (outer.from, outer.to) == (inner.from * len, inner.to * len);
        inner.len *= if follows { outer.len } else { 1 };
        follows
    });
    let (from, to) = (x.layout().0.cast(), out.layout().0.cast());
    let one = Axis {
        len: 1,
        from: 0,
        to: 0,
    };
    #[cfg(target_arch = "x86_64")]
    let work = {
        #[target_feature(enable = "avx2")]
        fn widely(work: &impl Fn(Run) -> u64, run: Run) -> u64 {
            work(run)
        }
        let has_avx2 = reproblas::simd_level().starts_with("avx");
        move |run| match has_avx2 {
            // SAFETY: the CPU has AVX2.
            true => unsafe { widely(&work, run) },
            false => work(run),
        }
    };
    let piece = |first: Run, axes: &[Axis]| {
        let (&axis, outer) = axes.split_first().unwrap_or((&one, &[]));
        (!stop.is_some_and(|stop| stop())).then(|| nest(Run { axis, ..first }, outer, &work))
    };
    halves(
        Run {
            from,
            to,
            axis: one,
        },
        &mut axes,
        &piece,
    )
    .unwrap_or(0)
}

/// What makes the integers of `x` unsigned, if they are small.
fn bias(x: &Array, bits: u32) -> PyResult<u64> {
    match (x.holds::<i64>(), x.holds::<u64>()) {
        _ if !(1..64).contains(&bits) => Err(value_error("the bits must be from 1 to 63")),
        (true, _) => Ok(1 << (bits - 1)),
        (_, true) => Ok(0),
        _ => Err(x.wrong_type()),
    }
}

/// Writes each integer as an `f64`, and says whether it could. If not, `out` means nothing.
#[pyfunction]
pub fn convert_integers(py: Python<'_>, x: Array, out: Array) -> PyResult<bool> {
    const BITS: u32 = f64::MANTISSA_DIGITS - 1;

    out.view::<f64>()?;
    let (axes, bias) = (axes(&x, &out)?, bias(&x, BITS)?);
    // From 2^52 on a float's last bits count ones. Vectors have no instruction that converts.
    let zero = ((1_u64 << BITS) + bias) as f64;
    run(py, x.len(), |stop| {
        let seen = walk(
            &x,
            &out,
            axes,
            stop,
            #[inline(always)]
            // SAFETY: the runs are of the arrays' own elements, whose types have been checked.
            |run: Run| unsafe {
                run.each(bias, |x, to| {
                    let float = f64::from_bits(zero.to_bits().wrapping_add(x)) - zero;
                    to.write_unaligned(float.to_bits());
                })
            },
        );
        Ok(seen >> BITS == 0)
    })
}

/// Adds each integer to its place in `out`, modulo 2^64, and says whether all were small.
#[pyfunction]
pub fn add_integers(py: Python<'_>, x: Array, out: Array, bits: u32) -> PyResult<bool> {
    out.view::<u64>()?;
    let (axes, bias) = (axes(&x, &out)?, bias(&x, bits)?);
    run(py, x.len(), |stop| {
        let seen = walk(
            &x,
            &out,
            axes,
            stop,
            #[inline(always)]
            // SAFETY: as in `convert_integers`.
            |run: Run| unsafe {
                let add =
                    |x: u64, to: *mut u64| to.write_unaligned(to.read_unaligned().wrapping_add(x));
                if run.axis.to != 0 {
                    return run.each(bias, add);
                }
                let mut sum = 0_u64;
                let seen = run.each(bias, |x, _| sum = sum.wrapping_add(x));
                add(sum, run.to);
                seen
            },
        );
        Ok(seen >> bits == 0)
    })
}

/// Writes the sum of each prefix along an axis, modulo 2^64, and says whether all were small.
#[pyfunction]
pub fn accumulate_integers(
    py: Python<'_>,
    x: Array,
    axis: usize,
    out: Array,
    bits: u32,
) -> PyResult<bool> {
    out.view::<u64>()?;
    let (mut axes, bias) = (axes(&x, &out)?, bias(&x, bits)?);
    if axis >= axes.len() || x.shape() != out.shape() {
        return Err(value_error("the output does not fit the integers"));
    }
    let line = axes.remove(axis);
    let is_inner = |other: &Axis| other.len > 1 && other.from.abs() < line.from.abs();
    let by_rows = axes.iter().any(is_inner);
    run(py, x.len(), |stop| {
        let seen = walk(
            &x,
            &out,
            axes,
            stop,
            #[inline(always)]
            // SAFETY: as in `convert_integers`. Each element of a run begins a line of the arrays' own.
            |run: Run| unsafe {
                let moved = |along: Axis, i: usize, axis: Axis| Run {
                    from: run.from.wrapping_byte_offset(i as isize * along.from),
                    to: run.to.wrapping_byte_offset(i as isize * along.to),
                    axis,
                };
                if by_rows {
                    let first = run.each(bias, |x, to| to.write_unaligned(x));
                    return (1..line.len).fold(first, |seen, i| {
                        seen | moved(line, i, run.axis).each(bias, |x, to| {
                            let before = to.wrapping_byte_offset(-line.to).read_unaligned();
                            to.write_unaligned(before.wrapping_add(x));
                        })
                    });
                }
                (0..run.axis.len).fold(0, |seen, i| {
                    let mut sum = 0_u64;
                    seen | moved(run.axis, i, line).each(bias, |x, to| {
                        sum = sum.wrapping_add(x);
                        to.write_unaligned(sum);
                    })
                })
            },
        );
        Ok(seen >> bits == 0)
    })
}
