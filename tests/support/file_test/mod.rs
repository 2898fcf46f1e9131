//! Turns the `// RUN:` lines of a kernel file into a job, as `docs/internals/testing.md` describes.

mod arguments;
mod data;
mod images;

use std::collections::BTreeMap;
use std::ops::Range;

use arguments::{Arguments, Compared};
use heddle_compiler::Annotations;
use heddle_compiler::front::Source;
use heddle_compiler::ir::Kernel;
use heddle_kernels::host::Result;
use heddle_kernels::host::cl::{Context, NdRange};
use heddle_kernels::host::job::{BufferId, Job, Launch, Outputs};
use heddle_runtime::Program;

pub struct FileTest {
    pub job: Job,
    pub program: Program,
    /// One for each of the job's launches.
    runs: Vec<Run>,
    /// How often [`Self::check`] goes through the runs.
    rounds: usize,
}

struct Run {
    /// The indices of its buffers, which no other run uses.
    buffers: Range<usize>,
    compared: Vec<Compared>,
    tolerance: f64,
    repeat: usize,
}

/// The rest of each comment line that starts with `prefix`.
pub fn directives<'a>(source: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let comments = source.lines().filter_map(|line| line.trim_start().strip_prefix("//"));
    comments.filter_map(move |comment| Some(comment.trim_start().strip_prefix(prefix)?.trim()))
}

/// A number of times, which is 1 if it is not given. With 0, a test would compare nothing.
fn times(text: Option<&str>) -> Result<usize> {
    Ok(text.unwrap_or("1").parse::<std::num::NonZeroUsize>()?.get())
}

impl FileTest {
    pub fn parse(source: &str) -> Result<Self> {
        let options = directives(source, "OPTIONS:").collect::<Vec<_>>().join(" ");
        let program = Program::build(
            Source { name: "<test>", bytes: source.as_bytes() }.into(),
            &options,
            Annotations::Drop,
        )?;
        let mut test = Self {
            job: Job { options, ..Job::new(source) },
            program,
            runs: Vec::new(),
            rounds: times(directives(source, "ROUNDS:").next())?,
        };
        let memories: Vec<&str> = directives(source, "MEMORY:").collect();
        for line in directives(source, "RUN:") {
            test.add_run(line, &memories).map_err(|error| format!("in `RUN: {line}`: {error}"))?;
        }
        if test.job.launches.is_empty() {
            return Err("there is no `// RUN:` line".into());
        }
        Ok(test)
    }

    fn add_run(&mut self, line: &str, memories: &[&str]) -> Result<()> {
        let words = line.split(", ").next().unwrap_or_default().split_whitespace();
        let pairs = words.map(|word| word.split_once('=').ok_or(format!("`{word}` has no `=`")));
        let mut keys = pairs.collect::<std::result::Result<BTreeMap<_, _>, _>>()?;
        let kernel = match keys.remove("kernel") {
            Some(name) => self.program.kernel(name),
            None => self.program.kernels().last(),
        };
        let kernel: Kernel = kernel.ok_or("there is no such kernel")?.info().clone();
        let mut sizes = |key| -> Result<Vec<usize>> {
            let sizes = keys.remove(key).into_iter().flat_map(|text| text.split('x'));
            sizes.map(|size| Ok(size.parse()?)).collect()
        };
        let range =
            NdRange { global: sizes("global")?, local: sizes("local")?, offset: sizes("offset")? };
        let tolerance = keys.remove("tolerance").map_or(Ok(0.0), str::parse)?;
        let repeat = times(keys.remove("repeat"))?;

        let first_buffer = self.job.buffers.len();
        let mut arguments = Arguments::new(&mut self.job, memories);
        let mut args = Vec::new();
        for param in &kernel.params {
            args.push(arguments.make(param, keys.remove(&*param.name))?);
        }
        if let Some(key) = keys.keys().next() {
            return Err(format!("`{key}` is no parameter").into());
        }
        let compared = arguments.compared;
        let buffers = first_buffer..self.job.buffers.len();
        self.runs.push(Run { buffers, compared, tolerance, repeat });
        self.job.launches.push(Launch { kernel: kernel.name, range, args });
        Ok(())
    }

    /// Runs it on `context`, with all its rounds and repeats, and after each launch compares the
    /// buffers with `reference`.
    pub fn check(&self, context: &Context, reference: &Outputs) -> Result<()> {
        let mut loaded = self.job.load(context)?;
        loaded.build("")?;
        for round in 0..self.rounds {
            for (index, run) in self.runs.iter().enumerate() {
                for earlier in round * run.repeat..(round + 1) * run.repeat {
                    if earlier > 0 {
                        run.buffers.clone().try_for_each(|id| loaded.restore(BufferId(id)))?;
                    }
                    loaded.run_one(index)?;
                    for Compared { name, id, number } in &run.compared {
                        let (got, want) = (loaded.output(*id)?, reference.bytes(*id));
                        if let Err(difference) = number.compare(&got, want, run.tolerance) {
                            let launch = launch_name(index, earlier);
                            return Err(format!("{launch}: `{name}` {difference}").into());
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

fn launch_name(run: usize, earlier: usize) -> String {
    match earlier {
        0 => format!("RUN {}", run + 1),
        _ => format!("RUN {}, launch {}", run + 1, earlier + 1),
    }
}
