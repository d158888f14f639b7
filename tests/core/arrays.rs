//! ndarray's arrays and views.

use ndarray::{
    Array, Array1, Array2, ArrayD, ArrayView, Axis, IxDyn, ShapeBuilder, Slice, arr0, s,
};
use proptest::prelude::*;
use reproblas::{Binned, dot, nrm2, sum, sum_nd};

use crate::seeded;
use crate::support::Random;

#[test]
fn a_halo_is_not_counted() {
    let mut field = Array2::from_elem((4, 4), f64::NAN);
    field.slice_mut(s![1..3, 1..3]).fill(1.0);
    assert_eq!(sum_nd(&field.slice(s![1..3, 1..3])), 4.0);
}

#[test]
fn arrays_and_views_of_one_dimension_are_vectors() {
    let x = Array1::from(vec![3.0, 100.0, 4.0]);
    assert_eq!(
        [sum(&x), sum(&x.view()), sum(&*x), sum(&x.to_shared())],
        [107.0; 4]
    );
    assert_eq!(nrm2(&x.slice(s![..;2])), 5.0);
    assert_eq!(dot(&x.slice(s![..;-2]), &[10.0, 1.0]), 43.0);
}

#[test]
fn no_axes_and_broadcast_axes_work() {
    assert_eq!(sum_nd(&arr0(2.5)), 2.5);
    assert_eq!(
        sum_nd(&ArrayView::from(&[1.0, 2.0]).broadcast((100, 2)).unwrap()),
        300.0
    );
    assert_eq!(sum_nd(&Array::<f32, _>::zeros((3, 0, 2))), 0.0);
}

#[cfg(feature = "rayon")]
#[test]
fn threads_share_a_view() {
    let data = Random(1).hard_words::<f64>(3 * 50 * 40);
    let field = Array::from_shape_vec((3, 50, 40), data).unwrap();
    let interior = field.slice(s![.., 1..49, 1..39]);
    let expected: Binned<f64> = interior.iter().sum();
    crate::threads::on_pools(|| {
        let mut total = Binned::ZERO;
        total.par_add_sum_nd(&interior);
        assert_eq!(total, expected);
        assert_eq!(
            reproblas::par::sum_nd(&interior.t()).to_bits(),
            expected.value().to_bits()
        );
    });
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_layout_gives_the_state_of_its_elements(seed: u64) {
        let mut random = Random(seed);
        let mut shape: Vec<usize> = (0..=random.below(4)).map(|_| 1 + random.below(6)).collect();
        shape[0] *= 1 + random.below(40);
        random.shuffle(&mut shape);
        let data = random.hard_words::<f64>(shape.iter().product());
        let array = ArrayD::from_shape_vec(IxDyn(&shape).set_f(random.below(2) == 0), data).unwrap();
        let mut view = array.view();
        for axis in 0..shape.len() {
            let (start, step) = (random.below(2) as isize, [1, 1, 1, -1, 2, -3][random.below(6)]);
            view.slice_axis_inplace(Axis(axis), Slice::new(start, None, step));
        }
        view.swap_axes(0, random.below(shape.len()));
        let mut total = Binned::<f64>::ZERO;
        total.add_sum_nd(&view);
        prop_assert_eq!(total, view.iter().fold(Binned::ZERO, |total, x| total + x));
    }
}
