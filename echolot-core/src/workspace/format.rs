//! The keys of a workspace's own files, with those that only Echolot for Mac reads.

use echolot_policy::AgentRules;

use super::{
    Assertion, Capture, Certificate, Environment, Folder, Keys, Manifest, McpOAuth, McpServer,
    Pair, Part, Protocol, Proxy, Settings, Upload, Variable,
    outline::Role,
    request_file::{BodyTable, RequestFile},
    socket_keys::MessageTable,
};

type Confusion = (&'static [&'static str], &'static str);

const SWITCH: Confusion = (
    &["disabled", "disable", "skip", "active"],
    "switch an entry off with `enabled = false`",
);
const NAME: Confusion = (&["key"], "did you mean `name`?");
const VALUE: Confusion = (&["val"], "did you mean `value`?");
const VARIABLES: Confusion = (
    &["vars", "var", "values", "secrets"],
    "did you mean `variables`?",
);
const CANNOT_BE_OFF: Confusion = (
    &["enabled", "disabled", "skip"],
    "to leave requests out of a run, call `pm.execution.skipRequest()` in a pre-request script",
);
const PAYLOAD: Confusion = (
    &["message", "data", "body", "content", "value"],
    "did you mean `payload`?",
);
const RETAIN: Confusion = (&["retained"], "did you mean `retain`?");
const AUTHORIZATION: Confusion = (&["authentication", "authorization"], "did you mean `auth`?");

/// A header, a parameter or a process variable.
pub(crate) const PAIR: Keys = Keys {
    confusions: &[SWITCH, VALUE, NAME],
    ..Keys::list::<Pair>()
};

const VARIABLE: Keys = Keys {
    confusions: &[
        SWITCH,
        VALUE,
        NAME,
        (
            &["is-secret", "sensitive", "private"],
            "did you mean `secret`?",
        ),
    ],
    ..Keys::list::<Variable>()
};

const ASSERTION: Keys = Keys {
    confusions: &[
        SWITCH,
        (&["value", "values", "equals"], "did you mean `expected`?"),
        (
            &["not", "negate", "invert"],
            "use a check such as `not-equals`",
        ),
    ],
    telltale: &["target", "check"],
    ..Keys::list::<Assertion>()
};

const CAPTURE: Keys = Keys {
    confusions: &[SWITCH, (&["jsonpath", "xpath"], "did you mean `path`?")],
    telltale: &["variable", "from"],
    ..Keys::list::<Capture>()
};

const PART: Keys = Keys {
    confusions: &[
        SWITCH,
        VALUE,
        (&["path", "src"], "did you mean `file`?"),
        (&["text"], "did you mean `value`?"),
    ],
    ..Keys::list::<Part>()
};

const BODY: Keys = Keys {
    tables: &[("parts", &PART)],
    ..Keys::table::<BodyTable>()
};

const SETTINGS: Keys = Keys {
    confusions: &[
        (
            &["timeout-ms", "timeout-seconds"],
            "did you mean `timeout`, in seconds?",
        ),
        (
            &["retry-delay", "interval"],
            "did you mean `retry-interval`, in seconds?",
        ),
        (&["verify", "insecure"], "did you mean `verify-tls`?"),
        (&["redirects", "follow"], "did you mean `follow-redirects`?"),
    ],
    ..Keys::table::<Settings>()
};

const fn auth(more: &'static [&'static str]) -> Keys {
    Keys { more, ..Keys::NONE }
}

const LOGIN: Keys = Keys {
    confusions: &[
        (&["user", "login"], "did you mean `username`?"),
        (&["pass"], "did you mean `password`?"),
    ],
    ..auth(&["type", "username", "password"])
};

const BEARER: Keys = Keys {
    confusions: &[(&["value", "bearer"], "did you mean `token`?")],
    ..auth(&["type", "token", "prefix"])
};

const API_KEY: Keys = Keys {
    confusions: &[(
        &["key", "header"],
        "the header or parameter is `name`, and the key is `value`",
    )],
    ..auth(&["type", "name", "value", "in"])
};

const OAUTH_PARAMETER: Keys = Keys {
    is_list: true,
    confusions: &[SWITCH, (&["name"], "did you mean `key`?")],
    words: &[("in", &["body", "header", "query"])],
    ..auth(&["key", "value", "in", "enabled"])
};

#[rustfmt::skip]
const OAUTH2: Keys = Keys {
    tables: &[("authorization-parameters", &OAUTH_PARAMETER), ("token-parameters", &OAUTH_PARAMETER), ("refresh-parameters", &OAUTH_PARAMETER)],
    words: &[
        ("grant", &["client-credentials", "authorization-code", "device-code", "password"]),
        ("client-authentication", &["basic", "body"]),
        ("in", &["header", "query"]),
    ],
    confusions: &[(&["grant-type"], "did you mean `grant`?")],
    ..auth(&[
        "type", "grant", "authorization-url", "token-url", "device-authorization-url", "refresh-url",
        "client-id", "client-secret", "scope", "audience", "redirect-uri", "pkce", "username", "password",
        "client-authentication", "header-prefix", "authorization-parameters", "token-parameters",
        "refresh-parameters", "in", "query-name", "token-field",
    ])
};

#[rustfmt::skip]
const JWT: Keys = Keys {
    words: &[("in", &["header", "query"])],
    ..auth(&[
        "type", "algorithm", "secret", "secret-base64", "payload", "header", "issued-at", "expires-in",
        "in", "prefix", "query-name",
    ])
};

#[rustfmt::skip]
const AWS: Keys = auth(&["type", "access-key-id", "secret-access-key", "session-token", "region", "service"]);

const AUTH: Keys = Keys {
    by_type: &[
        ("basic", &LOGIN),
        ("digest", &LOGIN),
        ("bearer", &BEARER),
        ("api-key", &API_KEY),
        ("oauth2", &OAUTH2),
        ("jwt", &JWT),
        ("aws-signature", &AWS),
        ("inherit", &auth(&["type"])),
        ("none", &auth(&["type"])),
    ],
    ..auth(&["type"])
};

#[rustfmt::skip]
const REQUEST: Keys = Keys {
    tables: &[
        ("headers", &PAIR), ("disabled-params", &PAIR), ("disabled-form-fields", &PAIR),
        ("body", &BODY), ("uploads", &Keys::list::<Upload>()), ("auth", &AUTH), ("variables", &VARIABLE),
        ("assertions", &ASSERTION), ("captures", &CAPTURE), ("settings", &SETTINGS),
    ],
    confusions: &[
        VARIABLES,
        AUTHORIZATION,
        (&["checks", "check", "tests", "test", "expect", "expectations"], "did you mean `assertions`?"),
        (&["params", "parameters", "query-params"], "write query parameters into `url`"),
        (&["query"], "write query parameters into `url`, and a GraphQL query into <slug>.graphql"),
        CANNOT_BE_OFF,
        (&["args"], "did you mean `arguments`?"),
        (&["script", "scripts"], "scripts are the files <slug>.pre.js and <slug>.test.js"),
    ],
    top_only: &[
        "method", "headers", "body", "auth", "variables", "graphql-variables", "arguments", "assertions",
        "captures", "settings", "tags", "teardown",
    ],
    ..Keys::table::<RequestFile>()
};

#[rustfmt::skip]
const HTTP_REQUEST: Keys = Keys {
    except: &[
        "operation", "graphql-variables", "schema", "transport", "connection-params", "persisted-queries", "batch", "uploads",
        "server", "tool", "resource", "prompt", "arguments",
        "subprotocols", "messages", "version", "path", "namespace", "socket-auth", "emits",
        "proto", "import-paths", "reflection", "service", "rpc", "message", "deadline-ms", "compression",
        "client-id", "clean-start", "keep-alive", "will", "subscriptions",
    ],
    ..REQUEST
};

#[rustfmt::skip]
const GRAPHQL_REQUEST: Keys = Keys {
    except: &[
        "method", "server", "tool", "resource", "prompt", "arguments",
        "subprotocols", "messages", "version", "path", "namespace", "socket-auth", "emits",
        "proto", "import-paths", "reflection", "service", "rpc", "message", "deadline-ms", "compression",
        "client-id", "clean-start", "keep-alive", "will", "subscriptions",
    ],
    ..REQUEST
};

#[rustfmt::skip]
const GRPC_REQUEST: Keys = Keys {
    except: &[
        "method", "body", "operation", "graphql-variables", "schema", "transport", "connection-params", "persisted-queries",
        "batch", "uploads", "server", "tool", "resource", "prompt", "arguments",
        "subprotocols", "version", "path", "namespace", "socket-auth", "emits",
        "client-id", "clean-start", "keep-alive", "will", "subscriptions",
    ],
    confusions: &[
        (&["method"], "did you mean `rpc`?"),
        (&["body", "data", "messages"], "did you mean `message`?"),
        (&["metadata"], "write metadata as [[headers]]"),
        (&["deadline"], "did you mean `deadline-ms`?"),
        (&["checks", "tests"], "did you mean `assertions`?"),
        VARIABLES,
        AUTHORIZATION,
    ],
    top_only: &[
        "proto", "reflection", "service", "rpc", "message", "deadline-ms", "compression", "headers", "auth",
        "variables", "assertions", "captures", "settings", "tags", "teardown",
    ],
    ..REQUEST
};

#[rustfmt::skip]
const SOCKET_TABLES: &[(&str, &Keys)] = &[
    ("headers", &PAIR), ("disabled-params", &PAIR), ("auth", &AUTH), ("variables", &VARIABLE),
    ("assertions", &ASSERTION), ("captures", &CAPTURE), ("settings", &SETTINGS),
    ("messages", &Keys {
        except: &["topic", "payload", "qos", "retain", "content-type"],
        confusions: &[(&["data", "body", "content", "message", "json", "payload"], "did you mean `text`?")],
        ..Keys::list::<MessageTable>()
    }),
    ("emits", &Keys {
        confusions: &[(&["args", "data", "payload", "body"], "did you mean `arguments`?")],
        ..Keys::list::<super::Emit>()
    }),
];

#[rustfmt::skip]
const WEBSOCKET_REQUEST: Keys = Keys {
    tables: SOCKET_TABLES,
    except: &[
        "method", "body", "operation", "graphql-variables", "schema", "transport", "connection-params", "persisted-queries",
        "batch", "uploads", "server", "tool", "resource", "prompt", "arguments",
        "version", "path", "namespace", "socket-auth", "emits",
        "proto", "import-paths", "reflection", "service", "rpc", "message", "deadline-ms", "compression",
        "client-id", "clean-start", "keep-alive", "will", "subscriptions",
    ],
    top_only: &["subprotocols", "headers", "auth", "variables", "assertions", "captures", "settings", "tags", "teardown"],
    ..REQUEST
};

#[rustfmt::skip]
const SOCKET_IO_REQUEST: Keys = Keys {
    tables: SOCKET_TABLES,
    except: &[
        "method", "body", "operation", "graphql-variables", "schema", "transport", "connection-params", "persisted-queries",
        "batch", "uploads", "server", "tool", "resource", "prompt", "arguments", "subprotocols", "messages",
        "proto", "import-paths", "reflection", "service", "rpc", "message", "deadline-ms", "compression",
        "client-id", "clean-start", "keep-alive", "will", "subscriptions",
    ],
    top_only: &[
        "version", "namespace", "socket-auth", "headers", "auth", "variables", "assertions", "captures",
        "settings", "tags", "teardown",
    ],
    ..REQUEST
};

#[rustfmt::skip]
const MQTT_REQUEST: Keys = Keys {
    tables: &[
        ("headers", &PAIR), ("disabled-params", &PAIR), ("auth", &AUTH), ("variables", &VARIABLE),
        ("assertions", &ASSERTION), ("captures", &CAPTURE), ("settings", &SETTINGS),
        ("will", &Keys { confusions: &[PAYLOAD, RETAIN], ..Keys::table::<super::MqttWill>() }),
        ("subscriptions", &Keys {
            confusions: &[SWITCH, (&["topic"], "did you mean `filter`?")],
            ..Keys::list::<super::MqttSubscription>()
        }),
        ("messages", &Keys {
            except: &["text", "binary"],
            confusions: &[SWITCH, PAYLOAD, RETAIN],
            ..Keys::list::<MessageTable>()
        }),
    ],
    except: &[
        "method", "body", "operation", "graphql-variables", "schema", "transport", "connection-params", "persisted-queries",
        "batch", "uploads", "server", "tool", "resource", "prompt", "arguments",
        "subprotocols", "path", "namespace", "socket-auth", "emits",
        "proto", "import-paths", "reflection", "service", "rpc", "message", "deadline-ms", "compression",
    ],
    confusions: &[
        (&["subscribe", "topics", "filters"], "did you mean `subscriptions`?"),
        (&["publish", "topic", "payload"], "write what is published as [[messages]]"),
        (&["clean-session"], "did you mean `clean-start`?"),
        (&["username", "user", "password"], "write the login as [auth] with `type = \"basic\"`"),
        (&["checks", "tests"], "did you mean `assertions`?"),
        VARIABLES,
        AUTHORIZATION,
    ],
    top_only: &[
        "version", "client-id", "clean-start", "keep-alive", "will", "subscriptions", "messages", "headers",
        "auth", "variables", "assertions", "captures", "settings", "tags", "teardown",
    ],
    ..REQUEST
};

const FOLDER: Keys = Keys {
    tables: &[("variables", &VARIABLE), ("auth", &AUTH)],
    confusions: &[VARIABLES, AUTHORIZATION, ONLY_IN_REQUESTS, CANNOT_BE_OFF],
    top_only: &["order", "variables", "auth", "spec", "tags", "teardown"],
    ..Keys::table::<Folder>()
};

const ONLY_IN_REQUESTS: Confusion = (
    &["headers", "assertions", "checks", "captures", "settings"],
    "only a request has it; _folder.pre.js and _folder.test.js run for all requests of a folder",
);

const ENVIRONMENT: Keys = Keys {
    tables: &[("variables", &VARIABLE)],
    confusions: &[VARIABLES, ONLY_IN_REQUESTS],
    top_only: &["protected", "variables"],
    ..Keys::table::<Environment>()
};

const MANIFEST: Keys = Keys {
    tables: &[
        ("variables", &VARIABLE),
        ("auth", &AUTH),
        ("proxy", &Keys::table::<Proxy>()),
        ("certificates", &Keys::list::<Certificate>()),
        ("agents", &Keys::table::<AgentRules>()),
    ],
    confusions: &[
        VARIABLES,
        AUTHORIZATION,
        ONLY_IN_REQUESTS,
        (
            &["environment", "default-env", "env"],
            "did you mean `default-environment`?",
        ),
        (&["rules"], "write [agents.rules]"),
        (
            &["allowed-hosts", "max-requests", "max-requests-per-minute"],
            "write it under [agents]",
        ),
    ],
    top_only: &[
        "variables",
        "auth",
        "proxy",
        "certificates",
        "agents",
        "default-environment",
    ],
    ..Keys::table::<Manifest>()
};

const MCP_SERVER: Keys = Keys {
    tables: &[
        ("headers", &PAIR),
        ("environment", &PAIR),
        ("oauth", &Keys::table::<McpOAuth>()),
    ],
    confusions: &[
        (&["args"], "did you mean `arguments`?"),
        (&["env"], "did you mean `environment`?"),
        (&["cwd"], "did you mean `working-directory`?"),
    ],
    top_only: &["transport", "arguments", "working-directory"],
    ..Keys::table::<McpServer>()
};

/// The keys of the manifest, environment, MCP server, folder or request at this path.
pub(crate) fn keys_of(file: &str) -> Option<&'static Keys> {
    Some(match Role::of(file) {
        Role::Manifest => &MANIFEST,
        Role::Environment => &ENVIRONMENT,
        Role::McpServer => &MCP_SERVER,
        Role::Folder => &FOLDER,
        Role::Request => match Protocol::of_file(file)?.1 {
            Protocol::Http => &HTTP_REQUEST,
            Protocol::GraphQl => &GRAPHQL_REQUEST,
            Protocol::Mcp => &REQUEST,
            Protocol::Grpc => &GRPC_REQUEST,
            Protocol::WebSocket => &WEBSOCKET_REQUEST,
            Protocol::SocketIo => &SOCKET_IO_REQUEST,
            Protocol::Mqtt => &MQTT_REQUEST,
        },
        _ => return None,
    })
}
