//! The one containment test, and the call that reaches each quick kernel.

use reproblas::exact::__engine::{Offers, offers};
use reproblas::exact::{self, Multiply, Precision, Reduce};
use reproblas::{Matrix, MatrixMut, NdView, Sparse, Vector};

use super::rows::{Rows, Scale};
use super::{distance, is_known};
use crate::properties::seeds;
use crate::support::rational::Dyadic;
use crate::support::{Random, Word, each_level};

/// A way to multiply or sum the rows. The layouts choose the kernels.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    RowSums,
    RowDots,
    SectionSums,
    SectionDots,
    ColumnSums,
    ColumnDots,
    Prefixes,
    NodeSums,
    GroupSums,
    GroupDots,
    GemvByRows,
    GemvByColumns,
    /// B has no fewer columns than a tile.
    Gemm,
    /// The same, with one more term, which is zero but makes the norms far too large.
    WideGemm,
    SparseRows,
    SparseResiduals,
    SparseColumns,
}

/// The columns of B in a [`Call::Gemm`], which are all y.
const COLUMNS: usize = 6;

impl Call {
    fn has_products(self) -> bool {
        !matches!(
            self,
            Self::RowSums
                | Self::ColumnSums
                | Self::Prefixes
                | Self::NodeSums
                | Self::GroupSums
                | Self::SectionSums
        )
    }

    /// The results, and the balls that were offered for them.
    fn run<R: Word + Precision>(self, rows: &Rows<R>) -> (Vec<R>, Offers) {
        let (count, len, y) = (rows.totals.len(), rows.len, &Vector::new(&rows.y));
        let transposed = rows.by_columns();
        let by_rows = Matrix::row_major(&rows.a, count, len);
        let by_columns = Matrix::col_major(&transposed, count, len);
        let pointers =
            |lines: usize, step: usize| Vec::from_iter((0..=lines).map(|line| line * step));
        let indices = |end: usize| Vec::from_iter((0..count * len).map(|at| at % end));
        let is_gemm = matches!(self, Self::Gemm | Self::WideGemm);
        let mut out = vec![R::of(0.0); count * if is_gemm { COLUMNS } else { 1 }];
        offers(|| {
            match self {
                Self::RowSums | Self::RowDots | Self::ColumnSums | Self::ColumnDots => {
                    let is_by_rows = matches!(self, Self::RowSums | Self::RowDots);
                    let terms =
                        Reduce::of(if is_by_rows { &by_rows } else { &by_columns }).axes(&[1]);
                    return match self.has_products() {
                        true => cast(terms.to::<R>().weights(y).sum()),
                        false => cast(terms.to::<R>().sum()),
                    };
                }
                Self::NodeSums => {
                    let assembly = exact::Assembly::new(count, &indices(count)).unwrap();
                    assembly.sum(1, &transposed, &mut out);
                }
                Self::SectionSums | Self::SectionDots => {
                    // Each row is cut into 32 runs, with a gap after each.
                    let run = len / 32;
                    let spaced = |x: &[R]| {
                        let runs = x.chunks(run).flat_map(|run| [run, &run[..1]]);
                        Vec::from_iter(runs.flatten().copied())
                    };
                    let (a, y) = (spaced(&rows.a), spaced(&rows.y));
                    let a = NdView::row_major(&a, &[count, 32, run + 1]).slice(2, 0..run);
                    let y = NdView::row_major(&y, &[32, run + 1]).slice(1, 0..run);
                    let terms = Reduce::of(&a).axes(&[1, 2]).to::<R>();
                    return match self.has_products() {
                        true => cast(terms.weights(&y).sum()),
                        false => cast(terms.sum()),
                    };
                }
                Self::GroupSums | Self::GroupDots => {
                    let keys = indices(count);
                    let (x, y) = (Vector::new(&transposed), y.slice(0..1));
                    let terms = Reduce::of(&x).to::<R>().groups(&keys, count);
                    return match self.has_products() {
                        true => cast(terms.weights(&y).sum().unwrap()),
                        false => cast(terms.sum().unwrap()),
                    };
                }
                Self::Prefixes => return cast(Reduce::of(&by_rows).to::<R>().cumsum(1)),
                Self::WideGemm => {
                    let large = |x: &[R]| R::of(x[0].to_f64() * 4096.0);
                    let large =
                        |x: &[R]| [large(x), x[0]][usize::from(large(x).to_f64().is_infinite())];
                    let a = rows
                        .a
                        .chunks(len)
                        .flat_map(|row| [row, &[large(row)]].concat());
                    let (a, y) = (Vec::from_iter(a), [&rows.y[..], &[R::of(0.0)]].concat());
                    exact::gemm(
                        &Matrix::row_major(&a, count, len + 1),
                        &Matrix::strided(&y, len + 1, COLUMNS, 1, 0),
                        &mut MatrixMut::col_major(&mut out, count, COLUMNS),
                    );
                }
                Self::GemvByRows => exact::gemv(&by_rows, y, &mut out),
                Self::GemvByColumns => exact::gemv(&by_columns, y, &mut out),
                Self::Gemm => {
                    let b = Matrix::strided(&rows.y, len, COLUMNS, 1, 0);
                    exact::gemm(
                        &by_rows,
                        &b,
                        &mut MatrixMut::col_major(&mut out, count, COLUMNS),
                    );
                }
                Self::SparseRows => {
                    let (pointers, indices) = (pointers(count, len), indices(len));
                    let a = Sparse::csr(count, len, &pointers, &indices, &rows.a);
                    exact::gemv(&a.unwrap(), y, &mut out);
                }
                Self::SparseResiduals => {
                    let (pointers, indices) = (pointers(count, len), indices(len));
                    let a = Sparse::csr(count, len, &pointers, &indices, &rows.a);
                    out.copy_from_slice(&rows.old);
                    (Multiply::new().subtract_from_output()).gemv(&a.unwrap(), y, &mut out);
                }
                Self::SparseColumns => {
                    let (pointers, indices) = (pointers(len, count), indices(count));
                    let a = Sparse::csc(count, len, &pointers, &indices, &transposed);
                    exact::gemv(&a.unwrap(), y, &mut out);
                }
            }
            out
        })
    }
}

/// The results as the type that they are, which a generic function can't see.
fn cast<V: 'static, R: 'static>(results: Vec<V>) -> Vec<R> {
    *(Box::new(results) as Box<dyn std::any::Any>)
        .downcast()
        .unwrap()
}

/// Checks every ball of every quick pass of a call, at every instruction set, on rows of these
/// shapes. The error must come as `near` the radius, or the data would test little.
fn contains<R: Word + Precision>(call: Call, shapes: &[[usize; 2]], near: &[f64]) {
    let (one, mut nearest) = (Dyadic::from(1.0), vec![0.0f64; near.len()]);
    for seed in seeds(120) {
        let random = &mut Random(seed);
        let scale = random.pick(&[
            Scale::Ordinary,
            Scale::Ordinary,
            Scale::Ordinary,
            Scale::Tiny,
            Scale::Tiny,
            Scale::Huge,
        ]);
        let shape = random.pick(shapes);
        let mut rows = Rows::<R>::new(random, shape, scale, call.has_products());
        if call == Call::SparseResiduals {
            rows.subtract_from_rounded_totals();
        }
        each_level(|level| {
            let (results, offers) = call.run(&rows);
            let mut passes = vec![0; results.len()];
            // An assembly rounds a tile in its scratch, which ends with copies that fill the lanes.
            let (first, known) = match call {
                Call::NodeSums => (offers[0].0, shape[0]),
                _ => (results.as_ptr().addr(), offers.len()),
            };
            for &(address, ball) in &offers[..known] {
                let output = (address - first) / size_of::<R>();
                // Only the last prefix is a whole row, and the columns of a product are alike.
                let output = match call {
                    Call::Prefixes if output % shape[1] + 1 < shape[1] => continue,
                    Call::Prefixes => output / shape[1],
                    _ => output,
                };
                if is_known(ball) && output < shape[0] {
                    let case = || {
                        format!(
                            "row {output} in {call:?} of {shape:?}, pass {}, seed {seed}, {level}",
                            passes[output]
                        )
                    };
                    let radii = distance(ball, &rows.totals[output], &one, &case);
                    if let Some(nearest) = nearest.get_mut(passes[output]) {
                        *nearest = nearest.max(radii);
                    }
                }
                passes[output] += 1;
            }
            assert!(
                !passes[..shape[0]].contains(&0),
                "{call:?} of {shape:?} made no quick pass"
            );
        });
    }
    println!(
        "{call:?} of {}: errors reach {nearest:.3?} of the radii",
        std::any::type_name::<R>()
    );
    assert!(
        nearest
            .iter()
            .zip(near)
            .all(|(found, least)| found >= least),
        "{nearest:?}"
    );
}

#[test]
fn long_sums() {
    let shapes = [
        [32, 64],
        [32, 2048],
        [32, 2048],
        [16, 4096],
        [8, 8192],
        [4, 9001],
    ];
    contains::<f64>(Call::RowSums, &shapes, &[0.1]);
    contains::<f32>(Call::RowSums, &shapes, &[0.1]);
    contains::<f64>(Call::RowDots, &shapes, &[0.1]);
    contains::<f32>(Call::RowDots, &shapes, &[0.1]);
}

#[test]
fn sums_of_sections() {
    let shapes = [3, 5, 21, 64, 64, 128, 128, 250].map(|run| [8, 32 * run]);
    contains::<f64>(Call::SectionSums, &shapes, &[0.05]);
    contains::<f32>(Call::SectionSums, &shapes, &[0.02]);
    contains::<f64>(Call::SectionDots, &shapes, &[0.05]);
    contains::<f32>(Call::SectionDots, &shapes, &[0.02]);
}

#[test]
fn sums_with_an_output_in_each_lane() {
    let shapes = [[61, 64], [64, 512], [64, 512], [16, 1100]];
    contains::<f64>(Call::ColumnSums, &shapes, &[0.1, 0.9]);
    contains::<f32>(Call::ColumnSums, &shapes, &[0.3, 0.3]);
    contains::<f64>(Call::ColumnDots, &shapes, &[0.1, 0.9]);
    contains::<f32>(Call::ColumnDots, &shapes, &[0.1, 0.3]);
}

#[test]
fn short_sums() {
    let shapes = [[64, 1], [64, 3], [61, 17], [64, 63], [1, 16], [1, 63]];
    contains::<f64>(Call::RowSums, &shapes, &[0.9]);
    contains::<f32>(Call::RowSums, &shapes, &[0.3]);
    contains::<f64>(Call::RowDots, &shapes, &[0.9]);
    contains::<f32>(Call::RowDots, &shapes, &[0.3]);
}

#[test]
fn cumulative_sums() {
    contains::<f64>(
        Call::Prefixes,
        &[[64, 16], [64, 100], [16, 1024], [8, 1100]],
        &[0.9],
    );
}

#[test]
fn sums_at_nodes() {
    let shapes = [[64, 1], [64, 2], [64, 3], [61, 8], [64, 27], [9, 256]];
    contains::<f64>(Call::NodeSums, &shapes, &[0.9]);
    contains::<f32>(Call::NodeSums, &shapes, &[0.9]);
}

#[test]
fn sums_by_key() {
    let shapes = [[64, 3], [64, 40], [8, 5000]];
    contains::<f64>(Call::GroupSums, &shapes, &[0.9]);
    contains::<f64>(Call::GroupDots, &shapes, &[0.9]);
}

#[test]
fn dense_products() {
    let shapes = [[96, 1], [96, 4], [96, 32], [96, 256], [96, 256], [80, 512]];
    contains::<f64>(Call::Gemm, &shapes, &[0.03, 0.03, 0.1, 0.1, 0.1]);
    contains::<f32>(Call::Gemm, &shapes, &[0.1, 0.1, 0.03, 0.1, 0.1]);
    let shapes = [[96, 1], [96, 3], [96, 31], [96, 255], [80, 511]];
    contains::<f64>(Call::WideGemm, &shapes, &[0.03, 0.03, 0.03, 0.1, 0.1, 0.1]);
    contains::<f32>(Call::WideGemm, &shapes, &[0.1, 0.1, 0.1, 0.1, 0.1, 0.1]);
}

#[test]
fn dense_matrices_times_vectors() {
    let shapes = [[64, 1], [64, 2], [64, 3], [61, 8], [64, 16]];
    contains::<f64>(Call::GemvByRows, &shapes, &[0.1, 0.9]);
    contains::<f32>(Call::GemvByRows, &shapes, &[0.5, 0.9]);
    let shapes = [[64, 17], [64, 32], [61, 43], [64, 512], [9, 1100]];
    contains::<f64>(Call::GemvByRows, &shapes, &[0.005, 0.9]);
    contains::<f32>(Call::GemvByRows, &shapes, &[0.05, 0.001]);
    contains::<f64>(Call::GemvByColumns, &shapes, &[0.1, 0.9, 0.9]);
    contains::<f32>(Call::GemvByColumns, &shapes, &[0.5, 0.9, 0.9]);
}

#[test]
fn sparse_products() {
    let shapes = [[64, 1], [64, 3], [61, 27], [8, 512], [4, 2500]];
    contains::<f64>(Call::SparseRows, &shapes, &[0.2, 0.9]);
    contains::<f32>(Call::SparseRows, &shapes, &[0.2, 0.9]);
    contains::<f64>(Call::SparseResiduals, &shapes, &[0.2, 0.9]);
    // No ball decides its output here, so the second strip begins with the second rule, and so on.
    contains::<f64>(Call::SparseRows, &[[512, 3], [160, 27]], &[0.2, 0.9]);
    contains::<f64>(Call::SparseColumns, &shapes, &[0.9]);
}
