//! The words for image formats and samplers.

use heddle_compiler::ir::ImageKind;
use heddle_kernels::host::Result;
use heddle_kernels::host::cl::{ImageShape, Sampling, sys};

use crate::Number;

/// With the number of channels.
const ORDERS: [(&str, (sys::cl_channel_order, usize)); 9] = [
    ("r", (sys::CL_R, 1)),
    ("a", (sys::CL_A, 1)),
    ("rg", (sys::CL_RG, 2)),
    ("ra", (sys::CL_RA, 2)),
    ("rgba", (sys::CL_RGBA, 4)),
    ("bgra", (sys::CL_BGRA, 4)),
    ("argb", (sys::CL_ARGB, 4)),
    ("intensity", (sys::CL_INTENSITY, 1)),
    ("luminance", (sys::CL_LUMINANCE, 1)),
];

/// With the number that a channel is compared as.
const CHANNELS: [(&str, (sys::cl_channel_type, Number)); 12] = [
    ("snorm8", (sys::CL_SNORM_INT8, Number::Signed(1))),
    ("snorm16", (sys::CL_SNORM_INT16, Number::Signed(2))),
    ("unorm8", (sys::CL_UNORM_INT8, Number::Unsigned(1))),
    ("unorm16", (sys::CL_UNORM_INT16, Number::Unsigned(2))),
    ("char", (sys::CL_SIGNED_INT8, Number::Signed(1))),
    ("short", (sys::CL_SIGNED_INT16, Number::Signed(2))),
    ("int", (sys::CL_SIGNED_INT32, Number::Signed(4))),
    ("uchar", (sys::CL_UNSIGNED_INT8, Number::Unsigned(1))),
    ("ushort", (sys::CL_UNSIGNED_INT16, Number::Unsigned(2))),
    ("uint", (sys::CL_UNSIGNED_INT32, Number::Unsigned(4))),
    ("half", (sys::CL_HALF_FLOAT, Number::Unsigned(2))),
    ("float", (sys::CL_FLOAT, Number::Float)),
];

const ADDRESSING: [(&str, sys::cl_addressing_mode); 5] = [
    ("none", sys::CL_ADDRESS_NONE),
    ("clamp_to_edge", sys::CL_ADDRESS_CLAMP_TO_EDGE),
    ("clamp", sys::CL_ADDRESS_CLAMP),
    ("repeat", sys::CL_ADDRESS_REPEAT),
    ("mirrored_repeat", sys::CL_ADDRESS_MIRRORED_REPEAT),
];

fn look_up<T: Copy>(table: &[(&str, T)], word: &str) -> Result<T> {
    let names = || table.iter().map(|entry| entry.0).collect::<Vec<_>>().join(", ");
    let entry = table.iter().find(|entry| entry.0 == word);
    Ok(entry.ok_or_else(|| format!("`{word}` is none of {}", names()))?.1)
}

/// Reads `SIZES` or `SIZES:ORDER:TYPE`. Also gives the number that a channel is.
pub fn shape(kind: ImageKind, text: &str) -> Result<(ImageShape, Number)> {
    let (kind, dims) = match kind {
        ImageKind::Image1d => (sys::CL_MEM_OBJECT_IMAGE1D, 1),
        ImageKind::Image1dBuffer => (sys::CL_MEM_OBJECT_IMAGE1D_BUFFER, 1),
        ImageKind::Image1dArray => (sys::CL_MEM_OBJECT_IMAGE1D_ARRAY, 2),
        ImageKind::Image2d => (sys::CL_MEM_OBJECT_IMAGE2D, 2),
        ImageKind::Image2dArray => (sys::CL_MEM_OBJECT_IMAGE2D_ARRAY, 3),
        ImageKind::Image3d => (sys::CL_MEM_OBJECT_IMAGE3D, 3),
    };
    let (sides, format) = text.split_once(':').unwrap_or((text, "rgba:unorm8"));
    if sides.is_empty() || sides.split('x').count() != dims {
        return Err(format!("this image needs {}", ["W", "WxH", "WxHxD"][dims - 1]).into());
    }
    let mut size = [1; 3];
    for (dim, side) in sides.split('x').enumerate() {
        size[dim] = side.parse()?;
    }
    let (order, channel) = format.split_once(':').ok_or("a format is ORDER:TYPE")?;
    let (order, channels) = look_up(&ORDERS, order)?;
    let (channel, number) = look_up(&CHANNELS, channel)?;
    let pixel_bytes = channels * number.bytes();
    Ok((ImageShape { kind, order, channel, pixel_bytes, size }, number))
}

/// Reads a list such as `normalized,repeat,linear`.
pub fn sampling(text: &str) -> Result<Sampling> {
    let (addressing, filter) = (sys::CL_ADDRESS_CLAMP_TO_EDGE, sys::CL_FILTER_NEAREST);
    let mut sampling = Sampling { normalized: false, addressing, filter };
    for word in text.split_terminator(',') {
        match word {
            "normalized" => sampling.normalized = true,
            "linear" => sampling.filter = sys::CL_FILTER_LINEAR,
            _ => sampling.addressing = look_up(&ADDRESSING, word)?,
        }
    }
    Ok(sampling)
}
