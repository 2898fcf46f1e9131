//! Keeps the calls that led to each place, which inlining would forget.
//!
//! A place in an inlined body gets a number of its own, after those of the module's positions.

use heddle_ir::{Function, Loc, Module};
use rustc_hash::FxHashMap;

pub struct CallStacks {
    first: u32,
    /// For each number, the place in the callee, which may have such a number too, and the call.
    frames: Vec<(Loc, Loc)>,
    numbers: FxHashMap<(Loc, Loc), Loc>,
}

impl CallStacks {
    pub fn new(module: &Module) -> Self {
        let first = module.positions.len() as u32;
        Self { first, frames: Vec::new(), numbers: FxHashMap::default() }
    }

    /// A copy of a body whose places tell that it was called at `call`.
    pub fn called_at(&mut self, body: &Function, call: Loc) -> Function {
        let mut copy = body.clone();
        for inst in copy.values.values_mut().filter(|inst| inst.loc != Loc::NONE) {
            let frame = (inst.loc, call);
            inst.loc = *self.numbers.entry(frame).or_insert_with(|| {
                self.frames.push(frame);
                Loc(self.first + self.frames.len() as u32 - 1)
            });
        }
        copy
    }

    /// The place itself among the module's positions, and the calls, the innermost first.
    pub fn resolve(&self, mut loc: Loc) -> (Loc, Vec<Loc>) {
        let mut calls = Vec::new();
        while let Some(&(inner, call)) = self.frame(loc) {
            calls.push(call);
            loc = inner;
        }
        calls.reverse();
        (loc, calls)
    }

    fn frame(&self, loc: Loc) -> Option<&(Loc, Loc)> {
        self.frames.get(loc.0.checked_sub(self.first)? as usize)
    }

    /// Makes the new numbers positions of the module too.
    pub fn add_positions(&self, module: &mut Module) {
        for &(inner, _) in &self.frames {
            module.positions.push(module.positions[inner.0 as usize]);
        }
    }
}
