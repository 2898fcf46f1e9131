//! Makes one function of a kernel, with its plain private variables in SSA form. No access to
//! other memory is dropped, merged or moved.
//!
//! Library functions from values to a value stay calls, as do those on images. That is right
//! because the first kind touches only its own variables and tables, unless it waits at a barrier,
//! and of images only the bounds are checked. Assumes that just the library's functions lack source positions.

use std::rc::Rc;

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, variables};
use heddle_ir::{Access, FuncId, Function, Loc, Module, Op, SecondaryMap, Type};
use heddle_opt::limits::{Error, MAX_INLINED_SIZE, with_stack};
use rustc_hash::FxHashMap;

use super::{CallStacks, Role, Site, copies};

/// Straight library code up to this size is inlined, so that `select` is followed bit by bit.
const SMALL: usize = 40;
const IMAGE_FUNCTIONS: [&str; 3] = ["read_image", "write_image", "get_image_"];

pub fn run(
    module: &Module,
    kernel: FuncId,
    sites: &mut Vec<Site>,
    stacks: &mut CallStacks,
) -> Result<Function, Error> {
    let mut flattener = Flattener {
        module,
        sites,
        stacks,
        flat: FxHashMap::default(),
        waits: SecondaryMap::new(),
        made: 0,
    };
    Ok(edit::compact(&*flattener.function(kernel)?))
}

struct Flattener<'a> {
    module: &'a Module,
    sites: &'a mut Vec<Site>,
    stacks: &'a mut CallStacks,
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
        variables::mark_births(&mut func);
        edit::inline_calls(&mut func, |b, _, callee| self.body_for(callee, b.loc))?;
        variables::promote(&mut func, &mut |variable| {
            let role = Role::Declaration(variable.name.as_str().into());
            self.sites.push(Site::new(role, variable.loc));
            Some(self.sites.len() as u32 - 1)
        });
        if func.is_library() {
            func = copies::with_probes(func);
        }
        Ok(self.flat.entry(id).or_insert(Rc::new(func)).clone())
    }

    fn body_for(&mut self, callee: FuncId, call: Loc) -> Result<Option<Rc<Function>>, Error> {
        if self.stays_a_call(callee) {
            return Ok(None);
        }
        let body = with_stack(|| self.function(callee))?;
        self.made += edit::function_size(&body);
        if self.made > MAX_INLINED_SIZE {
            return Err(Error::InlinedSize);
        }
        let has_no_frame = call == Loc::NONE || body.is_library();
        Ok(Some(if has_no_frame { body } else { Rc::new(self.stacks.called_at(&body, call)) }))
    }

    fn stays_a_call(&mut self, id: FuncId) -> bool {
        let func = &self.module.functions[id];
        if !func.is_library() {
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
}

/// The front end copies a large aggregate in a loop of one block, padding included, and the
/// asynchronous copies move a vector of three as one of four. Copies of unions come marked.
fn mark_copies(func: &mut Function) {
    let asynchronous = func.name.starts_with("async_work_group_") && func.is_library();
    for block in Cfg::new(func).order {
        let counted = func.blocks[block].params.len() == 1;
        let copies = asynchronous || counted && func.successors(block).any(|to| to == block);
        for value in func.blocks[block].insts.clone() {
            if let (Op::Store(how), &[_, stored]) = (func.op(value), func.args(value))
                && copies
                && matches!(func.op(stored), Op::Load(_))
            {
                func.values[value].op = Op::Store(Access { padding: true, ..how });
            }
        }
    }
}
