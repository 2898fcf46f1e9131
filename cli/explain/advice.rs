//! What would help a costly line.

use heddle_compiler::opt::explain::Cause;

/// The functions whose `native_` form is another, shorter one.
const HAVE_NATIVE_FORM: [&str; 10] =
    ["cos", "exp", "exp10", "exp2", "log", "log10", "log2", "powr", "sin", "tan"];

pub fn advice(cause: &Cause) -> String {
    let text = match cause {
        Cause::Scattered => {
            "Each lane has an address of its own. If you can, sort the data so that neighbouring \
             work-items use neighbouring elements."
        }
        Cause::Strided => {
            "Neighbouring work-items are far apart in memory. Transpose the data, or keep each \
             member in an array of its own."
        }
        Cause::Atomic => {
            "Atomics run lane by lane, and on global memory take a lock. Sum in private or local \
             memory first."
        }
        Cause::Division => {
            "The divisor is not known when the kernel is compiled. One that is a constant or an \
             integer argument becomes a multiplication."
        }
        Cause::FloatDivision => {
            "Division is slow. If the divisor recurs, multiply by its reciprocal."
        }
        Cause::Double => {
            "This computes in double, with half the lanes. If a constant such as 0.5 is the \
             reason, write 0.5f."
        }
        Cause::DivergentLoop => {
            "All lanes stay in the loop until the last is done. Give neighbouring work-items \
             similar numbers of trips."
        }
        Cause::Library(name) => {
            let faster = match &**name {
                "pow" => {
                    "For a base that is never negative, native_powr() is faster and less precise."
                        .into()
                }
                name if HAVE_NATIVE_FORM.contains(&name) => {
                    format!("For float, native_{name}() is faster and less precise.")
                }
                _ => "Keep its result if the argument recurs.".into(),
            };
            return format!("The time goes to {name}(). {faster}");
        }
    };
    text.into()
}
