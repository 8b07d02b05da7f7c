//! What each job asks for. A small model follows examples better than any rule, and every token of
//! a prompt costs time.

use echolot_providers::{Message, Turn};

pub(super) struct Prompt {
    pub instructions: &'static str,
    /// Digests and their answers.
    examples: &'static [(&'static str, &'static str)],
}

impl Prompt {
    pub fn examples(&self) -> Vec<Message> {
        let pair = |(digest, answer): &(&str, &str)| {
            let answer = Turn {
                text: (*answer).into(),
                ..Turn::default()
            };
            [Message::user(*digest), Message::Assistant(answer)]
        };
        self.examples.iter().flat_map(pair).collect()
    }
}

const PLANTS: &str = "GET /plants returned 200 OK\nplants = a list of 6\n\
                      plants[0].name = \"Fern\"\nplants[0].watered = true";

pub(super) const SUMMARY: Prompt = Prompt {
    instructions: "Sum up the API response in one short sentence. Use only the facts given.",
    examples: &[
        (
            PLANTS,
            "6 plants came back; the first is Fern, which is watered.",
        ),
        (
            "POST /pots returned 201 Created\nsize = \"large\"\nglazed = false",
            "A large pot was created, and it is not glazed.",
        ),
    ],
};

/// Room for advice keeps the first sentence short. The advice itself is never waited for.
pub(super) const ERROR: Prompt = Prompt {
    instructions: "Say why the API request failed, then what to do. Use only the facts given.",
    examples: &[(
        "PUT /plants/3 returned 413 Payload Too Large\nerror = \"photo exceeds 2 MB\"",
        "The photo is larger than the 2 MB that the server accepts. Send a smaller photo.",
    )],
};

pub(super) const CHECKS: Prompt = Prompt {
    instructions: "Write up to 4 test checks for the fields that matter most, one per line.",
    examples: &[(
        "id = 3\nstate = \"growing\"\nnote = \"by the window\"\nheight = 40\n\
         soil.kind = \"peat\"\nwatered = true",
        "id is a number\nstate = \"growing\"\nsoil.kind = \"peat\"\nwatered = true",
    )],
};

pub(super) const NAME: Prompt = Prompt {
    instructions: "Name the API request in 2 to 4 words, starting with a verb.",
    examples: &[
        ("GET /gardens/7/plants?page=2", "List garden plants"),
        ("GET /pots/31", "Get pot"),
        ("PATCH /gardens/7/valves/2", "Update valve"),
        ("POST /plants/4/water", "Water plant"),
    ],
};

#[cfg(feature = "scripts")]
pub(super) const RUN: Prompt = Prompt {
    instructions: "Say in one sentence why the step of the flow failed. Use only the facts given.",
    examples: &[
        (
            "Step valve failed: POST /valves/2 → 423 Locked\n\
             Its response: {\"error\":\"frost guard is on\"}",
            "The step valve failed with 423 because the frost guard is on.",
        ),
        (
            "Step size failed: TypeError: cannot read property 'width' of null\n\
             Its input: {\"name\":\"Fern\",\"pot\":null}",
            "The step size failed because its code reads width, but pot is null in its input.",
        ),
    ],
};

#[cfg(feature = "specs")]
pub(super) const LOG: Prompt = Prompt {
    instructions: "Say in one sentence what the client of this mock server did, and what failed. \
                   Use only the facts given.",
    examples: &[
        (
            "Worked: GET /plants, POST /plants\n\
             Failed: PUT /pots/{id} with 400 Bad Request, size is missing",
            "The client read and added plants, but could not update a pot because size is missing.",
        ),
        ("Worked: GET /valves", "The client read valves."),
    ],
};

pub(super) const COMMENT: Prompt = Prompt {
    instructions: "Comment on the API response in at most 10 words. Use only the facts given.",
    examples: &[(PLANTS, "6 plants came back, starting with Fern.")],
};
