//! The whole way from `rate` to a checked pull request, against a real Gitea on loopback.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::submit::assert_one_branch_with_one_file;
use crate::support::git::{commit, git, project_with};
use crate::support::http::free_port;
use crate::support::*;

struct Gitea {
    server: Child,
    address: String,
    /// The tokens of `research` and `visitor`.
    tokens: [String; 2],
}

impl Gitea {
    fn start(sandbox: &Sandbox) -> Self {
        let (root, port) = (sandbox.path("gitea"), free_port());
        let config = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\nWORK_PATH = {root}\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = \
             http://127.0.0.1:{port}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nPATH = {root}/gitea.db\n[security]\nINSTALL_LOCK = \
             true\n\
             [cron]\nENABLED = false\n[cron.update_checker]\nENABLED = false\n[actions]\nENABLED \
             = false\n[log]\nLEVEL = Error\n",
            root = root.display()
        );
        let config = sandbox.write("gitea/app.ini", config);
        let gitea = |line: &str| {
            sandbox.program("gitea", &format!("--config '{}' {line}", config.display()))
        };
        Output::of(&mut gitea("migrate")).succeeds();
        let tokens = ["research", "visitor"].map(|name| {
            Output::of(&mut gitea(&format!(
                "admin user create --username {name} --email \
                {name}@example.com --random-password --must-change-password=false"
            )))
            .succeeds();
            let output = Output::of(&mut gitea(&format!(
                "admin user generate-access-token \
                --username {name} --scopes all --raw"
            )));
            // Gitea logs to stdout too.
            let is_token = |line: &&str| line.len() == 40 && hex::decode(line).is_ok();
            output.succeeds().stdout.lines().find(is_token).unwrap().to_owned()
        });
        let server = gitea("web").stdout(Stdio::null()).spawn().unwrap();
        wait_until("Gitea", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { server, address: format!("127.0.0.1:{port}"), tokens }
    }

    fn call(&self, user: usize, path: &str, body: Option<Value>) -> Value {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let (url, token) = (
            format!("http://{}/api/v1/{path}", self.address),
            format!("Bearer {}", self.tokens[user]),
        );
        let response = match body {
            Some(body) => agent
                .post(url)
                .header("Authorization", token)
                .content_type("application/json")
                .send(body.to_string()),
            None => agent.get(url).header("Authorization", token).call(),
        };
        serde_json::from_str(&response.unwrap().body_mut().read_to_string().unwrap()).unwrap()
    }

    fn remote(&self, user: usize, name: &str) -> String {
        format!("http://x:{}@{}/{name}.git", self.tokens[user], self.address)
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
#[ignore = "needs Gitea"]
fn a_report_reaches_one_pull_request_from_a_new_fork_a_diverged_fork_and_the_owner() {
    let mut sandbox = Sandbox::new();
    let gitea = Gitea::start(&sandbox);
    assert_eq!(sandbox.report()["schema_version"], "3.2.0");
    for (name, user, source) in [
        ("fresh", 1, "visitor/fresh"),
        ("diverged", 1, "visitor/renamed"),
        ("own", 0, "research/own"),
    ] {
        let (checkout, upstream) =
            (sandbox.path(name), gitea.remote(0, &format!("research/{name}")));
        gitea.call(0, "user/repos", Some(json!({"name": name, "default_branch": "trunk"})));
        project_with(&checkout, 20);
        git(&checkout, &format!("push -q {upstream} trunk"));
        wait_until("Gitea to notice the push", || {
            gitea.call(0, &format!("repos/research/{name}"), None)["empty"] == false
        });
        if name == "diverged" {
            gitea.call(1, "repos/research/diverged/forks", Some(json!({"name": "renamed"})));
            commit(&checkout, "private.txt", "the user's own work");
            git(&checkout, &format!("push -q {} trunk", gitea.remote(1, source)));
            git(&checkout, "reset -q --hard HEAD^");
            commit(&checkout, "news.txt", "upstream work");
            git(&checkout, &format!("push -q {upstream} trunk"));
        }

        sandbox.set("OPENCLAW_BENCH_FORGE_TOKEN", &gitea.tokens[user]);
        let submit = format!(
            "submit report.json --repo research/{name} --api-url http://{}/api/v1",
            gitea.address
        );
        let publish =
            || sandbox.in_terminal(&submit).wait_for("more lines").press("q").answer("publish");
        publish().succeeds().says("Opened").says(&format!("research/{name}/pulls/1"));
        publish().succeeds().says("already").says("/pulls/1");
        assert_eq!(
            gitea
                .call(0, &format!("repos/research/{name}/pulls/1/files"), None)
                .as_array()
                .unwrap()
                .len(),
            1
        );
        assert_one_branch_with_one_file(&sandbox, &checkout, &gitea.remote(user, source));
        let login = ["research", "visitor"][user];
        let author = git(&checkout, "log -1 --format=%ae --branches=bench/*");
        assert_eq!(author, format!("{login}@noreply.localhost"));
    }
}
