//! Products with known answers, public matrices, and the entry with run-time formats.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use reproblas::exact::__engine::{Factor, Format, Numbers, NumbersMut, Pattern, ProductRequest};
use reproblas::exact::{self, Multiply};
use reproblas::{Complex, Matrix, MatrixMut, NdView, Sparse, VectorMut};

use super::problem::Product;
use super::properties::check;
use crate::support::oracle::rounded_dot;
use crate::support::{Random, bits, data_file, each_level};

/// The pointers, indices and values of (row, column, value) triples, in their order within a row.
fn compress(rows: usize, triples: &[(usize, usize, f64)]) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
    let mut triples = triples.to_vec();
    triples.sort_by_key(|triple| triple.0);
    let pointers = (0..=rows).map(|i| triples.partition_point(|triple| triple.0 < i));
    let (indices, values) = triples.iter().map(|triple| (triple.1, triple.2)).unzip();
    (pointers.collect(), indices, values)
}

/// Holds A·x to `expected` under new numberings of the rows, columns and entries, in both forms.
fn check_permuted(triples: &[(usize, usize, f64)], x: &[f64], expected: &[f64]) {
    let (random, m, k) = (&mut Random(1), expected.len(), x.len());
    let (mut rows, mut cols) = (Vec::from_iter(0..m), Vec::from_iter(0..k));
    each_level(|level| {
        for round in 0..8 {
            random.shuffle(&mut rows);
            random.shuffle(&mut cols);
            let by_rows = round % 2 == 0;
            let renumber = |&(i, j, a): &(usize, usize, f64)| {
                if by_rows {
                    (rows[i], cols[j], a)
                } else {
                    (cols[j], rows[i], a)
                }
            };
            let mut triples: Vec<_> = triples.iter().map(renumber).collect();
            random.shuffle(&mut triples);
            let (pointers, indices, values) = compress(if by_rows { m } else { k }, &triples);
            let a = match by_rows {
                true => Sparse::csr(m, k, &pointers, &indices, &values),
                false => Sparse::csc(m, k, &pointers, &indices, &values),
            };
            let (mut moved, mut y) = (vec![0.0; k], vec![f64::NAN; m]);
            cols.iter().zip(x).for_each(|(&j, &x)| moved[j] = x);
            exact::gemv(&a.unwrap(), &moved, &mut y);
            let found: Vec<f64> = rows.iter().map(|&i| y[i]).collect();
            assert_eq!(bits(&found), bits(expected), "{level}");
        }
    });
}

#[test]
fn sparse_rows_in_another_order() {
    let triples = [
        (0, 0, 0.1),
        (1, 1, 1e16),
        (0, 2, 0.2),
        (1, 3, 1.0),
        (1, 4, -1e16),
        (0, 5, 0.3),
    ];
    check_permuted(&triples, &[3.0, 1.0, 3.0, 0.5, 1.0, 7.0], &[3.0, 0.5]);
}

#[test]
#[ignore = "needs two SuiteSparse matrices in REPROBLAS_TEST_DATA"]
fn suite_sparse_products_ignore_the_numbering() {
    for (name, len, entries) in [("LFAT5", 14, 46), ("1138_bus", 1138, 4054)] {
        let a: sprs::TriMat<f64> =
            sprs::io::read_matrix_market(data_file(&format!("matrices/{name}.mtx"))).unwrap();
        let triples: Vec<_> = a.triplet_iter().map(|(&a, (i, j))| (i, j, a)).collect();
        assert_eq!((a.rows(), triples.len()), (len, entries));
        let random = &mut Random(2);
        for x in [
            vec![1.0; len],
            (0..len)
                .map(|_| random.word(1020, 1025, 52, None))
                .collect(),
        ] {
            let (mut terms, mut dense) = (vec![Vec::new(); len], vec![0.0; len * len]);
            for &(i, j, a) in &triples {
                terms[i].push((a, x[j]));
                dense[i * len + j] = a;
            }
            let expected: Vec<f64> = terms.iter().map(|pairs| rounded_dot(pairs)).collect();
            check_permuted(&triples, &x, &expected);
            for a in [
                Matrix::row_major(&dense, len, len),
                Matrix::col_major(&dense, len, len),
            ] {
                let mut y = vec![0.0; len];
                exact::gemv(&a, &x, &mut y);
                assert_eq!(bits(&y), bits(&expected));
            }
        }
    }
}

#[test]
fn a_matrix_times_its_transpose_is_symmetric() {
    let (random, m, k) = (&mut Random(3), 70, 300);
    let a: Vec<f64> = (0..m * k)
        .map(|_| random.word(1000, 1030, 52, None))
        .collect();
    let (a, mut c) = (Matrix::row_major(&a, m, k), vec![f64::NAN; m * m]);
    exact::gemm(&a, &a.t(), &mut MatrixMut::row_major(&mut c, m, m));
    assert!((0..m * m).all(|at| c[at] == c[at % m * m + at / m]));
}

#[test]
fn only_stored_entries_meet_an_infinity() {
    let (x, mut y) = ([f64::INFINITY, 2.0], [0.0; 3]);
    let a = Sparse::csr(3, 2, &[0, 1, 2, 2], &[1, 0], &[3.0, 0.0]).unwrap();
    exact::gemv(&a, &x, &mut y);
    assert_eq!(bits(&y), bits(&[6.0, f64::NAN, 0.0]));
}

#[test]
fn zeros_and_the_ends_of_the_range() {
    let (tiny, max) = (5e-324, f64::MAX);
    let rows = [
        ([-0.0, -0.0, -0.0], 0.0),
        ([-tiny, 0.0, 0.0], -0.0),
        ([tiny, tiny, 0.0], 2.0 * tiny),
        ([0.0, max, -max], 0.0),
        ([1.0, max, 0.0], f64::INFINITY),
    ];
    for (row, expected) in rows {
        for (n, is_sparse) in [(1, false), (9, false), (1, true)] {
            let b = [0.25, 2.0, 2.0].iter().flat_map(|&x| vec![x; n]).collect();
            let mut product = Product::new([9, 3, n], row.repeat(9), b);
            product.is_sparse = is_sparse;
            assert_eq!(product.expected()[0], f64::to_bits(expected));
            check(&product, &mut Random(4));
        }
    }
}

#[test]
fn a_factor_may_be_too_large_to_split() {
    for (n, is_sparse) in [(1, false), (9, false), (1, true)] {
        for small in [0.0, 1e-300] {
            let mut product = Product::new([9, 3, n], vec![1.1e308; 27], vec![small; 3 * n]);
            product.is_sparse = is_sparse;
            check(&product, &mut Random(4));
        }
    }
}

#[test]
fn an_output_is_added_to_once_while_its_neighbours_are_redone() {
    let (random, m, k) = (&mut Random(9), 16, 100);
    let mut words = |len| {
        (0..len)
            .map(|_| random.word(1020, 1023, 52, None))
            .collect()
    };
    let mut product = Product::<f64>::new([m, k, 1], words(m * k), words(k));
    product.cancel(&mut Random(1));
    product.a[k / 2 - 1..]
        .chunks_mut(k)
        .for_each(|middle| middle[..2].fill(0.0));
    (product.a[0], product.sign, product.old) = (5.0, 1, vec![0.0; m]);
    (0..8).for_each(|_| check(&product, random));
}

#[test]
fn the_old_output_can_undo_an_overflow() {
    let mut y = [f64::MAX];
    Multiply::new()
        .subtract_from_output()
        .gemv(&[[f64::MAX]], &[1.5], &mut y);
    assert_eq!(y, [-f64::MAX / 2.0]);
}

#[cfg(feature = "sprs-0_11")]
#[test]
fn sprs_matrices_and_their_slices_are_operands() {
    let a = sprs::CsMat::new(
        (3, 2),
        vec![0, 1, 3, 4],
        vec![0, 0, 1, 1],
        vec![1.0, 2.0, 3.0, 4.0],
    );
    let (mut long, mut short) = ([0.0; 3], [0.0; 2]);
    exact::gemv(&a, &[10.0, 1.0], &mut long);
    assert_eq!(long, [10.0, 23.0, 4.0]);
    exact::gemv(&a.slice_outer(1..3), &[10.0, 1.0], &mut short);
    assert_eq!(short, [23.0, 4.0]);
    exact::gemv(&a.transpose_view(), &[100.0, 10.0, 1.0], &mut short);
    assert_eq!(short, [120.0, 34.0]);
    exact::gemv(
        &Sparse::try_from(&a.slice_outer(1..3)).unwrap().t(),
        &[10.0, 1.0],
        &mut short,
    );
    assert_eq!(short, [20.0, 34.0]);
}

/// Every entry of an m×k matrix, by rows.
fn full_pattern(m: usize, k: usize) -> (Vec<usize>, Vec<usize>) {
    (
        (0..=m).map(|i| i * k).collect(),
        (0..m * k).map(|at| at % k).collect(),
    )
}

#[test]
#[expect(unsafe_code)]
fn formats_may_differ_and_strides_need_not_be_whole_elements() {
    let (random, m, k) = (&mut Random(5), 11, 70);
    // bf16 in packed records of three bytes, times complex f64, into complex f32.
    let a: Vec<f32> = (0..m * k).map(|_| random.word(120, 130, 7, None)).collect();
    let record = |x: &f32| {
        [
            [0xff].as_slice(),
            &((x.to_bits() >> 16) as u16).to_ne_bytes(),
        ]
        .concat()
    };
    let records: Vec<u8> = a.iter().flat_map(record).collect();
    let numbers = |shape: &[usize], strides: &[isize]| {
        // SAFETY: each record has a bf16 after its first byte.
        unsafe {
            Numbers::new(
                NdView::from_raw_bytes(records[1..].as_ptr(), shape, strides),
                Format::BF16,
                false,
            )
        }
    };
    let (pointers, indices) = full_pattern(m, k);
    let pattern = Pattern::new([m, k], true, &pointers, &indices).unwrap();
    for n in [1, 9] {
        let b: Vec<f64> = (0..2 * k * n)
            .map(|_| random.word(1020, 1025, 52, None))
            .collect();
        let terms = |word: usize| {
            Vec::from_iter((0..k).map(|l| {
                (
                    a[word / (2 * n) * k + l].into(),
                    b[l * 2 * n + word % (2 * n)],
                )
            }))
        };
        let expected: Vec<f32> = (0..2 * m * n)
            .map(|word| rounded_dot(&terms(word)))
            .collect();
        let b: Vec<Complex<f64>> = crate::support::items(&b);
        for a in [
            Factor::Dense(numbers(&[m, k], &[3 * k as isize, 3])),
            Factor::Sparse(pattern, numbers(&[m * k], &[3])),
        ] {
            let mut c = vec![Complex::<f32>::default(); m * n];
            let request = ProductRequest::new(a, NdView::row_major(&b, &[k, n]).into());
            request
                .run((&mut MatrixMut::row_major(&mut c, m, n)).into())
                .unwrap();
            assert_eq!(bits(&c), bits(&expected));
            let message =
                request.run((&mut MatrixMut::row_major(&mut vec![0.0; m * n], m, n)).into());
            assert!(message.unwrap_err().contains("complex"));
        }
    }
}

#[test]
fn single_operands_give_a_double_result() {
    let (random, m, k) = (&mut Random(6), 12, 300);
    let a: Vec<f32> = (0..m * k)
        .map(|_| random.word(100, 130, 23, None))
        .collect();
    let terms = |at: usize| {
        Vec::from_iter((0..k).map(|l| (a[at / m * k + l].into(), a[at % m * k + l].into())))
    };
    let expected: Vec<f64> = (0..m * m).map(|at| rounded_dot(&terms(at))).collect();
    let (a, mut c) = (Matrix::row_major(&a, m, k), vec![0.0; m * m]);
    let request = ProductRequest::new(
        Factor::Dense(NdView::from(a).into()),
        NdView::from(a.t()).into(),
    );
    request
        .run((&mut MatrixMut::row_major(&mut c, m, m)).into())
        .unwrap();
    assert_eq!(bits(&c), bits(&expected));
}

#[test]
fn a_long_product_can_be_stopped() {
    // Each operand repeats one number, and each product would take minutes.
    let ones =
        |shape: &[usize]| Numbers::from(NdView::strided(&[1.0], shape, &vec![0; shape.len()]));
    let (side, long) = (1000, 1 << 20);
    let (pointers, indices) = full_pattern(side, side);
    let pattern = Pattern::new([side, side], true, &pointers, &indices).unwrap();
    let problems = [
        (Factor::Dense(ones(&[side, long])), [side, long, side]),
        (
            Factor::Dense(ones(&[side, long << 8])),
            [side, long << 8, 1],
        ),
        (
            Factor::Sparse(pattern, ones(&[side * side])),
            [side, side, 20 * side],
        ),
        (
            Factor::Sparse(pattern.t(), ones(&[side * side])),
            [side, side, 20 * side],
        ),
    ];
    for (a, [m, k, n]) in problems {
        let (asked, mut c) = (AtomicUsize::new(0), vec![0.0; m * n]);
        let stop = || asked.fetch_add(1, Relaxed) >= 3;
        let mut request = ProductRequest::new(a, ones(&[k, n]));
        request.stop = Some(&stop);
        request
            .run((&mut MatrixMut::row_major(&mut c, m, n)).into())
            .unwrap();
        assert!(asked.into_inner() > 3 && c[m * n - 1] != k as f64);
    }
}

#[test]
fn a_vector_with_gaps_can_be_the_output() {
    let mut y = [1.0, 7.0, 2.0];
    let mut reversed = VectorMut::strided(&mut y, 2, 2).rev();
    let request = ProductRequest::new(
        Factor::Dense(NdView::row_major(&[3.0, 4.0], &[2, 1]).into()),
        NdView::row_major(&[2.0], &[1]).into(),
    );
    request.run(NumbersMut::from(&mut reversed)).unwrap();
    assert_eq!(y, [8.0, 7.0, 6.0]);
}
