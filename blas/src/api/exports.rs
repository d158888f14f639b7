//! The entry points: each routine's arguments, and the call that they make.
//!
//! Every routine has one for Fortran and one for CBLAS, with 32-bit and with 64-bit integers. Their
//! names here are private, such as `reproblas_blas_f32_dgemm` and `reproblas_blas_c64_dgemm`. The
//! script `link` gives them their public ones.

use std::ffi::{c_char, c_int};

use super::arguments::{Argument, Bad, Diag, Int, Layout, Side, Trans, Uplo};
use super::matrix_vector::Storage::{Banded, Full, Packed};
use super::{matrices, matrix_vector, vectors};
use crate::level2::{multiply_in_place, solve};
use crate::level3::Triangular;
use crate::number::{Complex, Number};

type S = f32;
type D = f64;
type C = Complex<f32>;
type Z = Complex<f64>;

/// A bad argument, as `errors.c` takes it.
#[repr(C)]
pub struct Refusal {
    /// Such as `dgemm`.
    pub routine: *const c_char,
    /// Netlib's number for `xerbla_`, or 0 for an option of CBLAS, which goes to `cblas_xerbla`.
    pub number: c_int,
    /// The argument's place in a CBLAS call, from 1, or 0 in a Fortran call.
    pub cblas_place: c_int,
    /// 1 or 0.
    pub is_row_major: c_int,
}

unsafe extern "C-unwind" {
    fn reproblas_blas_refuse_32(refusal: &Refusal);
    fn reproblas_blas_refuse_64(refusal: &Refusal);
}

/// `layout` is that of a CBLAS call.
#[cold]
fn refusal(routine: &'static str, bad: Bad, layout: Option<Layout>) -> Refusal {
    let is_cblas = layout.is_some();
    Refusal {
        routine: routine.as_ptr().cast(),
        number: if is_cblas && bad.is_option {
            0
        } else {
            bad.number.into()
        },
        cblas_place: if is_cblas {
            c_int::from(bad.place) + 1
        } else {
            0
        },
        is_row_major: layout.is_some_and(Layout::is_row_major).into(),
    }
}

/// A routine's entry points, for the tests.
pub struct Entry {
    /// Such as `dgemm`.
    pub name: &'static str,
    /// With 32-bit and with 64-bit integers.
    pub fortran: [*const (); 2],
    /// The same. A complex function returns its result through a last argument.
    pub cblas: [*const (); 2],
}

// SAFETY: they are addresses of functions.
unsafe impl Sync for Entry {}

/// One entry point, whose arguments come by this `$way`.
macro_rules! entry {
    (
        $function:ident = $prefix:literal $bits:literal $name:ident $($suffix:literal)?, $way:ident $from:ident,
        ($($argument:ident: $type:ty),*) $(+ $last:ident: $last_type:ty)? => $output:ty $body:block
    ) => {
        #[unsafe(export_name = concat!("reproblas_blas_", $prefix, $bits, "_", stringify!($name) $(, $suffix)?))]
        pub(crate) unsafe extern "C-unwind" fn $function(
            $($argument: <$type as Argument<I>>::$way,)* $($last: $last_type)?
        ) -> $output {
            $(let $argument = <$type as Argument<I>>::$from($argument);)*
            $body
        }
    };
}

/// The entry points of one routine for one width of integer, by its kind.
macro_rules! entries {
    // Levels 2 and 3, where CBLAS has a layout, and arguments can be bad.
    (checked($layout:ident) $bits:literal $name:ident ($($arguments:tt)*) $body:block) => {
        const NAME: &str = concat!(stringify!($name), "\0");
        entry!(fortran = "f" $bits $name, Fortran from_fortran, ($($arguments)*) => () {
            let $layout = Layout::COLUMN_MAJOR;
            if let Err(bad) = $body {
                REFUSE(&refusal(NAME, bad, None));
            }
        });
        entry!(cblas = "c" $bits $name, C from_c, ($layout: Layout, $($arguments)*) => () {
            if let Err(bad) = $body {
                REFUSE(&refusal(NAME, bad, Some($layout)));
            }
        });
    };
    (subroutine() $bits:literal $name:ident $arguments:tt $body:block) => {
        entry!(fortran = "f" $bits $name, Fortran from_fortran, $arguments => () $body);
        entry!(cblas = "c" $bits $name, C from_c, $arguments => () $body);
    };
    (real($output:ident) $bits:literal $name:ident $arguments:tt $body:block) => {
        entries!(@function $bits $name $arguments $output $body);
        entry!(cblas = "c" $bits $name, C from_c, $arguments => $output $body);
    };
    (complex() $bits:literal $name:ident $arguments:tt $body:block) => {
        entries!(@function $bits $name $arguments T $body);
        entry!(cblas = "c" $bits $name "_sub", C from_c, $arguments + result: *mut T => () {
            *result = $body;
        });
    };
    // CBLAS counts from 0.
    (index() $bits:literal $name:ident $arguments:tt $body:block) => {
        entries!(@function $bits $name $arguments I { let index = $body; index as I });
        entry!(cblas = "c" $bits $name, C from_c, $arguments => usize { $body.saturating_sub(1) });
    };
    // Netlib's library also has each function as a subroutine.
    (@function $bits:literal $name:ident $arguments:tt $output:ident $body:block) => {
        entry!(fortran = "f" $bits $name, Fortran from_fortran, $arguments => $output $body);
        entry!(sub = "f" $bits $name "sub", Fortran from_fortran, $arguments + result: *mut $output => () {
            *result = $body;
        });
    };
}

/// In a routine's arguments, `T` is its element type and `R` the real type of that.
macro_rules! routines {
    ($([$($name:ident: $type:ty),+] $kind:ident $detail:tt $arguments:tt $body:block)+) => {
        $($(
            #[allow(dead_code, reason = "not every routine needs each alias")]
            mod $name {
                routines!(@width narrow i32 32 reproblas_blas_refuse_32, $type, $kind $detail $name $arguments $body);
                routines!(@width wide i64 64 reproblas_blas_refuse_64, $type, $kind $detail $name $arguments $body);
            }
        )+)+

        /// Every routine.
        pub static ENTRIES: &[Entry] = &[$($(Entry {
            name: stringify!($name),
            fortran: [$name::narrow::fortran as *const (), $name::wide::fortran as *const ()],
            cblas: [$name::narrow::cblas as *const (), $name::wide::cblas as *const ()],
        }),+),+];
    };
    (@width $module:ident $int:ident $bits:literal $refuse:ident, $type:ty,
        $kind:ident $detail:tt $name:ident $arguments:tt $body:block
    ) => {
        pub(super) mod $module {
            use crate::api::exports::*;

            type I = $int;
            type T = $type;
            type R = <T as Number>::Real;
            const REFUSE: unsafe extern "C-unwind" fn(&Refusal) = $refuse;

            entries!($kind $detail $bits $name $arguments $body);
        }
    };
}

/// Whether two letters are the same but for their case.
#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_blas_f32_lsame(a: *const u8, b: *const u8) -> i32 {
    (*a).eq_ignore_ascii_case(&*b).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_blas_f64_lsame(a: *const u8, b: *const u8) -> i64 {
    reproblas_blas_f32_lsame(a, b).into()
}

routines! {
    [scopy: S, dcopy: D, ccopy: C, zcopy: Z]
    subroutine() (n: Int, x: *const T, incx: Int, y: *mut T, incy: Int) {
        vectors::copy(n, x, incx, y, incy)
    }
    [sswap: S, dswap: D, cswap: C, zswap: Z]
    subroutine() (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int) {
        vectors::swap(n, x, incx, y, incy)
    }
    [sscal: S, dscal: D, cscal: C, zscal: Z]
    subroutine() (n: Int, alpha: T, x: *mut T, incx: Int) {
        vectors::scal(n, alpha, x, incx)
    }
    [csscal: C, zdscal: Z]
    subroutine() (n: Int, alpha: R, x: *mut T, incx: Int) {
        vectors::scal(n, T::real(alpha), x, incx)
    }
    [saxpy: S, daxpy: D, caxpy: C, zaxpy: Z]
    subroutine() (n: Int, alpha: T, x: *const T, incx: Int, y: *mut T, incy: Int) {
        vectors::axpy(n, alpha, x, incx, y, incy)
    }
    [srot: S, drot: D, csrot: C, zdrot: Z]
    subroutine() (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int, c: R, s: R) {
        vectors::rot(n, x, incx, y, incy, c, s)
    }
    [srotm: S, drotm: D]
    subroutine() (n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int, param: *const T) {
        vectors::rotm(n, x, incx, y, incy, param)
    }
    [srotg: S, drotg: D]
    subroutine() (a: *mut T, b: *mut T, c: *mut T, s: *mut T) {
        vectors::rotg(a, b, c, s)
    }
    [crotg: C, zrotg: Z]
    subroutine() (a: *mut T, b: *const T, c: *mut R, s: *mut T) {
        vectors::complex_rotg(a, b, c, s)
    }
    [srotmg: S, drotmg: D]
    subroutine() (d1: *mut T, d2: *mut T, x1: *mut T, y1: T, param: *mut T) {
        vectors::rotmg(d1, d2, x1, y1, param)
    }
    [sdot: S, ddot: D]
    real(R) (n: Int, x: *const T, incx: Int, y: *const T, incy: Int) {
        vectors::dot(n, x, incx, y, incy, false)
    }
    [cdotu: C, zdotu: Z]
    complex() (n: Int, x: *const T, incx: Int, y: *const T, incy: Int) {
        vectors::dot(n, x, incx, y, incy, false)
    }
    [cdotc: C, zdotc: Z]
    complex() (n: Int, x: *const T, incx: Int, y: *const T, incy: Int) {
        vectors::dot(n, x, incx, y, incy, true)
    }
    [dsdot: S]
    real(D) (n: Int, x: *const T, incx: Int, y: *const T, incy: Int) {
        vectors::dot(n, x, incx, y, incy, false)
    }
    [sdsdot: S]
    real(R) (n: Int, addend: T, x: *const T, incx: Int, y: *const T, incy: Int) {
        vectors::sdsdot(n, addend, x, incx, y, incy)
    }
    [snrm2: S, dnrm2: D, scnrm2: C, dznrm2: Z]
    real(R) (n: Int, x: *const T, incx: Int) {
        vectors::nrm2(n, x, incx)
    }
    [sasum: S, dasum: D, scasum: C, dzasum: Z]
    real(R) (n: Int, x: *const T, incx: Int) {
        vectors::asum(n, x, incx)
    }
    [isamax: S, idamax: D, icamax: C, izamax: Z]
    index() (n: Int, x: *const T, incx: Int) {
        vectors::iamax(n, x, incx)
    }
    [scabs1: C, dcabs1: Z]
    real(R) (z: T) {
        vectors::abs1(z)
    }

    [sgemv: S, dgemv: D, cgemv: C, zgemv: Z]
    checked(layout) (
        trans: Trans, m: Int, n: Int, alpha: T, a: *const T, lda: Int, x: *const T, incx: Int,
        beta: T, y: *mut T, incy: Int
    ) {
        matrix_vector::gemv(layout, trans, [m, n], None, [alpha, beta], (a, lda), (x, incx), (y, incy))
    }
    [sgbmv: S, dgbmv: D, cgbmv: C, zgbmv: Z]
    checked(layout) (
        trans: Trans, m: Int, n: Int, kl: Int, ku: Int, alpha: T, a: *const T, lda: Int,
        x: *const T, incx: Int, beta: T, y: *mut T, incy: Int
    ) {
        matrix_vector::gemv(layout, trans, [m, n], Some([kl, ku]), [alpha, beta], (a, lda), (x, incx), (y, incy))
    }
    [ssymv: S, dsymv: D, chemv: C, zhemv: Z]
    checked(layout) (
        uplo: Uplo, n: Int, alpha: T, a: *const T, ld: Int, x: *const T, incx: Int,
        beta: T, y: *mut T, incy: Int
    ) {
        matrix_vector::symv(layout, uplo, n, Full { ld }, [alpha, beta], a, (x, incx), (y, incy))
    }
    [ssbmv: S, dsbmv: D, chbmv: C, zhbmv: Z]
    checked(layout) (
        uplo: Uplo, n: Int, k: Int, alpha: T, a: *const T, ld: Int, x: *const T, incx: Int,
        beta: T, y: *mut T, incy: Int
    ) {
        matrix_vector::symv(layout, uplo, n, Banded { k, ld }, [alpha, beta], a, (x, incx), (y, incy))
    }
    [sspmv: S, dspmv: D, chpmv: C, zhpmv: Z]
    checked(layout) (
        uplo: Uplo, n: Int, alpha: T, a: *const T, x: *const T, incx: Int, beta: T, y: *mut T, incy: Int
    ) {
        matrix_vector::symv(layout, uplo, n, Packed, [alpha, beta], a, (x, incx), (y, incy))
    }
    [strmv: S, dtrmv: D, ctrmv: C, ztrmv: Z]
    checked(layout) (uplo: Uplo, trans: Trans, diag: Diag, n: Int, a: *const T, ld: Int, x: *mut T, incx: Int) {
        matrix_vector::triangular(multiply_in_place, layout, (uplo, trans, diag), n, Full { ld }, a, (x, incx))
    }
    [stbmv: S, dtbmv: D, ctbmv: C, ztbmv: Z]
    checked(layout) (
        uplo: Uplo, trans: Trans, diag: Diag, n: Int, k: Int, a: *const T, ld: Int, x: *mut T, incx: Int
    ) {
        matrix_vector::triangular(multiply_in_place, layout, (uplo, trans, diag), n, Banded { k, ld }, a, (x, incx))
    }
    [stpmv: S, dtpmv: D, ctpmv: C, ztpmv: Z]
    checked(layout) (uplo: Uplo, trans: Trans, diag: Diag, n: Int, a: *const T, x: *mut T, incx: Int) {
        matrix_vector::triangular(multiply_in_place, layout, (uplo, trans, diag), n, Packed, a, (x, incx))
    }
    [strsv: S, dtrsv: D, ctrsv: C, ztrsv: Z]
    checked(layout) (uplo: Uplo, trans: Trans, diag: Diag, n: Int, a: *const T, ld: Int, x: *mut T, incx: Int) {
        matrix_vector::triangular(solve, layout, (uplo, trans, diag), n, Full { ld }, a, (x, incx))
    }
    [stbsv: S, dtbsv: D, ctbsv: C, ztbsv: Z]
    checked(layout) (
        uplo: Uplo, trans: Trans, diag: Diag, n: Int, k: Int, a: *const T, ld: Int, x: *mut T, incx: Int
    ) {
        matrix_vector::triangular(solve, layout, (uplo, trans, diag), n, Banded { k, ld }, a, (x, incx))
    }
    [stpsv: S, dtpsv: D, ctpsv: C, ztpsv: Z]
    checked(layout) (uplo: Uplo, trans: Trans, diag: Diag, n: Int, a: *const T, x: *mut T, incx: Int) {
        matrix_vector::triangular(solve, layout, (uplo, trans, diag), n, Packed, a, (x, incx))
    }
    [sger: S, dger: D, cgeru: C, zgeru: Z]
    checked(layout) (m: Int, n: Int, alpha: T, x: *const T, incx: Int, y: *const T, incy: Int, a: *mut T, lda: Int) {
        matrix_vector::ger(layout, false, [m, n], alpha, (x, incx), (y, incy), (a, lda))
    }
    [cgerc: C, zgerc: Z]
    checked(layout) (m: Int, n: Int, alpha: T, x: *const T, incx: Int, y: *const T, incy: Int, a: *mut T, lda: Int) {
        matrix_vector::ger(layout, true, [m, n], alpha, (x, incx), (y, incy), (a, lda))
    }
    [ssyr: S, dsyr: D, cher: C, zher: Z]
    checked(layout) (uplo: Uplo, n: Int, alpha: R, x: *const T, incx: Int, a: *mut T, ld: Int) {
        matrix_vector::syr(layout, uplo, n, Full { ld }, T::real(alpha), (x, incx), None, a)
    }
    [sspr: S, dspr: D, chpr: C, zhpr: Z]
    checked(layout) (uplo: Uplo, n: Int, alpha: R, x: *const T, incx: Int, a: *mut T) {
        matrix_vector::syr(layout, uplo, n, Packed, T::real(alpha), (x, incx), None, a)
    }
    [ssyr2: S, dsyr2: D, cher2: C, zher2: Z]
    checked(layout) (
        uplo: Uplo, n: Int, alpha: T, x: *const T, incx: Int, y: *const T, incy: Int, a: *mut T, ld: Int
    ) {
        matrix_vector::syr(layout, uplo, n, Full { ld }, alpha, (x, incx), Some((y, incy)), a)
    }
    [sspr2: S, dspr2: D, chpr2: C, zhpr2: Z]
    checked(layout) (uplo: Uplo, n: Int, alpha: T, x: *const T, incx: Int, y: *const T, incy: Int, a: *mut T) {
        matrix_vector::syr(layout, uplo, n, Packed, alpha, (x, incx), Some((y, incy)), a)
    }

    [sgemm: S, dgemm: D, cgemm: C, zgemm: Z]
    checked(layout) (
        transa: Trans, transb: Trans, m: Int, n: Int, k: Int, alpha: T, a: *const T, lda: Int,
        b: *const T, ldb: Int, beta: T, c: *mut T, ldc: Int
    ) {
        matrices::gemm(layout, None, [transa, transb], [m, n, k], [alpha, beta], (a, lda), (b, ldb), (c, ldc))
    }
    [sgemmtr: S, dgemmtr: D, cgemmtr: C, zgemmtr: Z]
    checked(layout) (
        uplo: Uplo, transa: Trans, transb: Trans, n: Int, k: Int, alpha: T, a: *const T, lda: Int,
        b: *const T, ldb: Int, beta: T, c: *mut T, ldc: Int
    ) {
        matrices::gemm(layout, Some(uplo), [transa, transb], [n, n, k], [alpha, beta], (a, lda), (b, ldb), (c, ldc))
    }
    [ssymm: S, dsymm: D, csymm: C, zsymm: Z]
    checked(layout) (
        side: Side, uplo: Uplo, m: Int, n: Int, alpha: T, a: *const T, lda: Int,
        b: *const T, ldb: Int, beta: T, c: *mut T, ldc: Int
    ) {
        matrices::symm(layout, false, (side, uplo), [m, n], [alpha, beta], (a, lda), (b, ldb), (c, ldc))
    }
    [chemm: C, zhemm: Z]
    checked(layout) (
        side: Side, uplo: Uplo, m: Int, n: Int, alpha: T, a: *const T, lda: Int,
        b: *const T, ldb: Int, beta: T, c: *mut T, ldc: Int
    ) {
        matrices::symm(layout, true, (side, uplo), [m, n], [alpha, beta], (a, lda), (b, ldb), (c, ldc))
    }
    [ssyrk: S, dsyrk: D, csyrk: C, zsyrk: Z]
    checked(layout) (
        uplo: Uplo, trans: Trans, n: Int, k: Int, alpha: T, a: *const T, lda: Int, beta: T, c: *mut T, ldc: Int
    ) {
        matrices::syrk(layout, false, (uplo, trans), [n, k], [alpha, beta], (a, lda), None, (c, ldc))
    }
    [cherk: C, zherk: Z]
    checked(layout) (
        uplo: Uplo, trans: Trans, n: Int, k: Int, alpha: R, a: *const T, lda: Int, beta: R, c: *mut T, ldc: Int
    ) {
        matrices::syrk(layout, true, (uplo, trans), [n, k], [alpha, beta].map(T::real), (a, lda), None, (c, ldc))
    }
    [ssyr2k: S, dsyr2k: D, csyr2k: C, zsyr2k: Z]
    checked(layout) (
        uplo: Uplo, trans: Trans, n: Int, k: Int, alpha: T, a: *const T, lda: Int,
        b: *const T, ldb: Int, beta: T, c: *mut T, ldc: Int
    ) {
        matrices::syrk(layout, false, (uplo, trans), [n, k], [alpha, beta], (a, lda), Some((b, ldb)), (c, ldc))
    }
    [cher2k: C, zher2k: Z]
    checked(layout) (
        uplo: Uplo, trans: Trans, n: Int, k: Int, alpha: T, a: *const T, lda: Int,
        b: *const T, ldb: Int, beta: R, c: *mut T, ldc: Int
    ) {
        let factors = [alpha, T::real(beta)];
        matrices::syrk(layout, true, (uplo, trans), [n, k], factors, (a, lda), Some((b, ldb)), (c, ldc))
    }
    [strmm: S, dtrmm: D, ctrmm: C, ztrmm: Z]
    checked(layout) (
        side: Side, uplo: Uplo, trans: Trans, diag: Diag, m: Int, n: Int, alpha: T,
        a: *const T, lda: Int, b: *mut T, ldb: Int
    ) {
        matrices::triangular(Triangular::multiply, layout, (side, uplo, trans, diag), [m, n], alpha, (a, lda), (b, ldb))
    }
    [strsm: S, dtrsm: D, ctrsm: C, ztrsm: Z]
    checked(layout) (
        side: Side, uplo: Uplo, trans: Trans, diag: Diag, m: Int, n: Int, alpha: T,
        a: *const T, lda: Int, b: *mut T, ldb: Int
    ) {
        matrices::triangular(Triangular::solve, layout, (side, uplo, trans, diag), [m, n], alpha, (a, lda), (b, ldb))
    }
}
