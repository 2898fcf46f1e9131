//! The range of a launch, as the user gives it.

use std::fmt;

use heddle_ir::abi::NdRange;

use super::local_size;
use crate::{Error, ErrorKind, Kernel, limits};

/// The work-items that the user asks for. Dimensions past `dims` have offset 0 and sizes of 1.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub dims: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// `None` leaves it to the driver.
    pub local: Option<[u64; 3]>,
}

impl Grid {
    /// One to three dimensions, with no offset.
    pub fn new(global: &[u64], local: Option<&[u64]>) -> Self {
        let padded = |sizes: &[u64]| std::array::from_fn(|dim| sizes.get(dim).map_or(1, |&n| n));
        let dims = global.len() as u32;
        Self { dims, offset: [0; 3], global: padded(global), local: local.map(padded) }
    }

    /// Checks the grid and settles its local size.
    pub fn resolve(&self, kernel: &Kernel, threads: usize) -> Result<NdRange, Error> {
        let Self { dims, offset, global, local } = *self;
        if (0..3).any(|dim| offset[dim].checked_add(global[dim]).is_none()) {
            let (offset, global) = (self.show(offset), self.show(global));
            let reason = format!("the offset {offset} plus the global size {global} passes 2^64");
            return Err(ErrorKind::GlobalOffset.because(reason));
        }
        let Some(items) = global.iter().try_fold(1, |items: u64, &size| items.checked_mul(size))
        else {
            let reason =
                format!("the global size {} has 2^64 work-items or more", self.show(global));
            return Err(ErrorKind::GlobalSize.because(reason));
        };
        if items == 0 {
            return Ok(NdRange { dims, offset, global, local: [1; 3] });
        }
        let info = kernel.info();
        let local = local.or(info.required_local_size);
        let sub_group_size = u64::from(info.sub_group_size());
        let sub_groups = info.required_sub_groups.map(u64::from);
        let local = local.or(sub_groups.map(|count| [count * sub_group_size, 1, 1]));
        let local = local.unwrap_or_else(|| local_size::choose(global, threads));
        self.check_local_size(local, kernel)?;
        Ok(NdRange { dims, offset, global, local })
    }

    fn check_local_size(&self, local: [u64; 3], kernel: &Kernel) -> Result<(), Error> {
        use ErrorKind::{GroupSize, ItemSize};
        let (info, limit) = (kernel.info(), limits::GROUP_SIZE);
        let refuse = |kind: ErrorKind, problem: fmt::Arguments| {
            let (name, local) = (&info.name, self.show(local));
            Err(kind.because(format!("for kernel '{name}', the local size {local} {problem}")))
        };
        let items = local.iter().fold(1, |items: u64, &size| items.saturating_mul(size));
        if local.iter().any(|&size| size > limit) {
            return refuse(ItemSize, format_args!("passes the limit of {limit} in one dimension"));
        }
        if !(1..=limit).contains(&items) {
            return refuse(GroupSize, format_args!("makes {items} work-items, not 1 to {limit}"));
        }
        if let Some(required) = info.required_local_size.filter(|&required| required != local) {
            let [x, y, z] = required;
            return refuse(
                GroupSize,
                format_args!("is not its reqd_work_group_size({x}, {y}, {z})"),
            );
        }
        let sub_groups = items.div_ceil(u64::from(info.sub_group_size()));
        if let Some(required) = info.required_sub_groups.filter(|&it| u64::from(it) != sub_groups) {
            let problem = format_args!("makes {sub_groups} sub-groups, and it requires {required}");
            return refuse(GroupSize, problem);
        }
        if info.uniform_groups && (0..3).any(|dim| !self.global[dim].is_multiple_of(local[dim])) {
            let global = self.show(self.global);
            let problem = format_args!(
                "does not divide the global size {global}; a smaller last group needs \
                 -cl-std=CL2.0 or later, without -cl-uniform-work-group-size"
            );
            return refuse(GroupSize, problem);
        }
        Ok(())
    }

    /// As in `1920x1080`.
    fn show(&self, sizes: [u64; 3]) -> String {
        let used = sizes[..self.dims as usize].iter().map(u64::to_string);
        used.collect::<Vec<String>>().join("x")
    }
}
