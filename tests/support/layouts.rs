//! One matrix in the many ways that it can lie in memory.

use reproblas::{Matrix, MatrixMut};

use super::{Item, Word};

/// Row-major, column-major, each of those with padding, gaps everywhere, and backwards.
pub const LAYOUTS: usize = 6;

/// A matrix whose gaps hold NaN, so that reading one shows in the result.
pub struct Laid<T> {
    data: Vec<T>,
    shape: [usize; 2],
    strides: [isize; 2],
    first: usize,
    conjugated: bool,
}

pub fn nan<T: Item>() -> T {
    T::from_words(&[T::Real::of(f64::NAN); 2])
}

pub fn conj<T: Item>(x: T) -> T {
    let words = x.to_words();
    T::from_words(&[words[0], -words[T::WORDS - 1]])
}

/// `x` as α or β leaves it.
pub fn scaled<T: Item>(by: T, x: T) -> T {
    let (one, zero) = (T::Real::of(1.0), T::Real::of(0.0));
    match (&by.to_words()[..], &x.to_words()[..]) {
        _ if by == T::from_words(&[one, zero]) => x,
        (&[c, d], &[a, b]) => T::from_words(&[a * c - b * d, a * d + b * c]),
        (by, x) => T::from_words(&[by[0] * x[0]]),
    }
}

#[allow(unsafe_code, reason = "negative strides")]
impl<T: Item> Laid<T> {
    /// Lays out row-major `items`. Layouts from `LAYOUTS` on store the conjugates.
    pub fn new(items: &[T], [rows, cols]: [usize; 2], layout: usize) -> Self {
        let (m, n) = (rows as isize, cols as isize);
        let strides = [
            [n, 1],
            [1, m],
            [n + 3, 1],
            [1, m + 1],
            [2, 2 * m + 1],
            [-n, -1],
        ];
        let strides = strides[layout % LAYOUTS];
        let len = rows * strides[0].unsigned_abs() + cols * strides[1].unsigned_abs();
        let mut laid = Self {
            data: vec![nan(); len + 1],
            shape: [rows, cols],
            strides,
            first: if strides[1] < 0 { len } else { 0 },
            conjugated: layout / LAYOUTS % 2 == 1,
        };
        for (at, &item) in items.iter().enumerate() {
            let place = laid.place(at);
            laid.data[place] = if laid.conjugated { conj(item) } else { item };
        }
        laid
    }

    fn place(&self, at: usize) -> usize {
        let (i, j) = ((at / self.shape[1]) as isize, (at % self.shape[1]) as isize);
        self.first
            .wrapping_add_signed(i * self.strides[0] + j * self.strides[1])
    }

    pub fn view(&self) -> Matrix<'_, T> {
        let ([rows, cols], [down, across]) = (self.shape, self.strides);
        let first = self.data.as_ptr().wrapping_add(self.first);
        // SAFETY: `new` made room for every element.
        let view = unsafe { Matrix::from_raw_parts(first, rows, cols, down, across) };
        if self.conjugated { view.conj() } else { view }
    }

    pub fn view_mut(&mut self) -> MatrixMut<'_, T> {
        assert!(!self.conjugated);
        let ([rows, cols], [down, across]) = (self.shape, self.strides);
        let first = self.data.as_mut_ptr().wrapping_add(self.first);
        // SAFETY: as above, and no layout's elements overlap.
        unsafe { MatrixMut::from_raw_parts(first, rows, cols, down, across) }
    }

    /// The elements in row-major order. Panics if a gap was written.
    pub fn into_items(mut self) -> Vec<T> {
        let count = self.shape[0] * self.shape[1];
        let take = |at| {
            let place = self.place(at);
            std::mem::replace(&mut self.data[place], nan())
        };
        let items = (0..count).map(take).collect();
        assert!(
            self.data
                .iter()
                .all(|gap| gap.to_words()[0].to_f64().is_nan()),
            "a gap was written"
        );
        items
    }
}
