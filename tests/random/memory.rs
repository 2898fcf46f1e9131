//! Pointers that share an allocation, reach far into one, or pass through integers.
//!
//! An allocation is a table in which each work-item owns a column. A pointer starts at some row, so
//! the pointers may overlap in any way, and in another way at each launch, without a race.

use crate::generator::{Array, Generator};
use crate::index::{Index, Width};
use crate::launch::Style;
use crate::theme::Theme;
use crate::tree::Node;
use crate::types::{Ty, UINT};

/// So few that pointers often meet.
const ROWS: i64 = 4;
/// Each name of an allocation, with its kind.
const ALLOCATIONS: [(&str, &str); 3] = [("heap", "svm"), ("plain", "host"), ("pool", "buffer")];
/// The words in 128 bytes, to which a sub-buffer is aligned.
const ALIGNMENT: i64 = 32;

const FAR_PITCH: i64 = 1 << 16;
const FAR_ROWS: i64 = (1 << 16) + 2;
/// A launch touches one of these rows and the next, around 2^31 and 2^32 bytes or elements.
const FAR_STARTS: [i64; 4] = [0, (1 << 15) - 1, (1 << 16) - 1, 1 << 16];

/// How an address reaches the kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    Pointer,
    Integer,
    Member,
    Table,
}

const AS_INTEGER: [Passing; 3] = [Passing::Integer, Passing::Member, Passing::Table];

impl Generator {
    /// Adds a parameter for `places`, one in each launch, and gives the pointer's expression.
    fn pass(&mut self, name: &str, ty: Ty, passing: Passing, places: Vec<String>) -> String {
        let (declared, prefix, address) = match passing {
            Passing::Pointer => (format!("global {ty} *"), "@", name.to_owned()),
            Passing::Integer => ("ulong ".to_owned(), "&", name.to_owned()),
            Passing::Member => ("Handle ".to_owned(), "1,0,&", format!("{name}.address")),
            Passing::Table => {
                let entry = format!("{name}[{}]", self.rng.pick(&["1", "n & 1", "id & 1"]));
                ("global const ulong *".to_owned(), "[2]&", entry)
            }
        };
        self.add_param(&declared, name, places.iter().map(|it| format!("{prefix}{it}")).collect());
        if passing == Passing::Pointer { address } else { format!("((global {ty} *){address})") }
    }

    fn declare_memory(&mut self, name: &str, rest: String) {
        self.memories.push((name.to_owned(), format!("// MEMORY: {name} {rest}")));
    }

    /// Three pointers into small allocations, some of them indexed backward.
    pub fn declare_overlap(&mut self) {
        // A lone work-item owns every column, so its pointers may also start within a row.
        let is_solo = self.launches.style == Style::Solo;
        let pitch =
            if is_solo { 64 } else { (self.id_limit + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT };
        for (name, kind) in ALLOCATIONS {
            self.declare_memory(name, format!("{kind} uint[{}]", ROWS * pitch));
        }
        let runs = self.launches.ranges.len();
        let usual = self.rng.vec(runs, |rng| rng.below(ALLOCATIONS.len()));
        // With the rows that each reaches, and the chance that it is passed as an integer.
        let pointers = [
            ("front", self.rng.pick(&[0..1, 0..1, 0..2]), 0),
            ("back", self.rng.pick(&[-1..0, -2..0, -1..1, -3..0]), 20),
            ("side", self.rng.pick(&[0..1, 0..2, -1..1]), 50),
        ];
        for (name, rows, chance) in pointers {
            let passing = if self.rng.percent(chance) {
                self.rng.pick(&AS_INTEGER)
            } else {
                Passing::Pointer
            };
            let may_be_buffer = passing == Passing::Pointer && rows.start == 0;
            let mut places = Vec::new();
            for &usual in &usual {
                let (mut allocation, mut kind) = ALLOCATIONS[usual];
                if self.rng.percent(10) || kind == "buffer" && !may_be_buffer {
                    (allocation, kind) = ALLOCATIONS[self.rng.below(2)];
                }
                let mut start = self.rng.range(-rows.start..ROWS - rows.end + 1) * pitch;
                if is_solo && kind != "buffer" && start > -rows.start * pitch {
                    start -= self.rng.pick(&[0, 1, 2, 3, 8, 17]);
                }
                let mut place = format!("{allocation}+{}", 4 * start);
                if kind == "buffer" || may_be_buffer && self.rng.percent(70) {
                    place += &format!(":{}", 4 * rows.end * pitch);
                }
                places.push(place);
            }
            let (height, above) = (rows.end - rows.start, -rows.start);
            let (slots, layout) = match above {
                _ if is_solo => (height * pitch, format!("(int)# - {}", above * pitch)),
                0 => (height, format!("# * {pitch} + id")),
                _ => (height, format!("((int)# - {above}) * {pitch} + (int)id")),
            };
            let name = self.pass(name, UINT, passing, places);
            self.overlapping.push(Array { name, ty: UINT, slots, layout });
        }
    }

    /// A pointer into a sparse allocation of over 4 GiB.
    pub fn declare_far(&mut self) {
        let ty = Ty::of(self.rng.pick(&["uchar", "uchar", "ushort", "uint"]));
        let bytes = i64::from(ty.bits() / 8);
        let passing =
            if self.rng.percent(65) { self.rng.pick(&AS_INTEGER) } else { Passing::Pointer };
        // The row that the pointer starts at.
        let origin = self.rng.pick(&[0, 0, 0, 1 << 15, FAR_ROWS - 1]);
        let mut kind = match passing == Passing::Pointer && origin == 0 {
            true => self.rng.pick(&["svm", "host", "buffer"]),
            false => self.rng.pick(&["svm", "host"]),
        };
        if heddle_runtime::device::max_allocation() < (FAR_ROWS * FAR_PITCH) as u64 {
            kind = "host";
        }
        // Only the host's memory can be had in any size, and so with more than 2^32 large elements.
        let pitch = if kind == "host" { FAR_PITCH } else { FAR_PITCH / bytes };
        let mut touched: Vec<i64> = FAR_STARTS.iter().flat_map(|&row| [row, row + 1]).collect();
        touched.dedup();
        let mut line = format!("{kind} {ty}[{}]", FAR_ROWS * pitch);
        for row in touched {
            line += &format!(" {}+{}", row * pitch * bytes, self.id_limit * bytes);
        }
        self.declare_memory("expanse", line);

        let runs = self.launches.ranges.len();
        let starts = self.rng.vec(runs, |rng| rng.pick(&FAR_STARTS).to_string());
        self.add_param("uint ", "row", starts);
        let place = match origin {
            0 => "expanse".to_owned(),
            _ => format!("expanse+{}", origin * pitch * bytes),
        };
        let name = self.pass("wide", ty, passing, vec![place; runs]);
        for _ in 0..3 {
            let row = self.rng.pick(&["(row + (uint)#)", "(row + ((uint)# + (uint)id) % 2)"]);
            let layout = match self.rng.below(if origin == 0 { 5 } else { 2 }) {
                0 => format!("((long){row} - {origin}) * {pitch} + (int)id"),
                1 => format!("(long)((int){row} - {origin}) * {pitch} + (long)id"),
                // Where this wraps, it lands in one of the first rows, which are compared too.
                2 => format!("{row} * {pitch} + (uint)id"),
                _ => format!("(size_t){row} * {pitch} + id"),
            };
            self.overlapping.push(Array { name: name.clone(), ty, slots: 2, layout });
        }
    }

    /// Accesses whose order shows if they touch the same cell.
    pub fn overlapping_accesses(&mut self) -> Option<Node> {
        let first = self.rng.below(self.overlapping.len());
        let second = (first + 1 + self.rng.below(2)) % self.overlapping.len();
        let [one, other] = [first, second].map(|index| self.overlapping[index].clone());
        let (a, b) = (self.cell(&one), self.cell(&other));
        let template = match self.rng.below(6) {
            0 => format!("{a} = #;\n{b} = #;\nv0 += {a};"),
            1 => format!("v0 += {a};\n{b} += # | 1;\nv1 ^= {a};"),
            2 => format!("{a} = #;\nv0 += {b};\n{a} = #;"),
            3 => format!("{a} = #;\n{b} = #;\n{a} += 1;"),
            4 => {
                self.may_nest(6)?;
                let count = self.index_below(6, false).int();
                format!("for (int j = 0; j <= {count}; j++) {a} += ({b} ^ #) + j;")
            }
            _ => {
                // Only a lone work-item has enough cells for a loop along them.
                let count = one.slots.min(other.slots).min(60);
                self.may_nest(count)?;
                let j = Index {
                    text: "j".to_owned(),
                    width: Width::Int,
                    low: 0,
                    high: count - 1,
                    uniform: true,
                };
                let [to, from] = [&one, &other].map(|array| {
                    let slot = j.clone().with("+", self.rng.range(0..array.slots - count + 1));
                    format!("{}[{}]", array.name, array.layout.replace('#', &slot.text))
                });
                format!("for (int j = 0; j < min(n, {count}); j++) {to} = {from} * 3u + #;")
            }
        };
        let holes: Vec<_> = template.matches('#').map(|_| self.expr(UINT, 0)).collect();
        Some(Node::fill(&format!("{{\n{template}\n}}"), holes))
    }

    /// A cell that no other work-item touches.
    pub fn cell(&mut self, array: &Array) -> String {
        let index = self.own(array);
        self.element("global", array.ty, &array.name, &index)
    }

    /// `pointer[index]`, at times by way of an integer.
    pub fn element(&mut self, space: &str, ty: Ty, pointer: &str, index: &str) -> String {
        let plain = format!("{pointer}[{index}]");
        if !self.has(Theme::Casts) || self.rng.percent(50) {
            return plain;
        }
        let (cast, size) = (format!("({space} {ty} *)"), format!("sizeof({ty})"));
        match self.rng.below(5) {
            0 => format!("({cast}(ulong){pointer})[{index}]"),
            1 => format!("(*{cast}((ulong){pointer} + (ulong)({index}) * {size}))"),
            2 => format!("(*{cast}((uintptr_t)&{plain} + k - (long)k))"),
            3 => format!("({cast}(((size_t){pointer} + {size} - 1) & -{size}))[{index}]"),
            _ => format!("{pointer}[((long)&{plain} - (long){pointer}) / (long){size}]"),
        }
    }
}
