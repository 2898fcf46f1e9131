//! The instructions outside functions, and where each function starts and ends.

use std::rc::Rc;

use spirv::{AddressingModel, Capability, ExecutionModel, MemoryModel, Op};

use crate::binary::{Instruction, Operands, UNKNOWN};
use crate::kernels::EntryPoint;
use crate::support::CAPABILITIES;
use crate::types::{Kind, Type};
use crate::unit::Unit;
use crate::{Checked, Error, Id, require, unsupported};

/// A set of extended instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Set {
    OpenCl,
    Debug,
    /// Its instructions change no result.
    Ignored,
    Unsupported,
}

#[derive(Clone)]
pub struct Function<'a> {
    pub id: Id,
    /// Its `OpFunction`.
    pub header: Instruction<'a>,
    pub result: Rc<Type>,
    pub params: Rc<[(Id, Rc<Type>)]>,
    /// From the first `OpLabel` on, without the `OpFunctionEnd`. Empty in a declaration.
    pub body: &'a [Instruction<'a>],
}

impl<'a> Unit<'a> {
    pub fn declare_all(&mut self, mut rest: &'a [Instruction<'a>]) -> Result<(), Error> {
        while let Some(&inst) = rest.first() {
            let (taken, declared) = match inst.op {
                Op::Function => {
                    let length = function_length(rest)?;
                    (length, self.declare_function(&rest[..length - 1]))
                }
                _ => (1, self.declare(inst).map_err(|problem| inst.error(problem))),
            };
            declared.or_else(|error| self.defer(inst, error))?;
            rest = &rest[taken..];
        }
        match self.has_memory_model {
            true => Ok(()),
            false => Err(Error("the module has no OpMemoryModel".into())),
        }
    }

    fn declare(&mut self, inst: Instruction<'a>) -> Checked {
        let Instruction { op, operands, .. } = inst;
        match op {
            // An extension brings capabilities and instructions, which are checked themselves.
            Op::Nop | Op::Line | Op::NoLine | Op::Extension => {}
            Op::Capability => match Capability::from_u32(operands.word(0)?) {
                Some(capability) if CAPABILITIES.contains(&capability) => {}
                Some(capability) => self.gaps.add(format!("{capability:?}")),
                None => self.gaps.add(format!("capability {}", operands.word(0)?)),
            },
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {}
            // Whatever uses its result fails.
            UNKNOWN => {}
            Op::ExtInstImport => self.import(operands)?,
            Op::MemoryModel => {
                let addressing = operands.named(0, AddressingModel::from_u32)?;
                let is_64_bit = addressing == AddressingModel::Physical64;
                require!(is_64_bit, "the device needs Physical64 addressing, not {addressing:?}");
                let model = operands.named(1, MemoryModel::from_u32)?;
                require!(model == MemoryModel::OpenCL, "the model {model:?} is not supported");
                self.has_memory_model = true;
            }
            Op::EntryPoint => {
                let model = operands.named(0, ExecutionModel::from_u32)?;
                require!(model == ExecutionModel::Kernel, "the model {model:?} is not supported");
                let (function, name) = (operands.word(1)?, operands.string(2)?.0);
                self.entry_points.push(EntryPoint { inst, function, name });
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.modes.entry(operands.word(0)?).or_default().push(inst);
            }
            Op::ExtInst => match self.set(operands.word(2)?)? {
                Set::OpenCl | Set::Unsupported => return unsupported(),
                Set::Debug => {
                    self.notes.read_debug(operands.word(1)?, operands.word(3)?, operands.from(4));
                }
                Set::Ignored => {}
            },
            Op::TypeForwardPointer => self.declare_forward_pointer(operands)?,
            Op::Variable => self.declare_variable(inst)?,
            Op::ModuleProcessed => {}
            _ if op.is_debug() || op.is_annotation() => self.notes.read(inst)?,
            _ if op.is_type() => self.declare_type(op, operands)?,
            _ if op.is_constant() || op == Op::Undef => self.declare_constant(inst)?,
            _ => return unsupported(),
        }
        Ok(())
    }

    fn import(&mut self, operands: Operands) -> Checked {
        let set = match &*operands.string(1)?.0 {
            "OpenCL.std" => Set::OpenCl,
            "OpenCL.DebugInfo.100" => Set::Debug,
            "DebugInfo" | "SPIRV.debug" => Set::Ignored,
            name if name.starts_with("NonSemantic.") => Set::Ignored,
            name => {
                self.gaps.add(format!("the instruction set '{name}'"));
                Set::Unsupported
            }
        };
        let id = self.new_id(operands.word(0)?)?;
        self.sets.insert(id, set);
        Ok(())
    }

    pub fn set(&self, id: Id) -> Checked<Set> {
        self.sets.get(&id).copied().ok_or_else(|| format!("%{id} is no instruction set"))
    }

    /// Takes its instructions without the `OpFunctionEnd`.
    fn declare_function(&mut self, insts: &'a [Instruction<'a>]) -> Result<(), Error> {
        let header = insts[0];
        let start = insts.iter().position(|it| it.op == Op::Label).unwrap_or(insts.len());
        let mut params = Vec::new();
        for inst in &insts[1..start] {
            let param = match inst.op {
                Op::Line | Op::NoLine | Op::Nop => continue,
                Op::FunctionParameter => self.typed_id(inst.operands),
                _ => Err("it stands in no block".into()),
            };
            params.push(param.map_err(|problem| inst.error(problem))?);
        }
        self.add_function(header, params, &insts[start..]).map_err(|it| header.error(it))
    }

    fn typed_id(&mut self, operands: Operands) -> Checked<(Id, Rc<Type>)> {
        Ok((self.new_id(operands.word(1)?)?, self.ty(operands.word(0)?)?))
    }

    fn add_function(
        &mut self,
        header: Instruction<'a>,
        params: Vec<(Id, Rc<Type>)>,
        body: &'a [Instruction<'a>],
    ) -> Checked {
        let (id, result) = self.typed_id(header.operands)?;
        let Kind::Function(gives, takes) = &self.ty(header.operands.word(3)?)?.kind else {
            return Err("it needs a function type".into());
        };
        let same = takes.len() == params.len() && gives.size == result.size;
        require!(same, "its parameters or its result differ from those of its type");
        let imported = self.notes.of(id).import().is_some();
        require!(body.is_empty() == imported, "it must either have a body or be imported");
        self.functions.insert(id, Function { id, header, result, params: params.into(), body });
        self.function_order.push(id);
        self.note_link_once(id);
        Ok(())
    }

    pub fn function(&self, id: Id) -> Checked<Function<'a>> {
        self.functions.get(&id).cloned().ok_or_else(|| self.missing(id, "function"))
    }
}

/// How many of the instructions belong to the function that they start with.
fn function_length(insts: &[Instruction]) -> Result<usize, Error> {
    let end = insts.iter().skip(1).position(|it| matches!(it.op, Op::Function | Op::FunctionEnd));
    let end = end.map(|at| at + 1).filter(|&at| insts[at].op == Op::FunctionEnd);
    end.map(|at| at + 1).ok_or_else(|| insts[0].error("it has no OpFunctionEnd"))
}
