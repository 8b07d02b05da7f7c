//! Credentials that are known by their shape, under any name or none.

use std::ops::Range;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use memchr::memmem;

use super::marks::{Trigrams, end_of_run, in_run};
use super::values::{contains, is_placeholder, is_random, is_uuid, run_end, run_start};

const MAX_AUTHORITY: usize = 512;

/// What an issuer's keys begin with, the fewest characters that follow, and the mask's name.
#[rustfmt::skip]
const PREFIXES: &[(&str, usize, &str)] = &[
    ("ghp_", 30, "github_token"), ("gho_", 30, "github_token"), ("ghu_", 30, "github_token"),
    ("ghs_", 30, "github_token"), ("ghr_", 30, "github_token"), ("github_pat_", 30, "github_token"),
    ("glpat-", 20, "gitlab_token"), ("glptt-", 20, "gitlab_token"), ("glrt-", 20, "gitlab_token"),
    ("gldt-", 20, "gitlab_token"), ("glcbt-", 20, "gitlab_token"), ("gloas-", 20, "gitlab_token"),
    ("GR1348941", 20, "gitlab_token"), ("ATATT", 40, "atlassian_token"), ("ATCTT", 40, "atlassian_token"),
    ("ATBB", 24, "bitbucket_token"),
    ("sk_", 20, "secret_key"), ("rk_live_", 16, "secret_key"), ("rk_test_", 16, "secret_key"),
    ("sk-", 20, "secret_key"), ("sk.ey", 40, "secret_key"), ("whsec_", 20, "webhook_secret"),
    ("xoxb-", 20, "slack_token"), ("xoxp-", 20, "slack_token"), ("xoxa-", 20, "slack_token"),
    ("xoxr-", 20, "slack_token"), ("xoxs-", 20, "slack_token"), ("xoxc-", 20, "slack_token"),
    ("xoxe", 20, "slack_token"), ("xapp-", 20, "slack_token"),
    ("AKIA", 16, "aws_access_key"), ("ASIA", 16, "aws_access_key"), ("LTAI", 16, "alibaba_key"),
    ("IQoJb3JpZ2lu", 60, "aws_session_token"), ("FwoGZXIvYXdz", 60, "aws_session_token"),
    ("AIza", 30, "google_api_key"), ("ya29.", 20, "google_token"), ("GOCSPX-", 20, "google_secret"),
    ("SG.", 60, "sendgrid_key"), ("xkeysib-", 40, "brevo_key"), ("xsmtpsib-", 40, "brevo_key"),
    ("shpat_", 30, "shopify_token"), ("shpss_", 30, "shopify_token"), ("shpca_", 30, "shopify_token"),
    ("shppa_", 30, "shopify_token"), ("sq0atp-", 20, "square_token"), ("sq0csp-", 30, "square_token"),
    ("EAAA", 56, "square_token"), ("npm_", 30, "npm_token"), ("pypi-Ag", 40, "pypi_token"),
    ("rubygems_", 40, "rubygems_key"), ("dckr_pat_", 20, "docker_token"), ("AKCp", 60, "artifactory_key"),
    ("dop_v1_", 40, "digitalocean_token"), ("doo_v1_", 40, "digitalocean_token"),
    ("dor_v1_", 40, "digitalocean_token"), ("hvs.", 20, "vault_token"), ("hvb.", 20, "vault_token"),
    ("hf_", 30, "huggingface_token"), ("gsk_", 40, "groq_key"), ("xai-", 40, "xai_key"),
    ("pplx-", 40, "perplexity_key"), ("r8_", 30, "replicate_token"), ("nvapi-", 40, "nvidia_key"),
    ("pcsk_", 40, "pinecone_key"), ("lsv2_", 30, "langsmith_key"), ("dapi", 32, "databricks_token"),
    ("lin_api_", 30, "linear_key"), ("ntn_", 40, "notion_token"), ("secret_", 40, "secret"),
    ("PMAK-", 40, "postman_key"), ("figd_", 30, "figma_token"), ("pat-na1-", 30, "hubspot_token"),
    ("pat-eu1-", 30, "hubspot_token"), ("NRAK-", 20, "new_relic_key"), ("NRII-", 20, "new_relic_key"),
    ("glsa_", 30, "grafana_token"), ("glc_", 30, "grafana_token"), ("eyJrIjoi", 40, "grafana_token"),
    ("sntrys_", 40, "sentry_token"), ("sntryu_", 40, "sentry_token"), ("dt0c01.", 60, "dynatrace_token"),
    ("dp.pt.", 30, "doppler_token"), ("dp.st.", 30, "doppler_token"), ("pul-", 40, "pulumi_token"),
    ("pscale_", 30, "planetscale_token"), ("sbp_", 30, "supabase_token"), ("sb_secret_", 20, "supabase_key"),
    ("nfp_", 30, "netlify_token"), ("fo1_", 30, "fly_token"), ("HRKU-", 30, "heroku_token"),
    ("tskey-", 20, "tailscale_key"), ("CCIPAT_", 30, "circleci_token"), ("bkua_", 30, "buildkite_token"),
    ("CFPAT-", 30, "contentful_token"), ("sqp_", 40, "sonar_token"), ("squ_", 40, "sonar_token"),
    ("ops_ey", 60, "1password_token"), ("phx_", 30, "posthog_key"), ("shippo_", 30, "shippo_token"),
    ("access-sandbox-", 30, "plaid_token"), ("access-production-", 30, "plaid_token"),
    ("key-", 32, "mailgun_key"), ("pat", 79, "airtable_token"), ("ATTA", 64, "trello_token"),
    ("SWMTKN-", 40, "swarm_token"), ("da2-", 26, "appsync_key"),
    ("AGE-SECRET-KEY-", 50, "private_key"), ("xprv", 100, "private_key"),
];

/// Addresses in which what follows is all that a caller needs.
const WEBHOOKS: &[(&str, &str)] = &[
    ("hooks.slack.com", ""),
    ("discord.com", "api/webhooks/"),
    ("discordapp.com", "api/webhooks/"),
    ("webhook.office.com", ""),
    ("hooks.zapier.com", ""),
    ("maker.ifttt.com", ""),
    ("hc-ping.com", ""),
    ("api.vercel.com", "v1/integrations/deploy/"),
    ("infura.io", ""),
    ("g.alchemy.com", ""),
    ("quiknode.pro", ""),
    ("rpc.ankr.com", ""),
];

/// What the shapes begin with.
static HEADS: Trigrams = {
    let mut heads = Trigrams::EMPTY;
    heads.add(*b"eyJ");
    heads.add(*b"ewo");
    heads.add(*b"LS0");
    let mut index = 0;
    while index < PREFIXES.len() {
        if let [first, second, third, ..] = *PREFIXES[index].0.as_bytes() {
            heads.add([first, second, third]);
        }
        index += 1;
    }
    heads
};

/// A credential, and the name of its kind.
pub(super) type Shape = (Range<usize>, &'static str);

/// Whether a shape may begin as `text` does.
#[inline(always)]
pub(super) fn may_begin(text: &[u8]) -> bool {
    text.first_chunk().is_some_and(|head| HEADS.has(*head))
}

/// The key or token that begins at `start`.
pub(super) fn at(text: &[u8], start: usize) -> Option<Shape> {
    let rest = &text[start..];
    let known = PREFIXES
        .iter()
        .find(|(prefix, ..)| rest.starts_with(prefix.as_bytes()));
    let Some(&(prefix, fewest, name)) = known else {
        return jwt(text, start).or_else(|| encoded_private_key(text, start));
    };
    let body = start + prefix.len();
    let mut end = end_of_run(text, body);
    if name == "aws_session_token" {
        end = run_end(text, body, in_base64);
    }
    // Dots join the parts of a key, and end sentences.
    while text.get(end) == Some(&b'.') && end_of_run(text, end + 1) > end + 6 {
        end = end_of_run(text, end + 1);
    }
    if name == "atlassian_token" && text.get(end) == Some(&b'=') {
        end = end_of_run(text, end + 1);
    }
    let tail = &text[body..end];
    let is_key = match name {
        "aws_access_key" => {
            tail.len() == fewest
                && tail
                    .iter()
                    .all(|b| b.is_ascii_uppercase() || b.is_ascii_digit())
        }
        "mailgun_key" => tail.len() == fewest && tail.iter().all(u8::is_ascii_hexdigit),
        "airtable_token" => tail.len() == fewest && tail[14] == b'.',
        // Any Base64 may hold these letters after a `/` or `+`.
        "square_token" | "artifactory_key"
            if text[..start].last().is_some_and(|&b| in_base64(b)) =>
        {
            false
        }
        _ => tail.len() >= fewest && is_random(tail),
    };
    (is_key && !is_placeholder(tail)).then_some((start..end, name))
}

pub(super) fn in_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// A signed or encrypted token. Other JSON in Base64, such as a cursor, names no algorithm.
fn jwt(text: &[u8], start: usize) -> Option<Shape> {
    let header = start..end_of_run(text, start);
    let mut end = header.end;
    if text.get(end) != Some(&b'.') {
        return None;
    }
    let whole_groups = &text[start..start + header.len() / 4 * 4];
    let decoded = BASE64_URL_SAFE_NO_PAD.decode(whole_groups).ok()?;
    while text.get(end) == Some(&b'.') {
        // An encrypted token may have an empty part.
        let part = end + 1 + usize::from(text.get(end + 1) == Some(&b'.'));
        match end_of_run(text, part) {
            part_end if part_end > part => end = part_end,
            _ => break,
        }
    }
    let is_header = ["\"alg\"", "\"typ\"", "\"kid\""]
        .iter()
        .any(|key| contains(&decoded, key));
    (is_header && end > header.end).then_some((start..end, "jwt"))
}

/// A PEM private key in Base64 once more, as a kubeconfig has it.
fn encoded_private_key(text: &[u8], start: usize) -> Option<Shape> {
    let head = text[start..]
        .first_chunk::<36>()
        .filter(|head| head.starts_with(b"LS0tLS1CRUdJTi"))?;
    let head = BASE64_URL_SAFE_NO_PAD.decode(head).ok()?;
    contains(&head, "PRIV").then(|| (start..run_end(text, start, in_base64), "private_key"))
}

/// The private key whose `-----BEGIN` stands at `start`, with the lines around it.
pub(super) fn private_key(text: &[u8], start: usize) -> Option<Shape> {
    let label = start + "-----BEGIN".len();
    let in_label = |byte: u8| byte.is_ascii_alphanumeric() || b" +".contains(&byte);
    let label = label..run_end(text, label, in_label);
    let is_private = |word: &&str| contains(&text[label.clone()], word);
    if !["PRIVATE", "SECRET", "Static key"].iter().any(is_private) {
        return None;
    }
    let body = run_end(text, label.end, |byte| byte == b'-');
    let dashes = memmem::find(&text[body..], b"-----").map_or(text.len(), |at| body + at);
    let quote = memchr::memchr2(b'"', b'<', &text[body..dashes]).map(|at| body + at);
    let end = match quote {
        None if text[dashes..].starts_with(b"-----END") => {
            let label_end = run_end(text, dashes + 5, in_label);
            run_end(text, label_end, |byte| byte == b'-').min(label_end + 5)
        }
        // The key was cut short.
        _ => {
            let end = run_end(text, body, |b| in_base64(b) || b"\\\r\n".contains(&b));
            run_start(text, end, end - body, |byte| b"\\\r\n".contains(&byte))
        }
    };
    let mut lines = text[body..end.min(dashes)].split(|&byte| !in_base64(byte));
    lines.any(is_random).then_some((start..end, "private_key"))
}

/// The credential in the URL whose `://` stands at `colon`: the password of `user:password@`, a
/// key in the user's place, or the end of a webhook's path.
pub(super) fn in_address(text: &[u8], colon: usize) -> Option<Shape> {
    let slashes = run_end(text, colon + 1, |byte| byte == b'/' || byte == b'\\');
    let text = &text[..text.len().min(slashes + MAX_AUTHORITY)];
    let ends =
        |byte: u8| byte <= b' ' || matches!(byte, b'/' | b'?' | b'"' | b'<' | b'>' | b'\\' | b'`');
    let end = run_end(text, slashes, |byte| !ends(byte));
    // A password may hold a slash that nobody escaped. What follows its colon is then no port.
    let port = run_start(text, end, 5, |byte| byte.is_ascii_digit());
    let authority = &text[slashes..end];
    let goes_on = text.get(end) == Some(&b'/')
        && !text[..port].ends_with(b":")
        && authority.contains(&b':')
        && !authority.iter().any(|byte| b"@[{$".contains(byte));
    let rest = || {
        run_end(text, end, |byte| {
            byte == b'/' || byte != b'@' && !ends(byte)
        })
    };
    let end = match goes_on.then(rest) {
        Some(at) if text.get(at) == Some(&b'@') => at + 1,
        _ => end,
    };
    let Some(at) = memchr::memrchr(b'@', &text[slashes..end]).map(|at| slashes + at) else {
        return webhook(text, slashes, end);
    };
    let user = slashes..run_end(&text[..at], slashes, |byte| byte != b':');
    let password = at.min(user.end + 1)..at;
    let is_dummy = matches!(
        &text[password.clone()],
        b"" | b"x" | b"X" | b"x-oauth-basic" | b"api_token"
    );
    if is_dummy {
        return is_random(&text[user.clone()]).then_some((user, "token"));
    }
    // `host:8080,ann@example.com` in a row of CSV is no login.
    let is_port = text[user.clone()].contains(&b',')
        || matches!(
            text.get(run_end(text, password.start, |b| b.is_ascii_digit())),
            Some(b',')
        );
    (!is_port && !is_placeholder(&text[password.clone()])).then_some((password, "password"))
}

fn webhook(text: &[u8], host: usize, path: usize) -> Option<Shape> {
    let name = &text[host..path];
    let is_known = |(domain, start): &(&str, &str)| {
        let path = text[path..].iter().filter(|&&byte| byte != b'\\').skip(1);
        name.last_chunk::<6>() == domain.as_bytes().last_chunk()
            && name.ends_with(domain.as_bytes())
            && path.take(start.len()).eq(start.as_bytes())
    };
    // The key of a live stream ends its address too.
    let is_stream = text[..host].ends_with(b"rtmp://") || text[..host].ends_with(b"rtmps://");
    if !is_stream && !WEBHOOKS.iter().any(is_known) {
        return None;
    }
    let end = run_end(text, path, |byte| in_run(byte) || b"/\\@".contains(&byte));
    let end = run_start(text, end, end - path, |byte| !in_run(byte));
    // Its ids are of no use without the last part, which may follow a short one: `…/token/github`.
    let mut parts = text[path..end].rsplit(|&byte| !in_run(byte));
    let last = parts.clone().find(|part| is_random(part));
    let secret = parts
        .find(|part| is_random(part) && !is_uuid(part))
        .or(last)?;
    let start = path + memmem::rfind(&text[path..end], secret)?;
    (!is_placeholder(secret)).then_some((start..end, "webhook_secret"))
}

/// The password of `user:password@tcp(host)`, whose `@` stands at `at`.
pub(super) fn in_data_source(text: &[u8], at: usize) -> Option<Shape> {
    let login = run_start(text, at, 128, |byte| {
        byte > b' ' && !b"\"'=".contains(&byte)
    });
    let start = login + memchr::memchr(b':', &text[login..at])? + 1;
    (!is_placeholder(&text[start..at])).then_some((start..at, "password"))
}

/// The password of the `user/password@host` at `start`.
pub(super) fn in_oracle_login(text: &[u8], start: usize) -> Option<Shape> {
    let slash = run_end(text, start, in_run);
    let end = run_end(text, slash, |byte| byte > b' ' && !b"@\"\\".contains(&byte));
    let is_login = slash > start && text.get(slash) == Some(&b'/');
    (is_login && !is_placeholder(&text[slash + 1..end])).then_some((slash + 1..end, "password"))
}

/// A Telegram bot's token, whose second half begins at `start`.
pub(super) fn bot_token(text: &[u8], start: usize) -> Option<Shape> {
    let colon = start.checked_sub(1)?;
    let (id, end) = (
        run_start(text, colon, 12, |b| b.is_ascii_digit()),
        end_of_run(text, start),
    );
    let fits =
        colon - id >= 6 && text[start..].starts_with(b"AA") && (33..=36).contains(&(end - start));
    fits.then_some((id..end, "telegram_token"))
}
