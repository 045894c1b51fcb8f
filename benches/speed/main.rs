//! Measures what docs/speed.md reports. Run it on an idle machine with `cargo bench`.
#![expect(clippy::disallowed_methods, reason = "a benchmark reads the wall clock")]

mod measure;
mod testing;

fn main() {
    if !measure::serve_as_child() {
        testing::report();
    }
}
