//! The ranks around one on a grid of two axes.

use std::ops::Index;

use mpi::Rank;

use crate::error::Error;
use crate::grid::{Grid, check_axes};

/// The four ranks beside one on a 2-D grid, by name or by index. Past an open edge there is `None`.
///
/// The first axis, x, runs from west to east, and the second, y, from south to north.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stencil5 {
    /// Index 0, at (0, −1).
    pub south: Option<Rank>,
    /// Index 1, at (1, 0).
    pub east: Option<Rank>,
    /// Index 2, at (0, 1).
    pub north: Option<Rank>,
    /// Index 3, at (−1, 0).
    pub west: Option<Rank>,
}

/// The ranks of [`Stencil5`] and the four at the corners. A corner is `None` if a side next to it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stencil9 {
    /// Index 0, at (0, −1).
    pub south: Option<Rank>,
    /// Index 1, at (1, −1).
    pub south_east: Option<Rank>,
    /// Index 2, at (1, 0).
    pub east: Option<Rank>,
    /// Index 3, at (1, 1).
    pub north_east: Option<Rank>,
    /// Index 4, at (0, 1).
    pub north: Option<Rank>,
    /// Index 5, at (−1, 1).
    pub north_west: Option<Rank>,
    /// Index 6, at (−1, 0).
    pub west: Option<Rank>,
    /// Index 7, at (−1, −1).
    pub south_west: Option<Rank>,
}

impl Stencil5 {
    /// (dx, dy) for each index.
    const OFFSETS: [(isize, isize); 4] = [(0, -1), (1, 0), (0, 1), (-1, 0)];
}

impl Stencil9 {
    /// (dx, dy) for each index.
    const OFFSETS: [(isize, isize); 8] = [
        (0, -1),
        (1, -1),
        (1, 0),
        (1, 1),
        (0, 1),
        (-1, 1),
        (-1, 0),
        (-1, -1),
    ];
}

/// Panics on an index above 3.
impl Index<usize> for Stencil5 {
    type Output = Option<Rank>;

    #[track_caller]
    fn index(&self, index: usize) -> &Option<Rank> {
        [&self.south, &self.east, &self.north, &self.west][index]
    }
}

/// Panics on an index above 7.
impl Index<usize> for Stencil9 {
    type Output = Option<Rank>;

    #[track_caller]
    fn index(&self, index: usize) -> &Option<Rank> {
        [
            &self.south,
            &self.south_east,
            &self.east,
            &self.north_east,
            &self.north,
            &self.north_west,
            &self.west,
            &self.south_west,
        ][index]
    }
}

impl Grid {
    /// This rank's neighbours in a 5-point stencil.
    ///
    /// # Errors
    /// Unless the grid has two axes.
    pub fn stencil5(&self) -> Result<Stencil5, Error> {
        let [south, east, north, west] = self.ranks_around(Stencil5::OFFSETS)?;
        Ok(Stencil5 {
            south,
            east,
            north,
            west,
        })
    }

    /// This rank's neighbours in a 9-point stencil.
    ///
    /// # Errors
    /// Unless the grid has two axes.
    pub fn stencil9(&self) -> Result<Stencil9, Error> {
        let ranks = self.ranks_around(Stencil9::OFFSETS)?;
        Ok(Stencil9 {
            south: ranks[0],
            south_east: ranks[1],
            east: ranks[2],
            north_east: ranks[3],
            north: ranks[4],
            north_west: ranks[5],
            west: ranks[6],
            south_west: ranks[7],
        })
    }

    fn ranks_around<const N: usize>(
        &self,
        offsets: [(isize, isize); N],
    ) -> Result<[Option<Rank>; N], Error> {
        check_axes("the stencil", 2, self.axes())?;
        let (x, y) = (self.coords()[0], self.coords()[1]);
        Ok(offsets.map(|(dx, dy)| self.rank_at(&[x + dx, y + dy]).ok()))
    }
}
