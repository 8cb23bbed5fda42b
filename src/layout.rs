//! Where a suite keeps the goldens of an input.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::GOLDEN_SUFFIX;

const PLACEHOLDERS: [&str; 4] = ["{dir}", "{name}", "{stem}", "{output}"];

/// What `{output}` stands for where the output has no name.
const UNNAMED: &str = "output";

/// Marks the place of an output's name in a path, where no file can have it.
const HOLE: &str = "\0";

/// A template for the path of a golden.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GoldenRule {
    /// The absolute path of the template's fixed part.
    pub folder: PathBuf,
    /// The rest of it. `None` for the default, which is the input's name with `.golden` added.
    pub template: Option<String>,
}

impl GoldenRule {
    /// The default, for the inputs below `folder`.
    pub(crate) fn beside(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), template: None }
    }

    /// Reads `template`, which is relative to `base`.
    pub(crate) fn new(base: &Path, template: &str) -> Result<Self, String> {
        let bare =
            PLACEHOLDERS.iter().fold(template.to_owned(), |rest, each| rest.replace(each, ""));
        if bare.contains(['{', '}', '*']) || template.matches("{output}").count() > 1 {
            return Err(format!(
                "bad golden path `{template}`: it may have {{dir}}, {{name}}, {{stem}} and one {{output}}"
            ));
        }
        let fixed = &template[..template.find('{').unwrap_or(template.len())];
        let (folder, rest) = template.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
        Ok(Self {
            folder: base.join(folder).components().collect(),
            template: Some(rest.to_owned()),
        })
    }

    /// The golden of one output of `input`, which is named from its glob's folder on.
    pub fn path(&self, input: &str, output: Option<&str>) -> PathBuf {
        let (mut path, mut has_output) = (String::new(), false);
        match &self.template {
            None => path.extend([input, GOLDEN_SUFFIX]),
            Some(template) => {
                let (dir, name) = input.rsplit_once('/').unwrap_or((".", input));
                let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
                has_output = template.contains("{output}");
                // In one pass, since a file's own name may look like a placeholder.
                for piece in template.split(['{', '}']).enumerate() {
                    path += match piece {
                        (index, text) if index % 2 == 0 => text,
                        (_, "dir") => dir,
                        (_, "name") => name,
                        (_, "stem") => stem,
                        _ => output.unwrap_or(UNNAMED),
                    };
                }
            }
        }
        if let (Some(output), false) = (output, has_output) {
            let file = path.rfind('/').map_or(0, |slash| slash + 1);
            let extension = path[file..].rfind('.').map_or(path.len(), |dot| file + dot);
            path.insert_str(extension, &format!(".{output}"));
        }
        match self.template {
            None => self.folder.join(path),
            Some(_) => self.folder.join(path).components().collect(),
        }
    }

    /// The names of the outputs of `input` that have a golden.
    pub(crate) fn stored_outputs(&self, input: &str) -> Vec<String> {
        let path = self.path(input, Some(HOLE));
        let around_hole = path
            .ancestors()
            .find_map(|part| Some((part.parent()?, part.file_name()?.to_str()?.split_once(HOLE)?)));
        let Some((folder, (before, after))) = around_hole else { return Vec::new() };
        let mut outputs = Vec::new();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let file = entry.file_name();
            let output =
                file.to_str().and_then(|file| file.strip_prefix(before)?.strip_suffix(after));
            match output {
                Some(output)
                    if is_output_name(output) && self.path(input, Some(output)).is_file() =>
                {
                    outputs.push(output.to_owned())
                }
                _ => {}
            }
        }
        outputs
    }
}

/// It becomes part of a file's name, and must be told from the other parts again.
pub fn is_output_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(template: &str, input: &str, output: Option<&str>, expected: &str) {
        let rule = GoldenRule::new(Path::new("p"), template).unwrap();
        assert_eq!(rule.path(input, output), Path::new(expected));
    }

    #[test]
    fn a_template_takes_the_parts_of_the_input_and_the_name_of_the_output() {
        check("cases/{dir}/out.nix", "a/b/in.nix", None, "p/cases/a/b/out.nix");
        check("want/{dir}/{stem}.html", "a.b.md", None, "p/want/a.b.html");
        check("{name}.snap", "{stem}.md", Some("ast"), "p/{stem}.md.ast.snap");
        check("{output}/{stem}", "a.md", Some("ast"), "p/ast/a");
        check("{stem}.{output}", "a.md", None, "p/a.output");
        assert!(GoldenRule::new(Path::new("p"), "{file}.snap").is_err());
    }
}
