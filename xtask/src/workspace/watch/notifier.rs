//! Being told by Linux in which folders something has happened.

use std::collections::{BTreeSet, HashMap};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

pub struct Notifier {
    events: OwnedFd,
    /// By the number that the kernel gave each.
    folders: HashMap<i32, PathBuf>,
}

impl Notifier {
    /// `None` if the user has as many as the system allows.
    pub fn new() -> Option<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { events, folders: HashMap::new() })
    }

    /// False if the system will watch no more folders.
    pub fn add(&mut self, folder: &Path) -> bool {
        let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        match inotify::add_watch(&self.events, folder, writes | entries) {
            Ok(number) => {
                self.folders.insert(number, folder.to_owned());
                true
            }
            // If such a folder appears or becomes readable, the folder above it tells.
            Err(Errno::NOENT | Errno::ACCESS) => true,
            Err(_) => false,
        }
    }

    /// The folders with an event since the last call, and those just above them, which have their times.
    /// `None` if events were lost.
    pub fn stirred_folders(&mut self) -> Option<BTreeSet<PathBuf>> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        let mut numbers = BTreeSet::new();
        loop {
            match reader.next() {
                Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => return None,
                Ok(event) => numbers.insert(event.wd()),
                Err(Errno::AGAIN) => break,
                Err(_) => return None,
            };
        }
        let folders = numbers.iter().filter_map(|number| self.folders.get(number));
        Some(folders.flat_map(|folder| folder.ancestors().take(2)).map(Path::to_owned).collect())
    }
}
