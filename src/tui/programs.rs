//! The user's editor and clipboard.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;

use crate::config::Environment;

/// `file` is absolute, so it cannot pass for an option.
pub fn edit(file: &Path, line: usize, env: &Environment) -> Result<(), String> {
    let editor = env.get("VISUAL").or(env.get("EDITOR")).unwrap_or("vi");
    let program = shlex::split(editor)
        .and_then(|words| words.into_iter().next())
        .unwrap_or_default();

    let joined = OsString::from_iter([file.as_os_str(), format!(":{line}").as_ref()]);
    let place = match program.rsplit('/').next().unwrap_or_default() {
        "code" | "codium" | "cursor" => vec!["--goto".into(), joined],
        "subl" | "zed" | "hx" => vec![joined],
        _ => vec![format!("+{line}").into(), file.into()],
    };

    // As git does, the variable is taken for a shell command. Standard input may be the state.
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", &format!("{editor} \"$@\""), "sh"])
        .args(place);

    let terminal = File::open("/dev/tty").map_or(Stdio::inherit(), Stdio::from);
    match command.stdin(terminal).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!(
            "{editor} ended with {status}. $VISUAL or $EDITOR chooses the editor."
        )),
        Err(error) => Err(format!("{editor} cannot be run: {error}")),
    }
}

/// By OSC 52. tmux drops that unless `set-clipboard` is on, so there tmux is also asked to send it itself.
pub fn copy(text: String, env: &Environment) -> io::Result<()> {
    let mut out = io::stdout();
    let encoded = base64::engine::general_purpose::STANDARD.encode(&text);
    write!(out, "\x1b]52;c;{encoded}\x07")?;

    if env.get("TMUX").is_some() {
        std::thread::spawn(move || copy_through_tmux(&text));
    }

    out.flush()
}

fn copy_through_tmux(text: &str) -> io::Result<()> {
    let mut tmux = Command::new("tmux")
        .args(["load-buffer", "-w", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;

    let sent = match tmux.stdin.take() {
        Some(mut stdin) => stdin.write_all(text.as_bytes()),
        None => Ok(()),
    };
    tmux.wait().and(sent)
}
