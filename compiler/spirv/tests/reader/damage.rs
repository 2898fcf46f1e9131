//! Whatever is done to a module, the reader gives IR or an error.

use crate::{Instructions, read};

const MODULES: [&[u8]; 6] = [
    include_bytes!("../../../../tests/spirv/extensions.spv"),
    include_bytes!("../../../../tests/spirv/rare.spv"),
    include_bytes!("../../../../tests/spirv/api/special.spv"),
    include_bytes!("../../../../tests/spirv/command/shift.spv"),
    include_bytes!("../../../../tests/spirv/memory.O2.spv"),
    include_bytes!("../../../../tests/spirv/numbers.O2.spv"),
];

fn split(bytes: &[u8]) -> Instructions {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
    let (mut rest, mut all) = (&words[5..], Vec::new());
    while let [first, ..] = *rest {
        all.push([&[first & 0xffff], &rest[1..first as usize >> 16]].concat());
        rest = &rest[first as usize >> 16..];
    }
    all
}

/// `HEDDLE_TEST_SAMPLES=100` makes a hundred times as many changes.
#[test]
fn random_changes_give_errors_that_name_an_instruction() {
    let factor = std::env::var("HEDDLE_TEST_SAMPLES").map_or(1, |it| it.parse().unwrap());
    let (mut rng, modules) = (fastrand::Rng::with_seed(1), MODULES.map(split));
    modules.iter().for_each(|module| _ = read(module).unwrap());
    let mut errors = 0;
    for round in 0..1000 * factor {
        let mut module = modules[round % modules.len()].clone();
        for _ in 0..rng.usize(1..3) {
            let (at, other) = (rng.usize(..module.len()), rng.usize(..module.len()));
            let word = rng.usize(..module[at].len());
            match rng.u8(..8) {
                0 => drop(module.remove(at)),
                1 => module.swap(at, other),
                2 => module[at].truncate(word + 1),
                3 => module[at][0] = rng.u32(..410),
                4 => module[at][word] = rng.u32(..) >> rng.u8(..32),
                5 => module[at][word] = module[at][word].wrapping_add_signed(rng.i32(-3..4)),
                _ => module[at][word] = *rng.choice(&module[other]).unwrap(),
            }
        }
        if let Err(error) = read(&module) {
            assert!(error.contains("Op") || error.starts_with("instruction"), "{error}");
            errors += 1;
        }
    }
    assert!(errors > 300 * factor, "{errors}");
}

/// A kernel %4 with these declarations and this first block. %1 is `void` and %2 is `int`.
fn kernel(declarations: Instructions, body: Instructions) -> Result<(), String> {
    let start = module!(MemoryModel 2 2; EntryPoint 6 4 107; TypeVoid 1; TypeInt 2 32 0;);
    let header = module!(TypeFunction 3 1; Function 1 4 0 3; Label 5;);
    read(&[start, declarations, header, body, module!(Return; FunctionEnd;)].concat()).map(drop)
}

#[test]
fn errors_say_what_is_wrong() {
    let error = |declarations, body| kernel(declarations, body).unwrap_err();
    let want = "OpFAdd (instruction 10): it cannot take operands of (i32, i32)";
    assert_eq!(error(module!(TypeFloat 6 32; Constant 2 7 1;), module!(FAdd 6 8 7 7;)), want);
    let want = "OpIAdd (instruction 8): %9 is no value here";
    assert_eq!(error(vec![], module!(IAdd 2 8 9 9;)), want);
    let want = "OpEmitVertex (instruction 8): it has no result type, or is not supported";
    assert_eq!(error(vec![], module!(EmitVertex;)), want);
    assert_eq!(
        error(module!(TypeInt 6 0 0;), vec![]),
        "OpTypeInt (instruction 5): integers of 0 bits are not supported"
    );
    let recursion = error(vec![], module!(FunctionCall 1 8 4;));
    assert!(recursion.starts_with("OpFunction") && recursion.contains("recursion"), "{recursion}");
}

#[test]
fn limits_bound_what_a_small_module_can_ask_for() {
    let nested = |members: &dyn Fn(u32) -> Vec<u32>, count: u32| -> Instructions {
        let record = |id: u32| [vec![spirv::Op::TypeStruct as u32, id], members(id - 1)].concat();
        module!(TypeStruct 10;).into_iter().chain((11..11 + count).map(record)).collect()
    };
    let deep = kernel(nested(&|inner| vec![inner], 5000), vec![]).unwrap_err();
    assert!(deep.contains("it nests over 256 types"), "{deep}");
    let wide = kernel(nested(&|inner| vec![inner; 2], 100), module!(Undef 110 6;)).unwrap_err();
    assert!(wide.contains("a value has over 65535 parts"), "{wide}");
    let huge =
        module!(Constant 2 6 0x1000_0000; TypeArray 7 2 6; TypePointer 8 5 7; Variable 8 9 5;);
    assert!(kernel(huge, vec![]).unwrap_err().contains("its size is over"));
}
