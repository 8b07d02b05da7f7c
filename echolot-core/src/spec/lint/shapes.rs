//! The fields of each kind of object, by version.

use crate::spec::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Document,
    Info,
    Contact,
    License,
    Server,
    ServerVariable,
    Components,
    Paths,
    PathItem,
    Operation,
    ExternalDocs,
    Parameter,
    RequestBody,
    Media,
    Encoding,
    Responses,
    Response,
    Callback,
    Example,
    Link,
    Header,
    Tag,
    Schema,
    SecurityScheme,
    Flows,
    Flow,
    Requirement,
}

/// What a field holds.
#[derive(Clone, Copy)]
pub(super) enum Holds {
    Any,
    Text,
    Flag,
    Number,
    Texts,
    Values,
    One(Shape),
    List(Shape),
    Map(Shape),
}

/// The versions that have a field, as bits.
type Since = u8;
const V2: Since = 1;
const V30: Since = 2;
const V32: Since = 8;
/// 3.1 and later.
const V31: Since = 4 | V32;
const V3: Since = V30 | V31;
const OLD: Since = V2 | V30;
const ALL: Since = V2 | V3;

type Fields = &'static [(&'static str, Since, Holds)];

use Holds::{Any, Flag, List, Map, Number, One, Text, Texts, Values};
use Shape::*;

/// What limits a value, in a schema and in Swagger's parameters and headers.
#[rustfmt::skip]
const LIMITS: Fields = &[
    ("type", ALL, Any), ("format", ALL, Text), ("items", ALL, One(Schema)), ("enum", ALL, Values),
    ("default", ALL, Any), ("pattern", ALL, Text), ("multipleOf", ALL, Number), ("minimum", ALL, Number),
    ("maximum", ALL, Number), ("exclusiveMinimum", OLD, Flag), ("exclusiveMaximum", OLD, Flag),
    ("exclusiveMinimum", V31, Number), ("exclusiveMaximum", V31, Number), ("minLength", ALL, Number),
    ("maxLength", ALL, Number), ("minItems", ALL, Number), ("maxItems", ALL, Number),
    ("uniqueItems", ALL, Flag), ("collectionFormat", V2, Text),
];

#[rustfmt::skip]
const HEADER: Fields = &[
    ("description", ALL, Text), ("required", ALL, Flag), ("schema", ALL, One(Schema)), ("deprecated", V3, Flag),
    ("allowEmptyValue", ALL, Flag), ("style", V3, Text), ("explode", V3, Flag), ("allowReserved", V3, Flag),
    ("example", V3, Any), ("examples", V3, Map(Example)), ("content", V3, Map(Media)),
];

impl Shape {
    #[rustfmt::skip]
    fn own_fields(self) -> Fields {
        match self {
            Document => &[
                ("openapi", V3, Text), ("swagger", V2, Text), ("info", ALL, One(Info)), ("paths", ALL, One(Paths)),
                ("servers", V3, List(Server)), ("components", V3, One(Components)), ("security", ALL, List(Requirement)),
                ("tags", ALL, List(Tag)), ("externalDocs", ALL, One(ExternalDocs)), ("webhooks", V31, Map(PathItem)),
                ("jsonSchemaDialect", V31, Text), ("host", V2, Text), ("basePath", V2, Text), ("schemes", V2, Texts),
                ("consumes", V2, Texts), ("produces", V2, Texts), ("definitions", V2, Map(Schema)),
                ("parameters", V2, Map(Parameter)), ("responses", V2, Map(Response)),
                ("securityDefinitions", V2, Map(SecurityScheme)), ("$self", V32, Text),
            ],
            Info => &[
                ("title", ALL, Text), ("version", ALL, Text), ("description", ALL, Text), ("summary", V31, Text),
                ("termsOfService", ALL, Text), ("contact", ALL, One(Contact)), ("license", ALL, One(License)),
            ],
            Contact => &[("name", ALL, Text), ("url", ALL, Text), ("email", ALL, Text)],
            License => &[("name", ALL, Text), ("url", ALL, Text), ("identifier", V31, Text)],
            Server => &[("url", V3, Text), ("description", V3, Text), ("variables", V3, Map(ServerVariable)), ("name", V32, Text)],
            ServerVariable => &[("default", V3, Text), ("enum", V3, Texts), ("description", V3, Text)],
            Components => &[
                ("schemas", V3, Map(Schema)), ("responses", V3, Map(Response)), ("parameters", V3, Map(Parameter)),
                ("examples", V3, Map(Example)), ("requestBodies", V3, Map(RequestBody)), ("headers", V3, Map(Header)),
                ("securitySchemes", V3, Map(SecurityScheme)), ("links", V3, Map(Link)), ("callbacks", V3, Map(Callback)),
                ("pathItems", V31, Map(PathItem)), ("mediaTypes", V32, Map(Media)),
            ],
            PathItem => &[
                ("get", ALL, One(Operation)), ("put", ALL, One(Operation)), ("post", ALL, One(Operation)),
                ("delete", ALL, One(Operation)), ("options", ALL, One(Operation)), ("head", ALL, One(Operation)),
                ("patch", ALL, One(Operation)), ("trace", V3, One(Operation)), ("parameters", ALL, List(Parameter)),
                ("summary", V3, Text), ("description", V3, Text), ("servers", V3, List(Server)),
                ("query", V32, One(Operation)), ("additionalOperations", V32, Map(Operation)),
            ],
            Operation => &[
                ("summary", ALL, Text), ("description", ALL, Text), ("operationId", ALL, Text), ("tags", ALL, Texts),
                ("parameters", ALL, List(Parameter)), ("requestBody", V3, One(RequestBody)),
                ("responses", ALL, One(Responses)), ("externalDocs", ALL, One(ExternalDocs)), ("deprecated", ALL, Flag),
                ("security", ALL, List(Requirement)), ("callbacks", V3, Map(Callback)), ("servers", V3, List(Server)),
                ("consumes", V2, Texts), ("produces", V2, Texts), ("schemes", V2, Texts),
            ],
            ExternalDocs => &[("url", ALL, Text), ("description", ALL, Text)],
            Parameter => &[("name", ALL, Text), ("in", ALL, Text)],
            RequestBody => &[("content", V3, Map(Media)), ("description", V3, Text), ("required", V3, Flag)],
            Media => &[
                ("schema", V3, One(Schema)), ("example", V3, Any), ("examples", V3, Map(Example)), ("encoding", V3, Map(Encoding)),
                ("itemSchema", V32, One(Schema)), ("prefixEncoding", V32, List(Encoding)), ("itemEncoding", V32, One(Encoding)),
                ("description", V32, Text),
            ],
            Encoding => &[
                ("contentType", V3, Text), ("headers", V3, Map(Header)), ("style", V3, Text), ("explode", V3, Flag),
                ("allowReserved", V3, Flag), ("encoding", V32, Map(Encoding)), ("prefixEncoding", V32, List(Encoding)),
                ("itemEncoding", V32, One(Encoding)),
            ],
            Response => &[
                ("description", ALL, Text), ("content", V3, Map(Media)), ("headers", ALL, Map(Header)),
                ("links", V3, Map(Link)), ("schema", V2, One(Schema)), ("examples", V2, Any), ("summary", V32, Text),
            ],
            Example => &[
                ("value", V3, Any), ("summary", V3, Text), ("description", V3, Text), ("externalValue", V3, Text),
                ("dataValue", V32, Any), ("serializedValue", V32, Text),
            ],
            Link => &[
                ("operationRef", V3, Text), ("operationId", V3, Text), ("parameters", V3, Any), ("requestBody", V3, Any),
                ("description", V3, Text), ("server", V3, One(Server)),
            ],
            Tag => &[
                ("name", ALL, Text), ("description", ALL, Text), ("externalDocs", ALL, One(ExternalDocs)),
                ("summary", V32, Text), ("parent", V32, Text), ("kind", V32, Text),
            ],
            Schema => &[
                ("description", ALL, Text), ("example", ALL, Any), ("properties", ALL, Map(Schema)), ("required", ALL, Texts),
                ("title", ALL, Text), ("nullable", V30, Flag), ("allOf", ALL, List(Schema)), ("oneOf", V3, List(Schema)),
                ("anyOf", V3, List(Schema)), ("not", V3, One(Schema)), ("additionalProperties", ALL, One(Schema)),
                ("readOnly", ALL, Flag), ("writeOnly", V3, Flag), ("deprecated", V3, Flag), ("discriminator", ALL, Any),
                ("minProperties", ALL, Number), ("maxProperties", ALL, Number), ("xml", ALL, Any),
                ("externalDocs", ALL, One(ExternalDocs)), ("const", V31, Any), ("examples", V31, Values),
                ("prefixItems", V31, List(Schema)), ("patternProperties", V31, Map(Schema)), ("$defs", V31, Map(Schema)),
                ("dependentSchemas", V31, Map(Schema)), ("dependentRequired", V31, Any), ("if", V31, One(Schema)),
                ("then", V31, One(Schema)), ("else", V31, One(Schema)), ("contains", V31, One(Schema)),
                ("minContains", V31, Number), ("maxContains", V31, Number), ("propertyNames", V31, One(Schema)),
                ("unevaluatedItems", V31, One(Schema)), ("unevaluatedProperties", V31, One(Schema)),
                ("contentEncoding", V31, Text), ("contentMediaType", V31, Text), ("contentSchema", V31, One(Schema)),
                ("$schema", V31, Text), ("$id", V31, Text), ("$anchor", V31, Text), ("$comment", V31, Text),
                ("$dynamicRef", V31, Text), ("$dynamicAnchor", V31, Text), ("$vocabulary", V31, Any),
            ],
            SecurityScheme => &[
                ("type", ALL, Text), ("description", ALL, Text), ("name", ALL, Text), ("in", ALL, Text), ("scheme", V3, Text),
                ("bearerFormat", V3, Text), ("flows", V3, One(Flows)), ("openIdConnectUrl", V3, Text), ("flow", V2, Text),
                ("authorizationUrl", V2, Text), ("tokenUrl", V2, Text), ("scopes", V2, Any),
                ("oauth2MetadataUrl", V32, Text), ("deprecated", V32, Flag),
            ],
            Flows => &[
                ("implicit", V3, One(Flow)), ("password", V3, One(Flow)), ("clientCredentials", V3, One(Flow)),
                ("authorizationCode", V3, One(Flow)), ("deviceAuthorization", V32, One(Flow)),
            ],
            Flow => &[
                ("authorizationUrl", V3, Text), ("tokenUrl", V3, Text), ("refreshUrl", V3, Text), ("scopes", V3, Any),
                ("deviceAuthorizationUrl", V32, Text),
            ],
            Header | Paths | Responses | Callback | Requirement => &[],
        }
    }

    /// The fields that this version gives the object.
    pub fn fields(self, version: Version) -> impl Iterator<Item = (&'static str, Holds)> {
        let bit = match version {
            Version::Swagger2 => V2,
            Version::OpenApi30 => V30,
            Version::OpenApi31 => V31 & !V32,
            Version::OpenApi32 => V32,
        };
        let is_parameter = matches!(self, Parameter | Header);
        let header = if is_parameter { HEADER } else { &[] };
        let limits = if self == Schema || is_parameter && bit == V2 {
            LIMITS
        } else {
            &[]
        };
        let fields = limits
            .iter()
            .take(1)
            .chain(self.own_fields())
            .chain(header)
            .chain(limits.iter().skip(1));
        fields
            .filter(move |(_, since, _)| since & bit != 0)
            .map(|&(name, _, holds)| (name, holds))
    }

    /// What every entry holds, for objects whose keys the author chooses.
    pub fn entries(self) -> Option<Holds> {
        match self {
            Paths | Callback => Some(One(PathItem)),
            Responses => Some(One(Response)),
            Requirement => Some(Texts),
            _ => None,
        }
    }

    /// The fields that it must have.
    pub fn required(self, version: Version) -> &'static [&'static str] {
        match self {
            Document => &["info"],
            Info => &["title", "version"],
            License | Tag => &["name"],
            Server | ExternalDocs => &["url"],
            ServerVariable => &["default"],
            Parameter => &["name", "in"],
            RequestBody => &["content"],
            Response if version != Version::OpenApi32 => &["description"],
            SecurityScheme => &["type"],
            Flow => &["scopes"],
            _ => &[],
        }
    }

    /// What messages call it.
    pub fn noun(self) -> &'static str {
        match self {
            Document => "the document",
            Info => "`info`",
            Contact => "`contact`",
            License => "`license`",
            Server => "the server",
            ServerVariable => "the server variable",
            Components => "`components`",
            Paths => "`paths`",
            PathItem => "the path",
            Operation => "the operation",
            ExternalDocs => "`externalDocs`",
            Parameter => "the parameter",
            RequestBody => "the request body",
            Media => "the media type",
            Encoding => "the encoding",
            Responses => "`responses`",
            Response => "the response",
            Callback => "the callback",
            Example => "the example",
            Link => "the link",
            Header => "the header",
            Tag => "the tag",
            Schema => "the schema",
            SecurityScheme => "the security scheme",
            Flows | Flow => "the OAuth flow",
            Requirement => "the security requirement",
        }
    }
}
