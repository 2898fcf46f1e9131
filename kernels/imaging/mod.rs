//! Image filters.

use std::array::from_fn;

use super::{Workload, args, entries, neighbour, sample, small_integers};
use crate::host::Rng;

entries!("imaging": convolution, sobel, box_blur, median, resize, luma_histogram);

const SAMPLES: usize = 100_000;

/// Slow waves with noise, as bytes with so many channels.
fn photo(rng: &mut Rng, [width, height]: [usize; 2], channels: usize) -> Vec<u8> {
    let wave = |at: usize, period: usize| (at % period).abs_diff(period / 2) * 200 / period;
    let byte = |i: usize| {
        let (pixel, channel) = (i / channels, i % channels);
        (wave(pixel % width, 300 + 70 * channel) + wave(pixel / width, 220) + rng.below(48)) as u8
    };
    (0..width * height * channels).map(byte).collect()
}

fn window(radius: isize) -> impl Iterator<Item = (isize, isize)> {
    (-radius..=radius).flat_map(move |dy| (-radius..=radius).map(move |dx| (dx, dy)))
}

fn convolution(w: &mut Workload, rng: &mut Rng) {
    let (size @ [width, height], radius) = ([1000, 600], 3);
    let pixels: Vec<f32> = photo(rng, size, 1).into_iter().map(f32::from).collect();
    let weights = small_integers(rng, window(radius).count(), 16);
    let want = sample(rng, SAMPLES, pixels.len(), |i| {
        let taps = window(radius).zip(&weights);
        taps.map(|((dx, dy), weight)| f64::from(pixels[neighbour(i, size, dx, dy)] * weight)).sum()
    });
    let out = w.job.output::<f32>(pixels.len());
    let args =
        args![w.job.input(&pixels), out, w.job.input(&weights), width, height, radius as usize];
    w.job.launch("convolution", &size.map(|size| size.next_multiple_of(16)), &[16, 16], args);
    w.expect_at::<f32>(out, want, 0.0, 0.0);
}

fn sobel(w: &mut Workload, rng: &mut Rng) {
    let size @ [width, height] = [1920, 1080];
    let pixels = photo(rng, size, 1);
    let want = sample(rng, SAMPLES, pixels.len(), |i| {
        let (gx, gy) = window(1).fold((0, 0), |(gx, gy), (dx, dy)| {
            let value = isize::from(pixels[neighbour(i, size, dx, dy)]);
            (gx + value * dx * (2 - dy.abs()), gy + value * dy * (2 - dx.abs()))
        });
        let is_inside =
            (1..width - 1).contains(&(i % width)) && (1..height - 1).contains(&(i / width));
        if is_inside { ((gx * gx + gy * gy) as f64).sqrt().min(255.0) - 0.5 } else { 0.0 }
    });
    let (input, out) = (w.job.input(&pixels), w.job.output::<u8>(pixels.len()));
    for _ in 0..3 {
        w.job.launch("sobel", &size, &[], args![input, out, width, height]);
    }
    w.expect_at::<u8>(out, want, 0.501, 0.0);
}

fn box_blur(w: &mut Workload, rng: &mut Rng) {
    let (size @ [width, height], radius) = ([640, 480], 2);
    let bytes = photo(rng, size, 4);
    let want = sample(rng, SAMPLES, bytes.len(), |i| {
        let near = |at: usize, len: usize| at.saturating_sub(radius)..(at + radius + 1).min(len);
        let (columns, rows) = (near(i / 4 % width, width), near(i / 4 / width, height));
        let pixels = rows.clone().flat_map(|y| columns.clone().map(move |x| y * width + x));
        let sum: f64 = pixels.map(|pixel| f64::from(bytes[4 * pixel + i % 4])).sum();
        sum / (rows.len() * columns.len()) as f64
    });
    let out = w.job.output::<u8>(bytes.len());
    let args = args![w.job.input(&bytes), out, width, height, radius];
    w.job.launch("box_blur", &size, &[16, 16], args);
    w.expect_at::<u8>(out, want, 0.501, 0.0);
}

fn median(w: &mut Workload, rng: &mut Rng) {
    let size @ [width, height] = [1280, 720];
    let pixels = photo(rng, size, 1);
    let want = sample(rng, SAMPLES, pixels.len(), |i| {
        let mut values: Vec<u8> =
            window(1).map(|(dx, dy)| pixels[neighbour(i, size, dx, dy)]).collect();
        values.sort_unstable();
        values[4].into()
    });
    let out = w.job.output::<u8>(pixels.len());
    let args = args![w.job.input(&pixels), out, width, height];
    w.job.launch("median", &size, &[16, 16], args);
    w.expect_at::<u8>(out, want, 0.0, 0.0);
}

fn resize(w: &mut Workload, rng: &mut Rng) {
    let (from, to) = ([640, 360], [1024, 576]);
    let bytes = photo(rng, from, 4);
    let want = sample(rng, SAMPLES, 4 * to[0] * to[1], |i| {
        let pixel = [i / 4 % to[0], i / 4 / to[0]];
        let [x, y] = from_fn(|d| (pixel[d] as f64 + 0.5) * from[d] as f64 / to[d] as f64 - 0.5);
        let corners = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)].map(|(dx, dy)| {
            let (column, row) = (x.floor() + dx, y.floor() + dy);
            let value = bytes[4 * neighbour(0, from, column as isize, row as isize) + i % 4];
            f64::from(value) * (1.0 - (x - column).abs()) * (1.0 - (y - row).abs())
        });
        corners.iter().sum()
    });
    let (input, out) = (w.job.input(&bytes), w.job.output::<[u8; 4]>(to[0] * to[1]));
    let args = args![w.job.image(input, from[0]), w.job.image(out, to[0])];
    w.job.launch("resize", &to, &[], args);
    w.expect_at::<u8>(out, want, 1.0, 0.0);
}

fn luma_histogram(w: &mut Workload, rng: &mut Rng) {
    let bytes = photo(rng, [1920, 1080], 4);
    let mut want = [0_u32; 256];
    let histogram = w.job.in_out(&want);
    for pixel in bytes.chunks(4) {
        want[pixel
            .iter()
            .zip([77, 150, 29])
            .map(|(&x, weight)| usize::from(x) * weight)
            .sum::<usize>()
            >> 8] += 1;
    }
    let args = args![w.job.input(&bytes), bytes.len() / 4, histogram];
    w.job.launch("luma_histogram", &[64 * 256], &[256], args);
    w.expect::<u32>(histogram, &want, 0.0);
}
