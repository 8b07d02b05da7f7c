//! What each job asks for. A small model follows one example better than any rule, and every token
//! of a prompt costs time.

use echolot_providers::{Message, Turn};

pub(super) struct Prompt {
    pub instructions: &'static str,
    /// A digest and its answer.
    example: (&'static str, &'static str),
    /// The answer is cut after this many lines.
    pub lines: usize,
    /// And after this many sentences.
    pub sentences: usize,
}

impl Prompt {
    pub fn messages(&self, digest: &str) -> [Message; 3] {
        let answer = Turn {
            text: self.example.1.into(),
            ..Turn::default()
        };
        [
            Message::user(self.example.0),
            Message::Assistant(answer),
            Message::user(digest),
        ]
    }
}

const PLANTS: &str = "GET /plants returned 200 OK\nplants = a list of 6\n\
                      plants[0].name = \"Fern\"\nplants[0].watered = true";

pub(super) const SUMMARY: Prompt = Prompt {
    instructions: "Say in one sentence what the API response holds. Use only the facts given.",
    example: (
        PLANTS,
        "It lists 6 plants, and the first is Fern, which is watered.",
    ),
    lines: 1,
    sentences: 2,
};

pub(super) const ERROR: Prompt = Prompt {
    instructions: "Say why the API request failed, then what to do. Use only the facts given.",
    example: (
        "PUT /plants/3 returned 413 Payload Too Large\nerror = \"photo exceeds 2 MB\"",
        "The photo is larger than the 2 MB that the server accepts. Send a smaller photo.",
    ),
    lines: 1,
    sentences: 2,
};

pub(super) const CHECKS: Prompt = Prompt {
    instructions: "Write up to 4 test checks for the fields that matter most, one per line.",
    example: (
        "id = 3\nname = \"Fern\"\nnote = \"by the window\"\nheight = 40\nwatered = true",
        "id is a number\nname = \"Fern\"\nheight > 0\nwatered = true",
    ),
    lines: 5,
    sentences: usize::MAX,
};

pub(super) const NAME: Prompt = Prompt {
    instructions: "Name the API request in 2 to 4 words, starting with a verb.",
    example: ("GET /gardens/7/plants?page=2", "List garden plants"),
    lines: 1,
    sentences: 1,
};

#[cfg(feature = "scripts")]
pub(super) const RUN: Prompt = Prompt {
    instructions: "Say which step of the flow failed and why. Use only the facts given.",
    example: (
        "Flow watering failed.\nStep valve failed: POST /valves/2 → 423 Locked\n\
         Its response: {\"error\":\"frost guard is on\"}",
        "The step valve failed with 423 because the frost guard is on.",
    ),
    lines: 1,
    sentences: 2,
};

#[cfg(feature = "specs")]
pub(super) const LOG: Prompt = Prompt {
    instructions: "Sum up the mock server's log in two sentences. Use only the facts given.",
    example: (
        "Requests: 9, of which 2 failed.\n7 times GET /plants: 200\n\
         2 times PUT /pots/{id}: 400, size is missing",
        "Most of the 9 requests were GET /plants. \
         2 calls to PUT /pots/{id} failed with 400 because size is missing.",
    ),
    lines: 1,
    sentences: 2,
};

pub(super) const COMMENT: Prompt = Prompt {
    instructions: "Comment on the API response in at most 10 words. Use only the facts given.",
    example: (PLANTS, "6 plants came back, starting with Fern."),
    lines: 1,
    sentences: 1,
};
