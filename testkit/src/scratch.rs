//! Folders that vanish with the test.

use std::fs;
use std::path::{Path, PathBuf};

/// An empty workspace named Shop, and a home beside it.
pub struct Scratch {
    folder: tempfile::TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self {
            folder: tempfile::tempdir().unwrap(),
        };
        fs::create_dir_all(scratch.root().join("requests")).unwrap();
        scratch.manifest("");
        scratch
    }

    pub fn root(&self) -> PathBuf {
        self.folder.path().join("shop.echolot")
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// Writes a file, relative to the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root().join(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.root().join(path).exists()
    }

    /// Writes `workspace.toml`, with `more` after the name.
    pub fn manifest(&self, more: &str) -> &Self {
        let head = "echolot = 1\nid = \"5b0c2f0e-7d0a-4c57-9a43-0d6f3f6c1a11\"\nname = \"Shop\"";
        self.write("workspace.toml", format!("{head}\n{more}\n"))
    }

    /// Writes an environment named like its slug.
    pub fn environment(&self, slug: &str, more: &str) -> &Self {
        let text = format!("echolot = 1\nname = \"{slug}\"\n{more}\n");
        self.write(format!("environments/{slug}.toml"), text)
    }

    /// Writes an HTTP request. `orders/create-order` is named "Create order".
    pub fn request(&self, path: &str, method: &str, url: &str, more: &str) -> &Self {
        let mut name = path.rsplit('/').next().unwrap().replace('-', " ");
        name[..1].make_ascii_uppercase();
        let url = serde_json::Value::from(url);
        let text =
            format!("echolot = 1\nname = \"{name}\"\nmethod = \"{method}\"\nurl = {url}\n{more}\n");
        self.write(format!("requests/{path}.req.toml"), text)
    }

    /// Writes an HTTP request with a JSON body.
    pub fn json_request(
        &self,
        path: &str,
        method: &str,
        url: &str,
        body: &str,
        more: &str,
    ) -> &Self {
        let slug = path.rsplit('/').next().unwrap();
        let table = format!("{more}\n[body]\nsyntax = \"json\"\nfile = \"{slug}.body.json\"");
        self.write(format!("requests/{path}.body.json"), body)
            .request(path, method, url, &table)
    }

    /// Copies the content of `source` into the folder that holds the workspace and the home.
    pub fn copy_from(&self, source: &Path) -> &Self {
        for file in files_under(source) {
            let copy = self.folder.path().join(file.strip_prefix(source).unwrap());
            self.write(copy, fs::read(file).unwrap());
        }
        self
    }

    /// The files of the workspace and the home whose bytes hold `text`.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let mut files = files_under(self.folder.path());
        files
            .retain(|it| String::from_utf8_lossy(&fs::read(it).unwrap_or_default()).contains(text));
        files
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let (mut files, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else {
            files.push(path);
        }
    }
    files
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

/// A file or folder of outside test data, for a test that is marked `#[ignore]`.
pub fn test_data(path: &str) -> PathBuf {
    let folder = std::env::var_os("ECHOLOT_TEST_DATA")
        .unwrap_or_else(|| panic!("set ECHOLOT_TEST_DATA to a folder that holds {path}"));
    PathBuf::from(folder).join(path)
}
