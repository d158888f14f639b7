//! The operations under test. To test another, add a row to [`all`].

use reproblas::__overrides::{Method, Split};
use reproblas::exact::__engine::{
    Factor, Format, Numbers, NumbersMut, Pattern, ProductRequest, Request, Statistic,
};
use reproblas::raw::{self, Fold};
use reproblas::{Blas, Exact, NdView, Vector, exact};

use crate::exact_data::Problem;
use crate::groups;
use crate::support::layouts::Laid;
use crate::support::oracle::{self, Expected, interleave, parts, products};
use crate::support::rational::{self, from_ne_bytes};
use crate::support::{Item, Word, bits, forced, items, words};

/// All that a result may depend on. `x` and `y` have one length.
#[derive(Clone, Debug)]
pub struct Input<T> {
    pub fold: usize,
    pub x: Vec<T>,
    pub y: Vec<T>,
}

/// How the input is handed over, which must change nothing.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// An accumulator gets this many elements in one call, and the rest in another.
    pub cut: usize,
    pub reversed: bool,
    /// Of a matrix, as `Laid` numbers them.
    pub layout: usize,
    /// Of the output of `gemm`.
    pub columns: usize,
    /// Anything but `Auto` runs on threads.
    pub split: Split,
    pub method: Method,
}

/// Two ways to get the same bit patterns. They must not depend on the order of the pairs
/// (xᵢ, yᵢ), nor on how many have xᵢ = +0 if any has, since `binades` asks the oracle only once
/// for all the places of an element. That leaves means and variances to `tests/exact`.
pub struct Operation<T> {
    pub name: &'static str,
    pub expected: fn(&Input<T>) -> Vec<u64>,
    found: fn(&Input<T>, Route) -> Vec<u64>,
}

impl<T> Operation<T> {
    pub fn found(&self, input: &Input<T>, route: Route) -> Vec<u64> {
        forced(route.split, route.method, || (self.found)(input, route))
    }

    pub fn is_matrix(&self) -> bool {
        matches!(
            self.name,
            "row_sums" | "gemv" | "gemm" | "Reduce axes" | "exact gemm" | "sparse gemm"
        )
    }
}

pub fn all<T: Item>() -> Vec<Operation<T>> {
    let row = |name, expected, found| Operation {
        name,
        expected,
        found,
    };
    let mut all = vec![
        row("sum", |i| binned(i.fold, &parts(&i.x)), sum),
        row("merge", |i| binned(i.fold, &parts(&i.x)), merge),
        row("asum", |i| binned(i.fold, &[magnitudes(&i.x)]), asum),
        row("dot", |i| binned(i.fold, &products(&i.x, &i.y, false)), dot),
        row(
            "dotc",
            |i| binned(i.fold, &products(&i.x, &i.y, true)),
            dotc,
        ),
        row("nrm2", expected_nrm2, nrm2),
        row("row_sums", |i| of_rows(i, parts), row_sums),
        row("gemv", |i| of_rows(i, |x| products(x, &i.y, false)), gemv),
        row("gemm", |i| of_rows(i, |x| products(x, &i.y, false)), gemm),
        row("Reduce", expected_reductions, reductions),
        row(
            "Reduce axes",
            |i| {
                rows(&i.x)
                    .iter()
                    .flat_map(|x| rounded_once(x, &i.y, Statistic::Dotc))
                    .collect()
            },
            reduced_rows,
        ),
        row("exact gemm", rounded_rows, |i, route| {
            exact_gemm(i, route, false)
        }),
        row("sparse gemm", rounded_rows, |i, route| {
            exact_gemm(i, route, true)
        }),
    ];
    if T::WORDS == 1 {
        all.extend([
            row("exact sum", |i| rounded(&words(&i.x), None), exact_sum),
            row(
                "exact asum",
                |i| rounded(&magnitudes(&i.x), None),
                exact_asum,
            ),
            row(
                "exact dot",
                |i| rounded(&words(&i.x), Some(&words(&i.y))),
                exact_dot,
            ),
            row(
                "group sum",
                |i| groups::expected(i, false),
                |i, route| groups::found(i, route, false),
            ),
            row(
                "group dot",
                |i| groups::expected(i, true),
                |i, route| groups::found(i, route, true),
            ),
        ]);
    }
    all
}

impl Route {
    /// The two pieces of `x`, and the whole.
    pub fn views<T>(self, x: &[T]) -> [Vector<'_, T>; 3] {
        let views = [&x[..self.cut], &x[self.cut..], x].map(Vector::new);
        views.map(|view| if self.reversed { view.rev() } else { view })
    }

    fn blas<T: Item>(self, fold: usize) -> Blas<T> {
        let blas = Blas::with_fold(fold).unwrap();
        #[cfg(feature = "rayon")]
        let blas = blas.parallel(self.split != Split::Auto);
        blas
    }
}

fn magnitudes<T: Item>(x: &[T]) -> Vec<T::Real> {
    words(x).into_iter().map(Word::abs).collect()
}

/// The state of these terms of each part, its nearest value, and its value twice.
fn binned<R: Word>(fold: usize, parts: &[Vec<R>]) -> Vec<u64> {
    let listed =
        |part: Expected<R>| [part.state, vec![part.nearest, part.value, part.value]].concat();
    let parts = parts
        .iter()
        .map(|terms| listed(oracle::binned(fold, terms)));
    interleave(&parts.collect::<Vec<_>>())
}

/// As [`binned`], from `add` on each piece and from a one-call function that gave `whole`.
fn accumulate<T: Item>(
    fold: usize,
    whole: T,
    add: impl Fn(Fold<T>, &mut [T::Real], usize),
) -> Vec<u64> {
    let fold = Fold::<T>::new(fold).unwrap();
    let mut state = vec![T::Real::of(0.0); fold.words()];
    (0..2).for_each(|piece| add(fold, &mut state, piece));
    let values = [
        raw::convert_nearest(fold, &state),
        raw::convert(fold, &state),
        whole,
    ];
    [bits(&state), bits(&values)].concat()
}

fn sum<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let x = route.views(&input.x);
    let whole = route.blas(input.fold).sum(&x[2]);
    accumulate(input.fold, whole, |fold, state, i| {
        raw::add_sum(fold, state, &x[i])
    })
}

/// Single terms and single merges on one side, and the merge of arrays on the other.
fn merge<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let (fold, x) = (Fold::<T>::new(input.fold).unwrap(), &input.x);
    let mut pieces = [(); 2].map(|()| vec![T::Real::of(0.0); fold.words()]);
    for (i, &x) in x.iter().enumerate() {
        raw::add(fold, &mut pieces[usize::from(i >= route.cut)], x);
    }
    let mut total = pieces[1].clone();
    raw::merge(fold, &mut total, &pieces[0]);
    accumulate(input.fold, raw::convert(fold, &total), |fold, state, i| {
        raw::merge_all(fold, state, &pieces[i])
    })
}

fn asum<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let x = route.views(&input.x);
    let whole = route.blas(input.fold).asum(&x[2]);
    accumulate::<T::Real>(input.fold, whole, |fold, state, i| {
        raw::add_asum(fold, state, &x[i])
    })
}

fn dot<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let (x, y) = (route.views(&input.x), route.views(&input.y));
    let whole = route.blas(input.fold).dot(&x[2], &y[2]);
    accumulate(input.fold, whole, |fold, state, i| {
        raw::add_dot(fold, state, &x[i], &y[i])
    })
}

fn dotc<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let (x, y) = (route.views(&input.x), route.views(&input.y));
    let whole = route.blas(input.fold).dotc(&x[2], &y[2]);
    accumulate(input.fold, whole, |fold, state, i| {
        raw::add_dotc(fold, state, &x[i], &y[i])
    })
}

/// The norms, and the state at the folds where that is promised too.
fn norms_and_state<R: Word>(fold: usize, norms: [R; 2], state: &[R]) -> Vec<u64> {
    let promised = fold <= if R::SIZE == 64 { 24 } else { 8 };
    bits(&[&norms[..], if promised { state } else { &[] }].concat())
}

fn expected_nrm2<T: Item>(input: &Input<T>) -> Vec<u64> {
    let squares = oracle::squares(input.fold, &words(&input.x));
    norms_and_state(input.fold, [squares.value; 2], &squares.state)
}

fn nrm2<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let (fold, x) = (Fold::new(input.fold).unwrap(), route.views(&input.x));
    let mut state = vec![T::Real::of(0.0); 1 + fold.words()];
    (0..2).for_each(|i| raw::add_squares(fold, &mut state, &x[i]));
    let norms = [raw::norm(fold, &state), route.blas(input.fold).nrm2(&x[2])];
    norms_and_state(input.fold, norms, &state)
}

/// A's rows repeat these, so that neighbouring outputs have different indices: x, zeros and −x.
fn rows<T: Item>(x: &[T]) -> [Vec<T>; 3] {
    let negated: Vec<_> = words(x).into_iter().map(|word| -word).collect();
    [x.to_vec(), vec![T::default(); x.len()], items(&negated)]
}

/// More than the vectors of any instruction set hold, and not a multiple.
const ROWS: usize = 18;

/// The value of the terms of each of the three [`rows`].
fn of_rows<T: Item>(input: &Input<T>, terms: impl Fn(&[T]) -> Vec<Vec<T::Real>>) -> Vec<u64> {
    let parts = rows(&input.x).into_iter().flat_map(|row| terms(&row));
    parts
        .map(|terms| oracle::binned(input.fold, &terms).value.raw())
        .collect()
}

/// Runs a product on A, and returns its column-major outputs with the repeats left out.
fn on_rows<T: Item>(
    input: &Input<T>,
    route: Route,
    columns: usize,
    product: impl FnOnce(Blas<T>, &reproblas::Matrix<'_, T>, &mut [T]),
) -> Vec<u64> {
    let a = rows(&input.x).concat().repeat(ROWS / 3);
    let a = Laid::new(&a, [ROWS, input.x.len()], route.layout);
    let mut outputs = vec![T::default(); ROWS * columns];
    product(route.blas(input.fold), &a.view(), &mut outputs);
    let outputs = bits(&outputs);
    let mut distinct: Vec<_> = outputs.chunks(3 * T::WORDS).collect();
    distinct.dedup();
    distinct.concat()
}

fn one<T: Item>() -> T {
    T::from_words(&[1.0, 0.0].map(T::Real::of))
}

fn row_sums<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    on_rows(input, route, 1, |blas, a, sums| blas.row_sums(a, sums))
}

fn gemv<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    on_rows(input, route, 1, |blas, a, y| {
        blas.gemv(one(), a, &input.y, T::default(), y)
    })
}

fn gemm<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let b = reproblas::Matrix::strided(&input.y, input.y.len(), route.columns, 1, 0);
    on_rows(input, route, route.columns, |blas, a, c| {
        let mut c = reproblas::MatrixMut::col_major(c, ROWS, route.columns);
        blas.gemm(one(), a, &b, T::default(), &mut c);
    })
}

/// The correctly rounded sum or dot product, twice.
fn rounded<R: Word>(x: &[R], y: Option<&[R]>) -> Vec<u64> {
    let problem = y.map_or_else(|| Problem::sum(x), |y| Problem::dot(x, y));
    vec![problem.result().raw(); 2]
}

/// The value from `add` on each piece, and that of a one-call function.
fn accumulate_exactly<R: Word>(whole: R, add: impl Fn(&mut Exact<R>, usize)) -> Vec<u64> {
    let mut total = Exact::ZERO;
    (0..2).for_each(|piece| add(&mut total, piece));
    vec![total.value().raw(), whole.raw()]
}

fn exact_sum<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let x = words(&input.x);
    let x = route.views(&x);
    let whole = match route.split {
        #[cfg(feature = "rayon")]
        Split::Outputs | Split::Terms => exact::par_sum(&x[2]),
        _ => exact::sum(&x[2]),
    };
    accumulate_exactly(whole, |total, i| total.add_sum(&x[i]))
}

fn exact_asum<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let x = words(&input.x);
    let (x, mut whole) = (route.views(&x), Exact::ZERO);
    whole.add_asum(&x[2]);
    accumulate_exactly(whole.value(), |total, i| total.add_asum(&x[i]))
}

fn exact_dot<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let (x, y) = (words(&input.x), words(&input.y));
    let (x, y) = (route.views(&x), route.views(&y));
    let whole = match route.split {
        #[cfg(feature = "rayon")]
        Split::Outputs | Split::Terms => exact::par_dot(&x[2], &y[2]),
        _ => exact::dot(&x[2], &y[2]),
    };
    accumulate_exactly(whole, |total, i| total.add_dot(&x[i], &y[i]))
}

const STATISTICS: [Statistic; 4] = [
    Statistic::Sum,
    Statistic::Asum,
    Statistic::Norm,
    Statistic::Dot,
];

fn format<T: Item>() -> Format {
    if T::Real::SIZE == 32 {
        Format::F32
    } else {
        Format::F64
    }
}

fn is_dot(statistic: Statistic) -> bool {
    matches!(statistic, Statistic::Dot | Statistic::Dotc)
}

fn rounded_once<T: Item>(x: &[T], y: &[T], statistic: Statistic) -> Vec<u64> {
    let [x, y] = [x, y].map(|x| Vec::from_iter(words(x).into_iter().map(Word::to_f64)));
    let y = y
        .chunks(T::WORDS)
        .map(|y| if is_dot(statistic) { y } else { &[] });
    let terms: Vec<_> = x.chunks(T::WORDS).zip(y).collect();
    rational::result(statistic, &terms, T::WORDS == 2, format::<T>())
}

fn expected_reductions<T: Item>(input: &Input<T>) -> Vec<u64> {
    STATISTICS
        .map(|statistic| rounded_once(&input.x, &input.y, statistic))
        .concat()
}

/// A statistic along the last axis of `x`.
#[expect(unsafe_code)]
fn reduce<T: Item>(
    x: NdView<'_, T>,
    y: Vector<'_, T>,
    statistic: Statistic,
    route: Route,
) -> Vec<u64> {
    let (last, format) = (x.shape().len() - 1, format::<T>());
    // SAFETY: that is what a `T` is.
    let [x, y] = [x, y.into()].map(|view| unsafe { Numbers::new(view, format, T::WORDS == 2) });
    let mut request = Request::new(x);
    (request.y, request.parallel) = (is_dot(statistic).then_some(y), route.split != Split::Auto);
    request.set_axes(&[last]);
    let mut out =
        vec![0; request.output_size(statistic, format) * request.output_shape().product::<usize>()];
    request.run(statistic, format, &mut out).unwrap();
    from_ne_bytes(&out, format.size())
}

fn reductions<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    let (x, y) = (route.views(&input.x)[2], route.views(&input.y)[2]);
    STATISTICS
        .map(|statistic| reduce(x.into(), y, statistic, route))
        .concat()
}

fn reduced_rows<T: Item>(input: &Input<T>, route: Route) -> Vec<u64> {
    on_rows(input, route, 1, |_, a, outputs| {
        let found = reduce((*a).into(), Vector::new(&input.y), Statistic::Dotc, route);
        outputs.copy_from_slice(&items(&Vec::from_iter(
            found.into_iter().map(Word::from_raw),
        )));
    })
}

fn rounded_rows<T: Item>(input: &Input<T>) -> Vec<u64> {
    let dot = |x: &Vec<T>| rounded_once(x, &input.y, Statistic::Dot);
    rows(&input.x).iter().flat_map(dot).collect()
}

/// With one column this is `gemv`. A sparse A stores every element, by rows or by columns.
#[expect(unsafe_code)]
fn exact_gemm<T: Item>(input: &Input<T>, route: Route, is_sparse: bool) -> Vec<u64> {
    let (k, n) = (input.y.len(), route.columns);
    on_rows(input, route, n, |_, a, c| {
        let [lines, len] = if route.reversed { [k, ROWS] } else { [ROWS, k] };
        let pointers = Vec::from_iter((0..=lines).map(|line| line * len));
        let indices = Vec::from_iter((0..lines * len).map(|at| at % len));
        let rows = rows(&input.x);
        let value = |at: usize| match route.reversed {
            true => rows[at % len % 3][at / len],
            false => rows[at / len % 3][at % len],
        };
        let values = Vec::from_iter((0..lines * len).map(value));
        // SAFETY: that is what a `T` is.
        let numbers = |view| unsafe { Numbers::new::<T>(view, format::<T>(), T::WORDS == 2) };
        let pattern = Pattern::new([ROWS, k], !route.reversed, &pointers, &indices).unwrap();
        let a = match is_sparse {
            true => Factor::Sparse(pattern, numbers(Vector::new(&values).into())),
            false => Factor::Dense(numbers((*a).into())),
        };
        let mut request =
            ProductRequest::new(a, numbers(NdView::strided(&input.y, &[k, n], &[1, 0])));
        request.parallel = route.split != Split::Auto;
        // SAFETY: the elements are those of `c`, which is not used meanwhile.
        let c = unsafe {
            NumbersMut::new(numbers(NdView::from_raw_parts(
                c.as_mut_ptr(),
                &[ROWS, n],
                &[1, ROWS as isize],
            )))
        };
        request.run(c).unwrap();
    })
}
