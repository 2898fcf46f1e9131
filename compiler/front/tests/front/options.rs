use heddle_front::{MacroOption, OptionError, Options, Version};

#[test]
fn values_come_attached_apart_or_in_quotes() {
    let text = r#"-D A -DB=f(1,2);+ -D XM2S(x)=#x -D "C=1 + 2" -DD=\"a\ b\" -DE=' ' -DF='"' -U A"#;
    let defined = ["A", "B=f(1,2);+", "XM2S(x)=#x", "C=1 + 2", "D=\"a b\"", "E=' '", "F='\"'"];
    let mut expected = defined.map(|text| MacroOption::Define(text.into())).to_vec();
    expected.push(MacroOption::Undefine("A".into()));
    assert_eq!(Options::parse(text).unwrap().macros, expected);

    let folders = Options::parse("-Ia\t-I b\n-I \"c é\" -I'd e' -I it's").unwrap().include_dirs;
    assert_eq!(folders, ["a", "b", "c é", "d e", "it's"].map(std::path::PathBuf::from));
}

#[test]
fn options_imply_others() {
    let options = Options::parse("-cl-fast-relaxed-math -cl-std=CL3.0").unwrap();
    assert!(
        options.unsafe_math
            && options.finite_math_only
            && options.mad_enable
            && options.no_signed_zeros
    );
    assert_eq!(options.version, Version::V3_0);
    assert_eq!(Options::parse(" ").unwrap().version, Version::V1_2);
}

#[test]
fn wrong_options_are_refused() {
    use OptionError::*;
    assert_eq!(Options::parse("-O9"), Err(Unknown("-O9".into())));
    assert_eq!(Options::parse("-Wl,-s"), Err(Unknown("-Wl,-s".into())));
    assert_eq!(Options::parse("é"), Err(Unknown("é".into())));
    assert_eq!(Options::parse("-D"), Err(MissingValue("-D".into())));
    assert_eq!(Options::parse("-cl-std=CL9"), Err(UnknownVersion("-cl-std=CL9".into())));
    assert_eq!(Options::parse("-I \"a"), Err(OpenQuote));
    assert_eq!(Options::parse("-create-library"), Err(LinkOnly("-create-library".into())));
    assert_eq!(Options::parse_link("-DA"), Err(CompileOnly("-DA".into())));
    assert_eq!(Options::parse_link("-enable-link-options"), Err(LinkOptionsWithoutLibrary));
    assert!(Options::parse_link("-create-library -enable-link-options").unwrap().create_library);
}
