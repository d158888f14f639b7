//! The results of every rank's pieces. The balls travel in the opening message if they are few.
//!
//! A call has two halves, so that a binding can send that message without blocking:
//!
//! ```text
//! PiecesCall::new      adds up this rank's balls, and fills in the message
//!                      the binding all-reduces it
//! PiecesCall::finish   sends the balls if they didn't fit, and any exact totals
//! ```

use alloc::string::String;
use core::fmt;

use super::arguments::{Arguments, Method, mix};
use super::batch::Parts;
use super::call::{agree, or_refuse};
use super::envelope::{self, OPENING};
use super::label::Label;
use super::payload::{Payload, Plain};
use super::rounds::add_totals;
use super::short::{Short, Words};
use super::transport::{Message, Transport};
use super::{Opening, all_reduce_agreed, bytes, totals};
use crate::exact::pieces::{PerResult, PieceList, settle};

/// The size of the message that starts a non-blocking call. It holds 20 balls. MPI never matches
/// it with a blocking one, so it can be larger than the message that opens those.
const STARTING: usize = 1024;

/// A non-blocking call. It must not move while its message travels.
pub type StartedPieces = PiecesCall<STARTING>;

/// What the ranks must agree on, and this rank's balls.
struct Balls {
    roots: Roots,
    len: [usize; 1],
    /// Or why this rank has none.
    states: Result<PerResult<Words>, String>,
}

/// The flags, without the false ones at their end.
struct Roots(PerResult<bool>);

impl fmt::Display for Roots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |&is_root: &bool| if is_root { "root, " } else { "sum, " };
        self.0.iter().map(name).try_for_each(|it| f.write_str(it))?;
        f.write_str(if self.0.is_empty() {
            "sums"
        } else {
            "then sums"
        })
    }
}

impl Parts for Balls {
    #[inline(always)]
    fn each_part<'a>(&'a mut self, visit: &mut dyn FnMut(Payload, &'a mut [u8])) {
        if let Ok(states) = &mut self.states {
            let words = bytes::of_integers(states.as_flattened_mut());
            visit(Payload::Plain(Plain::Short), words);
        }
    }

    #[inline(always)]
    fn each_label(&self, visit: &mut dyn FnMut(Label<'_>)) {
        let hash = self.roots.0.iter().map(|&flag| flag.into()).fold(1, mix);
        visit(Label::Type([hash, 0], &self.roots));
        visit(Label::Shape(&self.len));
        if let Err(fault) = &self.states {
            visit(Label::Fault(fault));
        }
    }
}

/// One rank's side of a call whose first message has `SIZE` bytes.
pub struct PiecesCall<const SIZE: usize> {
    opening: Opening<SIZE>,
    balls: Balls,
}

impl<const SIZE: usize> PiecesCall<SIZE> {
    /// A call for `len` results, with `roots` as for [`PieceList::results`].
    #[inline(always)]
    pub fn new(
        transport: &impl Transport,
        list: &PieceList<'_>,
        len: usize,
        roots: &[bool],
    ) -> Self {
        let needed = roots.iter().rposition(|&it| it).map_or(0, |at| at + 1);
        let states = list.balls(len).map(|balls| {
            let states = balls.iter().map(|&ball| Short::new(ball, 0).into());
            states.collect()
        });
        let mut call = Self {
            opening: Opening::new(),
            balls: Balls {
                roots: Roots(roots[..needed].into()),
                len: [len],
                states,
            },
        };
        (call.opening).fill(transport, &Arguments::new(Method::Pieces), &mut call.balls);
        call
    }

    /// The number of results.
    #[must_use]
    pub fn results(&self) -> usize {
        self.balls.len[0]
    }

    /// What must be all-reduced before [`finish`](Self::finish).
    #[inline(always)]
    pub fn message(&mut self) -> Message<'_> {
        self.opening.message()
    }

    /// Writes the results, of which there must be as many as the call was made for.
    ///
    /// # Errors
    /// The same on every rank, with nothing written, if they disagree on the number of results or
    /// on the roots, or if [`PieceList::results`] would fail on any.
    #[inline(always)]
    pub fn finish<T: Transport>(
        &mut self,
        transport: &T,
        list: &PieceList<'_>,
        results: &mut [f64],
    ) -> Result<(), T::Error> {
        let (arguments, balls) = (Arguments::new(Method::Pieces), &mut self.balls);
        match self.opening.outcome(transport, &arguments, balls)? {
            Some(merged) => envelope::unpack(merged, balls),
            None => all_reduce_agreed(transport, balls)?,
        }
        let (states, ranks) = (balls.states.iter().flatten(), transport.ranks());
        let merged = states.map(|&state| Short::from(state).ball(ranks));
        // Every rank has the same balls, so all agree on which results are left.
        settle(merged, &balls.roots.0, results, |left| {
            let mut totals = or_refuse(transport, list.totals(left))?;
            agree(transport, "reading pieces again")?;
            for some in totals.chunks_mut(totals::OUTPUTS_AT_ONCE) {
                add_totals(transport, 1, some)?;
            }
            Ok(totals)
        })
    }
}

/// [`PieceList::results`] of the pieces of every rank, in the default floating-point mode.
///
/// # Errors
/// As for [`PiecesCall::finish`].
pub fn reduce_pieces<T: Transport>(
    transport: &T,
    list: &PieceList<'_>,
    roots: &[bool],
    results: &mut [f64],
) -> Result<(), T::Error> {
    let mut call = PiecesCall::<OPENING>::new(transport, list, results.len(), roots);
    transport.all_reduce(&mut call.message())?;
    call.finish(transport, list, results)
}
