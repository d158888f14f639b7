//! A reduction of arrays whose formats are known at run time, before it is checked.

pub(crate) mod statistic;
pub(crate) mod triples;
mod weights;

use alloc::format;
use alloc::string::String;

use smallvec::SmallVec;

use crate::float::{Float, Format};
use crate::view::{NdView, PerAxis, Vector};
use crate::walk::{Operand, Operands, Stream, X, Y};
pub use statistic::Statistic;
pub(crate) use statistic::{MAX_STREAMS, MAX_SUMMANDS, MAX_TOTALS, Name, Sum, Summand, Totals};
pub(crate) use triples::Factors;
use triples::Triple;

const TAKES_NO_WEIGHTS: &str = "only a sum, a mean, a variance or its root takes weights";

/// A borrowed array of real or complex numbers of any format.
#[derive(Clone, Debug)]
pub struct Numbers<'a> {
    /// The first byte of each.
    pub(crate) view: NdView<'a, u8>,
    pub(crate) format: Format,
    pub(crate) parts: usize,
    /// Whether a second `f64` follows each, and is to be added to it.
    pub(crate) is_halved: bool,
}

#[expect(unsafe_code)]
impl<'a> Numbers<'a> {
    /// # Safety
    ///
    /// At the place of each element of `view` there must be one number of the format, or two if
    /// `complex`, borrowed as the view is.
    #[inline]
    pub unsafe fn new<T>(view: NdView<'a, T>, format: Format, complex: bool) -> Self {
        // SAFETY: a number has a first byte.
        let view = unsafe { view.cast() };
        Self {
            view,
            format,
            parts: 1 + usize::from(complex),
            is_halved: false,
        }
    }

    /// Real numbers that are each the sum of two `f64`, as a 64-bit integer is. The halves must have
    /// one sign, and be zero only together, so that their products with an infinity agree. The
    /// first must not be the smaller.
    ///
    /// Only a [`Request`] reads the second halves, and not for a cumulative sum or digests by group.
    ///
    /// # Safety
    ///
    /// At the place of each element of `view` there must be two `f64`, borrowed as the view is.
    #[inline]
    pub unsafe fn halves<T>(view: NdView<'a, T>) -> Self {
        Self {
            is_halved: true,
            // SAFETY: the caller's promise.
            ..unsafe { Self::new(view, Format::F64, false) }
        }
    }

    /// Their complex conjugates.
    #[inline]
    #[must_use]
    pub fn conj(mut self) -> Self {
        self.view.conjugated ^= true;
        self
    }

    /// The numbers, if they are an aligned vector of `R`.
    #[inline(always)]
    pub(crate) fn as_vector<R: Float>(&self) -> Option<Vector<'_, R>> {
        let (first, size) = (self.view.first.cast::<R>(), size_of::<R>() as isize);
        let is_plain = self.format == Format::of::<R>() && self.parts == 1 && !self.is_halved;
        match (self.view.shape(), self.view.byte_strides()) {
            (&[len], &[stride]) if is_plain && first.is_aligned() && stride % size == 0 => {
                // SAFETY: `new` was promised these numbers, and they are aligned.
                Some(unsafe { Vector::from_raw_parts(first, len, stride / size) })
            }
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn operand(&self) -> Operand<'_> {
        // SAFETY: `new` was promised this.
        unsafe { Operand::new(&self.view, self.format, self.parts) }
    }
}

/// Asked now and then, on any thread, whether to stop. Once it has said yes it must keep to that.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// The operands and options of a [`Reduce`](crate::exact::Reduce).
#[derive(Clone)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The data.
    pub x: Numbers<'a>,
    /// The weights, or the second operand of a dot product.
    pub y: Option<Numbers<'a>>,
    /// Any byte but 0 keeps its element.
    pub mask: Option<NdView<'a, bool>>,
    /// Whether NaNs are left out.
    pub skip_nan: bool,
    /// Whether to use rayon's threads.
    pub parallel: bool,
    /// If it ever says yes, the results mean nothing.
    pub stop: Option<Stop<'a>>,
    /// The axes that are reduced, unless all are. Valgrind would report what the optimiser reads
    /// of an empty `Option` here.
    axes: PerAxis<usize>,
    reduces_all: bool,
    /// What is wrong, if an option has taken the place of another.
    clash: Option<&'static str>,
}

impl<'a> Request<'a> {
    /// A reduction of all of `x`, on the calling thread.
    #[inline]
    #[must_use]
    pub fn new(x: Numbers<'a>) -> Self {
        Self {
            x,
            y: None,
            mask: None,
            skip_nan: false,
            parallel: false,
            stop: None,
            axes: PerAxis::new(),
            reduces_all: true,
            clash: None,
        }
    }

    /// Reduces over these axes only.
    pub fn set_axes(&mut self, axes: &[usize]) {
        (self.axes, self.reduces_all) = (axes.into(), false);
    }

    pub(crate) fn set_mask(&mut self, mask: NdView<'a, bool>) {
        if self.mask.replace(mask).is_some() {
            self.clash = Some("a mask was given twice: pass one that is true where both are");
        }
    }

    pub(crate) fn set_weights(&mut self, weights: Numbers<'a>) {
        if self.y.replace(weights).is_some() {
            self.clash = Some("weights were given twice: pass their products");
        }
    }

    pub(crate) fn set_factor(&mut self, y: Numbers<'a>) {
        if self.y.replace(y).is_some() {
            self.clash = Some(TAKES_NO_WEIGHTS);
        }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.x.view.shape()
    }

    pub(crate) fn reduces(&self, axis: usize) -> bool {
        self.reduces_all || self.axes.contains(&axis)
    }

    /// The lengths of the axes that are not reduced.
    pub fn output_shape(&self) -> impl Iterator<Item = usize> {
        let axes = self.shape().iter().enumerate();
        axes.filter(|&(axis, _)| !self.reduces(axis))
            .map(|(_, &len)| len)
    }

    /// The parts of x, and those of y or 0.
    #[inline]
    pub(crate) fn parts(&self) -> (usize, usize) {
        (self.x.parts, self.y.as_ref().map_or(0, |y| y.parts))
    }

    /// The bytes in one output.
    #[inline]
    #[must_use]
    pub fn output_size(&self, statistic: Statistic, format: Format) -> usize {
        let (x_parts, y_parts) = self.parts();
        match statistic.parts(x_parts, y_parts) {
            0 => size_of::<u64>(),
            parts => parts * format.size(),
        }
    }

    /// Whether every element of a vector is a term of its one output.
    #[inline(always)]
    pub(crate) fn takes_whole_vector(&self) -> bool {
        self.mask.is_none()
            && !self.skip_nan
            && self.clash.is_none()
            && (self.reduces_all || self.axes[..] == [0])
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop())
    }

    /// Checks the shapes, the axes and the operands, and that no weight of a variance is negative.
    ///
    /// # Errors
    ///
    /// A message that names what is wrong.
    pub fn check(&self, statistic: Statistic) -> Result<(), String> {
        if let Some(clash) = self.clash {
            return Err(clash.into());
        }
        let shape = self.shape();
        let is_dot = matches!(statistic, Statistic::Dot | Statistic::Dotc);
        let y = self.y.as_ref().map(|y| y.view.shape());
        let y_name = if is_dot { "second operand" } else { "weights" };
        let fits = |own: &[usize]| {
            let mut lens = own.iter().rev().zip(shape.iter().rev());
            own.len() <= shape.len() && lens.all(|(&own, &len)| own == len || own == 1)
        };
        for (name, own) in [(y_name, y), ("mask", self.mask.as_ref().map(NdView::shape))] {
            if let Some(own) = own.filter(|own| !fits(own)) {
                return Err(format!(
                    "the shape {own:?} of the {name} does not broadcast to the data's shape {shape:?}"
                ));
            }
        }
        let axes = &self.axes[..];
        for (i, &axis) in axes.iter().enumerate() {
            if axis >= shape.len() {
                return Err(format!(
                    "axis {axis} is out of range for the shape {shape:?}"
                ));
            } else if axes[..i].contains(&axis) {
                return Err(format!(
                    "axis {axis} is repeated in {axes:?}, for the shape {shape:?}"
                ));
            }
        }
        let fault = match (statistic, self.parts().1) {
            (Statistic::Variance(ddof) | Statistic::Std(ddof), _) if !ddof.is_finite() => {
                "ddof must be finite"
            }
            (Statistic::Dot | Statistic::Dotc, 0) => "a dot product needs a second operand",
            (Statistic::Sum | Statistic::Mean | Statistic::Variance(_) | Statistic::Std(_), 2) => {
                "weights must be real"
            }
            (Statistic::Variance(_) | Statistic::Std(_), 1) => {
                return self.negative_weight().map_or(Ok(()), |weight| {
                    Err(format!(
                        "the weights of a variance must not be negative, but one is {weight:?}"
                    ))
                });
            }
            (_, 1..) if !statistic.takes_y() => TAKES_NO_WEIGHTS,
            _ => return self.check_weights(statistic, |axis| self.reduces(axis)),
        };
        Err(fault.into())
    }

    /// Refuses a mean whose weights differ only between outputs. They would cancel, so they must
    /// have been meant for another axis. They must broadcast to the data's shape.
    ///
    /// Where the data too has a length of 1, as on a rank with one row, they are not repeated.
    pub(crate) fn check_weights(
        &self,
        statistic: Statistic,
        reduces: impl Fn(usize) -> bool,
    ) -> Result<(), String> {
        let (Statistic::Mean, Some(weights)) = (statistic, &self.y) else {
            return Ok(());
        };
        let (own, shape) = (weights.view.shape(), self.shape());
        let len = |axis: usize| Some(own[(axis + own.len()).checked_sub(shape.len())?]);
        let mut reduced = (0..shape.len()).filter(|&axis| reduces(axis));
        let varying = (0..shape.len()).find(|&axis| len(axis).is_some_and(|len| len > 1));
        match (reduced.clone().next(), varying) {
            (Some(axis), Some(along)) if reduced.all(|axis| len(axis) != Some(shape[axis])) => {
                Err(format!(
                    "the weights can have no effect on a mean over axis {axis}: their shape \
                     {own:?} lines up with axis {along} of the data's {shape:?}"
                ))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn operands(&self) -> Operands<'_> {
        let x = self.x.operand();
        let y = self.y.as_ref().unwrap_or(&self.x).operand();
        Operands {
            x,
            y,
            mask: self.mask.as_ref(),
        }
    }

    /// Whether the result is the same if a centre is taken off each part of x, and the recipe
    /// holds for such differences. With weights it relies on the form of any but plain `f64`.
    pub(crate) fn may_centre(&self, statistic: Statistic) -> bool {
        matches!(statistic, Statistic::Variance(_) | Statistic::Std(_))
            && (self.y.is_none() || (self.x.format == Format::F64 && !self.x.is_halved))
    }

    /// Whether x is in halves, and whether y is.
    pub(crate) fn halved(&self) -> [bool; 2] {
        let is_y_halved = self.y.as_ref().is_some_and(|y| y.is_halved);
        [self.x.is_halved, is_y_halved]
    }

    /// [`Statistic::recipe`], multiplied out where a factor is the sum of two halves, and with any
    /// weights in its squares.
    pub(crate) fn recipe(&self, statistic: Statistic) -> SmallVec<[Summand; MAX_SUMMANDS]> {
        let (x_parts, y_parts) = self.parts();
        let (whole, halved) = (statistic.recipe(x_parts, y_parts), self.halved());
        let is_triple =
            y_parts > 0 && matches!(statistic, Statistic::Variance(_) | Statistic::Std(_));
        if halved == [false; 2] && !is_triple {
            return whole;
        }
        let halves = |stream: usize| {
            let is_y = stream >= x_parts;
            let second = x_parts + y_parts + usize::from(is_y && halved[0]);
            core::iter::once(stream).chain(halved[usize::from(is_y)].then_some(second))
        };
        let mut recipe = SmallVec::new();
        for summand in whole {
            let (a, b) = summand.factors;
            let with = |factors| Summand { factors, ..summand };
            for a in halves(a) {
                match b {
                    None => recipe.push(with((a, None))),
                    Some(b) if is_triple && summand.total == 0 => {
                        // The square of a narrower number is an `f64`, and is safe.
                        let parts = if self.x.format == Format::F64 { 4 } else { 1 };
                        for (b, weight) in
                            halves(b).flat_map(|b| halves(x_parts).map(move |w| (b, w)))
                        {
                            recipe.extend((0..parts).map(|part| Summand {
                                total: part / 2,
                                triple: Some(Triple {
                                    weight: weight as u8,
                                    is_error: part % 2 == 1,
                                    is_outlier: part / 2 == 1,
                                }),
                                ..with((a, Some(b)))
                            }));
                        }
                    }
                    Some(b) => recipe.extend(halves(b).map(|b| with((a, Some(b))))),
                }
            }
        }
        recipe
    }

    /// The parts of x, those of y, and any second halves, as [`recipe`](Self::recipe) numbers them.
    pub(crate) fn streams(&self, statistic: Statistic) -> SmallVec<[Stream; MAX_STREAMS]> {
        let (operands, (x_parts, y_parts)) = (self.operands(), self.parts());
        let is_dot = matches!(statistic, Statistic::Dot | Statistic::Dotc);
        let (x_parts, y_parts) = match statistic {
            Statistic::Count if !self.skip_nan => (0, 0),
            Statistic::Count | Statistic::Digest => (x_parts, 0),
            _ => (x_parts, y_parts),
        };
        let mut streams = SmallVec::new();
        for (index, parts) in [(X, x_parts), (Y, y_parts)] {
            for part in 0..parts {
                let mut stream = Stream::whole(&operands, index).part(part);
                stream.skips_nan = self.skip_nan && (index == X || is_dot);
                streams.push(if statistic == Statistic::Asum {
                    stream.magnitudes()
                } else {
                    stream
                });
            }
        }
        let [x_halved, y_halved] = self.halved();
        for (first, parts, is_halved) in [(0, x_parts, x_halved), (x_parts, y_parts, y_halved)] {
            if is_halved && parts > 0 {
                streams.push(Stream::second_halves(streams[first]));
            }
        }
        streams
    }
}
