//! The `defeater` command.

fn main() -> std::process::ExitCode {
    defeater::main_for_files()
}
