//! The device and its sub-devices. A sub-device limits how many threads share each command.

use std::sync::LazyLock;

use heddle_runtime::os::clock_nanos;
use opencl_sys as cl;

use super::{kind, platform};
use crate::ffi::{self, ClResult, In, Kind, Out, Ref, bail, ensure};

pub(crate) struct Device {
    pub parent: Option<Ref<Device>>,
    pub compute_units: usize,
    /// The list that made a sub-device.
    pub partition: Vec<cl::cl_device_partition_property>,
}

kind!(Device, "device", cl::CL_INVALID_DEVICE);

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
        ensure!(
            all || (wanted != 0 && wanted & !KNOWN == 0),
            CL_INVALID_DEVICE_TYPE,
            "{wanted:#x} is no device type"
        );
        ensure!(
            wanted & (Self::kind() | cl::CL_DEVICE_TYPE_DEFAULT) != 0,
            CL_DEVICE_NOT_FOUND,
            "the device is not of the type {wanted:#x}; HEDDLE_DEVICE_TYPE sets its type"
        );
        Ok(())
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
        let Some(kind) = kind else {
            bail!(CL_INVALID_VALUE, "a device of {units} compute units has no such partition")
        };
        if kind == cl::CL_DEVICE_PARTITION_EQUALLY {
            let each = words.next().unwrap_or_default();
            ensure!(each > 0, CL_INVALID_VALUE, "each part would have {each} compute units");
            ensure!(
                words.next() == Some(0),
                CL_INVALID_VALUE,
                "the list of properties does not end with 0"
            );
            ensure!(
                each as usize <= units,
                CL_INVALID_DEVICE_PARTITION_COUNT,
                "{each} compute units are asked of {units}"
            );
            return Ok((vec![kind, each, 0], vec![each as usize; units / each as usize]));
        }
        let counts: Vec<isize> = words.take_while(|&count| count != 0).take(units + 1).collect();
        let sizes: Vec<usize> = counts.iter().map(|&count| count as usize).collect();
        let total = sizes.iter().fold(0, |total: usize, &size| total.saturating_add(size));
        ensure!(
            (1..=units).contains(&total),
            CL_INVALID_DEVICE_PARTITION_COUNT,
            "{total} compute units are asked of {units}"
        );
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
    ensure!(
        devices.is_null() || capacity as usize >= sizes.len(),
        CL_INVALID_VALUE,
        "num_devices is {capacity}, and the partition makes {}",
        sizes.len()
    );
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
    host.require("host_timestamp")?;
    host.set(clock_nanos());
    Ok(())
}

pub(crate) fn get_timers(device: cl::cl_device_id, own: Out<u64>, host: Out<u64>) -> ClResult {
    Device::get(device)?;
    own.require("device_timestamp")?;
    host.require("host_timestamp")?;
    let now = clock_nanos();
    own.set(now);
    host.set(now);
    Ok(())
}
