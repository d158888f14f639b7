//! The scalar reference for `spec/blas.md`. It shares no code with the library, and knows nothing of
//! storage.

/// A real or complex number. Those of `f32` are held exactly.
pub type Number = [f64; 2];

pub const ZERO: Number = [0.0, 0.0];
pub const ONE: Number = [1.0, 0.0];

pub const BLOCK: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    Is(Number),
    /// On a unit diagonal.
    Unit,
    /// Not stored, and no term.
    Absent,
}

impl Element {
    pub fn conj(self) -> Self {
        match self {
            Self::Is([re, im]) => Self::Is([re, -im]),
            other => other,
        }
    }

    pub fn number(self) -> Number {
        let Self::Is(number) = self else {
            panic!("{self:?} has no value")
        };
        number
    }
}

#[derive(Clone, Debug)]
pub struct Dense {
    pub rows: usize,
    pub columns: usize,
    /// By rows.
    pub elements: Vec<Element>,
}

impl Dense {
    pub fn new(
        rows: usize,
        columns: usize,
        mut element: impl FnMut(usize, usize) -> Element,
    ) -> Self {
        let elements = (0..rows * columns)
            .map(|at| element(at / columns, at % columns))
            .collect();
        Self {
            rows,
            columns,
            elements,
        }
    }

    pub fn at(&self, i: usize, j: usize) -> Element {
        self.elements[i * self.columns + j]
    }

    pub fn row(&self, i: usize) -> &[Element] {
        &self.elements[i * self.columns..][..self.columns]
    }

    /// As a `trans` argument asks.
    pub fn op(&self, trans: u8) -> Self {
        match trans {
            b'N' => self.clone(),
            b'T' => Self::new(self.columns, self.rows, |i, j| self.at(j, i)),
            _ => Self::new(self.columns, self.rows, |i, j| self.at(j, i).conj()),
        }
    }

    /// The symmetric or Hermitian matrix of which this is one side.
    pub fn mirrored(&self, hermitian: bool) -> Self {
        Self::new(self.rows, self.rows, |i, j| match self.at(i, j) {
            Element::Is([re, _]) if hermitian && i == j => Element::Is([re, 0.0]),
            Element::Absent if hermitian => self.at(j, i).conj(),
            Element::Absent => self.at(j, i),
            stored => stored,
        })
    }

    pub fn with_real_diagonal(&self) -> Self {
        Self::new(self.rows, self.columns, |i, j| match self.at(i, j) {
            Element::Is([re, _]) if i == j => Element::Is([re, 0.0]),
            other => other,
        })
    }

    pub fn map(&self, change: impl Fn(Number) -> Number) -> Self {
        Self::new(self.rows, self.columns, |i, j| match self.at(i, j) {
            Element::Is(number) => Element::Is(change(number)),
            other => other,
        })
    }
}

/// An element type, by the letter that starts its routines' names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type(pub char);

pub const TYPES: [Type; 4] = [Type('s'), Type('d'), Type('c'), Type('z')];

impl Type {
    pub fn is_single(self) -> bool {
        matches!(self.0, 's' | 'c')
    }

    pub fn is_complex(self) -> bool {
        matches!(self.0, 'c' | 'z')
    }

    pub fn parts(self) -> usize {
        1 + usize::from(self.is_complex())
    }

    pub fn word_size(self) -> usize {
        if self.is_single() { 4 } else { 8 }
    }

    pub fn real(self) -> Self {
        Self(if self.is_single() { 's' } else { 'd' })
    }

    /// A sum, product or quotient of two `f32` is the same if it is first rounded to `f64`.
    pub fn round(self, x: f64) -> f64 {
        if self.is_single() {
            f64::from(x as f32)
        } else {
            x
        }
    }

    pub fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        match self.is_single() {
            true => (a as f32).mul_add(b as f32, c as f32).into(),
            false => a.mul_add(b, c),
        }
    }

    pub fn canonical(x: Number) -> Number {
        x.map(|x| {
            if x.is_nan() {
                f64::from_bits(0x7ff8 << 48)
            } else {
                x
            }
        })
    }

    /// What the imaginary part of α or β adds to c, if it is not zero.
    fn turn(self, [_, by]: Number, [re, im]: Number, c: Number) -> Number {
        match self.is_complex() && by != 0.0 {
            true => [self.fma(-by, im, c[0]), self.fma(by, re, c[1])],
            false => c,
        }
    }

    /// α·x.
    pub fn scaled(self, alpha: Number, x: Number) -> Number {
        Self::canonical(self.turn(alpha, x, x.map(|x| self.round(alpha[0] * x))))
    }

    /// α·x + c.
    pub fn axpy(self, alpha: Number, x: Number, c: Number) -> Number {
        Self::canonical(self.turn(alpha, x, [0, 1].map(|i| self.fma(alpha[0], x[i], c[i]))))
    }

    /// β·c, as a product starts.
    fn start(self, beta: Number, c: Number) -> Number {
        match beta {
            ZERO => ZERO,
            ONE => c,
            _ => self.scaled(beta, c),
        }
    }

    /// The sum of one block, if it has a term.
    fn block(self, a: &[Element], b: &[Element]) -> Option<Number> {
        let (mut sums, mut has_term) = ([[0.0; 2]; 2], false);
        for (&a, &b) in a.iter().zip(b) {
            // A unit has no imaginary part.
            let parts = |x| match x {
                Element::Is(number) => (number, self.parts()),
                Element::Unit => (ONE, 1),
                Element::Absent => (ZERO, 0),
            };
            let ((a, a_parts), (b, b_parts)) = (parts(a), parts(b));
            for (sums, &a) in sums.iter_mut().zip(&a[..a_parts]) {
                for (sum, &b) in sums.iter_mut().zip(&b[..b_parts]) {
                    (*sum, has_term) = (self.fma(a, b, *sum), true);
                }
            }
        }
        let [[rr, ri], [ir, ii]] = sums;
        has_term.then(|| [self.round(rr - ii), self.round(ri + ir)])
    }

    /// α·A·B + β·C, for the elements that C has.
    pub fn product(self, alpha: Number, a: &Dense, b: &Dense, beta: Number, c: &Dense) -> Dense {
        let b = b.op(b'T');
        Dense::new(c.rows, c.columns, |i, j| {
            let Element::Is(c) = c.at(i, j) else {
                return Element::Absent;
            };
            let blocks = a.row(i).chunks(BLOCK).zip(b.row(j).chunks(BLOCK));
            let sums = blocks
                .filter(|_| alpha != ZERO)
                .filter_map(|(a, b)| self.block(a, b));
            Element::Is(sums.fold(self.start(beta, c), |c, s| self.axpy(alpha, s, c)))
        })
    }

    /// The power of two that starts the binade of the largest, or the least normal number.
    pub fn binade(self, parts: &[f64]) -> f64 {
        let least = if self.is_single() {
            f32::MIN_POSITIVE.into()
        } else {
            f64::MIN_POSITIVE
        };
        let powers = parts
            .iter()
            .map(|x| f64::from_bits(x.to_bits() & 0x7ff << 52));
        powers.fold(least, f64::max)
    }

    fn quotient(self, s: Number, a: Number) -> Number {
        if !self.is_complex() || a[1] == 0.0 {
            return s.map(|s| self.round(s / a[0]));
        }
        let scale = self.round(0.25 / self.binade(&a));
        let [s, a] = [s, a].map(|z| z.map(|part| self.round(part * scale)));
        let sum =
            |a: f64, b: f64, c: f64, d: f64| self.round(self.round(a * b) + self.round(c * d));
        let numerator = [sum(s[0], a[0], s[1], a[1]), sum(s[1], a[0], -s[0], a[1])];
        numerator.map(|part| self.round(part / sum(a[0], a[0], a[1], a[1])))
    }

    /// The X of A·X = α·B, for a triangular A.
    pub fn solve(self, alpha: Number, a: &Dense, is_lower: bool, b: &Dense) -> Dense {
        let (n, mut x) = (a.rows, b.map(|b| self.start(alpha, b)).op(b'T'));
        let order = |step: usize| if is_lower { step } else { n - 1 - step };
        for x in x.elements.chunks_mut(n.max(1)).filter(|_| alpha != ZERO) {
            for step in 0..n {
                let (i, mut s) = (order(step), x[order(step)].number());
                for k in (0..step).map(order) {
                    let (Element::Is(a), x) = (a.at(i, k), x[k].number()) else {
                        continue;
                    };
                    s = [self.fma(-a[0], x[0], s[0]), self.fma(-a[0], x[1], s[1])];
                    if self.is_complex() {
                        s = [self.fma(a[1], x[1], s[0]), self.fma(-a[1], x[0], s[1])];
                    }
                }
                x[i] = Element::Is(Self::canonical(match a.at(i, i) {
                    Element::Is(a) => self.quotient(s, a),
                    _ => s,
                }));
            }
        }
        x.op(b'T')
    }

    /// H·(x, y), for an H by rows.
    pub fn rotated(self, h: [[f64; 2]; 2], x: Number, y: Number) -> [Number; 2] {
        [
            [0, 1].map(|i| self.fma(h[0][0], x[i], self.round(h[0][1] * y[i]))),
            [0, 1].map(|i| self.fma(h[1][1], y[i], self.round(h[1][0] * x[i]))),
        ]
        .map(Self::canonical)
    }

    /// i?amax, from 1.
    pub fn largest(self, x: &[Number]) -> usize {
        let sizes = x
            .iter()
            .map(|x| self.round(x[..self.parts()].iter().map(|x| x.abs()).sum()));
        let sizes: Vec<f64> = sizes.collect();
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        let first_nan = sizes.iter().position(|size| size.is_nan());
        let index = first_nan.or(sizes.iter().position(|&size| size == largest));
        index.map_or(0, |index| index + 1)
    }
}
