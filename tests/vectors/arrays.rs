//! The cases and stored checkpoints of `spec/arrays.jsonl`.

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Keys, Numbers, Request, Statistic, Table};
use serde_json::Value;

use crate::support::each_level;
use crate::support::rational::{FORMATS, from_ne_bytes};

fn cases() -> Vec<Value> {
    let lines = include_str!("../../spec/arrays.jsonl").lines();
    let cases: Vec<Value> = lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(cases.len(), 288);
    cases
}

fn list(field: &Value) -> impl Iterator<Item = &Value> {
    field.as_array().into_iter().flatten()
}

fn bytes(hex: &Value) -> Vec<u8> {
    let hex = hex.as_str().unwrap();
    let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
    (0..hex.len()).step_by(2).map(byte).collect()
}

/// A list of words, in native byte order.
fn words(field: &Value) -> Vec<u8> {
    let mut words: Vec<_> = list(field).map(bytes).collect();
    if cfg!(target_endian = "little") {
        words.iter_mut().for_each(|word| word.reverse());
    }
    words.concat()
}

fn format(name: &Value) -> Format {
    let at = ["f16", "bf16", "f32", "f64"]
        .iter()
        .position(|&known| name == known);
    at.map_or(Format::F64, |at| FORMATS[at])
}

struct Operand {
    bytes: Vec<u8>,
    format: Format,
    is_complex: bool,
}

impl Operand {
    fn new(case: &Value, [name, format_name, complex]: [&str; 3]) -> Self {
        let (format, is_complex) = (format(&case[format_name]), case[complex] == true);
        Self {
            bytes: words(&case[name]),
            format,
            is_complex,
        }
    }

    fn size(&self) -> usize {
        self.format.size() << usize::from(self.is_complex)
    }

    /// Repeats each element, so that the copies lie side by side.
    fn repeated(self, copies: usize) -> Self {
        let elements = self.bytes.chunks(self.size());
        Self {
            bytes: elements
                .flat_map(|element| element.repeat(copies))
                .collect(),
            ..self
        }
    }

    #[expect(unsafe_code)]
    fn numbers(&self, shape: &[usize]) -> Numbers<'_> {
        let size = self.size();
        let view = NdView::row_major(&self.bytes, &[shape, &[size]].concat());
        let strides = &view.byte_strides()[..shape.len()];
        // SAFETY: these are the places of that view, each of which has a number's bytes.
        unsafe {
            let view = NdView::from_raw_bytes(self.bytes.as_ptr(), shape, strides);
            Numbers::new(view, self.format, self.is_complex)
        }
    }
}

const X: [&str; 3] = ["x", "type", "x_complex"];
const Y: [&str; 3] = ["y", "y_type", "y_complex"];

/// Runs a case as each column of a matrix, or `by_key` as each group of its elements.
fn conforms(case: &Value, columns: usize, by_key: bool) {
    let [x, y] = [X, Y].map(|names| Operand::new(case, names).repeated(columns));
    let len = x.bytes.len() / x.size();
    let (shape, mask_shape, copies) = match by_key {
        true => (vec![len], vec![len], columns),
        false => (vec![len / columns, columns], vec![len / columns, 1], 1),
    };
    let flags = list(&case["mask"]).flat_map(|flag| vec![flag == 1; copies]);
    let mask: Vec<bool> = flags.collect();
    let mut request = Request::new(x.numbers(&shape));
    request.y = case.get("y").map(|_| y.numbers(&shape));
    request.mask = case
        .get("mask")
        .map(|_| NdView::row_major(&mask, &mask_shape));
    request.skip_nan = case["skip_nan"] == true;
    request.set_axes(&[0]);
    let (op, to) = (case["op"].as_str().unwrap(), format(&case["to"]));
    let statistic = match op {
        "sum" | "cumsum" => Statistic::Sum,
        "asum" => Statistic::Asum,
        "dot" => Statistic::Dot,
        "dotc" => Statistic::Dotc,
        "nrm2" => Statistic::Norm,
        "mean" => Statistic::Mean,
        "var" => Statistic::Variance(case["ddof"].as_f64().unwrap()),
        "std" => Statistic::Std(case["ddof"].as_f64().unwrap()),
        "count" => Statistic::Count,
        "digest" => Statistic::Digest,
        other => panic!("unknown operation {other}"),
    };
    let values = words(&case["value"]);
    let outputs = values.chunks(request.output_size(statistic, to));
    let expected: Vec<u8> = outputs.flat_map(|output| output.repeat(columns)).collect();
    let mut found = vec![0x55; expected.len()];
    match op {
        "cumsum" => request.cumsum(0, to, &mut found).unwrap(),
        _ if by_key => {
            let keys = Vec::from_iter((0..len).map(|i| i % columns));
            let keys = Keys::new(&NdView::row_major(&keys, &shape), columns);
            (request.run_groups(&keys, statistic, to, &mut found)).unwrap();
        }
        _ => request.run(statistic, to, &mut found).unwrap(),
    }
    let [found, expected] = [found, expected].map(|bytes| from_ne_bytes(&bytes, to.size()));
    assert_eq!(found, expected, "{columns} outputs, {shape:?} of {case}");
}

fn is_written_and_opens(case: &Value) {
    let (x, is_moments) = (Operand::new(case, X), case["op"] == "Moments");
    let shape: Vec<usize> = list(&case["shape"])
        .map(|len| len.as_u64().unwrap() as usize)
        .collect();
    let terms = x.bytes.len() / x.size() / shape.iter().product::<usize>().max(1);
    let mut request = Request::new(x.numbers(&[&shape[..], &[terms]].concat()));
    request.set_axes(&[shape.len()]);
    let (mut table, stored) = (
        Table::zeros(&shape, is_moments, None).unwrap(),
        bytes(&case["checkpoint"]),
    );
    table.add(&request, None).unwrap();
    assert_eq!(table.to_bytes(), stored, "{case}");
    assert_eq!(
        Table::from_bytes(&stored, is_moments, None)
            .unwrap()
            .to_bytes(),
        stored
    );
}

#[test]
fn array_cases_and_checkpoints() {
    let cases = cases();
    each_level(|_| {
        for case in &cases {
            match case.get("checkpoint") {
                Some(_) => is_written_and_opens(case),
                None => {
                    // One output goes by rows, and 11 by columns, with a part of a vector.
                    conforms(case, 1, false);
                    conforms(case, 11, false);
                    if case["op"] != "cumsum" {
                        conforms(case, 3, true);
                    }
                }
            }
        }
    });
}
