//! From published weights to the model's file.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

use super::file::{self, ChatMl, Header};
use super::llama::{Llama, Memory, Shape, Weights};
use super::worker::{self, Fallible, Reporter};
use super::{Embedded, ModelSource};

pub(super) const CONFIG: &str = "config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const WEIGHTS: &str = "model.safetensors";

/// The limit that the safetensors format sets.
const MAX_INDEX_BYTES: u64 = 100_000_000;

/// How far a setup has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// What it is doing.
    pub stage: Stage,
    /// The bytes that this stage has dealt with.
    pub done: u64,
    /// All bytes of this stage.
    pub total: u64,
}

/// The stages of a setup, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The files arrive.
    Downloading,
    /// Their hashes are compared.
    Checking,
    /// The weights are reduced to 4 to 8 bits.
    Quantizing,
    /// The model's file is in place.
    Done,
}

impl Stage {
    pub(super) fn at(self, done: u64, total: u64) -> Progress {
        Progress {
            stage: self,
            done,
            total,
        }
    }
}

/// Why a setup failed. A model that was there before still works.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A file did not arrive. What did arrive is kept.
    #[error("cannot download {url}: {problem}; the next setup goes on from here")]
    Download {
        /// The file's address.
        url: String,
        /// What went wrong.
        problem: String,
    },
    /// The files make no model, or it cannot be written.
    #[error("{}: {problem}", place.display())]
    Files {
        /// The folder or file.
        place: PathBuf,
        /// What went wrong.
        problem: String,
    },
    /// Another setup is at work on this file.
    #[error("{}: another setup is running; wait for it to end", .0.display())]
    Busy(PathBuf),
}

fn at(place: &Path, error: &dyn std::error::Error) -> SetupError {
    SetupError::Files {
        place: place.to_owned(),
        problem: worker::problem(error),
    }
}

impl Embedded {
    /// Downloads a model, checks it and quantizes it into `file`. Dropping the future stops it;
    /// what has arrived stays in a folder beside `file`, for the next call, until one succeeds.
    pub async fn download(
        source: &ModelSource,
        file: &Path,
        mut progress: impl FnMut(Progress) + Send,
    ) -> Result<(), SetupError> {
        let (lock, folder) = (lock(file)?, file.with_extension("download"));
        fs::create_dir_all(&folder).map_err(|error| at(&folder, &error))?;
        source.fetch(&folder, &mut progress).await?;
        let (source, file) = (source.clone(), file.to_owned());
        let name = source.repository.rsplit('/').next().unwrap_or_default();
        let name = name.to_owned();
        finish(folder, lock, progress, move |folder, out| {
            source.verify(folder, out)?;
            convert(name, folder, &file, out)?;
            Ok(fs::remove_dir_all(folder)?)
        })
        .await
    }

    /// Quantizes the model in `folder` into `file`. The folder holds `config.json`,
    /// `tokenizer.json` and `model.safetensors` of a Llama model that chats in ChatML, and is only
    /// read. Dropping the future stops it.
    pub async fn import(
        folder: &Path,
        file: &Path,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<(), SetupError> {
        let folder = fs::canonicalize(folder).map_err(|error| at(folder, &error))?;
        let name = folder.file_name().unwrap_or_default().display().to_string();
        let (lock, file) = (lock(file)?, file.to_owned());
        let work = move |folder: &Path, out: &Reporter<Progress>| convert(name, folder, &file, out);
        finish(folder, lock, progress, work).await
    }
}

fn lock(file: &Path) -> Result<File, SetupError> {
    let path = file.with_extension("lock");
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let lock = folder.and_then(|()| File::create(&path));
    let lock = lock.map_err(|error| at(&path, &error))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(SetupError::Busy(file.to_owned())),
        Err(TryLockError::Error(error)) => Err(at(&path, &error)),
    }
}

async fn finish(
    folder: PathBuf,
    lock: File,
    mut progress: impl FnMut(Progress) + Send,
    work: impl FnOnce(&Path, &Reporter<Progress>) -> Fallible<()> + Send + 'static,
) -> Result<(), SetupError> {
    let place = folder.clone();
    let mut reports = worker::spawn(move |out| {
        let _held = lock;
        work(&folder, out).map(|()| Stage::Done.at(0, 0))
    });
    while let Some(report) = reports.recv().await {
        let report = report.map_err(|error| at(&place, &*error))?;
        progress(report);
        if report.stage == Stage::Done {
            return Ok(());
        }
    }
    Err(at(&place, &io::Error::other("quantizing broke off")))
}

fn convert(name: String, folder: &Path, file: &Path, out: &Reporter<Progress>) -> Fallible<()> {
    let open = |name: &str| {
        File::open(folder.join(name)).map_err(|error| {
            format!("{name}: {error}; the folder needs {CONFIG}, {TOKENIZER} and {WEIGHTS}")
        })
    };
    let header = Header {
        name,
        config: io::read_to_string(open(CONFIG)?)?,
        tokenizer: io::read_to_string(open(TOKENIZER)?)?,
    };
    let shape = Shape::parse(&header.config)?;
    let chat = ChatMl::parse(&header.tokenizer)?;
    let weights = quantize(open(WEIGHTS)?, out).map_err(|error| format!("{WEIGHTS}: {error}"))?;
    // Only a model that runs may replace the one that is there.
    let tried = Llama::new(shape, &weights)
        .and_then(|llama| llama.next(&[chat.end], &mut Memory::default(), || out.check()));
    tried.map_err(|error| format!("{WEIGHTS} does not fit {CONFIG}: {error}"))?;
    file::write(file, header, &weights, || out.check())
}

/// A tensor in the index of a safetensors file.
#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

/// Reads one tensor at a time, since candle's own reader needs the whole file in memory.
fn quantize(mut file: File, out: &Reporter<Progress>) -> Fallible<Weights> {
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let index = (&file).take(u64::from_le_bytes(length).min(MAX_INDEX_BYTES));
    let mut index: BTreeMap<String, serde_json::Value> =
        serde_json::from_reader(io::BufReader::new(index))
            .map_err(|_| "it is no safetensors file; a Git LFS pointer is not enough")?;
    index.remove("__metadata__");
    let (start, total) = (file.stream_position()?, file.metadata()?.len());
    let (mut weights, mut done) = (Weights::new(), start);
    for (name, entry) in index {
        out.send(Stage::Quantizing.at(done, total))?;
        let entry: Entry = serde_json::from_value(entry)?;
        let (from, to) = entry.data_offsets;
        let dtype = match &*entry.dtype {
            "BF16" => DType::BF16,
            "F16" => DType::F16,
            "F32" => DType::F32,
            other => return Err(format!("{name} holds {other}, not floats").into()),
        };
        let size = (entry.shape.iter()).try_fold(dtype.size_in_bytes(), |n, d| n.checked_mul(*d));
        let fits = |size: &usize| to <= total - start && to.checked_sub(from) == Some(*size as u64);
        let size = (size.filter(fits)).ok_or("it is cut short or damaged; fetch it again")?;
        let mut bytes = vec![0; size];
        file.seek(SeekFrom::Start(start + from))?;
        file.read_exact(&mut bytes)?;
        let tensor = Tensor::from_raw_buffer(&bytes, dtype, &entry.shape, &Device::Cpu)?;
        let quantized = QTensor::quantize(&tensor, precision(&name, &entry.shape))?;
        weights.insert(name, Arc::new(quantized));
        done += to - from;
    }
    Ok(weights)
}

/// 4 bits, and 6 for the matrices that suffer most. Both need rows that fill their blocks.
fn precision(name: &str, shape: &[usize]) -> GgmlDType {
    let delicate = ["embed_tokens", "lm_head", "v_proj", "down_proj"];
    let best = if delicate.iter().any(|part| name.contains(part)) {
        GgmlDType::Q6K
    } else {
        GgmlDType::Q4K
    };
    let fits =
        |kind: &GgmlDType| matches!(shape, [_, row] if row.is_multiple_of(kind.block_size()));
    let kinds = [best, GgmlDType::Q8_0];
    kinds.into_iter().find(fits).unwrap_or(GgmlDType::F32)
}
