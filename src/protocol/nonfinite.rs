//! The first term that is Inf or NaN, over ranks.

use alloc::vec;
use alloc::vec::Vec;

use super::arguments::Method;
use super::call::{Description, Signature, or_refuse};
use super::error::Rank;
use super::payload::Plain;
use super::transport::{Transport, all_reduce_words};
use crate::exact::request::{Request, Statistic};
use crate::float::Format;

/// The lowest rank for which [`Request::first_nonfinite`] finds an index, and that index. All get
/// both. It takes one message if there is none, and otherwise two.
///
/// # Errors
/// As for [`reduce`](super::reduce).
///
/// # Panics
/// If the request has a `stop`.
pub fn first_nonfinite<T: Transport>(
    transport: &T,
    request: &Request<'_>,
) -> Result<Option<(Rank, Vec<usize>)>, T::Error> {
    assert!(request.stop.is_none());
    let own = or_refuse(transport, request.first_nonfinite())?;
    // The greatest bid is the lowest rank's, and says how long its index is.
    let bid = |index: &Vec<usize>| u64::from(!(transport.rank() as u32)) << 32 | index.len() as u64;
    let (own_bid, signature) = (
        own.as_ref().map_or(0, bid),
        Signature::of(request, Statistic::Count, Format::F64),
    );
    let mut best = [own_bid];
    Description::new(Method::FirstNonfinite, signature, &[]).open(
        transport,
        Plain::Maximum,
        &mut best,
    )?;
    if best == [0] {
        return Ok(None);
    }
    let mut index = match own.filter(|_| best == [own_bid]) {
        Some(index) => index.into_iter().map(|i| i as u64).collect(),
        None => vec![0; best[0] as u32 as usize],
    };
    if !index.is_empty() {
        all_reduce_words(transport, Plain::Sum, &mut index)?;
    }
    let rank = !((best[0] >> 32) as u32) as Rank;
    Ok(Some((
        rank,
        index.into_iter().map(|i| i as usize).collect(),
    )))
}
