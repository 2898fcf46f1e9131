//! Makes a well-defined program of a seed: its parameters, variables, helpers and kernel.
//!
//! Signed arithmetic never overflows, subscripts have known bounds, loops have fuel, a work-item
//! writes only cells that it owns, and barriers stand only in uniform control flow.

use heddle_kernels::host::Rng;

use crate::image::Images;
use crate::index::{Index, Width};
use crate::launch::{Launches, Range, Style};
use crate::program::{Declaration, Function, Param, Program, words};
use crate::stmt::{KINDS, Maker};
use crate::theme::{self, Demands, Theme};
use crate::tree::{Node, node};
use crate::types::{FLOAT, Ty, UINT};
use crate::{fast_math, waits};

/// The elements in each buffer that is only read.
pub const INPUT_LEN: i64 = 1024;
/// The largest value of the argument `n`.
pub const MAX_N: i64 = 320;

/// A buffer in which each work-item owns some cells.
#[derive(Clone)]
pub struct Array {
    /// An expression for its pointer.
    pub name: String,
    pub ty: Ty,
    pub slots: i64,
    /// The index of a cell, with `#` for its slot.
    pub layout: String,
}

#[derive(Clone)]
pub struct Helper {
    pub name: String,
    pub takes: Ty,
    /// It may hold barriers.
    pub uniform: bool,
    pub trips: i64,
}

/// What the next statement may use and do.
#[derive(Clone, Default)]
pub struct Scope {
    /// The first varying one runs along dimension 0, and the last is the innermost counter.
    pub atoms: Vec<Index>,
    pub variables: Vec<(String, Ty)>,
    /// Arrays of the group that may be read anywhere.
    pub views: Vec<(String, Ty)>,
    /// Statements that jump out, and whether the group must take them together.
    pub exits: Vec<(String, bool)>,
    /// All work-items of the group get here together.
    pub uniform: bool,
    pub in_kernel: bool,
    pub trips: i64,
    pub depth: u32,
}

pub struct Generator {
    pub rng: Rng,
    /// Leaves out what another driver may round differently.
    pub portable: bool,
    themes: Vec<Theme>,
    pub launches: Launches,
    /// The kinds of statement in this program, each as often as its weight.
    pub makers: Vec<Maker>,
    /// How many more statements to make.
    pub budget: i64,
    pub scope: Scope,
    pub inputs: Vec<(&'static str, Ty)>,
    /// The first is `out`, which `src` may alias, and the second holds floats.
    pub outputs: Vec<Array>,
    /// The outputs that share an allocation, if there are any.
    pub overlapping: Vec<Array>,
    pub images: Option<Images>,
    pub params: Vec<Param>,
    pub memories: Vec<Declaration>,
    pub globals: Vec<Declaration>,
    pub helpers: Vec<Helper>,
    pub array_type: Ty,
    pub tile_type: Ty,
    pub packed_len: usize,
    /// The declarations of the ids, which every function has.
    ids: Vec<Declaration>,
    /// More than any work-item's `id`, and a multiple of 4.
    pub id_limit: i64,
    names: u32,
}

pub fn generate(seed: u64, demands: &Demands) -> Program {
    let mut rng = Rng::new(seed);
    let themes = theme::choose(&mut rng, demands);
    // Each program lacks some kinds of statement, so that it is rich in the others.
    let mut kinds: Vec<_> =
        KINDS.iter().map(|&(weight, maker)| (weight * rng.pick(&[0, 1, 1, 3]), maker)).collect();
    kinds.push((3, KINDS[0].1));
    kinds.extend(themes.iter().flat_map(|theme| theme.kinds()));
    let [scalar, vector] = [Ty::random_scalar(&mut rng), Ty::random_vector(&mut rng)];
    let generator = Generator {
        portable: demands.portable,
        launches: Launches::random(&mut rng, demands.portable, &themes),
        themes,
        makers: kinds.into_iter().flat_map(|(weight, maker)| vec![maker; weight]).collect(),
        budget: 0,
        scope: Scope::default(),
        inputs: vec![
            ("in", UINT),
            ("in", UINT),
            ("reals", FLOAT),
            ("items", scalar),
            ("vectors", vector),
        ],
        outputs: Vec::new(),
        overlapping: Vec::new(),
        images: None,
        params: Vec::new(),
        memories: Vec::new(),
        globals: Vec::new(),
        helpers: Vec::new(),
        array_type: Ty::random_scalar(&mut rng),
        tile_type: rng.pick(&[UINT, FLOAT, scalar, vector]),
        packed_len: rng.pick(&[2, 3, 4]),
        ids: Vec::new(),
        id_limit: 0,
        names: 0,
        rng,
    };
    generator.program(vector)
}

impl Generator {
    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn has(&self, theme: Theme) -> bool {
        self.themes.contains(&theme)
    }

    fn program(mut self, vector: Ty) -> Program {
        self.declare_ids();
        let narrow = match self.has(Theme::Bytes) {
            true => Ty::of(self.rng.pick(&["uchar", "uchar", "char", "short", "ushort"])),
            false => Ty::random_scalar(&mut self.rng),
        };
        // The fourth component of a `float3` in memory is undefined.
        let vector = Ty { len: vector.len.next_power_of_two(), ..vector };
        self.outputs = [("out", UINT), ("sums", FLOAT), ("cells", narrow), ("tuples", vector)]
            .map(|(name, ty)| self.array(name, ty))
            .into();
        self.declare_params();
        self.declare_globals();
        if self.has(Theme::Far) {
            self.declare_far();
        } else if self.has(Theme::Overlap) {
            self.declare_overlap();
        }
        self.outputs.extend(self.overlapping.clone());
        if self.has(Theme::Images) {
            self.declare_images();
        }
        let mut functions: Vec<Function> =
            (0..self.rng.pick(&[0, 1, 1, 2])).map(|_| self.helper()).collect();
        functions.push(self.kernel());
        Program {
            ranges: self.launches.ranges.iter().map(|range| self.launches.text(range)).collect(),
            preamble: self.preamble(),
            memories: self.memories,
            globals: self.globals,
            params: self.params,
            functions,
        }
    }

    fn declare_globals(&mut self) {
        let table = self.rng.vec(16, |rng| rng.below(1000).to_string()).join(", ");
        let globals = [
            ("Record", "typedef struct { uint a; short b; uchar c, d; int e[2]; } Record;"),
            ("Handle", "typedef struct { int tag; ulong address; } Handle;"),
            ("half", "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"),
            ("image3d_t", "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable"),
            ("weights", "global uint weights[4] = {3, 1, 4, 15};"),
            ("table", &format!("constant uint table[16] = {{{table}}};")),
        ];
        self.globals.extend(globals.map(|(name, line)| (name.to_owned(), line.to_owned())));
        self.globals.extend(waits::helpers(&mut self.rng));
    }

    /// The lines that say how the program is built and compared.
    fn preamble(&mut self) -> Vec<String> {
        let (mut lines, mut options) = (Vec::new(), Vec::new());
        if self.launches.modern {
            options.push("-cl-std=CL3.0");
        } else if self.rng.percent(2) {
            options.push("-cl-opt-disable");
        }
        if self.has(Theme::Sequence) {
            lines.push(format!("// ROUNDS: {}", self.rng.range(2..5)));
            lines.push(format!(
                "// ALSO-ON: default+hot{}",
                self.rng.pick(&[
                    "",
                    " cranelift+hot",
                    " default+quick+hot",
                    " default+general+hot"
                ])
            ));
        }
        if self.has(Theme::FastMath) {
            options.push(self.rng.pick(&fast_math::OPTIONS));
        } else {
            lines.push("#pragma OPENCL FP_CONTRACT OFF".to_owned());
        }
        options.retain(|option| !option.is_empty());
        if !options.is_empty() {
            lines.insert(0, format!("// OPTIONS: {}", options.join(" ")));
        }
        lines
    }

    fn declare_id(&mut self, name: &str, value: &str, low: i64, high: i64, uniform: bool) {
        let width = self.rng.pick(&[Width::Int, Width::Int, Width::Int, Width::Uint, Width::Size]);
        self.ids.push((name.to_owned(), format!("{} {name} = {value};", width.name())));
        self.scope.atoms.push(Index { text: name.to_owned(), width, low, high, uniform });
    }

    fn declare_ids(&mut self) {
        let (dims, has_groups) = (self.launches.dims, self.launches.style == Style::Groups);
        let is_solo = self.launches.style == Style::Solo;
        for (dim, axis) in ["x", "y", "z"].into_iter().enumerate().take(dims) {
            let most =
                |figure: fn(&Range, usize) -> i64| self.launches.most(|range| figure(range, dim));
            let [global, local, groups] =
                [most(|r, d| r.global[d]), most(|r, d| r.local[d]), most(Range::groups)];
            let last = self.launches.most(|range| self.launches.last_id(range, dim));
            let origin = if self.launches.far {
                format!(" - get_global_offset({dim})")
            } else {
                String::new()
            };
            self.declare_id(
                &format!("g{axis}"),
                &format!("get_global_id({dim}){origin}"),
                0,
                last,
                is_solo,
            );
            self.declare_id(
                &format!("n{axis}"),
                &format!("get_global_size({dim})"),
                1,
                global,
                true,
            );
            if has_groups {
                self.declare_id(
                    &format!("l{axis}"),
                    &format!("get_local_id({dim})"),
                    0,
                    local - 1,
                    false,
                );
                self.declare_id(
                    &format!("s{axis}"),
                    &format!("get_local_size({dim})"),
                    1,
                    local,
                    true,
                );
                self.declare_id(
                    &format!("w{axis}"),
                    &format!("get_group_id({dim})"),
                    0,
                    groups - 1,
                    true,
                );
            }
        }
        self.id_limit = self.launches.most(|range| {
            (0..dims)
                .rev()
                .fold(0, |id, dim| id * range.global[dim] + self.launches.last_id(range, dim))
                + 1
        });
        self.id_limit = (self.id_limit + 3) / 4 * 4;
        let mut id = ["gx", "gy * nx + gx", "(gz * ny + gy) * nx + gx"][dims - 1];
        if has_groups {
            let size = self.launches.largest_group();
            let groups = self.launches.most_groups();
            let group = [
                "wx",
                "wy * get_num_groups(0) + wx",
                "(wz * get_num_groups(1) + wy) * get_num_groups(0) + wx",
            ];
            self.declare_id(
                "lid",
                ["lx", "ly * sx + lx", "(lz * sy + ly) * sx + lx"][dims - 1],
                0,
                size - 1,
                false,
            );
            self.declare_id("size", ["sx", "sx * sy", "sx * sy * sz"][dims - 1], 1, size, true);
            self.declare_id("group", group[dims - 1], 0, groups - 1, true);
            if !self.launches.ragged && self.rng.percent(30) {
                id = "group * size + lid";
            }
        }
        self.declare_id("id", id, 0, self.id_limit - 1, is_solo);
        let argument = |name: &str, low, high| Index {
            text: name.to_owned(),
            width: Width::Int,
            low,
            high,
            uniform: true,
        };
        self.scope.atoms.extend([
            argument("u", 0, 15),
            argument("k", -9, 9),
            argument("n", 1, MAX_N),
        ]);
    }

    fn array(&mut self, name: &str, ty: Ty) -> Array {
        let name = name.to_owned();
        if self.launches.style == Style::Solo {
            return Array { name, ty, slots: 200, layout: "#".to_owned() };
        }
        let slots = self.rng.pick(&[1, 1, 2, 3, 4, 8]);
        let limit = self.id_limit;
        let layout = match self.rng.below(10) {
            0..3 if slots == 1 => "id".to_owned(),
            0..3 => format!("# * {limit} + id"),
            3..6 => format!("id * {slots} + #"),
            6 => format!("# * {limit} + {} - id", limit - 1),
            7 => format!("# * {limit} + (id ^ {})", self.rng.range(1..4)),
            8 => format!("# * {limit} + (id + n) % {limit}"),
            _ => format!("# * {limit} + id % 4 * {} + id / 4", limit / 4),
        };
        Array { name, ty, slots, layout }
    }

    /// Declares a function's variables, which start as constants, uniform values, ids or data.
    fn variables(&mut self) -> Vec<Declaration> {
        let others =
            [Ty::random_scalar(&mut self.rng), Ty::random_scalar(&mut self.rng), self.inputs[4].1];
        let types = [&[UINT, UINT, FLOAT], &others[..]].concat();
        let names = ["v0", "v1", "f0", "v2", "v3", "t0"].map(str::to_owned);
        self.scope.variables =
            names.into_iter().zip(types).take(self.rng.pick(&[3, 4, 5, 6, 6])).collect();
        let size = self.launches.largest_group();
        // A helper's large variables go to the arena.
        let length = self.rng.pick(&[6, 6, 6, 6, 6, 6, 6, 300]);
        let fixed = [
            ("u", "int u = n & 15;".to_owned()),
            (
                "array",
                format!("{} array[{length}] = {{1, 2, id & 31, 4, n & 7}};", self.array_type),
            ),
            ("s", "Record s = {id, 2, 3, 4, {n, 6}};".to_owned()),
            ("pair", "Record pair[2] = {{1, 2}, {3, id}};".to_owned()),
            ("cursor", "global const uint *cursor = in + id % 512;".to_owned()),
            (
                "mine",
                format!(
                    "global uint *mine = out + ({});",
                    self.outputs[0].layout.replace('#', "0")
                ),
            ),
            ("near", format!("{} *near = array;", self.array_type)),
            ("flag", "bool flag = id < n;".to_owned()),
            ("scratch", format!("local uint scratch[{size}];")),
            ("gate", "local atomic_uint gate;".to_owned()),
            ("echo", format!("local uint echo[{}];", 2 * size)),
            ("float_bins", "local atomic_float float_bins[5];".to_owned()),
            ("bins", "local uint bins[5];".to_owned()),
        ];
        let mut declarations = self.ids.clone();
        declarations.extend(fixed.map(|(name, line)| (name.to_owned(), line)));
        for (name, ty) in self.scope.variables.clone() {
            let value = match self.rng.below(5) {
                0 => ty.literal(self.rng.range(0..4)),
                1 => ty.convert(UINT, &format!("in[{}]", self.index_below(INPUT_LEN, false))),
                choice => ty.convert(Ty::of("int"), &self.index(choice == 2).int().text),
            };
            declarations.push((name.clone(), format!("{ty} {name} = {value};")));
        }
        declarations
    }

    fn statements(&mut self, budget: i64) -> Vec<Node> {
        self.budget = budget;
        std::iter::from_fn(|| (self.budget > 0).then(|| self.statement())).collect()
    }

    fn helper(&mut self) -> Function {
        let (name, uniform) = (self.fresh("helper"), self.rng.percent(30));
        let takes = self.rng.pick(&self.inputs).1;
        let variables = self.variables();
        self.scope.variables.extend([
            ("a".to_owned(), UINT),
            ("b".to_owned(), takes),
            ("(*c)".to_owned(), UINT),
        ]);
        // The loops of a helper make 12 trips at most.
        (self.scope.uniform, self.scope.trips) = (uniform, 12);
        self.scope.exits = vec![("return v0;".to_owned(), uniform)];
        let budget = self.rng.range(1..7);
        let body = node![self.statements(budget), "return ", self.expr(UINT, 2), " + v0;\n"];
        self.helpers.push(Helper { name: name.clone(), takes, uniform, trips: 12 });
        let attribute = self.rng.pick(&["", "__attribute__((noinline)) "]);
        let signature = format!("{attribute}uint {name}(PARAMS, uint a, {takes} b, uint *c)");
        Function { name, signature, variables, body }
    }

    fn kernel(&mut self) -> Function {
        let variables = self.variables();
        (self.scope.uniform, self.scope.in_kernel) = (true, true);
        self.scope.trips = if self.launches.large { 7 } else { 1 };
        self.scope.exits =
            Vec::from_iter(self.rng.percent(15).then(|| ("return;".to_owned(), true)));
        let budget = self.rng.pick(&[2, 3, 4, 6, 8, 10, 14, 24]);
        let budget = if self.has(Theme::Tiles) { self.rng.pick(&[0, 0, 1, 2]) } else { budget };
        let together = if self.launches.style == Style::Groups && !self.has(Theme::Tiles) {
            self.rng.range(0..2 * budget).min(budget)
        } else {
            0
        };
        let mut body = self.statements(together);
        body.extend(self.has(Theme::Tiles).then(|| self.mirrored_tile()));
        // No barrier follows, so now a work-item may return alone.
        self.scope.uniform = false;
        self.scope.exits =
            Vec::from_iter(self.rng.percent(30).then(|| ("return;".to_owned(), false)));
        if self.rng.percent(25) {
            body.push(node![format!(
                "if ({}) return;",
                self.rng.pick(&["gx >= n", "id >= n", "n <= gx + k"])
            )]);
        }
        body.extend(self.statements(budget - together));
        let used = words(&node![body.clone()].text());
        body.extend(self.observations(|name| used.contains(name)));
        let signature = format!("{}kernel void test(PARAMS)", self.sub_group_attribute());
        Function { name: "test".to_owned(), signature, variables, body: node![body] }
    }

    /// Stores what the kernel's variables hold at its end.
    fn observations(&self, is_used: impl Fn(&str) -> bool) -> Vec<Node> {
        let mut values: Vec<(&str, String, Ty)> = Vec::new();
        for (name, ty) in &self.scope.variables {
            values.push((
                name,
                if ty.len > 1 { format!("{name}.s0") } else { name.clone() },
                ty.component(),
            ));
            values.extend(
                (ty.len > 1).then(|| (&**name, format!("{name}.s{}", ty.len - 1), ty.component())),
            );
        }
        values.push(("array", "array[id % 6]".to_owned(), self.array_type));
        let sums = ["s", "given", "pair"].map(|name| {
            let record = if name == "pair" { "pair[id & 1]" } else { name };
            (name, format!("({0}.a + {0}.b + {0}.c + {0}.e[0] + {0}.e[1])", record), UINT)
        });
        let values = values.into_iter().chain(sums).filter(|value| is_used(value.0)).take(8);
        let limit = self.id_limit;
        let stores = (0..).zip(values).map(|(slot, (_, text, ty))| match ty {
            _ if ty.is_float() => node![format!("measures[{} + id] = {text};", slot * limit)],
            _ if ty.bits() == 64 => {
                node![format!("results[{} + id] = {text} ^ {text} >> 32;", slot * limit)]
            }
            _ => node![format!("results[{} + id] = {text};", slot * limit)],
        });
        stores.collect()
    }
}
