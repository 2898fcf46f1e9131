//! Executes steps for one work-item.

use std::sync::atomic::{Ordering, fence};

use cranelift_entity::EntityRef;

use super::memory::{self, Arena};
use super::translate::{Action, Instruction, Register, Seed};
use super::{Error, Launch, Program};
use crate::{BinaryOp, Op, Query, Type, eval};

/// What the work-items of a group share.
pub(super) struct Environment<'a> {
    pub launch: &'a Launch<'a>,
    pub group: [u64; 3],
    /// Of this group.
    pub size: [u64; 3],
    pub sub_group_size: u64,
}

impl Environment<'_> {
    fn query(&self, query: Query, dim: usize, id: [u64; 3]) -> u64 {
        let range = &self.launch.range;
        match query {
            Query::WorkDim => range.dims.into(),
            Query::GlobalId => {
                range.offset[dim].wrapping_add(self.group[dim] * range.local[dim] + id[dim])
            }
            Query::LocalId => id[dim],
            Query::GroupId => self.group[dim],
            Query::GlobalSize => range.global[dim],
            Query::LocalSize => self.size[dim],
            Query::EnqueuedLocalSize => range.local[dim],
            Query::NumGroups => range.groups()[dim],
            Query::GlobalOffset => range.offset[dim],
            Query::SubGroupId => {
                ((id[2] * self.size[1] + id[1]) * self.size[0] + id[0]) / self.sub_group_size
            }
            Query::SubGroupSize => self.sub_group_size,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    Barrier,
    /// For the rest of its sub-group. The step that it has just passed is yet to be done.
    SubGroup,
    Return,
}

/// The state of one work-item. Once that has returned, it can serve the next one.
pub(super) struct WorkItem {
    registers: Vec<u64>,
    _private: Arena,
    id: [u64; 3],
    next: usize,
    returns: Vec<usize>,
}

impl WorkItem {
    pub fn new(
        program: &Program,
        args: &[u64],
        globals: &[u64],
        local: u64,
    ) -> Result<Self, Error> {
        let private = Arena::new(program.private)?;
        let mut registers = memory::zeroed(program.registers as usize)?;
        for &(register, seed) in &program.seeds {
            registers[register as usize] = match seed {
                Seed::Bits(bits) => bits,
                Seed::Global(id) => globals[id.index()],
                Seed::Local(offset) => local + offset,
                Seed::Private(offset) => private.address() + offset,
            };
        }
        for (&register, &bits) in program.params.iter().zip(args) {
            registers[register as usize] = bits;
        }
        Ok(Self { registers, _private: private, id: [0; 3], next: 0, returns: Vec::new() })
    }

    pub fn restart(&mut self, id: [u64; 3]) {
        (self.id, self.next) = (id, 0);
    }

    pub fn read(&self, register: Register) -> u64 {
        self.registers[register as usize]
    }

    pub fn write(&mut self, register: Register, bits: u64) {
        self.registers[register as usize] = bits;
    }

    /// The step that comes next in each function that is running, from the outermost.
    pub fn place(&self) -> impl Iterator<Item = usize> {
        self.returns.iter().copied().chain([self.next])
    }

    /// # Safety
    /// Every access and host call that the program makes must be valid.
    pub unsafe fn resume(&mut self, program: &Program, environment: &Environment) -> Stop {
        let (steps, registers) = (&program.steps[..], &mut self.registers[..]);
        let mut next = self.next;
        loop {
            let Instruction { action, to, from } = &steps[next];
            next += 1;
            let (a, b) = (registers[from[0] as usize], registers[from[1] as usize]);
            let c = |registers: &[u64]| registers[from[2] as usize];
            let result = match *action {
                Action::Copy => a,
                // The commonest operations name their types, so that `eval` shrinks to one line.
                Action::Add32 => eval::binary(BinaryOp::Add, Type::I32, a, b),
                Action::Add64 => eval::binary(BinaryOp::Add, Type::I64, a, b),
                Action::Binary32(op) => eval::binary(op, Type::I32, a, b),
                Action::Binary64(op) => eval::binary(op, Type::I64, a, b),
                Action::BinaryFloat(op) => eval::binary(op, Type::F32, a, b),
                Action::Binary(op, ty) => eval::binary(op, ty, a, b),
                Action::Unary(op, ty) => eval::unary(op, ty, a),
                Action::Compare(op, ty) => eval::compare(op, ty, a, b).into(),
                Action::Cast(op, from, to) => eval::cast(op, from, to, a),
                Action::Fma(ty) => fused(Op::Fma, ty, [a, b, c(registers)]),
                Action::Mad(ty) => fused(Op::Mad, ty, [a, b, c(registers)]),
                Action::Select => [c(registers), b][usize::from(a != 0)],
                Action::Query(query, dim) => environment.query(query, dim.into(), self.id),
                Action::Load(_) if b == 0 => 0,
                // SAFETY: the caller vouches for this access.
                Action::Load(bytes) => unsafe { memory::load(a, bytes) },
                Action::Store(bytes) => {
                    if b != 0 {
                        // SAFETY: the caller vouches for this access.
                        unsafe { memory::store(a, bytes, c(registers)) };
                    }
                    continue;
                }
                // SAFETY: the caller vouches for this access.
                Action::Atomic(op, ty) => unsafe { memory::atomic(op, ty, a, [b, c(registers)]) },
                Action::Fence => {
                    fence(Ordering::SeqCst);
                    continue;
                }
                // SAFETY: the caller vouches for the cells.
                Action::Printf => unsafe { printf(environment.launch, a, b, c(registers)) },
                Action::CallHost => {
                    let list = &program.lists[from[2] as usize..];
                    // SAFETY: the caller vouches for this call.
                    unsafe { call_host(a, std::array::from_fn(|i| registers[list[i] as usize])) }
                }
                Action::JumpUnless => {
                    if a == 0 {
                        next = *to as usize;
                    }
                    continue;
                }
                Action::Call => {
                    self.returns.push(std::mem::replace(&mut next, *to as usize));
                    continue;
                }
                Action::Return => {
                    let Some(caller) = self.returns.pop() else { return Stop::Return };
                    next = caller;
                    continue;
                }
                Action::Barrier => {
                    self.next = next;
                    return Stop::Barrier;
                }
                Action::SubGroup(_) | Action::TripEnd => {
                    self.next = next;
                    return Stop::SubGroup;
                }
            };
            registers[*to as usize] = result;
        }
    }
}

fn fused(op: Op, ty: Type, args: [u64; 3]) -> u64 {
    eval::lane(op, ty, ty, &args).expect("it is lane-wise")
}

/// # Safety
/// `count` cells must be readable.
unsafe fn printf(launch: &Launch, format: u64, cells: u64, count: u64) -> u64 {
    // SAFETY: passed on to the caller.
    let cells: Vec<u64> = (0..count).map(|i| unsafe { memory::load(cells + 8 * i, 8) }).collect();
    ((launch.printf)(format, &cells) as u32).into()
}

/// # Safety
/// `address` must be a C function of up to six integers that is safe to call with these.
unsafe fn call_host(address: u64, [a, b, c, d, e, f]: [u64; 6]) -> u64 {
    type Host = extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;
    // SAFETY: passed on to the caller. Under every supported convention, spare arguments do no harm.
    unsafe { std::mem::transmute::<usize, Host>(address as usize)(a, b, c, d, e, f) }
}
