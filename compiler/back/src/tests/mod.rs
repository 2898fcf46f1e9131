//! Compares the back ends with the IR's own definitions.
#![allow(unsafe_code)]

mod arithmetic;
#[cfg(target_arch = "x86_64")]
mod conventions;
mod limits;
mod memory;
mod neon;
mod programs;
mod quality;

use heddle_ir::{Builder, Function, Module, PrimaryMap, Space, Type, Value, interp, verify};
use heddle_os::{CodePages, HAS_WINDOWS_CONVENTION};
use heddle_target::InstructionSet::{Avx2, Avx512, Neon, Sse};
use heddle_target::{Convention, Target};

use crate::{Code, Options, compile};

const POINTER: Type = Type::ptr(Space::Global);
const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];
const HOST_CONVENTION: Convention =
    if HAS_WINDOWS_CONVENTION { Convention::Windows } else { Convention::Standard };

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.next() as u8).collect()
    }
}

fn targets() -> impl Iterator<Item = Target> {
    [Sse, Neon, Avx2, Avx512].into_iter().filter_map(Target::host_with)
}

/// The lane counts from one register's worth up.
fn widths(target: Target) -> Vec<u8> {
    [4, 8, 16, 32, 64].into_iter().filter(|&lanes| lanes >= target.register_lanes()).collect()
}

/// A function of `N` pointers.
fn function<const N: usize>(body: impl FnOnce(&mut Builder, [Value; N])) -> Function {
    let mut func = Function::new("test", &[POINTER; N], &[]);
    let params = func.params().try_into().unwrap();
    body(&mut Builder::at_entry(&mut func), params);
    func
}

/// A module's last function, compiled and ready to interpret.
struct Subject {
    module: Module,
    code: Code,
    pages: CodePages,
    reference: interp::Program,
}

impl Subject {
    fn new(func: Function, target: Target) -> Self {
        let module = Module { functions: PrimaryMap::from_iter([func]), ..Module::default() };
        Self::of_module(module, target, Options::default())
    }

    fn of_module(module: Module, target: Target, options: Options) -> Self {
        verify::module(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
        let entry = module.functions.keys().next_back().unwrap();
        let options = Options { disassemble: true, convention: HOST_CONVENTION, ..options };
        let code = compile(module.functions.clone(), entry, target, &options).unwrap();
        Self::of_code(module, code)
    }

    fn of_code(module: Module, code: Code) -> Self {
        let func = module.functions.values().next_back().unwrap();
        let reference = interp::Program::function(&module, func).unwrap();
        Self { pages: CodePages::new(&code.image).unwrap(), module, code, reference }
    }

    fn run(&self, args: &[u64]) {
        let arg = |index: usize| args.get(index).copied().unwrap_or(0);
        // SAFETY: the entry takes up to six integers, and each test gives it the memory it needs.
        unsafe {
            let entry: extern "C" fn(u64, u64, u64, u64, u64, u64) =
                std::mem::transmute(self.pages.as_ptr().add(self.code.entry));
            entry(arg(0), arg(1), arg(2), arg(3), arg(4), arg(5));
        }
    }

    fn interpret(&self, args: &[u64]) {
        // SAFETY: each test gives the function the memory that it needs.
        unsafe { self.reference.call(args, &[]) }.unwrap();
    }

    /// Checks that a function of one pointer leaves this memory as the interpreter does.
    fn check(&self, memory: &[u8]) {
        let (mut found, mut expected) = (memory.to_vec(), memory.to_vec());
        self.run(&[found.as_mut_ptr() as u64]);
        self.interpret(&[expected.as_mut_ptr() as u64]);
        let difference = found.iter().zip(&expected).position(|(a, b)| a != b);
        assert_eq!(difference, None, "{self}");
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n{}", self.module, listing(&self.code))
    }
}

/// The code for a module's last function, which needs no CPU that runs it.
fn code_for(target: Target, convention: Convention, module: Module) -> Code {
    verify::module(&module).unwrap();
    let entry = module.functions.keys().next_back().unwrap();
    let options = Options { disassemble: true, convention, ..Options::default() };
    compile(module.functions, entry, target, &options).unwrap()
}

fn listing(code: &Code) -> String {
    code.disassembly.iter().flatten().map(|line| format!("{}\n", line.text)).collect()
}
