//! The steps that both back ends share, for the entry and each function that it calls.

use heddle_ir::{FuncId, Function, PrimaryMap, SecondaryMap, Type};
use heddle_target::Target;

use crate::lir::{self, Stashes};
use crate::{Error, Options, legalize, place, schedule};

/// A function that is ready for a back end.
pub struct Unit {
    pub id: FuncId,
    pub name: String,
    pub func: lir::Function,
    pub uses: SecondaryMap<lir::Value, u32>,
    pub stashes: Stashes,
}

pub struct Program {
    pub target: Target,
    pub entry: FuncId,
    /// The number of functions given, of which some may not be called.
    pub declared: usize,
    pub units: Vec<Unit>,
}

impl Program {
    pub fn new(
        functions: PrimaryMap<FuncId, Function>,
        entry: FuncId,
        target: Target,
        options: &Options,
    ) -> Result<Self, Error> {
        let results: SecondaryMap<FuncId, Vec<Type>> =
            functions.iter().map(|(id, func)| (id, func.results.clone())).collect();
        let mut sources: PrimaryMap<FuncId, Option<Function>> =
            functions.into_iter().map(|(_, func)| Some(func)).collect();
        let (mut units, mut work) = (Vec::new(), vec![entry]);
        while let Some(id) = work.pop() {
            let Some(source) = sources[id].take() else { continue };
            let name = source.name.clone();
            let mut func = legalize::run(source, id == entry, &results, target);
            if !func.frame_fits() {
                return Err(Error::Frame);
            }
            let mut uses = func.sweep();
            schedule::run(&mut func, &uses, target);
            if !options.skip_placement {
                place::run(&mut func, target);
                uses = func.sweep();
            }
            work.extend(func.callees());
            units.push(Unit { id, name, stashes: Stashes::new(&func), func, uses });
        }
        Ok(Self { target, entry, declared: sources.len(), units })
    }

    /// The stack of the deepest chain of calls, given each function's own.
    pub fn deepest_stack(&self, frames: SecondaryMap<FuncId, usize>) -> usize {
        let callees: SecondaryMap<FuncId, Vec<FuncId>> =
            self.units.iter().map(|unit| (unit.id, unit.func.callees().collect())).collect();
        let mut depths: SecondaryMap<FuncId, Option<usize>> = SecondaryMap::new();
        let mut work = vec![(self.entry, false)];
        while let Some((id, has_callees_done)) = work.pop() {
            if has_callees_done {
                let deepest = callees[id].iter().filter_map(|&callee| depths[callee]).max();
                depths[id] = Some(frames[id] + deepest.unwrap_or(0));
            } else if depths[id].is_none() {
                work.push((id, true));
                work.extend(callees[id].iter().map(|&callee| (callee, false)));
            }
        }
        depths[self.entry].unwrap_or(0)
    }
}
