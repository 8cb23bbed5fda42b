//! The code that a `PATH[:LINE]` and a `--base` narrow a command to.

use std::ops::RangeInclusive;

use anyhow::Result;
use camino::Utf8Path;

use super::path_filter::PathFilter;
use crate::analysis::delta::NewLines;
use crate::base::Base;
use crate::model::report::{Gap, Mutant};
use crate::model::run::Run;
use crate::workspace::project::Project;

pub struct Focus {
    pub filter: Option<PathFilter>,
    new_lines: Option<NewLines>,
}

impl Focus {
    pub fn new(
        project: &Project,
        place: Option<&str>,
        base: Option<&Base>,
        run: &Run,
    ) -> Result<Self> {
        let files: Vec<_> = run.files.iter().map(|file| file.path.as_path()).collect();
        Ok(Self {
            filter: place.map(|text| PathFilter::find(project, text, &files)).transpose()?,
            new_lines: base.map(|base| base.new_lines(run)).transpose()?,
        })
    }

    pub fn has(&self, gap: &Gap) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.holds(gap))
            && self.is_new(&gap.file, &gap.lines())
    }

    pub fn has_mutant(&self, mutant: &Mutant) -> bool {
        self.touches(&mutant.file, &(mutant.line..=mutant.line))
    }

    pub fn touches(&self, file: &Utf8Path, lines: &RangeInclusive<u32>) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.touches(file, lines))
            && self.is_new(file, lines)
    }

    fn is_new(&self, file: &Utf8Path, lines: &RangeInclusive<u32>) -> bool {
        self.new_lines.as_ref().is_none_or(|new| new.touch(file, lines))
    }
}
