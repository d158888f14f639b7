//! Correctly rounded dense and sparse products, against OpenBLAS, plain loops and random data.

use std::cell::LazyCell;
use std::ffi::c_int;
use std::hint::black_box;

use reproblas::exact::{self, Multiply, Number};
use reproblas::{Complex, Matrix, MatrixMut, Sparse};

use crate::data::{Sample, normal, uniform};
use crate::harness::{Bench, Timed, timed};
use crate::peers::Peers;

pub fn run(bench: &mut Bench, peers: &Peers) {
    bench.table(
        "Correctly rounded sparse products",
        "an entry",
        &["plain loop", "random data"],
    );
    if bench.wants_any("exact csr") {
        sparse(bench);
    }
    bench.table(
        "Correctly rounded dense products",
        "a term",
        &["OpenBLAS", "random data"],
    );
    for by_rows in [true, false] {
        dense::<f64>(bench, peers, [4000, 4000, 1], by_rows, &KINDS);
        dense::<f64>(bench, peers, [1265, 1265, 1], by_rows, &KINDS[..1]);
        dense::<f32>(bench, peers, [4000, 4000, 1], by_rows, &KINDS[..1]);
    }
    dense::<f64>(bench, peers, [512; 3], true, &KINDS);
    dense::<f32>(bench, peers, [512; 3], true, &KINDS);
    for shape in [
        [16; 3],
        [64; 3],
        [1103; 3],
        [16, 100_000, 16],
        [100_000, 16, 16],
    ] {
        dense::<f64>(bench, peers, shape, true, &KINDS[..1]);
    }
    dense::<Complex<f64>>(bench, peers, [256; 3], true, &KINDS[..1]);
}

/// Makes element (i, l) of A and element (l, j) of B from random numbers, given the inner length.
type Kind = (
    &'static str,
    fn([usize; 3], f64) -> f64,
    fn([usize; 3], f64) -> f64,
);

/// A power of two from 2^−30 to 2^30.
fn scale(seed: usize) -> f64 {
    (30.0 * uniform(seed as u64 + 9)()).round().exp2()
}

/// Any number that is the same for l as for k − 1 − l.
fn mirrored([line, l, k]: [usize; 3]) -> f64 {
    normal((line * k + l.min(k - 1 - l) + 1) as u64)()
}

const KINDS: [Kind; 8] = [
    ("random", |_, x| x, |_, x| x),
    (
        "stencil",
        |[i, l, _], _| match i.abs_diff(l) {
            0 => 4.0,
            1 | 23 => -1.0,
            _ => 0.0,
        },
        |_, x| x,
    ),
    (
        "triangular",
        |[i, l, _], x| if l >= i { x } else { 0.0 },
        |[j, l, _], x| if j == 0 || j >= l { x } else { 0.0 },
    ),
    (
        "block-diagonal",
        |[i, l, _], x| if l / 32 == i / 32 { x } else { 0.0 },
        |[j, l, _], x| if j == 0 || j / 32 == l / 32 { x } else { 0.0 },
    ),
    (
        "scaled rows",
        |[i, _, _], x| x * scale(i),
        |[j, _, _], x| x * scale(j),
    ),
    (
        "scaled terms",
        |[_, l, _], x| x * scale(l),
        |[_, l, _], x| x / scale(l),
    ),
    (
        "cancelling",
        |at, _| mirrored(at) * if 2 * at[1] < at[2] { 1.0 } else { -1.0 },
        |[j, l, k], _| mirrored([j + k, l, k]),
    ),
    (
        "infinite",
        |[i, l, k], x| if l == i % k { f64::INFINITY } else { x },
        |_, x| x,
    ),
];

/// B and C are row-major.
fn dense<T: Sample + Number>(
    bench: &mut Bench,
    peers: &Peers,
    [m, k, n]: [usize; 3],
    by_rows: bool,
    kinds: &[Kind],
) {
    let label = |kind: &str| match (n, by_rows) {
        (1, true) => format!("exact gemv {} {m}×{k} by rows {kind}", T::NAME),
        (1, false) => format!("exact gemv {} {m}×{k} by columns {kind}", T::NAME),
        _ => format!("exact gemm {} {m}×{k}×{n} {kind}", T::NAME),
    };
    let operands = |&(_, a, b): &Kind| {
        let mut next = normal(1);
        let place = |at| {
            if by_rows {
                [at / k, at % k, k]
            } else {
                [at % m, at / m, k]
            }
        };
        let a: Vec<T> = (0..m * k)
            .map(|at| T::draw(&mut || a(place(at), next())))
            .collect();
        let b: Vec<T> = (0..k * n)
            .map(|at| T::draw(&mut || b([at % n, at / n, k], next())))
            .collect();
        (a, b)
    };
    let mut random = None;
    for kind in kinds
        .iter()
        .filter(|kind| bench.wants(&label(kind.0)))
        .collect::<Vec<_>>()
    {
        let random = &*random.get_or_insert_with(|| operands(&KINDS[0]));
        let awkward = (kind.0 != "random").then(|| operands(kind));
        let ours = |operands| ours(operands, [m, k, n], by_rows);
        let (own, others) = match &awkward {
            Some(awkward) => (awkward, [None, Some(ours(random))]),
            None => (random, [openblas(peers, random, [m, k, n], by_rows), None]),
        };
        bench.row(&label(kind.0), m * k * n, ours(own), others);
    }
}

fn ours<T: Sample + Number>(
    (a, b): &(Vec<T>, Vec<T>),
    [m, k, n]: [usize; 3],
    by_rows: bool,
) -> Timed<'_> {
    let a = if by_rows {
        Matrix::row_major(a, m, k)
    } else {
        Matrix::col_major(a, m, k)
    };
    let (b, mut c) = (Matrix::row_major(b, k, n), vec![T::default(); m * n]);
    timed(move || Multiply::new().gemm(&a, &b, &mut MatrixMut::row_major(black_box(&mut c), m, n)))
}

/// Through the Fortran interface, whose scalars are all passed by address, and in which C is Cᵀ.
fn openblas<'a, T: Sample>(
    peers: &Peers,
    (a, b): &'a (Vec<T>, Vec<T>),
    shape: [usize; 3],
    by_rows: bool,
) -> Option<Timed<'a>> {
    let mut c = vec![T::default(); shape[0] * shape[2]];
    let ([m, k, n], mut word) = (shape.map(|len| len as c_int), 1.0);
    let scalars = [T::draw(&mut || std::mem::take(&mut word)), T::default()];
    // SAFETY: the types are inferred from arguments that follow the functions' prototypes, the
    // arrays have the sizes that are passed, and the peers outlive the benchmark.
    unsafe {
        let gemm: unsafe extern "C" fn(_, _, _, _, _, _, _, _, _, _, _, _, _) =
            peers.openblas(&format!("{}gemm_", T::LETTER))?;
        let gemv: unsafe extern "C" fn(_, _, _, _, _, _, _, _, _, _, _) =
            peers.openblas(&format!("{}gemv_", T::LETTER))?;
        Some(timed(move || {
            let (a, b, c, one, zero) = (
                a.as_ptr(),
                b.as_ptr(),
                c.as_mut_ptr(),
                &raw const scalars[0],
                &raw const scalars[1],
            );
            let (plain, transposed, integers) = (c"N".as_ptr(), c"T".as_ptr(), [m, k, n, 1]);
            let is_gemv = n == 1;
            let [m, k, n, unit] = integers.each_ref().map(std::ptr::from_ref);
            if is_gemv {
                let (op, rows, cols) = if by_rows {
                    (transposed, k, m)
                } else {
                    (plain, m, k)
                };
                gemv(op, rows, cols, one, a, rows, b, unit, zero, c, unit);
            } else {
                gemm(plain, plain, n, m, k, one, b, n, a, k, zero, c, n);
            }
        }))
    }
}

/// A square matrix with 32-bit indices, as SciPy's, and a vector.
struct Csr {
    pointers: Vec<i32>,
    indices: Vec<i32>,
    values: Vec<f64>,
    x: Vec<f64>,
}

impl Csr {
    /// Row i has `len(i)` entries in a band, made by `value` from the row, the entry's number in
    /// it, and a random number.
    fn new(
        rows: usize,
        len: impl Fn(usize) -> usize,
        value: impl Fn(usize, usize, f64) -> f64,
    ) -> Self {
        let mut next = normal(2);
        let (mut pointers, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for i in 0..rows {
            for entry in 0..len(i) {
                indices.push(((i + entry / 3 * 100 + entry % 3) % rows) as i32);
                values.push(value(i, entry, next()));
            }
            pointers.push(indices.len() as i32);
        }
        Self {
            pointers,
            indices,
            values,
            x: (0..rows).map(|_| next()).collect(),
        }
    }

    /// The time includes the check of the indices, which Python pays on each call.
    fn ours(&self, transposed: bool) -> Timed<'_> {
        let mut y = self.x.clone();
        timed(move || {
            let a = Sparse::csr(
                y.len(),
                y.len(),
                &self.pointers,
                &self.indices,
                &self.values,
            )
            .unwrap();
            Multiply::new().gemv(
                &if transposed { a.t() } else { a },
                &self.x,
                black_box(&mut y),
            );
        })
    }

    /// b − A·x, where b is A·x rounded. The time includes a copy of b.
    fn residual(&self) -> Timed<'_> {
        let (n, mut b) = (self.x.len(), self.x.clone());
        let a = Sparse::csr(n, n, &self.pointers, &self.indices, &self.values).unwrap();
        Multiply::new().gemv(&a, &self.x, &mut b);
        let mut r = b.clone();
        timed(move || {
            let a = Sparse::csr(n, n, &self.pointers, &self.indices, &self.values).unwrap();
            r.copy_from_slice(&b);
            (Multiply::new().subtract_from_output()).gemv(&a, &self.x, black_box(&mut r));
        })
    }

    /// The 27-point stencil of the HPCG benchmark on a cube, and the direction that conjugate
    /// gradients have after some steps. At first most of that is zero, and its edge is tiny.
    fn hpcg(side: usize, steps: usize) -> Self {
        let (mut pointers, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let near = |at: usize| at.saturating_sub(1)..side.min(at + 2);
        for row in 0..side.pow(3) {
            for z in near(row / side / side) {
                for y in near(row / side % side) {
                    for col in near(row % side).map(|x| (z * side + y) * side + x) {
                        indices.push(col as i32);
                        values.push(if col == row { 26.0 } else { -1.0 });
                    }
                }
            }
            pointers.push(indices.len() as i32);
        }
        let n = side.pow(3);
        let a = Sparse::csr(n, n, &pointers, &indices, &values).unwrap();
        let (mut r, mut q) = (vec![0.0; n], vec![0.0; n]);
        exact::gemv(&a, &vec![1.0; n], &mut r);
        let mut x = r.clone();
        for _ in 0..steps {
            exact::gemv(&a, &x, &mut q);
            let before: f64 = exact::dot(&r, &r);
            let alpha = before / exact::dot(&x, &q);
            r.iter_mut().zip(&q).for_each(|(r, q)| *r -= alpha * q);
            let beta = exact::dot(&r, &r) / before;
            x.iter_mut().zip(&r).for_each(|(p, r)| *p = r + beta * *p);
        }
        Self {
            pointers,
            indices,
            values,
            x,
        }
    }

    /// With no checks, as in C.
    fn plain(&self, transposed: bool) -> Option<Timed<'_>> {
        let mut y = self.x.clone();
        Some(timed(move || {
            if transposed {
                y.fill(0.0);
            }
            for (i, ends) in self.pointers.windows(2).enumerate() {
                let entries = ends[0] as usize..ends[1] as usize;
                // SAFETY: `new` made the pointers and the indices in range.
                unsafe {
                    let entry = |at: usize| {
                        (
                            *self.values.get_unchecked(at),
                            *self.indices.get_unchecked(at) as usize,
                        )
                    };
                    if transposed {
                        let x = self.x[i];
                        entries
                            .map(entry)
                            .for_each(|(a, j)| *y.get_unchecked_mut(j) += a * x);
                    } else {
                        y[i] = entries
                            .map(entry)
                            .map(|(a, j)| a * self.x.get_unchecked(j))
                            .sum();
                    }
                }
            }
            black_box(&mut y);
        }))
    }
}

fn sparse(bench: &mut Bench) {
    for steps in [5, 40] {
        let label = format!("exact csr HPCG 48³ step {steps}");
        if bench.wants(&label) {
            let a = Csr::hpcg(48, steps);
            bench.row(
                &label,
                a.values.len(),
                a.ours(false),
                [a.plain(false), None],
            );
        }
    }
    for len in [3, 5, 8, 27, 500] {
        let rows = 2_700_000 / len;
        let random = LazyCell::new(|| Csr::new(rows, |_| len, |_, _, x| x));
        let label = format!("exact csr {len} a row residual");
        if bench.wants(&label) {
            let peers = [random.plain(false), Some(random.ours(false))];
            bench.row(&label, rows * len, random.residual(), peers);
        }
        let mut row = |kind: &str, transposed: bool, make: &dyn Fn() -> Csr| {
            let label = format!("exact csr {len} a row {kind}");
            if bench.wants(&label) {
                let a = make();
                let is_like = a.x.len() == rows && !transposed && kind != "random";
                bench.row(
                    &label,
                    a.values.len(),
                    a.ours(transposed),
                    [a.plain(transposed), is_like.then(|| random.ours(false))],
                );
            }
        };
        let even = |value: &dyn Fn(usize, usize, f64) -> f64| Csr::new(rows, |_| len, value);
        let stencil = |_, entry, _| if entry == 1 { len as f64 - 1.0 } else { -1.0 };
        let constant = |a: Csr| Csr {
            x: vec![0.1; rows],
            ..a
        };
        row("random", false, &|| even(&|_, _, x| x));
        row("a tenth as large", false, &|| {
            Csr::new(rows / 10, |_| len, |_, _, x| x)
        });
        row("transposed", true, &|| even(&|_, _, x| x));
        row("stencil", false, &|| even(&stencil));
        row("stencil of a constant", false, &|| constant(even(&stencil)));
        row("uneven", false, &|| {
            // The lengths are geometric, with the same mean.
            let mut next = uniform(4);
            let lens: Vec<_> = (0..rows)
                .map(|_| (-next().abs().ln() * (len as f64 + 0.5)) as usize)
                .collect();
            Csr::new(rows, |i| lens[i], |_, _, x| x)
        });
        row("badly scaled", false, &|| {
            even(&|i, entry, x| x * scale(i * len + entry).powi(4))
        });
        row("cancelling", false, &|| {
            let sign = |entry: usize| f64::from((2 * entry).cmp(&(len - 1)) as i8);
            constant(even(&|i, entry, _| mirrored([i, entry, len]) * sign(entry)))
        });
        row("infinite", false, &|| {
            even(&|_, entry, x| if entry == 2 { f64::INFINITY } else { x })
        });
    }
}
