//! Puts a probe before each access of an image by integer coordinates.
//!
//! Assumes the library's order of parameters: the image, perhaps a sampler, the coordinates, and
//! for a write the colour. An image that is chosen as the kernel runs is not checked.

use heddle_ir::abi::sampler;
use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{
    BinaryOp, Builder, Function, ImageKind, Kernel, Module, Op, ParamKind, Type, Value,
};

use super::probes::Probe;
use crate::layout::pixel;

pub fn add_probes(func: &mut Function, module: &Module, kernel: &Kernel) {
    let order = Cfg::new(func).order;
    edit::rewrite(func, &order, |b, value| {
        if let Op::Call(callee) = b.func.op(value)
            && let Some(image) = b.func.args(value).first()
            && let Some(index) = b.func.params().iter().position(|param| param == image)
            && let ParamKind::Image(kind, _) = kernel.params[index].kind
            && module.functions[callee].is_library()
        {
            let name = &module.functions[callee].name;
            if name.starts_with("read_image") || name.starts_with("write_image") {
                probe(b, value, index, kind, name.starts_with("write"));
            }
        }
        Rewrite::Keep
    });
}

fn probe(b: &mut Builder, call: Value, param: usize, kind: ImageKind, writes: bool) {
    let args = b.func.values[call].args.clone();
    let width = match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => 1,
        ImageKind::Image1dArray | ImageKind::Image2d => 2,
        ImageKind::Image2dArray | ImageKind::Image3d => 4,
    };
    let has_sampler = !writes && args.len() == 2 + width;
    let coordinates = &args[1 + usize::from(has_sampler)..][..width.min(3)];
    if b.ty(coordinates[0]) != Type::I32 {
        return;
    }
    let flags = if writes {
        pixel::WRITES
    } else if has_sampler {
        pixel::SAMPLED
    } else {
        0
    };
    let mut about = b.int(Type::I64, (flags | (param as u64) << pixel::PARAM_SHIFT) as i64);
    if has_sampler {
        let addressing = sampler::ADDRESS_REPEAT | sampler::ADDRESS_MIRRORED_REPEAT;
        let mode = b.binary_imm(BinaryOp::And, args[1], addressing.into());
        let mode = b.resize(Type::I64, false, mode);
        about = b.binary(BinaryOp::Or, about, mode);
    }
    let mut words = [b.int(Type::I64, 0); 3];
    for (word, &coordinate) in words.iter_mut().zip(coordinates) {
        *word = b.resize(Type::I64, false, coordinate);
    }
    let high = b.binary_imm(BinaryOp::Shl, words[1], 32);
    let x_and_y = b.binary(BinaryOp::Or, words[0], high);
    Probe::Pixel.emit(b, &[args[0], about, x_and_y, words[2]]);
}
