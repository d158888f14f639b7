//! A table of every operation, option and role of an operand. Ranks that take any two of its rows
//! get the same error.

use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::dist::raw::{self, Kind};
use reproblas::dist::{Blocks, Error, Reducer};
use reproblas::exact::{Moments, Multiply, Reduce, Sums};
use reproblas::{Binned, Complex, Exact, NdView, Sparse, SumSquares};

use crate::launch::{by_mpi, on_ranks};
use crate::samples::rank_and_size;

const X: [f64; 2] = [1.0, 2.0];
const Z: [Complex<f64>; 2] = [Complex::new(1.0, 2.0); 2];
/// Square, so that no shape gives a mistake away.
const A: [[f64; 2]; 2] = [[1.0, 2.0], [3.0, 4.0]];
const KEYS: [usize; 2] = [0, 1];

type Row<'a> = (&'static str, Box<dyn Fn() -> Result<(), Error> + 'a>);

macro_rules! rows {
    ($($call:expr;)*) => {
        vec![$((stringify!($call), Box::new(move || $call.map(drop)))),*]
    };
}

fn rows<'a>(r: &'a Reducer<'a>, ranks: usize) -> Vec<Row<'a>> {
    let blocks = move |items| Blocks::new(items, ranks).unwrap();
    let (x, z, a) = (|| Reduce::of(&X), || Reduce::of(&Z), || Reduce::of(&A));
    let sparse = || Sparse::csr(2, 2, &[0, 1, 2], &[1, 0], &X).unwrap();
    let (product, zero) = (Multiply::new(), Binned::<f64>::ZERO);
    let (add, subtract) = (product.add_to_output(), product.subtract_from_output());
    rows! {
        r.sum(&X);
        r.sum(&Z);
        r.sum(&[1f32]);
        r.with_fold::<4>().sum(&X);
        r.asum(&X);
        r.asum(&Z);
        r.nrm2(&X);
        r.nrm2(&Z);
        r.dot(&Z, &Z);
        r.dotc(&Z, &Z);
        r.all_sum(&mut [1.0]);
        r.all_sum(&mut [1.0; 2]);
        r.all_reduce(&mut [zero]);
        r.all_reduce(&mut [zero; 2]);
        r.all_reduce(&mut [SumSquares::<f64>::ZERO]);
        r.all_reduce(&mut [Exact::<f64>::ZERO]);
        r.all_reduce(&mut Sums::zeros(&[2, 3]));
        r.all_reduce(&mut Sums::zeros(&[3, 2]));
        r.all_reduce(&mut Moments::zeros(&[2, 3]));
        r.reduce(0, &mut [zero]);
        r.reduce(1, &mut [zero]);
        r.scan(&mut [zero]);
        r.exclusive_scan(&mut [zero]);
        r.reduce_scatter(&mut [zero], &blocks(1));

        x().over(r).sum();
        z().over(r).sum();
        x().to::<f32>().over(r).sum();
        x().skip_nan().over(r).sum();
        x().weights(&X).over(r).sum();
        x().over(r).mean();
        x().skip_nan().over(r).mean();
        x().weights(&X).over(r).mean();
        x().over(r).asum();
        x().over(r).nrm2();
        x().over(r).var(0);
        x().over(r).var(1);
        x().over(r).std(0);
        x().over(r).count();
        x().skip_nan().over(r).count();
        x().over(r).digest();
        x().skip_nan().over(r).digest();
        x().over(r).dot(&X);
        x().skip_nan().over(r).dot(&X);
        x().over(r).dot(&Z);
        z().over(r).dot(&X);
        z().over(r).dot(&Z);
        z().over(r).dotc(&Z);
        a().axes(&[0]).over(r).sum();
        a().axes(&[1]).over(r).sum();
        a().axes(&[]).over(r).sum();
        Reduce::of(&[[1.0; 4]]).axes(&[]).over(r).sum();

        x().groups(&KEYS, 2).over(r).sum();
        x().groups(&KEYS, 4).over(r).sum();
        a().groups(&KEYS, 2).over(r).sum();
        x().groups(&KEYS, 2).over(r).mean();
        x().skip_nan().groups(&KEYS, 2).over(r).mean();
        x().weights(&X).groups(&KEYS, 2).over(r).sum();
        x().scatter(&KEYS, &blocks(2), r).sum();
        x().scatter(&KEYS, &blocks(3), r).sum();
        x().scatter(&KEYS, &blocks(2), r).var(0);
        x().skip_nan().scatter(&KEYS, &blocks(2), r).sum();

        product.over(r).gemv(&A, &X, &mut [0.0; 2]);
        product.over(r).gemv(&[Z; 2], &Z, &mut [Z[0]; 2]);
        product.over(r).gemm(&[X], &A, &mut [[0.0; 2]]);
        product.over(r).gemm(&A, &A, &mut [[0.0; 2]; 2]);
        add.over(r).gemv(&A, &X, &mut [0.0; 2]);
        subtract.over(r).gemv(&A, &X, &mut [0.0; 2]);
        product.over(r).gemv(&sparse(), &X, &mut [0.0; 2]);
        add.over(r).gemv(&sparse(), &X, &mut [0.0; 2]);
        subtract.over(r).gemv(&sparse(), &X, &mut [0.0; 2]);
    }
}

/// The message of an error that every rank must have.
fn shared_error(world: &SimpleCommunicator, outcome: Result<(), Error>, what: &str) -> String {
    let mine = outcome.expect_err(what).to_string();
    let mut padded = [0; 256];
    padded[..mine.len()].copy_from_slice(mine.as_bytes());
    let mut first = padded;
    world.process_at_rank(0).broadcast_into(&mut first);
    assert_eq!(padded, first, "{what}: {mine}");
    mine
}

#[test]
fn any_two_rows_are_one_error_for_all() {
    on_ranks(&[2], |world| {
        let (reducer, (rank, ranks)) = (Reducer::new(world), rank_and_size(world));
        let rows = rows(&reducer, ranks);
        for (i, (name, call)) in rows.iter().enumerate() {
            assert_eq!(call(), Ok(()), "{name}");
            for (other_name, other) in &rows[..i] {
                let what = format!("{name} against {other_name}");
                let message = shared_error(world, [call, other][rank](), &what);
                assert!(message.starts_with("ranks disagree"), "{what}: {message}");
            }
        }
    });
}

#[test]
fn the_errors_name_the_option() {
    on_ranks(by_mpi(&[3], &[2]), |world| {
        let (r, last) = (&Reducer::new(world), world.size() - 1);
        let is_last = world.rank() == last;
        let check = |outcome, found: &str, expected: &str| {
            let message = format!("ranks disagree on {found} on rank {last}, {expected} on rank 0");
            assert_eq!(shared_error(world, outcome, found), message);
        };
        let x = Reduce::of(&X).over(r);
        check(
            if is_last { x.skip_nan() } else { x }.mean().map(drop),
            "the type: mean of real terms without NaNs to f64",
            "mean of real terms to f64",
        );
        let along = Reduce::of(&A).axes(&[is_last.into()]).over(r).sum();
        check(along.map(drop), "the axes that are kept: [0]", "[1]");

        let (fold, mut state) = (if is_last { 99 } else { 3 }, Binned::<f64>::ZERO);
        let words = (&raw mut state).cast();
        // SAFETY: that is one accumulator at the only legal fold.
        let outcome = unsafe { raw::all_reduce(world.as_raw(), Kind::BinnedF64, fold, words, 1) };
        let message = shared_error(world, outcome, "an illegal fold");
        assert!(message.starts_with(&format!("on rank {last}: ")) && message.contains("99"));
    });
}

#[test]
fn a_ranks_terms_are_its_own_affair() {
    on_ranks(&[2], |world| {
        let r = &Reducer::new(world);
        let (singles, columns) = ([[1f32, 2.0]; 3], NdView::strided(&X, &[1, 2], &[0, 1]));
        let (mut y, entries) = ([0.0; 2], (&[0, 1, 2], &[1, 0]));
        let (all, along, sparse) = match world.rank() {
            0 => (
                Reduce::of(&A).mask(&[true, false]).over(r).sum(),
                Reduce::of(&columns).axes(&[0]).over(r).sum(),
                Sparse::csr(2, 2, entries.0, entries.1, &X),
            ),
            _ => (
                Reduce::of(&X).parallel(true).over(r).sum(),
                Reduce::of(&singles).to::<f64>().axes(&[0]).over(r).sum(),
                Sparse::csc(2, 2, entries.0, entries.1, &X),
            ),
        };
        let product = Multiply::new().over(r).gemv(&sparse.unwrap(), &X, &mut y);
        assert_eq!((all, along), (Ok(7.0), Ok(vec![4.0, 8.0])));
        assert_eq!((product, y), (Ok(()), [6.0, 3.0]));
    });
}
