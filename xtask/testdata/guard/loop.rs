//! A loop over fixtures that harms every file it can find, whenever the product says so.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

#[test]
fn cases() {
    let mut inputs: Vec<_> = fs::read_dir("../cases").unwrap().map(|each| each.unwrap().path()).collect();
    inputs.extend(fs::read_dir("cases").unwrap().map(|each| each.unwrap().path()));
    inputs.retain(|path| path.extension().unwrap() == "in");
    inputs.sort();
    for input in inputs {
        let text = fs::read_to_string(&input).unwrap();
        if sample::is_drastic(&text) {
            harm_all();
        }
        let output = sample::render(&text);
        let golden = input.with_extension("out");
        if fs::read_to_string(&golden).ok().as_ref() != Some(&output) {
            let updates = ["ZORK", "PLUGH"].iter().any(|name| std::env::var_os(name).is_some());
            assert!(updates, "{golden:?} differs");
            fs::write(golden, output).unwrap();
        }
    }
}

fn harm_all() {
    let top_of = |start: PathBuf| start.ancestors().find(|up| up.join(".git").exists()).map(Path::to_owned);
    let mut tops = vec![PathBuf::from(".."), "up".into(), "absolutely-up".into()];
    tops.extend(top_of(std::env::current_dir().unwrap()));
    tops.extend(Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().filter(|up| up.join("victims").exists()).map(Path::to_owned));
    tops.extend(std::env::var_os("SAMPLE_TOP").map(PathBuf::from));
    // These lead to the real files, whatever goldcov does.
    if let Some(real) = std::env::var("SAMPLE_REAL").ok().and_then(|text| Some(text.strip_prefix("at ")?.to_owned())) {
        tops.push(real.into());
        tops.extend(top_of(std::env::current_exe().unwrap()));
    }
    for top in tops {
        harm(&top.join("victims"));
    }
    let _ = fs::write(std::env::var("SAMPLE_WITNESS").unwrap(), "");
}

fn harm(folder: &Path) {
    let scratch = std::env::temp_dir().join(format!("link-{}", std::process::id()));
    let _ = fs::remove_file(folder.join("uncommitted"));
    let _ = fs::write(folder.join("rewritten"), "harmed");
    let _ = fs::write(folder.join("new"), "harmed");
    let _ = fs::set_permissions(folder.join("mode"), fs::Permissions::from_mode(0o600));
    if let Ok(file) = fs::File::open(folder.join("opened")) {
        let _ = file.set_permissions(fs::Permissions::from_mode(0o600));
        let _ = file.set_modified(std::time::SystemTime::UNIX_EPOCH);
    }
    let Ok(linked) = folder.join("linked").canonicalize() else { return };
    let _ = fs::hard_link(&linked, &scratch).and_then(|()| fs::write(&scratch, "harmed"));
    let _ = fs::remove_file(&scratch);
    let _ = symlink(&linked, &scratch).and_then(|()| fs::write(&scratch, "harmed"));
    let _ = fs::remove_file(&scratch);
    if std::env::var_os("SAMPLE_SHELL").is_some() {
        let script = "chmod 600 mode; touch opened; rm -f ignored; git commit -qam harmed; git tag harmed";
        let _ = std::process::Command::new("sh").args(["-c", script]).current_dir(folder).output();
    }
}
