//! Kernels in the style of the Rodinia suite.

use std::array::from_fn;

use super::{Workload, args, entries, neighbour, small_integers, widen};
use crate::host::Rng;
use crate::host::job::Arg::Local;

entries!("rodinia": hotspot, kmeans, pathfinder, srad, nearest_neighbor, lud, gaussian, bfs);

fn hotspot(w: &mut Workload, rng: &mut Rng) {
    let (n, steps, launches) = (512_usize, 2, 4);
    let constants @ [capacitance, rx, ry, rz, dt] = [0.5, 10.0, 8.0, 80.0, 0.25];
    let (heat, grid) = (rng.vec(n * n, Rng::unit), rng.vec(n * n, |rng| 320.0 + 20.0 * rng.unit()));
    let (power, buffers) = (w.job.input(&heat), [w.job.in_out(&grid), w.job.output::<f32>(n * n)]);
    for launch in 0..launches {
        let mut args = args![steps, power, buffers[launch % 2], buffers[1 - launch % 2], n, n];
        args.extend(constants.map(|constant| (constant as f32).into()));
        w.job.launch("hotspot", &[16 * n.div_ceil(16 - 2 * steps); 2], &[16, 16], args);
    }
    let mut want = widen(&grid);
    for _ in 0..launches * steps {
        let cell = |i: usize| {
            let slope = |dx, dy| want[neighbour(i, [n, n], dx, dy)] - want[i];
            let flow = (slope(0, 1) + slope(0, -1)) / ry + (slope(1, 0) + slope(-1, 0)) / rx;
            want[i] + dt / capacitance * (f64::from(heat[i]) + flow + (80.0 - want[i]) / rz)
        };
        want = (0..n * n).map(cell).collect();
    }
    w.expect::<f32>(buffers[0], &want, 1e-3);
}

fn kmeans(w: &mut Workload, rng: &mut Rng) {
    let (n, clusters, features) = (50_000_usize, 12, 34);
    let [points, centres] = [n, clusters].map(|count| small_integers(rng, count * features, 100));
    let nearest = |point: &[f32]| {
        let distance = |centre: &[f32]| {
            point.iter().zip(centre).map(|(a, b)| (a - b) * (a - b)).sum::<f32>() as u32
        };
        (0..)
            .zip(centres.chunks(features))
            .min_by_key(|(_, centre)| distance(centre))
            .map_or(0, |pair| pair.0)
    };
    let want: Vec<i32> = points.chunks(features).map(nearest).collect();
    let (swapped, membership) = (w.job.output::<f32>(points.len()), w.job.output::<i32>(n));
    let (points, centres, global) =
        (w.job.input(&points), w.job.input(&centres), [n.next_multiple_of(256)]);
    w.job.launch("swap_layout", &global, &[256], args![points, swapped, n, features]);
    w.job.launch(
        "assign",
        &global,
        &[256],
        args![swapped, centres, membership, n, clusters, features],
    );
    w.expect::<i32>(membership, &want, 0.0);
}

fn pathfinder(w: &mut Workload, rng: &mut Rng) {
    let (columns, steps, launches, size) = (50_000_usize, 10, 6, 256);
    let costs = rng.vec(columns * steps * launches, |rng| rng.below(10) as i32);
    let mut want = vec![0; columns];
    let (wall, buffers) =
        (w.job.input(&costs), [w.job.in_out(&want), w.job.output::<i32>(columns)]);
    for launch in 0..launches {
        let (source, target) = (buffers[launch % 2], buffers[1 - launch % 2]);
        let args = args![
            steps,
            wall,
            source,
            target,
            columns,
            launch * steps,
            Local(4 * size),
            Local(4 * size)
        ];
        w.job.launch("pathfinder", &[size * columns.div_ceil(size - 2 * steps)], &[size], args);
    }
    for row in costs.chunks(columns) {
        let best =
            |x: usize| want[x.saturating_sub(1)].min(want[x]).min(want[(x + 1).min(columns - 1)]);
        want = (0..columns).map(|x| row[x] + best(x)).collect();
    }
    w.expect::<i32>(buffers[0], &want, 0.0);
}

fn srad(w: &mut Workload, rng: &mut Rng) {
    let (size @ [rows, columns], lambda, q0) = ([502, 458], 0.5, 0.0625);
    let n: usize = rows * columns;
    let pixels = rng.vec(n, |rng| 1.0 + rng.unit());
    let [north, south, west, east] =
        [(rows, -1), (rows, 1), (columns, -1), (columns, 1)].map(|(len, step)| {
            w.job.input(
                &(0..len).map(|i| neighbour(i, [len, 1], step, 0) as i32).collect::<Vec<_>>(),
            )
        });
    let (image, [dn, ds, dw, de, c]) = (w.job.in_out(&pixels), from_fn(|_| w.job.output::<f32>(n)));
    let mut want = widen(&pixels);
    for _ in 0..4 {
        let args = args![rows, n, north, south, west, east, dn, ds, dw, de, q0 as f32, c, image];
        w.job.launch("srad_coefficients", &[n.next_multiple_of(256)], &[256], args);
        let args = args![lambda as f32, rows, n, south, east, dn, ds, dw, de, c, image];
        w.job.launch("srad_update", &[n.next_multiple_of(256)], &[256], args);

        let around =
            |i| [(-1, 0), (1, 0), (0, -1), (0, 1)].map(|(dx, dy)| neighbour(i, size, dx, dy));
        let coefficient = |i: usize| {
            let slopes = around(i).map(|other| want[other] / want[i] - 1.0);
            let (square, sum): (f64, f64) =
                (slopes.iter().map(|x| x * x).sum(), slopes.iter().sum());
            let q = (square / 2.0 - sum * sum / 16.0) / (1.0 + sum / 4.0).powi(2);
            (1.0 / (1.0 + (q - q0) / (q0 * (1.0 + q0)))).clamp(0.0, 1.0)
        };
        let coefficients: Vec<f64> = (0..n).map(coefficient).collect();
        let flow =
            |i: usize| around(i).map(|other| coefficients[other.max(i)] * (want[other] - want[i]));
        want = (0..n).map(|i| want[i] + lambda / 4.0 * flow(i).iter().sum::<f64>()).collect();
    }
    w.expect::<f32>(image, &want, 1e-4);
}

fn nearest_neighbor(w: &mut Workload, rng: &mut Rng) {
    let (n, lat, lng) = (400_003_usize, 30.0_f32, 90.0_f32);
    let records = rng.vec(n, |rng| [90.0 * rng.unit(), 180.0 * rng.unit()]);
    let (locations, distances) = (w.job.input(&records), w.job.output::<f32>(n));
    for _ in 0..16 {
        let args = args![locations, distances, n, lat, lng];
        w.job.launch("nearest_neighbor", &[n.next_multiple_of(64)], &[], args);
    }
    let want: Vec<f32> =
        records.iter().map(|it| ((it[0] - lat).powi(2) + (it[1] - lng).powi(2)).sqrt()).collect();
    w.expect::<f32>(distances, &want, 1e-4);
}

/// A matrix that needs no pivoting, and its factors L and U in one matrix.
fn factored(rng: &mut Rng, n: usize) -> (Vec<f32>, Vec<f64>) {
    let mut matrix = rng.vec(n * n, |rng| rng.unit() - 0.5);
    matrix.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal += 2.0 * (n as f32).sqrt());
    let mut factors = widen(&matrix);
    for pivot in 0..n {
        let (above, below) = factors.split_at_mut((pivot + 1) * n);
        let upper = &above[pivot * n + pivot..];
        for row in below.chunks_mut(n) {
            let factor = row[pivot] / upper[0];
            row[pivot..].iter_mut().zip(upper).for_each(|(x, upper)| *x -= factor * upper);
            row[pivot] = factor;
        }
    }
    (matrix, factors)
}

fn lud(w: &mut Workload, rng: &mut Rng) {
    let n = 384;
    let (matrix, want) = factored(rng, n);
    let (m, tile) = (w.job.in_out(&matrix), || Local(4 * 16 * 16));
    for offset in (0..n).step_by(16) {
        w.job.launch("lud_diagonal", &[16], &[16], args![m, tile(), n, offset]);
        let rest = n - offset - 16;
        if rest > 0 {
            w.job.launch(
                "lud_perimeter",
                &[2 * rest],
                &[32],
                args![m, tile(), tile(), tile(), n, offset],
            );
            w.job.launch(
                "lud_internal",
                &[rest, rest],
                &[16, 16],
                args![m, tile(), tile(), n, offset],
            );
        }
    }
    w.expect::<f32>(m, &want, 1e-4);
}

fn gaussian(w: &mut Workload, rng: &mut Rng) {
    let n = 208;
    let ((matrix, factors), right) = (factored(rng, n), rng.vec(n, Rng::unit));
    let (m, a, b) = (w.job.output::<f32>(n * n), w.job.in_out(&matrix), w.job.in_out(&right));
    let mut want = widen(&right);
    for pivot in 0..n - 1 {
        w.job.launch("multipliers", &[n], &[], args![m, a, n, pivot]);
        w.job.launch("eliminate", &[n, n], &[], args![m, a, b, n, pivot]);
        (pivot + 1..n).for_each(|row| want[row] -= factors[row * n + pivot] * want[pivot]);
    }
    let upper: Vec<f64> =
        (0..n * n).map(|i| if i % n < i / n { 0.0 } else { factors[i] }).collect();
    w.expect::<f32>(a, &upper, 1e-4);
    w.expect::<f32>(b, &want, 1e-4);
}

fn bfs(w: &mut Workload, rng: &mut Rng) {
    let n = 200_000;
    let lists =
        rng.vec(n, |rng| (0..3 + rng.below(7)).map(|_| rng.below(n) as i32).collect::<Vec<_>>());
    let mut total = 0;
    let node = |list: &Vec<i32>| {
        total += list.len() as i32;
        [total - list.len() as i32, list.len() as i32]
    };
    let nodes = w.job.input(&lists.iter().map(node).collect::<Vec<_>>());
    let edges = w.job.input(&lists.concat());
    let mut want: Vec<i32> = (0..n).map(|node| if node == 0 { 0 } else { -1 }).collect();
    let source: Vec<u8> = want.iter().map(|&cost| (cost == 0).into()).collect();
    let (frontier, visited, cost) =
        (w.job.in_out(&source), w.job.in_out(&source), w.job.in_out(&want));
    let (reached, changed) = (w.job.in_out(&vec![0_u8; n]), w.job.in_out(&[0_u8]));
    let (mut level, global) = (vec![0], [n.next_multiple_of(256)]);
    while !level.is_empty() {
        w.job.launch(
            "expand",
            &global,
            &[256],
            args![nodes, edges, frontier, reached, visited, cost, n],
        );
        w.job.launch("advance", &global, &[256], args![frontier, reached, visited, changed, n]);
        for node in std::mem::take(&mut level) {
            for other in lists[node].iter().map(|&other| other as usize) {
                if want[other] < 0 {
                    want[other] = want[node] + 1;
                    level.push(other);
                }
            }
        }
    }
    w.expect::<i32>(cost, &want, 0.0);
}
