//! Files that other programs run or obey.

use crate::hint::Hint;
use crate::workspace::{ChangeSet, OWNED_NAMES, Role, Workspace, WorkspaceError};

/// Names, in lower case, that a tool loads without being told to. `*` is any text.
#[rustfmt::skip]
const OBEYED: &[&str] = &[
    // Instructions for coding agents.
    "agents.md", "agents.*.md", "agent.md", "claude.md", "claude.*.md", "gemini.md", "qwen.md",
    "skill.md", "conventions.md", "copilot-instructions.md", "*.instructions.md", "*.prompt.md",
    "*.mdc", "mcp.json", "opencode.json", "opencode.jsonc", "*.code-workspace",
    // Builds and tasks.
    "makefile", "makefile.*", "gnumakefile", "*.mk", "justfile", "taskfile.y*ml", "cmakelists.txt",
    "*.cmake", "meson.build", "configure", "configure.ac", "build", "*.bazel", "*.bzl", "sconstruct",
    "mise.toml", "*.nix", "devbox.json", "lefthook.y*ml",
    // JavaScript. A request's script may require any such file.
    "*.js", "*.cjs",
    "package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-*.yaml",
    "bunfig.toml", "deno.json*", "tsconfig*.json", "turbo.json", "nx.json", "gulpfile.*",
    "gruntfile.*", "*.config.*js", "*.config.*ts", "*.conf.js", "*.test.*js", "*.test.*ts",
    "*.test.*sx", "*.spec.*js", "*.spec.*ts", "*.spec.*sx",
    // Python.
    "conftest.py", "test_*.py", "*_test.py", "__init__.py", "__main__.py", "setup.py", "setup.cfg",
    "pyproject.toml", "requirements*.txt", "pipfile*", "uv.toml", "uv.lock", "poetry.lock",
    "tox.ini", "pytest.ini", "noxfile.py", "manage.py", "sitecustomize.py", "usercustomize.py",
    "*.pth", "pyvenv.cfg",
    // Other languages.
    "cargo.toml", "cargo.lock", "build.rs", "rust-toolchain*", "go.mod", "go.work", "*_test.go",
    "gemfile*", "rakefile", "*.gemspec", "*_spec.rb", "composer.json", "pom.xml", "*.gradle",
    "*.gradle.kts", "gradle*.properties", "gradlew", "mvnw", "build.sbt", "*.csproj",
    "directory.build.*", "nuget.config", "package.swift", "podfile", "fastfile", "mix.exs",
    // Containers, CI and deployment.
    "dockerfile", "dockerfile.*", "*.dockerfile", "containerfile", "docker-compose*.y*ml",
    "compose*.y*ml", "devcontainer.json", "vagrantfile", "procfile", "jenkinsfile", "action.y*ml",
    "azure-pipelines.y*ml", "bitbucket-pipelines.yml", "cloudbuild.y*ml", "buildspec.yml",
    "netlify.toml", "vercel.json", "serverless.y*ml", "*.tf", "*.tfvars", "codeowners",
];
/// Directories from which tools load whatever is there.
const OBEYED_DIRECTORIES: [&str; 4] = ["node_modules", "site-packages", "__pycache__", "__tests__"];
/// The endings of files that programs read as data. Any other file may be code.
#[rustfmt::skip]
const DATA: &[&str] = &[
    "json", "jsonl", "ndjson", "csv", "tsv", "txt", "md", "log", "xml", "yaml", "yml", "html", "har",
    "graphql", "graphqls", "proto", "pdf", "png", "jpg", "jpeg", "gif", "webp", "svg", "xlsx", "docx",
];

/// The files of `changes` that other programs run or obey: build files, test hooks, instructions
/// for coding agents, and whatever is executable already.
pub fn obeyed_files<'a>(workspace: &Workspace, changes: &'a ChangeSet) -> Vec<&'a str> {
    let written = changes.files().iter().filter(|file| file.after.is_some());
    let paths = written.map(|file| &*file.path);
    paths
        .filter(|path| is_obeyed(path) || is_code(path) && is_executable(workspace, path))
        .collect()
}

/// For a change that an agent's flow makes while the user runs it, where no gate asks.
pub(crate) fn refuse_obeyed(
    workspace: &Workspace,
    changes: &ChangeSet,
) -> Result<(), WorkspaceError> {
    match obeyed_files(workspace, changes).first() {
        None => Ok(()),
        Some(file) => Err(WorkspaceError::Forbidden {
            file: (*file).to_owned(),
            action: "write a file that other programs run or obey".to_owned(),
            fix: format!(
                "an agent wrote this flow; read it, and confirm it{}",
                Hint::Confirm
            ),
        }),
    }
}

/// Whether a program that runs in the workspace might load the file at `path` as code.
pub(crate) fn is_code(path: &str) -> bool {
    let ending = path.rsplit('.').next().unwrap_or_default();
    let is_data = DATA.iter().any(|data| ending.eq_ignore_ascii_case(data));
    is_obeyed(path) || !is_data && !is_the_formats(path)
}

fn is_obeyed(path: &str) -> bool {
    if is_the_formats(path) {
        return false;
    }
    // Many file systems ignore case, and some fold `ſ` and the like to plain letters too.
    let folded = path.to_uppercase().to_lowercase();
    let (directory, name) = folded.rsplit_once('/').unwrap_or(("", &folded));
    OBEYED.iter().any(|pattern| fits(pattern, name))
        || (directory.split('/')).any(|part| OBEYED_DIRECTORIES.contains(&part))
}

/// Whether the format gives the file its meaning, as it does for `environments/netlify.toml`.
fn is_the_formats(path: &str) -> bool {
    let is_owned = OWNED_NAMES.contains(&path.split('/').next().unwrap_or_default());
    Role::of(path) != Role::Other || is_owned && path.ends_with(".toml")
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    name.strip_prefix(start).is_some_and(|name| {
        let mut tails = (0..=name.len()).filter_map(|at| name.get(at..));
        tails.any(|tail| fits(rest, tail))
    })
}

#[cfg(unix)]
fn is_executable(workspace: &Workspace, path: &str) -> bool {
    use std::os::unix::fs::PermissionsExt;
    let metadata = workspace.root().join(path).metadata();
    metadata.is_ok_and(|it| it.permissions().mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Workspace, path: &str) -> bool {
    let ending = path.rsplit('.').next().unwrap_or_default();
    (["bat", "cmd", "com", "exe", "ps1"].iter()).any(|it| ending.eq_ignore_ascii_case(it))
}
