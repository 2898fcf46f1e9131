//! Puts probes around the library's asynchronous copies, and before its wait for them.
//!
//! The library has each work-item copy its share at once, which would hide every misuse. With the
//! probes, the accesses count as those of the copy itself, and its event is a number that can be
//! followed. Assumes that the last parameter of a copy is its event, which it returns.

use heddle_ir::cfg::Cfg;
use heddle_ir::{
    Args, BinaryOp, Builder, CompareOp, Edge, Function, Terminator, Type, Value, edit,
};

use super::HASH_FACTOR;
use super::probes::Probe;

/// Any other function of the library stays as it is.
pub fn with_probes(func: Function) -> Function {
    let params = edit::param_types(&func);
    if func.name.starts_with("async_work_group_") {
        let mut copy = edit::wrap(&func, &params, begin_copy);
        let returns = |&block: &_| matches!(copy.blocks[block].term, Terminator::Return(_));
        let last = Cfg::new(&copy).order.into_iter().find(returns).expect("a copy ends");
        Probe::EndCopy.emit(&mut Builder::at(&mut copy, last), &[]);
        copy
    } else if func.name.starts_with("wait_group_events") {
        edit::wrap(&func, &params, await_each_event)
    } else {
        func
    }
}

/// Gives the arguments, with the probe's event.
fn begin_copy(b: &mut Builder) -> Args {
    let mut args = Args::from_slice(b.func.params());
    let event = args.pop().expect("it has an event");
    let mut hash = b.int(Type::I64, 0);
    for &arg in &args {
        let (spread, bits) =
            (b.binary_imm(BinaryOp::Mul, hash, HASH_FACTOR), b.bitcast(Type::I64, arg));
        hash = b.binary(BinaryOp::Xor, spread, bits);
    }
    args.push(Probe::BeginCopy.emit(b, &[event, hash]));
    args
}

fn await_each_event(b: &mut Builder) -> Args {
    let args = Args::from_slice(b.func.params());
    let (count, events): (Value, Value) = (b.resize(Type::I64, true, args[0]), args[1]);
    let [test, body, done] = [(); 3].map(|()| b.func.add_block());
    let (index, zero) = (b.func.add_param(test, Type::I64), b.int(Type::I64, 0));
    b.jump(Edge::new(test, &[zero]));

    b.block = test;
    let has_more = b.compare(CompareOp::SLt, index, count);
    b.branch(has_more, body, done);

    b.block = body;
    let offset = b.binary_imm(BinaryOp::Mul, index, 8);
    let address = b.ptr_add(events, offset);
    let event = b.load(Type::I64, address);
    Probe::AwaitCopy.emit(b, &[event]);
    let next = b.binary_imm(BinaryOp::Add, index, 1);
    b.jump(Edge::new(test, &[next]));

    b.block = done;
    args
}
