//! Timing commands and functions, and the rows of the table.

use std::fmt;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use echolot_testkit::Scratch;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// A line of the table.
pub struct Row {
    job: String,
    ours: String,
    peer: String,
    ratio: String,
    goal: String,
}

impl Row {
    pub const HEADER: &str = "| Job | echolot | Peer | Ratio | Goal |\n|---|---|---|---|---|";

    /// A figure with no peer.
    pub fn alone(job: impl Into<String>, ours: impl Into<String>, goal: impl Into<String>) -> Self {
        let (job, ours, goal) = (job.into(), ours.into(), goal.into());
        Self {
            job,
            ours,
            peer: String::new(),
            ratio: String::new(),
            goal,
        }
    }

    /// Two times for the same job. The ratio is the peer's time over ours.
    pub fn race(
        job: impl Into<String>,
        ours: Duration,
        peer: (&str, Duration),
        goal: &str,
    ) -> Self {
        Self::alone(job, shown(ours), goal).beside(
            format!("{}: {}", peer.0, shown(peer.1)),
            peer.1.div_duration_f64(ours),
        )
    }

    /// Adds the peer's figure, and how many times better ours is.
    pub fn beside(self, peer: String, ratio: f64) -> Self {
        Self {
            peer,
            ratio: format!("{ratio:.*}x", 1 + usize::from(ratio < 10.0)),
            ..self
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            job,
            ours,
            peer,
            ratio,
            goal,
        } = self;
        write!(f, "| {job} | {ours} | {peer} | {ratio} | {goal} |")
    }
}

/// A time with three digits.
pub fn shown(time: Duration) -> String {
    let seconds = time.as_secs_f64();
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds >= *size)
        .unwrap_or((1e-9, "ns"));
    let value = seconds / size;
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

/// The times of a small and a large job, and how many times longer the large one takes.
pub fn growth(small: Duration, large: Duration) -> String {
    let times = large.div_duration_f64(small);
    format!("{} and {}: {times:.1}x", shown(small), shown(large))
}

/// The binary that was built beside this one, in a scratch workspace with a home of its own.
pub fn echolot(scratch: &Scratch, arguments: &[&str]) -> Outcome<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("echolot"));
    command.args(arguments).current_dir(scratch.root());
    command
        .env("ECHOLOT_HOME", scratch.home())
        .env("ECHOLOT_KEYCHAIN", "0");
    command.env("OLLAMA_HOST", echolot_testkit::closed_address());
    Ok(command)
}

/// A peer, found on `PATH`.
pub fn peer(program: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// Runs a command to its end with its output discarded. It must succeed.
pub fn finish(command: &mut Command) -> Outcome<()> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{command:?} ended with {status}").into()),
        Err(error) => Err(format!("{command:?}: {error}; run benches/install-peers.sh").into()),
    }
}

/// The median time of each job. After one warm-up they take turns, `rounds` times.
pub fn medians<const N: usize>(
    rounds: usize,
    mut jobs: [&mut dyn FnMut() -> Outcome<()>; N],
) -> Outcome<[Duration; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..=rounds {
        for (job, times) in jobs.iter_mut().zip(&mut times) {
            let start = Instant::now();
            job()?;
            times.extend((round > 0).then(|| start.elapsed()));
        }
    }
    Ok(times.map(median))
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// The median wall times of two commands, whole process.
pub fn race(rounds: usize, mut ours: Command, mut theirs: Command) -> Outcome<[Duration; 2]> {
    medians(
        rounds,
        [&mut || finish(&mut ours), &mut || finish(&mut theirs)],
    )
}

/// A server process on loopback, ended when this is dropped.
pub struct Service {
    child: Child,
    pub port: u16,
}

impl Service {
    /// Starts the command that `command` makes for a free port, and waits until it listens.
    pub fn start(command: impl FnOnce(u16) -> Outcome<Command>) -> Outcome<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut command = command(port)?;
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let child = command
            .spawn()
            .map_err(|error| format!("{command:?}: {error}"))?;
        let service = Self { child, port };
        for _ in 0..1200 {
            if TcpStream::connect(("127.0.0.1", port)).is_ok() {
                return Ok(service);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Err(format!("{command:?} did not listen within a minute").into())
    }

    /// nginx, serving the files in `folder` as JSON.
    pub fn nginx(folder: &Path) -> Outcome<Self> {
        Self::start(|port| {
            let root = folder.display();
            let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
                .map(|kind| format!("{kind}_temp_path {root}/.nginx;"))
                .concat();
            let settings = format!(
                "daemon off; master_process off; pid {root}/.nginx.pid; events {{}} \
                 http {{ access_log off; sendfile on; keepalive_requests 1000000; {temporary} \
                 default_type application/json; server {{ listen 127.0.0.1:{port}; root {root}; }} }}"
            );
            let file = folder.join(".nginx.conf");
            std::fs::write(&file, settings)?;
            Ok(peer(
                "nginx",
                &["-e", "stderr", "-c", &file.to_string_lossy()],
            ))
        })
    }

    /// The most memory that it has had resident, as Linux reports it.
    pub fn peak_mib(&self) -> Outcome<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let peak = peak.ok_or("the status has no peak")?.trim_end_matches("kB");
        Ok(peak.trim().parse::<f64>()? / 1024.0)
    }

    pub fn url(&self, target: &str) -> String {
        format!("http://127.0.0.1:{}{target}", self.port)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
