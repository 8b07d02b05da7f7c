//! What Postman and Bruno call the types and keys of `[auth]`, for imports and exports.

/// Their type, ours, and the fields as `ours=theirs`, or as one word where both have the same name.
pub(crate) type Table = [(&'static str, &'static str, &'static str)];

pub(crate) const POSTMAN: &Table = &[
    ("noauth", "none", ""),
    ("basic", "basic", "username password"),
    ("digest", "digest", "username password"),
    ("bearer", "bearer", "token"),
    ("apikey", "api-key", "name=key value in"),
    (
        "oauth2",
        "oauth2",
        "token-url=accessTokenUrl authorization-url=authUrl refresh-url=refreshTokenUrl client-id=clientId \
         client-secret=clientSecret username password scope redirect-uri=redirect_uri",
    ),
    (
        "awsv4",
        "aws-signature",
        "access-key-id=accessKey secret-access-key=secretKey session-token=sessionToken region service",
    ),
    (
        "jwt",
        "jwt",
        "algorithm secret payload header query-name=queryParamKey",
    ),
    (
        "oauth1",
        "oauth1",
        "signature-method=signatureMethod consumer-key=consumerKey consumer-secret=consumerSecret token token-secret=tokenSecret \
         private-key=privateKey realm callback verifier nonce timestamp",
    ),
    (
        "hawk",
        "hawk",
        "id=authId key=authKey algorithm ext=extraData app delegation nonce timestamp",
    ),
    ("ntlm", "ntlm", "username password domain workstation"),
    (
        "edgegrid",
        "edgegrid",
        "client-token=clientToken client-secret=clientSecret access-token=accessToken",
    ),
];

pub(crate) const BRUNO: &Table = &[
    ("", "none", ""),
    ("none", "none", ""),
    ("inherit", "inherit", ""),
    ("basic", "basic", "username password"),
    ("digest", "digest", "username password"),
    ("bearer", "bearer", "token"),
    ("apikey", "api-key", "name=key value"),
    (
        "oauth1",
        "oauth1",
        "consumer-key=consumerKey consumer-secret=consumerSecret token=accessToken token-secret=accessTokenSecret \
         signature-method=signatureMethod private-key=privateKey realm callback=callbackUrl verifier version nonce \
         timestamp in=placement",
    ),
    (
        "oauth2",
        "oauth2",
        "token-url=accessTokenUrl authorization-url=authorizationUrl refresh-url=refreshTokenUrl client-id=clientId \
         client-secret=clientSecret username password scope redirect-uri=callbackUrl",
    ),
    (
        "awsv4",
        "aws-signature",
        "access-key-id=accessKeyId secret-access-key=secretAccessKey session-token=sessionToken region service",
    ),
    ("ntlm", "ntlm", "username password domain"),
];
