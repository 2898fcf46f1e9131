//! A test file: its module, and the directives in its comments.

use heddle_ir::{EntityRef, Module, Type, eval, text};

use crate::memory::Memory;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Test<'a> {
    text: &'a str,
    pub module: Module,
}

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Integer(i64),
    /// An integer that the compiler is told.
    Fact(i64),
    Float(f64),
    /// A variable's index, and an offset.
    Address(usize, i64),
}

impl Argument {
    pub fn bits(self, ty: Type, memory: &Memory) -> u64 {
        match self {
            Self::Integer(number) | Self::Fact(number) => number as u64 & ty.ones(),
            Self::Float(number) => eval::from_f64(ty, number),
            Self::Address(variable, offset) => {
                memory.addresses[variable].wrapping_add_signed(offset)
            }
        }
    }
}

impl<'a> Test<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let module = text::parse(text)?;
        for func in module.functions.values() {
            heddle_ir::verify::function(func)?;
        }
        Ok(Self { text, module })
    }

    /// The rest of each comment line that starts with `prefix`.
    pub fn directives(&self, prefix: &str) -> Vec<&'a str> {
        let comments = self.text.lines().filter_map(|line| line.strip_prefix("; "));
        comments.filter_map(|comment| comment.strip_prefix(prefix)).collect()
    }

    pub fn words(&self, prefix: &str) -> Vec<&'a str> {
        self.directives(prefix).into_iter().flat_map(str::split_whitespace).collect()
    }

    /// The sizes after a directive, as in `8x2`, with ones for the dimensions that are left out.
    pub fn sizes(&self, prefix: &str) -> Result<Option<[u64; 3]>> {
        let [word] = self.words(prefix)[..] else { return Ok(None) };
        let mut sizes = [1; 3];
        for (size, text) in sizes.iter_mut().zip(word.split('x')) {
            *size = text.parse()?;
        }
        Ok(Some(sizes))
    }

    /// Each pass with the number in its brackets, as in `unroll[4]`.
    pub fn passes(&self) -> Result<Vec<(&'a str, Option<u8>)>> {
        let mut passes = Vec::new();
        for word in self.words("PASSES:") {
            passes.push(match word.strip_suffix(']').and_then(|it| it.split_once('[')) {
                Some((name, number)) => (name, Some(number.parse()?)),
                None => (word, None),
            });
        }
        if passes.is_empty() { Err("there is no `; PASSES:` line".into()) } else { Ok(passes) }
    }

    /// Every combination of the values on each `RUN` line.
    pub fn runs(&self) -> Result<Vec<Vec<Argument>>> {
        let mut runs = Vec::new();
        for line in self.directives("RUN:") {
            let mut lists = vec![Vec::new()];
            for word in line.split_whitespace() {
                let mut longer = Vec::new();
                for item in word.split(',') {
                    for value in self.values(item)? {
                        longer.extend(lists.iter().map(|list| [&list[..], &[value]].concat()));
                    }
                }
                lists = longer;
            }
            runs.extend(lists);
        }
        if runs.is_empty() { Err("there is no `; RUN:` line".into()) } else { Ok(runs) }
    }

    fn values(&self, item: &str) -> Result<Vec<Argument>> {
        if let Some(address) = item.strip_prefix('@') {
            let (name, offset) =
                address.split_at(address.find(['+', '-']).unwrap_or(address.len()));
            let mut variables = self.module.globals.iter();
            let (id, _) = variables.find(|(_, it)| it.name == name).ok_or("no such variable")?;
            let offset = if offset.is_empty() { 0 } else { offset.parse()? };
            return Ok(vec![Argument::Address(id.index(), offset)]);
        }
        if let Some((start, rest)) = item.split_once("..") {
            let (end, step) = rest.split_once(':').unwrap_or((rest, "1"));
            let numbers = (start.parse()?..end.parse()?).step_by(step.parse()?);
            return Ok(numbers.map(Argument::Integer).collect());
        }
        Ok(vec![match (item.strip_prefix('='), item.parse()) {
            (Some(number), _) => Argument::Fact(number.parse()?),
            (None, Ok(number)) => Argument::Integer(number),
            (None, Err(_)) => Argument::Float(item.parse()?),
        }])
    }
}
