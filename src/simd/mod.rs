//! Lane operations for each instruction set, and the choice among them at run time.
//!
//! Each set's vector type is private to its file, and leaves it only as the type argument of
//! [`Kernel::run`], after detection. So code that can name such a type runs on a CPU that has
//! the instructions, and the lane operations can be safe functions.

#![allow(unsafe_code)]

/// Applies the `f32` or the `f64` form of an intrinsic to vectors of `R`.
#[allow(unused_macros, reason = "targets with no SIMD back end")]
macro_rules! lanewise {
    (@select $single:expr, $double:expr) => {{
        // SAFETY: the vector type exists only where its instructions do, and the casts are
        // between registers of one size, for which all bits are valid.
        #[allow(clippy::missing_transmute_annotations, clippy::useless_transmute)]
        unsafe {
            use core::mem::transmute;
            match const { R::BITS } {
                32 => Self(transmute($single), PhantomData),
                _ => Self(transmute($double), PhantomData),
            }
        }
    }};
    ($single:expr, $double:expr; splat $x:expr) => {
        lanewise!(@select $single(f32::from_bits($x.bits() as u32)), $double($x.widen()))
    };
    ($single:expr, $double:expr; $($v:expr),+) => {
        lanewise!(@select $single($(transmute($v.0)),+), $double($(transmute($v.0)),+))
    };
}

/// Defines the methods that are one intrinsic each: `name(arguments): for f32, for f64;`.
#[allow(unused_macros, reason = "targets with no SIMD back end")]
macro_rules! intrinsics {
    ($($name:ident($($other:ident)?): $single:expr, $double:expr;)+) => {$(
        #[inline(always)]
        fn $name(self $(, $other: Self)?) -> Self {
            lanewise!($single, $double; self $(, $other)?)
        }
    )+};
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx2;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx512;
#[cfg(feature = "std")]
pub(crate) mod fused;
mod level;
#[cfg(all(
    target_arch = "aarch64",
    target_feature = "neon",
    target_endian = "little"
))]
mod neon;
pub mod overrides;
mod portable;
mod prefetch;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod sse2;

use core::slice;

use crate::float::{Arithmetic, Float};
use level::Level;
pub use level::simd_level;
pub(crate) use prefetch::{
    ALONG_BYTES, Pattern, STREAMED_BYTES, fetches_along, prefetch, prefetch_at, prefetch_far,
    prefetch_far_at,
};

/// No vector has more lanes than this.
pub(crate) const MAX_LANES: usize = 16;

/// A vector of an even number of floats, laid out in memory as an array of them.
///
/// An operation gives the same bits at every level, except for the sign and payload of a NaN that
/// arithmetic makes, and where its comment allows a choice. A caller must be right for every such
/// choice. `tests/vectors/lanes.rs` holds each level to these comments.
#[cfg_attr(
    not(feature = "std"),
    allow(dead_code, reason = "some are for `fused`")
)]
pub(crate) trait Lanes: Arithmetic {
    const LEN: usize = size_of::<Self>() / size_of::<Self::Lane>();
    /// Whether `load_partial` is a masked load, and so quick at any length.
    const MASKED_LOADS: bool = false;
    /// Whether `max_i16` and `all_i16_differ` are an instruction or two, and so worth using.
    const FAST_I16: bool = false;
    /// Whether there are 32 vector registers, and not 16.
    const MANY_REGISTERS: bool = false;
    /// Whether [`times_plus`](Self::times_plus) rounds only once.
    const FUSED: bool = false;

    /// The first `LEN` words. Panics if there are fewer.
    #[inline(always)]
    fn load(words: &[Self::Lane]) -> Self {
        assert!(words.len() >= Self::LEN);
        // SAFETY: the slice covers the vector, which is its lanes and nothing else.
        unsafe { words.as_ptr().cast::<Self>().read_unaligned() }
    }

    /// Overwrites the first `LEN` words. Panics if there are fewer.
    #[inline(always)]
    fn store(self, words: &mut [Self::Lane]) {
        assert!(words.len() >= Self::LEN);
        // SAFETY: as in `load`.
        unsafe { words.as_mut_ptr().cast::<Self>().write_unaligned(self) }
    }

    /// A running maximum of magnitudes: `self` is the maximum so far, with its sign bit clear.
    ///
    /// For `f32` it is exact. For `f64` it may be a little too large: its upper 32 bits are those
    /// of the larger magnitude, and its lower 32 are those of either operand, but never less than
    /// the larger's. So the maximum of any number of terms is at least the true one, and is in the
    /// same binade, even among the subnormals. Compare it by its bits, since Inf may become NaN.
    ///
    /// A NaN in `x` leaves any bits in its lane, so callers must find NaNs another way. Even after
    /// that, an Inf in `x` raises the lane's bits to those of Inf or above.
    fn max_abs(self, x: Self) -> Self;

    /// Adds the lanes' bit patterns as integers, wrapping.
    fn add_bits(self, other: Self) -> Self;

    /// Shifts each lane's bits down until the exponent field is lowest.
    fn shift_down(self) -> Self;

    /// Shifts each lane's lowest bits up into the exponent field.
    fn shift_up(self) -> Self;

    /// Whether every lane is less than its counterpart. A NaN is not.
    fn all_below(self, other: Self) -> bool;

    /// Whether every lane is +0 or −0.
    #[inline(always)]
    fn is_zero(self) -> bool {
        self.and(Self::splat_bits(Self::Lane::SIGN - 1))
            .all_below(Self::splat_bits(1))
    }

    /// Exchanges lane i with lane i ^ `distance`, a power of two below `LEN`.
    fn swap(self, distance: usize) -> Self;

    /// `self * factor + addend`, rounded once if [`FUSED`](Self::FUSED) and otherwise twice.
    #[inline(always)]
    fn times_plus(self, factor: Self, addend: Self) -> Self {
        self.times(factor).plus(addend)
    }

    /// `minuend - self * factor`, rounded as [`times_plus`](Self::times_plus) is.
    #[inline(always)]
    fn times_from(self, factor: Self, minuend: Self) -> Self {
        minuend.minus(self.times(factor))
    }

    /// The same lanes, in a register of their own. A loop that needs a sum both before and after an
    /// FMA then adds to it in place. Left to itself, the compiler makes two copies, not one.
    #[inline(always)]
    fn copied(self) -> Self {
        self
    }

    /// `self / divisor`.
    fn over(self, divisor: Self) -> Self {
        each_pair(self, divisor, |a, b| {
            // An `f64` has so many bits that a quotient of `f32` can be rounded twice.
            Self::Lane::narrow(a.widen() / b.widen())
        })
    }

    /// The square root.
    fn root(self) -> Self {
        each_pair(self, self, |a, _| Self::Lane::narrow(libm::sqrt(a.widen())))
    }

    /// The exclusive or of the bits.
    fn xor(self, other: Self) -> Self {
        each_pair(self, other, |a, b| {
            Self::Lane::with_bits(a.bits() ^ b.bits())
        })
    }

    /// All ones where either lane is NaN, and +0 elsewhere.
    fn unordered(self, other: Self) -> Self {
        each_pair(self, other, |a, b| {
            Self::Lane::with_bits(a.partial_cmp(&b).map_or(u64::MAX, |_| 0))
        })
    }

    /// [`Float::canonical`] of each lane.
    #[inline(always)]
    fn canonical_nans(self) -> Self {
        let change = self.xor(Self::splat(Self::Lane::nan()));
        self.xor(change.and(self.unordered(self)))
    }

    /// Within each 16 bytes, takes `bytes` (8, or the size of a lane) from each vector in turn:
    /// first from their lower halves, and then from their upper ones.
    fn interleave(self, other: Self, bytes: usize) -> [Self; 2] {
        let (from, size) = ([self.to_array(), other.to_array()], size_of::<Self::Lane>());
        let (piece, run) = (16 / size, bytes / size);
        [0, piece / 2].map(|half| {
            Self::load(&core::array::from_fn::<_, MAX_LANES, _>(|i| {
                let (start, turn) = (i - i % piece, i % piece / run);
                from[turn % 2][start + half + turn / 2 * run + i % run]
            }))
        })
    }

    /// The vector whose i-th 16 bytes are those at `piece(i)`.
    ///
    /// # Safety
    ///
    /// They must be readable.
    #[inline(always)]
    unsafe fn load_pieces(piece: impl Fn(usize) -> *const Self::Lane) -> Self {
        assert!(size_of::<Self>() == 16);
        // SAFETY: the caller's promise.
        unsafe { piece(0).cast::<Self>().read_unaligned() }
    }

    /// Runs a kernel with these lanes from inside another. Where registers are few it is a call, so
    /// that its loop has them all.
    #[inline(always)]
    fn run_apart<K: Kernel<Self::Lane>>(kernel: K) -> K::Output {
        kernel.run::<Self>()
    }

    /// The larger of each pair of 16-bit pieces, as signed integers.
    fn max_i16(self, other: Self) -> Self {
        let mut lanes = [Self::Lane::ZERO; MAX_LANES];
        for (lane, shift, a, b) in i16_pairs(self, other) {
            let piece = u64::from(a.max(b) as u16) << shift;
            lanes[lane] = Self::Lane::with_bits(lanes[lane].bits() | piece);
        }
        Self::load(&lanes)
    }

    /// Whether every 16-bit piece differs from its counterpart.
    fn all_i16_differ(self, other: Self) -> bool {
        i16_pairs(self, other).all(|(_, _, a, b)| a != b)
    }

    /// Up to `LEN` words, and +0 in the lanes past their end.
    #[inline(always)]
    fn load_partial(words: &[Self::Lane]) -> Self {
        let mut lanes = [Self::Lane::ZERO; MAX_LANES];
        let count = words.len().min(Self::LEN);
        lanes[..count].copy_from_slice(&words[..count]);
        Self::load(&lanes)
    }

    /// Overwrites up to `LEN` words.
    #[inline(always)]
    fn store_partial(self, words: &mut [Self::Lane]) {
        let count = words.len().min(Self::LEN);
        words[..count].copy_from_slice(&self.to_array()[..count]);
    }

    /// The lanes of all the vectors.
    #[inline(always)]
    fn flatten(vectors: &mut [Self]) -> &mut [Self::Lane] {
        // SAFETY: a vector is its lanes and nothing else, and is aligned at least as they are.
        unsafe { slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), vectors.len() * Self::LEN) }
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    fn to_array(self) -> [Self::Lane; MAX_LANES] {
        let mut lanes = [Self::Lane::ZERO; MAX_LANES];
        self.store(&mut lanes);
        lanes
    }

    /// `even` in the even lanes and `odd` in the odd ones.
    #[inline(always)]
    fn alternate(even: Self::Lane, odd: Self::Lane) -> Self {
        Self::load([[even, odd]; MAX_LANES / 2].as_flattened())
    }
}

fn each_pair<V: Lanes>(a: V, b: V, op: impl Fn(V::Lane, V::Lane) -> V::Lane) -> V {
    let (a, b) = (a.to_array(), b.to_array());
    V::load(&core::array::from_fn::<_, MAX_LANES, _>(|i| op(a[i], b[i])))
}

/// The lane, the shift, and the values in `a` and `b`, of each 16-bit piece.
fn i16_pairs<V: Lanes>(a: V, b: V) -> impl Iterator<Item = (usize, usize, i16, i16)> {
    let (a, b, pieces) = (a.to_array(), b.to_array(), size_of::<V::Lane>() / 2);
    (0..V::LEN * pieces).map(move |i| {
        let (lane, shift) = (i / pieces, i % pieces * 16);
        let piece = |x: V::Lane| (x.bits() >> shift) as i16;
        (lane, shift, piece(a[lane]), piece(b[lane]))
    })
}

/// Work that is written once for all lanes.
///
/// `run`, and everything that it calls with vectors, must be `#[inline(always)]`, closures
/// included: only code inlined into an instruction set's entry is compiled for that set.
pub(crate) trait Kernel<R: Float> {
    type Output;

    fn run<V: Lanes<Lane = R>>(self) -> Self::Output;
}

/// The level that was current once, for work whose layout in memory depends on the lanes.
#[derive(Clone, Copy)]
pub(crate) struct Isa(Level);

impl Isa {
    #[inline(always)]
    pub(crate) fn current() -> Self {
        Self(level::current())
    }

    /// The number of lanes that [`run`](Self::run) gives a kernel.
    #[inline(always)]
    pub(crate) fn lanes<R: Float>(self) -> usize {
        self.0.bytes() / size_of::<R>()
    }

    #[inline(always)]
    pub(crate) fn run<R: Float, K: Kernel<R>>(self, kernel: K) -> K::Output {
        match self.0 {
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            // SAFETY: the level is one that the CPU was found to have.
            Level::Avx512 => unsafe { avx512::run(kernel) },
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            // SAFETY: as above.
            Level::Avx2 => unsafe { avx2::run(kernel) },
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            Level::Sse2 | Level::Neon => run_baseline(kernel),
            _ => run_portable(kernel),
        }
    }

    /// Runs a kernel that only speeds up a case of another, at the levels that the target's usual
    /// CPUs have. Copies for the lesser levels would slow every build and help almost no one.
    #[inline(always)]
    pub(crate) fn try_run<R: Float, K: Kernel<R>>(self, kernel: K) -> Option<K::Output> {
        match self.0 {
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            // SAFETY: the level is one that the CPU was found to have.
            Level::Avx512 => Some(unsafe { avx512::run(kernel) }),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            // SAFETY: as above.
            Level::Avx2 => Some(unsafe { avx2::run(kernel) }),
            Level::Neon if cfg!(target_arch = "aarch64") => Some(run_baseline(kernel)),
            _ if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) => None,
            _ => Some(run_baseline(kernel)),
        }
    }
}

/// Runs `kernel` with the vectors of the current level.
#[inline(always)]
pub(crate) fn dispatch<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    Isa::current().run(kernel)
}

/// Runs plain loops, which the compiler widens to the vectors of the current level. The closure
/// must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn widened<O>(work: impl FnOnce() -> O) -> O {
    struct Plain<F>(F);

    impl<O, F: FnOnce() -> O> Kernel<f64> for Plain<F> {
        type Output = O;

        #[inline(always)]
        fn run<V: Lanes<Lane = f64>>(self) -> O {
            self.0()
        }
    }

    dispatch(Plain(work))
}

/// As [`dispatch`], but with 256 bits at most. This is for updating a few words at a time: a
/// masked load waits for earlier stores anywhere in its vector, even under the mask.
#[inline(always)]
pub(crate) fn dispatch_narrow<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    match level::current() {
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
        // SAFETY: both levels were found to have AVX2 and FMA.
        Level::Avx512 | Level::Avx2 => unsafe { avx2::run(kernel) },
        Level::Scalar => run_portable(kernel),
        _ => run_baseline(kernel),
    }
}

/// Runs `kernel` inline, with the vectors that every CPU of the target has. This is for work so
/// short that a dispatch would cost more than wider vectors save.
#[inline(always)]
pub(crate) fn baseline<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    return sse2::run(kernel);
    #[cfg(all(
        target_arch = "aarch64",
        target_feature = "neon",
        target_endian = "little"
    ))]
    return neon::run(kernel);
    #[allow(unreachable_code, reason = "targets with a SIMD back end")]
    portable::run(kernel)
}

#[inline(never)]
fn run_baseline<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    baseline(kernel)
}

#[inline(never)]
fn run_portable<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    portable::run(kernel)
}
