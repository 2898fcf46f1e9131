//! Kernels in the style of PolyBench/GPU, with its work-group sizes.

use super::{EPSILON, Workload, args, entries, product, small_integers, transpose, widen};
use crate::host::Rng;

entries!("polybench": gemm, syrk, atax, bicg, jacobi, covariance);

const BLOCK: [usize; 2] = [32, 8];

fn scaled_sum(alpha: f32, product: &[f32], beta: f32, c: &[f32]) -> Vec<f32> {
    product.iter().zip(c).map(|(product, c)| alpha * product + beta * c).collect()
}

fn gemm(w: &mut Workload, rng: &mut Rng) {
    let (n, alpha, beta) = (320, 3.0, 2.0);
    let [a, b, c] = [(); 3].map(|()| small_integers(rng, n * n, 32));
    let out = w.job.in_out(&c);
    let args = args![w.job.input(&a), w.job.input(&b), out, alpha, beta, n, n, n];
    w.job.launch("gemm", &[n, n], &BLOCK, args);
    w.expect::<f32>(out, &scaled_sum(alpha, &product(&a, &b, n), beta, &c), 0.0);
}

fn syrk(w: &mut Workload, rng: &mut Rng) {
    let (n, m, alpha, beta) = (256, 300, 3.0, 2.0);
    let (a, c) = (small_integers(rng, n * m, 32), small_integers(rng, n * n, 32));
    let out = w.job.in_out(&c);
    let args = args![w.job.input(&a), out, alpha, beta, m, n];
    w.job.launch("syrk", &[n, n], &BLOCK, args);
    w.expect::<f32>(out, &scaled_sum(alpha, &product(&a, &transpose(&a, m), n), beta, &c), 0.0);
}

fn atax(w: &mut Workload, rng: &mut Rng) {
    let n = 1536;
    let (matrix, x) = (small_integers(rng, n * n, 4), small_integers(rng, n, 4));
    let (a, input) = (w.job.input(&matrix), w.job.input(&x));
    let [tmp, y] = [(); 2].map(|()| w.job.in_out(&vec![0.0_f32; n]));
    w.job.launch("atax_rows", &[n], &[32], args![a, input, tmp, n, n]);
    w.job.launch("atax_columns", &[n], &[32], args![a, y, tmp, n, n]);
    w.expect::<f32>(y, &product(&product(&matrix, &x, 1), &matrix, n), 0.0);
}

fn bicg(w: &mut Workload, rng: &mut Rng) {
    let (nx, ny) = (1200, 1100);
    let [matrix, p, r] = [nx * ny, ny, nx].map(|len| small_integers(rng, len, 32));
    let [a, p_in, r_in] = [&matrix, &p, &r].map(|values| w.job.input(&widen(values)));
    let (q, s) = (w.job.output::<f64>(nx), w.job.output::<f64>(ny));
    w.job.launch("bicg_q", &[nx.next_multiple_of(256)], &[256], args![a, p_in, q, nx, ny]);
    w.job.launch("bicg_s", &[ny.next_multiple_of(256)], &[256], args![a, r_in, s, nx, ny]);
    w.expect::<f64>(q, &product(&matrix, &p, 1), 0.0);
    w.expect::<f64>(s, &product(&r, &matrix, ny), 0.0);
}

fn jacobi(w: &mut Workload, rng: &mut Rng) {
    let (n, steps) = (640, 10);
    let grid = rng.vec(n * n, Rng::unit);
    let (a, b) = (w.job.in_out(&grid), w.job.output::<f32>(n * n));
    let mut want = widen(&grid);
    for _ in 0..steps {
        w.job.launch("jacobi_sweep", &[n, n], &BLOCK, args![a, b, n]);
        w.job.launch("jacobi_copy", &[n, n], &BLOCK, args![a, b, n]);
        let old = want.clone();
        for i in (1..n - 1).flat_map(|row| row * n + 1..row * n + n - 1) {
            want[i] = 0.2 * (old[i] + old[i - 1] + old[i + 1] + old[i - n] + old[i + n]);
        }
    }
    w.expect::<f32>(a, &want, 8.0 * f64::from(steps) * EPSILON);
}

fn covariance(w: &mut Workload, rng: &mut Rng) {
    let (m, n) = (256, 200);
    let values = small_integers(rng, n * m, 8);
    let means: Vec<f32> =
        product(&vec![1.0; n], &values, m).iter().map(|sum| sum / n as f32).collect();
    let centred: Vec<f32> =
        values.iter().zip(means.iter().cycle()).map(|(x, mean)| x - mean).collect();
    let (data, mean, out) =
        (w.job.in_out(&values), w.job.output::<f32>(m), w.job.output::<f32>(m * m));
    w.job.launch("column_means", &[m], &[256], args![mean, data, m, n]);
    w.job.launch("centre", &[m, n], &BLOCK, args![mean, data, m, n]);
    w.job.launch("covariance", &[m], &[64], args![out, data, m, n]);
    w.expect::<f32>(out, &product(&transpose(&centred, m), &centred, m), 0.02);
}
