//! The cases and stored checkpoints of `spec/exact.jsonl`.

use reproblas::{Exact, exact};
use serde_json::Value;

use crate::support::{Word, each_level};

fn conforms<R: Word>(case: &Value) {
    let word = |hex: &Value| R::from_raw(u64::from_str_radix(hex.as_str().unwrap(), 16).unwrap());
    let words = |name| Some(case[name].as_array()?.iter().map(word).collect::<Vec<R>>());
    let (x, y, value) = (words("x").unwrap(), words("y"), word(&case["value"]));
    let hex = case["checkpoint"].as_str().unwrap();
    let byte = |i: usize| u8::from_str_radix(&hex[2 * i..][..2], 16).unwrap();
    let bytes: Vec<u8> = (0..hex.len() / 2).map(byte).collect();
    let stored = Exact::<R>::from_bytes(&bytes).unwrap();
    assert_eq!(stored.value().raw(), value.raw(), "{case}");

    let run = |x: &[R], y: Option<&[R]>| {
        let mut total = Exact::ZERO;
        match y {
            Some(y) => total.add_dot(x, y),
            None => total.add_sum(x),
        }
        let result = y.map_or_else(|| exact::sum(x), |y| exact::dot(x, y));
        assert_eq!(result.raw(), value.raw(), "{case}");
        assert_eq!(total.to_bytes(), bytes, "{case}");
    };
    run(&x, y.as_deref());

    // Terms that cancel change nothing, and send the case through the lanes.
    if x.iter().any(|&x| x != R::of(0.0)) {
        let pairs = (2..402).map(|i| R::of(f64::from(i / 2) * [0.1, -0.1][i as usize % 2]));
        let x: Vec<R> = pairs.chain(x).collect();
        run(
            &x,
            y.map(|y| [vec![R::of(0.3); 400], y].concat()).as_deref(),
        );
    }
}

#[test]
fn exact_cases_and_checkpoints() {
    let lines = include_str!("../../spec/exact.jsonl").lines();
    let cases: Vec<Value> = lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(cases.len(), 44);
    each_level(|_| {
        for case in &cases {
            match case["type"].as_str().unwrap() {
                "f32" => conforms::<f32>(case),
                _ => conforms::<f64>(case),
            }
        }
    });
}

/// The lanes against single terms, and the quick pass against both.
#[test]
fn exact_lanes_agree_with_single_terms() {
    fn of<R: Word>() {
        let (mut random, one) = (crate::support::Random(7), R::MAX_EXP as u64 - 1);
        for spread in [10, 100] {
            let mut draw = |_| random.word::<R>(one - spread, one, R::P - 1, None);
            let x: Vec<R> = (0..9001).map(&mut draw).collect();
            let y: Vec<R> = (0..9001).map(&mut draw).collect();
            let sum = x.iter().fold(Exact::ZERO, |total, x| total + x);
            // In f64 the largest product sends its block past the lanes.
            let max = R::from_raw(R::of(f64::INFINITY).raw() - 1);
            let mut dot = Exact::ZERO;
            for (x, y) in x.chunks(500).zip(y.chunks(500)) {
                dot.add_dot(&[x, &[max, max]].concat(), &[y, &[max, -max]].concat());
            }
            each_level(|level| {
                let mut total = Exact::ZERO;
                total.add_sum(&x);
                total.add_dot(&x, &y);
                assert_eq!(total, sum + dot, "{level}");
                let results = [
                    exact::__certificate(&x, None),
                    exact::__certificate(&x, Some(&y)),
                ];
                let results = results.map(|found| found.and_then(|found| found.1));
                assert_eq!(results, [Some(sum.value()), Some(dot.value())], "{level}");
            });
        }
    }
    of::<f32>();
    of::<f64>();
}
