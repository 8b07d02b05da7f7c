//! AWS Signature Version 4.

use std::collections::BTreeMap;

use percent_encoding::{percent_decode_str, percent_encode};
use sha2::{Digest, Sha256};

use super::fields::Fields;
use crate::send::SendError;
use crate::send::render::Filler;
use crate::send::wire::{Outgoing, is_routine_header};
use crate::template::{COMPONENT, sign};

/// The services that sign as S3 does.
const S3_SERVICES: [&str; 4] = ["s3", "s3-object-lambda", "s3-outposts", "s3express"];
/// The others that refuse a request without its content hash: OpenSearch Serverless and Glacier.
const HASH_SERVICES: [&str; 2] = ["aoss", "glacier"];

pub(crate) struct AwsKeys {
    id: String,
    secret: String,
    session: String,
    region: String,
    service: String,
}

impl AwsKeys {
    pub(super) fn new(fields: Fields<'_>, filler: &mut Filler<'_>) -> Result<Self, SendError> {
        Ok(Self {
            id: fields.text("access-key-id", "", filler)?,
            secret: fields.credential("secret-access-key", filler)?,
            session: fields.credential("session-token", filler)?,
            region: fields.text("region", "us-east-1", filler)?,
            service: fields.text("service", "execute-api", filler)?,
        })
    }

    /// Adds the date and the signature. A date or content hash of the request's own is kept.
    pub fn sign(&self, outgoing: &mut Outgoing) -> Result<(), SendError> {
        let Outgoing {
            method,
            url,
            headers,
            payload,
        } = outgoing;
        let is_s3 = S3_SERVICES.contains(&&*self.service);
        let sends_hash = is_s3 || HASH_SERVICES.contains(&&*self.service);
        let content = match headers.get("x-amz-content-sha256") {
            Some(own) => own.to_owned(),
            None if is_s3 && payload.has_file() => "UNSIGNED-PAYLOAD".to_owned(),
            None => payload.sha256()?,
        };
        let now = jiff::Timestamp::now()
            .strftime("%Y%m%dT%H%M%SZ")
            .to_string();
        let time = headers.get("x-amz-date").map_or(now, str::to_owned);
        let added = [
            ("X-Amz-Date", &*time),
            ("X-Amz-Security-Token", &self.session),
            (
                "X-Amz-Content-Sha256",
                if sends_hash { &content } else { "" },
            ),
        ];
        for (name, value) in added {
            if !value.is_empty() && !headers.contains(name) {
                headers.push(name, value);
            }
        }

        let mut signed: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (name, value) in headers
            .iter()
            .filter(|(name, value)| !is_routine_header(name, value))
        {
            let value = value.split_whitespace().collect::<Vec<_>>().join(" ");
            signed
                .entry(name.to_ascii_lowercase())
                .or_default()
                .push(value);
        }
        signed
            .entry("host".into())
            .or_insert_with(|| vec![url.authority().to_owned()]);
        let lines: String = signed
            .iter()
            .map(|(name, values)| format!("{name}:{}\n", values.join(",")))
            .collect();
        let names = signed.into_keys().collect::<Vec<_>>().join(";");

        // S3 wants each path segment encoded once, and every other service twice.
        let segment = |text: &str| {
            if is_s3 {
                normalized(text)
            } else {
                percent_encode(text.as_bytes(), COMPONENT).to_string()
            }
        };
        let mut path = url
            .path()
            .split('/')
            .map(segment)
            .collect::<Vec<_>>()
            .join("/");
        // Only in S3 does an empty segment count.
        while !is_s3 && path.contains("//") {
            path = path.replace("//", "/");
        }
        if is_s3 {
            // Stores differ in whether they normalize the path, so it travels as it is signed.
            url.set_path(&path);
        }
        // The server reads `+` in a query as a space, and signs that.
        let query = url.query().unwrap_or_default().replace('+', "%20");
        let parameters = query.split('&').filter(|pair| !pair.is_empty());
        let mut query: Vec<_> = parameters
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
            .map(|(name, value)| (normalized(name), normalized(value)))
            .collect();
        query.sort();
        let query = query
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect::<Vec<_>>()
            .join("&");

        let request = hex::encode(Sha256::digest(format!(
            "{method}\n{path}\n{query}\n{lines}\n{names}\n{content}"
        )));
        let steps = [
            time.get(..8).unwrap_or_default(),
            &self.region,
            &self.service,
            "aws4_request",
        ];
        let scope = steps.join("/");
        let text = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{request}");
        let mut signature = format!("AWS4{}", self.secret).into_bytes();
        for step in steps.into_iter().chain([&*text]) {
            signature = sign::<Sha256>(&signature, step.as_bytes()).map_err(SendError::Invalid)?;
        }
        let (id, signature) = (&self.id, hex::encode(signature));
        headers.push(
            super::AUTHORIZATION,
            format!("AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"),
        );
        Ok(())
    }
}

fn normalized(text: &str) -> String {
    percent_encode(&percent_decode_str(text).collect::<Vec<u8>>(), COMPONENT).to_string()
}
