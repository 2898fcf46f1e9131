//! Remembers which macros each token came through, for the notes on a diagnostic.
//!
//! Each expansion takes one number for each piece of its macro's body, so that a token needs only
//! that number, and an expansion only one record.

use crate::source::Pos;
use crate::token::Symbol;

/// One piece of a macro's body, in one expansion of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin(u32);

impl Origin {
    /// The token was written where it stands, perhaps as a macro's argument.
    pub const TEXT: Self = Self(0);

    /// That of a later piece of the same expansion.
    pub fn plus(self, pieces: usize) -> Self {
        Self(self.0.saturating_add(pieces as u32))
    }
}

/// Where the pieces of one macro's body were written.
#[derive(Clone, Copy, Default)]
pub struct BodyPlaces {
    first: u32,
    count: u32,
}

struct Expansion {
    first: Origin,
    name: Symbol,
    /// That of the macro's name, which may itself have come from a macro.
    outer: Origin,
    first_place: u32,
}

pub struct Expansions {
    all: Vec<Expansion>,
    places: Vec<Pos>,
    next: Origin,
}

impl Default for Expansions {
    fn default() -> Self {
        Self { all: Vec::new(), places: Vec::new(), next: Origin::TEXT.plus(1) }
    }
}

impl Expansions {
    pub fn define(&mut self, places: impl ExactSizeIterator<Item = Pos>) -> BodyPlaces {
        let body = BodyPlaces { first: self.places.len() as u32, count: places.len() as u32 };
        self.places.extend(places);
        body
    }

    /// Gives the origin of the body's first piece.
    pub fn expand(&mut self, name: Symbol, used_at: Pos, body: BodyPlaces) -> Origin {
        let first = self.next;
        self.next = first.plus(body.count as usize);
        self.all.push(Expansion { first, name, outer: used_at.origin, first_place: body.first });
        first
    }

    /// The macros that a token came through, the outermost first, each with the place in its body.
    pub fn trace(&self, mut origin: Origin) -> Vec<(Symbol, Pos)> {
        let mut macros = Vec::new();
        // Once the numbers have run out, all tokens have the last.
        while origin != Origin::TEXT && origin.0 < u32::MAX {
            let expansion = &self.all[self.all.partition_point(|it| it.first <= origin) - 1];
            let place = expansion.first_place + (origin.0 - expansion.first.0);
            macros.push((expansion.name, self.places[place as usize]));
            origin = expansion.outer;
        }
        macros.reverse();
        macros
    }
}
