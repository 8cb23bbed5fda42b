//! One file, folder or link of the copy, and putting it on the disk.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::support::digest::digest;
use crate::support::paths::link;

pub struct Entry {
    pub content: Content,
    /// `None` for those of a new file.
    pub permissions: Option<Permissions>,
    /// The time that it gets in the copy, by which cargo decides what to build again.
    pub modified: SystemTime,
}

pub enum Content {
    Folder,
    /// That of another file, which had this size and time when it was listed.
    CopyOf {
        source: PathBuf,
        bytes: u64,
        modified: SystemTime,
    },
    Bytes(Vec<u8>),
    /// A symbolic link with this text.
    Link(PathBuf),
}

impl Entry {
    pub fn new(content: Content) -> Self {
        Self { content, permissions: None, modified: SystemTime::UNIX_EPOCH }
    }

    /// For the file or folder `source`, of which the file system says `about`. `None` for a socket or the like.
    pub fn like(source: &Path, about: &Metadata) -> Option<Self> {
        let modified = about.modified().ok()?;
        if about.is_dir() {
            return Some(Self { content: Content::Folder, permissions: None, modified });
        }
        let content = Content::CopyOf { source: source.to_owned(), bytes: about.len(), modified };
        about.is_file().then(|| Self { content, permissions: Some(about.permissions()), modified })
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.content, Content::Folder)
    }

    /// Changes whenever a file's content may have. `None` for a folder or a link.
    pub fn version(&self) -> Option<String> {
        match &self.content {
            Content::CopyOf { bytes, modified, .. } => {
                Some(digest(format!("{bytes} {modified:?}").as_bytes()))
            }
            Content::Bytes(bytes) => Some(digest(bytes)),
            Content::Folder | Content::Link(_) => None,
        }
    }

    /// A file's content.
    pub fn read(&self) -> Option<Vec<u8>> {
        match &self.content {
            Content::CopyOf { source, .. } => fs::read(source).ok(),
            Content::Bytes(bytes) => Some(bytes.clone()),
            Content::Folder | Content::Link(_) => None,
        }
    }

    /// The file that it is a copy of, if that has changed since it was listed.
    pub fn changed_source(&self) -> Option<&Path> {
        let Content::CopyOf { source, bytes, modified } = &self.content else { return None };
        let is_same = |now: Metadata| now.len() == *bytes && now.modified().ok() == Some(*modified);
        (!source.metadata().is_ok_and(is_same)).then_some(source)
    }

    /// Nothing is at `path` yet. A folder gets its time later, from [`set_folder_time`](Self::set_folder_time).
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut file = match &self.content {
            Content::Folder => return fs::create_dir_all(path),
            // Windows may refuse, and then a build that needs the link says what it lacks.
            Content::Link(target) if cfg!(windows) => return link(target, path).or(Ok(())),
            Content::Link(target) => return link(target, path),
            Content::CopyOf { .. } | Content::Bytes(_) => File::create_new(path)?,
        };
        match &self.content {
            Content::CopyOf { source, .. } => match File::open(source) {
                Ok(mut source) => io::copy(&mut source, &mut file).map(drop)?,
                // A file that cannot be read here could not be read by the tests either.
                Err(_) => return fs::remove_file(path),
            },
            Content::Bytes(bytes) => io::Write::write_all(&mut file, bytes)?,
            Content::Folder | Content::Link(_) => {}
        }
        file.set_modified(self.modified)?;
        self.permissions.clone().map_or(Ok(()), |permissions| file.set_permissions(permissions))
    }

    /// A build script that watches a folder is run again when the folder's time changes.
    pub fn set_folder_time(&self, path: &Path) -> io::Result<()> {
        // Windows cannot open a folder as a file. There such a script only runs more often.
        if cfg!(unix) && self.is_folder() {
            File::open(path)?.set_modified(self.modified)?;
        }
        Ok(())
    }
}

/// Deletes whatever is at `path`, even if a test has taken away the right to.
pub fn remove(path: &Path) -> io::Result<()> {
    let Ok(about) = path.symlink_metadata() else { return Ok(()) };
    if !about.is_dir() {
        // On Windows, a link to a folder is removed as a folder.
        return fs::remove_file(path).or_else(|_| fs::remove_dir(path));
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    for inner in path.read_dir()? {
        remove(&inner?.path())?;
    }
    fs::remove_dir(path)
}
