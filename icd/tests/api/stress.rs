//! Eight threads build random graphs of commands over shared queues.
//!
//! Each *chain* is a buffer whose commands wait for each other by their events, on whichever
//! queues, and do not commute. A model on the host says what it must hold.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use fastrand::Rng;

use crate::client::*;

const THREADS: u64 = 8;
const COMMANDS: usize = 100_000;
const SIZES: [usize; 4] = [1, 7, 64, 300];
const STEP: &str = "kernel void k(global uint *a, uint n) {
    size_t i = get_global_id(0);
    a[i] = a[i] * 33 + n + i;
}";

static CALLBACKS_DUE: AtomicUsize = AtomicUsize::new(0);
static BUFFERS_ALIVE: AtomicUsize = AtomicUsize::new(0);

struct Chain {
    buffer: Handle,
    model: Vec<i32>,
    last: Option<Handle>,
}

unsafe impl Send for Chain {}

impl Chain {
    fn new(client: &Client, size: usize) -> Self {
        unsafe extern "C" fn gone(_: Handle, _: Handle) {
            BUFFERS_ALIVE.fetch_sub(1, SeqCst);
        }
        let model = vec![0; size];
        let buffer = client.buffer(&model);
        BUFFERS_ALIVE.fetch_add(1, SeqCst);
        ok!(clSetMemObjectDestructorCallback(buffer, Some(gone as _), null_mut()));
        Self { buffer, model, last: None }
    }

    fn extend(&mut self, client: &Client, kernel: Handle, rng: &mut Rng, gate: Option<Handle>) {
        let after: Vec<Handle> = self.last.into_iter().chain(gate).collect();
        let (queue, count, waits) = (client.queue, after.len() as u32, list(&after));
        let (buffer, bytes, number) = (self.buffer, 4 * self.model.len(), rng.i32(..));
        let mut event = null_mut();
        let out = &raw mut event;
        match rng.u32(..100) {
            0 => {
                ok!(clEnqueueFillBuffer(
                    queue,
                    buffer,
                    input(&number),
                    4,
                    0,
                    bytes,
                    count,
                    waits,
                    out
                ));
                self.model.fill(number);
            }
            1..8 => ok!(clEnqueueMarkerWithWaitList(queue, count, waits, out)),
            8..12 => ok!(clEnqueueBarrierWithWaitList(queue, count, waits, out)),
            12..20 => {
                let copy = Self::new(client, self.model.len()).buffer;
                ok!(clEnqueueCopyBuffer(queue, buffer, copy, 0, 0, bytes, count, waits, out));
                ok!(clReleaseMemObject(std::mem::replace(&mut self.buffer, copy)));
            }
            _ => {
                set_arg(kernel, 1, &number);
                event = client.launch(kernel, buffer, self.model.len(), &after);
                for (value, index) in self.model.iter_mut().zip(0..) {
                    *value = value.wrapping_mul(33).wrapping_add(number).wrapping_add(index);
                }
            }
        }
        self.last.replace(event).into_iter().for_each(|old| ok!(clReleaseEvent(old)));
    }

    fn check(&self, client: &Client) {
        let mut values = vec![0; self.model.len()];
        let (after, bytes, to) = (self.last.as_slice(), 4 * values.len(), output(&mut values[..]));
        let (count, waits) = (after.len() as u32, list(after));
        ok!(clEnqueueReadBuffer(
            client.queue,
            self.buffer,
            1,
            0,
            bytes,
            to,
            count,
            waits,
            null_mut()
        ));
        assert_eq!(values, self.model);
    }
}

fn open(gate: Handle) {
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clReleaseEvent(gate));
}

fn work(seed: u64, queues: &[Client], chains: &[Mutex<Chain>]) {
    let mut rng = Rng::with_seed(seed);
    let kernel = kernel_of(queues[0].program(STEP, ""));
    for _ in 0..COMMANDS / THREADS as usize {
        let own = (rng.u32(..50) == 0).then(|| queues[0].with_queue(rng.u64(..4)));
        let client = own.as_ref().unwrap_or(&queues[rng.usize(..queues.len())]);
        let mut chain = chains[rng.usize(..chains.len())].lock().unwrap();
        let (gate, earlier) = ((rng.u32(..10) == 0).then(|| client.gate()), chain.last);
        earlier.into_iter().for_each(|event| ok!(clRetainEvent(event)));
        chain.extend(client, kernel, &mut rng, gate);
        let event = chain.last.unwrap();
        match (gate, earlier) {
            (Some(gate), Some(earlier)) if rng.bool() => on_status(earlier, 0, move |_| open(gate)),
            _ => gate.into_iter().for_each(open),
        }
        earlier.into_iter().for_each(|event| ok!(clReleaseEvent(event)));
        match rng.u32(..100) {
            0..2 => chain.check(client),
            2..4 => assert_eq!(wait(event), CL_SUCCESS),
            4 => ok!(clFinish(client.queue)),
            5..8 => ok!(clFlush(client.queue)),
            8..12 => assert!(status(event) >= CL_COMPLETE),
            12..22 => {
                CALLBACKS_DUE.fetch_add(1, SeqCst);
                let wanted = rng.i32(CL_COMPLETE..=CL_SUBMITTED);
                on_status(event, wanted, move |given| {
                    assert!(given == wanted && status(event) <= wanted);
                    CALLBACKS_DUE.fetch_sub(1, SeqCst);
                });
            }
            _ => {}
        }
        own.into_iter().for_each(|client| ok!(clReleaseCommandQueue(client.queue)));
    }
}

#[test]
fn random_graphs_give_right_results() {
    for (threads, seed) in [("1", "100"), ("2", "200"), ("6", "300")] {
        isolated(&[("HEDDLE_THREADS", threads), ("SEED", seed)], || {
            let seed: u64 = std::env::var("SEED").unwrap().parse().unwrap();
            let client = Client::new();
            let queues = [0, 0, 1, 1, 2, 3].map(|flags| client.with_queue(flags));
            let sizes = SIZES.into_iter().cycle().take(24);
            let chains: Vec<_> = sizes.map(|size| Mutex::new(Chain::new(&client, size))).collect();
            std::thread::scope(|scope| {
                let (queues, chains) = (&queues, &chains);
                (0..THREADS).for_each(|n| _ = scope.spawn(move || work(seed + n, queues, chains)));
            });
            for chain in chains.into_iter().map(|chain| chain.into_inner().unwrap()) {
                chain.check(&client);
                ok!(clReleaseMemObject(chain.buffer));
            }
            eventually(|| CALLBACKS_DUE.load(SeqCst) + BUFFERS_ALIVE.load(SeqCst) == 0);
        });
    }
}
