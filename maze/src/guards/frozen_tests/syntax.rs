//! What is read from a source file, whatever its language.

use std::path::PathBuf;

use tree_sitter::{Language, Node, Parser, Tree};

/// Tests are not looked for in modules or classes nested deeper than this, which bounds the recursion.
pub const DEEPEST_NESTING: usize = 64;
/// Ends a Python statement. It is also put after the tokens of a test that may not grow.
pub const END: &str = "<end>";
pub const END_OF_BLOCK: &str = "<end of block>";

#[derive(Default)]
pub struct Contents {
    pub tests: Vec<Test>,
    pub modules: Vec<Module>,
    pub has_error: bool,
}

/// A test, or a helper or constant that only tests use.
pub struct Test {
    /// As a sentence would have it, such as "the test `sorts`".
    pub name: String,
    /// What around it decides whether it runs, such as a `cfg` on its module.
    pub conditions: Vec<String>,
    /// Its code without comments or layout. If it may grow, this lacks the token that closes it.
    pub tokens: Vec<String>,
    pub source: String,
}

/// A Rust `mod name;`.
#[derive(Clone, PartialEq)]
pub struct Module {
    /// Its file without `.rs` or `/mod.rs`.
    pub path: PathBuf,
    pub conditions: Vec<String>,
}

impl Contents {
    /// Adds conditions that hold for the whole file.
    pub fn put_under(&mut self, conditions: &[String]) {
        for test in &mut self.tests {
            test.conditions.extend_from_slice(conditions);
            test.conditions.sort();
            test.conditions.dedup();
        }
    }
}

impl Test {
    /// Whether it does all that `earlier` did, and does that first.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.tokens.starts_with(&earlier.tokens) && self.conditions == earlier.conditions
    }
}

pub fn parse(language: Language, source: &str) -> Tree {
    let mut parser = Parser::new();
    parser.set_language(&language).expect("the grammar was built for this parser");
    parser.parse(source, None).expect("parsing has no time limit")
}

pub fn text<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

pub fn field_text<'a>(node: Node, field: &str, source: &'a str) -> &'a str {
    node.child_by_field_name(field).map_or("", |child| text(child, source))
}

pub fn named_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// The tokens of a node, without what a formatter or a note could change.
pub fn tokens(node: Node, source: &str) -> Vec<String> {
    enum Step<'a> {
        Enter(Node<'a>),
        Emit(&'static str),
    }
    let mut tokens: Vec<String> = Vec::new();
    let mut steps = vec![Step::Enter(node)];
    while let Some(step) = steps.pop() {
        let node = match step {
            Step::Enter(node) => node,
            Step::Emit(token) => {
                tokens.push(token.into());
                continue;
            }
        };
        match node.kind() {
            "comment" | "line_comment" | "block_comment" | "line_continuation" => {}
            "expression_statement" if is_docstring(node) => {}
            // Python's two kinds of quotes mean the same.
            "string" => tokens.push(text(node, source).replace('\'', "\"")),
            ")" | "]" | "}" => {
                tokens.pop_if(|last| last == ",");
                tokens.push(node.kind().into());
            }
            kind if kind.ends_with("_literal") || node.child_count() == 0 => tokens.push(text(node, source).into()),
            kind => {
                // In Python the layout ends statements and blocks, so those ends become tokens.
                let is_python_block = kind == "block" && node.child(0).is_some_and(|first| first.kind() != "{");
                if is_python_block {
                    steps.push(Step::Emit(END_OF_BLOCK));
                }
                let children: Vec<Node> = node.children(&mut node.walk()).collect();
                for child in children.into_iter().rev() {
                    if is_python_block && !child.is_extra() && !is_docstring(child) {
                        steps.push(Step::Emit(END));
                    }
                    steps.push(Step::Enter(child));
                }
            }
        }
    }
    tokens
}

/// Whether a Python statement is only a string.
pub fn is_docstring(statement: Node) -> bool {
    let is_a_string = statement.child(0).is_some_and(|child| child.kind() == "string");
    statement.kind() == "expression_statement" && statement.child_count() == 1 && is_a_string
}
