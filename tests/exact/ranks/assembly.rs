//! Assembly between neighbours.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::sync::{Barrier, Condvar, Mutex};

use reproblas::exact::__engine::{Components, Threads};
use reproblas::protocol::assembly::{Assembly, Neighbours, Part};

use super::transport::{Failure, Mock, on_threads};
use super::{RANK_COUNTS, deal};
use crate::assembly::{Mesh, raw};
use crate::properties::seeds;
use crate::support::{Random, Word};

/// The messages from one rank to another that have not been read.
type Boxes = HashMap<(i32, i32), VecDeque<Vec<u64>>>;

/// What the ranks share.
struct Post {
    boxes: Mutex<Boxes>,
    news: Condvar,
    receivers: Mutex<Vec<Vec<i32>>>,
    barrier: Barrier,
}

struct Mailbox<'a> {
    post: &'a Post,
    rank: i32,
    /// The sender and the length of each message so far.
    received: RefCell<Vec<(i32, usize)>>,
}

impl Neighbours for Mailbox<'_> {
    fn senders(&self, receivers: &[i32]) -> Vec<i32> {
        self.post.receivers.lock().unwrap()[self.rank as usize] = receivers.to_vec();
        self.post.barrier.wait();
        let all = self.post.receivers.lock().unwrap().clone();
        self.post.barrier.wait();
        let ranks = (0..).zip(all).filter(|(_, list)| list.contains(&self.rank));
        ranks.map(|(rank, _)| rank).collect()
    }

    fn exchange(
        &self,
        parcels: &[(i32, &[u64])],
        senders: &[i32],
        deliver: &mut dyn FnMut(usize, &[u64]),
    ) {
        let Post { boxes, news, .. } = self.post;
        for &(rank, words) in parcels {
            let mut boxes = boxes.lock().unwrap();
            (boxes.entry((self.rank, rank)).or_default()).push_back(words.to_vec());
        }
        news.notify_all();
        for (position, &rank) in senders.iter().enumerate().rev() {
            let key = (rank, self.rank);
            let is_empty = |boxes: &mut Boxes| boxes.entry(key).or_default().is_empty();
            let mut boxes = news.wait_while(boxes.lock().unwrap(), is_empty).unwrap();
            let words = boxes.entry(key).or_default().pop_front().unwrap();
            drop(boxes);
            self.received.borrow_mut().push((rank, words.len()));
            deliver(position, &words);
        }
    }

    fn end_job(&self, reason: &str) -> ! {
        panic!("{reason}")
    }
}

/// What `body` gives on each rank. Every message must have been read.
fn on_ranks<T: Send>(ranks: usize, body: impl Fn(&Mock, &Mailbox) -> T + Sync) -> Vec<T> {
    let post = &Post {
        boxes: Mutex::default(),
        news: Condvar::new(),
        receivers: Mutex::new(vec![Vec::new(); ranks]),
        barrier: Barrier::new(ranks),
    };
    let results = on_threads(ranks, |mock| {
        let (rank, received) = (mock.rank as i32, RefCell::default());
        body(
            mock,
            &Mailbox {
                post,
                rank,
                received,
            },
        )
    });
    assert!(post.boxes.lock().unwrap().values().all(VecDeque::is_empty));
    results
}

fn sum<R: Word>(plan: &mut Assembly, mailbox: &Mailbox, count: usize, terms: &[R]) -> Vec<R> {
    let mut sums = vec![R::of(7.0); plan.shape().nodes * count];
    let components = Components::interleaved(plan.shape(), count, terms, &mut sums);
    plan.sum(mailbox, components, Threads::One);
    sums
}

fn sweep<R: Word>() {
    for seed in seeds(30) {
        let random = &mut Random(seed);
        let (mesh, ranks) = (Mesh::<R>::new(random), random.pick(&RANK_COUNTS));
        let (count, step) = (
            mesh.components,
            random.pick(&[1, 100, 0x9e37_79b9_7f4a_7c15]),
        );
        let parts = Vec::from_iter(deal(random, mesh.targets.len(), ranks).into_iter().map(
            |hand| {
                // Some ghosts have no terms here.
                let mut nodes = Vec::from_iter((0..mesh.nodes).filter(|_| random.below(4) == 0));
                nodes.extend(hand.iter().map(|&term| mesh.targets[term]));
                nodes.sort_unstable();
                nodes.dedup();
                random.shuffle(&mut nodes);
                (hand, nodes)
            },
        ));
        let results = on_ranks(ranks, |mock, mailbox| {
            let (hand, nodes) = &parts[mock.rank];
            let ids = Vec::from_iter(nodes.iter().map(|&node| (node as u64).wrapping_mul(step)));
            let target = |&term: &usize| nodes.iter().position(|&n| n == mesh.targets[term]);
            let part = Part::new(&ids, &Vec::from_iter(hand.iter().filter_map(target)), 0);
            let mut plan = Assembly::new(mock, mailbox, || 1, part).unwrap();
            let row = |&term: &usize| &mesh.terms[term * count..][..count];
            let terms = Vec::from_iter(hand.iter().flat_map(row).copied());
            // A plan keeps nothing of an earlier call.
            sum(&mut plan, mailbox, 7, &vec![1f32; 7 * hand.len()]);
            raw(&sum(&mut plan, mailbox, count, &terms))
        });
        for ((_, nodes), sums) in parts.iter().zip(results) {
            let row = |&node: &usize| &mesh.sums[node * count..][..count];
            let expected = Vec::from_iter(nodes.iter().flat_map(row).copied());
            assert_eq!(sums, expected, "seed {seed}");
        }
    }
}

#[test]
fn sums_depend_on_neither_the_partition_nor_the_numbering() {
    sweep::<f64>();
    sweep::<f32>();
}

#[test]
fn no_rank_gets_all_the_ids_and_a_call_is_between_neighbours_only() {
    const LINKS: usize = 8000;
    for (ranks, step) in [(3, 1), (12, 1), (12, 12 << 8), (12, 1 << 40)] {
        let results = on_ranks(ranks, |mock, mailbox| {
            // A chain, cut into pieces that share their ends.
            let ids = Vec::from_iter((0..=LINKS).map(|i| (mock.rank * LINKS + i) as u64 * step));
            let targets = Vec::from_iter((0..LINKS).flat_map(|i| [i, i + 1]));
            let mut plan =
                Assembly::new(mock, mailbox, || 1, Part::new(&ids, &targets, 0)).unwrap();
            let words: usize = mailbox.received.take().iter().map(|it| it.1).sum();
            mock.sent.take();
            let sums = sum(&mut plan, mailbox, 1, &vec![0.5; targets.len()]);
            let ends = [sums[0], sums[1], sums[LINKS]];
            (words, mock.sent.take(), mailbox.received.take(), ends)
        });
        for (rank, (words, collectives, received, ends)) in (0..).zip(results) {
            // A rank's fair share is two words for each of its nodes.
            assert!(words < 4 * LINKS, "{words} words on {ranks} ranks");
            assert!(collectives.is_empty());
            let sides =
                [rank + 1, rank - 1].map(|side| (0..ranks as i32).contains(&side).then_some(side));
            assert_eq!(
                received,
                Vec::from_iter(sides.iter().flatten().map(|&side| (side, 4)))
            );
            let [right, left] = sides.map(|side| side.map_or(0.5, |_| 1.0));
            assert_eq!(ends, [left, 1.0, right]);
        }
    }
}

#[test]
fn a_bad_part_gives_every_rank_the_same_error() {
    let cases: [(&[i64], &[i32], &str); 3] = [
        (&[5, 9, 5], &[0], "nodes 0 and 2 both have the id 5"),
        (&[5, -1], &[0], "node 1 has the negative id -1"),
        (
            &[5, 9],
            &[0, 2],
            "term 1 has the target 2, but there are 2 nodes, numbered from 0",
        ),
    ];
    for (ids, targets, message) in cases {
        let errors = on_ranks(3, |mock, mailbox| {
            let part = match mock.rank {
                1 => Part::new(ids, targets, 0),
                _ => Part::new(&[5], &[0], 0),
            };
            Assembly::new(mock, mailbox, || 1, part).err()
        });
        let expected = Some(Failure::Protocol(format!("on rank 1: {message}")));
        assert!(errors.iter().all(|error| *error == expected), "{errors:?}");
    }
}
