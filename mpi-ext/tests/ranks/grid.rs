use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::traits::*;
use mpi_ext::{Blocks, Error, Grid, Halo, balanced_dims_for};

use crate::launch::{by_mpi, on_ranks, on_ranks_with};

/// A balanced grid over all of `comm`.
pub fn balanced(comm: &impl Communicator, periodic: &[bool]) -> Grid {
    let extents = balanced_dims_for(comm, &vec![None; periodic.len()]).unwrap();
    Grid::new(comm, &extents, periodic).unwrap().unwrap()
}

#[test]
fn answers_are_those_of_mpi() {
    on_ranks(by_mpi(&[1, 6, 12], &[4]), |world| {
        for periodic in [&[false][..], &[true], &[false, true], &[true, false, true]] {
            let grid = balanced(world, periodic);
            let mpi = grid.comm();
            assert_eq!((grid.axes(), grid.periodic()), (periodic.len(), periodic));
            assert_eq!(
                grid.extents().iter().product::<usize>(),
                world.size() as usize
            );
            assert_eq!(grid.rank_at(grid.coords()), Ok(world.rank()));
            for rank in 0..world.size() {
                let coords = grid.coords_of(rank).unwrap();
                assert!(
                    coords
                        .iter()
                        .map(|&c| c as i32)
                        .eq(mpi.rank_to_coordinates(rank))
                );
                assert_eq!(grid.rank_at(&coords), Ok(rank));
            }
            for axis in 0..grid.axes() {
                for steps in -25..=25 {
                    assert_eq!(
                        grid.shift(axis, steps as isize),
                        Ok(mpi.shift(axis as i32, steps))
                    );
                }
                let blocks = Blocks::new(5, grid.extents()[axis]).unwrap();
                assert_eq!(
                    grid.block(axis, 5),
                    blocks.range(grid.coords()[axis] as usize)
                );
            }
        }
    });
}

#[test]
fn coordinates_wrap_only_on_periodic_axes() {
    on_ranks(&[3], |world| {
        let grid = balanced(world, &[true, false]);
        assert_eq!(grid.rank_at(&[-1, 0]), Ok(2));
        assert_eq!(grid.rank_at(&[7, 0]), Ok(1));
        // 2^63 is 2 more than a multiple of 3.
        let after = |steps| Some((world.rank() + steps) % 3);
        assert_eq!(grid.shift(0, isize::MIN), Ok((after(2), after(1))));
        assert_eq!(grid.shift(1, isize::MAX), Ok((None, None)));
        assert_refused!(
            grid.rank_at(&[0, 1]),
            "coordinate 1 is out of the range 0..1 of axis 1"
        );
        assert_refused!(grid.rank_at(&[0, -1]), "coordinate -1");
    });
}

#[test]
fn stencils_by_name_and_by_index() {
    on_ranks(by_mpi(&[9], &[4]), |world| {
        let side = world.size().isqrt();
        let (x, y) = (world.rank() / side, world.rank() % side);
        for periodic in [[false, false], [true, false], [true, true]] {
            let along =
                |c: i32, wraps| (wraps || (0..side).contains(&c)).then(|| c.rem_euclid(side));
            let at =
                |dx, dy| Some(along(x + dx, periodic[0])? * side + along(y + dy, periodic[1])?);
            let grid = balanced(world, &periodic);

            let (five, order) = (
                grid.stencil5().unwrap(),
                [at(0, -1), at(1, 0), at(0, 1), at(-1, 0)],
            );
            assert_eq!([five.south, five.east, five.north, five.west], order);
            assert!((0..4).map(|i| five[i]).eq(order));

            let nine = grid.stencil9().unwrap();
            let corners = [at(1, -1), at(1, 1), at(-1, 1), at(-1, -1)];
            assert_eq!([nine.south, nine.east, nine.north, nine.west], order);
            assert_eq!(
                [
                    nine.south_east,
                    nine.north_east,
                    nine.north_west,
                    nine.south_west
                ],
                corners
            );
            let order = (0..4).flat_map(|i| [order[i], corners[i]]);
            assert!((0..8).map(|i| nine[i]).eq(order));
        }
    });
}

#[test]
fn sub_grids_are_rows_and_columns() {
    on_ranks(&[6], |world| {
        let grid = Grid::new(world, &[2, 3], &[false, true]).unwrap().unwrap();
        let row = grid.sub_grid(&[false, true]).unwrap();
        let column = grid.sub_grid(&[true, false]).unwrap();
        assert_eq!((row.extents(), row.periodic()), (&[3][..], &[true][..]));
        assert_eq!([column.coords()[0], row.coords()[0]], grid.coords());

        let members = |grid: &Grid| {
            let mut set = 0;
            grid.comm()
                .all_reduce_into(&(1 << world.rank()), &mut set, SystemOperation::sum());
            set
        };
        assert_eq!(members(&row), 0b111 << (world.rank() / 3 * 3));
        assert_eq!(members(&column), 0b1001 << (world.rank() % 3));
    });
}

#[test]
fn spare_ranks_get_none() {
    on_ranks(&[3], |world| {
        let grid = Grid::new(world, &[1, 2], &[false; 2]).unwrap();
        assert_eq!(
            grid.map(|grid| grid.comm().rank()),
            (world.rank() < 2).then(|| world.rank())
        );
    });
}

#[test]
fn an_existing_communicator_is_wrapped_and_stays_usable() {
    on_ranks(&[2], |world| {
        let theirs = world
            .create_cartesian_communicator(&[1, 2], &[true, false], false)
            .unwrap();
        let grid = Grid::from_communicator(&theirs).unwrap();
        assert_eq!(
            (grid.extents(), grid.periodic()),
            (&[1, 2][..], &[true, false][..])
        );
        assert_eq!(grid.coords(), [0, world.rank() as isize]);
        drop(grid);
        theirs.barrier();
        assert_eq!(
            Grid::from_communicator(world).err(),
            Some(Error::NotCartesian)
        );
    });
}

#[test]
fn bad_arguments_are_named_on_every_rank() {
    on_ranks(&[2], |world| {
        let open = |extents: &[usize]| Grid::new(world, extents, &vec![false; extents.len()]);
        assert_refused!(
            open(&[2, 2]),
            "[2, 2] needs more than the communicator's 2 ranks"
        );
        assert_refused!(open(&[1 << 32, 1 << 32]), "needs more than");
        assert_refused!(open(&[2, 0]), "axis 1 has an extent of zero");
        assert_refused!(open(&[]), "at least one axis");
        assert_refused!(
            open(&[2 * world.rank() as usize]),
            "disagree on the grid's extents"
        );
        assert_refused!(
            Grid::new(world, &[2], &[true; 2]),
            "periodicity: 2-dimensional"
        );

        let line = balanced(world, &[false]);
        assert_refused!(line.coords_of(2), "rank 2 is out of the range 0..2");
        assert_refused!(line.coords_of(-1), "rank -1");
        assert_refused!(
            line.rank_at(&[0, 0]),
            "coordinates: 2-dimensional, but the grid is 1-dimensional"
        );
        assert_refused!(line.shift(1, 1), "axis 1 is out of the range 0..1");
        assert_refused!(line.block(1, 10), "axis 1");
        assert_refused!(line.stencil5(), "stencil: 2-dimensional");
        assert_refused!(line.stencil9(), "stencil: 2-dimensional");
        assert_refused!(line.sub_grid(&[true; 2]), "2-dimensional");
        assert_refused!(line.sub_grid(&[false]), "at least one axis");
        assert_refused!(line.sub_grid(&[world.rank() == 0]), "disagree on the axes");
    });
}

#[test]
#[expect(unsafe_code)]
fn an_inter_communicator_is_refused() {
    use mpi::topology::{InterCommunicator, SimpleCommunicator};

    on_ranks(&[2], |world| {
        let (alone, other) = (SimpleCommunicator::self_comm().as_raw(), 1 - world.rank());
        // SAFETY: each rank leads its own group, and the new handle has one owner.
        let inter = unsafe {
            let mut raw = mpi::ffi::RSMPI_COMM_NULL;
            mpi::ffi::MPI_Intercomm_create(alone, 0, world.as_raw(), other, 0, &mut raw);
            InterCommunicator::from_raw(raw)
        };
        assert_refused!(Grid::new(&inter, &[1], &[false]), "inter-communicator");
        assert_refused!(Grid::from_communicator(&inter), "inter-communicator");
        assert_refused!(
            mpi_ext::Timer::start().all_reduce_elapsed(&inter),
            "inter-communicator"
        );
    });
}

#[test]
fn grids_are_freed() {
    // MPICH runs out of communicators at 2048.
    on_ranks(&[1], |world| {
        for _ in 0..3000 {
            let halo = Halo::<u8>::new(&balanced(world, &[true]), &[1], 1).unwrap();
            assert_eq!(halo.shape(), [3]);
        }
    });
}

#[test]
fn a_grid_may_outlive_mpi() {
    on_ranks_with(Threading::Single, &[2], |universe| {
        let world = universe.world();
        let grid = balanced(&world, &[true]);
        let mut halo = Halo::new(&grid, &[1], 1).unwrap();
        drop(universe);
        assert_eq!(grid.rank_at(&[3]), Ok(1));
        assert_eq!(halo.exchange(&mut [0; 3]), Err(Error::NotRunning));
        assert_eq!(
            Grid::new(&world, &[2], &[true]).err(),
            Some(Error::NotRunning)
        );
    });
}
