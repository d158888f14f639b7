//! Results by key and terms by index, against big rationals.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use reproblas::__overrides::{Method, Split};
use reproblas::exact::__engine::{
    Format, GroupError, Keys, Request, Statistic, Table, exact_outputs,
};
use reproblas::exact::{Key, Moments, Reduce, Sums};
use reproblas::{Error, NdView, Vector};

use crate::data::Laid;
use crate::problem::{Problem, each_way};
use crate::properties::seeds;
use crate::support::rational::{self, Total};
use crate::support::{Random, bits, forced};

/// As [`each_way`], with threads that share the rows and with threads that share the groups.
fn each_split(random: &mut Random, mut test: impl FnMut(&mut Random, bool) + Send) {
    each_way(random, |random, parallel| {
        test(random, parallel);
        if parallel {
            forced(Split::Outputs, Method::Auto, || test(random, true));
        }
    });
}

/// A reduction by groups, in which negative keys drop their rows.
struct Grouped {
    problem: Problem,
    keys: Vec<i64>,
    groups: usize,
}

impl Grouped {
    fn random(random: &mut Random, statistic: Statistic) -> Self {
        let rows: [&[usize]; 10] = [
            &[],
            &[],
            &[],
            &[],
            &[1],
            &[3],
            &[2, 3],
            &[17],
            &[2, 20],
            &[600],
        ];
        let row = if random.below(50) == 0 {
            &[0]
        } else {
            random.pick(&rows)
        };
        let most = random.pick(&[8, 60, 300, 1200, 1200, 5000]);
        let len = random.below(4 + most / row.iter().product::<usize>().max(1));
        let groups = random.pick(&[1, 2, 3, 7, 7, if row == [600] { 4 } else { 100 }]);
        let (dropped, kind) = (random.pick(&[0, 0, 1, 9]), random.below(4));
        let mut keys = Vec::from_iter((0..len).map(|_| match random.below(10) < dropped {
            true => -1 - random.below(100) as i64,
            false if kind == 0 => random.below(groups).min(random.below(groups)) as i64,
            false => random.below(groups) as i64,
        }));
        if kind == 1 {
            keys.sort();
        }
        let problem = Problem::random(random, statistic, ([&[len], row].concat(), vec![0]));
        let mut this = Self {
            problem,
            keys,
            groups,
        };
        if random.below(2) == 0 && !matches!(statistic, Statistic::Count | Statistic::Digest) {
            for output in this.outputs().iter().take(10) {
                this.problem.steer(random, output);
            }
        }
        this
    }

    fn shape(&self) -> Vec<usize> {
        [&[self.groups], &self.problem.shape[1..]].concat()
    }

    /// For each output, where its terms are in x and in y.
    fn outputs(&self) -> Vec<Vec<(usize, usize)>> {
        let width: usize = self.problem.shape[1..].iter().product();
        let mut outputs = vec![Vec::new(); self.groups * width];
        for (i, element) in self.problem.elements().into_iter().enumerate() {
            if let Ok(key) = usize::try_from(self.keys[i / width]) {
                outputs[key * width + i % width].extend(element);
            }
        }
        outputs
    }

    fn expected(&self) -> Vec<u64> {
        let p = &self.problem;
        let result = |output: &Vec<_>| {
            rational::result(p.statistic, &p.terms(output), p.is_complex(), p.format)
        };
        self.outputs().iter().flat_map(result).collect()
    }

    /// Has `write` make the results from the request and the keys, in some layout and type.
    fn run(
        &self,
        random: &mut Random,
        parallel: bool,
        mut write: impl FnMut(&Request<'_>, &Keys<'_>, &mut [u8]),
    ) -> Vec<u64> {
        let (size, shape, p) = (random.pick(&[1, 2, 4, 8]), [self.keys.len()], &self.problem);
        let bytes = |&key: &i64| match size {
            1 => (key as i8).to_ne_bytes().to_vec(),
            2 => (key as i16).to_ne_bytes().to_vec(),
            4 => (key as i32).to_ne_bytes().to_vec(),
            _ => key.to_ne_bytes().to_vec(),
        };
        let bytes = Vec::from_iter(self.keys.iter().flat_map(bytes));
        let laid = Laid::new(random, &bytes, size, &shape, &shape);
        let mut keys = match size {
            1 => Keys::new::<i8>(&laid.view(), self.groups),
            2 => Keys::new::<i16>(&laid.view(), self.groups),
            4 => Keys::new::<i32>(&laid.view(), self.groups),
            _ => Keys::new::<i64>(&laid.view(), self.groups),
        };
        keys.drop_negative = true;
        p.with_request(random, parallel, |request| {
            let len: usize = self.shape().iter().product();
            let mut out = vec![0x55; len * request.output_size(p.statistic, p.format)];
            write(request, &keys, &mut out);
            let is_integer = matches!(p.statistic, Statistic::Count | Statistic::Digest);
            rational::from_ne_bytes(&out, if is_integer { 8 } else { p.format.size() })
        })
    }
}

#[track_caller]
fn compare(found: &[u64], expected: &[u64], case: impl std::fmt::Debug) {
    let at = (0..found.len().max(expected.len())).find(|&i| found.get(i) != expected.get(i));
    let words = at.map(|at| (at, found.get(at), expected.get(at)));
    assert!(
        words.is_none(),
        "{case:?}, {}: {words:x?}",
        reproblas::simd_level()
    );
}

#[test]
fn every_statistic_by_key() {
    use Statistic::*;
    let all = [
        Sum,
        Sum,
        Sum,
        Mean,
        Mean,
        Variance(0.0),
        Std(1.0),
        Dot,
        Dotc,
        Asum,
        Norm,
        Count,
        Digest,
    ];
    let (mut quick, mut exact) = (0, 0);
    for seed in seeds(500) {
        let random = &mut Random(seed);
        let statistic = random.pick(&all);
        let case = Grouped::random(random, statistic);
        let (expected, format) = (case.expected(), case.problem.format);
        each_split(random, |random, parallel| {
            let found = case.run(random, parallel, |request, keys, out| {
                let (before, outputs) = (
                    exact_outputs(),
                    out.len() / request.output_size(statistic, format),
                );
                request.run_groups(keys, statistic, format, out).unwrap();
                if !parallel && !matches!(statistic, Count | Digest) {
                    let slow = exact_outputs() - before;
                    (quick, exact) = (quick + outputs as u64 - slow, exact + slow);
                }
            });
            compare(&found, &expected, (seed, statistic));
        });
    }
    assert!(quick > 1000 && exact > 20, "{quick} quick, {exact} exact");
}

#[test]
fn tables_take_terms_by_index() {
    for seed in seeds(200) {
        let random = &mut Random(seed);
        let statistic = random.pick(&[Statistic::Sum, Statistic::Dot, Statistic::Variance(1.0)]);
        let case = Grouped::random(random, statistic);
        let (expected, p) = (case.expected(), &case.problem);
        let mut first = None;
        each_split(random, |random, parallel| {
            let table = Table::zeros(&case.shape(), statistic == Statistic::Variance(1.0), None);
            let table = std::cell::RefCell::new(table.unwrap());
            // Two calls, of which each drops the other's rows.
            let cut = random.below(case.keys.len() + 1);
            let found = [0..cut, cut..case.keys.len()].map(|dropped| {
                let mut keys = case.keys.clone();
                keys[dropped].fill(-1);
                let half = Grouped {
                    problem: p.clone(),
                    keys,
                    groups: case.groups,
                };
                half.run(random, parallel, |request, keys, out| {
                    let (mut table, dot) = (table.borrow_mut(), Some(statistic));
                    table.add_at(request, keys, dot).unwrap();
                    table
                        .write(statistic, None, (p.format, p.is_complex()), out, None)
                        .unwrap();
                })
            });
            compare(&found[1], &expected, (seed, statistic));
            let bytes = table.borrow().to_bytes();
            assert!(*first.get_or_insert(bytes.clone()) == bytes, "seed {seed}");
        });
    }
}

/// Checks the sums by key of x, and of x·y, at each level and on threads.
fn check_sums(
    x: &[f64],
    y: &[f64],
    keys: &[usize],
    groups: usize,
    case: impl std::fmt::Debug + Sync,
) {
    for weights in [None, Some(y)] {
        let mut totals = vec![Total::default(); groups];
        for (i, &key) in keys.iter().enumerate() {
            totals[key].add_product(x[i], weights.map_or(1.0, |y| y[i]));
        }
        let expected = Vec::from_iter(totals.iter().map(|total| total.round(Format::F64)));
        each_split(&mut Random(0), |_, _parallel| {
            let terms = weights.map_or(Reduce::of(x), |y| Reduce::of(x).weights(y));
            #[cfg(feature = "rayon")]
            let terms = terms.parallel(_parallel);
            compare(
                &bits(&terms.groups(keys, groups).sum().unwrap()),
                &expected,
                &case,
            );
        });
    }
}

/// Each term is alone in its group, so that no bit of it can be lost unseen.
#[test]
fn a_term_of_any_size_beside_any_others() {
    let random = &mut Random(1);
    for usual in [1, 30, 300, 1023, 1100, 1800, 2046] {
        let [mut x, mut y] = [(); 2]
            .map(|()| Vec::from_iter((0..512).map(|_| random.word::<f64>(usual, usual, 52, None))));
        let mut keys = vec![0; x.len()];
        for exponent in 0..2047 {
            for fraction in [0, (1 << 52) - 1] {
                let odd = f64::from_bits(exponent << 52 | fraction) * random.pick(&[1.0, -1.0]);
                let other = random.pick(&[y[0], y[1], 0.0, odd]);
                x.extend([x[0], -x[0], odd, other]);
                y.extend([y[0], y[0], other, odd]);
                keys.extend([0, 0, keys.len() / 2, keys.len() / 2 + 1]);
            }
        }
        check_sums(&x, &y, &keys, keys.len() / 2, usual);
    }
}

/// The same term again and again fills every limb in turn, from either side.
#[test]
fn totals_that_grow_for_ever() {
    for shift in [0, 15, 16, 17, 18, 20, 21, 65, 66, 67] {
        for sign in [1.0, -1.0] {
            let mut x = vec![1.0; 512];
            x.resize(20_000, sign * (2f64.powi(shift) / 3.0));
            x.push(sign * -19_488.0 * x[512]);
            let mut y = vec![1.0; 512];
            y.resize(x.len(), 1.7 * 2f64.powi(18));
            check_sums(&x, &y, &vec![1; x.len()], 2, shift);
        }
    }
}

/// Each odd term comes while there are still only two limbs, and is all that its group has.
#[test]
fn a_term_at_the_edges_of_two_limbs() {
    let mut x = vec![1.0; 64];
    for exponent in (1023 - 90..1023 + 20).chain([0, 1, 2046]) {
        for (i, fraction) in [0, 1, (1 << 52) - 1].into_iter().enumerate() {
            let odd = f64::from_bits(exponent << 52 | fraction);
            (x[2 * i + 1], x[2 * i + 2]) = (odd, -odd);
        }
        let keys = Vec::from_iter((0..x.len()).map(|i| i.min(7)));
        check_sums(&x, &x, &keys, 8, exponent);
        check_sums(
            &x.iter()
                .map(|&x| if x == 1.0 { 1e200 } else { x })
                .collect::<Vec<_>>(),
            &x,
            &keys,
            8,
            exponent,
        );
    }
}

/// Threads take these ways by themselves: copies, as many copies as fit, and ranges of groups.
#[cfg(feature = "rayon")]
#[test]
fn long_inputs_on_threads() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(7)
        .build()
        .unwrap();
    for (len, width, groups) in [
        (300_001, 1, 10),
        (1_700_001, 1, 100_000),
        (1_700_001, 1, 200_000),
        (300_001, 1, 600_000),
        (3001, 100, 1000),
    ] {
        let random = &mut Random(3);
        let keys = Vec::from_iter((0..len).map(|_| random.below(groups)));
        let x = Vec::from_iter((0..len * width).map(|_| random.below(1000) as f64));
        let mut expected = vec![0.0; groups * width];
        for (i, x) in x.iter().enumerate() {
            expected[keys[i / width] * width + i % width] += x;
        }
        let x = NdView::row_major(&x, &[len, width]);
        let (terms, mut sums) = (Reduce::of(&x).parallel(true), Sums::zeros(&[groups, width]));
        pool.install(|| {
            sums.add_at(&keys, &terms).unwrap();
            assert!(
                terms.groups(&keys, groups).sum().unwrap() == expected
                    && sums.values::<f64>() == expected
            );
        });
    }
}

#[test]
fn few_terms_a_call_give_the_same_bytes() {
    let random = &mut Random(4);
    let x = random.hard_words::<f64>(3000);
    let keys = Vec::from_iter(x.iter().map(|_| random.below(50) as u32));
    let [whole, few, more] = [x.len(), 7, 40].map(|call| {
        let (mut sums, mut moments) = (Sums::zeros(&[50]), Moments::zeros(&[50]));
        for (keys, x) in keys.chunks(call).zip(x.chunks(call)) {
            sums.add_at(keys, &Reduce::of(x)).unwrap();
            moments.add_at(keys, &Reduce::of(x)).unwrap();
        }
        assert!(sums.add_at(&[0, 50], &Reduce::of(&[1.0; 2])).is_err());
        (sums.to_bytes(), moments.to_bytes(), sums.values::<f64>())
    });
    assert!(whole.0 == few.0 && whole.0 == more.0 && whole.1 == few.1 && whole.1 == more.1);
    assert_eq!(
        bits(&few.2),
        bits(&Reduce::of(&x).groups(&keys, 50).sum().unwrap())
    );
}

#[test]
fn data_whose_scale_changes() {
    let random = &mut Random(2);
    let mut x = vec![0.0; 700];
    for exponent in [1023, 1400, 1023, 600, 0, 2040, 1023] {
        x.extend((0..3000).map(|_| random.word::<f64>(exponent, exponent + 3, 52, None)));
    }
    // All but the last terms cancel.
    let mut keys = Vec::from_iter(x.iter().map(|_| random.below(5)));
    let len = x.len() - 3000;
    x.extend_from_within(..len);
    keys.extend_from_within(..len);
    let mut y = vec![0.3; len + 3000];
    y.resize(x.len(), -0.3);
    check_sums(&x, &y, &keys, 5, "products cancel");
    x[len + 3000..].iter_mut().for_each(|x| *x = -*x);
    check_sums(&x, &y, &keys, 5, "sums cancel");
}

#[test]
fn infinities_stay_in_their_groups() {
    let inf = f64::INFINITY;
    let x = [inf, 3.0, inf, inf, -inf, inf, 1.5e308, 1.5e308, -1.5e308];
    let (keys, expected) = (
        [0, 0, 1, 1, 2, 2, 3, 3, 3],
        bits(&[inf, inf, f64::NAN, 1.5e308]),
    );
    assert_eq!(
        bits(&Reduce::of(&x).groups(&keys, 4).sum().unwrap()),
        expected
    );
    let mut sums = Sums::zeros(&[4]);
    sums.add_at(&keys, &Reduce::of(&x)).unwrap();
    assert_eq!(bits(&sums.values::<f64>()), expected);
}

#[test]
fn ghost_cells_are_added_to_their_owners() {
    let mut sums = Sums::zeros(&[6]);
    for i in 0..6 {
        let terms = [0.1, 0.7, 0.3].map(|share| f64::from(i + 1) * share);
        sums.add_at(&[(i + 5) % 6, i, (i + 1) % 6], &Reduce::of(&terms))
            .unwrap();
    }
    let expected = [
        2.6999999999999997,
        2.0,
        3.0999999999999996,
        4.199999999999999,
        5.3,
        5.799999999999999,
    ];
    assert_eq!(sums.values::<f64>(), expected);
}

#[test]
fn options_and_empty_groups() {
    let (x, keys) = ([[1f32, f32::NAN], [3.0, 4.0], [5.0, 8.0]], [2u8, 0, 2]);
    let by_key = Reduce::of(&x).skip_nan().groups(&keys, 3);
    assert_eq!(by_key.shape(), [3, 2]);
    assert_eq!(by_key.count(), Ok(vec![1, 1, 0, 0, 2, 1]));
    assert_eq!(
        bits(&by_key.sum().unwrap()),
        bits(&[3f32, 4.0, 0.0, 0.0, 6.0, 8.0])
    );
    let mean = by_key
        .weights(&[[1f32], [1.0], [2.0]])
        .to::<f64>()
        .mean()
        .unwrap();
    assert_eq!(
        bits(&mean),
        bits(&[3.0, 4.0, f64::NAN, f64::NAN, 11.0 / 3.0, 8.0])
    );
    let mut moments = Moments::zeros(&[3, 2]);
    let backwards = Vector::new(&[2, 0, 0]).rev();
    moments
        .add_at(&backwards, &Reduce::of(&x).mask(&[true, false]))
        .unwrap();
    assert_eq!(moments.count(), [2, 0, 0, 0, 1, 0]);
    assert_eq!(moments.var::<f64>(0)[0], 1.0);
    assert_eq!(Reduce::of(&[0.0; 0]).groups(&[0; 0], 0).sum(), Ok(vec![]));
}

fn refuses<K: Key + Default + Into<i128>>(bad: K) {
    for (len, width, groups) in [(9, 1, 5), (3000, 1, 5), (3000, 20, 5), (700, 0, 5)] {
        let x = NdView::strided(&[1.0], &[len, width], &[0, 0]);
        each_split(&mut Random(len as u64), |random, _parallel| {
            let (mut keys, first) = (vec![K::default(); len], random.below(len));
            (keys[first], keys[len - 1]) = (bad, bad);
            let terms = Reduce::of(&x);
            #[cfg(feature = "rayon")]
            let terms = terms.parallel(_parallel);
            let mut sums = Sums::zeros(&[groups, width]);
            let error = sums.add_at(&keys, &terms).unwrap_err();
            assert_eq!(sums, Sums::zeros(&[groups, width]));
            assert!(matches!(error, Error::KeyOutOfRange { position, .. } if position == first));
            let message = format!(
                "key {} at position {first} is out of range for 5 groups",
                bad.into()
            );
            assert_eq!(error.to_string(), message);
            assert_eq!(terms.groups(&keys, groups).mean(), Err(error));
        });
    }
}

#[test]
fn the_first_bad_key_is_named_and_nothing_is_added() {
    [5, u8::MAX].into_iter().for_each(refuses);
    [5, -1, i8::MIN].into_iter().for_each(refuses);
    refuses(u16::MAX);
    refuses(-1i16);
    refuses(u32::MAX);
    refuses(i32::MIN);
    [5, 1 << 32, 1 << 63, u64::MAX]
        .into_iter()
        .for_each(refuses);
    [-1, i64::MIN, i64::MAX].into_iter().for_each(refuses);
    assert!(Reduce::of(&[1.0]).groups(&[0usize], 0).sum().is_err());
}

#[test]
fn only_negative_keys_drop_their_rows() {
    let request = Request::new(NdView::row_major(&[1.0, 2.0], &[2]).into());
    let (signed, unsigned) = ([-1i64, 1], [0, u64::MAX]);
    for mut keys in [
        Keys::new(&Vector::new(&signed).into(), 1),
        Keys::new(&Vector::new(&unsigned).into(), 1),
    ] {
        keys.drop_negative = true;
        let mut out = [0x55; 8];
        let result = request.run_groups(&keys, Statistic::Sum, Format::F64, &mut out);
        assert!(matches!(
            result,
            Err(GroupError::Key(Error::KeyOutOfRange { position: 1, .. }))
        ));
        assert_eq!(out, [0x55; 8]);
    }
}

#[test]
#[should_panic = "there are 2 keys, but the data's shape [3] does not begin with 2"]
fn too_few_keys_panic() {
    let _ = Reduce::of(&[1.0; 3]).groups(&[0, 0], 1).sum();
}

#[test]
#[should_panic = "the totals have the shape [4, 3], but the data's rows would make totals of the shape [4, 2]"]
fn rows_of_another_shape_panic() {
    let _ = Sums::zeros(&[4, 3]).add_at(&[0], &Reduce::of(&[[1.0; 2]]));
}

#[test]
#[should_panic = "there is no memory for groups of the shape"]
fn too_many_groups_panic() {
    let _ = Reduce::of(&[1.0]).groups(&[0], usize::MAX / 4).sum();
}

/// Without a stop, each of these calls would take minutes.
#[test]
fn a_request_can_be_stopped() {
    for shape in [
        [isize::MAX as usize >> 2, 1],
        [1 << 26, 3],
        [1 << 14, 1 << 16],
    ] {
        let (x, keys) = (
            NdView::strided(&[1.0], &shape, &[0, 0]),
            NdView::strided(&[0], &shape[..1], &[0]),
        );
        for parallel in [false, cfg!(feature = "rayon")] {
            let asked = AtomicUsize::new(0);
            let stop = || asked.fetch_add(1, Relaxed) >= 2;
            let mut request = Request::new(x.clone().into());
            request.stop = Some(&stop);
            request.parallel = parallel;
            let mut out = vec![0; 8 * shape[1]];
            request
                .run_groups(&Keys::new(&keys, 1), Statistic::Sum, Format::F64, &mut out)
                .unwrap();
            assert!((3..100).contains(&asked.load(Relaxed)));
        }
    }
}
