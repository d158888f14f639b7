//! The stored form of every accumulator, as `spec/checkpoint.md` defines it.

use alloc::vec::Vec;

use super::Accumulator;
use crate::error::Error;
use crate::float::Type;
use crate::state::form::{Kind, StoredWord};

const MAGIC: [u8; 4] = *b"RBLS";
const VERSION: u8 = 1;
const HEADER: usize = 8;

pub(crate) fn from_words<A: Accumulator>(words: &[A::Word]) -> Result<A, Error> {
    let mut accumulator = A::default();
    let (expected, found) = (accumulator.words().len(), words.len());
    if expected != found {
        return Err(Error::WordCount { expected, found });
    }
    accumulator.words_mut().copy_from_slice(words);
    accumulator.validate()?;
    Ok(accumulator)
}

pub(crate) fn to_bytes<A: Accumulator>(accumulator: &A) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(HEADER + size_of::<A>());
    bytes.extend(MAGIC);
    bytes.push(VERSION);
    bytes.extend(A::FORM.code());
    for word in accumulator.words() {
        bytes.extend(&word.to_stored().to_le_bytes()[..size_of::<A::Word>()]);
    }
    bytes
}

pub(crate) fn from_bytes<A: Accumulator>(bytes: &[u8]) -> Result<A, Error> {
    let wrong_size = Error::ByteCount {
        expected: HEADER + size_of::<A>(),
        found: bytes.len(),
    };
    if bytes.iter().zip(MAGIC).any(|(&byte, magic)| byte != magic) {
        return Err(Error::NotACheckpoint);
    }
    let Some((&[.., version, kind, element, fold], body)) = bytes.split_first_chunk::<HEADER>()
    else {
        return Err(wrong_size);
    };
    if version != VERSION {
        return Err(Error::UnknownVersion { found: version });
    }
    if kind != A::FORM.kind as u8 {
        let found = Kind::from_code(kind).map_or("unknown", Kind::name);
        return Err(Error::KindMismatch {
            expected: A::FORM.kind.name(),
            found,
        });
    }
    if element != A::FORM.element as u8 {
        let found = Type::from_code(element).map_or("unknown", Type::name);
        return Err(Error::TypeMismatch {
            expected: A::FORM.element.name(),
            found,
        });
    }
    if fold != A::FORM.fold {
        return Err(Error::FoldMismatch {
            expected: A::FORM.fold.into(),
            found: fold.into(),
        });
    }
    if body.len() != size_of::<A>() {
        return Err(wrong_size);
    }

    let mut stored = A::default();
    for (word, bytes) in stored
        .words_mut()
        .iter_mut()
        .zip(body.chunks(size_of::<A::Word>()))
    {
        let mut wide = [0; 8];
        wide[..bytes.len()].copy_from_slice(bytes);
        *word = A::Word::from_stored(u64::from_le_bytes(wide));
    }
    // Only canonical states are ever written, so any other is damage.
    if from_words::<A>(stored.words())? != stored {
        return Err(Error::InvalidState {
            reason: "the words are not in canonical form",
        });
    }
    Ok(stored)
}

/// The checkpoint through serde: bytes, or their hex digits in a format meant for people.
#[cfg(feature = "serde")]
pub(crate) mod serde {
    use alloc::vec::Vec;
    use core::fmt;
    use core::marker::PhantomData;

    use serde::de::{self, Deserializer, SeqAccess};
    use serde::ser::Serializer;

    use crate::accumulator::Accumulator;

    pub(crate) fn serialize<A: Accumulator, S: Serializer>(
        accumulator: &A,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let bytes = super::to_bytes(accumulator);
        if to.is_human_readable() {
            to.serialize_str(&hex::encode(bytes))
        } else {
            to.serialize_bytes(&bytes)
        }
    }

    pub(crate) fn deserialize<'de, A: Accumulator, D: Deserializer<'de>>(
        from: D,
    ) -> Result<A, D::Error> {
        if from.is_human_readable() {
            from.deserialize_str(Visitor(PhantomData))
        } else {
            from.deserialize_bytes(Visitor(PhantomData))
        }
    }

    struct Visitor<A>(PhantomData<A>);

    impl<'de, A: Accumulator> de::Visitor<'de> for Visitor<A> {
        type Value = A;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "a checkpoint of {}", A::FORM)
        }

        fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<A, E> {
            super::from_bytes(bytes).map_err(E::custom)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<A, E> {
            let not_hex = |error| E::custom(format_args!("the checkpoint is not hex: {error}"));
            self.visit_bytes(&hex::decode(text).map_err(not_hex)?)
        }

        fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<A, S::Error> {
            let mut bytes = Vec::new();
            while let Some(byte) = items.next_element()? {
                bytes.push(byte);
            }
            self.visit_bytes(&bytes)
        }
    }
}
