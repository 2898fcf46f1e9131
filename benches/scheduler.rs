//! Counts the shared-memory operations and system calls of a launch as threads grow.
//!
//! Each number of threads runs in a process of its own, which takes every thread to have a core. The
//! counts are those of the scheduler's protocol, so they hold on a machine with fewer. Times would not.

use std::process::Command as Process;

use heddle_kernels::host::Result;
use heddle_runtime::compiler::Annotations;
use heddle_runtime::compiler::front::Source;
use heddle_runtime::tally::{self, Operation};
use heddle_runtime::{
    Argument, Buffer, Command, Context, Grid, Program, Queue, QueueOptions, Settings, device,
};

const THREADS: [usize; 7] = [2, 4, 8, 16, 32, 64, 128];
const WARM_UP: u32 = 5;
const LAUNCHES: u32 = 20;
const GROUP_SIZE: u64 = 64;
/// Each title, with the operations that it sums and how often each counts.
const COLUMNS: [(&str, &[(Operation, u64)]); 8] = [
    ("members", &[(Operation::Member, 1)]),
    ("graph lock", &[(Operation::GraphLock, 1)]),
    ("job writes", &[(Operation::JobWrite, 1)]),
    ("slot locks", &[(Operation::SlotLock, 1)]),
    ("own claims", &[(Operation::OwnClaim, 1)]),
    ("steals", &[(Operation::Steal, 1)]),
    ("wake, sleep", &[(Operation::Wake, 1), (Operation::Sleep, 1), (Operation::Affinity, 3)]),
    ("yields", &[(Operation::Yield, 1)]),
];

const SOURCE: &str = "kernel void k(global uint *a, uint steps) {
    uint x = a[get_global_id(0)];
    for (uint i = 0; i < steps; i++) x = x * x + i;
    a[get_global_id(0)] = x;
}";

struct Workload {
    title: &'static str,
    /// Its work-items, for a number of threads.
    items: fn(u64) -> u64,
    steps: u32,
}

const WORKLOADS: [Workload; 3] = [
    Workload { title: "One work-item", items: |_| 1, steps: 1 },
    Workload { title: "65,536 work-items with little to do", items: |_| 1 << 16, steps: 1 },
    // Long enough for every thread to get a turn on two cores.
    Workload {
        title: "Milliseconds for each thread",
        items: |threads| threads << 12,
        steps: 100_000,
    },
];

fn main() -> Result<()> {
    if let Some(index) = std::env::args().nth(1).and_then(|text| text.parse::<usize>().ok()) {
        return count(&WORKLOADS[index]);
    }
    for (index, workload) in WORKLOADS.iter().enumerate() {
        let titles: String = COLUMNS.iter().map(|(title, _)| format!("{title:>13}")).collect();
        println!("\n{}, for each launch:\nthreads{titles}", workload.title);
        for threads in THREADS {
            let mut child = Process::new(std::env::current_exe()?);
            child.arg(index.to_string()).env("HEDDLE_THREADS", threads.to_string());
            if !child.status()?.success() {
                return Err(format!("the run with {threads} threads failed").into());
            }
        }
    }
    Ok(())
}

/// Prints one row.
fn count(workload: &Workload) -> Result<()> {
    let context = Context::new(Settings { tune: false, ..Settings::default() });
    let queue = Queue::new(&context, QueueOptions::default());
    let source = Source { name: "k.cl", bytes: SOURCE.as_bytes() };
    let program = Program::build(source.into(), "", Annotations::Drop)?;
    let kernel = program.kernel("k").ok_or("there is no kernel")?;
    let items = (workload.items)(device::threads() as u64);
    let (grid, buffer) =
        (Grid::new(&[items], Some(&[GROUP_SIZE.min(items)])), Buffer::new(4 * items as usize)?);

    let mut totals = [0; COLUMNS.len()];
    for launch in 0..WARM_UP + LAUNCHES {
        let steps = Argument::Bytes(workload.steps.to_ne_bytes().into());
        let arguments = vec![Argument::Buffer(buffer.clone()), steps];
        queue.enqueue(Command::launch(&queue, &kernel, &grid, arguments)?, &[])?;
        queue.finish().map_err(heddle_runtime::Error::from)?;
        for (total, (_, operations)) in totals.iter_mut().zip(COLUMNS) {
            let count: u64 =
                operations.iter().map(|&(kind, times)| times * tally::take(kind)).sum();
            *total += if launch < WARM_UP { 0 } else { count };
        }
    }
    let cells: String =
        totals.iter().map(|&it| format!("{:13.1}", it as f64 / f64::from(LAUNCHES))).collect();
    println!("{:7}{cells}", device::threads());
    Ok(())
}
