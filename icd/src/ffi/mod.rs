//! The C boundary: handles, pointers, error codes, and the wrappers around entry points.

mod entry;
mod error;
mod info;
mod object;
mod pointer;

pub(crate) use entry::{
    Named, create, create_anyway, create_or_null, enqueue, entry, plain, query, record, refuse,
    refuse_creation, status,
};
pub(crate) use error::{ClError, ClResult, Volume, bail, cl_error, ensure};
pub(crate) use info::Info;
pub(crate) use object::{Kind, Object, Ref, Registry, locked, release, retain};
pub(crate) use pointer::{HostMemory, In, Out, Update, UserData};
