//! Terms with global indices, of which each rank gets the results that it owns.
//!
//! ```text
//! number the rows that this rank owns, and after them the others' rows that it has terms of
//! make exact totals of all those
//! send each of the others' totals to its owner, in its stored form, and add those that arrive
//! ```
//!
//! So memory and traffic follow what a rank sends and owns, and never the global size.

use alloc::string::{String, ToString};
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use super::arguments::Method;
use super::arrays::check_length;
use super::call::{Description, Signature, or_refuse};
use super::error::Error;
use super::groups::own_totals;
use super::payload::Plain;
use super::transport::AllToAll;
use crate::NdView;
use crate::exact::groups::keys::Keys;
use crate::exact::request::{Request, Statistic};
use crate::exact::sink::Output;
use crate::exact::table::Table;
use crate::exact::table::stored::Cursor;
use crate::float::{Format, with_default_float_env};

/// About the most bytes that a rank sends or receives in one all-to-all.
const BYTES_AT_ONCE: usize = 16 << 20;

/// For each rank, what it is sent in each all-to-all.
type Parcels = Vec<Vec<Vec<u8>>>;

/// As [`reduce_groups`](super::reduce_groups), but rank r gets only the results of the groups
/// `block(r)`. The blocks must follow one another, cover the groups, and be the same on all ranks.
///
/// # Errors
/// As for [`reduce_groups`](super::reduce_groups).
pub fn scatter<T: AllToAll>(
    transport: &T,
    request: &Request<'_>,
    (keys, block): (&Keys<'_>, &dyn Fn(usize) -> Range<usize>),
    statistic: Statistic,
    format: Format,
    out: &mut [u8],
) -> Result<(), T::Error> {
    let signature = Signature::of(request, statistic, format);
    let own = block(transport.rank() as usize);
    let size = request.output_size(statistic, format);
    let prepare = || -> Result<_, String> {
        let shape = keys.output_shape(request)?;
        check_length(&[&[own.len()], &shape[1..]].concat(), size, out.len())?;
        let (rows, foreign) = renumber(keys, &own)?;
        let rows = NdView::row_major(&rows, &[rows.len()]);
        let mut rows = Keys::new(&rows, own.len() + foreign.len());
        rows.drop_negative = true;
        Ok((shape, foreign, own_totals(request, &rows, signature)?))
    };
    let (shape, foreign, mut table) = or_refuse(transport, prepare())?;
    let width: usize = shape[1..].iter().product();
    let owned = own.len() * width;
    let mut parcels = pack(&table, owned, (&foreign, width), transport.ranks(), block);

    let mut rounds = [parcels.iter().map(Vec::len).max().unwrap_or(0) as u64];
    let call = Description::new(Method::Scatter, signature, &shape);
    call.open(transport, Plain::Maximum, &mut rounds)?;
    let mut fits = true;
    for _ in 0..rounds[0] {
        let next = |left: &mut Vec<Vec<u8>>| left.pop().unwrap_or_default();
        let send = Vec::from_iter(parcels.iter_mut().map(next));
        fits &= unpack(&mut table, owned, &transport.all_to_all(&send)?).is_some();
    }
    if !fits {
        return Err(Error::OutOfStep.into());
    }
    let results = Output::of_bytes(out, statistic, format, signature.parts);
    with_default_float_env(|| (0..owned).for_each(|i| _ = results.write(i, &table.entry(i))));
    Ok(())
}

/// Each key's row in this rank's totals, or −1 if it is dropped; and the keys of the rows that
/// follow its own, in rising order.
fn renumber(keys: &Keys<'_>, own: &Range<usize>) -> Result<(Vec<i64>, Vec<usize>), String> {
    keys.check().map_err(|error| error.to_string())?;
    let mut rows = keys.to_vec();
    let valid = rows.iter().filter_map(|&key| usize::try_from(key).ok());
    let mut foreign = Vec::from_iter(valid.filter(|key| !own.contains(key)));
    foreign.sort_unstable();
    foreign.dedup();
    for row in &mut rows {
        *row = usize::try_from(*row).map_or(-1, |key| match own.contains(&key) {
            true => (key - own.start) as i64,
            false => (own.len() + foreign.partition_point(|&other| other < key)) as i64,
        });
    }
    Ok((rows, foreign))
}

/// Each entry from `first` on, as its index at its owner, any count, and its totals.
fn pack(
    table: &Table,
    first: usize,
    (keys, width): (&[usize], usize),
    ranks: usize,
    block: &dyn Fn(usize) -> Range<usize>,
) -> Parcels {
    let (mut parcels, full): (Parcels, _) = (vec![Vec::new(); ranks], BYTES_AT_ONCE / ranks);
    let (mut owner, mut owned) = (0, block(0));
    for (row, &key) in keys.iter().enumerate() {
        while key >= owned.end {
            (owner, owned) = (owner + 1, block(owner + 1));
        }
        for column in 0..width {
            let (parcels, entry) = (&mut parcels[owner], first + row * width + column);
            if parcels.last().is_none_or(|last| last.len() > full) {
                parcels.push(Vec::new());
            }
            let (last, index) = (parcels.len() - 1, (key - owned.start) * width + column);
            let numbers = [index as u64]
                .into_iter()
                .chain(table.counts.get(entry).copied());
            parcels[last].extend(numbers.flat_map(u64::to_le_bytes));
            (table.sums.iter().filter_map(|totals| totals.get(entry)))
                .for_each(|total| total.write(&mut parcels[last]));
        }
    }
    parcels
}

/// Adds what other ranks packed to the first entries of a table like theirs.
fn unpack(table: &mut Table, owned: usize, bytes: &[u8]) -> Option<()> {
    let mut cursor = Cursor::new(bytes, 0);
    while !cursor.is_at_end() {
        let index = usize::try_from(cursor.number().ok()?).ok();
        let index = index.filter(|&index| index < owned)?;
        if let Some(count) = table.counts.get_mut(index) {
            *count = count.wrapping_add(cursor.number().ok()?);
        }
        for total in table.sums.iter_mut().filter_map(|all| all.get_mut(index)) {
            total.merge(&cursor.total().ok()?, false);
        }
    }
    Some(())
}
