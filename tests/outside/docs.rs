//! Runs the examples in the manual.
//!
//! A `toml` block that begins `# NAME.toml` is saved under that name. In a `console` block, each
//! `$ defeater` line is run, and each line under it must be in the output, up to any `…` at its end.
//! A line that ends in `&` starts a node, on a free port in place of the one that is shown.

use crate::processes::Node;
use crate::support::{Scratch, root};

#[test]
fn every_command_in_the_manual_prints_what_is_shown() {
    let pages = std::fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|page| page.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([root().join("README.md")]);
    let mut commands = 0;
    for page in pages {
        let (scratch, text) = (Scratch::new(), std::fs::read_to_string(&page).unwrap());
        let mut nodes = Vec::<(&str, Node)>::new();
        for block in text.split("```").skip(1).step_by(2) {
            if let Some((name, _)) = block.strip_prefix("toml\n# ").and_then(|rest| rest.split_once('\n')) {
                scratch.write(name, &block["toml\n".len()..]);
                assert_ne!(scratch.run(&format!("plan {name}")).status, 2, "{name} in {page:?}");
            }
            for example in block.strip_prefix("console").unwrap_or_default().split("\n$ defeater ").skip(1) {
                let (arguments, shown) = example.split_once('\n').unwrap_or((example, ""));
                if let Some(arguments) = arguments.strip_suffix(" &") {
                    let address = arguments.split(' ').find(|word| word.starts_with("127.0.0.1:")).unwrap();
                    nodes.push((address, Node::start(&scratch, &arguments.replace(address, "127.0.0.1:0"))));
                    continue;
                }
                let real = |text: &str| {
                    nodes.iter().fold(text.into(), |it: String, (shown, node)| it.replace(shown, &node.address))
                };
                let (ran, shown) = (scratch.run(&real(arguments)), real(shown));
                let output = (ran.stdout + &ran.stderr).replace(env!("CARGO_BIN_EXE_defeater"), "defeater");
                assert!(ran.status != 2 || shown.starts_with("error"), "{arguments} in {page:?}\n{output}");
                for line in shown.lines() {
                    assert!(
                        output.contains(line.trim_end_matches('…')),
                        "{page:?} shows\n{line}\nbut `{arguments}` prints\n{output}"
                    );
                }
                commands += 1;
            }
        }
    }
    assert!(commands > 5);
}
