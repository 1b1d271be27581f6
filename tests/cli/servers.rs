//! Servers on loopback: real programs, and scripted ones.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::project::{Project, tools};

pub struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let held =
        (0..1200).any(|_| holds() || (std::thread::sleep(Duration::from_millis(50)), false).1);
    assert!(held, "gave up waiting until {what}");
}

/// Starts one of the test tools, and waits until it listens on `port`.
pub fn start(project: &Project, program: &str, arguments: &str, port: u16) -> Server {
    let mut command = project.command(tools().join("bin").join(program));
    command
        .args(shlex::split(arguments).unwrap())
        .env("PATH", tools().join("bin"));
    let server = Server(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    wait_until(program, || TcpStream::connect(("127.0.0.1", port)).is_ok());
    server
}

/// `project`, applied to a Vault of its own.
pub fn applied_to_vault(project: Project) -> (Project, Server) {
    let (project, server) = with_vault(project);
    project.apply("terraform", &tools().join("plugins"));
    (project, server)
}

pub fn with_vault(project: Project) -> (Project, Server) {
    let port = free_port();
    let project = project
        .env("VAULT_ADDR", &format!("http://127.0.0.1:{port}"))
        .env("VAULT_TOKEN", "test-root");
    let flags = format!(
        "-dev -dev-no-store-token -dev-root-token-id=test-root -dev-listen-address=127.0.0.1:{port}"
    );
    let server = start(&project, "vault", &format!("server {flags}"), port);
    wait_until("Vault is ready", || {
        project.tool("vault", "kv put secret/ready a=b").code == 0
    });
    (project, server)
}

#[derive(Clone, Debug)]
pub struct Heard {
    pub method: String,
    /// With its query.
    pub path: String,
    pub body: String,
    headers: Vec<(String, String)>,
}

impl Heard {
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .iter()
            .find(|(field, _)| field.eq_ignore_ascii_case(name))
            .map_or("", |(_, value)| value)
    }
}

pub enum Answer {
    /// The bytes to send. The connection then ends.
    Raw(String),
    Silence,
}

pub fn answer(status: u16, body: impl ToString) -> Answer {
    answer_with(status, "Content-Type: application/json", body)
}

pub fn answer_with(status: u16, header: &str, body: impl ToString) -> Answer {
    let body = body.to_string();
    Answer::Raw(format!(
        "HTTP/1.1 {status} X\r\n{header}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    ))
}

pub struct Scripted {
    pub url: String,
    heard: Arc<Mutex<Vec<Heard>>>,
}

fn hear(stream: &TcpStream) -> Option<Heard> {
    let mut reader = BufReader::new(stream);
    let lines: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let mut words = lines.first()?.split(' ').map(str::to_owned);
    let headers = lines
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(a, b)| (a.into(), b.into()))
        .collect();
    let mut heard = Heard {
        method: words.next()?,
        path: words.next()?,
        body: String::new(),
        headers,
    };
    reader
        .take(heard.header("content-length").parse().unwrap_or(0))
        .read_to_string(&mut heard.body)
        .ok()?;
    Some(heard)
}

impl Scripted {
    /// It writes to the socket itself, since a well-behaved server cannot be made to break off a reply.
    pub fn new(mut script: impl FnMut(&Heard) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scripted = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            heard: Arc::default(),
        };
        let log = scripted.heard.clone();
        std::thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let Some(heard) = hear(&stream) else { continue };
                log.lock().unwrap().push(heard.clone());
                match script(&heard) {
                    Answer::Raw(bytes) => drop(stream.write_all(bytes.as_bytes())),
                    Answer::Silence => unanswered.push(stream),
                }
            }
        });
        scripted
    }

    pub fn heard(&self) -> Vec<Heard> {
        self.heard.lock().unwrap().clone()
    }
}
