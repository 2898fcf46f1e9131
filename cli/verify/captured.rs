//! Verifies the kernels of a capture, with the sizes and the arguments that they really had.

use std::path::Path;

use heddle_compiler::Annotations;
use heddle_compiler::ir::{Kernel, ParamKind, Space};
use heddle_runtime::profile::{Shape, Value};
use heddle_verify::{Known, Launch, Verdict};

use super::Options;
use super::report::{Coverage, Report};
use crate::{Result, capture};

pub fn verify(folder: &Path, options: &Options, report: &mut Report) -> Result<()> {
    if options.local_size.is_some() || !options.alias.is_empty() {
        return Err(
            "a capture has its sizes and buffers; to try others, name its program.cl".into()
        );
    }
    for captured in capture::kernels(folder, options.kernel.as_deref())? {
        let (_program, kernel) = captured.load(folder, Annotations::Keep)?;
        let (mut verified, mut last) = (0, None);
        for shape in captured.launches.iter().take(options.launches.into()).map(|it| &it.shape) {
            let launch = Launch::of_range(&shape.global, &shape.local, &shape.offset)?;
            let settings = options.for_proof(launch, known(kernel.info(), shape));
            let outcome =
                heddle_verify::verify(kernel.annotated_module(), kernel.info(), &settings);
            let is_verified = matches!(outcome, Ok(Verdict::Verified { .. }));
            verified += usize::from(is_verified);
            last = Some((outcome, shape));
            if !is_verified {
                break;
            }
        }
        let (outcome, Shape { global, local, .. }) = last.expect("a captured kernel has a launch");
        let coverage = Coverage {
            distinct: captured.distinct,
            verified,
            global: global.clone(),
            local: local.clone(),
        };
        report.add(&captured.label, outcome, Some(coverage))?;
    }
    Ok(())
}

fn known(kernel: &Kernel, shape: &Shape) -> Vec<Known> {
    // Each argument that points into this memory, with its offset.
    let sharers = |wanted: usize| {
        shape.arguments.iter().enumerate().filter_map(move |(index, value)| match *value {
            Value::Buffer { memory, offset, .. } if memory == wanted => Some((index, offset)),
            _ => None,
        })
    };
    let known = |(index, value): (usize, &Value)| match *value {
        Value::Bytes { ref bytes } => Known::Bytes(bytes.clone()),
        Value::Null => Known::Null,
        Value::Local { size } => Known::Memory { size },
        Value::Buffer { memory, size: Some(size), .. } if sharers(memory).count() == 1 => {
            Known::Memory { size }
        }
        Value::Buffer { memory, offset, .. } => {
            // Races are looked for in global memory, so such an argument stands for the others.
            let is_global =
                |it: &(usize, i64)| kernel.params[it.0].kind == ParamKind::Pointer(Space::Global);
            match sharers(memory).find(is_global).filter(|first| first.0 != index) {
                Some((argument, start)) => {
                    Known::Within { argument, offset: offset.wrapping_sub(start) }
                }
                None => Known::Nothing,
            }
        }
        Value::Float | Value::Image { .. } | Value::Sampler { .. } => Known::Nothing,
    };
    shape.arguments.iter().enumerate().map(known).collect()
}
