//! The overloads that a module needs from the built-in library of OpenCL C.
//!
//! They are compiled together once all are known. Until then, calls have provisional targets.

use heddle_front::Signature;
use heddle_ir::{EntityRef, FuncId, GlobalId, Module, Op, Type};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::binary::Instruction;

/// The first provisional `FuncId`.
const PROVISIONAL: usize = 1 << 31;

#[derive(Default)]
pub struct Library<'a> {
    signatures: Vec<Signature>,
    /// For each signature, its first use and the results that this expects.
    uses: Vec<(Instruction<'a>, Vec<Type>)>,
    numbers: FxHashMap<Signature, usize>,
}

impl<'a> Library<'a> {
    pub fn want(&mut self, signature: Signature, user: Instruction<'a>, gives: &[Type]) -> FuncId {
        let number = *self.numbers.entry(signature).or_insert_with_key(|signature| {
            self.signatures.push(signature.clone());
            self.uses.push((user, gives.to_vec()));
            self.uses.len() - 1
        });
        FuncId::new(PROVISIONAL + number)
    }

    pub fn add_to(self, module: &mut Module, annotations: bool) -> Result<(), Error> {
        if self.signatures.is_empty() {
            return Ok(());
        }
        let error = |index: usize, problem: &str| {
            let Signature { name, params } = &self.signatures[index];
            self.uses[index].0.error(format!("'{name}({})' {problem}", params.join(", ")))
        };
        let library = heddle_front::builtins(&self.signatures, annotations)
            .map_err(|index| error(index, "is no built-in function"))?;
        let mut pairs = library.functions.values().zip(&self.uses);
        if let Some(index) = pairs.position(|(func, (_, gives))| func.results != *gives) {
            return Err(error(index, "has a result of another type"));
        }
        let (first_function, first_global) = (module.functions.len(), module.globals.len());
        let moved = |id: GlobalId| GlobalId::new(first_global + id.index());
        let retarget = |func: &mut heddle_ir::Function, first: usize| {
            for inst in func.values.values_mut() {
                if let Op::Call(callee) = &mut inst.op
                    && let Some(number) = callee.index().checked_sub(first)
                {
                    *callee = FuncId::new(first_function + number);
                }
            }
        };
        module.functions.values_mut().for_each(|func| retarget(func, PROVISIONAL));
        for (_, mut func) in library.functions {
            retarget(&mut func, 0);
            func.rename_globals(moved);
            module.functions.push(func);
        }
        for (_, mut global) in library.globals {
            global.relocations.iter_mut().for_each(|it| it.target = moved(it.target));
            module.globals.push(global);
        }
        Ok(())
    }
}
