//! Where the bins lie: their units, offsets and limits, and the index of a term.

use crate::float::Float;

/// log2 of the bin's unit. Bins past the last one repeat it.
#[inline(always)]
pub(crate) const fn unit_exponent<R: Float>(bin: usize) -> i32 {
    let bin = if bin < R::LAST_BIN { bin } else { R::LAST_BIN };
    R::EMAX + 1 - R::BIN_WIDTH as i32 * (bin as i32 + 1)
}

/// log2 of the factor by which bin 0's primary is stored smaller, to stay finite.
#[inline(always)]
pub(crate) fn top_shift<R: Float>() -> i32 {
    (R::PRECISION - R::BIN_WIDTH + 1) as i32
}

/// The stored primary of a level that holds nothing: 1.5·2^(p−1) units.
#[inline(always)]
pub(crate) fn offset<R: Float>(bin: usize) -> R {
    // A table, since a broadcast from memory is far quicker than one from an integer register.
    let table = &const {
        let mut table = [0; 128];
        let mut bin = 0;
        while bin < table.len() {
            let exponent = unit_exponent::<R>(bin) + R::PRECISION as i32 - 1;
            // Only bin 0 is out of range, and by exactly `top_shift`.
            let stored = if bin == 0 { R::EMAX - 1 } else { exponent };
            table[bin] = ((stored + R::EMAX - 1) as u64) << (R::PRECISION - 1) | R::HALF;
            bin += 1;
        }
        table
    };
    R::with_bits(table[bin.min(table.len() - 1)])
}

/// Terms of smaller magnitude than this fit a state of the index. Inf for index 0.
#[inline(always)]
pub(crate) fn limit<R: Float>(index: usize) -> R {
    R::pow2(R::EMAX - R::BIN_WIDTH as i32 * index as i32)
}

/// The index of a state whose largest term is `x`. 0 for Inf and NaN.
#[inline(always)]
pub(crate) fn index_of_term<R: Float>(x: R) -> usize {
    // In f32 the last bin begins among the subnormals, where the exponent field can't tell.
    if R::BITS == 32 && x.magnitude().bits() < limit::<R>(R::LAST_BIN).bits() {
        return R::LAST_BIN;
    }
    ((2 * R::EMAX as u32 - 2).saturating_sub(x.biased_exponent()) / R::BIN_WIDTH) as usize
}

/// The index of a state with this primary 0. It is a bin for any bits.
#[inline(always)]
pub(crate) fn index_of_primary<R: Float>(primary: R) -> usize {
    let unshifted_top = 2 * R::EMAX as u32 - 1 + R::PRECISION - R::BIN_WIDTH;
    ((unshifted_top - primary.biased_exponent()) / R::BIN_WIDTH) as usize
}

/// Whether a state with this primary 0 is neither empty nor exceptional.
#[inline(always)]
pub(crate) fn has_levels<R: Float>(primary: R) -> bool {
    primary.biased_exponent().wrapping_sub(1) < 2 * R::EMAX as u32 - 2
}

/// A quick test that `x` can be deposited as the state stands, and not in bin 0.
#[inline(always)]
pub(crate) fn fits_below_top<R: Float>(x: R, primary: R) -> bool {
    let exponent = primary.biased_exponent();
    x.biased_exponent() + (R::PRECISION - R::BIN_WIDTH) < exponent
        && exponent < 2 * R::EMAX as u32 - 2
}

/// A carry of this magnitude or more could lose counts, so it turns the state into NaN.
#[inline(always)]
pub(crate) fn carry_limit<R: Float>() -> R {
    R::pow2(R::PRECISION as i32)
}
