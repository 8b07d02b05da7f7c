//! Dynamic values and mock templates give what they promise, or say why not.

use crate::support::{Sandbox, Server, variable};

#[test]
fn a_mistaken_token_of_a_mock_is_named() {
    let sandbox = Sandbox::new();
    for (template, words) in [
        ("{{$randomEmial}}", "a mock has no such value"),
        ("{{request.param.id}}", "a request has params.NAME"),
        ("{{#repeat 2}}x", "close it with {{/repeat}}"),
        ("x{{/repeat}}", "no repeat is open"),
    ] {
        let output = sandbox.run(&["fake", template]);
        assert!(
            output.code != 0 && output.stderr.contains(words),
            "{output:?}"
        );
    }
    assert_eq!(
        sandbox.run(&["fake", "a {{name}}"]).exits(0).stdout,
        "a {{name}}\n"
    );
}

#[test]
fn a_mock_that_cannot_do_what_it_says_does_not_start() {
    use echolot_core::mock::{Mock, Site};
    let sandbox = Sandbox::new();
    for (keys, words) in [
        (
            "rules = [{ source = \"query\", value = \"1\" }]",
            "a `query` rule needs a `name`",
        ),
        ("ends = \"never\"\nevents = [{ data = \"a\" }]", "`ends` is"),
    ] {
        let head = "echolot = 1\n[[routes]]\npath = \"/\"\n[[routes.responses]]";
        sandbox.write("mocks/a.toml", format!("{head}\n{keys}\n"));
        let mock = Mock::read(sandbox.root().join("mocks/a.toml")).unwrap();
        let said = Site::new(&mock, None).unwrap_err().to_string();
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn escapes_and_days() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    let body = r"{{$unescape('\x41\xe9\0')}} {{$randomDate}}";
    sandbox
        .run(&["send", &server.url("/"), "-d", body])
        .exits(0);
    let sent = server.last().text();
    let day: jiff::civil::Date = sent.strip_prefix("Aé\0 ").unwrap().parse().unwrap();
    let age = jiff::Timestamp::now()
        .to_zoned_datetime(jiff::tz::TimeZone::UTC)
        .date()
        - day;
    assert!(
        (1..=366).contains(&age.get_days()) && sent.len() == 15,
        "{sent}"
    );
}

#[test]
fn a_request_value_is_what_that_request_sends() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    let basic = "[auth]\ntype = \"basic\"\nusername = \"{{id}}\"\npassword = \"hunter2-hunter2\"\n";
    let body = r#"["{{$requestURL('other')}}", "{{$requestHeader('other', 'authorization')}}", "{{$hex($requestHeader('other', 'Authorization'))}}", "{{$requestHeader('', 'Content-Type')}}", {{id}}]"#;
    sandbox
        .request(
            "other",
            "GET",
            "http://a.test/{{id}}",
            &(variable("id", "7") + basic),
        )
        .json_request("own", "POST", &server.url("/"), body, &variable("id", "1"));
    sandbox.run(&["send", "own"]).exits(0);
    let header = "Basic NzpodW50ZXIyLWh1bnRlcjI=";
    let hex: String = header.bytes().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(
        server.last().text(),
        format!(r#"["http://a.test/7", "{header}", "{hex}", "application/json", 1]"#)
    );
    for credential in [&header[6..], &hex] {
        assert!(sandbox.files_holding(credential).is_empty());
    }

    let circle = "[auth]\ntype = \"bearer\"\ntoken = \"{{$requestHeader('', 'Authorization')}}\"";
    sandbox.request("circle", "GET", &server.url("/"), circle);
    let said = sandbox.run(&["send", "circle"]).exits(1).stderr;
    assert!(
        said.contains("cannot use a header that an auth adds"),
        "{said}"
    );
}

#[test]
fn an_unset_process_variable_is_not_sent_as_nothing() {
    let (server, mut sandbox) = (Server::echo(), Sandbox::new());
    sandbox.env("REGION", "eu");
    let send = |body| sandbox.run(&["send", &server.url("/"), "-d", body]);
    assert!(
        send("{{$env('ZONE')}}")
            .exits(1)
            .stderr
            .contains("`ZONE` is not set")
    );
    assert!(server.seen().is_empty());
    send("{{$env('REGION', 'us')}} {{$env('ZONE', 'a')}}").exits(0);
    assert_eq!(server.last().text(), "eu a");
}
