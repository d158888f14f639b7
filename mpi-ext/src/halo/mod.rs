//! Filling ghost cells from neighbouring ranks.

mod plan;

use std::fmt;
use std::mem::MaybeUninit;

use mpi::point_to_point::Status;
use mpi::traits::*;
use mpi::{Count, ffi};

use crate::checks::{agree, all_gather, running};
use crate::error::{Error, product};
use crate::grid::{Grid, check_axes};
use plan::{Face, Partition, Shift};

/// A planned exchange of ghost cells, for fields of `T` that are split over a [`Grid`].
///
/// A field is a slice in row-major order: the rank's block, with `width` ghost cells at both ends
/// of every axis. An exchange copies each ghost cell, corners included, from the rank that owns
/// it, however far away that is. Ghost cells past an open edge keep their values. Blocks may be
/// empty, or narrower than the halo.
///
/// The exchange has a communicator of its own, so it never takes the caller's messages.
///
/// ```
/// use mpi_ext::{Grid, Halo};
///
/// let universe = mpi::initialize().unwrap();
/// # let Some(ring) = Grid::new(&universe.world(), &[1], &[true])? else { return Ok(()) };
/// // `ring` has one periodic axis, and one rank on it.
/// let mut halo = Halo::new(&ring, &[3], 1)?;
/// let mut field = [0, 1, 2, 3, 0];
/// halo.exchange(&mut field)?;
/// assert_eq!(field, [3, 1, 2, 3, 1]);
/// # Ok::<(), mpi_ext::Error>(())
/// ```
pub struct Halo<T> {
    grid: Grid,
    shape: Vec<usize>,
    shifts: Vec<Shift>,
    outgoing: Vec<T>,
    incoming: Vec<T>,
}

impl<T: Equivalence + Clone> Halo<T> {
    /// Plans the exchange for this rank's `block`, given as its number of cells along each axis.
    /// Collective.
    ///
    /// # Errors
    /// The same on all ranks: if `block` has the wrong number of axes, the ranks' blocks don't line
    /// up, the ranks disagree on `width` or the size of `T`, or one side of a halo has more than
    /// 2³¹ − 1 cells.
    pub fn new(grid: &Grid, block: &[usize], width: usize) -> Result<Self, Error> {
        let what = "the halo's width, element size or number of axes";
        agree(grid.comm(), what, (width, size_of::<T>(), block.len()))?;
        check_axes("the block", block.len(), grid.axes())?;
        let partition = Partition::new(grid, &all_gather(grid.comm(), block)?)?;
        partition.check_size(width)?;
        let shape: Vec<usize> = block
            .iter()
            .map(|len| len.saturating_add(2 * width))
            .collect();
        Ok(Self {
            grid: Grid::from_communicator(grid.comm())?,
            shifts: partition.shifts(grid, &shape, width),
            shape,
            outgoing: Vec::new(),
            incoming: Vec::new(),
        })
    }

    /// The number of cells of a field along each axis, ghost cells included.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Fills the ghost cells of `field`. Collective, though only neighbours wait for each other.
    ///
    /// # Errors
    /// If `field` doesn't have the length of [`shape`](Self::shape). It is then left alone. The
    /// ranks that needed its cells get an error too, and so may those that needed theirs, with some
    /// ghost cells not filled. All ranks return, and one that gets `Ok` has all its ghost cells.
    pub fn exchange(&mut self, field: &mut [T]) -> Result<(), Error> {
        running()?;
        let (len, expected) = (field.len(), product(self.shape.iter().copied()));
        let mut failure = (len != expected).then_some(Error::FieldLength { len, expected });
        for shift in &self.shifts {
            // After a failure the shifts go on with empty messages, so that no rank is left waiting.
            self.outgoing.clear();
            self.incoming.clear();
            if failure.is_none() {
                shift
                    .send
                    .iter()
                    .for_each(|face| face.pack(field, &mut self.outgoing));
                shift
                    .receive
                    .iter()
                    .for_each(|face| face.pack(field, &mut self.incoming));
            }
            let arrived = send_receive(&self.grid, shift, &self.outgoing, &mut self.incoming);
            match &shift.receive {
                Some(face) if failure.is_none() && arrived => face.unpack(&self.incoming, field),
                Some(face) => {
                    failure = failure.or(Some(Error::NeighbourFailed { rank: face.rank }))
                }
                None => {}
            }
        }
        failure.map_or(Ok(()), Err)
    }
}

/// Whether a whole face arrived. It overwrites `incoming`, or is lost if that is empty.
///
/// The `mpi` crate can name neither the null rank nor a buffer that holds no values yet.
#[expect(unsafe_code)]
fn send_receive<T: Equivalence>(
    grid: &Grid,
    shift: &Shift,
    outgoing: &[T],
    incoming: &mut Vec<T>,
) -> bool {
    let expected = shift.receive.as_ref().map_or(0, Face::len);
    incoming.reserve(expected - incoming.len());
    let datatype = T::equivalent_datatype();
    let mut status = MaybeUninit::zeroed();
    // SAFETY: both buffers have room for their counts, which `Halo::new` has checked to fit a
    // `Count`, and `T` is equivalent to the datatype. A status is plain integers.
    let status = unsafe {
        let rank =
            |face: &Option<Face>| face.as_ref().map_or(ffi::RSMPI_PROC_NULL, |face| face.rank);
        ffi::MPI_Sendrecv(
            outgoing.as_ptr().cast(),
            outgoing.len() as Count,
            datatype.as_raw(),
            rank(&shift.send),
            0,
            incoming.as_mut_ptr().cast(),
            expected as Count,
            datatype.as_raw(),
            rank(&shift.receive),
            0,
            grid.comm().as_raw(),
            status.as_mut_ptr(),
        );
        Status::from_raw(status.assume_init())
    };
    status.count(datatype) == expected as Count
}

impl<T> fmt::Debug for Halo<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut halo = f.debug_struct("Halo");
        halo.field("grid", &self.grid).field("shape", &self.shape);
        halo.finish_non_exhaustive()
    }
}
