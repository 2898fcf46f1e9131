//! The types and enumerators that every program can use, and may also declare anew.

use heddle_ir::{AccessQualifier, ImageKind};

use super::{Checker, Entity};
use crate::Version;
use crate::token::Symbol;
use crate::types::{Num, Type};

const ENUMERATORS: &[(&str, u64)] = &[
    ("memory_order_relaxed", 0),
    ("memory_order_acquire", 2),
    ("memory_order_release", 3),
    ("memory_order_acq_rel", 4),
    ("memory_order_seq_cst", 5),
    ("memory_scope_work_item", 0),
    ("memory_scope_work_group", 1),
    ("memory_scope_device", 2),
    ("memory_scope_all_svm_devices", 3),
    ("memory_scope_all_devices", 3),
    ("memory_scope_sub_group", 4),
];

/// The type of a predefined name in any version.
pub(super) fn named_type(name: &str) -> Option<Type> {
    Type::from_name(name).or_else(|| {
        Some(match name {
            "sampler_t" => Type::Sampler,
            "event_t" => Type::Event,
            "cl_mem_fence_flags" | "memory_order" | "memory_scope" => Type::UINT,
            "atomic_flag" => Type::Atomic(Num::Int),
            _ => match name.strip_prefix("atomic_").map(Type::from_name) {
                Some(Some(Type::Num(num))) if num.size() >= 4 => Type::Atomic(num),
                _ => Type::Image(ImageKind::from_name(name)?, AccessQualifier::ReadOnly),
            },
        })
    })
}

impl Checker<'_> {
    /// What a name means where nothing declares it.
    pub fn predefined(&mut self, name: Symbol) -> Option<Entity> {
        let text = &self.context.names[name];
        if text.starts_with("__hd_") {
            return self.in_library.then(|| self.library_declaration(name))?;
        }
        let is_modern = text.starts_with("atomic_") || text.starts_with("memory_");
        if is_modern && self.options.version < Version::V2_0 && !self.in_library {
            return None;
        }
        *self.predefined.entry(name).or_insert_with(|| match named_type(text) {
            Some(ty) => Some(Entity::Typedef(ty.into())),
            None => {
                let &(_, value) = ENUMERATORS.iter().find(|entry| entry.0 == text)?;
                Some(Entity::Enumerator(Num::Int, value))
            }
        })
    }
}
