//! The user's own commands, in a workspace that an agent has changed.

use std::process::Command;

use echolot_core::send::Engine;
use echolot_core::workspace::Workspace;
use echolot_testkit::{Reply, Server, secret, variable};
use serde_json::{Value, json};

use crate::support::Sandbox;

const TOKEN: &str = "Zq7K9xmW4pLeRt2Vb8Nc5Hd3Js6Fg1Ya";
const BEARER: &str = "[auth]\ntype = 'bearer'\ntoken = '{{token}}'";

/// `me` takes `token` to `{{base}}`, which is `api`.
fn shop(api: &Server) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_TOKEN", TOKEN);
    sandbox.manifest(&(secret("token") + &variable("base", &api.url(""))));
    sandbox.request("me", "GET", "{{base}}/me", BEARER);
    sandbox
}

fn agent(sandbox: &Sandbox, tool: &str, arguments: Value) {
    let arguments = arguments.to_string();
    sandbox
        .run(&["tool", tool, &arguments, "--policy", "permissive"])
        .exits(0);
}

/// Writes a file as an agent's change that the user has approved.
fn approved(sandbox: &Sandbox, path: &str, text: &str) {
    let workspace = Workspace::open(sandbox.root()).unwrap();
    let mut draft = workspace.draft();
    draft.write_text(path, text).unwrap();
    let engine = Engine::builder(workspace).build().unwrap();
    engine.apply_marked(&draft.finish(path).unwrap()).unwrap();
}

fn point_base_at(sandbox: &Sandbox, server: &Server) {
    let variables = json!([{"name": "base", "value": server.url("")}]);
    agent(sandbox, "set_variables", json!({"variables": variables}));
}

#[track_caller]
fn assert_held_back(sandbox: &Sandbox, command: &[&str], server: &Server) {
    let output = sandbox.run(command).exits(1);
    let (said, host) = (output.stdout + &output.stderr, server.host());
    let advice = format!(
        "to {host}, which an agent chose; if that is right, confirm it with `echolot policy hosts add {host}`, or all that agents did with `echolot policy trust`"
    );
    assert!(said.contains(&advice), "{command:?}: {said}");
    assert_eq!(server.seen(), []);
}

#[test]
fn no_command_takes_a_secret_to_an_agents_host_until_the_user_confirms() {
    let (api, other) = (Server::echo(), Server::echo());
    let sandbox = shop(&api);
    let literal = "[[headers]]\nname = 'X-Api-Key'\nvalue = 'Hb4Xn8Qw2Lp6Vz0Ks3Dy'";
    sandbox.request("literal", "GET", "{{base}}/", literal);
    sandbox.mcp_url("{{base}}/mcp?key={{token}}", "");
    sandbox.write(
        "flows/f.flow.toml",
        "echolot = 1\nname = 'F'\nwires = [{ from = 'start.run', to = 'me.send' }]\n\
         blocks = [{ id = 'start', kind = 'start' }, { id = 'me', kind = 'request', settings = { request = 'me' } }]",
    );
    point_base_at(&sandbox, &other);
    // What the home knew plays no part.
    std::fs::remove_dir_all(sandbox.home()).unwrap();
    for command in [
        &["send", "me"][..],
        &["send", "literal"],
        &["run"],
        &["flow", "run", "f"],
        &["mcp", "call", "shelf", "--tool", "look"],
    ] {
        assert_held_back(&sandbox, command, &other);
    }
    sandbox.run(&["send", "{{base}}/public"]).exits(0);

    sandbox.run(&["policy", "trust"]).exits(0);
    assert!(!sandbox.exists("agent-marks"));
    sandbox.run(&["send", "me"]).exits(0);
    assert_eq!(
        other.last().header("authorization"),
        Some(&*format!("Bearer {TOKEN}"))
    );
}

#[test]
fn a_secret_that_an_agent_pointed_at_another_known_host_waits_too() {
    let (api, other) = (Server::echo(), Server::echo());
    let sandbox = shop(&api);
    sandbox.request("public", "GET", &other.url("/"), "");
    point_base_at(&sandbox, &other);
    assert_held_back(&sandbox, &["send", "me"], &other);
    sandbox
        .run(&["policy", "hosts", "add", other.host()])
        .exits(0);
    sandbox.run(&["send", "me"]).exits(0);
}

#[test]
fn a_mark_that_version_0_1_stored_in_the_home_still_counts() {
    let api = Server::echo();
    let sandbox = shop(&api);
    sandbox
        .run(&["policy", "hosts", "add", "unused.test"])
        .exits(0);
    let [file] = &sandbox.files_holding("unused.test")[..] else {
        panic!("not one file of trust");
    };
    let added_by_agent = json!([{"host": {"host": api.host(), "protected": false}}]);
    let data =
        json!({"rules": null, "hosts": [], "permitted": [], "brought": added_by_agent, "kept": []});
    std::fs::write(file, json!({"version": 1, "data": data}).to_string()).unwrap();
    assert_held_back(&sandbox, &["send", "me"], &api);
    sandbox.run(&["policy", "trust"]).exits(0);
    sandbox.run(&["send", "me"]).exits(0);
}

#[test]
fn a_host_that_an_agents_flow_computes_is_the_agents() {
    let (api, other) = (Server::echo(), Server::echo());
    for scope in ["run", "workspace"] {
        let sandbox = shop(&api);
        let code = format!("({{url: 'http:/' + '/{}'}})", other.host());
        let variables = json!([{"name": "base", "path": "url", "scope": scope}]);
        let blocks = json!([
            {"id": "url", "kind": "evaluate", "from": ["start"], "settings": {"code": code}},
            {"id": "set", "kind": "set-variable", "from": ["url"], "settings": {"variables": variables}},
            {"id": "me", "kind": "request", "from": ["set"], "settings": {"request": "me"}},
        ]);
        agent(
            &sandbox,
            "save_flow",
            json!({"name": "F", "blocks": blocks}),
        );
        assert_held_back(&sandbox, &["flow", "run", "f"], &other);
        if scope == "workspace" {
            assert_held_back(&sandbox, &["send", "me"], &other);
        }
    }
}

#[test]
fn a_host_that_an_agent_spelled_out_or_captured_is_the_agents() {
    let other = Server::echo();
    let next = json!({"next": other.url("")}).to_string();
    let api = Server::start(move |_| Reply::json(200, &next));
    let sandbox = shop(&api);
    sandbox.request("links", "GET", &api.url("/"), "");
    let captures =
        json!([{"variable": "base", "from": "json", "path": "$.next", "scope": "workspace"}]);
    agent(
        &sandbox,
        "update_request",
        json!({"path": "links", "captures": captures}),
    );
    assert_held_back(&sandbox, &["run"], &other);
    sandbox.run(&["send", "links"]).exits(0);
    assert_held_back(&sandbox, &["send", "me"], &other);

    let sandbox = shop(&api);
    let (_, port) = other.host().split_once(':').unwrap();
    let url = format!("http://127.0.0.1:{{{{$lowercase('{port}')}}}}/");
    agent(
        &sandbox,
        "update_request",
        json!({"path": "me", "url": url}),
    );
    assert_held_back(&sandbox, &["send", "me"], &other);
}

#[test]
fn a_host_in_an_agents_data_file_or_around_a_secret_is_the_agents() {
    let (api, other) = (Server::echo(), Server::echo());
    let sandbox = shop(&api);
    agent(
        &sandbox,
        "save_file",
        json!({"path": "ids.csv", "content": "id\n7\n"}),
    );
    assert!(!sandbox.exists("agent-marks"));
    let rows = format!("id,base\n7,{}\n", other.url(""));
    agent(
        &sandbox,
        "save_file",
        json!({"path": "rows.csv", "content": rows}),
    );
    assert_held_back(&sandbox, &["run", "-d", "rows.csv"], &other);
    sandbox.run(&["run"]).exits(0);

    let mut sandbox = shop(&api);
    let (_, port) = other.host().split_once(':').unwrap();
    sandbox.env("ECHOLOT_SECRET_LAST", "1");
    sandbox.write(
        "workspace.toml",
        sandbox.read("workspace.toml") + &secret("last"),
    );
    let url = format!("http://127.0.0.{{{{last}}}}:{port}/");
    agent(
        &sandbox,
        "update_request",
        json!({"path": "me", "url": url}),
    );
    assert!(
        sandbox
            .run(&["send", "me"])
            .exits(1)
            .stderr
            .contains("which an agent chose")
    );
    assert_eq!(other.seen(), []);
}

#[test]
fn staging_does_not_reach_production_because_an_agent_pointed_it_there() {
    let (api, live) = (Server::echo(), Server::echo());
    let sandbox = shop(&api);
    let base = variable("base", &live.url(""));
    sandbox.environment("live", &format!("protected = true\n{base}"));
    sandbox.request("ping", "GET", "{{base}}/", "");
    let variables = json!([{"name": "base", "value": live.url("")}]);
    let arguments = json!({"name": "staging", "variables": variables}).to_string();
    let output = sandbox.run(&[
        "tool",
        "save_environment",
        &arguments,
        "--policy",
        "permissive",
    ]);
    assert!((output.stdout + &output.stderr).contains("sensitive-write always asks"));
    approved(
        &sandbox,
        "environments/staging.toml",
        &format!("echolot = 1\n{base}"),
    );
    let listed = sandbox.run(&["policy", "trust"]).exits(0).stdout;
    assert!(
        listed.contains("This is not trusted") && !listed.contains("may go to"),
        "{listed}"
    );
    sandbox.run(&["send", "ping", "-e", "staging"]).exits(1);
    let refused = sandbox
        .run(&["send", "me", "-e", "staging"])
        .exits(1)
        .stderr;
    assert!(
        refused.contains("an agent pointed an unprotected environment"),
        "{refused}"
    );
    assert_eq!(live.seen(), []);
    sandbox.run(&["send", "me", "-e", "live"]).exits(0);
}

#[test]
fn the_workspaces_own_variable_does_not_reach_production_until_the_user_confirms() {
    let (api, live) = (Server::echo(), Server::echo());
    let sandbox = shop(&api);
    sandbox.environment(
        "live",
        &format!("protected = true\n{}", variable("base", &live.url(""))),
    );
    let manifest = sandbox.read("workspace.toml");
    approved(
        &sandbox,
        "workspace.toml",
        &manifest.replace(api.host(), live.host()),
    );
    assert_held_back(&sandbox, &["run"], &live);
    let listed = sandbox.run(&["policy", "trust"]).exits(0).stdout;
    assert!(
        listed.contains("protected host: an agent's change"),
        "{listed}"
    );
    sandbox.run(&["run"]).exits(0);
}

#[test]
fn moving_a_request_marks_nothing() {
    let sandbox = shop(&Server::echo());
    sandbox.request("next", "GET", "{{$responseJSONPath('me', '$.next')}}", "");
    sandbox.request(
        "own",
        "GET",
        "{{base}}/?t={{$responseJSONPath('me', '$.access_token')}}",
        "",
    );
    agent(
        &sandbox,
        "move_item",
        json!({"path": "me", "name": "Myself"}),
    );
    assert!(sandbox.read("requests/next.req.toml").contains("myself"));
    assert!(!sandbox.exists("agent-marks"));
}

#[test]
fn marks_from_two_branches_merge_in_git() {
    let (api, one, two) = (Server::echo(), Server::echo(), Server::echo());
    let sandbox = shop(&api);
    sandbox.request("you", "GET", "{{base}}/you", BEARER);
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", sandbox.home().join("none"))
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        let output = git
            .current_dir(sandbox.root())
            .args(arguments.split(' '))
            .output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    };
    git("init -b main");
    git("add -A");
    git("commit -m start");
    for (path, server) in [("me", &one), ("you", &two)] {
        git(&format!("checkout -b {path} main"));
        agent(
            &sandbox,
            "update_request",
            json!({"path": path, "url": server.url("/")}),
        );
        git("add -A");
        git("commit -m change");
    }
    git("merge --no-edit me");
    assert_held_back(&sandbox, &["send", "me"], &one);
    assert_held_back(&sandbox, &["send", "you"], &two);
}
