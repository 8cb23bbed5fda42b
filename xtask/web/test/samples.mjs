// Small projects, measured by the tool that `cargo build` left in the target folder.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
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
    execFileSync(join(target, "debug", "cargo-goldcov"), args, { cwd: this.root, env, stdio: "pipe" });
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
  sample.tool("suggest", "src/lib.rs:12", "--seed", "1", "--runs", "300");
  sample.tool("coverage", "--base", "HEAD");
  return sample;
}

/** A package whose test asserts nothing, with its mutants tried. */
export function verified() {
  const sample = new Sample();
  sample.write("Cargo.toml", '[package]\nname = "web_mutants"\nedition = "2024"\n');
  sample.write(
    "src/lib.rs",
    `pub fn tag(n: u8) -> &'static str {\n    if n < 9 { r#"${MARKUP}"# } else { "" }\n}\n#[test]\nfn runs() {\n    tag(1);\n}\n`,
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
  sample.write("in.info", [odd, ...Array.from({ length: 150 }, (_, n) => `gone/${n}.c`)].map(section).join(""));
  sample.tool("coverage", "--from", "in.info");
  return sample;
}
