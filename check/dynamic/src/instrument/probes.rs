//! Calls of hooks that are placed before the main pass, which alone has the state and the sites.
//!
//! Until then a probe is a `callhost` whose address is the number of its kind. No kernel has one of
//! its own, and every pass keeps such a call where it is.

use heddle_ir::{Args, Builder, Function, Op, Type, Value};

use super::pass::Pass;
use super::{Role, Site};

/// Each has the operands of the [hook](super::Hooks) of its name, after the site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    BeginCopy,
    EndCopy,
    AwaitCopy,
    Pixel,
}

impl Probe {
    const ALL: [Self; 4] = [Self::BeginCopy, Self::EndCopy, Self::AwaitCopy, Self::Pixel];

    pub fn emit(self, b: &mut Builder, operands: &[Value]) -> Value {
        let mut args = Args::from_slice(&[b.int(Type::I64, self as i64)]);
        args.extend_from_slice(operands);
        b.inst(Op::CallHost, Type::I64, &args)
    }

    pub fn of(func: &Function, value: Value) -> Option<Self> {
        let kind = func.args(value).first().filter(|_| func.op(value) == Op::CallHost)?;
        Some(Self::ALL[func.as_const(*kind)? as usize])
    }
}

impl Pass<'_> {
    pub fn probe(&mut self, value: Value, probe: Probe) {
        let hook = match probe {
            Probe::BeginCopy => self.hooks.begin_copy,
            Probe::EndCopy => self.hooks.end_copy,
            Probe::AwaitCopy => self.hooks.await_copy,
            Probe::Pixel => self.hooks.pixel,
        };
        let site = self.add_site(Site::new(Role::Call, self.b.loc));
        let head = [self.b.func.constant(Type::I64, hook), self.state, site];
        let args = &mut self.b.func.values[value].args;
        args.remove(0);
        args.insert_from_slice(0, &head);
        self.keep(value);
    }
}
