//! Everyday parallel patterns.

use std::array::from_fn;
use std::f64::consts::TAU;

use super::{EPSILON, Workload, args, entries, neighbour, product, sample, small_integers, widen};
use crate::host::Rng;
use crate::host::job::Arg::Local;

entries!("general": sgemm_tiled, sgemm_naive, reduction, scan_compact, stencil, spmv, sha256,
    binomial_option, monte_carlo);

fn sgemm(w: &mut Workload, rng: &mut Rng, kernel: &str, [m, n, k]: [usize; 3]) {
    let (a, b) = (small_integers(rng, m * k, 65), small_integers(rng, k * n, 65));
    let c = w.job.output::<f32>(m * n);
    let args = args![m, n, k, w.job.input(&a), w.job.input(&b), c];
    w.job.launch(kernel, &[n, m].map(|size| size.next_multiple_of(16)), &[16, 16], args);
    w.expect::<f32>(c, &product(&a, &b, n), 0.0);
}

fn sgemm_tiled(w: &mut Workload, rng: &mut Rng) {
    sgemm(w, rng, "sgemm_tiled", [480, 512, 544]);
}

fn sgemm_naive(w: &mut Workload, rng: &mut Rng) {
    sgemm(w, rng, "sgemm_naive", [470, 500, 530]);
}

fn reduction(w: &mut Workload, rng: &mut Rng) {
    let (n, size) = (3_000_017_usize, 256);
    let values = small_integers(rng, n.next_multiple_of(size), 1000);
    let want: Vec<f32> = values[..n].chunks(size).map(|group| group.iter().sum()).collect();
    let sums = w.job.output::<f32>(want.len());
    let args = args![w.job.input(&values), sums, Local(4 * size), n];
    w.job.launch("reduction", &[values.len()], &[size], args);
    w.expect::<f32>(sums, &want, 0.0);
}

fn scan_compact(w: &mut Workload, rng: &mut Rng) {
    let (size, block, n) = (512, 1024, 1 << 20);
    let values = rng.vec(n, |rng| rng.unit() - 0.5);
    let (input, out) = (w.job.input(&values), w.job.in_out(&vec![0.0_f32; n]));
    let [flags, ranks, totals, starts, count] =
        [n, n, block, block, 1].map(|len| w.job.output::<u32>(len));
    w.job.launch("flag_positive", &[n], &[], args![input, flags]);
    w.job.launch("scan_blocks", &[n / 2], &[size], args![flags, ranks, totals, Local(4 * block)]);
    w.job.launch("scan_blocks", &[size], &[size], args![totals, starts, count, Local(4 * block)]);
    w.job.launch("scatter", &[n], &[], args![input, flags, ranks, starts, block, out]);
    let mut kept: Vec<f32> = values.into_iter().filter(|&value| value > 0.0).collect();
    w.expect::<u32>(count, &[kept.len() as u32], 0.0);
    kept.resize(n, 0.0);
    w.expect::<f32>(out, &kept, 0.0);
}

fn stencil(w: &mut Workload, rng: &mut Rng) {
    let (size @ [width, height], steps) = ([1000, 700], 12);
    let grid = rng.vec(width * height, Rng::unit);
    let buffers = [w.job.in_out(&grid), w.job.output::<f32>(grid.len())];
    let mut want = widen(&grid);
    for step in 0..steps {
        let args = args![buffers[step % 2], buffers[1 - step % 2], width, height];
        w.job.launch("stencil", &size.map(|size| size.next_multiple_of(16)), &[16, 16], args);
        let cell = |i| {
            let at = |dx, dy| want[neighbour(i, size, dx, dy)];
            0.6 * want[i] + 0.1 * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1))
        };
        want = (0..grid.len()).map(cell).collect();
    }
    // Eight roundings a step, which averaging never amplifies.
    w.expect::<f32>(buffers[0], &want, 8.0 * steps as f64 * EPSILON);
}

fn spmv(w: &mut Workload, rng: &mut Rng) {
    let (rows, band) = (60_000, 2000);
    let x = small_integers(rng, rows, 100);
    let (mut starts, mut columns, mut values, mut want) =
        (vec![0], Vec::new(), Vec::new(), Vec::new());
    for row in 0..rows {
        let mut sum = 0.0;
        for _ in 0..=rng.below(32) {
            let column = (rows + row - band + rng.below(2 * band)) % rows;
            let value = rng.range(-99..100) as f32;
            sum += value * x[column];
            columns.push(column as i32);
            values.push(value);
        }
        starts.push(values.len() as i32);
        want.push(sum);
    }
    let job = &mut w.job;
    let y = job.output::<f32>(rows);
    let args =
        args![rows, job.input(&starts), job.input(&columns), job.input(&values), job.input(&x), y];
    for _ in 0..10 {
        job.launch("spmv", &[rows.next_multiple_of(128)], &[128], args.clone());
    }
    w.expect::<f32>(y, &want, 0.0);
}

/// SHA-256 of 32 bytes, as big-endian words. The constants are the fractions of roots of primes.
fn digest(message: [u32; 8], primes: &[f64]) -> [u32; 8] {
    let fraction = |root: f64| (root.fract() * 2_f64.powi(32)) as u32;
    let sum = |words: &[u32]| words.iter().fold(0_u32, |sum, &word| sum.wrapping_add(word));
    let mix = |x: u32, [a, b]: [u32; 2]| x.rotate_right(a) ^ x.rotate_right(b);
    let mut words = [&message[..], &[1 << 31, 0, 0, 0, 0, 0, 0, 256]].concat();
    for i in 16..64 {
        let (far, near) = (words[i - 15], words[i - 2]);
        let (far, near) = (mix(far, [7, 18]) ^ far >> 3, mix(near, [17, 19]) ^ near >> 10);
        words.push(sum(&[words[i - 16], far, words[i - 7], near]));
    }
    let initial: [u32; 8] = from_fn(|i| fraction(primes[i].sqrt()));
    let state =
        words.iter().zip(primes).fold(initial, |[a, b, c, d, e, f, g, h], (&word, prime)| {
            let spread = mix(e, [6, 11]) ^ e.rotate_right(25);
            let first = sum(&[h, spread, (e & f) ^ (!e & g), fraction(prime.cbrt()), word]);
            let second = sum(&[mix(a, [2, 13]) ^ a.rotate_right(22), (a & b) ^ (a & c) ^ (b & c)]);
            [sum(&[first, second]), a, b, c, sum(&[d, first]), e, f, g]
        });
    from_fn(|i| sum(&[initial[i], state[i]]))
}

fn sha256(w: &mut Workload, rng: &mut Rng) {
    let n = 1 << 16;
    let primes: Vec<f64> =
        (2..312).filter(|&n| (2..n).all(|d| n % d != 0)).map(f64::from).collect();
    let messages = rng.vec(n, |rng| from_fn(|_| rng.bits() as u32));
    let (input, digests) = (w.job.input(&messages), w.job.output::<[u32; 8]>(n));
    for _ in 0..3 {
        w.job.launch("sha256", &[n], &[], args![input, digests]);
    }
    let checked =
        (0..n).step_by(5).flat_map(|i| (8 * i..).zip(digest(messages[i], &primes).map(f64::from)));
    w.expect_at::<u32>(digests, checked.collect(), 0.0, 0.0);
}

fn binomial_option(w: &mut Workload, rng: &mut Rng) {
    let (groups, steps) = (256, 254);
    let random = rng.vec(4 * groups, Rng::unit);
    let price = |u: f64| {
        let (spot, strike, dt) = (5.0 + 25.0 * u, 1.0 + 39.0 * u, (0.25 + 9.75 * u) / steps as f64);
        let (up, growth) = ((0.3 * dt.sqrt()).exp(), (0.02 * dt).exp());
        let p = (growth - 1.0 / up) / (up - 1.0 / up);
        let mut chance = (1.0 - p).powi(steps as i32);
        let payoffs = (0..=steps as i32).map(|ups| {
            let payoff = chance * (spot * up.powi(2 * ups - steps as i32) - strike).max(0.0);
            chance *= p / (1.0 - p) * f64::from(steps as i32 - ups) / f64::from(ups + 1);
            payoff
        });
        payoffs.sum::<f64>() / growth.powi(steps as i32)
    };
    let prices = w.job.output::<f32>(random.len());
    let args =
        args![steps, w.job.input(&random), prices, Local(16 * (steps + 1)), Local(16 * steps)];
    w.job.launch("binomial_option", &[groups * (steps + 1)], &[steps + 1], args);
    // The weights' error of a few ulp compounds once a step, on prices up to 30.
    let want: Vec<f64> = widen(&random).into_iter().map(price).collect();
    w.expect::<f32>(prices, &want, 8.0 * steps as f64 * EPSILON * 30.0);
}

fn monte_carlo(w: &mut Workload, rng: &mut Rng) {
    let (n, paths, steps) = (8192, 4, 32);
    let (spot, strike, drift, volatility) = (100.0_f32, 98.0_f32, 0.001_f32, 0.035_f32);
    let seeds = rng.vec(n, |rng| rng.bits() as u32 | 1);
    let want = sample(rng, 1024, n, |item| {
        let mut state = seeds[item];
        let mut uniform = || {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            f64::from((state >> 8) + 1) * EPSILON
        };
        let mut payoff = || {
            let prices = (0..steps).scan(f64::from(spot), |price, _| {
                let gaussian = (-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos();
                *price *= (f64::from(drift) + f64::from(volatility) * gaussian).exp();
                Some(*price)
            });
            (prices.sum::<f64>() / steps as f64 - f64::from(strike)).max(0.0)
        };
        (0..paths).map(|_| payoff()).sum::<f64>() / paths as f64
    });
    let payoffs = w.job.output::<f32>(n);
    let args = args![w.job.input(&seeds), payoffs, spot, strike, drift, volatility, paths, steps];
    w.job.launch("monte_carlo", &[n], &[64], args);
    w.expect_at::<f32>(payoffs, want, 4.0 * steps as f64 * EPSILON * 200.0, 0.0);
}
