//! An SVG bar chart of ratios, on a logarithmic scale.

use std::fmt::Write;

const ROW: usize = 16;
/// Where the ratio 1 lies, and how far each doubling moves, in pixels.
const ORIGIN: f64 = 250.0;
const DOUBLING: f64 = 70.0;

pub fn svg(title: &str, bars: &[(&str, f64)]) -> String {
    let (top, x) = (3 * ROW, |ratio: f64| ORIGIN + DOUBLING * ratio.clamp(0.5, 64.0).log2());
    let bottom = top + ROW * bars.len();
    let mut text = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='{}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='8' y='{ROW}' font-weight='bold'>{title}</text>\n",
        bottom + ROW
    );
    // Writing to a string cannot fail.
    for ratio in [1.0, 2.0, 4.0, 8.0, 16.0, 32.0] {
        let (at, label) = (x(ratio), top - 6);
        _ = writeln!(text, "<path d='M{at} {top}V{bottom}' stroke='#ccc'/>");
        _ = writeln!(text, "<text x='{at}' y='{label}' text-anchor='middle'>{ratio}x</text>");
    }
    for (index, &(name, ratio)) in bars.iter().enumerate() {
        let (middle, end) = (top + ROW * index + ROW / 2, x(ratio));
        let (colour, after) = (if ratio < 1.0 { "#c55" } else { "#47b" }, end.max(ORIGIN) + 4.0);
        _ = writeln!(
            text,
            "<text x='8' y='{middle}' dy='4'>{name}</text>\
             <path d='M{ORIGIN} {middle}H{end:.0}' stroke='{colour}' stroke-width='11'/>\
             <text x='{after:.0}' y='{middle}' dy='4'>{ratio:.1}</text>"
        );
    }
    text + "</svg>\n"
}
