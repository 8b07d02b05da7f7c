//! The Write File and Display blocks.

use super::frame::{Call, Done, Frame, Outcome, fault};
use crate::body::{Body, Format, JsonPath, Kind, export};
use crate::flow::step::{DisplayFormat, FileFormat};
use crate::flow::value::Packet;
use crate::secret::contains_mask;

/// Characters of one cell of a displayed table that the column makes room for.
const MAX_COLUMN: usize = 40;

impl Frame<'_> {
    pub async fn write_file(&self, call: &Call<'_>, path: &str, format: FileFormat) -> Outcome {
        let engine = self.engine();
        let value = call.value().without_secrets(engine.redactor());
        let path = engine
            .redactor()
            .redact(self.fill(path, &value)?.trim())
            .into_string();
        if path.contains("{{") || contains_mask(&path) {
            return Err(fault(format!(
                "the path `{path}` names a secret, or something that has no value"
            )));
        }
        let content = match format {
            FileFormat::Json => value.pretty() + "\n",
            FileFormat::Text => value.text(),
            FileFormat::Csv => csv_of(&value)?,
        };
        let (bytes, masks) = (content.len(), contains_mask(&content));
        let mut draft = engine.workspace().draft();
        let path = draft
            .write_free(&path, content.into_bytes())
            .map_err(fault)?;
        engine
            .apply(draft.finish(format!("Write {path}")).map_err(fault)?)
            .await?;
        let summary = format!(
            "{path} ({bytes} bytes{})",
            if masks {
                ", with secret values masked"
            } else {
                ""
            }
        );
        Ok(Done {
            summary,
            ..call.fire("path", Packet::string(&path))
        })
    }

    pub fn display(&self, value: &Packet, format: DisplayFormat) -> Outcome<String> {
        let value = Packet::new(value.for_record(self.engine().redactor()));
        Ok(match format {
            DisplayFormat::Auto if value.json.starts_with("[{") => table(&value)?,
            DisplayFormat::Auto if value.kind() == Kind::String => value.text(),
            DisplayFormat::Auto | DisplayFormat::Json => value.pretty(),
            DisplayFormat::Text => value.text(),
            DisplayFormat::Table => table(&value)?,
            DisplayFormat::Image => format!(
                "(an image of {} bytes, which text cannot show)",
                value.json.len()
            ),
        })
    }
}

fn csv_of(value: &Packet) -> Outcome<String> {
    let table = export(
        &[("the value", &Body::from(&*value.json))],
        &JsonPath::root(),
        Format::Csv,
    )
    .map_err(fault)?;
    let text = String::from_utf8(table.bytes).map_err(fault)?;
    // A list of plain values is a value a line, with no heading.
    let is_plain = !value.json.trim_start_matches('[').starts_with('{') && table.columns.len() == 1;
    Ok(text
        .split_once('\n')
        .filter(|_| is_plain)
        .map_or(&*text, |(_, rows)| rows)
        .to_owned())
}

fn table(value: &Packet) -> Outcome<String> {
    let text = csv_of(value)?;
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(text.as_bytes());
    let rows = reader
        .into_records()
        .collect::<Result<Vec<_>, _>>()
        .map_err(fault)?;
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count().min(MAX_COLUMN))
            .max()
            .unwrap_or_default()
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, csv::StringRecord::len))
        .map(width)
        .collect();
    let line = |row: &csv::StringRecord| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{:width$}", cell.replace('\n', " ")));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    Ok(rows.iter().map(line).collect::<Vec<_>>().join("\n"))
}
