//! Classes of values that should take the same form, each with a sum of votes on which.

use heddle_ir::{EntityRef, Value};

/// A union-find forest.
pub struct Classes {
    parents: Vec<u32>,
    votes: Vec<i32>,
}

impl Classes {
    pub fn new(values: usize) -> Self {
        Self { parents: (0..values as u32).collect(), votes: vec![0; values] }
    }

    fn root(&mut self, value: Value) -> usize {
        let mut index = value.index();
        while self.parents[index] as usize != index {
            self.parents[index] = self.parents[self.parents[index] as usize];
            index = self.parents[index] as usize;
        }
        index
    }

    pub fn unite(&mut self, a: Value, b: Value) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            self.parents[a] = b as u32;
            self.votes[b] += self.votes[a];
        }
    }

    pub fn vote(&mut self, value: Value, votes: i32) {
        let root = self.root(value);
        self.votes[root] += votes;
    }

    pub fn votes(&mut self, value: Value) -> i32 {
        let root = self.root(value);
        self.votes[root]
    }
}
