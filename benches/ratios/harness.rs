//! Timing our code and its peers in turn, and printing the ratios as Markdown tables.

use std::fs::File;
use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

/// Each timing repeats a call for about this long.
const SLICE: Duration = Duration::from_micros(1500);
const ROUNDS: usize = 25;
/// Slow rows get fewer rounds, but at least three.
const ROW_TIME: Duration = Duration::from_millis(700);

/// Every time, in ns a unit, as tab-separated row, contender and time, for charts.
const RECORD: &str = concat!(
    env!("CARGO_TARGET_TMPDIR"),
    "/",
    env!("CARGO_CRATE_NAME"),
    ".tsv"
);

/// Something to time. It is given how often to repeat the call.
pub type Timed<'a> = Box<dyn FnMut(u32) + 'a>;

pub fn timed<'a, O>(mut call: impl FnMut() -> O + 'a) -> Timed<'a> {
    Box::new(move |repeats| {
        for _ in 0..repeats {
            black_box(call());
        }
    })
}

pub struct Bench {
    filters: Vec<String>,
    heading: Option<String>,
    record: File,
}

impl Bench {
    /// With filters, only rows whose label contains one of them run. A `$` marks a label's end.
    pub fn new(filters: Vec<String>) -> Self {
        let record = File::create(RECORD).expect(RECORD);
        Self {
            filters,
            heading: None,
            record,
        }
    }

    /// Starts a table, which is printed only if it gets a row.
    pub fn table(&mut self, title: &str, unit: &str, peers: &[&str]) {
        let columns: String = peers.iter().map(|peer| format!(" ÷ {peer} |")).collect();
        let rule = "--:|".repeat(1 + peers.len());
        self.heading = Some(format!(
            "\n### {title}\n\n| | ns {unit} |{columns}\n|---|{rule}"
        ));
    }

    pub fn wants(&self, label: &str) -> bool {
        let label = format!("{label}$");
        self.filters.is_empty() || self.filters.iter().any(|filter| label.contains(filter))
    }

    /// Whether rows whose labels begin so should be set up. Filters must name that beginning.
    pub fn wants_any(&self, prefix: &str) -> bool {
        self.filters.is_empty()
            || self
                .filters
                .iter()
                .any(|filter| filter.starts_with(prefix.trim_end()))
    }

    /// Prints our time for each of a call's `units`, and its ratio to each peer's time.
    pub fn row<'a>(
        &mut self,
        label: &str,
        units: usize,
        ours: Timed<'a>,
        peers: impl IntoIterator<Item = Option<Timed<'a>>>,
    ) {
        if !self.wants(label) {
            return;
        }
        let mut contenders: Vec<_> = [Some(ours)].into_iter().chain(peers).collect();
        let times = rounds(&mut contenders);
        if let Some(heading) = self.heading.take() {
            println!("{heading}");
        }
        let each = |times: &[f64]| median(times.iter().copied()) / units as f64;
        print!("| {label} | {:.3} |", each(&times[0]));
        for theirs in &times[1..] {
            // Round by round, since a shared machine's speed drifts.
            let ratios = times[0].iter().zip(theirs).map(|(a, b)| a / b);
            match theirs.is_empty() {
                true => print!(" |"),
                false => print!(" {:.2} |", median(ratios)),
            }
        }
        println!();
        for (column, times) in times.iter().enumerate() {
            if !times.is_empty() {
                writeln!(self.record, "{label}\t{column}\t{}", each(times)).expect(RECORD);
            }
        }
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// For each contender, the time of a call in each round, in ns.
fn rounds(contenders: &mut [Option<Timed<'_>>]) -> Vec<Vec<f64>> {
    let time = |call: &mut Timed<'_>, repeats| {
        let start = Instant::now();
        call(repeats);
        start.elapsed()
    };
    let mut repeats = vec![1; contenders.len()];
    for (call, repeats) in contenders.iter_mut().zip(&mut repeats) {
        // A first call may be slow, while its library is paged in.
        call.iter_mut().for_each(|call| call(1));
        while call
            .as_mut()
            .is_some_and(|call| time(call, *repeats) < SLICE / 2)
        {
            *repeats *= 2;
        }
    }
    let mut times = vec![Vec::new(); contenders.len()];
    let start = Instant::now();
    for round in 0..ROUNDS {
        if round >= 3 && start.elapsed() > ROW_TIME {
            break;
        }
        for ((call, &repeats), times) in contenders.iter_mut().zip(&repeats).zip(&mut times) {
            if let Some(call) = call {
                if repeats > 1 {
                    // A shared cache loses the data during slow contenders' turns, and takes a few
                    // passes to readmit it.
                    call(4);
                }
                times.push(time(call, repeats).as_secs_f64() * 1e9 / f64::from(repeats));
            }
        }
    }
    times
}
