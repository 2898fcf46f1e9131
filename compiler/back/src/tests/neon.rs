//! Pins NEON's own instructions. On aarch64, the other tests check what they compute.

use heddle_ir::text;
use heddle_target::{Convention, Core, InstructionSet, Target};

use super::{code_for, listing, programs};

const NEON: Target = Target::new(InstructionSet::Neon, Core::Neoverse);

/// What makes `%r` of two vectors `%a` and `%b` of this type, apart from loads and stores.
fn mnemonics(ty: &str, body: &str) -> String {
    let result = body.rsplit_once("%r = ").unwrap().1.split(' ').nth(1).unwrap();
    let source = format!(
        "func @f(%p: ptr.global, %q: ptr.global) {{
          %a = load {ty} %p
          %b = load {ty} %q
          {body}
          store {result} %p, %r
          return
        }}"
    );
    let module = text::parse(&source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    let text = listing(&code_for(NEON, Convention::Standard, module));
    let words = text.lines().filter_map(|line| line.split_whitespace().nth(1));
    let is_work = |word: &&str| !["ldr", "ldur", "str", "stur", "ldp", "stp", "mov"].contains(word);
    words.take_while(|&word| word != "ret").filter(is_work).collect::<Vec<_>>().join(" ")
}

#[test]
fn shuffles_avoid_lookups_in_two_registers() {
    for (pattern, expected) in [
        ("0,4,1,5", "zip1"),
        ("4,0,5,1", "zip1"),
        ("0,2,4,6", "uzp1"),
        ("1,5,3,7", "trn2"),
        ("0,0,2,2", "trn1"),
        ("3,4,5,6", "ext"),
        ("1,2,3,0", "ext"),
        ("1,0,3,2", "rev64"),
        ("0,5,2,7", "movi bsl"),
        ("3,2,1,0", "tbl"),
    ] {
        let body = format!("%r = shuffle[{pattern}] i32x4 %a, %b");
        assert_eq!(mnemonics("i32x4", &body), expected, "{pattern}");
    }
}

#[test]
fn arithmetic_has_its_own_instructions() {
    for (ty, body, expected) in [
        ("f32x4", "%r = mad f32x4 %a, %b, %a", "fmla"),
        ("i32x4", "%r = umulhi i32x4 %a, %b", "umull umull2 uzp2"),
        ("i32x4", "%r = utof f32x4 %a", "ucvtf"),
        ("i32x4", "%c = ult i32x4 %a, %b\n%r = select i32x4 %c, %a, %b", "cmhi bsl"),
        (
            "i32x4",
            "%c = eq i32x4 %a, %b\n%t = any i1x4 %c\n%r = zext i32 %t",
            "cmeq umaxp cmp cset uxtb",
        ),
        ("i8x16", "%r = mul i8x16 %a, %b", "mul"),
        ("i8x16", "%r = ashr i8x16 %a, 3", "sshr"),
        ("i8x16", "%c = slt i8x16 %a, %b\n%r = select i8x16 %c, %b, %a", "cmgt bsl"),
        ("i16x16", "%s = add i16x16 %a, %b\n%r = trunc i8x16 %s", "add add uzp1"),
        ("i8x16", "%s = add i8x16 %a, %b\n%r = zext i16x16 %s", "add ushll ushll2"),
    ] {
        assert_eq!(mnemonics(ty, body), expected, "{body}");
    }
}

#[test]
fn random_functions_compile() {
    for seed in 0..20 {
        let module = programs::module(seed, &[1, NEON.register_lanes(), 8]);
        assert!(listing(&code_for(NEON, Convention::Standard, module)).contains(".4s"));
    }
}
