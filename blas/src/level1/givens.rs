//! Making plane rotations. Nothing here is fused, and scaling is by powers of two.

use crate::number::{Number, Real};

/// `x` with its parts divided by `by`.
fn over<T: Number>(x: T, by: T::Real) -> T {
    T::new(x.re() / by, x.im() / by)
}

fn times<T: Number>(x: T, by: T::Real) -> T {
    T::new(x.re() * by, x.im() * by)
}

fn square<T: Number>(x: T) -> T::Real {
    x.re() * x.re() + x.im() * x.im()
}

/// The r, z, c and s of a real `rotg`, as Lawson, Hanson, Kincaid and Krogh (1979) define them.
pub(crate) fn real<R: Real>(a: R, b: R) -> [R; 4] {
    if b == R::ZERO {
        return [a.canonical(), R::ZERO, R::ONE, R::ZERO];
    } else if a == R::ZERO {
        return [b.canonical(), R::ONE, R::ZERO, R::ONE];
    }
    let (unit, a_leads) = (R::binade_of(&[a, b]), a.abs() > b.abs());
    let (a, b) = (a / unit, b / unit);
    let norm = (a * a + b * b).sqrt();
    let leader = if a_leads { a } else { b };
    let r = if leader < R::ZERO { -norm } else { norm };
    let (c, s) = (a / r, b / r);
    let z = match a_leads {
        true => s,
        false if c == R::ZERO => R::ONE,
        false => R::ONE / c,
    };
    [r * unit, z, c, s].map(R::canonical)
}

/// The r, c and s of a complex `rotg`.
pub(crate) fn complex<T: Number>(a: T, b: T) -> (T, T::Real, T) {
    if b == T::ZERO {
        return (a.canonical(), T::Real::ONE, T::ZERO);
    }
    let unit = T::Real::binade_of(&[a.re(), a.im(), b.re(), b.im()]);
    let norm = (square(over(a, unit)) + square(over(b, unit))).sqrt();
    let rest = over(over(b, unit), norm).conj_if(true);
    if a == T::ZERO {
        let r = T::real(norm * unit);
        return (r.canonical(), T::Real::ZERO, rest.canonical());
    }
    // a has a scale of its own, so that its phase is right however small it is beside b.
    let own_unit = T::Real::binade_of(&[a.re(), a.im()]);
    let size = square(over(a, own_unit)).sqrt();
    let phase = over(over(a, own_unit), size);
    let s = T::new(
        phase.re() * rest.re() - phase.im() * rest.im(),
        phase.re() * rest.im() + phase.im() * rest.re(),
    );
    let (r, c) = (
        times(times(phase, norm), unit),
        size / norm * (own_unit / unit),
    );
    (r.canonical(), c.canonical(), s.canonical())
}

/// The H of a modified rotation by rows, and the flag that says which of it is stored.
pub(crate) struct Modified<R> {
    pub(crate) flag: i8,
    pub(crate) h: [[R; 2]; 2],
}

impl<R: Real> Modified<R> {
    /// Where each element of H is in the BLAS's array, after the flag.
    const PLACES: [[usize; 2]; 2] = [[1, 3], [2, 4]];

    fn is_stored(flag: i8, i: usize, j: usize) -> bool {
        flag == -1 || flag == i8::from(i == j)
    }

    /// It is `None` for the identity.
    pub(crate) unsafe fn read(array: *const R) -> Option<Self> {
        let flag = match *array {
            flag if flag == R::from(-2.0) => return None,
            flag if flag < R::ZERO => -1,
            flag => i8::from(flag != R::ZERO),
        };
        let mut h = [[R::ONE, R::ONE], [-R::ONE, R::ONE]];
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            if Self::is_stored(flag, i, j) {
                h[i][j] = *array.add(Self::PLACES[i][j]);
            }
        }
        Some(Self { flag, h })
    }

    pub(crate) unsafe fn write(&self, array: *mut R) {
        *array = R::from(f32::from(self.flag));
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            if Self::is_stored(self.flag, i, j) {
                *array.add(Self::PLACES[i][j]) = self.h[i][j].canonical();
            }
        }
    }

    /// Gentleman's rotation with no square root, which zeroes y in (√d₀·x, √d₁·y). It updates d and x.
    pub(crate) fn new(d: &mut [R; 2], x: &mut R, y: R) -> Self {
        let (zero, one) = (R::ZERO, R::ONE);
        let p = [d[0] * *x, d[1] * y];
        let q = [p[0] * *x, p[1] * y];
        let mut rotation = Self {
            flag: -1,
            h: [[zero; 2]; 2],
        };
        if d[0] < zero {
            (*d, *x) = ([zero; 2], zero);
        } else if p[1] == zero {
            rotation.flag = -2;
            return rotation;
        } else if q[0].abs() > q[1].abs() {
            let h = [[one, p[1] / p[0]], [-y / *x, one]];
            let u = one - h[0][1] * h[1][0];
            (*d, *x) = match u > zero {
                true => {
                    rotation = Self { flag: 0, h };
                    ([d[0] / u, d[1] / u], *x * u)
                }
                false => ([zero; 2], zero),
            };
        } else if q[1] < zero {
            (*d, *x) = ([zero; 2], zero);
        } else {
            let h = [[p[0] / p[1], one], [-one, *x / y]];
            let u = one + h[0][0] * h[1][1];
            (*d, *x, rotation) = ([d[1] / u, d[0] / u], y * u, Self { flag: 1, h });
        }
        let (step, limit) = (R::from(4096.0), R::from(4096.0 * 4096.0));
        for i in 0..2 {
            let is_scalable = |d: R| d != zero && d.abs() < R::INFINITY;
            while is_scalable(d[i]) && (d[i].abs() <= one / limit || d[i].abs() >= limit) {
                let by = if d[i].abs() < one { one / step } else { step };
                d[i] = d[i] / (by * by);
                (rotation.flag, rotation.h[i]) = (-1, rotation.h[i].map(|h| h * by));
                if i == 0 {
                    *x = *x * by;
                }
            }
        }
        (*d, *x) = (d.map(R::canonical), x.canonical());
        rotation
    }
}
