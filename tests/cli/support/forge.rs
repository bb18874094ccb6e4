//! A mock of GitHub's API, written from its documentation, in front of the real `git http-backend`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use base64::Engine;
use serde_json::{Value, json};

use super::Sandbox;
use super::git::{
    git, {self},
};
use super::http::{Request, Response, Server, reply};

pub const TOKEN: &str = "the-secret-token";
pub const UPSTREAM: &str = "research/reports";

/// Sees each request and a way to answer it properly, and may answer otherwise.
pub type Fault = Box<dyn FnMut(&Request, &mut dyn FnMut() -> Response) -> Option<Response> + Send>;

pub struct State {
    root: PathBuf,
    pub login: String,
    pub fork: String,
    pub pulls: Vec<Value>,
    pub fault: Option<Fault>,
}

pub struct Forge {
    pub server: Server,
    pub state: Arc<Mutex<State>>,
    /// The checkout from which the upstream was made.
    pub checkout: PathBuf,
    root: PathBuf,
}

impl Forge {
    pub fn start(sandbox: &mut Sandbox, files: usize) -> Self {
        sandbox.set("OPENCLAW_BENCH_FORGE_TOKEN", TOKEN);
        let (root, checkout) = (sandbox.path("forge"), sandbox.path("checkout"));
        git::project_with(&checkout, files);
        clone_bare(&checkout, &root.join(UPSTREAM));
        let state = State {
            root: root.clone(),
            login: "visitor".into(),
            fork: "visitor/reports".into(),
            pulls: Vec::new(),
            fault: None,
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let server = Server::start(move |request| {
            let mut state = shared.lock().unwrap();
            let mut fault = state.fault.take();
            let faulty =
                fault.as_mut().and_then(|fault| fault(request, &mut || state.answer(request)));
            state.fault = fault;
            faulty.unwrap_or_else(|| state.answer(request))
        });
        Self { server, state, checkout, root }
    }

    pub fn submit(&self) -> String {
        format!("submit report.json --repo {UPSTREAM} --api-url {}/api", self.server.url)
    }

    pub fn repository(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Forks the upstream as it is now.
    pub fn make_fork(&self, name: &str) {
        clone_bare(&self.repository(UPSTREAM), &self.repository(name));
        self.state.lock().unwrap().fork = name.to_owned();
    }

    pub fn set_fault(
        &self,
        fault: impl FnMut(&Request, &mut dyn FnMut() -> Response) -> Option<Response> + Send + 'static,
    ) {
        self.state.lock().unwrap().fault = Some(Box::new(fault));
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.state.lock().unwrap().pulls.clone()
    }
}

fn clone_bare(from: &Path, to: &Path) {
    git(from, &format!("clone -q --bare --no-local . '{}'", to.display()));
    for setting in ["uploadpack.allowFilter", "http.receivepack", "receive.fsckObjects"] {
        git(to, &format!("config {setting} true"));
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Response {
        let basic =
            base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{TOKEN}"));
        let authorization = request.header("authorization").unwrap_or_default();
        if ![format!("Bearer {TOKEN}"), format!("Basic {basic}")]
            .iter()
            .any(|accepted| accepted == authorization)
        {
            return reply(401, json!({"message": format!("Bad credentials {authorization}")}));
        }
        let Some(path) = request.path.strip_prefix("/api/") else { return self.serve_git(request) };
        assert!(request.header("user-agent").is_some());
        let origin = format!("http://{}", request.header("host").unwrap());
        let describe = |name: &str| {
            json!({"full_name": name, "default_branch": "trunk",
            "clone_url": format!("{origin}/{name}")})
        };
        match (
            request.method.as_str(),
            path.strip_prefix(&format!("repos/{UPSTREAM}")).unwrap_or(path),
        ) {
            ("GET", "user") => reply(200, json!({"login": self.login, "id": 42})),
            ("GET", "repos/research/old-name") => {
                reply(301, json!({})).with("Location", format!("/api/repos/{UPSTREAM}"))
            }
            ("GET", "") => reply(200, describe(UPSTREAM)),
            ("POST", "/forks") => {
                if !self.root.join(&self.fork).exists() {
                    clone_bare(&self.root.join(UPSTREAM), &self.root.join(&self.fork));
                }
                reply(202, describe(&self.fork))
            }
            ("GET", "/compare/trunk...visitor:trunk") => {
                let list = |name: &str| git(&self.root.join(name), "rev-list trunk");
                let (upstream, fork) = (list(UPSTREAM), list(&self.fork));
                let ahead = fork.lines().take_while(|commit| !upstream.contains(commit)).count();
                let base = fork.lines().nth(ahead);
                reply(200, json!({"total_commits": ahead, "merge_base_commit": {"sha": base}}))
            }
            ("GET", "/pulls") => reply(200, json!(self.pulls)),
            ("POST", "/pulls") => {
                let mut pull = request.json();
                let branch = pull["head"].as_str().unwrap().rsplit(':').next().unwrap().to_owned();
                if self.pulls.iter().any(|other| other["head"]["ref"] == branch) {
                    return reply(
                        422,
                        json!({"errors": [{"message": "A pull request already exists"}]}),
                    );
                }
                assert_eq!(
                    (&pull["base"], &pull["maintainer_can_modify"]),
                    (&json!("trunk"), &json!(false))
                );
                pull["head"] = json!({"ref": branch, "label": pull["head"]});
                (pull["state"], pull["html_url"]) = (
                    json!("open"),
                    json!(format!("{origin}/{UPSTREAM}/pull/{}", self.pulls.len() + 1)),
                );
                self.pulls.push(pull.clone());
                reply(201, pull)
            }
            _ => reply(404, json!({"message": "Not Found"})),
        }
    }

    fn serve_git(&self, request: &Request) -> Response {
        let variables = [
            ("GIT_PROJECT_ROOT", self.root.to_str().unwrap()),
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REQUEST_METHOD", &request.method),
            ("PATH_INFO", &request.path),
            ("QUERY_STRING", &request.query),
            ("CONTENT_TYPE", request.header("content-type").unwrap_or_default()),
            ("GIT_PROTOCOL", request.header("git-protocol").unwrap_or_default()),
        ];
        let mut command = Command::new("git");
        let mut backend = command
            .arg("http-backend")
            .envs(variables)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let _ = backend.stdin.take().unwrap().write_all(&request.body);
        let output = backend.wait_with_output().unwrap().stdout;
        let end_of_head = output.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
        let head = String::from_utf8_lossy(&output[..end_of_head]);
        let status = head
            .lines()
            .find_map(|line| line.strip_prefix("Status: ")?[..3].parse().ok())
            .unwrap_or(200);
        Response { status, headers: Vec::new(), body: output[end_of_head + 4..].to_vec() }
    }
}
