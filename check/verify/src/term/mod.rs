//! Shared, simplified terms over bit-vectors. A term of width 1 is a truth value.
//!
//! Terms describe one work-item. Renaming the symbols that it does not share with another
//! work-item gives the terms of that one.

mod arithmetic;
mod logic;
mod products;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub u32);

pub const FALSE: Term = Term(0);
pub const TRUE: Term = Term(1);

/// Who agrees on the value of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    Launch,
    /// The work-items of a group; within a loop, those on the same trip.
    Group,
    Item,
}

/// The bit of [`Symbol::side`] for the work-item that `__other_int` speaks of.
pub const OTHER: u8 = 1;
/// The bit for the second work-item of a race.
pub const PARTNER: u8 = 2;

/// A variable or an uninterpreted function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol {
    /// Rises with time.
    pub index: u32,
    pub side: u8,
}

#[derive(Clone, Copy)]
pub struct SymbolData {
    pub scope: Scope,
    /// The greatest value of a variable that is never negative.
    pub most: Option<u64>,
    /// It is a local or group id.
    pub is_id: bool,
}

/// As in SMT-LIB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Const(u64),
    Apply(Symbol),
    /// A constant, and a factor for each operand.
    Sum(u64, Rc<[u64]>),
    Binary(Binary),
    Resize {
        signed: bool,
    },
    And,
    Not,
    Ite,
    Equal,
    Less {
        signed: bool,
    },
    /// The signed product of its two operands does not overflow.
    ProductFits,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub width: u32,
    pub args: Rc<[Term]>,
}

/// Inclusive bounds on a value that is read as signed.
pub type Range = (i128, i128);

struct Entry {
    node: Node,
    range: Range,
    scope: Scope,
}

pub struct Terms {
    entries: Vec<Entry>,
    known: FxHashMap<Node, Term>,
    symbols: Vec<SymbolData>,
}

pub fn ones(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

pub fn signed(width: u32, bits: u64) -> i128 {
    (((bits << (64 - width)) as i64) >> (64 - width)).into()
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self { entries: vec![], known: FxHashMap::default(), symbols: vec![] };
        terms.constant(1, 0);
        terms.constant(1, 1);
        terms
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.entries[term.0 as usize].node
    }

    pub fn width(&self, term: Term) -> u32 {
        self.node(term).width
    }

    pub fn range(&self, term: Term) -> Range {
        self.entries[term.0 as usize].range
    }

    /// The narrowest scope of its symbols.
    pub fn scope(&self, term: Term) -> Scope {
        self.entries[term.0 as usize].scope
    }

    pub fn data(&self, symbol: Symbol) -> SymbolData {
        self.symbols[symbol.index as usize]
    }

    /// The index that the next symbol gets.
    pub fn next_symbol(&self) -> u32 {
        self.symbols.len() as u32
    }

    pub fn as_const(&self, term: Term) -> Option<u64> {
        if let Kind::Const(bits) = self.node(term).kind { Some(bits) } else { None }
    }

    pub fn as_symbol(&self, term: Term) -> Option<Symbol> {
        if let Kind::Apply(symbol) = self.node(term).kind { Some(symbol) } else { None }
    }

    fn intern(&mut self, kind: Kind, width: u32, args: &[Term]) -> Term {
        let node = Node { kind, width, args: args.into() };
        if let Some(&term) = self.known.get(&node) {
            return term;
        }
        let range = self.range_of(&node);
        if range.0 == range.1 && !args.is_empty() {
            return self.constant(width, range.0 as u64);
        }
        let own = if let Kind::Apply(it) = node.kind { self.data(it).scope } else { Scope::Launch };
        let scope = args.iter().map(|&arg| self.scope(arg)).fold(own, Scope::max);
        let term = Term(self.entries.len() as u32);
        self.known.insert(node.clone(), term);
        self.entries.push(Entry { node, range, scope });
        term
    }

    pub fn constant(&mut self, width: u32, bits: u64) -> Term {
        self.intern(Kind::Const(bits & ones(width)), width, &[])
    }

    pub fn declare(&mut self, data: SymbolData) -> Symbol {
        self.symbols.push(data);
        Symbol { index: self.next_symbol() - 1, side: 0 }
    }

    pub fn symbol(&mut self, scope: Scope) -> Symbol {
        self.declare(SymbolData { scope, most: None, is_id: false })
    }

    /// One symbol is a family of functions, one for each list of widths.
    pub fn apply(&mut self, symbol: Symbol, width: u32, args: &[Term]) -> Term {
        self.intern(Kind::Apply(symbol), width, args)
    }

    pub fn fresh(&mut self, scope: Scope, width: u32) -> Term {
        let symbol = self.symbol(scope);
        self.apply(symbol, width, &[])
    }

    /// The terms that `roots` are made of, each after its operands.
    pub fn parts(&self, roots: &[Term]) -> Vec<Term> {
        let mut seen: FxHashSet<Term> = roots.iter().copied().collect();
        let mut stack = roots.to_vec();
        while let Some(term) = stack.pop() {
            stack.extend(self.node(term).args.iter().filter(|&&arg| seen.insert(arg)));
        }
        let mut parts: Vec<Term> = seen.into_iter().collect();
        parts.sort_unstable();
        parts
    }

    pub fn symbols_of(&self, roots: &[Term]) -> Vec<Symbol> {
        self.parts(roots).into_iter().filter_map(|part| self.as_symbol(part)).collect()
    }

    /// Rebuilds `root` from the leaves up. `replace` sees each application of a symbol, with its
    /// width and its rebuilt operands.
    pub fn rewrite(
        &mut self,
        root: Term,
        mut replace: impl FnMut(&mut Self, Symbol, u32, &[Term]) -> Option<Term>,
    ) -> Term {
        let mut new: FxHashMap<Term, Term> = FxHashMap::default();
        for part in self.parts(&[root]) {
            let node = self.node(part).clone();
            let args: Vec<Term> = node.args.iter().map(|arg| new[arg]).collect();
            let replaced = self.as_symbol(part).and_then(|it| replace(self, it, node.width, &args));
            let term = match replaced {
                Some(term) => term,
                None if *args == *node.args => part,
                None => self.rebuild(&node, &args),
            };
            new.insert(part, term);
        }
        new[&root]
    }

    /// Puts each second term in place of its first, which is a variable.
    pub fn substitute(&mut self, root: Term, pairs: &[(Term, Term)]) -> Term {
        self.rewrite(root, |terms, symbol, _, _| {
            pairs.iter().find(|pair| terms.as_symbol(pair.0) == Some(symbol)).map(|pair| pair.1)
        })
    }

    /// Moves each symbol to the side that `side` gives.
    pub fn rename(&mut self, root: Term, side: impl Fn(Symbol, SymbolData) -> u8) -> Term {
        self.rewrite(root, |terms, symbol, width, args| {
            let side = side(symbol, terms.data(symbol));
            (side != symbol.side).then(|| terms.apply(Symbol { side, ..symbol }, width, args))
        })
    }

    /// Exchanges this work-item and the other one, which agree on what has scope `shared`.
    pub fn swap(&mut self, root: Term, shared: Scope) -> Term {
        self.rename(root, |it, data| if data.scope > shared { it.side ^ OTHER } else { it.side })
    }

    /// That the work-item on `side` has the same value for each of these ids.
    pub fn same_ids(&mut self, ids: &[Term], side: u8) -> Term {
        let same = ids.iter().map(|&id| {
            let theirs = self.rename(id, |_, _| side);
            self.equal(id, theirs)
        });
        let same: Vec<Term> = same.collect();
        self.and(&same)
    }

    pub fn rebuild(&mut self, node: &Node, args: &[Term]) -> Term {
        match node.kind {
            Kind::Const(bits) => self.constant(node.width, bits),
            Kind::Apply(symbol) => self.apply(symbol, node.width, args),
            Kind::Sum(constant, ref factors) => {
                let parts = args.iter().copied().zip(factors.iter().copied());
                self.sum(node.width, constant, &parts.collect::<Vec<(Term, u64)>>())
            }
            Kind::Binary(op) => self.binary(op, args[0], args[1]),
            Kind::Resize { signed } => self.resize(args[0], node.width, signed),
            Kind::ProductFits => self.product_fits(args[0], args[1]),
            Kind::And => self.and(args),
            Kind::Not => self.not(args[0]),
            Kind::Ite => self.ite(args[0], args[1], args[2]),
            Kind::Equal => self.equal(args[0], args[1]),
            Kind::Less { signed } => self.less(args[0], args[1], signed),
        }
    }
}
