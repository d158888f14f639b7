//! Results by groups, of the rows of every rank. Each rank first makes exact totals of its own.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::arguments::Method;
use super::arrays::check_length;
use super::bytes;
use super::call::{Description, Signature, or_refuse};
use super::payload::Plain;
use super::rounds::add_totals;
use super::totals::OUTPUTS_AT_ONCE;
use super::transport::Transport;
use crate::exact::groups::keys::Keys;
use crate::exact::request::{Request, Statistic, Totals};
use crate::exact::sink::Output;
use crate::exact::table::Table;
use crate::exact::total::Total;
use crate::float::{Format, with_default_float_env};
use crate::threads::pieces;

/// [`Request::run_groups`] on the rows of every rank. All get the results.
///
/// # Errors
/// As for [`reduce`](super::reduce), with what [`Request::run_groups`] refuses.
///
/// # Panics
/// If the request has a `stop`.
pub fn reduce_groups<T: Transport>(
    transport: &T,
    request: &Request<'_>,
    keys: &Keys<'_>,
    statistic: Statistic,
    format: Format,
    out: &mut [u8],
) -> Result<(), T::Error> {
    let signature = Signature::of(request, statistic, format);
    let table = keys.output_shape(request).and_then(|shape| {
        check_length(&shape, request.output_size(statistic, format), out.len())?;
        own_totals(request, keys, signature)
    });
    let table = or_refuse(transport, table)?;
    let call = Description::new(Method::Groups, signature, table.shape());
    call.open(transport, Plain::Sum, &mut [])?;
    let results = Output::of_bytes(out, statistic, format, signature.parts);
    for entries in pieces(0..table.len(), OUTPUTS_AT_ONCE) {
        let mut totals = Vec::from_iter(entries.clone().map(|index| {
            let Totals { sums, count } = table.entry(index);
            let sums = sums.map(Total::clone);
            Totals { sums, count }
        }));
        add_totals(transport, signature.totals(), &mut totals)?;
        with_default_float_env(|| {
            for (index, totals) in entries.zip(&totals) {
                results.write(index, &totals.as_ref());
            }
        });
    }
    Ok(())
}

/// The totals of this rank's rows, for each group. A digest takes the place of the count.
pub(super) fn own_totals(
    request: &Request<'_>,
    keys: &Keys<'_>,
    signature: Signature,
) -> Result<Table, String> {
    assert!(request.stop.is_none());
    let shape = keys.output_shape(request)?;
    let mut table = Table::for_request(&shape, request, signature.statistic)?;
    let outcome = if signature.is_integer() {
        let counts = bytes::of_integers(&mut table.counts);
        request.run_groups(keys, signature.statistic, signature.format, counts)
    } else {
        table.add_groups(request, keys, signature.statistic)
    };
    outcome.map(|()| table).map_err(|error| error.to_string())
}
