//! The formulas of `spec/blas.md`, each once, on a vector of elements.
//!
//! A complex element takes two neighbouring lanes, as it does in memory.

use reproblas::__blas::Fused;

use super::{Number, Real};

/// A vector seen as elements of type `T`.
pub(crate) trait Lanes<T: Number>: Fused<T::Real> {
    const LEN: usize = size_of::<Self>() / size_of::<T>();
    /// The elements in 16 bytes.
    const PIECE: usize = 16 / size_of::<T>();

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(T::Real::ZERO)
    }

    #[inline(always)]
    fn repeat(x: T) -> Self {
        match T::COMPLEX {
            true => Self::alternate(x.re(), x.im()),
            false => Self::splat(x.re()),
        }
    }

    #[inline(always)]
    unsafe fn load(from: *const T) -> Self {
        from.cast::<Self>().read_unaligned()
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut T) {
        to.cast::<Self>().write_unaligned(self);
    }

    /// The vector whose element i is `element(i)`.
    #[inline(always)]
    fn gather(element: impl Fn(usize) -> T) -> Self {
        let mut elements = [T::ZERO; 16];
        for i in 0..Self::LEN {
            elements[i] = element(i);
        }
        // SAFETY: no vector has more elements.
        unsafe { Self::load(elements.as_ptr()) }
    }

    /// Reads [`PIECE`](Self::PIECE) elements from each of `LEN` lines. Vector k of the result has
    /// element k of every line.
    #[inline(always)]
    unsafe fn load_transposed(line: impl Fn(usize) -> *const T) -> [Self; 4] {
        let mut rows = [Self::zero(); 4];
        for k in 0..Self::PIECE {
            rows[k] = Self::load_pieces(
                #[inline(always)]
                |piece| line(piece * Self::PIECE + k).cast(),
            );
        }
        if Self::PIECE == 2 {
            [rows[0], rows[1]] = rows[0].interleave(rows[1], 8);
        } else if Self::PIECE == 4 {
            let (upper, lower) = (
                rows[0].interleave(rows[1], 4),
                rows[2].interleave(rows[3], 4),
            );
            [rows[0], rows[1]] = upper[0].interleave(lower[0], 8);
            [rows[2], rows[3]] = upper[1].interleave(lower[1], 8);
        }
        rows
    }

    /// The argument of [`conj_by`](Self::conj_by) that conjugates, or does nothing.
    #[inline(always)]
    fn conjugator(conj: bool) -> Self {
        Self::repeat(T::ZERO.conj_if(conj))
    }

    #[inline(always)]
    fn conj_by(self, conjugator: Self) -> Self {
        match T::COMPLEX {
            true => self.xor(conjugator),
            false => self,
        }
    }

    /// (−im, re).
    #[inline(always)]
    fn times_i(self) -> Self {
        self.conj_by(Self::conjugator(true)).swap_pairs()
    }

    /// One step of a solve, `self` − a·x, for one a and a vector of x.
    #[inline(always)]
    fn minus_product(mut self, a: T, x: Self) -> Self {
        for part in 0..T::PARTS {
            self = self.minus_part(part, a, x);
        }
        self
    }

    /// What one part of a does in that.
    #[inline(always)]
    fn minus_part(self, part: usize, a: T, x: Self) -> Self {
        match part {
            0 => Self::splat(a.re()).times_from(x, self),
            _ => Self::splat(a.im()).times_from(x.times_i(), self),
        }
    }

    /// One step of a solve for a vector of a and one x, which is in every element.
    #[inline(always)]
    fn minus_products(self, a: Self, x: Self) -> Self {
        if !T::COMPLEX {
            return a.times_from(x, self);
        }
        let re = a.and(Self::alternate(T::Real::with_bits(u64::MAX), T::Real::ZERO));
        let im = a.xor(re);
        let rest = re.or(re.swap_pairs()).times_from(x, self);
        im.or(im.swap_pairs()).times_from(x.times_i(), rest)
    }
}

impl<T: Number, V: Fused<T::Real>> Lanes<T> for V {}

/// A block's sums of a·b, for a vector of a. Between them they hold a complex product's four.
#[derive(Clone, Copy)]
pub(crate) struct Sums<V> {
    /// Σ a·re(b).
    pub(crate) by_re: V,
    /// Σ a·im(b).
    pub(crate) by_im: V,
}

impl<V: Copy> Sums<V> {
    #[inline(always)]
    pub(crate) fn zero<T: Number>() -> Self
    where
        V: Lanes<T>,
    {
        Self {
            by_re: V::zero(),
            by_im: V::zero(),
        }
    }

    #[inline(always)]
    pub(crate) fn add<T: Number>(&mut self, a: V, b: T)
    where
        V: Lanes<T>,
    {
        for part in 0..T::PARTS {
            self.add_part(part, a, b);
        }
    }

    /// What one part of b does in that.
    #[inline(always)]
    pub(crate) fn add_part<T: Number>(&mut self, part: usize, a: V, b: T)
    where
        V: Lanes<T>,
    {
        match part {
            0 => self.by_re = a.times_plus(V::splat(b.re()), self.by_re),
            _ => self.by_im = a.times_plus(V::splat(b.im()), self.by_im),
        }
    }

    #[inline(always)]
    pub(crate) fn total<T: Number>(self) -> V
    where
        V: Lanes<T>,
    {
        match T::COMPLEX {
            true => self.by_re.plus(self.by_im.times_i()),
            false => self.by_re,
        }
    }
}

/// α or β. One whose imaginary part is zero is real, so that 1·Inf has no NaN.
#[derive(Clone, Copy)]
pub(crate) struct Factor<T>(pub(crate) T);

impl<T: Number> Factor<T> {
    #[inline(always)]
    pub(crate) fn times<V: Lanes<T>>(self, x: V) -> V {
        self.add_imaginary(x, V::splat(self.0.re()).times(x))
    }

    #[inline(always)]
    pub(crate) fn times_plus<V: Lanes<T>>(self, x: V, addend: V) -> V {
        self.add_imaginary(x, V::splat(self.0.re()).times_plus(x, addend))
    }

    #[inline(always)]
    fn add_imaginary<V: Lanes<T>>(self, x: V, addend: V) -> V {
        match T::COMPLEX && self.0.im() != T::Real::ZERO {
            true => V::splat(self.0.im()).times_plus(x.times_i(), addend),
            false => addend,
        }
    }
}

/// A diagonal element, ready to divide by.
#[derive(Clone, Copy)]
pub(crate) enum Divisor<T: Number> {
    Unit,
    Real(T::Real),
    /// Scaled by a power of two so that no part reaches ½. Then nothing overflows before the quotient does.
    Complex {
        scale: T::Real,
        scaled: T,
        norm: T::Real,
    },
}

impl<T: Number> Divisor<T> {
    #[inline(always)]
    pub(crate) fn new(a: T) -> Self {
        if !T::COMPLEX || a.im() == T::Real::ZERO {
            return Self::Real(a.re());
        }
        let scale = T::Real::from(0.25) / T::Real::binade_of(&[a.re(), a.im()]);
        let (re, im) = (a.re() * scale, a.im() * scale);
        Self::Complex {
            scale,
            scaled: T::new(re, im),
            norm: re * re + im * im,
        }
    }

    /// An unknown, from what is left of its right-hand side.
    #[inline(always)]
    pub(crate) fn divide<V: Lanes<T>>(self, s: V) -> V {
        match self {
            Self::Real(a) => s.over(V::splat(a)),
            Self::Complex {
                scale,
                scaled,
                norm,
            } if T::COMPLEX => {
                // Unfused, so that z / z is exactly 1.
                let s = s.times(V::splat(scale));
                let turned = s.times_i().times(V::splat(-scaled.im()));
                let numerator = s.times(V::splat(scaled.re())).plus(turned);
                numerator.over(V::splat(norm))
            }
            _ => s,
        }
        .canonical_nans()
    }
}
