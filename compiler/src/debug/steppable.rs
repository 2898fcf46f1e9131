//! Prepares a kernel for stepping: all its variables move to one block of private memory, the
//! *frame*, and each statement starts with an `Op::Stop` that is given its address.
//!
//! The optimizer takes a stop to read and write any memory. So at each stop the frame holds the
//! values that the source says, and what a debugger changes there takes effect. Calls of the user's
//! functions are inlined here, so that each has scopes and a part of the frame of its own.
//!
//! Assumes no recursion, which the front end and the linker reject. Assumes that values are numbered
//! in the order of the source: only the front end describes a function, and a copy with new numbers
//! loses that. Calls that follow each other share memory, since a callee's variables are dead once
//! it returns.

use std::rc::Rc;
use std::sync::Arc;

use heddle_ir::cfg::Cfg;
use heddle_ir::debug::{self, FunctionInfo, TypeId, Types};
use heddle_ir::edit::{self, Substitution};
use heddle_ir::{
    Annotation, Builder, FuncId, Function, Kernel, Loc, Module, Op, Position, Query, SlotData,
    Space, Type, Value,
};
use heddle_opt::limits::{Error, MAX_INLINED_SIZE, with_stack};
use rustc_hash::FxHashMap;

/// The frame starts with three `ulong`s for each of these.
pub const IDS: [(&str, Query); 3] = [
    ("__global_id", Query::GlobalId),
    ("__local_id", Query::LocalId),
    ("__group_id", Query::GroupId),
];
pub const ID_BYTES: u64 = 3 * 8;

pub struct Steppable {
    pub module: Module,
    pub kernel: Kernel,
    /// Each comes after the one around it. The first is the kernel's.
    pub(super) scopes: Vec<Scope>,
    pub(super) stops: FxHashMap<Loc, Stop>,
}

pub(super) struct Scope {
    pub parent: Option<usize>,
    /// For the outermost scope of a function.
    pub function: Option<Call>,
    pub variables: Vec<Variable>,
}

pub(super) struct Call {
    pub name: String,
    /// `None` for the kernel.
    pub from: Option<Position>,
}

pub(super) struct Variable {
    pub name: String,
    pub ty: (Arc<Types>, TypeId),
    pub is_parameter: bool,
    /// In the frame.
    pub offset: u64,
    /// It lives elsewhere, and the frame has its address.
    pub is_indirect: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub position: Position,
    pub scope: usize,
    /// Whether steps and breakpoints end here. The others only tell where the code is.
    pub starts_line: bool,
}

/// The part of the frame that is in use.
#[derive(Clone, Copy)]
struct Extent {
    bytes: u64,
    align: u32,
}

impl Extent {
    fn take(&mut self, bytes: u64, align: u32) -> u64 {
        let offset = self.bytes.next_multiple_of(align.into());
        *self = Self { bytes: offset + bytes, align: self.align.max(align) };
        offset
    }
}

struct Preparer<'a> {
    source: &'a Module,
    output: Steppable,
    frame: Extent,
    made: usize,
}

/// Where a function is inlined.
#[derive(Clone, Copy)]
struct Site {
    scope: Option<usize>,
    position: Option<Position>,
    /// What its callers have taken.
    taken: Extent,
}

impl Steppable {
    /// `None` unless the front end has described the kernel. `module` has its annotations.
    pub fn new(module: &Module, kernel: &Kernel) -> Result<Option<Self>, Error> {
        let source = &module.functions[kernel.function];
        let Some(info) = &source.debug else { return Ok(None) };
        let output = Self {
            module: crate::kernel::without_hints(module),
            kernel: kernel.clone(),
            scopes: Vec::new(),
            stops: FxHashMap::default(),
        };
        let ids = Extent { bytes: ID_BYTES * IDS.len() as u64, align: 8 };
        let mut preparer = Preparer { source: module, output, frame: ids, made: 0 };
        let body =
            preparer.function(source, info, Site { scope: None, position: None, taken: ids })?;

        let Preparer { mut output, frame: Extent { bytes, align }, .. } = preparer;
        let mut func = edit::wrap(&body, &edit::param_types(source), |b| {
            let data = SlotData { name: String::new(), size: bytes, align, loc: Loc::NONE };
            let frame = b.func.add_slot(data);
            store_ids(b, frame);
            b.func.params().iter().copied().chain([frame]).collect()
        });
        func.name = info.name.clone();
        // Another kernel may call this one, so the function itself stays as it is.
        output.kernel.function = output.module.functions.push(func);
        Ok(Some(output))
    }
}

fn store_ids(b: &mut Builder, frame: Value) {
    for (start, (_, query)) in (0..).step_by(ID_BYTES as usize).zip(IDS) {
        for dim in 0..3 {
            let id = b.inst(Op::Query(query, dim), Type::I64, &[]);
            let address = b.ptr_offset(frame, start + 8 * i64::from(dim));
            b.store(address, id);
        }
    }
}

impl Preparer<'_> {
    /// A copy for one call, which takes the frame as a further parameter.
    fn function(
        &mut self,
        source: &Function,
        info: &FunctionInfo,
        mut site: Site,
    ) -> Result<Function, Error> {
        self.made += source.values.len();
        if self.made > MAX_INLINED_SIZE {
            return Err(Error::InlinedSize);
        }
        let mut func = source.clone();
        let frame = func.add_param(func.entry, Type::ptr(Space::Private));
        let first_scope = self.add_scopes(info, site);
        self.move_variables(&mut func, info, first_scope, frame, &mut site.taken);
        self.frame = Extent {
            bytes: self.frame.bytes.max(site.taken.bytes),
            align: self.frame.align.max(site.taken.align),
        };
        let scopes_of_calls = self.add_stops(&mut func, first_scope, frame);

        let module = self.source;
        edit::inline_calls(&mut func, |b, call, callee: FuncId| {
            let callee = &module.functions[callee];
            let Some(info) = &callee.debug else { return Ok(None) };
            let position = module.position(b.func.values[call].loc);
            let site = Site { scope: Some(scopes_of_calls[&call]), position, ..site };
            b.func.values[call].args.push(frame);
            with_stack(|| self.function(callee, info, site)).map(|body| Some(Rc::new(body)))
        })?;
        Ok(func)
    }

    /// Gives the number of the function's own.
    fn add_scopes(&mut self, info: &FunctionInfo, site: Site) -> usize {
        let first = self.output.scopes.len();
        for parent in &info.scopes {
            let call = || Call { name: info.name.clone(), from: site.position };
            self.output.scopes.push(Scope {
                parent: parent.map(|parent| first + parent).or(site.scope),
                function: parent.is_none().then(call),
                variables: Vec::new(),
            });
        }
        first
    }

    /// Gives each variable its place in the frame. For one that is not in a slot, that place gets
    /// its address.
    fn move_variables(
        &mut self,
        func: &mut Function,
        info: &FunctionInfo,
        first_scope: usize,
        frame: Value,
        taken: &mut Extent,
    ) {
        let (entry, mut moved) = (func.entry, Substitution::default());
        let body = std::mem::take(&mut func.blocks[entry].insts);
        let mut b = Builder::at_entry(func);
        for &debug::Variable { ref name, ty, scope, is_parameter, address } in &info.variables {
            let slot = if let Op::Slot(slot) = b.func.op(address) {
                Some(&b.func.slots[slot])
            } else {
                None
            };
            let is_indirect = slot.is_none();
            let offset = slot.map_or((8, 8), |slot| (slot.size, slot.align));
            let offset = taken.take(offset.0, offset.1);
            let place = b.ptr_offset(frame, offset as i64);
            if is_indirect {
                b.store(place, address);
            } else {
                moved.insert(address, place);
            }
            let (name, ty) = (name.clone(), (info.types.clone(), ty));
            let variable = Variable { name, ty, is_parameter, offset, is_indirect };
            self.output.scopes[first_scope + scope].variables.push(variable);
        }
        func.blocks[entry].insts.extend(body);
        moved.apply(func);
    }

    /// Turns the front end's marks into stops, and drops its other hints. A further stop follows
    /// each call that is inlined, to tell that the callee has returned. Gives the scopes of those.
    fn add_stops(
        &mut self,
        func: &mut Function,
        first_scope: usize,
        frame: Value,
    ) -> FxHashMap<Value, usize> {
        let (mut stops, mut scopes_of_calls) = (FxHashMap::default(), FxHashMap::default());
        let (mut scope, mut last_line) = (first_scope, None);
        for (value, inst) in func.values.iter() {
            let position = self.source.position(inst.loc);
            let starts_line = match inst.op {
                Op::Annotation(Annotation::Stop) => {
                    scope = first_scope + func.as_const(inst.args[0]).unwrap_or(0) as usize;
                    let line = position.map(|at| (at.file, at.line));
                    std::mem::replace(&mut last_line, line) != line
                }
                Op::Call(callee) if self.source.functions[callee].debug.is_some() => {
                    scopes_of_calls.insert(value, scope);
                    false
                }
                _ => continue,
            };
            if let Some(position) = position {
                // Each stop is known by a place of its own.
                let loc = Loc(self.output.module.positions.len() as u32);
                self.output.module.positions.push(position);
                self.output.stops.insert(loc, Stop { position, scope, starts_line });
                stops.insert(value, loc);
            }
        }

        let order = Cfg::new(func).order;
        // A call's results must follow it directly, so its stop waits for the next instruction.
        let mut pending = None;
        for &block in &order {
            let insts = std::mem::take(&mut func.blocks[block].insts);
            let mut b = Builder::at(func, block);
            for value in insts.into_iter().map(Some).chain([None]) {
                let op = value.map(|value| b.func.op(value));
                if let Some(loc) = pending.take_if(|_| !matches!(op, Some(Op::Result(_)))) {
                    b.loc = loc;
                    b.inst(Op::Stop, Type::I64, &[frame]);
                }
                let Some(value) = value else { break };
                if !matches!(op, Some(Op::Annotation(kind)) if kind.is_hint()) {
                    b.func.blocks[block].insts.push(value);
                }
                pending = stops.get(&value).copied().or(pending);
            }
        }
        scopes_of_calls
    }
}
