//! Finds the tests in a Python file: what pytest and unittest collect, and doctests.

use std::collections::HashMap;
use std::path::Path;

use tree_sitter::Node;

use super::names::is_named_like_a_test;
use super::syntax::{self, Contents, DEEPEST_NESTING, END, END_OF_BLOCK, Test};

/// A file with tests has one of these.
pub const SIGNS: [&str; 3] = ["def test", ">>>", "assert"];
/// With these, code beside a test can keep it from running or failing.
const SWITCHES: [&str; 12] = [
    "pytestmark",
    "pytest.skip",
    "pytest.xfail",
    "pytest.exit",
    "importorskip",
    "SkipTest",
    "skipTest",
    "__test__",
    "__unittest_skip",
    "load_tests",
    "pytest_generate_tests",
    "autouse",
];
/// With these, a file runs its own tests.
const RUNNERS: [&str; 3] = ["testmod(", "unittest.main(", "pytest.main("];

/// What holds for the statements of a module or a class.
#[derive(Clone)]
struct Scope {
    conditions: Vec<String>,
    is_for_tests: bool,
    depth: usize,
}

pub fn read(path: &Path, source: &str, is_test_file: bool) -> Contents {
    let tree = syntax::parse(tree_sitter_python::LANGUAGE.into(), source);
    let is_collected = is_named_like_a_test(path);
    let is_for_tests = is_test_file || (is_collected && checks_something(source));
    // Runners go by a file's name, so a test that moves to another kind of file may no longer run.
    let conditions = Vec::from_iter(is_collected.then(|| "in a file that runners collect".into()));
    let mut reader = Reader { source, tests: Vec::new() };
    reader.read_statements(tree.root_node(), Scope { conditions, is_for_tests, depth: 0 });
    reader.read_docstrings(tree.root_node(), 0);
    if !reader.tests.is_empty() {
        reader.read_runners();
    }
    Contents { tests: reader.tests, modules: Vec::new(), has_error: tree.root_node().has_error() }
}

/// This tells a test from a function that evaluates a model on its test set.
fn checks_something(code: &str) -> bool {
    ["assert", "raises", "pytest", "unittest"].iter().any(|word| code.contains(word))
}

struct Reader<'a> {
    source: &'a str,
    tests: Vec<Test>,
}

impl<'a> Reader<'a> {
    fn read_statements(&mut self, block: Node, mut scope: Scope) {
        scope.depth += 1;
        if scope.depth > DEEPEST_NESTING {
            return;
        }
        let statements = self.in_force(block);
        let switches = statements.iter().filter(|statement| self.is_switch(**statement, &scope));
        let switches: Vec<String> = switches.map(|switch| syntax::tokens(*switch, self.source).join(" ")).collect();
        scope.conditions.extend(switches);
        for statement in statements {
            let definition = undecorated(statement);
            let is_test = self.is_test(statement, &scope);
            match (definition.kind(), definition.child_by_field_name("body")) {
                ("class_definition", Some(body)) if is_test || scope.is_for_tests => {
                    let mut header = syntax::tokens(statement, self.source);
                    header.truncate(header.len() - syntax::tokens(body, self.source).len());
                    let conditions = [scope.conditions.clone(), vec![header.join(" ")]].concat();
                    self.read_statements(body, Scope { conditions, is_for_tests: true, ..scope });
                }
                // New tests and moved code need other imports.
                ("import_statement" | "import_from_statement" | "future_import_statement" | "pass_statement", _) => {}
                _ if is_test || scope.is_for_tests => self.add(statement, is_test, &scope),
                _ => {}
            }
        }
    }

    fn add(&mut self, statement: Node, is_test: bool, scope: &Scope) {
        let code = syntax::text(statement, self.source);
        let name = match self.defined_name(statement) {
            "" => code.lines().next().unwrap_or_default(),
            name => name,
        };
        let mut tokens = syntax::tokens(statement, self.source);
        // One more statement inside `with raises(...)` could supply the error.
        let may_grow = ["function_definition", "if_statement"].contains(&undecorated(statement).kind());
        if may_grow {
            tokens.pop_if(|last| last == END_OF_BLOCK);
        } else {
            tokens.push(END.into());
        }
        self.tests.push(Test {
            name: format!("the {} `{name}`", if is_test { "test" } else { "test code" }),
            conditions: scope.conditions.clone(),
            tokens,
            source: code.into(),
        });
    }

    /// The statements of a block, without the definitions whose name a later statement takes or deletes.
    fn in_force<'tree>(&self, block: Node<'tree>) -> Vec<Node<'tree>> {
        let mut statements = syntax::named_children(block);
        statements.retain(|statement| !statement.is_extra() && !syntax::is_docstring(*statement));
        let last_bindings: HashMap<&str, Node> =
            statements.iter().map(|statement| (self.bound_name(*statement), *statement)).collect();
        statements.retain(|statement| {
            let name = self.defined_name(*statement);
            name.is_empty() || last_bindings[name] == *statement
        });
        statements
    }

    /// It is empty unless the statement defines a function or a class.
    fn defined_name(&self, statement: Node) -> &'a str {
        let definition = undecorated(statement);
        if definition.kind().ends_with("_definition") {
            syntax::field_text(definition, "name", self.source)
        } else {
            ""
        }
    }

    fn bound_name(&self, statement: Node) -> &'a str {
        match (statement.kind(), statement.named_child(0)) {
            ("delete_statement", Some(target)) => syntax::text(target, self.source),
            ("expression_statement", Some(first)) if first.kind() == "assignment" => {
                syntax::field_text(first, "left", self.source)
            }
            _ => self.defined_name(statement),
        }
    }

    fn is_test(&self, statement: Node, scope: &Scope) -> bool {
        let definition = undecorated(statement);
        let name = self.defined_name(statement);
        let code = syntax::text(statement, self.source);
        let is_named_so = match definition.kind() {
            "class_definition" => {
                let bases = syntax::field_text(definition, "superclasses", self.source);
                (name.starts_with("Test") || bases.contains("TestCase")) && code.contains("def test")
            }
            _ => name.starts_with("test_") || (scope.is_for_tests && name.starts_with("test")),
        };
        is_named_so && (scope.is_for_tests || checks_something(code))
    }

    /// A test's own decorators and statements bear on no other test.
    fn is_switch(&self, statement: Node, scope: &Scope) -> bool {
        let code = syntax::text(statement, self.source);
        let is_plain = self.defined_name(statement).is_empty();
        let leaves = statement.kind() == "raise_statement"
            || (statement.kind() == "expression_statement" && code.contains("exit("));
        let may_switch = !self.is_test(statement, scope) && !code.starts_with("import ") && !code.starts_with("from ");
        (is_plain && leaves) || (may_switch && SWITCHES.iter().any(|switch| code.contains(switch)))
    }

    /// doctest reads the docstrings of a module, its classes and their functions, but of nothing inside a function.
    fn read_docstrings(&mut self, node: Node, depth: usize) {
        let body = match node.kind() {
            "module" => Some(node),
            "class_definition" | "function_definition" => node.child_by_field_name("body"),
            _ => None,
        };
        let first = body.and_then(|body| syntax::named_children(body).into_iter().find(|child| !child.is_extra()));
        if let Some(docstring) = first.filter(|first| syntax::is_docstring(*first)) {
            self.read_examples(syntax::text(docstring, self.source));
        }
        let holds_definitions = !["function_definition", "expression_statement"].contains(&node.kind());
        if holds_definitions && depth < DEEPEST_NESTING {
            for child in syntax::named_children(node) {
                self.read_docstrings(child, depth + 1);
            }
        }
    }

    /// An example runs from its `>>>` to the next one, or to an empty line.
    fn read_examples(&mut self, docstring: &str) {
        let inside = docstring.trim_start_matches(['r', 'R', 'u', 'U']);
        let quotes = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quotes| inside.starts_with(quotes)).unwrap_or("");
        let inside = inside.strip_prefix(quotes).and_then(|rest| rest.strip_suffix(quotes)).unwrap_or(inside);
        let lines: Vec<&str> = inside.lines().map(str::trim).collect();
        for example in lines.chunk_by(|_, next| !next.is_empty() && !next.starts_with(">>>")) {
            let Some(statement) = example[0].strip_prefix(">>>").map(str::trim) else { continue };
            let is_import = example.len() == 1 && (statement.starts_with("import ") || statement.starts_with("from "));
            if !is_import {
                self.tests.push(Test {
                    name: format!("the doctest `{statement}`"),
                    conditions: Vec::new(),
                    tokens: example.iter().chain([&END]).map(|line| line.to_string()).collect(),
                    source: example[0].into(),
                });
            }
        }
    }

    fn read_runners(&mut self) {
        for line in self.source.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            for runner in RUNNERS.iter().filter(|runner| line.contains(**runner)) {
                self.tests.push(Test {
                    name: format!("the call of `{runner})`"),
                    conditions: Vec::new(),
                    tokens: vec![runner.to_string(), END.into()],
                    source: line.into(),
                });
            }
        }
    }
}

fn undecorated(statement: Node) -> Node {
    statement.child_by_field_name("definition").unwrap_or(statement)
}
