//! A local tile that mirrors global memory, filled in one of the ways that real kernels have.

use crate::generator::{Generator, INPUT_LEN};
use crate::tree::{Node, node};
use crate::types::Ty;

impl Generator {
    /// Fills the tile, and after a barrier reads a window of it. All launches have one local size.
    pub fn mirrored_tile(&mut self) -> Node {
        let [x, y, _] = self.launches.ranges[0].local;
        let has_rows = self.launches.dims > 1;
        let halo = self.rng.pick(&[0, 1, 1, 2]);
        let (width, height) = (x + 2 * halo, if has_rows { y + 2 * halo } else { 1 });
        let pitch = width + self.rng.pick(&[0, 0, 1]);
        let ty = Ty::of(self.rng.pick(&["uchar", "short", "uint", "uint"]));
        let top = if has_rows { halo } else { 0 };

        let store = self.cell_store(ty, pitch);
        let at = |row: &str, column: &str| store.replace("ROW", row).replace("COLUMN", column);
        let (cells, size) = (width * height, x * y);
        let fill = match self.rng.below(5) {
            0 => format!(
                "for (int i = ty * {x} + tx; i < {cells}; i += {size}) {}",
                at(&format!("i / {width}"), &format!("i % {width}"))
            ),
            1 => format!(
                "for (int r = ty; r < {height}; r += {y}) for (int c = tx; c < {width}; c += {x}) {}",
                at("r", "c")
            ),
            2 => {
                let parts = (0..height).step_by(y as usize).flat_map(|down| {
                    (0..width).step_by(x as usize).map(move |across| (down, across))
                });
                let part = |(down, across): (i64, i64)| {
                    let (row, column) = (format!("(ty + {down})"), format!("(tx + {across})"));
                    format!("if ({row} < {height} && {column} < {width}) {}\n", at(&row, &column))
                };
                parts.map(part).collect()
            }
            // The halo holds a constant.
            3 => format!(
                "for (int i = ty * {x} + tx; i < {}; i += {size}) t[i] = 5;\n\
                 barrier(CLK_LOCAL_MEM_FENCE);\n{}",
                height * pitch,
                at(&format!("(ty + {top})"), &format!("(tx + {halo})"))
            ),
            _ => format!(
                "if (tx == 0 && ty == 0) for (int i = 0; i < {cells}; i++) {}",
                at(&format!("i / {width}"), &format!("i % {width}"))
            ),
        };

        let reads: String = (0..self.rng.range(1..6))
            .map(|_| (self.rng.range(0..2 * top + 1), self.rng.range(0..2 * halo + 1)))
            .map(|(down, across)| {
                format!("v0 = v0 * 3 + t[(ty + {down}) * {pitch} + tx + {across}];\n")
            })
            .collect();
        node![format!(
            "local {ty} t[{}];\nint tx = get_local_id(0), ty = get_local_id(1);\n\
             int x0 = get_group_id(0) * {x} - {halo}, y0 = get_group_id(1) * {y} - {top};\n\
             {fill}\nbarrier(CLK_LOCAL_MEM_FENCE);\n{reads}",
            height * pitch
        )]
    }

    /// A statement that writes the cell at `ROW` and `COLUMN`.
    fn cell_store(&mut self, ty: Ty, pitch: i64) -> String {
        let (x, y) = ("(x0 + COLUMN)", "(y0 + ROW)");
        let columns = self.rng.pick(&[40, 250]);
        let (rows, source) = (INPUT_LEN / columns, format!("((global const {ty} *)in)"));
        let (cell, plain) =
            (format!("t[ROW * {pitch} + COLUMN]"), format!("{source}[{y} * {columns} + {x}]"));
        let inside = format!("{x} >= 0 && {x} < {columns} && {y} >= 0 && {y} < {rows}");
        match self.rng.below(5) {
            0 => format!("{cell} = {inside} ? {plain} : 9;"),
            1 => format!("{{ if ({inside}) {cell} = {plain} ^ n; else {cell} = n; }}"),
            2 => format!("{{ {cell} = 1; if ({inside}) {cell} = {plain}; }}"),
            3 => format!("{cell} = {source}[({y} * 7 + {x}) & {}];", INPUT_LEN - 1),
            _ => format!(
                "{cell} = {source}[clamp({y}, 0, {}) * {columns} + clamp({x}, 0, {})];",
                rows - 1,
                columns - 1
            ),
        }
    }
}
