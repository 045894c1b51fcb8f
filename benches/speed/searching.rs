//! The speed of `attack`.

use std::path::Path;

use crate::measure;

pub fn report() {
    for name in ["cooling-plant", "cooling-plant-hardened", "two-phase-commit", "water-tank", "water-tank-hardened"] {
        let time = measure::command(11, "attack", Path::new(&format!("scenarios/{name}.toml")));
        println!("attack {name}, whole process: {time:.1?}");
    }
}
