//! A fetcher that is a program: a line of JSON in for each object, and a line out.

use std::io::ErrorKind;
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

impl Answer {
    fn parse(line: &[u8], address: &str) -> Result<Self, String> {
        let answer: Self =
            serde_json::from_slice(line).map_err(|_| "wrote a line that is no answer")?;

        if answer.version != VERSION {
            return Err(format!("speaks version {}, not {VERSION}", answer.version));
        }
        if answer.address != address {
            return Err("answered for another object".into());
        }

        Ok(answer)
    }
}

struct Running {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _tether: Tether,
}

impl Running {
    /// Writes one line and reads one.
    async fn exchange(&mut self, question: &str, patience: Duration) -> Result<Vec<u8>, String> {
        let mut line = Vec::new();
        let exchange = async {
            self.input.write_all(question.as_bytes()).await?;

            let mut output = (&mut self.output).take(MAX_LINE + 1);
            output.read_until(b'\n', &mut line).await
        };

        let length = match tokio::time::timeout(patience, exchange).await {
            Err(_) => return Err(format!("did not answer within {} s", patience.as_secs())),
            Ok(Ok(0) | Err(_)) => return Err("ended without an answer".into()),
            Ok(Ok(length)) => length,
        };

        if length as u64 > MAX_LINE && !line.ends_with(b"\n") {
            return Err(format!(
                "wrote more than the limit of {} MiB",
                MAX_LINE >> 20
            ));
        }

        Ok(line)
    }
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
        let program = &self.description.program;
        let is_path = program.components().count() > 1;
        let executable = if is_path {
            self.dir.join(program)
        } else {
            program.clone()
        };

        let mut command = Command::new(executable);
        command
            .args(&self.description.arguments)
            .current_dir(&self.dir)
            .env_clear()
            .envs(&self.context.env.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());

        let tether = Tether::hold(&mut command)?;
        let mut child = tokio::process::Command::from(command).spawn()?;
        let input = child.stdin.take().ok_or(ErrorKind::BrokenPipe)?;
        let output = child.stdout.take().ok_or(ErrorKind::BrokenPipe)?;

        Ok(Running {
            input,
            output: BufReader::new(output),
            _tether: tether,
        })
    }

    fn patience(&self) -> Duration {
        match self.description.timeout_seconds {
            Some(seconds) => Duration::from_secs(seconds.into()),
            None => self.context.network.patience,
        }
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
        let question = format!("{question}\n");

        let line = running.exchange(&question, self.patience()).await?;
        let answer = Answer::parse(&line, &address)?;
        Ok((running, answer))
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

        let (running, answer) = match self.ask(session.running.take(), request).await {
            Ok(answered) => answered,
            Err(problem) => {
                let reason = format!("the fetcher {name} {problem}");
                session.failures.push(reason.clone());
                return Err(reason);
            }
        };
        session.running = Some(running);
        session.failures.clear();

        if let Some(error) = answer.error {
            return Err(format!("the fetcher {name} says: {error}"));
        }
        if answer.gone {
            return Ok(Live::Gone.into());
        }
        let Some(attributes) = answer.attributes else {
            return Err(format!(
                "the fetcher {name} gave neither attributes, gone nor error"
            ));
        };

        let stored = request.attributes();
        Ok(super::reading(attributes.into_iter(), stored, answer.reply))
    }
}
