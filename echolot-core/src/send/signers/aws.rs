//! AWS Signature Version 4.

use std::collections::BTreeMap;

use percent_encoding::{percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{SignError, SignRequest, Signer};
use crate::send::wire::is_routine_header;
use crate::template::{COMPONENT, sign};

/// The services that sign as S3 does.
const S3_SERVICES: [&str; 4] = ["s3", "s3-object-lambda", "s3-outposts", "s3express"];
/// The others that refuse a request without its content hash: OpenSearch Serverless and Glacier.
const HASH_SERVICES: [&str; 2] = ["aoss", "glacier"];

/// AWS Signature Version 4.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct AwsSignature {
    /// The name of the key.
    pub access_key_id: String,
    /// The key.
    pub secret_access_key: String,
    /// The token of temporary credentials; empty for none.
    pub session_token: String,
    /// `us-east-1` unless set.
    pub region: Option<String>,
    /// `execute-api` unless set.
    pub service: Option<String>,
}

impl Signer for AwsSignature {
    const TYPE: &str = "aws-signature";

    /// Adds the date and the signature. A date or content hash of the request's own is kept.
    fn sign(&self, request: &mut SignRequest<'_>) -> Result<(), SignError> {
        let region = self.region.as_deref().unwrap_or("us-east-1");
        let service = self.service.as_deref().unwrap_or("execute-api");
        let is_s3 = S3_SERVICES.contains(&service);
        let sends_hash = is_s3 || HASH_SERVICES.contains(&service);
        let content = match request.headers.get("x-amz-content-sha256") {
            Some(own) => own.to_owned(),
            None if is_s3 && request.has_file => "UNSIGNED-PAYLOAD".to_owned(),
            None => hex::encode(request.hash_body::<Sha256>("", "")?),
        };
        let (method, url, headers) = (request.method, &mut *request.url, &mut *request.headers);
        let now = jiff::Timestamp::now()
            .strftime("%Y%m%dT%H%M%SZ")
            .to_string();
        let time = headers.get("x-amz-date").map_or(now, str::to_owned);
        let added = [
            ("X-Amz-Date", &*time),
            ("X-Amz-Security-Token", &self.session_token),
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

        let canonical = hex::encode(Sha256::digest(format!(
            "{method}\n{path}\n{query}\n{lines}\n{names}\n{content}"
        )));
        let steps = [
            time.get(..8).unwrap_or_default(),
            region,
            service,
            "aws4_request",
        ];
        let scope = steps.join("/");
        let text = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{canonical}");
        let mut signature = format!("AWS4{}", self.secret_access_key).into_bytes();
        for step in steps.into_iter().chain([&*text]) {
            signature = sign::<Sha256>(&signature, step.as_bytes())
                .map_err(|problem| SignError::new(Self::TYPE, problem))?;
        }
        let (id, signature) = (&self.access_key_id, hex::encode(signature));
        request.set_header(
"Authorization",
            format!("AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"),
        );
        Ok(())
    }
}

fn normalized(text: &str) -> String {
    percent_encode(&percent_decode_str(text).collect::<Vec<u8>>(), COMPONENT).to_string()
}
