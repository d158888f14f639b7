//! Reading several arrays side by side, as dense blocks.

use core::mem::MaybeUninit;
use core::ops::Range;
use core::slice;

use super::mask::{apply, copy_kept};
use super::nest::{Axis, Nest, Offsets, step};
use super::operand::{MASK, Operands};
use super::stream::{Stream, copy};
use crate::float::Element;
use crate::view::{Buffer, Matrix};

/// Starting a kernel costs about as much as copying this many elements.
pub(crate) const LONG_RUN: usize = 256;

/// The same elements of each stream. Those that are left out read as zeros.
pub(crate) struct Block<'a, D, const N: usize> {
    pub(crate) streams: [D; N],
    /// 1 for each element that is kept and 0 for the others, unless all are kept.
    pub(crate) kept: Option<&'a [u8]>,
    pub(crate) len: usize,
}

impl<D, const N: usize> Block<'_, D, N> {
    /// How many elements are kept.
    #[inline(always)]
    pub(crate) fn count(&self) -> u64 {
        // Bytes add up quickest, and these few can't overflow one.
        let ones =
            |kept: &[u8]| u64::from(kept.iter().fold(0, |count, &one| one.wrapping_add(count)));
        self.kept
            .map_or(self.len as u64, |kept| kept.chunks(128).map(ones).sum())
    }
}

/// Up to `N` streams that are read as `E`, and a buffer for each.
pub(crate) struct Reader<'a, E, const N: usize> {
    streams: &'a [Stream],
    mask: Option<*const u8>,
    buffers: [Buffer; N],
    kept: [MaybeUninit<u8>; Buffer::capacity::<f32>()],
    /// How many of the first streams were masked as they were loaded, or with no mask, rid of NaNs.
    premasked: usize,
    element: core::marker::PhantomData<E>,
}

impl<'a, E: Element, const N: usize> Reader<'a, E, N> {
    /// The most elements in a block that is copied.
    pub(crate) const CAPACITY: usize = Buffer::capacity::<E>();

    /// A reader of streams of these operands.
    #[inline(always)]
    pub(crate) fn new(operands: &'a Operands<'_>, streams: &'a [Stream]) -> Self {
        assert!(streams.len() <= N && streams.iter().all(Stream::fits::<E>));
        // A mask has a flag for each number, so masked complex elements are read part by part.
        assert!(E::PARTS == 1 || operands.mask.is_none());
        Self {
            streams,
            mask: operands.mask.map(|mask| mask.first.cast()),
            buffers: [const { Buffer::new() }; N],
            kept: [const { MaybeUninit::uninit() }; _],
            premasked: 0,
            element: core::marker::PhantomData,
        }
    }

    /// Whether runs at these strides are read where they are.
    #[inline(always)]
    pub(crate) fn is_in_place(&self, strides: Offsets) -> bool {
        self.mask.is_none()
            && self
                .streams
                .iter()
                .all(|stream| stream.is_dense::<E>(strides))
    }

    /// A run of the operands' own elements, at strides that [are read in place](Self::is_in_place).
    #[inline(always)]
    pub(crate) unsafe fn in_place(&self, at: Offsets, len: usize) -> Block<'_, &[E], N> {
        let mut streams: [&[E]; N] = [&[]; N];
        for (slice, stream) in streams.iter_mut().zip(self.streams) {
            // SAFETY: the run is the stream's own, is aligned, and has no gaps.
            *slice = unsafe { slice::from_raw_parts(stream.address(at), len) };
        }
        Block {
            streams,
            kept: None,
            len,
        }
    }

    /// Gives `take` the elements of a range of the iterations of `nest`, run from `origin`.
    /// A range within the capacity comes as one block. The blocks of a longer one are in no order.
    ///
    /// # Safety
    ///
    /// The offsets must be those of the operands' elements.
    pub(crate) unsafe fn read(
        &mut self,
        origin: Offsets,
        nest: &Nest,
        range: Range<usize>,
        take: &mut dyn FnMut(Block<'_, &[E], N>),
    ) {
        let (strides, mut filled) = (nest.axis(0).strides, 0);
        let long = match self.is_in_place(strides) {
            true if range.len() <= Self::CAPACITY => range.len(),
            true => LONG_RUN,
            false => usize::MAX,
        };
        for (at, mut len) in nest.runs(range) {
            let mut at = step(origin, at, 1);
            if len >= long {
                // SAFETY: the caller's promise.
                take(unsafe { self.in_place(at, len) });
                continue;
            }
            while len > 0 {
                let count = len.min(Self::CAPACITY - filled);
                // SAFETY: this is part of the run, and the slots before it have been filled.
                unsafe { self.load(at, strides, filled..filled + count) };
                (at, len, filled) = (step(at, strides, count), len - count, filled + count);
                if filled == Self::CAPACITY {
                    // SAFETY: as above.
                    take(unsafe { self.masked(core::mem::take(&mut filled)) });
                }
            }
        }
        if filled > 0 {
            // SAFETY: so many slots have been filled.
            take(unsafe { self.masked(filled) });
        }
    }

    /// The elements of two loops, as matrices with dense columns along `down`. Unless those are
    /// read in place, the elements must be within the capacity.
    ///
    /// # Safety
    ///
    /// As for [`read`](Self::read).
    #[inline(always)]
    pub(crate) unsafe fn panel(
        &mut self,
        origin: Offsets,
        down: Axis,
        across: Axis,
    ) -> Block<'_, Matrix<'_, E>, N> {
        let (rows, cols, len) = (down.len, across.len, down.len * across.len);
        let mut streams = [Matrix::col_major(&[], 0, 0); N];
        if self.is_in_place(down.strides) && E::PARTS == 1 {
            for (matrix, stream) in streams.iter_mut().zip(self.streams) {
                let stride = stream.stride(across.strides) / size_of::<E>() as isize;
                // SAFETY: the elements are the stream's own, and are aligned.
                *matrix = unsafe {
                    Matrix::from_raw_parts(stream.address(origin), rows, cols, 1, stride)
                };
            }
            return Block {
                streams,
                kept: None,
                len,
            };
        }
        let count = self.streams.len();
        // SAFETY: the caller's promise, and the columns fill the slots in order.
        let block = unsafe {
            for j in 0..cols {
                self.load(
                    step(origin, across.strides, j),
                    down.strides,
                    j * rows..(j + 1) * rows,
                );
            }
            self.masked(len)
        };
        for (matrix, slice) in streams[..count].iter_mut().zip(block.streams) {
            *matrix = Matrix::col_major(slice, rows, cols);
        }
        Block {
            streams,
            kept: block.kept,
            len,
        }
    }

    /// Copies a run of the operands' own elements into these slots.
    #[inline(always)]
    unsafe fn load(&mut self, at: Offsets, strides: Offsets, slots: Range<usize>) {
        let flags = self
            .mask
            .map(|mask| (mask.wrapping_offset(at[MASK]), strides[MASK]));
        self.premasked = 0;
        // SAFETY: the caller's promise. Where any are left out, an element is one number.
        unsafe {
            if let Some(x) = self.streams.first()
                && E::PARTS == 1
                && x.is_plain::<E>(strides)
                && flags.map_or(x.skips_nan, |(_, stride)| stride == 1 || stride == 4)
            {
                let numbers = slice::from_raw_parts(x.address::<E::Part>(at), slots.len());
                let copies = &mut self.buffers[0].slots()[slots.clone()];
                copy_kept(numbers, flags, copies, &mut self.kept[slots.clone()]);
                self.premasked = 1;
            } else if let Some((from, stride)) = flags {
                copy(from, stride, &mut self.kept[slots.clone()], |byte: u8| {
                    u8::from(byte != 0)
                });
            }
        }
        for (stream, buffer) in self
            .streams
            .iter()
            .zip(&mut self.buffers)
            .skip(self.premasked)
        {
            // SAFETY: the caller's promise, and `new` has checked the type.
            unsafe { stream.load::<E>(at, strides, &mut buffer.slots()[slots.clone()]) };
        }
    }

    /// The first `len` slots, which must have been loaded, with zeros for what is left out.
    #[inline(always)]
    unsafe fn masked(&mut self, len: usize) -> Block<'_, &[E], N> {
        let mut slices = [(); N].map(|()| <&mut [E]>::default());
        for (slice, buffer) in slices
            .iter_mut()
            .zip(&mut self.buffers[..self.streams.len()])
        {
            // SAFETY: the caller's promise.
            *slice = unsafe { buffer.filled(len) };
        }
        let mut kept = None;
        if E::PARTS == 1
            && (self.mask.is_some() || self.streams.iter().any(|stream| stream.skips_nan))
        {
            if self.mask.is_none() && self.premasked == 0 {
                self.kept[..len].fill(MaybeUninit::new(1));
            }
            // SAFETY: these were loaded from the mask, or just filled.
            let kept = kept
                .insert(unsafe { slice::from_raw_parts_mut(self.kept.as_mut_ptr().cast(), len) });
            let pairs = || self.streams.iter().zip(0..);
            // The last stream to be searched has seen all the flags.
            let mut searched = None;
            let unsearched = if self.mask.is_none() {
                self.premasked
            } else {
                0
            };
            for (_, i) in pairs()
                .skip(unsearched)
                .filter(|(stream, _)| stream.skips_nan)
            {
                apply::<_, true>(E::flatten_mut(slices[i]), kept);
                searched = Some(i);
            }
            let done = if searched.is_none() {
                self.premasked
            } else {
                0
            };
            for (_, i) in pairs().skip(done).filter(|&(_, i)| Some(i) != searched) {
                apply::<_, false>(E::flatten_mut(slices[i]), kept);
            }
        }
        Block {
            streams: slices.map(|slice| &*slice),
            kept: kept.map(|kept| &*kept),
            len,
        }
    }
}
