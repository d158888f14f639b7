//! Single terms, renormalising, negating, and converting to a number.

use std::ffi::c_int;

use reproblas::raw;

use super::storage::clear;
use crate::call::export_in_any_mode;
use crate::element::{Argument, C32, C64, Element, Word};
use crate::state::State;

/// Calls a function of `raw` on the words of a state, inlined so that the fold is known.
macro_rules! apply {
    ($function:path $(, $term:expr)?) => {
        #[inline(always)]
        move |state| {
            state.edit(
                #[inline(always)]
                |fold, words| $function(fold, words $(, $term)?),
            )
        }
    };
}

#[inline(always)]
fn update<T: Element, const P: bool>(state: State<T, P>, max_abs: T) {
    // An update seldom changes anything, and then a strided state need not be copied.
    let covers = |part| {
        let primary = state.first().word(part);
        !primary.is_nought() && raw::index_of_state(primary) <= raw::index(max_abs.word(part))
    };
    if !P && (0..T::WORDS).all(covers) {
        return;
    }
    // This only moves bits, so the mode can't affect it.
    state.unrolled(apply!(raw::update, max_abs));
}

#[inline(always)]
fn deposit<T: Element, const P: bool>(state: State<T, P>, x: T) {
    state.step(x, apply!(raw::deposit, x));
}

#[inline(always)]
fn add<T: Element, const P: bool>(state: State<T, P>, x: T) {
    state.step(x, apply!(raw::add, x));
}

#[inline(always)]
fn renorm<T: Element, const P: bool>(state: State<T, P>) {
    state.step(T::default(), apply!(raw::renorm));
}

#[inline(always)]
fn negate<T: Element, const P: bool>(state: State<T, P>) {
    state.step(T::default(), apply!(raw::negate));
}

#[inline(always)]
fn set<T: Element, const P: bool>(state: State<T, P>, x: T) {
    clear(state);
    update(state, x);
    add(state, x);
}

#[inline(always)]
fn value<T: Element, const P: bool>(state: State<T, P>) -> T {
    state.step(
        T::default(),
        #[inline(always)]
        |state| state.read(raw::convert),
    )
}

/// Exports `$step(state, x)` for packed and for strided states.
macro_rules! with_term {
    ($($step:ident: $packed:tt $strided:tt)+) => {$(export_in_any_mode! {
        $packed
        fn(fold: c_int, x: Argument<T>, y: *mut R) {
            $step::<T, _>(CALL.packed(fold, "Y", y), CALL.scalar("X", x));
        }

        $strided
        fn(fold: c_int, x: Argument<T>, pri: *mut R, inc_pri: c_int, car: *mut R, inc_car: c_int) {
            let state = CALL.strided(fold, ("priY", pri, inc_pri), ("carY", car, inc_car));
            $step::<T, _>(state, CALL.scalar("X", x));
        }
    })+};
}

with_term! {
    add:
        [binned_dbdadd: f64, binned_zbzadd: C64, binned_sbsadd: f32, binned_cbcadd: C32]
        [binned_dmdadd: f64, binned_zmzadd: C64, binned_smsadd: f32, binned_cmcadd: C32]
    update:
        [binned_dbdupdate: f64, binned_zbzupdate: C64, binned_sbsupdate: f32, binned_cbcupdate: C32]
        [binned_dmdupdate: f64, binned_zmzupdate: C64, binned_smsupdate: f32, binned_cmcupdate: C32]
    set:
        [binned_dbdconv: f64, binned_zbzconv: C64, binned_sbsconv: f32, binned_cbcconv: C32]
        [binned_dmdconv: f64, binned_zmzconv: C64, binned_smsconv: f32, binned_cmcconv: C32]
}

/// Exports `$step(state)` for packed and for strided states.
macro_rules! without_term {
    ($($step:ident: $packed:tt $strided:tt)+) => {$(export_in_any_mode! {
        $packed
        fn(fold: c_int, x: *mut R) {
            $step::<T, _>(CALL.packed(fold, "X", x));
        }

        $strided
        fn(fold: c_int, pri: *mut R, inc_pri: c_int, car: *mut R, inc_car: c_int) {
            $step::<T, _>(CALL.strided(fold, ("priX", pri, inc_pri), ("carX", car, inc_car)));
        }
    })+};
}

without_term! {
    renorm:
        [binned_dbrenorm: f64, binned_zbrenorm: C64, binned_sbrenorm: f32, binned_cbrenorm: C32]
        [binned_dmrenorm: f64, binned_zmrenorm: C64, binned_smrenorm: f32, binned_cmrenorm: C32]
    negate:
        [binned_dbnegate: f64, binned_zbnegate: C64, binned_sbnegate: f32, binned_cbnegate: C32]
        [binned_dmnegate: f64, binned_zmnegate: C64, binned_smnegate: f32, binned_cmnegate: C32]
}

export_in_any_mode! {
    [binned_zbdupdate: C64, binned_cbsupdate: C32]
    fn(fold: c_int, x: R, y: *mut R) {
        update(CALL.packed(fold, "Y", y), T::new(x, x));
    }

    [binned_zmdupdate: C64, binned_cmsupdate: C32]
    fn(fold: c_int, x: R, pri: *mut R, inc_pri: c_int, car: *mut R, inc_car: c_int) {
        update(CALL.strided(fold, ("priY", pri, inc_pri), ("carY", car, inc_car)), T::new(x, x));
    }

    [binned_dbddeposit: f64, binned_zbzdeposit: C64, binned_sbsdeposit: f32, binned_cbcdeposit: C32]
    fn(fold: c_int, x: Argument<T>, y: *mut R) {
        deposit::<T, _>(CALL.packed(fold, "Y", y), CALL.scalar("X", x));
    }

    [binned_dmddeposit: f64, binned_zmzdeposit: C64, binned_smsdeposit: f32, binned_cmcdeposit: C32]
    fn(fold: c_int, x: Argument<T>, pri: *mut R, inc_pri: c_int) {
        // This function takes no carries. A deposit at most clears them, so a local stands for all.
        let mut spare = T::default();
        let state = CALL.strided(fold, ("priY", pri, inc_pri), ("", (&raw mut spare).cast::<R>(), 0));
        deposit::<T, _>(state, CALL.scalar("X", x));
    }

    [binned_ddbconv: f64, binned_ssbconv: f32]
    fn(fold: c_int, x: *const R) -> T {
        value(CALL.packed(fold, "X", x))
    }

    [binned_ddmconv: f64, binned_ssmconv: f32]
    fn(fold: c_int, pri: *const R, inc_pri: c_int, car: *const R, inc_car: c_int) -> T {
        value(CALL.strided(fold, ("priX", pri, inc_pri), ("carX", car, inc_car)))
    }

    [binned_zzbconv_sub: C64, binned_ccbconv_sub: C32]
    fn(fold: c_int, x: *const R, conv: *mut T) {
        *CALL.pointer("conv", conv) = value(CALL.packed(fold, "X", x));
    }

    [binned_zzmconv_sub: C64, binned_ccmconv_sub: C32]
    fn(fold: c_int, pri: *const R, inc_pri: c_int, car: *const R, inc_car: c_int, conv: *mut T) {
        let state = CALL.strided(fold, ("priX", pri, inc_pri), ("carX", car, inc_car));
        *CALL.pointer("conv", conv) = value(state);
    }
}
