//! Which cells go where in a halo exchange.
//!
//! The axes take turns, and each turn's messages include the ghost cells that earlier turns have
//! filled: that is how corners arrive. Within a turn, all ranks shift their edge cells one rank up,
//! then two ranks up and so on while a halo is wider than the blocks between, and then likewise
//! down. Every rank takes these shifts in the same order, so each send meets its receive.

use std::ops::Range;

use mpi::Rank;

use crate::error::{Error, product, to_count};
use crate::grid::Grid;

/// A box of cells that travels to or from `rank`, as runs of neighbours in memory.
pub(super) struct Face {
    pub rank: Rank,
    starts: Vec<usize>,
    run: usize,
}

impl Face {
    fn new(rank: Rank, ranges: &[Range<usize>], shape: &[usize]) -> Self {
        let (outer, last) = (&ranges[..ranges.len() - 1], &ranges[ranges.len() - 1]);
        let mut starts = vec![last.start];
        for (axis, range) in outer.iter().enumerate() {
            let stride: usize = shape[axis + 1..].iter().product();
            let along = |start| range.clone().map(move |i| start + i * stride);
            starts = starts.into_iter().flat_map(along).collect();
        }
        Self {
            rank,
            starts,
            run: last.len(),
        }
    }

    pub fn len(&self) -> usize {
        self.starts.len() * self.run
    }

    pub fn pack<T: Clone>(&self, field: &[T], message: &mut Vec<T>) {
        for &start in &self.starts {
            message.extend_from_slice(&field[start..][..self.run]);
        }
    }

    pub fn unpack<T: Clone>(&self, message: &[T], field: &mut [T]) {
        for (&start, run) in self.starts.iter().zip(message.chunks_exact(self.run)) {
            field[start..][..self.run].clone_from_slice(run);
        }
    }
}

/// One `MPI_Sendrecv`. A face is never empty.
pub(super) struct Shift {
    pub send: Option<Face>,
    pub receive: Option<Face>,
}

/// How a field is split: for each axis, the number of cells at each coordinate.
pub(super) struct Partition(Vec<Vec<usize>>);

impl Partition {
    /// From the block shapes of all ranks, one after another.
    pub fn new(grid: &Grid, shapes: &[usize]) -> Result<Self, Error> {
        let mut first_seen: Vec<_> = grid
            .extents()
            .iter()
            .map(|&extent| vec![None; extent])
            .collect();
        for (rank, shape) in (0..).zip(shapes.chunks(grid.axes())) {
            for (axis, coordinate) in grid.coords_of(rank)?.into_iter().enumerate() {
                let seen = &mut first_seen[axis][coordinate as usize];
                let (first, len) = *seen.get_or_insert((rank, shape[axis]));
                if len != shape[axis] {
                    return Err(Error::RaggedBlocks {
                        axis,
                        ranks: [first, rank],
                    });
                }
            }
        }
        let lens = |seen: Vec<Option<(Rank, usize)>>| seen.iter().flatten().map(|s| s.1).collect();
        Ok(Self(first_seen.into_iter().map(lens).collect()))
    }

    /// Checks the largest block, so that all ranks reach the same verdict.
    pub fn check_size(&self, width: usize) -> Result<(), Error> {
        let longest = |lens: &Vec<usize>| lens.iter().copied().max().unwrap_or(0);
        let padded = |lens| longest(lens).saturating_add(width.saturating_mul(2));
        for axis in 0..self.0.len() {
            let side = |(other, lens)| if other == axis { width } else { padded(lens) };
            to_count(
                "the number of cells in one side of the halo",
                product(self.0.iter().enumerate().map(side)),
            )?;
        }
        Ok(())
    }

    /// This rank's shifts, for a field whose `shape` includes the halo.
    pub fn shifts(&self, grid: &Grid, shape: &[usize], width: usize) -> Vec<Shift> {
        // The cells that hold values so far.
        let mut known: Vec<_> = shape.iter().map(|len| width..len - width).collect();
        let mut shifts = Vec::new();
        for axis in 0..grid.axes() {
            let Range { start, end } = known[axis];
            let face = |steps, cells| {
                let mut ranges = known.clone();
                ranges[axis] = cells;
                let rank = grid.neighbour(axis, steps)?;
                (!ranges.iter().any(Range::is_empty)).then(|| Face::new(rank, &ranges, shape))
            };
            // The depth of ghost cells filled at the low end, then at the high end.
            let depths = [1, -1].map(|direction| {
                let sources = self.within_reach(grid, axis, -direction, width);
                let destinations = self.within_reach(grid, axis, direction, width);
                for hop in 0..sources.len().max(destinations.len()) {
                    let steps = direction * (hop as i128 + 1);
                    let send = destinations.get(hop).and_then(|gap| {
                        let len = (end - start).min(width - gap.start);
                        let from = if direction > 0 { end - len } else { start };
                        face(steps, from..from + len)
                    });
                    let receive = sources.get(hop).and_then(|gap| {
                        let from = if direction > 0 {
                            start - gap.end
                        } else {
                            end + gap.start
                        };
                        face(-steps, from..from + gap.len())
                    });
                    if send.is_some() || receive.is_some() {
                        shifts.push(Shift { send, receive });
                    }
                }
                sources.last().map_or(0, |gap| gap.end)
            });
            known[axis] = start - depths[0]..end + depths[1];
        }
        shifts
    }

    /// For each rank in `direction` that the halo reaches, nearest first: the distances from this
    /// block's edge of its cells in the halo.
    fn within_reach(
        &self,
        grid: &Grid,
        axis: usize,
        direction: i128,
        width: usize,
    ) -> Vec<Range<usize>> {
        let lens = &self.0[axis];
        let mut reached = Vec::new();
        // Going round a periodic axis without cells would never fill the halo.
        let width = if lens.iter().all(|&len| len == 0) {
            0
        } else {
            width
        };
        let mut depth = 0;
        while depth < width
            && let Some(coordinate) =
                grid.coordinate_after(axis, direction * (reached.len() as i128 + 1))
        {
            let next = depth + lens[coordinate].min(width - depth);
            reached.push(depth..next);
            depth = next;
        }
        reached
    }
}
