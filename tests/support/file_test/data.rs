//! The values that a file test puts in its buffers and arguments.

use heddle_kernels::host::job::{Data, Place};
use heddle_kernels::host::{Result, Rng};

use crate::Number;

/// So many bytes of the values that `text` describes. `place` finds what follows a `&`.
pub fn fill(
    number: Number,
    bytes: usize,
    text: &str,
    rng: &mut Rng,
    place: &mut dyn FnMut(&str) -> Result<Place>,
) -> Result<Data> {
    let mut data = Data::default();
    let count = bytes.div_ceil(number.bytes());
    let range =
        if text.is_empty() { if number.is_float() { "-8..8" } else { "0..64" } } else { text };
    if let Some((low, high)) = range.split_once("..") {
        data.bytes = random(number, count, low, high, rng)?;
    } else if text == "bits" {
        (0..bytes.div_ceil(8)).for_each(|_| data.bytes.extend(rng.bits().to_le_bytes()));
    } else if text == "index" {
        (0..count).for_each(|index| number.push_int(index as i64, &mut data.bytes));
    } else {
        for value in text.split(',').cycle() {
            match value.strip_prefix('&') {
                Some(target) if data.bytes.len() + size_of::<u64>() > bytes => {
                    return Err(format!("the address of `{target}` does not fit").into());
                }
                Some(target) => {
                    data.addresses.push((data.bytes.len(), place(target)?));
                    data.bytes.extend(0_u64.to_le_bytes());
                }
                None => number.push_text(value, &mut data.bytes)?,
            }
            if data.bytes.len() >= bytes {
                break;
            }
        }
    }
    data.bytes.truncate(bytes);
    Ok(data)
}

fn random(number: Number, count: usize, low: &str, high: &str, rng: &mut Rng) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count * number.bytes());
    if low.contains('.') || high.contains('.') {
        // Every bit of the mantissa is used, so that the order of a sum shows.
        let (low, high): (f64, f64) = (low.parse()?, high.parse()?);
        for _ in 0..count {
            let unit = (rng.bits() >> 11) as f64 / (1_u64 << 53) as f64;
            number.push_float(low + unit * (high - low), &mut bytes);
        }
        return Ok(bytes);
    }
    let (low, high): (i64, i64) = (low.parse()?, high.parse()?);
    for _ in 0..count {
        match number.is_float() {
            // Quarters keep short sums and products exact, fused or not.
            true => number.push_float(rng.range(4 * low..4 * high) as f64 / 4.0, &mut bytes),
            false => number.push_int(rng.range(low..high), &mut bytes),
        }
    }
    Ok(bytes)
}
