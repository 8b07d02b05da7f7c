//! The model's one file: GGUF that holds the weights, the configuration and the tokenizer.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter};
use std::path::Path;
use std::sync::Arc;

use candle_core::Device;
use candle_core::quantized::gguf_file::{self, Content, TensorInfo, Value};
use tokenizers::Tokenizer;

use super::llama::{Llama, Memory, Shape, Weights};
use super::worker::Fallible;

const VERSION: u32 = 1;
const VERSION_KEY: &str = "echolot.version";
const NAME_KEY: &str = "general.name";
const CONFIG_KEY: &str = "echolot.config";
const TOKENIZER_KEY: &str = "tokenizer.huggingface.json";

/// All of a model but its weights.
pub(super) struct Header {
    pub name: String,
    pub config: String,
    pub tokenizer: String,
}

/// A model that is ready to run.
pub(super) struct Loaded {
    pub llama: Llama,
    pub chat: ChatMl,
    /// What stood before the last message of the last prompt, and the model's memory of it.
    pub opening: (Vec<u32>, Memory),
}

/// A tokenizer, and its marks around a message.
pub(super) struct ChatMl {
    pub tokenizer: Tokenizer,
    start: u32,
    pub end: u32,
}

impl ChatMl {
    pub fn parse(json: &str) -> Fallible<Self> {
        let mut tokenizer =
            Tokenizer::from_bytes(json).map_err(|error| format!("tokenizer.json: {error}"))?;
        // A mark that stands in a text stays text, and cannot start a message.
        tokenizer.set_encode_special_tokens(true);
        let mark = |mark| {
            let missing = || format!("tokenizer.json has no {mark}, so it is no ChatML model");
            tokenizer.token_to_id(mark).ok_or_else(missing)
        };
        Ok(Self {
            start: mark("<|im_start|>")?,
            end: mark("<|im_end|>")?,
            tokenizer,
        })
    }

    /// The tokens of messages (role and text) and of the start of the answer, and how many of them
    /// stand before the last message.
    pub fn prompt(&self, messages: &[(&str, String)]) -> Fallible<(Vec<u32>, usize)> {
        let encode = |text: &str| {
            let encoding = self.tokenizer.encode_fast(text, false)?;
            Fallible::Ok(encoding.get_ids().to_vec())
        };
        let (mut tokens, mut opening) = (vec![self.start], 0);
        for (role, text) in messages {
            opening = tokens.len();
            tokens.extend(encode(&format!("{role}\n{text}"))?);
            tokens.push(self.end);
            tokens.extend(encode("\n")?);
            tokens.push(self.start);
        }
        tokens.extend(encode("assistant\n")?);
        Ok((tokens, opening))
    }
}

/// Writes the file whole, or leaves what was there.
pub(super) fn write(
    path: &Path,
    header: Header,
    weights: &Weights,
    check: impl Fn() -> Fallible<()>,
) -> Fallible<()> {
    let metadata = [
        (VERSION_KEY, &Value::U32(VERSION)),
        (NAME_KEY, &Value::String(header.name)),
        (CONFIG_KEY, &Value::String(header.config)),
        (TOKENIZER_KEY, &Value::String(header.tokenizer)),
    ];
    let tensors: Vec<_> = weights.iter().map(|(name, it)| (&**name, &**it)).collect();
    let partial = path.with_extension("part");
    let write = || {
        let mut out = BufWriter::new(File::create(&partial)?);
        gguf_file::write(&mut out, &metadata, &tensors)?;
        out.into_inner()?.sync_all()?;
        check()?;
        Fallible::Ok(fs::rename(&partial, path)?)
    };
    write().map_err(|error| {
        // The failure to write is the one to report.
        let _ = fs::remove_file(&partial);
        format!("writing {}: {error}", path.display()).into()
    })
}

fn open(path: &Path) -> Fallible<(BufReader<File>, Content)> {
    let mut reader = BufReader::new(File::open(path)?);
    let content = Content::read(&mut reader)?;
    match content.metadata.get(VERSION_KEY) {
        Some(Value::U32(VERSION)) => {}
        Some(_) => return Err("a newer version of echolot wrote it".into()),
        None => return Err("echolot did not write it".into()),
    }
    let end = |tensor: &TensorInfo| {
        let blocks = tensor.shape.elem_count() / tensor.ggml_dtype.block_size();
        content.tensor_data_offset + tensor.offset + (blocks * tensor.ggml_dtype.type_size()) as u64
    };
    let length = reader.get_ref().metadata()?.len();
    if content.tensor_infos.values().all(|it| end(it) <= length) {
        Ok((reader, content))
    } else {
        Err("it is cut short".into())
    }
}

fn text<'a>(content: &'a Content, key: &str) -> Fallible<&'a str> {
    let value = content.metadata.get(key);
    Ok(value
        .ok_or_else(|| format!("it has no {key}"))?
        .to_string()?)
}

pub(super) fn name(path: &Path) -> Fallible<String> {
    Ok(text(&open(path)?.1, NAME_KEY)?.to_owned())
}

pub(super) fn load(path: &Path, check: impl Fn() -> Fallible<()>) -> Fallible<Loaded> {
    let (mut reader, content) = open(path)?;
    let mut weights = Weights::new();
    for name in content.tensor_infos.keys() {
        check()?;
        let tensor = content.tensor(&mut reader, name, &Device::Cpu)?;
        weights.insert(name.clone(), Arc::new(tensor));
    }
    Ok(Loaded {
        llama: Llama::new(Shape::parse(text(&content, CONFIG_KEY)?)?, &weights)?,
        chat: ChatMl::parse(text(&content, TOKENIZER_KEY)?)?,
        opening: Default::default(),
    })
}
