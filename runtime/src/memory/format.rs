//! Image formats. The discriminants are OpenCL's numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ChannelOrder {
    R = 0x10b0,
    A = 0x10b1,
    Rg = 0x10b2,
    Ra = 0x10b3,
    Rgba = 0x10b5,
    Bgra = 0x10b6,
    Argb = 0x10b7,
    Intensity = 0x10b8,
    Luminance = 0x10b9,
}

impl ChannelOrder {
    const ALL: [Self; 9] = {
        use ChannelOrder::*;
        [R, A, Rg, Ra, Rgba, Bgra, Argb, Intensity, Luminance]
    };

    /// The component of an RGBA colour that each channel holds.
    fn components(self) -> &'static [usize] {
        match self {
            Self::R | Self::Intensity | Self::Luminance => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Ra => &[0, 3],
            Self::Rgba => &[0, 1, 2, 3],
            Self::Bgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ChannelType {
    Snorm8 = 0x10d0,
    Snorm16 = 0x10d1,
    Unorm8 = 0x10d2,
    Unorm16 = 0x10d3,
    Signed8 = 0x10d7,
    Signed16 = 0x10d8,
    Signed32 = 0x10d9,
    Unsigned8 = 0x10da,
    Unsigned16 = 0x10db,
    Unsigned32 = 0x10dc,
    Half = 0x10dd,
    Float = 0x10de,
}

use ChannelType::{
    Float, Half, Signed8, Signed16, Signed32, Snorm8, Snorm16, Unorm8, Unorm16, Unsigned8,
    Unsigned16, Unsigned32,
};

impl ChannelType {
    const REAL: [Self; 6] = [Snorm8, Snorm16, Unorm8, Unorm16, Half, Float];
    const INTEGER: [Self; 6] = [Signed8, Signed16, Signed32, Unsigned8, Unsigned16, Unsigned32];

    fn bytes(self) -> usize {
        match self {
            Snorm8 | Unorm8 | Signed8 | Unsigned8 => 1,
            Snorm16 | Unorm16 | Signed16 | Unsigned16 | Half => 2,
            Signed32 | Unsigned32 | Float => 4,
        }
    }

    /// Converts the bits of a `float`, `int` or `uint` as a kernel's write to an image does.
    fn encode(self, bits: u32) -> u32 {
        let scaled = |scale: f32| (f32::from_bits(bits) * scale).round_ties_even();
        match self {
            Snorm8 => scaled(127.0) as i8 as u32,
            Snorm16 => scaled(32767.0) as i16 as u32,
            Unorm8 => u32::from(scaled(255.0) as u8),
            Unorm16 => u32::from(scaled(65535.0) as u16),
            Signed8 => (bits as i32).clamp(i8::MIN.into(), i8::MAX.into()) as u32,
            Signed16 => (bits as i32).clamp(i16::MIN.into(), i16::MAX.into()) as u32,
            Unsigned8 => bits.min(u8::MAX.into()),
            Unsigned16 => bits.min(u16::MAX.into()),
            Half => half::f16::from_f32(f32::from_bits(bits)).to_bits().into(),
            Signed32 | Unsigned32 | Float => bits,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: ChannelOrder,
    pub channel: ChannelType,
}

impl Format {
    /// Every kind of image takes each of these, for reading and for writing.
    pub fn supported() -> impl Iterator<Item = Self> {
        let formats = ChannelOrder::ALL.into_iter().flat_map(|order| {
            let channels = ChannelType::REAL.into_iter().chain(ChannelType::INTEGER);
            channels.map(move |channel| Self { order, channel })
        });
        formats.filter(|Self { order, channel }| match order {
            ChannelOrder::Bgra | ChannelOrder::Argb => channel.bytes() == 1,
            ChannelOrder::Intensity | ChannelOrder::Luminance => {
                ChannelType::REAL.contains(channel)
            }
            _ => true,
        })
    }

    pub fn pixel_bytes(self) -> usize {
        self.order.components().len() * self.channel.bytes()
    }

    /// The pixel for the bits of a `float4`, `int4` or `uint4`, whichever suits the format.
    pub fn encode(self, colour: [u32; 4]) -> Vec<u8> {
        let _state = heddle_os::KernelFloatState::enter();
        let channels = self.order.components().iter().map(|&at| self.channel.encode(colour[at]));
        channels
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(self.channel.bytes()))
            .collect()
    }
}
