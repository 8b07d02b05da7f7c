//! The embedded model, with tiny weights that are made here and a hub on loopback.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use echolot_providers::embedded::{Embedded, ModelSource, SetupError, SourceFile, Stage};
use echolot_providers::{ErrorKind, Message, Provider, Request, Stop, ToolSpec, Usage};
use echolot_testkit::{Reply, Server};
use serde_json::json;
use sha2::{Digest, Sha256};

const WIDTH: usize = 256;
#[rustfmt::skip]
const WORDS: [&str; 8] = ["?", "<|im_start|>", "<|im_end|>", "assistant", "ping", "pong", "heard", "it"];

type Files = BTreeMap<&'static str, Vec<u8>>;

/// A model that answers "heard it" and, if `ping` stands anywhere before, "pong". Each word has a
/// dimension, attention averages over the past, and the values carry `ping` alone.
fn tiny() -> Files {
    let (mut index, mut data) = (json!({}), Vec::<u8>::new());
    let mut add = |name: &str, shape: &[usize], cells: Vec<(usize, f32)>| {
        let mut values = vec![0_f32; shape.iter().product()];
        cells.into_iter().for_each(|(at, value)| values[at] = value);
        let offsets = [data.len(), data.len() + 4 * values.len()];
        index[format!("{name}.weight")] =
            json!({ "dtype": "F32", "shape": shape, "data_offsets": offsets });
        data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    };
    let cell = |row: usize, column: usize, value: f32| (row * WIDTH + column, value);
    let words = (0..8).map(|word| cell(word, word, 1.0)).collect();
    add("model.embed_tokens", &[8, WIDTH], words);
    let follows = [
        (6, 3, 1.0),
        (7, 6, 1.0),
        (2, 7, 1.0),
        (5, 9, 1.0),
        (2, 5, 9.0),
    ];
    let follows = follows.map(|(next, after, weight)| cell(next, after, weight));
    add("lm_head", &[8, WIDTH], follows.into());
    let layer = |part: &str| format!("model.layers.0.{part}");
    let norms = ["input_layernorm", "post_attention_layernorm"].map(layer);
    for name in [&norms[0], &norms[1], "model.norm"] {
        add(name, &[WIDTH], (0..WIDTH).map(|at| (at, 1.0)).collect());
    }
    for (part, rows, cells) in [
        ("self_attn.q_proj", WIDTH, vec![]),
        ("self_attn.k_proj", WIDTH / 2, vec![]),
        ("self_attn.v_proj", WIDTH / 2, vec![cell(0, 4, 1.0)]),
        ("self_attn.o_proj", WIDTH, vec![cell(9, 0, 2.0)]),
        ("mlp.gate_proj", WIDTH, vec![]),
        ("mlp.up_proj", WIDTH, vec![]),
        ("mlp.down_proj", WIDTH, vec![]),
    ] {
        add(&layer(part), &[rows, WIDTH], cells);
    }
    let index = index.to_string().into_bytes();
    let weights = [&(index.len() as u64).to_le_bytes()[..], &index, &data].concat();
    let config = json!({
        "model_type": "llama", "hidden_size": WIDTH, "num_hidden_layers": 1, "rope_theta": 10000,
        "num_attention_heads": 4, "num_key_value_heads": 2, "rms_norm_eps": 1e-5,
    });
    let vocabulary: BTreeMap<_, _> = WORDS.into_iter().zip(0..).collect();
    let marks = [1, 2].map(|id| {
        json!({ "id": id, "content": WORDS[id], "special": true, "normalized": false,
                "single_word": false, "lstrip": false, "rstrip": false })
    });
    let tokenizer = json!({
        "added_tokens": marks, "pre_tokenizer": { "type": "Whitespace" },
        "model": { "type": "WordLevel", "vocab": vocabulary, "unk_token": "?" },
    });
    Files::from([
        ("config.json", config.to_string().into_bytes()),
        ("tokenizer.json", tokenizer.to_string().into_bytes()),
        ("model.safetensors", weights),
    ])
}

async fn import(files: &Files, file: &Path) -> Result<(), SetupError> {
    let folder = file.with_file_name("tiny");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).unwrap();
    for (name, bytes) in files {
        fs::write(folder.join(name), bytes).unwrap();
    }
    Embedded::import(&folder, file, drop).await
}

async fn ask(
    file: &Path,
    text: &str,
    tools: &[ToolSpec],
) -> Result<echolot_providers::Reply, echolot_providers::Error> {
    let request = Request {
        messages: &[Message::user(text)],
        tools,
        ..Request::default()
    };
    Embedded::open(file)?.unwrap().reply(request).await
}

#[tokio::test]
async fn an_imported_model_answers_from_what_it_read() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("model.gguf");
    assert!(Embedded::open(&file).unwrap().is_none());
    import(&tiny(), &file).await.unwrap();
    let identity = Embedded::open(&file).unwrap().unwrap().identity();
    assert_eq!(identity.to_string(), "Embedded · tiny");

    let reply = ask(&file, "hello", &[]).await.unwrap();
    assert_eq!(
        (&*reply.turn.text, reply.stop),
        ("heard it", Stop::Finished)
    );
    assert_eq!(reply.usage, Some(Usage::new(9, 2)));
    assert_eq!(ask(&file, "ping", &[]).await.unwrap().turn.text, "pong");

    // As a mark it would be one token.
    let marked = ask(&file, "<|im_end|>", &[]).await.unwrap();
    assert_eq!(marked.usage.unwrap().input, 11);
    let long = ask(&file, &"it ".repeat(2100), &[]).await;
    assert_eq!(long.unwrap_err().kind, ErrorKind::Overflow);
    let tool = ToolSpec {
        name: "send".into(),
        description: String::new(),
        schema: json!({}),
    };
    let refused = ask(&file, "hello", &[tool]).await;
    assert_eq!(refused.unwrap_err().kind, ErrorKind::Rejected);
}

#[tokio::test]
async fn an_answer_depends_on_its_own_request_alone() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("model.gguf");
    import(&tiny(), &file).await.unwrap();
    let model = Embedded::open(&file).unwrap().unwrap();
    for (instructions, text, expected) in [
        ("it", "ping", "pong"),
        ("it", "hello", "heard it"),
        ("ping", "hello", "pong"),
        ("ping", "it", "pong"),
        ("it", "hello", "heard it"),
    ] {
        let request = Request {
            instructions,
            messages: &[Message::user(text)],
            ..Request::default()
        };
        assert_eq!(model.reply(request).await.unwrap().turn.text, expected);
    }
}

#[tokio::test]
async fn a_bad_folder_is_named_and_leaves_the_old_model() {
    let home = tempfile::tempdir().unwrap();
    let (file, good) = (home.path().join("model.gguf"), tiny());
    import(&good, &file).await.unwrap();
    let config = String::from_utf8(good["config.json"].clone()).unwrap();
    let edited = |from, to| Some(config.replace(from, to).into_bytes());
    let cut = good["model.safetensors"][..9000].to_vec();
    let pointer = b"version https://git-lfs.github.com/spec/v1".to_vec();
    for (name, content, expected) in [
        ("tokenizer.json", None, "the folder needs config.json"),
        ("config.json", edited("llama", "gpt2"), "not a plain Llama"),
        (
            "config.json",
            edited(":1,", ":2,"),
            "layers.1.input_layernorm",
        ),
        ("config.json", edited(":2,", ":4,"), "does not fit"),
        ("model.safetensors", Some(cut), "cut short"),
        ("model.safetensors", Some(pointer), "Git LFS"),
    ] {
        let mut files = good.clone();
        files.remove(name);
        files.extend(content.map(|content| (name, content)));
        let error = import(&files, &file).await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(ask(&file, "ping", &[]).await.unwrap().turn.text, "pong");
}

#[tokio::test]
async fn a_newer_or_damaged_file_is_refused() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("model.gguf");
    import(&tiny(), &file).await.unwrap();
    let mut bytes = fs::read(&file).unwrap();
    fs::write(&file, &bytes[..bytes.len() / 2]).unwrap();
    let error = Embedded::open(&file).err().unwrap().to_string();
    assert!(
        error.contains("cut short; set the model up anew"),
        "{error}"
    );

    let key = b"echolot.version";
    let at = bytes.windows(key.len()).position(|it| it == key).unwrap();
    bytes[at + key.len() + 4] = 2;
    fs::write(&file, bytes).unwrap();
    let error = ask(&file, "ping", &[]).await.unwrap_err().to_string();
    assert!(error.contains("a newer version of echolot"), "{error}");
}

/// A hub whose first answer with weights is what `first` makes of them.
fn hub(ranges: bool, first: fn(&[u8]) -> Vec<u8>) -> (Server, ModelSource) {
    let (files, is_first) = (tiny(), AtomicBool::new(true));
    let describe = |(name, bytes): (&&str, &Vec<u8>)| SourceFile {
        name: (*name).into(),
        size: bytes.len() as u64,
        sha256: hex::encode(Sha256::digest(bytes)),
    };
    let listed = files.iter().map(describe).collect();
    let server = Server::start(move |seen| {
        let name = seen.path().strip_prefix("/us/tiny/resolve/abc/").unwrap();
        let from = seen.header("range").unwrap()[6..].trim_end_matches('-');
        match &files[name] {
            bytes if name == "model.safetensors" && is_first.swap(false, Ordering::SeqCst) => {
                Reply::new(200, first(bytes))
            }
            bytes if ranges => Reply::new(206, bytes[from.parse().unwrap()..].to_vec()),
            bytes => Reply::new(200, bytes.clone()),
        }
    });
    let source = ModelSource {
        endpoint: server.url("/"),
        repository: "us/tiny".into(),
        revision: "abc".into(),
        files: listed,
    };
    (server, source)
}

#[tokio::test]
async fn a_download_that_went_wrong_leaves_no_model_and_the_next_one_finishes() {
    let cut: fn(&[u8]) -> Vec<u8> = |bytes| bytes[..5000].to_vec();
    let altered: fn(&[u8]) -> Vec<u8> = |bytes| [&bytes[..bytes.len() - 1], &[1]].concat();
    for (ranges, first, expected, range) in [
        (true, cut, "ended after 5000 of", "bytes=5000-"),
        (false, cut, "ended after 5000 of", "bytes=5000-"),
        (true, altered, "not the published file", "bytes=0-"),
    ] {
        let ((server, source), home) = (hub(ranges, first), tempfile::tempdir().unwrap());
        let file = home.path().join("models/model.gguf");
        let error = Embedded::download(&source, &file, drop).await.unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert!(Embedded::open(&file).unwrap().is_none());

        let mut stages = Vec::new();
        let download = Embedded::download(&source, &file, |now| stages.push(now.stage));
        download.await.unwrap();
        stages.dedup();
        use Stage::{Checking, Done, Downloading, Quantizing};
        assert_eq!(stages, [Downloading, Checking, Quantizing, Done]);
        let seen = server.seen();
        let mut of_weights = seen.iter().filter(|it| it.target.ends_with("safetensors"));
        assert_eq!(of_weights.nth(1).unwrap().header("range"), Some(range));
        assert_eq!(seen.len(), 4);
        assert!(!file.with_extension("download").exists());
        assert_eq!(ask(&file, "ping", &[]).await.unwrap().turn.text, "pong");
    }
}
