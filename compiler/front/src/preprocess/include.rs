//! `#include`: finding headers and opening files.
//!
//! Embedded headers come first. Then a quoted name is tried beside the file that includes it, and
//! any name in the `-I` folders and last in the working directory.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{OpenFile, Preprocessor};
use crate::context::Result;
use crate::source::{File, Pos};
use crate::token::{Kind, Token};
use crate::{Source, limits};

#[derive(Default)]
pub(super) struct Includes<'a> {
    embedded: &'a [Source<'a>],
    folders: &'a [PathBuf],
    reads_files: bool,
    loaded: FxHashMap<PathBuf, Arc<File>>,
    pub once: FxHashSet<PathBuf>,
}

struct Header<'a> {
    path: PathBuf,
    /// `None` for a file.
    embedded: Option<&'a [u8]>,
}

impl<'a> Includes<'a> {
    pub fn new(embedded: &'a [Source<'a>], folders: &'a [PathBuf]) -> Self {
        Self { embedded, folders, reads_files: true, ..Self::default() }
    }

    fn find(&self, name: &str, beside: Option<&Path>) -> Option<Header<'a>> {
        let listed = self.folders.iter().map(PathBuf::as_path);
        let folders = || beside.into_iter().chain(listed.clone()).chain([Path::new("")]);
        let embedded = folders().find_map(|folder| {
            let path = tidy(&folder.join(name));
            let header = self.embedded.iter().find(|header| tidy(header.name.as_ref()) == path)?;
            Some(Header { path, embedded: Some(header.bytes) })
        });
        embedded.or_else(|| {
            // Sources from Windows separate folders with backslashes.
            let names = [name.to_owned(), name.replace('\\', "/")];
            let mut paths =
                names.iter().flat_map(|name| folders().map(move |folder| folder.join(name)));
            let path = paths.find(|path| self.reads_files && path.is_file())?;
            Some(Header { path, embedded: None })
        })
    }
}

/// The path without `.`, and without `..` after a folder.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => _ = tidy.pop(),
            _ => tidy.push(component),
        }
    }
    tidy
}

impl<'a> Preprocessor<'a> {
    pub(super) fn open_source(&mut self, source: Source) -> Result<()> {
        self.make_room(source.bytes.len(), Pos::NONE)?;
        let folder = Path::new(source.name).parent().unwrap_or(Path::new(""));
        self.open(File::new(source.name, source.bytes), folder.into(), source.name.into());
        Ok(())
    }

    fn make_room(&mut self, bytes: usize, pos: Pos) -> Result<()> {
        if self.context.sources.size() + bytes as u64 > limits::SOURCE_BYTES {
            return Err(self.context.over_limit(pos, "the source", limits::SOURCE_BYTES, "bytes"));
        }
        Ok(())
    }

    fn open(&mut self, file: Arc<File>, folder: PathBuf, path: PathBuf) {
        let start = self.context.sources.include(file.clone());
        let conditionals = Vec::new();
        self.files.push(OpenFile {
            file,
            start,
            at: 0,
            at_line_start: true,
            folder,
            path,
            conditionals,
        });
    }

    /// The name that the tokens spell, and the header if there is one.
    fn find(&mut self, directive: Token, line: &[Token]) -> Result<(String, Option<Header<'a>>)> {
        let line = match line.first() {
            Some(first) if first.kind == Kind::Name => self.expand_all(line, first.pos)?,
            _ => line.to_vec(),
        };
        let close = line.iter().position(|token| token.kind == Kind::Greater);
        let (name, quoted) = match (line.first(), close) {
            (Some(first), _) if first.kind == Kind::String => {
                let text = &self.context.names[first.text];
                (text[1..text.len() - 1].to_owned(), true)
            }
            (Some(first), Some(close)) if first.kind == Kind::Less => {
                (self.context.names.join(&line[1..close]), false)
            }
            _ => return Err(self.context.error(directive.pos, "expected \"FILE\" or <FILE>")),
        };
        let beside = self.files.last().map(|file| file.folder.as_path());
        let beside = beside.filter(|folder| quoted && !folder.as_os_str().is_empty());
        let header = self.includes.find(&name, beside);
        Ok((name, header))
    }

    pub(super) fn has_include(&mut self, operator: Token, operand: &[Token]) -> Result<bool> {
        Ok(self.find(operator, operand)?.1.is_some())
    }

    pub(super) fn include(&mut self, directive: Token, line: &[Token]) -> Result<()> {
        let (name, header) = self.find(directive, line)?;
        let pos = line[0].pos;
        let Some(Header { path, embedded }) = header else {
            return Err(self.context.fatal(pos, format!("header '{name}' not found")));
        };
        let identity = match embedded {
            Some(_) => path.clone(),
            None => path.canonicalize().unwrap_or_else(|_| path.clone()),
        };
        if self.includes.once.contains(&identity) {
            return Ok(());
        }
        if self.files.len() > limits::INCLUDE_DEPTH {
            let limit = limits::INCLUDE_DEPTH as u64;
            return Err(self.context.over_limit(pos, "the depth of #include", limit, "levels"));
        }
        if self.context.sources.count() > limits::INCLUDES {
            let limit = limits::INCLUDES as u64;
            return Err(self.context.over_limit(pos, "the use of #include", limit, "headers"));
        }
        let file = match self.includes.loaded.get(&identity) {
            Some(file) => file.clone(),
            None => self.load(&path, embedded, pos)?,
        };
        self.make_room(file.clean().len(), pos)?;
        self.includes.loaded.insert(identity.clone(), file.clone());
        self.open(file, path.parent().unwrap_or(&path).into(), identity);
        Ok(())
    }

    fn load(&mut self, path: &Path, embedded: Option<&[u8]>, pos: Pos) -> Result<Arc<File>> {
        let name = path.to_string_lossy();
        let mut read = Vec::new();
        if embedded.is_none() {
            std::fs::File::open(path)
                .and_then(|file| file.take(limits::SOURCE_BYTES + 1).read_to_end(&mut read))
                .map_err(|error| {
                    self.context.fatal(pos, format!("cannot read '{name}': {error}"))
                })?;
        }
        let bytes = embedded.unwrap_or(&read);
        self.make_room(bytes.len(), pos)?;
        Ok(File::new(&name, bytes))
    }
}
