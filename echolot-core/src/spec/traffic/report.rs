//! What became of each exchange.

use std::collections::BTreeMap;
use std::fmt;

/// How many lines of each group are displayed.
const SHOWN: usize = 15;

/// What became of one request's exchange.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    /// Its operation is new in the spec.
    New,
    /// Its operation gained a response, a schema or fields.
    Extended,
    /// Its response became an example.
    Saved,
    /// The spec has its operation and status already.
    Known,
    /// It could not be used; the line says why.
    LeftOut,
}

/// What writing traffic into specs puts into the draft. It displays in groups, of 15 lines at most
/// unless it is formatted with `{:#}`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Report {
    groups: BTreeMap<Verdict, Vec<String>>,
    pub(super) notes: Vec<String>,
}

impl Report {
    pub(super) fn add(&mut self, verdict: Verdict, line: String) {
        self.groups.entry(verdict).or_default().push(line);
    }

    pub(super) fn leave_out(&mut self, label: &str, reason: &str) {
        self.add(Verdict::LeftOut, format!("{label}: {reason}"));
    }

    /// A line for each exchange with this verdict. Samples of one operation and status share one.
    pub fn lines(&self, verdict: Verdict) -> &[String] {
        self.groups.get(&verdict).map_or(&[], Vec::as_slice)
    }

    /// Whether any exchange could be used.
    pub fn used_any(&self) -> bool {
        self.groups
            .keys()
            .any(|verdict| *verdict != Verdict::LeftOut)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut out, most) = (Vec::new(), if f.alternate() { usize::MAX } else { SHOWN });
        let more = |count: usize| (count > most).then(|| format!("  and {} more", count - most));
        for (verdict, lines) in &self.groups {
            let title = match verdict {
                Verdict::New => "New",
                Verdict::Extended => "Extended",
                Verdict::Saved => "Saved as examples",
                Verdict::Known => "Already documented",
                Verdict::LeftOut => "Left out",
            };
            out.push(format!("{title} ({}):", lines.len()));
            out.extend(lines.iter().take(most).map(|line| format!("  {line}")));
            out.extend(more(lines.len()));
        }
        out.extend(
            self.groups
                .is_empty()
                .then(|| "There are no requests here.".to_owned()),
        );
        out.extend(self.notes.iter().take(most).cloned());
        out.extend(more(self.notes.len()));
        f.write_str(&out.join("\n"))
    }
}
