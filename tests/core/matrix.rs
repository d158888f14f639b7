//! Matrix products and row sums against level-1 reductions, state for state.

use proptest::prelude::*;
use reproblas::__overrides::{Method, Split};
use reproblas::raw::{self, Fold};
use reproblas::{Blas, Complex};

use crate::seeded;
use crate::support::layouts::{LAYOUTS, Laid, scaled};
use crate::support::{Item, METHODS, Random, Word, bits, each_level, forced, items};

#[derive(Clone, Copy, Debug)]
enum Data {
    Ordinary,
    /// Each row and column has a scale of its own, so that neighbouring outputs' indices differ.
    BadlyScaled,
    /// Magnitudes rise along the inner dimension, so that the indices keep moving.
    Rising,
    /// Mostly zeros, so that the operands' maxima say little about the terms.
    Sparse,
    /// All just below the limit of a bin, which wears out the primaries fastest.
    Wearing,
    Hard,
    Exceptional,
    /// `Wearing`, in the top bin.
    WearingAtTop,
    /// Each row is ordinary up to some point, and has a scale of its own from there. Most scales
    /// are near the top bin, and some rows cancel there.
    Huge,
    /// `Huge`, with some Infs of one sign and a few of the other, and fewer NaNs.
    Infinite,
}

use Data::*;
const DATA: [Data; 7] = [
    Ordinary,
    BadlyScaled,
    Rising,
    Sparse,
    Wearing,
    Hard,
    Exceptional,
];

/// `count` vectors of `k` elements, one after another. The `second` factor may be of another kind.
fn vectors<T: Item>(
    random: &mut Random,
    data: Data,
    count: usize,
    k: usize,
    second: bool,
) -> Vec<T> {
    let (one, w) = (T::Real::MAX_EXP as usize - 1, T::Real::W as usize);
    let len = k * T::WORDS;
    let mut words = Vec::new();
    for _ in 0..count {
        if let (Hard, false) = (data, second) {
            words.extend(random.hard_words::<T::Real>(len));
            continue;
        }
        if let (Huge | Infinite, false) = (data, second) {
            words.extend(extreme_row::<T::Real>(
                random,
                len,
                matches!(data, Infinite),
            ));
            continue;
        }
        let own = one / 2 + random.below(one);
        for p in 0..len {
            let exponent = match data {
                BadlyScaled => own,
                Rising => one - 2 * w + 3 * w * p / len,
                Sparse => one - 2 * w + random.below(4 * w),
                _ => one,
            } as u64;
            let word: T::Real = random.word(exponent - 2, exponent, T::Real::P - 1, None);
            let limit = 2f64.powi(T::Real::MAX_EXP % w as i32);
            words.push(match data {
                Sparse if random.below(4) > 0 => T::Real::of(0.0),
                Wearing | WearingAtTop if second => T::Real::of(1.0),
                WearingAtTop => T::Real::from_raw(T::Real::of(f64::INFINITY).raw() - 1 - random.below(999) as u64)
                    // The second half brings the total back into range.
                    * T::Real::of(if 2 * p < len { 1.0 } else { -1.0 }),
                Huge | Infinite => T::Real::of(1.0),
                Wearing => {
                    T::Real::from_raw(T::Real::of(limit).raw() - 1 - random.below(999) as u64)
                }
                Hard => T::Real::of([1.0, -1.0, 0.5][random.below(3)]),
                Exceptional if random.below(3 * len) == 0 => {
                    T::Real::of([f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0][random.below(4)])
                }
                _ => word,
            });
        }
    }
    items(&words)
}

fn extreme_row<R: Word>(random: &mut Random, len: usize, infinite: bool) -> Vec<R> {
    let (top, w) = (2 * R::MAX_EXP as u64 - 2, u64::from(R::W));
    let low = random.pick(&[top / 2, top / 2, top - 4 * w, 2]);
    let high = random.pick(&[top, top - w + 1, top - w, top - 2 * w, top - 3 * w, low]);
    let mut row: Vec<R> = (0..len)
        .map(|_| random.word(low - 2, low, R::P - 1, None))
        .collect();
    let start = random.below(len) * random.below(2);
    let cancels = random.below(2) == 0;
    for p in (start..len - 1).step_by(3) {
        row[p] = random.word(high - 2, high, R::P - 1, None);
        if cancels {
            row[p + 1] = -row[p];
        }
    }
    let inf = random.pick(&[f64::INFINITY, f64::NEG_INFINITY]);
    for _ in 0..random.below(3) * usize::from(infinite) {
        row[random.below(len)] = R::of(random.pick(&[inf, inf, inf, inf, -inf, f64::NAN]));
    }
    row
}

struct Problem<T: Item> {
    shape: [usize; 3],
    fold: Fold<T>,
    alpha: T,
    beta: T,
    /// The rows of A, the columns of B, and the rows of C.
    a: Vec<T>,
    b: Vec<T>,
    c: Vec<T>,
    label: String,
    random: Random,
}

impl<T: Item> Problem<T> {
    fn new(shape @ [m, n, k]: [usize; 3], data: Data, seed: u64) -> Self {
        let mut random = Random(seed);
        let fold = [3, 3, 3, 3, 2, 4, 5, T::MAX_FOLD]
            [random.below(if m * n * k < 20_000 { 8 } else { 6 })];
        let [zero, one] = [0.0, 1.0].map(|re| T::from_words(&[T::Real::of(re), T::Real::of(0.0)]));
        let other = vectors(&mut random, Ordinary, 1, 1, false)[0];
        Self {
            shape,
            fold: Fold::new(fold).unwrap(),
            alpha: if matches!(data, Wearing | WearingAtTop | Huge) {
                one
            } else {
                [one, other][random.below(2)]
            },
            beta: [zero, one, other][random.below(3)],
            a: vectors(&mut random, data, m, k, false),
            b: vectors(&mut random, data, n, k, true),
            c: vectors(&mut random, data, m, n, false),
            label: format!(
                "{} {shape:?} {data:?} fold {fold} seed {seed}",
                std::any::type_name::<T>()
            ),
            random,
        }
    }

    /// The states and the values of the first `n` columns, by rows, from level-1 dots.
    fn by_dots(&self, a: &[T], b: &[T], n: usize) -> (Vec<u64>, Vec<u64>) {
        let [m, _, k] = self.shape;
        let mut states = self.old_states(m * n);
        let mut values = Vec::new();
        for (at, state) in states.chunks_mut(self.fold.words()).enumerate() {
            raw::add_dot(
                self.fold,
                state,
                &a[at / n * k..][..k],
                &b[at % n * k..][..k],
            );
            values.push(raw::convert(self.fold, state));
        }
        (bits(&states), bits(&values))
    }

    /// States that hold β·c.
    fn old_states(&self, count: usize) -> Vec<T::Real> {
        let mut states = vec![T::Real::default(); count * self.fold.words()];
        for (state, &c) in states.chunks_mut(self.fold.words()).zip(&self.c) {
            if self.beta != T::default() {
                raw::add(self.fold, state, scaled(self.beta, c));
            }
        }
        states
    }

    fn check(mut self, split: Split, methods: &[Method]) {
        let ([m, n, k], fold, alpha, beta) = (self.shape, self.fold, self.alpha, self.beta);
        let times_alpha = |x: &[T]| x.iter().map(|&x| scaled(alpha, x)).collect::<Vec<T>>();
        let blas = Blas::<T>::with_fold(fold.get()).unwrap();
        let sums: Vec<T> = (0..m).map(|i| blas.sum(&self.a[i * k..][..k])).collect();
        let gemm = self.by_dots(&times_alpha(&self.a), &self.b, n);
        let x = &self.b[..k * n.min(1)];
        let gemv = (n > 0).then(|| self.by_dots(&self.a, &times_alpha(x), 1));
        #[cfg(feature = "rayon")]
        let blas = blas.parallel(split != Split::Auto);

        // The plain layouts have most of the special paths.
        let layouts = [0; 3].map(|_| {
            let among = [2, 2 * LAYOUTS][self.random.below(2)];
            self.random.below(among)
        });
        let (a, b) = (
            Laid::new(&self.a, [m, k], layouts[0]),
            Laid::new(&self.b, [n, k], layouts[1]),
        );
        let (a, b) = (a.view(), b.view().t());
        let old = self.old_states(m * n);
        let check = |level, method| {
            let at = format!(
                "{}, layouts {layouts:?}, {split:?}, {method:?} at {level}",
                self.label
            );
            let mut c = Laid::new(&self.c, [m, n], layouts[2] % LAYOUTS);
            blas.gemm(alpha, &a, &b, beta, &mut c.view_mut());
            assert!(bits(&c.into_items()) == gemm.1, "gemm, {at}");

            let mut y = vec![alpha; m];
            blas.row_sums(&a, &mut y);
            assert!(bits(&y) == bits(&sums), "row_sums, {at}");

            let mut states = old.clone();
            raw::add_gemm(fold, alpha, &a, &b, &mut states, n as isize, 1);
            assert!(bits(&states) == gemm.0, "add_gemm, {at}");

            if let Some(gemv) = &gemv {
                y.copy_from_slice(&self.c[..m]);
                blas.gemv(alpha, &a, x, beta, &mut y);
                assert!(bits(&y) == gemv.1, "gemv, {at}");

                let mut states = old[..m * fold.words()].to_vec();
                raw::add_gemv(fold, alpha, &a, x, &mut states, 1);
                assert!(bits(&states) == gemv.0, "add_gemv, {at}");
            }
        };
        for &method in methods {
            forced(split, method, || each_level(|level| check(level, method)));
        }
    }
}

fn check(ty: usize, shape: [usize; 3], data: Data, seed: u64, split: Split, methods: &[Method]) {
    match ty % 4 {
        0 => Problem::<f32>::new(shape, data, seed).check(split, methods),
        1 => Problem::<f64>::new(shape, data, seed).check(split, methods),
        2 => Problem::<Complex<f32>>::new(shape, data, seed).check(split, methods),
        _ => Problem::<Complex<f64>>::new(shape, data, seed).check(split, methods),
    }
}

/// Lengths next to a power of two up to 2^`most`, where tiles and blocks end.
fn near_an_edge(most: u32) -> impl Strategy<Value = usize> {
    (0..=most, 0..3usize).prop_map(|(power, step)| (1 << power) + step - 1)
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn small_products_match_dots(
        ty in 0..4usize,
        shape in (near_an_edge(6), near_an_edge(4), near_an_edge(7)),
        data in prop::sample::select(&DATA[..]),
        seed: u64,
    ) {
        check(ty, shape.into(), data, seed, Split::Auto, &METHODS);
    }
}

#[test]
fn long_inner_dimensions_pass_the_endurance() {
    let lengths = [255, 257, 511, 512, 513, 1025, 2047, 2048, 2049, 4500];
    for (seed, k) in lengths.into_iter().enumerate() {
        for ty in 0..4 {
            let (seed, other) = (4 * seed + ty, DATA[(seed + ty) % DATA.len()]);
            check(
                ty,
                [16, 4, k],
                Wearing,
                seed as u64,
                Split::Auto,
                &METHODS[1..],
            );
            check(
                ty,
                [17, 5, k],
                other,
                seed as u64,
                Split::Auto,
                &METHODS[1..],
            );
        }
    }
}

/// Such lanes share a tile with ordinary ones, and begin in its first panel or in a later one.
#[test]
fn tiles_hold_inf_and_the_top_bin() {
    let shapes = [
        [33, 5, 2],
        [19, 4, 40],
        [70, 2, 9],
        [600, 1, 30],
        [17, 4, 1100],
    ];
    for seed in 0..120 {
        let (shape, data) = (shapes[seed % 5], [Huge, Infinite][seed / 20 % 2]);
        check(
            seed,
            shape,
            data,
            seed as u64,
            Split::Auto,
            &[Method::Panels],
        );
    }
    for seed in 0..8 {
        check(
            seed,
            [16, 4, 4500],
            WearingAtTop,
            seed as u64,
            Split::Auto,
            &[Method::Panels],
        );
    }
}

#[test]
fn large_outputs_span_several_blocks() {
    let shapes = [
        [33, 513, 18],
        [513, 33, 3],
        [33, 513, 3],
        [5500, 1, 17],
        [2731, 3, 9],
        [3, 2, 40_000],
        [19, 1, 20_000],
    ];
    for (seed, shape) in shapes.into_iter().enumerate() {
        for ty in 0..4 {
            check(
                ty,
                shape,
                DATA[(seed + 2 * ty) % DATA.len()],
                (4 * seed + ty) as u64,
                Split::Auto,
                &[Method::Dots, Method::Panels],
            );
        }
    }
    // Several blocks of rows, each with several passes.
    check(
        3,
        [48, 513, 260],
        BadlyScaled,
        1,
        Split::Auto,
        &[Method::Panels],
    );
}

#[cfg(feature = "rayon")]
#[test]
fn threads_change_no_bits() {
    let shapes = [
        [70, 9, 33],
        [3, 41, 20],
        [5, 3, 700],
        [1, 1, 1000],
        [300, 1, 2],
        [2, 1, 1],
        [4, 3, 0],
    ];
    for threads in [2, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| {
            for (seed, shape) in shapes.into_iter().enumerate() {
                for ty in 0..4 {
                    let data = DATA[(seed + ty + threads) % DATA.len()];
                    for split in [Split::Outputs, Split::Terms] {
                        check(ty, shape, data, (4 * seed + ty) as u64, split, &METHODS);
                    }
                }
            }
        });
    }
}

/// With nothing forced, and so with the pieces that real inputs get.
#[cfg(feature = "rayon")]
#[test]
fn threads_change_no_bits_of_a_large_product() {
    use reproblas::{Matrix, MatrixMut};

    let data = vectors::<f64>(&mut Random(1), Sparse, 1, 1 << 20, false);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    for [m, n, k] in [[500, 70, 300], [9, 2000, 500], [7, 6, 140_000]] {
        let (a, b) = (
            Matrix::col_major(&data, m, k),
            Matrix::row_major(&data, k, n),
        );
        let [serial, shared] = [false, true].map(|parallel| {
            let (blas, mut c) = (
                Blas::with_fold(3).unwrap().parallel(parallel),
                vec![0.0; m * n],
            );
            pool.install(|| blas.gemm(1.0, &a, &b, 0.0, &mut MatrixMut::col_major(&mut c, m, n)));
            bits(&c)
        });
        assert!(serial == shared, "{m}×{k} by {k}×{n}");
    }
}
