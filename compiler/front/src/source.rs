//! Source text and positions in it.
//!
//! Each inclusion of a file takes a range of one number line, so a place is one `u32`. The
//! lexer reads *clean* text, in which spliced lines are joined and trigraphs are replaced.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use crate::Place;
use crate::expansions::Origin;

/// Two are equal if they lie at one place, whichever macros they came through.
#[derive(Clone, Copy, Debug)]
pub struct Pos {
    /// On the number line. For a token from a macro's body, that is where the macro was used.
    pub at: u32,
    pub origin: Origin,
}

impl Pos {
    pub const NONE: Self = Self::new(u32::MAX);

    pub const fn new(at: u32) -> Self {
        Self { at, origin: Origin::TEXT }
    }

    pub fn is_from_macro(self) -> bool {
        self.origin != Origin::TEXT
    }
}

impl PartialEq for Pos {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl Eq for Pos {}

impl PartialOrd for Pos {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Pos {
    fn cmp(&self, other: &Self) -> Ordering {
        self.at.cmp(&other.at)
    }
}

impl Hash for Pos {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.at.hash(state);
    }
}

pub struct File {
    pub name: Arc<str>,
    original: Vec<u8>,
    /// `None` if it is the same as the original.
    clean: Option<Vec<u8>>,
    /// Offsets in the clean and the original text from which the two run alike again.
    cuts: Vec<(u32, u32)>,
    line_starts: OnceLock<Vec<u32>>,
}

impl File {
    pub fn new(name: &str, bytes: &[u8]) -> Arc<Self> {
        let mut original = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).to_vec();
        for at in memchr::memchr_iter(b'\r', bytes) {
            if bytes.get(at + 1) != Some(&b'\n') {
                let skipped = bytes.len() - original.len();
                original[at - skipped] = b'\n';
            }
        }
        let (mut clean, mut cuts, mut copied) = (Vec::new(), Vec::new(), 0);
        for at in memchr::memchr2_iter(b'\\', b'?', &original) {
            let Some((length, replacement)) = cut(&original[at..]) else { continue };
            clean.extend_from_slice(&original[copied..at]);
            clean.extend(replacement);
            copied = at + length;
            cuts.push((clean.len() as u32, copied as u32));
        }
        let clean = (copied > 0).then(|| {
            clean.extend_from_slice(&original[copied..]);
            clean
        });
        Arc::new(Self { name: name.into(), original, clean, cuts, line_starts: OnceLock::new() })
    }

    pub fn clean(&self) -> &[u8] {
        self.clean.as_ref().unwrap_or(&self.original)
    }

    pub fn text(&self) -> Arc<str> {
        std::str::from_utf8(&self.original)
            .map_or_else(|_| String::from_utf8_lossy(&self.original).into(), Arc::from)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', &self.original);
            std::iter::once(0).chain(ends.map(|at| at as u32 + 1)).collect()
        })
    }
}

/// The length of the splice or trigraph that `text` starts with, and what replaces it.
fn cut(text: &[u8]) -> Option<(usize, Option<u8>)> {
    let (length, byte) = match text {
        [b'?', b'?', third, ..] => {
            (3, b"#[\\]^{|}~"[b"=(/)'<!>-".iter().position(|c| c == third)?])
        }
        _ => (1, text[0]),
    };
    if byte == b'\\' {
        let blanks = text[length..].iter().take_while(|c| b" \t\r".contains(c)).count();
        if text.get(length + blanks) == Some(&b'\n') {
            return Some((length + blanks + 1, None));
        }
    }
    (length == 3).then_some((length, Some(byte)))
}

/// What a `#line` directive says of the text from `from` on.
struct LineMark {
    from: Pos,
    name: Arc<str>,
    shift: i64,
}

struct Inclusion {
    start: Pos,
    file: Arc<File>,
    marks: Vec<LineMark>,
}

#[derive(Default)]
pub struct Sources {
    inclusions: Vec<Inclusion>,
    end: u32,
}

pub struct Location<'s> {
    pub file: &'s File,
    /// The name and the line after any `#line`.
    pub name: &'s Arc<str>,
    pub line: u32,
    pub renumbered: bool,
    /// Positions from this one up to `run_end` lie side by side on the line.
    pub run_end: Pos,
    true_line: u32,
    before: &'s [u8],
    after: &'s [u8],
}

impl Sources {
    /// The bytes included so far.
    pub fn size(&self) -> u64 {
        self.end.into()
    }

    pub fn count(&self) -> usize {
        self.inclusions.len()
    }

    /// Gives the position of the file's first byte.
    pub fn include(&mut self, file: Arc<File>) -> Pos {
        let start = Pos::new(self.end);
        self.end += file.clean().len() as u32 + 1;
        self.inclusions.push(Inclusion { start, file, marks: Vec::new() });
        start
    }

    fn inclusion(&self, pos: Pos) -> usize {
        self.inclusions.partition_point(|inclusion| inclusion.start <= pos) - 1
    }

    /// Numbers the line that starts at `from`, and those after it.
    pub fn renumber(&mut self, from: Pos, line: u32, name: Option<Arc<str>>) {
        let Some(old) = self.locate(from) else { return };
        let shift = i64::from(line) - i64::from(old.true_line);
        let name = name.unwrap_or_else(|| old.name.clone());
        let index = self.inclusion(from);
        self.inclusions[index].marks.push(LineMark { from, name, shift });
    }

    pub fn locate(&self, pos: Pos) -> Option<Location<'_>> {
        if pos.at >= self.end {
            return None;
        }
        let Inclusion { start, file, marks } = &self.inclusions[self.inclusion(pos)];
        let clean = pos.at - start.at;
        let cuts = file.cuts.partition_point(|cut| cut.0 <= clean);
        let offset = file.cuts[..cuts].last().map_or(clean, |cut| clean - cut.0 + cut.1);
        let starts = file.line_starts();
        let true_line = starts.partition_point(|&start| start <= offset);
        let line_end = starts.get(true_line).map_or(file.original.len() as u32, |next| next - 1);
        let to_cut = file.cuts.get(cuts).map_or(u32::MAX, |cut| cut.0 - clean);
        let mark = marks[..marks.partition_point(|mark| mark.from <= pos)].last();
        Some(Location {
            file,
            name: mark.map_or(&file.name, |mark| &mark.name),
            line: (true_line as i64 + mark.map_or(0, |mark| mark.shift)) as u32,
            renumbered: mark.is_some(),
            run_end: Pos::new(pos.at + to_cut.min(line_end - offset)),
            true_line: true_line as u32,
            before: &file.original[starts[true_line - 1] as usize..offset as usize],
            after: &file.original[offset as usize..line_end as usize],
        })
    }
}

impl Location<'_> {
    /// Counts characters, but bytes far into a line, where counting would take quadratic time.
    pub fn column(&self) -> u32 {
        let plain = self.before.len() > 1000 || self.before.is_ascii();
        1 + if plain { self.before.len() } else { readable(self.before).chars().count() } as u32
    }

    pub fn line_text(&self) -> String {
        readable(&[self.before, self.after].concat())
    }

    pub fn place(&self) -> Place {
        const SHOWN: usize = 160;
        let hidden = self.before.len().saturating_sub(SHOWN);
        let mut excerpt = String::from(if hidden > 0 { "..." } else { "" });
        excerpt += &readable(&self.before[hidden..]);
        let caret = excerpt.chars().count();
        excerpt += readable(&self.after[..self.after.len().min(SHOWN)]).trim_end();
        if self.after.len() > SHOWN {
            excerpt += "...";
        }
        Place {
            file: self.name.to_string(),
            line: self.line,
            column: self.column(),
            excerpt,
            caret,
        }
    }
}

/// Text without invalid bytes, and without control characters that could cut a log short.
fn readable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', " ")
}
