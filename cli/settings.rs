//! The flags that mirror `HEDDLE_*` variables.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use heddle_runtime::{Backend, Settings};

#[derive(clap::Args)]
pub struct CodeFlags {
    /// How many work-items share a vector, as HEDDLE_LANES [default: chosen for each kernel]
    #[arg(long, value_name = "N", value_parser = lanes())]
    lanes: Option<u8>,
    /// What runs kernels, as HEDDLE_BACKEND [default: the best for this CPU]
    #[arg(long, value_name = "NAME", value_parser = backends())]
    backend: Option<Backend>,
}

fn lanes() -> impl TypedValueParser<Value = u8> {
    PossibleValuesParser::new(["1", "2", "4", "8", "16", "32", "64"]).try_map(|text| text.parse())
}

fn backends() -> impl TypedValueParser<Value = Backend> {
    let names = PossibleValuesParser::new(Backend::ALL.map(Backend::name));
    names.map(|name| Backend::from_name(&name).expect("one of the names"))
}

impl CodeFlags {
    /// For another process.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        let lanes = self.lanes.map(|lanes| ("HEDDLE_LANES", lanes.to_string()));
        lanes.into_iter().chain(self.backend.map(|it| ("HEDDLE_BACKEND", it.name().to_owned())))
    }

    /// For this process.
    pub fn settings(&self) -> Settings {
        let base = Settings::from_environment().clone();
        Settings {
            lanes: self.lanes.or(base.lanes),
            backend: self.backend.or(base.backend),
            ..base
        }
    }
}
