//! The four element types, each seen as one or two floats.

use core::slice;

use num_complex::Complex;

use super::Float;

/// An element type at run time. The numbers are stored in checkpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    F32 = 1,
    F64 = 2,
    C32 = 3,
    C64 = 4,
}

impl Type {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        let all = [Self::F32, Self::F64, Self::C32, Self::C64];
        all.into_iter().find(|&ty| ty as u8 == code)
    }

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::C32 => "Complex<f32>",
            Self::C64 => "Complex<f64>",
        }
    }
}

/// A type for each element type, to choose among with [`Element::select`].
pub(crate) trait Family {
    type Of<T: Element>;
}

/// `f32`, `f64`, or a `Complex` of either: exactly `PARTS` floats in memory.
pub(crate) trait Element: Copy + Send + Sync + 'static {
    type Part: Float;
    const PARTS: usize;
    const TYPE: Type;
    const ORIGIN: Self;

    /// The real part for 0, the imaginary part for 1.
    fn part(self, part: usize) -> Self::Part;

    fn from_parts(part: impl FnMut(usize) -> Self::Part) -> Self;

    /// The argument for this type. Generic code picks a static table of functions with it, so
    /// that those are compiled once here, and not again in each user's crate.
    fn select<F: Family>(
        f32: F::Of<f32>,
        f64: F::Of<f64>,
        c32: F::Of<Complex<f32>>,
        c64: F::Of<Complex<f64>>,
    ) -> F::Of<Self>;

    #[inline(always)]
    #[expect(unsafe_code)]
    fn flatten(items: &[Self]) -> &[Self::Part] {
        // SAFETY: the four implementors below are floats or `repr(C)` pairs of floats.
        unsafe { slice::from_raw_parts(items.as_ptr().cast(), items.len() * Self::PARTS) }
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn flatten_mut(items: &mut [Self]) -> &mut [Self::Part] {
        // SAFETY: as in `flatten`, and any floats make a valid element.
        unsafe { slice::from_raw_parts_mut(items.as_mut_ptr().cast(), items.len() * Self::PARTS) }
    }
}

macro_rules! impl_elements {
    ($float:ty, $real:ident, $complex:ident, real: [$($r:pat),+], complex: [$($c:pat),+], $chosen:ident) => {
        impl Element for $float {
            type Part = Self;
            const PARTS: usize = 1;
            const TYPE: Type = Type::$real;
            const ORIGIN: Self = 0.0;

            #[inline(always)]
            fn part(self, _: usize) -> Self {
                self
            }
            #[inline(always)]
            fn from_parts(mut part: impl FnMut(usize) -> Self) -> Self {
                part(0)
            }
            impl_elements!(select $chosen from $($r),+);
        }

        impl Element for Complex<$float> {
            type Part = $float;
            const PARTS: usize = 2;
            const TYPE: Type = Type::$complex;
            const ORIGIN: Self = Complex::new(0.0, 0.0);

            #[inline(always)]
            fn part(self, part: usize) -> $float {
                if part == 0 { self.re } else { self.im }
            }
            #[inline(always)]
            fn from_parts(mut part: impl FnMut(usize) -> $float) -> Self {
                Complex::new(part(0), part(1))
            }
            impl_elements!(select $chosen from $($c),+);
        }
    };
    (select $chosen:ident from $f32:pat, $f64:pat, $c32:pat, $c64:pat) => {
        #[inline(always)]
        fn select<F: Family>(
            $f32: F::Of<f32>,
            $f64: F::Of<f64>,
            $c32: F::Of<Complex<f32>>,
            $c64: F::Of<Complex<f64>>,
        ) -> F::Of<Self> {
            $chosen
        }
    };
}

impl_elements!(f32, F32, C32, real: [it, _, _, _], complex: [_, _, it, _], it);
impl_elements!(f64, F64, C64, real: [_, it, _, _], complex: [_, _, _, it], it);
