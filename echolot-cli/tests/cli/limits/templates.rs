//! Dynamic values and mock templates give what they promise, or say why not.

use crate::support::{Sandbox, Server};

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
