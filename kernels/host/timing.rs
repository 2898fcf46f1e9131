//! Times workloads through the OpenCL API.

use std::time::{Duration, Instant, SystemTime};

use crate::Workload;
use crate::host::Result;
use crate::host::cl::{Arg, Context, NdRange};
use crate::host::job::Outputs;

const MIN_REPEATS: usize = 3;

pub struct Timing {
    /// The best time from the first enqueue to the end of the last kernel.
    pub run: Duration,
    /// From the start of the build to the end of the first run, less a median run, but no less
    /// than the build took.
    pub cold: Duration,
    pub outputs: Outputs,
}

fn timed<T>(action: impl FnOnce() -> crate::host::cl::Result<T>) -> Result<Duration> {
    let start = Instant::now();
    action()?;
    Ok(start.elapsed())
}

/// Repeats it for about `budget`, and checks the first run and the last, since a driver may
/// swap in other code once a kernel is hot.
pub fn measure(workload: &Workload, context: &Context, budget: Duration) -> Result<Timing> {
    let mut loaded = workload.job.load(context)?;
    let unique = format!("_{:x}", SystemTime::UNIX_EPOCH.elapsed()?.as_nanos());
    let build = timed(|| loaded.build(&unique))?;
    let first = timed(|| loaded.run())?;
    workload.check(&loaded.outputs()?)?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < MIN_REPEATS || start.elapsed() < budget {
        loaded.reset()?;
        times.push(timed(|| loaded.run())?);
    }
    let outputs = loaded.outputs()?;
    workload.check(&outputs)?;
    times.sort_unstable();
    let cold = build + first.saturating_sub(times[times.len() / 2]);
    Ok(Timing { run: times[0], cold, outputs })
}

/// The median time to launch one work-item and wait for it. This also starts the driver's compiler.
pub fn launch_latency(context: &Context) -> Result<Duration> {
    let mut kernel =
        context.build("kernel void touch(global int *p) { *p = 1; }", "")?.kernel("touch")?;
    let (buffer, range) = (context.buffer(&[0])?, NdRange::new(&[1], &[]));
    let mut round_trip = || {
        context.enqueue(&mut kernel, &range, &[Arg::Memory(&buffer)])?;
        context.finish()
    };
    let mut times = (0..1001).map(|_| timed(&mut round_trip)).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[times.len() / 2])
}

pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logs: Vec<f64> = values.into_iter().map(f64::ln).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}
