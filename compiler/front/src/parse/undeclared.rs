//! The error for a name that nothing declares.

use heddle_ir::ImageKind;

use super::Parser;
use crate::check::Entity;
use crate::context::Reported;
use crate::suggest::did_you_mean;
use crate::token::Token;
use crate::types::{Num, VECTOR_WIDTHS};

/// What the name's place in the source calls for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Value,
    Function,
    Type,
}

/// What else may start a declaration.
const SPECIFIERS: &str = "void bool size_t sampler_t event_t unsigned const struct static inline \
    kernel __kernel global __global local __local constant __constant private __private";

/// The macros that are misspelled most. The others are gone by now.
const FENCES: [&str; 2] = ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE"];

impl Parser<'_, '_> {
    /// Reports it, unless this function has had that error.
    pub(super) fn undeclared(&mut self, role: Role, token: Token) -> Reported {
        if let Err(reported) = self.check.context.no_errors()
            && self.unknown.contains(&token.text)
        {
            return reported;
        }
        self.unknown.insert(token.text);
        let (name, candidates) = (self.check.name(token.text), self.names_for(role));
        let hint = did_you_mean(name, candidates.iter().map(String::as_str));
        let message = match role {
            Role::Value => format!("'{name}' is not declared{hint}"),
            Role::Function => format!("function '{name}' is not declared{hint}"),
            Role::Type => format!("unknown type '{name}'{hint}"),
        };
        self.check.error(token.pos, message)
    }

    fn names_for(&self, role: Role) -> Vec<String> {
        let mut names = Vec::new();
        for (name, entity) in self.names.iter() {
            let own_role = match entity {
                Entity::Var(_) | Entity::Enumerator(..) => Role::Value,
                Entity::Function => Role::Function,
                Entity::Typedef(_) | Entity::FunctionTypedef(..) => Role::Type,
            };
            names.extend((own_role == role).then(|| self.check.name(name).to_owned()));
        }
        match role {
            Role::Value => names.extend(FENCES.map(String::from)),
            Role::Function => {
                let public = heddle_builtins::names().filter(|name| !name.starts_with("__"));
                names.extend(public.chain(["printf"]).map(String::from));
            }
            Role::Type => {
                names.extend(SPECIFIERS.split_whitespace().map(String::from));
                names.extend(ImageKind::ALL.iter().map(|kind| kind.name().to_owned()));
                for element in Num::ELEMENTS.map(Num::name) {
                    names.push(element.to_owned());
                    names.extend(VECTOR_WIDTHS.map(|width| format!("{element}{width}")));
                }
            }
        }
        names
    }
}
