//! A launch in check mode: what runs in place of the user's kernel.
#![allow(unsafe_code)]

use heddle_check::{CheckedLaunch, Host, Pointee, Tracking};
use heddle_ir::abi::NdRange;
use heddle_report::Event;

use super::Footprint;
use super::printer::Printer;
use crate::{Argument, Backend, Buffer, Error, Kernel, Settings};

/// The launch of the instrumented kernel.
pub struct Substitute {
    pub kernel: Kernel,
    /// Some point into `checks`.
    pub arguments: Vec<Argument>,
    pub settings: Settings,
    pub checks: Box<CheckedLaunch>,
}

impl Substitute {
    pub fn new(
        kernel: &Kernel,
        range: NdRange,
        arguments: &[Argument],
        settings: &Settings,
    ) -> Result<Self, Error> {
        let is_left_out = !settings.check_kernels.admits(&kernel.info().name);
        let (checked, kernel) = kernel.checked()?;
        let backend = settings.backend.filter(|&backend| backend != Backend::Interpreter);
        let host = Host {
            same_values: settings.check_same_values,
            sink: Box::new(Printer::new(settings, is_left_out)),
            advise: heddle_os::memory::prefer_huge_pages,
        };
        let pointees = arguments.iter().map(pointee).collect();
        let mut checks = Box::new(CheckedLaunch::new(checked, range, pointees, host));

        let mut arguments = arguments.to_vec();
        for memory in checks.own_memory() {
            let (address, size) = (memory.start as *mut u8, (memory.end - memory.start) as usize);
            // SAFETY: the launch that takes these arguments keeps `checks` alive.
            arguments.push(Argument::Buffer(unsafe { Buffer::wrap(address, size, None, None) }));
        }
        arguments.push(Argument::Local(1));
        let settings = Settings { backend, lanes: Some(1), tune: false, ..settings.clone() };
        Ok(Self { kernel, arguments, settings, checks })
    }
}

fn pointee(argument: &Argument) -> Pointee {
    let address = argument.bits();
    match argument {
        Argument::Buffer(buffer) => {
            Pointee::Buffer { address, size: buffer.size() as u64, tracking: buffer.tracking() }
        }
        Argument::Null => Pointee::Buffer { address, size: 0, tracking: Tracking::default() },
        Argument::Shared(pointer) => Pointee::Shared {
            address,
            allocation: pointer.allocation.as_ref().map(Buffer::addresses),
        },
        Argument::Local(size) => Pointee::Local { size: *size },
        Argument::Image(image) => {
            // Only the bounds of images are checked, so what a kernel writes to one cannot be followed.
            image.memory().assume_defined();
            Pointee::None
        }
        Argument::Bytes(_) | Argument::Sampler(_) => Pointee::None,
    }
}

/// Ties what a launch has touched to the allocations of its arguments.
pub(crate) fn footprints_of(
    kernel: &Kernel,
    arguments: &[Argument],
    found: Vec<heddle_check::Footprint>,
) -> Vec<Footprint> {
    let info = kernel.info();
    let tie = |heddle_check::Footprint { argument, writes, ranges, first }| {
        let memory = arguments[argument].clone().into_memory()?.root();
        let names = Some([info.name.clone(), info.params[argument].name.clone()]);
        let event =
            Event { action: format!("{} by kernel '{}'", first.action, info.name), ..first };
        Some(Footprint { memory, writes, ranges, names, event })
    };
    found.into_iter().filter_map(tie).collect()
}
