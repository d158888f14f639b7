//! Putting a matrix in memory, in any of the ways that must give the same bits.

use std::ptr::null_mut;

use super::Random;
use super::call::word;
use super::reference::{Dense, Element, Type};

#[derive(Clone, Copy, Debug)]
pub enum Storage {
    /// One column, with an increment.
    Vector,
    /// The same with a positive one.
    ForwardVector,
    Full,
    /// The diagonals below and above.
    Banded(usize, usize),
    /// Whether it is the lower triangle.
    Packed(bool),
}

/// A storage, with its leading dimension or increment.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    storage: Storage,
    is_row_major: bool,
    pub step: isize,
}

impl Layout {
    pub fn new(random: &mut Random, storage: Storage, is_row_major: bool, matrix: &Dense) -> Self {
        let least = match storage {
            Storage::Banded(below, above) => below + above + 1,
            _ if is_row_major => matrix.columns.max(1),
            _ => matrix.rows.max(1),
        };
        let step = match storage {
            Storage::Vector => random.pick(&[1, 1, 1, -1, 2, -3]),
            Storage::ForwardVector => random.pick(&[1, 1, 2, 3]),
            _ => random.pick(&[
                least,
                least,
                least + 1,
                least + 5,
                least.next_power_of_two(),
            ]) as isize,
        };
        Self {
            storage,
            is_row_major,
            step,
        }
    }

    fn index(&self, matrix: &Dense, i: usize, j: usize) -> usize {
        let (n, step) = (matrix.rows, self.step.unsigned_abs());
        let (along, line) = if self.is_row_major { (j, i) } else { (i, j) };
        match self.storage {
            Storage::Vector | Storage::ForwardVector => {
                step * if self.step < 0 { n - 1 - i } else { i }
            }
            Storage::Full => along + line * step,
            Storage::Banded(below, above) => {
                along + if self.is_row_major { below } else { above } - line + line * step
            }
            Storage::Packed(lower) if lower == self.is_row_major => along + line * (line + 1) / 2,
            Storage::Packed(_) => along + line * (2 * n - line - 1) / 2,
        }
    }

    /// The words up to the last stored element. The rest are signalling NaNs, to be neither used nor changed.
    pub fn words(&self, ty: Type, matrix: &Dense) -> Vec<u64> {
        let unstored = if ty.is_single() {
            0xff80_0bad
        } else {
            0xfff0_0000_0000_0bad
        };
        let mut words = Vec::new();
        for (at, element) in matrix.elements.iter().enumerate() {
            if let Element::Is(number) = element {
                let first =
                    self.index(matrix, at / matrix.columns, at % matrix.columns) * ty.parts();
                words.resize(words.len().max(first + ty.parts()), unstored);
                (0..ty.parts()).for_each(|part| words[first + part] = word(ty, number[part]));
            }
        }
        words
    }
}

/// Words between two pages that can't be touched.
pub struct Buffer {
    mapping: *mut u8,
    mapped: usize,
    pub start: *mut u8,
    len: usize,
    size: usize,
}

const PAGE: usize = 1 << 16;

impl Buffer {
    /// They are against one of those pages, or else at any alignment that a word may have.
    pub fn new(random: &mut Random, ty: Type, words: &[u64]) -> Self {
        let (size, len) = (ty.word_size(), words.len());
        let room = (len * size + 64).next_multiple_of(PAGE);
        let offset = size * random.below(64 / size);
        let offset = random.pick(&[0, room - len * size, room - len * size, offset]);
        // SAFETY: the mapping is new, and the words are within its open part.
        unsafe {
            let (mapped, flags) = (room + 2 * PAGE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            let mapping =
                libc::mmap(null_mut(), mapped, libc::PROT_NONE, flags, -1, 0).cast::<u8>();
            let open = libc::PROT_READ | libc::PROT_WRITE;
            assert_eq!(libc::mprotect(mapping.add(PAGE).cast(), room, open), 0);
            let start = mapping.add(PAGE + offset);
            for (i, &word) in words.iter().enumerate() {
                match size {
                    4 => *start.cast::<u32>().add(i) = word as u32,
                    _ => *start.cast::<u64>().add(i) = word,
                }
            }
            Self {
                mapping,
                mapped,
                start,
                len,
                size,
            }
        }
    }

    pub fn words(&self) -> Vec<u64> {
        // SAFETY: `new` wrote so many.
        let word = |i| unsafe {
            match self.size {
                4 => (*self.start.cast::<u32>().add(i)).into(),
                _ => *self.start.cast::<u64>().add(i),
            }
        };
        (0..self.len).map(word).collect()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `new` mapped it.
        unsafe { libc::munmap(self.mapping.cast(), self.mapped) };
    }
}
