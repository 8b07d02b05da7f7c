//! Which sends are safe, where the method does not tell.

use super::*;

async fn asked_for(world: &World, session: &Session, arguments: Value) -> Vec<String> {
    let outcome = call(session, "send_request", arguments).await;
    assert_ne!(outcome.status, CallStatus::Failed, "{}", outcome.output);
    world.asked_about()
}

#[tokio::test]
async fn a_get_that_names_another_method_or_a_mutation_is_unsafe() {
    let world = World::new();
    let session = world.session();
    for query in [
        "_method=DELETE",
        "a=1&%5Fmethod=put",
        "method=delete",
        "_HttpMethod=PATCH",
        "X-HTTP-Method-Override=UNLINK",
        "$httpMethod=POST",
        "query=mutation{wipe}",
        "query=query+A{a}+mutation%20B($x:ID){wipe}&operationName=B",
    ] {
        let arguments = json!({"url": world.a.url("/?") + query});
        assert_eq!(
            asked_for(&world, &session, arguments).await,
            ["unsafe-send"],
            "{query}"
        );
    }
    let body = json!({"query": "mutation { wipe }"}).to_string();
    let arguments = json!({"url": world.a.url("/"), "method": "GET", "body": body});
    assert_eq!(
        asked_for(&world, &session, arguments).await,
        ["unsafe-send"]
    );
    assert_eq!(world.a.seen(), []);

    for query in [
        "_method=get",
        "method=card",
        "payment_method=post",
        "query=gene+mutation",
        "query={mutation}",
    ] {
        let arguments = json!({"url": world.a.url("/?") + query});
        assert_eq!(
            asked_for(&world, &session, arguments).await,
            [""; 0],
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_file_makes_a_send_unsafe_wherever_it_goes_in() {
    let world = World::new();
    world.scratch.write("notes.txt", "private");
    let (session, url, file) = (
        world.session(),
        world.a.url("/"),
        "{{$base64($file('notes.txt'))}}",
    );
    for arguments in [
        json!({"url": url, "method": "GET", "body": file}),
        json!({"url": format!("{url}?f={file}")}),
        json!({"url": url, "headers": [{"name": "X-Note", "value": file}]}),
    ] {
        assert_eq!(
            asked_for(&world, &session, arguments).await,
            ["unsafe-send"]
        );
    }
}

#[tokio::test]
async fn a_query_to_a_known_graphql_endpoint_asks_nothing() {
    let world = World::new();
    let saved = json!({"query": "query { me { id } }"}).to_string();
    world
        .scratch
        .json_request("me", "POST", &world.a.url("/graphql"), &saved, "");
    world.scratch.write("notes.txt", "private");
    let session = world.session();
    assert_eq!(
        asked_for(&world, &session, json!({"path": "me"})).await,
        [""; 0]
    );
    let query =
        json!({"query": "query A($n: Int) { orders(first: $n) { id } }", "variables": {"n": 1}});
    for (target, body, is_safe) in [
        ("/graphql", query.clone(), true),
        ("/graphql/", json!([query, {"query": "{ a }"}]), true),
        ("/orders", query.clone(), false),
        ("/graphql?_method=DELETE", query.clone(), false),
        ("/graphql", json!({"query": "mutation { wipe }"}), false),
        (
            "/graphql",
            json!([query, {"query": "mutation { wipe }"}]),
            false,
        ),
        (
            "/graphql",
            json!({"query": "{ a }", "id": "stored-7"}),
            false,
        ),
        (
            "/graphql",
            json!({"query": "{ a(b: \"{{$file('notes.txt')}}\") }"}),
            false,
        ),
    ] {
        let arguments =
            json!({"url": world.a.url(target), "method": "POST", "body": body.to_string()});
        let asked = asked_for(&world, &session, arguments).await;
        assert_eq!(asked.is_empty(), is_safe, "{target} {body}");
    }
    let twice = r#"{"query": "mutation { wipe }", "query": "{ a }"}"#;
    let arguments = json!({"url": world.a.url("/graphql"), "method": "POST", "body": twice});
    assert_eq!(
        asked_for(&world, &session, arguments).await,
        ["unsafe-send"]
    );
}

#[tokio::test]
async fn the_sessions_own_mock_takes_any_request_with_any_secret() {
    let world = World::new();
    (world.scratch.manifest(&secret("token"))).request(
        "me",
        "GET",
        &world.a.url("/"),
        &bearer("token"),
    );
    let session = world.session();
    let arguments = json!({"url": world.b.url("/?t={{token}}"), "method": "DELETE"});
    let serving = session.engine().serving(world.b.host().parse().unwrap());
    assert_eq!(
        asked_for(&world, &session, arguments.clone()).await,
        [""; 0]
    );
    drop(serving);
    assert_eq!(
        asked_for(&world, &session, arguments).await,
        ["unsafe-send, new-host"]
    );
}

#[tokio::test]
async fn a_host_that_a_protected_environment_names_is_protected_unless_another_names_it_too() {
    let world = World::new();
    let base = variable("base", &world.b.url(""));
    world
        .scratch
        .manifest(&base)
        .request("direct", "GET", &world.b.url("/"), "");
    world.scratch.environment("dev", "");
    let bare_host = variable("host", world.b.host());
    world.scratch.request("via", "GET", "http://{{host}}/", "");
    for names in [&base, &bare_host] {
        world
            .scratch
            .environment("prod", &format!("protected = true\n{names}"));
        let (session, direct) = (
            world.session(),
            json!({"path": "direct", "environment": "dev"}),
        );
        assert_eq!(
            asked_for(&world, &session, direct).await,
            ["protected-send"]
        );
        assert_eq!(
            asked_for(&world, &session, json!({"path": "ping"})).await,
            [""; 0]
        );
    }

    let same = json!({"name": "dev", "variables": [{"name": "base", "value": world.b.url("")}]});
    let session = world.answering(Answer::Once).session();
    done(&session, "save_environment", same).await;
    session
        .gate()
        .trust()
        .accept(&session.gate().untrusted().unwrap())
        .unwrap();
    world.asked();
    let direct = json!({"path": "direct"});
    assert_eq!(
        asked_for(&world, &world.session(), direct.clone()).await,
        ["protected-send"]
    );

    std::fs::remove_dir_all(world.scratch.root().join("agent-marks")).unwrap();
    assert_eq!(asked_for(&world, &world.session(), direct).await, [""; 0]);
}
