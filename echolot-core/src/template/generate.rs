//! Dynamic values that come from the clock or from chance. Mocks use them too.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::fake::{self, Recipe};
use super::time::{formatted, iso, shifted};

const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const DAY: i64 = 86_400;

type Outcome = Result<String, String>;

/// The arguments of one call, and what it may draw on.
struct Call<'a> {
    arguments: &'a [&'a str],
    random: &'a mut StdRng,
    now: Timestamp,
}

/// A generator with arguments: its name, its parameters and how it works.
type Function = (&'static str, &'static str, fn(&mut Call<'_>) -> Outcome);

const CLOCK: &[Function] = &[
    ("timestamp", "offset?", |c| {
        Ok(c.moment(0)?.as_second().to_string())
    }),
    ("timestampMs", "offset?", |c| {
        Ok(c.moment(0)?.as_millisecond().to_string())
    }),
    ("isoTimestamp", "offset?", |c| Ok(iso(c.moment(0)?))),
    ("httpDate", "offset?", |c| {
        Ok(c.moment(0)?.strftime("%a, %d %b %Y %T GMT").to_string())
    }),
    ("date", "pattern?, offset?, zone?", |c| {
        formatted(c.moment(1)?, c.text(0).unwrap_or("yyyy-MM-dd"), c.text(2))
    }),
    ("randomDate", "", |c| {
        let offset = format!("-{}d", c.random.random_range(1..=365));
        formatted(shifted(c.now, Some(&offset))?, "yyyy-MM-dd", None)
    }),
    ("randomDatePast", "", |c| c.moment_within(-365 * DAY..=-DAY)),
    ("randomDateFuture", "", |c| c.moment_within(DAY..=365 * DAY)),
    ("randomDateRecent", "", |c| c.moment_within(-DAY..=-1)),
];

const CHANCE: &[Function] = &[
    ("uuid", "", |c| Ok(uuid(c.random))),
    ("guid", "", |c| Ok(uuid(c.random))),
    ("randomUUID", "", |c| Ok(uuid(c.random))),
    ("randomInt", "min?, max?", |c| {
        let range = c.range(0_i64, 1000)?;
        Ok(c.random.random_range(range).to_string())
    }),
    ("randomFloat", "min?, max?, decimals?", |c| c.decimal(0.0)),
    ("randomPrice", "min?, max?", |c| c.decimal(1.0)),
    ("randomString", "length?, alphabet?", |c| {
        let length = c.count(0, 16, 4096)?;
        c.characters(length, c.text(1).unwrap_or(ALPHANUMERIC))
    }),
    ("randomHex", "bytes?", |c| {
        c.characters(2 * c.count(0, 16, 2048)?, "0123456789abcdef")
    }),
    ("randomDigits", "length?", |c| {
        c.characters(c.count(0, 6, 4096)?, "0123456789")
    }),
    ("randomPassword", "", |c| c.characters(16, ALPHANUMERIC)),
    ("randomElement", "choice, …", |c| {
        let choice = c
            .arguments
            .choose(c.random)
            .ok_or("give it at least one choice")?;
        Ok((*choice).to_owned())
    }),
    ("randomWords", "count?", |c| c.several("Word", 3, " ")),
    ("randomLoremWords", "count?", |c| {
        c.several("LoremWord", 3, " ")
    }),
    ("randomLoremSentences", "count?", |c| {
        let usual = c.random.random_range(2..=6);
        c.several("LoremSentence", usual, " ")
    }),
    ("randomLoremParagraphs", "count?", |c| {
        c.several("LoremParagraph", 3, "\n\n")
    }),
    ("randomLatitude", "", |c| {
        Ok(format!("{:.4}", c.random.random_range(-90.0..=90.0)))
    }),
    ("randomLongitude", "", |c| {
        Ok(format!("{:.4}", c.random.random_range(-180.0..=180.0)))
    }),
];

/// One dynamic value, looked up once and then used any number of times.
#[derive(Clone, Copy)]
pub(crate) struct Generator {
    how: How,
    /// Whether the value depends on the clock.
    pub uses_time: bool,
}

#[derive(Clone, Copy)]
enum How {
    Function(&'static Function),
    Fake(&'static Recipe),
}

impl Generator {
    pub fn named(name: &str) -> Option<Self> {
        let among =
            |table: &'static [Function]| table.iter().find(|f| f.0 == name).map(How::Function);
        let timed = among(CLOCK);
        let how = timed
            .or_else(|| among(CHANCE))
            .or_else(|| fake::recipe(name.strip_prefix("random")?).map(How::Fake))?;
        let uses_time = timed.is_some();
        Some(Self { how, uses_time })
    }

    pub(super) fn names() -> impl Iterator<Item = String> {
        let functions = CLOCK.iter().chain(CHANCE).map(|f| f.0.to_owned());
        functions.chain(fake::names().map(|name| format!("random{name}")))
    }

    pub fn generate(self, arguments: &[&str], random: &mut StdRng, now: Timestamp) -> Outcome {
        let parameters = match self.how {
            How::Function(function) => function.1,
            How::Fake(_) => "",
        };
        if arguments.len() > parameters.matches('?').count() && !parameters.ends_with('…') {
            return Err(match parameters {
                "" => "it takes no arguments".to_owned(),
                _ => format!("it takes ({parameters})"),
            });
        }
        match self.how {
            How::Function((_, _, make)) => make(&mut Call {
                arguments,
                random,
                now,
            }),
            How::Fake(recipe) => {
                let mut out = String::new();
                recipe.write(random, &mut out);
                Ok(out)
            }
        }
    }
}

/// The value of the generator `name`, such as `randomEmail`, without arguments.
#[cfg(feature = "specs")]
pub(crate) fn fake(name: &str, random: &mut StdRng) -> Option<String> {
    Generator::named(name)?
        .generate(&[], random, Timestamp::now())
        .ok()
}

pub(super) fn uuid(random: &mut StdRng) -> String {
    uuid::Builder::from_random_bytes(random.random())
        .into_uuid()
        .to_string()
}

impl<'a> Call<'a> {
    fn text(&self, index: usize) -> Option<&'a str> {
        self.arguments.get(index).copied()
    }

    fn number<T: std::str::FromStr>(&self, index: usize, usual: T) -> Result<T, String> {
        self.text(index).map_or(Ok(usual), |text| {
            let number = text.trim().parse();
            number.map_err(|_| format!("`{text}` is not a number that fits here"))
        })
    }

    fn count(&self, index: usize, usual: usize, most: usize) -> Result<usize, String> {
        let count = Some(self.number(index, usual)?).filter(|&count| count <= most);
        count.ok_or_else(|| format!("the most it takes is {most}"))
    }

    /// The bounds of `(min, max)` or `(max)`.
    fn range<T>(&self, min: T, max: T) -> Result<RangeInclusive<T>, String>
    where
        T: std::str::FromStr + PartialOrd,
    {
        let range = match self.arguments.len() {
            1 => min..=self.number(0, max)?,
            _ => self.number(0, min)?..=self.number(1, max)?,
        };
        let range = Some(range).filter(|range| !range.is_empty());
        range.ok_or_else(|| "the minimum is above the maximum".to_owned())
    }

    fn decimal(&mut self, min: f64) -> Outcome {
        let range = self.range(min, 1000.0)?;
        if !(range.end() - range.start()).is_finite() {
            return Err("the range is too wide".into());
        }
        let decimals = self.count(2, 2, 15)?;
        Ok(format!("{:.decimals$}", self.random.random_range(range)))
    }

    fn characters(&mut self, length: usize, alphabet: &str) -> Outcome {
        let alphabet: Vec<char> = alphabet.chars().collect();
        let text: Option<String> = (0..length).map(|_| alphabet.choose(self.random)).collect();
        text.ok_or_else(|| "the alphabet is empty".to_owned())
    }

    fn several(&mut self, name: &str, usual: usize, separator: &str) -> Outcome {
        let mut out = String::new();
        for index in 0..self.count(0, usual, 1000)? {
            out.push_str(if index == 0 { "" } else { separator });
            fake::write(name, self.random, &mut out);
        }
        Ok(out)
    }

    fn moment(&self, index: usize) -> Result<Timestamp, String> {
        shifted(self.now, self.text(index))
    }

    fn moment_within(&mut self, seconds: RangeInclusive<i64>) -> Outcome {
        let offset = self.random.random_range(seconds).to_string();
        Ok(iso(shifted(self.now, Some(&offset))?))
    }
}
