//! The conformance cases of `spec/vectors.jsonl`.

use serde_json::Value;

use super::{Item, Random, Word, items};

pub struct Case {
    /// Its line in the file, from 1.
    pub line: usize,
    fields: Value,
}

/// The cases of one operation.
pub fn cases(op: &str) -> Vec<Case> {
    let start = format!("{{\"op\":\"{op}\"");
    let lines = include_str!("../../spec/vectors.jsonl").lines().zip(1..);
    lines
        .filter(|(text, _)| text.starts_with(&start))
        .map(|(text, line)| Case {
            line,
            fields: serde_json::from_str(text).unwrap(),
        })
        .collect()
}

impl Case {
    pub fn text(&self, name: &str) -> &str {
        self.fields[name].as_str().unwrap()
    }

    pub fn number(&self, name: &str) -> usize {
        self.fields[name].as_u64().unwrap() as usize
    }

    /// An operand or a result, with its runs expanded. Empty if the case has none.
    pub fn words<R: Word>(&self, name: &str) -> Vec<R> {
        let mut words = Vec::new();
        for entry in self.fields[name].as_array().into_iter().flatten() {
            if let Some(hex) = entry.as_str() {
                words.push(R::from_raw(u64::from_str_radix(hex, 16).unwrap()));
                continue;
            }
            let number = |value: &Value| value.as_u64().unwrap();
            let (low, high) = (number(&entry["exp"][0]), number(&entry["exp"][1]));
            let sign = ["+", "-"]
                .iter()
                .position(|&sign| entry["sign"] == sign)
                .map(|bit| bit as u64);
            let (mut random, bits) = (
                Random(number(&entry["seed"])),
                number(&entry["bits"]) as u32,
            );
            words.extend((0..number(&entry["n"])).map(|_| random.word::<R>(low, high, bits, sign)));
        }
        words
    }

    pub fn items<T: Item>(&self, name: &str) -> Vec<T> {
        items(&self.words(name))
    }
}

/// Calls a generic function with the scalar type that a case names.
#[macro_export]
macro_rules! with_case_type {
    ($case:expr, $function:ident($($argument:expr),*)) => {
        match $case.text("type") {
            "f32" => $function::<f32>($($argument),*),
            "f64" => $function::<f64>($($argument),*),
            "c32" => $function::<reproblas::Complex<f32>>($($argument),*),
            "c64" => $function::<reproblas::Complex<f64>>($($argument),*),
            other => panic!("unknown type {other}"),
        }
    };
}
