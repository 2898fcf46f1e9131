//! Images: `picture` is read anywhere, and in `canvas` each work-item has a pixel of its own.
//! Their formats and the sampler change from launch to launch.

use heddle_kernels::host::Rng;

use crate::generator::{Generator, INPUT_LEN};
use crate::tree::{Node, node};
use crate::types::{FLOAT, Ty, UINT};

/// Each kind, with the function that gives the size along each of its coordinates.
const KINDS: [(&str, &[&str]); 8] = [
    ("image1d_t", &["width"]),
    ("image1d_buffer_t", &["width"]),
    ("image1d_array_t", &["width", "array_size"]),
    ("image2d_t", &["width", "height"]),
    ("image2d_t", &["width", "height"]),
    ("image2d_t", &["width", "height"]),
    ("image2d_array_t", &["width", "height", "array_size"]),
    ("image3d_t", &["width", "height", "depth"]),
];

#[derive(Clone, Copy)]
pub struct Image {
    kind: &'static str,
    sides: &'static [&'static str],
    /// What a channel is read and written as.
    channel: Ty,
}

#[derive(Clone, Copy)]
pub struct Images {
    picture: Image,
    canvas: Image,
}

impl Image {
    fn random(rng: &mut Rng) -> Self {
        let (kind, sides) = rng.pick(&KINDS);
        Self { kind, sides, channel: rng.pick(&[FLOAT, FLOAT, UINT, Ty::of("int")]) }
    }

    /// As in `read_imageui`.
    fn suffix(self) -> &'static str {
        match self.channel.scalar {
            "float" => "f",
            "int" => "i",
            _ => "ui",
        }
    }

    fn random_format(self, rng: &mut Rng) -> String {
        let channel = rng.pick(match self.channel.scalar {
            "float" => {
                &["unorm8", "unorm8", "snorm8", "unorm16", "snorm16", "half", "float", "float"]
            }
            "int" => &["char", "short", "int"][..],
            _ => &["uchar", "ushort", "uint"],
        });
        let mut orders = vec!["rgba", "rgba", "r", "r", "rg", "ra", "a"];
        if channel.ends_with('8') || channel.ends_with("char") {
            orders.extend(["bgra", "argb"]);
        }
        if self.channel == FLOAT {
            orders.extend(["intensity", "luminance"]);
        }
        format!("{}:{channel}", rng.pick(&orders))
    }

    /// The words of a sampler that may read it at any finite float coordinates.
    fn random_sampler(self, rng: &mut Rng) -> Vec<&'static str> {
        let mut words = vec![rng.pick(&["clamp", "clamp_to_edge", "repeat", "mirrored_repeat"])];
        if words[0].ends_with("repeat") || rng.percent(30) {
            words.push("normalized");
        }
        if self.channel == FLOAT && rng.percent(60) {
            words.push("linear");
        }
        words
    }
}

/// The declaration of a constant sampler, of the words that a file test uses.
fn declare_sampler(name: &str, words: &[&str]) -> (String, String) {
    let normalized = if words.contains(&"normalized") { "TRUE" } else { "FALSE" };
    let filter = if words.contains(&"linear") { "LINEAR" } else { "NEAREST" };
    let addressing = words[0].to_uppercase();
    let flags = format!(
        "CLK_NORMALIZED_COORDS_{normalized} | CLK_ADDRESS_{addressing} | CLK_FILTER_{filter}"
    );
    (name.to_owned(), format!("constant sampler_t {name} = {flags};"))
}

fn coordinates(scalar: &str, parts: &[String]) -> String {
    match parts {
        [x] => format!("({scalar})({x})"),
        [x, y] => format!("({scalar}2)({x}, {y})"),
        _ => format!("({scalar}4)({}, 0)", parts.join(", ")),
    }
}

impl Generator {
    pub fn declare_images(&mut self) {
        let [picture, canvas] = [(); 2].map(|()| Image::random(&mut self.rng));
        self.images = Some(Images { picture, canvas });
        let runs = self.launches.ranges.len();

        let may_view_a_buffer = matches!(picture.kind, "image1d_buffer_t" | "image2d_t");
        let pictures = self.rng.vec(runs, |rng| {
            // The largest fits in `in`: 256 pixels of 16 bytes.
            let sides =
                rng.vec(picture.sides.len(), |rng| rng.pick(&[1, 2, 3, 8, 13, 16]).to_string());
            let pixels = if may_view_a_buffer && rng.percent(30) { "@in" } else { "" };
            format!("{}:{}{pixels}", sides.join("x"), picture.random_format(rng))
        });
        self.add_param(&format!("read_only {} ", picture.kind), "picture", pictures);
        let samplers = self.rng.vec(runs, |rng| picture.random_sampler(rng).join(","));
        self.add_param("sampler_t ", "sampler", samplers);
        let border = self.rng.pick(&["clamp", "clamp_to_edge"]);
        self.globals.extend([
            declare_sampler("nearest", &[border]),
            declare_sampler("fixed", &picture.random_sampler(&mut self.rng)),
        ]);

        let sides: Vec<String> = self.own_pixel(canvas).iter().map(|it| it.1.to_string()).collect();
        let canvases =
            self.rng.vec(runs, |rng| format!("{}:{}", sides.join("x"), canvas.random_format(rng)));
        let access = if self.launches.modern { "read_write" } else { "write_only" };
        self.add_param(&format!("{access} {} ", canvas.kind), "canvas", canvases);

        // The pixels of `strip` are the cells of `out`.
        let cells = self.outputs[0].slots * self.id_limit;
        self.add_param(
            "read_only image1d_buffer_t ",
            "strip",
            vec![format!("{cells}:r:uint@out"); runs],
        );
    }

    /// Each coordinate of a work-item's own pixel, with a size that is larger.
    fn own_pixel(&self, image: Image) -> Vec<(String, i64)> {
        let (sides, dims) = (image.sides.len(), self.launches.dims);
        if sides == 1 {
            return vec![("id".to_owned(), self.id_limit)];
        }
        if sides < dims {
            return vec![
                ("id % 16".to_owned(), 16),
                ("id / 16".to_owned(), self.id_limit / 16 + 1),
            ];
        }
        let mut pixel = vec![("0".to_owned(), 1); sides];
        for (dim, id) in ["gx", "gy", "gz"].into_iter().enumerate().take(dims) {
            let last = self.launches.most(|range| self.launches.last_id(range, dim));
            pixel[dim] = (id.to_owned(), last + 1);
        }
        pixel
    }

    fn own_coordinates(&self, image: Image) -> String {
        let parts: Vec<String> = self.own_pixel(image).into_iter().map(|it| it.0).collect();
        coordinates("int", &parts)
    }

    pub fn read_image(&mut self) -> Option<Node> {
        let Images { picture, canvas } = self.images?;
        let (call, channel) = match self.rng.below(10) {
            0 | 1 if self.launches.modern => {
                let at = self.own_coordinates(canvas);
                (format!("read_image{}(canvas, {at})", canvas.suffix()), canvas.channel)
            }
            2 => {
                let cell = self.own(&self.outputs[0].clone());
                (format!("read_imageui(strip, (int)({cell}))"), UINT)
            }
            _ => {
                let place = self.picture_place(picture);
                (format!("read_image{}(picture, {place})", picture.suffix()), picture.channel)
            }
        };
        let mut uses = Vec::new();
        for _ in 0..self.rng.range(1..4) {
            let (to, ty) = self.rng.pick(&self.scope.variables[..3]);
            let component = format!("pixel.s{}", self.rng.pick(&[0, 0, 1, 2, 3]));
            // Most float channels lie below 1, which no integer would show.
            let value = if channel == FLOAT { format!("({component} * 999)") } else { component };
            uses.push(node![format!("{to} = {to} * 3 + {};", ty.convert(channel, &value))]);
        }
        Some(node![format!("{{\n{channel}4 pixel = {call};\n"), uses, "}"])
    }

    /// The arguments that say where to read: coordinates, perhaps after a sampler.
    fn picture_place(&mut self, picture: Image) -> String {
        let sampler = match picture.kind {
            "image1d_buffer_t" => "",
            _ => self.rng.pick(&["", "nearest, ", "fixed, ", "sampler, "]),
        };
        let mut parts = Vec::new();
        for side in picture.sides {
            let uniform = !parts.is_empty() && self.rng.percent(50);
            let (index, size) = (self.index(uniform), format!("(int)get_image_{side}(picture)"));
            parts.push(match sampler {
                "" if self.rng.percent(50) => format!("clamp({}, 0, {size} - 1)", index.int()),
                "" => format!("{} % {size}", self.confine(index, INPUT_LEN).int()),
                "nearest, " => index.int().text,
                _ => format!("{} * {:?}f - 0.5f", index.int(), self.rng.pick(&[1.0, 0.37, 0.0625])),
            });
        }
        let scalar = if matches!(sampler, "" | "nearest, ") { "int" } else { "float" };
        format!("{sampler}{}", coordinates(scalar, &parts))
    }

    pub fn write_image(&mut self) -> Option<Node> {
        let canvas = self.images?.canvas;
        let (suffix, at) = (canvas.suffix(), self.own_coordinates(canvas));
        // A NaN may have any payload, which a `half` channel would keep.
        let color = if canvas.channel == FLOAT { "fmax(# / 7, -9.0f)" } else { "#" };
        let mut template = format!("write_image{suffix}(canvas, {at}, {color});");
        if self.launches.modern {
            // Without it, the work-item's later reads need not see the write.
            template += "\natomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, \
                         memory_scope_work_item);";
        }
        Some(Node::fill(&template, [self.expr(Ty { len: 4, ..canvas.channel }, 1)]))
    }
}
