//! The correctly rounded results of `spec/arrays.md`, from their formulas in big rationals.

use std::ops::{Add, Mul, Sub};

use num_bigint::{BigInt, Sign};
use reproblas::exact::__engine::{Format, Statistic};

use super::Random;

pub const FORMATS: [Format; 4] = [Format::F16, Format::BF16, Format::F32, Format::F64];

/// A format's precision, and the exponents of its least subnormal and of its overflow.
pub fn limits(format: Format) -> (i64, i64, i64) {
    match format {
        Format::F16 => (11, -24, 16),
        Format::BF16 => (8, -133, 128),
        Format::F32 => (24, -149, 128),
        Format::F64 => (53, -1074, 1024),
    }
}

fn sign_bit(format: Format) -> u64 {
    1 << (8 * format.size() - 1)
}

fn infinity(format: Format) -> u64 {
    sign_bit(format) - (1 << (limits(format).0 - 1))
}

/// The number with these bits.
pub fn decode(format: Format, bits: u64) -> f64 {
    let ((p, least, _), rest) = (limits(format), bits & (sign_bit(format) - 1));
    let magnitude = match rest.cmp(&infinity(format)) {
        _ if format == Format::F64 => f64::from_bits(rest),
        std::cmp::Ordering::Greater => f64::NAN,
        std::cmp::Ordering::Equal => f64::INFINITY,
        std::cmp::Ordering::Less => {
            let binade = (rest >> (p - 1)).saturating_sub(1);
            let unit = f64::from_bits(((1023 + least) as u64 + binade) << 52);
            (rest - (binade << (p - 1))) as f64 * unit
        }
    };
    if bits == rest { magnitude } else { -magnitude }
}

/// The bits of the number nearest to `x`. NaN is the positive quiet one.
pub fn encode(format: Format, x: f64) -> u64 {
    let sign = u64::from(x.is_sign_negative()) * sign_bit(format);
    match format {
        _ if x.is_nan() => infinity(format) | 1 << (limits(format).0 - 2),
        _ if x.is_infinite() => sign | infinity(format),
        Format::F64 => x.to_bits(),
        Format::F32 => (x as f32).to_bits().into(),
        _ => sign | Dyadic::from(x).round(format),
    }
}

/// `count`·2^`exponent`.
#[derive(Clone, Debug, Default)]
pub struct Dyadic {
    pub count: BigInt,
    pub exponent: i64,
}

impl From<f64> for Dyadic {
    fn from(x: f64) -> Self {
        assert!(x.is_finite());
        let (biased, fraction) = (x.to_bits() >> 52 & 0x7ff, x.to_bits() & ((1 << 52) - 1));
        let count = (fraction | u64::from(biased > 0) << 52) as i64;
        Self {
            count: if x < 0.0 { -count } else { count }.into(),
            exponent: if x == 0.0 {
                0
            } else {
                biased.max(1) as i64 - 1075
            },
        }
    }
}

impl Add for &Dyadic {
    type Output = Dyadic;

    fn add(self, other: Self) -> Dyadic {
        if self.exponent > other.exponent {
            return other + self;
        }
        Dyadic {
            count: (&other.count << (other.exponent - self.exponent)) + &self.count,
            exponent: self.exponent,
        }
    }
}

impl Sub for &Dyadic {
    type Output = Dyadic;

    fn sub(self, other: Self) -> Dyadic {
        self + &Dyadic {
            count: -&other.count,
            ..*other
        }
    }
}

impl Mul for &Dyadic {
    type Output = Dyadic;

    fn mul(self, other: Self) -> Dyadic {
        Dyadic {
            count: &self.count * &other.count,
            exponent: self.exponent + other.exponent,
        }
    }
}

impl Dyadic {
    pub fn pow2(exponent: i64) -> Self {
        Self {
            count: 1.into(),
            exponent,
        }
    }

    /// −1, 0 or 1.
    pub fn sign(&self) -> f64 {
        match self.count.sign() {
            Sign::Minus => -1.0,
            Sign::NoSign => 0.0,
            Sign::Plus => 1.0,
        }
    }

    /// The bits of the nearest float, ties to even. A true zero is +0.
    pub fn round(&self, format: Format) -> u64 {
        if self.sign() == 0.0 {
            return 0;
        }
        let ((p, least, _), magnitude) = (limits(format), self.count.magnitude());
        let unit = (magnitude.bits() as i64 + self.exponent - p).max(least);
        let (magnitude, dropped) = (magnitude << p, unit - self.exponent + p);
        let halves = u64::try_from(&magnitude >> (dropped - 1)).unwrap();
        let is_past = magnitude.trailing_zeros().unwrap() < dropped as u64 - 1;
        let count = halves / 2 + u64::from(halves % 2 == 1 && (is_past || halves % 4 == 3));
        let bits = (((unit - least) as u128) << (p - 1)) + u128::from(count);
        (u64::from(self.sign() < 0.0) * sign_bit(format)) | bits.min(infinity(format).into()) as u64
    }

    /// The bits of the float nearest to the quotient, or with `root` to its square root.
    pub fn round_quotient(&self, divisor: &Self, root: bool, format: Format) -> u64 {
        let exponent = self.exponent - divisor.exponent;
        let shift = 2 * (divisor.count.bits() as i64 + 64) + (exponent & 1);
        let (above, below) = (self.count.magnitude() << shift, divisor.count.magnitude());
        let (mut floor, mut exponent) = (&above / below, exponent - shift);
        let mut is_inexact = &floor * below != above;
        if root {
            let square = floor;
            (floor, exponent) = (square.sqrt(), exponent / 2);
            is_inexact |= &floor * &floor != square;
        }
        // With over 60 bits, all that lies between two neighbouring integers rounds alike.
        let sign = self.count.sign() * divisor.count.sign();
        let count = BigInt::from_biguint(sign, (floor << 1) + u8::from(is_inexact));
        Self {
            count,
            exponent: exponent - 1,
        }
        .round(format)
    }
}

/// An exact sum of numbers and of products.
#[derive(Clone, Debug, Default)]
pub struct Total {
    pub finite: Dyadic,
    /// The IEEE sum of the terms that are not finite, or 0.
    pub special: f64,
}

impl Total {
    pub fn of(products: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut total = Self::default();
        products
            .into_iter()
            .for_each(|(x, y)| total.add_product(x, y));
        total
    }

    pub fn add_product(&mut self, x: f64, y: f64) {
        if x.is_finite() && y.is_finite() {
            self.finite = &self.finite + &(&Dyadic::from(x) * &Dyadic::from(y));
        } else {
            self.special += x * y;
        }
    }

    /// The bits of the sum.
    pub fn round(&self, format: Format) -> u64 {
        match self.special {
            0.0 => self.finite.round(format),
            special => encode(format, special),
        }
    }
}

/// The parts of an element, and those of its weight or other factor, which may be none.
pub type Term<'a> = (&'a [f64], &'a [f64]);

/// One part of Σxy or of Σ conj(x)·y. Where there is no y, it is 1.
pub fn products(terms: &[Term<'_>], conjugate: bool, part: usize) -> Total {
    let mut total = Total::default();
    for &(x, y) in terms {
        let im = x.get(1).map(|&im| if conjugate { -im } else { im });
        let (a, c, d) = (
            Some(x[0]),
            Some(*y.first().unwrap_or(&1.0)),
            y.get(1).copied(),
        );
        for pair in [[(a, c), (im.map(|im| -im), d)], [(a, d), (im, c)]][part] {
            if let (Some(x), Some(y)) = pair {
                total.add_product(x, y);
            }
        }
    }
    total
}

/// One part of a result before it is rounded.
pub enum Formula {
    Special(f64),
    /// A dividend, a divisor, and whether to take the root of their quotient.
    Quotient(Dyadic, Dyadic, bool),
}

impl Formula {
    pub fn of(statistic: Statistic, terms: &[Term<'_>], part: usize) -> Self {
        let one = Dyadic::pow2(0);
        let words = || terms.iter().flat_map(|term| term.0.iter().copied());
        let over = |total: Total, divisor: Dyadic, root| match total.special {
            0.0 => Self::Quotient(total.finite, divisor, root),
            special => Self::Special(special * divisor.sign()),
        };
        match statistic {
            Statistic::Sum | Statistic::Dot => over(products(terms, false, part), one, false),
            Statistic::Dotc => over(products(terms, true, part), one, false),
            Statistic::Asum => over(Total::of(words().map(|x| (x.abs(), 1.0))), one, false),
            Statistic::Norm => over(Total::of(words().map(|x| (x, x))), one, true),
            Statistic::Mean => {
                let weights =
                    Total::of(terms.iter().map(|(_, w)| (*w.first().unwrap_or(&1.0), 1.0)));
                if weights.special != 0.0 || weights.finite.sign() == 0.0 {
                    return Self::Special(f64::NAN);
                }
                over(products(terms, false, part), weights.finite, false)
            }
            Statistic::Variance(ddof) | Statistic::Std(ddof) => {
                let weight = |w: &[f64]| *w.first().unwrap_or(&1.0);
                let weights = Total::of(terms.iter().map(|(_, w)| (weight(w), 1.0)));
                let (n, freedom) = (&weights.finite, &weights.finite - &ddof.into());
                let is_finite = weights.special == 0.0 && words().all(f64::is_finite);
                if !is_finite || n.sign() <= 0.0 || freedom.sign() <= 0.0 {
                    return Self::Special(f64::NAN);
                }
                let mut squares = Dyadic::default();
                for part in 0..terms[0].0.len() {
                    let sum = products(terms, false, part).finite;
                    for (x, w) in terms {
                        // n times the distance from the mean.
                        let distance = &(n * &x[part].into()) - &sum;
                        squares = &squares + &(&(&distance * &distance) * &weight(w).into());
                    }
                }
                let divisor = &(n * n) * &freedom;
                Self::Quotient(squares, divisor, statistic == Statistic::Std(ddof))
            }
            Statistic::Count | Statistic::Digest => panic!("{statistic:?} is not rounded"),
        }
    }

    pub fn round(&self, format: Format) -> u64 {
        match self {
            Self::Special(x) => encode(format, *x),
            Self::Quotient(above, below, root) => above.round_quotient(below, *root, format),
        }
    }
}

/// The bits of each part of a result. With `complex`, an operand is complex.
pub fn result(statistic: Statistic, terms: &[Term<'_>], complex: bool, format: Format) -> Vec<u64> {
    let mix = |state, &x| Random(state ^ encode(Format::F64, x)).next();
    let parts = match statistic {
        Statistic::Count => return vec![terms.len() as u64],
        Statistic::Digest => {
            let mixed = terms.iter().map(|(x, _)| x.iter().fold(0, mix));
            return vec![mixed.fold(0, u64::wrapping_add)];
        }
        Statistic::Sum | Statistic::Mean | Statistic::Dot | Statistic::Dotc if complex => 2,
        _ => 1,
    };
    (0..parts)
        .map(|part| Formula::of(statistic, terms, part).round(format))
        .collect()
}

/// Results as the engine writes them, each of `size` bytes.
pub fn from_ne_bytes(bytes: &[u8], size: usize) -> Vec<u64> {
    let word = |bytes: &[u8]| match size {
        2 => u16::from_ne_bytes(bytes.try_into().unwrap()).into(),
        4 => u32::from_ne_bytes(bytes.try_into().unwrap()).into(),
        _ => u64::from_ne_bytes(bytes.try_into().unwrap()),
    };
    bytes.chunks(size).map(word).collect()
}
