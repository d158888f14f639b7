//! gemm, gemv and row sums, in any layout and at each instruction set, against the scalar code.

#![no_main]

use reproblas::raw::{self, Fold};
use reproblas::{Blas, Complex, Matrix, MatrixMut, VectorMut};
use reproblas_fuzz::support::{Item, Word, bits};
use reproblas_fuzz::{Input, Strided, conj, fuzz_types, nan, product_terms, scalar_state, words};

fuzz_types!(check: f32, f64, Complex<f32>, Complex<f64>);

/// The most products in one run.
const WORK: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Gemm,
    Gemv,
    RowSums,
}

/// A matrix with NaN in its gaps, in an allocation that ends with its last element.
#[derive(Clone)]
struct Laid<T> {
    data: Box<[T]>,
    shape: [usize; 2],
    strides: [usize; 2],
    conjugated: bool,
}

impl<T: Item> Laid<T> {
    fn new(input: &mut Input, [rows, cols]: [usize; 2], conjugated: bool) -> Self {
        let (step, gap) = (input.pick(&[1, 1, 1, 2]), input.pick(&[0, 0, 3]));
        let strides = input.pick(&[
            [cols.max(1) * step + gap, step],
            [step, rows.max(1) * step + gap],
        ]);
        let len = if rows * cols == 0 {
            0
        } else {
            (rows - 1) * strides[0] + (cols - 1) * strides[1] + 1
        };
        let mut data = vec![nan(); len].into_boxed_slice();
        // The data's runs go along the rows or down the columns, whatever the layout.
        let by_rows = input.flag();
        for (at, x) in input.items(rows * cols).into_iter().enumerate() {
            let (i, j) = if by_rows {
                (at / cols, at % cols)
            } else {
                (at % rows, at / rows)
            };
            data[i * strides[0] + j * strides[1]] = x;
        }
        Self {
            data,
            shape: [rows, cols],
            strides,
            conjugated,
        }
    }

    fn place(&self, i: usize, j: usize) -> usize {
        i * self.strides[0] + j * self.strides[1]
    }

    fn get(&self, i: usize, j: usize) -> T {
        let x = self.data[self.place(i, j)];
        if self.conjugated { conj(x) } else { x }
    }

    fn view(&self) -> Matrix<'_, T> {
        let ([rows, cols], [down, across]) = (self.shape, self.strides);
        let view = Matrix::strided(&self.data, rows, cols, down, across);
        if self.conjugated { view.conj() } else { view }
    }
}

fn real<T: Item>(x: f64) -> T {
    T::from_words(&[Word::of(x), Word::of(0.0)])
}

fn scaled<T: Item>(factor: T, x: T) -> T {
    match (words(&factor), words(&x)) {
        _ if factor == real(1.0) => x,
        (&[a, b], &[c, d]) => T::from_words(&[a * c - b * d, a * d + b * c]),
        (factor, x) => T::from_words(&[factor[0] * x[0]]),
    }
}

fn check<T: Item>(mut input: Input) {
    use Operation::*;
    let path = input.path();
    let operation = input.pick(&[Gemm, Gemm, Gemv, RowSums]);
    let fold = Fold::<T>::new(input.fold::<T>()).unwrap();
    let m = input.length(600);
    let n = if operation == Gemm {
        input.length((WORK / 8 / m.max(1)).min(600))
    } else {
        1
    };
    let k = input.length((WORK / (m * n).max(1)).min(5000));
    let [alpha, beta] = [1.0, 0.0].map(|usual| {
        let any = T::from_words(&[input.word(), input.word()]);
        input.pick(&[real(usual), real(1.0 - usual), real(-0.75), any])
    });
    let conjugated = [input.flag(), input.flag() && operation == Gemm];
    let a = Laid::<T>::new(&mut input, [m, k], conjugated[0]);
    let b = Laid::<T>::new(&mut input, [k, n], conjugated[1]);
    let c = Laid::<T>::new(&mut input, [m, n], false);
    let column: Vec<T> = (0..k * n.min(1)).map(|l| b.get(l, 0)).collect();
    let x = Strided::new(&mut input, &column);

    let (mut start, mut states, mut values) = (Vec::new(), Vec::new(), c.clone());
    for (i, j) in (0..m * n).map(|at| (at / n, at % n)) {
        let old = (operation != RowSums && beta != real(0.0)).then(|| scaled(beta, c.get(i, j)));
        let terms = (0..k).flat_map(|l| match operation {
            RowSums => [Some(a.get(i, l)), None],
            _ if alpha == real(0.0) => [None; 2],
            Gemm => product_terms(scaled(alpha, a.get(i, l)), b.get(l, j)),
            Gemv => product_terms(a.get(i, l), scaled(alpha, b.get(l, j))),
        });
        let state = scalar_state(fold, terms.flatten().chain(old));
        values.data[c.place(i, j)] = raw::convert(fold, &state);
        start.extend(scalar_state(fold, old));
        states.extend(state);
    }

    let blas = Blas::<T>::with_fold(fold.get()).unwrap().parallel(true);
    let (a, b, x, [down, across]) = (a.view(), b.view(), x.view(), c.strides);
    path.each_level(|level| {
        let (mut out, mut added) = (c.data.clone(), start.clone());
        match operation {
            Gemm => {
                let mut out = MatrixMut::strided(&mut out, m, n, down, across);
                blas.gemm(alpha, &a, &b, beta, &mut out);
                raw::add_gemm(fold, alpha, &a, &b, &mut added, n.max(1) as isize, 1);
            }
            Gemv => {
                blas.gemv(
                    alpha,
                    &a,
                    &x,
                    beta,
                    &mut VectorMut::strided(&mut out, m, down),
                );
                raw::add_gemv(fold, alpha, &a, &x, &mut added, 1);
            }
            RowSums => blas.row_sums(&a, &mut VectorMut::strided(&mut out, m, down)),
        }
        assert_eq!(bits(&out), bits(&values.data), "{m} x {k} x {n} at {level}");
        if operation != RowSums {
            assert_eq!(bits(&added), bits(&states), "{m} x {k} x {n} at {level}");
        }
    });
}
