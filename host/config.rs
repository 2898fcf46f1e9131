//! The ways in which Heddle can run a kernel.

use std::fmt;
use std::str::FromStr;

use heddle_compiler::{Backend, Settings};

use crate::cl::{self, Context};

/// A back end and a width, written as `avx2-8`, `cranelift`, `interpreter`, `default` or
/// `default-1`. What is left open is the driver's choice, whatever the environment says. With a
/// seed, as in `cranelift@7`, it draws a plan at random instead of asking the cost model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub backend: Option<Backend>,
    pub lanes: Option<u8>,
    pub seed: Option<u64>,
}

impl Config {
    pub const DEFAULT: Self = Self { backend: None, lanes: None, seed: None };
    pub const INTERPRETER: Self = Self { backend: Some(Backend::Interpreter), ..Self::DEFAULT };

    /// The default plan, and each width of each code generator that this CPU can run.
    pub fn compiled() -> Vec<Self> {
        let widths = |backend, widths: &'static [u8]| {
            widths.iter().map(move |&lanes| Self {
                backend: Some(backend),
                lanes: Some(lanes),
                seed: None,
            })
        };
        let mut all = vec![Self::DEFAULT];
        all.extend(widths(Backend::Cranelift, &[1, 4, 8]));
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            all.extend(widths(Backend::Avx2, &[1, 8, 16, 32]));
        }
        all
    }

    /// A random plan on the default back end and on Cranelift.
    pub fn drawn(seed: u64) -> [Self; 2] {
        [None, Some(Backend::Cranelift)].map(|backend| Self {
            backend,
            lanes: None,
            seed: Some(seed),
        })
    }

    /// The interpreter, then [`Self::compiled`].
    pub fn all() -> Vec<Self> {
        [vec![Self::INTERPRETER], Self::compiled()].concat()
    }

    pub fn settings(self) -> Settings {
        Settings {
            backend: self.backend,
            lanes: self.lanes,
            plan_seed: self.seed,
            ..Settings::from_environment().clone()
        }
    }

    /// A context on the driver that is linked into this process.
    pub fn context(self) -> cl::Result<Context> {
        Context::with_settings(self.settings())
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.backend.map_or("default", Backend::name))?;
        self.lanes.map_or(Ok(()), |lanes| write!(f, "-{lanes}"))?;
        self.seed.map_or(Ok(()), |seed| write!(f, "@{seed}"))
    }
}

impl FromStr for Config {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bad = || format!("`{text}` is not like `avx2-8`, `cranelift` or `default`");
        let (text, seed) = match text.split_once('@') {
            Some((text, seed)) => (text, Some(seed.parse().map_err(|_| bad())?)),
            None => (text, None),
        };
        let (backend, lanes) = match text.split_once('-') {
            Some((backend, lanes)) => (backend, Some(lanes.parse().map_err(|_| bad())?)),
            None => (text, None),
        };
        let backend = (backend != "default").then(|| Backend::from_name(backend).ok_or_else(bad));
        Ok(Self { backend: backend.transpose()?, lanes, seed })
    }
}
