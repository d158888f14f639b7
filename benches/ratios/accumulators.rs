//! Single terms, iterators and merges.

use std::ffi::c_int;
use std::hint::black_box;

use reproblas::Binned;
use reproblas::raw::{self, Fold};

use crate::data::Aligned;
use crate::harness::{Bench, timed};
use crate::peers::Peers;

type Add = unsafe extern "C" fn(c_int, f64, *mut f64);
type Merge = unsafe extern "C" fn(c_int, *const f64, *mut f64);
type MergeAll = unsafe extern "C" fn(c_int, c_int, *const f64, c_int, *mut f64, c_int);

pub fn run(bench: &mut Bench, peers: &Peers) {
    bench.table("Accumulators", "an item", &["C", "`iter().sum()`"]);
    let x = &*Aligned::<f64>::uniform(4096, 1);
    let plain = || Some(timed(|| black_box(x).iter().sum::<f64>()));

    // SAFETY: here and below, the types are the C library's, and each state has its six words.
    let c = unsafe { peers.c::<Add>("binned_dbdadd") }.map(|add| {
        let mut state = [0.0; 6];
        timed(move || {
            for &x in x {
                // SAFETY: as above.
                unsafe { add(3, x, state.as_mut_ptr()) }
            }
        })
    });
    let ours = timed(|| {
        let mut total = Binned::<f64>::ZERO;
        for &x in black_box(x) {
            total += x;
        }
        total
    });
    bench.row("`acc += x`", x.len(), ours, [c, plain()]);

    let ours = timed(|| black_box(x).iter().sum::<Binned<f64>>());
    bench.row(
        "`iter().sum::<Binned<f64>>()`",
        x.len(),
        ours,
        [None, plain()],
    );
    let ours = timed(|| black_box(x).iter().map(|x| x * x).sum::<Binned<f64>>());
    bench.row(
        "`iter().map(square).sum::<Binned<f64>>()`",
        x.len(),
        ours,
        [None, plain()],
    );
    let ours = timed(|| black_box(&x[..5]).iter().sum::<Binned<f64>>());
    let few = timed(|| black_box(&x[..5]).iter().sum::<f64>());
    bench.row("an iterator of 5 terms", 5, ours, [None, Some(few)]);

    let parts: &[Binned<f64>] = &x.chunks(16).map(|x| x.iter().sum()).collect::<Vec<_>>();
    // SAFETY: as above.
    let c = unsafe { peers.c::<Merge>("binned_dbdbadd") }.map(|merge| {
        let mut state = [0.0; 6];
        timed(move || {
            for part in parts {
                // SAFETY: as above.
                unsafe { merge(3, part.as_words().as_ptr(), state.as_mut_ptr()) }
            }
        })
    });
    let ours = timed(|| black_box(parts).iter().sum::<Binned<f64>>());
    bench.row("`acc += other`", parts.len(), ours, [c, None]);

    let from: &[f64] = &parts
        .iter()
        .flat_map(Binned::as_words)
        .copied()
        .collect::<Vec<_>>();
    // SAFETY: as above.
    let c = unsafe { peers.c::<MergeAll>("binned_dbdbaddv") }.map(|merge_all| {
        let (mut into, n) = (from.to_vec(), parts.len() as c_int);
        // SAFETY: both arrays hold n states.
        timed(move || unsafe { merge_all(3, n, from.as_ptr(), 1, into.as_mut_ptr(), 1) })
    });
    let (fold, mut into) = (Fold::<f64>::new(3).unwrap(), from.to_vec());
    let ours = timed(move || raw::merge_all(fold, black_box(&mut into), from));
    bench.row("merging arrays", parts.len(), ours, [c, None]);
}
