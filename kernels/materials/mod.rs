//! Procedural materials under one ray tracer. The reference is the interpreter, on a few rows.

use std::cell::OnceCell;

use heddle_runtime::{Backend, Settings};

use super::{Entry, Picture, Workload, args, compare};
use crate::host::job::{BufferId, Job, Launch};
use crate::host::{Result, Rng, cl};

macro_rules! materials {
    ($($name:literal),*) => {
        pub(super) const ENTRIES: &[Entry] = &[$(Entry {
            group: "materials",
            name: $name,
            source: concat!(
                include_str!("shading.cl"),
                include_str!(concat!($name, ".cl")),
                include_str!("tracer.cl"),
            ),
            define: render,
        }),*];
    };
}

materials!(
    "brick", "checker", "glass", "granite", "parquet", "phong", "screen", "starball", "venus",
    "wood"
);

const SIZE: usize = 256;
const SAMPLES: usize = 2;
const CHECKED_ROWS: [usize; 3] = [70, 135, 190];

fn render(w: &mut Workload, _: &mut Rng) {
    let image = w.job.output::<[u8; 4]>(SIZE * SIZE);
    w.job.launch("render", &[SIZE, SIZE], &[16, 16], args![image, SIZE, SIZE, SAMPLES]);
    let (job, want) = (w.job.clone(), OnceCell::new());
    w.checks.push(Box::new(move |outputs| -> Result<()> {
        let want =
            want.get_or_init(|| interpret_rows(&job, image)).as_ref().map_err(Clone::clone)?;
        // A ray that grazes an edge may fall on either side of it.
        compare(outputs.bytes(image), want, 2.0, 0.01)
    }));
    w.draw = Some(Box::new(move |outputs| Picture { width: SIZE, pixels: outputs.get(image) }));
}

fn interpret_rows(job: &Job, image: BufferId) -> cl::Result<Vec<(usize, f64)>> {
    let launches = CHECKED_ROWS.map(|row| Launch {
        range: cl::NdRange { offset: vec![0, row], ..cl::NdRange::new(&[SIZE, 1], &[16, 1]) },
        ..job.launches[0].clone()
    });
    let outputs =
        Job { launches: launches.into(), ..job.clone() }.run(&cl::Context::with_settings(
            Settings { backend: Some(Backend::Interpreter), ..Settings::default() },
        )?)?;
    let indices = CHECKED_ROWS.iter().flat_map(|row| 4 * SIZE * row..4 * SIZE * (row + 1));
    Ok(indices.map(|index| (index, outputs.bytes(image)[index].into())).collect())
}
