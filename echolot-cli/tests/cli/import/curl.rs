//! An imported command sends what curl sends.

use std::process::Command;

use echolot_core::import::{Import, Options, Plan};
use echolot_core::send::{Engine, SendSpec};
use echolot_core::workspace::Workspace;
use echolot_testkit::{Reply, Seen, Server};

use super::import;
use crate::support::Sandbox;

/// `URL` stands for the server.
const COMMANDS: &[&str] = &[
    "curl URL/plain",
    "curl URL -d a=1 -d b=2",
    "curl -sSL -XPUT URL/a -H 'X-A: 1' -H 'X-A: 2' -H'X-Empty;' -H 'Accept: text/csv'",
    r#"curl 'URL/a?sig=x%2Fy%3D&tags\[\]=1' --header "X-Quote: \"a\" \$1 \\" -e https://from.test/ -r 0-99"#,
    r#"curl URL/a -d '{"id":7300000000000000123, "s": "a b"}'"#,
    "curl URL/a -d 'just some <text>, ü'",
    r#"curl URL/a --json '{"a":' --json '"{{name}} {{$env(HOME)}}"}'"#,
    r#"curl URL/a -H 'content-type: application/json' --data-raw $'{"s":"it\'s\\n \u0021 \xc3\xa9 é","password":"p\\"w\\\\1"}'"#,
    "curl URL/a --data-raw @no-file --data-urlencode 'q=a b&c=ü~*' --data-urlencode '=x y' --data-urlencode password=p@ss+1",
    "curl -G URL/a?x=1 -d y=2 --data-urlencode 'z=a/b c' -d access_token=abc123",
    "curl URL/a -u 'ann:p@ss:word' -b 'a=1; b=2' -b c=3",
    "curl URL/a -u sk_test_4eC39H: -X DELETE",
    "curl URL/a --oauth2-bearer tok-1234 -I",
    "curl URL/a -H 'Authorization: Bearer tok-4f9a1c77e2b0' -H 'X-Copy: <tok-4f9a1c77e2b0>' -H 'X-API-Key: k{{1}}'",
    "curl http://ann:p%40ss@HOST/a",
    "curl URL/a -d @lines.txt",
    "curl URL/a -d @lines.txt --data-binary @lines.txt --data-urlencode text@lines.txt",
    "curl URL/a --data-binary @lines.txt -H 'Content-Type: text/csv'",
    "curl URL/files/ -T lines.txt",
    r#"curl URL/a -F name=Ann -F 'note="a;b";type=text/x-note' -F file=@lines.txt -F 'other=@"lines.txt";type=text/csv' -F 'text=<lines.txt' --form-string 'at=@x' -F password=pw-1234"#,
    r#"curl URL/a -H 'Content-Type: multipart/form-data; boundary=B' --data-raw $'--B\r\nContent-Disposition: form-data; name="password"\r\n\r\npw-1234\r\n--B--\r\n'"#,
    "curl URL/a -d ''",
    r#"curl URL/a -H "X-A: ^" -d '{"sign": "is ^", "b": 1}'"#,
    "curl URL/a -X POST",
    "curl URL/moved",
    "curl -L URL/moved -d a=1",
    "# Two in a row\ncurl --url URL/a \\\n  --compressed \\\n  -o /dev/null URL/b 2>&1 | cat ;\ncurl URL/c -d x=1 --next URL/d",
    "export SHOP_KEY=key-1234\nID=7\ncurl \"URL/orders/${ID}\" -H \"Authorization: Bearer $SHOP_KEY\" --json @- <<EOF\n{\"id\": $ID}\nEOF",
    "echo 'a=1' | curl URL/a --data-binary @-",
    r#"printf 'lit' | curl --data-binary @- URL/a; printf '%s:%d%%\t' "it's" 1 b 2 | curl --data-binary @- URL/b"#,
    r"echo -ne 'a\tb' c | cat | curl URL/a --data-binary @- && echo -n curl | curl URL/b -F 'f=<-'",
    "cat lines.txt | curl URL/a -d @-\ncurl URL/b --data-binary @- < lines.txt",
    "cat <<'EOF' | curl URL/a --json @-\n{\"a\": \"$b\"}\nEOF\ncurl URL/b -d @- <<-END -H 'X-A: 1'\n\tc=1\n\tEND",
    "curl -H 'Content-Type:' -H 'Accept:' -d lit URL/a",
    "curl --path-as-is URL/a/../b --next URL/a/../b",
    "curl -L --post301 --post302 --post303 URL/moved -d a=1",
    "curl -L --no-location --sil --retry 2 URL/moved",
    "echo 'X-A: 1' | curl URL/a -H @-",
    "ROOT=URL\nBOOKS=$ROOT/books\ncurl \"$BOOKS/${SHELF:-top}\"",
];

/// What arrived, without the client's own name, its compressions and its multipart boundary.
fn comparable(seen: &Seen) -> String {
    let own =
        |name: &str| ["user-agent", "accept-encoding", "content-length", "expect"].contains(&name);
    let mut headers: Vec<_> = seen.headers.iter().filter(|(name, _)| !own(name)).collect();
    headers.sort_by_key(|(name, _)| name);
    let all = format!(
        "{} {}\n{headers:?}\n{:?}",
        seen.method,
        // With -G, some versions of curl write escapes in lower case.
        seen.target.replace("%2f", "%2F"),
        seen.text()
    );
    let boundary = seen
        .header("content-type")
        .and_then(|kind| kind.split_once("boundary="));
    boundary.map_or(all.clone(), |(_, boundary)| all.replace(boundary, "B"))
}

fn server() -> Server {
    Server::start(|seen| {
        if seen.path() == "/moved" {
            Reply::redirect(302, "/new")
        } else {
            Reply::new(200, "")
        }
    })
}

/// Imports `command` and sends it, with its credentials in a store in memory.
async fn sent(server: &Server, sandbox: &Sandbox, command: &str) -> Vec<String> {
    let before = server.seen().len();
    sandbox.write("command.txt", command);
    let (workspace, options) = (Workspace::open(sandbox.root()).unwrap(), Options::default());
    let import = Import::open(sandbox.root().join("command.txt"), &options).unwrap();
    let engine = Engine::builder(workspace.clone()).build().unwrap();
    let report = Plan::new(&workspace, vec![import], &options)
        .unwrap()
        .apply(&engine)
        .await
        .unwrap();
    for file in &report.files {
        let text = sandbox.read(file);
        assert!(
            [
                "p@ss", "p%40ss", "pw-1234", "tok-", "key-1234", "sk_test", "abc123"
            ]
            .iter()
            .all(|it| !text.contains(it)),
            "{text}"
        );
    }
    for path in report.requests {
        engine
            .send(SendSpec::saved(path))
            .await
            .unwrap_or_else(|error| panic!("{command}: {error}"));
    }
    server.seen()[before..].iter().map(comparable).collect()
}

#[tokio::test]
async fn an_imported_command_sends_what_curl_sends() {
    let probe = Command::new("bash")
        .args(["-c", "curl --json '' --version"])
        .output();
    assert!(
        probe.is_ok_and(|it| it.status.success()),
        "this test needs bash, and curl 7.82 or newer"
    );
    let (server, mut differences) = (server(), Vec::new());
    for command in COMMANDS {
        let (sandbox, before) = (Sandbox::new(), server.seen().len());
        let command = command
            .replace("URL", &server.url(""))
            .replace("HOST", server.host());
        sandbox.write("lines.txt", "a=1\r\nb c\n");
        let mut shell = Command::new("bash");
        shell
            .args(["-c", &command])
            .current_dir(sandbox.root())
            .env_clear()
            .env("LC_ALL", "C.UTF-8");
        shell
            .env("HOME", sandbox.home())
            .env("PATH", std::env::var_os("PATH").unwrap())
            .output()
            .unwrap();
        let theirs: Vec<_> = server.seen()[before..].iter().map(comparable).collect();
        let ours = sent(&server, &sandbox, &command).await;
        if ours != theirs || ours.is_empty() {
            differences.push(format!(
                "{command}\n--- curl\n{}\n--- echolot\n{}\n",
                theirs.join("\n"),
                ours.join("\n")
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[tokio::test]
async fn commands_for_windows_send_what_their_posix_twins_send() {
    let server = server();
    let posix = "curl 'URL/a?x=1&y=%2F' -H 'sec-ch-ua: \"A\";v=\"8\"' -b 'id=5' --data-raw $'{\"s\":\"5%ok & ^\",\\n\"n\":1}'";
    let twins = [
        "curl ^\"URL/a?x=1^&y=^%^2F^\" ^\r\n  -H ^\"sec-ch-ua: ^\\^\"A^\\^\";v=^\\^\"8^\\^\"^\" ^\r\n  -b ^\"id=5^\" ^\r\n  \
         --data-raw ^\"^{^\\^\"s^\\^\":^\\^\"5^%^ok ^& ^^^\\^\",^\r\n\r\n^\\^\"n^\\^\":1^}^\" &\r\n",
        "$ curl.exe 'URL/a?x=1&y=%2F' `\r\n -H 'sec-ch-ua: \"A\";v=\"8\"' \\ \r\n -b id=5 -d '{\"s\":\"5%ok & ^\",\r\n\"n\":1}'",
    ];
    let expected = sent(
        &server,
        &Sandbox::new(),
        &posix.replace("URL", &server.url("")),
    )
    .await;
    assert!(expected[0].contains("5%ok & ^"), "{expected:?}");
    for twin in twins {
        assert_eq!(
            sent(
                &server,
                &Sandbox::new(),
                &twin.replace("URL", &server.url(""))
            )
            .await,
            expected,
            "{twin}"
        );
    }
}

#[test]
fn two_data_options_make_one_form() {
    let (sandbox, server) = (Sandbox::new(), Server::echo());
    sandbox.manifest("[auth]\ntype = \"bearer\"\ntoken = \"the-workspace's\"");
    sandbox
        .run(&[
            "import",
            &format!("curl {} -d a=1 -d b=2", server.url("/a")),
            "--folder",
            "Pasted",
        ])
        .exits(0);
    sandbox.run(&["send", "pasted/post-a"]).exits(0);
    let seen = server.last();
    assert_eq!((&*seen.method, &*seen.text()), ("POST", "a=1&b=2"));
    assert_eq!(
        (seen.header("content-type"), seen.header("authorization")),
        (Some("application/x-www-form-urlencoded"), None)
    );
}

#[test]
fn commands_from_documentation() {
    insta::assert_snapshot!(import(
        &["documentation.txt"],
        &["wJalr", "AIzaSy", "dig-1234"]
    ));
}

#[test]
fn what_cannot_be_read_is_named() {
    let sandbox = Sandbox::new();
    for (text, problem) in [
        (
            "curl a.test\ncurl 'b.test",
            "line 2: a quote is never closed",
        ),
        ("curl -X POST\n a.test", "line 1: the command has no URL"),
        (
            "curl a.test --frobnicate",
            "the option `frobnicate` is unknown",
        ),
        ("curl a.test -H", "--header lacks its value"),
        ("curl a.test -H “A: b”", "typographic quotes"),
        ("curl a.test -d $'\\xff'", "bytes that are no text"),
        (
            "curl a.test\n  -H 'A: b'",
            "line 2: this option belongs to no command",
        ),
        (
            "curl http://a.test -H Accept: text/csv",
            "neither an option nor a URL",
        ),
        ("curl a.test –H 'A: b'", "typographic dash"),
        (
            "jq . a.json | curl a.test -d @-",
            "reads its standard input",
        ),
        ("curl a.test -d a=1 -F b=2", "only one of"),
        ("curl a.test -m soon", "take a number"),
        ("", "it is empty"),
        ("<!doctype html>", "a web page"),
        ("{\"requests\": [], \"order\": []}", "nothing to import"),
        ("type: collection.insomnia.rest/6.0", "formats 4 and 5"),
    ] {
        let output = sandbox.run_with_input(&["import", "-"], text).exits(1);
        assert!(output.stderr.contains(problem), "{text}: {output:?}");
    }
    assert!(!sandbox.exists("requests/_folder.toml"));
}

#[test]
fn every_option_of_the_installed_curl_is_mapped_or_noted() {
    let help = Command::new("curl")
        .args(["--help", "all"])
        .output()
        .unwrap();
    let sandbox = Sandbox::new();
    let (workspace, options) = (Workspace::open(sandbox.root()).unwrap(), Options::default());
    let outcome = |more: &str| {
        let import = Import::parse(
            "paste",
            &format!("curl a.test/b/[1] -u ann:pw {more}"),
            &options,
        )
        .ok()?;
        let plan = Plan::new(&workspace, vec![import], &options).unwrap();
        let files: Vec<_> = plan
            .changes()
            .files()
            .iter()
            .map(|it| it.after.clone())
            .collect();
        Some((files, plan.report().notes.clone()))
    };
    // These ask for what is done anyway, or only change what another option does.
    let idle = ["--basic", "--compressed", "--get", "--globoff", "--http2"];
    let help = String::from_utf8(help.stdout).unwrap();
    let (plain, mut read) = (outcome(""), 0);
    for line in help.lines() {
        let mut words = line
            .split_whitespace()
            .skip_while(|it| !it.starts_with("--"));
        let Some(name) = words.next().filter(|it| !idle.contains(it)) else {
            continue;
        };
        let takes_value = words.next().is_some_and(|it| it.starts_with(['<', '[']));
        let with_it = outcome(&format!("{name} {}", if takes_value { "7" } else { "" }));
        assert!(with_it != plain, "{name} changed nothing, and got no note");
        read += usize::from(with_it.is_some());
    }
    assert!(read > 200, "{read}");
}
