//! Moving statistics, against prefix sums of big rationals.

use std::ops::Range;

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Request, Statistic, Windows, exact_outputs};
use reproblas::exact::{Reduce, Window};

use crate::data::{Array, values};
use crate::memory::measured;
use crate::properties::seeds;
use crate::support::rational::{Dyadic, FORMATS, Formula, from_ne_bytes};
use crate::support::{Random, each_level};

/// The lengths of a tile, and of a window that leaves a core out of its span.
const TILE: usize = 4096;
const LONG: usize = TILE + 1024;

/// The totals of the elements before each place in a line.
#[derive(Clone, Default)]
pub struct Prefix {
    sums: [Dyadic; 2],
    squares: Dyadic,
    count: usize,
    /// How many are +Inf and −Inf, in each part.
    infinities: [[usize; 2]; 2],
}

pub fn prefixes<'a>(line: impl Iterator<Item = &'a [f64]>) -> Vec<Prefix> {
    let mut all = vec![Prefix::default()];
    for element in line {
        let mut next = all[all.len() - 1].clone();
        if !element.iter().any(|x| x.is_nan()) {
            next.count += 1;
            for (part, &x) in element.iter().enumerate() {
                if x.is_infinite() {
                    next.infinities[part][usize::from(x < 0.0)] += 1;
                } else {
                    next.sums[part] = &next.sums[part] + &x.into();
                    next.squares = &next.squares + &(&Dyadic::from(x) * &x.into());
                }
            }
        }
        all.push(next);
    }
    all
}

/// One part of a window's result.
pub fn formula(
    statistic: Statistic,
    [start, end]: [&Prefix; 2],
    min_count: usize,
    part: usize,
) -> Formula {
    let count = end.count - start.count;
    let (n, nan) = (Dyadic::from(count as f64), Formula::Special(f64::NAN));
    let sum = |part: usize| &end.sums[part] - &start.sums[part];
    let has = |sign: usize| end.infinities[part][sign] > start.infinities[part][sign];
    match statistic {
        _ if count < min_count || (count == 0 && statistic != Statistic::Sum) => nan,
        Statistic::Variance(ddof) | Statistic::Std(ddof) => {
            if count as f64 <= ddof || start.infinities != end.infinities {
                return nan;
            }
            let squared = &(&sum(0) * &sum(0)) + &(&sum(1) * &sum(1));
            let spread = &(&n * &(&end.squares - &start.squares)) - &squared;
            let divisor = &n * &(&n - &ddof.into());
            Formula::Quotient(spread, divisor, statistic == Statistic::Std(ddof))
        }
        _ if has(0) && has(1) => nan,
        _ if has(0) => Formula::Special(f64::INFINITY),
        _ if has(1) => Formula::Special(f64::NEG_INFINITY),
        Statistic::Mean => Formula::Quotient(sum(part), n, false),
        _ => Formula::Quotient(sum(part), 1.0.into(), false),
    }
}

/// Kinds of data that users have, each of which troubles some method.
const KINDS: [&str; 11] = [
    "noise",
    "prices",
    "steps",
    "rain",
    "offset",
    "spikes",
    "gaps",
    "singles",
    "counts",
    "smooth",
    "infinities",
];

fn ordinary(random: &mut Random, kind: &str, len: usize) -> Vec<f64> {
    let (mut held, stretch) = (0.0, random.pick(&[7, 100, 5000]));
    let next = |i: usize| {
        let z = (random.next() as i64) as f64 * 0.5f64.powi(63);
        if i.is_multiple_of(stretch) {
            held = z;
        }
        let rarely = |x: f64| if (z * 1e6) as i32 % 500 == 0 { x } else { z };
        match kind {
            "prices" => (1e4 + 100.0 * held + 2.0 * z).round() / 100.0,
            "steps" => held,
            "rain" => ((z - 0.8) * 100.0).round().max(0.0) / 10.0,
            "offset" => 3e9 + z,
            "spikes" => rarely(1e17),
            "gaps" if held > 0.5 || z > 0.8 => f64::NAN,
            "singles" => f64::from(288.0 + z as f32),
            "counts" => (z * 50.0).round(),
            "smooth" => (i as f64 * 1e-4).cos(),
            "infinities" => rarely(f64::INFINITY * held),
            _ => z,
        }
    };
    (0..len).map(next).collect()
}

/// Stretches of any of those, and of data from the whole range of a format.
pub fn any_data(random: &mut Random, format: Format, len: usize) -> Vec<f64> {
    let mut x = Vec::new();
    while x.len() < len {
        let (some, kind) = (1 + random.below(len), random.pick(&KINDS));
        let count = random.pick(&[len, len, some, 1 + some / 50]);
        // The quick passes stop at these sizes.
        let edge = 2f64.powi(random.pick(&[0, 0, 0, 0, -190, -200, 399, -740, -750, 899]));
        match format == Format::F64 && random.below(3) > 0 {
            true => x.extend(ordinary(random, kind, count).iter().map(|x| x * edge)),
            false => x.extend(values(random, format, count)),
        }
    }
    x.truncate(len);
    x
}

pub fn any_statistic(random: &mut Random) -> Statistic {
    let ddof = random.pick(&[0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.5, -2.0, 0.1]);
    random.pick(&[
        Statistic::Sum,
        Statistic::Mean,
        Statistic::Variance(ddof),
        Statistic::Std(ddof),
    ])
}

/// Bounds that move in small steps and in leaps.
fn any_bounds(random: &mut Random, len: usize) -> [Vec<u64>; 2] {
    let count = random.pick(&[len, len, len / 100 + 1, 3]);
    let [a, b] = [(); 2].map(|()| {
        let (grain, end) = (random.pick(&[1, 1, 40, 2500]), random.pick(&[len, len / 3]));
        let mut all =
            Vec::from_iter((0..count).map(|_| (random.below(end + 1) / grain * grain) as u64));
        all.sort_unstable();
        all
    });
    [u64::min, u64::max].map(|pick| a.iter().zip(&b).map(|(&a, &b)| pick(a, b)).collect())
}

fn check(seed: u64, [lines, len]: [usize; 2], widths: &[usize]) {
    let random = &mut Random(seed);
    let format = random.pick(&[[Format::F64; 4], [Format::F64; 4], FORMATS]);
    let (format, parts) = (random.pick(&format), random.pick(&[1, 1, 1, 2]));
    let (to, statistic) = (random.pick(&FORMATS), any_statistic(random));
    let (to, mut values) = (random.pick(&[format, format, format, to]), Vec::new());
    let planes = [(); 2].map(|()| any_data(random, format, lines * len));
    (0..lines * len).for_each(|i| values.extend(planes[..parts].iter().map(|plane| plane[i])));
    let array = Array {
        shape: vec![lines, len],
        format,
        parts,
        values,
    };
    let (width, [starts, ends]) = (random.pick(widths) as i64, any_bounds(random, len));
    let start = random.pick(&[1 - width, 1 - width, -width / 2, 2]);
    let (windows, ranges): (_, Vec<Range<usize>>) = if random.below(4) == 0 {
        let ranges = starts
            .iter()
            .zip(&ends)
            .map(|(&a, &b)| a as usize..b as usize);
        let (starts, ends) = (&starts[..], Some(&ends[..]));
        (Windows::Listed { starts, ends }, ranges.collect())
    } else {
        let (end, count) = (start + width, len);
        let at = |i: i64| i.clamp(0, len as i64) as usize;
        let ranges = (0..len as i64).map(|i| at(i + start)..at(i + end));
        (Windows::Sliding { start, end, count }, ranges.collect())
    };
    let min_count = random.pick(&[0, 1, 1, 2, width as usize]);
    let is_linear = matches!(statistic, Statistic::Sum | Statistic::Mean);
    let mut expected = Vec::new();
    for line in 0..lines {
        let before = prefixes((0..len).map(|i| array.element(line * len + i)));
        for range in &ranges {
            let ends = [&before[range.start], &before[range.end]];
            let results = 0..if is_linear { parts } else { 1 };
            expected
                .extend(results.map(|part| formula(statistic, ends, min_count, part).round(to)));
        }
    }
    let laid = array.lay_out(random, &array.shape);
    let request = Request::new(array.numbers(&laid));
    each_level(|level| {
        let mut out = vec![0xa5; expected.len() * to.size()];
        let along = (1, windows, min_count as u64);
        request.moving(statistic, along, to, &mut out).unwrap();
        let found = from_ne_bytes(&out, to.size());
        if let Some(i) = (0..found.len()).find(|&i| found[i] != expected[i]) {
            panic!(
                "{statistic:?} of {lines}×{len} {format:?}, seed {seed}, {level}: result {i} is {:x}, not {:x}",
                found[i], expected[i]
            );
        }
    });
}

#[test]
fn short_lines() {
    for seed in seeds(400) {
        let random = &mut Random(!seed);
        let len = random.pick(&[1, 2, 5, 31, 32, 33, 100, 300]);
        let lines = random.pick(&[1, 1, 1, 3, 3, 7, 1 + TILE / len]);
        check(seed, [lines, len], &[1, 2, 2, 2, 3, 4, 8, 30, 1000]);
    }
}

#[test]
fn across_tiles_and_with_cores() {
    let widths = [
        2,
        2,
        4,
        30,
        1000,
        LONG - 1,
        LONG,
        LONG + 1,
        LONG + 700,
        1 << 30,
    ];
    for seed in seeds(48) {
        let len = Random(!seed).pick(&[TILE, TILE + 1, 3 * TILE + 5, 3 * TILE]);
        check(seed, [1 + seed as usize % 5 / 4, len], &widths);
    }
}

#[test]
fn ordinary_data_seldom_needs_the_exact_pass() {
    for (seed, kind) in (0..3).flat_map(|seed| KINDS.map(|kind| (seed, kind))) {
        let x = ordinary(&mut Random(seed), kind, 4 * TILE);
        let singles = Vec::from_iter(x.iter().map(|&x| x as f32));
        for len in [2, 3, 4, 30, 1000, 6000] {
            let (window, before) = (Window::trailing(len).min_count(1), exact_outputs());
            let (x, singles) = (Reduce::of(&x), Reduce::of(&singles));
            let (x, singles) = (x.moving(0, &window), singles.moving(0, &window));
            let _ = [x.sum(), x.mean(), x.var(0), x.std(0), x.std(1)];
            let _ = [singles.mean(), singles.var(0), singles.std(0)];
            let exact = exact_outputs() - before;
            assert!(
                exact < 8 * 4 * TILE as u64 / 100,
                "{exact} of {kind}, {len}, seed {seed}"
            );
        }
    }
}

#[test]
fn the_exact_pass_slides() {
    // Every output needs it, and adding up each window would take 2·10^10 steps.
    let (x, window) = (vec![1e305; 200_000], Window::trailing(1 << 30).min_count(1));
    let before = exact_outputs();
    assert_eq!(Reduce::of(&x).moving(0, &window).mean(), x);
    assert_eq!(exact_outputs() - before, 200_000);
}

#[test]
fn working_memory_does_not_grow_with_the_window() {
    let x = ordinary(&mut Random(1), "gaps", 300_000);
    for len in [30, 100_000, usize::MAX] {
        let window = Window::centred(len).min_count(1);
        let working = |x: &[f64]| measured(|| Reduce::of(x).moving(0, &window).std(0)).2;
        let [all, few] = [&x[..], &x[..10]].map(working);
        assert!(all < 2 << 20 && few < 1 << 14, "{all} and {few} for {len}");
    }
}

#[test]
fn windows_and_masks() {
    let bits = [1.0f32, 2.0, 4.0, 8.0, 16.0];
    let sums = |window: Window| Reduce::of(&bits).moving(0, &window.min_count(1)).sum();
    assert_eq!(sums(Window::trailing(2)), [1.0, 3.0, 6.0, 12.0, 24.0]);
    assert_eq!(sums(Window::centred(4)), [3.0, 7.0, 15.0, 30.0, 28.0]);
    let times = [i64::MIN, -1, 0, 0, 2];
    let [trailing, centred] = [
        Window::trailing_by(&times, 2),
        Window::centred_by(&times, 4),
    ];
    assert_eq!(sums(trailing.unwrap()), [1.0, 2.0, 6.0, 14.0, 16.0]);
    assert_eq!(sums(centred.unwrap()), [1.0, 14.0, 30.0, 30.0, 16.0]);
    // The difference of the second and the third rounds to 1, but is less.
    let close = Window::trailing_by(&[-1e-30f32, 1e-30, 1.0, 2.0, 2.5], 1.0);
    assert_eq!(sums(close.unwrap()), [1.0, 3.0, 6.0, 8.0, 24.0]);
    let (columns, pairs) = (
        NdView::strided(&bits, &[3, 2], &[1, 2]),
        Window::trailing(2),
    );
    let masked = Reduce::of(&columns)
        .mask(&[[false], [true], [true]])
        .to::<f64>();
    let means = masked.moving(0, &pairs).mean();
    assert!(means[..4].iter().all(|x| x.is_nan()) && means[4..] == [3.0, 12.0]);
}

#[test]
fn coordinates_must_be_sorted_and_finite() {
    for (by, position) in [([0.0, 2.0, 1.0], 2), ([f64::NAN, 0.0, 1.0], 0)] {
        let message = Window::trailing_by(&by, 1.0).unwrap_err().to_string();
        assert!(
            message.contains(&format!("element {position}")),
            "{message}"
        );
    }
}

#[test]
#[should_panic = "at least 1 element"]
fn a_window_of_nothing() {
    let _ = Window::trailing(0);
}

#[test]
#[should_panic = "above 0"]
fn a_negative_width() {
    let _ = Window::centred_by(&[1, 2], -1);
}

#[test]
#[should_panic = "`by` has 2 elements, but the axis has 3"]
fn too_few_coordinates() {
    let window = Window::trailing_by(&[1, 2], 1).unwrap();
    let _ = Reduce::of(&[1.0; 3]).moving(0, &window).sum();
}
