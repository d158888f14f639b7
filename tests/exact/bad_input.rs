//! Mistakes get a message that names them, and empty arrays work.

use std::panic::{AssertUnwindSafe, catch_unwind};

use reproblas::exact::{Moments, Reduce, Sums};
use reproblas::{Complex, NdView};

/// Checks that `call` panics with all these words.
#[track_caller]
pub fn refused<O>(words: &[&str], call: impl FnOnce() -> O) {
    let panic = catch_unwind(AssertUnwindSafe(call))
        .err()
        .expect("it was not refused");
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

const X: [[f64; 3]; 2] = [[1.0; 3]; 2];

#[test]
fn shapes_that_do_not_broadcast_are_both_named() {
    let x = || Reduce::of(&X);
    refused(&["mask", "[2]", "[2, 3]"], || x().mask(&[true; 2]).sum());
    refused(&["mask", "[2]", "[2, 3]"], || {
        x().mask(&[true; 2]).cumsum(0)
    });
    refused(&["weights", "[1, 2, 3]", "[2, 3]"], || {
        x().weights(&[X]).mean()
    });
    refused(&["second operand", "[0]", "[2, 3]"], || x().dot(&[1.0; 0]));
}

#[test]
fn a_bad_axis_is_named_with_the_shape() {
    refused(&["axis 2", "out of range", "[2, 3]"], || {
        Reduce::of(&X).axes(&[0, 2]).sum()
    });
    refused(&["axis 2", "out of range", "[2, 3]"], || {
        Reduce::of(&X).cumsum(2)
    });
    refused(&["axis 1", "repeated", "[2, 3]"], || {
        Reduce::of(&X).axes(&[1, 1]).count()
    });
}

#[cfg(target_pointer_width = "64")]
#[test]
fn a_bad_axis_is_found_before_the_outputs_are_allocated() {
    let huge = NdView::strided(&[1.0], &[1 << 50], &[0]);
    refused(&["axis 1"], || Reduce::of(&huge).axes(&[1]).sum());
}

#[test]
fn weights_are_never_ignored() {
    let x = Reduce::of(&X).weights(&[2.0]);
    refused(&["weights"], || x.asum());
    refused(&["weights"], || x.nrm2());
    refused(&["weights"], || x.dot(&X));
    refused(&["weights"], || x.cumsum(0));
    refused(&["weights"], || x.clone().axes(&[0]).cov(0));
    refused(&["negative", "-2.0"], || {
        Reduce::of(&X).weights(&[-2.0]).var(0)
    });
    refused(&["weights"], || Moments::zeros(&[]).add_terms(&x));
}

#[test]
fn weights_that_would_cancel_from_a_mean_are_refused() {
    let (square, weights) = ([[1.0, 2.0], [4.0, 8.0]], [1.0, 3.0]);
    let by_column = Reduce::of(&square).weights(&weights);
    let by_row = Reduce::of(&square).weights(&[[1.0], [3.0]]);
    refused(&["no effect", "over axis 0", "with axis 1"], || {
        by_column.clone().axes(&[0]).mean()
    });
    refused(&["no effect", "over axis 1", "with axis 0"], || {
        by_row.clone().axes(&[1]).mean()
    });
    refused(&["no effect", "over axis 0"], || {
        by_column.clone().groups(&[0, 0], 1).mean()
    });
    refused(&["no effect"], || {
        Reduce::of(&[[1.0, 2.0]])
            .weights(&weights)
            .axes(&[0])
            .mean()
    });

    assert_eq!(by_column.clone().axes(&[1]).mean(), [1.75, 7.0]);
    assert_eq!(by_row.groups(&[0, 0], 1).mean().unwrap(), [3.25, 6.5]);
    assert_eq!(by_column.axes(&[0]).sum(), [5.0, 30.0]);
    // A rank may have just one row, or one weight for all that it has.
    let row = Reduce::of(&[[1.0, 2.0]]).weights(&[[1.0, 3.0]]);
    assert_eq!(row.axes(&[0]).mean(), [1.0, 2.0]);
    assert_eq!(Reduce::of(&square).weights(&[2.0]).mean(), 3.75);
}

#[test]
fn a_second_mask_or_set_of_weights_is_refused() {
    let x = || Reduce::of(&[1.0, 10.0, 100.0]);
    let masked = x().mask(&[true, true, false]).mask(&[false, true, true]);
    let weighted = x().weights(&[2.0]).weights(&[3.0]);
    for (option, terms) in [("mask", masked), ("weights", weighted)] {
        let words = [option, "twice"];
        refused(&words, || terms.sum());
        refused(&words, || terms.count());
        refused(&words, || terms.cumsum(0));
        refused(&words, || terms.clone().groups(&[0; 3], 1).sum());
        refused(&words, || Sums::zeros(&[]).add_terms(&terms));
        refused(&words, || Sums::zeros(&[1]).add_at(&[0; 3], &terms));
    }
}

#[test]
fn totals_refuse_another_shape_and_stay_as_they_were() {
    let (mut sums, z) = (Sums::zeros(&[3]), [Complex::new(1.0, 1.0); 2]);
    sums.add_terms(&Reduce::of(&X).axes(&[0]));
    let before = sums.clone();
    refused(&["[3]", "[2]"], || {
        sums.add_terms(&Reduce::of(&z).axes(&[]))
    });
    refused(&["[3]", "[3, 1]"], || sums += Sums::zeros(&[3, 1]));
    refused(&["[3]", "[]"], || sums.divided_by::<f64>(&Sums::zeros(&[])));
    assert_eq!(sums, before);
    sums.add_dot(&Reduce::of(&X).axes(&[0]), &z[..1]);
    refused(&["complex"], || sums.values::<f64>());
    refused(&["no memory"], || Moments::zeros(&[usize::MAX / 4]));
}

#[test]
fn empty_axes_work() {
    let empty = NdView::<f64>::row_major(&[], &[2, 0]);
    let rows = Reduce::of(&empty).axes(&[1]);
    assert_eq!(
        (rows.shape(), rows.count(), rows.nrm2()),
        (vec![2], vec![0; 2], vec![0.0; 2])
    );
    assert!(rows.mean()[1].is_nan() && rows.var(0)[1].is_nan());
    assert_eq!(Reduce::of(&empty).sum().to_bits(), 0);
    let vast = NdView::<f64>::row_major(&[], &[usize::MAX / 4, 0]);
    assert!(Reduce::of(&vast).axes(&[0]).sum().is_empty());
    assert!(Reduce::of(&vast).cumsum(0).is_empty() && Reduce::of(&vast).cumsum(1).is_empty());
}
