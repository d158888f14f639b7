//! Sizes, allocation, copying and clearing.

use std::ffi::{c_int, c_void};

use crate::call::export_in_any_mode;
use crate::element::{C32, C64, Element};
use crate::state::State;

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut c_void;
}

#[inline(always)]
pub(super) fn copy<T: Element, const P: bool, const Q: bool>(from: State<T, P>, to: State<T, Q>) {
    to.fill(
        #[inline(always)]
        |level| from.level(level),
    );
}

#[inline(always)]
pub(super) fn clear<T: Element, const P: bool>(state: State<T, P>) {
    state.fill(|_| [T::default(); 2]);
}

#[inline(always)]
fn copy_real<T: Element, const P: bool, const Q: bool>(from: State<T::Real, P>, to: State<T, Q>) {
    copy(from, to.part(0));
    clear(to.part(1));
}

export_in_any_mode! {
    [binned_dbsize: f64, binned_zbsize: C64, binned_sbsize: f32, binned_sbsbze: f32, binned_cbsize: C32]
    fn(fold: c_int) -> usize {
        CALL.fold::<T>(fold).words() * size_of::<R>()
    }

    [binned_dbnum: f64, binned_zbnum: C64, binned_sbnum: f32, binned_cbnum: C32]
    fn(fold: c_int) -> c_int {
        CALL.fold::<T>(fold).words() as c_int
    }

    [binned_dballoc: f64, binned_zballoc: C64, binned_sballoc: f32, binned_cballoc: C32]
    fn(fold: c_int) -> *mut R {
        malloc(CALL.fold::<T>(fold).words() * size_of::<R>()).cast()
    }

    [binned_dbsetzero: f64, binned_zbsetzero: C64, binned_sbsetzero: f32, binned_cbsetzero: C32]
    fn(fold: c_int, x: *mut R) {
        clear::<T, _>(CALL.packed(fold, "X", x));
    }

    [binned_dmsetzero: f64, binned_zmsetzero: C64, binned_smsetzero: f32, binned_cmsetzero: C32]
    fn(fold: c_int, pri: *mut R, inc_pri: c_int, car: *mut R, inc_car: c_int) {
        clear::<T, _>(CALL.strided(fold, ("priX", pri, inc_pri), ("carX", car, inc_car)));
    }

    [binned_dbdbset: f64, binned_zbzbset: C64, binned_sbsbset: f32, binned_cbcbset: C32]
    fn(fold: c_int, x: *const R, y: *mut R) {
        copy::<T, _, _>(CALL.packed(fold, "X", x), CALL.packed(fold, "Y", y));
    }

    [binned_dmdmset: f64, binned_zmzmset: C64, binned_smsmset: f32, binned_cmcmset: C32]
    fn(
        fold: c_int,
        pri_x: *const R, inc_pri_x: c_int, car_x: *const R, inc_car_x: c_int,
        pri_y: *mut R, inc_pri_y: c_int, car_y: *mut R, inc_car_y: c_int,
    ) {
        copy::<T, _, _>(
            CALL.strided(fold, ("priX", pri_x, inc_pri_x), ("carX", car_x, inc_car_x)),
            CALL.strided(fold, ("priY", pri_y, inc_pri_y), ("carY", car_y, inc_car_y)),
        );
    }

    [binned_zbdbset: C64, binned_cbsbset: C32]
    fn(fold: c_int, x: *const R, y: *mut R) {
        copy_real::<T, _, _>(CALL.packed(fold, "X", x), CALL.packed(fold, "Y", y));
    }

    [binned_zmdmset: C64, binned_cmsmset: C32]
    fn(
        fold: c_int,
        pri_x: *const R, inc_pri_x: c_int, car_x: *const R, inc_car_x: c_int,
        pri_y: *mut R, inc_pri_y: c_int, car_y: *mut R, inc_car_y: c_int,
    ) {
        copy_real::<T, _, _>(
            CALL.strided(fold, ("priX", pri_x, inc_pri_x), ("carX", car_x, inc_car_x)),
            CALL.strided(fold, ("priY", pri_y, inc_pri_y), ("carY", car_y, inc_car_y)),
        );
    }
}
