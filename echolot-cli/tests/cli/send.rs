//! `echolot send`: what is written is sent, and what came back is seen.

use std::time::Duration;

use crate::support::{Reply, Sandbox, Server, check, closed_address, secret, variable};

#[test]
fn large_numbers_keep_their_digits_both_ways() {
    let a = Server::start(|_| Reply::json(200, r#"{"a":9007199254740993,"b":2.50}"#));
    let sandbox = Sandbox::new();
    let captures =
        "[[captures]]\nvariable = \"b\"\nfrom = \"json\"\npath = \"$.b\"\nscope = \"workspace\"\n";
    let more = check("json $.a", "equals", "9007199254740992") + captures;
    sandbox.json_request(
        "one",
        "POST",
        &a.url("/"),
        r#"{"id":7300000000000000123}"#,
        &more,
    );
    let output = sandbox.run(&["send", "one"]).exits(1);
    assert_eq!(a.last().text(), r#"{"id":7300000000000000123}"#);
    assert_eq!(a.last().header("content-type"), Some("application/json"));
    assert_eq!(output.stdout, r#"{"a":9007199254740993,"b":2.50}"#);
    assert!(
        output.stderr.contains("9007199254740993"),
        "{}",
        output.stderr
    );
    assert!(sandbox.read("workspace.toml").contains(r#"value = "2.50""#));
}

#[test]
fn a_url_is_encoded_only_where_it_must_be() {
    let a = Server::echo();
    Sandbox::new()
        .run(&["send", &a.url("/7?q=a b&sig=x%2Fy%3D#part")])
        .exits(0);
    assert_eq!(a.last().target, "/7?q=a%20b&sig=x%2Fy%3D");
}

#[test]
fn a_variable_in_a_json_string_is_escaped() {
    let a = Server::echo();
    let sandbox = Sandbox::new();
    let variables = variable("s", "ab\"c") + &variable("n", "10");
    sandbox.json_request(
        "one",
        "POST",
        &a.url("/"),
        r#"{"s":"{{s}}","n":{{n}}}"#,
        &variables,
    );
    sandbox.run(&["send", "One"]).exits(0);
    assert_eq!(a.last().text(), r#"{"s":"ab\"c","n":10}"#);
}

#[test]
fn repeated_headers_are_kept_in_order() {
    let a = Server::start(|_| {
        Reply::new(200, "")
            .header("set-cookie", "a=1")
            .header("set-cookie", "b=2")
    });
    let output = Sandbox::new()
        .run(&["send", &a.url("/"), "-H", "X-A: 1", "-H", "X-A: 2", "-i"])
        .exits(0);
    let values: Vec<_> = a
        .last()
        .headers
        .into_iter()
        .filter(|(name, _)| name == "x-a")
        .map(|(_, value)| value)
        .collect();
    assert_eq!(values, ["1", "2"]);
    assert!(
        output
            .stdout
            .starts_with("HTTP/1.1 200 OK\nset-cookie: a=1\nset-cookie: b=2\n"),
        "{}",
        output.stdout
    );
}

#[test]
fn a_redirect_carries_credentials_only_within_its_origin() {
    let b = Server::echo();
    let elsewhere = b.url("/there");
    let a = Server::start(move |seen| match seen.path() {
        "/old" => Reply::redirect(302, "/new"),
        _ => Reply::redirect(302, &elsewhere),
    });
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_KEY", "k-81723645");
    sandbox.manifest(&(secret("key") + "[auth]\ntype = \"bearer\"\ntoken = \"t-{{key}}\""));
    let headers = "headers = [{name = \"X-Api-Key\", value = \"{{key}}\"}, {name = \"X-Own\", value = \"{{$hex(key)}}\"}, {name = \"X-Plain\", value = \"1\"}]";
    sandbox.request("one", "GET", &a.url("/old"), headers);
    sandbox.run(&["send", "one"]).exits(0);
    assert_eq!(
        (a.last().path(), a.last().header("authorization")),
        ("/new", Some("Bearer t-k-81723645"))
    );
    let there = b.last();
    let got = ["authorization", "x-api-key", "x-own", "x-plain"].map(|name| there.header(name));
    assert_eq!(got, [None, None, None, Some("1")]);
}

#[test]
fn the_status_of_a_redirect_decides_method_and_body() {
    let a = Server::start(|seen| match seen.path()[1..].parse() {
        Ok(status) => Reply::redirect(status, "/end"),
        Err(_) => Reply::echo(seen),
    });
    let sandbox = Sandbox::new();
    for (status, method, then) in [
        (301, "POST", "GET"),
        (302, "PUT", "PUT"),
        (303, "PUT", "GET"),
        (307, "POST", "POST"),
    ] {
        sandbox
            .run(&[
                "send",
                &a.url(&format!("/{status}")),
                "-X",
                method,
                "-d",
                "a=1",
                "-d",
                "b=2",
            ])
            .exits(0);
        let end = a.last();
        let kept = (then != "GET").then_some("application/x-www-form-urlencoded");
        assert_eq!(
            (&*end.method, end.header("content-type")),
            (then, kept),
            "{status}"
        );
        assert_eq!(end.text(), kept.map_or("", |_| "a=1&b=2"));
    }
}

#[test]
fn endless_redirects_end() {
    let a = Server::start(|_| Reply::redirect(302, "/"));
    let output = Sandbox::new().run(&["send", &a.url("/")]).exits(1);
    assert!(output.stderr.contains("more than 10 redirects"));
    assert_eq!(a.seen().len(), 11);
}

#[test]
fn exit_codes_tell_errors_from_failed_checks() {
    let a = Server::start(|_| Reply::new(404, "gone"));
    let sandbox = Sandbox::new();
    sandbox.request(
        "expected",
        "GET",
        &a.url("/"),
        &check("status", "equals", "404"),
    );
    sandbox.request(
        "unexpected",
        "GET",
        &a.url("/"),
        &check("status", "equals", "200"),
    );
    assert_eq!(sandbox.run(&["send", &a.url("/")]).exits(22).stdout, "gone");
    sandbox
        .run(&["send", "requests/expected.req.toml"])
        .exits(0);
    sandbox.run(&["send", "unexpected"]).exits(1);
    assert!(
        sandbox
            .run(&["send", "expectd"])
            .exits(64)
            .stderr
            .contains("`expected`")
    );
    sandbox
        .run(&["send", "expected", "--env", "nowhere"])
        .exits(64);
    sandbox
        .run(&["send", "expected", "-X", "NO METHOD"])
        .exits(64);
    let refused = sandbox.run(&["send", &closed_address()]).exits(1);
    assert!(
        refused.stderr.contains("is the server running?"),
        "{}",
        refused.stderr
    );
}

#[test]
fn a_url_needs_no_workspace() {
    let a = Server::start(|_| Reply::new(200, "hello"));
    let (sandbox, elsewhere) = (Sandbox::new(), tempfile::tempdir().unwrap());
    let output = sandbox
        .command(&["send", &a.url("/")])
        .current_dir(elsewhere.path())
        .output()
        .unwrap();
    assert_eq!(
        (&output.stdout[..], &output.stderr[..]),
        (&b"hello"[..], &b""[..])
    );
}

#[test]
fn what_cannot_be_sent_is_refused_by_name() {
    let a = Server::echo();
    let sandbox = Sandbox::new();
    sandbox.request("unresolved", "GET", &a.url("/{{missing}}"), "");
    sandbox.request("ntlm", "GET", &a.url("/"), "[auth]\ntype = \"ntlm\"");
    sandbox.request(
        "injected",
        "GET",
        &a.url("/"),
        "headers = [{name = \"X\", value = \"a{{$crlf}}B: c\"}]",
    );
    sandbox.request("no-secret", "GET", &a.url("/{{pin}}"), &secret("pin"));
    sandbox.request("file", "GET", &a.url("/").replace("http", "ftp"), "");
    let names = [
        ("unresolved", "`missing`"),
        ("ntlm", "`ntlm`"),
        ("injected", "line break"),
        ("no-secret", "ECHOLOT_SECRET_PIN"),
        ("file", "`ftp:`"),
    ];
    for (request, named) in names {
        let output = sandbox.run(&["send", request]).exits(1);
        assert!(output.stderr.contains(named), "{}", output.stderr);
    }
    assert_eq!(a.seen(), []);
}

#[test]
fn a_slow_server_times_out() {
    let a = Server::start(|_| Reply::new(200, "").after(Duration::from_secs(600)));
    let output = Sandbox::new()
        .run(&["send", &a.url("/"), "--timeout", "0.05"])
        .exits(1);
    assert!(
        output.stderr.contains("no complete response within 0.05 s"),
        "{}",
        output.stderr
    );
}

#[test]
fn http2_is_spoken_on_request() {
    let a = Server::echo();
    Sandbox::new()
        .run(&["send", &a.url("/"), "--http2", "-d", "{}"])
        .exits(0);
    assert_eq!((&*a.last().version, &*a.last().text()), ("HTTP/2.0", "{}"));
}

#[test]
fn a_captured_value_is_stored_as_data() {
    let a = Server::start(|_| Reply::json(200, r#"{"id":"{{pin}}"}"#));
    let mut sandbox = Sandbox::new();
    sandbox
        .env("ECHOLOT_SECRET_PIN", "4711-0815")
        .manifest(&secret("pin"))
        .environment("dev", "# mine");
    sandbox.request(
        "make",
        "POST",
        &a.url("/"),
        "captures = [{variable = \"id\", from = \"json\", path = \"$.id\"}]",
    );
    sandbox.json_request("use", "PUT", &a.url("/"), r#"["{{id}}"]"#, "");
    assert!(
        sandbox
            .run(&["send", "make"])
            .exits(0)
            .stderr
            .contains("no environment is active")
    );
    sandbox.run(&["send", "make", "-e", "dev"]).exits(0);
    sandbox.run(&["send", "use", "-e", "dev"]).exits(0);
    assert_eq!(a.last().text(), r#"["{{pin}}"]"#);
    assert!(sandbox.read("environments/dev.toml").contains("# mine"));
}

#[test]
fn a_secret_capture_never_lands_in_a_file() {
    let a = Server::start(|_| Reply::json(200, r#"{"t":"tok-5512-9981"}"#));
    let sandbox = Sandbox::new();
    let capture = "captures = [{variable = \"t\", from = \"json\", path = \"$.t\", scope = \"workspace\", secret = true}]";
    sandbox.request("login", "POST", &a.url("/"), capture);
    let output = sandbox.run(&["send", "login", "--wire"]).exits(0);
    assert!(
        output.stderr.contains("ECHOLOT_SECRET_T"),
        "{}",
        output.stderr
    );
    assert_eq!(
        sandbox.files_holding("tok-5512-9981"),
        [] as [std::path::PathBuf; 0]
    );
}

#[cfg(unix)]
#[test]
fn the_curl_line_sends_the_same_request() {
    let a = Server::echo();
    let mut sandbox = Sandbox::new();
    sandbox
        .env("ECHOLOT_SECRET_PIN", "it's $HOME `x`")
        .manifest(&secret("pin"));
    let more = "headers = [{name = \"X-A\", value = \"1\"}]\n[auth]\ntype = \"basic\"\nusername = \"u\"\npassword = \"{{pin}}\"";
    sandbox.json_request(
        "one",
        "PUT",
        &a.url("/a?b[]=c d"),
        "{\"pin\":\n\"{{pin}}\"}",
        more,
    );
    assert!(
        !sandbox
            .run(&["curl", "one"])
            .exits(0)
            .stdout
            .contains("HOME")
    );
    sandbox.run(&["send", "one"]).exits(0);
    let line = sandbox.run(&["curl", "one", "--reveal"]).exits(0).stdout;
    let curl = std::process::Command::new("sh")
        .args(["-c", &line])
        .env("no_proxy", "*")
        .output()
        .unwrap();
    assert!(curl.status.success(), "{curl:?}");
    let [mut ours, mut theirs] = <[_; 2]>::try_from(a.seen()).unwrap();
    for seen in [&mut ours, &mut theirs] {
        seen.headers
            .retain(|(name, _)| name != "user-agent" && name != "accept-encoding");
        seen.headers.sort();
    }
    assert_eq!(ours, theirs);
}

#[test]
fn large_numbers_keep_their_digits_in_a_tool_call_and_its_summary() {
    let a = Server::start(|_| Reply::json(200, r#"{"a":9007199254740993,"b":2.50}"#));
    let (sandbox, body) = (Sandbox::new(), r#"{"id":7300000000000000123}"#);
    sandbox.request("known", "GET", &a.url("/"), "");
    let arguments = serde_json::json!({"url": a.url("/"), "method": "POST", "body": body});
    let arguments = arguments.to_string();
    let output = sandbox.run(&["tool", "send_request", &arguments, "--policy", "permissive"]);
    let summary = output.exits(0).stdout;
    assert_eq!(a.last().text(), body);
    assert!(
        summary.contains(r#""a":9007199254740993,"b":2.50"#),
        "{summary}"
    );
}

#[test]
fn import_send_and_run_say_nothing_about_models() {
    let (a, sandbox) = (Server::echo(), Sandbox::new());
    let command = format!("curl {}", a.url("/books"));
    for arguments in [["import", &command], ["send", "get-books"], ["run", "."]] {
        let output = sandbox.run(&arguments).exits(0);
        let said = (output.stdout + &output.stderr).to_lowercase();
        assert!(
            !said.contains("model") && !said.contains("provider"),
            "{said}"
        );
    }
    assert_eq!(a.seen().len(), 2);
}

#[test]
fn an_address_that_wants_a_fresh_response_sends_that_request_once() {
    let server = Server::start(|_| Reply::new(201, ""));
    let sandbox = Sandbox::new();
    sandbox.request("order", "POST", &server.url("/orders"), "");
    let url = server.url("/last?status={{$responseStatus('order', 'fresh')}}");
    sandbox.run(&["send", &url]).exits(0);
    let seen = server.seen();
    let paths: Vec<_> = seen.iter().map(|it| it.path()).collect();
    assert_eq!(paths, ["/orders", "/last"]);
}
