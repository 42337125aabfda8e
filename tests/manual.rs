//! The README's commands work, and the manual's links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::command::Scratch;

#[test]
fn the_readme_commands_run() {
    let scratch = Scratch::with_assets("assets");
    let readme = fs::read_to_string("README.md").unwrap();
    let blocks = readme.split("```").skip(1).step_by(2).filter(|block| block.starts_with("sh"));
    let commands = blocks.flat_map(str::lines).filter_map(|line| {
        let line = line.split('#').next()?.trim();
        line.strip_prefix("pcproc ").or(line.strip_prefix("cargo run --release -- "))
    });
    assert!(commands.clone().count() >= 8);
    for arguments in commands {
        scratch.run(arguments).succeeds();
    }
    assert_eq!(scratch.cloud("room.sampled.ply").len(), 4096);
}

#[test]
fn links_lead_to_pages_and_headings() {
    let docs = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<_> = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect();
    let readme = fs::read_to_string("README.md").unwrap();
    for page in &pages {
        assert!(readme.contains(page.file_name().unwrap().to_str().unwrap()), "the README omits {page:?}");
    }
    for page in pages.into_iter().chain([PathBuf::from("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        for link in
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(
                target.exists() && (heading.is_empty() || has_heading(&target, heading)),
                "{page:?} links to {link}"
            );
        }
    }
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|line| line.replace(['#', '`', ','], "").trim().to_lowercase().replace(' ', "-") == anchor)
}
