//! Samplers.

use heddle_runtime::compiler::ir::abi::sampler as bits;
use opencl_sys as cl;

use super::context::{Context, bad_property, pairs};
use super::kind;
use crate::ffi::{ClError, ClResult, In, Info, Kind, Ref, bail};

pub(crate) struct Sampler {
    pub context: Ref<Context>,
    /// As a kernel sees it.
    pub bits: u32,
    modes: Modes,
    properties: Vec<cl::cl_sampler_properties>,
}

kind!(Sampler, "sampler", cl::CL_INVALID_SAMPLER);

struct Modes {
    normalized: cl::cl_bool,
    addressing: cl::cl_addressing_mode,
    filter: cl::cl_filter_mode,
}

impl Modes {
    fn bits(&self) -> ClResult<u32> {
        let normalized = match self.normalized {
            cl::CL_FALSE => 0,
            cl::CL_TRUE => bits::NORMALIZED_COORDS,
            other => bail!(CL_INVALID_VALUE, "normalized_coords is {other}, not 0 or 1"),
        };
        let addressing = match self.addressing {
            cl::CL_ADDRESS_NONE => bits::ADDRESS_NONE,
            cl::CL_ADDRESS_CLAMP_TO_EDGE => bits::ADDRESS_CLAMP_TO_EDGE,
            cl::CL_ADDRESS_CLAMP => bits::ADDRESS_CLAMP,
            cl::CL_ADDRESS_REPEAT => bits::ADDRESS_REPEAT,
            cl::CL_ADDRESS_MIRRORED_REPEAT => bits::ADDRESS_MIRRORED_REPEAT,
            other => bail!(CL_INVALID_VALUE, "{other:#x} is no addressing mode"),
        };
        let filter = match self.filter {
            cl::CL_FILTER_NEAREST => bits::FILTER_NEAREST,
            cl::CL_FILTER_LINEAR => bits::FILTER_LINEAR,
            other => bail!(CL_INVALID_VALUE, "{other:#x} is no filter mode"),
        };
        Ok(normalized | addressing | filter)
    }
}

pub(crate) fn create(
    context: cl::cl_context,
    normalized: cl::cl_bool,
    addressing: cl::cl_addressing_mode,
    filter: cl::cl_filter_mode,
) -> ClResult<cl::cl_sampler> {
    let context = Context::get(context)?;
    let modes = Modes { normalized, addressing, filter };
    let bits = modes.bits()?;
    Ok(Sampler { context, bits, modes, properties: Vec::new() }.publish())
}

pub(crate) fn create_with_properties(
    context: cl::cl_context,
    properties: In<cl::cl_sampler_properties>,
) -> ClResult<cl::cl_sampler> {
    let context = Context::get(context)?;
    let properties = properties.properties();
    let (addressing, filter) = (cl::CL_ADDRESS_CLAMP, cl::CL_FILTER_NEAREST);
    let mut modes = Modes { normalized: cl::CL_TRUE, addressing, filter };
    for pair in pairs(&properties, cl::CL_INVALID_VALUE)? {
        match pair.map(u32::try_from) {
            [Ok(cl::CL_SAMPLER_NORMALIZED_COORDS), Ok(value)] => modes.normalized = value,
            [Ok(cl::CL_SAMPLER_ADDRESSING_MODE), Ok(value)] => modes.addressing = value,
            [Ok(cl::CL_SAMPLER_FILTER_MODE), Ok(value)] => modes.filter = value,
            _ => return Err(bad_property(*pair, cl::CL_INVALID_VALUE)),
        }
    }
    let bits = modes.bits()?;
    Ok(Sampler { context, bits, modes, properties }.publish())
}

pub(crate) fn get_info(sampler: cl::cl_sampler, name: cl::cl_sampler_info) -> ClResult<Info> {
    let sampler = Sampler::get(sampler)?;
    Ok(match name {
        cl::CL_SAMPLER_REFERENCE_COUNT => sampler.reference_count().into(),
        cl::CL_SAMPLER_CONTEXT => sampler.context.handle().into(),
        cl::CL_SAMPLER_NORMALIZED_COORDS => sampler.modes.normalized.into(),
        cl::CL_SAMPLER_ADDRESSING_MODE => sampler.modes.addressing.into(),
        cl::CL_SAMPLER_FILTER_MODE => sampler.modes.filter.into(),
        cl::CL_SAMPLER_PROPERTIES => Info::list(&sampler.properties),
        _ => return Err(ClError::unknown_query(name)),
    })
}
