//! What a schema describes, which decides how its changes are graded, named and placed.

/// What a schema describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Parameter,
    /// Without `is_json`, every value travels as text.
    RequestBody {
        is_json: bool,
    },
    ResponseBody {
        is_json: bool,
    },
    ResponseHeader,
}

impl Role {
    pub fn is_request(self) -> bool {
        matches!(self, Self::Parameter | Self::RequestBody { .. })
    }

    pub fn is_json(self) -> bool {
        matches!(
            self,
            Self::RequestBody { is_json: true } | Self::ResponseBody { is_json: true }
        )
    }

    /// A rule's id. One that begins with `-` is the same for all roles, and gets their word first.
    pub fn rule(self, rule: &str, is_nested: bool) -> String {
        let subject = match (self, is_nested) {
            _ if !rule.starts_with('-') => "",
            (Self::Parameter, false) => "request-parameter",
            (Self::Parameter, true) => "request-parameter-property",
            (Self::RequestBody { .. }, false) => "request-body",
            (Self::RequestBody { .. }, true) => "request-property",
            (Self::ResponseBody { .. }, false) => "response-body",
            (Self::ResponseBody { .. }, true) => "response-property",
            (Self::ResponseHeader, _) => "response-header",
        };
        format!("{subject}{rule}")
    }

    pub fn place(self, root: &str, path: &str) -> String {
        match self {
            Self::RequestBody { .. } | Self::ResponseBody { .. } if !path.is_empty() => {
                format!("{root} ${path}")
            }
            _ => format!("{root}{path}"),
        }
    }
}
