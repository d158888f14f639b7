//! Reading arrays of any strides as dense blocks.

use core::mem::MaybeUninit;
use core::ops::Range;
use core::slice;

use super::nest::{Nest, Offsets, step};
use super::reduction::Operand;
use crate::float::Element;
use crate::view::Buffer;

/// The most arrays that are read side by side.
const STREAMS: usize = 2;

/// One array to read.
#[derive(Clone, Copy)]
pub(crate) struct Stream<'a> {
    operand: &'a Operand<'a>,
    /// Which of the [`Offsets`] are its own.
    index: usize,
}

impl<'a> Stream<'a> {
    pub(crate) fn of(operand: &'a Operand<'a>, index: usize) -> Self {
        Self { operand, index }
    }

    #[inline(always)]
    fn address<E>(&self, at: Offsets) -> *const E {
        self.operand.first.wrapping_offset(at[self.index]).cast()
    }

    /// Whether a run can be read where it is, as a slice of `E`.
    #[inline(always)]
    fn is_dense<E>(&self, at: Offsets, strides: Offsets) -> bool {
        strides[self.index] == size_of::<E>() as isize
            && self.address::<E>(at).is_aligned()
            && !self.operand.conjugated
    }

    /// Fills `slots` from a run, whose elements must be the operand's own.
    #[inline(always)]
    unsafe fn load<E: Element>(&self, at: Offsets, strides: Offsets, slots: &mut [MaybeUninit<E>]) {
        let (from, stride) = (self.address::<E>(at), strides[self.index]);
        let conjugate = |x: E| E::from_parts(|part| if part == 0 { x.part(0) } else { -x.part(1) });
        // SAFETY: the caller's promise, and the reader has checked the type.
        unsafe {
            match E::PARTS == 2 && self.operand.conjugated {
                true => copy(from, stride, slots, conjugate),
                false => copy(from, stride, slots, |x| x),
            }
        }
    }
}

/// Fills `slots` from elements `stride` bytes apart, which must be readable.
#[inline(always)]
unsafe fn copy<S, E>(
    mut from: *const S,
    stride: isize,
    slots: &mut [MaybeUninit<E>],
    convert: impl Fn(S) -> E,
) {
    let mut run = |stride, slots: &mut [MaybeUninit<E>]| {
        for slot in slots {
            // SAFETY: the caller's promise.
            slot.write(convert(unsafe { from.read_unaligned() }));
            from = from.wrapping_byte_offset(stride);
        }
    };
    // A constant stride lets the compiler use vectors, and a constant length lets it unroll.
    if stride == size_of::<S>() as isize {
        return run(size_of::<S>() as isize, slots);
    }
    let (eights, rest) = slots.as_chunks_mut::<8>();
    eights.iter_mut().for_each(|eight| run(stride, eight));
    run(stride, rest);
}

/// Streams, and a buffer for each.
pub(crate) struct Reader<'a> {
    streams: &'a [Stream<'a>],
    buffers: [Buffer; STREAMS],
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub(crate) fn new(streams: &'a [Stream<'a>]) -> Self {
        Self {
            streams,
            buffers: [const { Buffer::new() }; _],
        }
    }

    /// Gives `take` the elements of a range of iterations, as equally long slices.
    ///
    /// # Safety
    ///
    /// The nest's offsets must be those of the streams' elements.
    pub(crate) unsafe fn read<E: Element>(
        &mut self,
        nest: &Nest,
        range: Range<usize>,
        take: &mut dyn FnMut([&[E]; STREAMS]),
    ) {
        assert!(
            self.streams
                .iter()
                .all(|stream| stream.operand.element == E::TYPE)
        );
        let (strides, capacity) = (nest.axis(0).strides, Buffer::capacity::<E>());
        let (mut left, mut filled) = (range.len(), 0);
        // Starting a kernel costs as much as copying some hundreds of elements.
        let long = left.min(capacity / 2);
        for (mut at, mut len) in nest.runs(range) {
            left -= len;
            let mut block: [&[E]; STREAMS] = [&[]; _];
            if len >= long
                && self
                    .streams
                    .iter()
                    .all(|stream| stream.is_dense::<E>(at, strides))
            {
                for (slice, stream) in block.iter_mut().zip(self.streams) {
                    // SAFETY: the run is the stream's own, aligned, and has no gaps.
                    *slice = unsafe { slice::from_raw_parts(stream.address(at), len) };
                }
                take(block);
                len = 0;
            }
            loop {
                let count = len.min(capacity - filled);
                for (stream, buffer) in self.streams.iter().zip(&mut self.buffers) {
                    // SAFETY: this is part of the stream's own run.
                    unsafe {
                        stream.load::<E>(at, strides, &mut buffer.slots()[filled..][..count])
                    };
                }
                (at, len, filled) = (step(at, strides, count), len - count, filled + count);
                if filled == capacity || (left + len == 0 && filled > 0) {
                    let mut block: [&[E]; STREAMS] = [&[]; _];
                    for (slice, buffer) in block
                        .iter_mut()
                        .zip(&mut self.buffers[..self.streams.len()])
                    {
                        // SAFETY: so many slots have been filled.
                        *slice = unsafe { buffer.filled(filled) };
                    }
                    take(block);
                    filled = 0;
                }
                if len == 0 {
                    break;
                }
            }
        }
    }
}
