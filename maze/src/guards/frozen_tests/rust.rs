//! Finds the tests in a Rust file: `#[test]` functions, all that is under `#[cfg(test)]`, and doctests.

use std::path::{Path, PathBuf};

use tree_sitter::Node;

use super::rust_doctests;
use super::syntax::{self, Contents, DEEPEST_NESTING, Module, Test};
use crate::file_names::{file_name, folder};

/// A file with tests or modules has one of these.
pub const SIGNS: [&str; 5] = ["test", "mod ", "///", "//!", "/*"];
const CFG_TEST: [&str; 4] = ["cfg", "(", "test", ")"];

/// What holds for the items between a pair of braces.
#[derive(Clone)]
struct Scope {
    conditions: Vec<String>,
    is_for_tests: bool,
    /// Where the files of its modules are.
    folder: PathBuf,
    depth: usize,
}

pub fn read(path: &Path, source: &str, is_test_file: bool) -> Contents {
    let tree = syntax::parse(tree_sitter_rust::LANGUAGE.into(), source);
    let owns_its_folder = ["lib.rs", "main.rs", "mod.rs"].contains(&file_name(path)) || folder(path).ends_with("tests");
    let folder = if owns_its_folder { folder(path).into() } else { path.with_extension("") };
    let scope = Scope { conditions: Vec::new(), is_for_tests: is_test_file, folder, depth: 0 };
    let contents = Contents { has_error: tree.root_node().has_error(), ..Contents::default() };
    let mut reader = Reader { source, contents };
    reader.read_items(tree.root_node(), scope);
    reader.contents
}

struct Reader<'a> {
    source: &'a str,
    contents: Contents,
}

impl Reader<'_> {
    fn read_items(&mut self, list: Node, mut scope: Scope) {
        scope.depth += 1;
        if scope.depth > DEEPEST_NESTING {
            return;
        }
        let children = syntax::named_children(list);
        for attribute in children.iter().filter(|child| child.kind() == "inner_attribute_item") {
            self.apply(*attribute, &mut scope);
        }
        let inner_docs = children.iter().copied().filter(|child| child.child_by_field_name("inner").is_some());
        self.read_docs("the module", &Vec::from_iter(inner_docs), &scope);

        let mut attributes = Vec::new();
        let mut docs = Vec::new();
        for child in children {
            match child.kind() {
                "attribute_item" => attributes.push(child),
                "line_comment" | "block_comment" => docs.extend(child.child_by_field_name("outer").map(|_| child)),
                "inner_attribute_item" | "empty_statement" => {}
                _ => {
                    self.read_item(child, &attributes, &docs, scope.clone());
                    attributes.clear();
                    docs.clear();
                }
            }
        }
    }

    fn read_item(&mut self, item: Node, attributes: &[Node], docs: &[Node], mut scope: Scope) {
        let conditions_around = scope.conditions.clone();
        for attribute in attributes {
            self.apply(*attribute, &mut scope);
        }
        let code = syntax::text(item, self.source);
        let name = match syntax::field_text(item, "name", self.source) {
            "" => code.lines().next().unwrap_or_default(),
            name => name,
        };
        self.read_docs(&format!("`{name}`"), docs, &scope);
        let is_test = attributes.iter().any(|attribute| self.marks_a_test(*attribute));
        let is_macro = item.kind().starts_with("macro_") || item.kind() == "expression_statement";
        match (item.kind(), item.child_by_field_name("body")) {
            // New tests and moved code need other imports.
            ("use_declaration" | "extern_crate_declaration", _) => {}
            ("mod_item", None) => {
                self.contents.modules.push(Module { path: scope.folder.join(name), conditions: scope.conditions });
            }
            ("mod_item", Some(body)) => self.read_items(body, Scope { folder: scope.folder.join(name), ..scope }),
            _ if is_test || scope.is_for_tests || (is_macro && code.contains("#[test]")) => {
                self.contents.tests.push(Test {
                    name: format!("the {} `{name}`", if is_test { "test" } else { "test code" }),
                    conditions: conditions_around,
                    tokens: self.tokens_of_test(item, attributes),
                    source: code.into(),
                });
            }
            (_, Some(body)) if body.kind().ends_with("_list") => self.read_items(body, scope),
            _ => {}
        }
    }

    fn tokens_of_test(&self, item: Node, attributes: &[Node]) -> Vec<String> {
        let mut tokens: Vec<String> = Vec::new();
        let attributes = attributes.iter().filter(|attribute| self.words(**attribute) != CFG_TEST);
        for token in attributes.chain([&item]).flat_map(|node| syntax::tokens(*node, self.source)) {
            // Moving a test changes the way to what it tests.
            let was_relative = token == "::" && tokens.pop_if(|last| last == "super" || last == "crate").is_some();
            if !was_relative {
                tokens.push(token);
            }
        }
        // One more statement could supply the panic.
        if !tokens.iter().any(|token| token == "should_panic") {
            tokens.pop_if(|last| last == "}");
        }
        tokens
    }

    fn read_docs(&mut self, owner: &str, comments: &[Node], scope: &Scope) {
        let lines = comments.iter().flat_map(|comment| {
            let is_block = comment.kind() == "block_comment";
            let text = syntax::field_text(*comment, "doc", self.source);
            let lines = text.strip_suffix('\n').unwrap_or(text).split('\n');
            lines.map(move |line| line.trim_start().strip_prefix('*').filter(|_| is_block).unwrap_or(line))
        });
        let mut conditions = scope.conditions.clone();
        // rustdoc does not see what is under `#[cfg(test)]`.
        conditions.extend(scope.is_for_tests.then(|| "cfg(test)".into()));
        for tokens in rust_doctests::find(&Vec::from_iter(lines)) {
            let range = comments[0].start_byte()..comments[comments.len() - 1].end_byte();
            self.contents.tests.push(Test {
                name: format!("a doctest of {owner}"),
                conditions: conditions.clone(),
                tokens,
                source: self.source.get(range).unwrap_or_default().into(),
            });
        }
    }

    /// Notes what an attribute says about whether the code under it is compiled.
    fn apply(&self, attribute: Node, scope: &mut Scope) {
        let words = self.words(attribute);
        let has = |wanted: &str| words.iter().any(|word| word == wanted);
        match words.first().map(String::as_str) {
            _ if words == CFG_TEST => scope.is_for_tests = true,
            Some("cfg") => {
                scope.is_for_tests |= has("test") && !has("not") && !has("any");
                scope.conditions.push(words.concat());
            }
            Some("path") => scope.conditions.push(words.concat()),
            Some("cfg_attr" | "doc") if has("cfg") || has("path") || has("attr") => {
                scope.conditions.push(words.concat())
            }
            _ => {}
        }
    }

    /// Such as `#[test]`, `#[tokio::test]`, `#[rstest]` and `#[bench]`.
    fn marks_a_test(&self, attribute: Node) -> bool {
        let words = self.words(attribute);
        let name = words.iter().take_while(|word| !["(", "="].contains(&word.as_str())).last();
        name.is_some_and(|name| name.ends_with("test") || ["test_case", "quickcheck", "bench"].contains(&name.as_str()))
    }

    /// The tokens between an attribute's brackets.
    fn words(&self, attribute: Node) -> Vec<String> {
        let inside = syntax::named_children(attribute).into_iter().find(|child| child.kind() == "attribute");
        inside.map(|inside| syntax::tokens(inside, self.source)).unwrap_or_default()
    }
}
