//! The Llama architecture, on quantized weights.

use std::collections::BTreeMap;
use std::sync::Arc;

use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Device, Module, Result, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::rope;
use serde::Deserialize;

use super::worker::Fallible;

pub(super) type Weights = BTreeMap<String, Arc<QTensor>>;

/// What we read of `config.json`.
#[derive(Deserialize)]
pub(super) struct Shape {
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: usize,
    rms_norm_eps: f32,
    rope_theta: f32,
}

impl Shape {
    pub fn parse(config: &str) -> Fallible<Self> {
        let read = |error| format!("config.json: {error}");
        let config: serde_json::Value = serde_json::from_str(config).map_err(read)?;
        let plain = ["rope_scaling", "attention_bias", "mlp_bias"]
            .iter()
            .all(|key| config[key].is_null() || config[key] == false);
        if config["model_type"] != "llama" || !plain {
            return Err("config.json: it is not a plain Llama model, as SmolLM2 is".into());
        }
        let shape: Self = serde_json::from_value(config).map_err(read)?;
        if shape.num_attention_heads == 0 || shape.num_key_value_heads == 0 {
            return Err("config.json: it has no attention heads".into());
        }
        Ok(shape)
    }
}

pub(super) struct Llama {
    shape: Shape,
    embedding: QMatMul,
    layers: Vec<Layer>,
    norm: Tensor,
    head: QMatMul,
}

struct Layer {
    attention_norm: Tensor,
    query: QMatMul,
    key: QMatMul,
    value: QMatMul,
    output: QMatMul,
    mlp_norm: Tensor,
    gate: QMatMul,
    up: QMatMul,
    down: QMatMul,
}

/// The keys and values, by layer, of the tokens read so far.
#[derive(Clone, Default)]
pub(super) struct Memory {
    length: usize,
    layers: Vec<Option<(Tensor, Tensor)>>,
}

/// Where new tokens stand: their rotation, and what each may look at.
struct Positions {
    cos: Tensor,
    sin: Tensor,
    mask: Tensor,
}

impl Llama {
    pub fn new(shape: Shape, weights: &Weights) -> Fallible<Self> {
        let get = |name: &str| {
            let found = weights.get(&format!("{name}.weight"));
            found.ok_or_else(|| format!("the tensor {name}.weight is missing"))
        };
        let matrix = |name: &str| Fallible::Ok(QMatMul::from_arc(get(name)?.clone())?);
        let vector = |name: &str| Fallible::Ok(get(name)?.dequantize(&Device::Cpu)?);
        let layer = |index| {
            let name = |part| format!("model.layers.{index}.{part}");
            Fallible::Ok(Layer {
                attention_norm: vector(&name("input_layernorm"))?,
                query: matrix(&name("self_attn.q_proj"))?,
                key: matrix(&name("self_attn.k_proj"))?,
                value: matrix(&name("self_attn.v_proj"))?,
                output: matrix(&name("self_attn.o_proj"))?,
                mlp_norm: vector(&name("post_attention_layernorm"))?,
                gate: matrix(&name("mlp.gate_proj"))?,
                up: matrix(&name("mlp.up_proj"))?,
                down: matrix(&name("mlp.down_proj"))?,
            })
        };
        let embedding = matrix("model.embed_tokens")?;
        Ok(Self {
            layers: (0..shape.num_hidden_layers)
                .map(layer)
                .collect::<Fallible<_>>()?,
            norm: vector("model.norm")?,
            // Without a head of its own, a model uses its embedding in both directions.
            head: matrix("lm_head").unwrap_or_else(|_| embedding.clone()),
            embedding,
            shape,
        })
    }

    /// Reads `tokens` and gives the likeliest next one. `check` may end it between two layers.
    pub fn next(
        &self,
        tokens: &[u32],
        memory: &mut Memory,
        check: impl Fn() -> Fallible<()>,
    ) -> Fallible<u32> {
        let positions = self.positions(memory.length, tokens.len())?;
        let mut x = (self.embedding).embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        memory.layers.resize(self.layers.len(), None);
        for (layer, past) in self.layers.iter().zip(&mut memory.layers) {
            check()?;
            x = (self.attend(layer, &x, &positions, past)? + x)?;
            let normed = rms_norm(&x, &layer.mlp_norm, self.shape.rms_norm_eps)?;
            let gated = (layer.gate.forward(&normed)?.silu()? * layer.up.forward(&normed)?)?;
            x = (layer.down.forward(&gated)? + x)?;
        }
        memory.length += tokens.len();
        let last = x.narrow(0, tokens.len() - 1, 1)?.force_contiguous()?;
        let last = rms_norm(&last, &self.norm, self.shape.rms_norm_eps)?;
        let scores = self.head.forward(&last)?.flatten_all()?;
        Ok(scores.argmax(0)?.to_scalar()?)
    }

    fn head_size(&self) -> usize {
        self.shape.hidden_size / self.shape.num_attention_heads
    }

    fn positions(&self, known: usize, new: usize) -> Result<Positions> {
        let (half, all) = (self.head_size() / 2, known + new);
        let rate = |pair: usize| self.shape.rope_theta.powf(-(pair as f32) / half as f32);
        let rates = Tensor::from_iter((0..half).map(rate), &Device::Cpu)?;
        let places = Tensor::from_iter((known..all).map(|at| at as f32), &Device::Cpu)?;
        let angles = places.unsqueeze(1)?.broadcast_mul(&rates.unsqueeze(0)?)?;
        let mut mask = vec![0_f32; new * all];
        for (row, seen) in mask.chunks_mut(all).zip(known + 1..) {
            row[seen..].fill(f32::NEG_INFINITY);
        }
        Ok(Positions {
            cos: angles.cos()?,
            sin: angles.sin()?,
            mask: Tensor::from_vec(mask, (new, all), &Device::Cpu)?,
        })
    }

    fn attend(
        &self,
        layer: &Layer,
        x: &Tensor,
        Positions { cos, sin, mask }: &Positions,
        past: &mut Option<(Tensor, Tensor)>,
    ) -> Result<Tensor> {
        let (new, size) = (x.dim(0)?, self.head_size());
        let (heads, shared) = (
            self.shape.num_attention_heads,
            self.shape.num_key_value_heads,
        );
        let x = rms_norm(x, &layer.attention_norm, self.shape.rms_norm_eps)?;
        let split = |matrix: &QMatMul, heads: usize| {
            let projected = matrix.forward(&x)?.reshape((1, new, heads, size))?;
            projected.transpose(1, 2)?.contiguous()
        };
        let query = (rope(&split(&layer.query, heads)?, cos, sin)? / (size as f64).sqrt())?;
        let mut keys = rope(&split(&layer.key, shared)?, cos, sin)?;
        let mut values = split(&layer.value, shared)?;
        if let Some((old_keys, old_values)) = past.take() {
            keys = Tensor::cat(&[old_keys, keys], 2)?;
            values = Tensor::cat(&[old_values, values], 2)?;
        }
        // The heads that share a key are stacked as further rows of one query.
        let (rows, all) = (heads / shared * new, keys.dim(2)?);
        let scores = query.reshape((1, shared, rows, size))?.matmul(&keys.t()?)?;
        let scores = scores.reshape((heads, new, all))?.broadcast_add(mask)?;
        let weights = softmax_last_dim(&scores)?.reshape((1, shared, rows, all))?;
        let mixed = weights.matmul(&values)?.reshape((heads, new, size))?;
        *past = Some((keys, values));
        (layer.output).forward(&mixed.transpose(0, 1)?.reshape((new, heads * size))?)
    }
}
