//! The keys that put rows in groups, of any integer type.

use core::marker::PhantomData;
use core::ops::Range;

use crate::error::Error;
use crate::simd::{Kernel, Lanes, dispatch_narrow};
use crate::view::NdView;

/// Users can't name it.
pub trait Sealed {}

/// The type of the keys of [`Reduce::groups`](crate::exact::Reduce::groups): any integer type of
/// up to 64 bits. It is sealed.
pub trait Key: Sealed + Copy + Sync + 'static {
    #[doc(hidden)]
    const TYPE: KeyType;
}

/// Users can't name it.
#[derive(Clone, Copy, Debug)]
pub struct KeyType {
    size: usize,
    is_signed: bool,
}

macro_rules! keys {
    ($($key:ty),+) => {$(
        impl Sealed for $key {}

        impl Key for $key {
            const TYPE: KeyType = KeyType { size: size_of::<Self>(), is_signed: Self::MIN != 0 };
        }
    )+};
}

keys!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

/// A key for each row of an array, and the number of groups.
#[derive(Clone, Copy, Debug)]
pub struct Keys<'a> {
    first: *const u8,
    len: usize,
    stride: isize,
    kind: KeyType,
    /// Keys from 0 up to this are valid.
    pub groups: usize,
    /// Whether a negative key leaves its row out. Otherwise it is an error.
    pub drop_negative: bool,
    borrow: PhantomData<&'a [u8]>,
}

#[expect(unsafe_code)]
// SAFETY: it acts as a shared slice of integers.
unsafe impl Send for Keys<'_> {}
#[expect(unsafe_code)]
// SAFETY: as above.
unsafe impl Sync for Keys<'_> {}

/// What a run of keys holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Found {
    /// Every key is that of a group.
    Valid,
    /// Some are negative, and leave their rows out.
    Dropped,
    Invalid,
}

impl<'a> Keys<'a> {
    /// Keys that must all be below `groups`, and not negative.
    ///
    /// # Panics
    ///
    /// Unless the view has one axis.
    #[must_use]
    #[track_caller]
    pub fn new<K: Key>(keys: &NdView<'a, K>, groups: usize) -> Self {
        let (&[len], &[stride]) = (keys.shape(), keys.byte_strides()) else {
            panic!("keys must have one axis, not the shape {:?}", keys.shape());
        };
        Self {
            first: keys.first.cast(),
            len,
            stride,
            kind: K::TYPE,
            groups,
            drop_negative: false,
            borrow: PhantomData,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// As many keys from `start` on as `buffer` holds: there, or where they lie. Negative ones
    /// wrap, and so are beyond any group.
    #[expect(unsafe_code)]
    pub(crate) fn load<'b>(&'b self, start: usize, buffer: &'b mut [u64]) -> (&'b [u64], Found) {
        assert!(start <= self.len && buffer.len() <= self.len - start);
        let first = self.first.cast::<u64>();
        let is_dense =
            self.kind.size == 8 && self.stride == 8 && first.is_aligned() && !buffer.is_empty();
        // SAFETY: these are keys, of this size, with no gaps.
        let in_place = is_dense
            .then(|| unsafe { core::slice::from_raw_parts(first.add(start), buffer.len()) });
        let found = dispatch_narrow(Load {
            from: self,
            start,
            keys: buffer,
            in_place,
        });
        (in_place.unwrap_or(buffer), found)
    }

    /// All of them, which must have been checked.
    pub(crate) fn to_vec(self) -> alloc::vec::Vec<i64> {
        let mut buffer = alloc::vec![0; self.len];
        let keys = self.load(0, &mut buffer).0;
        keys.iter().map(|key| key.cast_signed()).collect()
    }

    /// Checks every key.
    ///
    /// # Errors
    ///
    /// Names the first that is out of range.
    pub fn check(&self) -> Result<(), Error> {
        let mut buffer = [0; 64];
        for Range { start, end } in crate::threads::pieces(0..self.len, buffer.len()) {
            let (keys, found) = self.load(start, &mut buffer[..end - start]);
            if found != Found::Invalid {
                continue;
            }
            for (position, &key) in (start..end).zip(keys) {
                let key = match self.kind.is_signed {
                    true => i128::from(key as i64),
                    false => i128::from(key),
                };
                if key >= self.groups as i128 || (key < 0 && !self.drop_negative) {
                    return Err(Error::KeyOutOfRange {
                        position,
                        key,
                        groups: self.groups,
                    });
                }
            }
        }
        Ok(())
    }
}

/// Plain loops, which the compiler widens to the instruction set's vectors.
struct Load<'a> {
    from: &'a Keys<'a>,
    start: usize,
    keys: &'a mut [u64],
    /// The keys, if they need no copying.
    in_place: Option<&'a [u64]>,
}

impl Load<'_> {
    /// `K` must be the keys' own type.
    #[inline(always)]
    #[expect(unsafe_code)]
    unsafe fn widen<K: Into<i128>>(&mut self) {
        let Keys { first, stride, .. } = *self.from;
        let first = first.wrapping_offset(stride.wrapping_mul(self.start as isize));
        // SAFETY: the caller's promise, and `load` has checked the range.
        let key =
            |at: isize| unsafe { first.offset(at).cast::<K>().read_unaligned().into() as u64 };
        // A constant stride lets the compiler use vectors.
        if stride == size_of::<K>() as isize {
            for (i, slot) in self.keys.iter_mut().enumerate() {
                *slot = key((i * size_of::<K>()) as isize);
            }
        } else {
            for (i, slot) in self.keys.iter_mut().enumerate() {
                *slot = key(i as isize * stride);
            }
        }
    }
}

impl Kernel<f64> for Load<'_> {
    type Output = Found;

    #[inline(always)]
    #[expect(unsafe_code)]
    fn run<V: Lanes<Lane = f64>>(mut self) -> Found {
        let KeyType { size, is_signed } = self.from.kind;
        // SAFETY: each arm reads the keys' own type.
        unsafe {
            match (size, is_signed) {
                _ if self.in_place.is_some() => {}
                (1, false) => self.widen::<u8>(),
                (1, true) => self.widen::<i8>(),
                (2, false) => self.widen::<u16>(),
                (2, true) => self.widen::<i16>(),
                (4, false) => self.widen::<u32>(),
                (4, true) => self.widen::<i32>(),
                _ => self.widen::<u64>(),
            }
        }
        // Only sign bits matter. No array has 2^63 groups, so the difference can't wrap.
        let last = (self.from.groups as u64).min(1 << 63).wrapping_sub(1);
        let (mut negative, mut beyond) = (0, 0);
        for &key in self.in_place.unwrap_or(self.keys) {
            negative |= key;
            beyond |= last.wrapping_sub(key) & !key;
        }
        match (beyond >> 63, negative >> 63) {
            (0, 0) => Found::Valid,
            (0, _) if is_signed && self.from.drop_negative => Found::Dropped,
            _ => Found::Invalid,
        }
    }
}
