//! Functions: from SPIR-V's instructions to scalar IR.
//!
//! A value is one IR value for each leaf of its type, and a `half` is its bits. Calls pass leaves
//! too, and `ByVal` pointers to the caller's copy, so they link with those of OpenCL C.

mod arithmetic;
mod atomics;
mod built_ins;
mod call;
mod compare;
mod composite;
mod convert;
mod copy;
mod emit;
mod extended;
mod flow;
mod groups;
mod idioms;
mod images;
mod imports;
mod memory;
mod odd_integers;
mod read_only;
mod scans;
mod sub_group_intel;

use std::rc::Rc;

use heddle_ir::abi::generic;
use heddle_ir::{self as ir, Args, BinaryOp, Block, CastOp, Loc, Space, Value};
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::{Instruction, Operands, UNKNOWN};
use crate::constants::Leaf;
use crate::declarations::{Function, Set};
use crate::notes::Line;
use crate::types::Type;
use crate::unit::Unit;
use crate::{Checked, Error, Id, require, unsupported};

/// How a function gets composites and booleans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convention {
    Call,
    /// As a kernel gets them from the host: each through a `constant` pointer, and a boolean as a byte.
    Launch,
}

#[derive(Clone)]
struct Operand {
    ty: Rc<Type>,
    parts: Args,
    /// What a pointer pointed to before it was cast.
    origin: Option<Rc<Type>>,
}

impl Operand {
    fn new(ty: Rc<Type>, parts: Args) -> Self {
        Self { ty, parts, origin: None }
    }

    fn scalar(&self) -> Checked<Value> {
        match self.parts[..] {
            [value] => Ok(value),
            _ => Err("it needs a scalar".into()),
        }
    }
}

/// An instruction that has a result.
#[derive(Clone, Copy)]
struct Operation<'o> {
    op: Op,
    ty: &'o Rc<Type>,
    id: Id,
    /// Those after the result.
    args: Operands<'o>,
}

pub struct Body<'u, 'a> {
    unit: &'u mut Unit<'a>,
    func: ir::Function,
    block: Block,
    values: FxHashMap<Id, Operand>,
    read_only: read_only::Findings,
    /// The private copies of built-in variables.
    built_ins: FxHashMap<Id, Value>,
    private_bytes: u64,
    line: Option<Line>,
    /// The one being translated.
    inst: Instruction<'a>,
    /// Its place, once it needs one.
    loc: Option<Loc>,
    relaxed: bool,
    /// Why some operation for it could not be emitted.
    problem: Option<String>,
}

impl<'u, 'a> Body<'u, 'a> {
    fn new(unit: &'u mut Unit<'a>, inst: Instruction<'a>) -> Self {
        let func = ir::Function::new("", &[], &[]);
        Self {
            unit,
            block: func.entry,
            func,
            values: FxHashMap::default(),
            read_only: read_only::Findings::default(),
            built_ins: FxHashMap::default(),
            private_bytes: 0,
            line: None,
            inst,
            loc: None,
            relaxed: false,
            problem: None,
        }
    }

    pub fn translate(
        unit: &'u mut Unit<'a>,
        function: &Function<'a>,
        convention: Convention,
    ) -> Result<ir::Function, Error> {
        let read_only = read_only::find(unit, function, convention);
        let mut body = Self { read_only, ..Self::new(unit, function.header) };
        body.step(function.header, |body| body.enter(function, convention))?;
        body.blocks(function.body)?;
        Ok(body.func)
    }

    /// The value of an `OpSpecConstantOp`, which is what translating its operation folds to.
    pub fn evaluate(
        unit: &'u mut Unit<'a>,
        inst: Instruction<'a>,
        op: Op,
        ty: &Rc<Type>,
        args: Operands,
    ) -> Checked<Vec<Leaf>> {
        let mut body = Self::new(unit, inst);
        let result = body.pure(Operation { op, ty, id: inst.operands.word(1)?, args })?;
        body.problem.take().map_or(Ok(()), Err)?;
        body.check_parts(ty, &result.parts)?;
        let leaves = result.parts.iter().map(|&value| body.leaf_of(value));
        leaves
            .collect::<Option<_>>()
            .ok_or_else(|| "the result is not known before the launch".into())
    }

    fn leaf_of(&self, mut value: Value) -> Option<Leaf> {
        let (mut offset, mut tag) = (0_u64, 0);
        match self.func.op(value) {
            ir::Op::Undef => return Some(Leaf::Undef),
            ir::Op::Const(bits) => return Some(Leaf::Bits(bits)),
            _ => {}
        }
        loop {
            let args = self.func.args(value);
            let second = || self.func.as_const(args[1]);
            match self.func.op(value) {
                ir::Op::Global(target) => return Some(Leaf::Address { target, offset, tag }),
                ir::Op::Cast(CastOp::Bitcast) => {}
                ir::Op::PtrAdd | ir::Op::Binary(BinaryOp::Add) => {
                    offset = offset.wrapping_add(second()?);
                }
                ir::Op::Binary(BinaryOp::Or) if second()? << (64 - generic::SHIFT) == 0 => {
                    tag |= second()? >> generic::SHIFT;
                }
                _ => return None,
            }
            value = args[0];
        }
    }

    /// Does work on behalf of an instruction, which any error names.
    fn step<T>(
        &mut self,
        inst: Instruction<'a>,
        work: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Result<T, Error> {
        (self.inst, self.loc, self.relaxed) = (inst, None, false);
        let result = work(self);
        self.problem.take().map_or(result, Err).map_err(|problem| inst.error(problem))
    }

    fn get(&mut self, id: Id) -> Checked<Operand> {
        if let Some(known) = self.values.get(&id) {
            self.unit.spend(known.parts.len() as u64 / 16)?;
            return Ok(known.clone());
        }
        if self.unit.built_ins.contains_key(&id) {
            return self.built_in_address(id);
        }
        let constant = self.unit.constant(id).map_err(|_| self.unit.missing(id, "value here"))?;
        let (types, mut leaves) = (self.unit.leaves(&constant.ty)?, Vec::new());
        constant.add_leaves(&mut leaves);
        let parts = types.into_iter().zip(leaves).map(|((_, ty), leaf)| self.leaf(ty, leaf));
        Ok(Operand::new(constant.ty.clone(), parts.collect()))
    }

    fn leaf(&mut self, ty: ir::Type, leaf: Leaf) -> Value {
        let (target, offset, tag) = match leaf {
            Leaf::Undef => return self.func.undef(ty),
            Leaf::Bits(bits) => return self.func.constant(ty, bits),
            Leaf::Address { target, offset, tag } => (target, offset, tag),
        };
        let base = self.global_address(target);
        let mut address = self.ptr_offset(base, offset);
        if tag != 0 {
            let bits = self.bits(address);
            address = self.binary_imm(BinaryOp::Or, bits, tag << generic::SHIFT);
        }
        self.cast(CastOp::Bitcast, ty, address)
    }

    fn arg(&mut self, args: Operands, index: usize) -> Checked<Operand> {
        self.get(args.word(index)?)
    }

    fn scalar(&mut self, args: Operands, index: usize) -> Checked<Value> {
        self.arg(args, index)?.scalar()
    }

    fn all_args(&mut self, args: Operands) -> Checked<Vec<Operand>> {
        args.0.iter().map(|&id| self.get(id)).collect()
    }

    /// A private variable that is [only read](read_only) may lie in constant memory.
    fn check_parts(&mut self, ty: &Type, parts: &[Value]) -> Checked {
        let leaves = self.unit.leaves(ty)?;
        let fits = |(&(_, wanted), &part): (&(u64, ir::Type), &Value)| {
            let found = self.func.ty(part);
            let spaces = (wanted.space(), found.space());
            wanted == found || spaces == (Some(Space::Private), Some(Space::Constant))
        };
        require!(
            leaves.len() == parts.len() && leaves.iter().zip(parts).all(fits),
            "a value does not have the type that it should"
        );
        Ok(())
    }

    fn define(&mut self, id: Id, value: Operand) -> Checked {
        self.unit.check_bound(id)?;
        self.check_parts(&value.ty, &value.parts)?;
        let new = !self.unit.declares(id) && self.values.insert(id, value).is_none();
        require!(new, "%{id} is defined twice");
        Ok(())
    }

    /// Any instruction that is no part of the control flow.
    fn instruction(&mut self) -> Checked {
        let Instruction { op, operands, .. } = self.inst;
        match op {
            Op::Line => self.line = Some((operands.word(0)?, operands.word(1)?, operands.word(2)?)),
            Op::NoLine => self.line = None,
            Op::Nop | Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR => {}
            Op::LoopControlINTEL
            | Op::AliasDomainDeclINTEL
            | Op::AliasScopeDeclINTEL
            | Op::AliasScopeListDeclINTEL => {}
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => {
                self.write_block(op, operands)?;
            }
            UNKNOWN => return Err("its opcode is unknown".into()),
            Op::ExtInst if self.unit.set(operands.word(2)?)? == Set::Unsupported => {
                return unsupported();
            }
            Op::Store => self.store_instruction(operands)?,
            Op::CopyMemory | Op::CopyMemorySized => self.copy_instruction(op, operands)?,
            Op::ImageWrite => self.write_image(operands)?,
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(op, operands)?,
            Op::ControlBarrier | Op::MemoryBarrier | Op::GroupWaitEvents => {
                self.synchronize(op, operands)?;
            }
            Op::ExtInst if self.unit.set(operands.word(2)?)? != Set::OpenCl => {
                self.debug_instruction(operands)?;
            }
            _ => {
                let ty = self.unit.types.get(&operands.word(0).unwrap_or(0)).cloned();
                let ty = ty.ok_or_else(|| self.lacks_type(operands))?;
                let (id, args) = (operands.word(1)?, operands.from(2));
                self.unit.notes.check(id)?;
                self.relaxed =
                    self.unit.request.options.unsafe_math || self.unit.notes.of(id).relaxed;
                let result = self.operation(Operation { op, ty: &ty, id, args })?;
                self.define(id, result)?;
            }
        }
        Ok(())
    }

    /// The problem with an instruction whose first operand is no type.
    fn lacks_type(&self, operands: Operands) -> String {
        match operands.word(0) {
            Ok(id) if self.unit.is_broken(id) => self.unit.missing(id, "type"),
            _ => "it has no result type, or is not supported".into(),
        }
    }

    fn operation(&mut self, it: Operation) -> Checked<Operand> {
        let parts = match it.op {
            Op::Variable => self.variable(it),
            Op::Load => self.load_instruction(it),
            Op::FunctionCall => self.call_instruction(it),
            Op::ExtInst => self.extended(it),
            Op::GroupAsyncCopy => self.async_copy(it),
            Op::AtomicFlagTestAndSet => self.atomic(it),
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => self.atomic(it),
            op if let Some(combiner) = scans::combiner(op) => self.scan(it, combiner),
            Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => self.read_block(it),
            op if within(op, Op::SubgroupShuffleINTEL, Op::SubgroupShuffleXorINTEL) => {
                self.intel_shuffle(it)
            }
            op if within(op, Op::AtomicLoad, Op::AtomicXor) => self.atomic(it),
            op if within(op, Op::SampledImage, Op::ImageQuerySamples) => self.image(it),
            op if within(op, Op::GroupAll, Op::GroupBroadcast) => self.group(it),
            op if within(op, Op::GroupNonUniformElect, Op::GroupNonUniformShuffleDown) => {
                self.sub_group(it)
            }
            Op::GroupNonUniformRotateKHR => self.sub_group(it),
            _ => return self.pure(it),
        };
        Ok(Operand::new(it.ty.clone(), parts?))
    }

    /// An operation that depends on nothing but its operands.
    fn pure(&mut self, it: Operation) -> Checked<Operand> {
        let parts = match it.op {
            _ if self.computes_with_odd_integers(it) => self.odd_integers(it),
            Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::CopyObject => {
                return self.reinterpret(it);
            }
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(it, false),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.access_chain(it, true),
            Op::GenericCastToPtrExplicit | Op::GenericPtrMemSemantics => self.ask_space(it),
            Op::PtrDiff | Op::SizeOf => self.measure(it),
            Op::PtrEqual | Op::PtrNotEqual => self.comparison(it),
            Op::Undef | Op::Select | Op::CopyLogical | Op::ExpectKHR => self.composite(it),
            op if within(op, Op::VectorExtractDynamic, Op::CompositeInsert) => self.composite(it),
            op if within(op, Op::ConvertFToU, Op::ConvertUToPtr) => self.conversion(it),
            op if within(op, Op::Any, Op::FUnordGreaterThanEqual) => self.comparison(it),
            op if within(op, Op::SNegate, Op::BitCount) => self.arithmetic(it),
            op if within(op, Op::SDot, Op::SUDotAccSat) => self.integer_dot(it),
            _ => unsupported(),
        };
        Ok(Operand::new(it.ty.clone(), parts?))
    }
}

/// The specification numbers the instructions of one family together.
fn within(op: Op, first: Op, last: Op) -> bool {
    (first..=last).contains(&op)
}
