//! A fixture whose place trial inputs take, and the layout that a new one beside it must follow.

use camino::{Utf8Path, Utf8PathBuf};

/// All paths are relative to the root.
#[derive(Clone, Debug)]
pub struct Host {
    pub input: Utf8PathBuf,
    pub goldens: Vec<Utf8PathBuf>,
    /// The other files of this fixture alone that the test reads.
    pub options: Vec<Utf8PathBuf>,
    pub name: CaseName,
    /// The inputs that the loop treats as it treats this one, which is among them.
    pub peers: Vec<Utf8PathBuf>,
}

/// What tells a fixture's files from those of the next.
#[derive(Clone, Debug, PartialEq)]
pub enum CaseName {
    /// `a`, in `a.nix` and `a.expect`.
    Stem(String),
    /// `cases/a`, in `cases/a/in.nix` and `cases/a/out.nix`.
    Folder(Utf8PathBuf),
}

impl CaseName {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Stem(stem) => stem,
            Self::Folder(folder) => folder.file_name().unwrap_or_default(),
        }
    }

    /// The path that `file` would have if the fixture were called `new`. `None` if it does not have the name.
    pub fn rename(&self, file: &Utf8Path, new: &str) -> Option<Utf8PathBuf> {
        if let Self::Folder(folder) = self
            && let Ok(inside) = file.strip_prefix(folder)
        {
            return Some(folder.with_file_name(new).join(inside));
        }
        let (path, old) = (file.as_str(), self.as_str());
        // insta's `glob!` puts the input's name after an `@`.
        let own_part = path.rfind(['/', '@']).map_or(0, |before| before + 1);
        let places: Vec<_> = places_of(old, path).collect();
        let start = *places.iter().find(|&&start| start >= own_part).or(places.last())?;
        Some([&path[..start], new, &path[start + old.len()..]].concat().into())
    }
}

impl Host {
    /// The folder that has an entry for each fixture.
    pub fn folder(&self) -> &Utf8Path {
        self.entry().parent().unwrap_or(Utf8Path::new(""))
    }

    /// Its input, or the folder that it has to itself.
    pub fn entry(&self) -> &Utf8Path {
        match &self.name {
            CaseName::Stem(_) => &self.input,
            CaseName::Folder(folder) => folder,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        [&self.input].into_iter().chain(&self.goldens).chain(&self.options)
    }

    /// What the peers are called.
    pub fn peer_names(&self) -> Vec<&str> {
        let suffix = &self.input.file_name().unwrap_or_default().strip_prefix(self.name.as_str());
        let names = self.peers.iter().filter_map(|peer| match self.name {
            CaseName::Stem(_) => peer.file_name()?.strip_suffix((*suffix)?),
            CaseName::Folder(_) => peer.parent()?.file_name(),
        });
        names.collect()
    }
}

/// Where `name` stands in `path` as more than a part of a word.
pub fn places_of<'a>(name: &'a str, path: &'a str) -> impl Iterator<Item = usize> + 'a {
    let starts = path.match_indices(name).map(|(start, _)| start);
    starts.filter(move |&start| {
        !path[..start].ends_with(char::is_alphanumeric)
            && !path[start + name.len()..].starts_with(char::is_alphanumeric)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(name: &CaseName, file: &str, expected: Option<&str>) {
        assert_eq!(name.rename(file.into(), "new"), expected.map(Utf8PathBuf::from));
    }

    #[test]
    fn only_the_fixtures_own_name_changes() {
        let stem = CaseName::Stem("a".to_owned());
        check(&stem, "a/data/a.a.snap", Some("a/data/new.a.snap"));
        check(&stem, "snapshots/a__all@a.txt.snap", Some("snapshots/a__all@new.txt.snap"));
        check(&stem, "expected/a/out.txt", Some("expected/new/out.txt"));
        check(&stem, "data/all.snap", None);
        let folder = CaseName::Folder("cases/in".into());
        check(&folder, "cases/in/in.nix", Some("cases/new/in.nix"));
        check(&folder, "snapshots/t@in__x.nix.snap", Some("snapshots/t@new__x.nix.snap"));
    }
}
