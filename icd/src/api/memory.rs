//! Memory objects: what buffers and images share, and the creation of buffers.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use heddle_runtime::{self as runtime, Buffer, Command, Image, QueueOptions, Region};
use opencl_sys as cl;

use super::context::{Callback, Context};
use super::event::{Destination, Events};
use super::queue::Queue;
use super::{image, kind};
use crate::ffi::{
    ClError, ClResult, HostMemory, In, Info, Kind, Ref, UserData, bail, ensure, locked,
};

const KERNEL_ACCESS: cl::cl_mem_flags =
    cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;
const HOST_ACCESS: cl::cl_mem_flags =
    cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS;
const HOST_MEMORY: cl::cl_mem_flags =
    cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;

#[derive(Clone, Copy)]
pub(crate) struct Flags(cl::cl_mem_flags);

impl Flags {
    pub fn new(bits: cl::cl_mem_flags) -> ClResult<Self> {
        let at_most_one = |group: cl::cl_mem_flags| (bits & group).count_ones() <= 1;
        let valid = bits & !(KERNEL_ACCESS | HOST_ACCESS | HOST_MEMORY) == 0
            && at_most_one(KERNEL_ACCESS)
            && at_most_one(HOST_ACCESS)
            && (bits & cl::CL_MEM_USE_HOST_PTR == 0 || at_most_one(HOST_MEMORY));
        ensure!(valid, CL_INVALID_VALUE, "the flags {bits:#x} are unknown, or exclude each other");
        Ok(Self(bits))
    }

    pub fn has(self, any: cl::cl_mem_flags) -> bool {
        self.0 & any != 0
    }

    pub fn check_host_pointer(self, pointer: HostMemory) -> ClResult {
        let needed = self.has(cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR);
        let flags = "CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR";
        match (needed, pointer.is_null()) {
            (true, true) => {
                bail!(CL_INVALID_HOST_PTR, "host_ptr is null, but the flags have {flags}")
            }
            (false, false) => bail!(CL_INVALID_HOST_PTR, "host_ptr is given without {flags}"),
            _ => Ok(()),
        }
    }

    /// For an object within `parent`, which may allow less than the parent but not more.
    pub fn inherit(self, parent: Self) -> ClResult<Self> {
        let merge = |group: cl::cl_mem_flags, widest, narrowest| {
            let (own, parents) = (self.0 & group, parent.0 & group);
            let allowed = [0, parents, narrowest].contains(&own) || [0, widest].contains(&parents);
            ensure!(
                allowed,
                CL_INVALID_VALUE,
                "the flag {own:#x} allows more than the buffer's {parents:#x}"
            );
            Ok(if own == 0 { parents } else { own })
        };
        ensure!(
            !self.has(HOST_MEMORY),
            CL_INVALID_VALUE,
            "an object in a buffer takes none of the *_HOST_PTR flags"
        );
        let kernel = merge(KERNEL_ACCESS, cl::CL_MEM_READ_WRITE, 0)?;
        let host = merge(HOST_ACCESS, 0, cl::CL_MEM_HOST_NO_ACCESS)?;
        Ok(Self(kernel | host | (parent.0 & HOST_MEMORY)))
    }

    pub fn check_host_read(self) -> ClResult {
        let forbidden = self.has(cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_NO_ACCESS);
        ensure!(
            !forbidden,
            CL_INVALID_OPERATION,
            "the object is CL_MEM_HOST_WRITE_ONLY or CL_MEM_HOST_NO_ACCESS"
        );
        Ok(())
    }

    pub fn check_host_write(self) -> ClResult {
        let forbidden = self.has(cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS);
        ensure!(
            !forbidden,
            CL_INVALID_OPERATION,
            "the object is CL_MEM_HOST_READ_ONLY or CL_MEM_HOST_NO_ACCESS"
        );
        Ok(())
    }
}

pub(crate) enum Storage {
    Buffer(Buffer),
    Image(Image),
}

pub(crate) struct Memory {
    pub context: Ref<Context>,
    pub flags: Flags,
    pub storage: Storage,
    /// Of a sub-buffer, or of an image in a buffer.
    pub parent: Option<Ref<Memory>>,
    properties: Vec<cl::cl_mem_properties>,
    /// The address of each mapping that is not yet unmapped.
    mappings: Mutex<Vec<usize>>,
}

kind!(Memory, "memory object", cl::CL_INVALID_MEM_OBJECT);

impl Memory {
    pub fn new(
        context: Ref<Context>,
        flags: Flags,
        storage: Storage,
        parent: Option<Ref<Self>>,
        properties: Vec<cl::cl_mem_properties>,
    ) -> Self {
        Self { context, flags, storage, parent, properties, mappings: Mutex::default() }
    }

    /// An object that a command of `queue` may use.
    pub fn on(queue: &Queue, handle: cl::cl_mem) -> ClResult<Ref<Self>> {
        let memory = Self::get(handle)?;
        queue.context.check_owns(&memory.context, Self::NOUN).map(|()| memory)
    }

    pub fn buffer(&self) -> ClResult<&Buffer> {
        match &self.storage {
            Storage::Buffer(buffer) => Ok(buffer),
            Storage::Image(_) => bail!(CL_INVALID_MEM_OBJECT, "an image is given for a buffer"),
        }
    }

    pub fn image(&self) -> ClResult<&Image> {
        match &self.storage {
            Storage::Image(image) => Ok(image),
            Storage::Buffer(_) => bail!(CL_INVALID_MEM_OBJECT, "a buffer is given for an image"),
        }
    }

    fn bytes(&self) -> &Buffer {
        match &self.storage {
            Storage::Buffer(buffer) => buffer,
            Storage::Image(image) => image.memory(),
        }
    }

    /// A mapping is the memory itself, so the command only keeps its place in the queue.
    pub fn map(
        &self,
        queue: &Ref<Queue>,
        region: &Region,
        flags: cl::cl_map_flags,
        blocking: cl::cl_bool,
        command: cl::cl_command_type,
        events: Events,
    ) -> ClResult<*mut c_void> {
        check_map_flags(flags)?;
        if flags & cl::CL_MAP_READ != 0 {
            self.flags.check_host_read()?;
        }
        if flags & !cl::CL_MAP_READ != 0 {
            self.flags.check_host_write()?;
        }
        let work = Command::map(&self.context.runtime, region, flags != cl::CL_MAP_READ);
        events.submit_blocking(queue, command, work, blocking)?;
        locked(&self.mappings).push(region.as_ptr().addr());
        Ok(region.as_ptr().cast())
    }
}

pub(crate) fn check_map_flags(flags: cl::cl_map_flags) -> ClResult {
    let valid = flags & !(cl::CL_MAP_READ | cl::CL_MAP_WRITE) == 0
        || flags == cl::CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(valid, CL_INVALID_VALUE, "map_flags {flags:#x} are unknown, or exclude each other");
    Ok(())
}

pub(crate) fn check_migration_flags(flags: cl::cl_mem_migration_flags) -> ClResult {
    let known = cl::CL_MIGRATE_MEM_OBJECT_HOST | cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "the flags {flags:#x} are unknown");
    Ok(())
}

/// No property of memory objects is known.
pub(crate) fn read_properties(list: In<cl::cl_mem_properties>) -> ClResult<Vec<u64>> {
    let first = list.read().unwrap_or_default();
    ensure!(first == 0, CL_INVALID_PROPERTY, "the property {first:#x} is unknown");
    Ok(list.properties())
}

/// Fills a new object, on all cores if it is large.
pub(crate) fn initialize(context: &Context, from: Region, to: Region) -> ClResult {
    let queue = runtime::Queue::for_one_wait(&context.runtime, QueueOptions::default());
    Ok(queue.run(Command::copy(from, to))?)
}

/// Tells check mode about a new buffer.
fn track(context: &Context, buffer: &Buffer, flags: Flags) -> ClResult {
    if context.runtime.settings().check {
        let given = flags.has(cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR);
        buffer.track(flags.has(cl::CL_MEM_READ_ONLY), flags.has(cl::CL_MEM_WRITE_ONLY), !given)?;
    }
    Ok(())
}

pub(crate) fn create_buffer(
    context: cl::cl_context,
    flags: cl::cl_mem_flags,
    size: usize,
    host: HostMemory,
) -> ClResult<cl::cl_mem> {
    create_buffer_with_properties(context, In::NULL, flags, size, host)
}

pub(crate) fn create_buffer_with_properties(
    context: cl::cl_context,
    properties: In<cl::cl_mem_properties>,
    flags: cl::cl_mem_flags,
    size: usize,
    host: HostMemory,
) -> ClResult<cl::cl_mem> {
    let context = Context::get(context)?;
    let properties = read_properties(properties)?;
    let flags = Flags::new(if flags == 0 { cl::CL_MEM_READ_WRITE } else { flags })?;
    flags.check_host_pointer(host)?;
    let buffer = if flags.has(cl::CL_MEM_USE_HOST_PTR) {
        let room = context.allocations.bytes_from(host.get().addr()).unwrap_or(size);
        ensure!(
            size <= room,
            CL_INVALID_BUFFER_SIZE,
            "the size is {size}, and the shared memory at host_ptr has {room} bytes"
        );
        host.as_buffer(size)?
    } else {
        Buffer::new(size)?
    };
    track(&context, &buffer, flags)?;
    if flags.has(cl::CL_MEM_COPY_HOST_PTR) {
        initialize(&context, host.region(size)?, buffer.region(0, size)?)?;
    }
    Ok(Memory::new(context, flags, Storage::Buffer(buffer), None, properties).publish())
}

pub(crate) fn create_sub_buffer(
    parent: cl::cl_mem,
    flags: cl::cl_mem_flags,
    how: cl::cl_buffer_create_type,
    region: In<c_void>,
) -> ClResult<cl::cl_mem> {
    let parent = Memory::get(parent)?;
    let whole = parent.buffer()?;
    ensure!(
        parent.parent.is_none(),
        CL_INVALID_MEM_OBJECT,
        "a sub-buffer cannot have one of its own"
    );
    let flags = Flags::new(flags)?.inherit(parent.flags)?;
    ensure!(
        how == cl::CL_BUFFER_CREATE_TYPE_REGION,
        CL_INVALID_VALUE,
        "buffer_create_type {how:#x} is unknown"
    );
    let region: cl::cl_buffer_region = region.cast().required("buffer_create_info")?;
    let part = whole.sub_buffer(region.origin, region.size)?;
    track(&parent.context, &part, flags)?;
    let storage = Storage::Buffer(part);
    Ok(Memory::new(parent.context.clone(), flags, storage, Some(parent), Vec::new()).publish())
}

pub(crate) fn get_info(memory: cl::cl_mem, name: cl::cl_mem_info) -> ClResult<Info> {
    let memory = Memory::get(memory)?;
    let (address, parent) = (memory.bytes().as_ptr().cast::<c_void>(), memory.parent.as_ref());
    let host = memory.flags.has(cl::CL_MEM_USE_HOST_PTR).then_some(address);
    Ok(match name {
        cl::CL_MEM_TYPE => memory.image().map_or(cl::CL_MEM_OBJECT_BUFFER, image::type_of).into(),
        cl::CL_MEM_FLAGS => memory.flags.0.into(),
        cl::CL_MEM_SIZE => memory.bytes().size().into(),
        cl::CL_MEM_HOST_PTR => host.unwrap_or_default().into(),
        cl::CL_MEM_MAP_COUNT => (locked(&memory.mappings).len() as u32).into(),
        cl::CL_MEM_REFERENCE_COUNT => memory.reference_count().into(),
        cl::CL_MEM_CONTEXT => memory.context.handle().into(),
        cl::CL_MEM_ASSOCIATED_MEMOBJECT => parent.map(|it| it.handle()).unwrap_or_default().into(),
        cl::CL_MEM_OFFSET => {
            parent.map_or(0, |parent| address.addr() - parent.bytes().as_ptr().addr()).into()
        }
        cl::CL_MEM_USES_SVM_POINTER => {
            host.and_then(|host| memory.context.allocations.find(host.addr())).is_some().into()
        }
        cl::CL_MEM_PROPERTIES => Info::list(&memory.properties),
        _ => return Err(ClError::unknown_query(name)),
    })
}

pub(crate) fn set_destructor_callback(
    memory: cl::cl_mem,
    callback: Option<Callback>,
    data: UserData,
) -> ClResult {
    let memory = Memory::get(memory)?;
    let callback = callback.ok_or_else(|| ClError::null("pfn_notify"))?;
    // Commands may hold the storage for longer. No new object gets this handle until then.
    let reserved = Arc::downgrade(&memory);
    // SAFETY: the user gave both for this call.
    let call = move || unsafe {
        runtime::os::call_host(callback as _, &[reserved.as_ptr() as usize, data.address()])
    };
    memory.bytes().on_drop(call);
    Ok(())
}

pub(crate) fn unmap(
    queue: cl::cl_command_queue,
    memory: cl::cl_mem,
    pointer: *mut c_void,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, memory)?;
    events.wait_list(&queue)?;
    let mut mappings = locked(&memory.mappings);
    let Some(index) = mappings.iter().rposition(|&address| address == pointer.addr()) else {
        bail!(CL_INVALID_VALUE, "{pointer:p} is no mapping of this object, or is unmapped already")
    };
    mappings.swap_remove(index);
    drop(mappings);
    let command = Command::unmap(&queue.context.runtime, pointer.addr());
    events.submit(&queue, cl::CL_COMMAND_UNMAP_MEM_OBJECT, command)
}

pub(crate) fn migrate(
    queue: cl::cl_command_queue,
    count: cl::cl_uint,
    objects: In<cl::cl_mem>,
    flags: cl::cl_mem_migration_flags,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    for &memory in objects.filled_list(count, "mem_objects")? {
        Memory::on(&queue, memory)?;
    }
    check_migration_flags(flags)?;
    events.submit(&queue, cl::CL_COMMAND_MIGRATE_MEM_OBJECTS, Command::nothing())
}

pub(crate) fn create_pipe(
    context: cl::cl_context,
    _: cl::cl_mem_flags,
    _: cl::cl_uint,
    _: cl::cl_uint,
    _: In<cl::cl_pipe_properties>,
) -> ClResult<cl::cl_mem> {
    Context::get(context)?;
    bail!(CL_INVALID_OPERATION, "the device has no pipes")
}

/// No object is a pipe.
pub(crate) fn get_pipe_info(_: cl::cl_mem, _: cl::cl_pipe_info) -> ClResult<Info> {
    bail!(CL_INVALID_MEM_OBJECT, "the device has no pipes")
}
