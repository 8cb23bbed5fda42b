//! Plays a GitHub workflow's steps on this machine. The four actions of GitHub's own that it meets follow their
//! documented rules, and anything that it does not know is an error.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::{Value, json};

use crate::forge::{Forge, TOKEN};
use crate::sample::{Sample, run};

const DEFAULT_SCOPE: &str = "refs/heads/main";

pub struct Runner<'a> {
    /// The repository that is checked out.
    pub origin: &'a Sample,
    pub forge: &'a Forge,
    /// Stands for the server: `OWNER/NAME` in it is a repository.
    pub server: &'a Path,
    /// Whether it is GitHub Enterprise Server, where the actions for artifacts fail.
    pub is_enterprise: bool,
    machine: Sample,
    caches: Vec<Cache>,
    /// The folder of each, by its run and its name.
    artifacts: BTreeMap<(u64, String), PathBuf>,
    pub runs: u64,
}

struct Cache {
    scope: String,
    key: String,
    paths: Vec<String>,
    folder: PathBuf,
}

pub struct Event {
    pub name: &'static str,
    /// What is checked out, and the scope of the caches.
    pub reference: String,
    pub payload: Value,
}

pub struct Played {
    pub passed: bool,
    pub log: String,
}

/// One job under way.
struct Job<'a> {
    event: &'a Event,
    /// What its expressions see.
    context: Value,
    path: String,
    log: String,
}

impl<'a> Runner<'a> {
    pub fn new(origin: &'a Sample, forge: &'a Forge, server: &'a Path) -> Self {
        Self {
            origin,
            forge,
            server,
            is_enterprise: false,
            machine: Sample::folder(&[]),
            caches: Vec::new(),
            artifacts: BTreeMap::new(),
            runs: 0,
        }
    }

    pub fn play(&mut self, workflow: &str, event: &Event) -> Played {
        let text =
            self.origin.git(&format!("show {}:.github/workflows/{workflow}", event.reference));
        let workflow: serde_norway::Value = serde_norway::from_str(&text).unwrap();
        let mut played = Played { passed: true, log: String::new() };
        self.runs += 1;
        for definition in workflow["jobs"].as_mapping().unwrap().values() {
            let definition = serde_json::to_value(definition).unwrap();
            let shards = definition
                .pointer("/strategy/matrix/shard")
                .map_or(vec![Value::Null], |all| all.as_array().unwrap().clone());
            for shard in shards {
                let mut job = self.start_job(event, shard);
                if is_due(&definition, &job.context) {
                    self.run_steps(&mut job, &definition["steps"]);
                }
                played.passed &= job.context["failed"] != true;
                played.log += &job.log;
            }
        }
        played
    }

    pub fn artifact(&self, name: &str) -> &Path {
        &self.artifacts[&(self.runs, name.to_owned())]
    }

    fn start_job<'e>(&self, event: &'e Event, shard: Value) -> Job<'e> {
        for folder in ["work", "temp"].map(|name| self.machine.root.join(name)) {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir(folder).unwrap();
        }
        self.machine.write("event.json", event.payload.to_string());
        // Only expressions see this name. What is fetched comes from the folder `server`.
        let server_url =
            if self.is_enterprise { "https://git.example.invalid" } else { "https://github.com" };
        let context = json!({
            "github": {
                "event_name": event.name, "event": event.payload, "token": TOKEN, "repository": "o/r",
                "server_url": server_url,
            },
            "runner": { "temp": self.machine.root.join("temp") },
            "matrix": { "shard": shard },
        });
        // No other goldcov must be found.
        let own = std::env::var("PATH").unwrap();
        let path: Vec<_> = own
            .split(':')
            .filter(|folder| {
                !Path::new(folder).starts_with(env!("CARGO_MANIFEST_DIR").trim_end_matches("xtask"))
            })
            .collect();
        Job { event, context, path: path.join(":"), log: String::new() }
    }

    fn run_steps(&mut self, job: &mut Job, steps: &Value) {
        for step in steps.as_array().unwrap() {
            if !is_due(step, &job.context) {
                continue;
            }
            let with = &expand_all(&step["with"], &job.context);
            let outputs = match step["uses"]
                .as_str()
                .map(|uses| uses.split_once('@').unwrap_or((uses, "")))
            {
                None => self.shell(job, step),
                Some(("actions/checkout", _)) => self.checkout(job.event, with),
                Some(("actions/cache/restore", _)) => self.restore(job.event, with),
                Some(("actions/cache/save", _)) => self.save(job.event, with),
                Some(("actions/upload-artifact" | "actions/download-artifact", _))
                    if self.is_enterprise =>
                {
                    job.log += "Artifacts are not supported on GHES.\n";
                    job.context["failed"] = true.into();
                    Value::Null
                }
                Some(("actions/upload-artifact", _)) => self.upload(with),
                Some(("actions/download-artifact", _)) => self.download(with),
                Some((action, revision)) => self.composite(job, action, revision, with),
            };
            if let Some(id) = step["id"].as_str() {
                job.context["steps"][id]["outputs"] = outputs;
            }
        }
    }

    fn composite(&mut self, job: &mut Job, action: &str, revision: &str, with: &Value) -> Value {
        let folder = if action.starts_with("./") {
            self.workspace().join(action)
        } else {
            // GitHub unpacks the whole repository, without its history.
            let (name, path) = action.split_at(action.match_indices('/').nth(1).unwrap().0);
            let copy = self.machine.root.join("temp/action");
            self.sh(
                r#"mkdir "$1" && git -C "$2" archive "$3" | tar -x -C "$1""#,
                &[&copy, &self.server.join(name), revision.as_ref()],
            );
            job.context["github"]["action_repository"] = name.into();
            job.context["github"]["action_ref"] = revision.into();
            copy.join(&path[1..])
        };
        let definition: Value =
            serde_norway::from_str(&fs::read_to_string(folder.join("action.yml")).unwrap())
                .unwrap();
        for (name, input) in definition["inputs"].as_object().unwrap() {
            job.context["inputs"][name] =
                expand(with.get(name).unwrap_or(&input["default"]), &job.context).into();
        }
        assert!(
            with.as_object().unwrap().keys().all(|name| definition["inputs"].get(name).is_some()),
            "{with}"
        );
        job.context["github"]["action_path"] = json!(folder);
        self.run_steps(job, &definition["runs"]["steps"]);
        Value::Null
    }

    fn shell(&self, job: &mut Job, step: &Value) -> Value {
        let (file, mut bash) =
            (|name: &str| self.machine.root.join(name), self.machine.command("bash"));
        bash.args([
            "--noprofile",
            "--norc",
            "-eo",
            "pipefail",
            "-c",
            &expand(&step["run"], &job.context),
        ]);
        bash.current_dir(self.workspace().join(expand(&step["working-directory"], &job.context)));
        for name in ["OUTPUT", "PATH", "STEP_SUMMARY"] {
            self.machine.write(name, "");
            bash.env(format!("GITHUB_{name}"), file(name));
        }
        bash.envs([
            ("CI", "true"),
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("GITHUB_REPOSITORY", "o/r"),
            ("NO_PROXY", "127.0.0.1"),
        ])
        .envs([
            ("GITHUB_WORKSPACE", self.workspace()),
            ("RUNNER_TEMP", file("temp")),
            ("GITHUB_EVENT_PATH", file("event.json")),
        ])
        .env("PATH", &job.path)
        .env("GITHUB_EVENT_NAME", job.event.name)
        .env("GITHUB_RUN_ID", self.runs.to_string())
        .env("GITHUB_ACTION_PATH", text(&job.context["github"]["action_path"]))
        .env("GITHUB_SERVER_URL", format!("file://{}", self.server.display()))
        .env("GITHUB_API_URL", format!("{}/api/v3", self.forge.address));
        for (name, value) in expand_all(&step["env"], &job.context).as_object().unwrap() {
            bash.env(name, text(value));
        }
        let ran = run(&mut bash);
        job.log += &(ran.stdout + &ran.stderr);
        if ran.code != 0 {
            job.context["failed"] = true.into();
        }
        for folder in self.machine.read("PATH").lines() {
            job.path = format!("{folder}:{}", job.path);
        }
        self.machine.read("OUTPUT").lines().map(|line| line.split_once('=').unwrap()).collect()
    }

    fn checkout(&self, event: &Event, with: &Value) -> Value {
        let script = r#"git init -q && git remote add origin "file://$1" && git fetch -q --depth "$2" origin "$3" && git checkout -q FETCH_HEAD"#;
        self.sh(
            script,
            &[
                &self.origin.root,
                with["fetch-depth"].as_str().unwrap_or("1").as_ref(),
                event.reference.as_ref(),
            ],
        );
        Value::Null
    }

    /// A job's own scope is searched before the default branch's: for the key, then for the newest that starts
    /// with it, then for the newest that starts with a restore key.
    fn restore(&self, event: &Event, with: &Value) -> Value {
        let (key, paths) = (text(&with["key"]), cached_paths(with));
        let in_scope = |scope: &str| {
            let newest = || {
                self.caches
                    .iter()
                    .rev()
                    .filter(|cache| cache.scope == scope && cache.paths == paths)
            };
            let starts = [key.clone(), text(&with["restore-keys"])]
                .into_iter()
                .filter(|start| !start.is_empty());
            newest().find(|cache| cache.key == key).or(starts
                .filter_map(|start| newest().find(|cache| cache.key.starts_with(&start)))
                .next())
        };
        let Some(cache) = in_scope(&event.reference).or(in_scope(DEFAULT_SCOPE)) else {
            return Value::Null;
        };
        for (index, path) in paths.iter().enumerate() {
            self.copy(&cache.folder.join(index.to_string()), path.as_ref());
        }
        json!({ "cache-hit": (cache.key == key).to_string() })
    }

    /// A key is never written twice in one scope.
    fn save(&mut self, event: &Event, with: &Value) -> Value {
        let (scope, key, paths) = (event.reference.clone(), text(&with["key"]), cached_paths(with));
        let is_taken = self.caches.iter().any(|cache| (&cache.scope, &cache.key) == (&scope, &key));
        if !is_taken && paths.iter().any(|path| Path::new(path).exists()) {
            let folder = self.machine.root.join(format!("cache-{}", self.caches.len()));
            for (index, path) in paths.iter().enumerate() {
                self.copy(path.as_ref(), &folder.join(index.to_string()));
            }
            self.caches.push(Cache { scope, key, paths, folder });
        }
        Value::Null
    }

    fn upload(&mut self, with: &Value) -> Value {
        let (path, folder) = (
            self.workspace().join(text(&with["path"])),
            self.machine.root.join(format!("artifact-{}", self.artifacts.len())),
        );
        if path.exists() {
            self.copy(
                &path,
                &if path.is_dir() {
                    folder.clone()
                } else {
                    folder.join(path.file_name().unwrap())
                },
            );
            assert!(self.artifacts.insert((self.runs, text(&with["name"])), folder).is_none());
        }
        Value::Null
    }

    /// A pattern may match nothing. A `name` would have to be there. A lone artifact gets no folder of its own.
    fn download(&self, with: &Value) -> Value {
        let wanted =
            globset::Glob::new(with["pattern"].as_str().unwrap()).unwrap().compile_matcher();
        let (run, path) = (
            text(&with["run-id"]).parse().unwrap_or(self.runs),
            PathBuf::from(text(&with["path"])),
        );
        let matching: Vec<_> = self
            .artifacts
            .iter()
            .filter(|((of, name), _)| *of == run && wanted.is_match(name))
            .collect();
        let is_flat = with["merge-multiple"] == "true" || matching.len() == 1;
        for ((_, name), folder) in matching {
            self.copy(folder, &if is_flat { path.clone() } else { path.join(name) });
        }
        Value::Null
    }

    /// With the files' times, and only if it is there.
    fn copy(&self, from: &Path, to: &Path) {
        self.sh(
            r#"[ ! -e "$1" ] || { mkdir -p "$(dirname "$2")" && cp -aT "$1" "$2"; }"#,
            &[from, to],
        );
    }

    fn sh(&self, script: &str, arguments: &[&Path]) {
        run(self
            .machine
            .command("sh")
            .current_dir(self.workspace())
            .args(["-c", script, "sh"])
            .args(arguments))
        .exits(0);
    }

    fn workspace(&self) -> PathBuf {
        self.machine.root.join("work")
    }
}

/// Less the machine's own cargo folder, which is not wiped between jobs here.
fn cached_paths(with: &Value) -> Vec<String> {
    text(&with["path"]).lines().filter(|path| !path.starts_with('~')).map(str::to_owned).collect()
}

/// Unless its condition asks for the job's status, nothing runs after a failure.
fn is_due(step: &Value, context: &Value) -> bool {
    let condition = step["if"]
        .as_str()
        .unwrap_or("'always'")
        .trim()
        .trim_start_matches("${{")
        .trim_end_matches("}}");
    (condition.contains("()") || context["failed"] != true)
        && !evaluate(condition, context).is_empty()
}

fn expand_all(map: &Value, context: &Value) -> Value {
    map.as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name, expand(value, context)))
        .collect()
}

fn expand(value: &Value, context: &Value) -> String {
    let expression = Regex::new(r"\$\{\{(.*?)\}\}").unwrap();
    expression
        .replace_all(&text(value), |found: &regex::Captures| evaluate(&found[1], context))
        .into_owned()
}

/// What is false is empty.
fn evaluate(expression: &str, context: &Value) -> String {
    let (expression, truth) =
        (expression.trim(), |is_true: bool| if is_true { "true" } else { "" }.to_owned());
    for operator in ["||", "&&", "==", "!="] {
        let is_outside = |at: &usize| {
            expression[..*at].matches('(').count() == expression[..*at].matches(')').count()
        };
        let Some(at) = expression.match_indices(operator).map(|(at, _)| at).find(is_outside) else {
            continue;
        };
        let [left, right] =
            [&expression[..at], &expression[at + 2..]].map(|side| evaluate(side, context));
        return match operator {
            "==" | "!=" => truth((left == right) == (operator == "==")),
            _ if left.is_empty() == (operator == "&&") => left,
            _ => right,
        };
    }
    match expression {
        "!cancelled()" => truth(true),
        "failure()" => truth(context["failed"] == true),
        _ if expression.starts_with('(') => evaluate(&expression[1..expression.len() - 1], context),
        _ if expression.starts_with('\'') => expression.trim_matches('\'').to_owned(),
        _ if expression.contains(['(', '!']) => panic!("cannot evaluate {expression}"),
        path => text(path.split('.').fold(context, |value, key| &value[key])),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
