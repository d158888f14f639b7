//! sum, asum, nrm2, dot and dotc: each type and length, then folds, strides, levels and threads.

use std::ffi::c_int;
use std::hint::black_box;
use std::ops::Add;

use reproblas::__overrides::Overrides;
use reproblas::{Blas, Complex, Vector};

use crate::data::{Aligned, Sample};
use crate::harness::{Bench, Timed, timed};
use crate::peers::Peers;
use crate::plain::vectorised_sum;

const LENGTHS: [usize; 6] = [16, 256, 4096, 1 << 16, 1 << 20, 1 << 25];

#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    Sum,
    Asum,
    Nrm2,
    Dot,
    Dotc,
}

impl Op {
    pub fn name(self) -> &'static str {
        ["sum", "asum", "nrm2", "dot", "dotc"][self as usize]
    }

    /// The BLAS name, and whether the result comes back through a last argument.
    fn blas_name<T: Sample>(self) -> (String, bool) {
        let (letter, real) = (T::LETTER, if size_of::<T::Real>() == 4 { "s" } else { "d" });
        match self {
            _ if letter == real => (format!("{letter}{}", self.name()), false),
            Self::Asum | Self::Nrm2 => (format!("{real}{letter}{}", self.name()), false),
            Self::Dot => (format!("{letter}dotu_sub"), true),
            Self::Sum | Self::Dotc => (format!("{letter}{}_sub", self.name()), true),
        }
    }
}

/// One call, to be made of each library.
#[derive(Clone, Copy)]
pub struct Call<'a, T> {
    pub op: Op,
    pub fold: usize,
    pub stride: usize,
    pub n: usize,
    pub x: &'a [T],
    pub y: &'a [T],
}

type Unary<T, O> = unsafe extern "C" fn(c_int, *const T, c_int, *mut T) -> O;
type Binary<T, O> = unsafe extern "C" fn(c_int, *const T, c_int, *const T, c_int, *mut T) -> O;
type FoldUnary<T, O> = unsafe extern "C" fn(c_int, c_int, *const T, c_int, *mut T) -> O;
type FoldBinary<T, O> =
    unsafe extern "C" fn(c_int, c_int, *const T, c_int, *const T, c_int, *mut T) -> O;

impl<'a, T: Sample> Call<'a, T> {
    pub fn new(op: Op, n: usize, x: &'a [T], y: &'a [T]) -> Self {
        Self {
            op,
            fold: 3,
            stride: 1,
            n,
            x,
            y,
        }
    }

    pub fn label(&self) -> String {
        format!("{} {} n={}", self.op.name(), T::NAME, self.n)
    }

    pub fn ours(self) -> Timed<'a> {
        let [x, y] = [self.x, self.y].map(|data| Vector::strided(data, self.n, self.stride));
        match self.op {
            _ if self.fold != 3 => self.through(Blas::with_fold(self.fold).unwrap()),
            Op::Sum => timed(move || reproblas::sum(black_box(&x))),
            Op::Asum => timed(move || reproblas::asum(black_box(&x))),
            Op::Nrm2 => timed(move || reproblas::nrm2(black_box(&x))),
            Op::Dot => timed(move || reproblas::dot(black_box(&x), &y)),
            Op::Dotc => timed(move || reproblas::dotc(black_box(&x), &y)),
        }
    }

    fn through(self, blas: Blas<T>) -> Timed<'a> {
        let [x, y] = [self.x, self.y].map(|data| Vector::strided(data, self.n, self.stride));
        match self.op {
            Op::Sum => timed(move || blas.sum(black_box(&x))),
            Op::Asum => timed(move || blas.asum(black_box(&x))),
            Op::Nrm2 => timed(move || blas.nrm2(black_box(&x))),
            Op::Dot => timed(move || blas.dot(black_box(&x), &y)),
            Op::Dotc => timed(move || blas.dotc(black_box(&x), &y)),
        }
    }

    fn arguments(&self) -> (c_int, *const T, *const T, c_int) {
        assert!((self.n - 1) * self.stride < self.x.len().min(self.y.len()));
        (
            self.n as c_int,
            self.x.as_ptr(),
            self.y.as_ptr(),
            self.stride as c_int,
        )
    }

    pub fn c(self, peers: &Peers) -> Option<Timed<'a>> {
        let name = format!("reproBLAS_r{}", self.op.blas_name::<T>().0);
        let ((n, x, y, inc), fold, mut out) = (self.arguments(), self.fold as c_int, T::default());
        // SAFETY: the operands cover n elements. The C ABI lets a function ignore a last argument
        // that it doesn't have, and a caller ignore a result in a register.
        unsafe {
            if matches!(self.op, Op::Dot | Op::Dotc) {
                let f = peers.c::<FoldBinary<T, ()>>(&name)?;
                Some(timed(move || f(fold, n, x, inc, y, inc, &mut out)))
            } else {
                let f = peers.c::<FoldUnary<T, ()>>(&name)?;
                Some(timed(move || f(fold, n, x, inc, &mut out)))
            }
        }
    }

    fn openblas(self, peers: &Peers) -> Option<Timed<'a>> {
        let (name, complex_result) = self.op.blas_name::<T>();
        let name = format!("cblas_{name}");
        let ((n, x, y, inc), mut out) = (self.arguments(), T::default());
        // SAFETY: as for the C library.
        unsafe {
            if matches!(self.op, Op::Dot | Op::Dotc) {
                let f = peers.openblas::<Binary<T, ()>>(&name)?;
                Some(timed(move || f(n, x, inc, y, inc, &mut out)))
            } else if complex_result {
                None
            } else {
                let f = peers.openblas::<Unary<T, ()>>(&name)?;
                Some(timed(move || f(n, x, inc, &mut out)))
            }
        }
    }
}

pub fn run(bench: &mut Bench, peers: &Peers) {
    let columns = ["C", "OpenBLAS", "vectorised sum", "`iter().sum()`"];
    bench.table("Level 1 at fold 3", "an element", &columns);
    lengths::<f64>(bench, peers);
    lengths::<f32>(bench, peers);
    lengths::<Complex<f64>>(bench, peers);
    lengths::<Complex<f32>>(bench, peers);

    bench.table("Folds and strides", "an element", &["C"]);
    variations::<f64>(bench, peers, &[Op::Sum, Op::Dot, Op::Nrm2]);
    variations::<f32>(bench, peers, &[Op::Dot]);
    variations::<Complex<f64>>(bench, peers, &[Op::Dotc]);

    #[cfg(feature = "rayon")]
    threads(bench);
}

fn lengths<T: Sample + Add<Output = T>>(bench: &mut Bench, peers: &Peers) {
    let ops = [Op::Sum, Op::Asum, Op::Nrm2, Op::Dot, Op::Dotc];
    let ops = &ops[..if size_of::<T>() == size_of::<T::Real>() {
        4
    } else {
        5
    }];
    let rows = || ops.iter().flat_map(|&op| LENGTHS.map(|n| (op, n)));
    let wanted = |&(op, n): &(Op, usize)| bench.wants(&Call::<T>::new(op, n, &[], &[]).label());
    let longest = rows().filter(wanted).map(|(_, n)| n).max().unwrap_or(0);
    let (x, y) = (
        Aligned::<T>::uniform(longest, 1),
        Aligned::<T>::uniform(longest, 2),
    );
    for (op, n) in rows().filter(|&(_, n)| n <= longest) {
        let (call, x) = (Call::new(op, n, &x, &y), &x[..n]);
        let plain = [
            timed(move || vectorised_sum(black_box(x))),
            timed(move || black_box(x).iter().fold(T::default(), |sum, &x| sum + x)),
        ];
        let plain = plain.map(|plain| (op == Op::Sum).then_some(plain));
        let others = [call.c(peers), call.openblas(peers)]
            .into_iter()
            .chain(plain);
        bench.row(&call.label(), n, call.ours(), others);
    }
}

fn variations<T: Sample>(bench: &mut Bench, peers: &Peers, ops: &[Op]) {
    let (x, y) = (
        Aligned::<T>::uniform(7 * 4096, 1),
        Aligned::<T>::uniform(7 * 4096, 2),
    );
    for &op in ops {
        let mut row = |call: Call<'_, T>, how: String| {
            bench.row(
                &format!("{} {how}", call.label()),
                call.n,
                call.ours(),
                [call.c(peers)],
            );
        };
        let call = Call::new(op, 4096, &x, &y);
        for (n, fold) in [(4096, 2), (4096, 4), (4096, 8), (16, 8)] {
            row(Call { fold, n, ..call }, format!("fold={fold}"));
        }
        for (n, stride) in [(4096, 2), (4096, 7), (16, 2)] {
            row(Call { stride, n, ..call }, format!("stride={stride}"));
        }
    }
}

/// This must run last: once a thread has had a level of its own, every call looks for one.
pub fn instruction_sets(bench: &mut Bench, peers: &Peers) {
    bench.table("Instruction sets", "an element", &["C"]);
    levels::<f64>(bench, peers, &[Op::Sum, Op::Dot, Op::Nrm2]);
    levels::<f32>(bench, peers, &[Op::Dot]);
    levels::<Complex<f64>>(bench, peers, &[Op::Dotc]);
}

fn levels<T: Sample>(bench: &mut Bench, peers: &Peers, ops: &[Op]) {
    let [x, y] = [1, 2].map(|seed| Aligned::<T>::uniform(4096, seed));
    for call in ops.iter().map(|&op| Call::new(op, 4096, &x, &y)) {
        for level in ["scalar", "sse2", "neon", "avx2", "avx512"] {
            Overrides::current().capped_at(level).run(|| {
                if reproblas::simd_level() == level {
                    let label = format!("{} level={level}", call.label());
                    bench.row(&label, call.n, call.ours(), [call.c(peers)]);
                }
            });
        }
    }
}

#[cfg(feature = "rayon")]
fn threads(bench: &mut Bench) {
    let threads = rayon::current_num_threads();
    bench.table(
        &format!("`par::` on {threads} threads"),
        "an element",
        &["one thread"],
    );
    for n in [4, 12, 16, 17, 18, 19, 20, 22, 25].map(|log| 1 << log) {
        for op in [Op::Sum, Op::Dot] {
            let label = format!("par::{}", Call::<f64>::new(op, n, &[], &[]).label());
            if bench.wants(&label) {
                let (x, y) = (Aligned::<f64>::uniform(n, 1), Aligned::uniform(n, 2));
                let (x, y) = (&x[..], &y[..]);
                let (ours, serial) = match op {
                    Op::Sum => (
                        timed(|| reproblas::par::sum(black_box(x))),
                        timed(|| reproblas::sum(black_box(x))),
                    ),
                    _ => (
                        timed(|| reproblas::par::dot(black_box(x), y)),
                        timed(|| reproblas::dot(black_box(x), y)),
                    ),
                };
                bench.row(&label, n, ours, [Some(serial)]);
            }
        }
    }
}
