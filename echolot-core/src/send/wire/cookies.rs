//! The cookies of a session.

use std::collections::HashMap;

use cookie_store::{CookieStore, RawCookie};
use url::Url;

use crate::exchange::Headers;

/// One store for each environment, so that a sign-in to one never reaches another.
#[derive(Clone, Default)]
pub(crate) struct Jar(HashMap<Option<String>, CookieStore>);

impl Jar {
    /// The value of the `Cookie` header for `url`.
    pub fn header(&self, environment: &Option<String>, url: &Url) -> Option<String> {
        let cookies = self.0.get(environment)?.get_request_values(url);
        let cookies: Vec<String> = cookies
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        (!cookies.is_empty()).then(|| cookies.join("; "))
    }

    /// The cookies that would go to `url`.
    #[cfg(feature = "scripts")]
    pub fn matching(
        &self,
        environment: &Option<String>,
        url: &Url,
    ) -> Vec<&cookie_store::Cookie<'static>> {
        self.0
            .get(environment)
            .map(|store| store.matches(url))
            .unwrap_or_default()
    }

    /// Drops all cookies of an environment.
    #[cfg(feature = "scripts")]
    pub fn clear(&mut self, environment: &Option<String>) {
        self.0.remove(environment);
    }

    /// Drops the cookies of this name that would go to `url`.
    #[cfg(feature = "scripts")]
    pub fn forget(&mut self, environment: &Option<String>, url: &Url, name: &str) {
        let Some(store) = self.0.get_mut(environment) else {
            return;
        };
        let named = store
            .matches(url)
            .into_iter()
            .filter(|it| it.name() == name);
        let places: Vec<_> = named
            .map(|it| (String::from(&it.domain), String::from(&it.path)))
            .collect();
        for (domain, path) in places {
            store.remove(&domain, &path, name);
        }
    }

    /// Takes the cookies that `after` has and `before` did not have like that.
    pub fn take_over(&mut self, before: &Self, after: &Self) {
        for (environment, store) in &after.0 {
            let old: Vec<_> = before
                .0
                .get(environment)
                .iter()
                .flat_map(|it| it.iter_any())
                .collect();
            let new = store.iter_any().filter(|it| !old.contains(it));
            let own = self.0.entry(environment.clone()).or_default();
            let all = own
                .iter_any()
                .chain(new)
                .cloned()
                .map(Ok::<_, std::convert::Infallible>);
            let Ok(merged) = CookieStore::from_cookies(all, false);
            *own = merged;
        }
    }

    /// Keeps the cookies that `url` set.
    pub fn keep(&mut self, environment: &Option<String>, url: &Url, headers: &Headers) {
        for cookie in headers.get_all("set-cookie").flat_map(RawCookie::parse) {
            let foreign = cookie
                .domain()
                .filter(|domain| Some(*domain) != url.host_str());
            if foreign.is_some_and(is_public_suffix) {
                continue;
            }
            // Like a browser, we drop a cookie for another site or one that has expired.
            let _ = self
                .0
                .entry(environment.clone())
                .or_default()
                .insert_raw(&cookie, url);
        }
    }
}

fn is_public_suffix(domain: &str) -> bool {
    let domain = domain.to_ascii_lowercase();
    psl::suffix_str(&domain) == Some(&domain)
}
