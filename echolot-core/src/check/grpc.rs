//! The check `grpc-status`.

use super::compare::choices;
use crate::body::quoted;
use crate::exchange::{GrpcStatus, Response, Status};
use crate::workspace::{Check, letters, typo_hint};

/// The statuses that `expected` names, in any letter case or by number. None is `OK`.
pub(super) fn expected_statuses(check: Check, expected: &str) -> Result<Vec<GrpcStatus>, String> {
    let named = |word: &str| {
        let is_it = |it: &&GrpcStatus| {
            letters(it.name()) == letters(word) || word.parse() == Ok(it.number())
        };
        GrpcStatus::ALL.iter().find(is_it).copied().ok_or_else(|| {
            let hint = typo_hint(word, GrpcStatus::ALL.iter().map(|it| it.name()));
            format!(
                "`grpc-status` is a name such as NOT_FOUND or a number from 0 to 16, not {}{hint}",
                quoted(word)
            )
        })
    };
    match expected.trim() {
        "" => Ok(vec![GrpcStatus::Ok]),
        list if check == Check::IsOneOf => choices(list)
            .map(|it| named(it.trim_matches('"')))
            .collect(),
        one => Ok(vec![named(one)?]),
    }
}

pub(super) fn status(check: Check, expected: &str, response: &Response) -> Result<(), String> {
    let Status::Grpc(status) = response.status else {
        return Err("this is no gRPC call".to_owned());
    };
    if expected_statuses(check, expected)?.contains(&status) != (check == Check::NotEquals) {
        return Ok(());
    }
    let message = response.headers.get("grpc-message");
    let message = message
        .map(|it| format!(": {}", quoted(it)))
        .unwrap_or_default();
    Err(format!(
        "got {} ({}){message}",
        status.name(),
        status.number()
    ))
}
