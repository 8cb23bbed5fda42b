//! Whether the product's code ended the process of a test that would have done so itself later.

use camino::Utf8PathBuf;

use crate::exec::own_exits::OwnExits;
use crate::model::run::{Regions, Run};
use crate::model::span::{Pos, Text};
use crate::syntax::exit_calls;
use crate::workspace::project::Project;
use crate::workspace::sources;

/// A call of `exit` that is not the tests' own, and is in one of the regions that a process `ran`.
pub fn product_exit(
    project: &Project,
    run: &Run,
    ran: &Regions,
    own: &OwnExits,
) -> Option<(Utf8PathBuf, Pos)> {
    for file in &run.files {
        if ran.range_cardinality(file.regions.clone()) == 0 {
            continue;
        }
        let Some(source) = sources::read(project, &file.path) else { continue };
        for at in exit_calls(&Text::new(&source)) {
            let innermost =
                file.regions.clone().rfind(|&id| run.regions[id as usize].span.contains(at));
            if innermost.is_some_and(|id| ran.contains(id))
                && !own.is_at(project.root.join(&file.path).as_ref(), at)
            {
                return Some((file.path.clone(), at));
            }
        }
    }
    None
}
