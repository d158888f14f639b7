//! The stored samples. Every target writes these very bytes and reads them back, so what one
//! writes opens on all the others.

use reproblas::{Binned, Complex, SumSquares};

use crate::support::{Item, Word, items};

fn check<T: Item, const K: usize>(kind: &str, words: &str, bytes: &[u8]) {
    let words = words.split(' ').filter(|&word| word != "-");
    let words: Vec<_> = words
        .map(|word| T::Real::of(word.parse().unwrap()))
        .collect();
    if kind == "Binned" {
        let total: Binned<T, K> = items::<T>(&words).iter().sum();
        assert_eq!(Binned::from_bytes(bytes), Ok(total));
        assert_eq!(total.to_bytes(), bytes);
    } else {
        let mut total = SumSquares::<T::Real, K>::ZERO;
        total.add_squares(&words);
        assert_eq!(SumSquares::from_bytes(bytes), Ok(total));
        assert_eq!(total.to_bytes(), bytes);
    }
}

fn check_at<T: Item>(fold: &str, kind: &str, words: &str, bytes: &[u8]) {
    match fold {
        "2" => check::<T, 2>(kind, words, bytes),
        "3" => check::<T, 3>(kind, words, bytes),
        _ => check::<T, 21>(kind, words, bytes),
    }
}

#[test]
fn stored_samples_open_and_are_written_again() {
    let samples = include_str!("../../spec/checkpoints.tsv").lines().skip(1);
    assert_eq!(samples.clone().count(), 48);
    for sample in samples {
        let [kind, ty, fold, words, hex] = sample.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not five fields: {sample}");
        };
        let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        let bytes: Vec<u8> = (0..hex.len()).step_by(2).map(byte).collect();
        match ty {
            "f32" => check_at::<f32>(fold, kind, words, &bytes),
            "f64" => check_at::<f64>(fold, kind, words, &bytes),
            "c32" => check_at::<Complex<f32>>(fold, kind, words, &bytes),
            _ => check_at::<Complex<f64>>(fold, kind, words, &bytes),
        }
    }
}
