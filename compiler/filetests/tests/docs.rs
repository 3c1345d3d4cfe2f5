//! Keeps the docs true to the engine.

use autodiff_filetests::{Options, check};
use autodiff_passes::Pass;

const WALKTHROUGH: &str = include_str!("../../../docs/walkthrough.md");
const ARCHITECTURE: &str = include_str!("../../../docs/architecture.md");

/// The text of each block that follows a comment, with that comment.
fn blocks() -> impl Iterator<Item = (&'static str, &'static str)> {
    WALKTHROUGH.split("<!-- ").skip(1).map(|part| {
        let (label, rest) = part.split_once(" -->\n```text\n").unwrap();
        (label, rest.split_once("```").unwrap().0)
    })
}

/// What the engine prints after a pass, without locations.
fn printed_after(pass: Pass) -> String {
    let source = blocks().find(|block| block.0 == "source").unwrap().1;
    let options = Options { bless: true, ..Options::default() };
    let passed = check(&format!("{source}after {}\n", pass.name()), &options).unwrap();
    let text = passed.blessed.unwrap();
    let lines = text.lines().filter_map(|line| line.strip_prefix("| "));
    lines.map(|line| format!("{}\n", line.split(" @loc").next().unwrap())).collect()
}

#[test]
fn the_walkthrough_shows_what_the_engine_prints() {
    let excerpts = blocks().filter_map(|(label, text)| Some((label.strip_prefix("after ")?, text)));
    let excerpts = Vec::from_iter(excerpts);
    assert!(excerpts.len() >= 10);
    for (pass, excerpt) in excerpts {
        let printed = printed_after(pass.parse().unwrap());
        let mut rest = printed.as_str();
        for run in excerpt.split("...\n") {
            let found = rest.split_once(run);
            rest = found.unwrap_or_else(|| panic!("after {pass}, no\n{run}in\n{printed}")).1;
        }
    }
}

#[test]
fn every_pass_can_be_printed_after() {
    for &pass in Pass::ALL {
        assert_ne!(printed_after(pass), "", "{}", pass.name());
    }
}

#[test]
fn the_architecture_page_lists_the_passes_in_order() {
    let rows = ARCHITECTURE.lines().filter_map(|line| line.strip_prefix("| `")?.split_once('`'));
    let listed = rows.filter_map(|(name, rest)| Some((name.parse().ok()?, rest.starts_with(" *"))));
    let passes = Pass::ALL.iter().map(|&pass| (pass, pass.is_optional()));
    assert_eq!(Vec::<(Pass, bool)>::from_iter(listed), Vec::from_iter(passes));
}
