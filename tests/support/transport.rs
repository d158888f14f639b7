//! A transport whose ranks are threads, with no MPI.

use std::cell::RefCell;
use std::sync::{Barrier, Mutex};
use std::thread;

use reproblas::protocol::{AllToAll, Error, Item, Message, Transport};

type Posted = Option<(Item, Vec<u8>)>;

struct Group {
    posted: Mutex<Vec<Posted>>,
    parcels: Mutex<Vec<Vec<Vec<u8>>>>,
    barrier: Barrier,
}

pub struct Mock<'a> {
    group: &'a Group,
    pub rank: usize,
    pub ranks: usize,
    /// The bytes of each collective so far.
    pub sent: RefCell<Vec<usize>>,
}

/// A transport's error type need not be the protocol's.
#[derive(Debug, PartialEq)]
pub enum Failure {
    Protocol(String),
    Unmatched,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Protocol(error.to_string())
    }
}

impl Transport for Mock<'_> {
    type Error = Failure;

    fn rank(&self) -> i32 {
        self.rank as i32
    }

    fn ranks(&self) -> usize {
        self.ranks
    }

    /// Each rank merges in an order of its own, and cuts the array in two if it can.
    fn all_reduce(&self, message: &mut Message) -> Result<(), Failure> {
        let (item, len) = (message.item, message.send.len());
        self.sent.borrow_mut().push(len);
        self.group.posted.lock().unwrap()[self.rank] = Some((item, message.send.to_vec()));
        self.group.barrier.wait();
        let mut all: Vec<_> = self
            .group
            .posted
            .lock()
            .unwrap()
            .iter()
            .flatten()
            .cloned()
            .collect();
        self.group.barrier.wait();
        // This is where MPI would hang, or corrupt memory.
        if len == 0 || len % item.size() != 0 || all.iter().any(|m| (m.0, m.1.len()) != (item, len))
        {
            return Err(Failure::Unmatched);
        }
        all.rotate_left(self.rank);
        message.receive.copy_from_slice(&all[0].1);
        let cut = len / item.size() / 2 * item.size();
        for (_, bytes) in &all[1..] {
            let mut buffer = vec![0; len + 8];
            let start = buffer.as_ptr().align_offset(8);
            let aligned = &mut buffer[start..][..len];
            aligned.copy_from_slice(bytes);
            item.merge(&mut message.receive[..cut], &aligned[..cut]);
            item.merge(&mut message.receive[cut..], &aligned[cut..]);
        }
        Ok(())
    }
}

impl AllToAll for Mock<'_> {
    fn all_to_all(&self, parcels: &[Vec<u8>]) -> Result<Vec<u8>, Failure> {
        self.sent
            .borrow_mut()
            .push(parcels.iter().map(Vec::len).sum());
        self.group.parcels.lock().unwrap()[self.rank] = parcels.to_vec();
        self.group.barrier.wait();
        let all = self.group.parcels.lock().unwrap();
        let arrived = all
            .iter()
            .flat_map(|from| from[self.rank].clone())
            .collect();
        drop(all);
        self.group.barrier.wait();
        Ok(arrived)
    }
}

/// What `body` gives on each rank. It asserts nothing itself, as the others would wait for ever.
pub fn on_threads<T: Send>(ranks: usize, body: impl Fn(&Mock) -> T + Sync) -> Vec<T> {
    let group = &Group {
        posted: Mutex::new(vec![None; ranks]),
        parcels: Mutex::new(vec![Vec::new(); ranks]),
        barrier: Barrier::new(ranks),
    };
    let body = &body;
    thread::scope(|scope| {
        let start = |rank| {
            let sent = RefCell::default();
            scope.spawn(move || {
                body(&Mock {
                    group,
                    rank,
                    ranks,
                    sent,
                })
            })
        };
        let threads: Vec<_> = (0..ranks).map(start).collect();
        threads.into_iter().map(|t| t.join().unwrap()).collect()
    })
}
