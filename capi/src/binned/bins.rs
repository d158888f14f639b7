//! Questions about bins, indices and error bounds.

use std::array;
use std::ffi::c_int;
use std::sync::LazyLock;

use reproblas::Scalar;
use reproblas::raw;

use crate::call::{count, export, export_in_any_mode};
use crate::element::{C32, C64, Element, Word};
use crate::mode::reaches_subnormals;

/// The bound that ReproBLAS gives, which is looser than `raw::error_bound`: programs print it and
/// compare with it. Unlike there, each term adds at least half the last bin's unit, since so much of
/// it can always be dropped.
fn bound<R: Word>(fold: usize, n: usize, max_abs: R, sum: R) -> R {
    let epsilon = 2.0 / (1u64 << R::DIGITS) as f64;
    let last_binade: f64 = raw::offset::<R>(R::MAX_FOLD - 1).ufp().into();
    let below_last_level = R::WIDTH as i32 * (1 - fold as i32);
    // As in ReproBLAS, the largest term counts as half the least normal number at least.
    let least = 1 << (R::DIGITS - 2);
    let largest = R::from_pattern(max_abs.unsigned_bits().max(least));
    let mut dropped = libm::scalbn(largest.into(), below_last_level);
    // Tested this way round because a product that is subnormal, as this floor is, can be slow.
    if dropped / epsilon < last_binade / 2.0 {
        dropped = last_binade / 2.0 * epsilon;
    }
    let conversion = 7.0 * epsilon / (1.0 - 6.0 * epsilon.sqrt() - 7.0 * epsilon);
    R::rounded(dropped * n as f64 + conversion * f64::abs(sum.into()))
}

export! {
    [binned_dbbound: f64, binned_sbbound: f32]
    fn(fold: c_int, n: c_int, max_abs: R, sum: R) -> R {
        let fold = CALL.fold::<R>(fold).get();
        bound(fold, count(n), max_abs, sum)
    }
}

export_in_any_mode! {
    [binned_dmbins: f64, binned_smbins: f32]
    fn(index: c_int) -> *const R {
        // A state of the largest fold at the last index reaches this far.
        const LEN: usize = 2 * R::MAX_FOLD - 1;
        static OFFSETS: LazyLock<[R; LEN]> = LazyLock::new(|| array::from_fn(raw::offset));
        if index as usize >= LEN {
            CALL.refuse(format_args!("X is {}, but must be from 0 to {}", { index }, LEN - 1));
        }
        OFFSETS[index as usize..].as_ptr()
    }

    [binned_dindex: f64, binned_sindex: f32]
    fn(x: R) -> c_int {
        raw::index(x) as c_int
    }

    [binned_dmindex: f64, binned_smindex: f32]
    fn(pri: *const R) -> c_int {
        raw::index_of_state(*CALL.pointer("priX", pri)) as c_int
    }

    [binned_dmindex0: f64, binned_smindex0: f32]
    fn(pri: *const R) -> c_int {
        ((*CALL.pointer("priX", pri)).exponent_field() == R::TOP_FIELD - 1).into()
    }

    [binned_dmdenorm: f64, binned_zmdenorm: C64, binned_smdenorm: f32, binned_cmdenorm: C32]
    fn(fold: c_int, pri: *const T) -> c_int {
        let (fold, primary) = (CALL.fold::<T>(fold).get(), *CALL.pointer("priX", pri));
        (0..T::WORDS).any(|part| reaches_subnormals(fold, primary.word(part))).into()
    }

    [binned_ufp: f64, binned_ufpf: f32]
    fn(x: R) -> R {
        x.ufp()
    }
}
