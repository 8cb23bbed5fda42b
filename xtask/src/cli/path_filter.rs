//! A `PATH[:LINE]` that the user typed.

use std::ops::RangeInclusive;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use crate::model::report::Gap;
use crate::support::paths::{RealPath, current_dir, normalize};
use crate::workspace::project::Project;

/// A measured file or a folder of some, relative to the root, and perhaps some lines.
pub struct PathFilter {
    pub path: Utf8PathBuf,
    pub lines: Option<RangeInclusive<u32>>,
}

impl PathFilter {
    /// Tries the path from the current folder, then from the root, then as the end of one file's path.
    pub fn find(project: &Project, text: &str, files: &[&Utf8Path]) -> Result<Self> {
        let (typed, lines) = split_line(text);
        let from_here = current_dir()?.join(typed);
        let from_here = project.relative(&from_here.real().unwrap_or(from_here));
        if let Some(path) = [from_here, normalize(typed.into())]
            .into_iter()
            .find(|path| files.iter().any(|file| file.starts_with(path)))
        {
            if lines.is_some() && !files.contains(&path.as_path()) {
                bail!("{typed} is a folder, so it takes no line");
            }
            return Ok(Self { path, lines });
        }
        match files.iter().filter(|file| file.ends_with(typed)).collect::<Vec<_>>().as_slice() {
            [only] => Ok(Self { path: only.to_path_buf(), lines }),
            [] => bail!(
                "the run has no code in {typed}. Test code, excluded files and files that were not compiled are not measured"
            ),
            several => bail!(
                "{typed} could be {}",
                several.iter().map(|file| file.as_str()).collect::<Vec<_>>().join(" or ")
            ),
        }
    }

    pub fn touches(&self, file: &Utf8Path, lines: &RangeInclusive<u32>) -> bool {
        file.starts_with(&self.path)
            && self
                .lines
                .as_ref()
                .is_none_or(|own| lines.start() <= own.end() && own.start() <= lines.end())
    }

    pub fn holds(&self, gap: &Gap) -> bool {
        self.touches(&gap.file, &gap.lines())
            || gap.guard_line.is_some_and(|line| self.touches(&gap.file, &(line..=line)))
    }
}

/// Takes `:LINE`, `:LINE:COLUMN` or `:FIRST-LAST` off the end, as compilers and reports write them.
pub fn split_line(text: &str) -> (&str, Option<RangeInclusive<u32>>) {
    fn split(text: &str) -> Option<(&str, Option<RangeInclusive<u32>>)> {
        let (path, numbers) = text.rsplit_once(':')?;
        let (first, last) = numbers.split_once('-').unwrap_or((numbers, numbers));
        Some((path, Some(first.parse().ok()?..=last.parse().ok()?)))
    }
    split(text).map_or((text, None), |once| split(once.0).unwrap_or(once))
}
