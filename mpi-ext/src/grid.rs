//! Ranks arranged on a Cartesian grid.

use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Range;

use mpi::topology::{CartesianCommunicator, IntoTopology, Topology};
use mpi::traits::*;
use mpi::{Count, Rank};

use crate::blocks::Blocks;
use crate::checks::{agree, attend, group_size, running};
use crate::dims::check_extents;
use crate::error::{Error, in_range, product};

/// Ranks on a Cartesian grid, numbered with the last axis running fastest.
///
/// Making a grid is collective, and all ranks get the same error. Questions about it are local and
/// don't call MPI. A grid may be dropped after MPI is finalised.
///
/// ```
/// use mpi_ext::{Grid, balanced_dims_for};
///
/// let universe = mpi::initialize().unwrap();
/// let world = universe.world();
/// let extents = balanced_dims_for(&world, &[None; 2])?;
/// let grid = Grid::new(&world, &extents, &[true, false])?.expect("no spare ranks");
///
/// let rows = grid.block(0, 1000)?; // this rank's share of 1000 rows
/// let (from, to) = grid.shift(0, 1)?;
/// assert!(rows.end <= 1000 && from.is_some() && to.is_some());
/// # Ok::<(), mpi_ext::Error>(())
/// ```
pub struct Grid {
    comm: ManuallyDrop<CartesianCommunicator>,
    extents: Vec<usize>,
    periodic: Vec<bool>,
    coords: Vec<isize>,
}

impl Grid {
    /// Lays the ranks of `comm` out on a grid, keeping their numbers. Collective.
    ///
    /// If `comm` has more ranks than the grid, the last ones get `None`.
    ///
    /// # Errors
    /// If there are no axes, an extent is zero, the lists differ in length, the grid is larger than
    /// `comm`, the ranks' arguments differ, or `comm` is an inter-communicator.
    pub fn new(
        comm: &(impl Communicator + ?Sized),
        extents: &[usize],
        periodic: &[bool],
    ) -> Result<Option<Self>, Error> {
        agree(
            comm,
            "the grid's extents or periodicity",
            (extents, periodic),
        )?;
        check_extents(extents.iter().copied())?;
        check_axes("the periodicity", periodic.len(), extents.len())?;
        let ranks = group_size(comm)?;
        if product(extents.iter().copied()) > ranks {
            let extents = extents.to_vec();
            return Err(Error::GridTooLarge { extents, ranks });
        }
        let dims: Vec<Count> = extents.iter().map(|&extent| extent as Count).collect();
        Ok(comm
            .create_cartesian_communicator(&dims, periodic, false)
            .map(Self::owning))
    }

    /// The grid of a Cartesian communicator made elsewhere, on a duplicate of it. Collective.
    ///
    /// # Errors
    /// If `comm` has no Cartesian topology, or one without axes.
    pub fn from_communicator(comm: &(impl Communicator + ?Sized)) -> Result<Self, Error> {
        let _attendance = attend(comm)?;
        let duplicate = comm.duplicate();
        // Asked first, because `into_topology` panics on a graph.
        let cartesian = duplicate.topology() == Topology::Cartesian;
        match cartesian.then(|| duplicate.into_topology()) {
            Some(IntoTopology::Cartesian(comm)) if comm.num_dimensions() == 0 => Err(Error::NoAxes),
            Some(IntoTopology::Cartesian(comm)) => Ok(Self::owning(comm)),
            _ => Err(Error::NotCartesian),
        }
    }

    fn owning(comm: CartesianCommunicator) -> Self {
        let layout = comm.get_layout();
        Self {
            comm: ManuallyDrop::new(comm),
            extents: layout.dims.iter().map(|&extent| extent as usize).collect(),
            periodic: layout.periods,
            coords: layout.coords.iter().map(|&c| c as isize).collect(),
        }
    }

    /// The grid of the ranks that differ from this one only on the axes to `keep`. Collective.
    ///
    /// On two axes, `&[false, true]` gives this rank's row and `&[true, false]` its column.
    ///
    /// # Errors
    /// If `keep` has the wrong length, keeps no axis, or differs between ranks.
    pub fn sub_grid(&self, keep: &[bool]) -> Result<Self, Error> {
        agree(self.comm(), "the axes to keep", keep)?;
        check_axes("the axes to keep", keep.len(), self.axes())?;
        if !keep.contains(&true) {
            return Err(Error::NoAxes);
        }
        Ok(Self::owning(self.comm.subgroup(keep)))
    }

    /// The grid's communicator, for messages and reductions.
    pub fn comm(&self) -> &CartesianCommunicator {
        &self.comm
    }

    /// The number of axes.
    pub fn axes(&self) -> usize {
        self.extents.len()
    }

    /// The number of ranks along each axis.
    pub fn extents(&self) -> &[usize] {
        &self.extents
    }

    /// Whether each axis wraps around.
    pub fn periodic(&self) -> &[bool] {
        &self.periodic
    }

    /// This rank's coordinates, each from 0 up to its axis's extent.
    pub fn coords(&self) -> &[isize] {
        &self.coords
    }

    /// The coordinates of `rank`.
    ///
    /// # Errors
    /// If the grid has no such rank.
    pub fn coords_of(&self, rank: Rank) -> Result<Vec<isize>, Error> {
        let len = self.extents.iter().product();
        let Some(mut rest) = usize::try_from(rank).ok().filter(|&rank| rank < len) else {
            let (what, index) = ("rank", rank.into());
            return Err(Error::OutOfRange { what, index, len });
        };
        let mut coords = vec![0; self.axes()];
        for (coordinate, extent) in coords.iter_mut().zip(&self.extents).rev() {
            *coordinate = (rest % extent) as isize;
            rest /= extent;
        }
        Ok(coords)
    }

    /// The rank at `coords`, which wrap around on periodic axes.
    ///
    /// # Errors
    /// If `coords` has the wrong length, or lies past an open edge.
    pub fn rank_at(&self, coords: &[isize]) -> Result<Rank, Error> {
        check_axes("the coordinates", coords.len(), self.axes())?;
        let mut rank = 0;
        for (axis, (&coordinate, &extent)) in coords.iter().zip(&self.extents).enumerate() {
            let off_grid = Error::OffGrid {
                axis,
                coordinate,
                extent,
            };
            rank = rank * extent + self.wrap(axis, coordinate as i128).ok_or(off_grid)?;
        }
        Ok(rank as Rank)
    }

    /// The ranks `displacement` before and after this one along `axis`: the source and the
    /// destination of a shift. Past an open edge there is `None`.
    ///
    /// # Errors
    /// If the grid has no such axis.
    pub fn shift(
        &self,
        axis: usize,
        displacement: isize,
    ) -> Result<(Option<Rank>, Option<Rank>), Error> {
        in_range("axis", axis, self.axes())?;
        let steps = displacement as i128;
        Ok((self.neighbour(axis, -steps), self.neighbour(axis, steps)))
    }

    /// This rank's share of `items` items that are split over `axis` as [`Blocks`].
    ///
    /// # Errors
    /// If the grid has no such axis.
    pub fn block(&self, axis: usize, items: usize) -> Result<Range<usize>, Error> {
        in_range("axis", axis, self.axes())?;
        Blocks::new(items, self.extents[axis])?.range(self.coords[axis] as usize)
    }

    /// The rank `steps` along `axis` from this one.
    pub(crate) fn neighbour(&self, axis: usize, steps: i128) -> Option<Rank> {
        let mut coords = self.coords.clone();
        coords[axis] = self.coordinate_after(axis, steps)? as isize;
        self.rank_at(&coords).ok()
    }

    /// The coordinate `steps` along `axis` from this rank's.
    pub(crate) fn coordinate_after(&self, axis: usize, steps: i128) -> Option<usize> {
        self.wrap(axis, self.coords[axis] as i128 + steps)
    }

    fn wrap(&self, axis: usize, coordinate: i128) -> Option<usize> {
        let wrapped = coordinate.rem_euclid(self.extents[axis] as i128);
        (self.periodic[axis] || wrapped == coordinate).then_some(wrapped as usize)
    }
}

pub(crate) fn check_axes(what: &'static str, given: usize, axes: usize) -> Result<(), Error> {
    if given == axes {
        Ok(())
    } else {
        Err(Error::AxisCount { what, given, axes })
    }
}

impl Drop for Grid {
    #[expect(unsafe_code)]
    fn drop(&mut self) {
        // Finalize has freed the communicator, and freeing it again would kill the process.
        if running().is_ok() {
            // SAFETY: the communicator is dropped only here, and never used afterwards.
            unsafe { ManuallyDrop::drop(&mut self.comm) }
        }
    }
}

impl fmt::Debug for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grid")
            .field("extents", &self.extents)
            .field("periodic", &self.periodic)
            .field("coords", &self.coords)
            .finish_non_exhaustive()
    }
}
