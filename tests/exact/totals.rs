//! `Sums` and `Moments`: adding in pieces, merging, and the stored form.

use reproblas::exact::__engine::{Statistic, Table};
use reproblas::exact::{Moments, Reduce, Sums};
use reproblas::{Complex, Error, Exact};

use crate::data::broadcast;
use crate::problem::{Problem, each_way, shape_and_axes};
use crate::properties::{any_shape, seeds};
use crate::support::Random;
use crate::support::rational::from_ne_bytes;

fn table_of(problem: &Problem, random: &mut Random, parallel: bool) -> Table {
    let is_moments = matches!(problem.statistic, Statistic::Std(_));
    problem.with_request(random, parallel, |request| {
        let mut table =
            Table::zeros(&Vec::from_iter(request.output_shape()), is_moments, None).unwrap();
        table.add(request, Some(problem.statistic)).unwrap();
        table
    })
}

/// The same terms, dealt out by masks.
fn pieces(problem: &Problem, random: &mut Random) -> [Problem; 3] {
    let (own, flags) = problem.mask.clone().unwrap_or((vec![], vec![1]));
    let places = broadcast(&own, &problem.shape).into_iter();
    let owners: Vec<u8> = places
        .map(|at| flags[at] * random.pick(&[1, 2, 3]))
        .collect();
    [1, 2, 3].map(|piece| {
        let flags = owners
            .iter()
            .map(|&owner| u8::from(owner == piece))
            .collect();
        Problem {
            mask: Some((problem.shape.clone(), flags)),
            ..problem.clone()
        }
    })
}

#[test]
fn any_split_gives_the_same_bytes_and_the_true_results() {
    let of_moments = [
        Statistic::Std(1.0),
        Statistic::Variance(0.0),
        Statistic::Mean,
        Statistic::Norm,
    ];
    for seed in seeds(100) {
        let random = &mut Random(seed);
        let statistic = random.pick(&[
            Statistic::Sum,
            Statistic::Dotc,
            of_moments[0],
            of_moments[0],
        ]);
        let (is_moments, shape) = (statistic == of_moments[0], any_shape(random));
        let mut problem = Problem::random(random, statistic, shape);
        let (whole, mut pieces) = (table_of(&problem, random, false), pieces(&problem, random));
        let bytes = whole.to_bytes();
        each_way(random, |random, parallel| {
            assert!(
                table_of(&problem, random, parallel).to_bytes() == bytes,
                "seed {seed}"
            );
            random.shuffle(&mut pieces);
            let saved = table_of(&pieces[0], random, parallel).to_bytes();
            let mut table = Table::from_bytes(&saved, is_moments, None).unwrap();
            pieces[1].with_request(random, parallel, |request| {
                table.add(request, Some(statistic)).unwrap()
            });
            table
                .merge(&table_of(&pieces[2], random, parallel))
                .unwrap();
            assert!(table.to_bytes() == bytes, "seed {seed}");
        });
        for &statistic in if is_moments {
            &of_moments
        } else {
            std::slice::from_ref(&statistic)
        } {
            problem.statistic = statistic;
            let (expected, size) = (problem.expected(), problem.format.size());
            let mut out = vec![0x55; expected.len() * size];
            whole
                .write(
                    statistic,
                    None,
                    (problem.format, problem.is_complex()),
                    &mut out,
                    None,
                )
                .unwrap();
            problem.compare(seed, &from_ne_bytes(&out, size), &expected);
        }
    }
}

#[test]
fn sums_over_their_weights_are_weighted_means() {
    let (x, w) = (
        [[0.1, 1e308], [0.7, 1.5e308], [0.3, 1.1e308]],
        [[3.0], [0.1], [7.0]],
    );
    let (mut sums, mut weights) = (Sums::zeros(&[2]), Sums::zeros(&[2]));
    for (x, w) in x.iter().zip(&w) {
        sums.add_dot(&Reduce::of(x).axes(&[]), w);
        weights.add_terms(&Reduce::of(&[w[0]; 2]).axes(&[]));
    }
    assert_eq!(
        sums.divided_by::<f64>(&weights),
        Reduce::of(&x).weights(&w).axes(&[0]).mean()
    );
    assert!(sums.divided_by::<f32>(&Sums::zeros(&[2]))[0].is_nan());
}

#[test]
fn zeros_have_no_terms_and_take_any_type() {
    let (mut sums, moments) = (Sums::zeros(&[2, 1]), Moments::zeros(&[]));
    assert_eq!(
        (sums.shape(), sums.values::<f32>()),
        (&[2, 1][..], vec![0.0; 2])
    );
    assert_eq!(moments.count(), [0]);
    assert!(moments.mean::<f64>()[0].is_nan() && moments.std::<f64>(0)[0].is_nan());
    assert!(Moments::zeros(&[3, 0]).var::<f64>(0).is_empty());
    sums.add_terms(&Reduce::of(&[[0.5f32], [1.0]]).axes(&[]));
    assert!(!sums.is_complex());
    sums.add_terms(&Reduce::of(&[[Complex::new(1.0, -2.0)]; 2]).axes(&[]));
    assert_eq!(
        sums.values::<Complex<f32>>(),
        [1.5, 2.0].map(|re| Complex::new(re, -2.0))
    );
}

#[test]
fn a_count_that_overflows_gives_no_mean_or_variance() {
    let mut moments = Moments::zeros(&[]);
    moments.add_terms(&Reduce::of(&[1.0, 2.0]));
    (0..62).for_each(|_| moments += moments.clone());
    assert_eq!(
        (moments.count(), moments.var::<f64>(0)),
        (vec![1 << 63], vec![0.25])
    );
    moments += moments.clone();
    assert!(moments.var::<f64>(0)[0].is_nan() && moments.mean::<f64>()[0].is_nan());
    assert_eq!(Moments::from_bytes(&moments.to_bytes()).unwrap(), moments);
}

/// A checkpoint of real totals, written by hand.
pub fn checkpoint(kind: u8, shape: &[u64], entries: &[&[u8]]) -> Vec<u8> {
    let mut bytes = [b"RBLS", &[1, kind, 2, 0][..]].concat();
    bytes.extend(
        [shape.len() as u64]
            .iter()
            .chain(shape)
            .flat_map(|len| len.to_le_bytes()),
    );
    [bytes, entries.concat()].concat()
}

#[test]
fn each_fault_in_the_bytes_is_named() {
    let [zero, one, minus_one] = [0i64, 1, -1].map(i64::to_le_bytes);
    let sums = |shape: &[u64], entries: &[&[u8]]| {
        Sums::from_bytes(&checkpoint(4, shape, entries)).map(drop)
    };
    let moments = |entries: &[&[u8]]| Moments::from_bytes(&checkpoint(5, &[], entries)).map(drop);
    assert_eq!(
        (sums(&[], &[&[1, 66], &one]), moments(&[&one, &[0, 0]])),
        (Ok(()), Ok(()))
    );
    for (result, words) in [
        (sums(&[], &[&[1, 67], &one]), "past the last"),
        (sums(&[], &[&[2, 9], &one, &zero]), "zero digit"),
        (sums(&[], &[&[2, 9], &zero, &one]), "zero digit"),
        (sums(&[1 << 40, 1 << 40], &[]), "too large"),
        (moments(&[&zero, &[253, 253]]), "no terms"),
        (moments(&[&one, &[0, 1, 9], &minus_one]), "negative"),
        (moments(&[&one, &[0, 254]]), "negative"),
        (moments(&[&one, &[1, 33], &one, &[0]]), "negative"),
        (moments(&[&one, &[253, 0]]), "not finite"),
        (
            Sums::from_bytes(&Moments::zeros(&[]).to_bytes()).map(drop),
            "Moments",
        ),
        (
            Sums::from_bytes(&Exact::<f64>::ZERO.to_bytes()).map(drop),
            "Exact",
        ),
        (
            Exact::<f64>::from_bytes(&Sums::zeros(&[]).to_bytes()).map(drop),
            "Sums",
        ),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    for entries in [&[0][..], &[0, 0, 0]] {
        assert!(matches!(
            sums(&[2], &[entries]),
            Err(Error::ByteCount { .. })
        ));
    }
}

#[test]
fn damaged_bytes_are_refused_or_are_what_they_open_as() {
    let mut opened = 0;
    for seed in seeds(40) {
        let random = &mut Random(seed);
        let (is_moments, shape) = (seed % 2 == 1, shape_and_axes(random, 8));
        let statistic = if is_moments {
            Statistic::Std(0.0)
        } else {
            Statistic::Dot
        };
        let bytes = table_of(&Problem::random(random, statistic, shape), random, false).to_bytes();
        for _ in 0..100 {
            let (mut damaged, at) = (bytes.clone(), random.below(bytes.len()));
            assert!(Table::from_bytes(&bytes[..at], is_moments, None).is_err());
            damaged[at] = random.pattern() as u8;
            if let Ok(mut table) = Table::from_bytes(&damaged, is_moments, None) {
                assert_eq!(table.to_bytes(), damaged);
                table.merge(&table.clone()).unwrap();
                assert!(Table::from_bytes(&table.to_bytes(), is_moments, None).is_ok());
                opened += 1;
            }
        }
    }
    assert!(opened > 100);
}

#[cfg(feature = "serde")]
#[test]
fn serde_keeps_every_bit() {
    let (mut sums, mut moments) = (Sums::zeros(&[3]), Moments::zeros(&[3]));
    let terms = Reduce::of(&[[1e300, 1e-300], [f64::NAN, 0.0], [0.1, f64::INFINITY]]).axes(&[1]);
    sums.add_terms(&terms);
    moments.add_terms(&terms);
    let both = (sums, moments);
    let text = serde_json::to_string(&both).unwrap();
    assert_eq!(
        serde_json::from_str::<(Sums, Moments)>(&text).unwrap(),
        both
    );
    let swapped = serde_json::from_str::<(Moments, Sums)>(&text)
        .unwrap_err()
        .to_string();
    assert!(
        swapped.contains("Sums") && swapped.contains("Moments"),
        "{swapped}"
    );
}
