//! Finding the sites that the errors of one build are about.

use camino::Utf8Path;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};

use super::bisect::Sites;
use super::plan::{Plan, SiteId, SiteKind};
use super::splice::Spliced;
use crate::support::paths::normalize;
use crate::syntax::mutations::{Form, Mutation};

pub struct Blame<'a> {
    pub plan: &'a Plan,
    /// What was built of each of the plan's files.
    pub files: &'a [Spliced],
    /// Of the copy.
    pub root: &'a Utf8Path,
}

impl Blame<'_> {
    /// The sites whose own text has an error.
    pub fn guilty(&self, errors: &[Diagnostic]) -> Sites {
        let mut guilty = Sites::new();
        for span in errors.iter().flat_map(|error| &error.spans).filter(|span| span.is_primary) {
            let Some((file, span)) = self.place(span) else { continue };
            let (start, end) = (span.byte_start as usize, span.byte_end as usize);
            let own = self.files[file]
                .added
                .iter()
                .find(|(bytes, _)| bytes.start <= start && end <= bytes.end);
            guilty.extend(own.map(|(_, site)| *site));
        }
        guilty
    }

    /// Three guesses at the sites to blame, the narrowest first: dropped assignments to a variable that an
    /// error names, sites that an error touches, and all in a function that has an error.
    pub fn suspects(&self, errors: &[Diagnostic]) -> [Sites; 3] {
        let [mut assigning, mut touched, mut nearby] = <[Sites; 3]>::default();
        for error in errors {
            for (file, span) in error.spans.iter().filter_map(|span| self.place(span)) {
                for (bytes, site) in &self.files[file].added {
                    let function = self.plan.sites[*site].function;
                    if !(function.start.line..=function.end.line)
                        .contains(&(span.line_start as u32))
                    {
                        continue;
                    }
                    nearby.insert(*site);
                    if bytes.contains(&(span.byte_start as usize)) {
                        touched.insert(*site);
                    }
                    if self
                        .assigned_by(*site)
                        .is_some_and(|name| error.message.contains(&format!("`{name}`")))
                    {
                        assigning.insert(*site);
                    }
                }
            }
        }
        [assigning, touched, nearby]
    }

    /// What stands before the `=` of the statement that the site drops.
    fn assigned_by(&self, site: SiteId) -> Option<&str> {
        let site = &self.plan.sites[site];
        let SiteKind::Mutant(Mutation { form: Form::Skipped { statement }, .. }) = &site.kind
        else {
            return None;
        };
        Some(self.plan.files[site.file].text.slice(*statement).split_once('=')?.0.trim_end())
    }

    /// The span, or the call of the macro that it is in, with the index of its file in the plan.
    fn place<'s>(&self, span: &'s DiagnosticSpan) -> Option<(usize, &'s DiagnosticSpan)> {
        let mut outwards =
            std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span));
        outwards.find_map(|call| Some((self.file_of(call)?, call)))
    }

    fn file_of(&self, span: &DiagnosticSpan) -> Option<usize> {
        let path = normalize(&self.root.join(&span.file_name));
        let path = path.strip_prefix(self.root).ok()?;
        self.plan.files.binary_search_by(|file| file.path.as_path().cmp(path)).ok()
    }
}
