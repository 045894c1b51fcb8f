//! Measures what docs/speed.md reports. Run it on an idle machine with `JADE_JAR=jade.jar cargo bench`.
#![expect(clippy::disallowed_methods, reason = "a benchmark reads the wall clock")]

mod jade;
mod measure;
mod running;
mod testing;
mod workloads;

fn main() {
    if !measure::serve_as_child() {
        let jade = jade::Jade::compile();
        running::report(&jade);
        testing::report(&jade);
    }
}
