//! Seeded inputs, made as bit patterns so that they reach what arithmetic seldom gives.

use crate::exact_data::Problem;
use crate::operations::Input;
use crate::support::{Item, Random, Word, items};

/// How many binades of finite numbers there are, those of the subnormals included.
pub fn binades<R: Word>() -> usize {
    2 * R::MAX_EXP as usize + R::P as usize - 3
}

/// The number in a binade, counted from the least, with as many low bits of `fraction` as fit.
pub fn in_binade<R: Word>(binade: usize, fraction: u64) -> R {
    let leading = binade.min(R::P as usize - 1);
    let exponent = ((binade - leading) as u64) << (R::P - 1);
    R::from_raw(exponent + (1 << leading) + (fraction & ((1 << leading) - 1)))
}

/// A binade, often one where something changes: among the subnormals, and there at the edge of a
/// 16-bit piece; at the top; at the edge of a bin; or near 1.
fn binade<R: Word>(random: &mut Random) -> usize {
    let (last, w) = (binades::<R>() - 1, R::W as usize);
    let edge = last - w * random.below(last / w + 1);
    let choices = [
        random.below(R::P as usize),
        16 * (1 + random.below(R::P as usize / 16)) - random.below(2),
        random.below(R::P as usize + 2 * w),
        last - random.below(w + 2),
        (edge + random.below(3)).saturating_sub(1).min(last),
        last - R::MAX_EXP as usize + random.below(2 * w) - w,
        random.below(last + 1),
    ];
    random.pick(&choices)
}

/// `n` words of one of several kinds.
fn words<R: Word>(random: &mut Random, n: usize) -> Vec<R> {
    let (top, kind) = (binade::<R>(random), random.below(8));
    if kind == 0 {
        return random.hard_words(n);
    }
    let spread = random.pick(&[1, 1, 3, R::W as usize, 4 * R::W as usize, top + 1]);
    let (patterned, signed) = (random.below(2) == 0, random.below(3) > 0);
    let word = |random: &mut Random, top: usize| {
        let fraction = if patterned {
            random.pattern()
        } else {
            random.next()
        };
        let word = in_binade::<R>(top.saturating_sub(random.below(spread)), fraction);
        if signed {
            random.pick(&[word, -word])
        } else {
            word
        }
    };
    let mut words: Vec<R> = (0..n)
        .map(|i| match kind {
            1..=3 => R::of(0.0),
            // Rising, so that the index keeps moving.
            4 => word(random, top.saturating_sub(5 * R::W as usize * (n - i) / n)),
            _ => word(random, top),
        })
        .collect();
    if n == 0 {
        return words;
    }
    match kind {
        // A few among zeros, or a few of any size among the rest.
        1..=3 => (0..=random.below(3)).for_each(|_| words[random.below(n)] = word(random, top)),
        5 => (0..=random.below(3)).for_each(|_| {
            let top = binade::<R>(random);
            words[random.below(n)] = word(random, top);
        }),
        // All but a few cancel.
        6 => {
            (0..(n / 2).saturating_sub(1)).for_each(|i| words[n - 1 - i] = -words[i]);
            random.shuffle(&mut words);
        }
        _ => {}
    }
    while random.below(12) == 0 {
        let infinity = R::of(f64::INFINITY).raw();
        let any = random.pattern();
        let choices = [infinity, infinity, infinity | 1, infinity | any, any, 0];
        let word = R::from_raw(random.pick(&choices));
        words[random.below(n)] = random.pick(&[word, -word]);
    }
    words
}

pub fn input<T: Item>(random: &mut Random) -> Input<T> {
    let any = 2 + random.below(T::MAX_FOLD - 1);
    let fold = random.pick(&[3, 3, 3, 3, 2, 4, 5, any]);
    if T::WORDS == 1 && random.below(16) == 0 {
        // A total on or near a tie of the final rounding.
        let is_dot = random.below(2) == 0;
        let Problem { x, y } = Problem::<T::Real>::hard(random, is_dot);
        let y = y.unwrap_or_else(|| vec![T::Real::of(1.0); x.len()]);
        let (x, y) = (items(&x), items(&y));
        return Input { fold, x, y };
    }
    // Mostly short, since the oracle is slow. The longest are several blocks.
    let longest = match random.below(100) {
        0 => 20_000,
        1..10 => 1200,
        10..30 => 12,
        _ => 160,
    };
    let n = random.below(longest / T::WORDS) * T::WORDS;
    let one = T::Real::MAX_EXP as u64 - 1;
    let x = words(random, n);
    let y = match random.below(4) {
        0 => words(random, n),
        1 => vec![T::Real::of(1.0); n],
        // Near 1, or most products would overflow or vanish.
        _ => (0..n)
            .map(|_| random.word(one - 2, one, T::Real::P - 1, None))
            .collect(),
    };
    let (x, y) = (items(&x), items(&y));
    Input { fold, x, y }
}
