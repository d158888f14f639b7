//! Merging arrays of accumulators that are known only by their bytes and their form.

#![allow(unsafe_code)]
#![cfg_attr(not(feature = "mpi"), expect(dead_code))]

use num_complex::Complex;

use crate::exact::digits;
use crate::float::{Element, Type};
use crate::form::{Form, Kind, StoredWord};
use crate::kernel::entries;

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

    fn merge_all_of<T: Element>(self, into: &mut [u8], from: &[u8]) {
        let merge = match self.kind {
            Kind::Binned => entries::<T>().merge_all,
            Kind::SumSquares => entries::<T>().merge_all_squares,
            Kind::Exact => return self.merge_all_exact(into, from),
        };
        let (into, from) = words(into, from);
        merge(into, from, self.fold.into());
    }

    fn merge_all_exact(self, into: &mut [u8], from: &[u8]) {
        assert_eq!(into.len(), from.len());
        let (into, from) = words(into, from);
        let len = self.size() / self.word_size();
        for (into, from) in into.chunks_exact_mut(len).zip(from.chunks_exact(len)) {
            digits::merge(into, from);
        }
    }
}

fn words<'a, W: StoredWord>(into: &'a mut [u8], from: &'a [u8]) -> (&'a mut [W], &'a [W]) {
    // SAFETY: any bits make a stored word, and a stored word has no padding.
    match unsafe { (into.align_to_mut(), from.align_to()) } {
        (([], into, []), ([], from, [])) => (into, from),
        _ => panic!("accumulators must be aligned to their words"),
    }
}
