//! The specification in big integers, sharing no code and no floating-point trick with the crate.

use num_bigint::{BigInt, Sign};

use super::{Item, Word};

/// Numbers are counted in units of 2^−TINY, so that even a product of subnormals is whole.
pub const TINY: i32 = 2148;

/// A finite float, exactly.
pub fn exact<R: Word>(x: R) -> BigInt {
    let bits = x.to_f64().to_bits();
    let (biased, fraction) = ((bits >> 52 & 0x7ff) as i32, bits & ((1 << 52) - 1));
    assert!(biased < 0x7ff, "{x:?} is not finite");
    let magnitude =
        BigInt::from(fraction | u64::from(biased > 0) << 52) << (biased.max(1) - 1075 + TINY);
    if bits >> 63 == 1 {
        -magnitude
    } else {
        magnitude
    }
}

/// `q` rounded to `precision` bits and no bit below `least`, ties to even.
fn round(q: &BigInt, precision: u32, least: u64) -> BigInt {
    let dropped = q.bits().saturating_sub(precision.into()).max(least);
    if dropped == 0 {
        return q.clone();
    }
    let floor = q >> dropped;
    let twice_rest = (q - (&floor << dropped)) << 1;
    let unit = BigInt::from(1) << dropped;
    let up = twice_rest > unit || (twice_rest == unit && floor.bit(0));
    (floor + u8::from(up)) << dropped
}

/// The float nearest to `q`. A non-zero that rounds to zero keeps its sign.
pub fn nearest<R: Word>(q: &BigInt) -> R {
    let least = (TINY + 3 - R::MAX_EXP - R::P as i32) as u64;
    let rounded = round(q, R::P, least);
    let shift = rounded.bits().saturating_sub(R::P.into()).max(least);
    let significand = u64::try_from(rounded.magnitude() >> shift).unwrap();
    let infinity = (2 * R::MAX_EXP as u64 - 1) << (R::P - 1);
    let exponent = (shift - least).min(2 * R::MAX_EXP as u64);
    let magnitude = ((exponent << (R::P - 1)) + significand).min(infinity);
    R::from_raw(u64::from(q.sign() == Sign::Minus) << (R::SIZE - 1) | magnitude)
}

/// The sum of the products of finite pairs, in the oracle's units.
pub fn exact_dot(pairs: impl IntoIterator<Item = (f64, f64)>) -> BigInt {
    let parts = |x: f64| {
        let (biased, fraction) = (x.to_bits() >> 52 & 0x7ff, x.to_bits() & ((1 << 52) - 1));
        let magnitude = i128::from(fraction | u64::from(biased > 0) << 52);
        (if x < 0.0 { -magnitude } else { magnitude }, biased.max(1))
    };
    let product = |(x, y)| {
        let ((x, x_place), (y, y_place)) = (parts(x), parts(y));
        (x * y != 0).then(|| BigInt::from(x * y) << (x_place + y_place - 2))
    };
    pairs.into_iter().filter_map(product).sum()
}

/// The correctly rounded sum of the products of any pairs.
pub fn rounded_dot<R: Word>(pairs: &[(f64, f64)]) -> R {
    let special = pairs
        .iter()
        .filter(|(x, y)| !(x.is_finite() && y.is_finite()));
    match special.map(|(x, y)| x * y).reduce(|a, b| a + b) {
        Some(sum) if sum.is_nan() => R::from_raw(R::of(f64::INFINITY).raw() | 1 << (R::P - 2)),
        Some(sum) => R::of(sum),
        None => nearest(&exact_dot(pairs.iter().copied())),
    }
}

/// What a real accumulator must be after some terms.
pub struct Expected<R> {
    pub state: Vec<R>,
    pub value: R,
    pub nearest: R,
}

pub fn binned<R: Word>(fold: usize, terms: &[R]) -> Expected<R> {
    let mut state = vec![R::of(0.0); 2 * fold];
    let special: f64 = terms
        .iter()
        .map(|x| x.to_f64())
        .filter(|x| !x.is_finite())
        .fold(0.0, |a, b| a + b);
    if terms.is_empty() || special != 0.0 {
        let quiet_nan = R::from_raw(R::of(f64::INFINITY).raw() | 1 << (R::P - 2));
        state[0] = if special.is_nan() {
            quiet_nan
        } else {
            R::of(special)
        };
        return Expected {
            value: state[0],
            nearest: state[0],
            state,
        };
    }

    let (p, w, last_bin) = (R::P as i32, R::W as i32, R::MAX_FOLD as i32 - 1);
    let mut rests: Vec<BigInt> = terms.iter().map(|&x| exact(x)).collect();
    let e = rests.iter().map(BigInt::bits).max().unwrap() as i32 - TINY;
    let index = ((R::MAX_EXP - e) / w).min(last_bin);
    let (mut carries, mut primaries) = (Vec::new(), Vec::new());
    for level in 0..fold {
        let bin = (index + level as i32).min(last_bin);
        let unit = R::MAX_EXP + 1 - w * (bin + 1) + TINY;
        let mut total = BigInt::ZERO;
        for rest in rests.iter_mut().filter(|rest| rest.bits() >= unit as u64) {
            let halves = rest.magnitude() >> (unit - 1);
            let slice = BigInt::from_biguint(rest.sign(), (halves + 1u8) >> 1);
            *rest -= &slice << unit;
            total += slice;
        }
        let carry: BigInt = &total >> (p - 3);
        let low = total - (&carry << (p - 3));
        let stored_unit = if bin == 0 { unit - (p - w + 1) } else { unit };
        state[level] = nearest(&(((BigInt::from(3) << (p - 2)) + &low) << stored_unit));
        state[fold + level] = nearest(&(&carry << TINY));
        carries.push(carry << (p - 3 + unit));
        primaries.push(low << unit);
    }

    let kept: BigInt = carries.iter().chain(&primaries).sum();
    let mut total = carries[0].clone();
    carries.push(BigInt::ZERO);
    for (carry, primary) in carries[1..].iter().zip(&primaries) {
        total = round(&(round(&(total + carry), 53, 0) + primary), 53, 0);
    }
    Expected {
        state,
        value: nearest(&total),
        nearest: nearest(&kept),
    }
}

/// A sum of squares. Its state begins with the scale, and both its values are the norm.
pub fn squares<R: Word>(fold: usize, x: &[R]) -> Expected<R> {
    let (scale, terms) = if x.is_empty() {
        (R::of(0.0), Vec::new())
    } else if x.iter().any(|x| !x.to_f64().is_finite()) {
        (R::of(1.0), x.iter().map(|x| x.abs()).collect())
    } else {
        let top = x.iter().map(|&x| exact(x).bits() as i32 - TINY - 1).max();
        let exponent = top.unwrap().max(R::W as i32 + 1 - R::MAX_EXP) / R::W as i32 * R::W as i32;
        let scale: R = nearest(&(BigInt::from(1) << (exponent + TINY)));
        let scaled = x.iter().map(|x| R::of(x.to_f64() / scale.to_f64()));
        (scale, scaled.map(|t| t * t).collect())
    };
    let Expected { state, value, .. } = binned(fold, &terms);
    let norm = match value.to_f64().is_nan() {
        true => value,
        false => R::of(scale.to_f64() * value.to_f64().sqrt()),
    };
    Expected {
        state: [vec![scale], state].concat(),
        value: norm,
        nearest: norm,
    }
}

/// The terms of each part of a dot product, as the specification lists them.
pub fn products<T: Item>(x: &[T], y: &[T], conjugate: bool) -> Vec<Vec<T::Real>> {
    let mut parts = vec![Vec::new(); T::WORDS];
    for (x, y) in x.iter().zip(y) {
        match (&x.to_words()[..], &y.to_words()[..]) {
            (&[a, b], &[c, d]) => {
                let b = if conjugate { -b } else { b };
                parts[0].extend([a * c, -(b * d)]);
                parts[1].extend([b * c, a * d]);
            }
            (x, y) => parts[0].push(x[0] * y[0]),
        }
    }
    parts
}

/// The terms of each part of a sum.
pub fn parts<T: Item>(x: &[T]) -> Vec<Vec<T::Real>> {
    let part = |part: usize| x.iter().map(|x| x.to_words()[part]).collect();
    (0..T::WORDS).map(part).collect()
}

/// The bits of the parts' words, in the order of a complex state.
pub fn interleave<R: Word>(parts: &[Vec<R>]) -> Vec<u64> {
    let word = |i: usize| parts.iter().map(move |part| part[i].raw());
    (0..parts[0].len()).flat_map(word).collect()
}
