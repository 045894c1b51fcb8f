//! Scenario files.

mod agent;
mod behaviour;
mod interference;
mod property;
mod protocol;
mod reader;
mod rules;
mod shape;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use defeater_capture::{self as capture, Value};
use toml::de::DeValue;

use crate::Scenario;
use crate::declare::{Domain, Fields, Kind, ScriptEntry, Values};
use crate::diagnostic::{Mistakes, Site, Source, Word, nearest};
use reader::{Node, Reader, site};
use shape::Shape::{self, *};
pub use shape::json_schema;
use shape::{FIELDS, Key, key, required};

/// The version of the scenario format that this release reads.
const VERSION: i64 = 1;
const MOST_BYTES: u64 = 64 << 20;

const SCENARIO: [Key; 13] = [
    key("version", Whole, "The version of this format, which is 1."),
    key("name", Text, "A name for reports."),
    key("about", Text, "A line for reports."),
    key("params", Named(&Scalar), "Named constants. `--set N=8` overrides one."),
    key("messages", Named(&KIND), "Each kind of message, with the types of its fields."),
    key("events", Named(&KIND), "Kinds of message that the environment brings."),
    key("protocols", Named(&Table(&[&protocol::PROTOCOL])), "The FIPA protocols that agents use."),
    key("services", Named(&FIELDS), "What agents can register under, with the types of its properties."),
    key("agents", Named(&Table(&[&agent::AGENT, &behaviour::BODY])), "Each agent or family."),
    key("properties", Named(&Table(&[&property::PROPERTY])), "What must hold."),
    key("network", Table(&[&interference::NETWORK]), "What goes wrong with links by accident."),
    key("intruder", Table(&[&interference::INTRUDER]), "What a man in the middle can do."),
    key("run", Table(&[&RUN]), "How `run` goes."),
];
const RUN: [Key; 4] = [
    key("until", Text, "The last instant, such as \"30s\"."),
    key("script", List(&Table(&[&SCRIPT_ENTRY])), "What the environment tells and sends, and when."),
    key("occurrences", Scalar, "How often each event comes, if there is no script."),
    key("placement", List(&Words), "The agents of each of the first few nodes."),
];
const SCRIPT_ENTRY: [Key; 4] = [
    required("at", Text, "When, such as \"2s\"."),
    required("to", Text, "An agent or a family."),
    key("tell", Named(&Scalar), "Values for its facts and inputs."),
    key("send", Text, "A message, such as \"ping(n = 1)\"."),
];
/// Any text may be its `performative`.
const KIND: Shape = Named(&Either(&[Type, Text]));
const TYPE: Shape =
    Either(&[OneOf(&["bool", "text"]), List(&Text), Table(&[&RANGE]), Table(&[&ONE_AGENT]), Table(&[&SOME_AGENTS])]);
const RANGE: [Key; 3] = [
    required("min", Scalar, "The least value."),
    required("max", Scalar, "The greatest value."),
    key("step", Scalar, "What lies between two values; 1 if left out."),
];
const ONE_AGENT: [Key; 1] = [required("agent", Text, "One member of this family, or \"any\".")];
const SOME_AGENTS: [Key; 1] = [required("set", Text, "A set of members of this family.")];

/// The text of a scenario, a model or a table.
pub fn read_file(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 64 MiB"));
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text"))
}

/// What to do about a file that [`read_file`] refused.
pub fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::FileTooLarge => "make it smaller",
        io::ErrorKind::InvalidData => "save it as UTF-8",
        _ => "check the path",
    }
}

/// The text of a file, which is empty if that is a mistake.
pub fn read_text(path: &Path, mistakes: &mut Mistakes) -> String {
    read_file(path).unwrap_or_else(|error| {
        let start =
            if error.kind() == io::ErrorKind::NotFound { "; `defeater init` writes a new scenario" } else { "" };
        mistakes.add(Site::Nowhere, format!("cannot read this file: {error}"), format!("{}{start}", remedy(&error)));
        String::new()
    })
}

impl Scenario {
    /// Reads a scenario file. Whatever is wrong with it is reported by [`Scenario::build`].
    pub fn load(path: impl AsRef<Path>) -> Self {
        let (path, mut mistakes) = (path.as_ref(), Mistakes::default());
        let text = read_text(path, &mut mistakes);
        let scenario = Self::parse(path, &text);
        if crate::is_model(path) && !text.is_empty() && !scenario.mistakes.is_empty() {
            mistakes.add(Site::Nowhere, "this is not a scenario", "`defeater import` makes one of a model");
        }
        if mistakes.is_empty() { scenario } else { Self { mistakes, ..scenario } }
    }

    /// Reads a scenario from text. `path` names it in messages, and its accepted findings lie beside it.
    pub fn parse(path: impl AsRef<Path>, text: &str) -> Self {
        let path = path.as_ref();
        let mut scenario = Self::new(&path.file_stem().unwrap_or_default().to_string_lossy());
        let mut reader = Reader { text, folder: path.parent().unwrap_or(path), mistakes: Mistakes::default() };
        let (table, errors) = toml::de::DeTable::parse_recoverable(text);
        let root = toml::Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        if errors.is_empty() {
            reader.scenario(&root, &mut scenario);
        } else {
            reader.syntax_errors(&errors);
        }
        Self { mistakes: reader.mistakes, source: Some(Source { path: path.into(), text: text.into() }), ..scenario }
    }
}

/// Text that was pasted from a page or a word processor often holds characters that only look right.
fn syntax_help(text: &str, at: usize) -> &'static str {
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    let line = || before.rsplit('\n').take(1).chain(after.split('\n').take(1)).flat_map(str::chars);
    if line().any(|letter| !letter.is_ascii() && (letter.is_whitespace() || letter == '\u{200b}')) {
        "this line holds a space that is not a plain one, such as a no-break space; type it again"
    } else if line().any(|letter| "“”‘’".contains(letter)) {
        "this line holds curly quotes; strings need straight ones"
    } else {
        "check the quotes, commas and brackets here"
    }
}

impl<'a> Reader<'a> {
    /// A slip in the syntax confuses the parser for a while, so only the first error on a line is shown.
    fn syntax_errors(&mut self, errors: &[toml::de::Error]) {
        const SHOWN: usize = 5;
        let mut errors: Vec<_> = errors.iter().map(|error| (error.span().unwrap_or(0..0), error.message())).collect();
        errors.sort_by_key(|(span, _)| span.start);
        errors.dedup_by(|(later, _), (earlier, _)| !self.text.as_bytes()[earlier.start..later.start].contains(&b'\n'));
        for (span, message) in errors.into_iter().take(SHOWN) {
            let help = syntax_help(self.text, span.start);
            let word = Word { text: self.text.get(span.clone()).unwrap_or_default().into(), site: Site::span(span) };
            if message == "duplicate key" {
                self.mistakes.add(word.site, format!("the key {word} is used twice"), "rename or remove one of them");
            } else {
                self.mistakes.add(word.site, format!("this is not valid TOML: {message}"), help);
            }
        }
    }

    fn scenario(&mut self, root: Node<'a>, scenario: &mut Scenario) {
        let Some(
            [
                version,
                name,
                about,
                params,
                messages,
                events,
                protocols,
                services,
                agents,
                properties,
                network,
                intruder,
                run,
            ],
        ) = self.keys(root, &SCENARIO)
        else {
            return;
        };
        if let Some(version) = version
            && self.value(version).is_some_and(|version| version != Value::Whole(VERSION))
        {
            self.mistakes.add(
                site(version),
                format!("this release reads scenarios of version {VERSION}"),
                "upgrade Defeater",
            );
        }
        if let Some(name) = self.word(name) {
            scenario.name = name.text;
        }
        scenario.about = self.word(about).map(|about| about.text).unwrap_or_default();
        for (name, value) in self.entries(params) {
            scenario.params.push((name, self.value(value).unwrap_or_default()));
        }
        let events = self.entries(events);
        scenario.events = events.iter().map(|(name, _)| name.clone()).collect();
        scenario.messages =
            self.entries(messages).into_iter().chain(events).map(|(name, kind)| self.kind(name, kind)).collect();
        scenario.protocols =
            self.entries(protocols).into_iter().filter_map(|(name, node)| self.protocol(name, node)).collect();
        scenario.services =
            self.entries(services).into_iter().map(|(name, properties)| (name, self.fields(properties))).collect();
        scenario.agents = self.entries(agents).into_iter().map(|(name, agent)| self.agent(name, agent)).collect();
        scenario.properties = self
            .entries(properties)
            .into_iter()
            .filter_map(|(name, node)| Some((name, self.property(node)?)))
            .collect();
        scenario.intruder = intruder.and_then(|intruder| self.intruder(intruder));
        scenario.network = network.and_then(|network| self.network(network));
        let [until, script, occurrences, placement] = run.and_then(|run| self.keys(run, &RUN)).unwrap_or_default();
        scenario.occurrences = self.formula(occurrences);
        scenario.placement = self.list(placement).into_iter().map(|node| self.words(node)).collect();
        scenario.until = self.period(until);
        scenario.script =
            script.map(|script| self.list(script).into_iter().filter_map(|entry| self.script_entry(entry)).collect());
    }

    fn script_entry(&mut self, node: Node<'a>) -> Option<ScriptEntry> {
        let [at, to, tell, send] = self.keys(node, &SCRIPT_ENTRY)?;
        self.required(node, "tell` or `send", tell.or(send));
        let tell =
            self.entries(tell).into_iter().filter_map(|(name, value)| Some((name, self.literal(value)?))).collect();
        let (at, to, send) = (self.period(at), self.word(to), self.word(send));
        Some(ScriptEntry { at: at?, to: to?, tell, send })
    }

    fn kind(&mut self, name: Word, node: Node<'a>) -> Kind {
        // A field may be called `performative` too, but then its value is a type.
        let is_performative = |(key, value): &(Word, Node)| {
            key.text == "performative" && value.get_ref().as_str().is_some_and(|text| !["bool", "text"].contains(&text))
        };
        let (performative, fields): (Vec<_>, Vec<_>) = self.entries(node).into_iter().partition(is_performative);
        let fields = Fields(fields.into_iter().map(|(name, ty)| (name, self.domain(ty))).collect());
        Kind { name, performative: self.word(performative.first().map(|(_, value)| *value)), fields }
    }

    pub(super) fn fields(&mut self, node: impl Into<Option<Node<'a>>>) -> Fields {
        Fields(self.entries(node).into_iter().map(|(name, ty)| (name, self.domain(ty))).collect())
    }

    fn domain(&mut self, node: Node<'a>) -> Domain {
        const TYPES: &str = r#""bool", "text", a list of names, `{ min = 0, max = 9 }`, `{ agent = "family" }` or `{ set = "family" }`"#;
        let domain = match node.get_ref() {
            DeValue::String(name) if name == "bool" => Some(capture::Type::Bool.into()),
            DeValue::String(name) if name == "text" => Some(capture::Type::Text.into()),
            DeValue::String(_) => self.word(node).and_then(|name| {
                let likely = nearest(&name.text, ["bool", "text"]).or(name.text.starts_with("bool").then_some("bool"));
                let help = likely.map_or(format!("write {TYPES}"), |likely| format!("did you mean `{likely}`?"));
                self.mistakes.refuse(name.site, format!("unknown type {name}"), help)
            }),
            DeValue::Array(_) => {
                Some(capture::Type::Names(self.words(node).into_iter().map(|name| name.text.into()).collect()).into())
            }
            DeValue::Table(table) if table.contains_key("agent") => self
                .keys(node, &ONE_AGENT)
                .and_then(|[family]| self.word(family))
                .map(|family| Domain(Values::Agent(family))),
            DeValue::Table(table) if table.contains_key("set") => self
                .keys(node, &SOME_AGENTS)
                .and_then(|[family]| self.word(family))
                .map(|family| Domain(Values::Set(family))),
            DeValue::Table(_) => self.range(node),
            _ => self.wrong(node, &format!("a type: {TYPES}")),
        };
        domain.unwrap_or(Domain(Values::Mistaken))
    }

    fn range(&mut self, node: Node<'a>) -> Option<Domain> {
        let [min, max, step] = self.keys(node, &RANGE)?;
        let [min, max] = [min, max].map(|end| self.formula(end));
        let step = if step.is_some() { self.formula(step)? } else { 1.into() };
        Some(Domain::range(min?, max?, step))
    }
}
