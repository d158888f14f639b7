//! Reading several arrays side by side, as dense blocks.

use core::mem::MaybeUninit;
use core::ops::Range;
use core::slice;

use super::nest::{Axis, Nest, Offsets, step};
use super::operand::{MASK, Operands};
use super::stream::{Stream, copy};
use crate::float::{Element, Float};
use crate::simd::{Isa, Kernel, Lanes};
use crate::view::{Buffer, Matrix};

/// Starting a kernel costs about as much as copying this many elements.
const LONG_RUN: usize = 256;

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
        let ones = |kept: &[u8]| kept.iter().fold(0, |count, &one| count + u16::from(one));
        self.kept.map_or(self.len as u64, |kept| ones(kept).into())
    }
}

/// Up to `N` streams that are read as `E`, and a buffer for each.
pub(crate) struct Reader<'a, E, const N: usize> {
    streams: &'a [Stream],
    mask: Option<*const u8>,
    buffers: [Buffer; N],
    kept: [MaybeUninit<u8>; Buffer::capacity::<f32>()],
    /// How many of the first streams were masked as they were loaded.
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
        self.premasked = 0;
        if let Some(mask) = self.mask {
            let (from, kept) = (
                mask.wrapping_offset(at[MASK]),
                &mut self.kept[slots.clone()],
            );
            // SAFETY: the caller's promise. With a mask, an element is one number.
            unsafe {
                match self.streams.first() {
                    Some(x) if E::PARTS == 1 && strides[MASK] == 4 && x.is_dense::<E>(strides) => {
                        let x = slice::from_raw_parts(x.address::<E::Part>(at), kept.len());
                        copy_by_logicals(
                            x,
                            from,
                            &mut self.buffers[0].slots()[slots.clone()],
                            kept,
                        );
                        self.premasked = 1;
                    }
                    _ => copy(from, strides[MASK], kept, |byte: u8| u8::from(byte != 0)),
                }
            };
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
            if self.mask.is_none() {
                self.kept[..len].fill(MaybeUninit::new(1));
            }
            // SAFETY: these were loaded from the mask, or just filled.
            let kept = kept
                .insert(unsafe { slice::from_raw_parts_mut(self.kept.as_mut_ptr().cast(), len) });
            let pairs = || self.streams.iter().zip(0..);
            for (_, i) in pairs().filter(|(stream, _)| stream.skips_nan) {
                apply::<_, true>(E::flatten_mut(slices[i]), kept);
            }
            // The last stream to be searched has seen all the flags.
            let searched = self.streams.iter().rposition(|stream| stream.skips_nan);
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

/// Clears the numbers whose flags are clear, after clearing the flags of the NaNs if `FIND_NAN`.
#[inline(never)]
fn apply<R: Float, const FIND_NAN: bool>(numbers: &mut [R], kept: &mut [u8]) {
    struct Apply<'a, R, const FIND_NAN: bool>(&'a mut [R], &'a mut [u8]);

    impl<R: Float, const FIND_NAN: bool> Kernel<R> for Apply<'_, R, FIND_NAN> {
        type Output = ();

        /// A plain loop, which the compiler widens to the instruction set's vectors.
        #[inline(always)]
        fn run<V: Lanes<Lane = R>>(self) {
            for (x, kept) in self.0.iter_mut().zip(self.1) {
                if FIND_NAN {
                    *kept &= u8::from(!x.widen().is_nan());
                }
                *x = R::with_bits(x.bits() & u64::from(*kept).wrapping_neg());
            }
        }
    }
    Isa::current().run(Apply::<R, FIND_NAN>(numbers, kept));
}

/// Copies the flags of a mask whose bytes are 4 apart, as Fortran's are, and the numbers with zeros
/// for those left out. There must be a readable flag for each number.
#[inline(never)]
unsafe fn copy_by_logicals<R: Float>(
    x: &[R],
    mask: *const u8,
    slots: &mut [MaybeUninit<R>],
    kept: &mut [MaybeUninit<u8>],
) {
    struct Copying<'a, R>(
        &'a [R],
        *const u8,
        &'a mut [MaybeUninit<R>],
        &'a mut [MaybeUninit<u8>],
    );

    impl<R: Float> Kernel<R> for Copying<'_, R> {
        type Output = ();

        /// Plain loops, which the compiler widens. It does so better for two than for one.
        #[inline(always)]
        fn run<V: Lanes<Lane = R>>(self) {
            let Self(x, mask, slots, kept) = self;
            for (i, kept) in kept.iter_mut().enumerate() {
                // SAFETY: the promise to `copy_by_logicals`.
                kept.write(u8::from(unsafe { *mask.add(4 * i) } != 0));
            }
            for ((slot, x), kept) in slots.iter_mut().zip(x).zip(kept) {
                // SAFETY: it was just written.
                let kept = u64::from(unsafe { kept.assume_init() });
                slot.write(R::with_bits(x.bits() & kept.wrapping_neg()));
            }
        }
    }
    Isa::current().run(Copying(x, mask, slots, kept));
}
