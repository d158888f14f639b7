//! The views' accessors, and other crates' containers.

use reproblas::exact::Reduce;
use reproblas::{AsNdView, Exact, Matrix, MatrixMut, NdView, Summation, Vector, VectorMut};

use crate::bad_input::refused;

const DATA: [f64; 12] = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11.];

/// The shape, and the elements in row-major order.
fn contents(x: &(impl AsNdView<Elem = f64> + ?Sized)) -> (Vec<usize>, Vec<f64>) {
    let each = Reduce::of(x).axes(&[]);
    (each.shape(), each.sum())
}

#[test]
fn nd_views_find_their_elements() {
    let (c, fortran) = (
        NdView::row_major(&DATA, &[2, 3, 2]),
        NdView::col_major(&DATA, &[2, 3, 2]),
    );
    assert_eq!(
        (c.byte_strides(), fortran.byte_strides()),
        (&[48, 16, 8][..], &[8, 16, 48][..])
    );
    assert_eq!(
        [c.get(&[1, 2, 0]), fortran.get(&[1, 2, 0])],
        [Some(10.0), Some(5.0)]
    );
    for index in [&[2, 0, 0][..], &[0, 0], &[0; 4]] {
        assert_eq!(c.get(index), None);
    }
    assert_eq!(
        contents(&c.clone().slice(1, 1..3).slice(2, 1..2)),
        (vec![2, 2, 1], vec![3., 5., 9., 11.])
    );
    assert_eq!(contents(&c.slice(0, 2..2)), (vec![0, 3, 2], vec![]));
    assert_eq!(
        contents(&NdView::row_major(&DATA[7..], &[])),
        (vec![], vec![7.0])
    );
    assert_eq!(
        contents(&NdView::strided(&DATA, &[2, 2], &[0, 11])).1,
        [0., 11., 0., 11.]
    );
    assert_eq!(contents(&vec![[[1.0; 3]; 2]]).0, [1, 2, 3]);
}

#[test]
fn nd_views_stay_inside_their_data() {
    refused(&["[13]", "12"], || NdView::row_major(&DATA, &[13]));
    refused(&["[2, 2]", "[1, 11]"], || {
        NdView::strided(&DATA, &[2, 2], &[1, 11])
    });
    refused(&["[2, 2]", "[1]"], || NdView::strided(&DATA, &[2, 2], &[1]));
    refused(&["overruns"], || {
        NdView::strided(&DATA, &[3], &[usize::MAX / 2 + 1])
    });
    refused(&["shape"], || {
        NdView::strided(&DATA, &[usize::MAX / 2; 2], &[0; 2])
    });
    refused(&["2..4", "[3]"], || {
        NdView::row_major(&DATA, &[3]).slice(0, 2..4)
    });
    refused(&["axis 1", "[3]"], || {
        NdView::row_major(&DATA, &[3]).slice(1, 0..0)
    });
}

#[test]
fn vectors_and_matrices_give_their_parts() {
    let a = Matrix::row_major(&DATA, 3, 4);
    assert_eq!((a.t().shape(), a.t().strides()), ([4, 3], [1, 4]));
    assert_eq!(
        [a.get(2, 1), a.get(3, 0), a.get(0, 4)],
        [Some(&9.0), None, None]
    );
    assert_eq!(
        contents(&a.block(1..3, 2..4).t()),
        (vec![2, 2], vec![6., 10., 7., 11.])
    );
    assert_eq!(
        (a.row(1).as_slice(), a.column(1).as_slice()),
        (Some(&DATA[4..8]), None)
    );
    let column = a.column(3).rev();
    assert_eq!(
        (column.stride(), column.get(0), column.get(3)),
        (-4, Some(&11.0), None)
    );
    assert!(column.slice(1..3).iter().eq(&[7.0, 3.0]));
    assert!(column.slice(3..3).is_empty());
    let calls: [fn(Matrix<'_, f64>) -> Vector<'_, f64>; 4] = [
        |a| a.row(3),
        |a| a.column(4),
        |a| a.block(0..4, 0..1).row(0),
        |a| a.row(0).slice(2..5),
    ];
    for call in calls {
        assert!(std::panic::catch_unwind(|| call(a).len()).is_err());
    }

    let mut data = [0.0; 6];
    let mut a = MatrixMut::col_major(&mut data, 2, 3);
    *a.block(1..2, 1..3).get_mut(0, 1).unwrap() = 1.0;
    assert!(a.get_mut(2, 0).is_none() && a.get_mut(0, 3).is_none());
    let mut x = VectorMut::strided(&mut data, 3, 2).rev();
    *x.get_mut(0).unwrap() = 2.0;
    assert!(x.get_mut(3).is_none());
    assert_eq!(data, [0., 0., 0., 0., 2., 1.]);
}

fn total<A: Summation<Term = f64>>() -> f64 {
    let (mut total, mut other) = (A::default(), A::default());
    total.add_sum(&Vector::strided(&[1e36, 5.0, 1.0], 2, 2));
    other += -1e36;
    total += other;
    total.value()
}

#[test]
fn a_summation_is_its_accumulator() {
    assert_eq!(total::<Exact<f64>>(), 1.0);
    assert_eq!(total::<reproblas::Binned<f64, 3>>(), 0.0);
    assert_eq!(total::<reproblas::Binned<f64, 5>>(), 1.0);
}

#[cfg(feature = "ndarray-0_17")]
#[test]
fn ndarray_containers() {
    let a = ndarray::ArrayView::from_shape((2, 3, 2), &DATA).unwrap();
    assert_eq!(
        contents(&a.slice(ndarray::s![..;-1, 1.., 0])),
        (vec![2, 2], vec![8., 10., 2., 4.])
    );
    assert_eq!(
        Reduce::of(&a.into_dyn()).mask(&a.mapv(|x| x > 9.0)).sum(),
        21.0
    );
}

#[cfg(feature = "nalgebra-0_35")]
#[test]
fn nalgebra_containers() {
    use nalgebra::{Dyn, MatrixView, SMatrix, U1, Vector3};
    use reproblas::{AsMatrixMut, AsVectorMut, exact};

    let mut a = SMatrix::<f64, 3, 4>::from_row_slice(&DATA);
    assert_eq!(contents(&a), (vec![3, 4], DATA.into()));
    assert_eq!(
        contents(&a.view_with_steps((1, 0), (2, 2), (0, 2))).1,
        [4., 7., 8., 11.]
    );
    assert_eq!(contents(&a.row(1)), (vec![4], DATA[4..8].into()));
    assert_eq!(contents(&a.column(1)), (vec![3], vec![1., 5., 9.]));
    assert_eq!(
        contents(&MatrixView::<f64, Dyn, U1>::from_slice(&[], 0)),
        (vec![0], vec![])
    );
    assert_eq!(
        exact::dot(&a.column(1), &Vector3::new(100.0, 10.0, 1.0)),
        159.0
    );
    assert_eq!(exact::sum(&a.view((0, 1), (3, 2)).row(2)), 19.0);
    *a.view_mut((1, 1), (2, 3))
        .as_matrix_mut()
        .get_mut(0, 2)
        .unwrap() = -1.0;
    *a.column_mut(2).as_vector_mut().get_mut(1).unwrap() = -2.0;
    *a.columns_mut(0, 2)
        .row_mut(1)
        .as_vector_mut()
        .get_mut(1)
        .unwrap() = -3.0;
    assert_eq!(contents(&a.row(1)).1, [4., -3., -2., -1.]);
}

#[cfg(feature = "faer-0_24")]
#[test]
fn faer_containers() {
    use faer::{Col, Mat, Row};
    use reproblas::{AsMatrixMut, AsVectorMut, exact};

    let mut a = Mat::from_fn(3, 4, |i, j| DATA[4 * i + j]);
    assert_eq!(contents(&a), (vec![3, 4], DATA.into()));
    assert_eq!(
        contents(&a.submatrix(1, 1, 2, 2).reverse_rows().transpose()).1,
        [9., 5., 10., 6.]
    );
    assert_eq!(contents(&a.row(1)), (vec![4], DATA[4..8].into()));
    assert_eq!(contents(&Row::from_fn(0, |j| DATA[j])), (vec![0], vec![]));
    let mut x = Col::from_fn(3, |i| DATA[i]);
    *x.as_vector_mut().get_mut(0).unwrap() = 100.0;
    assert_eq!(exact::dot(&a.col(1), &x), 123.0);
    *a.as_matrix_mut().get_mut(1, 0).unwrap() = -4.0;
    *a.submatrix_mut(1, 1, 2, 3)
        .as_matrix_mut()
        .get_mut(0, 2)
        .unwrap() = -1.0;
    *a.col_mut(2).as_vector_mut().get_mut(1).unwrap() = -2.0;
    *a.row_mut(1).as_vector_mut().get_mut(1).unwrap() = -3.0;
    assert_eq!(contents(&a.row_mut(1)).1, [-4., -3., -2., -1.]);
}
