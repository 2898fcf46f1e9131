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
//! | `__ir_image(image)` | Its `ImageDescriptor`, as a `constant void *` |
//! | `__ir_sampler(sampler)` | Its bits, as a `uint` |
//!
//! `as_TYPE`, `printf`, `vec_step`, `to_global` and its like, the `__builtin_` names, and all
//! predefined types, enumerations and macros belong to the front end.

/// One signature of a built-in function.
pub struct Overload {
    /// Such as `float4 exp(float4 x)`, with no semicolon.
    pub prototype: String,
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
        Body::Componentwise
    }
}

/// Every overload of a function, or none if the library has no such name.
pub fn overloads(_name: &str) -> Vec<Overload> {
    Vec::new()
}

/// The file-scope declaration of one of the library's own tables or types.
pub fn declaration(_name: &str) -> Option<String> {
    None
}
