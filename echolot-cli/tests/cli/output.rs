//! Output through pipes, to a full disk, and when a signal arrives.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::{Reply, Sandbox, Server, check};

/// `a` fails its check, `b` is never answered, and `c` waits for its turn.
fn stuck() -> (Server, Sandbox) {
    let api = Server::start(|seen| match seen.path() {
        "/b" => Reply::json(200, "{}").after(Duration::from_secs(3600)),
        _ => Reply::json(200, "{}"),
    });
    let sandbox = Sandbox::new();
    sandbox
        .request(
            "a",
            "GET",
            &api.url("/a"),
            &check("status", "equals", "500"),
        )
        .request("b", "GET", &api.url("/b"), "")
        .request("c", "GET", &api.url("/c"), "");
    (api, sandbox)
}

/// Starts a run, and reads its first line while the second request is still unanswered.
fn start(mut command: Command, api: &Server) -> Child {
    let mut run = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut first = String::new();
    let stdout = run.stdout.as_mut().unwrap();
    BufReader::new(stdout).read_line(&mut first).unwrap();
    assert!(first.starts_with("✗ GET a"), "{first}");
    while api.seen().len() < 2 {
        assert_eq!(run.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(5));
    }
    run
}

fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    let status = Command::new("sh").args(["-c", &kill]).status();
    assert!(status.unwrap().success());
}

/// `command`, started by `env` with one of its flags for signals.
fn with_signals(flag: &str, command: &Command) -> Command {
    let mut outer = Command::new("env");
    let variables = command
        .get_envs()
        .filter_map(|(name, value)| Some((name, value?)));
    outer
        .arg(flag)
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap())
        .env_clear()
        .envs(variables);
    outer
}

#[test]
fn an_interrupted_run_keeps_what_it_has() {
    for (name, code) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        let (api, sandbox) = stuck();
        let command = sandbox.command(&["run", "--reporter", "console,junit", "-o", "r.xml"]);
        let run = start(with_signals("--default-signal", &command), &api);
        signal(&run, name);
        let output = run.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        let (rest, report) = (
            String::from_utf8(output.stdout).unwrap(),
            sandbox.read("r.xml"),
        );
        assert!(rest.contains("0 passed, 2 failed, 1 not run"), "{rest}");
        for part in [
            "<failure",
            "the server may have got this",
            "The run was interrupted.",
        ] {
            assert!(report.contains(part), "{report}");
        }
    }
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let (api, sandbox) = stuck();
    let command = with_signals("--ignore-signal=HUP", &sandbox.command(&["run"]));
    let mut run = start(command, &api);
    signal(&run, "HUP");
    signal(&run, "TERM");
    assert_eq!(run.wait().unwrap().code(), Some(143));
}

#[test]
fn a_failed_write_is_an_error_and_a_closed_pipe_is_none() {
    let (api, sandbox) = (Server::echo(), Sandbox::new());
    sandbox
        .request("a", "GET", &api.url("/"), "")
        .environment("dev", "")
        .write(
            "flows/f.flow.toml",
            "blocks = [{id = 'start', kind = 'start'}]",
        );
    for arguments in [
        &["--help"][..],
        &["--version"],
        &["list"],
        &["list", "--json"],
        &["env", "list"],
        &["validate"],
        &["send", "a"],
        &["curl", "a"],
        &["run"],
        &["run", "--reporter", "json"],
        &["history"],
        &["flow", "list"],
        &["settings", "get"],
        &["tool", "list_requests", "{}"],
        &["fake", "{{$uuid}}"],
        &["completions", "bash"],
    ] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let output = sandbox.command(arguments).stdout(full).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments:?}: {said}");
        assert!(
            said.contains("cannot write the output"),
            "{arguments:?}: {said}"
        );

        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(arguments).stdout(writer).output().unwrap();
        assert_eq!(output.status.code(), Some(0), "{arguments:?}: {output:?}");
    }
    let reports = [
        "run",
        "--reporter",
        "junit,json",
        "-o",
        "/dev/full",
        "-o",
        "r.json",
    ];
    assert!(sandbox.run(&reports).exits(1).stderr.contains("/dev/full"));
    assert!(sandbox.read("r.json").contains("\"passed\": true"));
}
