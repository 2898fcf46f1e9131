//! A job on one context: its memory, its kernels and their launches.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Arg, Buffer, BufferId, Data, Job, Kind, Launch, Outputs, Place};
use crate::host::cl::{self, Context, Shared};

pub struct Loaded<'a> {
    job: &'a Job,
    context: &'a Context,
    /// One for each of the job's buffers.
    storage: Vec<Storage>,
    kernels: BTreeMap<&'a str, cl::Kernel>,
}

enum Storage {
    Object(cl::Memory),
    Shared(Arc<Shared>),
}

/// What an argument needs kept until it has been set.
enum Prepared<'a> {
    Ready(cl::Arg<'a>),
    Bytes(Cow<'a, [u8]>),
    Sampler(cl::Sampler),
}

impl<'a> Loaded<'a> {
    /// Creates the buffers. Each may refer to earlier ones.
    pub(super) fn new(job: &'a Job, context: &'a Context) -> cl::Result<Self> {
        let mut loaded = Self { job, context, storage: Vec::new(), kernels: BTreeMap::new() };
        for (id, buffer) in (0..).map(BufferId).zip(&job.buffers) {
            let storage = loaded.create(buffer)?;
            loaded.storage.push(storage);
            if buffer.is_shared() || buffer.initial.bytes.len() < buffer.size {
                loaded.restore(id)?;
            }
        }
        Ok(loaded)
    }

    /// A dense buffer or an image gets its contents here.
    fn create(&self, buffer: &Buffer) -> cl::Result<Storage> {
        let (context, initial) = (self.context, self.resolve(&buffer.initial));
        let object = match buffer.kind {
            Kind::Svm => return Ok(Storage::Shared(context.svm(buffer.size)?.into())),
            Kind::Host => return Ok(Storage::Shared(Shared::host(buffer.size)?.into())),
            Kind::Plain if initial.len() < buffer.size => context.blank_buffer(buffer.size),
            Kind::Plain => context.buffer(&initial),
            Kind::Part(Place { buffer: whole, offset }) => match &self.storage[whole.0] {
                Storage::Object(whole) => context.sub_buffer(whole, offset..offset + buffer.size),
                Storage::Shared(whole) => context.buffer_over(whole, offset..offset + buffer.size),
            },
            Kind::Image(shape) => context.image(shape, &initial),
            Kind::ImageOver(shape, pixels) => context.image_over(shape, self.object(pixels)),
        };
        object.map(Storage::Object)
    }

    fn object(&self, id: BufferId) -> &cl::Memory {
        match &self.storage[id.0] {
            Storage::Object(memory) => memory,
            Storage::Shared(_) => panic!("SVM and host memory are no memory objects"),
        }
    }

    fn address(&self, place: Place) -> usize {
        match &self.storage[place.buffer.0] {
            Storage::Shared(memory) => memory.address() + place.offset,
            Storage::Object(_) => panic!("a memory object has no address"),
        }
    }

    /// The bytes, with the addresses put in.
    fn resolve<'d>(&self, data: &'d Data) -> Cow<'d, [u8]> {
        let mut bytes = Cow::Borrowed(&data.bytes[..]);
        for &(at, place) in &data.addresses {
            let address = (self.address(place) as u64).to_le_bytes();
            bytes.to_mut()[at..at + address.len()].copy_from_slice(&address);
        }
        bytes
    }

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
        for (id, buffer) in (0..).map(BufferId).zip(&self.job.buffers) {
            if buffer.written {
                self.restore(id)?;
            }
        }
        Ok(())
    }

    /// Gives a buffer its first contents.
    pub fn restore(&self, id: BufferId) -> cl::Result<()> {
        let buffer = &self.job.buffers[id.0];
        let initial = self.resolve(&buffer.initial);
        let mut rest = &initial[..];
        for window in &buffer.windows {
            let data;
            (data, rest) = rest.split_at(window.len());
            match &self.storage[id.0] {
                Storage::Object(memory) => self.context.write_at(memory, window.start, data)?,
                Storage::Shared(memory) => memory.write_at(window.start, data),
            }
        }
        Ok(())
    }

    /// Enqueues every launch, and waits for the last.
    pub fn run(&mut self) -> cl::Result<()> {
        let launches = &self.job.launches;
        for (index, launch) in launches.iter().enumerate() {
            self.submit(launch, index + 1 == launches.len())?;
        }
        Ok(())
    }

    /// Runs one launch to its end.
    pub fn run_one(&mut self, index: usize) -> cl::Result<()> {
        self.submit(&self.job.launches[index], true)
    }

    fn submit(&mut self, launch: &'a Launch, waits: bool) -> cl::Result<()> {
        // The kernel is taken out for a while, since its arguments borrow the rest.
        let mut kernel = self.kernels.remove(&*launch.kernel).expect("it has been built");
        let submitted = self.submit_to(&mut kernel, launch, waits);
        self.kernels.insert(&launch.kernel, kernel);
        submitted
    }

    fn submit_to(&self, kernel: &mut cl::Kernel, launch: &Launch, waits: bool) -> cl::Result<()> {
        let (mut prepared, mut held_addresses) = (Vec::new(), Vec::new());
        for arg in &launch.args {
            prepared.push(match arg {
                Arg::Buffer(id) => {
                    held_addresses.extend(&self.job.buffers[id.0].initial.addresses);
                    Prepared::Ready(cl::Arg::Memory(self.object(*id)))
                }
                Arg::Local(bytes) => Prepared::Ready(cl::Arg::Local(*bytes)),
                Arg::Bytes(bytes) => Prepared::Ready(cl::Arg::Bytes(bytes)),
                Arg::Data(data) => {
                    held_addresses.extend(&data.addresses);
                    Prepared::Bytes(self.resolve(data))
                }
                Arg::Pointer(place) => Prepared::Ready(cl::Arg::Pointer(self.address(*place))),
                Arg::Sampler(sampling) => Prepared::Sampler(self.context.sampler(*sampling)?),
            });
        }
        self.declare_allocations(kernel, &held_addresses)?;
        let args = prepared.iter().map(|prepared| match prepared {
            Prepared::Ready(arg) => *arg,
            Prepared::Bytes(bytes) => cl::Arg::Bytes(bytes),
            Prepared::Sampler(sampler) => cl::Arg::Sampler(sampler),
        });
        let submit = if waits { Context::run } else { Context::enqueue };
        submit(self.context, kernel, &launch.range, &args.collect::<Vec<_>>())
    }

    /// OpenCL wants to be told of each allocation from `clSVMAlloc` that a kernel reaches through
    /// an address in its data.
    fn declare_allocations(
        &self,
        kernel: &mut cl::Kernel,
        held_addresses: &[(usize, Place)],
    ) -> cl::Result<()> {
        let mut starts = Vec::new();
        for &(_, place) in held_addresses {
            if self.job.buffers[place.buffer.0].kind == Kind::Svm {
                starts.push(self.address(Place { offset: 0, ..place }));
            }
        }
        if starts.is_empty() { Ok(()) } else { self.context.declare_addresses(kernel, &starts) }
    }

    /// The contents of a buffer's windows, if kernels may write it.
    pub fn output(&self, id: BufferId) -> cl::Result<Vec<u8>> {
        let buffer = &self.job.buffers[id.0];
        if !buffer.written {
            return Ok(Vec::new());
        }
        let mut contents = vec![0; buffer.initial.bytes.len()];
        let mut rest = &mut contents[..];
        for window in &buffer.windows {
            let data;
            (data, rest) = rest.split_at_mut(window.len());
            match &self.storage[id.0] {
                Storage::Object(memory) => self.context.read_at(memory, window.start, data)?,
                Storage::Shared(memory) => memory.read_at(window.start, data),
            }
        }
        Ok(contents)
    }

    pub fn outputs(&self) -> cl::Result<Outputs> {
        let contents = (0..self.storage.len()).map(|index| self.output(BufferId(index)));
        contents.collect::<cl::Result<_>>().map(Outputs)
    }
}

impl Drop for Loaded<'_> {
    /// After an error, launches may still be using shared memory.
    fn drop(&mut self) {
        let _ = self.context.finish();
    }
}
