//! Fresh memory for a module's variables.

use heddle_ir::Module;
use heddle_opt::vectorize::MARGIN;

use crate::test::Result;

pub struct Memory {
    /// Each variable between two margins, as in the arena.
    padded: Vec<Vec<u8>>,
    pub addresses: Vec<u64>,
}

impl Memory {
    /// A variable without an initializer holds bytes that look random, and are the same each time.
    pub fn new(module: &Module) -> Self {
        let (mut padded, mut addresses) = (Vec::new(), Vec::new());
        let mut state = 1_u32;
        for global in module.globals.values() {
            let mut bytes = vec![0; (global.size + 2 * MARGIN) as usize];
            let own = &mut bytes[MARGIN as usize..][..global.size as usize];
            if global.init.is_empty() {
                for byte in own {
                    state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                    *byte = (state >> 24) as u8;
                }
            } else {
                own[..global.init.len()].copy_from_slice(&global.init);
            }
            addresses.push(bytes.as_mut_ptr().expose_provenance() as u64 + MARGIN);
            padded.push(bytes);
        }
        Self { padded, addresses }
    }

    /// Compares the variables of `module`, which come first in both.
    pub fn compare(&self, wanted: &Self, module: &Module) -> Result<()> {
        for (global, (got, want)) in
            module.globals.values().zip(self.padded.iter().zip(&wanted.padded))
        {
            if got != want {
                let at = got.iter().zip(want).position(|(a, b)| a != b).unwrap();
                let (offset, name) = (at as i64 - MARGIN as i64, &global.name);
                return Err(
                    format!("byte {offset} of @{name} is {}, not {}", got[at], want[at]).into()
                );
            }
        }
        Ok(())
    }
}
