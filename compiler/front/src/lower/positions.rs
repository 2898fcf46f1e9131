//! Gives a module its positions, and the text that reports quote at them.

use std::collections::BTreeMap;
use std::sync::Arc;

use heddle_ir::{Module, Position, SourceFile};
use rustc_hash::FxHashMap;

use crate::source::{Location, Pos, Sources};

/// How many lines the texts that are put together may have in all, since `#line` takes any number.
const MAX_LINES: u32 = 4 << 20;

pub fn add(module: &mut Module, sources: &Sources, positions: &[Pos]) {
    let mut files: FxHashMap<(&Arc<str>, bool), u32> = FxHashMap::default();
    // After `#line`, and so in a program binary, a file's lines are not where their numbers say.
    let mut scattered: BTreeMap<(u32, u32), Location> = BTreeMap::new();
    for &pos in positions {
        let location = sources.locate(pos).expect("a position lies in a file");
        let file = *files.entry((location.name, location.renumbered)).or_insert_with(|| {
            let text = if location.renumbered { "".into() } else { location.file.text() };
            module.files.push(SourceFile { name: location.name.to_string(), text });
            module.files.len() as u32 - 1
        });
        module.positions.push(Position { file, line: location.line, column: location.column() });
        if location.renumbered && location.line > 0 {
            scattered.entry((file, location.line)).or_insert(location);
        }
    }
    let (mut texts, mut room) = (BTreeMap::<u32, (String, u32)>::new(), MAX_LINES);
    for ((file, line), location) in scattered {
        let (text, last) = texts.entry(file).or_insert((String::new(), 1));
        let Some(left) = room.checked_sub(line - *last) else { continue };
        text.extend((*last..line).map(|_| '\n'));
        *text += &location.line_text();
        (*last, room) = (line, left);
    }
    for (file, (text, _)) in texts {
        module.files[file as usize].text = text.into();
    }
}
