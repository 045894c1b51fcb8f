//! An imported model, and the scenario file that it makes.

use std::fmt::Write;

use defeater_capture::Value;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use crate::diagnostic::printable;
use crate::expr::parse::{RESERVED, is_name};

const WIDTH: usize = 110;

pub struct Model {
    pub about: String,
    pub machines: Vec<Automaton>,
}

/// One agent, which may rest in any state and moves only when it is sent something.
#[derive(Default)]
pub struct Automaton {
    pub name: String,
    pub vars: IndexMap<String, Value>,
    pub initial: String,
    /// Each with what the model says of it that is no part of its behaviour.
    pub states: IndexMap<String, Vec<String>>,
    pub arrows: Vec<Arrow>,
    pub remarks: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Arrow {
    pub from: String,
    pub to: String,
    pub on: String,
    pub when: Option<String>,
    pub actions: Vec<String>,
    pub reply: Option<String>,
    pub remarks: Vec<String>,
}

/// Names that are unlike each other.
#[derive(Default)]
pub struct Names(FxHashMap<String, usize>);

impl Names {
    /// The name that is wished for or, if that is taken, the same with a number.
    pub fn fresh(&mut self, wish: &str) -> String {
        let mut name = wish.to_owned();
        while self.0.contains_key(&name) {
            let count = self.0.entry(wish.into()).and_modify(|count| *count += 1).or_insert(1);
            name = format!("{wish}_{count}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

/// The nearest thing to a name that an expression can hold.
pub fn identifier(name: &str) -> String {
    let plain: String = name.chars().map(|it| if unicode_ident::is_xid_continue(it) { it } else { '_' }).collect();
    if is_name(&plain) && !RESERVED.contains(&plain.as_str()) { plain } else { format!("_{plain}") }
}

/// A text as an expression writes it.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl Model {
    pub fn to_toml(&self, name: &str) -> String {
        let arrows = || self.machines.iter().flat_map(|machine| &machine.arrows);
        let kinds: IndexSet<_> = arrows().map(|it| &it.on).chain(arrows().flat_map(|it| &it.reply)).collect();
        let messages: String = kinds.into_iter().map(|kind| format!("{} = {{}}\n", key(kind))).collect();
        let agents: String = self.machines.iter().map(Automaton::to_toml).collect();
        format!("name = {}\nabout = {}\n\n[messages]\n{messages}{agents}", string(name), string(&self.about))
    }
}

impl Automaton {
    fn to_toml(&self) -> String {
        let mut out = String::from("\n");
        let of_states = self.states.iter().flat_map(|(state, all)| all.iter().map(move |it| format!("{state}: {it}")));
        self.remarks.iter().cloned().chain(of_states).for_each(|remark| _ = writeln!(out, "# {}", printable(&remark)));
        if !self.vars.is_empty() {
            _ = writeln!(out, "[agents.{}.vars]", key(&self.name));
            self.vars.iter().for_each(|(name, first)| _ = writeln!(out, "{} = {}", key(name), value(first)));
            out.push('\n');
        }
        let (name, initial, states) = (key(&self.name), string(&self.initial), list(self.states.keys()));
        _ = writeln!(
            out,
            "[agents.{name}.fsm]\ninitial = {initial}\nstates = {states}\nidle = {states}\ntransitions = ["
        );
        let (mut rivals, mut names) = (FxHashMap::<_, usize>::default(), Names::default());
        self.arrows.iter().for_each(|arrow| *rivals.entry((&arrow.from, &arrow.on)).or_default() += 1);
        for arrow in &self.arrows {
            let name = names.fresh(&format!("{}:{}", arrow.from, arrow.on));
            out += &arrow.to_toml(&name, rivals[&(&arrow.from, &arrow.on)] > 1);
        }
        out + "]\n"
    }
}

impl Arrow {
    fn to_toml(&self, name: &str, is_choice: bool) -> String {
        let reply = self
            .reply
            .iter()
            .map(|kind| format!("reply {}", if identifier(kind) == *kind { kind.clone() } else { literal(kind) }));
        let actions: Vec<_> = self.actions.iter().cloned().chain(reply).map(|action| string(&action)).collect();
        let parts = [("name", name), ("from", &self.from), ("to", &self.to), ("on", &self.on)]
            .into_iter()
            .chain(self.when.as_deref().map(|when| ("when", when)))
            .map(|(key, text)| format!("{key} = {}", string(text)))
            .chain(is_choice.then(|| "choice = true".into()))
            .chain((!actions.is_empty()).then(|| format!("do = [{}]", actions.join(", "))));
        let remarks = if self.remarks.is_empty() { String::new() } else { format!(" # {}", self.remarks.join("; ")) };
        format!("  {{ {} }},{}\n", parts.collect::<Vec<_>>().join(", "), printable(&remarks))
    }
}

/// Whatever a terminal would act on is escaped, since a scenario is printed.
fn string(text: &str) -> String {
    let escape = |(letter, shown): (char, char)| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if letter != shown => format!("\\u{:04X}", u32::from(letter)),
        _ => letter.into(),
    };
    format!("\"{}\"", text.chars().zip(printable(text).chars()).map(escape).collect::<String>())
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
    if is_bare { name.into() } else { string(name) }
}

fn value(value: &Value) -> String {
    match value {
        Value::Text(text) => string(text),
        Value::Decimal(number) if !number.to_string().contains('.') => format!("{number}.0"),
        other => other.to_string(),
    }
}

fn list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let mut lines = Vec::<String>::new();
    for item in names.map(|name| string(name)) {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < WIDTH => *line += &format!(", {item}"),
            _ => lines.push(item),
        }
    }
    if lines.len() > 1 { format!("[\n  {},\n]", lines.join(",\n  ")) } else { format!("[{}]", lines.concat()) }
}
