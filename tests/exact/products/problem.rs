//! Matrix products that are hard to round, their true results, and the ways to compute them.

use num_bigint::BigInt;
use reproblas::__overrides::{Method, Split};
use reproblas::exact::{Multiply, Number};
use reproblas::{Complex, Sparse, SparseIndex};

use crate::support::layouts::{LAYOUTS, Laid, conj, nan};
use crate::support::oracle::{TINY, exact, exact_dot, nearest, rounded_dot};
use crate::support::{self, Item, Random, Word, bits, forced, items};

/// The four types, as elements of correctly rounded products.
pub trait Element: Item + Number {}

impl Element for f32 {}
impl Element for f64 {}
impl Element for Complex<f32> {}
impl Element for Complex<f64> {}

pub type Part<T> = <T as reproblas::Scalar>::Real;

/// A·B with row-major operands, and any old output.
#[derive(Clone, Debug)]
pub struct Product<T> {
    /// m, k and n.
    pub shape: [usize; 3],
    pub a: Vec<T>,
    pub b: Vec<T>,
    /// With 1 or −1, the product is added to `old` with that sign. With 0 it replaces it.
    pub sign: i8,
    pub old: Vec<T>,
    /// Whether A is sparse, with no entries for its zeros.
    pub is_sparse: bool,
}

impl<T: Element> Product<T> {
    pub fn new([m, k, n]: [usize; 3], a: Vec<T>, b: Vec<T>) -> Self {
        assert_eq!((a.len(), b.len()), (m * k, k * n));
        Self {
            shape: [m, k, n],
            a,
            b,
            sign: 0,
            old: vec![nan(); m * n],
            is_sparse: false,
        }
    }

    fn is_stored(&self, a: T) -> bool {
        !self.is_sparse || a != T::default()
    }

    /// The factors of the terms of each word of the result, one word after another.
    fn terms(&self) -> impl Iterator<Item = Vec<(f64, f64)>> {
        let widened =
            |x: &[T]| -> Vec<f64> { support::words(x).into_iter().map(Word::to_f64).collect() };
        let ([m, k, n], a, b, old) = (
            self.shape,
            widened(&self.a),
            widened(&self.b),
            widened(&self.old),
        );
        (0..m * n * T::WORDS).map(move |word| {
            let (i, j, part) = (word / T::WORDS / n, word / T::WORDS % n, word % T::WORDS);
            let (sign, mut pairs) = (if self.sign < 0 { -1.0 } else { 1.0 }, Vec::new());
            for l in (0..k).filter(|l| self.is_stored(self.a[i * k + l])) {
                let (a, b) = (&a[(i * k + l) * T::WORDS..], &b[(l * n + j) * T::WORDS..]);
                pairs.push((sign * a[0], b[part]));
                if T::WORDS == 2 {
                    pairs.push((sign * a[1], if part == 0 { -b[1] } else { b[0] }));
                }
            }
            pairs.extend((self.sign != 0).then_some((old[word], 1.0)));
            pairs
        })
    }

    /// The bits of the true result.
    pub fn expected(&self) -> Vec<u64> {
        self.terms()
            .map(|pairs| rounded_dot::<Part<T>>(&pairs).raw())
            .collect()
    }

    /// The bits that the crate gives, by a random choice of layouts, index types and order.
    pub fn found(&self, random: &mut Random, split: Split) -> Vec<u64> {
        let multiply = match self.sign {
            0 => Multiply::new(),
            1 => Multiply::new().add_to_output(),
            _ => Multiply::new().subtract_from_output(),
        };
        #[cfg(feature = "rayon")]
        let multiply = multiply.parallel(split != Split::Auto);
        let ([m, k, n], layouts) = (self.shape, T::WORDS * LAYOUTS);
        // The two dense layouts have the most code of their own.
        let mut layout = |count| [random.below(2), random.below(count)][random.below(2)];
        let a = Laid::new(&self.a, [m, k], layout(layouts));
        let b = Laid::new(&self.b, [k, n], layout(layouts));
        let mut c = Laid::new(&self.old, [m, n], layout(LAYOUTS));
        forced(split, Method::Auto, || {
            match (self.is_sparse, random.below(4)) {
                (false, _) => multiply.gemm(&a.view(), &b.view(), &mut c.view_mut()),
                (true, 0) => self.sparse::<i32, i32>(random, |a| {
                    multiply.gemm(&a, &b.view(), &mut c.view_mut())
                }),
                (true, 1) => self.sparse::<usize, u32>(random, |a| {
                    multiply.gemm(&a, &b.view(), &mut c.view_mut())
                }),
                (true, 2) => self.sparse::<u32, i64>(random, |a| {
                    multiply.gemm(&a, &b.view(), &mut c.view_mut())
                }),
                (true, _) => self.sparse::<isize, u64>(random, |a| {
                    multiply.gemm(&a, &b.view(), &mut c.view_mut())
                }),
            }
        });
        bits(&c.into_items())
    }

    /// Lends A in compressed rows or columns, shuffled, with some entries split in two, and with
    /// entries that must not be read at both ends.
    fn sparse<P, I>(&self, random: &mut Random, take: impl FnOnce(Sparse<'_, T>))
    where
        P: SparseIndex + TryFrom<usize, Error: std::fmt::Debug>,
        I: SparseIndex + TryFrom<usize, Error: std::fmt::Debug>,
    {
        let ([m, k, _], form) = (self.shape, random.below(4));
        let (by_rows, is_adjoint) = (form < 2, form == 3 && T::WORDS == 2);
        let (lines, len) = if by_rows { (m, k) } else { (k, m) };
        let mut entries = vec![(len, nan()); random.below(2)];
        let mut pointers = vec![entries.len()];
        let is_finite = |x: &[T]| support::words(x).iter().all(|x| x.to_f64().is_finite());
        let may_repeat = is_finite(&self.b) && random.below(2) == 0;
        for line in 0..lines {
            for index in 0..len {
                let a = self.a[if by_rows {
                    line * k + index
                } else {
                    index * k + line
                }];
                if self.is_stored(a) {
                    entries.push((index, if is_adjoint { conj(a) } else { a }));
                }
                if may_repeat && random.below(40) == 0 {
                    let extra: Part<T> = Word::of(random.below(9) as f64 / 7.0);
                    entries.extend([extra, -extra].map(|x| (index, T::from_words(&[x, x]))));
                }
            }
            random.shuffle(&mut entries[pointers[line]..]);
            pointers.push(entries.len());
        }
        entries.extend(vec![(len, nan()); random.below(2)]);
        let pointers: Vec<P> = pointers
            .into_iter()
            .map(|at| at.try_into().unwrap())
            .collect();
        let indices: Vec<I> = entries
            .iter()
            .map(|entry| entry.0.try_into().unwrap())
            .collect();
        let values: Vec<T> = entries.iter().map(|entry| entry.1).collect();
        take(match (by_rows, is_adjoint) {
            (true, _) => Sparse::csr(m, k, &pointers, &indices, &values).unwrap(),
            (false, false) => Sparse::csc(m, k, &pointers, &indices, &values).unwrap(),
            (false, true) => Sparse::csr(k, m, &pointers, &indices, &values)
                .unwrap()
                .adjoint(),
        });
    }

    /// Operands of many ranges and patterns, whose results are then left alone, cancelled, or put
    /// on or near a tie.
    pub fn hard(random: &mut Random, shape: [usize; 3], is_sparse: bool) -> Self {
        let [m, k, n] = shape;
        let (a, b) = (operand::<T>(random, m, k), operand::<T>(random, n, k));
        let b = (0..k * n).map(|at| b[at % n * k + at / n]).collect();
        let mut product = Self {
            is_sparse,
            ..Self::new(shape, a, b)
        };
        if random.below(5) == 0 {
            product.unbalance(random);
        }
        match random.below(6) {
            0 => product.cancel(random),
            1 | 2 => product.steer(random),
            _ => {}
        }
        if random.below(3) == 0 {
            // Either any old output, or one that leaves only the product's rounding error.
            let rounded: Vec<_> = product.expected().into_iter().map(Word::from_raw).collect();
            product.old = [items(&rounded), operand(random, m, n)][random.below(2)].clone();
            product.sign = random.pick(&[1, -1, -1]);
        }
        product
    }

    /// Scales the columns of A up as the rows of B go down.
    fn unbalance(&mut self, random: &mut Random) {
        let ([m, k, n], most) = (
            self.shape,
            random.pick(&[20, 100, 800]) * <Part<T>>::MAX_EXP as usize / 1024 + 9,
        );
        let times = |x: &mut T, shift| {
            let scaled = |word: Part<T>| Word::of(word.to_f64() * 2f64.powi(shift));
            *x = T::from_words(&Vec::from_iter(x.to_words().into_iter().map(scaled)));
        };
        for l in 0..k {
            let shift = random.below(2 * most) as i32 - most as i32;
            (0..m).for_each(|i| times(&mut self.a[i * k + l], shift));
            (0..n).for_each(|j| times(&mut self.b[l * n + j], -shift));
        }
    }

    /// Makes the last terms of every output the negatives of the first, but for a few between.
    pub fn cancel(&mut self, random: &mut Random) {
        let [m, k, n] = self.shape;
        for l in 0..(k / 2).saturating_sub(random.below(2)) {
            for i in 0..m {
                let negated: Vec<_> = self.a[i * k + l]
                    .to_words()
                    .into_iter()
                    .map(|x| -x)
                    .collect();
                self.a[i * k + k - 1 - l] = T::from_words(&negated);
            }
            self.b.copy_within(l * n..(l + 1) * n, (k - 1 - l) * n);
        }
    }

    /// Spends the last terms of each row on bringing one of its outputs on or near a tie.
    fn steer(&mut self, random: &mut Random) {
        let ([m, k, n], real) = (self.shape, |x| T::from_words(&[x, Word::of(0.0)]));
        let free = k - (k / 2).min(8);
        self.b[free * n..].fill(real(Word::of(1.0)));
        (0..m).for_each(|i| self.a[i * k + free..(i + 1) * k].fill(T::default()));
        let terms: Vec<_> = self.terms().step_by(T::WORDS).collect();
        for i in (0..m).filter(|_| n > 0) {
            let pairs = &terms[i * n + random.below(n)];
            if pairs.iter().any(|(x, y)| !x.is_finite() || !y.is_finite()) {
                continue;
            }
            let total = exact_dot(pairs.iter().copied());
            let (precision, one) = (<Part<T>>::P as i32, BigInt::from(1));
            let half = (total.bits() as i32 - precision)
                .max(TINY + 3 - <Part<T>>::MAX_EXP - precision)
                - 1;
            let depth = random.pick(&[8, 50, 50, 130, 300]);
            let nudge = BigInt::from(random.below(3) as i32 - 1)
                << (half - random.below(depth) as i32).max(0);
            let mut gap = ((&total >> half) | &one) * (one << half) + nudge - total;
            for l in free..k {
                let step: Part<T> = nearest(&gap);
                if step.to_f64().is_finite() {
                    gap -= exact(step);
                    self.a[i * k + l] = real(step);
                }
            }
        }
    }
}

/// `lines` runs of `len` elements, of one of many kinds.
fn operand<T: Element>(random: &mut Random, lines: usize, len: usize) -> Vec<T> {
    let (precision, top) = (<Part<T>>::P, 2 * <Part<T>>::MAX_EXP as usize - 2);
    let (len, one) = (len * T::WORDS, top / 2);
    // Products begin to underflow at a quarter of the range, and to overflow at three quarters.
    let centres = [
        one,
        one,
        one,
        one,
        one,
        top / 4 + random.below(90),
        top * 3 / 4 - random.below(90),
        random.below(60),
        top - random.below(9),
    ];
    let (centre, spread) = (
        random.pick(&centres),
        random.pick(&[0, 3, 3, 3, 20, 45, 100, 400]),
    );
    let fraction = random.pick(&[
        0,
        2,
        precision / 2 - 4,
        precision - 12,
        precision - 1,
        precision - 1,
    ]);
    let (sign, by_line) = (
        random.pick(&[None, None, Some(0)]),
        random.pick(&[1, 1, 1, 9, top / 3]),
    );
    let (pattern, all_ones) = (
        random.below(10),
        u64::from(random.below(8) == 0) * ((1 << fraction) - 1),
    );
    let mut words: Vec<Part<T>> = Vec::new();
    for line in 0..lines {
        let high = centre.saturating_sub(random.below(by_line));
        let stored = random.pick(&[0, 1, 1, 2, 3, 5, 9, 30, len]);
        for at in 0..len {
            let is_zero = match pattern {
                0 => at / T::WORDS < line,
                1 => at / T::WORDS / 3 != line / 3,
                2 => (at / T::WORDS + line) % 2 == 0,
                3 => random.below(len) >= 4,
                4 => at / T::WORDS >= stored,
                _ => false,
            };
            let word: Part<T> = random.word(
                high.saturating_sub(spread) as u64,
                high as u64,
                fraction,
                sign,
            );
            words.push(Word::from_raw(if is_zero {
                0
            } else {
                word.raw() | all_ones << (precision - 1 - fraction)
            }));
        }
    }
    if random.below(12) == 0 {
        words = random.hard_words(lines * len);
    }
    while !words.is_empty() && random.below(6) == 0 {
        let (at, any) = (
            random.below(words.len()),
            random.word(0, top as u64, precision - 1, None),
        );
        let specials = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -0.0].map(Word::of);
        words[at] = [any, random.pick(&specials)][random.below(2)];
    }
    items(&words)
}
