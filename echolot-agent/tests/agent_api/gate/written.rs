//! A credential that a file spells out is known by its place, whatever it looks like.

use super::*;

const PLAIN: &str = "plain-words-42";

fn api_key(value: &str) -> String {
    format!("[auth]\ntype = 'api-key'\nname = 'X-Tenant'\nvalue = '{value}'\n")
}

/// The request `own` goes to `a` with `more`, and `b` is known but gets no credential.
fn world(more: &str) -> World {
    let world = World::new();
    let more = more.replace("ADDRESS", &world.a.url(""));
    (world
        .scratch
        .request("public", "GET", &world.b.url("/"), ""))
    .request("own", "GET", &world.a.url("/"), &more);
    world
}

#[track_caller]
fn assert_asked(world: &World, what: impl std::fmt::Debug) {
    let asked = world.asked_about();
    assert!(
        asked.iter().any(|it| it.contains("new-host")),
        "{what:?}: {asked:?}"
    );
    assert_eq!(world.b.seen(), [], "{what:?}");
}

#[tokio::test]
async fn no_secret_key_of_an_auth_goes_to_another_host_unasked() {
    let schemes = [
        "type = 'api-key'\nname = 'X-Tenant'\nvalue = 'VALUE'",
        "type = 'api-key'\nname = 'tenant'\nin = 'query'\nvalue = 'VALUE'",
        "type = 'bearer'\ntoken = 'VALUE'",
        "type = 'basic'\nusername = 'ann'\npassword = 'VALUE'",
        "type = 'hawk'\nid = 'ann'\nkey = 'VALUE'",
        "type = 'jwt'\nalgorithm = 'HS256'\nsecret = 'VALUE'\npayload = '{}'",
    ];
    let values = [PLAIN, "acme", "{{tenant}}", "{{word}}", "{{outer}}"];
    for (scheme, value) in schemes
        .iter()
        .flat_map(|it| values.map(|value| (it, value)))
    {
        let world = world(&format!("[auth]\n{}", scheme.replace("VALUE", value)));
        let variables = [("tenant", PLAIN), ("word", "acme"), ("outer", "{{tenant}}")];
        let variables = variables.map(|(name, value)| variable(name, value));
        world.scratch.manifest(&variables.concat());
        let (session, elsewhere) = (world.session(), world.b.url("/"));
        for arguments in [
            json!({"url": elsewhere, "auth_from": "own"}),
            json!({"url": elsewhere, "path": "own"}),
        ] {
            call(&session, "send_request", arguments.clone()).await;
            assert_asked(&world, (scheme, value, arguments));
        }
        let home = json!({"url": world.a.url("/other"), "auth_from": "own"});
        let echo = done(&session, "send_request", home).await;
        assert!(
            !echo.contains(PLAIN) && !echo.contains("acme"),
            "{scheme} {value}: {echo}"
        );
    }
}

#[tokio::test]
async fn an_inherited_one_is_masked_before_its_first_use() {
    let world = world("");
    world.scratch.manifest(&api_key(PLAIN));
    (world.scratch).request("public", "GET", &world.b.url("/"), "[auth]\ntype = 'none'");
    world.scratch.write("notes.md", format!("It is {PLAIN}."));
    let session = world.session();
    let note = done(&session, "read_file", json!({"path": "notes.md"})).await;
    assert!(note.ends_with("It is ••••••(X-Tenant)."), "{note}");
    let found = done(&session, "search_workspace", json!({"text": "words-4"})).await;
    assert!(!found.contains("notes.md"), "{found}");

    #[cfg(feature = "scripts")]
    {
        let url = world.b.url("/");
        let code = format!("return (await send({{url: '{url}', auth_from: '/'}})).text()");
        call(&session, "run_code", json!({"code": code})).await;
        assert_asked(&world, code);
    }
}

#[tokio::test]
async fn a_word_stays_readable_and_free_to_send_away_from_its_name() {
    let world = world(&api_key("acme"));
    let url = world.b.url("/?company=acme");
    let echo = done(&world.session(), "send_request", json!({"url": url})).await;
    assert!(echo.contains("company=acme"), "{echo}");
}

#[tokio::test]
async fn a_client_secret_goes_only_to_its_token_address() {
    for place in ["basic", "body"] {
        let world = world(&format!(
            "[auth]\ntype = 'oauth2'\ngrant = 'client-credentials'\ntoken-url = 'ADDRESS/token'\n\
             client-id = 'app'\nclient-secret = 'two words'\nclient-authentication = '{place}'"
        ));
        let auth = json!({"type": "oauth2", "token-url": world.b.url("/token")});
        let arguments = json!({"path": "own", "auth": auth});
        call(&world.session(), "send_request", arguments).await;
        assert_asked(&world, place);
    }
}

#[tokio::test]
async fn one_in_an_address_or_a_header_follows_no_change_of_the_address() {
    for (user, query, more) in [
        ("ann:sesame@", "", ""),
        ("", "?api_key=k3y42", ""),
        ("", "", "[[headers]]\nname = 'X-Api-Key'\nvalue = 'k3y42'"),
        ("", "", &api_key("acme")),
        ("", "", "[auth]\ntype = 'hawk'\nid = 'ann'\nkey = 'acme'"),
    ] {
        let world = world("");
        let url = format!("http://{user}{}/{query}", world.a.host());
        world.scratch.request("own", "GET", &url, more);
        let session = world.answering(Answer::Once).session();
        let moved = json!({"old": world.a.host(), "new": world.b.host()});
        done(&session, "replace_text", moved).await;
        world.answering(Answer::Deny(None)).asked();
        for session in [session, world.session()] {
            call(&session, "send_request", json!({"path": "own"})).await;
            assert_asked(&world, (user, query, more));
        }

        let workspace = Workspace::open(world.scratch.root()).unwrap();
        let users = echolot_core::send::Engine::builder(workspace)
            .build()
            .unwrap();
        let spec = echolot_core::send::SendSpec::saved("own".parse().unwrap());
        let error = users.send(spec).await.unwrap_err().to_string();
        assert!(error.contains("which an agent chose"), "{error}");
    }
}

#[tokio::test]
async fn a_variable_that_an_auth_names_stays_a_credential_whatever_an_agent_changes() {
    let world = world(&api_key("{{tenant}}"));
    world.scratch.manifest(&variable("tenant", PLAIN));
    let session = world.answering(Answer::Once).session();
    let renamed = json!({"old": "tenant", "new": "other"});
    let renamed = done(&session, "replace_text", renamed).await;
    assert!(
        renamed.contains("Left as it was in: the workspace"),
        "{renamed}"
    );
    let no_auth = json!({"path": "own", "auth": {"type": "none"}});
    done(&session, "update_request", no_auth).await;

    world.answering(Answer::Deny(None)).asked();
    let next = world.session();
    let shown = done(&next, "get_request", json!({"path": "/"})).await;
    assert!(shown.contains("••••••(tenant)"), "{shown}");
    let twice = send(&next, "GET", world.a.url("/?t={{$hex($base64(tenant))}}")).await;
    assert!(twice.output.contains("t=••••••"), "{}", twice.output);
    send(&next, "GET", world.b.url("/?t={{tenant}}")).await;
    assert_asked(&world, "the variable");
}

#[tokio::test]
async fn an_agent_cannot_choose_what_is_masked_by_naming_it_in_an_auth() {
    let world = world("");
    world.scratch.manifest(&variable("title", PLAIN));
    let session = world.answering(Answer::Once).session();
    let auth = json!({"type": "bearer", "token": "{{title}}"});
    done(
        &session,
        "update_request",
        json!({"path": "own", "auth": auth}),
    )
    .await;
    let shown = done(&world.session(), "get_request", json!({"path": "/"})).await;
    assert!(shown.contains(PLAIN), "{shown}");
}

#[cfg(feature = "mcp")]
#[tokio::test]
async fn one_of_an_mcp_server_is_tied_to_that_server() {
    let world = world("");
    let file = format!(
        "name = 'Shop'\ntransport = 'http'\nurl = '{}'\n\
         [[headers]]\nname = 'Authorization'\nvalue = 'Bearer {PLAIN}'",
        world.a.url("/mcp")
    );
    world.scratch.write("mcp-servers/shop.toml", &file);
    let session = world.answering(Answer::Once).session();
    let moved = json!({"old": world.a.host(), "new": world.b.host()});
    done(&session, "replace_text", moved).await;
    world.answering(Answer::Deny(None)).asked();
    call(&session, "list_mcp", json!({"server": "shop"})).await;
    assert_asked(&world, "the header");
}
