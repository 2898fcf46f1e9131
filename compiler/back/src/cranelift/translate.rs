//! Turns legal code into Cranelift's IR: blocks, values, constants and calls.
//!
//! Assumes a frame that fits, and that each definition comes before its uses in the order of the
//! blocks. Right because it keeps that order, and a vector changes its type only by a cast of its
//! bits. `Undef` is zero.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    self as clif, AbiParam, Endianness, InstBuilder, MemFlagsData, Signature, types,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_entity::{EntityRef, SecondaryMap};
use heddle_ir::{BinaryOp, Loc};
use heddle_target::Target;
use rustc_hash::FxHashMap;

use super::arithmetic::int_condition;
use crate::lir::{Block, Function, Lane, Op, Stashes, Terminator, Ty, Value};
use crate::program::Unit;

/// The most that Cranelift aligns a stack slot to.
const STACK_ALIGNMENT: u32 = 16;

pub struct Translator<'a> {
    pub func: &'a Function,
    pub stashes: &'a Stashes,
    pub cursor: FuncCursor<'a>,
    /// The operations that only x86 with SSE 4.1 has may be used.
    pub x86: bool,
    pub neon: bool,
    /// The addresses that this block has computed, by their base, index and scale.
    pub sums: FxHashMap<(Value, Value, u8), clif::Value>,
    convention: CallConv,
    values: SecondaryMap<Value, Option<clif::Value>>,
    slot: clif::StackSlot,
    /// The start of the frame, if it has to be aligned at run time.
    frame: Option<clif::Value>,
    /// Where stops leave their operand.
    stop_cell: Option<clif::StackSlot>,
}

/// Cranelift's number for a place is that of the [`Loc`]. A stop's has this bit too.
pub const STOP_BIT: u32 = 1 << 31;

pub fn type_of(ty: Ty) -> clif::Type {
    let [scalar, vector] = match ty.lane {
        Lane::I32 => [types::I32, types::I32X4],
        Lane::F32 => [types::F32, types::F32X4],
        Lane::F64 => [types::F64, types::F64X2],
        _ => [types::I64, types::I64X2],
    };
    if ty.vector { vector } else { scalar }
}

fn signature(convention: CallConv, params: impl Iterator<Item = clif::Type>) -> Signature {
    Signature { params: params.map(AbiParam::new).collect(), ..Signature::new(convention) }
}

/// That of each function but the entry.
fn helper_signature(convention: CallConv) -> Signature {
    signature(convention, std::iter::once(types::I64))
}

/// Also gives the slot in which stops leave their operand.
pub fn run(
    unit: &Unit,
    target: Target,
    isa: &dyn TargetIsa,
    convention: CallConv,
) -> (clif::Function, Option<clif::StackSlot>) {
    let func = &unit.func;
    let params = func.blocks[func.order[0]].params.iter().map(|&param| type_of(func.ty(param)));
    let mut output = clif::Function::with_name_signature(
        clif::UserFuncName::default(),
        signature(convention, params),
    );
    let padding = func.frame_align - STACK_ALIGNMENT;
    let (kind, shift) = (clif::StackSlotKind::ExplicitSlot, STACK_ALIGNMENT.ilog2() as u8);
    let slot = output.create_sized_stack_slot(clif::StackSlotData::new(
        kind,
        unit.stashes.frame_bytes + padding,
        shift,
    ));
    let mut values = SecondaryMap::with_capacity(func.values.len());
    // Each block's number is its position.
    for &block in &func.order {
        let translated = output.dfg.make_block();
        output.layout.append_block(translated);
        if func.blocks[block].cold {
            output.layout.set_cold(translated);
        }
        for &param in &func.blocks[block].params {
            values[param] =
                Some(output.dfg.append_block_param(translated, type_of(func.ty(param))));
        }
    }
    let x86 = isa.has_x86_pshufb_lowering() && isa.has_blendv_lowering(types::I32X4);
    let cursor = FuncCursor::new(&mut output).at_bottom(clif::Block::new(0));
    let mut translator = Translator {
        func,
        stashes: &unit.stashes,
        cursor,
        x86,
        neon: target.has_neon(),
        sums: FxHashMap::default(),
        convention,
        values,
        slot,
        frame: None,
        stop_cell: None,
    };
    if padding > 0 {
        let end = translator.frame_address(padding);
        let mask = translator.cursor.ins().iconst(types::I64, -i64::from(func.frame_align));
        translator.frame = Some(translator.cursor.ins().band(end, mask));
    }
    func.order.iter().for_each(|&block| translator.translate_block(block));
    let stop_cell = translator.stop_cell;
    (output, stop_cell)
}

impl Translator<'_> {
    fn block(&self, block: Block) -> clif::Block {
        clif::Block::from_u32(self.func.blocks[block].position)
    }

    fn translate_block(&mut self, block: Block) {
        let (func, data) = (self.func, &self.func.blocks[block]);
        self.cursor.goto_bottom(self.block(block));
        self.sums.clear();
        for &value in &data.insts {
            let loc = func.values[value].loc;
            if loc != Loc::NONE {
                self.cursor.set_srcloc(clif::SourceLoc::new(loc.0));
            }
            self.values[value] = self.instruction(value);
        }
        match data.term {
            Terminator::Jump(target, ref args) => {
                let pairs = args.iter().zip(&func.blocks[target].params);
                let args: Vec<clif::BlockArg> =
                    pairs.map(|(&arg, &param)| self.get(arg, func.ty(param)).into()).collect();
                let target = self.block(target);
                self.cursor.ins().jump(target, &args);
            }
            Terminator::Branch(truth, targets) => {
                // Cranelift lays out the first target first, which keeps loops together.
                let [yes, no] = targets.map(|target| self.block(target));
                let condition = self.condition(truth, no < yes);
                self.cursor.ins().brif(condition, yes.min(no), &[], yes.max(no), &[]);
            }
            Terminator::Return => _ = self.cursor.ins().return_(&[]),
        }
    }

    /// What is nonzero where a truth value holds, or where it does not.
    pub fn condition(&mut self, mut truth: Value, mut inverts: bool) -> clif::Value {
        let func = self.func;
        if func.op(truth) == Op::Binary(BinaryOp::Xor) && func.signed(func.arg(truth, 1)) == Some(1)
        {
            (truth, inverts) = (func.arg(truth, 0), !inverts);
        }
        if let Op::Compare(op) = func.op(truth)
            && let Some(cc) = int_condition(op)
        {
            let [a, b] = [0, 1].map(|index| self.scalar(func.arg(truth, index)));
            return self.cursor.ins().icmp(if inverts { cc.complement() } else { cc }, a, b);
        }
        let truth = self.scalar(truth);
        if inverts { self.cursor.ins().icmp_imm_u(IntCC::Equal, truth, 0) } else { truth }
    }

    fn instruction(&mut self, value: Value) -> Option<clif::Value> {
        let inst = &self.func.values[value];
        match inst.op {
            Op::Memory { access, .. } => return self.access(value, access),
            Op::Stash(_) | Op::Rebuild => return self.stash(value),
            Op::Fence => _ = self.cursor.ins().fence(),
            Op::Stop => self.stop(inst.args[0], inst.loc),
            Op::Call(callee) => {
                let output = &mut *self.cursor.func;
                let name = output.declare_imported_user_function(clif::UserExternalName::new(
                    0,
                    callee.as_u32(),
                ));
                let (name, signature) = (
                    clif::ExternalName::user(name),
                    output.import_signature(helper_signature(self.convention)),
                );
                let callee = output.import_function(clif::ExtFuncData {
                    name,
                    signature,
                    colocated: true,
                    patchable: false,
                });
                let exchange = self.scalar(inst.args[0]);
                self.cursor.ins().call(callee, &[exchange]);
            }
            Op::CallHost => {
                let args: Vec<clif::Value> =
                    inst.args.iter().map(|&arg| self.scalar(arg)).collect();
                let mut signature =
                    signature(self.convention, args[1..].iter().map(|_| types::I64));
                signature.returns.push(AbiParam::new(types::I64));
                let signature = self.cursor.func.import_signature(signature);
                let call = self.cursor.ins().call_indirect(signature, args[0], &args[1..]);
                return Some(self.cursor.func.dfg.first_result(call));
            }
            _ => return Some(self.arithmetic(value)),
        }
        None
    }

    /// Stores the address twice. The second store is the place for a breakpoint: the cell is up to
    /// date there, and no jump leads to it.
    fn stop(&mut self, variables: Value, loc: Loc) {
        let data = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 8, 3);
        let cell =
            *self.stop_cell.get_or_insert_with(|| self.cursor.func.create_sized_stack_slot(data));
        let (variables, address) =
            (self.scalar(variables), self.cursor.ins().stack_addr(types::I64, cell, 0));
        self.cursor.ins().store(MemFlagsData::trusted(), variables, address, 0);
        self.cursor.set_srcloc(clif::SourceLoc::new(loc.0 | STOP_BIT));
        self.cursor.ins().store(MemFlagsData::trusted(), variables, address, 0);
        self.cursor.set_srcloc(clif::SourceLoc::new(loc.0));
    }

    pub fn frame_address(&mut self, offset: u32) -> clif::Value {
        match self.frame {
            Some(frame) => self.cursor.ins().iadd_imm_s(frame, i64::from(offset)),
            None => self.cursor.ins().stack_addr(types::I64, self.slot, offset as i32),
        }
    }

    pub fn reinterpret(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        if self.cursor.func.dfg.value_type(value) == ty {
            return value;
        }
        self.cursor.ins().bitcast(
            ty,
            MemFlagsData::new().with_endianness(Endianness::Little),
            value,
        )
    }

    pub fn vector_constant(&mut self, ty: clif::Type, words: &[u32]) -> clif::Value {
        let bytes = words[..4].iter().flat_map(|word| word.to_le_bytes()).collect();
        let constant = self.cursor.func.dfg.constants.insert(bytes);
        self.cursor.ins().vconst(ty, constant)
    }

    /// A value as this type. One that stands in no block is made anew.
    pub fn typed(&mut self, value: Value, ty: clif::Type) -> clif::Value {
        let bits = match (self.values[value], self.func.op(value)) {
            (Some(known), _) => return self.reinterpret(known, ty),
            (_, Op::Frame(offset)) => return self.frame_address(offset),
            _ if ty.is_vector() => {
                return self.vector_constant(ty, &self.func.words(value).unwrap_or_default());
            }
            (_, Op::Const(bits)) => bits,
            _ => 0,
        };
        match ty {
            types::F32 => self.cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.cursor.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.cursor.ins().iconst(ty, bits as i64),
        }
    }

    pub fn get(&mut self, value: Value, ty: Ty) -> clif::Value {
        self.typed(value, type_of(ty))
    }

    /// A value as its own type.
    pub fn scalar(&mut self, value: Value) -> clif::Value {
        self.get(value, self.func.ty(value))
    }
}
