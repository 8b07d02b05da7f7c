//! `echolot import` and `export`, and `echolot run` on a collection.

mod addresses;
mod curl;
mod export;
mod formats;
mod http;
mod postman;

use std::path::Path;

use crate::support::Sandbox;

fn sample(name: &str) -> String {
    format!(
        "{}/tests/cli/import/samples/{name}",
        env!("CARGO_MANIFEST_DIR")
    )
}

/// Copies a sample, a directory too, into the workspace through `convert`.
fn copy(sandbox: &Sandbox, name: &str, convert: &dyn Fn(&str) -> Vec<u8>) {
    let source = sample(name);
    if !Path::new(&source).is_dir() {
        sandbox.write(
            name,
            convert(
                &std::fs::read_to_string(source)
                    .unwrap()
                    .replace("\r\n", "\n"),
            ),
        );
        return;
    }
    for entry in std::fs::read_dir(source).unwrap() {
        copy(
            sandbox,
            &format!("{name}/{}", entry.unwrap().file_name().to_str().unwrap()),
            convert,
        );
    }
}

/// What importing the samples says and writes.
fn imported(samples: &[&str], convert: &dyn Fn(&str) -> Vec<u8>) -> String {
    let sandbox = Sandbox::new();
    samples
        .iter()
        .for_each(|name| copy(&sandbox, name, convert));
    let output = sandbox.run(&[&["import"], samples].concat()).exits(0);
    let files = output.stdout.lines().map(|file| {
        format!(
            "\n=== {file}\n{}",
            sandbox
                .read(file)
                .replace("echolot = 1\n", "")
                .replace("\n\n", "\n")
        )
    });
    output.stderr.clone() + &files.collect::<String>()
}

/// Like [`imported`], after checking that no credential is shown or written, and that the files
/// give the same as Windows saves them.
fn import(samples: &[&str], credentials: &[&str]) -> String {
    let clean = imported(samples, &|text| text.into());
    for credential in credentials {
        assert!(!clean.contains(credential), "{credential} is in\n{clean}");
    }
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(imported(samples, &|text| windows(text).into()), clean);
    assert_eq!(
        imported(samples, &|text| windows(text)
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()),
        clean
    );
    clean
}
