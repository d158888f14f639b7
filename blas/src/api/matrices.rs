//! Level 3.

#![expect(clippy::too_many_arguments, reason = "they are the BLAS's")]

use super::arguments::{Checked, Diag, Int, Layout, Side, Trans, Uplo, guarded, sizes};
use crate::kernel::epilogue::Epilogue;
use crate::level3::{Product, Triangular};
use crate::number::Number;
use crate::view::{Band, Shape};

/// An array and its leading dimension.
type Array<T> = (*const T, Int);

/// gemm, and with an `uplo` gemmtr, whose m is its n.
#[inline(never)]
pub(crate) unsafe fn gemm<T: Number>(
    layout: Layout,
    uplo: Option<Uplo>,
    [transa, transb]: [Trans; 2],
    [m, n, k]: [Int; 3],
    [alpha, beta]: [T; 2],
    (a, lda): Array<T>,
    (b, ldb): Array<T>,
    (c, ldc): Array<T>,
) -> Checked {
    let numbers = [
        (if uplo.is_some() { 4 } else { 3 }, m >= 0),
        (4, n >= 0),
        (5, k >= 0),
        (8, layout.fits(lda, transa, [m, k])),
        (10, layout.fits(ldb, transb, [k, n])),
        (13, layout.fits(ldc, Trans::NO, [m, n])),
    ];
    let valid = [transa.is_valid(), transb.is_valid()];
    match uplo {
        Some(uplo) => layout.check([uplo.is_valid(), valid[0], valid[1]], numbers, &[[8, 10]])?,
        None => layout.check(valid, numbers, &[[3, 4], [8, 10]])?,
    }
    let product = Product {
        a: transa.apply(layout.matrix(a, lda)),
        b: transb.apply(layout.matrix(b, ldb)),
        c: layout.matrix(c, ldc),
        band: uplo.map_or(Band::ALL, |uplo| Band::triangle(uplo.is(b'L'))),
        dimensions: sizes([m, n, k]),
        epilogue: Epilogue { alpha, beta },
    };
    guarded(|| product.run());
    Ok(())
}

/// symm and hemm.
#[inline(never)]
pub(crate) unsafe fn symm<T: Number>(
    layout: Layout,
    hermitian: bool,
    (side, uplo): (Side, Uplo),
    [m, n]: [Int; 2],
    [alpha, beta]: [T; 2],
    (a, lda): Array<T>,
    (b, ldb): Array<T>,
    (c, ldc): Array<T>,
) -> Checked {
    let k = if side.is(b'L') { m } else { n };
    let numbers = [
        (3, m >= 0),
        (4, n >= 0),
        (7, lda >= k.max(1)),
        (9, layout.fits(ldb, Trans::NO, [m, n])),
        (12, layout.fits(ldc, Trans::NO, [m, n])),
    ];
    layout.check([side.is_valid(), uplo.is_valid()], numbers, &[[3, 4]])?;
    let lower = uplo.is(b'L');
    let a = layout
        .matrix(a, lda)
        .with_shape(Shape::Symmetric { lower, hermitian });
    let b = layout.matrix(b, ldb);
    let (a, b) = if side.is(b'L') { (a, b) } else { (b, a) };
    let product = Product {
        a,
        b,
        c: layout.matrix(c, ldc),
        band: Band::ALL,
        dimensions: sizes([m, n, k]),
        epilogue: Epilogue { alpha, beta },
    };
    guarded(|| product.run());
    Ok(())
}

/// syrk and herk, and with a `b` syr2k and her2k.
#[inline(never)]
pub(crate) unsafe fn syrk<T: Number>(
    layout: Layout,
    hermitian: bool,
    (uplo, trans): (Uplo, Trans),
    [n, k]: [Int; 2],
    [alpha, beta]: [T; 2],
    a: Array<T>,
    b: Option<Array<T>>,
    (c, ldc): Array<T>,
) -> Checked {
    let numbers = [
        (3, n >= 0),
        (4, k >= 0),
        (7, layout.fits(a.1, trans, [n, k])),
        (9, b.is_none_or(|b| layout.fits(b.1, trans, [n, k]))),
        (if b.is_some() { 12 } else { 10 }, ldc >= n.max(1)),
    ];
    let is_other_kind = T::COMPLEX && trans.is(if hermitian { b'T' } else { b'C' });
    layout.check(
        [uplo.is_valid(), trans.is_valid() && !is_other_kind],
        numbers,
        &[],
    )?;
    let c = layout.matrix(c, ldc);
    let add = |a: Array<T>, b: Array<T>, alpha: T, beta: T| {
        let b = trans.apply(layout.matrix(b.0, b.1));
        Product {
            a: trans.apply(layout.matrix(a.0, a.1)),
            b: b.transposed().conj_if(hermitian),
            c,
            band: Band::triangle(uplo.is(b'L')),
            dimensions: sizes([n, n, k]),
            epilogue: Epilogue { alpha, beta },
        }
        .run();
    };
    guarded(|| {
        if (alpha == T::ZERO || k == 0) && beta == T::ONE {
            return;
        }
        add(a, b.unwrap_or(a), alpha, beta);
        if let Some(b) = b {
            add(b, a, alpha.conj_if(hermitian), T::ONE);
        }
        // β is real, so what the imaginary parts held has reached no real part.
        for j in 0..if hermitian { n as usize } else { 0 } {
            *c.at(j, j) = T::real((*c.at(j, j)).re());
        }
    });
    Ok(())
}

/// trmm or trsm, by the `algorithm`.
#[inline(never)]
pub(crate) unsafe fn triangular<T: Number>(
    algorithm: unsafe fn(&Triangular<T>),
    layout: Layout,
    (side, uplo, trans, diag): (Side, Uplo, Trans, Diag),
    [m, n]: [Int; 2],
    alpha: T,
    (a, lda): Array<T>,
    (b, ldb): Array<T>,
) -> Checked {
    let is_left = side.is(b'L');
    let [rows, order] = if is_left { [n, m] } else { [m, n] };
    let options = [
        side.is_valid(),
        uplo.is_valid(),
        trans.is_valid(),
        diag.is_valid(),
    ];
    let fits = layout.fits(ldb, Trans::NO, [m, n]);
    let numbers = [
        (5, m >= 0),
        (6, n >= 0),
        (9, lda >= order.max(1)),
        (11, fits),
    ];
    layout.check(options, numbers, &[[5, 6]])?;
    let (lower, unit) = (uplo.is(b'L'), diag.is(b'U'));
    let a = layout
        .matrix(a, lda)
        .with_shape(Shape::Triangular { lower, unit });
    let problem = Triangular {
        x: layout.matrix(b, ldb).transposed_if(is_left),
        triangle: trans.apply(a).transposed_if(is_left),
        dimensions: sizes([rows, order]),
        alpha,
    };
    guarded(|| algorithm(&problem));
    Ok(())
}
