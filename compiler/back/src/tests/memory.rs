//! Accesses, next to pages that fault, against the interpreter.

use heddle_ir::{AtomicOp, BinaryOp, Builder, CompareOp, Op, Type, Value};
use heddle_os::Machine;
use heddle_os::memory::Reservation;
use heddle_target::Target;

use super::{FLOATS, INTEGERS, Random, Subject, function, targets, widths};

/// The bytes that a test may access.
const ROOM: usize = 16 << 10;
/// The bytes of one vector among a test's own operands: the mask, the indices, then the fields.
const ROW: usize = 512;

/// Two runs of memory that can be used, each between pages that fault.
struct Guarded(Reservation);

impl Guarded {
    /// With runs of this many bytes, one page apart.
    fn new(bytes: usize) -> Self {
        let page = Machine::page_bytes();
        let reservation = Reservation::new(3 * page + 2 * bytes).unwrap();
        for start in [page, 2 * page + bytes] {
            reservation.commit(start..start + bytes, false).unwrap();
        }
        Self(reservation)
    }

    fn start(&self) -> usize {
        self.0.addresses().start + Machine::page_bytes()
    }

    /// [`ROOM`] bytes of the first run, at its start or at its end.
    fn room(&mut self, at_end: bool) -> &mut [u8] {
        let skipped = if at_end { ROOM.next_multiple_of(Machine::page_bytes()) - ROOM } else { 0 };
        // SAFETY: the bytes are committed, and this is their only handle.
        unsafe { std::slice::from_raw_parts_mut((self.start() + skipped) as *mut u8, ROOM) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Indices {
    Consecutive,
    Constant,
    Strided,
    Loaded,
}

#[derive(Debug)]
struct Case {
    element: Type,
    fields: usize,
    form: Indices,
    index_type: Type,
    indices: Vec<i64>,
    scale: u32,
    masked: bool,
    stores: bool,
}

impl Case {
    fn new(random: &mut Random, lanes: u8) -> Self {
        use Indices::*;
        let element = random.pick(&[&INTEGERS[..], &FLOATS].concat()).with_lanes(lanes);
        let form =
            random.pick(&[Consecutive, Constant, Constant, Constant, Strided, Loaded, Loaded]);
        let (stores, bytes) = (random.below(2) == 0, element.bytes() as usize);
        let fields =
            if form == Consecutive { 1 } else { random.pick(&[1, 1, 1, 2, 2, 3, 4, 4, 5, 8]) };
        let pitch = fields * bytes
            + if form == Consecutive { 0 } else { random.pick(&[0, 0, 0, bytes, 3 * bytes, 1]) };
        let scale = random.pick(&[1, pitch, if pitch % bytes == 0 { bytes } else { 1 }]);
        let mut order: Vec<i64> = (0..lanes.into()).collect();
        match (form, random.below(6)) {
            (Consecutive, _) | (Strided | Constant, 0..=2) => {}
            (Strided, _) | (Constant, 3) => order.iter_mut().for_each(|index| *index = -*index),
            (Constant, 4) if !stores => order.iter_mut().for_each(|index| *index /= 2),
            _ => (1..order.len()).for_each(|at| order.swap(at, random.below(at + 1))),
        }
        let index_type = random.pick(&[Type::I32, Type::I64]).with_lanes(lanes);
        let mut indices: Vec<i64> =
            order.iter().map(|index| index * (pitch / scale) as i64).collect();
        // Some lie far from the base, where a 32-bit index or byte offset is about to wrap.
        let (middle, limit) = (indices[indices.len() / 2], 1_i64 << 31);
        let in_bytes = limit / scale as i64;
        let far =
            random.pick(&[in_bytes - middle, -in_bytes - middle, limit - 8192, -limit, 1 << 40]);
        let fits = |index: &i64| {
            index_type.signed((index + far) as u64 & index_type.ones()) == index + far
        };
        if matches!(form, Constant | Loaded) && random.below(3) == 0 && indices.iter().all(fits) {
            indices.iter_mut().for_each(|index| *index += far);
        }
        Self {
            element,
            fields,
            form,
            index_type,
            indices,
            scale: scale as u32,
            masked: random.below(2) == 0,
            stores,
        }
    }

    fn indices(&self, b: &mut Builder, row: Value) -> Value {
        let constant = |b: &mut Builder, lanes: &[i64]| {
            b.func.constant_lanes(
                self.index_type,
                &lanes.iter().map(|&lane| lane as u64).collect::<Vec<_>>(),
            )
        };
        match self.form {
            Indices::Loaded => b.load(self.index_type, row),
            Indices::Strided => {
                let second = b.ptr_offset(row, self.index_type.bytes().into());
                let stride = b.load(self.index_type.lane(), second);
                let stride = b.splat(stride, self.element.lanes);
                let ids = constant(b, &(0..self.element.lanes.into()).collect::<Vec<_>>());
                b.binary(BinaryOp::Mul, ids, stride)
            }
            _ => constant(b, &self.indices),
        }
    }

    fn build(&self, b: &mut Builder, [base, own]: [Value; 2]) {
        let (ty, scale) = (self.element, self.scale);
        let rows: Vec<Value> =
            (0..2 + self.fields).map(|row| b.ptr_offset(own, (row * ROW) as i64)).collect();
        let flags = b.load(self.index_type, rows[0]);
        let mask = match self.masked {
            true => b.compare_imm(CompareOp::Ne, flags, 0),
            false => b.int(Type::I1.with_lanes(ty.lanes), 1),
        };
        let indices = self.indices(b, rows[1]);
        let old: Vec<Value> = rows[2..].iter().map(|&row| b.load(ty, row)).collect();
        if self.stores {
            match self.form {
                Indices::Consecutive => b.inst(Op::MaskedStore, Type::VOID, &[base, old[0], mask]),
                _ => b.inst(
                    Op::Scatter { scale },
                    Type::VOID,
                    &[&[base, indices, mask], &old[..]].concat(),
                ),
            };
            return;
        }
        let new = if self.form == Indices::Consecutive {
            vec![b.inst(Op::MaskedLoad, ty, &[base, mask])]
        } else {
            let op = Op::Gather { scale, fields: self.fields as u8, element: ty.scalar };
            let gather = b.inst(op, Type::VOID, &[base, indices, mask]);
            (0..self.fields as u16).map(|field| b.inst(Op::Result(field), ty, &[gather])).collect()
        };
        for (field, &row) in rows[2..].iter().enumerate() {
            let merged = b.select(mask, new[field], old[field]);
            b.store(row, merged);
        }
    }

    fn check(&self, target: Target, random: &mut Random, memory: &mut Guarded, contents: &[u8]) {
        let subject = Subject::new(function(|b, params| self.build(b, params)), target);
        let (size, record) =
            (self.index_type.bytes() as usize, self.fields * self.element.bytes() as usize);
        for round in 0..8 {
            let mut own = contents[round..][..(2 + self.fields) * ROW].to_vec();
            let mut offsets = Vec::new();
            for (lane, &index) in self.indices.iter().enumerate() {
                let is_set = !self.masked || random.below(4) < [4, 0, 1, 3][round / 2];
                own[lane * size..][..size].fill(is_set.into());
                if is_set || self.form != Indices::Loaded {
                    own[ROW + lane * size..][..size].copy_from_slice(&index.to_le_bytes()[..size]);
                }
                offsets.extend(is_set.then_some(index * i64::from(self.scale)));
            }
            // The first byte touched follows one guard, or the last precedes the other.
            let shift = match round % 2 {
                0 => offsets.iter().min().map(|first| -first),
                _ => offsets.iter().max().map(|last| (ROOM - record) as i64 - last),
            };
            let room = memory.room(round % 2 == 1);
            let [found, expected] = [Subject::run, Subject::interpret].map(|run| {
                let mut own = own.clone();
                room.copy_from_slice(contents);
                let base = shift.map_or(0, |shift| (room.as_mut_ptr() as i64 + shift) as u64);
                run(&subject, &[base, own.as_mut_ptr() as u64]);
                (own, room.to_vec())
            });
            assert!(found == expected, "{self:?} at {offsets:?}\n{subject}");
        }
    }
}

#[test]
fn accesses_touch_only_their_set_lanes() {
    let (mut random, mut memory) =
        (Random(1), Guarded::new(ROOM.next_multiple_of(Machine::page_bytes())));
    let contents = random.bytes(ROOM);
    for target in targets() {
        for lanes in widths(target) {
            for _ in 0..4000 / usize::from(lanes) {
                Case::new(&mut random, lanes).check(target, &mut random, &mut memory, &contents);
            }
        }
    }
}

#[test]
fn accesses_skip_a_page_between_their_lanes() {
    let page = Machine::page_bytes();
    let (mut random, memory) = (Random(5), Guarded::new(page));
    for target in targets() {
        for element in INTEGERS.map(|ty| ty.with_lanes(target.register_lanes())) {
            for below in [1, 3, element.lanes / 2, element.lanes - 1] {
                let (bytes, index_type) = (element.bytes(), Type::I32.with_lanes(element.lanes));
                let mut offsets = Vec::new();
                for lane in 0..element.lanes {
                    let edge = if lane < below { page } else { 2 * page } as i64;
                    offsets.push(
                        (edge + (i64::from(lane) - i64::from(below)) * i64::from(bytes)) as u64,
                    );
                }
                let func = function(|b, [base, own]| {
                    let indices = b.func.constant_lanes(index_type, &offsets);
                    let mask = b.int(Type::I1.with_lanes(element.lanes), 1);
                    let written = b.load(element, own);
                    b.inst(Op::Scatter { scale: 1 }, Type::VOID, &[base, indices, mask, written]);
                    let op = Op::Gather { scale: 1, fields: 1, element: element.scalar };
                    let gather = b.inst(op, Type::VOID, &[base, indices, mask]);
                    let read = b.inst(Op::Result(0), element, &[gather]);
                    let copy = b.ptr_offset(own, ROW as i64);
                    b.store(copy, read);
                });
                let (subject, mut own) = (Subject::new(func, target), random.bytes(2 * ROW));
                subject.run(&[memory.start() as u64, own.as_mut_ptr() as u64]);
                let size = bytes as usize * usize::from(element.lanes);
                assert_eq!(own[..size], own[ROW..][..size], "{subject}");
            }
        }
    }
}

#[test]
fn atomics() {
    let mut random = Random(2);
    // Those on floats never reach a back end.
    let ops: Vec<AtomicOp> = AtomicOp::ALL.iter().copied().filter(|op| !op.is_float()).collect();
    for target in targets() {
        for ty in [Type::I32, Type::I64] {
            let func = function(|b, [memory]| {
                for (index, &op) in (0..).zip(ops.iter().chain(&ops)) {
                    let cells = [0, 8, 16].map(|cell| b.ptr_offset(memory, 24 * index + cell));
                    let is_used = index < ops.len() as i64;
                    let (value, expected) =
                        (b.load(ty, cells[1]), b.load(ty, cells[usize::from(!is_used)]));
                    // A 32-bit operand whose register has other bits above it.
                    let long = b.resize(Type::I64, false, expected);
                    let long = b.binary_imm(BinaryOp::Or, long, !ty.ones() as i64);
                    let expected = b.resize(ty, false, long);
                    let args = match op {
                        AtomicOp::Load => vec![cells[0]],
                        AtomicOp::CompareExchange => vec![cells[0], expected, value],
                        _ => vec![cells[0], value],
                    };
                    let old = b.inst(Op::Atomic(op), ty, &args);
                    let result = b.resize(Type::I64, false, if is_used { old } else { value });
                    b.store(cells[2], result);
                }
                b.inst(Op::Fence, Type::VOID, &[]);
            });
            let subject = Subject::new(func, target);
            (0..20).for_each(|_| subject.check(&random.bytes(1024)));
        }
    }
}

#[test]
fn permutations_stay_within_their_runs() {
    let mut random = Random(4);
    for target in targets() {
        for (lanes, run) in widths(target).into_iter().flat_map(|it| [(it, 8), (it, 16), (it, 32)])
        {
            if run > lanes {
                continue;
            }
            let ty = Type::I32.with_lanes(lanes);
            let picks: Vec<u64> = (0..lanes).map(|_| random.next() >> 32).collect();
            let func = function(|b, [memory]| {
                let rows = [1, 2, 3, 4].map(|row| b.ptr_offset(memory, row * ROW as i64));
                let values = b.load(ty, memory);
                let indices =
                    [b.load(ty, rows[0]), b.func.constant_lanes(ty, &picks), b.int(ty, -3)];
                for (&row, indices) in rows[1..].iter().zip(indices) {
                    let permuted = b.inst(Op::Permute(run), ty, &[values, indices]);
                    b.store(row, permuted);
                }
            });
            Subject::new(func, target).check(&random.bytes(5 * ROW));
        }
    }
}

#[test]
fn shuffles() {
    let mut random = Random(3);
    for target in targets() {
        for (lanes, ty) in
            widths(target).into_iter().flat_map(|lanes| INTEGERS.map(|ty| (lanes, ty)))
        {
            let (ty, n) = (ty.with_lanes(lanes), u64::from(lanes));
            let regular: [&dyn Fn(u64) -> u64; 9] = [
                &|i| i / 2 + i % 2 * n,
                &|i| (i + n) / 2 + i % 2 * n,
                &|i| 2 * i,
                &|i| 2 * i + 1,
                &|i| n - 1 - i,
                &|i| i / 2,
                &|i| i / 4 + n,
                &|i| i + 1,
                &|i| i % 4,
            ];
            let mut patterns: Vec<Vec<u64>> =
                regular.iter().map(|pick| (0..n).map(pick).collect()).collect();
            for reach in [4, 8, 2 * n].repeat(96 / usize::from(lanes)) {
                let mut pick =
                    |i: u64| (i / 4 * 4 + random.next() % reach + random.next() % 2 * n) % (2 * n);
                patterns.push((0..n).map(&mut pick).collect());
            }
            let func = function(|b, [memory]| {
                let second = b.ptr_offset(memory, ROW as i64);
                let args = [b.load(ty, memory), b.load(ty, second)];
                for (row, pattern) in (2..).zip(&patterns) {
                    let (list, address) =
                        (b.func.lane_list(pattern), b.ptr_offset(memory, row * ROW as i64));
                    let shuffled = b.inst(Op::Shuffle(list), ty, &args);
                    b.store(address, shuffled);
                }
            });
            Subject::new(func, target).check(&random.bytes((2 + patterns.len()) * ROW));
        }
    }
}
