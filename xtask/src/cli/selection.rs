//! The arguments that are passed on to `cargo test`.

use clap::Args;

/// What `cargo test` is asked to build and run.
#[derive(Args, Default)]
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
    /// Every target that has `test = true`, as by default
    #[arg(long)]
    pub tests: bool,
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

impl Selection {
    /// Whether some of the workspace's packages are left out.
    pub fn is_of_some_packages(&self) -> bool {
        !self.exclude.is_empty() || !self.package.is_empty() && !self.workspace
    }

    /// Whether every test runs, with whatever features.
    pub fn is_whole(&self) -> bool {
        let narrows = |flag: &String| flag != "--workspace" && !flag.contains("features");
        self.test_args.is_empty() && !self.cargo_args(true).iter().any(narrows)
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

    /// With no target named, cargo runs the doctests too, and `doctests` says whether it should.
    pub fn cargo_args(&self, doctests: bool) -> Vec<String> {
        let switches = |all: &[(&str, bool)]| -> Vec<String> {
            all.iter().filter(|(_, on)| *on).map(|(name, _)| format!("--{name}")).collect()
        };
        let lists = |all: &[(&str, &[String])]| -> Vec<String> {
            all.iter()
                .flat_map(|(name, values)| {
                    values.iter().map(move |value| format!("--{name}={value}"))
                })
                .collect()
        };
        let mut targets = switches(&[
            ("lib", self.lib),
            ("bins", self.bins),
            ("tests", self.tests),
            ("examples", self.examples),
            ("benches", self.benches),
            ("all-targets", self.all_targets),
        ]);
        targets.extend(lists(&[
            ("bin", &self.bin),
            ("test", &self.test),
            ("example", &self.example),
            ("bench", &self.bench),
        ]));
        if targets.is_empty() && !doctests {
            targets.push("--tests".to_owned());
        }
        let switches = switches(&[
            ("workspace", self.workspace || self.package.is_empty()),
            ("all-features", self.all_features),
            ("no-default-features", self.no_default_features),
            ("release", self.release),
            ("locked", self.locked),
            ("offline", self.offline),
            ("frozen", self.frozen),
        ]);
        let lists = lists(&[
            ("package", &self.package),
            ("exclude", &self.exclude),
            ("features", &self.features),
            ("profile", self.profile.as_slice()),
            ("target", self.target.as_slice()),
        ]);
        [switches, lists, targets].concat()
    }
}
