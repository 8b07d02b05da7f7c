//! The Write File and Display blocks.

use super::frame::{Call, Done, Frame, Outcome, fault};
use crate::body::{Body, Export, Format, JsonPath, Kind, export};
use crate::flow::step::{DisplayFormat, FileFormat};
use crate::flow::value::Packet;
use crate::masks::MaskCount;
use crate::secret::{Masking, contains_mask};

/// Characters of one cell of a displayed table that the column makes room for.
const MAX_COLUMN: usize = 40;

impl Frame<'_> {
    pub async fn write_file(&self, call: &Call<'_>, path: &str, format: FileFormat) -> Outcome {
        let engine = self.engine();
        let path = engine
            .redactor()
            .redact(self.fill(call, path)?.trim())
            .into_string();
        if crate::template::has_token(&path) || contains_mask(&path) {
            return Err(fault(format!(
                "the path `{path}` names a secret, or something that has no value"
            )));
        }
        let (content, alterations) = self.content(&call.value(), format)?;
        let bytes = content.len();
        let mut draft = engine.workspace().draft();
        let path = draft.write_free(&path, content).map_err(fault)?;
        engine
            .apply(draft.finish(format!("Write {path}")).map_err(fault)?)
            .await?;
        for alteration in alterations {
            self.warn(call, &format!("in {path}, {alteration}"));
        }
        let summary = format!("{path} ({bytes} bytes)");
        Ok(Done {
            summary,
            ..call.fire("path", Packet::string(&path))
        })
    }

    /// The bytes of a file, and what in them is not as it was in `value`.
    fn content(&self, value: &Packet, format: FileFormat) -> Outcome<(Vec<u8>, Vec<String>)> {
        let redactor = self.engine().redactor();
        if value.is_null() {
            return Err(fault(
                "its value is null, so nothing was written; check the path or the code before it",
            ));
        }
        if let (FileFormat::Text, Some(response)) = (format, &value.body_of) {
            let masking = self.view().map_or(Masking::STRONG, |_| Masking::ALL);
            return Ok((
                response.download(redactor, masking).map_err(fault)?,
                Vec::new(),
            ));
        }
        if let Some(response) = value.body_of.as_ref().or(value.response.as_ref())
            && (response.body.is_binary()?
                || str::from_utf8(&response.body.utf8()?.bytes()?).is_err())
        {
            return Err(fault(
                "the body is not text; select `body`, and write it with the format text",
            ));
        }
        let value = value.without_secrets(redactor);
        let text = match format {
            FileFormat::Json => value.pretty() + "\n",
            FileFormat::Text => value.text(),
            FileFormat::Csv => {
                let table = csv_of(&value)?;
                let alterations = table.alterations();
                return Ok((table.bytes, alterations));
            }
        };
        let masks = MaskCount::of(&text).map(|masks| masks.to_string());
        Ok((text.into_bytes(), masks.into_iter().collect()))
    }

    pub fn display(&self, value: &Packet, format: DisplayFormat) -> Outcome<String> {
        let value = Packet::new(self.running.withheld.value(value));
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

fn csv_of(value: &Packet) -> Outcome<Export> {
    let mut table = export(
        &[("the value", &Body::from(&*value.json))],
        &JsonPath::root(),
        Format::Csv,
    )
    .map_err(fault)?;
    // A list of plain values is a value a line, with no heading.
    if table.columns == ["value"] && !value.json.contains("\"value\":") {
        table.bytes.drain(.."value\n".len());
    }
    Ok(table)
}

fn table(value: &Packet) -> Outcome<String> {
    let table = csv_of(value)?;
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(table.bytes.as_slice());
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
