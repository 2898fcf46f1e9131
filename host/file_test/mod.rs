//! Turns the `// RUN:` lines of a kernel file into a job, as `docs/testing.md` describes.

use std::collections::BTreeMap;

use heddle_compiler::Program;
use heddle_compiler::front::Source;
use heddle_compiler::ir::{Kernel, Param, ParamKind, Space};

use crate::cl::{Context, NdRange};
use crate::job::{Arg, BufferId, Job, Launch, Outputs};
use crate::{Number, Result, Rng};

const DEFAULT_ELEMENTS: usize = 4096;
const DEFAULT_LOCAL_BYTES: usize = 4096;

pub struct FileTest {
    pub job: Job,
    pub program: Program,
    /// One for each of the job's buffers.
    buffers: Vec<Compared>,
}

struct Compared {
    name: String,
    number: Number,
    tolerance: f64,
}

/// The rest of each comment line that starts with `prefix`.
pub fn directives<'a>(source: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let comments = source.lines().filter_map(|line| line.trim_start().strip_prefix("//"));
    comments.filter_map(move |comment| Some(comment.trim_start().strip_prefix(prefix)?.trim()))
}

impl FileTest {
    pub fn parse(source: &str) -> Result<Self> {
        let options = directives(source, "OPTIONS:").collect::<Vec<_>>().join(" ");
        let program =
            Program::build(Source { name: "<test>", bytes: source.as_bytes() }, &options)?;
        let mut test =
            Self { job: Job { options, ..Job::new(source) }, program, buffers: Vec::new() };
        for line in directives(source, "RUN:") {
            test.add_run(line).map_err(|error| format!("in `RUN: {line}`: {error}"))?;
        }
        if test.job.launches.is_empty() {
            return Err("there is no `// RUN:` line".into());
        }
        Ok(test)
    }

    fn add_run(&mut self, line: &str) -> Result<()> {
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
        let mut args: Vec<Arg> = Vec::new();
        for param in &kernel.params {
            let text = keys.remove(&*param.name);
            let arg = match text.and_then(|text| text.strip_prefix('@')) {
                Some(other) => {
                    let index = kernel.params.iter().position(|param| param.name == other);
                    args.get(index.unwrap_or(usize::MAX))
                        .ok_or("`@` names an earlier buffer")?
                        .clone()
                }
                None => self.argument(param, text, tolerance)?,
            };
            args.push(arg);
        }
        if let Some(key) = keys.keys().next() {
            return Err(format!("`{key}` is no parameter").into());
        }
        self.job.launches.push(Launch { kernel: kernel.name, range, args });
        Ok(())
    }

    fn argument(&mut self, param: &Param, text: Option<&str>, tolerance: f64) -> Result<Arg> {
        let type_name = param.type_name.trim_end_matches('*').trim_end();
        let (number, components) = Number::parse_type(type_name).unwrap_or((Number::Signed(4), 1));
        let mut rng = Rng::named(&param.name);
        match param.kind {
            ParamKind::Pointer(Space::Local) => {
                Ok(Arg::Local(text.map_or(Ok(DEFAULT_LOCAL_BYTES), str::parse)?))
            }
            ParamKind::Pointer(_) => {
                let text = text.unwrap_or_default();
                let (elements, values) =
                    match text.strip_prefix('[').and_then(|it| it.split_once(']')) {
                        Some((elements, values)) => (elements.parse()?, values),
                        None => (DEFAULT_ELEMENTS, text),
                    };
                let bytes = elements * components.next_power_of_two() * number.bytes();
                let name = format!("RUN {}: `{}`", self.job.launches.len() + 1, param.name);
                self.buffers.push(Compared { name, number, tolerance });
                Ok(self.job.in_out(&fill(number, bytes, values, &mut rng)?).into())
            }
            ParamKind::Scalar { size } => {
                let text = text.ok_or(format!("`{}` needs a value", param.name))?;
                let known = number.bytes() == size as usize;
                let number = if known { number } else { Number::Signed(size as usize) };
                Ok(Arg::Bytes(fill(number, size as usize, text, &mut rng)?))
            }
            ParamKind::Aggregate { size, .. } => {
                Ok(Arg::Bytes(fill(number, size as usize, text.unwrap_or_default(), &mut rng)?))
            }
            ParamKind::Image(..) => {
                let (width, height) =
                    text.and_then(|it| it.split_once('x')).ok_or("an image needs WxH")?;
                let (width, height): (usize, usize) = (width.parse()?, height.parse()?);
                let number = Number::Unsigned(1);
                self.buffers.push(Compared { name: param.name.clone(), number, tolerance });
                let pixels = self.job.in_out(&fill(number, 4 * width * height, "bits", &mut rng)?);
                Ok(self.job.image(pixels, width).into())
            }
            ParamKind::Sampler => Err("declare samplers in the source".into()),
        }
    }

    /// Runs it on `context`, and compares every buffer with `reference`.
    pub fn check(&self, context: &Context, reference: &Outputs) -> Result<()> {
        let outputs = self.job.run(context)?;
        for (id, buffer) in (0..).map(BufferId).zip(&self.buffers) {
            let compared =
                buffer.number.compare(outputs.bytes(id), reference.bytes(id), buffer.tolerance);
            compared.map_err(|difference| format!("{} {difference}", buffer.name))?;
        }
        Ok(())
    }
}

/// So many bytes of the values that `text` describes.
fn fill(number: Number, bytes: usize, text: &str, rng: &mut Rng) -> Result<Vec<u8>> {
    let mut data = Vec::with_capacity(bytes + 8);
    let count = bytes.div_ceil(number.bytes());
    let range =
        if text.is_empty() { if number.is_float() { "-8..8" } else { "0..64" } } else { text };
    if let Some((low, high)) = range.split_once("..") {
        let (low, high): (i64, i64) = (low.parse()?, high.parse()?);
        for _ in 0..count {
            match number.is_float() {
                // Quarters keep short sums and products exact, fused or not.
                true => number.push_float(rng.range(4 * low..4 * high) as f64 / 4.0, &mut data),
                false => number.push_int(rng.range(low..high), &mut data),
            }
        }
    } else if text == "bits" {
        (0..bytes.div_ceil(8)).for_each(|_| data.extend(rng.bits().to_le_bytes()));
    } else if text == "index" {
        (0..count).for_each(|index| number.push_int(index as i64, &mut data));
    } else {
        text.split(',').try_for_each(|value| number.push_text(value, &mut data))?;
        data = data.repeat(bytes.div_ceil(data.len()));
    }
    data.truncate(bytes);
    Ok(data)
}
