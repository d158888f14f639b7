use mpi::datatype::PartitionMut;
use mpi::traits::*;
use mpi_ext::{Blocks, Error};

use crate::launch::{on_ranks, rank_counts};

#[test]
fn every_small_split_follows_the_formula() {
    for (n, p) in (0..40).flat_map(|n| (1..20).map(move |p| (n, p))) {
        let blocks = Blocks::new(n, p).unwrap();
        assert_eq!((blocks.items(), blocks.parts()), (n, p));
        let mut next = 0;
        for (part, range) in blocks.ranges().enumerate() {
            let len = n / p + usize::from(part < n % p);
            assert_eq!(range, next..next + len);
            assert_eq!(blocks.range(part), Ok(range.clone()));
            assert_eq!((blocks.start(part), blocks.len(part)), (Ok(next), Ok(len)));
            assert!(range.into_iter().all(|i| blocks.owner(i) == Ok(part)));
            next += len;
        }
        assert_eq!(next, n);
    }
}

#[test]
fn huge_splits_do_not_overflow() {
    const MAX: usize = usize::MAX;
    for n in [MAX, MAX - 1] {
        for p in [1, 2, 7, MAX / 2, MAX / 2 + 1, n] {
            let blocks = Blocks::new(n, p).unwrap();
            assert_eq!(blocks.range(p - 1).unwrap().end, n);
            for part in [0, p / 2, p - 1] {
                let range = blocks.range(part).unwrap();
                assert_eq!(blocks.owner(range.start), Ok(part));
                assert_eq!(blocks.owner(range.end - 1), Ok(part));
            }
        }
    }
}

#[test]
fn bad_arguments_are_named() {
    let blocks = |n, p| Blocks::new(n, p).unwrap();
    assert_eq!(Blocks::new(3, 0), Err(Error::ZeroParts));
    assert_refused!(blocks(9, 4).range(4), "part 4 is out of the range 0..4");
    assert_refused!(blocks(9, 4).owner(9), "item 9 is out of the range 0..9");
    assert_refused!(blocks(1 << 31, 1).counts(), "length is 2147483648");
    assert_refused!(blocks(3 << 30, 3).displacements(), "start is 2147483648");
    assert_refused!(blocks(1, usize::MAX).counts(), "number of parts");
    assert_eq!(blocks(3 << 30, 3).counts().unwrap(), [1 << 30; 3]);
}

#[test]
fn counts_and_displacements_gather_each_item_once() {
    on_ranks(rank_counts(), |world| {
        for n in [0, 2, 10] {
            let blocks = Blocks::new(n, world.size() as usize).unwrap();
            let mine: Vec<usize> = blocks.range(world.rank() as usize).unwrap().collect();
            let (counts, starts) = (blocks.counts().unwrap(), blocks.displacements().unwrap());
            let mut all = vec![usize::MAX; n];
            world.all_gather_varcount_into(&mine, &mut PartitionMut::new(&mut all, counts, starts));
            assert!(all.into_iter().eq(0..n));
        }
    });
}
