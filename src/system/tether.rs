//! Keeps a child process, and whatever it starts, from outliving tfsettle.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A process group that is killed when this is dropped, or when tfsettle ends in any way, `kill -9` included.
///
/// Its leader is a shell that waits for the end of a pipe which only we hold. The group is not the terminal's, so
/// Ctrl-C and a hang-up do not end the shell before it has done its work.
pub struct Tether(Child);

impl Tether {
    /// Makes `command` start within a new such group.
    pub fn hold(command: &mut Command) -> io::Result<Self> {
        let mut watcher = Command::new("/bin/sh");
        watcher
            .args(["-c", "read _; kill -s KILL 0"])
            .env_clear()
            .process_group(0);

        let watcher = watcher
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;

        command.process_group(watcher.id().cast_signed());
        Ok(Self(watcher))
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.wait();
    }
}
