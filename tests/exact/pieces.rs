//! Results of many pieces, sections that are read in place, and the buffered accumulator.

use reproblas::exact::__engine::{Format, exact_outputs, offers};
use reproblas::exact::{Accumulator, Pieces, Reduce};
use reproblas::{Exact, NdView};

use crate::data::values;
use crate::properties::seeds;
use crate::support::rational::{Dyadic, Total, decode};
use crate::support::{Random, each_level};

fn bits(results: &[f64]) -> Vec<u64> {
    results.iter().map(|x| x.to_bits()).collect()
}

/// The square root of a sum, rounded once.
fn root(total: &Total) -> u64 {
    let root = match total.special {
        0.0 if total.finite.sign() >= 0.0 => {
            return (total.finite).round_quotient(&Dyadic::from(1.0), true, Format::F64);
        }
        f64::INFINITY => f64::INFINITY,
        _ => f64::NAN,
    };
    root.to_bits()
}

/// Rows of `len` elements, with a halo of NaNs that no piece may read.
struct Tile<T> {
    cells: Vec<T>,
    shape: [usize; 2],
    halo: usize,
}

impl<T: Copy> Tile<T> {
    fn new(inside: &[T], shape: [usize; 2], halo: usize, outside: T) -> Self {
        let mut cells = vec![outside; halo + shape[0] * (shape[1] + halo)];
        for (i, &x) in inside.iter().enumerate() {
            cells[halo + i + i / shape[1] * halo] = x;
        }
        Self { cells, shape, halo }
    }

    fn view(&self) -> NdView<'_, T> {
        let strides = [self.shape[1] + self.halo, 1];
        NdView::strided(&self.cells[self.halo..], &self.shape, &strides)
    }
}

#[test]
fn every_formula_is_correctly_rounded_however_it_is_cut() {
    let (mut exact, mut all) = (0, 0);
    for seed in seeds(150) {
        let random = &mut Random(seed);
        let (rows, len) = (random.pick(&[0, 1, 5, 30]), random.pick(&[1, 3, 17, 70]));
        let x = values(random, Format::F64, rows * len);
        let y = values(random, Format::F32, rows * len);
        let singles = Vec::from_iter(y.iter().map(|&y| y as f32));
        let kept = Vec::from_iter(x.iter().map(|_| random.below(4) > 0));
        let roots = [(); 7].map(|()| random.below(3) == 0);
        let terms = |term: fn(f64, f64, bool) -> (f64, f64)| {
            Total::of((0..x.len()).map(|i| term(x[i], y[i], kept[i])))
        };
        let totals = [
            terms(|x, _, _| (x, 1.0)),
            terms(|x, _, kept| (if kept { x.abs() } else { 0.0 }, 1.0)),
            terms(|x, y, _| (x, y)),
            terms(|_, y, _| (y, y)),
            terms(|x, y, kept| if kept { (x * y, x * y) } else { (0.0, 0.0) }),
            terms(|x, y, _| (x, y)),
            Total::default(),
        ];
        let round = |k: usize| match roots[k] {
            true => root(&totals[k]),
            false => totals[k].round(Format::F64),
        };
        let expected = Vec::from_iter((0..7).map(round));

        let shape = [rows, len];
        let tiles = (
            Tile::new(&x, shape, 2, f64::NAN),
            Tile::new(&singles, shape, 1, f32::NAN),
            Tile::new(&kept, shape, 0, true),
        );
        let (row, column) = (random.below(rows + 1), random.below(len + 1));
        let cuts = [
            (0..row, 0..len),
            (row..rows, 0..column),
            (row..rows, column..len),
        ];
        let masks = (cuts.clone()).map(|(i, j)| tiles.2.view().slice(0, i).slice(1, j));
        each_level(|level| {
            let mut whole = Pieces::with_roots(&roots);
            for ((i, j), mask) in cuts.iter().zip(&masks) {
                let x = || tiles.0.view().slice(0, i.clone()).slice(1, j.clone());
                let y = || tiles.1.view().slice(0, i.clone()).slice(1, j.clone());
                let mut pieces = Pieces::with_roots(&roots);
                pieces.add_sum(0, x());
                pieces.add_asum(1, Reduce::from(x()).mask(mask));
                pieces.add_dot(2, x(), y());
                pieces.add_squares(3, y());
                pieces.add_scaled_squares(4, Reduce::from(x()).mask(mask), y());
                whole = whole.merge(pieces);
            }
            let (half, mut sum) = (x.len() / 2, Exact::ZERO);
            sum.add_dot(&x[..half], &y[..half]);
            whole.add_accumulator(5, sum);
            whole.add_dot(5, &x[half..], &y[half..]);

            let before = exact_outputs();
            assert_eq!(bits(&whole.results()), expected, "seed {seed}, {level}");
            (exact, all) = (exact + exact_outputs() - before, all + 7);
            let (read_again, _) = offers(|| whole.results());
            assert_eq!(bits(&read_again), expected, "seed {seed}, {level}, exactly");
        });
    }
    assert!(0 < exact && exact < all / 2, "{exact} of {all}");
}

/// Every length up to a few chunks of the widest vectors, and those at which a block is one row.
#[test]
fn sections_have_the_bits_of_their_elements() {
    for (seed, len) in seeds(200).zip((1..=70).chain([255, 256, 680, 681, 1360, 1361, 2720, 2721]))
    {
        let random = &mut Random(seed);
        let shape = [random.pick(&[2, 3, 9000 / len]).max(70 / len + 1), len];
        for format in [Format::F64, Format::F32] {
            let [x, y] = [(); 2].map(|()| values(random, format, shape[0] * len));
            let pairs = || x.iter().copied().zip(y.iter().copied());
            let totals = [
                Total::of(pairs().map(|(x, _)| (x, 1.0))),
                Total::of(pairs()),
            ];
            let expected = totals.map(|total| total.round(Format::F64));
            let [a, b] = [(&x, 1), (&y, 3)].map(|(x, halo)| Tile::new(x, shape, halo, f64::NAN));
            let [c, d] = [&a, &b].map(|tile| Tile {
                cells: tile.cells.iter().map(|&x| x as f32).collect(),
                shape,
                halo: tile.halo,
            });
            each_level(|level| {
                let (a, b, c, d) = (a.view(), b.view(), c.view(), d.view());
                let (double, single) = (Reduce::of(&a), Reduce::of(&c).to::<f64>());
                let found = match format {
                    Format::F64 => [double.sum(), double.dot(&b)],
                    _ => [single.sum(), single.dot(&d)],
                };
                assert_eq!(
                    bits(&found),
                    expected,
                    "{shape:?} of {format:?}, seed {seed}, {level}"
                );
            });
        }
    }
}

/// A residual that decays from a hot spot: a row's products span a thousand binades.
#[test]
fn a_solvers_terms_need_no_exact_pass() {
    let cell = |at: usize| {
        let distance = (at / 250).abs_diff(90) + (at % 250).abs_diff(30);
        (at as f64).sin() * 0.5f64.powi(2 * distance as i32)
    };
    let cells = Vec::from_iter((0..250 * 250).map(cell));
    let expected = Total::of(cells.iter().map(|&x| (x, x))).round(Format::F64);
    let tile = Tile::new(&cells, [250, 250], 2, f64::NAN);
    each_level(|level| {
        let (mut pieces, before) = (Pieces::new(1), exact_outputs());
        for (i, j) in [(0, 0), (0, 125), (125, 0), (125, 125)] {
            pieces.add_squares(0, tile.view().slice(0, i..i + 125).slice(1, j..j + 125));
        }
        assert_eq!(bits(&pieces.results()), [expected], "{level}");
        assert_eq!(exact_outputs(), before, "{level}");
    });
}

#[test]
#[should_panic(expected = "a piece is for result 2, but there are 2 results, counted from 0")]
fn a_piece_for_no_result_panics() {
    let mut pieces = Pieces::new(2);
    pieces.add_sum(2, &[1.0]);
    let _ = pieces.results();
}

#[test]
#[should_panic(expected = "differ in their number of results")]
fn unlike_pieces_do_not_merge() {
    let _ = Pieces::new(2).merge(Pieces::new(3)).results();
}

#[test]
fn an_accumulator_keeps_every_bit_of_any_mix_of_terms_and_products() {
    for seed in seeds(400) {
        let random = &mut Random(seed);
        let len = random.pick(&[0, 7, 8, 33, 64, 65, 128, 129, 600]);
        let [x, y] = [(); 2].map(|()| values(random, Format::F64, len));
        // Runs of each kind, of every length that the buffer treats differently.
        let (run, start) = (random.pick(&[1, 32, 33, 200, 1000, 1000]), random.below(2));
        let is_product = |i: usize| i / run % 2 == start;
        let total = Total::of((0..len).map(|i| (x[i], if is_product(i) { y[i] } else { 1.0 })));
        let cut = random.pick(&[len, len / 3]);
        each_level(|level| {
            let (mut parts, mut unbuffered) = ([Accumulator::ZERO; 2], Exact::ZERO);
            for i in 0..len {
                let part = &mut parts[usize::from(i >= cut)];
                if is_product(i) {
                    part.add_product(x[i], y[i]);
                    unbuffered.add_dot(&[x[i]], &[y[i]]);
                } else {
                    *part += x[i];
                    unbuffered += x[i];
                }
            }
            let [mut sum, other] = parts;
            sum += &other;
            assert_eq!(
                sum.total().as_words(),
                unbuffered.as_words(),
                "seed {seed}, {level}"
            );
            assert_eq!(
                sum.value().to_bits(),
                total.round(Format::F64),
                "seed {seed}, {level}"
            );
        });
    }
}

/// One term in a buffer of ones, at each distance below them, down past where products underflow.
#[test]
fn an_accumulator_keeps_a_small_term_among_large_ones() {
    let odd = decode(Format::F64, 1f64.to_bits() + 1);
    each_level(|level| {
        for power in (0..120).chain((120..1070).step_by(25)) {
            let small = odd * 0.5f64.powi(power / 2) * 0.5f64.powi(power - power / 2);
            let (mut terms, mut products, mut expected) =
                (Accumulator::ZERO, Accumulator::ZERO, Exact::ZERO);
            for i in 0..64 {
                let x = if i == 20 { small } else { odd };
                terms += x;
                products.add_product(x, x);
                expected.add_dot(&[x, x], &[1.0, x]);
            }
            let found = terms.total() + products.total();
            assert_eq!(found.as_words(), expected.as_words(), "2^-{power}, {level}");
        }
    });
}
