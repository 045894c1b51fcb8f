//! Opens traces, and writes files so that a full disk or a kill costs nothing that was there.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use defeater_behaviours::{Program, Scenario};
use defeater_capture::{Event, Header, Origin, Sink, TraceError, TraceReader, TraceWriter, is_trace};

use crate::Error;

/// A trace that is being recorded.
pub struct Recording {
    path: PathBuf,
    pub writer: Arc<TraceWriter<File>>,
}

impl Recording {
    /// An earlier trace stays until the new one has its header. From then on, one that is cut short still opens.
    pub fn create(path: &Path, program: &Program, seed: u64, simulated: bool) -> Result<Self, Error> {
        let header = Header { schema: program.schema().clone(), origin: program.origin(), seed, simulated };
        let writer = write_trace(path, |file| TraceWriter::new(file.try_clone()?, &header))?;
        Ok(Self { path: path.into(), writer: Arc::new(writer) })
    }

    pub fn finish(self) -> Result<(), Error> {
        self.writer.finish().map_err(|error| Error::unwritable(&self.path, error))
    }
}

/// Saves a run that was made in virtual time, whole or not at all.
pub fn save_run(path: &Path, program: &Program, events: &[Event]) -> Result<(), Error> {
    let header = Header { schema: program.schema().clone(), origin: program.origin(), seed: 0, simulated: true };
    write_trace(path, |file| {
        let writer = TraceWriter::new(file, &header)?;
        writer.write(events);
        writer.finish()
    })
}

/// Replaces an earlier trace, but no other file: a slip on the command line must not cost a scenario.
fn write_trace<T>(path: &Path, write: impl FnOnce(&File) -> io::Result<T>) -> Result<T, Error> {
    let written = match path.metadata() {
        // A pipe or a device.
        Ok(other) if !other.is_file() => File::create(path).and_then(|file| write(&file)),
        Ok(file) if file.len() > 0 && !holds_trace(path) => {
            let help = "choose another path, or remove the file";
            return Err(Error::in_file(path, "this file exists and is not a trace", help));
        }
        _ => replace_by(path, write),
    };
    written.map_err(|error| Error::unwritable(path, error))
}

/// Saves each run under its name, made fit for a file and unlike the others, and gives the files in order.
pub fn save_runs<'a>(
    folder: &Path,
    program: &Program,
    runs: impl Iterator<Item = (String, &'a [Event])>,
) -> Result<Vec<PathBuf>, Error> {
    create_folder(folder)?;
    let mut paths = Vec::new();
    for (name, events) in runs {
        let words =
            name.split(|letter: char| !letter.is_alphanumeric() && letter != '-').filter(|word| !word.is_empty());
        let stem = words.collect::<Vec<_>>().join("_");
        let names =
            std::iter::once(format!("{stem}.trace")).chain((2..).map(|number| format!("{stem}-{number}.trace")));
        let path =
            names.map(|name| folder.join(name)).find(|path| !paths.contains(path)).expect("the numbers have no end");
        save_run(&path, program, events)?;
        paths.push(path);
    }
    Ok(paths)
}

pub fn create_folder(folder: &Path) -> Result<(), Error> {
    std::fs::create_dir_all(folder).map_err(|error| Error::unwritable(folder, error))
}

pub fn holds_trace(path: &Path) -> bool {
    path.is_file() && File::open(path).is_ok_and(is_trace)
}

/// A trace's header, and its events as they are read.
pub fn open_trace(path: &Path) -> Result<(Header, impl Iterator<Item = Result<Event, Error>>), Error> {
    let unreadable = move |error: TraceError| Error::in_file(path, error, "");
    let reader = File::open(path)
        .map_err(TraceError::from)
        .and_then(|file| TraceReader::new(BufReader::new(file)))
        .map_err(unreadable)?;
    Ok((reader.header().clone(), reader.map(move |event| event.map_err(unreadable))))
}

/// The program that a trace was made of: that of the file in it, or else one that is `compiled` in, if it still fits.
pub fn program_of(header: &Header, trace: &Path, compiled: Option<Program>) -> Option<Program> {
    let from_file = |origin: &Origin| Scenario::parse(trace, &origin.text).set_all(&origin.settings).build().ok();
    let fits =
        |it: &Program| (&it.schema().kinds, &it.schema().outlines) == (&header.schema.kinds, &header.schema.outlines);
    header.origin.as_ref().map_or(compiled, from_file).filter(fits)
}

/// Says whether [`replace`] is likely to work, and changes nothing.
pub fn check_replaceable(path: &Path) -> Result<(), Error> {
    let is_no_file =
        path.metadata().is_ok_and(|it| !it.is_file()) || path.to_string_lossy().ends_with(std::path::is_separator);
    if is_no_file || path.file_name().is_none() {
        return Err(Error::in_file(path, "this is not the path of a plain file", "name a file"));
    }
    let is_named_well = path
        .symlink_metadata()
        .map(drop)
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) });
    is_named_well.and_then(|()| draft_beside(path)).map(drop).map_err(|error| Error::unwritable(path, error))
}

/// Unlike the library's own files, this one gets the permissions of any other new file.
fn draft_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    tempfile::Builder::new().make_in(folder, |path| File::create_new(path))
}

/// Whatever happens meanwhile, the file is either as it was or holds all of `bytes`.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    replace_by(path, |mut file| file.write_all(bytes)).map_err(|error| Error::unwritable(path, error))
}

fn replace_by<T>(path: &Path, write: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
    // A link stays a link, and a private file stays private.
    let path = path.canonicalize().unwrap_or(path.into());
    let draft = draft_beside(&path)?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    let written = write(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(written)
}

/// Makes a file that holds all of `bytes`, unless there is one already.
pub fn create_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = draft_beside(path)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    Ok(())
}
