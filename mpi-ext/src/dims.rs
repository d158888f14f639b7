//! Grid extents that are as nearly equal as the rank count allows.

use mpi::traits::Communicator;

use crate::checks::group_size;
use crate::error::{Error, product, to_count};

/// Extents for a grid of exactly `ranks` ranks, one for each entry of `fixed`.
///
/// An axis given as `Some` keeps that extent. The others get, of all descending extents, the
/// lexicographically smallest. Unlike `MPI_Dims_create`, this is the same under every MPI, and
/// needs none.
///
/// ```
/// use mpi_ext::balanced_dims;
///
/// assert_eq!(balanced_dims(72, &[None; 2])?, [9, 8]);
/// assert_eq!(balanced_dims(72, &[None, Some(2), None])?, [6, 2, 6]);
/// # Ok::<(), mpi_ext::Error>(())
/// ```
///
/// # Errors
/// If there are no axes, `ranks` is zero or above 2³¹ − 1, an extent is zero, or the fixed extents
/// don't divide `ranks`. With every axis fixed, their product must equal `ranks`.
pub fn balanced_dims(ranks: usize, fixed: &[Option<usize>]) -> Result<Vec<usize>, Error> {
    to_count("the number of ranks", ranks)?;
    if ranks == 0 {
        return Err(Error::ZeroParts);
    }
    check_extents(fixed.iter().map(|extent| extent.unwrap_or(1)))?;

    let given: Vec<usize> = fixed.iter().flatten().copied().collect();
    let taken = product(given.iter().copied());
    let left = ranks / taken;
    let free = ranks
        .is_multiple_of(taken)
        .then(|| smallest_factors(left, fixed.len() - given.len(), &divisors(left)));
    let Some(mut free) = free.flatten() else {
        return Err(Error::Indivisible {
            fixed: given,
            ranks,
        });
    };
    Ok(fixed
        .iter()
        .map(|extent| extent.or_else(|| free.pop()).unwrap_or(1))
        .collect())
}

/// [`balanced_dims`] for the ranks of `comm`. Local.
///
/// # Errors
/// Those of [`balanced_dims`], and if `comm` is an inter-communicator.
pub fn balanced_dims_for(
    comm: &(impl Communicator + ?Sized),
    fixed: &[Option<usize>],
) -> Result<Vec<usize>, Error> {
    balanced_dims(group_size(comm)?, fixed)
}

/// A grid has at least one axis, and at least one rank along each.
pub(crate) fn check_extents(
    mut extents: impl ExactSizeIterator<Item = usize>,
) -> Result<(), Error> {
    if extents.len() == 0 {
        return Err(Error::NoAxes);
    }
    match extents.position(|extent| extent == 0) {
        Some(axis) => Err(Error::ZeroExtent { axis }),
        None => Ok(()),
    }
}

/// The divisors of `n` above 1, ascending.
fn divisors(n: usize) -> Vec<usize> {
    let small = (1..=n.isqrt()).filter(|&d| n.is_multiple_of(d));
    let mut all: Vec<usize> = small.flat_map(|d| [d, n / d]).filter(|&d| d > 1).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// `n` as a product of at most `slots` of the ascending `candidates`, the largest factor last.
///
/// The largest factor is tried from the smallest up, so the first answer is the one wanted.
fn smallest_factors(n: usize, slots: usize, candidates: &[usize]) -> Option<Vec<usize>> {
    if n == 1 {
        return Some(Vec::new());
    }
    let usable: Vec<usize> = candidates
        .iter()
        .copied()
        .filter(|&d| n.is_multiple_of(d))
        .collect();
    // The part of `n` that no candidate so far divides. Until it is 1, a search can only fail.
    let mut uncovered = n;
    usable.iter().enumerate().find_map(|(i, &largest)| {
        while uncovered.is_multiple_of(largest) {
            uncovered /= largest;
        }
        if uncovered > 1 || largest.saturating_pow(slots.min(64) as u32) < n {
            return None;
        }
        let mut factors = smallest_factors(n / largest, slots - 1, &usable[..=i])?;
        factors.push(largest);
        Some(factors)
    })
}
