//! Real matrices whose format is known at run time: the parts of operands and of outputs.

use core::marker::PhantomData;
use core::ops::Range;
use core::slice;

use super::Operand;
use crate::float::{Float, Format, widen_f16};
use crate::simd::prefetch;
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
        match self.format {
            Format::F64 => work(Self {
                format: Format::F64,
                ..self
            }),
            Format::F32 => work(Self {
                format: Format::F32,
                ..self
            }),
            _ => work(self),
        }
    }

    #[inline(always)]
    pub(crate) fn address(&self, i: usize, j: usize) -> *const u8 {
        let [down, across] = self.strides;
        (self.first.wrapping_offset(down.wrapping_mul(i as isize)))
            .wrapping_offset(across.wrapping_mul(j as isize))
    }

    /// Asks for the cache line of an element of the first column, which need not exist.
    #[inline(always)]
    pub(crate) fn prefetch(&self, i: usize) {
        let nowhere: &[u8] = &[];
        prefetch(
            nowhere,
            self.address(i, 0)
                .addr()
                .wrapping_sub(nowhere.as_ptr().addr()),
        );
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

    /// Fills `into` from column j, from row i on.
    #[inline(never)]
    pub(crate) fn load(&self, [i, j]: [usize; 2], into: &mut [f64]) {
        self.specialised(
            #[inline(always)]
            |plane| {
                let mut copy = |plane: Self| {
                    let column = plane.column(i..i + into.len(), j);
                    into.iter_mut().zip(column).for_each(|(slot, x)| *slot = x);
                };
                // A constant stride lets the compiler use vectors.
                let dense = [plane.format.size() as isize, plane.strides[1]];
                if plane.strides == dense {
                    copy(Self {
                        strides: dense,
                        ..plane
                    });
                } else {
                    copy(plane);
                }
            },
        );
    }

    /// Copies a block to panels of `width` rows, each column by column. Spare rows keep what they
    /// held.
    #[inline(never)]
    pub(crate) fn pack(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        width: usize,
        into: &mut [f64],
    ) {
        assert!(rows.end <= self.shape[0] && cols.end <= self.shape[1] && width.is_multiple_of(2));
        let size = width * cols.len();
        // Neighbouring panels take a few columns each in turn if they share cache lines.
        let depth = if self.leans_to_columns() {
            8
        } else {
            cols.len()
        };
        self.specialised(
            #[inline(always)]
            |plane| {
                for part in pieces(0..cols.len(), depth) {
                    for (panel, rows) in pieces(rows.clone(), width).enumerate() {
                        let panel = &mut into[panel * size..][part.start * width..part.end * width];
                        for (column, j) in
                            panel.chunks_exact_mut(width).zip(cols.start + part.start..)
                        {
                            let (pairs, last) = column[..rows.len()].as_chunks_mut::<2>();
                            // SAFETY: the element is inside the block.
                            let get = |i| unsafe { plane.read(plane.address(i, j)) };
                            for (pair, slots) in pairs.iter_mut().enumerate() {
                                *slots =
                                    [get(rows.start + 2 * pair), get(rows.start + 2 * pair + 1)];
                            }
                            if let [slot] = last {
                                *slot = get(rows.end - 1);
                            }
                        }
                    }
                }
            },
        );
    }

    /// Overwrites column j, from row i on, with numbers of the format that are not NaN.
    ///
    /// # Safety
    ///
    /// As for [`set`](Self::set).
    #[inline(never)]
    pub(crate) unsafe fn store(&self, [i, j]: [usize; 2], numbers: &[f64]) {
        assert!(i + numbers.len() <= self.shape[0] && j < self.shape[1]);
        let (first, down) = (self.address(i, j).cast_mut(), self.strides[0]);
        // SAFETY: the elements are the matrix's own, and the caller has them alone.
        unsafe {
            match (self.format, down) {
                (Format::F64, 8) => {
                    first.copy_from_nonoverlapping(numbers.as_ptr().cast(), size_of_val(numbers))
                }
                (Format::F32, 4) => (0..)
                    .zip(numbers)
                    .for_each(|(row, &x)| first.cast::<f32>().add(row).write_unaligned(x as f32)),
                _ => (i..).zip(numbers).for_each(|(i, &x)| self.set(i, j, x)),
            }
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
        let at = self.address(i, j).cast_mut();
        // SAFETY: the element is the matrix's own, and the caller has it alone.
        (self.format).store(x, unsafe {
            slice::from_raw_parts_mut(at, self.format.size())
        });
    }
}
