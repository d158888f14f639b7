//! A fingerprint of a distributed vector that doesn't depend on how it is split.

use mpi::Count;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

/// On rank 0, the 64-bit FNV-1a hash of all ranks' values in the order of their global `indices`,
/// each as its little-endian bytes.
pub fn digest(world: &SimpleCommunicator, indices: &[usize], values: &[f64]) -> u64 {
    let (indices, values) = (gather(world, indices), gather(world, values));
    let mut ordered = vec![0.0_f64; values.len()];
    for (index, value) in indices.into_iter().zip(values) {
        ordered[index] = value;
    }
    let bytes = ordered.into_iter().flat_map(f64::to_le_bytes);
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// On rank 0, all ranks' values; elsewhere, none.
fn gather<T: Equivalence + Default + Clone>(world: &SimpleCommunicator, mine: &[T]) -> Vec<T> {
    let root = world.process_at_rank(0);
    let mut counts: Vec<Count> = vec![0; world.size() as usize];
    world.all_gather_into(&mine.count(), &mut counts);
    if world.rank() != 0 {
        root.gather_varcount_into(mine);
        return Vec::new();
    }
    let (mut starts, mut total) = (Vec::new(), 0);
    for count in &counts {
        starts.push(total);
        total += count;
    }
    let mut all = vec![T::default(); total as usize];
    root.gather_varcount_into_root(mine, &mut PartitionMut::new(&mut all, counts, starts));
    all
}
