//! Sizes past 32 bits. `make test-scale` runs these.

use reproblas::{Binned, Vector};

/// Zeroed pages cost no memory until they are written.
fn sparse_ones(len: usize, stride: usize) -> Vec<f32> {
    let mut x = vec![0.0; len];
    x.iter_mut().step_by(stride).for_each(|x| *x = 1.0);
    x
}

#[test]
#[ignore = "reads 8 GiB several times"]
fn one_call_takes_more_than_2_to_the_31_elements() {
    let x = sparse_ones((1 << 31) + 4097, 1 << 21);
    assert_eq!([reproblas::sum(&x), reproblas::dot(&x, &x)], [1025.0; 2]);
    assert_eq!(reproblas::nrm2(&x), 1025f32.sqrt());
    #[cfg(feature = "rayon")]
    assert_eq!(reproblas::par::sum(&x), 1025.0);
    let n = (1 << 32) + 5;
    assert_eq!(
        reproblas::sum(&Vector::strided(&[3.0], n, 0)),
        3.0 * n as f64
    );
}

#[test]
#[ignore = "reserves 16 GiB of address space"]
fn offsets_may_pass_2_to_the_31() {
    let x = sparse_ones(511 * (1 << 23) + 1, 1 << 23);
    let view = Vector::strided(&x, 512, 1 << 23);
    assert_eq!(reproblas::dot(&view, &view.rev()), 512.0);
}

#[test]
#[ignore = "adds 2^35 terms"]
fn f32_takes_terms_up_to_its_capacity_and_on_until_nan() {
    let (x, mut total) = (vec![2047f32; 1 << 14], Binned::<f32>::ZERO);
    let mut count = 0u64;
    while !total.value().is_nan() {
        assert_eq!(total.value_nearest(), (count * 2047) as f32);
        (0..1 << 10).for_each(|_| total.add_sum(&x));
        count += 1 << 24;
    }
    assert!(count > Binned::<f32>::CAPACITY);
}
