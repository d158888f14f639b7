//! Additions that either happen whole or, if a binding runs out of memory, not at all.
//!
//! Any total may need to widen, and another thread may take the memory at any moment. An addition
//! can't be taken back, since an Inf or a NaN stays. So where memory can be refused, the entries
//! are saved first, and putting them back needs none.

use alloc::alloc::handle_alloc_error;
use alloc::vec::Vec;
use core::alloc::Layout;
use core::ops::Range;

use super::Table;
use crate::exact::request::MAX_TOTALS;
use crate::exact::total::Total;
use crate::memory;

/// Visits the entries that a change may touch, some perhaps more than once.
type Touched<'a> = &'a dyn Fn(&mut dyn FnMut(Range<usize>));

enum Saved {
    Whole(Table),
    Entries(Vec<(usize, [Option<Total>; MAX_TOTALS], Option<u64>)>),
}

impl Table {
    /// Lets `change` add to the `touched` entries, or to any, after making the table `complex`.
    pub(crate) fn transact(
        &mut self,
        complex: bool,
        touched: Option<Touched<'_>>,
        change: &dyn Fn(&mut Self),
    ) {
        let was_complex = self.is_complex;
        let saved = memory::can_be_refused().then(|| self.save(touched));
        let mut has_begun = false;
        let outcome = memory::attempt(|| {
            if complex {
                self.set_complex(true);
            }
            has_begun = true;
            change(self);
        });
        if outcome.is_err() {
            match saved {
                Some(saved) => self.restore(saved),
                None if has_begun => handle_alloc_error(Layout::new::<Total>()),
                None => {}
            }
            self.set_complex(was_complex);
            memory::give_up::<Total>(1);
        }
    }

    fn save(&self, touched: Option<Touched<'_>>) -> Saved {
        let Some(touched) = touched else {
            return Saved::Whole(self.copy(None).expect("nothing stops it"));
        };
        let mut entries = Vec::new();
        touched(&mut |range| {
            memory::reserve(&mut entries, range.len());
            entries.extend(range.map(|index| {
                memory::check();
                let totals = self.sums.each_ref().map(|all| all.get(index).cloned());
                (index, totals, self.counts.get(index).copied())
            }));
        });
        Saved::Entries(entries)
    }

    fn restore(&mut self, saved: Saved) {
        match saved {
            Saved::Whole(table) => *self = table,
            Saved::Entries(entries) => {
                for (index, totals, count) in entries {
                    for (all, total) in self.sums.iter_mut().zip(totals) {
                        total.into_iter().for_each(|total| all[index] = total);
                    }
                    count
                        .into_iter()
                        .for_each(|count| self.counts[index] = count);
                }
            }
        }
    }
}
