use mpi::traits::*;
use reproblas::dist::{Grid, Reducer, TypeLayout};
use reproblas::{Binned, Complex, SumSquares};

use crate::launch::on_ranks;

#[test]
fn reducing_along_rows_then_columns_gives_the_global_result() {
    on_ranks(&[6], |world| {
        let terms = [1e16, 1.0, 0.1, -1e16, 1.0, 1e-3];
        let mine = terms[world.rank() as usize];
        let grid = Grid::new(world, &[2, 3], &[false; 2]).unwrap().unwrap();

        let mut sum = Binned::<f64>::from(mine);
        let row = grid.sub_grid(&[false, true]).unwrap();
        Reducer::new(row.comm()).all_reduce(&mut sum).unwrap();
        assert_eq!(
            sum,
            terms[3 * grid.coords()[0] as usize..][..3].iter().sum()
        );

        let column = grid.sub_grid(&[true, false]).unwrap();
        Reducer::new(column.comm()).all_reduce(&mut sum).unwrap();
        assert_eq!(sum, terms.iter().sum());

        let at_once: f64 = Reducer::new(grid.comm()).sum(&[mine]).unwrap();
        assert_eq!(at_once.to_bits(), sum.value().to_bits());
    });
}

#[test]
fn the_accumulators_datatypes_have_no_gaps() {
    fn check<A: Equivalence>(bytes: i64) {
        let layout = TypeLayout::of(&A::equivalent_datatype()).unwrap();
        assert_eq!(size_of::<A>() as i64, bytes);
        assert_eq!([layout.size, layout.extent, layout.upper_bound], [bytes; 3]);
        assert_eq!(layout.lower_bound, 0);
    }
    on_ranks(&[1], |_| {
        check::<Binned<f32>>(24);
        check::<Binned<f64>>(48);
        check::<Binned<Complex<f32>>>(48);
        check::<Binned<Complex<f64>>>(96);
        check::<SumSquares<f32>>(28);
        check::<SumSquares<f64>>(56);
    });
}
