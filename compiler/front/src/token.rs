//! Tokens, keywords and interned spellings.

use std::ops::Index;
use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use heddle_ir::{AccessQualifier, Space};
use rustc_hash::FxHashMap;

use crate::source::Pos;

/// An interned spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol);

macro_rules! kinds {
    ($($name:ident $text:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            Name,
            /// Only after preprocessing; until then a keyword is a name.
            Keyword(Keyword),
            Number,
            Character,
            String,
            /// A character that is no part of the language, or a quote that is never closed.
            Stray,
            OpenComment,
            Newline,
            End,
            $($name,)*
        }

        impl Kind {
            pub fn punctuation(self) -> Option<&'static str> {
                match self {
                    $(Self::$name => Some($text),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    OpenParen "(" CloseParen ")" OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}"
    Comma "," Semicolon ";" Colon ":" Question "?" Dot "." Arrow "->" Ellipsis "..."
    Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Amp "&" Pipe "|" Caret "^" Tilde "~" Bang "!"
    Shl "<<" Shr ">>" AmpAmp "&&" PipePipe "||" PlusPlus "++" MinusMinus "--"
    Less "<" Greater ">" LessEq "<=" GreaterEq ">=" EqEq "==" BangEq "!="
    Eq "=" PlusEq "+=" MinusEq "-=" StarEq "*=" SlashEq "/=" PercentEq "%="
    AmpEq "&=" PipeEq "|=" CaretEq "^=" ShlEq "<<=" ShrEq ">>=" Hash "#" HashHash "##"
}

impl Kind {
    /// How tightly a binary operator binds, from 1 up.
    pub fn precedence(self) -> Option<u8> {
        Some(match self {
            Self::PipePipe => 1,
            Self::AmpAmp => 2,
            Self::Pipe => 3,
            Self::Caret => 4,
            Self::Amp => 5,
            Self::EqEq | Self::BangEq => 6,
            Self::Less | Self::Greater | Self::LessEq | Self::GreaterEq => 7,
            Self::Shl | Self::Shr => 8,
            Self::Plus | Self::Minus => 9,
            Self::Star | Self::Slash | Self::Percent => 10,
            _ => return None,
        })
    }
}

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Void, Bool, Char, Short, Int, Long, Half, Float, Double, Signed, Unsigned,
    Struct, Union, Enum, Typeof,
    Const, Volatile, Restrict, Space(Space), Access(AccessQualifier),
    Typedef, Extern, Static, Inline, Kernel, Attribute, Alignas,
    /// A specifier that changes nothing here, such as `register`.
    Ignored,
    If, Else, Switch, Case, Default, While, Do, For, Goto, Continue, Break, Return,
    Sizeof, Alignof, VecStep, Generic, StaticAssert, Extension, Asm, True, False,
}

#[rustfmt::skip]
const KEYWORDS: &[(&str, Keyword)] = {
    use {AccessQualifier as A, Keyword::*, heddle_ir::Space as S};
    &[
        ("void", Void), ("bool", Bool), ("_Bool", Bool), ("char", Char), ("short", Short),
        ("int", Int), ("long", Long), ("half", Half), ("_Float16", Half), ("__fp16", Half),
        ("float", Float), ("double", Double), ("unsigned", Unsigned),
        ("signed", Signed), ("__signed", Signed), ("__signed__", Signed),
        ("struct", Struct), ("union", Union), ("enum", Enum),
        ("__typeof", Typeof), ("__typeof__", Typeof),
        ("const", Const), ("__const", Const), ("__const__", Const),
        ("volatile", Volatile), ("__volatile", Volatile), ("__volatile__", Volatile),
        ("restrict", Restrict), ("__restrict", Restrict), ("__restrict__", Restrict),
        ("private", Space(S::Private)), ("__private", Space(S::Private)),
        ("local", Space(S::Local)), ("__local", Space(S::Local)),
        ("global", Space(S::Global)), ("__global", Space(S::Global)),
        ("constant", Space(S::Constant)), ("__constant", Space(S::Constant)),
        ("generic", Space(S::Generic)), ("__generic", Space(S::Generic)),
        ("read_only", Access(A::ReadOnly)), ("__read_only", Access(A::ReadOnly)),
        ("write_only", Access(A::WriteOnly)), ("__write_only", Access(A::WriteOnly)),
        ("read_write", Access(A::ReadWrite)), ("__read_write", Access(A::ReadWrite)),
        ("typedef", Typedef), ("extern", Extern), ("static", Static),
        ("inline", Inline), ("__inline", Inline), ("__inline__", Inline),
        ("kernel", Kernel), ("__kernel", Kernel),
        ("__attribute", Attribute), ("__attribute__", Attribute), ("_Alignas", Alignas),
        ("auto", Ignored), ("register", Ignored), ("_Noreturn", Ignored),
        ("if", If), ("else", Else), ("switch", Switch), ("case", Case), ("default", Default),
        ("while", While), ("do", Do), ("for", For), ("goto", Goto), ("continue", Continue),
        ("break", Break), ("return", Return), ("sizeof", Sizeof), ("vec_step", VecStep),
        ("_Alignof", Alignof), ("__alignof", Alignof), ("__alignof__", Alignof),
        ("_Generic", Generic), ("_Static_assert", StaticAssert), ("__extension__", Extension),
        ("__asm", Asm), ("__asm__", Asm), ("true", True), ("false", False),
    ]
};

impl Symbol {
    pub fn keyword(self) -> Option<Keyword> {
        KEYWORDS.get(self.index()).map(|entry| entry.1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// White space comes before it.
    pub spaced: bool,
    /// It named a macro during that macro's own expansion, so it never expands.
    pub painted: bool,
    /// Meaningless for punctuation.
    pub text: Symbol,
    /// For a token from a macro's body, where the macro was used.
    pub pos: Pos,
}

impl Token {
    pub fn new(kind: Kind, text: Symbol, pos: Pos) -> Self {
        Self { kind, spaced: false, painted: false, text, pos }
    }

    pub fn bare(kind: Kind, pos: Pos) -> Self {
        Self::new(kind, Symbol::default(), pos)
    }
}

/// The keywords come first, so that a symbol's index tells whether it is one.
pub struct Names {
    symbols: FxHashMap<Arc<str>, Symbol>,
    texts: PrimaryMap<Symbol, Arc<str>>,
}

impl Names {
    pub fn new() -> Self {
        let symbols = FxHashMap::with_capacity_and_hasher(800, Default::default());
        let mut names = Self { symbols, texts: PrimaryMap::with_capacity(800) };
        for (text, _) in KEYWORDS {
            names.intern(text);
        }
        names
    }

    pub fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.symbols.get(text) {
            return symbol;
        }
        let text: Arc<str> = text.into();
        let symbol = self.texts.push(text.clone());
        self.symbols.insert(text, symbol);
        symbol
    }

    /// The spelling, free of any borrow.
    pub fn shared(&self, symbol: Symbol) -> Arc<str> {
        self.texts[symbol].clone()
    }

    pub fn spelling(&self, token: Token) -> &str {
        match token.kind {
            Kind::Newline | Kind::End | Kind::OpenComment => "",
            kind => kind.punctuation().unwrap_or_else(|| &self[token.text]),
        }
    }

    /// The tokens as they were written, with single spaces.
    pub fn join(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for &token in tokens {
            if token.spaced && !text.is_empty() {
                text.push(' ');
            }
            text += self.spelling(token);
        }
        text
    }
}

impl Index<Symbol> for Names {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.texts[symbol]
    }
}
