//! Arrays of any format, with hard values, laid out in memory in any way.

use reproblas::NdView;
use reproblas::exact::__engine::{Format, Numbers};

use crate::support::Random;
use crate::support::rational::{decode, encode, limits};

/// `n` numbers of a format, of one of the kinds that are each hard in their own way.
pub fn values(random: &mut Random, format: Format, n: usize) -> Vec<f64> {
    let (p, _, emax) = limits(format);
    let (p, one, top) = (p as usize, emax as usize - 1, 2 * emax as usize - 2);
    // Squares overflow or vanish at half the exponent, and their errors a little sooner.
    let centres = [
        0,
        top,
        one / 2,
        one / 2 + p,
        one + one / 2,
        random.below(top),
    ];
    let centre = match random.below(2) {
        0 => one,
        _ => (random.pick(&centres) + random.below(2 * p))
            .saturating_sub(p)
            .min(top),
    };
    let spread = random.pick(&[0, 1, 4, 4, 20, p, 2 * p, 200, top]);
    let kept_bits = random.pick(&[0, 2, p / 2, p - 1, p - 1, p - 1]);
    let (signs, kind) = (
        random.pick(&[[0, 1], [0, 1], [0, 0], [1, 1]]),
        random.below(12),
    );
    let any = |random: &mut Random| {
        let exponent = centre - random.below(spread.min(centre) + 1);
        let fraction = (random.next() & ((1 << kept_bits) - 1)) << (p - 1 - kept_bits);
        random.pick(&signs) << (8 * format.size() - 1) | (exponent as u64) << (p - 1) | fraction
    };
    let first = any(random);
    let mut x: Vec<f64> = (0..n)
        .map(|_| match kind {
            0 => decode(format, first),
            1 => decode(format, first ^ random.below(4) as u64),
            2 => random.below(200) as f64 - 90.0,
            3 if random.below(50) > 0 => random.pick(&[0.0, -0.0]),
            _ => decode(format, any(random)),
        })
        .collect();
    if kind == 4 || kind == 5 {
        (0..n / 2).for_each(|i| x[i] = -x[n - 1 - i]);
        random.shuffle(&mut x);
    }
    if n > 0 && random.below(6) == 0 {
        let largest = decode(format, ((top as u64 + 1) << (p - 1)) - 1);
        let odd = [f64::INFINITY, f64::NAN, largest, decode(format, 1), 1.0];
        let count = random.pick(&[1, 2, n / 8 + 1]);
        for _ in 0..count {
            x[random.below(n)] = random.pick(&odd) * random.pick(&[1.0, -1.0]);
        }
    }
    x
}

/// A row-major array, with `parts` values for each element.
#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Vec<usize>,
    pub format: Format,
    pub parts: usize,
    pub values: Vec<f64>,
}

impl Array {
    /// One with hard [`values`].
    pub fn random(random: &mut Random, shape: &[usize], format: Format, parts: usize) -> Self {
        let values = values(random, format, parts * shape.iter().product::<usize>());
        Self {
            shape: shape.into(),
            format,
            parts,
            values,
        }
    }

    pub fn element(&self, index: usize) -> &[f64] {
        &self.values[index * self.parts..][..self.parts]
    }

    /// A copy in some layout, for a view of this shape, to which it must broadcast.
    pub fn lay_out(&self, random: &mut Random, shape: &[usize]) -> Laid {
        let size = self.format.size();
        let mut bytes = Vec::new();
        for &x in &self.values {
            // Any NaN must do.
            let payload = if x.is_nan() {
                random.pick(&[0, 5 | 1 << (8 * size - 1)])
            } else {
                0
            };
            let all = (encode(self.format, x) | payload).to_ne_bytes();
            bytes.extend(
                &all[if cfg!(target_endian = "big") {
                    8 - size
                } else {
                    0
                }..][..size],
            );
        }
        Laid::new(random, &bytes, size * self.parts, &self.shape, shape)
    }

    /// The numbers of what [`lay_out`](Self::lay_out) gave.
    #[expect(unsafe_code)]
    pub fn numbers<'a>(&self, laid: &'a Laid) -> Numbers<'a> {
        assert_eq!(laid.size, self.format.size() * self.parts);
        // SAFETY: each element has the bytes of such a number.
        unsafe { Numbers::new(laid.view::<u8>(), self.format, self.parts == 2) }
    }
}

/// For each index of `shape` in row-major order, the offset at these strides.
pub fn offsets(shape: &[usize], strides: &[isize]) -> Vec<isize> {
    shape
        .iter()
        .zip(strides)
        .fold(vec![0], |starts, (&len, &stride)| {
            let run = |start: isize| (0..len as isize).map(move |i| start + i * stride);
            starts.into_iter().flat_map(run).collect()
        })
}

/// For each element of `shape`, the element of a row-major array of shape `own` that it takes.
pub fn broadcast(own: &[usize], shape: &[usize]) -> Vec<usize> {
    let stride = |i: usize| {
        if own[i] == 1 {
            0
        } else {
            own[i + 1..].iter().product()
        }
    };
    let mut strides = vec![0; shape.len() - own.len()];
    strides.extend((0..own.len()).map(|i| stride(i) as isize));
    offsets(shape, &strides)
        .into_iter()
        .map(|at| at as usize)
        .collect()
}

/// Elements in memory, with gaps that read as NaN and as true.
pub struct Laid {
    memory: Vec<u8>,
    first: usize,
    size: usize,
    shape: Vec<usize>,
    strides: Vec<isize>,
}

impl Laid {
    /// Row-major elements of `size` bytes and of the shape `own`, in any order of the axes, and
    /// perhaps reversed, with gaps or unaligned. Zero strides stretch them to `shape`.
    pub fn new(
        random: &mut Random,
        bytes: &[u8],
        size: usize,
        own: &[usize],
        shape: &[usize],
    ) -> Self {
        let style = random.below(6);
        let mut order: Vec<usize> = (0..own.len()).rev().collect();
        if style > 0 {
            random.shuffle(&mut order);
        }
        let odd = |random: &mut Random| if style == 5 { random.below(4) } else { 0 };
        let (mut strides, mut first) = (vec![0; own.len()], odd(random));
        let mut span = size * if style == 4 { 2 } else { 1 } + odd(random);
        for axis in order {
            strides[axis] = span as isize;
            if style > 2 && random.below(3) == 0 {
                strides[axis] *= -1;
                first += span * own[axis].saturating_sub(1);
            }
            span = span * own[axis].max(1)
                + usize::from(style > 2) * size * random.below(2)
                + odd(random);
        }
        let mut memory = vec![0xff; span + 4];
        for (element, at) in bytes.chunks(size).zip(offsets(own, &strides)) {
            memory[first.wrapping_add_signed(at)..][..size].copy_from_slice(element);
        }
        let stretched = strides
            .iter()
            .zip(own)
            .map(|(&stride, &len)| if len == 1 { 0 } else { stride });
        let strides = (own.len()..shape.len())
            .map(|_| 0)
            .chain(stretched)
            .collect();
        Self {
            memory,
            first,
            size,
            shape: shape.into(),
            strides,
        }
    }

    /// The elements, which must be of this type or begin with it.
    #[expect(unsafe_code)]
    pub fn view<T>(&self) -> NdView<'_, T> {
        assert!(size_of::<T>() <= self.size);
        let first = self.memory.as_ptr().wrapping_add(self.first).cast();
        // SAFETY: `new` has written every element.
        unsafe { NdView::from_raw_bytes(first, &self.shape, &self.strides) }
    }
}
