//! Whatever is done to a file, reading it gives a result or an error, and never a panic.
//!
//! `DEFEATER_MANGLINGS=1000000` makes this a long search.

use std::panic::{AssertUnwindSafe, catch_unwind};

use defeater::{Recorded, Report, Runner, Scenario};
use defeater_runtime::Dice;

use crate::support::{Scratch, root};

const PIECES: [&str; 30] = [
    "\"",
    "'",
    "\\",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    ",",
    "=",
    ".",
    "-",
    "\n",
    "é",
    "0",
    "-1",
    "0.000000001",
    "9223372036854775807",
    "1e999",
    " not ",
    " and ",
    " in ",
    "msg",
    "self",
    "%",
    "/*",
    "<",
    "->",
    "++",
];

pub fn mangled(dice: &mut Dice, original: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..=dice.up_to(2) {
        let mut span = |bytes: &[u8], most| {
            let start = dice.up_to(bytes.len() as u64) as usize;
            start..bytes.len().min(start + dice.up_to(most) as usize)
        };
        let (gone, copied) = (span(&bytes, 6), span(original, 24));
        match dice.up_to(3) {
            0 => _ = bytes.drain(gone),
            1 => _ = bytes.splice(gone, original[copied].iter().copied()),
            2 => bytes[gone].fill_with(|| dice.up_to(255) as u8),
            _ => _ = bytes.splice(gone, dice.pick(&PIECES).unwrap().bytes()),
        }
    }
    bytes
}

pub fn manglings() -> u64 {
    std::env::var("DEFEATER_MANGLINGS").map_or(1500, |count| count.parse().unwrap())
}

/// `read` says whether it took the file. Some must be taken, or the search would not get past the syntax.
fn try_manglings(originals: &[Vec<u8>], read: impl Fn(&[u8]) -> bool) {
    let count = manglings();
    let (mut dice, mut taken) = (Dice::new(count), 0);
    for _ in 0..count {
        let original = dice.pick(originals).unwrap();
        let bytes = mangled(&mut dice, original);
        let result = catch_unwind(AssertUnwindSafe(|| read(&bytes)));
        taken += u64::from(result.unwrap_or_else(|_| panic!("it panics on:\n{}", String::from_utf8_lossy(&bytes))));
    }
    assert!(taken > count / 50 && taken < count, "{taken}");
}

fn shipped(ending: &str) -> Vec<Vec<u8>> {
    let mut paths =
        Vec::from_iter(std::fs::read_dir(root().join("scenarios")).unwrap().map(|file| file.unwrap().path()));
    paths.sort();
    paths
        .iter()
        .filter(|path| path.extension().is_some_and(|it| it == ending))
        .map(|path| std::fs::read(path).unwrap())
        .collect()
}

#[test]
fn a_mangled_scenario_is_refused_or_runs() {
    try_manglings(&shipped("toml"), |bytes| {
        let program =
            Scenario::parse("s.toml", &String::from_utf8_lossy(bytes)).build().map_err(|errors| errors.to_string());
        program.is_ok_and(|program| {
            program.schema().agents() > 10_000 || Runner::new(&program).steps(200).simulate().is_ok()
        })
    });
}

#[test]
fn a_mangled_model_is_refused_or_imported() {
    let walk = r#"/* a */ {"models": [{"name": "m", "startElementId": "e", "actions": ["n = 0; t = 'a'"],
        "vertices": [{"id": "a", "sharedState": "S", "actions": ["n += 1.5"]}, {"id": "b"}],
        "edges": [{"id": "e", "targetVertexId": "a"}, {"sourceVertexId": "a", "targetVertexId": "b", "guard": "!(n * -2 <= 3) || t !== 'b' && global.k % 2 == 0", "actions": ["global.k = 1; n--"]}]}]}"#;
    let scratch = Scratch::new();
    try_manglings(&[shipped("dot"), vec![walk.into()]].concat(), |bytes| {
        scratch.write("model", bytes);
        defeater::import(scratch.path("model")).map_err(|errors| errors.to_string()).is_ok()
    });
}

/// Each frame's checksum is put right, as it would be in a trace that was forged.
#[test]
fn a_forged_trace_is_refused_or_shown() {
    let scratch = Scratch::new();
    scratch.run("attack scenarios/cooling-plant.toml --save .");
    scratch.run("run scenarios/contract-net.toml --set LOADS=1 --set N=2 --simulate --trace net.trace");
    let traces = ["never_overheats.trace", "net.trace"].map(|name| std::fs::read(scratch.path(name)).unwrap());
    try_manglings(&traces, |bytes| {
        let (mut bytes, mut at) = (bytes.to_vec(), 12);
        while let Some(length) = bytes.get(at..at + 4).map(|it| u32::from_le_bytes(it.try_into().unwrap()) as usize)
            && let Some(checksum) = bytes.get(at + 8..at + 8 + length).map(crc32fast::hash)
        {
            bytes[at + 4..at + 8].copy_from_slice(&checksum.to_le_bytes());
            at += 8 + length;
        }
        scratch.write("t.trace", bytes);
        Recorded::open(scratch.path("t.trace"), None).is_ok_and(|recorded| !recorded.junit().is_empty())
    });
}
