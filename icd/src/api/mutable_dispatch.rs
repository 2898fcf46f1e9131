//! Launches in a command buffer, which `cl_khr_command_buffer_mutable_dispatch` lets the user change.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_void;
use std::sync::{Arc, Weak};

use heddle_runtime::{Command, Grid};
use opencl_sys as cl;

use super::arguments::{Binding, Bindings};
use super::command_buffer::{CommandBuffer, Contents, Record, Recorded};
use super::context::{bad_property, pairs};
use super::kernel::Kernel;
use super::kind;
use super::launch::{kernel_in_context, read_grid, read_sizes};
use super::queue::Queue;
use crate::ffi::{ClError, ClResult, In, Info, Kind, Object, Ref, Update, bail, ensure, locked};

pub(crate) const ALL_FIELDS: cl::cl_mutable_dispatch_fields_khr =
    cl::CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
        | cl::CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
        | cl::CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
        | cl::CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
        | cl::CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// What the user's handle for a recorded launch stands for. It lives as long as its command buffer.
pub(crate) struct MutableCommand {
    buffer: Weak<Object<CommandBuffer>>,
    index: usize,
    kernel: Ref<Kernel>,
    properties: Vec<cl::cl_command_properties_khr>,
    updatable: cl::cl_mutable_dispatch_fields_khr,
}

kind!(MutableCommand, "mutable command", cl::CL_INVALID_MUTABLE_COMMAND_KHR);

pub(crate) struct RecordedLaunch {
    handle: Ref<MutableCommand>,
    fields: Fields,
    /// `None` while it lacks arguments.
    pub command: Option<Command>,
}

/// What an update can change.
#[derive(Clone)]
struct Fields {
    grid: Grid,
    bindings: Bindings,
}

impl Fields {
    /// Checks them, and may compile.
    fn prepare(&mut self, queue: &Queue, kernel: &Kernel) -> ClResult<Option<Command>> {
        self.bindings.keep_memory(kernel)?;
        if !self.bindings.are_complete() {
            self.grid.resolve(kernel.compiled_for(&queue.device)?, queue.runtime.threads())?;
            return Ok(None);
        }
        self.bindings.resolve(kernel)?.launch(queue, kernel, &self.grid).map(Some)
    }

    fn apply(&mut self, command: &MutableCommand, update: &Update) -> ClResult {
        let changed = [
            (!update.offset.is_null(), cl::CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
            (!update.global.is_null(), cl::CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
            (!update.local.is_null(), cl::CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
            (update.counts[0] > 0 || update.counts[1] > 0, cl::CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
            (update.counts[2] > 0, cl::CL_MUTABLE_DISPATCH_EXEC_INFO_KHR),
        ];
        for (is_changed, field) in changed {
            ensure!(
                !is_changed || command.updatable & field != 0,
                CL_INVALID_OPERATION,
                "the field {field:#x} was not recorded as updatable"
            );
        }
        let Grid { dims, offset, global, local } = self.grid;
        ensure!(
            update.dims == 0 || update.dims == dims,
            CL_INVALID_OPERATION,
            "work_dim cannot change from {dims} to {}",
            update.dims
        );
        self.grid.offset = read_sizes(update.offset, dims, 0).unwrap_or(offset);
        self.grid.global = read_sizes(update.global, dims, 1).unwrap_or(global);
        self.grid.local = read_sizes(update.local, dims, 1).or(local);

        let ([values, pointers, infos], kernel) = (update.counts, &command.kernel);
        for given in update.values.list(values, "arg_list")? {
            let binding = Binding::new(kernel, given.key, given.size, given.value)?;
            self.bindings.arguments[given.key as usize] = binding;
        }
        for given in update.pointers.list(pointers, "arg_svm_list")? {
            let binding = Binding::shared(kernel, given.key, given.value.get())?;
            self.bindings.arguments[given.key as usize] = binding;
        }
        for given in update.infos.list(infos, "exec_info_list")? {
            self.bindings.set_exec_info(given.key, given.size, given.value)?;
        }
        Ok(())
    }

    fn has_uniform_groups(&self) -> bool {
        let Grid { global, local, .. } = self.grid;
        local.is_none_or(|local| (0..3).all(|dim| global[dim].is_multiple_of(local[dim])))
    }
}

fn launch_at(contents: &mut Contents, index: usize) -> &mut RecordedLaunch {
    match &mut contents.commands[index] {
        Recorded::Launch(launch) => launch,
        Recorded::Fixed(_) => unreachable!("only a launch has a handle"),
    }
}

/// Tells whether the user promises to add no work-groups. Heddle has no use for that.
pub(crate) fn read_asserts(bits: cl::cl_mutable_dispatch_asserts_khr) -> ClResult<bool> {
    let known = cl::CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
    ensure!(bits & !known == 0, CL_INVALID_VALUE, "the asserts {bits:#x} are unknown");
    Ok(bits != 0)
}

pub(crate) fn record(
    queue: cl::cl_command_queue,
    kernel: cl::cl_kernel,
    dims: cl::cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    record: Record,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let kernel = kernel_in_context(&queue, kernel)?;
    let grid = read_grid(dims, offset, global, local)?;
    let (mut updatable, mut has_asserts) = (ALL_FIELDS, record.buffer.has_asserts);
    for &[name, value] in pairs(&record.properties, cl::CL_INVALID_VALUE)? {
        match name {
            cl::CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR if value & !ALL_FIELDS == 0 => {
                updatable = value;
            }
            cl::CL_MUTABLE_DISPATCH_ASSERTS_KHR => has_asserts |= read_asserts(value)?,
            _ => return Err(bad_property([name, value], cl::CL_INVALID_VALUE)),
        }
    }
    ensure!(
        !has_asserts || grid.local.is_some(),
        CL_INVALID_VALUE,
        "with asserts, local_work_size must be given"
    );

    let mut fields = Fields { grid, bindings: locked(&kernel.bindings).clone() };
    let takes_arguments_later =
        record.buffer.is_mutable && updatable & cl::CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
    if !takes_arguments_later {
        // Only for its error.
        fields.bindings.resolve(&kernel)?;
    }
    let command = fields.prepare(&queue, &kernel)?;
    record.add(|index| {
        let (buffer, properties) = (Arc::downgrade(&record.buffer), record.properties.clone());
        let handle = MutableCommand { buffer, index, kernel, properties, updatable }.register();
        record.mutable_handle.set(handle.handle());
        Recorded::Launch(RecordedLaunch { handle, fields, command })
    })
}

/// Either all updates take effect, or none.
pub(crate) fn update(
    buffer: cl::cl_command_buffer_khr,
    count: cl::cl_uint,
    kinds: In<cl::cl_command_buffer_update_type_khr>,
    updates: In<*const c_void>,
) -> ClResult {
    let buffer = CommandBuffer::get(buffer)?;
    ensure!(
        buffer.is_mutable && locked(&buffer.contents).is_finalized,
        CL_INVALID_OPERATION,
        "the command buffer is not mutable, or not finalized"
    );
    let kinds = kinds.list(count, "config_types")?;
    let mut changed: BTreeMap<usize, (Ref<MutableCommand>, Fields)> = BTreeMap::new();
    for (&kind, update) in kinds.iter().zip(updates.pointers().list(count, "configs")?) {
        ensure!(
            kind == cl::CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
            CL_INVALID_VALUE,
            "the config type {kind:#x} is unknown"
        );
        let update = update.cast::<Update>().required("one of configs")?;
        let command = MutableCommand::get(update.command)?;
        let is_own = std::ptr::eq(command.buffer.as_ptr(), Arc::as_ptr(&buffer));
        ensure!(is_own, CL_INVALID_MUTABLE_COMMAND_KHR, "the command is of another command buffer");
        let (command, fields) = match changed.entry(command.index) {
            Entry::Occupied(earlier) => earlier.into_mut(),
            Entry::Vacant(first) => {
                let fields = launch_at(&mut locked(&buffer.contents), command.index).fields.clone();
                first.insert((command, fields))
            }
        };
        let was_uniform = fields.has_uniform_groups();
        fields.apply(command, &update)?;
        // A local size of zero has an error of its own.
        let has_groups = !fields.grid.local.is_some_and(|local| local.contains(&0));
        ensure!(
            !has_groups || fields.has_uniform_groups() == was_uniform,
            CL_INVALID_OPERATION,
            "an update cannot change whether the local size divides the global size"
        );
    }

    // This happens outside the lock: it may compile, and tell the user's callback of a failure.
    let mut launches = Vec::new();
    for (handle, mut fields) in changed.into_values() {
        let command = fields.prepare(&buffer.queue, &handle.kernel)?;
        launches.push(RecordedLaunch { handle, fields, command });
    }
    let mut contents = locked(&buffer.contents);
    for launch in &mut launches {
        std::mem::swap(launch_at(&mut contents, launch.handle.index), launch);
    }
    // The old launches are dropped after the lock, since that may call a buffer's destructors.
    drop(contents);
    Ok(())
}

pub(crate) fn get_info(
    command: cl::cl_mutable_command_khr,
    name: cl::cl_mutable_command_info_khr,
) -> ClResult<Info> {
    let command = MutableCommand::get(command)?;
    let Some(buffer) = command.buffer.upgrade() else {
        bail!(CL_INVALID_MUTABLE_COMMAND_KHR, "its command buffer has been released")
    };
    let grid = launch_at(&mut locked(&buffer.contents), command.index).fields.grid;
    let sizes = |sizes: [u64; 3]| Info::list(&sizes[..grid.dims as usize]);
    Ok(match name {
        cl::CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => buffer.queue.handle().into(),
        cl::CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => buffer.handle().into(),
        cl::CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => cl::CL_COMMAND_NDRANGE_KERNEL.into(),
        cl::CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => Info::list(&command.properties),
        cl::CL_MUTABLE_DISPATCH_KERNEL_KHR => command.kernel.handle().into(),
        cl::CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => grid.dims.into(),
        cl::CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(grid.offset),
        cl::CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(grid.global),
        cl::CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(grid.local.unwrap_or_default()),
        _ => return Err(ClError::unknown_query(name)),
    })
}
