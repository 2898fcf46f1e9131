//! Source text as a tree, and its reduction.
//!
//! All that keeps a kernel well defined (a bound, a guard, the barriers around an exchange) is
//! fixed text within one node. So any statement may go, and any expression may become another of
//! its type. A cut that takes a name out of its scope fails to build, and is not kept.

#[derive(Clone)]
pub enum Part {
    Text(String),
    Block(Vec<Node>),
    /// An expression, and a constant of its type.
    Expr(Node, String),
}

#[derive(Clone, Default)]
pub struct Node(pub Vec<Part>);

/// Makes a node of text, blocks and expressions.
macro_rules! node {
    ($($part:expr),* $(,)?) => { $crate::tree::Node(vec![$($crate::tree::Part::from($part)),*]) };
}
pub(crate) use node;

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Vec<Node>> for Part {
    fn from(statements: Vec<Node>) -> Self {
        Self::Block(statements)
    }
}

impl Node {
    /// Makes a node of `template`, with each `#` replaced by the next of `holes`.
    pub fn fill(template: &str, holes: impl IntoIterator<Item = Part>) -> Self {
        let mut holes = holes.into_iter();
        let pieces = template.split('#').flat_map(|text| [Some(text.into()), holes.next()]);
        Self(pieces.flatten().collect())
    }

    pub fn text(&self) -> String {
        self.0.iter().map(Part::text).collect()
    }

    /// The node after the cut of this number, counting in preorder, or `None` past the last one.
    pub fn cut(&self, number: &mut usize) -> Option<Self> {
        self.0.iter().enumerate().find_map(|(index, part)| {
            let part = part.cut(number)?;
            Some(Self([&self.0[..index], &[part], &self.0[index + 1..]].concat()))
        })
    }
}

fn is_due(number: &mut usize) -> bool {
    std::mem::replace(number, number.wrapping_sub(1)) == 0
}

impl Part {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Block(statements) => statements.iter().map(|node| node.text() + "\n").collect(),
            Self::Expr(node, _) => node.text(),
        }
    }

    fn cut(&self, number: &mut usize) -> Option<Self> {
        match self {
            Self::Text(_) => None,
            Self::Block(statements) => cut_block(statements, number).map(Self::Block),
            Self::Expr(node, constant) => {
                if node.text().len() > constant.len() && is_due(number) {
                    return Some(Self::Expr(node![constant.clone()], constant.clone()));
                }
                let alike =
                    |part: &&Part| matches!(part, Self::Expr(_, other) if other == constant);
                let operand = node.0.iter().filter(alike).find(|_| is_due(number)).cloned();
                operand.or_else(|| Some(Self::Expr(node.cut(number)?, constant.clone())))
            }
        }
    }
}

fn cut_block(statements: &[Node], number: &mut usize) -> Option<Vec<Node>> {
    let with =
        |index: usize, new: &[Node]| [&statements[..index], new, &statements[index + 1..]].concat();
    if let Some(index) = (0..statements.len()).find(|_| is_due(number)) {
        return Some(with(index, &[]));
    }
    statements.iter().enumerate().find_map(|(index, statement)| {
        // Out of its own loop, an exit might leave one that holds a barrier.
        let stays =
            |part: &&Part| !["break", "continue"].iter().any(|exit| part.text().contains(exit));
        let mut bodies = statement.0.iter().filter(stays).filter_map(|part| match part {
            Part::Block(body) => Some(body),
            _ => None,
        });
        let hoisted = bodies.find(|_| is_due(number)).map(|body| with(index, body));
        hoisted.or_else(|| Some(with(index, &[statement.cut(number)?])))
    })
}
