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
