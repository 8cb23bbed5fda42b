//! The arguments that are passed on to `cargo test`.

use cargo_metadata::{Metadata, Package};
use clap::Args;
use globset::Glob;

/// What `cargo test` is asked to build and run.
#[derive(Args, Default, Clone)]
#[command(next_help_heading = "Options passed to cargo test")]
pub struct Selection {
    /// Only this package [default: the whole workspace]
    #[arg(short, long, value_name = "SPEC")]
    pub package: Vec<String>,
    /// Every package, as by default
    #[arg(long)]
    pub workspace: bool,
    /// Not this package
    #[arg(long, value_name = "SPEC")]
    pub exclude: Vec<String>,
    /// Features to enable
    #[arg(short = 'F', long, value_name = "FEATURES")]
    pub features: Vec<String>,
    /// Enable every feature
    #[arg(long)]
    pub all_features: bool,
    /// Do not enable the default features
    #[arg(long)]
    pub no_default_features: bool,
    /// The library's unit tests
    #[arg(long)]
    pub lib: bool,
    /// This program's unit tests
    #[arg(long, value_name = "NAME")]
    pub bin: Vec<String>,
    /// Every program's unit tests
    #[arg(long)]
    pub bins: bool,
    /// This integration test
    #[arg(long, value_name = "NAME")]
    pub test: Vec<String>,
    /// Every target that has `test = true`, and no doctests
    #[arg(long)]
    pub tests: bool,
    /// Only the doctests
    #[arg(long, conflicts_with_all = ["lib", "bin", "bins", "test", "tests", "example", "examples", "bench", "benches", "all_targets"])]
    pub doc: bool,
    /// This example's tests
    #[arg(long, value_name = "NAME")]
    pub example: Vec<String>,
    /// Every example's tests
    #[arg(long)]
    pub examples: bool,
    /// This benchmark, as a test
    #[arg(long, value_name = "NAME")]
    pub bench: Vec<String>,
    /// Every benchmark, as a test
    #[arg(long)]
    pub benches: bool,
    /// Every target
    #[arg(long)]
    pub all_targets: bool,
    /// Build with the release profile
    #[arg(short, long)]
    pub release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Build for this target
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
    /// Fail if Cargo.lock would change
    #[arg(long)]
    pub locked: bool,
    /// Do not use the network
    #[arg(long)]
    pub offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    pub frozen: bool,
    /// For the test binaries: a filter, --skip NAME, --include-ignored
    #[arg(last = true, value_name = "ARGS")]
    pub test_args: Vec<String>,
}

/// Whether a selection that names no target takes in the doctests, as `cargo test` does.
#[derive(Clone, Copy, PartialEq)]
pub enum Doctests {
    Run,
    Skip,
}

impl Selection {
    /// Whether some of the workspace's packages are left out.
    pub fn is_of_some_packages(&self) -> bool {
        !self.exclude.is_empty() || !self.package.is_empty() && !self.workspace
    }

    /// The members that the flags choose, whether or not they have a test to run.
    pub fn chosen<'a>(&self, members: &'a [Package]) -> Vec<&'a Package> {
        let are_left_out = self.workspace || self.package.is_empty();
        let specs = if are_left_out { &self.exclude } else { &self.package };
        let names = specs.iter().filter_map(|spec| spec.split(['@', ':']).next());
        let globs: Vec<_> = names.flat_map(Glob::new).map(|glob| glob.compile_matcher()).collect();
        let is_named = |member: &Package| {
            specs.contains(&member.id.repr) || globs.iter().any(|glob| glob.is_match(&*member.name))
        };
        members.iter().filter(|member| is_named(member) != are_left_out).collect()
    }

    pub fn names_a_target(&self) -> bool {
        !self.target_args().is_empty()
    }

    pub fn runs_doctests(&self) -> bool {
        self.doc || !self.names_a_target()
    }

    /// What to build for it. `cargo test` cannot build doctests alone, so the libraries' own tests stand in.
    pub fn to_build(&self) -> Self {
        Self { lib: self.lib || self.doc, doc: false, ..self.clone() }
    }

    /// Whether every test runs, with whatever features. Another profile or platform may leave some out.
    pub fn is_whole(&self) -> bool {
        !self.is_of_some_packages()
            && !self.names_a_target()
            && self.test_args.is_empty()
            && self.layout_args().is_empty()
    }

    /// Whether a flag or a filter leaves out tests other than doctests.
    pub fn leaves_out_tests(&self) -> bool {
        // These are the options of libtest whose value may be a word of its own.
        const WITH_VALUES: [&str; 6] =
            ["--test-threads", "--color", "--format", "--logfile", "--shuffle-seed", "-Z"];
        let before = std::iter::once("").chain(self.test_args.iter().map(String::as_str));
        let filters = before.zip(&self.test_args).any(|(before, argument)| {
            let is_name = !argument.starts_with('-') && !WITH_VALUES.contains(&before);
            is_name || argument.starts_with("--skip") || argument == "--ignored"
        });
        let names_some_targets = self.names_a_target() && !self.tests && !self.all_targets;
        filters || names_some_targets || self.is_of_some_packages()
    }

    /// The value of libtest's `--test-threads`.
    pub fn test_threads(&self) -> Option<std::num::NonZeroUsize> {
        self.test_args.iter().enumerate().find_map(|(index, argument)| {
            match argument.strip_prefix("--test-threads")? {
                "" => self.test_args.get(index + 1)?.parse().ok(),
                value => value.strip_prefix('=')?.parse().ok(),
            }
        })
    }

    /// The arguments that make a binary run its ignored tests.
    pub fn ignored_args(&self) -> impl Iterator<Item = &String> {
        self.test_args
            .iter()
            .filter(|argument| ["--ignored", "--include-ignored"].contains(&argument.as_str()))
    }

    /// The arguments that make a binary run only this test. More names may follow them.
    pub fn args_for_test<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.ignored_args().map(String::as_str).chain(["--exact", "--", name])
    }

    /// The arguments of `cargo test`, less those for the test binaries. Saved runs are compared by
    /// these, so their order must stay.
    pub fn cargo_args(&self, doctests: Doctests) -> Vec<String> {
        [
            switch("workspace", self.workspace || self.package.is_empty()),
            switch("all-features", self.all_features),
            switch("no-default-features", self.no_default_features),
            switch("release", self.release),
            switch("locked", self.locked),
            switch("offline", self.offline),
            switch("frozen", self.frozen),
            values("package", &self.package),
            values("exclude", &self.exclude),
            values("features", &self.features),
            values("profile", self.profile.as_slice()),
            values("target", self.target.as_slice()),
            self.target_args(),
            switch("tests", doctests == Doctests::Skip && !self.names_a_target()),
        ]
        .concat()
    }

    /// Those that choose the subfolder of a target folder.
    pub fn layout_args(&self) -> Vec<String> {
        [
            switch("release", self.release),
            values("profile", self.profile.as_slice()),
            values("target", self.target.as_slice()),
        ]
        .concat()
    }

    /// The same selection, where cargo may change the lock file.
    pub fn unlocked(self) -> Self {
        Self { locked: false, frozen: false, offline: self.offline || self.frozen, ..self }
    }

    /// The same selection, less the packages and targets that a workspace does not have. `None` if that
    /// leaves nothing.
    pub fn within(&self, metadata: &Metadata) -> Option<Self> {
        // A glob, a version or an address is left for cargo to judge.
        let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        let targets: Vec<_> =
            metadata.packages.iter().flat_map(|package| &package.targets).collect();
        let mut kept = self.clone();
        kept.package.retain(|name| {
            !is_plain(name) || metadata.packages.iter().any(|package| package.name == *name)
        });
        for names in [&mut kept.bin, &mut kept.test, &mut kept.example, &mut kept.bench] {
            names.retain(|name| {
                !is_plain(name) || targets.iter().any(|target| target.name == *name)
            });
        }
        let lost_all = kept.package.is_empty() != self.package.is_empty()
            || kept.names_a_target() != self.names_a_target();
        if lost_all { None } else { Some(kept) }
    }

    fn target_args(&self) -> Vec<String> {
        [
            switch("lib", self.lib),
            switch("doc", self.doc),
            switch("bins", self.bins),
            switch("tests", self.tests),
            switch("examples", self.examples),
            switch("benches", self.benches),
            switch("all-targets", self.all_targets),
            values("bin", &self.bin),
            values("test", &self.test),
            values("example", &self.example),
            values("bench", &self.bench),
        ]
        .concat()
    }
}

fn switch(name: &str, is_on: bool) -> Vec<String> {
    if is_on { vec![format!("--{name}")] } else { Vec::new() }
}

fn values(name: &str, values: &[String]) -> Vec<String> {
    values.iter().map(|value| format!("--{name}={value}")).collect()
}
