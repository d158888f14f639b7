use std::fmt::Debug;

use mpi::datatype::UserDatatype;
use mpi::traits::*;
use mpi_ext::{Grid, Halo};

use crate::grid::balanced;
use crate::launch::{by_mpi, on_ranks};

/// Splits a field of the `global` shape whose cells hold `cell(their global index)`, exchanges, and
/// compares every cell. Ghost cells start at a value of this rank's own, which must not travel.
fn check<T: Equivalence + Clone + PartialEq + Debug>(
    grid: &Grid,
    global: &[usize],
    width: usize,
    cell: fn(i64) -> T,
) {
    let ranges: Vec<_> = (0..grid.axes())
        .map(|axis| grid.block(axis, global[axis]).unwrap())
        .collect();
    let block: Vec<_> = ranges.iter().map(|range| range.len()).collect();
    let mut halo = Halo::new(grid, &block, width).unwrap();

    // For each cell: its global index if it has one, and whether this rank owns it.
    let mut cells = vec![(Some(0), true)];
    for (axis, range) in ranges.iter().enumerate() {
        let (n, own) = (global[axis] as i64, range.start as i64..range.end as i64);
        let exists = |i| (grid.periodic()[axis] && n > 0) || (0..n).contains(&i);
        let mut longer = Vec::new();
        for (index, owned) in cells {
            for i in own.start - width as i64..own.end + width as i64 {
                let index = index
                    .filter(|_| exists(i))
                    .map(|index| index * n + i.rem_euclid(n));
                longer.push((index, owned && own.contains(&i)));
            }
        }
        cells = longer;
    }
    assert_eq!(cells.len(), halo.shape().iter().product());

    let blank = -1 - i64::from(grid.comm().rank());
    for round in 0..2 {
        let value = |index: Option<i64>| cell(index.map_or(blank, |index| index + round));
        let mut field: Vec<T> = cells
            .iter()
            .map(|&(index, owned)| value(index.filter(|_| owned)))
            .collect();
        halo.exchange(&mut field).unwrap();
        let expected: Vec<T> = cells.iter().map(|&(index, _)| value(index)).collect();
        assert!(
            field == expected,
            "{grid:?}, {global:?}, width {width}: {field:?}"
        );
    }
}

/// Every periodicity, with blocks that are wide, narrower than the halo, and empty.
fn check_all(world: &impl Communicator, axes: usize, widths: &[usize]) {
    for pattern in 0..1 << axes {
        let periodic: Vec<bool> = (0..axes).map(|axis| pattern >> axis & 1 == 1).collect();
        let grid = balanced(world, &periodic);
        for global in [[11, 7, 5], [2, 3, 1], [3, 1, 2], [0, 2, 2]] {
            widths
                .iter()
                .for_each(|&width| check(&grid, &global[..axes], width, |i| i));
        }
    }
}

#[test]
fn every_ghost_cell_comes_from_its_owner() {
    on_ranks(by_mpi(&[1, 2, 6, 8], &[1, 2]), |world| {
        match by_mpi(true, world.size() == 1) {
            true => (1..=3).for_each(|axes| check_all(world, axes, &[0, 1, 2, 5])),
            false => check_all(world, 2, &[1, 5]),
        }
    });
}

#[test]
fn corners_come_from_diagonal_neighbours() {
    on_ranks(&[4], |world| {
        check(&balanced(world, &[true, false]), &[5, 4], 3, |i| i);
        check(&balanced(world, &[true; 4]), &[3, 3, 2, 2], 1, |i| i);
    });
}

#[derive(Clone, Debug, PartialEq)]
#[repr(C)]
struct Padded(f64, u8);

#[expect(unsafe_code)]
// SAFETY: the datatype lists both fields at their offsets.
unsafe impl Equivalence for Padded {
    type Out = UserDatatype;

    fn equivalent_datatype() -> UserDatatype {
        let fields = [f64::equivalent_datatype(), u8::equivalent_datatype()];
        UserDatatype::structured(&[1, 1], &[0, 8], &fields)
    }
}

#[test]
fn any_element_type_travels() {
    on_ranks(&[2], |world| {
        let grid = balanced(world, &[false, true]);
        check(&grid, &[5, 4], 2, |i| i as u8);
        check(&grid, &[5, 4], 2, |i| Padded(i as f64, i as u8));
    });
}

#[test]
fn messages_too_large_to_buffer_do_not_deadlock() {
    on_ranks(&[2, 3], |world| {
        check(&balanced(world, &[true; 2]), &[3, 100_000], 1, |i| i)
    });
}

#[test]
fn blocks_may_have_any_lengths() {
    on_ranks(&[3], |world| {
        let rank = world.rank() as usize;
        let mut field = [vec![0, 0, 1, 0, 0], vec![0; 4], vec![0, 0, 2, 3, 4, 0, 0]][rank].clone();
        let mut halo = Halo::new(&balanced(world, &[false]), &[field.len() - 4], 2).unwrap();
        halo.exchange(&mut field).unwrap();
        assert_eq!(
            field,
            [&[0, 0, 1, 2, 3][..], &[0, 1, 2, 3], &[0, 1, 2, 3, 4, 0, 0]][rank]
        );
    });
}

#[test]
fn the_callers_messages_are_left_alone() {
    on_ranks(&[2], |world| {
        let grid = balanced(world, &[true]);
        let other = grid.comm().process_at_rank(1 - world.rank());
        mpi::request::scope(|scope| {
            let sending = other.immediate_send(scope, &77_i64);
            check(&grid, &[4], 1, |i| i);
            assert_eq!(other.receive::<i64>().0, 77);
            sending.wait();
        });
    });
}

#[test]
fn bad_plans_are_refused_on_every_rank() {
    on_ranks(&[2], |world| {
        let (grid, rank) = (balanced(world, &[true; 2]), world.rank() as usize);
        let plan = |block: &[usize], width| Halo::<f64>::new(&grid, block, width);
        assert_refused!(
            plan(&[4], 1),
            "block: 1-dimensional, but the grid is 2-dimensional"
        );
        assert_refused!(plan(&[4, 4][rank..], 1), "disagree");
        assert_refused!(plan(&[4, 4], rank), "disagree on the halo's width");
        assert_refused!(
            plan(&[4, 4 + rank], 1),
            "ranks 0 and 1 share a coordinate on axis 1"
        );
        assert_refused!(plan(&[rank << 31, 4], 1), "above MPI's limit");
        assert_refused!(plan(&[4, 4], usize::MAX), "above MPI's limit");
        match rank {
            0 => assert_refused!(plan(&[4, 4], 1), "element size"),
            _ => assert_refused!(Halo::<f32>::new(&grid, &[4, 4], 1), "element size"),
        }
    });
}

#[test]
fn a_field_of_the_wrong_length_hangs_no_rank() {
    on_ranks(&[3], |world| {
        let mut halo = Halo::new(&balanced(world, &[true]), &[2], 1).unwrap();
        let (mut short, mut field) = ([7; 3], [world.rank(); 4]);
        match world.rank() {
            1 => assert_refused!(
                halo.exchange(&mut short),
                "has 3 cells, but the block and its halo have 4"
            ),
            _ => assert_refused!(halo.exchange(&mut field), "rank 1 sent no halo"),
        }
        assert_eq!(short, [7; 3]);

        // No message is left over to spoil the next exchange.
        halo.exchange(&mut field).unwrap();
        assert_eq!(field, [2, 0, 0, 1].map(|steps| (world.rank() + steps) % 3));
    });
}

#[test]
fn ranks_beyond_a_failure_get_their_whole_halo() {
    on_ranks(&[5], |world| {
        // A halo of two ranks' blocks lets rank 0's failure travel furthest.
        let mut halo = Halo::new(&balanced(world, &[false]), &[1], 2).unwrap();
        let rank = world.rank();
        let mut field = [-1, -1, rank, -1, -1];
        let outcome = halo.exchange(&mut field[..if rank == 0 { 4 } else { 5 }]);
        let whole = [-2, -1, 0, 1, 2].map(|step| if rank + step < 5 { rank + step } else { -1 });
        match outcome {
            Ok(()) => assert!(rank > 2 && field == whole, "{field:?} on rank {rank}"),
            Err(error) => assert!(rank < 4, "{error}"),
        }
    });
}
