//! Known answers and refusals of the matrix functions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use reproblas::raw::{self, Fold};
use reproblas::{Binned, Complex, Matrix, MatrixMut, Vector, VectorMut};
use reproblas::{add_gemm, add_gemv, gemm, gemv, row_sums};

use crate::support::layouts::{LAYOUTS, Laid};
use crate::support::{Random, bits, each_level};

fn refusal(call: impl FnOnce()) -> String {
    let payload = catch_unwind(AssertUnwindSafe(call)).expect_err("the call was accepted");
    *payload.downcast::<String>().unwrap()
}

#[test]
fn column_sums_cancel_in_every_layout() {
    each_level(|_| {
        for layout in 0..LAYOUTS {
            let a = Laid::new(&[1e16, 1.0, 1.0, 2.0, -1e16, 3.0], [3, 2], layout);
            let mut sums = [f64::NAN; 2];
            row_sums(&a.view().t(), &mut sums);
            assert_eq!(sums, [1.0, 6.0]);
        }
    });
}

#[test]
fn complex_defects_of_the_original_are_absent() {
    let [zero, one, two] = [0.0, 1.0, 2.0].map(|re| Complex::new(re, 0.0));
    let (i, mut c) = ([Complex::new(0.0, 1.0)], [zero]);
    let (a, b) = (Matrix::col_major(&i, 1, 1), [[one]]);
    gemm(
        two,
        &a.t(),
        &b,
        zero,
        &mut MatrixMut::col_major(&mut c, 1, 1),
    );
    assert_eq!(c, [Complex::new(0.0, 2.0)]);

    let ones = [one; 2];
    gemv(
        one,
        &Matrix::col_major(&ones, 2, 1).adjoint(),
        &ones,
        zero,
        &mut c,
    );
    assert_eq!(c, [two]);

    // (1 + ε)² − (1 + ε)² is 0 with rounded products, and ±ε² with a fused one.
    let near_one = Complex::new(1.0 + f64::EPSILON, 1.0 + f64::EPSILON);
    each_level(|_| {
        let mut c = [[zero; 8]; 8];
        gemm(near_one, &[[near_one]; 8], &[[one; 8]], zero, &mut c);
        assert!(c.as_flattened().iter().all(|c| c.re == 0.0));
    });
}

#[test]
fn zero_scalars_ignore_their_operands() {
    let mut c = [[f64::NAN; 9]; 9];
    gemm(1.0, &[[2.0; 3]; 9], &[[1.0; 9]; 3], 0.0, &mut c);
    assert_eq!(c, [[6.0; 9]; 9]);
    c[0][0] = -0.0;
    gemm(0.0, &[[f64::NAN; 3]; 9], &[[f64::NAN; 9]; 3], 2.0, &mut c);
    assert_eq!(bits(&c[0][..2]), bits(&[0.0, 12.0]));

    let mut y = [Binned::<f64>::ZERO];
    add_gemv(0.0, &[[f64::NAN]], &[1.0], &mut y);
    assert_eq!(y, [Binned::ZERO]);
}

#[test]
fn any_split_of_the_inner_dimension_gives_the_values_of_gemm() {
    let (m, k) = (11, 300);
    let data: Vec<f64> = Random(5).hard_words(m * k);
    let mut whole = vec![0.0; m * m];
    let a = Matrix::row_major(&data, k, m);
    let ones = Matrix::strided(&[0.75], k, m, 0, 0);
    gemm(
        1.0,
        &a.t(),
        &ones,
        0.0,
        &mut MatrixMut::row_major(&mut whole, m, m),
    );
    for rows in [1, 7, 299] {
        let mut c = vec![Binned::<f64>::ZERO; m * m];
        let mut y = vec![Binned::<f64>::ZERO; 2 * m];
        for part in data.chunks(rows * m).rev() {
            let k = part.len() / m;
            let (a, b) = (
                Matrix::col_major(part, m, k),
                Matrix::strided(&[0.75], k, m, 0, 0),
            );
            add_gemm(1.0, &a, &b, &mut MatrixMut::col_major(&mut c, m, m).t());
            add_gemv(
                1.0,
                &a,
                &Vector::strided(&[0.75], k, 0),
                &mut VectorMut::strided(&mut y, m, 2),
            );
        }
        let values: Vec<f64> = c.iter().map(Binned::value).collect();
        assert_eq!(bits(&values), bits(&whole));
        assert!((0..m).all(|i| y[2 * i..][..2] == [c[i * m], Binned::ZERO]));
    }
}

#[cfg(feature = "rayon")]
#[test]
fn par_functions_match_the_serial_ones() {
    use reproblas::par;

    let (m, k) = (60, 90);
    let mut random = Random(9);
    let data: Vec<f64> = (0..m * k)
        .map(|_| random.word(900, 1100, 52, None))
        .collect();
    let (a, x) = (Matrix::col_major(&data, m, k), &data[..k]);
    let b = Matrix::row_major(&data, k, 2);
    crate::threads::on_pools(|| {
        let (mut y, mut par_y) = (data[..m].to_vec(), data[..m].to_vec());
        gemv(0.3, &a, x, 0.7, &mut y);
        par::gemv(0.3, &a, x, 0.7, &mut par_y);
        assert_eq!(bits(&y), bits(&par_y));
        row_sums(&a, &mut y);
        par::row_sums(&a, &mut par_y);
        assert_eq!(bits(&y), bits(&par_y));

        let (mut c, mut par_c) = (vec![[1.0; 2]; m], vec![[1.0; 2]; m]);
        gemm(0.3, &a, &b, 0.7, &mut c);
        par::gemm(0.3, &a, &b, 0.7, &mut par_c);
        assert_eq!(bits(c.as_flattened()), bits(par_c.as_flattened()));

        let mut y = vec![Binned::<f64, 4>::from(1.0); m];
        let mut c = vec![[y[0]; 2]; m];
        let (mut par_y, mut par_c) = (y.clone(), c.clone());
        add_gemv(0.3, &a, x, &mut y);
        par::add_gemv(0.3, &a, x, &mut par_y);
        add_gemm(0.3, &a, &b, &mut c);
        par::add_gemm(0.3, &a, &b, &mut par_c);
        assert!(y == par_y && c == par_c);
    });
}

#[test]
fn raw_states_may_have_gaps_and_run_backwards() {
    let fold = Fold::<f64>::new(2).unwrap();
    let values = |words: &[f64]| -> Vec<f64> {
        words
            .chunks(4)
            .map(|state| raw::convert(fold, state))
            .collect()
    };
    let mut y = [0.0; 12];
    raw::add_gemv(fold, 1.0, &[[1.0], [2.0]], &[3.0], &mut y, -2);
    assert_eq!(values(&y), [6.0, 0.0, 3.0]);
    let mut c = [0.0; 20];
    raw::add_gemm(fold, 1.0, &[[1.0], [2.0]], &[[1.0, 10.0]], &mut c, 1, -3);
    assert_eq!(values(&c), [10.0, 20.0, 0.0, 1.0, 2.0]);

    let a = [[1.0], [2.0]];
    assert!(
        refusal(|| raw::add_gemv(fold, 1.0, &a, &[3.0], &mut y[1..], -2))
            .contains("slice of 11 words")
    );
    assert!(refusal(|| raw::add_gemv(fold, 1.0, &a, &[3.0], &mut y, 0)).contains("overlap"));
}

#[test]
fn wrong_shapes_are_refused_before_anything_is_written() {
    let (a, mut y, mut c) = ([[1.0; 3]; 2], [7.0; 2], [[7.0; 2]; 2]);
    let message = refusal(|| gemv(1.0, &a, &[1.0; 2], 0.0, &mut y));
    assert!(message.ends_with("A is 2×3, x has 2 elements and y has 2"));
    let message = refusal(|| gemv(0.0, &a, &[1.0; 3], 0.0, &mut y[..1]));
    assert!(message.ends_with("y has 1"));
    let message = refusal(|| gemm(1.0, &a, &a, 0.0, &mut c));
    assert!(message.ends_with("A is 2×3, B is 2×3 and C is 2×2"));
    let message = refusal(|| gemm(1.0, &a, &[[1.0; 3]; 3], 0.0, &mut c));
    assert!(message.ends_with("B is 3×3 and C is 2×2"));
    let message = refusal(|| row_sums(&a, &mut y[..1]));
    assert!(message.ends_with("A is 2×3 and the output has 1 elements"));
    assert_eq!((y, c), ([7.0; 2], [[7.0; 2]; 2]));
}

#[test]
fn views_that_overrun_are_refused() {
    let mut data = [0.0; 5];
    let message = refusal(|| _ = Matrix::row_major(&data, 2, 3));
    assert_eq!(
        message,
        "a 2×3 matrix at strides 3 and 1 overruns its slice of 5"
    );
    assert!(refusal(|| _ = MatrixMut::col_major(&mut data, 2, 3)).contains("overruns"));
    let wraps_to_zero = usize::MAX / 2 + 1;
    assert!(refusal(|| _ = Matrix::strided(&data, 3, 1, wraps_to_zero, 1)).contains("overruns"));
    assert_eq!(Matrix::strided(&data[..0], 0, 9, 1, 100).cols(), 9);
}

#[test]
fn outputs_are_refused_exactly_when_their_elements_overlap() {
    let mut data = [0.0; 40];
    for code in 0..4 * 4 * 7 * 7 {
        let (rows, cols, down, across) = (code % 4, code / 4 % 4, code / 16 % 7, code / 112);
        let places = (0..rows * cols).map(|at| at / cols * down + at % cols * across);
        let distinct = places.collect::<std::collections::BTreeSet<_>>().len() == rows * cols;
        let mut make = || _ = MatrixMut::strided(&mut data, rows, cols, down, across);
        if distinct {
            make();
        } else {
            assert!(refusal(make).contains(&format!("{rows}×{cols} output overlap")));
        }
    }
}

#[cfg(feature = "ndarray-0_17")]
mod arrays {
    use ndarray::{Array1, Array2, ShapeBuilder, array, s};
    use reproblas::{gemm, row_sums};

    #[test]
    fn any_layout_is_a_matrix() {
        let a = array![[1.0, 2.0, 9.0], [3.0, 4.0, 9.0], [5.0, 6.0, 9.0]];
        let a = a.slice(s![..;-1, ..2]);
        let mut c = Array2::zeros((2, 2).f());
        gemm(1.0, &a.t(), &a, 0.0, &mut c.slice_mut(s![.., ..;-1]));
        assert_eq!(c, array![[44.0, 35.0], [56.0, 44.0]]);
        let mut sums = Array1::zeros(3);
        row_sums(&*a, &mut sums);
        assert_eq!(sums, array![11.0, 7.0, 3.0]);
    }
}
