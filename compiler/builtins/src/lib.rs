//! The OpenCL C built-in library. Internal to Heddle: nothing here is a stable interface.
//!
//! The library is OpenCL C text that the front end asks for by name, so a build pays only for what
//! it calls. The text is compiled as OpenCL C 3.0 with every extension, the predefined macros and
//! none of the user's macros, declarations or math options. It holds no preprocessor directive.
//! Its products and sums are never contracted: it says `fma` or `mad` where it wants one. Any of
//! its functions may declare `local` variables. Names of its own start with `__hd_`.
//!
//! It reaches the IR through intrinsics, which take scalars and convert nothing:
//!
//! | Intrinsic | Meaning |
//! |---|---|
//! | `__ir_NAME(a)`, `__ir_NAME(a, b)` | The `UnaryOp` or `BinaryOp` of that name, typed as `a` |
//! | `__ir_fma(a, b, c)`, `__ir_mad(a, b, c)` | Typed as `a` |
//! | `__ir_select(condition, a, b)` | `condition ? a : b` with both evaluated, typed as `a` |
//! | `__ir_fromhalf(ushort)`, `__ir_tohalf(float)` | A `float`, a `ushort` |
//! | `__ir_atomic_NAME(pointer, ...)` | The `AtomicOp` of that name, typed as the pointee |
//! | `__ir_query_NAME(D)` | The `Query` of that name in the literal dimension `D`, a `size_t` |
//! | `__ir_barrier(uint flags)`, `__ir_fence()` | `void` |
//! | `__ir_scope(scope)` | `Annotation::Scope` where annotations are kept, and otherwise nothing |
//! | `__ir_order(order)`, `__ir_stated_fence(flags, order, scope)` | The same for `Order` and `Fence` |
//! | `__ir_sub_group_NAME(...)` | The `SubGroupOp` of that name, on `uint`s or a condition |
//! | `__ir_image(image)` | Its `ImageDescriptor`, as a `constant void *` |
//! | `__ir_sampler(sampler)` | Its bits, as a `uint` |
//!
//! `as_TYPE`, `printf`, `vec_step`, `to_global` and its like, the `__builtin_` names that `gnu.cl`
//! lacks, and all predefined types, enumerations and macros belong to the front end.
//!
//! The text lives in `library/`, as the templates that the `template` module describes. The build
//! script indexes them by name, so nothing is parsed or allocated before the first look-up.

mod template;

use template::{Axis, Instance, Property};

/// A function of the library, or a family of them.
struct Template {
    prototype: &'static str,
    /// Empty for a componentwise function.
    body: &'static str,
    /// Those in the function's name come first, so the instances of one name are adjacent.
    axes: &'static [Axis<'static>],
}

/// The instances of one template that share a name.
struct Entry {
    name: &'static str,
    template: u16,
    instances: std::ops::Range<u16>,
}

// `TEMPLATES`, and sorted by name `ENTRIES`, `DECLARATIONS` and `PROPERTIES`.
include!(concat!(env!("OUT_DIR"), "/index.rs"));

/// One signature of a built-in function.
pub struct Overload {
    /// Such as `float4 exp(float4 x)`, with no semicolon.
    pub prototype: String,
    body: &'static str,
    instance: Instance<'static>,
}

pub enum Body {
    /// A compound statement that completes the prototype.
    Source(String),
    /// Calls the overload of the same name on the element types once for each component. A scalar
    /// argument goes to every call, and a pointer to a vector becomes a pointer to the component.
    Componentwise,
}

impl Overload {
    pub fn body(&self) -> Body {
        match self.body {
            "" => Body::Componentwise,
            text => Body::Source(self.instance.expand(text)),
        }
    }
}

/// Every overload of a function, or none if the library has no such name.
pub fn overloads(name: &str) -> Vec<Overload> {
    let first = ENTRIES.partition_point(|entry| entry.name < name);
    let mut overloads = Vec::new();
    for entry in ENTRIES[first..].iter().take_while(|entry| entry.name == name) {
        let Template { prototype, body, axes } = TEMPLATES[usize::from(entry.template)];
        overloads.extend(entry.instances.clone().map(|number| {
            let instance = Instance { axes, properties: PROPERTIES, number: number.into() };
            Overload { prototype: instance.expand(prototype), body, instance }
        }));
    }
    overloads
}

/// The file-scope declaration of one of the library's own tables or types.
pub fn declaration(name: &str) -> Option<String> {
    let found = DECLARATIONS.binary_search_by_key(&name, |&(name, _)| name).ok()?;
    Some(DECLARATIONS[found].1.to_owned())
}

/// The name of every function, the library's own among them, in order.
pub fn names() -> impl Iterator<Item = &'static str> {
    ENTRIES.chunk_by(|a, b| a.name == b.name).map(|entries| entries[0].name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(name: &str, prototype: &str) -> Option<String> {
        let overloads = overloads(name);
        match overloads.iter().find(|overload| overload.prototype == prototype).unwrap().body() {
            Body::Source(text) => Some(text),
            Body::Componentwise => None,
        }
    }

    #[test]
    fn a_family_yields_only_the_name_asked_for() {
        let found = overloads("convert_uchar4_sat_rte");
        assert_eq!(found.len(), 11);
        assert!(found.iter().all(|o| o.prototype.starts_with("uchar4 convert_uchar4_sat_rte(")));
        assert!(overloads("convert_float_sat").is_empty());
        assert!(overloads("").is_empty());
    }

    #[test]
    fn repetitions_cover_the_components() {
        let body = source("any", "int any(int3 x)").unwrap();
        assert_eq!(body, "{ return (x.s0| x.s1| x.s2) < 0; }");
        assert_eq!(source("any", "int any(int x)").unwrap(), "{ return (x) < 0; }");
        assert_eq!(source("clz", "int4 clz(int4 x)"), None);
    }

    #[test]
    fn every_overload_expands_and_is_unique() {
        for name in names() {
            let mut seen = std::collections::HashSet::new();
            for overload in overloads(name) {
                if let Body::Source(text) = overload.body() {
                    assert!(!text.contains('$'), "{text}");
                }
                assert!(seen.insert(overload.prototype.clone()), "{}", overload.prototype);
            }
        }
    }
}
