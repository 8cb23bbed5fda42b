//! The command line.

use std::time::Duration;

use camino::Utf8PathBuf;
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::exec::selection::Selection;
use crate::forge::Forge;
use crate::model::run::Shard;

/// Finds the code that no test runs, and the fixture to copy so that one does.
///
/// A golden is a file with a test's expected output, and a fixture is an input file of such a test.
/// A gap is code that never ran, with the condition that kept it from running.
#[derive(Parser)]
#[command(name = "cargo-goldcov", bin_name = "cargo goldcov", version, max_term_width = 100, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

const EXIT_CODES: &str = "Exit codes: 0 done, whatever the coverage; 1 tests failed; 2 bad usage or input; 3 the build or a tool failed; 4 --fail-on-lost was hit.";

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// The project's Cargo.toml [default: the nearest one]
    #[arg(long, global = true, value_name = "PATH")]
    pub manifest_path: Option<Utf8PathBuf>,
    /// Install cargo-llvm-cov and LLVM's tools if they are missing
    #[arg(long, global = true)]
    pub setup: bool,
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t = Format::Table)]
    pub format: Format,
    /// The folder of the reports [default: reports/ at the root]
    #[arg(long, global = true, value_name = "DIR")]
    pub out: Option<Utf8PathBuf>,
}

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Table,
    Json,
    Markdown,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the tests, print the tables and the top gaps, and write the reports
    Coverage(Box<Coverage>),
    /// List the gaps of the last run
    Gaps(Gaps),
    /// Name the tests that ran a line, or the code that only one test runs
    Why(Why),
    /// Put small bugs into a copy of the code, and list those that no test notices
    Verify(Box<Verify>),
    /// Search for inputs that enter gaps or catch missed mutants, and leave them for review
    Suggest(Box<Suggest>),
    /// Show what one input would add and what its output is, without writing a fixture
    Try(Box<Try>),
    /// Run the tests, then list the outputs that wait for review and the goldens that no test owns
    Test(Box<Selection>),
    /// Go through new and changed outputs, grouped by the edit that they share
    Review(Review),
    /// Make new or changed outputs the goldens
    Accept(Decide),
    /// Discard new or changed outputs
    Reject(Decide),
    /// Run the tests, then delete the goldens that no test can own
    Prune(Box<Prune>),
    /// Post the last run's comment to the pull or merge request
    Comment(Comment),
    /// Set a project up; it overwrites nothing, and can be run again
    Init(Init),
    /// Print completions for `cargo-goldcov`
    Completions {
        /// The shell to print them for
        shell: clap_complete::Shell,
    },
    /// Install cargo-llvm-cov and LLVM's tools if they are missing, and do nothing else
    Setup,
}

#[derive(Args)]
#[command(mut_group("Trials", |group| group.requires("verify")))]
pub struct Coverage {
    /// Read and merge LCOV or coverage.json files instead of running tests
    #[arg(long, value_name = "FILE", conflicts_with_all = ["Selection", "partition"])]
    pub from: Vec<Utf8PathBuf>,
    /// Compare with the merge base of this revision [default: in a pull request's job, its base]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Read the base's coverage from LCOV or coverage.json files instead of measuring it
    #[arg(long, value_name = "FILE")]
    pub base_from: Vec<Utf8PathBuf>,
    /// Exit with 4 if code that did not change lost its coverage
    #[arg(long)]
    pub fail_on_lost: bool,
    /// Count test code too
    #[arg(long)]
    pub include_tests: bool,
    /// Open the HTML report
    #[arg(long)]
    pub open: bool,
    /// Print every row of the tables
    #[arg(long)]
    pub all: bool,
    /// Run only shard K of N equal shards of the tests, to be merged with --from
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub partition: Option<Shard>,
    /// Also try mutants, as `verify` does: those of the changed lines or, with no base, all
    #[arg(long, conflicts_with = "partition")]
    pub verify: bool,
    #[command(flatten)]
    pub trials: Trials,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub struct Verify {
    /// Only the mutants in this file or folder, or on this line
    #[arg(value_name = "PATH[:LINE]")]
    pub place: Option<String>,
    /// Only those in code that changed since the merge base with this revision
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Only shard K of N equal shards of the mutants
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub partition: Option<Shard>,
    /// List every missed mutant
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub trials: Trials,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub struct Trials {
    /// How long to try mutants, once they are built; the rest are listed as not tried [default: no limit]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub time: Option<Duration>,
    /// The memory that a test may allocate while mutants are tried
    #[arg(long, value_name = "MIB", default_value_t = 2048, value_parser = clap::value_parser!(u32).range(16..))]
    pub memory: u32,
}

#[derive(Args)]
pub struct Gaps {
    /// Only those in this file or folder, or on this line
    #[arg(value_name = "PATH[:LINE]")]
    pub place: Option<String>,
    /// Also list code that tests cover but no golden test does
    #[arg(long)]
    pub golden: bool,
    /// Only the first N
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

#[derive(Args)]
pub struct Why {
    /// A line of source, the name of a test, or a fixture's file
    #[arg(value_name = "PATH:LINE|TEST")]
    pub subject: String,
}

#[derive(Args)]
pub struct Suggest {
    /// Aim only at the gaps in this file or folder, or on this line
    #[arg(value_name = "PATH[:LINE]")]
    pub place: Option<String>,
    /// Aim only at the gaps in code that changed since the merge base with this revision
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Also aim at code that tests cover but no golden test does
    #[arg(long)]
    pub golden: bool,
    /// Aim at the mutants that the last `verify` missed, instead of at gaps
    #[arg(long, conflicts_with = "golden")]
    pub mutants: bool,
    /// How long to search [default: 30s, or with --runs no limit]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub time: Option<Duration>,
    /// Stop after about this many runs; with --seed, the result is then always the same
    #[arg(long, value_name = "N")]
    pub runs: Option<u64>,
    /// The seed of the search [default: a random one, which is printed]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The most inputs to suggest
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub max: usize,
    #[command(flatten)]
    pub workers: Workers,
}

#[derive(Args)]
pub struct Try {
    /// A suite, a test that loops over files, or the fixture of such a test whose place the input takes
    #[arg(value_name = "SUITE|TEST|FIXTURE")]
    pub suite: String,
    /// The input, or - for stdin
    pub file: Utf8PathBuf,
    #[command(flatten)]
    pub workers: Workers,
}

/// In MiB.
pub const WORKER_MEMORY: u32 = 1024;

#[derive(Args)]
pub struct Workers {
    /// The memory that the code may allocate for one input
    #[arg(long, value_name = "MIB", default_value_t = WORKER_MEMORY)]
    pub memory: u32,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub struct Review {
    /// Only these groups, goldens, fixtures or folders, which are then shown in full
    #[arg(value_name = "GROUP|PATH")]
    pub which: Vec<String>,
    /// Give the suggestion this name, and check it again
    #[arg(long, requires = "which")]
    pub name: Option<String>,
    /// Give the suggestion the content of this file as its input, and check it again
    #[arg(long, value_name = "FILE", requires = "which")]
    pub input: Option<Utf8PathBuf>,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Decide {
    /// Groups as `review` names them, goldens, fixtures or folders
    #[arg(value_name = "GROUP|PATH", conflicts_with_all = ["all", "suggestions"])]
    pub which: Vec<String>,
    /// Every pending golden; `reject` also discards every suggestion
    #[arg(long)]
    pub all: bool,
    /// Every suggestion, each of which is a new input with its golden
    #[arg(long)]
    pub suggestions: bool,
}

#[derive(Args)]
pub struct Comment {
    /// Keep a separate comment under this name, as each job of a matrix should
    #[arg(long, default_value = "default", value_name = "NAME")]
    pub id: String,
    /// Start a comment only if there is something to act on; an earlier one is still updated
    #[arg(long)]
    pub if_needed: bool,
    /// Print what would be posted, and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The account that the token posts as, if it is a GitHub App's, such as 'my-app[bot]'
    #[arg(long, value_name = "LOGIN")]
    pub author: Option<String>,
    /// The time limit of each request
    #[arg(long, default_value = "30s", value_name = "TIME", value_parser = humantime::parse_duration)]
    pub timeout: Duration,
}

#[derive(Args)]
pub struct Init {
    /// Add the harness and a first suite
    #[arg(long, requires = "source")]
    pub suite: bool,
    /// The package that gets the suite [default: the one that you are in]
    #[arg(short, long, value_name = "NAME", requires = "suite")]
    pub package: Option<String>,
    /// Add the CI workflows for this forge
    #[arg(long, value_enum, value_name = "FORGE", requires = "source", num_args = 0..=1, default_missing_value = "github")]
    pub workflows: Option<Forge>,
    /// Have the workflow run the tests in this many parallel jobs
    #[arg(long, value_name = "N", requires = "workflows", value_parser = clap::value_parser!(u32).range(2..=200))]
    pub partitions: Option<u32>,
    /// Where goldcov comes from: its git URL, or the folder of a checkout
    #[arg(long, value_name = "URL|PATH")]
    pub source: Option<String>,
}

#[derive(Args)]
pub struct Prune {
    /// List them, and delete nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args, Default)]
pub struct Running {
    /// The time limit of each test, such as 90s [default: `timeout` in goldcov.toml, or 5m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub timeout: Option<Duration>,
    /// How many tests run at once [default: RUST_TEST_THREADS, or one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<std::num::NonZeroUsize>,
}

/// Reports and suggestions store the flags that they were made with as a command line of `coverage`.
pub fn parse_saved_flags(flags: &[String]) -> anyhow::Result<Box<Coverage>> {
    let words = ["goldcov", "coverage"].into_iter().chain(flags.iter().map(String::as_str));
    match Cli::try_parse_from(words).map(|cli| cli.command) {
        Ok(Command::Coverage(args)) => Ok(args),
        _ => anyhow::bail!(
            "the saved run was measured with flags that this version does not know: {}",
            flags.join(" ")
        ),
    }
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').map(|(index, count)| (index.parse(), count.parse()));
    match numbers {
        Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => Err("write it as 2/4, with the first number from 1 to the second"),
    }
}
