//! The commands and flags that do what a library's message asks for.

use echolot_core::hint::Hint;
use echolot_core::secret::variable_for;

pub fn wording(hint: Hint<'_>) -> Option<String> {
    let command = |words: &str, argument: &str| format!("`echolot {words} {argument}`");
    Some(match hint {
        Hint::ChooseWorkspace => "--workspace".into(),
        Hint::MakeWorkspace => "`echolot init`".into(),
        Hint::ChooseEnvironment(name) => format!("--env {name}"),
        Hint::SetSecret(name) => command("secret set", name),
        Hint::SetSecretIn(name, slug) => command(&format!("secret set -e {slug}"), name),
        Hint::SetVariable(assignment) => command("env set ENVIRONMENT", assignment),
        Hint::Restore(item) => command("item restore", item),
        Hint::Send(request) => command("send", request),
        Hint::Import(file) => command("import", &shlex::try_quote(file).ok()?),
        Hint::Export(format) => command("export DIRECTORY --format", format),
        Hint::Run {
            paths,
            except,
            secrets,
            environment,
            data,
        } => {
            let flags = [("-e", environment), ("--data", data)].into_iter();
            let flags = flags.filter_map(|(flag, value)| Some([flag, value?]));
            let flags = flags.chain(except.iter().map(|it| ["--exclude", it]));
            let selected = paths.iter().flat_map(|path| match paths.len() {
                1 => vec![&**path],
                _ => vec!["--folder", path],
            });
            let words = ["run"].into_iter().chain(selected).chain(flags.flatten());
            let run = shlex::try_join(words).ok()?;
            let exports = secrets.iter().map(|name| {
                format!(
                    "the process variable {} gives {name}, ",
                    variable_for(name, None)
                )
            });
            let exports = String::from_iter(exports);
            format!(
                "`echolot {run}`, which exits 1 if a check fails. In CI, {exports}`--var NAME=VALUE` beats a variable, and `--reporter junit -o FILE` writes a report"
            )
        }
        Hint::AdoptEnvironment(slug) => {
            format!("`echolot env use {slug}`, or for everyone `echolot env default {slug}`")
        }
        Hint::RunFlow(flow) => command("flow run", flow),
        Hint::RunFlowWith(flow, inputs) => {
            let inputs = inputs.iter().map(|name| format!(" --input {name}=VALUE"));
            let run = command("flow run", &format!("{flow}{}", String::from_iter(inputs)));
            format!("{run}, which exits 1 if it fails; `--reporter junit -o FILE` writes a report")
        }
        Hint::PermitFlow(flow) => command("flow permit", flow),
        Hint::StartMock(mock) => command("mock", mock),
        Hint::ListFakeValues => "`echolot fake list`".into(),
        Hint::GiveProtoFile => "--proto, or as `proto` in a saved request".into(),
        Hint::UseSocketIo => "--socketio".into(),
        Hint::TrustCertificate => "--cacert".into(),
        Hint::GiveCertificate => "--cert".into(),
        Hint::CallGrpc => "`echolot grpc call`".into(),
        Hint::UseMqtt => "`echolot mqtt`".into(),
        Hint::OpenSocket => "`echolot send ws://…`".into(),
        Hint::LintSpec => "`echolot spec lint`".into(),
        Hint::MakeRequests => command("spec requests", "SPEC"),
        Hint::ApplyProposal(id) => format!("/apply in chat, or {}", command("proposal apply", id)),
        Hint::UseRealTimers => "`echolot run --real-timers`".into(),
        Hint::AllowFile => "`echolot policy allow file PATH` or `--file-root DIR`".into(),
        Hint::AllowVariable(name) => {
            format!(
                "{} or `--allow-env {name}`",
                command("policy allow env", name)
            )
        }
        Hint::Confirm => "`echolot policy trust`".into(),
        Hint::ConfirmAtQuestion => "`/trust` or `echolot policy trust`".into(),
        Hint::ConfirmHostAtQuestion(host) => {
            format!("`/hosts add {host}` or `echolot policy trust`")
        }
        Hint::TrustRules => "`echolot policy trust` or `--trust-workspace-policy`".into(),
        Hint::TrustServer(server) => command("mcp trust", server),
        Hint::SignInToServer(server) => command("mcp sign-in", server),
        Hint::AddHost(host) => command("policy hosts add", host),
        Hint::AllowHost(host) => format!(
            "`--allow-host {host}` or {}",
            command("policy hosts add", host)
        ),
        Hint::ChoosePreset(preset) => format!("`--policy {preset}`"),
        Hint::GiveRules => "`--policy-file`".into(),
        Hint::Approve => "`echolot chat`".into(),
        Hint::AddAccount => "`echolot provider add`, or give --provider".into(),
        Hint::ChooseModel => "--model".into(),
        Hint::GiveKey => "--ask-key or --key-env".into(),
        Hint::NameKeyVariable => "--key-env".into(),
        Hint::GiveHeader => "--ask-header".into(),
        Hint::NameHeaderVariable(name) => format!("--provider-header-env {name}=VARIABLE"),
        Hint::RemoveHeader(name) => format!("--provider-header {name}:"),
        Hint::GiveCommand => "`-- PROGRAM …` at the end of `echolot provider set` or `add`".into(),
        Hint::AllowCliAgents => command("settings set", "allow-cli-agents true"),
        Hint::SetWindow => "--window".into(),
        Hint::SetStallTimeout => "--stall-timeout".into(),
        _ => return None,
    })
}
