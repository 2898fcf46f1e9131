//! The ways in which Heddle can run a kernel.

use std::fmt;
use std::str::FromStr;

use heddle_kernels::host::cl::{self, Context};
use heddle_runtime::{Backend, FirstCode, Settings};

const AVX512: &str = "avx512";
const HOT: &str = "+hot";
const TIERS: [(FirstCode, &str); 2] =
    [(FirstCode::General, "+general"), (FirstCode::Quick, "+quick")];

/// A back end and a width, written as `avx2-8`, `cranelift`, `interpreter`, `default` or
/// `default-1`. `avx512` is the `avx2` back end with AVX-512, and `avx2` is that without it. What
/// is left open is the driver's choice, whatever the environment says. With a seed, as in
/// `cranelift@7`, it draws a plan at random instead of asking the cost model. With `+general` or
/// `+quick`, the first code is of that tier. With `+hot` at its end, every launch counts as long
/// enough for specializing and tuning. None uses the cache on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub backend: Option<Backend>,
    pub avx512: Option<bool>,
    pub lanes: Option<u8>,
    pub seed: Option<u64>,
    pub first_code: FirstCode,
    pub hot: bool,
}

impl Config {
    pub const DEFAULT: Self = Self {
        backend: None,
        avx512: None,
        lanes: None,
        seed: None,
        first_code: FirstCode::Fitting,
        hot: false,
    };
    pub const INTERPRETER: Self = Self { backend: Some(Backend::Interpreter), ..Self::DEFAULT };

    /// The default plan, the other tiers, and each width of each code generator that this CPU can run.
    pub fn compiled() -> Vec<Self> {
        Self::compiled_anywhere().into_iter().filter(|config| config.runs_here()).collect()
    }

    fn compiled_anywhere() -> Vec<Self> {
        let widths = |backend, avx512, widths: &'static [u8]| {
            let backend = Some(backend);
            widths.iter().map(move |&lanes| Self {
                backend,
                avx512,
                lanes: Some(lanes),
                ..Self::DEFAULT
            })
        };
        let mut all = vec![Self::DEFAULT];
        all.push(Self { first_code: FirstCode::Quick, ..Self::DEFAULT });
        all.push(Self { first_code: FirstCode::General, lanes: Some(16), ..Self::DEFAULT });
        all.extend(widths(Backend::Cranelift, None, &[1, 4, 8]));
        all.extend(widths(Backend::Avx2, Some(false), &[1, 8, 16, 32]));
        all.extend(widths(Backend::Avx2, Some(true), &[16, 32, 64]));
        all
    }

    fn runs_here(self) -> bool {
        match (self.backend, self.avx512) {
            (_, Some(true)) => Settings::has_avx512(),
            (Some(Backend::Avx2), _) => Settings::default().backend_in_use() == Backend::Avx2,
            _ => true,
        }
    }

    /// Names the configurations that this CPU leaves untested, if there are any.
    pub fn report_untested() {
        let untested = Self::compiled_anywhere().into_iter().filter(|config| !config.runs_here());
        let names: Vec<String> = untested.map(|config| config.to_string()).collect();
        if !names.is_empty() {
            eprintln!("NOT TESTED, since this CPU cannot run them: {}", names.join(", "));
        }
    }

    /// A random plan on the default back end, on Cranelift, and for general code.
    pub fn drawn(seed: u64) -> [Self; 3] {
        let drawn = Self { seed: Some(seed), ..Self::DEFAULT };
        [
            drawn,
            Self { backend: Some(Backend::Cranelift), ..drawn },
            Self { first_code: FirstCode::General, ..drawn },
        ]
    }

    /// The interpreter, then [`Self::compiled`].
    pub fn all() -> Vec<Self> {
        [vec![Self::INTERPRETER], Self::compiled()].concat()
    }

    pub fn settings(self) -> Settings {
        Settings {
            backend: self.backend,
            avx512: self.avx512,
            lanes: self.lanes,
            plan_seed: self.seed,
            always_hot: self.hot,
            first_code: self.first_code,
            cache: None,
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
        let backend = self.backend.map_or("default", Backend::name);
        f.write_str(if self.avx512 == Some(true) { AVX512 } else { backend })?;
        self.lanes.map_or(Ok(()), |lanes| write!(f, "-{lanes}"))?;
        self.seed.map_or(Ok(()), |seed| write!(f, "@{seed}"))?;
        f.write_str(TIERS.iter().find(|tier| tier.0 == self.first_code).map_or("", |tier| tier.1))?;
        f.write_str(if self.hot { HOT } else { "" })
    }
}

impl FromStr for Config {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bad = || format!("`{text}` is not like `avx2-8`, `cranelift` or `default`");
        let (text, hot) = text.strip_suffix(HOT).map_or((text, false), |rest| (rest, true));
        let tier = TIERS.iter().find_map(|&(tier, name)| Some((text.strip_suffix(name)?, tier)));
        let (text, first_code) = tier.unwrap_or((text, FirstCode::Fitting));
        let (text, seed) = match text.split_once('@') {
            Some((text, seed)) => (text, Some(seed.parse().map_err(|_| bad())?)),
            None => (text, None),
        };
        let (backend, lanes) = match text.split_once('-') {
            Some((backend, lanes)) => (backend, Some(lanes.parse().map_err(|_| bad())?)),
            None => (text, None),
        };
        let (backend, avx512) = match (backend, Backend::from_name(backend)) {
            ("default", _) => (None, None),
            (AVX512, _) => (Some(Backend::Avx2), Some(true)),
            (_, Some(Backend::Avx2)) => (Some(Backend::Avx2), Some(false)),
            (_, known) => (Some(known.ok_or_else(bad)?), None),
        };
        Ok(Self { backend, avx512, lanes, seed, first_code, hot })
    }
}
