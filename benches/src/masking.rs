//! The redactor: throughput with 100 secrets, and the cost of learning while it works.

use std::hint::black_box;

use echolot_core::secret::{Masking, Redactor};

use crate::harness::{Outcome, Row, medians, shown};

/// A made-up secret of 12 to 51 characters; every fourth has punctuation.
fn secret(number: u64) -> String {
    let letters = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789@/+ \"$";
    let usable = if number.is_multiple_of(4) {
        letters.len()
    } else {
        62
    };
    let mut state = number;
    let letter = |_| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        char::from(letters[(state >> 33) as usize % usable])
    };
    (0..12 + number % 40).map(letter).collect()
}

/// A JSON list of about `megabytes`, with one secret in every thousand items.
fn orders(megabytes: usize, note: &str) -> String {
    let mut text = String::from("[");
    for id in 0_u64.. {
        let reference = secret(if id % 1000 == 0 { 1 } else { 1001 + 4 * id });
        text += &format!(
            r#"{{"id":{id},"customer":"Customer {}","email":"user{id}@example.com","total":{}.50,"status":"shipped","reference":"{reference}","note":"{note}"}},"#,
            id % 977,
            id % 389,
        );
        if text.len() >= megabytes * 1_000_000 {
            break;
        }
    }
    text + "null]"
}

pub fn measure() -> Outcome<Vec<Row>> {
    let redactor = Redactor::new();
    (0..100).for_each(|number| redactor.learn(&format!("secret{number}"), &secret(number)));
    let plain = "Leave the parcel at the side door if nobody is at home";
    let escaped = r#"Ring \"twice\" and see https://example.com/?q=side%20door"#;
    let linked = r#"Thanks","uuid":"0b9d6a52-7c1e-4f3a-9d58-2e6b41c7f0a3","created_at":"2025-03-11T22:14:10Z","country_code":"DE","url":"https://shop.example/orders?page=2"#;
    let mut rows = Vec::new();
    for (job, megabytes, note, masking) in [
        ("", 10, plain, Masking::SECRETS),
        ("", 100, plain, Masking::SECRETS),
        (" and the recognizer", 100, plain, Masking::CREDENTIALS),
        (
            " and the recognizer, with a UUID, a time, a code and a URL in every item",
            100,
            linked,
            Masking::CREDENTIALS,
        ),
        (
            ", backslash and percent escapes in every item",
            100,
            escaped,
            Masking::SECRETS,
        ),
    ] {
        let text = orders(megabytes, note);
        let mut out = Vec::with_capacity(text.len() * 2);
        let [time] = medians(
            5,
            [&mut || {
                out.clear();
                Ok(redactor.copy_masked(text.as_bytes(), &mut out, masking)?)
            }],
        )?;
        if String::from_utf8(out)?.contains(&secret(1)) {
            return Err("a secret was not masked".into());
        }
        rows.push(Row::alone(
            format!("Mask {megabytes} MB of JSON: 100 secrets{job}"),
            format!("{:.2} GB/s", text.len() as f64 / 1e9 / time.as_secs_f64()),
            "1 GB/s",
        ));
    }
    let row = |id: u64| format!(r#"{{"id":{id},"password":"{}"}},"#, secret(1 + 4 * id));
    let column = format!("[{}null]", (0..100_000).map(row).collect::<String>());
    let [time] = medians(
        5,
        [&mut || {
            black_box(Redactor::new().redact_with(&column, Masking::CREDENTIALS));
            Ok(())
        }],
    )?;
    let job = "Mask a `password` column of 100,000 rows".to_owned();
    rows.push(Row::alone(job, shown(time), "linear"));
    for count in [1_000_u32, 10_000] {
        let [time] = medians(
            5,
            [&mut || {
                let redactor = Redactor::new();
                for number in 0..count {
                    let token = format!("eyJhbGciOiJIUzI1NiJ9.{}", secret(number.into()));
                    redactor.learn("token", &token);
                    black_box(redactor.redact(&format!("{plain} {token}")));
                }
                Ok(())
            }],
        )?;
        let job = format!("Learn a new token and mask a response, {count} times: each");
        rows.push(Row::alone(job, shown(time / count), "constant"));
    }
    Ok(rows)
}
