use echolot_providers::{Catalog, Config, Kind, Price, Usage};

#[test]
fn cached_tokens_and_long_prompts_have_their_own_rates() {
    let text = "[prices.p]\nm = { input = 4, output = 20, cache-read = 0.5, cache-write = 5, \
                long-after = 3_000_000, long = { input = 8, output = 30 } }";
    let catalog: Catalog = toml::from_str(text).unwrap();
    let price = catalog.price("p", "m").unwrap();
    let mut usage = Usage {
        cache_read: 1_000_000,
        cache_write: 1_000_000,
        ..Usage::new(1_000_000, 1_000_000)
    };
    assert_eq!(price.cost(&usage), 29.5);
    usage += Usage::new(1_000_000, 0);
    assert_eq!(price.cost(&usage), 62.0);
}

#[test]
fn the_builtin_prices_are_dated_and_match_whole_names() {
    let catalog = Catalog::builtin();
    assert!(catalog.date().is_some());
    let price = |model| catalog.price("openai", model);
    assert!(price("gpt-6-sol").is_some());
    assert_eq!(price("gpt-6-sol-2026-09-01"), price("gpt-6-sol"));
    assert_eq!(price("gpt-6-sol-next"), None);
}

#[test]
fn a_provider_has_the_listed_price_unless_given_one() {
    let config = || Config::new(Kind::Anthropic.default_model().unwrap()).key("k");
    let price = |kind: Kind, config| kind.provider(config).unwrap().price();
    assert!(
        price(Kind::Anthropic, config())
            .unwrap()
            .cache_read
            .is_some()
    );
    assert_eq!(price(Kind::Compatible, config()), None);
    let own = Price::new(1.0, 2.0);
    assert_eq!(
        price(Kind::Anthropic, config().price(own.clone())),
        Some(own)
    );
}

#[test]
fn a_newer_format_is_refused() {
    let error = toml::from_str::<Catalog>("version = 2").unwrap_err();
    assert!(error.message().contains("update"));
}
