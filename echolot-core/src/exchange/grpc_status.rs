//! The statuses of gRPC.

macro_rules! statuses {
    ($($variant:ident = $number:literal, $name:literal, $http:literal;)*) => {
        /// How a gRPC call ended.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum GrpcStatus {
            $(#[doc = concat!("`", $name, "`.")] $variant = $number,)*
        }

        impl GrpcStatus {
            /// All of them, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its name, such as `NOT_FOUND`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The HTTP status that gateways give for it.
            pub(super) fn http_code(self) -> u16 {
                match self {
                    $(Self::$variant => $http,)*
                }
            }
        }
    };
}

statuses! {
    Ok = 0, "OK", 200;
    Cancelled = 1, "CANCELLED", 499;
    Unknown = 2, "UNKNOWN", 500;
    InvalidArgument = 3, "INVALID_ARGUMENT", 400;
    DeadlineExceeded = 4, "DEADLINE_EXCEEDED", 504;
    NotFound = 5, "NOT_FOUND", 404;
    AlreadyExists = 6, "ALREADY_EXISTS", 409;
    PermissionDenied = 7, "PERMISSION_DENIED", 403;
    ResourceExhausted = 8, "RESOURCE_EXHAUSTED", 429;
    FailedPrecondition = 9, "FAILED_PRECONDITION", 400;
    Aborted = 10, "ABORTED", 409;
    OutOfRange = 11, "OUT_OF_RANGE", 400;
    Unimplemented = 12, "UNIMPLEMENTED", 501;
    Internal = 13, "INTERNAL", 500;
    Unavailable = 14, "UNAVAILABLE", 503;
    DataLoss = 15, "DATA_LOSS", 500;
    Unauthenticated = 16, "UNAUTHENTICATED", 401;
}

impl GrpcStatus {
    /// The header with the details of an error as a JSON array, where the body has a stream's messages.
    pub const DETAILS_HEADER: &str = "grpc-status-details";

    /// The status with this number. One that gRPC does not define is `Unknown`.
    pub fn from_number(number: u8) -> Self {
        let known = Self::ALL.get(usize::from(number));
        known.copied().unwrap_or(Self::Unknown)
    }

    /// Its number, from 0 to 16.
    pub fn number(self) -> u8 {
        self as u8
    }
}
