//! What a debugger needs to know of a function's source. The front end adds it under
//! `-g -cl-opt-disable`, along with a [`Stop`](crate::Annotation::Stop) before each statement. The
//! text form leaves it out.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::Value;
use crate::function::handle;

handle!(TypeId, "type");

#[derive(Clone, Debug)]
pub struct FunctionInfo {
    /// As the source spells it.
    pub name: String,
    /// For each scope, the one around it, which comes earlier. The first is the function's own.
    pub scopes: Vec<Option<usize>>,
    pub variables: Vec<Variable>,
    /// The functions of a unit share them.
    pub types: Arc<Types>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: TypeId,
    pub scope: usize,
    pub is_parameter: bool,
    /// A slot, a global, or a parameter of the function.
    pub address: Value,
}

pub type Types = PrimaryMap<TypeId, SourceType>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceType {
    Void,
    Number {
        name: String,
        encoding: Encoding,
        bytes: u8,
    },
    Pointer(TypeId),
    Array {
        element: TypeId,
        length: Option<u64>,
    },
    /// A struct, a union, or a vector with its components as members. One that is not complete has
    /// no size.
    Record {
        name: Option<String>,
        is_union: bool,
        bytes: Option<u64>,
        members: Vec<Member>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Boolean,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// `None` for an anonymous struct or union.
    pub name: Option<String>,
    pub ty: TypeId,
    pub offset: u64,
}
