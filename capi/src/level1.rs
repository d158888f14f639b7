//! Sums, dots and norms: into a state (`binnedBLAS.h`) or as a number (`reproBLAS.h`).

use std::ffi::c_int;

use reproblas::raw::{self, Fold};
use reproblas::{Blas, Vector};

use crate::binned::squares::edit_scaled;
use crate::call::{Call, export};
use crate::element::{C32, C64, Element, Word};
use crate::state::State;

/// Runs a bulk routine on a state that the caller may have deposited into and not renormalised.
#[inline(always)]
fn accumulate<T: Element, const P: bool>(
    state: State<T, P>,
    add: impl Fn(Fold<T>, &mut [T::Real]),
) {
    state.edit(|fold, words| {
        raw::renorm(fold, words);
        add(fold, words);
    });
}

fn add_squares<R: Word, T: Element<Real = R>, const P: bool>(
    call: Call,
    x: Vector<'_, T>,
    scale: R,
    state: State<R, P>,
) -> R {
    let scale = call.scale_of("scaleY", scale, state);
    edit_scaled(scale, state, |fold, words| {
        raw::renorm(fold, &mut words[1..]);
        raw::add_squares(fold, words, &x);
    })
}

/// Exports a function of `raw`, for packed and for strided states. Each operand is its name in the
/// header, then ours for it and for its increment. The state's name comes last.
macro_rules! accumulated {
    ($add:ident($($name:literal $x:ident $inc:ident),+) -> $state:literal $packed:tt $strided:tt) => {export! {
        $packed
        fn(fold: c_int, n: c_int, $($x: *const T, $inc: c_int,)+ words: *mut R) {
            $(let $x = CALL.vector($name, n, $x, $inc);)+
            accumulate(CALL.packed(fold, $state, words), |fold, words| raw::$add(fold, words, $(&$x),+));
        }

        $strided
        fn(
            fold: c_int, n: c_int, $($x: *const T, $inc: c_int,)+
            pri: *mut R, inc_pri: c_int, car: *mut R, inc_car: c_int,
        ) {
            $(let $x = CALL.vector($name, n, $x, $inc);)+
            let (pri_name, car_name) = (concat!("pri", $state), concat!("car", $state));
            let state = CALL.strided(fold, (pri_name, pri, inc_pri), (car_name, car, inc_car));
            accumulate(state, |fold, words| raw::$add(fold, words, $(&$x),+));
        }
    }};
}

accumulated!(add_sum("X" x inc_x) -> "Y"
    [binnedBLAS_dbdsum: f64, binnedBLAS_zbzsum: C64, binnedBLAS_sbssum: f32, binnedBLAS_cbcsum: C32]
    [binnedBLAS_dmdsum: f64, binnedBLAS_zmzsum: C64, binnedBLAS_smssum: f32, binnedBLAS_cmcsum: C32]);
accumulated!(add_asum("X" x inc_x) -> "Y"
    [binnedBLAS_dbdasum: f64, binnedBLAS_dbzasum: C64, binnedBLAS_sbsasum: f32, binnedBLAS_sbcasum: C32]
    [binnedBLAS_dmdasum: f64, binnedBLAS_dmzasum: C64, binnedBLAS_smsasum: f32, binnedBLAS_smcasum: C32]);
accumulated!(add_dot("X" x inc_x, "Y" y inc_y) -> "Z"
    [binnedBLAS_dbddot: f64, binnedBLAS_zbzdotu: C64, binnedBLAS_sbsdot: f32, binnedBLAS_cbcdotu: C32]
    [binnedBLAS_dmddot: f64, binnedBLAS_zmzdotu: C64, binnedBLAS_smsdot: f32, binnedBLAS_cmcdotu: C32]);
accumulated!(add_dotc("X" x inc_x, "Y" y inc_y) -> "Z"
    [binnedBLAS_zbzdotc: C64, binnedBLAS_cbcdotc: C32]
    [binnedBLAS_zmzdotc: C64, binnedBLAS_cmcdotc: C32]);

export! {
    [binnedBLAS_dbdssq: f64, binnedBLAS_dbzssq: C64, binnedBLAS_sbsssq: f32, binnedBLAS_sbcssq: C32]
    fn(fold: c_int, n: c_int, x: *const T, inc_x: c_int, scale: R, y: *mut R) -> R {
        add_squares(CALL, CALL.vector("X", n, x, inc_x), scale, CALL.packed(fold, "Y", y))
    }

    [binnedBLAS_dmdssq: f64, binnedBLAS_dmzssq: C64, binnedBLAS_smsssq: f32, binnedBLAS_smcssq: C32]
    fn(
        fold: c_int, n: c_int, x: *const T, inc_x: c_int,
        scale: R, pri: *mut R, inc_pri: c_int, car: *mut R, inc_car: c_int,
    ) -> R {
        let state = CALL.strided(fold, ("priY", pri, inc_pri), ("carY", car, inc_car));
        add_squares(CALL, CALL.vector("X", n, x, inc_x), scale, state)
    }
}

/// Exports a method of `Blas`, with a fold and without. A complex result goes to the pointer that
/// is named last.
macro_rules! rounded {
    ($method:ident $operands:tt $(-> $out:literal)? [$($with_fold:tt)+] $without:tt) => {
        rounded!(@one $method $operands [$($with_fold)+] (fold) CALL.blas(fold), $($out)?);
        rounded!(@one $method $operands $without () Blas::new(), $($out)?);
    };
    (@one $method:ident($($name:literal $x:ident $inc:ident),+) $names:tt ($($fold:ident)?) $blas:expr,) => {export! {
        $names fn($($fold: c_int,)? n: c_int, $($x: *const T, $inc: c_int),+) -> R {
            Blas::<T>::$method(&$blas, $(&CALL.vector($name, n, $x, $inc)),+)
        }
    }};
    (@one $method:ident($($name:literal $x:ident $inc:ident),+) $names:tt ($($fold:ident)?) $blas:expr, $out:literal) => {export! {
        $names fn($($fold: c_int,)? n: c_int, $($x: *const T, $inc: c_int),+, out: *mut T) {
            *CALL.pointer($out, out) = Blas::<T>::$method(&$blas, $(&CALL.vector($name, n, $x, $inc)),+);
        }
    }};
}

rounded!(sum("X" x inc_x)
    [reproBLAS_rdsum: f64, reproBLAS_rssum: f32]
    [reproBLAS_dsum: f64, reproBLAS_ssum: f32]);
rounded!(sum("X" x inc_x) -> "sum"
    [reproBLAS_rzsum_sub: C64, reproBLAS_rcsum_sub: C32]
    [reproBLAS_zsum_sub: C64, reproBLAS_csum_sub: C32]);
rounded!(asum("X" x inc_x)
    [reproBLAS_rdasum: f64, reproBLAS_rdzasum: C64, reproBLAS_rsasum: f32, reproBLAS_rscasum: C32]
    [reproBLAS_dasum: f64, reproBLAS_dzasum: C64, reproBLAS_sasum: f32, reproBLAS_scasum: C32]);
rounded!(nrm2("X" x inc_x)
    [reproBLAS_rdnrm2: f64, reproBLAS_rdznrm2: C64, reproBLAS_rsnrm2: f32, reproBLAS_rscnrm2: C32]
    [reproBLAS_dnrm2: f64, reproBLAS_dznrm2: C64, reproBLAS_snrm2: f32, reproBLAS_scnrm2: C32]);
rounded!(dot("X" x inc_x, "Y" y inc_y)
    [reproBLAS_rddot: f64, reproBLAS_rsdot: f32]
    [reproBLAS_ddot: f64, reproBLAS_sdot: f32]);
rounded!(dot("X" x inc_x, "Y" y inc_y) -> "dotu"
    [reproBLAS_rzdotu_sub: C64, reproBLAS_rcdotu_sub: C32]
    [reproBLAS_zdotu_sub: C64, reproBLAS_cdotu_sub: C32]);
rounded!(dotc("X" x inc_x, "Y" y inc_y) -> "dotc"
    [reproBLAS_rzdotc_sub: C64, reproBLAS_rcdotc_sub: C32]
    [reproBLAS_zdotc_sub: C64, reproBLAS_cdotc_sub: C32]);
