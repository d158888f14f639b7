//! Every reduction of vectors and of arrays.

use reproblas::exact::{self, Moments, Number, Precision, Reduce, Sums, Window};
use reproblas::raw::{self, Fold, Operation};
use reproblas::{__binding, Binned, Blas, Complex, Exact, SumSquares};

use crate::array::{Array, Layout};
use crate::support::{Item, Random, Word};
use crate::{Results, Run, check, each_case, thresholds, with_any_type};

/// No threshold is longer.
pub const LONGEST: usize = 1 << 20;

/// Where there are more, `Sums` and `Moments` would take most of the test's time.
const MOST_ENTRIES: usize = 1 << 13;

/// Two operands of one shape: the first in this layout, and the second in any.
fn operands<T: Item>(shape: &[usize], layout: Layout, random: &mut Random) -> [Array<T>; 2] {
    let any = random.pick(&Layout::ALL);
    [layout, random.pick(&[layout, any])].map(|layout| Array::of_numbers(shape, layout, random))
}

fn binned_vectors<T: Item>(len: usize, layout: Layout, threads: usize, random: &mut Random) {
    let [x, y] = operands::<T>(&[len], layout, random);
    let blas = Blas::<T>::with_fold(random.pick(&[2, 3, 3, 3, 4, 6])).unwrap();
    let case = format!(
        "{blas:?} of {len}, {layout:?}, {}",
        std::any::type_name::<T>()
    );
    check(&case, threads, |run| {
        let (x, y, mut results) = (&x.vector(run), &y.vector(run), Results::default());
        let blas = blas.parallel(run == Run::LaidOutOnThreads);
        results.push("sum", &[blas.sum(x)]);
        results.push("asum", &[blas.asum(x)]);
        results.push("nrm2", &[blas.nrm2(x)]);
        results.push("dot", &[blas.dot(x, y)]);
        results.push("dotc", &[blas.dotc(x, y)]);
        let (mut sums, mut sizes) = ([Binned::<T>::ZERO; 3], Binned::<T::Real>::ZERO);
        let mut squares = SumSquares::<T::Real>::ZERO;
        if run == Run::LaidOutOnThreads {
            sums[0].par_add_sum(x);
            sums[1].par_add_dot(x, y);
            sums[2].par_add_dotc(x, y);
            sizes.par_add_asum(x);
            squares.par_add_squares(x);
        } else {
            sums[0].add_sum(x);
            sums[1].add_dot(x, y);
            sums[2].add_dotc(x, y);
            sizes.add_asum(x);
            squares.add_squares(x);
        }
        results.push("add_sum", sums[0].as_words());
        results.push("add_dot", sums[1].as_words());
        results.push("add_dotc", sums[2].as_words());
        results.push("add_asum", sizes.as_words());
        results.push("add_squares", squares.as_words());
        results
    });
}

#[test]
fn binned_reductions_of_vectors() {
    each_case(LONGEST, |len, layout, threads, random| {
        with_any_type!(random, binned_vectors(len, layout, threads, random));
    });
}

fn exact_vectors<R: Word + Precision>(
    len: usize,
    layout: Layout,
    threads: usize,
    random: &mut Random,
) {
    let [x, y] = operands::<R>(&[len], layout, random);
    let case = format!("{len}, {layout:?}, {}", std::any::type_name::<R>());
    check(&case, threads, |run| {
        let (x, y, mut results) = (&x.vector(run), &y.vector(run), Results::default());
        let mut sums = [Exact::<R>::ZERO; 3];
        let rounded = if run == Run::LaidOutOnThreads {
            sums[0].par_add_sum(x);
            sums[1].par_add_asum(x);
            sums[2].par_add_dot(x, y);
            [exact::par_sum(x), exact::par_dot(x, y)]
        } else {
            sums[0].add_sum(x);
            sums[1].add_asum(x);
            sums[2].add_dot(x, y);
            [exact::sum(x), exact::dot(x, y)]
        };
        results.push("par_sum", &rounded[..1]);
        results.push("par_dot", &rounded[1..]);
        results.push("sum", &[exact::sum(x)]);
        results.push("dot", &[exact::dot(x, y)]);
        results.push("nrm2", &[exact::nrm2(x)]);
        results.push("mean", &[exact::mean(x)]);
        results.push("add_sum", sums[0].as_words());
        results.push("add_asum", sums[1].as_words());
        results.push("add_dot", sums[2].as_words());
        results
    });
}

#[test]
fn exact_reductions_of_vectors() {
    each_case(LONGEST, |len, layout, threads, random| {
        match random.below(2) {
            0 => exact_vectors::<f32>(len, layout, threads, random),
            _ => exact_vectors::<f64>(len, layout, threads, random),
        }
    });
}

/// A shape of one to three axes, in any order. One is `len` long, and the others lie at thresholds.
fn shape_with(len: usize, random: &mut Random) -> Vec<usize> {
    let (mut shape, most) = (
        vec![len],
        LONGEST / random.pick(&[256, 256, 256, 256, 64, 64, 64, 1]),
    );
    for _ in 0..random.pick(&[0, 1, 1, 1, 2, 2]) {
        let room = most / shape.iter().product::<usize>();
        shape.push(if room > 1 {
            thresholds::any(room, random)
        } else {
            1
        });
    }
    random.shuffle(&mut shape);
    shape
}

fn binned_arrays<T: Item>(len: usize, layout: Layout, threads: usize, random: &mut Random) {
    let shape = shape_with(len, random);
    let ([x, y], fold) = (
        operands::<T>(&shape, layout, random),
        Fold::<T>::new(3).unwrap(),
    );
    let case = format!("{shape:?}, {layout:?}, {}", std::any::type_name::<T>());
    check(&case, threads, |run| {
        let (x, y, mut results) = (&x.view(run), &y.view(run), Results::default());
        for (name, operation) in [
            ("sum", Operation::Sum),
            ("dot", Operation::Dot),
            ("dotc", Operation::Dotc),
        ] {
            let mut state = vec![Word::of(0.0); fold.words()];
            match run {
                Run::LaidOutOnThreads => __binding::par_add_nd(fold, &mut state, operation, [x, y]),
                Run::ContiguousAlone => raw::add_nd(fold, &mut state, operation, x, y),
            }
            results.push(name, &state);
        }
        results
    });
}

#[test]
fn binned_reductions_of_arrays() {
    each_case(LONGEST, |len, layout, threads, random| {
        with_any_type!(random, binned_arrays(len, layout, threads, random));
    });
}

/// Pushes one of the results of a `Reduce`, whatever its outputs are.
macro_rules! push_statistic {
    ($results:ident, $which:expr, $terms:expr, $y:expr, $weights:expr, $values:expr) => {
        match $which {
            0 => $results.push("sum", &$values($terms.sum())),
            1 => $results.push("mean", &$values($terms.mean())),
            2 => $results.push("asum", &$values($terms.asum())),
            3 => $results.push("nrm2", &$values($terms.nrm2())),
            4 => $results.push("var", &$values($terms.var(1))),
            5 => $results.push("std", &$values($terms.std(0))),
            6 => $results.push("count", &$values($terms.count())),
            7 => $results.push("digest", &$values($terms.digest())),
            8 => $results.push("dot", &$values($terms.dot($y))),
            9 => $results.push("dotc", &$values($terms.dotc($y))),
            10 => $results.push("weighted sum", &$values($terms.weights($weights).sum())),
            _ => $results.push("weighted mean", &$values($terms.weights($weights).mean())),
        }
    };
}

const STATISTICS: usize = 12;

fn exact_arrays<T: Item + Number>(len: usize, layout: Layout, threads: usize, random: &mut Random) {
    let shape = shape_with(len, random);
    let [x, y] = operands::<T>(&shape, layout, random);
    let weights = Array::<f32>::of_numbers(&shape, random.pick(&Layout::ALL), random);
    let mut other = Random(random.next());
    let sizes = Array::new(&shape, random.pick(&Layout::ALL), random, -1.0, || {
        other.next() as f64
    });
    let mask = (random.below(3) == 0).then(|| {
        Array::new(&shape, random.pick(&Layout::ALL), random, true, || {
            other.below(5) > 0
        })
    });
    let groups = thresholds::any(shape[0], random);
    let keys = Array::new(
        &shape[..1],
        random.pick(&Layout::ALL),
        random,
        u32::MAX,
        || other.below(groups) as u32,
    );
    let axes = Vec::from_iter((0..shape.len()).filter(|_| random.below(3) > 0));
    let (along, skip_nan) = (random.below(shape.len()), random.below(4) == 0);
    // Long cases take a few of the statistics each.
    let mut statistics = Vec::from_iter(0..STATISTICS);
    random.shuffle(&mut statistics);
    statistics.truncate((LONGEST / 16 / shape.iter().product::<usize>()).max(1));
    let case = format!(
        "{shape:?} over {axes:?}, {layout:?}, {}",
        std::any::type_name::<T>()
    );
    check(&case, threads, |run| {
        let (x, y, weights) = (&x.view(run), &y.view(run), &weights.view(run));
        let (mask, keys) = (mask.as_ref().map(|mask| mask.view(run)), &keys.vector(run));
        let mut terms = Reduce::of(x)
            .to::<f64>()
            .parallel(run == Run::LaidOutOnThreads);
        if let Some(mask) = &mask {
            terms = terms.mask(mask);
        }
        if skip_nan {
            terms = terms.skip_nan();
        }
        let (by_axes, by_groups) = (
            terms.clone().axes(&axes),
            terms.clone().groups(keys, groups),
        );
        let mut results = Results::default();
        for &which in &statistics {
            push_statistic!(results, which, terms.clone(), y, weights, |value| [value]);
            push_statistic!(results, which, by_axes.clone(), y, weights, Vec::from);
            push_statistic!(
                results,
                which,
                by_groups.clone(),
                y,
                weights,
                Result::unwrap
            );
        }
        results.push("cumsum", &terms.cumsum(along));
        if statistics.contains(&5) {
            let sizes = &sizes.view(run);
            results.push("weighted var", &by_axes.clone().weights(sizes).var(0));
            results.push(
                "weighted std by groups",
                &by_groups.clone().weights(sizes).std(0).unwrap(),
            );
            results.push("cumsum by groups", &by_groups.cumsum().unwrap());
        }
        let fits = |shape: &Vec<usize>| shape.iter().product::<usize>() <= MOST_ENTRIES;
        if let Some(shape) = Some(by_axes.shape()).filter(fits) {
            let (mut sums, mut moments) = (Sums::zeros(&shape), Moments::zeros(&shape));
            sums.add_terms(&by_axes);
            sums.add_dot(&by_axes, y);
            moments.add_terms(&by_axes);
            results.push("Sums", &sums.to_bytes());
            results.push("Moments", &moments.to_bytes());
        }
        if let Some(shape) = Some(by_groups.shape()).filter(fits) {
            let (mut sums, mut moments) = (Sums::zeros(&shape), Moments::zeros(&shape));
            sums.add_at(keys, &terms).unwrap();
            moments.add_at(keys, &terms).unwrap();
            results.push("Sums::add_at", &sums.values::<Complex<f64>>());
            results.push("Moments::add_at", &moments.var::<f64>(0));
        }
        results
    });
}

#[test]
fn exact_reductions_of_arrays() {
    each_case(LONGEST, |len, layout, threads, random| {
        with_any_type!(random, exact_arrays(len, layout, threads, random));
    });
}

/// These take the passes about a centre, those with three words, and the balls of groups.
#[test]
fn large_means_wide_ranges_and_cancellation() {
    each_case(LONGEST / 8, |len, layout, threads, random| {
        let (shape, mut other) = (shape_with(len, random), Random(random.next()));
        let (kind, mut phase) = (random.below(3), 0.0f64);
        let number = || {
            let x = other.next() as f64 / 2f64.powi(64);
            phase += std::f64::consts::FRAC_PI_2;
            [1e9 + x, (-300.0 * x * x).exp(), (phase % 1e3).sin()][kind]
        };
        let x = Array::new(&shape, layout, random, f64::NAN, number);
        let (groups, any) = (thresholds::any(shape[0], random), random.pick(&Layout::ALL));
        let key = || other.below(groups) as u32;
        let keys = Array::new(&shape[..1], any, random, u32::MAX, key);
        let (axis, skip_nan) = (random.below(shape.len()), random.below(4) == 0);
        let case = format!("kind {kind}, {shape:?} along {axis}, {layout:?}");
        check(&case, threads, |run| {
            let (x, keys, mut results) = (&x.view(run), &keys.vector(run), Results::default());
            let terms = Reduce::of(x).parallel(run == Run::LaidOutOnThreads);
            let terms = if skip_nan { terms.skip_nan() } else { terms };
            let (along, by_groups) = (
                terms.clone().axes(&[axis]),
                terms.clone().groups(keys, groups),
            );
            if kind == 0 {
                results.push("std", &along.std(0));
                results.push("var by groups", &by_groups.var(0).unwrap());
            } else {
                results.push("sum", &along.sum());
                results.push("sum by groups", &by_groups.sum().unwrap());
                results.push("cumsum", &terms.cumsum(axis));
            }
            results
        });
    });
}

#[test]
fn the_first_term_that_is_not_finite() {
    each_case(LONGEST, |len, layout, threads, random| {
        let (shape, mut other) = (shape_with(len, random), Random(random.next()));
        let (size, any) = (shape.iter().product::<usize>(), random.pick(&Layout::ALL));
        let number = || {
            if other.below(size) < 2 {
                f32::INFINITY
            } else {
                1.0
            }
        };
        let x = Array::new(&shape, layout, random, f32::NAN, number);
        let mask = (random.below(2) == 0)
            .then(|| Array::new(&shape, any, random, true, || other.below(5) > 0));
        check(&format!("{shape:?}, {layout:?}"), threads, |run| {
            let (x, mask) = (&x.view(run), mask.as_ref().map(|mask| mask.view(run)));
            let terms = Reduce::of(x).parallel(run == Run::LaidOutOnThreads);
            let terms = mask.iter().fold(terms, |terms, mask| terms.mask(mask));
            let mut results = Results::default();
            results.push(
                "first_nonfinite",
                &terms.first_nonfinite().unwrap_or_default(),
            );
            results
        });
    });
}

fn moving_windows<T: Item + Number>(
    len: usize,
    layout: Layout,
    threads: usize,
    random: &mut Random,
) {
    let shape = shape_with(len, random);
    let x = Array::<T>::of_numbers(&shape, layout, random);
    let mut other = Random(random.next());
    let mask = (random.below(3) == 0).then(|| {
        Array::new(&shape, random.pick(&Layout::ALL), random, true, || {
            other.below(5) > 0
        })
    });
    let (axis, which) = (random.below(shape.len()), random.below(4));
    let width = thresholds::any(2 * shape[axis], random);
    let times = Vec::from_iter((0..shape[axis] as u64).map(|i| i / 3 * 3));
    let window = match random.below(3) {
        0 => Window::trailing(width).min_count(1),
        1 => Window::centred(width).min_count(width / 2),
        _ => Window::trailing_by(&times, width as u64).unwrap(),
    };
    let case = format!(
        "{width} along {axis} of {shape:?}, {layout:?}, {}",
        std::any::type_name::<T>()
    );
    check(&case, threads, |run| {
        let (x, mask) = (&x.view(run), mask.as_ref().map(|mask| mask.view(run)));
        let mut terms = Reduce::of(x)
            .to::<f64>()
            .parallel(run == Run::LaidOutOnThreads);
        if let Some(mask) = &mask {
            terms = terms.mask(mask);
        }
        let (moving, mut results) = (terms.moving(axis, &window), Results::default());
        match which {
            0 => results.push("sum", &moving.sum()),
            1 => results.push("mean", &moving.mean()),
            2 => results.push("var", &moving.var(1)),
            _ => results.push("std", &moving.std(0)),
        }
        results
    });
}

#[test]
fn moving_statistics() {
    // Threads share far shorter jobs than they do sums.
    each_case(LONGEST / 8, |len, layout, threads, random| {
        with_any_type!(random, moving_windows(len, layout, threads, random));
    });
}

fn covariances<T: Item + Number>(len: usize, layout: Layout, threads: usize, random: &mut Random) {
    // The length is that of the observations, or if it is short, perhaps that of the variables.
    let shape = match len <= 256 && random.below(2) == 0 {
        true => [len, thresholds::any(LONGEST / len / len, random).min(2100)],
        false => [
            thresholds::any((4 * LONGEST / len).isqrt().min(100), random),
            len,
        ],
    };
    let (x, mut other) = (
        Array::<T>::of_numbers(&shape, layout, random),
        Random(random.next()),
    );
    let mask = (random.below(3) == 0).then(|| {
        Array::new(&shape, random.pick(&Layout::ALL), random, true, || {
            other.below(5) > 0
        })
    });
    let is_correlation = random.below(2) == 0;
    let case = format!("{shape:?}, {layout:?}, {}", std::any::type_name::<T>());
    check(&case, threads, |run| {
        let (x, mask, mut results) = (
            x.view(run),
            mask.as_ref().map(|mask| mask.view(run)),
            Results::default(),
        );
        let mut variables = Reduce::of(&x)
            .parallel(run == Run::LaidOutOnThreads)
            .axes(&[1]);
        if let Some(mask) = &mask {
            variables = variables.mask(mask);
        }
        match is_correlation {
            true => results.push("corrcoef", &variables.corrcoef()),
            false => results.push("cov", &variables.cov(1)),
        }
        results
    });
}

#[test]
fn covariance_matrices() {
    each_case(LONGEST / 16, |len, layout, threads, random| {
        with_any_type!(random, covariances(len, layout, threads, random));
    });
}
