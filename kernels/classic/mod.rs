//! Kernels in the style of AMD's StreamSDK samples, and DAXPY.

use std::array::from_fn;
use std::f64::consts::TAU;

use super::{EPSILON, Picture, Workload, args, entries, sample, small_integers, transpose};
use crate::host::Rng;
use crate::host::job::Arg::Local;

entries!("classic":
    aobench, black_scholes, fast_walsh, histogram, mandelbrot, nbody, matrix_transpose, daxpy);

type Vector = [f64; 3];

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

fn unit(a: Vector) -> Vector {
    a.map(|x| x / dot(a, a).sqrt())
}

const SPHERES: [[f32; 4]; 3] =
    [[-2.0, 0.0, -3.5, 0.5], [-0.5, 0.0, -3.0, 0.5], [1.0, 0.0, -2.2, 0.5]];

/// The distance to AOBench's scene, and the normal there.
fn trace(origin: Vector, ray: Vector) -> Option<(f64, Vector)> {
    let spheres = SPHERES.iter().map(|sphere| {
        let (offset, radius) =
            (from_fn(|i| origin[i] - f64::from(sphere[i])), f64::from(sphere[3]));
        let b = dot(offset, ray);
        let t = -b - (b * b - dot(offset, offset) + radius * radius).sqrt();
        (t, from_fn(|i| (offset[i] + t * ray[i]) / radius))
    });
    let floor = ((-0.5 - origin[1]) / ray[1], [0.0, 1.0, 0.0]);
    spheres.chain([floor]).filter(|hit| hit.0 > 0.0).min_by(|a, b| a.0.total_cmp(&b.0))
}

fn ambient(eye: Vector, mut state: u32) -> f64 {
    let Some((t, normal)) = trace([0.0; 3], eye) else { return 0.0 };
    let origin = from_fn(|i| t * eye[i] + 1e-4 * normal[i]);
    let u =
        unit(cross(if normal[0].abs() < 0.6 { [1.0, 0.0, 0.0] } else { [0.0, 1.0, 0.0] }, normal));
    let v = cross(normal, u);
    let mut random = || {
        state = state.wrapping_mul(1664525).wrapping_add(1013904223);
        f64::from(state >> 8) * EPSILON
    };
    let open = (0..64).filter(|_| {
        let (square, (sin, cos)) = (random(), (TAU * random()).sin_cos());
        let ray = from_fn(|i| {
            square.sqrt() * (cos * u[i] + sin * v[i]) + (1.0 - square).sqrt() * normal[i]
        });
        trace(origin, ray).is_none()
    });
    open.count() as f64 / 64.0
}

fn aobench(w: &mut Workload, rng: &mut Rng) {
    let size = 256;
    let seeds = rng.vec(size * size, |rng| rng.bits() as u32);
    let want = sample(rng, 4096, size * size, |pixel| {
        let [x, y] =
            [pixel % size, pixel / size].map(|at| 2.0 * (at as f64 + 0.5) / size as f64 - 1.0);
        ambient(unit([x, -y, -1.0]), seeds[pixel])
    });
    let image = w.job.output::<f32>(size * size);
    let args = args![image, w.job.input(&SPHERES), w.job.input(&seeds), size, size];
    w.job.launch("aobench", &[size, size], &[16, 16], args);
    // The reference casts the same rays, so only one that grazes a surface may differ.
    w.expect::<f32>(image, &vec![0.5; size * size], 0.5);
    w.expect_at::<f32>(image, want, 1e-6, 0.005);
    w.draw = Some(Box::new(move |outputs| {
        let greys = outputs.get::<f32>(image).into_iter().map(|open| (open * 255.0) as u8);
        Picture { width: size, pixels: greys.map(|grey| [grey, grey, grey, 255]).collect() }
    }));
}

fn black_scholes(w: &mut Workload, rng: &mut Rng) {
    let (width, height) = (1024, 512);
    let random = rng.vec(width * height, Rng::unit);
    let normal = |x: f64| {
        let t = 1.0 / (1.0 + 0.2316419 * x.abs());
        let terms = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153];
        let tail =
            (-0.5 * x * x).exp() / TAU.sqrt() * terms.iter().fold(0.0, |sum, c| (sum + c) * t);
        if x < 0.0 { tail } else { 1.0 - tail }
    };
    let prices = random.iter().map(|&u| {
        let u = f64::from(u);
        let (spot, strike, years) = (100.0 - 90.0 * u, 80.0 - 68.0 * u, 10.0 - 9.0 * u);
        let spread = (0.4 - 0.3 * u) * years.sqrt();
        let discounted = strike * ((0.04 * u - 0.05) * years).exp();
        let d1 = (spot / discounted).ln() / spread + spread / 2.0;
        let call = spot * normal(d1) - discounted * normal(d1 - spread);
        (call, call - spot + discounted)
    });
    let (calls, puts): (Vec<f64>, Vec<f64>) = prices.unzip();
    let [call, put] = from_fn(|_| w.job.output::<f32>(random.len()));
    let random = w.job.input(&random);
    for _ in 0..4 {
        w.job.launch("black_scholes", &[width, height], &[16, 16], args![random, call, put, width]);
    }
    // A difference of terms below 100, each off by a few built-ins of 3 ulp.
    w.expect::<f32>(call, &calls, 3200.0 * EPSILON);
    w.expect::<f32>(put, &puts, 3200.0 * EPSILON);
}

fn fast_walsh(w: &mut Workload, rng: &mut Rng) {
    let mut values = small_integers(rng, 1 << 20, 9);
    let data = w.job.in_out(&values);
    for step in (0..20).map(|bit| 1_usize << bit) {
        w.job.launch("fast_walsh", &[values.len() / 2], &[256], args![data, step]);
        for (low, high) in values.chunks_mut(2 * step).map(|pair| pair.split_at_mut(step)) {
            low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = (*a + *b, *a - *b));
        }
    }
    w.expect::<f32>(data, &values, 0.0);
}

fn histogram(w: &mut Workload, rng: &mut Rng) {
    let (groups, size, bins) = (64, 128, 256);
    let values = rng.vec(groups * size * bins, |rng| rng.below(bins) as u32);
    let mut want = vec![0; groups * bins];
    for (index, &value) in values.iter().enumerate() {
        want[index / (size * bins) * bins + value as usize] += 1;
    }
    let (data, result) = (w.job.input(&values), w.job.output::<u32>(want.len()));
    for _ in 0..4 {
        w.job.launch(
            "histogram",
            &[groups * size],
            &[size],
            args![data, Local(size * bins), result],
        );
    }
    w.expect::<u32>(result, &want, 0.0);
}

fn mandelbrot(w: &mut Workload, rng: &mut Rng) {
    let (size, limit, left, top, pixel) = (768, 256, -2.25_f32, -1.5_f32, 1.0_f32 / 256.0);
    let want = sample(rng, 32768, size * size, |index| {
        let cx = f64::from(left + pixel * (index % size) as f32);
        let cy = f64::from(top + pixel * (index / size) as f32);
        let orbit = std::iter::successors(Some((cx, cy)), |(x, y)| {
            Some((x * x - y * y + cx, 2.0 * x * y + cy))
        });
        orbit.take(limit).take_while(|(x, y)| x * x + y * y <= 4.0).count() as f64
    });
    let image = w.job.output::<i32>(size * size);
    w.job.launch("mandelbrot", &[size * size], &[256], args![image, left, top, pixel, size, limit]);
    // Orbits at the set's edge are chaotic: there, rounding and contraction move the count.
    w.expect::<i32>(image, &vec![128; size * size], 128.0);
    w.expect_at::<i32>(image, want, 0.0, 0.005);
    w.draw = Some(Box::new(move |outputs| {
        let colour = |count: i32| {
            let t = (count as f32 / limit as f32).sqrt();
            let glow = |gain: f32, power| (255.0 * gain * t.powi(power) * (1.0 - t.powi(8))) as u8;
            [
                glow(7.0, 2),
                glow(2.1, 1).saturating_sub(20),
                glow(2.2, 1).saturating_sub(glow(3.0, 2)),
                255,
            ]
        };
        Picture { width: size, pixels: outputs.get(image).into_iter().map(colour).collect() }
    }));
}

fn nbody(w: &mut Workload, rng: &mut Rng) {
    let (n, size, dt, softening) = (4096, 256, 0.25, 0.01);
    let positions =
        rng.vec(n, |rng| [1.0, 1.0, 1.0, 2.0 / n as f32].map(|scale| scale * rng.unit()));
    let velocities = rng.vec(n, |rng| [1.0, 1.0, 1.0, 0.0].map(|scale| scale * rng.unit()));
    let (mut want_positions, mut want_velocities) = (Vec::new(), Vec::new());
    for body in (0..n).step_by(7) {
        let mut acceleration = [0.0; 4];
        for other in &positions {
            let offset: Vector = from_fn(|i| f64::from(other[i]) - f64::from(positions[body][i]));
            let square = dot(offset, offset) + softening;
            let pull = f64::from(other[3]) / (square * square.sqrt());
            acceleration.iter_mut().zip(offset).for_each(|(sum, offset)| *sum += pull * offset);
        }
        for (i, acceleration) in acceleration.into_iter().enumerate() {
            let (position, velocity) =
                (f64::from(positions[body][i]), f64::from(velocities[body][i]));
            want_positions
                .push((4 * body + i, position + (velocity + acceleration * dt / 2.0) * dt));
            want_velocities.push((4 * body + i, velocity + acceleration * dt));
        }
    }
    let (old, speeds) = (w.job.input(&positions), w.job.input(&velocities));
    let [new, new_speeds] = from_fn(|_| w.job.output::<[f32; 4]>(n));
    let args =
        args![old, speeds, n, dt as f32, softening as f32, Local(16 * size), new, new_speeds];
    w.job.launch("nbody", &[n], &[size], args);
    // A random walk of n roundings of a sum of order 1, with a margin.
    let tolerance = 4.0 * (n as f64).sqrt() * EPSILON;
    w.expect_at::<f32>(new, want_positions, tolerance, 0.0);
    w.expect_at::<f32>(new_speeds, want_velocities, tolerance, 0.0);
}

fn matrix_transpose(w: &mut Workload, rng: &mut Rng) {
    let (width, height, block) = (1536, 1024, 16);
    let matrix = rng.vec(width * height, Rng::unit);
    let (input, out) = (w.job.input(&matrix), w.job.output::<f32>(matrix.len()));
    for _ in 0..6 {
        let args = args![out, input, Local(4 * block * block), width, height, block];
        w.job.launch("matrix_transpose", &[width, height], &[block, block], args);
    }
    w.expect::<f32>(out, &transpose(&matrix, width), 0.0);
}

fn daxpy(w: &mut Workload, rng: &mut Rng) {
    let (n, a, repeats) = (500_009_usize, 0.7, 48);
    let [x, mut y] = from_fn(|_| rng.vec(n.next_multiple_of(256), |rng| f64::from(rng.unit())));
    let (input, out) = (w.job.input(&x), w.job.in_out(&y));
    for _ in 0..repeats {
        w.job.launch("daxpy", &[x.len()], &[256], args![n, a, input, out]);
    }
    y.iter_mut().zip(&x[..n]).for_each(|(y, x)| *y += f64::from(repeats) * a * x);
    w.expect::<f64>(out, &y, 1e-12);
}
