//! Merging arrays of binned states whose form is known at run time.

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::merge::merge_all;
use crate::accumulator::form::{Form, Kind, StoredWord};
use crate::float::{Element, Type};

impl Form {
    /// Merges each accumulator of `from` into its counterpart in `into`. Any bytes are safe.
    ///
    /// Panics unless the slices have equal lengths and are aligned to the word size.
    pub(crate) fn merge_all(self, into: &mut [u8], from: &[u8]) {
        match self.element {
            Type::F32 => self.merge_all_of::<f32>(into, from),
            Type::F64 => self.merge_all_of::<f64>(into, from),
            Type::C32 => self.merge_all_of::<Complex<f32>>(into, from),
            Type::C64 => self.merge_all_of::<Complex<f64>>(into, from),
        }
    }

    /// [`merge_all`](Self::merge_all), on words.
    #[inline(always)]
    pub(crate) fn merge_words<W: StoredWord>(self, into: &mut [W], from: &[W]) {
        self.merge_all(cast_slice_mut(into), cast_slice(from));
    }

    fn merge_all_of<T: Element>(self, into: &mut [u8], from: &[u8]) {
        assert_eq!(into.len(), from.len());
        let fold = self.fold.into();
        let (into, from) = (cast_slice_mut::<u8, T::Part>(into), cast_slice(from));
        match self.kind {
            Kind::Binned => merge_all::<T, false>(into, from, fold),
            Kind::SumSquares => merge_all::<T::Part, true>(into, from, fold),
            Kind::Exact => unreachable!("an exact state has no levels to merge"),
        }
    }
}
