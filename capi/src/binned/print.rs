//! Printing a state, a level a line.

use std::ffi::{c_char, c_int};

use crate::call::{Call, export};
use crate::element::{C32, C64, Element, Word};

unsafe extern "C" {
    // Rust's own stdout has another buffer, and would come out of order with the caller's.
    fn printf(format: *const c_char, ...) -> c_int;
}

/// Unlike those of the other strided functions, these increments count words, also for a complex
/// state. Each word that they reach must be readable.
unsafe fn print<T: Element>(
    call: Call,
    fold: c_int,
    (pri_name, pri, inc_pri): (&str, *const T::Real, c_int),
    (car_name, car, inc_car): (&str, *const T::Real, c_int),
) {
    // SAFETY: the caller's promise.
    let part = |part| unsafe {
        let (pri, car) = (call.pointer(pri_name, pri), call.pointer(car_name, car));
        call.strided::<T::Real>(
            fold,
            (pri_name, pri.add(part), inc_pri),
            (car_name, car.add(part), inc_car),
        )
    };
    for level in 0..part(0).fold.get() {
        for at in 0..T::WORDS {
            let [primary, carry] = part(at).level(level);
            let [binade, primary, carry]: [f64; 3] =
                [primary.ufp(), primary, carry].map(Into::into);
            let exponent = if binade.is_normal() {
                libm::ilogb(binade) + 1
            } else {
                0
            };
            let before = if at == 0 { c"(" } else { c"| " };
            let after = if at + 1 == T::WORDS { c")\n" } else { c"" };
            // SAFETY: the arguments have the types that the format names.
            unsafe {
                printf(
                    c"%s2^%d: %g #%g =%g%s".as_ptr(),
                    before.as_ptr(),
                    exponent,
                    primary - 1.5 * binade,
                    carry,
                    (carry - 6.0) * 0.25 * binade + primary,
                    after.as_ptr(),
                )
            };
        }
    }
}

export! {
    [binned_dbprint: f64, binned_zbprint: C64, binned_sbprint: f32, binned_cbprint: C32]
    fn(fold: c_int, x: *const R) {
        let carries = x.wrapping_add(CALL.fold::<T>(fold).words() / 2);
        print::<T>(CALL, fold, ("X", x, T::WORDS as c_int), ("X", carries, T::WORDS as c_int));
    }

    [binned_dmprint: f64, binned_zmprint: C64, binned_smprint: f32, binned_cmprint: C32]
    fn(fold: c_int, pri: *const R, inc_pri: c_int, car: *const R, inc_car: c_int) {
        print::<T>(CALL, fold, ("priX", pri, inc_pri), ("carX", car, inc_car));
    }
}
