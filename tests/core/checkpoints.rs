//! Saving and loading, and refusing what can't be loaded.

use proptest::prelude::*;
use reproblas::raw::{self, Fold};
use reproblas::{Binned, Complex, Error, SumSquares};

use crate::binned::elements;
use crate::support::{Item, Random, Word};
use crate::{for_each_type, seeded};

fn resumes<T: Item, const K: usize>(random: &mut Random) {
    let n = random.below(50);
    let x = elements::<T>(random, n);
    let (mut unbroken, mut resumed) =
        [(Binned::<T, K>::ZERO, SumSquares::<T::Real, K>::ZERO); 2].into();
    unbroken.0.add_sum(&x);
    unbroken.1.add_squares(&x);
    for piece in x.chunks(7) {
        resumed.0 = Binned::from_bytes(&resumed.0.to_bytes()).unwrap();
        resumed.1 = SumSquares::from_bytes(&resumed.1.to_bytes()).unwrap();
        resumed.0.add_sum(piece);
        resumed.1.add_squares(piece);
    }
    assert_eq!(Binned::from_words(resumed.0.as_words()), Ok(unbroken.0));
    let squares = SumSquares::<T::Real, K>::from_words(resumed.1.as_words()).unwrap();
    assert_eq!(squares.norm().raw(), unbroken.1.norm().raw());
    assert!(K > 8 || squares == unbroken.1);
}

fn resumes_at_some_folds<T: Item>(random: &mut Random) {
    resumes::<T, 3>(random);
    resumes::<T, 21>(random);
}

/// What the C library leaves after deposits with no renormalisation.
fn adopts_unnormalised<T: Item>(random: &mut Random) {
    let n = random.below(Fold::<T>::ENDURANCE);
    let (x, fold) = (elements::<T>(random, n), Fold::<T>::new(3).unwrap());
    let mut state = vec![T::Real::of(0.0); fold.words()];
    for &x in &x {
        raw::update(fold, &mut state, x);
        raw::deposit(fold, &mut state, x);
    }
    let expected: Binned<T> = x.iter().sum();
    assert_eq!(Binned::from_words(&state), Ok(expected));
    let mut doubled = state.clone();
    raw::merge(fold, &mut doubled, &state);
    assert_eq!(
        crate::support::bits(&doubled),
        crate::support::bits((expected + expected).as_words())
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_resumed_run_has_the_bits_of_an_unbroken_one(seed: u64) {
        for_each_type!(resumes_at_some_folds(&mut Random(seed)));
    }

    #[test]
    fn unnormalised_words_become_canonical(seed: u64) {
        for_each_type!(adopts_unnormalised(&mut Random(seed)));
    }
}

#[test]
fn exceptional_words_become_canonical() {
    let payload = f64::from_bits(0xfff4_0000_0000_0001);
    for first in [f64::INFINITY, f64::NEG_INFINITY, payload] {
        let words = [first, f64::NAN, 1.0, -0.0, 0.5, 7.0];
        assert_eq!(Binned::<f64>::from_words(&words), Ok(Binned::from(first)));
    }
    let mut infinite = SumSquares::<f64, 2>::ZERO;
    infinite.add_square(f64::INFINITY);
    assert_eq!(
        SumSquares::from_words(&[8.0, f64::INFINITY, 1.0, 2.0, 3.0]),
        Ok(infinite)
    );
}

#[track_caller]
fn assert_refused<A: std::fmt::Debug>(result: Result<A, Error>, message: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn invalid_words_are_refused_with_the_reason() {
    let good = Binned::<f64>::from(1.0).as_words().to_vec();
    assert_refused(Binned::<f64>::from_words(&good[1..]), "has 6 words, but 5");
    for (at, word, reason) in [
        (0, 0.0, "primary 0 is zero"),
        (0, 1.0, "outside its bin"),
        (0, -good[0], "outside its bin"),
        (1, 2.0 * good[1], "outside its bin"),
        (2, f64::NAN, "outside its bin"),
        (3, 0.5, "not a whole number"),
        (4, 2f64.powi(53), "too large"),
        (5, f64::NAN, "not a number"),
    ] {
        let mut words = good.clone();
        words[at] = word;
        assert_refused(Binned::<f64>::from_words(&words), reason);
    }
    for (scale, term, reason) in [
        (2.0, 1.0, "not one of the scales"),
        (0.0, 1.0, "not one of the scales"),
        (f64::INFINITY, 1.0, "not one of the scales"),
        (1.0, -1.0, "negative"),
        (1.0, f64::NEG_INFINITY, "negative"),
        (1.0, 1e100, "too large for the scale"),
    ] {
        let words = [&[scale], Binned::<f64>::from(term).as_words()].concat();
        assert_refused(SumSquares::<f64>::from_words(&words), reason);
    }
}

#[test]
fn wrong_bytes_are_refused_with_the_reason() {
    let good = Binned::<f64>::from(1.0).to_bytes();
    for len in 0..good.len() {
        assert_refused(
            Binned::<f64>::from_bytes(&good[..len]),
            &format!("too short: {len} bytes, not 56"),
        );
    }
    assert_refused(
        Binned::<f64>::from_bytes(&[&good[..], &[0]].concat()),
        "too long",
    );
    assert_refused(
        Binned::<f64>::from_bytes(b"{}"),
        "not a reproblas checkpoint",
    );
    assert_refused(
        Binned::<Complex<f32>>::from_bytes(&good),
        "type is f64, not Complex<f32>",
    );
    assert_refused(Binned::<f64, 4>::from_bytes(&good), "fold is 3, not 4");
    assert_refused(
        SumSquares::<f64>::from_bytes(&good),
        "kind is Binned, not SumSquares",
    );
    for (at, flip, reason) in [
        (4, 3, "format version 2"),
        (5, 0x80, "kind is unknown"),
        (6, 0x80, "type is unknown"),
        (14, 0x04, "not in canonical form"),
        (15, 0x80, "outside its bin"),
        (39, 0x80, "not in canonical form"),
    ] {
        let mut bytes = good.clone();
        bytes[at] ^= flip;
        assert_refused(Binned::<f64>::from_bytes(&bytes), reason);
    }
}

#[cfg(feature = "serde")]
#[test]
fn serde_keeps_every_state() {
    use serde::Deserialize;
    use serde::de::value::{self, BytesDeserializer, SeqDeserializer};

    for x in [0.1, f64::INFINITY, f64::NAN] {
        let mut pair = (
            Binned::<Complex<f64>>::from(Complex::new(x, -x)),
            SumSquares::<f64, 5>::ZERO,
        );
        pair.1.add_square(x);
        let json = serde_json::to_string(&pair).unwrap();
        assert!(json.starts_with("[\"52424c53"), "{json}");
        assert_eq!(pair, serde_json::from_str(&json).unwrap());
        assert_eq!(pair, serde_json::from_reader(json.as_bytes()).unwrap());

        let bytes = pair.0.to_bytes();
        assert_eq!(
            Binned::deserialize(BytesDeserializer::<value::Error>::new(&bytes)),
            Ok(pair.0)
        );
        assert_eq!(
            Binned::deserialize(SeqDeserializer::<_, value::Error>::new(bytes.into_iter())),
            Ok(pair.0)
        );
    }
    let json = serde_json::to_string(&Binned::<f32>::ZERO).unwrap();
    for (json, reason) in [
        (&json[..], "type is f32"),
        ("\"zz\"", "not hex"),
        ("1.5", "a checkpoint of Binned<f64, 3>"),
    ] {
        let error = serde_json::from_str::<Binned<f64>>(json)
            .unwrap_err()
            .to_string();
        assert!(error.contains(reason), "{error}");
    }
}
