//! Real matrices whose format is known at run time: the parts of operands and of outputs.

use core::marker::PhantomData;
use core::ops::Range;

use super::Operand;
use crate::float::{Float, Format, narrow_f16, widen_f16};
use crate::simd::{Kernel, Lanes, dispatch, widened};
use crate::threads::pieces;
use crate::view::Matrix;

/// The real or the imaginary parts of a matrix, or their negatives.
#[derive(Clone, Copy)]
pub(crate) struct Plane<'a> {
    first: *const u8,
    pub(crate) format: Format,
    pub(crate) shape: [usize; 2],
    /// In bytes.
    strides: [isize; 2],
    /// The sign bit if the numbers are negated, and otherwise 0.
    sign: u64,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it acts as a shared slice of numbers, except in `set`, whose callers keep apart.
unsafe impl Sync for Plane<'_> {}

impl<'a> Plane<'a> {
    /// One part of an operand that has two axes, or one, which makes a column.
    #[inline]
    pub(crate) fn new(operand: Operand<'a>, part: usize) -> Self {
        assert!(part < operand.parts);
        let (shape, strides) = match (operand.shape(), operand.strides()) {
            (&[rows], &[down]) => ([rows, 1], [down, 0]),
            (&[rows, cols], &[down, across]) => ([rows, cols], [down, across]),
            _ => unreachable!("the shapes have been checked"),
        };
        let plane = Self {
            first: operand.first.wrapping_add(part * operand.format.size()),
            format: operand.format,
            shape,
            strides,
            sign: 0,
            borrow: PhantomData,
        };
        plane.negated(operand.conjugated && part == 1)
    }

    /// Bytes as a column of numbers: their real parts, and any imaginary ones.
    #[inline(always)]
    pub(crate) fn of_bytes(bytes: &'a mut [u8], format: Format, complex: bool) -> [Self; 2] {
        let size = format.size() << usize::from(complex);
        let real = Self {
            shape: [bytes.len() >> size.trailing_zeros(), 1],
            first: bytes.as_mut_ptr(),
            format,
            strides: [size as isize, 0],
            sign: 0,
            borrow: PhantomData,
        };
        let first = real.first.wrapping_add(size - format.size());
        [real, Self { first, ..real }]
    }

    /// `len` elements from (i, j) on, each a `step` of rows and columns from the last, as a column.
    #[inline(always)]
    pub(crate) fn line(&self, [i, j]: [usize; 2], step: [isize; 2], len: usize) -> Self {
        let is_inside = |axis: usize, at: usize| {
            at.max(at.wrapping_add_signed(step[axis] * (len as isize - 1))) < self.shape[axis]
        };
        assert!(len > 0 && is_inside(0, i) && is_inside(1, j));
        let stride = step[0] * self.strides[0] + step[1] * self.strides[1];
        Self {
            first: self.address(i, j),
            shape: [len, 1],
            strides: [stride, 0],
            ..*self
        }
    }

    pub(crate) fn negated(mut self, negated: bool) -> Self {
        self.sign ^= u64::from(negated) << 63;
        self
    }

    pub(crate) fn t(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// Whether neighbours in a column lie closer than neighbours in a row.
    pub(crate) fn leans_to_columns(&self) -> bool {
        let [down, across] = self.strides.map(isize::unsigned_abs);
        self.shape[1] == 1 || (self.shape[0] > 1 && down <= across)
    }

    /// The numbers where they are, if they are `R`, aligned, not negated, and in dense columns.
    pub(crate) fn in_place<R: Float>(&self) -> Option<Matrix<'a, R>> {
        let ([rows, cols], [down, across]) = (self.shape, self.strides);
        let (first, size) = (self.first.cast::<R>(), size_of::<R>() as isize);
        let is_plain = self.format == Format::of::<R>() && self.sign == 0 && first.is_aligned();
        // SAFETY: these are the matrix's own elements, which were just found to be aligned.
        (is_plain && down == size && across % size == 0)
            .then(|| unsafe { Matrix::from_raw_parts(first, rows, cols, 1, across / size) })
    }

    /// Calls `work` with the same plane, whose format the compiler knows if it is a usual one.
    #[inline(always)]
    pub(crate) fn specialised<T>(self, mut work: impl FnMut(Self) -> T) -> T {
        let known = |format| Self { format, ..self };
        match self.format {
            Format::F64 => work(known(Format::F64)),
            Format::F32 => work(known(Format::F32)),
            _ => work(self),
        }
    }

    #[inline(always)]
    pub(crate) fn address(&self, i: usize, j: usize) -> *const u8 {
        let [down, across] = self.strides;
        (self.first.wrapping_offset(down.wrapping_mul(i as isize)))
            .wrapping_offset(across.wrapping_mul(j as isize))
    }

    /// The number at the address of one of its elements.
    #[inline(always)]
    unsafe fn read(&self, at: *const u8) -> f64 {
        // SAFETY: the caller's promise, and it is read in its own format.
        let x = unsafe {
            match self.format {
                Format::F64 => at.cast::<f64>().read_unaligned(),
                Format::F32 => at.cast::<f32>().read_unaligned().into(),
                Format::F16 => widen_f16(at.cast::<u16>().read_unaligned()).into(),
                Format::BF16 => {
                    f32::from_bits(u32::from(at.cast::<u16>().read_unaligned()) << 16).into()
                }
            }
        };
        f64::from_bits(x.to_bits() ^ self.sign)
    }

    /// Element (i, j).
    #[inline(always)]
    pub(crate) fn get(&self, i: usize, j: usize) -> f64 {
        assert!(i < self.shape[0] && j < self.shape[1]);
        // SAFETY: the element is the matrix's own.
        unsafe { self.read(self.address(i, j)) }
    }

    /// A range of column j.
    #[inline(always)]
    pub(crate) fn column(self, rows: Range<usize>, j: usize) -> impl Iterator<Item = f64> {
        assert!(rows.end <= self.shape[0] && j < self.shape[1]);
        // SAFETY: the elements are the matrix's own.
        rows.map(
            #[inline(always)]
            move |i| unsafe { self.read(self.address(i, j)) },
        )
    }

    /// The same as [`specialised`](Self::specialised), where the compiler also knows if the columns
    /// are dense. A constant stride lets it use vectors.
    #[inline(always)]
    fn vectorised(self, mut work: impl FnMut(Self)) {
        self.specialised(
            #[inline(always)]
            |plane| match [plane.format.size() as isize, plane.strides[1]] {
                strides if plane.strides == strides => work(Self { strides, ..plane }),
                _ => work(plane),
            },
        );
    }

    /// Fills `into` from column j, from row i on.
    #[inline(never)]
    pub(crate) fn load(&self, [i, j]: [usize; 2], into: &mut [f64]) {
        self.vectorised(
            #[inline(always)]
            |plane| {
                let column = plane.column(i..i + into.len(), j);
                into.iter_mut().zip(column).for_each(|(slot, x)| *slot = x);
            },
        );
    }

    /// Copies a block to panels of `WIDTH` rows, or for 0 of two vectors of rows, each column by
    /// column. Spare rows repeat the last.
    #[inline(never)]
    pub(crate) fn pack<const WIDTH: usize>(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        into: &mut [f64],
    ) {
        assert!(rows.end <= self.shape[0] && cols.end <= self.shape[1]);
        let block = Self {
            first: self.address(rows.start, cols.start),
            shape: [rows.len(), cols.len()],
            ..*self
        };
        dispatch(Pack::<WIDTH>(block, into));
    }

    /// Whether the two have the same elements because they have the same memory.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let all = |it: &Self| (it.first, it.format, it.shape, it.strides, it.sign);
        all(self) == all(other)
    }

    /// Copies each element above the diagonal of a square matrix to its place below.
    ///
    /// # Safety
    ///
    /// The matrix must be writable, and no other thread may be using it.
    pub(crate) unsafe fn mirror(&self) {
        let len = self.shape[0];
        assert_eq!(len, self.shape[1]);
        self.specialised(
            #[inline(always)]
            |plane| {
                // A few columns at a time share their cache lines.
                for cols in pieces(0..len, 8) {
                    for i in 0..cols.end {
                        for j in cols.start.max(i + 1)..cols.end {
                            let (from, to) = (plane.address(i, j), plane.address(j, i).cast_mut());
                            // SAFETY: they are two elements of the matrix, which the caller has alone.
                            unsafe { to.copy_from_nonoverlapping(from, plane.format.size()) };
                        }
                    }
                }
            },
        );
    }

    /// Overwrites the first column with numbers of the format. A NaN must be the canonical one.
    ///
    /// # Safety
    ///
    /// As for [`set`](Self::set).
    #[inline(never)]
    pub(crate) unsafe fn store(&self, numbers: &[f64]) {
        assert!(numbers.len() == self.shape[0] && self.shape[1] > 0);
        if self.format == Format::F64 && self.strides[0] == 8 {
            let (from, to) = (numbers.as_ptr().cast(), self.first.cast_mut());
            // SAFETY: the column is the matrix's own, has no gaps, and the caller has it alone.
            return unsafe { to.copy_from_nonoverlapping(from, size_of_val(numbers)) };
        }
        if self.format == Format::F32 && self.strides[0] == 4 {
            return widened(
                #[inline(always)]
                || {
                    let (format, strides) = (Format::F32, [4, 0]);
                    // SAFETY: the caller's promise.
                    unsafe {
                        Self {
                            format,
                            strides,
                            ..*self
                        }
                        .write_all(numbers)
                    };
                },
            );
        }
        self.specialised(
            #[inline(always)]
            // SAFETY: as above.
            |plane| unsafe { plane.write_all(numbers) },
        );
    }

    #[inline(always)]
    unsafe fn write_all(self, numbers: &[f64]) {
        for (i, &x) in numbers.iter().enumerate() {
            // SAFETY: the element is the matrix's own, and the caller has it alone.
            unsafe { self.write(self.address(i, 0).cast_mut(), x) };
        }
    }

    /// Overwrites element (i, j) with a number of the format.
    ///
    /// # Safety
    ///
    /// The matrix must be writable, and no other thread may be using the element.
    #[inline(always)]
    pub(crate) unsafe fn set(&self, i: usize, j: usize, x: f64) {
        assert!(i < self.shape[0] && j < self.shape[1]);
        // SAFETY: the element is the matrix's own, and the caller has it alone.
        unsafe { self.write(self.address(i, j).cast_mut(), x) };
    }

    /// The same as [`set`](Self::set), with an integer in the place of an `f64`.
    #[inline(always)]
    pub(crate) unsafe fn set_integer(&self, i: usize, j: usize, n: u64) {
        assert!(i < self.shape[0] && j < self.shape[1] && self.format == Format::F64);
        let at = self.address(i, j).cast_mut();
        // SAFETY: as in `set`.
        unsafe { at.cast::<u64>().write_unaligned(n) };
    }

    /// Writes a number of the format, or the one NaN, at the address of one of its elements.
    #[inline(always)]
    unsafe fn write(&self, at: *mut u8, x: f64) {
        let single = if x.is_nan() { f32::nan() } else { x as f32 };
        // SAFETY: the caller's promise, and it is written in its own format.
        unsafe {
            match self.format {
                Format::F64 => at.cast::<f64>().write_unaligned(x.canonical()),
                Format::F32 => at.cast::<f32>().write_unaligned(single),
                Format::F16 => at.cast::<u16>().write_unaligned(narrow_f16(single)),
                Format::BF16 => at
                    .cast::<u16>()
                    .write_unaligned((single.to_bits() >> 16) as u16),
            }
        }
    }
}

struct Pack<'a, const WIDTH: usize>(Plane<'a>, &'a mut [f64]);

impl<const WIDTH: usize> Kernel<f64> for Pack<'_, WIDTH> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let Self(plane, into) = self;
        plane.specialised(
            #[inline(always)]
            |plane| match (WIDTH, V::LEN) {
                (0, 2) => pack::<4>(plane, into),
                (0, 4) => pack::<8>(plane, into),
                (0, _) => pack::<16>(plane, into),
                _ => pack::<WIDTH>(plane, into),
            },
        );
    }
}

#[inline(always)]
fn pack<const WIDTH: usize>(plane: Plane<'_>, into: &mut [f64]) {
    let ([rows, cols], size) = (plane.shape, plane.format.size() as isize);
    let panels = into.as_chunks_mut::<WIDTH>().0;
    // Neighbouring panels take a few columns each in turn if they share cache lines.
    let depth = if plane.leans_to_columns() { 16 } else { cols };
    for part in pieces(0..cols, depth) {
        for (panel, rows) in pieces(0..rows, WIDTH).enumerate() {
            let columns = panels[panel * cols..][part.clone()].iter_mut();
            let firsts = part.clone().map(|j| plane.address(rows.start, j));
            if plane.strides[0] == size && rows.len() == WIDTH && size > 2 {
                for (column, first) in columns.zip(firsts) {
                    // SAFETY: those are the matrix's own elements.
                    *column = unsafe { gather(&plane, first, |i| i as isize * size) };
                }
            } else {
                let offsets: [_; WIDTH] =
                    core::array::from_fn(|i| i.min(rows.len() - 1) as isize * plane.strides[0]);
                for (column, first) in columns.zip(firsts) {
                    // SAFETY: as above.
                    *column = unsafe { gather(&plane, first, |i| offsets[i]) };
                }
            }
        }
    }
}

/// The numbers so many bytes from `first`, which must be elements of the plane.
#[inline(always)]
unsafe fn gather<const WIDTH: usize>(
    plane: &Plane<'_>,
    first: *const u8,
    offset: impl Fn(usize) -> isize,
) -> [f64; WIDTH] {
    let mut numbers = [0.0; WIDTH];
    for (i, number) in numbers.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        *number = unsafe { plane.read(first.wrapping_offset(offset(i))) };
    }
    numbers
}
