//! Correctly rounded products, of sparse matrices that may be malformed, against big integers.

#![no_main]

use reproblas::exact::{Multiply, Precision};
use reproblas::{Error, Matrix, MatrixMut, Sparse, SparseIndex};
use reproblas_fuzz::support::Word;
use reproblas_fuzz::support::oracle::rounded_dot;
use reproblas_fuzz::{Input, fuzz_types};

fuzz_types!(with_indices: f32, f64);

fn with_indices<R: Word + Precision>(mut input: Input) {
    match input.up_to(3) {
        0 => check::<R, _>(input, |bits| bits as i32),
        1 => check::<R, _>(input, |bits| bits as u32),
        2 => check::<R, _>(input, |bits| bits as i64),
        _ => check::<R, _>(input, |bits| bits),
    }
}

fn check<R: Word + Precision, I: SparseIndex + Into<i128>>(mut input: Input, cast: fn(u64) -> I) {
    let path = input.path();
    let ([lines, len], n, by_rows) = (
        {
            let lines = input.length(600);
            [lines, input.length(600.min(4000 / lines.max(1)))]
        },
        input.up_to(13),
        input.flag(),
    );
    let mut pointers = vec![input.up_to(2) as u64];
    for line in 0..lines {
        pointers.push(
            pointers[line]
                + if len == 0 {
                    0
                } else {
                    input.length(1200.min(4000 / lines)) as u64
                },
        );
    }
    let count = pointers[lines] as usize + input.up_to(2);
    let step = input.up_to(40);
    let mut indices: Vec<u64> = (0..count)
        .map(|at| (at * step % len.max(1)) as u64)
        .collect();
    for _ in 0..input.pick(&[0, 0, 1, 2]) {
        let array = if input.flag() {
            &mut pointers
        } else {
            &mut indices
        };
        let (at, any, near) = (
            input.up_to(array.len()),
            input.bits(),
            input.up_to(count + 41) as u64,
        );
        match array.get_mut(at) {
            Some(integer) => *integer = input.pick(&[any, near, !near]),
            None => array.push(near),
        }
    }
    // Allocations of the exact size let AddressSanitizer see a read past them.
    let [pointers, indices] =
        [pointers, indices].map(|all| all.into_iter().map(cast).collect::<Box<[I]>>());
    let values = input.words::<R>(indices.len()).into_boxed_slice();
    let (made, pointer) = (
        Sparse::csr(lines, len, &pointers, &indices, &values),
        |at: usize| pointers[at].into(),
    );
    let is_bad = |&at: &usize| {
        !(at.checked_sub(1).map_or(0, pointer)..=indices.len() as i128).contains(&pointer(at))
    };
    if pointers.len() != lines + 1 {
        return assert!(matches!(made, Err(Error::SparseLength { .. })));
    } else if let Some(first) = (0..=lines).find(is_bad) {
        return assert!(
            matches!(made, Err(Error::SparsePointer { position, .. }) if position == first)
        );
    }
    let entries = |from, to| pointer(from) as usize..pointer(to) as usize;
    if let Some(first) =
        entries(0, lines).find(|&at| !(0..len as i128).contains(&indices[at].into()))
    {
        return assert!(matches!(made, Err(Error::SparseIndex { entry, .. }) if entry == first));
    }

    let sparse = if by_rows {
        made.unwrap()
    } else {
        made.unwrap().t()
    };
    let ([m, k], subtracts) = (sparse.shape(), input.flag());
    let mut rows = vec![Vec::new(); m];
    for (line, at) in (0..lines).flat_map(|line| entries(line, line + 1).map(move |at| (line, at)))
    {
        let index = indices[at].into() as usize;
        let (i, l) = if by_rows {
            (line, index)
        } else {
            (index, line)
        };
        rows[i].push((l, values[at]));
    }
    let [a, b, old] = [m * k, k * n, m * n].map(|len| input.words::<R>(len).into_boxed_slice());
    let dense = input.pick(&[
        None,
        None,
        Some(Matrix::row_major(&a, m, k)),
        Some(Matrix::col_major(&a, m, k)),
    ]);
    if let Some(a) = dense {
        rows = (0..m)
            .map(|i| a.row(i).iter().copied().enumerate().collect())
            .collect();
    }
    let expected = |at: usize| {
        let sign = if subtracts { -1.0 } else { 1.0 };
        let term = |&(l, a): &(usize, R)| (sign * a.to_f64(), b[l * n + at % n].to_f64());
        let terms = rows[at / n]
            .iter()
            .map(term)
            .chain(subtracts.then(|| (old[at].to_f64(), 1.0)));
        rounded_dot::<R>(&Vec::from_iter(terms)).raw()
    };
    let expected: Vec<_> = (0..m * n).map(expected).collect();
    let multiply = if subtracts {
        Multiply::new().subtract_from_output()
    } else {
        Multiply::new()
    };
    let multiply = multiply.parallel(true);
    path.each_level(|level| {
        let (b, mut c) = (Matrix::row_major(&b, k, n), old.clone());
        match dense {
            Some(a) => multiply.gemm(&a, &b, &mut MatrixMut::row_major(&mut c, m, n)),
            None => multiply.gemm(&sparse, &b, &mut MatrixMut::row_major(&mut c, m, n)),
        }
        assert_eq!(
            Vec::from_iter(c.iter().map(|c| c.raw())),
            expected,
            "{level}"
        );
    });
}
