//! Checks that IR keeps the rules that passes, back ends and the interpreter rely on.

mod module;
mod types;

use cranelift_entity::SecondaryMap;

pub use self::module::module;
use crate::cfg::{Cfg, Dominators};
use crate::text::Printer;
use crate::{Block, Function, Loc, Op, Terminator, Type, Value};

/// A broken rule. The message shows the offending instruction as the text form prints it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub loc: Loc,
}

/// As `Display`, so that `unwrap` shows the instruction on its own line.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

/// Fails with a message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if $condition {} else { return Err(format!($($message)*)); }
    };
}
use require;

type Checked = Result<(), String>;

/// The largest variable: far above any device limit, and small enough to add up without overflow.
const MAX_SIZE: u64 = 1 << 40;
const MAX_ALIGN: u32 = 1 << 28;

fn layout(size: u64, align: u32) -> Checked {
    require!(size <= MAX_SIZE, "the size is over {MAX_SIZE}");
    require!(align.is_power_of_two() && align <= MAX_ALIGN, "{align} is no alignment");
    Ok(())
}

fn in_function(func: &Function, problem: &str) -> Error {
    Error { message: format!("in @{}: {problem}", func.name), loc: Loc::NONE }
}

fn at_inst(func: &Function, value: Value, problem: &str) -> Error {
    let shown = format!("{problem}\n  {}", Printer::new(func).inst(value));
    Error { loc: func.values[value].loc, ..in_function(func, &shown) }
}

/// Checks all that can be known without the module: not the signatures of callees, nor globals.
pub fn function(func: &Function) -> Result<(), Error> {
    handles(func).map_err(|problem| in_function(func, &problem))?;
    let cfg = Cfg::new(func);
    let mut verifier =
        Verifier { func, dominators: Dominators::new(&cfg), places: SecondaryMap::new() };
    let at_header = |block, problem: String| {
        in_function(func, &format!("{problem}\n  {}", Printer::new(func).header(block)))
    };
    for &block in &cfg.order {
        verifier.place(block).map_err(|problem| at_header(block, problem))?;
    }
    for &block in cfg.order.iter().filter(|_| func.defined) {
        for &value in &func.blocks[block].insts {
            verifier.inst(value).map_err(|problem| at_inst(func, value, &problem))?;
        }
        verifier.terminator(block).map_err(|problem| {
            in_function(func, &format!("{problem}\n  {}", Printer::new(func).terminator(block)))
        })?;
    }
    Ok(())
}

/// Whether an operation other than `Result` takes operands of these types and gives `ty`.
pub fn operation(func: &Function, op: Op, ty: Type, args: &[Type]) -> bool {
    args.iter().all(|&ty| is_value(ty)) && types::fits(func, op, ty, args)
}

/// What must hold before the function can even be walked.
fn handles(func: &Function) -> Checked {
    require!(func.blocks.is_valid(func.entry), "the entry block does not exist");
    for data in func.blocks.values() {
        let mut edges = data.term.edges().iter();
        require!(edges.all(|edge| func.blocks.is_valid(edge.block)), "an edge leads to no block");
        let mut values = data.params.iter().chain(&data.insts);
        require!(values.all(|&value| func.values.is_valid(value)), "a block lists no value");
    }
    for inst in func.values.values() {
        match inst.op {
            Op::ConstLanes(list) | Op::Shuffle(list) => {
                require!(func.lanes.is_valid(list), "{list} does not exist");
            }
            Op::Slot(slot) => require!(func.slots.is_valid(slot), "{slot} does not exist"),
            _ => {}
        }
    }
    for (slot, data) in &func.slots {
        layout(data.size, data.align).map_err(|problem| format!("{slot}: {problem}"))?;
    }
    require!(func.results.iter().all(|&ty| is_value(ty)), "a result has no type of a value");
    Ok(())
}

fn is_value(ty: Type) -> bool {
    ty.is_valid() && ty.bits() > 0
}

struct Verifier<'a> {
    func: &'a Function,
    dominators: Dominators,
    /// Each value's block and its position among that block's parameters and instructions.
    places: SecondaryMap<Value, Option<(Block, u32)>>,
}

impl Verifier<'_> {
    fn place(&mut self, block: Block) -> Checked {
        let data = &self.func.blocks[block];
        for (index, &value) in (0..).zip(data.params.iter().chain(&data.insts)) {
            let op = self.func.op(value);
            let is_param = (index as usize) < data.params.len();
            require!(is_param == (op == Op::Param), "{op:?} is in the wrong list of this block");
            require!(!is_param || is_value(self.func.ty(value)), "a parameter has a bad type");
            require!(!op.is_floating(), "{op:?} must stand in no block");
            require!(self.places[value].replace((block, index)).is_none(), "{op:?} stands twice");
        }
        Ok(())
    }

    fn uses(&self, values: impl Iterator<Item = Value>, (block, index): (Block, u32)) -> Checked {
        for (position, value) in values.enumerate() {
            require!(self.func.values.is_valid(value), "operand {position} does not exist");
            if self.func.op(value).is_floating() {
                types::floating(self.func, value)?;
                continue;
            }
            let Some((home, home_index)) = self.places[value] else {
                let op = self.func.op(value);
                return Err(format!("operand {position} ({op:?}) is in no reachable block"));
            };
            let before = if home == block {
                home_index < index
            } else {
                self.dominators.dominates(home, block)
            };
            require!(before, "the definition of operand {position} does not dominate this use");
        }
        Ok(())
    }

    fn inst(&self, value: Value) -> Checked {
        let place = self.places[value].expect("it is in a reachable block");
        let args = self.func.args(value);
        self.uses(args.iter().copied(), place)?;
        types::inst(self.func, value)?;
        if let Op::Result(_) = self.func.op(value) {
            let home = self.places[args[0]].map(|place| place.0);
            require!(home == Some(place.0), "a result must be in its producer's block");
        }
        Ok(())
    }

    fn terminator(&self, block: Block) -> Checked {
        let func = self.func;
        let term = &func.blocks[block].term;
        self.uses(term.uses(), (block, u32::MAX))?;
        match term {
            Terminator::Jump(_) => {}
            Terminator::Branch(condition, _) => types::values(func, &[*condition], [Type::I1])?,
            Terminator::Return(values) => {
                types::values(func, values, func.results.iter().copied())?
            }
        }
        for edge in term.edges() {
            require!(edge.block != func.entry, "an edge leads to the entry");
            let params = func.blocks[edge.block].params.iter();
            types::values(func, &edge.args, params.map(|&param| func.ty(param)))?;
        }
        Ok(())
    }
}
