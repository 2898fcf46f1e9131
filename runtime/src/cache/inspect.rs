//! The code that a launch would get, for people to read.

use heddle_compiler::opt::facts::ArgumentFact;
use heddle_compiler::{Report, Stage};
use heddle_ir::abi::NdRange;
use heddle_os::stack::on_large_stack;

use super::code_settings::{CodeSettings, Effort, Overrides};
use super::facts;
use crate::{Argument, Error, Kernel, Settings};

impl Kernel {
    /// Compiles up to `stage` with the plans that the cost model holds to be the fastest, and runs
    /// nothing. The code serves any value of the integer arguments whose indices are `unknown`.
    pub fn inspect(
        &self,
        range: NdRange,
        arguments: &[Argument],
        unknown: &[usize],
        settings: &Settings,
        stage: Stage,
    ) -> Result<Report, Error> {
        Argument::check_all(arguments, self)?;
        let mut facts = facts::of(self, &range, range.local, arguments);
        for &index in unknown {
            facts.arguments[index] = ArgumentFact::Unknown;
        }
        let request = CodeSettings::for_speed(settings).request(Effort::Full, Overrides::default());
        let input = self.input(&self.globals().offsets, &facts);
        Ok(on_large_stack(|| heddle_compiler::inspect(input, &request, stage))?)
    }
}
