//! Not part of the API: the lanes that have a fused multiply-add, for the drop-in BLAS.
//!
//! [`Lanes`] and [`Float`] stay private, since the public `Real` would otherwise bring their names
//! into users' generic code.

use core::marker::PhantomData;

pub use super::level::choose_level_or_warn;
use super::{Kernel, Lanes, Level, level};
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use super::{avx2, avx512};
use crate::float::Float;

/// Where a type's fused multiply-add comes from.
pub trait Fma: Copy {
    /// Whether code that handles this type is compiled for a CPU with that instruction.
    const NATIVE: bool;
}

/// A vector of floats, laid out as an array of them. Each operation is that of `Lanes`.
#[allow(missing_docs, reason = "`Lanes` has them")]
pub trait Fused<R>: Fma {
    const MANY_REGISTERS: bool;

    fn splat(x: R) -> Self;
    fn alternate(even: R, odd: R) -> Self;
    fn load_partial(words: &[R]) -> Self;
    /// # Safety
    ///
    /// For each i below a sixteenth of the vector's size, `piece(i)` must have 16 readable bytes.
    unsafe fn load_pieces(piece: impl Fn(usize) -> *const R) -> Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn over(self, divisor: Self) -> Self;
    fn times_plus(self, factor: Self, addend: Self) -> Self;
    fn times_from(self, factor: Self, minuend: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn unordered(self, other: Self) -> Self;
    fn canonical_nans(self) -> Self;
    fn all_below(self, other: Self) -> bool;
    /// Exchanges each even lane with the next.
    fn swap_pairs(self) -> Self;
    fn interleave(self, other: Self, bytes: usize) -> [Self; 2];
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Public<V>(V);

impl<V: Lanes> Fma for Public<V> {
    const NATIVE: bool = true;
}

macro_rules! forward {
    ($($name:ident($($other:ident),*);)+) => {$(
        #[inline(always)]
        fn $name(self $(, $other: Self)*) -> Self {
            Self(self.0.$name($($other.0),*))
        }
    )+};
}

impl<R: Float, V: Lanes<Lane = R>> Fused<R> for Public<V> {
    const MANY_REGISTERS: bool = V::MANY_REGISTERS;

    forward! {
        plus(other); times(other); over(divisor);
        times_plus(factor, addend); times_from(factor, minuend);
        and(other); or(other); xor(other); unordered(other); canonical_nans();
    }

    #[inline(always)]
    fn splat(x: R) -> Self {
        Self(V::splat(x))
    }
    #[inline(always)]
    fn alternate(even: R, odd: R) -> Self {
        Self(V::alternate(even, odd))
    }
    #[inline(always)]
    fn load_partial(words: &[R]) -> Self {
        Self(V::load_partial(words))
    }
    #[inline(always)]
    unsafe fn load_pieces(piece: impl Fn(usize) -> *const R) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { V::load_pieces(piece) })
    }
    #[inline(always)]
    fn all_below(self, other: Self) -> bool {
        self.0.all_below(other.0)
    }
    #[inline(always)]
    fn swap_pairs(self) -> Self {
        Self(self.0.swap(1))
    }
    #[inline(always)]
    fn interleave(self, other: Self, bytes: usize) -> [Self; 2] {
        let [lower, upper] = self.0.interleave(other.0, bytes);
        [Self(lower), Self(upper)]
    }
}

/// Work that is written once for all such lanes. As with `Kernel`, all of it must be inlined.
pub trait FusedKernel<R> {
    /// Does the work.
    fn run<V: Fused<R>>(self);
}

struct Adapter<K, R>(K, PhantomData<R>);

impl<R: Float, K: FusedKernel<R>> Kernel<R> for Adapter<K, R> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) {
        const { assert!(V::FUSED) };
        self.0.run::<Public<V>>();
    }
}

/// An instruction set with a fused multiply-add, which this CPU has.
#[derive(Clone, Copy)]
pub struct Native(Level);

impl Native {
    /// The current level, if it is one.
    #[inline(always)]
    #[must_use]
    pub fn current() -> Option<Self> {
        let level = level::current();
        matches!(level, Level::Avx2 | Level::Avx512 | Level::Neon).then_some(Self(level))
    }

    /// The size of a vector.
    #[inline(always)]
    #[must_use]
    pub fn bytes(self) -> usize {
        self.0.bytes()
    }

    /// `MANY_REGISTERS` of its lanes.
    #[inline(always)]
    #[must_use]
    pub fn many_registers(self) -> bool {
        self.0 != Level::Avx2
    }

    #[inline(always)]
    fn run<R: Float, K: FusedKernel<R>>(self, kernel: K) {
        let _kernel = Adapter(kernel, PhantomData);
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
        // SAFETY: the level is one of these two, and the CPU was found to have it.
        unsafe {
            match self.0 {
                Level::Avx512 => avx512::run(_kernel),
                _ => avx2::run(_kernel),
            }
        }
        #[cfg(all(
            target_arch = "aarch64",
            target_feature = "neon",
            target_endian = "little"
        ))]
        super::run_baseline(_kernel);
    }
}

/// `f32` or `f64`.
pub trait Word: Sized {
    /// Runs `kernel` with vectors of this type.
    fn run_on(native: Native, kernel: impl FusedKernel<Self>);
}

impl Word for f32 {
    #[inline(always)]
    fn run_on(native: Native, kernel: impl FusedKernel<Self>) {
        native.run(kernel);
    }
}

impl Word for f64 {
    #[inline(always)]
    fn run_on(native: Native, kernel: impl FusedKernel<Self>) {
        native.run(kernel);
    }
}

/// Asks for the cache line at any address.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    super::prefetch_at(address.cast());
}
