//! The device and its sub-devices. A sub-device limits how many threads share each command.

use std::sync::LazyLock;

use heddle_runtime::os::clock_nanos;
use opencl_sys as cl;

use super::{kind, platform};
use crate::ffi::{self, ClResult, In, Kind, Out, Ref, ensure};

pub(crate) struct Device {
    pub parent: Option<Ref<Device>>,
    pub compute_units: usize,
    /// The list that made a sub-device.
    pub partition: Vec<cl::cl_device_partition_property>,
}

kind!(Device, cl::CL_INVALID_DEVICE);

impl Device {
    pub fn root() -> &'static Ref<Self> {
        static ROOT: LazyLock<Ref<Device>> = LazyLock::new(|| {
            Device {
                parent: None,
                compute_units: heddle_runtime::device::threads(),
                partition: vec![],
            }
            .register()
        });
        &ROOT
    }

    pub fn kind() -> cl::cl_device_type {
        match heddle_runtime::Settings::from_environment().poses_as_gpu {
            true => cl::CL_DEVICE_TYPE_GPU,
            false => cl::CL_DEVICE_TYPE_CPU,
        }
    }

    pub fn check_type(wanted: cl::cl_device_type) -> ClResult {
        const KNOWN: cl::cl_device_type = cl::CL_DEVICE_TYPE_DEFAULT
            | cl::CL_DEVICE_TYPE_CPU
            | cl::CL_DEVICE_TYPE_GPU
            | cl::CL_DEVICE_TYPE_ACCELERATOR
            | cl::CL_DEVICE_TYPE_CUSTOM;
        // Bindings that hold `CL_DEVICE_TYPE_ALL` in a signed 32-bit integer extend it with ones.
        let all = wanted & cl::CL_DEVICE_TYPE_ALL == cl::CL_DEVICE_TYPE_ALL;
        ensure(all || (wanted != 0 && wanted & !KNOWN == 0), cl::CL_INVALID_DEVICE_TYPE)?;
        ensure(wanted & (Self::kind() | cl::CL_DEVICE_TYPE_DEFAULT) != 0, cl::CL_DEVICE_NOT_FOUND)
    }

    pub fn partition_kinds(&self) -> &'static [cl::cl_device_partition_property] {
        match self.compute_units {
            1 => &[],
            _ => &[cl::CL_DEVICE_PARTITION_EQUALLY, cl::CL_DEVICE_PARTITION_BY_COUNTS],
        }
    }

    /// Reads a list of partition properties, and gives it with the size of each sub-device.
    fn partition(
        &self,
        properties: In<cl::cl_device_partition_property>,
    ) -> ClResult<(Vec<cl::cl_device_partition_property>, Vec<usize>)> {
        let units = self.compute_units;
        let mut words = properties.unbounded();
        let kind = words.next().filter(|kind| self.partition_kinds().contains(kind));
        let kind = kind.ok_or(cl::CL_INVALID_VALUE)?;
        if kind == cl::CL_DEVICE_PARTITION_EQUALLY {
            let each = words.next().filter(|&each| each > 0).ok_or(cl::CL_INVALID_VALUE)?;
            ensure(words.next() == Some(0), cl::CL_INVALID_VALUE)?;
            ensure(each as usize <= units, cl::CL_INVALID_DEVICE_PARTITION_COUNT)?;
            return Ok((vec![kind, each, 0], vec![each as usize; units / each as usize]));
        }
        let counts: Vec<isize> = words.take_while(|&count| count != 0).take(units + 1).collect();
        let sizes: Vec<usize> = counts.iter().map(|&count| count as usize).collect();
        let total = sizes.iter().fold(0, |total: usize, &size| total.saturating_add(size));
        ensure((1..=units).contains(&total), cl::CL_INVALID_DEVICE_PARTITION_COUNT)?;
        Ok(([&[kind], &counts[..], &[0, 0]].concat(), sizes))
    }
}

pub(crate) fn get_ids(
    platform: cl::cl_platform_id,
    wanted: cl::cl_device_type,
    capacity: cl::cl_uint,
    devices: Out<cl::cl_device_id>,
    count: Out<cl::cl_uint>,
) -> ClResult {
    platform::check(platform)?;
    platform::check_listing(capacity, &devices, &count)?;
    count.set(0);
    Device::check_type(wanted)?;
    devices.set(Device::root().handle());
    count.set(1);
    Ok(())
}

pub(crate) fn create_sub_devices(
    parent: cl::cl_device_id,
    properties: In<cl::cl_device_partition_property>,
    capacity: cl::cl_uint,
    devices: Out<cl::cl_device_id>,
    count: Out<cl::cl_uint>,
) -> ClResult {
    let parent = Device::get(parent)?;
    let (partition, sizes) = parent.partition(properties)?;
    ensure(devices.is_null() || capacity as usize >= sizes.len(), cl::CL_INVALID_VALUE)?;
    devices.set_all(sizes.iter().map(|&compute_units| {
        Device { parent: Some(parent.clone()), compute_units, partition: partition.clone() }
            .publish()
    }));
    count.set(sizes.len() as cl::cl_uint);
    Ok(())
}

pub(crate) fn retain(device: cl::cl_device_id) -> ClResult {
    if Device::get(device)?.parent.is_some() { ffi::retain::<Device>(device) } else { Ok(()) }
}

pub(crate) fn release(device: cl::cl_device_id) -> ClResult {
    if Device::get(device)?.parent.is_some() { ffi::release::<Device>(device) } else { Ok(()) }
}

pub(crate) fn get_host_timer(device: cl::cl_device_id, host: Out<u64>) -> ClResult {
    Device::get(device)?;
    ensure(!host.is_null(), cl::CL_INVALID_VALUE)?;
    host.set(clock_nanos());
    Ok(())
}

pub(crate) fn get_timers(device: cl::cl_device_id, own: Out<u64>, host: Out<u64>) -> ClResult {
    Device::get(device)?;
    ensure(!own.is_null() && !host.is_null(), cl::CL_INVALID_VALUE)?;
    let now = clock_nanos();
    own.set(now);
    host.set(now);
    Ok(())
}
