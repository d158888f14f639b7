//! Finding the first term that is Inf or NaN.
//!
//! Usually there is none, and one pass in the order of memory shows that. Otherwise each axis in
//! turn is halved, keeping the first half that has one. That reads the array about once more,
//! whatever its layout.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::exact::quick::scan::has_nonfinite;
use crate::exact::request::{MAX_STREAMS, Request, Statistic};
use crate::float::{Float, Format, with_default_float_env};
use crate::threads::{Plan, pieces};
use crate::view::PerAxis;
use crate::walk::{Axis, Nest, Offsets, Reader, Stream, step};

/// The most elements between two chances to stop.
const PIECE: usize = 1 << 16;

impl Request<'_> {
    /// The index of the first term in row-major order that is not finite, or whose weight is not.
    /// Any axes that were set are not used.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check) gives them for a sum.
    pub fn first_nonfinite(&self) -> Result<Option<Vec<usize>>, String> {
        self.check(Statistic::Sum)?;
        let (mut axes, mut origin) = (PerAxis::from_iter(self.operands().axes()), [0; _]);
        if !self.has_nonfinite(origin, &axes) {
            return Ok(None);
        }
        let narrow = |axis: usize| {
            let (mut start, Axis { mut len, strides }) = (0, axes[axis]);
            while len > 1 {
                let half = len / 2;
                axes[axis].len = half;
                if self.has_nonfinite(origin, &axes) {
                    len = half;
                } else {
                    (origin, start, len) = (step(origin, strides, half), start + half, len - half);
                }
            }
            axes[axis].len = 1;
            start
        };
        Ok(Some((0..self.shape().len()).map(narrow).collect()))
    }

    /// Whether there is such a term in the part of the arrays that these loops reach from `origin`.
    fn has_nonfinite(&self, origin: Offsets, axes: &PerAxis<Axis>) -> bool {
        let (mut axes, mut streams) = (axes.clone(), self.streams(Statistic::Sum));
        if self.parts() == (2, 0) && self.mask.is_none() && !self.skip_nan {
            // As one more axis, the two parts of a dense array are read in place.
            let strides = [self.x.format.size() as isize, 0, 0, 0];
            axes.push(Axis { len: 2, strides });
            streams.truncate(1);
        }
        let is_narrow = |format| format != Format::F64;
        let nest = &Nest::new(axes);
        match is_narrow(self.x.format) && self.y.iter().all(|y| is_narrow(y.format)) {
            true => self.search::<f32>(&streams, origin, nest),
            false => self.search::<f64>(&streams, origin, nest),
        }
    }

    #[expect(unsafe_code)]
    fn search<R: Float>(&self, streams: &[Stream], origin: Offsets, nest: &Nest) -> bool {
        let (operands, is_found) = (self.operands(), AtomicBool::new(false));
        let work = |claims: &mut dyn Iterator<Item = Range<usize>>| {
            let mut reader = Reader::<R, MAX_STREAMS>::new(&operands, streams);
            let ranges = claims.flat_map(|claim| pieces(claim, PIECE));
            for range in ranges.take_while(|_| !is_found.load(Relaxed) && !self.is_stopped()) {
                // SAFETY: the loops are over parts of the operands' own axes.
                unsafe {
                    reader.read(origin, nest, range, &mut |block| {
                        if (block.streams[..streams.len()].iter()).any(|x| has_nonfinite(x)) {
                            is_found.store(true, Relaxed);
                        }
                    });
                }
            }
        };
        match Plan::new(self.parallel, nest.len(), streams.len() * size_of::<R>()) {
            Some(plan) => plan.fold(|mut claims| work(&mut claims), drop),
            None => with_default_float_env(|| work(&mut core::iter::once(0..nest.len()))),
        }
        is_found.into_inner()
    }
}
