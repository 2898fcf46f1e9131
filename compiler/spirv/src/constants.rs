//! Constants, with specialization applied, and their bytes in memory.

use std::rc::Rc;

use heddle_ir::abi::sampler;
use heddle_ir::{Global, GlobalId, Relocation};
use spirv::Op;

use crate::binary::{Instruction, Operands};
use crate::body::Body;
use crate::types::{Kind, ODD_INTS_IN_MEMORY, Type};
use crate::unit::Unit;
use crate::{Checked, Id, require};

#[derive(Clone, Copy, Debug)]
pub enum Leaf {
    Undef,
    Bits(u64),
    /// A variable's address plus an offset, in a generic pointer with this tag.
    Address {
        target: GlobalId,
        offset: u64,
        tag: u64,
    },
}

#[derive(Debug)]
pub enum Contents {
    /// The same in every leaf.
    All(Leaf),
    Leaves(Vec<Leaf>),
    Members(Vec<Rc<Constant>>),
}

#[derive(Debug)]
pub struct Constant {
    pub ty: Rc<Type>,
    pub contents: Contents,
}

impl Constant {
    /// Its type must not be too large for a value.
    pub fn add_leaves(&self, leaves: &mut Vec<Leaf>) {
        match &self.contents {
            Contents::All(leaf) => leaves.extend((0..self.ty.leaves).map(|_| leaf)),
            Contents::Leaves(all) => leaves.extend(all),
            Contents::Members(members) => members.iter().for_each(|it| it.add_leaves(leaves)),
        }
    }

    /// Whether memory that holds it is all zeros.
    pub fn is_blank(&self) -> bool {
        matches!(self.contents, Contents::All(Leaf::Undef | Leaf::Bits(0)))
    }
}

impl<'a> Unit<'a> {
    pub fn constant(&self, id: Id) -> Checked<Rc<Constant>> {
        self.constants.get(&id).cloned().ok_or_else(|| self.missing(id, "constant"))
    }

    /// The bits of a constant integer.
    pub fn integer(&self, id: Id) -> Checked<u64> {
        match &*self.constant(id)? {
            Constant { ty, contents: Contents::All(Leaf::Bits(bits)) }
                if matches!(ty.kind, Kind::Int(_)) =>
            {
                Ok(*bits)
            }
            _ => Err(format!("%{id} is no constant integer")),
        }
    }

    pub fn declare_constant(&mut self, inst: Instruction<'a>) -> Checked {
        let Instruction { op, operands, .. } = inst;
        let (ty, id) = (self.ty(operands.word(0)?)?, self.new_id(operands.word(1)?)?);
        let operands = operands.from(2);
        let contents = match op {
            Op::Undef => Contents::All(Leaf::Undef),
            Op::ConstantNull => Contents::All(Leaf::Bits(0)),
            Op::ConstantComposite | Op::SpecConstantComposite => self.members(&ty, operands)?,
            Op::SpecConstantOp => {
                let op = operands.named(0, Op::from_u32)?;
                let leaves = Body::evaluate(self, inst, op, &ty, operands.from(1));
                match leaves.map_err(|problem| format!("in its Op{op:?}, {problem}"))? {
                    leaves if leaves.len() == 1 => Contents::All(leaves[0]),
                    leaves => Contents::Leaves(leaves),
                }
            }
            Op::Constant | Op::SpecConstant if let Kind::OddInt(bits) = ty.kind => {
                let given =
                    self.notes.of(id).spec_id.and_then(|it| self.request.specialization.get(&it));
                let own = operands.0.iter().rfold(0, |high, &word| high << 32 | u128::from(word));
                let value = given.map_or(own, |&it| it.into()) & u128::MAX >> (128 - bits);
                Contents::Leaves(vec![Leaf::Bits(value as u64), Leaf::Bits((value >> 64) as u64)])
            }
            _ => Contents::All(Leaf::Bits(self.scalar_bits(op, &ty, id, operands)?)),
        };
        self.constants.insert(id, Rc::new(Constant { ty, contents }));
        Ok(())
    }

    fn members(&self, ty: &Type, operands: Operands) -> Checked<Contents> {
        let whole = ty.is_composite() && ty.count() == operands.0.len() as u64;
        require!(whole, "it needs one constituent for each member of a composite");
        let member = |(index, &id): (u64, &Id)| {
            let (wanted, found) = (ty.member(index)?.ty, self.constant(id)?);
            let shape = |ty: &Type| (ty.size, ty.leaves, ty.parts, ty.depth, ty.ir().ok());
            require!(shape(&wanted) == shape(&found.ty), "%{id} has the wrong type");
            Ok(found)
        };
        let members: Vec<Rc<Constant>> =
            (0..).zip(operands.0).map(member).collect::<Checked<_>>()?;
        let is_undefined = |it: &Rc<Constant>| matches!(it.contents, Contents::All(Leaf::Undef));
        // The LLVM translator spells out an undefined struct member by member.
        Ok(match members.iter().all(is_undefined) {
            true => Contents::All(Leaf::Undef),
            false => Contents::Members(members),
        })
    }

    fn scalar_bits(&self, op: Op, ty: &Type, id: Id, operands: Operands) -> Checked<u64> {
        let given = self.notes.of(id).spec_id.and_then(|it| self.request.specialization.get(&it));
        let given = given.copied().filter(|_| op >= Op::SpecConstantTrue);
        Ok(match (op, &ty.kind) {
            (Op::ConstantTrue | Op::SpecConstantTrue, Kind::Bool) => (given != Some(0)).into(),
            (Op::ConstantFalse | Op::SpecConstantFalse, Kind::Bool) => {
                given.is_some_and(|bits| bits != 0).into()
            }
            (Op::Constant | Op::SpecConstant, &Kind::Int(bits) | &Kind::Float(bits)) => {
                let high = if bits > 32 { operands.word(1)? } else { 0 };
                let own = u64::from(high) << 32 | u64::from(operands.word(0)?);
                given.unwrap_or(own) & ty.ir()?.ones()
            }
            (Op::ConstantSampler, Kind::Sampler) => sampler_bits(operands)?.into(),
            _ => return Err("it has the wrong type".into()),
        })
    }

    /// Puts a constant into a variable's initial value, where there is room for it.
    pub fn write(&mut self, global: &mut Global, at: u64, constant: &Constant) -> Checked {
        self.spend(1)?;
        if let Contents::Members(members) = &constant.contents {
            return (0..).zip(members).try_for_each(|(index, member)| {
                self.write(global, at + constant.ty.member(index)?.offset, member)
            });
        }
        if constant.is_blank() {
            return Ok(());
        }
        require!(!constant.ty.has_odd_ints, "{}", ODD_INTS_IN_MEMORY);
        let (places, mut leaves) = (self.leaves(&constant.ty)?, Vec::new());
        constant.add_leaves(&mut leaves);
        for ((offset, ty), leaf) in places.into_iter().zip(leaves) {
            let bits = match leaf {
                Leaf::Undef => continue,
                Leaf::Bits(bits) => bits,
                Leaf::Address { target, offset: within, .. } => {
                    let local = self.module.globals[target].space == heddle_ir::Space::Local;
                    require!(!local, "a local variable's address is no initial value");
                    global.relocations.push(Relocation { offset: at + offset, target });
                    within
                }
            };
            let (start, size) = ((at + offset) as usize, ty.bytes().max(1) as usize);
            global.init.resize(global.init.len().max(start + size), 0);
            global.init[start..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        Ok(())
    }
}

fn sampler_bits(operands: Operands) -> Checked<u32> {
    use spirv::{SamplerAddressingMode as Addressing, SamplerFilterMode as Filter};
    let addressing = match operands.named(0, Addressing::from_u32)? {
        Addressing::None => sampler::ADDRESS_NONE,
        Addressing::ClampToEdge => sampler::ADDRESS_CLAMP_TO_EDGE,
        Addressing::Clamp => sampler::ADDRESS_CLAMP,
        Addressing::Repeat => sampler::ADDRESS_REPEAT,
        Addressing::RepeatMirrored => sampler::ADDRESS_MIRRORED_REPEAT,
    };
    let filter = match operands.named(2, Filter::from_u32)? {
        Filter::Nearest => sampler::FILTER_NEAREST,
        Filter::Linear => sampler::FILTER_LINEAR,
    };
    Ok(addressing | filter | if operands.word(1)? != 0 { sampler::NORMALIZED_COORDS } else { 0 })
}
