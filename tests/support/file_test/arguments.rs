//! The arguments of one `// RUN:` line, and the memory behind them.

use std::collections::BTreeMap;
use std::ops::Range;

use heddle_compiler::ir::{ImageKind, Param, ParamKind, Space};
use heddle_kernels::host::job::{Arg, Buffer, BufferId, Data, Job, Kind, Place};
use heddle_kernels::host::{Result, Rng};

use super::{data, images};
use crate::Number;

const DEFAULT_ELEMENTS: usize = 4096;
const DEFAULT_LOCAL_BYTES: usize = 4096;

/// A buffer that must come out as it does from the reference.
pub struct Compared {
    pub name: String,
    pub id: BufferId,
    pub number: Number,
}

pub struct Arguments<'a> {
    job: &'a mut Job,
    /// The file's `// MEMORY:` lines.
    memories: &'a [&'a str],
    /// What `@` can name: the earlier parameters, and the allocations that have been made.
    named: BTreeMap<String, Arg>,
    pub compared: Vec<Compared>,
}

/// The number and the bytes of an element. A struct is taken as `int`s.
fn element(type_name: &str) -> (Number, usize) {
    let (number, components) = Number::parse_type(type_name).unwrap_or((Number::Signed(4), 1));
    (number, components.next_power_of_two() * number.bytes())
}

/// Splits `[ELEMENTS]DATA`.
fn split_count(text: &str) -> Result<(usize, &str)> {
    match text.strip_prefix('[').and_then(|it| it.split_once(']')) {
        Some((elements, values)) => Ok((elements.parse()?, values)),
        None => Ok((DEFAULT_ELEMENTS, text)),
    }
}

/// Reads `START+BYTES`.
fn window(text: &str, size: usize) -> Result<Range<usize>> {
    let (start, bytes) = text.split_once('+').ok_or("a window is START+BYTES")?;
    let (start, bytes): (usize, usize) = (start.parse()?, bytes.parse()?);
    if start + bytes > size {
        return Err(format!("the window `{text}` ends past its allocation").into());
    }
    Ok(start..start + bytes)
}

impl<'a> Arguments<'a> {
    pub fn new(job: &'a mut Job, memories: &'a [&'a str]) -> Self {
        Self { job, memories, named: BTreeMap::new(), compared: Vec::new() }
    }

    pub fn make(&mut self, param: &Param, text: Option<&str>) -> Result<Arg> {
        let (number, element_bytes) = element(param.type_name.trim_end_matches('*').trim_end());
        let (name, values) = (&*param.name, text.unwrap_or_default());
        let arg = match param.kind {
            _ if let Some(target) = values.strip_prefix('@') => self.reference(target)?,
            ParamKind::Pointer(Space::Local) => {
                Arg::Local(text.map_or(Ok(DEFAULT_LOCAL_BYTES), str::parse)?)
            }
            ParamKind::Pointer(_) => {
                let (elements, values) = split_count(values)?;
                let initial = self.fill(name, number, elements * element_bytes, values)?;
                self.add(name, number, Buffer::new(Kind::Plain, initial, true)).into()
            }
            ParamKind::Scalar { size } => {
                let text = text.ok_or(format!("`{name}` needs a value"))?;
                let known = number.bytes() == size as usize;
                let number = if known { number } else { Number::Signed(size as usize) };
                self.value(name, number, size as usize, text)?
            }
            ParamKind::Aggregate { size, .. } => self.value(name, number, size as usize, values)?,
            ParamKind::Image(kind, _) => self.image(name, kind, values)?.into(),
            ParamKind::Sampler => Arg::Sampler(images::sampling(values)?),
        };
        self.named.insert(name.to_owned(), arg.clone());
        Ok(arg)
    }

    /// The name is the seed.
    fn fill(&mut self, name: &str, number: Number, bytes: usize, text: &str) -> Result<Data> {
        data::fill(number, bytes, text, &mut Rng::named(name), &mut |target| match self
            .reference(target)?
        {
            Arg::Pointer(place) => Ok(place),
            _ => Err(format!("`{target}` has no address: it is not `svm` or `host`").into()),
        })
    }

    fn value(&mut self, name: &str, number: Number, bytes: usize, text: &str) -> Result<Arg> {
        let data = self.fill(name, number, bytes, text)?;
        Ok(if data.addresses.is_empty() { Arg::Bytes(data.bytes) } else { Arg::Data(data) })
    }

    fn add(&mut self, name: &str, number: Number, buffer: Buffer) -> BufferId {
        // Addresses differ from one context to the next.
        let is_compared = buffer.initial.addresses.is_empty();
        let id = self.job.push(buffer);
        if is_compared {
            self.compared.push(Compared { name: name.to_owned(), id, number });
        }
        id
    }

    /// Reads `NAME`, `NAME+OFFSET` or `NAME+OFFSET:BYTES`.
    fn reference(&mut self, text: &str) -> Result<Arg> {
        let Some((name, part)) = text.split_once('+') else { return self.find(text) };
        let (offset, bytes): (usize, Option<usize>) = match part.split_once(':') {
            Some((offset, bytes)) => (offset.parse()?, Some(bytes.parse()?)),
            None => (part.parse()?, None),
        };
        let place = match self.find(name)? {
            Arg::Buffer(buffer) => Place { buffer, offset },
            Arg::Pointer(start) => Place { offset: start.offset + offset, ..start },
            _ => return Err(format!("`{name}` is no memory").into()),
        };
        let whole = &self.job.buffers[place.buffer.0];
        if place.offset + bytes.unwrap_or(0) > whole.size {
            return Err(format!("`{text}` ends past its allocation").into());
        }
        match bytes {
            Some(bytes) => Ok(self.job.push(Buffer::view(Kind::Part(place), bytes)).into()),
            None if whole.is_shared() => Ok(Arg::Pointer(place)),
            None => Err(format!("a part of a buffer needs its size: `{text}:BYTES`").into()),
        }
    }

    /// An earlier argument, or an allocation, which is made when the launch first names it.
    fn find(&mut self, name: &str) -> Result<Arg> {
        if let Some(arg) = self.named.get(name) {
            return Ok(arg.clone());
        }
        let line = self.memories.iter().find(|line| line.split(' ').next() == Some(name));
        let line = line.ok_or(format!("`{name}` is no earlier parameter and no `MEMORY`"))?;
        let arg = self.allocate(line).map_err(|error| format!("in `MEMORY: {line}`: {error}"))?;
        self.named.insert(name.to_owned(), arg.clone());
        Ok(arg)
    }

    /// Reads `NAME KIND TYPE[ELEMENTS]DATA WINDOW...`.
    fn allocate(&mut self, line: &str) -> Result<Arg> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let [name, kind, contents, windows @ ..] = &words[..] else {
            return Err("it needs a name, a kind and TYPE[ELEMENTS]".into());
        };
        let kind = match *kind {
            "buffer" => Kind::Plain,
            "svm" => Kind::Svm,
            "host" => Kind::Host,
            _ => return Err(format!("`{kind}` is not `buffer`, `svm` or `host`").into()),
        };
        let bracket = contents.find('[').ok_or("it needs TYPE[ELEMENTS]")?;
        let (number, element_bytes) = element(&contents[..bracket]);
        let (elements, values) = split_count(&contents[bracket..])?;
        if values.contains('&') {
            return Err("only arguments hold addresses".into());
        }
        let size = elements * element_bytes;
        let mut windows: Vec<Range<usize>> =
            windows.iter().map(|text| window(text, size)).collect::<Result<_>>()?;
        if windows.is_empty() {
            windows.push(0..size);
        }
        let initial = self.fill(name, number, windows.iter().map(Range::len).sum(), values)?;
        let id = self.add(name, number, Buffer { kind, size, windows, initial, written: true });
        Ok(match kind {
            Kind::Plain => Arg::Buffer(id),
            _ => Arg::Pointer(Place { buffer: id, offset: 0 }),
        })
    }

    /// Reads `SHAPE` or `SHAPE@BUFFER`.
    fn image(&mut self, name: &str, kind: ImageKind, text: &str) -> Result<BufferId> {
        let (text, over) = text.split_once('@').map_or((text, None), |it| (it.0, Some(it.1)));
        let (shape, number) = images::shape(kind, text)?;
        let pixels = match over {
            Some(target) => match self.reference(target)? {
                Arg::Buffer(id) => id,
                _ => return Err(format!("`{target}` is no buffer").into()),
            },
            None => {
                let values = if number.is_float() { "" } else { "bits" };
                let initial = self.fill(name, number, shape.bytes(), values)?;
                if kind != ImageKind::Image1dBuffer {
                    let image = Buffer::new(Kind::Image(shape), initial, true);
                    return Ok(self.add(name, number, image));
                }
                self.add(name, number, Buffer::new(Kind::Plain, initial, true))
            }
        };
        Ok(self.job.push(Buffer::view(Kind::ImageOver(shape, pixels), shape.bytes())))
    }
}
