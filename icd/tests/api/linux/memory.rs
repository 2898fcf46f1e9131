//! What the driver takes of the process's memory and mappings.

use crate::client::*;

/// In bytes.
fn memory_status(key: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.trim().strip_suffix(" kB").unwrap().parse::<usize>().unwrap() << 10
}

#[test]
fn a_failed_allocation_is_an_error_code() {
    isolated(&[], || {
        let client = Client::new();
        client.check_still_works();
        let cap = (memory_status("VmSize:") + (256 << 20)) as u64;
        unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: cap, rlim_max: cap }) };
        assert_eq!(client.empty(0, 400 << 20), Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        assert!(cl!(clSVMAlloc(client.context, 0, 400 << 20, 0)).is_null());
        client.check_still_works();
    });
}

#[test]
fn released_programs_give_their_memory_back() {
    isolated(&[], || {
        let client = Client::new();
        let cycle = |amount: i32| {
            let kernel = client.kernel(&format!("a[i] += {amount};"));
            assert_eq!(client.run(kernel, &[1; 32]), [1 + amount; 32]);
            let maps = (amount == 0).then(|| std::fs::read_to_string("/proc/self/maps").unwrap());
            assert!(maps.is_none_or(|maps| !maps.contains(" rwx")));
            ok!(clReleaseKernel(kernel));
        };
        (0..50).for_each(cycle);
        let before = memory_status("VmRSS:");
        (50..650).for_each(cycle);
        assert!(memory_status("VmRSS:") < before + (2 << 20));
    });
}

#[test]
fn many_buffers_leave_the_process_its_mappings() {
    isolated(&[], || {
        let client = Client::new();
        for (count, size) in [(5000, 1 << 20), (35_000, 128 << 10)] {
            (0..count).for_each(|_| _ = client.empty(0, size).unwrap());
        }
        assert!(std::fs::read_to_string("/proc/self/maps").unwrap().lines().count() < 15_000);
        client.check_still_works();
    });
}

#[test]
fn filled_buffers_take_little_more_than_their_size() {
    isolated(&[], || {
        let client = Client::new();
        client.check_still_works();
        for kibibytes in [1024, 128, 1280, 2624, 3072, 4096] {
            let (values, count) = (vec![1; kibibytes << 8], (32 << 10) / kibibytes);
            let before = memory_status("VmRSS:");
            (0..count).for_each(|_| _ = client.buffer(&values));
            let ratio =
                (memory_status("VmRSS:") - before) as f64 / (count * kibibytes * 1024) as f64;
            assert!(ratio < 1.25, "{kibibytes} KiB: {ratio}");
        }
    });
}

#[test]
fn kernels_run_where_writable_memory_may_not_become_code() {
    for backend in ["", "cranelift"] {
        isolated(&[("HEDDLE_BACKEND", backend)], || {
            refuse_to_make_memory_executable();
            let client = Client::new();
            let source = "__attribute__((noinline)) int twice(int x) { return 2 * x; }
                kernel void k(global int *a) { a[0] = twice(a[0]); }";
            assert_eq!(client.run(kernel_of(client.program(source, "")), &[21]), [42]);
            assert!(std::fs::read_to_string("/proc/self/maps").unwrap().contains("heddle-code"));
        });
    }
}

/// For this thread, with the filter that systemd uses, which needs no recent Linux.
fn refuse_to_make_memory_executable() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    const NUMBER: u32 = 0;
    const THIRD_ARGUMENT: u32 = 32;
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, NUMBER, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, THIRD_ARGUMENT, 0),
        step(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) }, 0);
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter) }, 0);
}

/// Anything may be mapped between the code for whole groups and that for the smaller last one.
#[test]
fn a_launch_owns_nothing_between_its_pieces_of_code() {
    use heddle_runtime::compiler::ir::abi::NdRange;
    use heddle_runtime::compiler::{Annotations, front};
    use heddle_runtime::{Argument, Buffer, Launch, Program, Settings};
    isolated(&[], || {
        let bytes = b"kernel void k(global int *a) {
            a[get_global_id(0)] = get_local_size(0);
            barrier(CLK_GLOBAL_MEM_FENCE);
            a[get_global_id(0)] += get_local_id(0);
        }";
        let source = front::Source { name: "k.cl", bytes };
        let program = Program::build(source.into(), "-cl-std=CL3.0", Annotations::Drop);
        let kernel = program.unwrap().kernel("k").unwrap();
        let range = NdRange { dims: 1, offset: [0; 3], global: [19, 1, 1], local: [16, 1, 1] };
        let buffer = Argument::Buffer(Buffer::new(76).unwrap());
        let launch = Launch::new(&kernel, range, &[buffer], &Settings::default()).unwrap();
        launch.start();
        let mut pieces = 0;
        for line in std::fs::read_to_string("/proc/self/maps").unwrap().lines() {
            // Generated code has no file.
            let [span, "r-xp", _, _, "0"] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                continue;
            };
            let bounds: Vec<_> =
                span.split('-').flat_map(|it| usize::from_str_radix(it, 16)).collect();
            let starts =
                |&at: &usize| launch.owns_instruction(at) && !launch.owns_instruction(at - 1);
            pieces += (bounds[0]..bounds[1]).filter(starts).count();
        }
        assert_eq!(pieces, 2);
    });
}
