//! Counts of operations, by the kind of unit that runs them.

use heddle_target::Throughput;

#[derive(Clone, Copy, Default)]
pub struct Work {
    pub integer: f64,
    pub vector: f64,
    pub loads: f64,
    pub stores: f64,
    /// Cycles of the divider, or of waiting for memory.
    pub stalls: f64,
}

impl Work {
    pub fn add(&mut self, other: Self, times: f64) {
        self.integer += times * other.integer;
        self.vector += times * other.vector;
        self.loads += times * other.loads;
        self.stores += times * other.stores;
        self.stalls += times * other.stalls;
    }

    pub fn operations(self) -> f64 {
        self.integer + self.vector + self.loads + self.stores
    }

    /// The time that it takes if no operation waits for another.
    pub fn cycles(self, rates: &Throughput) -> f64 {
        let issue = self.operations() / rates.issue;
        let units = [
            self.integer / rates.integer,
            self.vector / rates.vector,
            self.loads / rates.loads,
            self.stores / rates.stores,
            self.stalls,
        ];
        let busiest = units.into_iter().fold(issue, f64::max);
        rates.overlapped_share * busiest + rates.sequential_share * (issue + self.stalls)
    }
}
