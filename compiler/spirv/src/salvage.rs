//! Keeps the kernels that the device can run, of a module that has others too.
//!
//! Compilers put many kernels in one module, and declare what any of them needs. So a capability that
//! the device lacks is no error in itself. What cannot be declared is remembered, and fails whatever
//! uses it. The kernels that reach a failure are left out, and the rest are translated without them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::Instruction;
use crate::unit::Unit;
use crate::{Error, Id};

/// What a module declares and the device lacks.
#[derive(Default)]
pub struct Gaps {
    names: BTreeSet<String>,
    /// Why an id could not be declared.
    broken: FxHashMap<Id, Error>,
}

impl Gaps {
    pub fn add(&mut self, name: String) {
        self.names.insert(name);
    }

    /// Adds all of them to an error, which tells of only one.
    pub fn explain(&self, error: Error) -> Error {
        if self.names.is_empty() {
            return error;
        }
        let names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        Error(format!("{error}; the device lacks {}", names.join(", ")))
    }
}

/// Why functions cannot run.
pub type Failures = FxHashMap<Id, Error>;

impl Unit<'_> {
    /// Leaves the failure of a declaration to its users, unless the module has no excuse for it.
    pub fn defer(&mut self, inst: Instruction, error: Error) -> Result<(), Error> {
        let result = match inst.op {
            op if op.is_type() => inst.operands.word(0).ok(),
            op if op.is_constant() => inst.operands.word(1).ok(),
            Op::Undef | Op::Variable | Op::Function | Op::ExtInst => inst.operands.word(1).ok(),
            // The instructions of extensions are too many to know their operands.
            op if op as u32 >= FIRST_EXTENSION_OPCODE && !op.is_annotation() => None,
            _ => return Err(error),
        };
        if self.gaps.names.is_empty() {
            return Err(error);
        }
        self.gaps.broken.extend(result.map(|id| (id, error)));
        Ok(())
    }

    pub fn is_broken(&self, id: Id) -> bool {
        self.gaps.broken.contains_key(&id)
    }

    /// The problem with an id that is not the `thing` that it should be.
    pub fn missing(&self, id: Id, thing: &str) -> String {
        match self.gaps.broken.get(&id) {
            // A chain of declarations names only its first and its last.
            Some(Error(why)) => {
                format!("{NEEDS}{}", why.split_once(NEEDS).map_or(&**why, |(_, first)| first))
            }
            None => format!("%{id} is no {thing}"),
        }
    }

    /// Adds the functions that call a failed one, directly or through others.
    pub fn spread_to_callers(&self, failures: &mut Failures) {
        let mut callers: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
        for id in &self.function_order {
            for inst in self.functions[id].body {
                if let (Op::FunctionCall, Ok(callee)) = (inst.op, inst.operands.word(2)) {
                    callers.entry(callee).or_default().push(*id);
                }
            }
        }
        let mut work: Vec<Id> = failures.keys().copied().collect();
        work.sort_unstable();
        while let Some(callee) = work.pop() {
            for caller in callers.remove(&callee).unwrap_or_default() {
                if !failures.contains_key(&caller) {
                    failures.insert(caller, failures[&callee].clone());
                    work.push(caller);
                }
            }
        }
    }
}

const FIRST_EXTENSION_OPCODE: u32 = 4096;
const NEEDS: &str = "it needs the result of ";
