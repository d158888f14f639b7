//! Level 2. Each routine has the arguments of its full, banded and packed kin, as a [`Storage`].

#![expect(clippy::too_many_arguments, reason = "they are the BLAS's")]

use super::arguments::{Checked, Diag, Int, Layout, Trans, Uplo, guarded, sizes};
use crate::kernel::epilogue::Epilogue;
use crate::kernel::rank::Outer;
use crate::kernel::sweep::Diagonal;
use crate::level2::{self, Operand};
use crate::number::Number;
use crate::view::{Band, Columns, Vector};

/// How one side of a square matrix is stored.
#[derive(Clone, Copy)]
pub(crate) enum Storage {
    Full { ld: Int },
    Banded { k: Int, ld: Int },
    Packed,
}

impl Storage {
    /// Whether its k and its leading dimension are good, and how many of those two it has.
    #[inline(always)]
    fn check(self, n: Int) -> (bool, bool, [u8; 2]) {
        match self {
            Self::Full { ld } => (true, ld >= n.max(1), [0, 1]),
            Self::Banded { k, ld } => (k >= 0, ld > k, [1, 2]),
            Self::Packed => (true, true, [0, 0]),
        }
    }

    /// The columns in memory, and whether they are a lower side. A row-major matrix's are its rows.
    #[inline(always)]
    fn columns<T: Copy>(
        self,
        layout: Layout,
        uplo: Uplo,
        n: Int,
        a: *const T,
    ) -> (Columns<T>, bool) {
        let lower = uplo.is(b'L') != layout.is_row_major();
        let columns = match self {
            Self::Full { ld } => Columns::full(a, ld, Band::triangle(lower)),
            Self::Banded { k, ld } => {
                Columns::banded(a, ld, if lower { 0 } else { k }, Band::one_sided(lower, k))
            }
            Self::Packed => Columns::packed(a, n, lower),
        };
        (columns, lower)
    }
}

type Strided<T> = (*const T, Int);

#[inline(always)]
fn vector<T: Copy>((x, inc): Strided<T>, n: Int) -> Vector<T> {
    Vector::new(x, n as usize, inc)
}

/// gemv, and with the numbers of `diagonals` below and above, gbmv.
#[inline(never)]
pub(crate) unsafe fn gemv<T: Number>(
    layout: Layout,
    trans: Trans,
    [m, n]: [Int; 2],
    diagonals: Option<[Int; 2]>,
    [alpha, beta]: [T; 2],
    (a, lda): Strided<T>,
    x: Strided<T>,
    y: Strided<T>,
) -> Checked {
    let ([kl, ku], more) = diagonals.map_or(([0; 2], 0), |diagonals| (diagonals, 2));
    let (fits, swaps): (_, &[_]) = match diagonals {
        Some(_) => (lda > kl.saturating_add(ku), &[[2, 3], [4, 5]]),
        None => (layout.fits(lda, Trans::NO, [m, n]), &[[2, 3]]),
    };
    let numbers = [
        (2, m >= 0),
        (3, n >= 0),
        (4, kl >= 0),
        (5, ku >= 0),
        (6 + more, fits),
        (8 + more, x.1 != 0),
        (11 + more, y.1 != 0),
    ];
    layout.check([trans.is_valid()], numbers, swaps)?;
    if m == 0 || n == 0 {
        return Ok(());
    }
    let [below, above] = if layout.is_row_major() {
        [ku, kl]
    } else {
        [kl, ku]
    };
    let a = Operand {
        stored: match diagonals {
            Some(_) => Columns::banded(a, lda, above, Band::new(below, above)),
            None => Columns::full(a, lda, Band::ALL),
        },
        side: None,
        transposed: trans.transposes() != layout.is_row_major(),
        conj: trans.is(b'C'),
    };
    let [m, n] = if trans.transposes() { [n, m] } else { [m, n] };
    let (x, y) = (vector(x, n), vector(y, m));
    guarded(|| level2::multiply(&a, sizes([m, n]), Epilogue { alpha, beta }, x, y));
    Ok(())
}

/// symv, sbmv and spmv, and for a complex type hemv, hbmv and hpmv.
#[inline(never)]
pub(crate) unsafe fn symv<T: Number>(
    layout: Layout,
    uplo: Uplo,
    n: Int,
    storage: Storage,
    [alpha, beta]: [T; 2],
    a: *const T,
    x: Strided<T>,
    y: Strided<T>,
) -> Checked {
    let (k_is_good, ld_is_good, [ks, more]) = storage.check(n);
    let numbers = [
        (2, n >= 0),
        (3, k_is_good),
        (5 + ks, ld_is_good),
        (6 + more, x.1 != 0),
        (9 + more, y.1 != 0),
    ];
    layout.check([uplo.is_valid()], numbers, &[])?;
    if n == 0 {
        return Ok(());
    }
    let (stored, lower) = storage.columns(layout, uplo, n, a);
    let a = Operand {
        stored,
        side: Some((lower, Diagonal::Real)),
        transposed: false,
        conj: layout.is_row_major(),
    };
    let (x, y) = (vector(x, n), vector(y, n));
    guarded(|| level2::multiply_symmetric(&a, n as usize, Epilogue { alpha, beta }, x, y));
    Ok(())
}

/// trmv, tbmv and tpmv, or the solves of the same names, by the `algorithm`.
#[inline(never)]
pub(crate) unsafe fn triangular<T: Number>(
    algorithm: unsafe fn(&Operand<T>, usize, Vector<T>),
    layout: Layout,
    (uplo, trans, diag): (Uplo, Trans, Diag),
    n: Int,
    storage: Storage,
    a: *const T,
    x: Strided<T>,
) -> Checked {
    let (k_is_good, ld_is_good, [ks, more]) = storage.check(n);
    let options = [uplo.is_valid(), trans.is_valid(), diag.is_valid()];
    let numbers = [
        (4, n >= 0),
        (5, k_is_good),
        (6 + ks, ld_is_good),
        (7 + more, x.1 != 0),
    ];
    layout.check(options, numbers, &[])?;
    if n == 0 {
        return Ok(());
    }
    let (stored, lower) = storage.columns(layout, uplo, n, a);
    let a = Operand {
        stored,
        side: Some((lower, Diagonal::unit_if(diag.is(b'U')))),
        transposed: trans.transposes() != layout.is_row_major(),
        conj: trans.is(b'C'),
    };
    guarded(|| algorithm(&a, n as usize, vector(x, n)));
    Ok(())
}

/// α·x·yᵀ, for the columns in memory.
#[inline(always)]
fn outer<T: Number>(layout: Layout, alpha: T, x: Vector<T>, y: Vector<T>) -> Outer<T> {
    let (x, y) = if layout.is_row_major() {
        (y, x)
    } else {
        (x, y)
    };
    let scales = [T::Real::ONE; 2];
    Outer {
        alpha,
        x,
        y,
        scales,
    }
}

/// Which of an [`outer`]'s vectors is conjugated, if y is.
#[inline(always)]
fn conj_y(layout: Layout, conj: bool) -> [bool; 2] {
    [
        conj && layout.is_row_major(),
        conj && !layout.is_row_major(),
    ]
}

/// ger, geru and gerc.
#[inline(never)]
pub(crate) unsafe fn ger<T: Number>(
    layout: Layout,
    conj: bool,
    [m, n]: [Int; 2],
    alpha: T,
    x: Strided<T>,
    y: Strided<T>,
    (a, lda): Strided<T>,
) -> Checked {
    let fits = layout.fits(lda, Trans::NO, [m, n]);
    let numbers = [
        (1, m >= 0),
        (2, n >= 0),
        (5, x.1 != 0),
        (7, y.1 != 0),
        (9, fits),
    ];
    layout.check([], numbers, &[[1, 2], [5, 7]])?;
    guarded(|| {
        if m > 0 && n > 0 && alpha != T::ZERO {
            let product = outer(layout, alpha, vector(x, m), vector(y, n));
            let stored = sizes(if layout.is_row_major() {
                [n, m]
            } else {
                [m, n]
            });
            level2::update(
                Columns::full(a, lda, Band::ALL),
                stored,
                [product],
                conj_y(layout, conj),
            );
        }
    });
    Ok(())
}

/// syr, spr, and with a `y` syr2 and spr2. For a complex type, their Hermitian kin.
#[inline(never)]
pub(crate) unsafe fn syr<T: Number>(
    layout: Layout,
    uplo: Uplo,
    n: Int,
    storage: Storage,
    alpha: T,
    x: Strided<T>,
    y: Option<Strided<T>>,
    a: *mut T,
) -> Checked {
    let numbers = [
        (2, n >= 0),
        (5, x.1 != 0),
        (7, y.is_none_or(|y| y.1 != 0)),
        (if y.is_some() { 9 } else { 7 }, storage.check(n).1),
    ];
    let swaps: &[_] = if T::COMPLEX && y.is_some() {
        &[[5, 7]]
    } else {
        &[]
    };
    layout.check([uplo.is_valid()], numbers, swaps)?;
    guarded(|| {
        if n == 0 || alpha == T::ZERO {
            return;
        }
        let (a, _) = storage.columns(layout, uplo, n, a);
        let (x, order, conj) = (vector(x, n), sizes([n, n]), conj_y(layout, true));
        match y.map(|y| vector(y, n)) {
            None => {
                // LAPACK's sytf2 gives an α of about 1/x, where x·x would overflow or underflow.
                let mut product = outer(layout, T::ONE, x, x);
                product.scales[usize::from(!layout.is_row_major())] = alpha.re();
                level2::update(a, order, [product], conj);
            }
            Some(y) => {
                let mirror = outer(layout, alpha.conj_if(true), y, x);
                level2::update(a, order, [outer(layout, alpha, x, y), mirror], conj);
            }
        }
        for j in 0..if T::COMPLEX { n as usize } else { 0 } {
            let diagonal = a.column(j).wrapping_add(j);
            *diagonal = T::real((*diagonal).re());
        }
    });
    Ok(())
}
