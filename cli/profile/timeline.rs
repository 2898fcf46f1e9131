//! The records in the Trace Event Format, which Perfetto and Chrome open.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use heddle_runtime::profile::{Event, KernelName, Record};
use serde_json::{Value, json};

use super::{Profile, purpose_name, transfer_name};

#[derive(Default)]
pub struct Timeline {
    records: Vec<Record>,
}

/// A row of the picture. Its slices must not overlap, so there may be several of a kind.
struct Track {
    process: u32,
    kind: &'static str,
    busy_until: u64,
}

fn start(record: &Record) -> u64 {
    record.end.saturating_sub(record.nanos)
}

impl Timeline {
    pub fn add(&mut self, record: Record) {
        self.records.push(record);
    }

    pub fn write(mut self, profile: &Profile, file: File) -> io::Result<()> {
        let labels = profile.kernels().into_iter().map(|it| (it.kernel, it.label)).collect();
        self.records.sort_by_key(start);
        let (first, mut tracks) = (self.records.first().map_or(0, start), Vec::<Track>::new());
        let micros = |nanos: u64| nanos as f64 / 1e3;

        // A long run has millions of slices, so they are written one by one.
        let (mut out, mut separator) = (BufWriter::new(file), "");
        out.write_all(b"{\"traceEvents\": [")?;
        let mut write =
            |event: Value| write!(out, "{}\n{event}", std::mem::replace(&mut separator, ","));
        for record in &self.records {
            let Some((kind, name, details)) = describe(&record.event, &labels) else { continue };
            let process = record.process;
            let is_free = |it: &Track| {
                (it.process, it.kind) == (process, kind) && it.busy_until <= start(record)
            };
            let track = tracks.iter().position(is_free).unwrap_or_else(|| {
                tracks.push(Track { process, kind, busy_until: 0 });
                tracks.len() - 1
            });
            tracks[track].busy_until = record.end;
            write(json!({
                "ph": "X", "pid": process, "tid": track + 1, "cat": kind, "name": name,
                "ts": micros(start(record) - first), "dur": micros(record.nanos), "args": details,
            }))?;
        }
        for (index, Track { process, kind, .. }) in tracks.iter().enumerate() {
            write(json!({
                "ph": "M", "pid": process, "tid": index + 1, "name": "thread_name", "args": { "name": kind },
            }))?;
        }
        out.write_all(b"\n]}\n")?;
        out.flush()
    }
}

/// The kind of its track, its name, and its details.
fn describe(
    event: &Event,
    labels: &BTreeMap<&KernelName, String>,
) -> Option<(&'static str, String, Value)> {
    Some(match event {
        Event::Executable { .. } => return None,
        Event::Build => ("compiler", "build a program".into(), json!({})),
        Event::Compile { kernel, purpose } => (
            "compiler",
            format!("compile {}", labels[kernel]),
            json!({ "purpose": purpose_name(*purpose) }),
        ),
        Event::Launch { kernel, shape, code } => {
            let details = json!({ "global": shape.global, "local": shape.local, "plan": code.plan, "reason": code.reason });
            ("kernels", labels[kernel].clone(), details)
        }
        Event::Transfer { kind, bytes } => {
            ("transfers", transfer_name(*kind).into(), json!({ "bytes": bytes }))
        }
    })
}
