//! A program with its data and launches, described apart from any driver.

mod loaded;

use std::ops::Range;

use bytemuck::Pod;
pub use loaded::Loaded;

use crate::host::cl::{self, Context, ImageShape, NdRange, Sampling};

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
    pub kind: Kind,
    pub size: usize,
    /// The bytes that are filled and read back: all of them, but in a sparse allocation, and none
    /// in a view of another buffer.
    pub windows: Vec<Range<usize>>,
    /// The contents of the windows, one after another.
    pub initial: Data,
    /// Whether kernels may write it.
    pub written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// From `clSVMAlloc`.
    Svm,
    /// The host's own memory, which the driver does not know.
    Host,
    /// A sub-buffer of a plain buffer, or a buffer that uses SVM or host memory in place.
    Part(Place),
    Image(ImageShape),
    /// An image whose pixels are the first bytes of a buffer.
    ImageOver(ImageShape, BufferId),
}

/// A byte of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub buffer: BufferId,
    pub offset: usize,
}

/// Bytes of which some are addresses, and so are known only once the memory exists.
#[derive(Clone, Debug, Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// Where each address goes, and what it points to.
    pub addresses: Vec<(usize, Place)>,
}

impl Buffer {
    pub fn new(kind: Kind, initial: Data, written: bool) -> Self {
        let size = initial.bytes.len();
        Self { kind, size, windows: std::iter::once(0..size).collect(), initial, written }
    }

    /// Another way to reach bytes that a different buffer fills and reads back.
    pub fn view(kind: Kind, size: usize) -> Self {
        Self { kind, size, windows: Vec::new(), initial: Data::default(), written: false }
    }

    /// Whether kernels reach it by its address.
    pub fn is_shared(&self) -> bool {
        matches!(self.kind, Kind::Svm | Kind::Host)
    }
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
    /// A scalar or a struct that holds addresses.
    Data(Data),
    /// Into SVM or host memory.
    Pointer(Place),
    Sampler(Sampling),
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

    pub fn push(&mut self, buffer: Buffer) -> BufferId {
        self.buffers.push(buffer);
        BufferId(self.buffers.len() - 1)
    }

    fn add<T: Pod>(&mut self, data: &[T], written: bool) -> BufferId {
        let initial = Data { bytes: bytemuck::cast_slice(data).to_vec(), addresses: Vec::new() };
        self.push(Buffer::new(Kind::Plain, initial, written))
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
        let buffer = &mut self.buffers[id.0];
        buffer.kind = Kind::Image(ImageShape::rgba_bytes(width, buffer.size / 4 / width));
        id
    }

    /// An empty `local` leaves the choice to the driver.
    pub fn launch(&mut self, kernel: &str, global: &[usize], local: &[usize], args: Vec<Arg>) {
        let range = NdRange::new(global, local);
        self.launches.push(Launch { kernel: kernel.to_owned(), range, args });
    }

    /// Creates the buffers.
    pub fn load<'a>(&'a self, context: &'a Context) -> cl::Result<Loaded<'a>> {
        Loaded::new(self, context)
    }

    /// Builds it and runs it once.
    pub fn run(&self, context: &Context) -> cl::Result<Outputs> {
        let mut loaded = self.load(context)?;
        loaded.build("")?;
        loaded.run()?;
        loaded.outputs()
    }
}
