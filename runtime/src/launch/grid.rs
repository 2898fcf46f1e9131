//! The range of a launch, as the user gives it.

use heddle_ir::abi::NdRange;

use super::local_size;
use crate::{Error, Kernel, limits};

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
            return Err(Error::GlobalOffset);
        }
        let items = global.iter().try_fold(1, |items: u64, &size| items.checked_mul(size));
        if items.ok_or(Error::GlobalSize)? == 0 {
            return Ok(NdRange { dims, offset, global, local: [1; 3] });
        }
        let info = kernel.info();
        let local = local.or(info.required_local_size);
        let sub_group_size = u64::from(info.sub_group_size());
        let sub_groups = info.required_sub_groups.map(u64::from);
        let local = local.or(sub_groups.map(|count| [count * sub_group_size, 1, 1]));
        let local = local.unwrap_or_else(|| local_size::choose(global, threads));
        let items = local.iter().fold(1, |items: u64, &size| items.saturating_mul(size));
        if local.iter().any(|&size| size > limits::GROUP_SIZE) {
            return Err(Error::ItemSize);
        }
        if items > limits::GROUP_SIZE
            || sub_groups.is_some_and(|count| count != items.div_ceil(sub_group_size))
            || local.contains(&0)
            || info.required_local_size.is_some_and(|required| required != local)
            || (info.uniform_groups && (0..3).any(|dim| global[dim] % local[dim] != 0))
        {
            return Err(Error::GroupSize);
        }
        Ok(NdRange { dims, offset, global, local })
    }
}
