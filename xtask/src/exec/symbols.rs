//! What the symbols of a program or a dynamic library say of the state that its threads share.

use std::fs::File;

use camino::Utf8Path;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SectionKind, SymbolKind};

/// Functions that set something for the whole process, each as its crate and its name. The linker keeps one only if
/// something calls it. std's public ones may be inlined, so those that they call are here too.
const PROCESS_SETTERS: [(&str, &str); 12] = [
    ("std", "set_var"),
    ("std", "_set_var"),
    ("std", "setenv"),
    ("std", "remove_var"),
    ("std", "_remove_var"),
    ("std", "unsetenv"),
    ("std", "set_current_dir"),
    ("std", "chdir"),
    ("log", "set_logger"),
    ("log", "set_boxed_logger"),
    ("log", "set_logger_racy"),
    ("tracing_core", "set_global_default"),
];

#[derive(Default)]
pub struct StateSymbols {
    /// The statics that can change. rustc puts all others where they cannot be written, whatever their types.
    pub statics: Vec<Static>,
    /// Whether it can set a variable, the current folder or a logger.
    pub has_process_setter: bool,
}

pub struct Static {
    pub name: StaticName,
    pub is_thread_local: bool,
}

pub enum StaticName {
    /// Such as `app::IDS`, or `<app::Id as core::default::Default>::default::NEXT`.
    Path(String),
    /// That of a `#[no_mangle]` static, or of one in another language.
    Bare(String),
}

impl StateSymbols {
    /// `None` if the file has no symbols of Rust's: it was stripped, or they are in a PDB file beside it.
    pub fn read(path: &Utf8Path) -> Option<Self> {
        let bytes = ReadCache::new(File::open(path).ok()?);
        let file = object::File::parse(&bytes).ok()?;
        let mut found = Self::default();
        for symbol in file.symbols() {
            let Ok(name) = symbol.name() else { continue };
            if symbol.kind() == SymbolKind::Text {
                found.has_process_setter |= is_process_setter(name);
                continue;
            }
            let section =
                symbol.section_index().and_then(|index| file.section_by_index(index).ok());
            if section.is_some_and(|section| can_change(&section)) {
                let is_thread_local = symbol.kind() == SymbolKind::Tls;
                found.statics.push(Static { name: StaticName::of(name), is_thread_local });
            }
        }
        // std has some in every program.
        let has_rust = found.statics.iter().any(|each| matches!(each.name, StaticName::Path(_)));
        has_rust.then_some(found)
    }
}

impl StaticName {
    fn of(symbol: &str) -> Self {
        match rustc_demangle::try_demangle(symbol) {
            Ok(path) => Self::Path(format!("{path:#}")),
            // Apple's linker puts a `_` before each name.
            Err(_) => Self::Bare(symbol.trim_start_matches('_').to_owned()),
        }
    }
}

fn can_change<'a>(section: &impl ObjectSection<'a>) -> bool {
    use SectionKind::{Common, Data, Tls, TlsVariables, UninitializedData, UninitializedTls};
    // Only the loader writes to this one, to fill in addresses.
    let is_fixed_after_loading = section.name().is_ok_and(|name| name.starts_with(".data.rel.ro"));
    [Data, UninitializedData, Common, Tls, UninitializedTls, TlsVariables].contains(&section.kind())
        && !is_fixed_after_loading
}

fn is_process_setter(symbol: &str) -> bool {
    // Demangling every function of a large program would take longer than its tests.
    PROCESS_SETTERS.iter().filter(|(_, function)| symbol.contains(function)).any(
        |(library, function)| {
            let path = format!("{:#}", rustc_demangle::demangle(symbol));
            let mut parts = path.split("::");
            parts.next() == Some(library) && parts.any(|part| part == *function)
        },
    )
}
