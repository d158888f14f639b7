//! Assembly in one process, and the meshes that the tests over ranks split.

use std::panic::{AssertUnwindSafe, catch_unwind};

use reproblas::exact::__engine::Format;
use reproblas::exact::Assembly;

use crate::float_mode::in_each_mode;
use crate::properties::seeds;
use crate::support::rational::Total;
use crate::support::{Random, Word, each_level};

/// Terms of several components, side by side, and the bits of their true sums.
pub struct Mesh<R> {
    pub nodes: usize,
    pub components: usize,
    pub targets: Vec<usize>,
    pub terms: Vec<R>,
    pub sums: Vec<u64>,
}

impl<R: Word> Mesh<R> {
    /// The numbers of nodes and of their terms lie around those of a group, a tile and a long list.
    pub fn new(random: &mut Random) -> Self {
        let nodes = random.pick(&[0, 1, 7, 8, 9, 40, 255, 257, 600]);
        let (components, usual) = (random.pick(&[1, 1, 2, 3, 5]), random.pick(&[1, 2, 3, 8]));
        let format = if R::SIZE == 32 {
            Format::F32
        } else {
            Format::F64
        };
        let (mut rows, mut sums) = (Vec::new(), Vec::new());
        for node in 0..nodes {
            let count = match random.below(100) {
                0 => random.pick(&[255, 256, 257, 513, 530]),
                1..30 => random.below(12),
                _ => usual,
            };
            let columns = Vec::from_iter((0..components).map(|_| terms::<R>(random, count)));
            let total = |terms: &Vec<R>| Total::of(terms.iter().map(|term| (term.to_f64(), 1.0)));
            sums.extend(columns.iter().map(|terms| total(terms).round(format)));
            rows.extend((0..count).map(|i| (node, Vec::from_iter(columns.iter().map(|c| c[i])))));
        }
        random.shuffle(&mut rows);
        Self {
            nodes,
            components,
            targets: rows.iter().map(|row| row.0).collect(),
            terms: rows.into_iter().flat_map(|row| row.1).collect(),
            sums,
        }
    }
}

/// Hard terms, of which some cancel, and a few are −0, Inf or NaN.
fn terms<R: Word>(random: &mut Random, count: usize) -> Vec<R> {
    let mut terms = random.hard_words::<R>(count);
    let mirrored = random.pick(&[0, 0, count / 2, count.saturating_sub(1) / 2]);
    (0..mirrored).for_each(|i| terms[count - 1 - i] = -terms[i]);
    while count > 0 && random.below(12) == 0 {
        let specials = [-0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, -f64::NAN];
        terms[random.below(count)] = R::of(random.pick(&specials));
    }
    terms
}

pub fn raw<R: Word>(words: &[R]) -> Vec<u64> {
    words.iter().map(|word| word.raw()).collect()
}

fn check<R: Word>(mesh: &Mesh<R>, assembly: &Assembly, case: &str) {
    let (count, old) = (mesh.components, R::of(7.0));
    let mut sums = vec![old; mesh.sums.len()];
    assembly.sum(count, &mesh.terms, &mut sums);
    assert_eq!(raw(&sums), mesh.sums, "{case}");

    let column = |c| Vec::from_iter(mesh.terms.iter().copied().skip(c).step_by(count));
    let terms = Vec::from_iter((0..count).map(column));
    let mut arrays = vec![vec![old; mesh.nodes]; count];
    assembly.sum_arrays(
        &Vec::from_iter(terms.iter().map(Vec::as_slice)),
        &mut Vec::from_iter(arrays.iter_mut().map(Vec::as_mut_slice)),
    );
    let sums = Vec::from_iter((0..sums.len()).map(|i| arrays[i % count][i / count]));
    assert_eq!(raw(&sums), mesh.sums, "arrays, {case}");
}

fn sweep<R: Word>() {
    for seed in seeds(40) {
        let mesh = Mesh::<R>::new(&mut Random(seed));
        let assembly = Assembly::new(mesh.nodes, &mesh.targets).unwrap();
        each_level(|level| {
            let case = &format!("seed {seed}, {level}");
            in_each_mode(|| check(&mesh, &assembly, case));
            #[cfg(feature = "rayon")]
            {
                use reproblas::__overrides::{Method, Split};
                let test = || check(&mesh, &assembly.clone().parallel(true), case);
                crate::support::forced(Split::Outputs, Method::Auto, test);
            }
        });
    }
}

#[test]
fn each_sum_is_correctly_rounded() {
    sweep::<f64>();
    sweep::<f32>();
}

#[test]
fn sums_that_no_ball_decides() {
    let (half, tiny, max) = (f64::EPSILON / 2.0, 1e-200, f64::MAX);
    let cases = [
        ([1.0, half, tiny, 0.0, 0.0], 1.0 + f64::EPSILON),
        ([1.0, half, -tiny, 0.0, 0.0], 1.0),
        ([1.0, tiny, half, -tiny, 0.0], 1.0),
        ([1.0, 1e-20, tiny, -1.0, -1e-20], tiny),
        ([max, max, -max, -max, 5e-324], 5e-324),
        ([max, max, 0.0, 0.0, 0.0], f64::INFINITY),
        ([-0.0; 5], 0.0),
    ];
    let targets = Vec::from_iter((0..5 * cases.len()).map(|i| i / 5));
    let assembly = Assembly::new(cases.len(), &targets).unwrap();
    each_level(|level| {
        let mut sums = [7.0; 7];
        assembly.sum(1, cases.map(|case| case.0).as_flattened(), &mut sums);
        assert_eq!(raw(&sums), raw(&cases.map(|case| case.1)), "{level}");
    });
}

#[test]
fn bad_targets_are_named() {
    let error = |nodes, targets: &[i64]| Assembly::new(nodes, targets).unwrap_err().to_string();
    let ending = "but there are 3 nodes, numbered from 0";
    assert_eq!(
        error(3, &[0, 3]),
        format!("term 1 has the target 3, {ending}")
    );
    assert_eq!(
        error(3, &[-1]),
        format!("term 0 has the target -1, {ending}")
    );
    assert!(error(3, &[1 << 32]).contains("target 4294967296"));
    assert_eq!(
        error(1 << 30, &[]),
        "there are 1073741824 nodes, but the most is 1073741823"
    );
}

#[test]
#[cfg_attr(not(panic = "unwind"), ignore = "it catches panics")]
fn bad_shapes_are_named_and_nothing_is_written() {
    let assembly = Assembly::new(2, &[0, 1, 1]).unwrap();
    let refused = |message: &str, call: &dyn Fn(&mut [f64], &mut [f64])| {
        let mut sums = [[7.0; 4]; 2];
        let [a, b] = &mut sums;
        let cause = catch_unwind(AssertUnwindSafe(|| call(a, b))).unwrap_err();
        assert_eq!(cause.downcast_ref::<String>().unwrap(), message);
        assert_eq!(sums, [[7.0; 4]; 2]);
    };
    let terms = &[1.0; 6];
    refused(
        "terms has 5 elements, but the plan has 3 terms, of 2 components",
        &|a, _| assembly.sum(2, &terms[..5], a),
    );
    refused(
        "sums has 4 elements, but the plan has 2 nodes, of 1 component",
        &|a, _| assembly.sum(1, &terms[..3], a),
    );
    refused("there are no components", &|a, _| assembly.sum(0, &[], a));
    refused("there are 1 arrays of terms, but 2 of sums", &|a, b| {
        assembly.sum_arrays(&[&terms[..3]], &mut [a, b]);
    });
    refused(
        "an array of sums has 4 elements, but the plan has 2 nodes",
        &|a, b| assembly.sum_arrays(&[&terms[..3]; 2], &mut [&mut a[..2], b]),
    );
}
