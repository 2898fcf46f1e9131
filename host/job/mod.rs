//! A program with its data and launches, described apart from any driver.

use std::collections::BTreeMap;

use bytemuck::Pod;

use crate::cl::{self, Context, NdRange};

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub source: String,
    /// Built in place of the source.
    pub il: Option<Vec<u8>>,
    pub options: String,
    pub buffers: Vec<Buffer>,
    pub launches: Vec<Launch>,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub initial: Vec<u8>,
    /// Makes it an image of RGBA bytes.
    pub image_width: Option<usize>,
    /// Whether kernels may write it.
    pub written: bool,
}

/// An index into [`Job::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferId(pub usize);

#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: String,
    pub range: NdRange,
    pub args: Vec<Arg>,
}

#[derive(Clone, Debug)]
pub enum Arg {
    Buffer(BufferId),
    /// So many bytes of local memory.
    Local(usize),
    Bytes(Vec<u8>),
}

impl From<BufferId> for Arg {
    fn from(id: BufferId) -> Self {
        Self::Buffer(id)
    }
}

/// A size or an index, as an `int`.
impl From<usize> for Arg {
    fn from(value: usize) -> Self {
        Self::Bytes(i32::try_from(value).expect("it fits an int").to_le_bytes().into())
    }
}

impl From<f32> for Arg {
    fn from(value: f32) -> Self {
        Self::Bytes(value.to_le_bytes().into())
    }
}

impl From<f64> for Arg {
    fn from(value: f64) -> Self {
        Self::Bytes(value.to_le_bytes().into())
    }
}

/// The contents of each buffer that kernels may write.
pub struct Outputs(Vec<Vec<u8>>);

impl Outputs {
    pub fn bytes(&self, id: BufferId) -> &[u8] {
        &self.0[id.0]
    }

    pub fn get<T: Pod>(&self, id: BufferId) -> Vec<T> {
        bytemuck::pod_collect_to_vec(self.bytes(id))
    }
}

impl Job {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), ..Self::default() }
    }

    fn add<T: Pod>(&mut self, data: &[T], written: bool) -> BufferId {
        let initial = bytemuck::cast_slice(data).to_vec();
        self.buffers.push(Buffer { initial, image_width: None, written });
        BufferId(self.buffers.len() - 1)
    }

    pub fn input<T: Pod>(&mut self, data: &[T]) -> BufferId {
        self.add(data, false)
    }

    pub fn in_out<T: Pod>(&mut self, data: &[T]) -> BufferId {
        self.add(data, true)
    }

    /// A buffer that starts with every bit set: NaN, -1 or the largest unsigned value.
    pub fn output<T: Pod>(&mut self, len: usize) -> BufferId {
        self.add(&vec![0xff_u8; len * size_of::<T>()], true)
    }

    /// Turns a buffer into an image of RGBA bytes.
    pub fn image(&mut self, id: BufferId, width: usize) -> BufferId {
        self.buffers[id.0].image_width = Some(width);
        id
    }

    /// An empty `local` leaves the choice to the driver.
    pub fn launch(&mut self, kernel: &str, global: &[usize], local: &[usize], args: Vec<Arg>) {
        let range = NdRange::new(global, local);
        self.launches.push(Launch { kernel: kernel.to_owned(), range, args });
    }

    /// Creates the buffers.
    pub fn load<'a>(&'a self, context: &'a Context) -> cl::Result<Loaded<'a>> {
        let memory = self.buffers.iter().map(|buffer| match buffer.image_width {
            Some(width) => context.image(width, bytemuck::cast_slice(&buffer.initial)),
            None => context.buffer(&buffer.initial),
        });
        let memory = memory.collect::<cl::Result<_>>()?;
        Ok(Loaded { job: self, context, memory, kernels: BTreeMap::new() })
    }

    /// Builds it and runs it once.
    pub fn run(&self, context: &Context) -> cl::Result<Outputs> {
        let mut loaded = self.load(context)?;
        loaded.build("")?;
        loaded.run()?;
        loaded.outputs()
    }
}

/// A job on one context.
pub struct Loaded<'a> {
    job: &'a Job,
    context: &'a Context,
    memory: Vec<cl::Memory>,
    kernels: BTreeMap<&'a str, cl::Kernel>,
}

impl Loaded<'_> {
    /// Builds the program. A `suffix` is added to each kernel's name, so that no cache knows it.
    pub fn build(&mut self, suffix: &str) -> cl::Result<()> {
        let mut names: Vec<&str> = self.job.launches.iter().map(|launch| &*launch.kernel).collect();
        names.sort_unstable();
        names.dedup();
        let renamed = names.iter().filter(|_| !suffix.is_empty());
        let renames: String =
            renamed.map(|name| format!("#define {name} {name}{suffix}\n")).collect();
        let program = match &self.job.il {
            Some(il) => self.context.build_il(il, &self.job.options)?,
            None => self.context.build(&(renames + &self.job.source), &self.job.options)?,
        };
        for name in names {
            self.kernels.insert(name, program.kernel(&format!("{name}{suffix}"))?);
        }
        Ok(())
    }

    /// Restores the buffers that kernels write.
    pub fn reset(&self) -> cl::Result<()> {
        let mut written = self.job.buffers.iter().zip(&self.memory).filter(|pair| pair.0.written);
        written.try_for_each(|(buffer, memory)| self.context.write(memory, &buffer.initial))
    }

    /// Enqueues every launch, and waits for the last.
    pub fn run(&mut self) -> cl::Result<()> {
        for (index, launch) in self.job.launches.iter().enumerate() {
            let args = launch.args.iter().map(|arg| match arg {
                Arg::Buffer(id) => cl::Arg::Memory(&self.memory[id.0]),
                Arg::Local(bytes) => cl::Arg::Local(*bytes),
                Arg::Bytes(bytes) => cl::Arg::Bytes(bytes),
            });
            let kernel = self.kernels.get_mut(&*launch.kernel).expect("it has been built");
            let is_last = index + 1 == self.job.launches.len();
            let submit = if is_last { Context::run } else { Context::enqueue };
            submit(self.context, kernel, &launch.range, &args.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    pub fn outputs(&self) -> cl::Result<Outputs> {
        let contents = self.job.buffers.iter().zip(&self.memory).map(|(buffer, memory)| {
            if buffer.written { self.context.read(memory) } else { Ok(Vec::new()) }
        });
        contents.collect::<cl::Result<_>>().map(Outputs)
    }
}
