//! `from_bytes` and `from_words` refuse what they are given, or return an accumulator that works.

#![no_main]

use reproblas::{Accumulator, Binned, Complex, Error, Exact, SumSquares};
use reproblas_fuzz::Input;
use reproblas_fuzz::support::{Item, Word, bits};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut input = Input::new(bytes);
    input.pick::<fn(Input)>(&[
        binned::<f64, 3>,
        binned::<f64, 52>,
        binned::<f32, 2>,
        binned::<f32, 21>,
        binned::<Complex<f32>, 3>,
        binned::<Complex<f64>, 2>,
        squares::<f64, 3>,
        squares::<f32, 3>,
        squares::<f32, 8>,
        exact::<f32>,
        exact::<f64>,
    ])(input);
});

/// One kind's methods. Its words are given as the checkpoint's body.
struct Methods<A> {
    to_bytes: fn(&A) -> Vec<u8>,
    from_bytes: fn(&[u8]) -> Result<A, Error>,
    from_words: fn(&[u8]) -> Result<A, Error>,
}

/// What the fuzzer's bytes, or a checkpoint of `sound` that they damage, are taken to be.
fn open<A: Accumulator>(input: Input, sound: A, methods: Methods<A>) -> Option<A> {
    let bytes = (methods.to_bytes)(&sound);
    assert_eq!((methods.from_bytes)(&bytes), Ok(sound));
    let bytes = input.damage(bytes);

    let adopted = (methods.from_words)(bytes.get(8..).unwrap_or_default());
    match (methods.from_bytes)(&bytes) {
        Ok(opened) => {
            assert_eq!((methods.to_bytes)(&opened), bytes);
            assert_eq!(adopted, Ok(opened));
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
    let adopted = adopted.ok()?;
    let merged = |mut first: A, second: A| {
        first += second;
        first
    };
    assert_eq!(merged(A::default(), adopted), adopted);
    assert_eq!(merged(sound, adopted), merged(adopted, sound));
    for state in [adopted, merged(adopted, sound), merged(adopted, adopted)] {
        assert_eq!(
            (methods.from_bytes)(&(methods.to_bytes)(&state)),
            Ok(state),
            "{adopted:?}"
        );
    }
    Some(adopted)
}

fn floats<R: Word>(bytes: &[u8]) -> Vec<R> {
    let word = |bytes: &[u8]| {
        bytes
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    };
    bytes
        .chunks_exact(size_of::<R>())
        .map(word)
        .map(R::from_raw)
        .collect()
}

fn terms<T: Item>(input: &mut Input) -> Vec<T> {
    let n = input.up_to(4);
    input.items(n)
}

fn binned<T: Item, const K: usize>(mut input: Input) {
    let x = terms::<T>(&mut input);
    let sound: Binned<T, K> = x.iter().sum();
    let methods = Methods {
        to_bytes: Binned::to_bytes,
        from_bytes: Binned::from_bytes,
        from_words: |bytes| Binned::from_words(&floats(bytes)),
    };
    if let Some(mut state) = open(input, sound, methods) {
        let results = |state: Binned<T, K>| bits(&[state.value(), state.value_nearest()]);
        assert_eq!(results(state + Binned::<T, K>::ZERO), results(state));
        state.add_sum(&x);
        assert_eq!(Binned::from_words(state.as_words()), Ok(state));
        assert_eq!(Binned::from_words((-state).as_words()), Ok(-state));
    }
}

fn squares<R: Word, const K: usize>(mut input: Input) {
    let x = terms::<R>(&mut input);
    let mut sound = SumSquares::<R, K>::ZERO;
    sound.add_squares(&x);
    let methods = Methods {
        to_bytes: SumSquares::to_bytes,
        from_bytes: SumSquares::from_bytes,
        from_words: |bytes| SumSquares::from_words(&floats(bytes)),
    };
    if let Some(mut state) = open(input, sound, methods) {
        assert!(!state.norm().to_f64().is_sign_negative());
        state.add_squares(&x);
        assert_eq!(SumSquares::from_words(state.as_words()), Ok(state));
    }
}

fn exact<R: Word>(mut input: Input) {
    let x = terms::<R>(&mut input);
    let mut sound = Exact::<R>::ZERO;
    sound.add_sum(&x);
    let methods = Methods {
        to_bytes: Exact::to_bytes,
        from_bytes: Exact::from_bytes,
        from_words: |bytes| {
            let words = bytes.as_chunks().0.iter().copied().map(i64::from_le_bytes);
            Exact::from_words(&words.collect::<Vec<_>>())
        },
    };
    if let Some(mut state) = open(input, sound, methods) {
        assert_eq!(state.value().raw(), state.value_nearest().raw());
        state.add_dot(&x, &x);
        assert_eq!(Exact::from_words(state.as_words()), Ok(state));
    }
}
