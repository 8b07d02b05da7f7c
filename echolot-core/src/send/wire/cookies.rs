//! The cookies of a session, by RFC 6265.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::Timestamp;
use url::{Host, Url};

use crate::exchange::Headers;

/// For each environment. Beyond it, the oldest cookie goes.
const MAX_COOKIES: usize = 3000;
const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    pub path: String,
    /// In seconds since 1970. Absent: at the session's end.
    pub expires: Option<i64>,
    /// Whether the hosts below its domain go without it.
    pub host_only: bool,
    pub secure: bool,
    pub http_only: bool,
}

impl Cookie {
    /// Reads a `Set-Cookie` line from `url`. Like a browser, we drop one for another site.
    fn parse(line: &str, url: &Url, now: i64) -> Option<Self> {
        let mut pieces = line.split(';');
        let (name, value) = pieces.next()?.split_once('=')?;
        let mut cookie = Self {
            name: Some(name.trim()).filter(|it| !it.is_empty())?.to_owned(),
            value: value.trim().to_owned(),
            ..Self::default()
        };
        let mut max_age = None;
        for piece in pieces {
            let (key, value) = piece.split_once('=').unwrap_or((piece, ""));
            match (&*key.trim().to_ascii_lowercase(), value.trim()) {
                ("expires", date) => cookie.expires = seconds_of(date).or(cookie.expires),
                ("max-age", seconds) => max_age = seconds.parse::<i64>().ok().or(max_age),
                ("domain", domain) if !domain.is_empty() => {
                    cookie.domain = domain.trim_start_matches('.').to_ascii_lowercase();
                }
                ("path", path) => path.clone_into(&mut cookie.path),
                ("secure", _) => cookie.secure = true,
                ("httponly", _) => cookie.http_only = true,
                _ => {}
            }
        }
        cookie.expires = max_age.map(|it| now.saturating_add(it)).or(cookie.expires);
        if !cookie.path.starts_with('/') {
            let directory = url.path().rfind('/').unwrap_or_default().max(1);
            url.path().get(..directory)?.clone_into(&mut cookie.path);
        }
        if cookie.domain.is_empty() {
            (cookie.domain, cookie.host_only) = (url.host_str()?.to_owned(), true);
        } else {
            cookie.host_only = psl::suffix_str(&cookie.domain) == Some(&cookie.domain);
        }
        cookie.is_for_host_of(url).then_some(cookie)
    }

    fn is_for_host_of(&self, url: &Url) -> bool {
        let below = url.domain().and_then(|it| it.strip_suffix(&self.domain));
        url.host_str() == Some(&self.domain)
            || !self.host_only && below.is_some_and(|it| it.ends_with('.'))
    }

    fn goes_to(&self, url: &Url, now: i64) -> bool {
        let is_below =
            |rest: &str| rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/');
        self.is_for_host_of(url)
            && url.path().strip_prefix(&self.path).is_some_and(is_below)
            && (!self.secure || is_secure(url))
            && self.is_alive(now)
    }

    fn is_alive(&self, now: i64) -> bool {
        self.expires.is_none_or(|end| end > now)
    }

    fn replaces(&self, other: &Self) -> bool {
        (&self.name, &self.domain, &self.path) == (&other.name, &other.domain, &other.path)
    }
}

/// Browsers and curl count this machine as secure.
fn is_secure(url: &Url) -> bool {
    url.scheme() == "https"
        || match url.host() {
            Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
}

/// A date by section 5.1.1, which finds the parts in any order and passes over all else.
fn seconds_of(date: &str) -> Option<i64> {
    let number = |text: &str, digits: std::ops::RangeInclusive<usize>| {
        let count = text.bytes().take_while(u8::is_ascii_digit).count();
        (text[..count].parse::<i16>().ok()).filter(|_| digits.contains(&count))
    };
    let clock = |word: &str| {
        let mut parts = word.splitn(3, ':').map(|it| number(it, 1..=2));
        Some((parts.next()??, parts.next()??, parts.next()??))
    };
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    for word in date.split(|c: char| !c.is_alphanumeric() && c != ':') {
        let is_month = |name: &&str| {
            word.get(..3)
                .is_some_and(|it| it.eq_ignore_ascii_case(name))
        };
        if let (None, Some(found)) = (time, clock(word)) {
            time = Some(found);
        } else if let (None, Some(found)) = (day, number(word, 1..=2)) {
            day = Some(found);
        } else if let (None, Some(found)) = (month, MONTHS.iter().position(is_month)) {
            month = Some(found + 1);
        } else if year.is_none() {
            year = number(word, 2..=4);
        }
    }
    let year = match year? {
        year @ ..70 => year + 2000,
        year @ 70..100 => year + 1900,
        100..1601 => return None,
        // The last day of 9999, a common "never", lies beyond what a timestamp holds.
        year => year.min(9996),
    };
    let (hour, minute, second) = time?;
    let [month, day, hour, minute, second] =
        [month? as i16, day?, hour, minute, second].map(|it| it as i8);
    let moment = jiff::civil::DateTime::new(year, month, day, hour, minute, second, 0).ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(moment).ok()?.as_second())
}

/// One list for each environment, so that a sign-in to one never reaches another. Each is in the
/// order in which its cookies were first set.
#[derive(Clone, Default)]
pub(crate) struct Jar(HashMap<Option<String>, Vec<Cookie>>);

impl Jar {
    /// The cookies that go to `url`: those with longer paths first, and then the older ones.
    pub fn matching(&self, environment: &Option<String>, url: &Url) -> Vec<&Cookie> {
        let Some(all) = self.0.get(environment) else {
            return Vec::new();
        };
        let now = Timestamp::now().as_second();
        let mut cookies: Vec<_> = all.iter().filter(|it| it.goes_to(url, now)).collect();
        cookies.sort_by_key(|it| Reverse(it.path.len()));
        cookies
    }

    /// Drops all cookies of an environment.
    #[cfg(feature = "scripts")]
    pub fn clear(&mut self, environment: &Option<String>) {
        self.0.remove(environment);
    }

    /// Drops the cookies of this name that would go to `url`.
    #[cfg(feature = "scripts")]
    pub fn forget(&mut self, environment: &Option<String>, url: &Url, name: &str) {
        let now = Timestamp::now().as_second();
        if let Some(all) = self.0.get_mut(environment) {
            all.retain(|it| it.name != name || !it.goes_to(url, now));
        }
    }

    /// Takes the cookies that `after` has and `before` did not have like that.
    pub fn take_over(&mut self, before: &Self, after: &Self) {
        let now = Timestamp::now().as_second();
        for (environment, all) in &after.0 {
            let old = before.0.get(environment);
            for cookie in all
                .iter()
                .filter(|it| !old.is_some_and(|old| old.contains(it)))
            {
                self.put(environment, cookie.clone(), now);
            }
        }
    }

    /// Keeps the cookies that `url` set.
    pub fn keep(&mut self, environment: &Option<String>, url: &Url, headers: &Headers) {
        for line in headers.get_all("set-cookie") {
            let now = Timestamp::now().as_second();
            if let Some(cookie) = Cookie::parse(line, url, now) {
                self.put(environment, cookie, now);
            }
        }
    }

    fn put(&mut self, environment: &Option<String>, cookie: Cookie, now: i64) {
        let all = self.0.entry(environment.clone()).or_default();
        match all.iter_mut().find(|old| cookie.replaces(old)) {
            Some(old) => *old = cookie,
            None => all.push(cookie),
        }
        all.retain(|it| it.is_alive(now));
        if all.len() > MAX_COOKIES {
            all.remove(0);
        }
    }
}
