//! Kernels with expected values, in the buffer and scalar subset of piglit's program-test format.

use std::collections::BTreeMap;
use std::path::Path;

use heddle_kernels::host::Result;
use heddle_kernels::host::cl::NdRange;
use heddle_kernels::host::job::{Arg, BufferId, Job, Launch};
use heddle_test_support::file_test::directives;
use heddle_test_support::{Config, Number};

pub fn run(path: &Path, config: Config) -> Result<()> {
    let source = std::fs::read_to_string(path)?;
    match directives(&source, "PRINTS:").next() {
        Some(_) => crate::check_prints(path, &source, config),
        None => check(&source, config),
    }
}

pub fn check(source: &str, config: Config) -> Result<()> {
    Case::parse(source)?.check(config)
}

pub struct Case {
    /// One launch for each `[test]`.
    pub job: Job,
    expected: Vec<(String, BufferId, Data)>,
}

type Section<'a> = Vec<(&'a str, &'a str)>;

impl Case {
    pub fn check(&self, config: Config) -> Result<()> {
        let outputs = self.job.run(&config.context()?)?;
        for (name, id, want) in &self.expected {
            let compared = want.number.compare(outputs.bytes(*id), &want.bytes, 0.0);
            compared.map_err(|difference| format!("{name} {difference}"))?;
        }
        Ok(())
    }

    pub fn parse(source: &str) -> Result<Self> {
        let header = source.strip_prefix("/*!").and_then(|rest| rest.split_once("!*/"));
        let header = header.ok_or("there is no /*! ... !*/ header")?.0.replace("\\\n", " ");
        let mut sections: Vec<Section> = Vec::new();
        for line in header.lines().map(|line| line.split('#').next().unwrap().trim()) {
            match (line, line.split_once(':'), sections.last_mut()) {
                ("", ..) => {}
                ("[config]", _, None) | ("[test]", _, Some(_)) => sections.push(Vec::new()),
                (_, Some((key, value)), Some(section)) => section.push((key.trim(), value.trim())),
                _ => return Err(format!("cannot read `{line}`").into()),
            }
        }
        let (config, tests) = sections.split_first().ok_or("there is no [config]")?;
        let mut case = Self { job: Job::new(source), expected: Vec::new() };
        for test in tests {
            case.add_test(&[&config[..], test].concat())?;
        }
        if case.expected.is_empty() { Err("it expects nothing".into()) } else { Ok(case) }
    }

    fn add_test(&mut self, keys: &Section) -> Result<()> {
        let (mut name, mut kernel, mut dims) = ("", "", 1);
        let mut range = NdRange::default();
        let mut args = BTreeMap::new();
        let sizes = |text: &str| -> Result<Vec<usize>> {
            text.split_whitespace().map(|size| Ok(size.parse()?)).collect()
        };
        for &(key, value) in keys {
            match key {
                "name" => name = value,
                "kernel_name" => kernel = value,
                "build_options" => self.job.options = value.to_owned(),
                "clc_version_min" => {}
                "dimensions" => dims = value.parse()?,
                "global_size" => range.global = sizes(value)?,
                "local_size" => range.local = sizes(value)?,
                "global_offset" => range.offset = sizes(value)?,
                "arg_in" => {
                    let (index, data) = Data::parse(value)?;
                    args.insert(index, data.into_arg(&mut self.job));
                }
                "arg_out" => {
                    let (index, data) = Data::parse(value)?;
                    let fresh = || self.job.output::<u8>(data.bytes.len()).into();
                    let Arg::Buffer(id) = *args.entry(index).or_insert_with(fresh) else {
                        return Err(format!("argument {index} is no buffer").into());
                    };
                    self.expected.push((format!("{name}: argument {index}"), id, data));
                }
                _ => return Err(format!("`{key}` is not supported").into()),
            }
        }
        for sizes in [&mut range.global, &mut range.local, &mut range.offset] {
            sizes.truncate(dims);
        }
        let args = args.into_values().collect();
        self.job.launches.push(Launch { kernel: kernel.to_owned(), range, args });
        Ok(())
    }
}

struct Data {
    is_buffer: bool,
    number: Number,
    bytes: Vec<u8>,
}

impl Data {
    /// `INDEX [buffer] TYPE[[LENGTH]] [repeat] VALUES`.
    fn parse(text: &str) -> Result<(usize, Self)> {
        let mut words = text.split_whitespace().peekable();
        let index = words.next().ok_or("an argument has no index")?.parse()?;
        let is_buffer = words.next_if_eq(&"buffer").is_some();
        let ty = words.next().ok_or("an argument has no type")?.trim_end_matches(']');
        let (ty, len) = ty.split_once('[').unwrap_or((ty, "1"));
        let (number, components) = Number::parse_type(ty).ok_or(format!("`{ty}` is no type"))?;
        let count = len.parse::<usize>()? * components;
        let repeat = words.next_if_eq(&"repeat").is_some();
        let values: Vec<&str> = words.collect();
        if values.is_empty() || (!repeat && values.len() != count) {
            return Err(format!("argument {index} has {} of {count} values", values.len()).into());
        }
        let mut bytes = Vec::new();
        for (position, value) in values.iter().cycle().take(count).enumerate() {
            number.push_text(value, &mut bytes)?;
            if components == 3 && position % 3 == 2 {
                number.push_int(0, &mut bytes);
            }
        }
        Ok((index, Self { is_buffer, number, bytes }))
    }

    fn into_arg(self, job: &mut Job) -> Arg {
        if self.is_buffer { job.in_out(&self.bytes).into() } else { Arg::Bytes(self.bytes) }
    }
}
