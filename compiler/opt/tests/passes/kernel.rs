//! Tests of the stages that work on a whole kernel.
//!
//! What `bind` and `split` leave cannot run alone. So the checks see the last stage that is named,
//! and the results are those of the finished function, on the interpreter, with several plans.

use heddle_ir::abi::NdRange;
use heddle_ir::interp::{Launch, Program};
use heddle_ir::{Kernel, Module, ParamKind, edit};
use heddle_opt::env::INDEX_LIMIT;
use heddle_opt::facts::{ArgumentFact, BlockLayout, Facts, Input};
use heddle_opt::pipeline::{self, Geometry, Output};
use heddle_opt::plan::Request;
use heddle_opt::regions;
use heddle_opt::vectorize::MARGIN;
use heddle_target::{Core, InstructionSet, Target};

use crate::memory::Memory;
use crate::test::{Argument, Result, Test};

const TARGET: Target = Target::new(InstructionSet::Avx2, Core::Zen);
/// How many plans are drawn at random.
const DRAWS: u64 = 6;

/// Gives the text for the first run, and whether the results are the same.
pub fn run(test: &Test) -> Result<(String, Result<()>)> {
    heddle_ir::verify::module(&test.module)?;
    let global = test.sizes("GLOBAL:")?.ok_or("there is no `; GLOBAL:` line")?;
    let local = test.sizes("LOCAL:")?.ok_or("there is no `; LOCAL:` line")?;
    let range = NdRange { dims: 3, offset: [0; 3], global, local };
    let (module, passes, runs) = (&test.module, test.passes()?, test.runs()?);
    let case = |run, is_open| Case { module, kernel: &module.kernels[0], range, run, is_open };
    let text = case(&runs[0], test.words("OPEN:") == ["local"]).text(&passes)?;

    let forced = [Some(1), Some(8), Some(16), None].map(|lanes| request(lanes, None));
    let quick = Request { quick: true, ..request(None, None) };
    let requests =
        forced.into_iter().chain([quick]).chain((0..DRAWS).map(|seed| request(None, Some(seed))));
    for request in requests {
        for (run, is_open) in runs.iter().flat_map(|run| [(run, false), (run, true)]) {
            if let Err(error) = case(run, is_open).compare(&request) {
                return Ok((text, Err(error)));
            }
        }
    }
    Ok((text, Ok(())))
}

fn request(lanes: Option<u8>, seed: Option<u64>) -> Request {
    Request { lanes, seed, ..Request::new(TARGET) }
}

fn plans(compiled: &Output) -> String {
    compiled.summary.decisions.iter().map(|it| format!("; {}\n", it.chosen.plan)).collect()
}

struct Case<'a> {
    module: &'a Module,
    kernel: &'a Kernel,
    range: NdRange,
    run: &'a [Argument],
    /// Whether the local size is left open.
    is_open: bool,
}

impl Case<'_> {
    fn facts(&self) -> Facts {
        let mut arguments = Vec::new();
        for (argument, param) in self.run.iter().zip(&self.kernel.params) {
            arguments.push(match (*argument, param.kind) {
                (Argument::Fact(number), _) => ArgumentFact::Value(number as u64),
                (Argument::Address(variable, _), ParamKind::Pointer(_)) => {
                    ArgumentFact::Buffer(variable as u32)
                }
                _ => ArgumentFact::Unknown,
            });
        }
        let NdRange { dims, offset, global, local } = self.range;
        Facts {
            dims,
            local: local.map(|size| (!self.is_open).then_some(size)),
            enqueued_local: local.map(|size| (!self.is_open).then_some(size)),
            group_limit: 256,
            even: !self.is_open,
            global: global.map(Some),
            offset: offset.map(Some),
            id_limit: global.into_iter().fold(256, u64::max),
            reach: INDEX_LIMIT,
            arguments,
        }
    }

    fn text(&self, passes: &[(&str, Option<u8>)]) -> Result<String> {
        let (memory, facts) = (Memory::new(self.module), self.facts());
        let bind =
            || pipeline::run(self.input(&memory, &facts), &request(None, None)).map(|it| it.kernel);
        Ok(match passes {
            [("bind", None)] => bind()?.func.to_string(),
            [("bind", None), ("split", None)] => {
                let split = regions::split(&mut bind()?);
                let barriers = split.barriers.ok_or("there is no barrier")?;
                let regions: String = split.regions.iter().map(ToString::to_string).collect();
                format!("; {:?}, uneven: {}\n{regions}", barriers.keeper.kept, barriers.uneven)
            }
            &[("bind", None), ("split", None), ("assemble", lanes)] => {
                let compiled = self.compile(&memory, &request(lanes, None))?;
                let functions: String =
                    compiled.functions.values().map(ToString::to_string).collect();
                plans(&compiled) + &functions
            }
            _ => return Err("the stages of a kernel are `bind split assemble`".into()),
        })
    }

    fn compile(&self, memory: &Memory, request: &Request) -> Result<Output> {
        Ok(pipeline::run(self.input(memory, &self.facts()), request)?.output)
    }

    fn input<'a>(&'a self, memory: &'a Memory, facts: &'a Facts) -> Input<'a> {
        Input { module: self.module, kernel: self.kernel, offsets: &memory.addresses, facts }
    }

    fn arguments(&self, memory: &Memory) -> Vec<u64> {
        let types = edit::param_types(&self.module.functions[self.kernel.function]);
        self.run.iter().zip(types).map(|(argument, ty)| argument.bits(ty, memory)).collect()
    }

    fn compare(&self, request: &Request) -> Result<()> {
        let (wanted, memory) = (Memory::new(self.module), Memory::new(self.module));
        let (args, globals) = (&self.arguments(&wanted), &wanted.addresses);
        let launch = Launch { range: self.range, args, globals, printf: &|_, _| 0 };
        let groups = 0..self.range.groups().iter().product();
        // SAFETY: a test stays within its variables.
        unsafe { Program::kernel(self.module, self.kernel)?.run(&launch, groups) }?;

        let compiled = self.compile(&memory, request)?;
        let plans = plans(&compiled);
        self.run_compiled(compiled, &memory)?;
        let compared = memory.compare(&wanted, self.module);
        Ok(compared.map_err(|error| format!("after {:?}, {error}, with\n{plans}", self.run))?)
    }

    fn run_compiled(&self, compiled: Output, memory: &Memory) -> Result<()> {
        // The variables' offsets are their addresses, so they count from zero.
        let layout = BlockLayout::new(self.kernel);
        let mut block = vec![0_u64; layout.size.div_ceil(8) as usize];
        let tables = [
            (BlockLayout::NUM_GROUPS, self.range.groups()),
            (BlockLayout::LOCAL_SIZE, self.range.local),
            (BlockLayout::ENQUEUED_LOCAL_SIZE, self.range.local),
        ];
        for (offset, sizes) in tables {
            block[offset as usize / 8..][..3].copy_from_slice(&sizes);
        }
        for (offset, bits) in layout.arguments.iter().zip(self.arguments(memory)) {
            block[*offset as usize / 8] = bits;
        }
        let mut arena = vec![0_u8; (compiled.summary.arena_bytes + MARGIN) as usize];
        let ends = match compiled.summary.geometry {
            Geometry::Groups => self.range.groups(),
            Geometry::Items(plan) => plan.order.extent(self.range.global),
        };
        let corners = ends.map(|end| [0, end]);
        let args = [block.as_ptr() as u64, arena.as_mut_ptr() as u64, corners.as_ptr() as u64];
        let module = Module { functions: compiled.functions, ..Module::default() };
        // SAFETY: the three addresses are those that an entry takes.
        unsafe { Program::function(&module, &module.functions[compiled.entry])?.call(&args, &[]) }?;
        Ok(())
    }
}
