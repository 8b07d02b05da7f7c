//! The stream cipher Rabbit of RFC 4503, which crypto-js has.

const STEPS: [u32; 3] = [0x4D34_D34D, 0xD34D_34D3, 0x34D3_4D34];

struct Rabbit {
    state: [u32; 8],
    counters: [u32; 8],
    carry: bool,
}

fn words<const N: usize>(bytes: &[u8]) -> Option<[u32; N]> {
    let all = bytes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it));
    all.take(N).collect::<Vec<_>>().try_into().ok()
}

/// The upper half of `high` and the lower half of `low`.
fn halves(high: u32, low: u32) -> u32 {
    high & 0xFFFF_0000 | low & 0xFFFF
}

impl Rabbit {
    fn new(key: [u32; 4], iv: Option<[u32; 2]>) -> Self {
        let key = |at: usize| key[at % 4];
        let mut rabbit = Self {
            state: std::array::from_fn(|at| match at % 2 {
                0 => key(at / 2),
                _ => key(at / 2 + 3) << 16 | key(at / 2 + 2) >> 16,
            }),
            counters: std::array::from_fn(|at| match at % 2 {
                0 => key(at / 2 + 2).rotate_left(16),
                _ => halves(key(at / 2), key(at / 2 + 1)),
            }),
            carry: false,
        };
        (0..4).for_each(|_| rabbit.advance());
        (0..8).for_each(|at| rabbit.counters[at] ^= rabbit.state[(at + 4) % 8]);
        if let Some([low, high]) = iv {
            let spread = [low, halves(high, low >> 16), high, halves(high << 16, low)];
            (0..8).for_each(|at| rabbit.counters[at] ^= spread[at % 4]);
            (0..4).for_each(|_| rabbit.advance());
        }
        rabbit
    }

    fn advance(&mut self) {
        let mut mixed = [0_u32; 8];
        for (at, counter) in self.counters.iter_mut().enumerate() {
            let sum = u64::from(*counter) + u64::from(STEPS[at % 3]) + u64::from(self.carry);
            (*counter, self.carry) = (sum as u32, sum >> 32 != 0);
            let square = u64::from(self.state[at].wrapping_add(*counter)).pow(2);
            mixed[at] = (square ^ square >> 32) as u32;
        }
        self.state = std::array::from_fn(|at| {
            let (first, second) = if at % 2 == 0 { (16, 16) } else { (8, 0) };
            mixed[at]
                .wrapping_add(mixed[(at + 7) % 8].rotate_left(first))
                .wrapping_add(mixed[(at + 6) % 8].rotate_left(second))
        });
    }
}

/// Encrypts or decrypts `data`. `iv` is empty where there is none.
pub(super) fn apply(key: &[u8], iv: &[u8], mut data: Vec<u8>) -> Result<Vec<u8>, String> {
    let key = words(key).ok_or("a key of Rabbit has 16 bytes")?;
    if !iv.is_empty() && iv.len() < 8 {
        return Err("an IV of Rabbit has 8 bytes".to_owned());
    }
    let mut rabbit = Rabbit::new(key, words(iv));
    for block in data.chunks_mut(16) {
        rabbit.advance();
        let state = |at: usize| rabbit.state[at % 8];
        let stream = [0, 2, 4, 6].map(|at| state(at) ^ state(at + 5) >> 16 ^ state(at + 3) << 16);
        let stream = stream.iter().flat_map(|it| it.to_le_bytes());
        block
            .iter_mut()
            .zip(stream)
            .for_each(|(byte, mask)| *byte ^= mask);
    }
    Ok(data)
}
