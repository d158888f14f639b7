//! Compressed rows of many strips, whose kernel changes its rule with the data.

use reproblas::Sparse;
use reproblas::exact::__engine::{Factor, Pattern, ProductRequest, Update, exact_outputs};
use reproblas::exact::Multiply;
use reproblas::{NdView, VectorMut};

use crate::support::oracle::rounded_dot;
use crate::support::{Random, bits, each_level};

const COLS: usize = 500;

struct Rows {
    pointers: Vec<i32>,
    indices: Vec<i32>,
    values: Vec<f64>,
    x: Vec<f64>,
}

fn any(random: &mut Random) -> f64 {
    random.word(1018, 1026, 52, None)
}

fn small(random: &mut Random) -> f64 {
    random.pick(&[-1.0, -1.0, -1.0, 2.0, 26.0, 0.25, 0.0])
}

type Draw = fn(&mut Random) -> f64;

impl Rows {
    fn new(random: &mut Random, rows: usize, lens: &[usize], [a, x]: [Draw; 2]) -> Self {
        let mut pointers = vec![0];
        (0..rows).for_each(|i| pointers.push(pointers[i] + random.pick(lens) as i32));
        Self {
            indices: (0..pointers[rows])
                .map(|_| random.below(COLS) as i32)
                .collect(),
            values: (0..pointers[rows]).map(|_| a(random)).collect(),
            x: (0..COLS).map(|_| x(random)).collect(),
            pointers,
        }
    }

    /// The true `old` − A·x, rounded.
    fn expected(&self, old: &[f64]) -> Vec<f64> {
        let row = |(ends, &old): (&[i32], &f64)| {
            let term = |at: usize| (-self.values[at], self.x[self.indices[at] as usize]);
            let terms = (ends[0] as usize..ends[1] as usize).map(term);
            rounded_dot(&Vec::from_iter(terms.chain([(old, 1.0)])))
        };
        self.pointers.windows(2).zip(old).map(row).collect()
    }

    /// Checks −A·x, and then the residual of b = A·x rounded. Gives the most outputs of either
    /// that took the exact pass.
    fn check(&self) -> u64 {
        let (rows, mut most) = (self.pointers.len() - 1, 0);
        let a = Sparse::csr(rows, COLS, &self.pointers, &self.indices, &self.values).unwrap();
        let mut old = vec![0.0; rows];
        for _ in 0..2 {
            let expected = self.expected(&old);
            each_level(|level| {
                let (mut y, before) = (old.clone(), exact_outputs());
                Multiply::new()
                    .subtract_from_output()
                    .gemv(&a, &self.x, &mut y);
                assert!(bits(&y) == bits(&expected), "{level}");
                most = most.max(exact_outputs() - before);
            });
            old = expected.iter().map(|y| -y).collect();
        }
        most
    }
}

#[test]
fn ties_zeros_and_residuals_need_no_exact_pass() {
    let random = &mut Random(1);
    let kinds: [[Draw; 2]; 5] = [
        [any, any],
        [small, any],
        [any, small],
        [small, |_| 0.1],
        [any, |_| 0.0],
    ];
    for kind in kinds {
        for (rows, lens) in [
            (900, &[3][..]),
            (300, &[27, 27, 18]),
            (600, &[0, 1, 1, 2, 5, 40]),
            (14, &[512]),
        ] {
            assert_eq!(Rows::new(random, rows, lens, kind).check(), 0, "{lens:?}");
        }
    }
}

#[test]
fn an_undecided_row_takes_the_exact_pass_alone() {
    let mut rows = Rows::new(&mut Random(2), 600, &[5], [small, any]);
    for row in [7, 300, 599] {
        rows.values[5 * row..][..5].fill(1e-310);
    }
    rows.values[5 * 8] = f64::INFINITY;
    assert_eq!(rows.check(), 3);
}

#[test]
fn terms_of_few_bits_over_a_wide_range() {
    // The spans cross those at which two words, and then three, stop holding a row.
    let kinds: [Draw; 3] = [
        |random| random.word(1000, 1056, 52, None),
        |random| random.word(960, 1075, 1, None),
        |random| random.word(900, 1070, 0, None),
    ];
    let random = &mut Random(3);
    for x in kinds {
        for a in [small, any] {
            // Its first strip has ties, so the others begin with a slower rule.
            let mut rows = Rows::new(random, 2000, &[2, 3, 4, 6], [a, x]);
            rows.values[..1000].fill(0.0);
            rows.check();
        }
    }
}

#[test]
fn long_rows_among_short_ones() {
    let random = &mut Random(4);
    for kind in [[any as Draw, any], [small, any]] {
        Rows::new(random, 40, &[0, 3, 3, 3, 9, 512, 513, 2048, 2049], kind).check();
    }
}

#[test]
fn indices_may_count_from_one() {
    let rows = Rows::new(&mut Random(5), 70, &[0, 4, 9], [small, any]);
    let from_one = |all: &[i32]| Vec::from_iter(all.iter().map(|i| i + 1));
    let (pointers, mut indices) = (from_one(&rows.pointers), from_one(&rows.indices));
    let wide = Vec::from_iter(indices.iter().map(|&i| i64::from(i)));
    for pattern in [
        Pattern::from_one([70, COLS], true, &pointers, &indices),
        Pattern::from_one([70, COLS], true, &pointers, &wide),
    ] {
        let values = NdView::row_major(&rows.values, &[wide.len()]).into();
        let (x, mut y) = (NdView::row_major(&rows.x, &[COLS]).into(), [0.0; 70]);
        let mut request = ProductRequest::new(Factor::Sparse(pattern.unwrap(), values), x);
        request.update = Update::Subtract;
        request.run((&mut VectorMut::new(&mut y)).into()).unwrap();
        assert_eq!(bits(&y), bits(&rows.expected(&[0.0; 70])));
    }
    for bad in [0, 501, i32::MIN] {
        indices[2] = bad;
        let error = Pattern::from_one([70, COLS], true, &pointers, &indices).err();
        let message = format!("entry 3 of the sparse matrix has the index {bad}, outside 1..=500");
        assert_eq!(error.unwrap().to_string(), message);
    }
}
