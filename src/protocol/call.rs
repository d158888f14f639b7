//! What the ranks of a correctly rounded reduction must agree on, and the message that checks it.

use alloc::string::String;
use core::fmt;

use super::arguments::{Arguments, Method};
use super::batch::Parts;
use super::error::Error;
use super::label::Label;
use super::payload::{Payload, Plain};
use super::transport::Transport;
use super::{MESSAGE_ROOM, all_reduce, bytes};
use crate::exact::request::{Request, Statistic};
use crate::exact::sink::Update;
use crate::float::Format;
use crate::memory;

/// The type of a reduction's results, and all that decides what they mean. Each rank's terms are
/// its own affair: their number, layout, precision and mask.
#[derive(Clone, Copy)]
pub(super) struct Signature {
    pub(super) statistic: Statistic,
    pub(super) format: Format,
    /// Of x, and of y or 0.
    pub(super) parts: (usize, usize),
    pub(super) skip_nan: bool,
    /// What a product does with its old output.
    pub(super) update: Update,
}

impl Signature {
    #[inline]
    pub(super) fn of(request: &Request<'_>, statistic: Statistic, format: Format) -> Self {
        Self {
            statistic,
            format,
            parts: request.parts(),
            skip_nan: request.skip_nan,
            update: Update::Overwrite,
        }
    }

    /// How many of an output's totals travel. If it has none, one is there to carry the count.
    #[inline]
    pub(super) fn totals(self) -> usize {
        let (x, y) = self.parts;
        self.statistic.totals(x, y).len().max(1)
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self.statistic, Statistic::Count | Statistic::Digest)
    }

    /// Equal just if the names are.
    #[inline]
    fn words(self) -> [u64; 2] {
        let ((number, _, ddof), (x, y)) = (self.statistic.label(), self.parts);
        let rest = match self.is_integer() {
            true => 0,
            false => (self.format as u64) << 16 | (y as u64) << 24,
        };
        let options = u64::from(self.skip_nan) << 32 | (self.update as u64) << 40;
        [
            number | (x as u64) << 8 | rest | options,
            ddof.map_or(0, f64::to_bits),
        ]
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ((_, name, ddof), (x, y)) = (self.statistic.label(), self.parts);
        let field = |parts| if parts == 2 { "complex" } else { "real" };
        f.write_str(name)?;
        ddof.map_or(Ok(()), |ddof| write!(f, "({ddof})"))?;
        write!(f, " of {}", field(x))?;
        match self.statistic {
            Statistic::Count | Statistic::Digest => f.write_str(" terms")?,
            Statistic::Dot | Statistic::Dotc => write!(f, " and {} terms", field(y))?,
            _ if y > 0 => f.write_str(" terms with weights")?,
            _ => f.write_str(" terms")?,
        }
        if self.skip_nan {
            f.write_str(" without NaNs")?;
        }
        f.write_str(match self.format {
            _ if self.is_integer() => "",
            Format::F16 => " to f16",
            Format::BF16 => " to bf16",
            Format::F32 => " to f32",
            Format::F64 => " to f64",
        })?;
        f.write_str(match self.update {
            Update::Overwrite => "",
            Update::Add => " added to the old output",
            Update::Subtract => " subtracted from the old output",
        })
    }
}

/// A correctly rounded reduction, as every rank must describe it.
#[derive(Clone, Copy)]
pub(super) struct Description<'a> {
    pub(super) method: Method,
    pub(super) signature: Signature,
    /// Of the outputs.
    pub(super) shape: &'a [usize],
    /// The axes of the data that those are, where the caller chooses them. Naming these, and not
    /// the reduced ones, lets a reduction of everything take data of any number of axes.
    pub(super) axes: &'a [usize],
}

/// Labels, and any words that travel with them.
struct Labelled<'a, const N: usize>([Label<'a>; N], Plain, &'a mut [u64]);

impl<const N: usize> Parts for Labelled<'_, N> {
    #[inline(always)]
    fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8])) {
        visit(Payload::Plain(self.1), bytes::of_integers(self.2));
    }

    #[inline(always)]
    fn each_label(&self, visit: &mut dyn FnMut(Label<'_>)) {
        self.0.iter().for_each(|&label| visit(label));
    }
}

impl<'a> Description<'a> {
    /// A call whose caller chooses no axes.
    #[inline]
    pub(super) fn new(method: Method, signature: Signature, shape: &'a [usize]) -> Self {
        Self {
            method,
            signature,
            shape,
            axes: &[],
        }
    }

    /// Checks that the ranks agree, and all-reduces `words` in the same message.
    #[inline]
    pub(super) fn open<T: Transport>(
        &self,
        transport: &T,
        plain: Plain,
        words: &mut [u64],
    ) -> Result<(), T::Error> {
        memory::require_room(MESSAGE_ROOM);
        let signature = Label::Type(self.signature.words(), &self.signature);
        let labels = [signature, Label::Shape(self.shape), Label::Axes(self.axes)];
        let mut batch = Labelled(labels, plain, words);
        all_reduce(transport, &Arguments::new(self.method), &mut batch)
    }
}

/// Takes this rank's place in a call that it can't make, whichever the others are making. Gives
/// the error that they all get: [`Error::InvalidArguments`] with `message`, unless a lower rank is
/// at fault too.
#[cold]
pub fn refuse<T: Transport>(transport: &T, message: &str) -> T::Error {
    let mut batch = Labelled([Label::Fault(message)], Plain::Sum, &mut []);
    let outcome = all_reduce(transport, &Arguments::new(Method::Agree), &mut batch);
    outcome.err().unwrap_or_else(|| Error::OutOfStep.into())
}

/// The value of a step that this rank took alone, or if that failed, the error of all.
#[inline(always)]
pub(crate) fn or_refuse<T: Transport, V>(
    transport: &T,
    step: Result<V, String>,
) -> Result<V, T::Error> {
    step.map_err(|message| refuse(transport, &message))
}

/// Checks that every rank is at the step that `text` describes, for a binding that sends messages
/// of its own.
///
/// # Errors
/// The same on every rank, if their texts differ or any is making another call.
pub fn agree<T: Transport>(transport: &T, text: &str) -> Result<(), T::Error> {
    let hash = text.bytes().map(u64::from).fold(1, super::arguments::mix);
    let mut batch = Labelled([Label::Type([hash, 0], &text)], Plain::Sum, &mut []);
    all_reduce(transport, &Arguments::new(Method::Agree), &mut batch)
}
