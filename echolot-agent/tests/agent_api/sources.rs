//! Promises about the four libraries that their source shows, as rustfmt lays it out.

mod layers;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// The crates that may show in our public API: stable ones, and the source of the trait
/// that all streams have.
const STABLE: &str = "async_trait bytes futures_util jiff schemars serde serde_json tokio";

/// Each library's dependencies that are not stable, and its files without their comments.
fn libraries() -> impl Iterator<Item = (Vec<String>, Vec<(PathBuf, String)>)> {
    ["policy", "providers", "core", "agent"]
        .into_iter()
        .map(|name| {
            let root =
                Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(format!("echolot-{name}"));
            let manifest: toml::Table = fs::read_to_string(root.join("Cargo.toml"))
                .unwrap()
                .parse()
                .unwrap();
            let crates = manifest["dependencies"].as_table().unwrap().keys();
            let crates = crates.map(|name| name.replace("md-5", "md5").replace('-', "_"));
            let moving = crates.filter(|name| {
                !name.starts_with("echolot") && !STABLE.split(' ').any(|it| it == name)
            });
            let (mut files, mut pending) = (Vec::new(), vec![root.join("src")]);
            while let Some(path) = pending.pop() {
                if path.is_dir() {
                    pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
                } else if path.extension().is_some_and(|it| it == "rs") {
                    let text = fs::read_to_string(&path).unwrap();
                    let code = text.lines().filter(|line| !line.trim().starts_with("//"));
                    files.push((path, code.collect::<Vec<_>>().join("\n")));
                }
            }
            (moving.collect(), files)
        })
}

#[test]
fn each_library_opens_with_an_example_that_runs() {
    for (_, files) in libraries() {
        let root = files.iter().find(|(path, _)| path.ends_with("src/lib.rs"));
        let text = fs::read_to_string(&root.unwrap().0).unwrap();
        // A plain fence, with no `ignore` or `no_run`, makes it a doctest.
        let fence = text.lines().find(|line| line.starts_with("//! ```"));
        assert_eq!(fence, Some("//! ```"), "{text}");
    }
}

#[test]
fn libraries_never_print_or_exit() {
    let loud = Regex::new(r"\b(e?print(ln)?|dbg)!|process::(exit|abort)\b|io::stderr\(").unwrap();
    for (path, code) in libraries().flat_map(|(_, files)| files) {
        assert_eq!(loud.find(&code), None, "in {}", path.display());
    }
}

/// Finds where a file shows its users something from one of the `moving` crates.
struct Leaks {
    imports: Regex,
    paths: Regex,
    item: Regex,
    member: Regex,
    word: Regex,
    /// The types that the library declares `pub`.
    public: HashSet<String>,
}

impl Leaks {
    fn new(moving: &[String], library: &str) -> Self {
        let (moving, regex) = (moving.join("|"), |text: &str| Regex::new(text).unwrap());
        let declared = regex(r"(?m)^pub (?:struct|enum|trait) (\w+)");
        Self {
            imports: regex(&format!(r"(?m)^use (?:{moving})::([^;]+);")),
            paths: regex(&format!(r"(?:^|[^:\w])(?:{moving})::")),
            item: regex(
                r"(?ms)^(?:pub (?:use|type|const) [^;]+;|(?:pub|impl)[ <][^{;]+(?:;|\{\}|\{.*?^\}))",
            ),
            member: regex(r"(?m)^    (?:pub (?:async |const )?fn [^{]+|pub \w+: .+)"),
            word: regex(r"\b[A-Z]\w+"),
            public: declared
                .captures_iter(library)
                .map(|it| it[1].to_owned())
                .collect(),
        }
    }

    fn of<'a>(&self, code: &'a str) -> Vec<&'a str> {
        let words = |text| self.word.find_iter(text).map(|it| it.as_str());
        let imports = self.imports.captures_iter(code).flat_map(|it| it.get(1));
        let imported: HashSet<_> = imports.flat_map(|it| words(it.as_str())).collect();
        let mut shown = Vec::new();
        for item in self.item.find_iter(code).map(|it| it.as_str()) {
            let head = item.split('{').next().unwrap();
            let members = self.member.find_iter(item).map(|it| it.as_str());
            match head.split([' ', '<']).take(2).collect::<Vec<_>>()[..] {
                ["impl", ..] if !words(head).any(|word| self.public.contains(word)) => {}
                // Another crate's trait on our type, such as its `Error`, binds no user.
                ["impl", ..] if head.contains(" for ") && !head.contains("From<") => {}
                ["impl", ..] | [_, "struct"] if head != item => shown.extend(members.chain([head])),
                [_, "struct"] if !item.contains("(pub ") => {}
                [_, "fn" | "async"] => shown.push(head),
                _ => shown.push(item),
            }
        }
        shown.retain(|text| {
            self.paths.is_match(text) || words(text).any(|word| imported.contains(word))
        });
        shown
    }
}

#[test]
fn types_of_fast_moving_crates_stay_out_of_the_public_api() {
    let sample = "use web::{Client, Url};\npub struct Ours {\n    hidden: Client,\n    pub open: Url,\n}\n\
        impl Ours {\n    pub fn get(&self) -> web::Reply {\n        Client::new()\n    }\n}\n\
        pub(crate) struct Inner {\n    pub open: Url,\n}";
    let found = Leaks::new(&["web".into()], sample).of(sample);
    assert_eq!(
        found,
        ["    pub open: Url,", "    pub fn get(&self) -> web::Reply "]
    );

    let mut found = Vec::new();
    for (moving, files) in libraries() {
        let all: Vec<&str> = files.iter().map(|(_, code)| code.as_str()).collect();
        let leaks = Leaks::new(&moving, &all.join("\n"));
        for (path, code) in &files {
            found.extend(
                leaks
                    .of(code)
                    .iter()
                    .map(|text| format!("{}: {text}", path.display())),
            );
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
