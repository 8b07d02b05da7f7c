//! A question as an elicitation form, and the form's result as an answer.

use rmcp::ErrorData;
use rmcp::model::{
    ClientCapabilities, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
};
use serde_json::json;

use crate::gate::{Answer, Choice, Question};
use crate::visible;

/// The form's one field.
const FIELD: &str = "answer";

/// Whether the client can show a form. One that names no mode of elicitation has forms.
pub(super) fn is_supported(client: &ClientCapabilities) -> bool {
    (client.elicitation.as_ref()).is_some_and(|it| it.form.is_some() || it.url.is_none())
}

/// *Ask less* is a setting of the built-in assistant, and so is not offered.
fn choices(question: &Question) -> Vec<Choice> {
    let mut choices = question.choices();
    choices.retain(|choice| choice.answer != Answer::AskLess);
    choices
}

/// The values are the labels themselves, as the revisions differ in how a value gets a title.
pub(super) fn request(question: &Question) -> Result<ElicitRequest, ErrorData> {
    let labels = Vec::from_iter(choices(question).into_iter().map(|choice| choice.label));
    let mut field = json!({"type": "string", "title": "Your answer", "enum": labels});
    if question.enter_allows {
        field["default"] = labels[0].into();
    }
    let schema = json!({"type": "object", "properties": {FIELD: field}, "required": [FIELD]});
    Ok(ElicitRequest::new(
        ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: visible(&question.to_string()).into_owned(),
            requested_schema: serde_json::from_value(schema)
                .map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
        },
    ))
}

/// Only a choice that the form offered allows anything.
pub(super) fn answer(question: &Question, result: &ElicitResult) -> Answer {
    if result.action != ElicitationAction::Accept {
        let was_closed = result.action == ElicitationAction::Cancel;
        return Answer::Deny(was_closed.then(|| "the form was closed without an answer".into()));
    }
    let label = result.content.as_ref().and_then(|it| it[FIELD].as_str());
    let chosen = (choices(question).into_iter()).find(|choice| Some(choice.label) == label);
    chosen.map_or_else(
        || Answer::Deny(Some("the form came back without one of its choices".into())),
        |choice| choice.answer,
    )
}
