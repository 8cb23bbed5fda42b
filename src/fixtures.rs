//! Finding the inputs that a suite's glob names.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::files::{GOLDEN_SUFFIX, TEMPORARY_PREFIX, failed, shown, stays_inside};
use crate::layout::GoldenRule;
use crate::pending::Pending;

/// A glob, split into the folder that it fixes and the pattern below that.
pub struct InputGlob {
    /// The part before the first wildcard's folder.
    pub folder: PathBuf,
    /// The rest.
    pub pattern: String,
    /// Where the inputs' goldens are.
    pub goldens: GoldenRule,
    /// How many parts a name can have.
    depth: usize,
    /// The pattern for `fast_glob`, to which a leading `!` would mean "not".
    escaped: String,
}

/// What is below a glob's folder.
#[derive(Default)]
pub struct Listing {
    /// Of the inputs, sorted, with `/` between their parts.
    pub names: Vec<String>,
    /// The goldens that have a pending output. One listing is far cheaper than a look for each.
    pub pending: HashSet<PathBuf>,
}

impl InputGlob {
    /// Reads `glob`, which is relative to `base`.
    pub fn new(base: &Path, glob: &str) -> Result<Self, String> {
        let wild = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
        let (folder, pattern) = glob.split_at(glob[..wild].rfind('/').map_or(0, |slash| slash + 1));
        let depth =
            if pattern.contains("**") { usize::MAX } else { pattern.matches('/').count() + 1 };
        let escaped =
            if pattern.starts_with('!') { format!("\\{pattern}") } else { pattern.to_owned() };
        fast_glob::validate(&escaped).map_err(|error| format!("bad glob `{glob}`: {error}"))?;
        let folder: PathBuf = base.join(folder).components().collect();
        let goldens = GoldenRule::beside(&folder);
        Ok(Self { folder, pattern: pattern.to_owned(), goldens, depth, escaped })
    }

    /// That of a suite.
    #[cfg(feature = "tool")]
    pub fn of(suite: &crate::protocol::SuiteInfo) -> Result<Self, String> {
        Ok(Self { goldens: suite.goldens.clone(), ..Self::new(&suite.folder, &suite.pattern)? })
    }

    /// Whether a file at `path` would be an input.
    pub fn matches_path(&self, path: &Path) -> bool {
        path.strip_prefix(&self.folder).is_ok_and(|name| {
            self.matches(&name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
        })
    }

    /// Whether a file of this name, below the folder, is an input.
    pub fn matches(&self, name: &str) -> bool {
        stays_inside(name)
            && !name.starts_with("./")
            && Path::new(name).components().count() <= self.depth
            && self.admits(name.rsplit('/').next().unwrap_or(name))
            && self.is_match(name)
    }

    /// Whether a file so called can be an input, wherever it is.
    fn admits(&self, file: &str) -> bool {
        if file.starts_with('.') {
            // As in a shell, a wildcard does not match `.DS_Store` or an editor's swap file.
            let named = self.pattern.rsplit('/').next().is_some_and(|last| last.starts_with('.'));
            if !named || file.ends_with(".new.origin") || file.starts_with(TEMPORARY_PREFIX) {
                return false;
            }
        }
        !file.strip_suffix(".new").unwrap_or(file).ends_with(GOLDEN_SUFFIX)
    }

    fn is_match(&self, name: &str) -> bool {
        // A command case keeps its input files in a folder named `<case>.in`.
        !(name.ends_with(".toml") && name.contains(".in/"))
            && fast_glob::glob_match(&self.escaped, name)
    }

    /// Walks the folder, which need not exist.
    pub fn list(&self) -> Result<Listing, String> {
        let mut listing = Listing::default();
        if self.folder.is_dir() {
            self.walk("", &mut Vec::new(), &mut listing).map_err(failed("list", &self.folder))?;
        }
        listing.names.sort_unstable();
        if self.goldens.template.is_some() {
            self.drop_goldens(&mut listing.names)?;
        }
        Ok(listing)
    }

    /// With a template, the glob may match the goldens too, as `*.nix` does `out.nix`.
    fn drop_goldens(&self, names: &mut Vec<String>) -> Result<(), String> {
        let goldens: HashSet<_> = names.iter().map(|name| self.goldens.path(name, None)).collect();
        names.retain(|name| !goldens.contains(&self.folder.join(name)));
        let mut owners = HashMap::new();
        for name in names.iter() {
            let golden = self.goldens.path(name, None);
            if let Some(other) = owners.insert(golden.clone(), name) {
                return Err(format!(
                    "`{other}` and `{name}` would share the golden {}",
                    shown(&golden)
                ));
            }
        }
        Ok(())
    }

    /// Adds what is in the subfolder `prefix`. `above` has the real paths of those on the way to it.
    ///
    /// No test starts before this ends, and unoptimised, `walkdir` takes twice as long.
    fn walk(
        &self,
        prefix: &str,
        above: &mut Vec<PathBuf>,
        listing: &mut Listing,
    ) -> io::Result<()> {
        let folder = self.folder.join(prefix);
        let real = folder.canonicalize()?;
        if above.contains(&real) {
            return Err(io::Error::other(format!("the link {prefix} leads in a circle")));
        }
        above.push(real);
        for entry in folder.read_dir()? {
            let entry = entry?;
            let (file, mut kind) = (entry.file_name(), entry.file_type()?);
            let file = file.to_string_lossy();
            if kind.is_symlink() {
                // A link to nothing stays one, and so fails its test if it has an input's name.
                kind = entry.path().metadata().map_or(kind, |target| target.file_type());
            }
            if kind.is_dir() {
                if above.len() < self.depth {
                    self.walk(&format!("{prefix}{file}/"), above, listing)?;
                }
            } else if !self.admits(&file) {
                if file.starts_with('.') {
                    listing.pending.extend(Pending::golden_marked_by(&entry.path()));
                }
            } else if kind.is_file() || kind.is_symlink() {
                let name = prefix.to_owned() + &file;
                if self.is_match(&name) {
                    listing.names.push(printable(name)?);
                }
            }
        }
        above.pop();
        Ok(())
    }
}

/// What was not UTF-8 has become the replacement character.
fn printable(name: String) -> io::Result<String> {
    if name.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER) {
        let advice = format!("{name:?} cannot name a test: rename it to printable UTF-8");
        return Err(io::Error::other(advice));
    }
    Ok(name)
}
