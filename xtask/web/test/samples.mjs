// Small projects, measured by the tool that `cargo build` left in the target folder.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const repository = resolve(fileURLToPath(import.meta.url), "../../../..");
const target = resolve(repository, process.env.CARGO_TARGET_DIR ?? "target");
const outer = Object.entries(process.env).filter(([name]) => !/^(CI$|CI_|GITHUB_|GIT_)/.test(name));
const env = {
  ...Object.fromEntries(outer),
  CARGO_TARGET_DIR: join(target, "tmp", "samples"),
  CARGO_PROFILE_DEV_DEBUG: "false",
  UPDATE_GOLDEN: "1",
};

export const MARKUP = `<img src=x onerror="document.title='owned'">`;

export class Sample {
  root = mkdtempSync(join(tmpdir(), "goldcov-web"));
  reports = join(this.root, "reports");
  /** @type {Record<string, string>} */
  env = {};

  /** @param {string} path @param {string | Uint8Array} content */
  write(path, content) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), content);
  }

  /** @param {string} path @param {string} old @param {string} replacement */
  replace(path, old, replacement) {
    this.write(
      path,
      readFileSync(join(this.root, path), "utf8").replace(old, () => replacement),
    );
  }

  /** @param {string[]} args */
  tool(...args) {
    execFileSync(join(target, "debug", "cargo-goldcov"), args, {
      cwd: this.root,
      env: { ...env, ...this.env },
      stdio: "pipe",
    });
  }

  /** @param {string} name @param {string} suite Rust for a `Suite`. */
  addManifest(name, suite) {
    const harness = `goldcov = { path = ${JSON.stringify(repository)} }`;
    const test = '[[test]]\nname = "golden"\nharness = false';
    this.write(
      "Cargo.toml",
      `[package]\nname = "${name}"\nedition = "2024"\n[dev-dependencies]\n${harness}\n${test}\n`,
    );
    this.write("tests/golden.rs", `fn main() -> std::process::ExitCode {\n    goldcov::run([${suite}])\n}\n`);
    cpSync(join(repository, "Cargo.lock"), join(this.root, "Cargo.lock"));
  }

  commit() {
    this.write(".gitignore", "reports\nCargo.lock\n");
    for (const step of [
      "init",
      "add --all",
      "-c user.name=Sample -c user.email=sample@example.invalid -c commit.gpgsign=false commit -m base",
    ]) {
      execFileSync("git", step.split(" "), { cwd: this.root, env, stdio: "pipe" });
    }
  }

  remove() {
    rmSync(this.root, { recursive: true });
  }
}

/** `examples/sizes` with odd fixtures, a change against its base, and a pending suggestion. */
export function sizes() {
  const sample = new Sample();
  for (const part of ["Cargo.toml", "src", "tests", "testdata"])
    cpSync(join(repository, "examples/sizes", part), join(sample.root, part), { recursive: true });
  cpSync(join(repository, "Cargo.lock"), join(sample.root, "Cargo.lock"));
  sample.replace("Cargo.toml", '"../.."', JSON.stringify(repository));
  sample.replace("Cargo.toml", "0.0.0", "0.0.2");
  sample.write(
    "src/wide.rs",
    'pub fn pick(yes: bool) -> &\'static str {\r\n    let _ = "é日本😀</script>"; if yes { "あり" } else { "なし" }\r\n}\r\n',
  );
  sample.write(
    "src/lib.rs",
    `${readFileSync(join(sample.root, "src/lib.rs"), "utf8")}pub mod wide;\n#[test]\nfn unit() {\n    wide::pick(true);\n}\n`,
  );
  sample.replace(
    "tests/golden.rs",
    "sizes::render)",
    'sizes::render).secret("hunter2-key"), goldcov::Suite::bytes("raw", "testdata/raw/*", |bytes: &[u8]| bytes.to_vec())',
  );
  sample.write(`testdata/sizes/${MARKUP}.txt`, `${MARKUP} 1\n`);
  sample.write("testdata/sizes/secret.txt", "hunter2-key 1\n");
  sample.write("testdata/raw/binary", new Uint8Array([0, 255]));
  sample.write("testdata/raw/huge", "x\n".repeat(100_000));
  sample.tool("coverage");
  sample.commit();

  for (const file of ["kib.txt", "kib.txt.golden"]) rmSync(join(sample.root, "testdata/sizes", file));
  sample.replace("src/lib.rs", '"Size"', '"Bytes"');
  sample.replace("src/wide.rs", "}\r\n}\r\n", "}\r\n}\r\npub fn added() {}\r\n");
  sample.tool("coverage");
  sample.tool("coverage", "--base", "HEAD");
  sample.tool("suggest", "src/lib.rs:12", "--seed", "1", "--runs", "300");
  return sample;
}

const KINDS = `pub fn kind(text: &str) -> String {
    if text == "plus" {
        return "gained".into();
    }
    if text.starts_with("minus") {
        return "no longer golden".into();
    }
    if text.starts_with('#') {
        return match text.len() {
            1 => "x".repeat(9000),
            _ => "long".into(),
        };
    }
    assert!(text.len() > 2, "it broke");
    text.into()
}
`;

/** A change that renames a file, deletes 32 fixtures and adds one, with a search after it. */
export function reworked() {
  const sample = new Sample();
  sample.addManifest("web_reworked", 'goldcov::Suite::text("s", "in/*.txt", web_reworked::kind)');
  sample.write("src/lib.rs", 'mod old;\npub use old::kind;\n#[test]\nfn unit() {\n    kind("minus");\n}\n');
  sample.write("src/old.rs", KINDS);
  sample.write("in/plain.txt", "plain");
  for (let number = 0; number < 32; number++) sample.write(`in/gone/${number}.txt`, `minus ${number}`);
  sample.replace("tests/golden.rs", "in/*.txt", "in/**/*.txt");
  sample.tool("coverage");
  sample.commit();

  rmSync(join(sample.root, "in/gone"), { recursive: true });
  renameSync(join(sample.root, "src/old.rs"), join(sample.root, "src/new.rs"));
  sample.replace("src/lib.rs", "mod old;\npub use old", "mod new;\npub use new");
  sample.write("in/plus.txt", "plus");
  sample.tool("coverage");
  sample.tool("coverage", "--base", "HEAD");
  sample.tool("suggest", "--seed", "1", "--runs", "3000");
  return sample;
}

/** A golden that differs from its output. */
export function failing() {
  const sample = new Sample();
  sample.addManifest("web_failing", 'goldcov::Suite::text("s", "in/*.txt", web_failing::kind)');
  sample.write("src/lib.rs", KINDS);
  sample.write("in/a.txt", "now");
  sample.write("in/a.txt.golden", "before");
  sample.env = { UPDATE_GOLDEN: "0" };
  assert.throws(() => sample.tool("coverage"), { status: 1 });
  return sample;
}

/** A package whose test asserts next to nothing, with its mutants tried. */
export function verified() {
  const sample = new Sample();
  sample.write("Cargo.toml", '[package]\nname = "web_mutants"\nedition = "2024"\n');
  sample.write(
    "src/lib.rs",
    `pub fn tag(n: u8) -> &'static str {\n    if n < 9 { r#"${MARKUP}"# } else { "" }\n}\n#[test]\nfn runs() {\n    assert!(!tag(1).is_empty());\n}\n`,
  );
  sample.tool("coverage", "--verify");
  return sample;
}

/** Imported LCOV: 150 files with no source, and one with markup in its name. */
export function imported() {
  const sample = new Sample();
  const odd = `a #?%/${MARKUP}.c`;
  const section = (/** @type {string} */ path, /** @type {number} */ n) =>
    `SF:${path}\nFN:1,f${n}\nFNDA:${n},f${n}\nDA:1,1\nDA:2,0\nend_of_record\n`;
  sample.write(odd, `int ran;\n${MARKUP}\n`);
  const sections = [odd, ...Array.from({ length: 150 }, (_, n) => `gone/${n}.c`)].map(section);
  sample.write("in.info", sections.join(""));
  sample.tool("coverage", "--from", "in.info");
  return sample;
}

/** Imported LCOV, with a long path and a long name. */
export function wordy() {
  const [sample, name] = [new Sample(), "a_long_name".repeat(12)];
  sample.write("in.info", `SF:${name}.c\nFN:1,${name}\nFNDA:0,${name}\nDA:1,0\nDA:2,0\nend_of_record\n`);
  sample.tool("coverage", "--from", "in.info");
  return sample;
}
