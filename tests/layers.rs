//! The layers of `docs/architecture.md` stay in order.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// From the bottom up. A module may use those of earlier layers, and those before it in its own.
const LAYERS: &[&[&str]] = &[
    &["error", "words", "memory", "parallel", "random", "simd"],
    &["geom"],
    &["cloud"],
    &["io"],
    &["prepare"],
    &["gpu"],
    &["device"],
    &["spatial"],
    &["ops"],
    &["evaluate"],
    &["cpu", "cuda", "render"],
    &["demo", "doctor"],
    &["internal", "cli"],
];

/// The same within `cli`. Its other modules are commands, which come last.
const CLI_LAYERS: &[&str] = &["process", "placement", "folders", "frame"];

/// What changes the whole process, and so belongs to the binary.
const PROCESS_WIDE: &[&str] =
    &["set_var", "remove_var", "set_current_dir", "mallopt", "build_global", "set_hook", "signal_hook"];

/// The code of each file under `folder`, without comments and tests, by its path from `src` without the extension.
fn sources(folder: &str) -> BTreeMap<String, String> {
    let files =
        walkdir::WalkDir::new(Path::new("src").join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: &Path| {
        let name = path.strip_prefix("src").unwrap().with_extension("").to_str().unwrap().replace('\\', "/");
        let text = fs::read_to_string(path).unwrap();
        let lines = text.lines().take_while(|&line| line != "mod tests {");
        (name, lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"))
    };
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(|path| read(&path)).collect()
}

/// The first segment of each path in `code` that goes on from `prefix`, those in braces included.
fn used_after(code: &str, prefix: &str) -> BTreeSet<String> {
    let name = |text: &str| text.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    let mut names = BTreeSet::new();
    for rest in code.split(prefix).skip(1) {
        names.insert(name(rest));
        let mut depth = 0;
        for (at, letter) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (0, _) => break,
                (1, '{' | ',') => _ = names.insert(name(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    names.remove("");
    names
}

/// The module under `folder` that defines `name`: itself, or the one that `folder`'s own file takes it from.
fn origin(root: &str, name: &str) -> String {
    let is_word = |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
    let mut exports = root.split("pub use ").skip(1).flat_map(|rest| rest.split(';').next()?.split_once("::"));
    let is_module = root.contains(&format!("mod {name};"));
    exports.find(|(_, names)| !is_module && is_word(names)).map_or(name, |(module, _)| module).to_owned()
}

/// What the file `name` uses of the modules directly under `folder`, which is empty for the crate's root.
fn siblings_used(name: &str, code: &str, folder: &str) -> BTreeSet<String> {
    let path = format!("crate/{folder}").trim_end_matches('/').replace('/', "::") + "::";
    let depth = name.trim_end_matches("/mod")[folder.len()..].trim_start_matches('/').split('/').count();
    let root = fs::read_to_string(if folder.is_empty() { "src/lib.rs".into() } else { format!("src/{folder}/mod.rs") });
    let (root, up) = (root.unwrap(), "super::".repeat(depth));
    [path, up].iter().flat_map(|prefix| used_after(code, prefix)).map(|used| origin(&root, &used)).collect()
}

/// Each module directly under `folder`, with the others there that it uses.
fn imports(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut graph = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, code) in sources(folder) {
        let module = name[folder.len()..].trim_start_matches('/').split('/').next().unwrap().to_owned();
        if !["lib", "main", "mod"].contains(&module.as_str()) {
            let used = siblings_used(&name, &code, folder).into_iter().filter(|used| *used != module);
            graph.entry(module.clone()).or_default().extend(used);
        }
    }
    let modules: BTreeSet<_> = graph.keys().cloned().collect();
    graph.values_mut().for_each(|used| used.retain(|name| modules.contains(name)));
    graph
}

#[test]
fn no_layer_imports_upward() {
    let order = LAYERS.concat();
    let rank =
        |name: &str| order.iter().position(|&known| known == name).unwrap_or_else(|| panic!("give {name} a layer"));
    let graph = imports("");
    assert!(graph["cli"].contains("ops") && graph["doctor"].contains("render"), "{graph:?}");
    for (module, used) in &graph {
        used.iter().for_each(|used| assert!(rank(used) < rank(module), "{module} imports {used}"));
    }
    let rank = |name: &str| CLI_LAYERS.iter().position(|&known| known == name).unwrap_or(usize::MAX);
    for (module, used) in &imports("cli") {
        used.iter().for_each(|used| assert!(rank(used) < rank(module), "cli::{module} imports cli::{used}"));
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    for folder in ["cli/frame", "cli/folders", "cli/placement", "doctor"] {
        let mut graph = imports(folder);
        assert!(graph.values().any(|used| !used.is_empty()), "no imports were found in {folder}");
        // Whatever uses nothing that is left is in no circle.
        while let Some(leaf) = graph.keys().find(|&module| graph[module].iter().all(|used| !graph.contains_key(used))) {
            graph.remove(&leaf.clone());
        }
        assert!(graph.is_empty(), "a circle in {folder}: {graph:?}");
    }
}

#[test]
fn the_library_leaves_the_process_as_it_is() {
    for (name, code) in sources("").iter().filter(|(name, _)| !name.starts_with("cli/")) {
        PROCESS_WIDE.iter().for_each(|call| assert!(!code.contains(call), "{name} uses {call}"));
    }
}
