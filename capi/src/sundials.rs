//! The part of `reproblas_sundials.h` that can't be left to the user's compiler, which may fuse
//! products with sums.

use std::array;

use crate::call::export;

/// `z[i] = combine(x[i], y[i])`. Each array has `n` elements, and `z` is apart from or the same as
/// each of the others.
#[inline(always)]
unsafe fn each(
    n: usize,
    x: *const f64,
    y: *const f64,
    z: *mut f64,
    combine: impl Fn(f64, f64) -> f64,
) {
    // Reading a block before writing it lets the compiler use vectors, though the arrays may be one.
    type Block = [f64; 8];
    let whole = n - n % 8;
    // SAFETY: the caller's promise.
    unsafe {
        for i in (0..whole).step_by(8) {
            let [x, y] = [x, y].map(|all| all.add(i).cast::<Block>().read());
            (z.add(i).cast::<Block>()).write(array::from_fn(|j| combine(x[j], y[j])));
        }
        (whole..n).for_each(|i| z.add(i).write(combine(*x.add(i), *y.add(i))));
    }
}

export! {
    [reproblas_sundials_linear_sum]
    fn(n: usize, a: f64, x: *const f64, b: f64, y: *const f64, z: *mut f64) {
        if n == 0 {
            return;
        }
        let (x, y, z) = (CALL.pointer("x", x), CALL.pointer("y", y), CALL.pointer("z", z));
        // SUNDIALS takes a common factor out too, and its difference quotients rely on that.
        if a == b {
            each(n, x, y, z, |x, y| a * (x + y));
        } else if a == -b && b != 1.0 {
            each(n, x, y, z, |x, y| a * (x - y));
        } else {
            each(n, x, y, z, |x, y| a * x + b * y);
        }
    }
}
