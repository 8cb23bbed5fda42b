//! The findings of the last search, as the reports folder keeps them.

use std::io;

use camino::Utf8Path;
use goldcov::tool::write_atomically;

use crate::model::report::Finding;
use crate::support::redact;
use crate::workspace::project::Project;

const INPUTS: &str = "findings";
const LIST: &str = ".goldcov-findings";

/// Writes each input to a file, and gives the finding its path.
pub fn save(project: &Project, reports: &Utf8Path, findings: &mut [Finding]) -> io::Result<()> {
    for finding in &mut *findings {
        let path = reports.join(INPUTS).join(&finding.file);
        write_atomically(path.as_ref(), &redact::bytes(&finding.input.0))?;
        finding.file = project.relative(&path);
    }
    write_atomically(reports.join(LIST).as_ref(), redact::pretty_json(&findings)?.as_bytes())
}

/// Those whose inputs have not been deleted since.
pub fn load(project: &Project, reports: &Utf8Path) -> Vec<Finding> {
    let json = std::fs::read(reports.join(LIST)).unwrap_or_default();
    let mut findings: Vec<Finding> = serde_json::from_slice(&json).unwrap_or_default();
    findings.retain(|finding| project.root.join(&finding.file).is_file());
    findings
}
