//! The conformance cases of `spec/blas.jsonl`.

use serde_json::Value;

use crate::support::call::{Argument, Call, Interface, word};
use crate::support::layout::Buffer;
use crate::support::reference::Type;
use crate::support::{Random, each_level};

fn words(ty: Type, value: &Value) -> Vec<u64> {
    if let Some(text) = value.as_str() {
        return text
            .split_whitespace()
            .map(|hex| u64::from_str_radix(hex, 16).unwrap())
            .collect();
    }
    let mut random = Random(value["seed"].as_u64().unwrap());
    let bits = if ty.is_single() { 24 } else { 53 };
    let mut next = || (random.next() as i64 >> (64 - bits)) as f64 / (1_u64 << (bits - 1)) as f64;
    (0..value["n"].as_u64().unwrap())
        .map(|_| word(ty, next()))
        .collect()
}

#[test]
fn the_conformance_cases_hold() {
    let cases = include_str!("../../../spec/blas.jsonl").lines();
    let cases: Vec<Value> = cases
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    for entry in reproblas_blas::ENTRIES {
        assert!(
            cases.iter().any(|case| case["routine"] == entry.name),
            "{} has no case",
            entry.name
        );
    }
    let mut random = Random(1);
    each_level(|level| {
        for (line, case) in (1..).zip(&cases) {
            let letter = |value: &Value| value.as_str().unwrap().as_bytes()[0];
            let (ty, given) = (
                Type(letter(&case["type"]).into()),
                case["arguments"].as_array().unwrap(),
            );
            let mut buffers = Vec::new();
            let arguments = given.iter().map(|value| match value {
                Value::Number(n) => Argument::Int(n.as_i64().unwrap() as isize),
                Value::String(text) if text.len() == 1 => Argument::Choice(0, b"", letter(value)),
                _ => {
                    buffers.push(Buffer::new(&mut random, ty, &words(ty, value)));
                    Argument::Array(buffers.last().unwrap().start)
                }
            });
            let name = case["routine"].as_str().unwrap();
            let call = Call::new(
                name,
                Interface::Fortran,
                false,
                false,
                &arguments.collect::<Vec<_>>(),
            );
            let context = format!("line {line}, {name}, at {level}");
            // SAFETY: the arguments are the routine's, and the case says what it returns.
            unsafe {
                match &case["value"] {
                    Value::Null => call.run(),
                    Value::Number(index) => {
                        assert_eq!(Some(call.run::<i32>().into()), index.as_i64(), "{context}")
                    }
                    value => assert_eq!(
                        call.value(Type(letter(&case["returns"]).into())),
                        words(ty, value),
                        "{context}"
                    ),
                }
            }
            let results = case["results"].as_array().map_or(&[][..], Vec::as_slice);
            for (buffer, expected) in buffers
                .iter()
                .zip(results)
                .filter(|(_, expected)| !expected.is_null())
            {
                assert_eq!(buffer.words(), words(ty, expected), "{context}");
            }
        }
    });
}
