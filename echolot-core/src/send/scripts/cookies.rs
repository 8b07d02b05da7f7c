//! The session's cookies as scripts read and change them.

use serde_json::json;
use url::Url;

use super::host::{Answer, State};
use super::shape::vouched;
use crate::exchange::Headers;
use crate::lock;
use crate::network::address;
use crate::send::resolve::SendContext;

impl State {
    /// Those that would go to `address` or, without one, to where the response came from.
    pub fn cookies(&mut self, context: &SendContext, address: &str) -> Answer {
        let url = match address {
            "" => (self.exchange.as_ref()).and_then(|(_, response)| response.url.parse().ok()),
            address => Some(self.url(context, address)?),
        };
        let environment = context.resolved.environment_slug();
        let jar = lock(&context.engine.cookies);
        let cookies = url
            .map(|url| jar.matching(&environment, &url))
            .unwrap_or_default();
        let pairs = cookies.iter().map(|it| format!("{}={}", it.name, it.value));
        self.taint.body(pairs.collect::<Vec<_>>().join("; ").into());
        let cookies = cookies.iter().map(|it| {
            json!({
                "name": it.name, "value": it.value, "domain": it.domain, "path": it.path,
                "expires": it.expires.map(|seconds| seconds.saturating_mul(1000)),
                "secure": it.secure, "httpOnly": it.http_only, "hostOnly": it.host_only,
            })
        });
        Ok(Some(json!(cookies.collect::<Vec<_>>()).to_string()))
    }

    pub fn clear_cookies(&mut self, context: &SendContext) -> Answer {
        lock(&context.engine.cookies).clear(&context.resolved.environment_slug());
        Ok(None)
    }

    /// As if `address` had answered with this `Set-Cookie` line.
    pub fn set_cookie(&mut self, context: &SendContext, address: &str, line: &str) -> Answer {
        let (url, engine) = (self.url(context, address)?, &context.engine);
        // The gate could not tell which secret a later request carries in that cookie.
        if engine.view().is_some() && !self.taint.secrets().is_empty() {
            return Err("for an agent, a script that has read a secret cannot set a cookie; add a Cookie header to the request".into());
        }
        self.taint.learn_derived(line);
        let headers = Headers::from_iter([("set-cookie", line)]);
        let environment = context.resolved.environment_slug();
        lock(&engine.cookies).keep(&environment, &url, &headers);
        engine
            .redactor()
            .learn_from_response(headers.iter(), b"", |_| false);
        Ok(None)
    }

    pub fn unset_cookie(&mut self, context: &SendContext, address: &str, name: &str) -> Answer {
        let url = self.url(context, address)?;
        lock(&context.engine.cookies).forget(&context.resolved.environment_slug(), &url, name);
        Ok(None)
    }

    fn url(&mut self, context: &SendContext, address: &str) -> Result<Url, String> {
        let filled = self.fill(context, "variables", &vouched(address, &self.written))?;
        address::parse(&filled.unwrap_or_default()).map_err(|error| error.to_string())
    }
}
