//! Pins what the generated code looks like.

use heddle_ir::UnaryOp::{Ceil, FTrunc, Floor, Rint};
use heddle_ir::{
    BinaryOp, Builder, CastOp, Edge, Function, Module, Op, PrimaryMap, Type, Value, eval, text,
};
use heddle_target::{Convention, Core, InstructionSet, Target};

use super::{HOST_CONVENTION, Random, Subject, code_for, function, listing, programs, targets};
use crate::program::Program;
use crate::{Options, cranelift};

const AVX2: Target = Target::new(InstructionSet::Avx2, Core::Zen);
const AVX512: Target = Target::new(InstructionSet::Avx512, Core::Zen);

/// The instructions of the first loop if there is one, else all before the return.
fn mnemonics(target: Target, source: &str) -> String {
    let code = code_for(target, Convention::Standard, text::parse(source).unwrap());
    let text = listing(&code);
    let lines: Vec<Vec<&str>> =
        text.lines().map(|line| line.split_whitespace().collect()).collect();
    let start_of = |end: usize| {
        lines[..end]
            .iter()
            .position(|line| lines[end].last().unwrap().strip_prefix("0x") == Some(line[0]))
    };
    let body = (0..lines.len())
        .filter(|&end| lines[end][1].starts_with('j'))
        .find_map(|end| Some(start_of(end)?..end + 1));
    lines[body.unwrap_or(0..lines.len() - 2)]
        .iter()
        .map(|line| line[1])
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_dot_product_folds_its_addresses_and_loads() {
    let source = "func @f(%a: ptr.global, %b: ptr.global, %n: i64) {
          jump loop(0:i64, 0.0:f32x16)
        loop(%i: i64, %sum: f32x16):
          %bytes = shl i64 %i, 2
          %p = ptradd ptr.global %a, %bytes
          %q = ptradd ptr.global %b, %bytes
          %r = ptradd ptr.global %q, 64:i64
          %x = load f32 %p
          %xs = splat f32x16 %x
          %ys = load f32x16 %r
          %minus = fneg f32x16 %xs
          %new = mad f32x16 %minus, %ys, %sum
          %next = add i64 %i, 1
          %more = slt i64 %next, %n
          branch %more, loop(%next, %new), done
        done:
          store f32x16 %a, %new
          return
        }";
    assert_eq!(mnemonics(AVX2, source), "vbroadcastss vfnmadd231ps vfnmadd231ps add cmp jl");
}

#[test]
fn a_divergent_loop_absorbs_inversions_and_counts_with_its_mask() {
    let source = "func @f(%p: ptr.global, %limit: i64) {
          %start = load f64x8 %p
          %limits = splat i64x8 %limit
          jump loop(%start, 0:i64x8, true:i1x8)
        loop(%x: f64x8, %n: i64x8, %active: i1x8):
          %counts = ne i64x8 %n, %limits
          %still = and i1x8 %active, %counts
          %more = add i64x8 %n, 1
          %count = select i64x8 %still, %more, %n
          %y = fmul f64x8 %x, 1.5
          %small = flt f64x8 %y, 4.0
          %next = and i1x8 %still, %small
          %any = any i1x8 %next
          branch %any, loop(%y, %count, %next), done
        done:
          store i64x8 %p, %count
          return
        }";
    let twice = ["vpcmpeqq", "vpandn", "vpsubq", "vmulpd", "vcmpgtpd", "vpand"]
        .map(|name| format!("{name} {name} "));
    assert_eq!(mnemonics(AVX2, source), twice.concat() + "vpor vmovmskps test jne");
    let wide = mnemonics(AVX512, &source.replace("x8", "x16"));
    let twice = ["vpcmpneqq", "vpaddq", "vmulpd", "vcmpgtpd"].map(|name| format!("{name} {name} "));
    assert_eq!(wide, twice.concat() + "korw kmovb test jne");
}

#[test]
fn avx512_rotates_and_does_logic_on_three_values_in_one_step() {
    let source = "func @f(%p: ptr.global, %q: ptr.global, %r: ptr.global) {
          %x = load i32x16 %p
          %y = load i32x16 %q
          %z = load i32x16 %r
          %not = xor i32x16 %x, -1
          %left = and i32x16 %x, %y
          %right = and i32x16 %not, %z
          %either = or i32x16 %left, %right
          %turned = rotl i32x16 %either, 7
          store i32x16 %p, %turned
          return
        }";
    assert_eq!(mnemonics(AVX512, source), "vmovups vmovups vpternlogd vprold vmovups");
}

#[test]
fn random_functions_compile_for_avx512() {
    for seed in 0..20 {
        let code = code_for(AVX512, Convention::Standard, programs::module(seed, &[1, 16, 32]));
        let text = listing(&code);
        assert!(text.contains("zmm") && !text.contains("(bad)"));
    }
}

#[test]
fn four_fields_take_one_transpose_each_way() {
    let source = "func @f(%p: ptr.global, %q: ptr.global) {
          %g = gather f32x8 %p, <0, 1, 2, 3, 4, 5, 6, 7>:i32x8, true:i1x8 scale 16 fields 4
          %x = result[0] f32x8 %g
          %y = result[1] f32x8 %g
          %z = result[2] f32x8 %g
          %w = result[3] f32x8 %g
          scatter f32x8 %q, <0, 1, 2, 3, 4, 5, 6, 7>:i32x8, true:i1x8, %y, %z, %w, %x scale 16
          return
        }";
    let found = mnemonics(AVX2, source);
    let counts = ["vmovups", "vshufps", " "].map(|name| found.matches(name).count());
    assert_eq!(counts, [8, 16, 31], "{found}");
}

/// A loop that runs five times and carries `state` through `step`.
fn repeat(
    b: &mut Builder,
    state: &[Value],
    step: impl FnOnce(&mut Builder, &mut Vec<Value>),
) -> Vec<Value> {
    let (header, exit, count) = (b.func.add_block(), b.func.add_block(), b.int(Type::I32, 5));
    b.jump(Edge::new(header, &[state, &[count]].concat()));
    b.block = header;
    let mut state: Vec<Value> =
        state.iter().map(|&value| b.func.add_param(header, b.ty(value))).collect();
    let count = b.func.add_param(header, Type::I32);
    step(b, &mut state);
    let left = b.binary_imm(BinaryOp::Sub, count, 1);
    let is_more = b.compare_imm(heddle_ir::CompareOp::Ne, left, 0);
    b.branch(is_more, Edge::new(header, &[&state[..], &[left]].concat()), exit);
    b.block = exit;
    state
}

fn rows(b: &mut Builder, memory: Value, ty: Type, count: i64) -> (Vec<Value>, Vec<Value>) {
    let addresses: Vec<Value> = (0..count).map(|row| b.ptr_offset(memory, 128 * row)).collect();
    (addresses.iter().map(|&address| b.load(ty, address)).collect(), addresses)
}

fn module(func: Function) -> Module {
    Module { functions: PrimaryMap::from_iter([func]), ..Module::default() }
}

#[test]
fn placement_spills_uniform_and_affine_vectors_as_scalars() {
    for target in targets() {
        let lanes = 2 * target.register_lanes();
        let ty = Type::I32.with_lanes(lanes);
        let func = function(|b, [memory]| {
            let ids = b.func.constant_lanes(ty, &(0..lanes.into()).collect::<Vec<_>>());
            let mut terms = Vec::new();
            for scalar in rows(b, memory, Type::I32, 32).0.chunks(2) {
                let [uniform, base] = [0, 1].map(|index| b.splat(scalar[index], lanes));
                terms.extend([uniform, b.binary(BinaryOp::Add, base, ids)]);
            }
            let (state, addresses) = rows(b, memory, ty, 4);
            let state = repeat(b, &state, |b, state| {
                for (index, &term) in terms.iter().enumerate() {
                    let mixed = b.binary(BinaryOp::Xor, state[(index + 1) % 4], term);
                    state[index % 4] = b.binary(BinaryOp::Add, state[index % 4], mixed);
                }
            });
            addresses.into_iter().zip(state).for_each(|(address, value)| b.store(address, value));
        });
        let [with, without] = [false, true].map(|skip_placement| {
            let options = Options { skip_placement, ..Options::default() };
            let subject = Subject::of_module(module(func.clone()), target, options);
            subject.check(&Random(4).bytes(4096));
            subject.code.spilled_bytes
        });
        assert!(2 * with < without, "{target:?} spills {with} bytes with it and {without} without");
    }
}

#[test]
fn wide_code_is_reordered_to_fit_the_registers() {
    let ty = Type::F32.with_lanes(32);
    let func = function(|b, [memory]| {
        let (mut values, addresses) = rows(b, memory, ty, 6);
        for step in 0..60 {
            let args = [0, 1, 2].map(|offset| values[(step + offset) % 6]);
            values[step % 6] = b.inst(Op::Fma, ty, &args);
        }
        let sum = values.into_iter().reduce(|x, y| b.binary(BinaryOp::FAdd, x, y)).unwrap();
        b.store(addresses[0], sum);
    });
    let code = code_for(AVX2, Convention::Standard, module(func));
    assert_eq!(code.spilled_bytes, 0, "{}", listing(&code));
}

#[test]
fn a_large_frame_is_counted_and_aligned() {
    let source = "func @f(%p: ptr.global) {
          slot $big size 100000 align 256
          store i64 $big, 7
          %last = ptradd ptr.private $big, 99992:i64
          store i64 %last, 8
          %address = bitcast i64 $big
          store i64 %p, %address
          return
        }";
    for target in targets() {
        let subject = Subject::of_module(text::parse(source).unwrap(), target, Options::default());
        let mut address = 1_u64;
        subject.run(&[&raw mut address as u64]);
        assert_eq!(address % 256, 0);
        assert!((100_000..101_000).contains(&subject.code.stack_bytes), "{subject}");
        assert!((subject.code.text..subject.code.image.len()).contains(&subject.code.entry));
    }
}

/// The oldest x86-64 CPUs can neither fuse nor round.
#[test]
fn what_a_cpu_lacks_becomes_a_call() {
    let target = Target::host_baseline();
    let isa = cranelift::baseline_isa(target.instruction_set).unwrap();
    for ty in [Type::F32, Type::F64] {
        let module = module(function(|b, [memory]| {
            let number = b.load(Type::I32, memory);
            let (number, sevenths) =
                (b.cast(CastOp::SToF, ty, number), eval::from_f64(ty, 1e-3 / 7.0));
            let sevenths = b.func.constant(ty, sevenths);
            let x = b.inst(Op::Fma, ty, &[number, sevenths, sevenths]);
            let rounded = [Floor, Ceil, FTrunc, Rint].map(|op| b.unary(op, x));
            for (offset, value) in (0..).step_by(8).zip(rounded.into_iter().chain([x])) {
                let address = b.ptr_offset(memory, offset);
                b.store(address, value);
            }
        }));
        let entry = module.functions.keys().next_back().unwrap();
        let options =
            Options { disassemble: true, convention: HOST_CONVENTION, ..Options::default() };
        let program = Program::new(module.functions.clone(), entry, target, &options).unwrap();
        let subject =
            Subject::of_code(module, cranelift::compile(&program, &*isa, &options).unwrap());
        for seed in 0..16 {
            subject.check(&Random(seed).bytes(64));
        }
    }
}
