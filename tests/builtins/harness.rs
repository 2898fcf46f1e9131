//! Applies an expression to many arguments, as scalars and as vectors, on several back ends.

use std::fmt::Write;

use heddle_kernels::host::Rng;
use heddle_kernels::host::job::Job;
use heddle_test_support::Config;

use crate::types::Type;

pub const PRAGMAS: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

/// The interpreter, and each code generator at a width of several lanes.
pub fn configs() -> [Config; 4] {
    ["interpreter", "avx2", "cranelift-4", "avx512-16"].map(|name| name.parse().unwrap())
}

pub fn job(source: &str) -> Job {
    Job { options: "-cl-std=CL3.0".to_owned(), ..Job::new(&format!("{PRAGMAS}{source}")) }
}

pub fn pack(ty: Type, values: impl IntoIterator<Item = u64>) -> Vec<u8> {
    let bytes = |bits: u64| bits.to_le_bytes().into_iter().take(ty.bits as usize / 8);
    values.into_iter().flat_map(bytes).collect()
}

pub fn unpack(ty: Type, bytes: &[u8]) -> Vec<u64> {
    let value =
        |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(ty.bits as usize / 8).map(value).collect()
}

/// Rows of arguments, which expressions call `x`, `y` and `z`.
pub struct Inputs {
    pub types: Vec<Type>,
    pub rows: Vec<Vec<u64>>,
}

impl Inputs {
    /// Every combination of edge cases (of the first two arguments), then seeded samples.
    pub fn new(types: &[Type], samples: usize) -> Self {
        let factor = std::env::var("HEDDLE_TEST_SAMPLES").map_or(1, |text| text.parse().unwrap());
        let rng = &mut Rng::named(types[0].name);
        let mut rows = vec![Vec::new()];
        for (place, ty) in types.iter().enumerate() {
            let edges = ty.edges();
            let extend = |row: &Vec<u64>| {
                let choices = if place < 2 { edges.clone() } else { vec![rng.pick(&edges)] };
                choices
                    .into_iter()
                    .map(|edge| [row.clone(), vec![edge]].concat())
                    .collect::<Vec<_>>()
            };
            rows = rows.iter().flat_map(extend).collect();
        }
        rows.extend(
            rng.vec(samples * factor, |rng| types.iter().map(|ty| ty.sample(rng)).collect()),
        );
        Self { types: types.to_vec(), rows }
    }

    /// Evaluates `code` for each row, on vectors of `width`. In `code`, `#` stands for the width,
    /// and statements may come before the expression.
    pub fn evaluate(&self, code: &str, result: Type, width: usize, config: Config) -> Vec<u64> {
        let (statements, expression) = code.rsplit_once(';').unwrap_or(("", code));
        let (mut params, mut loads) = (String::new(), String::new());
        for (ty, name) in self.types.iter().zip(["x", "y", "z"]) {
            let load =
                if width == 1 { format!("{name}s[i]") } else { format!("vload#(i, {name}s)") };
            write!(params, ", global const {ty} *{name}s").unwrap();
            write!(loads, "{ty}# {name} = {load};").unwrap();
        }
        let store = if width == 1 { "out[i] = result" } else { "vstore#(result, i, out)" };
        let source = format!(
            "kernel void k(global {result} *out{params}) {{
                size_t i = get_global_id(0); {loads} {statements};
                {result}# result = {expression}; {store};
            }}"
        );
        let mut job =
            job(&source.replace('#', &if width == 1 { String::new() } else { width.to_string() }));
        let items = self.rows.len().div_ceil(width);
        let out = job.output::<u8>(items * width * result.bits as usize / 8);
        let mut args = vec![out.into()];
        for (place, &ty) in self.types.iter().enumerate() {
            let column = self.rows.iter().cycle().take(items * width).map(|row| row[place]);
            args.push(job.input(&pack(ty, column)).into());
        }
        job.launch("k", &[items], &[], args);
        let outputs = job.run(&config.context().unwrap()).unwrap();
        unpack(result, outputs.bytes(out))[..self.rows.len()].to_vec()
    }

    /// Runs `code` as scalars on each code generator and as vectors on the interpreter. `judge`
    /// gets a row's number, the width and the result, and says what it wanted if that is wrong.
    pub fn check(
        &self,
        code: &str,
        result: Type,
        judge: impl Fn(usize, usize, u64) -> Option<String>,
    ) {
        for config in configs() {
            let width = if config == Config::INTERPRETER { 3 } else { 1 };
            for (row, got) in self.evaluate(code, result, width, config).into_iter().enumerate() {
                if let Some(want) = judge(row, width, got) {
                    let args = self.types.iter().zip(&self.rows[row]);
                    let args: Vec<_> =
                        args.map(|(ty, &arg)| format!("{ty} {}", ty.show(arg))).collect();
                    let got = result.show(got);
                    panic!(
                        "`{code}` of {args:?} is {got}, not {want}, at width {width} on {config}"
                    );
                }
            }
        }
    }

    /// Requires exactly the bits that `reference` gives, where it gives any.
    pub fn check_bits(&self, code: &str, result: Type, reference: impl Fn(&[u64]) -> Option<u64>) {
        let wants: Vec<_> = self.rows.iter().map(|row| reference(row)).collect();
        self.check(code, result, |row, _, got| {
            wants[row].filter(|&want| !result.same(got, want)).map(|want| result.show(want))
        });
    }

    /// The values of a row, with zeros after them.
    pub fn reals(&self, row: &[u64]) -> [f64; 3] {
        std::array::from_fn(|place| {
            row.get(place).map_or(0.0, |&bits| self.types[place].real(bits))
        })
    }
}
