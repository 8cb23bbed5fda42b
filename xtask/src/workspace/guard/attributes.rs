//! Refusing the changes that Landlock allows: those of a file's mode, owner, times and extended attributes.
//!
//! A seccomp filter stops each such call and asks a thread of goldcov, which lets it go on only if the file is in a
//! writable place. This guards against accidents. A program that swaps the path while it waits could get past it.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use libc::{c_long, seccomp_data, seccomp_notif, seccomp_notif_resp, sock_filter};
use rustix::event::{PollFd, PollFlags, poll};

/// How the first arguments of a system call name its file.
#[derive(Clone, Copy)]
enum Naming {
    Descriptor,
    Path,
    /// A folder's descriptor and a path from there. With no path, the descriptor is the file's.
    DescriptorAndPath,
}

/// These are too new for the libc crate, and have the same number on every processor.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

const CALLS: &[(c_long, Naming)] = &[
    (libc::SYS_fchmod, Naming::Descriptor),
    (libc::SYS_fchown, Naming::Descriptor),
    (libc::SYS_fsetxattr, Naming::Descriptor),
    (libc::SYS_fremovexattr, Naming::Descriptor),
    (libc::SYS_setxattr, Naming::Path),
    (libc::SYS_lsetxattr, Naming::Path),
    (libc::SYS_removexattr, Naming::Path),
    (libc::SYS_lremovexattr, Naming::Path),
    // Landlock refuses this one only from its third version on.
    (libc::SYS_truncate, Naming::Path),
    (libc::SYS_fchmodat, Naming::DescriptorAndPath),
    (libc::SYS_fchownat, Naming::DescriptorAndPath),
    (libc::SYS_utimensat, Naming::DescriptorAndPath),
    (FCHMODAT2, Naming::DescriptorAndPath),
    (SETXATTRAT, Naming::DescriptorAndPath),
    (REMOVEXATTRAT, Naming::DescriptorAndPath),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, Naming::DescriptorAndPath),
];

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`. A 32-bit program numbers its calls another way.
const OWN_ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

/// Makes the calls of this thread, and of the processes that it starts, wait for an answer on the returned listener.
/// It fails where another program already listens to this one.
#[allow(unsafe_code)]
pub fn intercept() -> io::Result<OwnedFd> {
    let mut instructions = filter();
    let program =
        libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_mut_ptr() };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
        | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
        | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` points to `instructions`, which outlive the call, and the kernel only reads them.
    let listener = unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    };
    if listener < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

/// In classic BPF, where a jump says how many instructions to skip.
fn filter() -> Vec<sock_filter> {
    let instruction = |code: u32, k: u32| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let load = |at: usize| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, at as u32);
    let compare = |value: u32| instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value);
    let answer = |action: u32| instruction(libc::BPF_RET | libc::BPF_K, action);

    let calls = CALLS.len() as u8;
    let mut program = vec![
        load(std::mem::offset_of!(seccomp_data, arch)),
        sock_filter { jf: calls + 1, ..compare(OWN_ARCHITECTURE) },
        load(std::mem::offset_of!(seccomp_data, nr)),
    ];
    for (done, (number, _)) in (0..).zip(CALLS) {
        program.push(sock_filter { jt: calls - done, ..compare(*number as u32) });
    }
    program.push(answer(libc::SECCOMP_RET_ALLOW));
    program.push(answer(libc::SECCOMP_RET_USER_NOTIF));
    program
}

/// Answers the intercepted calls, until no process is left that could make one.
#[allow(unsafe_code)]
pub fn supervise(listener: &OwnedFd, writable: &[PathBuf]) {
    while wait_for_call(listener) {
        // SAFETY: the type is plain numbers, and the kernel wants it zeroed.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request fills one `seccomp_notif`.
        let received = unsafe {
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call)
        };
        // The caller has been killed in the meantime.
        if received != 0 {
            continue;
        }
        let mut answer = seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        if file_of(&call).is_ok_and(|file| may_change(&file, writable)) {
            answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        } else {
            answer.error = -libc::EACCES;
        }
        // SAFETY: this request reads one `seccomp_notif_resp`. It fails only if the caller has gone.
        unsafe {
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer)
        };
    }
}

fn wait_for_call(listener: &OwnedFd) -> bool {
    let mut polled = [PollFd::new(listener, PollFlags::IN)];
    let result = rustix::io::retry_on_intr(|| poll(&mut polled, None));
    result.is_ok() && !polled[0].revents().intersects(PollFlags::HUP | PollFlags::NVAL)
}

/// A path by which this process reaches the file that `call` is about.
fn file_of(call: &seccomp_notif) -> io::Result<PathBuf> {
    let caller = PathBuf::from(format!("/proc/{}", call.pid));
    let open_file = |descriptor: u64| match descriptor as i32 {
        libc::AT_FDCWD => caller.join("cwd"),
        number => caller.join(format!("fd/{number}")),
    };
    let [first, second, ..] = call.data.args;
    let known = CALLS.iter().find(|(number, _)| *number == c_long::from(call.data.nr));
    let file = match known.ok_or(io::ErrorKind::InvalidInput)?.1 {
        Naming::Descriptor => open_file(first),
        Naming::Path => caller.join("cwd").join(read_path(&caller, first)?),
        Naming::DescriptorAndPath if second == 0 => open_file(first),
        Naming::DescriptorAndPath => open_file(first).join(read_path(&caller, second)?),
    };
    // glibc names an open file like this. Collecting drops the slash that an empty path leaves.
    let file = file.strip_prefix("/proc/self").map_or(file.clone(), |own| caller.join(own));
    Ok(file.components().collect())
}

/// The C string at `address` in the memory of the process that has the folder `caller` in `/proc`.
fn read_path(caller: &Path, address: u64) -> io::Result<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = File::open(caller.join("mem"))?.read_at(&mut bytes, address)?;
    let end = memchr::memchr(0, &bytes[..length]).ok_or(io::ErrorKind::InvalidFilename)?;
    Ok(OsStr::from_bytes(&bytes[..end]).into())
}

fn may_change(file: &Path, writable: &[PathBuf]) -> bool {
    let is_writable = |real: PathBuf| {
        real.starts_with("/proc")
            || real.starts_with("/dev/pts")
            || writable.iter().any(|folder| real.starts_with(folder))
    };
    // Some calls change a link and others its target, so both must be writable.
    let is_link_writable =
        !file.is_symlink() || file.with_file_name("").canonicalize().is_ok_and(is_writable);
    // Where there is no such file, the kernel gives its own error.
    is_link_writable && file.canonicalize().map_or(true, is_writable)
}
