//! The kernel's parameters, and their values in each launch.

use heddle_kernels::host::Rng;

use crate::generator::{Generator, INPUT_LEN, MAX_N};
use crate::program::Param;
use crate::theme::Theme;
use crate::types::{FLOAT, Ty, UINT};

impl Generator {
    pub fn add_param(&mut self, ty: &str, name: &str, values: Vec<String>) {
        self.params.push(Param::new(ty, name, values));
    }

    /// Those that every program has.
    pub fn declare_params(&mut self) {
        let (runs, limit) = (self.launches.ranges.len(), self.id_limit);
        let floats = if self.has(Theme::FastMath) { "-2.0..2.0" } else { "" };
        let params = &mut self.params;
        let mut add = |ty: &str, name: &str, values: Vec<String>| {
            params.push(Param::new(ty, name, values));
        };
        let buffer = |rng: &mut Rng, len: i64, ty: Ty| {
            let contents = if ty.is_float() {
                floats
            } else {
                rng.pick(&["", "", "0..4", "-9..9", "bits", "index"])
            };
            vec![format!("[{len}]{contents}"); runs]
        };
        let rng = &mut self.rng;
        for &(name, ty) in &self.inputs[1..] {
            let space = if name == "items" {
                rng.pick(&["global const", "constant"])
            } else {
                "global const"
            };
            add(&format!("{space} {ty} *"), name, buffer(rng, INPUT_LEN, ty));
        }
        for array in &self.outputs {
            let qualifier = if array.name != "out" && rng.percent(20) { "restrict " } else { "" };
            add(
                &format!("global {} *{qualifier}", array.ty),
                &array.name,
                buffer(rng, array.slots * limit, array.ty),
            );
        }
        let apart = format!("[{}]", self.outputs[0].slots * limit);
        add(
            "global const uint *",
            "src",
            rng.vec(runs, |rng| rng.pick(&["@out", &apart]).to_owned()),
        );
        add("global const Record *", "records", buffer(rng, 4 * INPUT_LEN, UINT));
        add("global Record *", "ledger", buffer(rng, 4 * limit, UINT));
        for (name, len) in [
            ("packed", 4 * limit),
            ("commons", self.launches.most_groups() * self.launches.largest_group()),
            ("counters", 32),
            ("signals", 64),
            ("results", 8 * limit),
        ] {
            add("global uint *", name, buffer(rng, len, UINT));
        }
        add("global double *", "measures", buffer(rng, 8 * limit, FLOAT));
        add("global float *", "tallies", vec!["[12]-8..8".to_owned(); runs]);
        add("global double *", "long_tallies", vec!["[12]-8..8".to_owned(); runs]);
        let size = self.launches.largest_group();
        add(&format!("local {} *", self.tile_type), "tile", vec![(64 * size).to_string(); runs]);
        add("Record ", "given", vec!["bits".to_owned(); runs]);
        let sizes = self.launches.ranges.iter().map(|range| {
            let near = (range.global[0] + rng.range(-9..3)).clamp(1, MAX_N);
            rng.pick(&[near, near, near / 2 + 1, 1, 4, 8, 16, 23, 32, 64, 100]).to_string()
        });
        let mut sizes: Vec<String> = sizes.collect();
        if runs > 2 {
            sizes[1] = sizes[0].clone();
        }
        add("int ", "n", sizes);
        add("int ", "k", rng.vec(runs, |rng| rng.range(-9..10).to_string()));
        add("float ", "scale", rng.vec(runs, |rng| (0.1 + 3.0 * rng.unit()).to_string()));
    }
}
