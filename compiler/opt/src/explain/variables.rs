//! The classes of the source's variables.
//!
//! Most do not survive the real compilation. So their classes come from a second one, with the same
//! plans, of a copy in which a volatile store follows each assignment.

use std::collections::BTreeMap;

use heddle_ir::cfg::Cfg;
use heddle_ir::{Access, Inst, Kernel, Loc, Module, Op, SlotData, Space, Type, edit};

use super::{Class, one_row};
use crate::analysis::linear::split_offset;
use crate::facts::Input;
use crate::limits::Error;
use crate::pipeline::{self, Output, lower_for_tile};
use crate::plan::{Forms, Order, Request};

/// Compiles the marked copy, and looks at each region as the `real` plan for it would.
pub fn classify(
    input: Input,
    request: &Request,
    real: &Output,
) -> Result<Vec<(Loc, String, Class)>, Error> {
    let (marked, assignments) = mark_assignments(input.module, input.kernel);
    let cheap = Request { lanes: Some(1), ..request.clone() };
    let stages = pipeline::run(Input { module: &marked, ..input }, &cheap)?;
    let mut classes: Vec<Option<Class>> = vec![None; assignments.len()];
    for (item_loop, own) in stages.loops.iter().zip(&stages.output.summary.decisions) {
        let decision = real.summary.decisions.iter().find(|it| it.key.region == own.key.region);
        let mut plan = decision.unwrap_or(own).chosen.plan;
        // Along the linear id, even `get_local_id(0)` has no stride, which would say nothing.
        if plan.order == Order::Linear {
            plan.order = Order::Rows;
        }
        let mut forms = Forms::new(item_loop, &stages.kernel.env, lower_for_tile);
        let row = one_row(&mut forms, plan, real.summary.target.register_lanes());
        let func = &row.lowered.func;
        for value in edit::insts(func, &row.flow.cfg.order) {
            let number =
                (func.values[value].loc.0 as usize).wrapping_sub(input.module.positions.len());
            if let (Op::Store(_), Some(known)) = (func.op(value), classes.get_mut(number)) {
                let class = Class::of(&row, func.args(value)[1]);
                *known = Some(known.map_or(class, |known| known.join(class)));
            }
        }
    }
    let found = assignments.into_iter().zip(classes);
    Ok(found.filter_map(|((loc, name), class)| Some((loc, name, class?))).collect())
}

/// The copy, and the assignments. The `Loc` of a mark counts them, from the end of the positions.
fn mark_assignments(module: &Module, kernel: &Kernel) -> (Module, Vec<(Loc, String)>) {
    let (mut marked, mut assignments, mut numbers) = (module.clone(), Vec::new(), BTreeMap::new());
    for (id, func) in marked.functions.iter_mut().filter(|(_, func)| func.defined) {
        let nowhere = func.constant(Type::ptr(Space::Global), 8);
        for block in Cfg::new(func).order {
            for value in std::mem::take(&mut func.blocks[block].insts) {
                func.blocks[block].insts.push(value);
                let (Op::Store(_), &[address, stored]) = (func.op(value), func.args(value)) else {
                    continue;
                };
                let (loc, base) = (func.values[value].loc, split_offset(func, address).0);
                let (Op::Slot(slot), Some(at)) = (func.op(base), module.position(loc)) else {
                    continue;
                };
                let SlotData { name, loc: declared, .. } = &func.slots[slot];
                let is_argument = id == kernel.function
                    && func.params().contains(&stored)
                    && kernel.params.iter().any(|param| param.name == *name);
                if name.is_empty() || is_argument {
                    continue;
                }
                let number = *numbers
                    .entry((at.file, at.line, *declared, name.clone()))
                    .or_insert_with(|| {
                        let same_line = module
                            .position(*declared)
                            .is_some_and(|it| (it.file, it.line) == (at.file, at.line));
                        assignments.push((if same_line { *declared } else { loc }, name.clone()));
                        module.positions.len() + assignments.len() - 1
                    });
                let op = Op::Store(Access::VOLATILE);
                let mark = Inst::new(op, Type::VOID, &[nowhere, stored]);
                func.append(block, Inst { loc: Loc(number as u32), ..mark });
            }
        }
    }
    (marked, assignments)
}
