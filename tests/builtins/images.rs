//! Image functions, against the formulas of the specification: every format, kind and sampler.

#![allow(unsafe_code)]

use std::ptr::null_mut;

use heddle_kernels::host::Rng;
use heddle_kernels::host::cl::sys::*;
use heddle_kernels::host::cl::{Arg, Context, NdRange};

use crate::harness::{PRAGMAS, configs, pack, unpack};
use crate::types::{CHAR, FLOAT, HALF, INT, Kind, SHORT, Type, UCHAR, UINT, USHORT};

/// Each order with the colors that its channels hold, in memory order.
const ORDERS: [(u32, &[&str]); 9] = [
    (CL_RGBA, &["r", "g", "b", "a"]),
    (CL_R, &["r"]),
    (CL_A, &["a"]),
    (CL_RG, &["r", "g"]),
    (CL_RA, &["r", "a"]),
    (CL_BGRA, &["b", "g", "r", "a"]),
    (CL_ARGB, &["a", "r", "g", "b"]),
    (CL_INTENSITY, &["rgba"]),
    (CL_LUMINANCE, &["rgb"]),
];

/// Each channel type with its type in memory and in a kernel.
const CHANNELS: [(u32, Type, Type); 12] = [
    (CL_FLOAT, FLOAT, FLOAT),
    (CL_HALF_FLOAT, HALF, FLOAT),
    (CL_UNORM_INT8, UCHAR, FLOAT),
    (CL_UNORM_INT16, USHORT, FLOAT),
    (CL_SNORM_INT8, CHAR, FLOAT),
    (CL_SNORM_INT16, SHORT, FLOAT),
    (CL_SIGNED_INT8, CHAR, INT),
    (CL_SIGNED_INT16, SHORT, INT),
    (CL_SIGNED_INT32, INT, INT),
    (CL_UNSIGNED_INT8, UCHAR, UINT),
    (CL_UNSIGNED_INT16, USHORT, UINT),
    (CL_UNSIGNED_INT32, UINT, UINT),
];

#[derive(Clone, Copy, Debug)]
struct Shape {
    name: &'static str,
    code: u32,
    /// The swizzle that makes a coordinate.
    coordinate: &'static str,
    /// The sampled dimensions. An array's layers are the next one.
    dims: usize,
    size: [usize; 3],
}

const SHAPES: [Shape; 6] = [
    Shape {
        name: "image2d_t",
        code: CL_MEM_OBJECT_IMAGE2D,
        coordinate: "xy",
        dims: 2,
        size: [5, 4, 1],
    },
    Shape {
        name: "image1d_t",
        code: CL_MEM_OBJECT_IMAGE1D,
        coordinate: "x",
        dims: 1,
        size: [7, 1, 1],
    },
    Shape {
        name: "image1d_array_t",
        code: CL_MEM_OBJECT_IMAGE1D_ARRAY,
        coordinate: "xy",
        dims: 1,
        size: [5, 3, 1],
    },
    Shape {
        name: "image2d_array_t",
        code: CL_MEM_OBJECT_IMAGE2D_ARRAY,
        coordinate: "xyzw",
        dims: 2,
        size: [5, 4, 3],
    },
    Shape {
        name: "image3d_t",
        code: CL_MEM_OBJECT_IMAGE3D,
        coordinate: "xyzw",
        dims: 3,
        size: [5, 4, 3],
    },
    Shape {
        name: "image1d_buffer_t",
        code: CL_MEM_OBJECT_IMAGE1D_BUFFER,
        coordinate: "x",
        dims: 1,
        size: [9, 1, 1],
    },
];

#[derive(Clone, Copy, Debug)]
struct Sampler {
    normalized: bool,
    addressing: &'static str,
    linear: bool,
}

impl Sampler {
    /// The pixels along one axis with their weights. `None` is the border.
    fn taps(self, s: f64, size: usize) -> Vec<(Option<usize>, f64)> {
        let s = match self.addressing {
            "REPEAT" => s - s.floor(),
            "MIRRORED_REPEAT" => (s - 2.0 * (s / 2.0).round_ties_even()).abs(),
            _ => s,
        };
        let u =
            if self.normalized { s * size as f64 } else { s } - if self.linear { 0.5 } else { 0.0 };
        let pixel = |i: f64| match self.addressing {
            "REPEAT" => Some(i.rem_euclid(size as f64) as usize),
            "CLAMP" => (0.0..size as f64).contains(&i).then_some(i as usize),
            _ => Some((i as usize).min(size - 1)),
        };
        let weight = if self.linear { u - u.floor() } else { 0.0 };
        vec![(pixel(u.floor()), 1.0 - weight), (pixel(u.floor() + 1.0), weight)]
    }
}

#[derive(Clone, Debug)]
struct Image {
    shape: Shape,
    order: (u32, &'static [&'static str]),
    channel: (u32, Type, Type),
    codes: Vec<u64>,
}

impl Image {
    fn new(
        shape: Shape,
        order: (u32, &'static [&'static str]),
        channel: (u32, Type, Type),
    ) -> Self {
        let (stored, count) = (channel.1, shape.size.iter().product::<usize>() * order.1.len());
        let codes = Rng::named(shape.name).vec(count, |rng| match stored.kind {
            Kind::Float => stored.nearest(f64::from(rng.unit()) * 2.0 - 1.0),
            _ if rng.percent(20) => rng.pick(&stored.edges()),
            _ => stored.sample(rng),
        });
        Self { shape, order, channel, codes }
    }

    fn is_normalized(&self) -> bool {
        self.channel.1.kind != Kind::Float && self.channel.2 == FLOAT
    }

    fn suffix(&self) -> &'static str {
        match self.channel.2 {
            FLOAT => "f",
            INT => "i",
            _ => "ui",
        }
    }

    fn color(&self, pixel: Option<usize>) -> [f64; 4] {
        let (stored, channels) = (self.channel.1, self.order.1);
        ['r', 'g', 'b', 'a'].map(|color| {
            match channels.iter().position(|held| held.contains(color)) {
                Some(place) => {
                    let value = pixel.map_or(0.0, |pixel| {
                        stored.real(self.codes[pixel * channels.len() + place])
                    });
                    if self.is_normalized() {
                        (value / stored.max() as f64).max(-1.0)
                    } else {
                        value
                    }
                }
                None => (color == 'a').into(),
            }
        })
    }

    fn sample(&self, sampler: Sampler, at: [f32; 4]) -> [f64; 4] {
        let mut taps = vec![(Some(0), 1.0)];
        for (axis, size) in self.shape.size.into_iter().enumerate().rev() {
            let along = match axis < self.shape.dims {
                true => sampler.taps(at[axis].into(), size),
                false => vec![(Some((at[axis].round_ties_even() as usize).min(size - 1)), 1.0)],
            };
            let split = |(outer, weight): (Option<usize>, f64)| {
                along.iter().map(move |&(i, w)| {
                    (outer.zip(i).map(|(outer, i)| outer * size + i), weight * w)
                })
            };
            taps = taps.into_iter().flat_map(split).collect();
        }
        std::array::from_fn(|i| {
            taps.iter().map(|&(pixel, weight)| self.color(pixel)[i] * weight).sum()
        })
    }

    /// Runs `body` on `image`, a position `at` and a `color`. Returns the colors and the image's codes.
    fn run(
        &self,
        context: &Context,
        access: &str,
        body: &str,
        places: &[[f32; 4]],
        colors: &[u64],
    ) -> [Vec<u64>; 2] {
        let (Shape { name, code, size, .. }, (_, stored, seen)) = (self.shape, self.channel);
        let source = format!(
            "{PRAGMAS}kernel void k({access} {name} image, global float4 *places, global {seen}4 *colors) {{
                float4 at = places[get_global_id(0)];
                int4 pixel = convert_int4(floor(at));
                {seen}4 color = colors[get_global_id(0)];
                {body};
                colors[get_global_id(0)] = color;
            }}"
        );
        let mut kernel = context.build(&source, "-cl-std=CL3.0").unwrap().kernel("k").unwrap();
        let mut bytes = pack(stored, self.codes.clone());
        let (places, count) = (context.buffer(places).unwrap(), places.len());
        let (colors, backing) = (
            context.buffer(&pack(seen, colors.to_vec())).unwrap(),
            context.buffer(&bytes).unwrap(),
        );
        let format = cl_image_format {
            image_channel_order: self.order.0,
            image_channel_data_type: self.channel.0,
        };
        let is_buffer = code == CL_MEM_OBJECT_IMAGE1D_BUFFER;
        let description = cl_image_desc {
            image_type: code,
            image_width: size[0],
            image_height: size[1],
            image_depth: size[2],
            image_array_size: size[self.shape.dims.min(2)],
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: if is_buffer { backing.raw() } else { null_mut() },
        };
        let (api, host, mut status) = (context.api, bytes.as_mut_ptr().cast(), 0);
        let (flags, initial) =
            if is_buffer { (0, null_mut()) } else { (CL_MEM_COPY_HOST_PTR, host) };
        // SAFETY: `bytes` holds the whole image, and the read blocks.
        unsafe {
            let image = api.clCreateImage.unwrap()(
                context.raw(),
                flags,
                &format,
                &description,
                initial,
                &mut status,
            );
            assert_eq!(status, CL_SUCCESS);
            let handle = image as usize;
            let args = [Arg::value(&handle), (&places).into(), (&colors).into()];
            context.run(&mut kernel, &NdRange::new(&[count], &[]), &args).unwrap();
            let (read, origin) = (api.clEnqueueReadImage.unwrap(), [0; 3]);
            status = read(
                context.queue(),
                image,
                1,
                origin.as_ptr(),
                size.as_ptr(),
                0,
                0,
                host,
                0,
                null_mut(),
                null_mut(),
            );
            assert_eq!((status, api.clReleaseMemObject.unwrap()(image)), (CL_SUCCESS, CL_SUCCESS));
        }
        [unpack(seen, &context.read::<u8>(&colors).unwrap()), unpack(stored, &bytes)]
    }

    /// `call` has the arguments after the image, and must read as `sampler` does.
    fn check_reads(&self, context: &Context, access: &str, call: &str, sampler: Sampler) {
        // Sixteenths keep the addressing exact, and include the ties.
        let reach = if sampler.normalized { 40 } else { 120 };
        let mut places = Rng::new(1)
            .vec(150, |rng| [(); 4].map(|()| rng.range(-reach / 2..reach) as f32 / 16.0));
        if call.contains("pixel") {
            places.iter_mut().for_each(|at| *at = at.map(f32::floor));
        }
        let body =
            format!("color = read_image{}(image, {call}.{})", self.suffix(), self.shape.coordinate);
        let [got, _] = self.run(context, access, &body, &places, &vec![0; 4 * places.len()]);
        for (&at, got) in places.iter().zip(got.chunks(4)) {
            for (want, &got) in self.sample(sampler, at).into_iter().zip(got) {
                let got = self.channel.2.real(got);
                let slack = match sampler.linear {
                    true => 4e-7,
                    false if self.is_normalized() && want.abs() != 1.0 => 1.5 * FLOAT.ulp(want),
                    false => 0.0,
                };
                assert!(
                    (got - want).abs() <= slack,
                    "{body} at {at:?}: {got}, not {want}, in {self:?}"
                );
            }
        }
    }

    fn check_sampler(&self, context: &Context, sampler: Sampler, coordinate: &str) {
        let normalized = if sampler.normalized { "TRUE" } else { "FALSE" };
        let filter = if sampler.linear { "LINEAR" } else { "NEAREST" };
        let bits = format!(
            "CLK_NORMALIZED_COORDS_{normalized} | CLK_ADDRESS_{} | CLK_FILTER_{filter}",
            sampler.addressing
        );
        self.check_reads(context, "read_only", &format!("{bits}, {coordinate}"), sampler);
    }

    /// Writes every pixel, and one past each end of a row, which must change nothing.
    fn check_writes(&self, context: &Context, access: &str) {
        let ([width, height, depth], (_, stored, seen)) = (self.shape.size, self.channel);
        let place =
            |i: usize| [i % width, i / width % height, i / width / height, 0].map(|n| n as f32);
        let mut places: Vec<[f32; 4]> = (0..width * height * depth).map(place).collect();
        places.extend([[-1.0, 0.0, 0.0, 0.0], [width as f32, 0.0, 0.0, 0.0]]);
        let rng = &mut Rng::new(2);
        let colors = rng.vec(4 * places.len(), |rng| {
            if rng.percent(30) { rng.pick(&seen.edges()) } else { seen.sample(rng) }
        });
        let body =
            format!("write_image{}(image, pixel.{}, color)", self.suffix(), self.shape.coordinate);
        let [_, got] = self.run(context, access, &body, &places, &colors);
        for (pixel, color) in got.chunks(self.order.1.len()).zip(colors.chunks(4)) {
            for (&got, held) in pixel.iter().zip(self.order.1) {
                let mut value = seen.real(color["rgba".find(&held[..1]).unwrap()]);
                if self.is_normalized() {
                    value = (value as f32 * stored.max() as f32).round_ties_even().into();
                }
                assert!(
                    stored.same(got, stored.nearest(value)),
                    "{body}: {got:#x} for {value} in {self:?}"
                );
            }
        }
    }
}

const BORDERED: Sampler = Sampler { normalized: false, addressing: "CLAMP", linear: false };

#[test]
fn every_format() {
    let contexts = configs().map(|config| config.context().unwrap());
    let formats = ORDERS.into_iter().flat_map(|order| CHANNELS.map(|channel| (order, channel)));
    let supported = formats.filter(|((order, _), (_, stored, seen))| match *order {
        CL_BGRA | CL_ARGB => stored.bits == 8,
        CL_INTENSITY | CL_LUMINANCE => *seen == FLOAT,
        _ => true,
    });
    for (order, channel) in supported {
        let image = Image::new(SHAPES[0], order, channel);
        for context in &contexts {
            image.check_sampler(context, BORDERED, "at");
            image.check_writes(context, "write_only");
        }
    }
}

#[test]
fn every_sampler() {
    let contexts = configs().map(|config| config.context().unwrap());
    let mut formats = ORDERS[..5].iter().cycle().zip(CHANNELS[..6].iter().cycle());
    for (&shape, context) in
        SHAPES[..5].iter().flat_map(|shape| contexts.iter().map(move |c| (shape, c)))
    {
        for addressing in ["NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"] {
            let (&order, &channel) = formats.next().unwrap();
            let image = Image::new(shape, order, channel);
            for linear in [false, true] {
                image.check_sampler(
                    context,
                    Sampler { normalized: true, addressing, linear },
                    "at",
                );
                if !addressing.contains("REPEAT") {
                    image.check_sampler(
                        context,
                        Sampler { normalized: false, addressing, linear },
                        "at",
                    );
                }
            }
            if !addressing.contains("REPEAT") {
                image.check_sampler(context, Sampler { addressing, ..BORDERED }, "pixel");
            }
        }
    }
}

#[test]
fn every_kind_without_a_sampler() {
    for context in configs().map(|config| config.context().unwrap()) {
        for (shape, channel) in SHAPES.into_iter().zip(CHANNELS.into_iter().step_by(2)) {
            let image = Image::new(shape, ORDERS[0], channel);
            for (read, write) in [("read_only", "write_only"), ("read_write", "read_write")] {
                image.check_reads(&context, read, "pixel", BORDERED);
                image.check_writes(&context, write);
            }
        }
    }
}

#[test]
fn queries() {
    let all = [
        ("get_image_dim(image), get_image_height(image)", [5, 4, 4]),
        ("get_image_width(image), get_image_channel_order(image), 0", [7, CL_RG, 0]),
        ("get_image_width(image), get_image_array_size(image), 0", [5, 3, 0]),
        ("get_image_dim(image), get_image_array_size(image)", [5, 4, 3]),
        ("get_image_dim(image).xzy * (get_image_depth(image) - 2)", [5, 3, 4]),
        ("get_image_width(image), 0, 0", [9, 0, 0]),
    ];
    for context in configs().map(|config| config.context().unwrap()) {
        for (shape, (code, want)) in SHAPES.into_iter().zip(all) {
            let body = format!("color = (int4)({code}, get_image_channel_data_type(image))");
            let [got, _] = Image::new(shape, ORDERS[3], CHANNELS[7]).run(
                &context,
                "read_only",
                &body,
                &[[0.0; 4]],
                &[0; 4],
            );
            assert_eq!(got, [want[0], want[1], want[2], CL_SIGNED_INT16].map(u64::from), "{code}");
        }
    }
}
