//! Each lane operation against its contract in `src/simd`, on raw bit patterns.
//!
//! The lanes are private, so this program compiles their source as modules of its own.

use std::array;

use crate::float::Float;
use crate::simd::overrides::Overrides;
use crate::simd::{Isa, Kernel, Lanes, MAX_LANES, dispatch};
use crate::support::{Random, each_level};

type Bits = [u64; MAX_LANES];

/// The operations whose results are vectors, in the order that [`Apply`] gives them.
const NAMES: [&str; 31] = [
    "plus",
    "minus",
    "times",
    "plus_fused",
    "minus_fused",
    "times_plus",
    "times_from",
    "over",
    "root",
    "xor",
    "unordered",
    "canonical_nans",
    "interleave lanes, lower",
    "interleave lanes, upper",
    "interleave 8, lower",
    "interleave 8, upper",
    "load_pieces",
    "and",
    "or",
    "add_bits",
    "shift_down",
    "shift_up",
    "max_i16",
    "splat",
    "alternate",
    "load_partial",
    "store_partial",
    "swap 1",
    "swap 2",
    "swap 4",
    "swap 8",
];

/// Those before this one are arithmetic, whose NaNs may have any sign and payload.
const FIRST_BITWISE: usize = 9;

#[derive(Clone, Copy, Debug)]
struct Apply {
    operands: [Bits; 3],
    /// The words of a partial load or store.
    count: usize,
}

struct Results {
    len: usize,
    fused: bool,
    vectors: [Bits; NAMES.len()],
    all_below: bool,
    /// Of a, and of its signs alone.
    is_zero: [bool; 2],
    all_i16_differ: bool,
    /// The running maximum from +0, after each operand.
    maxima: [Bits; 3],
    /// The maximum of the first maximum and that of the other two operands.
    merged_maxima: Bits,
}

impl<R: Float> Kernel<R> for Apply {
    type Output = Results;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> Results {
        let words = self.operands.map(|bits| bits.map(R::with_bits));
        let (a, b, c) = (V::load(&words[0]), V::load(&words[1]), V::load(&words[2]));
        let (zero, one) = (V::splat(R::ZERO), V::splat(std::hint::black_box(R::ONE)));
        let mut stored = words[1];
        a.store_partial(&mut stored[..self.count]);
        assert!((V::LEN..MAX_LANES).all(|i| stored[i].bits() == words[1][i].bits()));
        let vectors = [
            a.plus(b),
            a.minus(b),
            a.times(b),
            a.plus_fused(b, one),
            a.minus_fused(b, one),
            a.times_plus(b, c),
            a.times_from(b, c),
            a.over(b),
            a.root(),
            a.xor(b),
            a.unordered(b),
            a.canonical_nans(),
            a.interleave(b, size_of::<R>())[0],
            a.interleave(b, size_of::<R>())[1],
            a.interleave(b, 8)[0],
            a.interleave(b, 8)[1],
            // SAFETY: no piece starts after word 3, and none has more than 4 words.
            #[expect(unsafe_code)]
            unsafe {
                V::load_pieces(|piece| words[piece % 3][piece..].as_ptr())
            },
            a.and(b),
            a.or(b),
            a.add_bits(b),
            a.shift_down(),
            a.shift_up(),
            a.max_i16(b),
            V::splat(words[0][0]),
            V::alternate(words[0][0], words[1][0]),
            V::load_partial(&words[0][..self.count]),
            V::load(&stored),
            a.swap(1),
            if V::LEN > 2 { a.swap(2) } else { zero },
            if V::LEN > 4 { a.swap(4) } else { zero },
            if V::LEN > 8 { a.swap(8) } else { zero },
        ];
        let first = zero.max_abs(a);
        let maxima = [first, first.max_abs(b), first.max_abs(b).max_abs(c)];
        let bits = |v: V| v.to_array().map(R::bits);
        Results {
            len: V::LEN,
            fused: V::FUSED,
            vectors: vectors.map(bits),
            all_below: a.all_below(b),
            is_zero: [a, a.and(V::splat_bits(R::SIGN))].map(V::is_zero),
            all_i16_differ: a.all_i16_differ(b),
            maxima: maxima.map(bits),
            merged_maxima: bits(first.max_abs(zero.max_abs(b).max_abs(c))),
        }
    }
}

fn is_nan<R: Float>(bits: u64) -> bool {
    bits & !R::SIGN > R::EXPONENT
}

fn pieces<R: Float>(bits: u64) -> impl DoubleEndedIterator<Item = i16> + ExactSizeIterator {
    (0..R::BITS / 16).map(move |i| (bits >> (16 * i)) as i16)
}

/// What lane `i` of each of [`NAMES`] must be.
fn expected<R: Float>(apply: &Apply, found: &Results, i: usize) -> [u64; NAMES.len()] {
    let [all_a, all_b, _] = &apply.operands;
    let bits @ [a, b, _] = apply.operands.map(|bits| bits[i]);
    let [x, y, z] = bits.map(R::with_bits);
    let times_plus = |x: R| match (found.fused, R::BITS) {
        (false, _) => x * y + z,
        (true, 32) => {
            R::narrow(libm::fmaf(x.widen() as f32, y.widen() as f32, z.widen() as f32).into())
        }
        (true, _) => R::narrow(libm::fma(x.widen(), y.widen(), z.widen())),
    };
    let larger = pieces::<R>(a).zip(pieces::<R>(b)).map(|(a, b)| a.max(b));
    let swapped = |distance| {
        if distance < found.len {
            all_a[i ^ distance]
        } else {
            0
        }
    };
    let (piece, place) = (i * size_of::<R>() / 16, i % (16 / size_of::<R>()));
    // For `f32`, each place's word and operand. For `f64`, the word that both operands give.
    let interleaved = |words: [usize; 4], operands: [usize; 4], double: usize| match R::BITS {
        32 => apply.operands[operands[place]][i - place + words[place]],
        _ => apply.operands[place][i - place + double],
    };
    let all = u64::MAX >> (64 - R::BITS);
    [
        (x + y).bits(),
        (x - y).bits(),
        (x * y).bits(),
        (x + y).bits(),
        (x - y).bits(),
        times_plus(x).bits(),
        times_plus(-x).bits(),
        match R::BITS {
            32 => (f32::from_bits(a as u32) / f32::from_bits(b as u32)).bits(),
            _ => (x.widen() / y.widen()).bits(),
        },
        match R::BITS {
            32 => libm::sqrtf(f32::from_bits(a as u32)).bits(),
            _ => libm::sqrt(x.widen()).bits(),
        },
        a ^ b,
        all * u64::from(is_nan::<R>(a) || is_nan::<R>(b)),
        if is_nan::<R>(a) { R::nan().bits() } else { a },
        interleaved([0, 0, 1, 1], [0, 1, 0, 1], 0),
        interleaved([2, 2, 3, 3], [0, 1, 0, 1], 1),
        interleaved([0, 1, 0, 1], [0, 0, 1, 1], 0),
        interleaved([2, 3, 2, 3], [0, 0, 1, 1], 1),
        apply.operands[piece % 3][piece + place],
        a & b,
        a | b,
        a.wrapping_add(b) & all,
        a >> (R::PRECISION - 1),
        a << (R::PRECISION - 1) & all,
        larger.rfold(0, |high, piece| high << 16 | u64::from(piece as u16)),
        all_a[0],
        [all_a[0], all_b[0]][i % 2],
        if i < apply.count { a } else { 0 },
        if i < apply.count { a } else { b },
        swapped(1),
        swapped(2),
        swapped(4),
        swapped(8),
    ]
}

/// Whether `found` is allowed as the running maximum of `terms`.
fn is_maximum<R: Float>(found: u64, terms: &[u64]) -> bool {
    let magnitudes = || terms.iter().map(|bits| bits & !R::SIGN);
    if terms.iter().any(|&bits| is_nan::<R>(bits)) {
        return magnitudes().next_back() != Some(R::EXPONENT) || found >= R::EXPONENT;
    }
    let (largest, low_bits) = (magnitudes().max().unwrap(), R::BITS - 32);
    found >= largest
        && found >> low_bits == largest >> low_bits
        && magnitudes().any(|bits| bits as u32 == found as u32)
}

/// A word with the edges of signed and unsigned integers in it, often subnormal, Inf or NaN.
fn word<R: Float>(random: &mut Random) -> u64 {
    let bits = random.pattern() >> (64 - R::BITS);
    let choices = [
        bits,
        bits,
        random.next() >> (64 - R::BITS),
        bits >> random.below(R::BITS as usize),
        bits & !R::EXPONENT | R::ONE.bits(),
        bits & R::SIGN | R::EXPONENT,
        bits & R::SIGN,
    ];
    random.pick(&choices)
}

fn operands<R: Float>(random: &mut Random) -> [Bits; 3] {
    let mut operands @ [a, _, _] = [(); 3].map(|()| array::from_fn(|_| word::<R>(random)));
    // Operands that agree in their upper bits, cancel, or are all in order but for one lane.
    let (kind, odd) = (random.below(4), random.below(MAX_LANES));
    for i in 0..MAX_LANES {
        let (x, y) = (R::with_bits(a[i]), R::with_bits(operands[1][i]));
        match kind {
            0 => operands[1][i] = a[i] ^ y.bits() >> random.below(R::BITS as usize),
            1 => operands[2][i] = (-(x * y)).bits(),
            2 if i != odd => {
                [operands[0][i], operands[1][i]] =
                    [(-R::ONE).bits() | 0x0001_0001_0001 & R::FRACTION, 0]
            }
            _ => {}
        }
    }
    operands
}

fn check<R: Float>(level: &str) {
    let (mut random, mut answers) = (Random(u64::from(R::BITS)), [[0; 2]; 2]);
    for _ in 0..4000 {
        let apply = Apply {
            operands: operands::<R>(&mut random),
            count: random.below(MAX_LANES + 1),
        };
        let found = dispatch::<R, _>(apply);
        assert_eq!(found.len, Isa::current().lanes::<R>());
        for i in 0..found.len {
            let terms = apply.operands.map(|bits| bits[i]);
            let expected = expected::<R>(&apply, &found, i);
            for (op, name) in NAMES.iter().enumerate() {
                let (found, expected) = (found.vectors[op][i], expected[op]);
                let both_nan = op < FIRST_BITWISE && is_nan::<R>(found) && is_nan::<R>(expected);
                assert!(
                    found == expected || both_nan,
                    "{name} of {terms:x?} at {level} is {found:x}, not {expected:x}"
                );
            }
            for (count, maximum) in (1..).zip(found.maxima) {
                let (found, terms) = (maximum[i], &terms[..count]);
                assert!(
                    is_maximum::<R>(found, terms),
                    "max_abs of {terms:x?} at {level} is {found:x}"
                );
            }
            assert!(
                terms.into_iter().any(is_nan::<R>)
                    || is_maximum::<R>(found.merged_maxima[i], &terms),
                "max_abs of maxima of {terms:x?} at {level}"
            );
        }
        let pairs = || (0..found.len).map(|i| (apply.operands[0][i], apply.operands[1][i]));
        let below = pairs().all(|(a, b)| R::with_bits(a) < R::with_bits(b));
        let differ = pairs().all(|(a, b)| pieces::<R>(a).zip(pieces::<R>(b)).all(|(a, b)| a != b));
        assert_eq!(
            [found.all_below, found.all_i16_differ],
            [below, differ],
            "{apply:x?} at {level}"
        );
        let is_zero = pairs().all(|(a, _)| a & !R::SIGN == 0);
        assert_eq!(found.is_zero, [is_zero, true], "{apply:x?} at {level}");
        answers[0][usize::from(below)] += 1;
        answers[1][usize::from(differ)] += 1;
    }
    assert!(
        answers.as_flattened().iter().all(|&count| count > 100),
        "{answers:?}"
    );
}

#[test]
fn every_lane_operation_keeps_its_contract() {
    each_level(|level| {
        #[cfg(not(feature = "std"))]
        use crate::support::WithoutStd;

        // This copy of the lanes has overrides of its own.
        Overrides::current().capped_at(level).run(|| {
            assert_eq!(crate::simd::simd_level(), level);
            check::<f32>(level);
            check::<f64>(level);
        });
    });
}
