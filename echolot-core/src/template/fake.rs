//! Fake data under Postman's names, each as a small recipe. Addresses and links use the domains
//! that are reserved for examples, so nothing generated here reaches anyone.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::LazyLock;

use ::fake::locales::{Data, EN};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

pub(super) enum Recipe {
    /// One of these.
    List(&'static [&'static str]),
    /// One of the alternatives between `|`. In each, `{Name}` is another recipe, `{name}` the same
    /// in lower-case letters and digits, `#` a digit, `^` a digit from 1, `~` a hex digit and `?`
    /// a capital letter.
    Pattern(&'static str),
    Code(fn(&mut StdRng, &mut String)),
}

use Recipe::{Code, List, Pattern};

#[rustfmt::skip]
static RECIPES: &[(&str, Recipe)] = &[
    ("Boolean", Pattern("true|false")),
    ("AlphaNumeric", Code(|random, out| out.extend(char::from_digit(random.random_range(0..36), 36)))),
    ("Color", Pattern("red|orange|yellow|green|teal|blue|indigo|violet|pink|olive|silver|black|white")),
    ("HexColor", Code(|random, out| put(out, format_args!("#{:06x}", random.random_range(0..1 << 24))))),
    ("Abbreviation", Pattern("API|CSV|DNS|HTTP|JSON|PDF|RAM|SMS|SQL|TCP|TLS|USB|XML")),
    ("FirstName", List(EN::NAME_FIRST_NAME)),
    ("LastName", List(EN::NAME_LAST_NAME)),
    ("FullName", Pattern("{FirstName} {LastName}")),
    ("UserName", Pattern("{firstName}.{lastName}##|{firstName}_{lastName}|{firstName}###")),
    ("NamePrefix", List(EN::NAME_TITLE)),
    ("NameSuffix", List(EN::NAME_SUFFIX)),
    ("JobArea", List(EN::JOB_FIELD)),
    ("JobDescriptor", List(EN::JOB_SENIORITY)),
    ("JobType", List(EN::JOB_POSITION)),
    ("JobTitle", Pattern("{JobDescriptor} {JobArea} {JobType}")),
    ("Email", Pattern("{ExampleEmail}")),
    ("ExampleEmail", Pattern("{UserName}@example.com|{UserName}@example.org|{UserName}@example.net")),
    ("Url", Pattern("https://{DomainName}|https://{DomainName}/{Noun}")),
    ("DomainName", Pattern("{DomainWord}.example.com|{DomainWord}.example.org")),
    ("DomainSuffix", List(EN::INTERNET_DOMAIN_SUFFIX)),
    ("DomainWord", Pattern("{lastName}|{Adjective}-{Noun}")),
    ("IP", Code(|random, out| put(out, std::net::Ipv4Addr::from_bits(random.random())))),
    ("IPV6", Pattern("~~~~:~~~~:~~~~:~~~~:~~~~:~~~~:~~~~:~~~~")),
    ("MACAddress", Pattern("~~:~~:~~:~~:~~:~~")),
    ("Protocol", Pattern("http|https")),
    ("Semver", Pattern("#.#.#|#.^#.#")),
    ("Locale", Pattern("ar|de|en|es|fr|hi|it|ja|ko|nl|pl|pt|sv|tr|zh")),
    ("UserAgent", List(EN::INTERNET_USER_AGENT)),
    ("StreetName", Code(|random, out| join(&[EN::NAME_LAST_NAME, EN::ADDRESS_STREET_SUFFIX], " ", random, out))),
    ("StreetAddress", Pattern("^# {StreetName}|^## {StreetName}|^### {StreetName}")),
    ("City", Code(|random, out| join(&[EN::NAME_LAST_NAME, EN::ADDRESS_CITY_SUFFIX], "", random, out))),
    ("Zip", Pattern("^####")),
    ("ZipCode", Pattern("^####")),
    ("Country", List(EN::ADDRESS_COUNTRY)),
    ("CountryCode", List(EN::ADDRESS_COUNTRY_CODE)),
    ("PhoneNumber", Pattern("^##-555-01##")),
    ("PhoneNumberExt", Pattern("^#-{PhoneNumber}")),
    ("CompanyName", Pattern("{LastName} {CompanySuffix}|{LastName}-{LastName}")),
    ("CompanySuffix", List(EN::COMPANY_SUFFIX)),
    ("Bs", Pattern("{BsBuzz} {BsAdjective} {BsNoun}")),
    ("BsAdjective", List(EN::COMPANY_BS_ADJ)),
    ("BsBuzz", List(EN::COMPANY_BS_VERBS)),
    ("BsNoun", List(EN::COMPANY_BS_NOUNS)),
    ("CatchPhrase", Pattern("{CatchPhraseAdjective} {CatchPhraseDescriptor} {CatchPhraseNoun}")),
    ("CatchPhraseAdjective", List(EN::COMPANY_BUZZWORD_HEAD)),
    ("CatchPhraseDescriptor", List(EN::COMPANY_BUZZWORD_MIDDLE)),
    ("CatchPhraseNoun", List(EN::COMPANY_BUZZWORD_TAIL)),
    ("CurrencyCode", List(EN::CURRENCY_CODE)),
    ("CurrencyName", List(EN::CURRENCY_NAME)),
    ("CurrencySymbol", List(EN::CURRENCY_SYMBOL)),
    ("BankAccount", Pattern("^#######")),
    ("BankAccountName", Pattern("Checking Account|Savings Account|Business Account|Loan Account")),
    ("BankAccountIban", Code(iban)),
    ("BankAccountBic", Pattern("????DE??|????FR??XXX|????GB2?")),
    ("CreditCardMask", Pattern("####")),
    ("TransactionType", Pattern("deposit|withdrawal|payment|invoice")),
    ("Bitcoin", Pattern("1^^a^^K^^^x^^R^^^m^^T^^^e^^|3^^^H^^p^^^W^^c^^^Z^^u^^^^")),
    ("Product", Pattern("Backpack|Bicycle|Blanket|Bottle|Chair|Jacket|Kettle|Keyboard|Lamp|Notebook|Table")),
    ("ProductAdjective", Pattern("Classic|Compact|Durable|Elegant|Foldable|Handmade|Light|Rugged|Sleek")),
    ("ProductMaterial", Pattern("Bamboo|Ceramic|Copper|Cotton|Glass|Leather|Linen|Oak|Steel|Wool")),
    ("ProductName", Pattern("{ProductAdjective} {ProductMaterial} {Product}")),
    ("Department", Pattern("Books|Clothing|Electronics|Games|Garden|Grocery|Health|Home|Music|Sports|Tools|Toys")),
    ("Weekday", Pattern("Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday")),
    ("Month", Pattern("January|February|March|April|May|June|July|August|September|October|November|December")),
    ("Word", Pattern("{Noun}|{Verb}|{Adjective}")),
    ("Noun", Pattern("anchor|beacon|bridge|cable|compass|engine|garden|harbor|island|ladder|lantern|market|meadow|river|signal|tower|valley|window")),
    ("Verb", Pattern("build|carry|collect|compare|connect|deliver|follow|gather|measure|open|repair|sort|test|weigh")),
    ("Ingverb", Pattern("building|carrying|collecting|connecting|following|measuring|opening|sorting|testing")),
    ("Adjective", Pattern("bright|calm|clear|deep|early|gentle|hidden|narrow|plain|quick|quiet|solid|steady|warm|wide")),
    ("Phrase", Pattern("We {Verb} the {Adjective} {Noun} before {Ingverb} the {Noun}.|Try {Ingverb} the {Noun}, then {Verb} the {Adjective} {Noun}.")),
    ("LoremWord", List(EN::LOREM_WORD)),
    ("LoremSentence", Code(sentence)),
    ("LoremParagraph", Pattern("{LoremSentence} {LoremSentence} {LoremSentence}|{LoremSentence} {LoremSentence} {LoremSentence} {LoremSentence}")),
    ("LoremText", Pattern("{LoremSentence}|{LoremParagraph}")),
    ("LoremSlug", Pattern("{LoremWord}-{LoremWord}-{LoremWord}")),
    ("LoremLines", Pattern("{LoremSentence}\n{LoremSentence}|{LoremSentence}\n{LoremSentence}\n{LoremSentence}")),
    ("FileName", Pattern("{Adjective}_{Noun}.{FileExt}")),
    ("FileType", Pattern("{CommonFileType}|font|model|message")),
    ("FileExt", List(EN::PATH_EXTENSIONS)),
    ("CommonFileName", Pattern("{Adjective}_{Noun}.{CommonFileExt}")),
    ("CommonFileType", Pattern("application|audio|image|text|video")),
    ("CommonFileExt", Pattern("csv|gif|html|jpg|json|mp3|mp4|pdf|png|txt|zip")),
    ("FilePath", Pattern("{DirectoryPath}/{FileName}")),
    ("DirectoryPath", Pattern("/srv/{Noun}|/opt/{Noun}|/var/lib/{Noun}|/home/{firstName}")),
    ("MimeType", Pattern("application/json|application/pdf|application/zip|audio/mpeg|image/jpeg|image/png|text/csv|text/html|text/plain|video/mp4")),
    ("ImageUrl", Pattern("https://images.example.com/640/480/^###.jpg")),
    ("ImageDataUri", Pattern("data:image/svg+xml,%3Csvg%20xmlns='http://www.w3.org/2000/svg'%20width='64'%20height='64'%3E%3Crect%20width='64'%20height='64'%20fill='%23~~~~~~'/%3E%3C/svg%3E")),
    ("AvatarImage", Pattern("https://images.example.com/avatars/^###.jpg")),
    ("AbstractImage", Pattern("https://images.example.com/abstract/^###.jpg")),
    ("AnimalsImage", Pattern("https://images.example.com/animals/^###.jpg")),
    ("BusinessImage", Pattern("https://images.example.com/business/^###.jpg")),
    ("CatsImage", Pattern("https://images.example.com/cats/^###.jpg")),
    ("CityImage", Pattern("https://images.example.com/city/^###.jpg")),
    ("FoodImage", Pattern("https://images.example.com/food/^###.jpg")),
    ("NightlifeImage", Pattern("https://images.example.com/nightlife/^###.jpg")),
    ("FashionImage", Pattern("https://images.example.com/fashion/^###.jpg")),
    ("PeopleImage", Pattern("https://images.example.com/people/^###.jpg")),
    ("NatureImage", Pattern("https://images.example.com/nature/^###.jpg")),
    ("SportsImage", Pattern("https://images.example.com/sports/^###.jpg")),
    ("TransportImage", Pattern("https://images.example.com/transport/^###.jpg")),
    ("DatabaseColumn", Pattern("id|name|title|email|status|category|comment|created_at|updated_at")),
    ("DatabaseType", Pattern("bigint|blob|boolean|date|decimal|float|int|text|timestamp|varchar")),
    ("DatabaseCollation", Pattern("ascii_bin|latin1_general_ci|utf8_bin|utf8_general_ci|utf8mb4_unicode_ci")),
    ("DatabaseEngine", Pattern("InnoDB|MyISAM|MEMORY|CSV|ARCHIVE")),
];

static BY_NAME: LazyLock<HashMap<&str, &Recipe>> = LazyLock::new(|| {
    RECIPES
        .iter()
        .map(|(name, recipe)| (*name, recipe))
        .collect()
});

/// The recipe for `$random<name>`.
pub(super) fn recipe(name: &str) -> Option<&'static Recipe> {
    BY_NAME.get(name).copied()
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    RECIPES.iter().map(|(name, _)| *name)
}

/// Appends a value of the recipe `name`; in lower-case letters and digits if `name` starts so.
pub(super) fn write(name: &str, random: &mut StdRng, out: &mut String) {
    if let Some(recipe) = recipe(name) {
        recipe.write(random, out);
    } else if let Some(recipe) = recipe(&(name[..1].to_ascii_uppercase() + &name[1..])) {
        let mut value = String::new();
        recipe.write(random, &mut value);
        value.make_ascii_lowercase();
        out.extend(value.chars().filter(char::is_ascii_alphanumeric));
    }
}

impl Recipe {
    pub fn write(&self, random: &mut StdRng, out: &mut String) {
        match self {
            List(list) => join(&[list], "", random, out),
            Code(write) => write(random, out),
            Pattern(pattern) => {
                let chosen = random.random_range(0..=pattern.matches('|').count());
                let mut chars = pattern.split('|').nth(chosen).unwrap_or_default().chars();
                while let Some(c) = chars.next() {
                    match c {
                        '#' => out.push(random.random_range('0'..='9')),
                        '^' => out.push(random.random_range('1'..='9')),
                        '?' => out.push(random.random_range('A'..='Z')),
                        '~' => out.extend(char::from_digit(random.random_range(0..16), 16)),
                        '{' => {
                            let (name, rest) = chars.as_str().split_once('}').unwrap_or_default();
                            write(name, random, out);
                            chars = rest.chars();
                        }
                        c => out.push(c),
                    }
                }
            }
        }
    }
}

fn put(out: &mut String, value: impl std::fmt::Display) {
    // Writing to a string cannot fail.
    let _ = write!(out, "{value}");
}

fn join(lists: &[&[&str]], separator: &str, random: &mut StdRng, out: &mut String) {
    for (index, list) in lists.iter().enumerate() {
        out.push_str(if index == 0 { "" } else { separator });
        out.extend(list.choose(random).copied());
    }
}

fn sentence(random: &mut StdRng, out: &mut String) {
    let start = out.len();
    let words = [EN::LOREM_WORD; 10];
    join(&words[..random.random_range(4..=10)], " ", random, out);
    if let Some(initial) = out.get_mut(start..=start) {
        initial.make_ascii_uppercase();
    }
    out.push('.');
}

/// A German IBAN whose check digits are right.
fn iban(random: &mut StdRng, out: &mut String) {
    let account = random.random_range(10_u128.pow(17)..10_u128.pow(18));
    let check = 98 - (account * 1_000_000 + 131_400) % 97;
    put(out, format_args!("DE{check:02}{account}"));
}
