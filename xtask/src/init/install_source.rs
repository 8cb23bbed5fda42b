//! Where goldcov comes from. It is in no registry, so the user says.

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use crate::support::paths::RealPath;

pub enum InstallSource {
    Git(String),
    /// The real path of a checkout.
    Folder(Utf8PathBuf),
}

impl InstallSource {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some((scheme, rest)) = text.split_once("://") {
            if scheme.starts_with("http")
                && rest.split('/').next().is_some_and(|host| host.contains('@'))
            {
                bail!(
                    "--source has a user or token in its URL, which would be written into files that you commit. Leave it out"
                );
            }
            return Ok(Self::Git(text.to_owned()));
        }
        let folder = Utf8Path::new(text).real().with_context(|| {
            format!("--source {text} is neither a URL, such as https://… or ssh://…, nor a folder")
        })?;
        let manifest: Option<toml::Table> = std::fs::read_to_string(folder.join("Cargo.toml"))
            .ok()
            .and_then(|text| text.parse().ok());
        if manifest.as_ref().and_then(|manifest| manifest.get("package")?.get("name")?.as_str())
            != Some("goldcov")
        {
            bail!(
                "--source {text} is not a checkout of goldcov: it has no Cargo.toml for that package"
            );
        }
        Ok(Self::Folder(folder))
    }

    /// For a manifest in `package`. A folder outside `repository` is named by its absolute path.
    pub(super) fn dependency(
        &self,
        package: &Utf8Path,
        repository: &Utf8Path,
    ) -> toml_edit::InlineTable {
        toml_edit::InlineTable::from_iter([match self {
            Self::Git(url) => ("git", url.clone()),
            Self::Folder(folder) => ("path", path_from(package, folder, repository)),
        }])
    }
}

fn path_from(start: &Utf8Path, folder: &Utf8Path, repository: &Utf8Path) -> String {
    if folder.starts_with(repository) { super::relative(start, folder) } else { folder.to_string() }
}
