//! Published crates, fetched by cargo and unpacked outside the repository.

use std::fs;
use std::path::{Path, PathBuf};

use crate::timing::{cargo, command, output};

pub struct Crate {
    pub name: &'static str,
    version: &'static str,
    /// For both goldcov and its peer. With `--tests`, since the peer cannot measure doctests on stable Rust.
    pub flags: &'static str,
    config: &'static str,
    /// A source file, and the start of a statement in it.
    edit: (&'static str, &'static str),
}

pub const RNIX: Crate = Crate {
    name: "rnix",
    version: "0.14.0",
    flags: "--tests",
    config: "",
    edit: ("src/parser.rs", "if self.depth >= 512"),
};
pub const SIMILAR: Crate = Crate {
    name: "similar",
    version: "2.7.0",
    flags: "--tests --all-features",
    config: "",
    edit: ("src/algorithms/myers.rs", "let max_d = max_d("),
};
pub const PULLDOWN: Crate = Crate {
    name: "pulldown-cmark",
    version: "0.13.0",
    flags: "--tests",
    config: "golden-tests = [\"suite::*\"]",
    edit: ("src/firstpass.rs", "let start_capacity ="),
};
pub const FULL_MOON: Crate = Crate {
    name: "full_moon",
    version: "3.0.0",
    flags: "--tests",
    config: "",
    edit: ("src/lib.rs", "ast::AstResult::parse_fallible(code"),
};
pub const ARIADNE: Crate =
    Crate { name: "ariadne", version: "0.6.0", flags: "--tests", config: "", edit: ("", "") };
pub const APOLLO: Crate =
    Crate { name: "apollo-parser", version: "0.8.8", flags: "--tests", config: "", edit: ("", "") };
pub const ALL: [Crate; 3] = [RNIX, SIMILAR, PULLDOWN];

/// A folder for a benchmark. Its `target` is kept between runs, and all else is cleared.
pub fn folder(name: &str) -> PathBuf {
    let folder = std::env::temp_dir().join("goldcov-bench").join(name);
    fs::create_dir_all(&folder).unwrap();
    for entry in fs::read_dir(&folder)
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.file_name() != "target")
    {
        if entry.path().is_dir() {
            fs::remove_dir_all(entry.path())
        } else {
            fs::remove_file(entry.path())
        }
        .unwrap();
    }
    folder
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

impl Crate {
    /// A fresh copy, unchanged but for a `goldcov.toml`.
    pub fn unpack(&self, name: &str) -> PathBuf {
        let fetcher = folder("fetch");
        write(fetcher.join("src/lib.rs"), "");
        write(
            fetcher.join("Cargo.toml"),
            format!(
                "[package]\nname = \"fetch\"\nedition = \"2024\"\n[dependencies]\n{} = \"={}\"\n",
                self.name, self.version
            ),
        );
        let metadata = cargo_metadata::MetadataCommand::parse(output(&mut cargo(
            &fetcher,
            "metadata --format-version=1",
        )))
        .unwrap();
        let source = metadata
            .packages
            .iter()
            .find(|package| package.name == self.name)
            .unwrap()
            .manifest_path
            .parent()
            .unwrap();
        let copy = folder(name);
        for entry in walkdir::WalkDir::new(source)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file())
        {
            write(
                copy.join(entry.path().strip_prefix(source).unwrap()),
                fs::read(entry.path()).unwrap(),
            );
        }
        write(copy.join("goldcov.toml"), self.config);
        copy
    }

    /// The same, as the one commit of a repository.
    pub fn committed(&self) -> PathBuf {
        let copy = self.unpack(self.name);
        write(copy.join(".gitignore"), "/target\n");
        let commit = "-c user.name=bench -c user.email=bench@example.invalid commit -m base";
        for step in ["init", "add --all", commit] {
            output(&mut command("git", &copy, step));
        }
        copy
    }

    /// Adds a statement that the compiler has not seen before.
    pub fn edit(&self, copy: &Path) {
        let (path, before) = (copy.join(self.edit.0), self.edit.1);
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(before), "{} lacks `{before}`", path.display());
        write(
            path,
            text.replacen(
                before,
                &format!("std::hint::black_box({}u32); {before}", fastrand::u32(..)),
                1,
            ),
        );
    }
}
