//! Widens the calls that were not inlined.
//!
//! A callee runs only if its mask has a lane set, since it may load from a uniform address. A call is
//! made once for all lanes only if it is pure and its arguments are uniform.

use heddle_ir::{Args, BinaryOp, Builder, CastOp, CompareOp, Edge, FuncId, Op, Type, Value};

use super::emit::Emitter;

impl Emitter<'_> {
    pub(super) fn call(&mut self, value: Value, callee: FuncId, cold: bool) {
        let shape = self.shape(value);
        let (count, lanes) = (self.form_count(shape), shape.lane().map_or(self.tile.lanes, |_| 1));
        let called = if cold { lanes.min(self.callees.narrowest()) } else { lanes };
        let operands = self.source.args(value);
        // A slice starts at another lane, so it gets only vectors. Cold calls all share that copy.
        let mut strides: Vec<Option<i64>> = operands
            .iter()
            .map(|&arg| self.shape(arg).lane().filter(|_| !cold || lanes == 1))
            .collect();
        let variant = match lanes {
            1 => self.callees.scalar(callee),
            _ => self.callees.masked(callee, called, &mut strides),
        };
        let types: Vec<Type> =
            self.callees.results(callee).iter().map(|ty| ty.with_lanes(called)).collect();
        let row = |row: usize| {
            self.if_occupied(row, count, |this| {
                let mut args = Args::new();
                for (&arg, stride) in operands.iter().zip(&strides) {
                    args.push(if stride.is_some() {
                        this.scalar(arg, row)
                    } else {
                        this.vector(arg, row)
                    });
                }
                args.extend((lanes > 1).then(|| this.mask_for(row, count)));
                if called == lanes {
                    this.b.call(variant, &args, &types)
                } else {
                    this.in_slices(variant, &args, &types, called)
                }
            })
        };
        let rows = (0..count).map(row).collect();
        self.returned.insert(value, rows);
    }

    /// Calls a narrower function for each slice of the lanes in which the last argument has one set.
    fn in_slices(&mut self, callee: FuncId, args: &[Value], results: &[Type], slice: u8) -> Args {
        let lanes = self.tile.lanes;
        let spill = |&arg: &Value| {
            let (array, ty) =
                (self.array(in_memory(self.b.ty(arg))), self.b.ty(arg).with_lanes(slice));
            store(&mut self.b, array, arg);
            (array, ty)
        };
        let inputs: Vec<(Value, Type)> = args.iter().map(spill).collect();
        let outputs: Vec<(Value, Type)> =
            results.iter().map(|&ty| (self.array(in_memory(ty)), ty)).collect();
        let b = &mut self.b;
        let [head, body, latch, after] = [(); 4].map(|()| b.func.add_block());
        let (first, zero) = (b.func.add_param(head, Type::I64), b.int(Type::I64, 0));
        b.jump(Edge::new(head, &[zero]));
        b.block = head;
        let at = |b: &mut Builder, (array, ty): (Value, Type)| {
            super::per_lane::element(b, array, in_memory(ty), first)
        };
        let read = |&input: &(Value, Type)| {
            let address = at(b, input);
            load(b, address, input.1)
        };
        let args: Args = inputs.iter().map(read).collect();
        let any = b.inst(Op::Any, Type::I1, &args[args.len() - 1..]);
        b.branch(any, body, latch);
        b.block = body;
        for (result, &output) in b.call(callee, &args, results).into_iter().zip(&outputs) {
            let address = at(b, output);
            store(b, address, result);
        }
        b.jump(latch);
        b.block = latch;
        let next = b.binary_imm(BinaryOp::Add, first, slice.into());
        let more = b.compare_imm(CompareOp::ULt, next, lanes.into());
        b.branch(more, Edge::new(head, &[next]), after);
        b.block = after;
        outputs.iter().map(|&(array, ty)| load(b, array, ty.with_lanes(lanes))).collect()
    }
}

/// The type that [`store`] writes, and [`load`] reads, for a value that may be a mask.
pub fn in_memory(ty: Type) -> Type {
    if ty.is_bool() { Type::I32.with_lanes(ty.lanes) } else { ty }
}

pub fn store(b: &mut Builder, address: Value, value: Value) {
    let value = if b.ty(value).is_bool() { b.cast(CastOp::SExt, Type::I32, value) } else { value };
    b.store(address, value);
}

pub fn load(b: &mut Builder, address: Value, ty: Type) -> Value {
    let value = b.load(in_memory(ty), address);
    if ty.is_bool() { b.compare_imm(CompareOp::SLt, value, 0) } else { value }
}
