//! Stacks of products, which Python asks for.

use reproblas::__overrides::{Method, Split};
use reproblas::NdView;
use reproblas::exact::__engine::{Format, StackRequest};

use super::problem::{Element, Part, Product};
use crate::for_each_type;
use crate::properties::seeds;
use crate::support::{Random, Word, each_level, forced};

fn hard<T: Element>() {
    let size = size_of::<Part<T>>();
    let format = if size == 4 { Format::F32 } else { Format::F64 };
    for seed in seeds(40) {
        let random = &mut Random(seed);
        let stack = random.pick(&[[1, 70], [7, 2], [2, 9], [3, 2], [300, 1]]);
        let ends = random.pick(&[[4, 5, 4], [4, 5, 4], [3, 60, 3], [9, 9, 9]]);
        let shape @ [m, k, n] = ends.map(|end| 1 + random.below(end));
        // A few kinds of product, so that neighbouring lanes differ. One B may serve a whole axis.
        let kinds = [(); 5].map(|()| Product::<T>::hard(random, shape, false));
        let is_shared = random.below(3) == 0;
        let (mut a, mut b, mut expected) = (Vec::new(), Vec::new(), Vec::new());
        for at in 0..stack[0] * stack[1] {
            let right = if is_shared { at / stack[1] } else { at };
            let (left, right) = (&kinds[at % 5].a, &kinds[right % 5].b);
            expected.extend(Product::new(shape, left.clone(), right.clone()).expected());
            a.extend_from_slice(left);
            b.extend_from_slice(right);
        }
        let strides = [stack[1] * k * n, if is_shared { 0 } else { k * n }, n, 1];
        each_level(|level| {
            for split in [Split::Auto, Split::Outputs] {
                let request = StackRequest {
                    a: NdView::row_major(&a, &[stack[0], stack[1], m, k]).into(),
                    b: NdView::strided(&b, &[stack[0], stack[1], k, n], &strides).into(),
                    parallel: split != Split::Auto,
                    stop: None,
                };
                let mut out = vec![0x5a; expected.len() * size];
                forced(split, Method::Auto, || {
                    request.run(format, &mut out).unwrap()
                });
                let found = out.chunks(size).map(|word| match word.try_into() {
                    Ok(word) => f64::from_ne_bytes(word).raw(),
                    Err(_) => f32::from_ne_bytes(word.try_into().unwrap()).raw(),
                });
                assert!(found.eq(expected.iter().copied()), "seed {seed}, {level}");
            }
        });
    }
}

#[test]
fn stacks_of_products_are_correctly_rounded() {
    for_each_type!(hard());
}

#[test]
fn stacks_that_do_not_match_are_refused() {
    let ones = [1.0; 24];
    let run = |a: &[usize], b: &[usize], outputs: usize| {
        let [a, b] =
            [a, b].map(|shape| NdView::row_major(&ones[..shape.iter().product()], shape).into());
        let (parallel, stop) = (false, None);
        StackRequest {
            a,
            b,
            parallel,
            stop,
        }
        .run(Format::F64, &mut vec![0; 8 * outputs])
    };
    assert_eq!(run(&[2, 3, 4], &[2, 4, 1], 6), Ok(()));
    assert!(run(&[2, 3, 4], &[2, 4, 1], 5).is_err());
    assert!(run(&[2, 3, 4], &[3, 4, 1], 6).is_err());
    assert!(run(&[2, 3, 4], &[2, 3, 1], 6).is_err());
    assert!(run(&[4], &[4], 1).is_err());
}
