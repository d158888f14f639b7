//! The stored form of every accumulator, as `spec/checkpoint.md` defines it.

use alloc::vec::Vec;

use super::Accumulator;
use super::form::{Form, StoredWord, kind_name};
use crate::error::Error;
use crate::float::Type;

const MAGIC: [u8; 4] = *b"RBLS";
const VERSION: u8 = 1;
pub(crate) const HEADER: usize = 8;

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

/// The header for a kind, a type and a fold.
pub(crate) fn header(code: [u8; 3]) -> Vec<u8> {
    [&MAGIC[..], &[VERSION], &code].concat()
}

pub(crate) fn to_bytes<A: Accumulator>(accumulator: &A) -> Vec<u8> {
    write(A::FORM, accumulator.words())
}

pub(crate) fn write<W: StoredWord>(form: Form, words: &[W]) -> Vec<u8> {
    let mut bytes = header(form.code());
    for word in words {
        bytes.extend(&word.to_stored().to_le_bytes()[..size_of::<W>()]);
    }
    bytes
}

/// Checks that `bytes`, which should be `len` or more, begin with this header.
pub(crate) fn check_header(
    bytes: &[u8],
    kind: u8,
    element: Type,
    fold: u8,
    len: usize,
) -> Result<(), Error> {
    if bytes.iter().zip(MAGIC).any(|(&byte, magic)| byte != magic) {
        return Err(Error::NotACheckpoint);
    }
    let Some(&[.., version, its_kind, its_element, its_fold]) = bytes.first_chunk::<HEADER>()
    else {
        return Err(Error::ByteCount {
            expected: len,
            found: bytes.len(),
        });
    };
    Err(if version != VERSION {
        Error::UnknownVersion { found: version }
    } else if its_kind != kind {
        Error::KindMismatch {
            expected: kind_name(kind),
            found: kind_name(its_kind),
        }
    } else if its_element != element as u8 {
        let found = Type::from_code(its_element).map_or("unknown", Type::name);
        Error::TypeMismatch {
            expected: element.name(),
            found,
        }
    } else if its_fold != fold {
        Error::FoldMismatch {
            expected: fold.into(),
            found: its_fold.into(),
        }
    } else {
        return Ok(());
    })
}

pub(crate) fn from_bytes<A: Accumulator>(bytes: &[u8]) -> Result<A, Error> {
    let mut stored = A::default();
    read(A::FORM, bytes, stored.words_mut())?;
    require_canonical(from_words::<A>(stored.words())? == stored)?;
    Ok(stored)
}

/// Reads the words of a checkpoint of this form, without validating them.
pub(crate) fn read<W: StoredWord>(form: Form, bytes: &[u8], words: &mut [W]) -> Result<(), Error> {
    let (expected, found) = (HEADER + size_of_val(words), bytes.len());
    check_header(bytes, form.kind as u8, form.element, form.fold, expected)?;
    if found != expected {
        return Err(Error::ByteCount { expected, found });
    }
    for (word, bytes) in words.iter_mut().zip(bytes[HEADER..].chunks(size_of::<W>())) {
        let mut wide = [0; 8];
        wide[..bytes.len()].copy_from_slice(bytes);
        *word = W::from_stored(u64::from_le_bytes(wide));
    }
    Ok(())
}

/// Only canonical states are ever written, so any other is damage.
pub(crate) fn require_canonical(is_canonical: bool) -> Result<(), Error> {
    is_canonical.then_some(()).ok_or(Error::InvalidState {
        reason: "the words are not in canonical form",
    })
}

/// The checkpoint through serde: bytes, or their hex digits in a format meant for people.
#[cfg(feature = "serde")]
pub(crate) mod serde {
    use alloc::vec::Vec;
    use core::fmt;

    use serde::de::{self, Deserializer, SeqAccess};
    use serde::ser::Serializer;

    use crate::error::Error;

    type Read<A> = fn(&[u8]) -> Result<A, Error>;

    pub(crate) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() {
            to.serialize_str(&hex::encode(bytes))
        } else {
            to.serialize_bytes(bytes)
        }
    }

    pub(crate) fn deserialize<'de, A, D: Deserializer<'de>>(
        from: D,
        name: &dyn fmt::Display,
        read: Read<A>,
    ) -> Result<A, D::Error> {
        if from.is_human_readable() {
            from.deserialize_str(Visitor(name, read))
        } else {
            from.deserialize_bytes(Visitor(name, read))
        }
    }

    struct Visitor<'a, A>(&'a dyn fmt::Display, Read<A>);

    impl<'de, A> de::Visitor<'de> for Visitor<'_, A> {
        type Value = A;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "a checkpoint of {}", self.0)
        }

        fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<A, E> {
            self.1(bytes).map_err(E::custom)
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
