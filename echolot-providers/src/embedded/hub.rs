//! Fetching a model's files from the Hugging Face hub.

use std::fs::{self, File};
use std::io::{Read, SeekFrom};
use std::path::Path;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::RANGE;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncSeekExt, AsyncWriteExt};

use super::setup::{CONFIG, TOKENIZER, WEIGHTS};
use super::worker::{Fallible, Reporter};
use super::{Progress, SetupError, Stage};
use crate::transport::root_cause;

const STALL_TIMEOUT: Duration = Duration::from_secs(300);

/// One revision of a model on a hub. The default is SmolLM2-1.7B-Instruct on huggingface.co.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelSource {
    /// The hub's address.
    pub endpoint: String,
    /// The repository, as `owner/name`.
    pub repository: String,
    /// The commit.
    pub revision: String,
    /// `config.json`, `tokenizer.json` and `model.safetensors`.
    pub files: Vec<SourceFile>,
}

/// A file of a [`ModelSource`]. Any other content is refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceFile {
    /// Its name.
    pub name: String,
    /// Its length in bytes.
    pub size: u64,
    /// Its SHA-256, in lower-case hexadecimal.
    pub sha256: String,
}

impl Default for ModelSource {
    fn default() -> Self {
        #[rustfmt::skip]
        let files = [
            (CONFIG, 908, "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"),
            (TOKENIZER, 2_104_556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
            (WEIGHTS, 3_422_777_952, "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
        ];
        let file = |(name, size, sha256): (&str, u64, &str)| SourceFile {
            name: name.into(),
            size,
            sha256: sha256.into(),
        };
        Self {
            endpoint: "https://huggingface.co".into(),
            repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct".into(),
            revision: "31b70e2e869a7173562077fd711b654946d38674".into(),
            files: files.map(file).into(),
        }
    }
}

impl ModelSource {
    /// The default model, on the hub that `HF_ENDPOINT` names if it is set.
    pub fn from_process() -> Self {
        let mut source = Self::default();
        let endpoint = std::env::var("HF_ENDPOINT").ok();
        source.endpoint = (endpoint.filter(|it| !it.is_empty())).unwrap_or(source.endpoint);
        source
    }

    /// How many bytes a download takes.
    pub fn size(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    /// Brings what `folder` still lacks.
    pub(super) async fn fetch(
        &self,
        folder: &Path,
        progress: &mut (impl FnMut(Progress) + Send),
    ) -> Result<(), SetupError> {
        let (endpoint, mut before) = (self.endpoint.trim_end_matches('/'), 0);
        for file in &self.files {
            let (repository, revision) = (&self.repository, &self.revision);
            let url = format!("{endpoint}/{repository}/resolve/{revision}/{}", file.name);
            let report = |done| progress(Stage::Downloading.at(before + done, self.size()));
            if let Err(error) = complete(&url, &folder.join(&file.name), file.size, report).await {
                let problem = root_cause(&*error);
                return Err(SetupError::Download { url, problem });
            }
            before += file.size;
        }
        Ok(())
    }

    /// Compares the files in `folder` with their hashes, and deletes one that differs.
    pub(super) fn verify(&self, folder: &Path, out: &Reporter<Progress>) -> Fallible<()> {
        let (mut buffer, mut done) = (vec![0; 4 << 20], 0);
        for file in &self.files {
            let path = folder.join(&file.name);
            let (mut reader, mut hash) = (File::open(&path)?, Sha256::new());
            while let read @ 1.. = reader.read(&mut buffer)? {
                hash.update(&buffer[..read]);
                done += read as u64;
                out.send(Stage::Checking.at(done, self.size()))?;
            }
            if hex::encode(hash.finalize()) != file.sha256 {
                drop(reader);
                fs::remove_file(path)?;
                let name = &file.name;
                return Err(format!("{name} is not the published file; try again").into());
            }
        }
        Ok(())
    }
}

/// Appends to `path` until it has `size` bytes.
async fn complete(url: &str, path: &Path, size: u64, mut report: impl FnMut(u64)) -> Fallible<()> {
    let mut options = tokio::fs::OpenOptions::new();
    let file = options.create(true).write(true).truncate(false);
    let mut file = file.open(path).await?;
    let mut done = file.metadata().await?.len();
    if done >= size {
        return Ok(());
    }
    let client = reqwest::Client::builder()
        .connect_timeout(STALL_TIMEOUT)
        .read_timeout(STALL_TIMEOUT)
        .build()?;
    let request = client.get(url).header(RANGE, format!("bytes={done}-"));
    let mut response = request.send().await?;
    match response.status() {
        StatusCode::PARTIAL_CONTENT => {}
        StatusCode::OK => done = 0,
        status => return Err(format!("the hub answers {status}").into()),
    }
    file.seek(SeekFrom::Start(done)).await?;
    while let Some(chunk) = response.chunk().await? {
        done += chunk.len() as u64;
        if done > size {
            return Err(format!("it is longer than the {size} bytes that were published").into());
        }
        file.write_all(&chunk).await?;
        file.flush().await?;
        report(done);
    }
    if done == size {
        Ok(())
    } else {
        Err(format!("it ended after {done} of {size} bytes").into())
    }
}
