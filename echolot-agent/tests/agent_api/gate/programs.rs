//! Files that other programs run or obey, and code beside a trusted program.

use echolot_policy::Preset;

use super::*;

async fn save(session: &Session, path: &str) -> Outcome {
    call(session, "save_file", json!({"path": path, "content": "x"})).await
}

#[tokio::test]
async fn writing_a_file_that_other_programs_run_or_obey_always_asks() {
    let world = World::new();
    let session = world.answering(Answer::Session).session();
    session.gate().set_ask_less(true);
    for path in [
        "package.json",
        "Makefile",
        "tests/conftest.py",
        "AGENTS.md",
        "docs/claude.md",
        "vite.config.mts",
        "docker-compose.override.yml",
        "lib/signing.js",
        "node_modules/left-pad/index.js",
    ] {
        save(&session, path).await;
        let question = world.question();
        assert_eq!(question.actions.to_string(), "sensitive-write");
        assert_eq!(
            question.reasons,
            [format!("other programs run or obey {path}")]
        );
        assert!(!question.enter_allows);
    }
    for path in [
        "exports/package.csv",
        "notes.md",
        "my-agents.md",
        "example.py",
    ] {
        assert_eq!(save(&session, path).await.status, CallStatus::Done);
    }
    done(
        &session,
        "save_environment",
        json!({"name": "Netlify", "variables": []}),
    )
    .await;
    assert_eq!(world.asked().len(), 0);

    let unattended = world
        .unattended()
        .policy(Preset::Permissive)
        .build()
        .unwrap();
    assert_eq!(
        save(&unattended, "justfile").await.status,
        CallStatus::NobodyToAsk
    );
}

#[tokio::test]
#[cfg(unix)]
async fn overwriting_an_executable_asks() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    let file = world.scratch.write("deploy", "").root().join("deploy");
    std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    let session = world
        .unattended()
        .policy(Preset::Permissive)
        .build()
        .unwrap();
    assert_eq!(
        save(&session, "deploy").await.status,
        CallStatus::NobodyToAsk
    );
}

#[tokio::test]
#[cfg(feature = "scripts")]
async fn a_flow_asks_before_it_writes_such_a_file() {
    let world = World::new();
    let session = world.answering(Answer::Once).session();
    session.gate().set_ask_less(true);
    let blocks = json!([{"id": "w", "kind": "write-file", "from": ["start"], "settings": {"path": "Makefile"}}]);
    done(
        &session,
        "save_flow",
        json!({"name": "Make", "blocks": blocks}),
    )
    .await;
    done(&session, "try_flow", json!({"flow": "make"})).await;
    assert_eq!(world.asked_about(), ["unoffered-flow", "sensitive-write"]);
}

#[tokio::test]
#[cfg(all(feature = "mcp", unix))]
async fn code_beside_a_trusted_program_suspends_the_trust() {
    let world = World::new();
    world.scratch.mcp_program("plain", "");
    let session = world.session();
    session.gate().set_ask_less(true);
    let trust = || {
        session
            .gate()
            .trust()
            .accept(&session.gate().untrusted().unwrap())
            .unwrap()
    };
    let look = async || {
        call(
            &session,
            "call_mcp",
            json!({"server": "shelf", "tool": "count"}),
        )
        .await
        .status
    };
    trust();
    save(&session, "exports/data.csv").await;
    assert_eq!(look().await, CallStatus::Done);

    save(&session, "lib/helper.py").await;
    trust();
    assert_eq!(look().await, CallStatus::Denied);
    assert_eq!(
        world.question().reasons,
        ["an agent wrote code that this program may load: lib/helper.py"]
    );
    session.gate().undo().unwrap().unwrap();
    assert_eq!(look().await, CallStatus::Done);
}
