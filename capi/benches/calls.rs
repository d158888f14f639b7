//! Calls through the shared library, beside the Rust call and C ReproBLAS.
//!
//! Run it with `make bench-capi`, which builds that library first. Arguments filter the rows.

#![allow(unsafe_code, reason = "calls C functions")]

#[path = "../../benches/ratios/harness.rs"]
#[allow(dead_code)]
mod harness;

use std::env;
use std::ffi::{c_char, c_int};
use std::hint::black_box;

use harness::{Bench, Timed, timed};
use libloading::Library;
use reproblas::exact::{self, Reduce};
use reproblas::{Complex, Matrix, MatrixMut, Scalar};

/// An element type, with the letters that name its functions.
trait Element: Scalar<Real: From<f32>> {
    const LETTER: &str;
    const REAL_LETTER: &str;
    const IS_COMPLEX: bool = size_of::<Self>() > size_of::<Self::Real>();
    /// How C passes one.
    type Argument: Copy;

    fn new(re: f64, im: f64) -> Self;
    fn argument(&self) -> Self::Argument;
}

macro_rules! elements {
    ($($real:ty, $r:literal, $c:literal;)+) => {$(
        impl Element for $real {
            const LETTER: &str = $r;
            const REAL_LETTER: &str = $r;
            type Argument = Self;

            fn new(re: f64, _: f64) -> Self {
                re as Self
            }
            fn argument(&self) -> Self {
                *self
            }
        }

        impl Element for Complex<$real> {
            const LETTER: &str = $c;
            const REAL_LETTER: &str = $r;
            type Argument = *const Self;

            fn new(re: f64, im: f64) -> Self {
                Self::new(re as $real, im as $real)
            }
            fn argument(&self) -> *const Self {
                self
            }
        }
    )+};
}

elements! {
    f64, "d", "z";
    f32, "s", "c";
}

/// `len` elements between -1 and 1 that begin at a multiple of 64 bytes.
fn data<T: Element>(len: usize, seed: f64) -> &'static mut [T] {
    let part = |i: usize| (seed + i as f64).sin();
    let all = Vec::from_iter((0..len + 64).map(|i| T::new(part(2 * i), part(2 * i + 1)))).leak();
    let start = all.as_ptr().align_offset(64).min(64);
    &mut all[start..start + len]
}

struct Calls {
    bench: Bench,
    ours: Library,
    original: Option<Library>,
}

impl Calls {
    /// Times the function `name` of both libraries, and `rust` if there is one. `F` must be its
    /// type. In `name`, `T` stands for the element's letter and `R` for its real type's.
    unsafe fn row<'a, T: Element, F: Copy>(
        &mut self,
        (name, note): (&str, &str),
        units: usize,
        rust: Option<Timed<'a>>,
        time: impl Fn(F) -> Timed<'a>,
    ) {
        let (header, name) = name.split_once('_').expect("a prefix");
        let name = name.replace('T', T::LETTER).replace('R', T::REAL_LETTER);
        let name = format!("{header}_{name}");
        // SAFETY: the caller gives the type.
        let load = |library: &Library| time(*unsafe { library.get(name.as_bytes()) }.expect(&name));
        let (ours, original) = (load(&self.ours), self.original.as_ref().map(load));
        self.bench
            .row(&format!("{name}{note}"), units, ours, [rust, original]);
    }
}

/// A row. Each argument comes with its C type; `$setup` runs before each batch of calls.
macro_rules! row {
    ($calls:ident, $name:expr, $note:expr, $units:expr, $rust:expr, $setup:expr;
     $($argument:expr => $type:ty),+; $result:ty) => {
        // SAFETY: the types are the header's, and each pointer has as many elements as are read.
        unsafe {
            $calls.row::<T, unsafe extern "C" fn($($type),+) -> $result>(($name, $note), $units, $rust, |function| {
                Box::new(move |repeats| {
                    $setup;
                    for _ in 0..repeats {
                        black_box(function($($argument),+));
                    }
                })
            })
        }
    };
}

fn vectors<T: Element>(calls: &mut Calls, len: usize) {
    let (x, y): (&[T], &[T]) = (data(len, 0.0), data(len, 0.5));
    let (n, px, py) = (len as c_int, x.as_ptr(), y.as_ptr());
    let (out, note) = (data::<T>(1, 0.0).as_mut_ptr(), &format!(" {len}"));
    let sum = Some(timed(|| reproblas::sum(black_box(x))));
    let dot = Some(timed(|| reproblas::dot(black_box(x), y)));
    let (asum, nrm2) = (
        Some(timed(|| reproblas::asum(black_box(x)))),
        Some(timed(|| reproblas::nrm2(black_box(x)))),
    );
    macro_rules! unary {
        ($name:expr, $rust:expr $(, $out:ident)?; $result:ty) => {
            row!(calls, $name, note, len, $rust, {}; n => c_int, px => *const T, 1 => c_int $(, $out => *mut T)?; $result)
        };
    }
    macro_rules! binary {
        ($name:expr, $rust:expr $(, $out:ident)?; $result:ty) => {
            row!(calls, $name, note, len, $rust, {};
                n => c_int, px => *const T, 1 => c_int, py => *const T, 1 => c_int $(, $out => *mut T)?; $result)
        };
    }
    if T::IS_COMPLEX {
        unary!("reproBLAS_Tsum_sub", sum, out; ());
        unary!("reproBLAS_RTasum", asum; T::Real);
        unary!("reproBLAS_RTnrm2", nrm2; T::Real);
        binary!("reproBLAS_Tdotu_sub", dot, out; ());
        unary!("binnedBLAS_Tamax_sub", None, out; ());
        binary!("binnedBLAS_Tamaxm_sub", None, out; ());
    } else {
        unary!("reproBLAS_Tsum", sum; T::Real);
        unary!("reproBLAS_Tasum", asum; T::Real);
        unary!("reproBLAS_Tnrm2", nrm2; T::Real);
        binary!("reproBLAS_Tdot", dot; T::Real);
        unary!("binnedBLAS_Tamax", None; T::Real);
        binary!("binnedBLAS_Tamaxm", None; T::Real);
    }
    let state = data::<T>(6, 0.0).as_mut_ptr();
    row!(calls, "binnedBLAS_TbTsum", note, len, None, state.write_bytes(0, 6);
        3 => c_int, n => c_int, px => *const T, 1 => c_int, state => *mut T; ());
    row!(calls, "binnedBLAS_TbTsum", &format!("{note}, increment 2"), len / 2, None, state.write_bytes(0, 6);
        3 => c_int, n / 2 => c_int, px => *const T, 2 => c_int, state => *mut T; ());
}

fn matrices<T: Element>(calls: &mut Calls) {
    const N: usize = 64;
    let (a, b): (&[T], &[T]) = (data(N * N, 0.0), data(N * N, 0.5));
    let (pa, pb, c) = (a.as_ptr(), b.as_ptr(), data::<T>(N * N, 0.0).as_mut_ptr());
    let (one, zero) = (T::new(1.0, 0.0), T::default());
    let [a, b] = [a, b].map(|data| Matrix::row_major(data, N, N));
    let (n, rows, plain) = (N as c_int, b'R' as c_char, b'N' as c_char);

    let (x, y): (&[T], _) = (data(N, 0.5), data(N, 0.0));
    let rust = Some(timed(|| reproblas::gemv(one, &a, x, zero, y)));
    row!(calls, "reproBLAS_Tgemv", " 64", N * N, rust, {};
        rows => c_char, plain => c_char, n => c_int, n => c_int, one.argument() => T::Argument,
        pa => *const T, n => c_int, pb => *const T, 1 => c_int,
        zero.argument() => T::Argument, c => *mut T, 1 => c_int; ());

    let mut output = MatrixMut::row_major(data(N * N, 0.0), N, N);
    let rust = Some(timed(|| reproblas::gemm(one, &a, &b, zero, &mut output)));
    row!(calls, "reproBLAS_Tgemm", " 64", N * N * N, rust, {};
        rows => c_char, plain => c_char, plain => c_char, n => c_int, n => c_int, n => c_int,
        one.argument() => T::Argument, pa => *const T, n => c_int, pb => *const T, n => c_int,
        zero.argument() => T::Argument, c => *mut T, n => c_int; ());
}

fn single_values<T: Element>(calls: &mut Calls, fold: c_int) {
    const STATES: usize = 1000;
    let (levels, note) = (fold as usize, &format!(", fold {fold}"));
    let size = 2 * levels;
    let term = T::new(1e-5, -1e-5);
    let model = data::<T>(size, 0.0);
    model.fill(T::default());
    let model = model.as_mut_ptr();
    let name = format!("binned_{0}b{0}conv", T::LETTER);
    // SAFETY: that is the function's type, and the state has room for the fold.
    unsafe {
        type Set<T> = unsafe extern "C" fn(c_int, <T as Element>::Argument, *mut T);
        let set = calls.ours.get::<Set<T>>(name.as_bytes()).expect(&name);
        set(fold, T::new(0.75, -0.5).argument(), model);
    }
    let [x, y] = [(); 2].map(|()| data::<T>(STATES * size, 0.0).as_mut_ptr());
    let (x_car, y_car) = (x.wrapping_add(1), y.wrapping_add(1));
    let out = data::<T>(1, 0.0).as_mut_ptr();
    // SAFETY: each array has room for that many states.
    let packed = move |states| unsafe {
        for at in 0..states * size {
            x.add(at).write(*model.add(at % size));
            y.add(at).write(*model.add(at % size));
        }
    };
    // SAFETY: as above. The primaries and the carries alternate.
    let strided = move || unsafe {
        for at in 0..size {
            x.add(at).write(*model.add(at / 2 + at % 2 * levels));
            y.add(at).write(*x.add(at));
        }
    };
    macro_rules! both {
        ($packed:expr, $strided:expr, ($($first:expr => $type:ty),*), ($($last:ident)?), $result:ty) => {{
            row!(calls, $packed, note, 1, None, packed(1);
                fold => c_int, $($first => $type,)* y => *mut T $(, $last => *mut T)?; $result);
            row!(calls, $strided, note, 1, None, strided();
                fold => c_int, $($first => $type,)* y => *mut T, 2 => c_int, y_car => *mut T, 2 => c_int
                $(, $last => *mut T)?; $result);
        }};
    }
    for step in ["add", "update", "conv"] {
        both!(&format!("binned_TbT{step}"), &format!("binned_TmT{step}"), (term.argument() => T::Argument), (), ());
    }
    for step in ["renorm", "negate", "setzero"] {
        both!(
            &format!("binned_Tb{step}"),
            &format!("binned_Tm{step}"),
            (),
            (),
            ()
        );
    }
    if T::IS_COMPLEX {
        both!("binned_TTbconv_sub", "binned_TTmconv_sub", (), (out), ());
    } else {
        both!("binned_TTbconv", "binned_TTmconv", (), (), T::Real);
        let one = T::Real::from(1.0);
        row!(calls, "binned_TbTbaddsq", note, 1, None, packed(1);
            fold => c_int, one => T::Real, x => *mut T, one => T::Real, y => *mut T; T::Real);
    }
    // Zero takes the same steps as any other term, and never uses up the endurance.
    let zero = T::default();
    row!(calls, "binned_TbTdeposit", note, 1, None, packed(1);
        fold => c_int, zero.argument() => T::Argument, y => *mut T; ());
    row!(calls, "binned_TmTdeposit", note, 1, None, strided();
        fold => c_int, zero.argument() => T::Argument, y => *mut T, 2 => c_int; ());
    for step in ["add", "set"] {
        row!(calls, &format!("binned_TbTb{step}"), note, 1, None, packed(1);
            fold => c_int, x => *mut T, y => *mut T; ());
        row!(calls, &format!("binned_TmTm{step}"), note, 1, None, strided();
            fold => c_int, x => *mut T, 2 => c_int, x_car => *mut T, 2 => c_int,
            y => *mut T, 2 => c_int, y_car => *mut T, 2 => c_int; ());
    }
    row!(calls, "binned_TbTbaddv", &format!(" {STATES}{note}"), STATES, None, packed(STATES);
        fold => c_int, STATES as c_int => c_int, x => *mut T, 1 => c_int, y => *mut T, 1 => c_int; ());
}

fn one_type<T: Element>(calls: &mut Calls) {
    let title = format!("The C interface, type {}", T::LETTER);
    calls
        .bench
        .table(&title, "an element or a call", &["Rust", "C ReproBLAS"]);
    vectors::<T>(calls, 4096);
    vectors::<T>(calls, 16);
    matrices::<T>(calls);
    for fold in [3, 4, 6] {
        single_values::<T>(calls, fold);
    }
}

/// What each way of asking for a short exact sum costs, beside the plainest. The target is 1.5.
fn short_sums(calls: &mut Calls, fortran: Option<&Library>) {
    type InC = unsafe extern "C" fn(usize, *const f64, isize) -> f64;
    type InFortran = unsafe extern "C" fn(usize, *const f64) -> f64;

    let x: &[f64] = data(16, 0.0);
    // SAFETY: the types are those of the header and of `short.f90`, and `x` has that length.
    let ways = unsafe {
        let in_c = *calls.ours.get::<InC>(b"reproblas_exact_dsum").unwrap();
        let in_fortran = fortran.map(|it| *it.get::<InFortran>(b"fortran_sum").unwrap());
        [
            ("Reduce", Some(timed(|| Reduce::of(black_box(x)).sum()))),
            ("C", Some(timed(move || in_c(x.len(), x.as_ptr(), 1)))),
            (
                "Fortran",
                in_fortran.map(|sum| timed(move || sum(x.len(), x.as_ptr()))),
            ),
        ]
    };
    let bench = &mut calls.bench;
    bench.table("A short exact sum", "a call", &["`exact::sum`"]);
    for (way, ours) in ways {
        let (label, plainest) = (
            format!("a sum of 16 through {way}"),
            timed(|| exact::sum(black_box(x))),
        );
        match ours {
            Some(ours) => bench.row(&label, 1, ours, [Some(plainest)]),
            None => println!("{label} is left out: REPROBLAS_FORTRAN_SUM names no library."),
        }
    }
}

fn main() {
    let load = |path: std::path::PathBuf| {
        // SAFETY: one library is ours, and the user vouches for the others by naming them.
        unsafe { Library::new(&path) }
            .unwrap_or_else(|error| panic!("cannot load {path:?}: {error}"))
    };
    let program = env::current_exe().expect("the benchmark's own path");
    let original = env::var_os("REPROBLAS_C_LIB").map(|path| load(path.into()));
    if original.is_none() {
        println!("The last column is left empty: REPROBLAS_C_LIB names no build of C ReproBLAS.");
    }
    let mut calls = Calls {
        bench: Bench::new(
            env::args()
                .skip(1)
                .filter(|word| word != "--bench")
                .collect(),
        ),
        ours: load(program.with_file_name("../libreproblas_capi.so")),
        original,
    };
    let fortran = env::var_os("REPROBLAS_FORTRAN_SUM").map(|path| load(path.into()));
    short_sums(&mut calls, fortran.as_ref());
    one_type::<f64>(&mut calls);
    one_type::<f32>(&mut calls);
    one_type::<Complex<f64>>(&mut calls);
    one_type::<Complex<f32>>(&mut calls);
}
