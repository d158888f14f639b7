//! gemm, gemv and row sums: each type and size, then shapes, hard data, folds and threads.

use std::ffi::{c_char, c_int};
use std::hint::black_box;

use reproblas::{Blas, Complex, Matrix, MatrixMut};

use crate::data::{Aligned, Sample, uniform};
use crate::harness::{Bench, Timed, timed};
use crate::peers::Peers;

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Gemm,
    Gemv,
    RowSums,
}

/// How A is stored. B and C are row-major.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Rows,
    Columns,
}

#[derive(Clone, Copy, PartialEq)]
enum Data {
    Uniform,
    /// Rows of A at scales from 2^−200 to 2^200.
    ScaledRows,
    /// Each element at a scale of its own.
    Wide,
    /// Magnitudes that rise by 2^400 along each row of A.
    Ascending,
    /// 99 in 100 elements of A.
    Zeros,
    /// In the middle of B.
    Nan,
    /// The middle row of B, which reaches every output.
    InfRow,
    /// All of A, which puts the terms in the top bin.
    Huge,
}

#[derive(Clone, Copy)]
struct Call {
    op: Op,
    /// m, n and k.
    shape: [usize; 3],
    order: Order,
    data: Data,
    fold: usize,
}

/// Times a peer's gemm or gemv, whose names begin with `$prefix`. Its row sums are a gemv with
/// ones. `$codes` are those of row-major, as it is, and transposed.
macro_rules! peer {
    ($call:ident, $operands:ident, $scalars:ident, $peers:ident.$find:ident, $prefix:literal, $codes:expr $(, $fold:expr)?) => {{
        let name = |op| format!("{}{}{op}", $prefix, T::LETTER);
        let ([a, b], [one, zero], [rows, plain, transposed]) = ($operands, $scalars, $codes);
        let mut c = vec![T::default(); $call.shape[0] * $call.shape[1]];
        let [m, n, k] = $call.shape.map(|len| len as c_int);
        let (op, height, lda) = [(plain, m, k), (transposed, k, m)][$call.order as usize];
        // SAFETY: the types are inferred from arguments that follow the functions' prototypes, the
        // arrays have the sizes that are passed, and the peers outlive the benchmark.
        unsafe {
            let gemm: Option<unsafe extern "C" fn($(peer!(@int $fold),)? _, _, _, _, _, _, _, _, _, _, _, _, _, _)> =
                $peers.$find(&name("gemm"));
            let gemv: Option<unsafe extern "C" fn($(peer!(@int $fold),)? _, _, _, _, _, _, _, _, _, _, _, _)> =
                $peers.$find(&name("gemv"));
            gemm.zip(gemv).map(|(gemm, gemv)| timed(move || {
                let (a, b, c, unit) = (a.as_ptr(), b.as_ptr(), c.as_mut_ptr(), 1 as c_int);
                match $call.op {
                    Op::Gemm => gemm($($fold,)? rows, op, plain, m, n, k, one, a, lda, b, n, zero, c, n),
                    _ => gemv($($fold,)? rows, op, height, lda, one, a, lda, b, unit, zero, c, unit),
                }
            }))
        }
    }};
    (@int $fold:expr) => { c_int };
}

/// 1 and 0.
fn scalars<T: Sample>() -> [T; 2] {
    let mut word = 1.0;
    [T::draw(&mut || std::mem::take(&mut word)), T::default()]
}

impl Call {
    fn new(op: Op, shape: [usize; 3], order: Order) -> Self {
        Self {
            op,
            shape,
            order,
            data: Data::Uniform,
            fold: 3,
        }
    }

    fn label<T: Sample>(&self) -> String {
        let ([m, n, k], name) = (self.shape, T::NAME);
        let mut label = match self.op {
            Op::Gemm => format!("gemm {name} {m}x{k}x{n}"),
            Op::Gemv => format!("gemv {name} {m}x{k}"),
            Op::RowSums => format!("row_sums {name} {m}x{k}"),
        };
        label += ["", " by columns"][self.order as usize];
        label += [
            "",
            ", scaled rows",
            ", wide range",
            ", ascending",
            ", zeros",
            ", a NaN",
            ", a row of Inf",
            ", near 1e300",
        ][self.data as usize];
        if self.fold != 3 {
            label += &format!(", fold {}", self.fold);
        }
        label
    }

    fn operands<T: Sample>(&self) -> [Aligned<T>; 2] {
        let [m, n, k] = self.shape;
        let (mut word, mut at) = (uniform(1), 0);
        let a = Aligned::from_fn(m * k, || {
            let (i, p) = [(at / k, at % k), (at % m, at / m)][self.order as usize];
            at += 1;
            word()
                * match self.data {
                    Data::ScaledRows => 2f64.powi((i * 37 % 400) as i32 - 200),
                    Data::Wide => 2f64.powi((200.0 * word()) as i32),
                    Data::Ascending => 2f64.powi((400 * p / k) as i32 - 200),
                    Data::Zeros => f64::from(word() > 0.98),
                    Data::Huge => 1e300,
                    _ => 1.0,
                }
        });
        at = 0;
        let b = Aligned::from_fn(k * n, || {
            at += 1;
            match self.data {
                Data::Nan if at == k * n / 2 => f64::NAN,
                Data::InfRow if (at - 1) / n == k / 2 => f64::INFINITY,
                _ if self.op == Op::RowSums => 1.0,
                _ => word(),
            }
        });
        [a, b]
    }

    fn ours<'a, T: Sample>(self, blas: Blas<T>, a: &'a [T], b: &'a [T]) -> Timed<'a> {
        let ([m, n, k], [one, zero]) = (self.shape, scalars::<T>());
        let mut c = vec![zero; m * n];
        timed(move || {
            let a = black_box([Matrix::row_major, Matrix::col_major][self.order as usize](
                a, m, k,
            ));
            match self.op {
                Op::Gemv => blas.gemv(one, &a, b, zero, &mut c),
                Op::RowSums => blas.row_sums(&a, &mut c),
                Op::Gemm => {
                    let (b, mut c) = (
                        Matrix::row_major(b, k, n),
                        MatrixMut::row_major(&mut c, m, n),
                    );
                    blas.gemm(one, &a, &b, zero, &mut c);
                }
            }
        })
    }

    /// `S` is how they take a scalar.
    fn peers<'a, T: Sample, S: Copy + 'a>(
        self,
        peers: &Peers,
        scalars: [S; 2],
        operands: [&'a [T]; 2],
    ) -> [Option<Timed<'a>>; 2] {
        let (call, fold, letters) = (self, self.fold as c_int, b"rnt".map(|code| code as c_char));
        let c = peer!(
            call,
            operands,
            scalars,
            peers.c,
            "reproBLAS_r",
            letters,
            fold
        );
        let numbers: [c_int; 3] = [101, 111, 112];
        let openblas = peer!(call, operands, scalars, peers.openblas, "cblas_", numbers);
        // C would take most of a minute over the largest.
        let quick = self.shape.iter().product::<usize>() <= 1 << 27;
        [c.filter(|_| quick), openblas]
    }

    fn row<T: Sample>(self, bench: &mut Bench, peers: &Peers) {
        let label = self.label::<T>();
        if bench.wants(&label) {
            let ([a, b], scalars) = (self.operands::<T>(), scalars::<T>());
            let others = match size_of::<T>() == size_of::<T::Real>() {
                true => self.peers(peers, scalars, [&a, &b]),
                false => self.peers(peers, scalars.each_ref(), [&a, &b]),
            };
            let ours = self.ours(Blas::with_fold(self.fold).unwrap(), &a, &b);
            bench.row(&label, self.shape.iter().product(), ours, others);
        }
    }

    /// Times this against another call of ours.
    fn against(self, other: Self, bench: &mut Bench) {
        let label = format!("{} ÷ {}", self.label::<f64>(), other.label::<f64>());
        if bench.wants(&label) {
            let ([a, b], [c, d]) = (self.operands::<f64>(), other.operands::<f64>());
            let (ours, other) = (
                self.ours(Blas::new(), &a, &b),
                other.ours(Blas::new(), &c, &d),
            );
            bench.row(&label, self.shape.iter().product(), ours, [Some(other)]);
        }
    }
}

const ORDERS: [Order; 2] = [Order::Rows, Order::Columns];

pub fn run(bench: &mut Bench, peers: &Peers) {
    let gemm = |m, k, n, order| Call::new(Op::Gemm, [m, n, k], order);
    let square = |n| gemm(n, n, n, Order::Rows);

    bench.table("Matrix products", "a product", &["C", "OpenBLAS"]);
    for n in [2, 4, 8, 16, 64, 256, 512, 1024, 2048] {
        square(n).row::<f64>(bench, peers);
    }
    for call in [4, 32, 256].map(square) {
        call.row::<f32>(bench, peers);
        call.row::<Complex<f32>>(bench, peers);
        call.row::<Complex<f64>>(bench, peers);
    }
    for call in [
        gemm(2, 100_000, 2, Order::Columns),
        gemm(4, 100_000, 4, Order::Columns),
        gemm(16, 100_000, 16, Order::Columns),
        gemm(100_000, 4, 4, Order::Rows),
        gemm(20_000, 16, 16, Order::Rows),
        gemm(2048, 2048, 2, Order::Rows),
        gemm(2048, 2048, 4, Order::Rows),
        gemm(512, 2, 512, Order::Rows),
    ] {
        call.row::<f64>(bench, peers);
    }

    bench.table(
        "Matrix-vector products and row sums",
        "an element",
        &["C", "OpenBLAS"],
    );
    for order in ORDERS {
        let gemv = |m, k| Call::new(Op::Gemv, [m, 1, k], order);
        for (m, k) in [
            (4, 4),
            (16, 16),
            (64, 64),
            (256, 256),
            (4096, 4096),
            (100_000, 8),
            (8, 100_000),
        ] {
            gemv(m, k).row::<f64>(bench, peers);
        }
        for call in [gemv(16, 16), gemv(1024, 1024)] {
            call.row::<f32>(bench, peers);
            call.row::<Complex<f32>>(bench, peers);
            call.row::<Complex<f64>>(bench, peers);
        }
        for (m, k) in [(4096, 4096), (100_000, 2), (100_000, 8)] {
            Call::new(Op::RowSums, [m, 1, k], order).row::<f64>(bench, peers);
        }
        Call::new(Op::RowSums, [100_000, 1, 2], order).row::<f32>(bench, peers);
    }

    bench.table(
        "Matrices of hard data, and other folds",
        "a product",
        &["C", "OpenBLAS"],
    );
    for call in [
        square(200),
        Call::new(Op::Gemv, [1000, 1, 1000], Order::Columns),
    ] {
        for data in [
            Data::Uniform,
            Data::ScaledRows,
            Data::Wide,
            Data::Ascending,
            Data::Zeros,
            Data::Nan,
        ] {
            Call { data, ..call }.row::<f64>(bench, peers);
        }
        for fold in [2, 4, 8] {
            Call { fold, ..call }.row::<f64>(bench, peers);
        }
    }

    bench.table(
        "Matrices of other data, or another layout",
        "a product",
        &["the second"],
    );
    let gemv = |n| ORDERS.map(|order| Call::new(Op::Gemv, [n, 1, n], order));
    for &call in [[square(16), square(200)], gemv(64), gemv(1000)].as_flattened() {
        for data in [Data::InfRow, Data::Huge] {
            Call { data, ..call }.against(call, bench);
        }
    }
    for [by_rows, by_columns] in [64, 256].map(gemv) {
        by_rows.against(by_columns, bench);
    }

    #[cfg(feature = "rayon")]
    threads(bench);
}

#[cfg(feature = "rayon")]
fn threads(bench: &mut Bench) {
    let title = format!("Matrices on {} threads", rayon::current_num_threads());
    bench.table(&title, "a product", &["one thread"]);
    let gemms = [
        [8; 3],
        [64; 3],
        [80; 3],
        [128; 3],
        [512; 3],
        [8, 8, 100_000],
        [100_000, 4, 4],
    ];
    let gemms = gemms.map(|shape| Call::new(Op::Gemm, shape, Order::Columns));
    let gemvs =
        [512, 1024, 4096].map(|n| ORDERS.map(|order| Call::new(Op::Gemv, [n, 1, n], order)));
    for call in gemms.iter().chain(gemvs.as_flattened()) {
        let label = format!("par::{}", call.label::<f64>());
        if bench.wants(&label) {
            let [a, b] = call.operands::<f64>();
            let [ours, serial] =
                [true, false].map(|parallel| call.ours(Blas::new().parallel(parallel), &a, &b));
            bench.row(&label, call.shape.iter().product(), ours, [Some(serial)]);
        }
    }
}
