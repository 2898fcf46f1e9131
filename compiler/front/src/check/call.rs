//! Calls of the user's functions and of the library's.

use super::overload::Resolution;
use super::{Checker, gnu};
use crate::ast::{ExprId, ExprKind, FunctionId};
use crate::context::{Reported, Result};
use crate::source::Pos;
use crate::token::Symbol;
use crate::types::Type;
use crate::{Version, counted};

/// Built-ins that came after OpenCL C 1.2. An older program that declares one means its own.
fn is_modern(name: &str) -> bool {
    let families = [
        "work_group_",
        "sub_group_",
        "get_sub_group_",
        "intel_sub_group_",
        "atomic_fetch_",
        "atomic_compare_",
        "atomic_flag_",
    ];
    let names = ["ctz", "get_global_linear_id", "get_local_linear_id", "get_enqueued_local_size"];
    families.iter().any(|family| name.starts_with(family)) || names.contains(&name)
}

/// Such as `__builtin_clzll` and `__builtin_uaddll_overflow`.
fn takes_long_long(name: &str) -> bool {
    name.trim_end_matches("_overflow").ends_with("ll")
}

impl Checker<'_> {
    /// Whether a name that nothing declares can be called.
    pub fn is_builtin(&mut self, name: Symbol) -> bool {
        !self.builtins(name).is_empty() || self.is_intrinsic(name) || self.is_annotation(name)
    }

    /// Calls one of the `declared` functions or a built-in of that name.
    pub fn call(
        &mut self,
        name: Symbol,
        declared: &[FunctionId],
        args: &[ExprId],
        pos: Pos,
    ) -> Result<ExprId> {
        let args = args.iter().map(|&arg| self.rvalue(arg)).collect::<Result<Vec<_>>>()?;
        let is_gnu = self.name(name).starts_with(gnu::PREFIX);
        if is_gnu && declared.is_empty() && takes_long_long(self.name(name)) {
            self.context.note_long_long(pos);
        }
        let mut builtins = self.builtins(name);
        if declared.is_empty() && builtins.is_empty() {
            return self.intrinsic(name, &args, pos);
        }
        // A program that defines a `__builtin_` function means its own in every call.
        let is_too_new = self.options.version < Version::V2_0 && is_modern(self.name(name));
        if !declared.is_empty() && (is_gnu || is_too_new) {
            builtins = [].into();
        }
        let functions = &self.unit.functions;
        let plain = declared.iter().copied().find(|&id| !functions[id].overloadable);
        if let Some(only) = plain.filter(|_| declared.len() == 1 && builtins.is_empty()) {
            return self.call_function(only, &args, pos);
        }
        let params = |index: usize| match declared.get(index) {
            Some(&id) => &*functions[id].params,
            None => &*builtins[index - declared.len()].params,
        };
        // The user's function stands in for a built-in with the same parameters.
        let hidden = |index| {
            index >= declared.len() && (0..declared.len()).any(|own| params(own) == params(index))
        };
        let offered: Vec<usize> =
            (0..declared.len() + builtins.len()).filter(|&index| !hidden(index)).collect();
        let function =
            match (self.resolve(offered.iter().map(|&index| params(index)), &args), plain) {
                (Resolution::Best(best), _) => match declared.get(offered[best]) {
                    Some(&function) => function,
                    None => self.builtin_function(name, &builtins[offered[best] - declared.len()]),
                },
                (_, Some(plain)) => plain,
                (Resolution::Ambiguous(a, b), None) => {
                    let rivals = [a, b]
                        .map(|index| self.signature(name, params(offered[index]).iter().copied()));
                    let reported = self.bad_call("is ambiguous", name, &args, pos);
                    self.context
                        .note(Pos::NONE, format!("it could mean {} or {}", rivals[0], rivals[1]));
                    return Err(reported);
                }
                (Resolution::NoMatch, None) => {
                    return Err(self.bad_call("matches no overload", name, &args, pos));
                }
            };
        self.call_function(function, &args, pos)
    }

    fn signature(&self, name: Symbol, params: impl Iterator<Item = Type>) -> String {
        let params: Vec<String> = params.map(|ty| self.show(ty)).collect();
        format!("'{}({})'", self.name(name), params.join(", "))
    }

    pub(super) fn bad_call(
        &mut self,
        problem: &str,
        name: Symbol,
        args: &[ExprId],
        pos: Pos,
    ) -> Reported {
        let call = self.signature(name, args.iter().map(|&arg| self.ty(arg)));
        self.error(pos, format!("the call {call} {problem}"))
    }

    fn call_function(&mut self, id: FunctionId, args: &[ExprId], pos: Pos) -> Result<ExprId> {
        let function = &self.unit.functions[id];
        let (result, params, declared_at) =
            (function.result, function.params.clone(), function.pos);
        if params.len() != args.len() {
            let (name, takes) = (self.name(function.name), counted(params.len(), "argument"));
            let reported = self.error(pos, format!("'{name}' takes {takes}, not {}", args.len()));
            self.context.note(declared_at, "it is declared here");
            return Err(reported);
        }
        if result != Type::Void {
            self.require_complete(result, pos)?;
        }
        let args = args
            .iter()
            .zip(&*params)
            .map(|(&arg, &ty)| self.convert(arg, ty))
            .collect::<Result<_>>()?;
        Ok(self.node(ExprKind::Call(id, args), result, pos))
    }
}
