//! A fetcher that is a program: a line of JSON in for each object, and a line out.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Mutex;
use wildmatch::WildMatch;

use crate::live::Attributes;
use crate::live::api::Context;
use crate::live::{Fetcher, Live, Reading, Request};
use crate::model::Value;
use crate::system::Tether;

const VERSION: u32 = 1;
const MAX_LINE: u64 = 16 << 20;
/// A program that fails is started again for the next object, until it has failed this often in a row.
const MAX_FAILURES: usize = 3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    types: Vec<String>,
    program: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    timeout_seconds: Option<u32>,
}

#[derive(Deserialize)]
struct Answer {
    version: u32,
    address: String,
    attributes: Option<Attributes>,
    #[serde(default)]
    gone: bool,
    error: Option<String>,
    #[serde(default)]
    reply: Value,
}

struct Running {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _tether: Tether,
}

#[derive(Default)]
struct Session {
    running: Option<Running>,
    failures: Vec<String>,
}

pub struct ByCommand {
    description: Description,
    dir: PathBuf,
    context: Arc<Context>,
    session: Mutex<Session>,
}

impl ByCommand {
    pub fn new(description: Description, dir: &Path, context: &Arc<Context>) -> Self {
        Self {
            description,
            dir: dir.to_owned(),
            context: context.clone(),
            session: Mutex::default(),
        }
    }

    /// In its file's directory, so that nothing of the audited one can take the place of a script or library.
    fn start(&self) -> std::io::Result<Running> {
        let Description {
            program, arguments, ..
        } = &self.description;

        let mut command = Command::new(if program.components().count() > 1 {
            self.dir.join(program)
        } else {
            program.clone()
        });

        command
            .args(arguments)
            .current_dir(&self.dir)
            .env_clear()
            .envs(&self.context.env.0);

        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());

        let tether = Tether::hold(&mut command)?;
        let mut child = tokio::process::Command::from(command).spawn()?;
        let (input, output) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .ok_or(std::io::ErrorKind::BrokenPipe)?;

        Ok(Running {
            input,
            output: BufReader::new(output),
            _tether: tether,
        })
    }

    async fn ask(
        &self,
        running: Option<Running>,
        request: &Request,
    ) -> Result<(Running, Answer), String> {
        let mut running = running
            .map_or_else(|| self.start(), Ok)
            .map_err(|error| format!("cannot be started: {error}"))?;

        let address = request.address.to_string();
        let question = serde_json::json!({
            "version": VERSION,
            "address": address,
            "type": request.address.type_name(),
            "state": request.attributes(),
            "directory": self.context.dir.to_string_lossy(),
        });

        let mut line = Vec::new();
        let exchange = async {
            running
                .input
                .write_all(format!("{question}\n").as_bytes())
                .await?;

            (&mut running.output)
                .take(MAX_LINE + 1)
                .read_until(b'\n', &mut line)
                .await
        };

        let seconds = self
            .description
            .timeout_seconds
            .map(|seconds| Duration::from_secs(seconds.into()));

        let patience = seconds.unwrap_or(self.context.network.patience);
        let length = tokio::time::timeout(patience, exchange).await;
        match length
            .map_err(|_| format!("did not answer within {} s", patience.as_secs()))?
            .unwrap_or(0)
        {
            0 => return Err("ended without an answer".into()),
            length if length as u64 > MAX_LINE && !line.ends_with(b"\n") => {
                return Err(format!(
                    "wrote more than the limit of {} MiB",
                    MAX_LINE >> 20
                ));
            }
            _ => {}
        }

        match serde_json::from_slice::<Answer>(&line)
            .map_err(|_| "wrote a line that is no answer")?
        {
            answer if answer.version != VERSION => {
                Err(format!("speaks version {}, not {VERSION}", answer.version))
            }
            answer if answer.address != address => Err("answered for another object".into()),
            answer => Ok((running, answer)),
        }
    }
}

#[async_trait]
impl Fetcher for ByCommand {
    fn covers(&self, request: &Request) -> bool {
        self.description
            .types
            .iter()
            .any(|pattern| WildMatch::new(pattern).matches(request.address.type_name()))
    }

    async fn fetch(&self, request: &Request) -> Result<Reading, String> {
        let mut session = self.session.lock().await;
        let name = self.description.program.display();
        if let Some(reason) = session.failures.get(MAX_FAILURES - 1) {
            return Err(reason.clone());
        }

        let asked = self
            .ask(session.running.take(), request)
            .await
            .map_err(|problem| format!("the fetcher {name} {problem}"));

        let (running, answer) =
            asked.inspect_err(|reason| session.failures.push(reason.clone()))?;
        *session = Session {
            running: Some(running),
            failures: Vec::new(),
        };

        match answer {
            Answer {
                error: Some(error), ..
            } => Err(format!("the fetcher {name} says: {error}")),
            Answer { gone: true, .. } => Ok(Live::Gone.into()),
            Answer {
                attributes: Some(all),
                reply,
                ..
            } => Ok(super::reading(all.into_iter(), request.attributes(), reply)),
            _ => Err(format!(
                "the fetcher {name} gave neither attributes, gone nor error"
            )),
        }
    }
}
