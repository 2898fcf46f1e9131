//! Gives the objects of a finished function their places.

use heddle_ir::edit::{self, Substitution, sroa};
use heddle_ir::{Builder, Function, Loc, Op, SlotData, Type};

use crate::env::{Env, Home};
use crate::facts::BlockLayout;
use crate::item;
use crate::regions::keep::Keeper;

/// Nothing but the entry sees the group's state, so it becomes a variable of that function.
pub fn state_to_registers(func: &mut Function, env: &Env, keeper: &Keeper) {
    let size = Keeper::cell_offset(keeper.cells.len()) as u64;
    let slot = func.add_slot(SlotData { name: String::new(), size, align: 8, loc: Loc::NONE });
    let mut substitution = Substitution::default();
    substitution.insert(env.address(func, keeper.state), slot);
    substitution.apply(func);
    sroa::run(func);
}

/// Replaces the objects that the function names by their addresses. Its first parameters are
/// the launch block and the arena.
pub fn locate(func: &mut Function, env: &Env) {
    let used = edit::used_values(func, |op| matches!(op, Op::Global(_)));
    let mut substitution = Substitution::default();
    item::prepend(func, |b| {
        for value in used {
            let (Op::Global(id), ty) = (b.func.op(value), b.ty(value)) else { continue };
            let in_block =
                |b: &mut Builder, offset: u32| b.ptr_offset(b.func.params()[0], offset.into());
            let address = match env.objects[id].home {
                Home::Variable(offset) => {
                    let cell = in_block(b, BlockLayout::VARIABLES);
                    let variables = b.load(ty, cell);
                    b.ptr_offset(variables, offset as i64)
                }
                Home::InBlock(offset) => in_block(b, offset),
                Home::Indirect(offset) => {
                    let cell = in_block(b, offset);
                    b.load(ty, cell)
                }
                Home::Arena(offset) => b.ptr_offset(b.func.params()[1], offset as i64),
                Home::ArenaIndirect(offset) => {
                    let cell = in_block(b, offset);
                    let offset = b.load(Type::I64, cell);
                    b.ptr_add(b.func.params()[1], offset)
                }
                Home::GroupState => unreachable!("the state is a slot by now"),
            };
            substitution.insert(value, b.bitcast(ty, address));
        }
    });
    substitution.apply(func);
}
