//! Scaled sums of squares. C keeps the scale apart from the state, and the Rust crate before it.

use std::ffi::c_int;

use reproblas::raw::{self, Fold};

use super::merge::merge;
use crate::call::{Call, export_in_any_mode};
use crate::element::{C32, C64, Element, Word};
use crate::state::{Buffer, State};

impl Call {
    /// Checks that `scale` is 0 or one of the method's scales.
    #[inline(always)]
    fn scale<R: Word>(self, name: &str, scale: R) -> R {
        if !is_scale(scale) {
            self.illegal_scale(name, scale.into());
        }
        scale
    }

    #[cold]
    #[inline(never)]
    fn illegal_scale(self, name: &str, scale: f64) -> ! {
        self.refuse(format_args!(
            "{name} is {scale:e}, but must be 0 or a result of binned_dscale or binned_sscale"
        ))
    }

    /// The scale that goes with `state`. An empty one may come with any number, which counts as 0.
    #[inline(always)]
    pub(crate) fn scale_of<R: Word, const P: bool>(
        self,
        name: &str,
        scale: R,
        state: State<R, P>,
    ) -> R {
        if state.first().is_nought() && !is_scale(scale) {
            return R::default();
        }
        self.scale(name, scale)
    }
}

#[inline(always)]
fn is_scale<R: Word>(scale: R) -> bool {
    // The first test keeps NaN away from the comparison, where it could trap.
    scale.is_nought() || scale.exponent_field() < R::TOP_FIELD && raw::scale(scale) == scale
}

/// Lends `work` the scale and the state as one slice, and returns the scale that it leaves.
#[inline(always)]
pub(crate) fn edit_scaled<R: Word, const P: bool>(
    scale: R,
    state: State<R, P>,
    work: impl FnOnce(Fold<R>, &mut [R]),
) -> R {
    let mut buffer = Buffer::new();
    let words = state.load(Some(scale), &mut buffer);
    work(state.fold, words);
    state.store(&words[1..]);
    words[0]
}

/// Moves `state` from the scale `old` up to `new`. It only moves bits, so the mode can't
/// affect it.
#[inline(always)]
fn rescale<R: Word, const P: bool>(state: State<R, P>, old: R, new: R) {
    if old.is_nought() || new <= old {
        return;
    }
    state.unrolled(
        #[inline(always)]
        |state| {
            edit_scaled(
                old,
                state,
                #[inline(always)]
                |fold, words| {
                    // As in ReproBLAS, an empty state becomes that of a zero term.
                    raw::update(fold, &mut words[1..], R::default());
                    raw::rescale(fold, words, new);
                },
            )
        },
    );
}

#[inline(always)]
fn checked_rescale<T: Element>(call: Call, state: State<T>, old: T::Real, new: T::Real) {
    let (old, new) = (call.scale("scaleY", old), call.scale("X", new));
    if new < old && !new.is_nought() {
        let (old, new): (f64, f64) = (old.into(), new.into());
        call.refuse(format_args!(
            "X is {new:e}, but must be at least scaleY, {old:e}"
        ));
    }
    (0..T::WORDS).for_each(|part| rescale(state.part(part), old, new));
}

/// Adds one sum of squares to another, and returns the scale of the result.
#[inline(always)]
fn merge_squares<R: Word, const P: bool, const Q: bool>(
    call: Call,
    (their_scale, from): (R, State<R, P>),
    (our_scale, into): (R, State<R, Q>),
) -> R {
    let their_scale = call.scale_of("scaleX", their_scale, from);
    let our_scale = call.scale_of("scaleY", our_scale, into);
    let scale = if their_scale < our_scale {
        let mut buffer = Buffer::new();
        // SAFETY: the buffer outlives the state, and is used for nothing else.
        let from = unsafe { State::packed(from.fold, from.load(None, &mut buffer).as_mut_ptr()) };
        rescale(from, their_scale, our_scale);
        merge(from, into);
        our_scale
    } else {
        rescale(into, our_scale, their_scale);
        merge(from, into);
        their_scale
    };
    if into.first().exponent_field() == R::TOP_FIELD {
        // Inf and NaN have a scale of their own.
        raw::scale(into.first())
    } else {
        scale
    }
}

export_in_any_mode! {
    [binned_dscale: f64, binned_sscale: f32]
    fn(x: R) -> R {
        // Here Inf and NaN have the largest scale, as in ReproBLAS.
        raw::scale(if x.exponent_field() == R::TOP_FIELD { R::MAX } else { x })
    }

    [binned_dmdrescale: f64, binned_zmdrescale: C64, binned_smsrescale: f32, binned_cmsrescale: C32]
    fn(fold: c_int, new: R, old: R, pri: *mut R, inc_pri: c_int, car: *mut R, inc_car: c_int) {
        let state = CALL.strided(fold, ("priY", pri, inc_pri), ("carY", car, inc_car));
        checked_rescale::<T>(CALL, state, old, new);
    }

    [binned_dbdbaddsq: f64, binned_sbsbaddsq: f32]
    fn(fold: c_int, scale_x: R, x: *const R, scale_y: R, y: *mut R) -> R {
        let (x, y) = (CALL.packed(fold, "X", x), CALL.packed(fold, "Y", y));
        merge_squares(CALL, (scale_x, x), (scale_y, y))
    }

    [binned_dmdmaddsq: f64, binned_smsmaddsq: f32]
    fn(
        fold: c_int,
        scale_x: R, pri_x: *const R, inc_pri_x: c_int, car_x: *const R, inc_car_x: c_int,
        scale_y: R, pri_y: *mut R, inc_pri_y: c_int, car_y: *mut R, inc_car_y: c_int,
    ) -> R {
        let x = CALL.strided(fold, ("priX", pri_x, inc_pri_x), ("carX", car_x, inc_car_x));
        let y = CALL.strided(fold, ("priY", pri_y, inc_pri_y), ("carY", car_y, inc_car_y));
        merge_squares(CALL, (scale_x, x), (scale_y, y))
    }
}
