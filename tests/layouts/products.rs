//! Every product of matrices.

use reproblas::exact::{Multiply, Number};
use reproblas::{Binned, Blas, MatrixMut, Sparse, par};

use crate::array::{Array, Layout};
use crate::reductions::LONGEST;
use crate::support::{Item, Random};
use crate::{Results, Run, check, each_case, thresholds, with_any_type};

/// The operands of A·B into C, and of A·x into y.
struct Product<T> {
    name: String,
    shape: [usize; 3],
    a: Array<T>,
    b: Array<T>,
    c: Array<T>,
    x: Array<T>,
    y: Array<T>,
}

impl<T: Item> Product<T> {
    /// One of m, k and n is `len`, and the others lie at thresholds. A has this layout.
    fn new(len: usize, layout: Layout, random: &mut Random) -> Self {
        let work = random.pick(&[LONGEST / 64, LONGEST / 16, LONGEST / 16, 2 * LONGEST]);
        let second = thresholds::any(work.min(LONGEST) / len, random);
        let third = thresholds::any(
            (work / (len * second)).min(LONGEST / len.max(second)),
            random,
        );
        let mut shape = [len, second, third];
        random.shuffle(&mut shape);
        let [m, k, n] = shape;
        let mut any = |shape: &[usize], is_output: bool| {
            let allowed = |&layout: &Layout| !(is_output && layout == Layout::Broadcast);
            let layouts = Vec::from_iter(Layout::ALL.into_iter().filter(allowed));
            Array::of_numbers(shape, random.pick(&layouts), random)
        };
        Self {
            name: format!(
                "{m} x {k} x {n}, {layout:?}, {}",
                std::any::type_name::<T>()
            ),
            shape,
            b: any(&[k, n], false),
            c: any(&[m, n], true),
            x: any(&[k], false),
            y: any(&[m], true),
            a: Array::of_numbers(&[m, k], layout, random),
        }
    }
}

/// What `write` leaves in a copy of `output`.
fn written<T: Item>(output: &Array<T>, run: Run, write: impl FnOnce(&mut Array<T>)) -> Vec<T> {
    let mut output = output.clone();
    write(&mut output);
    output.elements(run)
}

fn binned<T: Item>(len: usize, layout: Layout, threads: usize, random: &mut Random) {
    let Product {
        name,
        shape: [m, _, n],
        a,
        b,
        c,
        x,
        y,
    } = Product::<T>::new(len, layout, random);
    let number = |x| T::from_words(&[x, 0.0].map(crate::support::Word::of));
    let [alpha, beta] = [[1.0, -0.75], [0.0, 0.5]].map(|choices| number(random.pick(&choices)));
    check(&name, threads, |run| {
        let (a, b, x) = (&a.matrix(run), &b.matrix(run), &x.vector(run));
        let (blas, mut results) = (
            Blas::new().parallel(run == Run::LaidOutOnThreads),
            Results::default(),
        );
        results.push(
            "gemm",
            &written(&c, run, |c| {
                blas.gemm(alpha, a, b, beta, &mut c.matrix_mut(run))
            }),
        );
        results.push(
            "gemv",
            &written(&y, run, |y| {
                blas.gemv(alpha, a, x, beta, &mut y.vector_mut(run))
            }),
        );
        results.push(
            "row_sums",
            &written(&y, run, |y| blas.row_sums(a, &mut y.vector_mut(run))),
        );
        // States are large, so many would take most of the test's time.
        if m * n <= LONGEST / 8 {
            let (mut c, mut y) = (vec![Binned::<T>::ZERO; m * n], vec![Binned::<T>::ZERO; m]);
            if run == Run::LaidOutOnThreads {
                par::add_gemm(alpha, a, b, &mut MatrixMut::row_major(&mut c, m, n));
                par::add_gemv(alpha, a, x, &mut y);
            } else {
                reproblas::add_gemm(alpha, a, b, &mut MatrixMut::row_major(&mut c, m, n));
                reproblas::add_gemv(alpha, a, x, &mut y);
            }
            results.push("add_gemm", &c);
            results.push("add_gemv", &y);
        }
        results
    });
}

#[test]
fn binned_products() {
    each_case(LONGEST, |len, layout, threads, random| {
        with_any_type!(random, binned(len, layout, threads, random));
    });
}

fn exact<T: Item + Number>(len: usize, layout: Layout, threads: usize, random: &mut Random) {
    let Product {
        name,
        shape: [m, k, _],
        a,
        b,
        c,
        x,
        y,
    } = Product::<T>::new(len, layout, random);
    let plain = Multiply::new();
    let multiply = random.pick(&[
        plain,
        plain,
        plain.add_to_output(),
        plain.subtract_from_output(),
    ]);
    // A sparse matrix has no layout, but its partners do. It gets A's numbers, in ragged lines.
    let (values, by_rows) = (a.elements(Run::ContiguousAlone), random.below(2) == 0);
    let [lines, width] = if by_rows { [m, k] } else { [k, m] };
    let mut pointers = vec![0];
    for line in 0..lines {
        pointers.push(pointers[line] + random.below(width + 1) as u32);
    }
    let indices = Vec::from_iter(values.iter().map(|_| random.below(width) as u32));
    let sparse = Sparse::csr(lines, width, &pointers, &indices, &values).unwrap();
    let sparse = &if by_rows { sparse } else { sparse.t() };
    check(&name, threads, |run| {
        let (a, b, x) = (&a.matrix(run), &b.matrix(run), &x.vector(run));
        let (multiply, mut results) = (
            multiply.parallel(run == Run::LaidOutOnThreads),
            Results::default(),
        );
        results.push(
            "gemm",
            &written(&c, run, |c| multiply.gemm(a, b, &mut c.matrix_mut(run))),
        );
        results.push(
            "gemv",
            &written(&y, run, |y| multiply.gemv(a, x, &mut y.vector_mut(run))),
        );
        results.push(
            "sparse gemm",
            &written(&c, run, |c| {
                multiply.gemm(sparse, b, &mut c.matrix_mut(run))
            }),
        );
        results.push(
            "sparse gemv",
            &written(&y, run, |y| {
                multiply.gemv(sparse, x, &mut y.vector_mut(run))
            }),
        );
        results
    });
}

#[test]
fn exact_products() {
    each_case(LONGEST, |len, layout, threads, random| {
        with_any_type!(random, exact(len, layout, threads, random));
    });
}
