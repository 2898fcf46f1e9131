//! Makes one function of a kernel, with its plain private variables in SSA form. No access to
//! other memory is dropped, merged or moved.
//!
//! Library functions from values to a value stay calls, as do those on images. Three marks are left
//! for the instrumentation:
//!
//! - `ptradd $slot, BIRTH` stands where a variable that stays in memory comes to life: at its
//!   function's start, and where the front end has put one.
//! - `xor undef, SITE` is the first value of a variable that does not.
//! - A `relaxed` store copies bytes that may be padding.

use std::collections::BTreeSet;
use std::rc::Rc;

use heddle_ir::cfg::Cfg;
use heddle_ir::{
    Args, BinaryOp, Builder, CastOp, FuncId, Function, Loc, Module, Op, SecondaryMap, Slot,
    SlotData, Space, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Role, Site};
use crate::edit::{self, Rewrite};
use crate::kernel::{Error, MAX_INLINED_SIZE, with_stack};
use crate::scalar::sroa;

/// A variable whose address was held in another leaves memory one round after that one.
const ROUNDS: usize = 3;
/// Straight library code up to this size is inlined, so that `select` is followed bit by bit.
const SMALL: usize = 40;
const IMAGE_FUNCTIONS: [&str; 3] = ["read_image", "write_image", "get_image_"];

pub fn run(module: &Module, kernel: FuncId, sites: &mut Vec<Site>) -> Result<Function, Error> {
    let mut flattener = Flattener {
        module,
        sites,
        flat: FxHashMap::default(),
        waits: SecondaryMap::new(),
        made: 0,
    };
    Ok(edit::compact(&*flattener.function(kernel)?))
}

/// The variable that an instruction brings to life.
pub fn birth(func: &Function, value: Value) -> Option<Slot> {
    match (func.op(value), func.args(value)) {
        (Op::PtrAdd, &[base, offset]) if func.as_signed(offset) == Some(SlotData::BIRTH) => {
            if let Op::Slot(slot) = func.op(base) {
                Some(slot)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// The site of the declaration, if this is the first value of a variable.
pub fn first_value(func: &Function, value: Value) -> Option<u64> {
    match (func.op(value), func.args(value)) {
        (Op::Binary(BinaryOp::Xor), &[undef, site])
            if func.op(undef) == Op::Undef && func.values[value].relaxed =>
        {
            func.as_const(site)
        }
        _ => None,
    }
}

struct Flattener<'a> {
    module: &'a Module,
    sites: &'a mut Vec<Site>,
    flat: FxHashMap<FuncId, Rc<Function>>,
    waits: SecondaryMap<FuncId, Option<bool>>,
    made: usize,
}

impl Flattener<'_> {
    fn function(&mut self, id: FuncId) -> Result<Rc<Function>, Error> {
        if let Some(known) = self.flat.get(&id) {
            return Ok(known.clone());
        }
        let mut func = self.module.functions[id].clone();
        mark_copies(&mut func);
        mark_births(&mut func);
        self.inline_calls(&mut func)?;
        for _ in 0..ROUNDS {
            if !self.promote(&mut func) {
                break;
            }
        }
        Ok(self.flat.entry(id).or_insert(Rc::new(func)).clone())
    }

    fn inline_calls(&mut self, func: &mut Function) -> Result<(), Error> {
        let order = Cfg::new(func).order;
        let mut bodies: FxHashMap<Value, Rc<Function>> = FxHashMap::default();
        for value in edit::insts(func, &order) {
            if let Op::Call(callee) = func.op(value)
                && !self.stays_a_call(callee)
            {
                let body = with_stack(|| self.function(callee))?;
                self.made += edit::function_size(&body);
                if self.made > MAX_INLINED_SIZE {
                    return Err(Error::InlinedSize);
                }
                bodies.insert(value, body);
            }
        }
        let mut returned: FxHashMap<Value, Args> = FxHashMap::default();
        edit::rewrite(func, &order, |b, value| {
            let args = b.func.values[value].args.clone();
            if let Some(body) = bodies.get(&value) {
                returned.insert(value, edit::inline(b, body, &args));
                return Rewrite::Remove;
            }
            match b.func.op(value) {
                Op::Result(index) if returned.contains_key(&args[0]) => {
                    Rewrite::Replace(returned[&args[0]][usize::from(index)])
                }
                _ => Rewrite::Keep,
            }
        });
        Ok(())
    }

    fn stays_a_call(&mut self, id: FuncId) -> bool {
        let func = &self.module.functions[id];
        if !is_library(func) {
            return false;
        }
        let mut types = func.params().iter().map(|&param| func.ty(param));
        let on_values =
            !types.any(Type::is_ptr) && matches!(func.results[..], [ty] if !ty.is_ptr());
        let small = func.blocks.len() == 1 && func.values.len() <= SMALL;
        IMAGE_FUNCTIONS.iter().any(|prefix| func.name.starts_with(prefix))
            || on_values && !small && !self.may_wait(id)
    }

    /// Whether a call may reach a barrier.
    fn may_wait(&mut self, id: FuncId) -> bool {
        if let Some(known) = self.waits[id] {
            return known;
        }
        let module = self.module;
        let waits = module.functions[id].values.values().any(|inst| match inst.op {
            Op::Call(callee) => with_stack(|| self.may_wait(callee)),
            op => matches!(op, Op::Barrier | Op::SubGroup(_)),
        });
        *self.waits[id].insert(waits)
    }

    /// Tells whether any variable left memory.
    fn promote(&mut self, func: &mut Function) -> bool {
        let order = Cfg::new(func).order;
        let accesses = fixed_accesses(func, &order);
        let mut fills: FxHashSet<Value> = FxHashSet::default();
        edit::rewrite(func, &order, |b, value| {
            let Some(slot) = birth(b.func, value) else { return Rewrite::Keep };
            let (address, data) = (b.func.args(value)[0], &b.func.slots[slot]);
            if accesses[slot].stray {
                // An address that is used as a number keeps its variable in memory.
                b.cast(CastOp::Bitcast, Type::I64, address);
            } else if !accesses[slot].parts.is_empty() {
                self.sites.push(Site::new(Role::Declaration(data.name.as_str().into()), data.loc));
                fill(b, address, &accesses[slot].parts, self.sites.len() - 1, &mut fills);
            }
            Rewrite::Keep
        });
        let changed = sroa::run(func);
        func.blocks.values_mut().for_each(|block| block.insts.retain(|it| !fills.contains(it)));
        changed
    }
}

fn is_library(func: &Function) -> bool {
    func.values.values().all(|inst| inst.loc == Loc::NONE)
}

/// The front end copies a large aggregate in a loop of one block, padding included, and the
/// asynchronous copies move a vector of three as one of four. Copies of unions come marked.
fn mark_copies(func: &mut Function) {
    let asynchronous = func.name.starts_with("async_work_group_") && is_library(func);
    for block in Cfg::new(func).order {
        let counted = func.blocks[block].params.len() == 1;
        let copies = asynchronous || counted && func.successors(block).any(|to| to == block);
        for value in func.blocks[block].insts.clone() {
            if let (Op::Store(_), &[_, stored]) = (func.op(value), func.args(value)) {
                func.values[value].relaxed |= copies && matches!(func.op(stored), Op::Load(_));
            }
        }
    }
}

fn mark_births(func: &mut Function) {
    let entry = func.entry;
    let rest = std::mem::take(&mut func.blocks[entry].insts);
    let mut b = Builder::at_entry(func);
    for slot in b.func.slots.keys() {
        let address = b.func.floating(Op::Slot(slot), Type::ptr(Space::Private));
        b.ptr_offset(address, SlotData::BIRTH);
    }
    func.blocks[entry].insts.extend(rest);
}

/// The accesses to a variable at constant offsets.
#[derive(Clone, Default)]
struct Accesses {
    /// Offsets and sizes.
    parts: BTreeSet<(i64, u32)>,
    /// One is out of bounds or misaligned, which SSA form would hide.
    stray: bool,
}

fn fixed_accesses(func: &Function, order: &[heddle_ir::Block]) -> SecondaryMap<Slot, Accesses> {
    let mut accesses: SecondaryMap<Slot, Accesses> = SecondaryMap::new();
    let mut derived: SecondaryMap<Value, Option<(Slot, i64)>> = SecondaryMap::new();
    for value in edit::insts(func, order) {
        let args = func.args(value);
        let base = args.first().and_then(|&base| match func.op(base) {
            Op::Slot(slot) => Some((slot, 0)),
            _ => derived[base],
        });
        let Some((slot, offset)) = base else { continue };
        let (how, ty) = match func.op(value) {
            Op::Load(how) => (how, func.ty(value)),
            Op::Store(how) => (how, func.ty(args[1])),
            Op::PtrAdd => {
                derived[value] = func.as_signed(args[1]).map(|by| (slot, offset.wrapping_add(by)));
                continue;
            }
            _ => {
                let is_cast = func.op(value) == Op::Cast(CastOp::Bitcast);
                derived[value] = base.filter(|_| is_cast && func.ty(value).is_ptr());
                continue;
            }
        };
        let inside = offset >= 0 && offset as u64 + u64::from(ty.bytes()) <= func.slots[slot].size;
        accesses[slot].stray |= !inside || offset % i64::from(how.align) != 0;
        accesses[slot].parts.insert((offset, ty.bytes()));
    }
    accesses
}

/// Stores a variable's first value in each of its parts, and notes the instructions that are of no
/// use if it stays in memory.
fn fill(
    b: &mut Builder,
    address: Value,
    parts: &BTreeSet<(i64, u32)>,
    site: usize,
    fills: &mut FxHashSet<Value>,
) {
    let undef = b.func.undef(Type::I64);
    let first = b.binary_imm(BinaryOp::Xor, undef, site as i64);
    b.func.values[first].relaxed = true;
    for &(offset, bytes) in parts {
        let part = b.resize(Type::int(8 * bytes), false, first);
        let start = b.func.blocks[b.block].insts.len();
        let place = b.ptr_offset(address, offset);
        b.store(place, part);
        fills.extend(&b.func.blocks[b.block].insts[start..]);
    }
}
