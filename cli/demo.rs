//! `heddle demo`, on the driver that is linked into the command.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use heddle_kernels::Picture;
use heddle_kernels::host::cl::{Context, Platform, sys};
use heddle_kernels::host::timing::{geometric_mean, measure};
use heddle_runtime::Settings;

use crate::Result;
use crate::output::cannot;

const BUDGET: Duration = Duration::from_millis(50);
const MATERIALS_IN_A_ROW: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    /// Run only the kernels whose names contain one of these
    names: Vec<String>,
    /// The folder for the pictures
    #[arg(short, long, value_name = "DIR", default_value = "heddle-demo")]
    out: PathBuf,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let mut entries = heddle_kernels::all();
    entries.retain(|entry| match options.names.is_empty() {
        true => matches!(entry.group, "classic" | "materials"),
        false => options.names.iter().any(|name| entry.path().contains(name)),
    });
    if entries.is_empty() {
        let names: Vec<_> = heddle_kernels::all().iter().map(|entry| entry.name).collect();
        return Err(format!("no kernel matches; there are {}", names.join(", ")).into());
    }
    std::fs::create_dir_all(&options.out).map_err(cannot("create", &options.out))?;

    let vector = Platform::linked()?.context()?;
    let scalar = Context::with_settings(Settings {
        lanes: Some(1),
        ..Settings::from_environment().clone()
    })?;
    let mut out = std::io::stdout();
    writeln!(out, "{}\n", vector.device_info(sys::CL_DEVICE_NAME)?)?;
    writeln!(
        out,
        "{:18}{:>12}{:>12}{:>12}{:>10}",
        "kernel", "build", "one lane", "vectorized", "speed-up"
    )?;
    let (mut gains, mut pictures, mut materials) = (Vec::new(), Vec::new(), Vec::new());
    for entry in &entries {
        let workload = entry.make();
        let time = |context| {
            measure(&workload, context, BUDGET).map_err(|error| format!("{}: {error}", entry.name))
        };
        let (slow, fast) = (time(&scalar)?, time(&vector)?);
        let [build, one, many] =
            [fast.cold, slow.run, fast.run].map(|time| 1e3 * time.as_secs_f64());
        writeln!(
            out,
            "{:18}{build:9.1} ms{one:9.1} ms{many:9.1} ms{:9.1}x",
            entry.name,
            one / many
        )?;
        gains.push(one / many);
        match workload.picture(&fast.outputs) {
            Some(picture) if entry.group == "materials" => materials.push(picture),
            picture => pictures.extend(picture.map(|picture| (entry.name, picture))),
        }
    }
    writeln!(out, "{:54}{:9.1}x", "geometric mean", geometric_mean(gains).unwrap_or(1.0))?;
    writeln!(out, "\nEvery result matches its reference.")?;

    pictures.extend(contact_sheet(&materials).map(|sheet| ("materials", sheet)));
    for (name, picture) in pictures {
        let path = options.out.join(name).with_extension("png");
        save(&picture, &path)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        writeln!(out, "Saved {}", path.display())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Lays square pictures of one size out in rows.
fn contact_sheet(tiles: &[Picture]) -> Option<Picture> {
    let size = tiles.first()?.width;
    let width = size * tiles.len().min(MATERIALS_IN_A_ROW);
    let mut pixels = Vec::new();
    for row in tiles.chunks(MATERIALS_IN_A_ROW) {
        for y in 0..size {
            pixels.extend(row.iter().flat_map(|tile| &tile.pixels[y * size..][..size]));
            pixels.resize(pixels.len().next_multiple_of(width), [0; 4]);
        }
    }
    Some(Picture { width, pixels })
}

fn save(picture: &Picture, path: &Path) -> Result<()> {
    let (width, height) = (picture.width as u32, (picture.pixels.len() / picture.width) as u32);
    let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), width, height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(picture.pixels.as_flattened())?;
    Ok(writer.finish()?)
}
