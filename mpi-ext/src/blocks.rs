//! The block distribution.

use std::ops::Range;

use mpi::Count;

use crate::error::{Error, in_range, to_count};

/// `n` items split over `p` parts, in order and as evenly as possible.
///
/// Part `r` has `n / p` items, and one more if `r < n % p`. Blocks may be empty. Nothing here
/// calls MPI.
///
/// ```
/// let blocks = mpi_ext::Blocks::new(10, 4)?;
/// assert_eq!(blocks.range(1)?, 3..6);
/// assert_eq!(blocks.owner(6)?, 2);
/// assert_eq!(blocks.counts()?, [3, 3, 2, 2]);
/// assert_eq!(blocks.displacements()?, [0, 3, 6, 8]);
/// # Ok::<(), mpi_ext::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blocks {
    items: usize,
    parts: usize,
}

impl Blocks {
    /// Splits `items` over `parts`.
    ///
    /// # Errors
    /// If `parts` is zero.
    pub fn new(items: usize, parts: usize) -> Result<Self, Error> {
        match parts {
            0 => Err(Error::ZeroParts),
            _ => Ok(Self { items, parts }),
        }
    }

    /// The number of items in all.
    pub fn items(&self) -> usize {
        self.items
    }

    /// The number of parts.
    pub fn parts(&self) -> usize {
        self.parts
    }

    /// The number of items in `part`.
    ///
    /// # Errors
    /// If there is no such part.
    pub fn len(&self, part: usize) -> Result<usize, Error> {
        Ok(self.range(part)?.len())
    }

    /// The index at which `part` starts.
    ///
    /// # Errors
    /// If there is no such part.
    pub fn start(&self, part: usize) -> Result<usize, Error> {
        Ok(self.range(part)?.start)
    }

    /// The indices of the items in `part`.
    ///
    /// # Errors
    /// If there is no such part.
    pub fn range(&self, part: usize) -> Result<Range<usize>, Error> {
        in_range("part", part, self.parts).map(|part| self.block(part))
    }

    /// The range of every part, in order.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let blocks = *self;
        (0..self.parts).map(move |part| blocks.block(part))
    }

    /// The part that holds item `index`.
    ///
    /// # Errors
    /// If there is no such item.
    pub fn owner(&self, index: usize) -> Result<usize, Error> {
        in_range("item", index, self.items)?;
        let (short, long_parts) = (self.items / self.parts, self.items % self.parts);
        Ok(match index.checked_sub(self.boundary(long_parts)) {
            Some(past_long_parts) => long_parts + past_long_parts / short,
            None => index / (short + 1),
        })
    }

    /// The length of every part, for MPI's `v` collectives.
    ///
    /// # Errors
    /// If a length, or the number of parts, is above 2³¹ − 1.
    pub fn counts(&self) -> Result<Vec<Count>, Error> {
        self.for_mpi("a block's length", |block| block.len())
    }

    /// The start of every part, for MPI's `v` collectives.
    ///
    /// # Errors
    /// If a start, or the number of parts, is above 2³¹ − 1.
    pub fn displacements(&self) -> Result<Vec<Count>, Error> {
        self.for_mpi("a block's start", |block| block.start)
    }

    fn for_mpi(
        &self,
        what: &'static str,
        of: fn(Range<usize>) -> usize,
    ) -> Result<Vec<Count>, Error> {
        to_count("the number of parts", self.parts)?;
        self.ranges()
            .map(|block| to_count(what, of(block)))
            .collect()
    }

    fn block(&self, part: usize) -> Range<usize> {
        self.boundary(part)..self.boundary(part + 1)
    }

    /// The number of items before `part`: at most `items`, so nothing overflows.
    fn boundary(&self, part: usize) -> usize {
        part * (self.items / self.parts) + part.min(self.items % self.parts)
    }
}
