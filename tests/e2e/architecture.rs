//! Modules that sit side by side, at any depth of either crate, never import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

type Module = Vec<String>;

/// The code of each module, without its comments and tests.
fn read_modules(folder: &Path, parent: &[String], found: &mut BTreeMap<Module, String>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module =
            if ["mod", "lib", "main"].contains(&name) { parent.to_vec() } else { [parent, &[name.into()]].concat() };
        if name != "tests" && path.is_dir() {
            read_modules(&path, &module, found);
        } else if name != "tests" && path.extension().is_some_and(|end| end == "rs") {
            let source = std::fs::read_to_string(&path).unwrap();
            let code =
                source.split("mod tests {").next().unwrap().lines().filter(|line| !line.trim().starts_with("//"));
            found.insert(module, code.collect());
        }
    }
}

/// The paths that start with `crate::` or `super::`, from the crate's root. Braces are opened one level deep.
fn imports(module: &Module, code: &str) -> Vec<Module> {
    let mut paths = Vec::new();
    for (keyword, root) in [("crate::", &[][..]), ("super::", &module[..module.len().saturating_sub(1)])] {
        for rest in code.split(keyword).skip(1) {
            let (stem, after) =
                rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap_or(0));
            let braced = after.strip_prefix('{').filter(|_| stem.is_empty() || stem.ends_with(':'));
            for leaf in braced.map_or("", |inner| inner.split('}').next().unwrap()).split(',') {
                paths.push(
                    root.iter().cloned().chain(format!("{stem}{}", leaf.trim()).split("::").map(Into::into)).collect(),
                );
            }
        }
    }
    paths
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    for source in ["src", "maze/src"] {
        let mut modules = BTreeMap::new();
        read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join(source), &[], &mut modules);
        let mut edges = BTreeSet::new();
        for (module, code) in &modules {
            for path in imports(module, code) {
                let shared = module.iter().zip(&path).take_while(|(own, other)| own == other).count();
                let siblings =
                    module.get(..=shared).zip(path.get(..=shared)).filter(|(_, to)| modules.contains_key(*to));
                edges.extend(siblings.map(|(from, to)| (from.join("::"), to.join("::"))));
            }
        }
        assert!(edges.len() > 50, "the imports of {source} were not found");
        // An edge can be part of a circle only if another leads to its start, and another on from its end.
        for _ in 0..modules.len() {
            let (starts, ends): (BTreeSet<String>, BTreeSet<String>) = edges.iter().cloned().unzip();
            edges.retain(|(from, to)| ends.contains(from) && starts.contains(to));
        }
        assert_eq!(edges, BTreeSet::new(), "in {source}");
    }
}
