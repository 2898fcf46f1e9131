//! What the benchmark kernels become on aarch64.

use super::*;

/// The instructions between each branch back and its target, of the loops that hold no other.
fn innermost_loops(assembly: &str) -> Vec<Vec<&str>> {
    let instructions: Vec<&str> =
        assembly.lines().filter_map(|line| Some(line.trim_start().split_once("  ")?.1)).collect();
    let (mut loops, mut last_end) = (Vec::new(), 0);
    for (end, instruction) in instructions.iter().enumerate() {
        let Some((_, distance)) = instruction.split_once("$-0x") else { continue };
        let bytes = usize::from_str_radix(distance.split(' ').next().unwrap(), 16).unwrap();
        if let Some(start) = end.checked_sub(bytes / 4).filter(|&start| start > last_end) {
            loops.push(instructions[start..=end].to_vec());
            last_end = end;
        }
    }
    loops
}

#[test]
fn hot_loops_hold_vector_arithmetic_and_no_calls() {
    for (arguments, arithmetic, least) in [
        ("classic/black_scholes.cl", "fmla v", 20),
        ("classic/mandelbrot.cl --arg width=1024", "fmla v", 3),
        ("classic/nbody.cl", "fmla v", 6),
        ("general/sgemm_tiled.cl --local 16,16", "fmla v", 16),
        ("general/sha256.cl", "eor v", 8),
        ("imaging/median.cl", "umin v", 10),
    ] {
        let mut build = Sandbox::new().heddle(&format!("build --emit asm kernels/{arguments}"));
        let assembly = stdout(build.current_dir(env!("CARGO_MANIFEST_DIR")));
        let count = |body: &[&str], start| body.iter().filter(|it| it.starts_with(start)).count();
        let loops = innermost_loops(&assembly);
        let hottest = loops.iter().max_by_key(|body| count(body, arithmetic)).unwrap();
        assert!(count(hottest, arithmetic) >= least, "{arguments}:\n{assembly}");
        assert_eq!(count(hottest, "bl ") + count(hottest, "blr "), 0, "{arguments}:\n{assembly}");
    }
}
