//! What a call costs in collectives, counted through MPI's profiling interface.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Op};
use mpi::traits::*;
use reproblas::dist::Reducer;
use reproblas::dist::raw::{self, Kind};
use reproblas::exact::Reduce;
use reproblas::{Binned, Complex, SumSquares};

use crate::all_sum::peak_memory;
use crate::launch::on_ranks;

thread_local! {
    /// While a test is looking, the count of each all-reduce.
    static COUNTS: RefCell<Option<Vec<c_int>>> = const { RefCell::new(None) };
}

/// Takes the library's place throughout this binary.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Allreduce(
    send: *const c_void,
    receive: *mut c_void,
    count: c_int,
    datatype: MPI_Datatype,
    op: MPI_Op,
    comm: MPI_Comm,
) -> c_int {
    COUNTS.with_borrow_mut(|counts| counts.iter_mut().for_each(|counts| counts.push(count)));
    // SAFETY: this is the same function, under its other name.
    unsafe { ffi::PMPI_Allreduce(send, receive, count, datatype, op, comm) }
}

fn all_reduces<T>(call: impl FnOnce() -> Result<T, reproblas::dist::Error>) -> Vec<c_int> {
    COUNTS.set(Some(Vec::new()));
    call().unwrap();
    COUNTS.take().unwrap()
}

#[test]
fn small_batches_cost_one_collective_and_no_allocation() {
    on_ranks(&[2], |world| {
        let reducer = Reducer::new(world);
        let (dot, norm) = (Binned::<f64>::from(1.0), SumSquares::<f64>::ZERO);
        let (odd, least) = (SumSquares::<f32>::ZERO, Binned::<f32, 2>::ZERO);
        let z = [Complex::new(1.0, 2.0)];

        assert_eq!(all_reduces(|| reducer.dot(&[1.0], &[2.0])), [1]);
        assert_eq!(all_reduces(|| reducer.with_fold::<6>().dotc(&z, &z)), [1]);
        assert_eq!(all_reduces(|| reducer.all_sum(&mut [1.0; 4])), [1]);
        assert_eq!(
            all_reduces(|| reducer.all_reduce(&mut (dot, dot, norm))),
            [1]
        );
        let terms = Reduce::of(&[0.1, 0.7]).over(&reducer);
        assert_eq!(all_reduces(|| terms.var(1)), [1]);
        assert_eq!(all_reduces(|| terms.dot(&[0.3, 0.9])), [1]);
        assert_eq!(peak_memory(|| _ = terms.dot(&[0.3, 0.9]).unwrap()), 0);
        // These have exactly 192 bytes.
        assert_eq!(all_reduces(|| reducer.all_reduce(&mut [dot; 4])), [1]);
        assert_eq!(
            all_reduces(|| reducer.all_reduce(&mut (odd, dot, odd, norm, [least; 2]))),
            [1]
        );

        assert_eq!(
            peak_memory(|| reducer.all_reduce(&mut (dot, dot, norm)).unwrap()),
            0
        );
        assert_eq!(
            peak_memory(|| assert_eq!(reducer.dot(&[1.0], &[2.0]), Ok(4.0))),
            0
        );
    });
}

#[test]
fn larger_ones_follow_the_check() {
    on_ranks(&[2], |world| {
        let reducer = Reducer::new(world);
        let (dot, norm) = (Binned::<Complex<f64>>::ZERO, SumSquares::<f64>::ZERO);
        assert_eq!(all_reduces(|| reducer.all_reduce(&mut [dot; 3])), [1, 3]);
        assert_eq!(
            all_reduces(|| reducer.all_reduce(&mut (dot, dot, norm))),
            [1, 1]
        );

        let fields = Reduce::of(&[[0.1, 0.7]; 40]).axes(&[1]).over(&reducer);
        assert_eq!(all_reduces(|| fields.sum()), [1, 40]);

        // No count grows with the batch, so none can pass an `int`.
        let mut long = vec![Binned::<f32, 2>::ZERO; (2 << 18) + 5];
        assert_eq!(
            all_reduces(|| reducer.all_reduce(&mut long)),
            [1, 1 << 18, 1 << 18, 5]
        );
    });
}

#[test]
fn a_run_time_fold_costs_what_a_fixed_one_does() {
    fn check<const K: usize>(world: &impl Communicator, messages: &[c_int]) {
        let mut total = Binned::<f64, K>::from(1.5);
        let (comm, words) = (world.as_raw(), (&raw mut total).cast());
        // SAFETY: that is one accumulator, of the fold that rank 0 gives.
        let reduce = |fold| unsafe { raw::all_reduce(comm, Kind::BinnedF64, fold, words, 1) };
        let error = reduce(K - world.rank() as usize).unwrap_err().to_string();
        let (found, expected) = (K - 1, K);
        assert_eq!(
            error,
            format!("ranks disagree on the fold: {found} on rank 1, {expected} on rank 0")
        );
        assert_eq!(all_reduces(|| reduce(K)), messages);
        // It is the same collective as a reducer's.
        match world.rank() {
            0 => reduce(K).unwrap(),
            _ => Reducer::new(world).all_reduce(&mut total).unwrap(),
        }
        assert_eq!(total.value(), 6.0);
    }
    on_ranks(&[2], |world| {
        check::<4>(world, &[1]);
        check::<12>(world, &[1]);
        check::<52>(world, &[1, 1]);
    });
}
