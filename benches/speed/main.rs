//! Measures what docs/speed.md reports. Run it on an idle machine with `JADE_JAR=jade.jar cargo bench`.
//! After `--`, name the parts to run, if not all: `running`, `testing`, `rules`, `searching`, `nodes`, `growth` or `shapes`.
#![expect(clippy::disallowed_methods, reason = "a benchmark reads the wall clock")]

mod actors;
mod growth;
mod jade;
mod measure;
mod nodes;
mod rules;
mod running;
mod searching;
mod shapes;
mod testing;
mod workloads;

fn main() {
    if measure::serve_as_child() {
        return;
    }
    let (jade, named) =
        (jade::Jade::compile(), Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-'))));
    let parts: [(&str, &dyn Fn()); _] = [
        ("running", &|| running::report(&jade)),
        ("testing", &|| testing::report(&jade)),
        ("rules", &rules::report),
        ("searching", &searching::report),
        ("nodes", &|| nodes::report(&jade)),
        ("growth", &growth::report),
        ("shapes", &shapes::report),
    ];
    parts
        .into_iter()
        .filter(|(name, _)| named.is_empty() || named.iter().any(|it| it == name))
        .for_each(|(_, report)| report());
}
