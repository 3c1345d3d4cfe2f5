//! Reads samples from a CSV file, as editors and spreadsheets save it.
//!
//! The header is the first row that names both columns, and it settles the delimiter. Rows above
//! it, empty rows, comments and other columns are ignored.

use std::fs;
use std::path::Path;

use crate::Sample;

const COLUMNS: [&str; 2] = ["wavelength", "intensity"];

struct Row {
    line: usize,
    fields: Vec<String>,
}

pub fn samples(path: &Path) -> Result<Vec<Sample>, String> {
    let bytes = fs::read(path).map_err(|error| format!("{error}\nhelp: give a CSV file's path"))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    for delimiter in *b",;\t|" {
        let rows = split(&text, delimiter)?;
        if let Some(start) = rows.iter().position(is_header) {
            return parse(&rows[start], &rows[start + 1..]);
        }
    }
    Err(format!("no row names both columns\nhelp: add the header `{}`", COLUMNS.join(",")))
}

fn split(text: &str, delimiter: u8) -> Result<Vec<Row>, String> {
    let mut format = csv::ReaderBuilder::new();
    format.delimiter(delimiter).has_headers(false).flexible(true);
    let mut rows = Vec::new();
    for record in format.from_reader(text.as_bytes()).records() {
        let record = record.map_err(|error| error.to_string())?;
        let start = record.position().expect("the reader sets it");
        // A record's position is that of the blank lines before it.
        let blanks = text.as_bytes()[start.byte() as usize..].iter().take_while(|&&it| it == b'\n');
        let fields: Vec<String> = record.iter().map(|field| field.trim().to_owned()).collect();
        // A spreadsheet's `#DIV/0!` is no comment.
        let is_comment = fields[0] == "#" || fields[0].starts_with("# ");
        if !is_comment && fields.iter().any(|field| !field.is_empty()) {
            rows.push(Row { line: start.line() as usize + blanks.count(), fields });
        }
    }
    Ok(rows)
}

/// Where a row has the column's name, in any case and perhaps with a unit: `Wavelength (nm)`.
fn places(row: &Row, column: &str) -> Vec<usize> {
    let is_name = |field: &str| {
        field.split(['(', '[']).next().is_some_and(|name| name.trim().eq_ignore_ascii_case(column))
    };
    (0..row.fields.len()).filter(|&place| is_name(&row.fields[place])).collect()
}

fn is_header(row: &Row) -> bool {
    COLUMNS.iter().all(|column| !places(row, column).is_empty())
}

fn bad_row(row: &Row, cause: &str, help: &str) -> String {
    format!("line {}: {cause}\nhelp: {help}", row.line)
}

fn parse(header: &Row, rows: &[Row]) -> Result<Vec<Sample>, String> {
    let [wavelength, intensity] = COLUMNS.map(|name| Column::find(name, header, rows));
    let (wavelength, intensity) = (wavelength?, intensity?);
    let width = |row: &Row| row.fields.iter().rposition(|it| !it.is_empty()).map_or(0, |at| at + 1);
    let sample = |row: &Row| {
        if width(row) > width(header) {
            let cause = format!("{} fields, but the header has {}", width(row), width(header));
            return Err(bad_row(row, &cause, "remove the extra ones, or name their columns"));
        }
        Ok(Sample { wavelength: wavelength.number(row)?, intensity: intensity.number(row)? })
    };
    rows.iter().filter(|row| row.fields != header.fields).map(sample).collect()
}

struct Column {
    name: &'static str,
    place: usize,
    has_decimal_commas: bool,
}

impl Column {
    fn find(name: &'static str, header: &Row, rows: &[Row]) -> Result<Column, String> {
        let [place] = places(header, name)[..] else {
            return Err(bad_row(header, &format!("several columns are `{name}`"), "keep one"));
        };
        // `1,234` may be a thousand or one, so it takes a number like `1,25` to tell.
        let is_decimal = |field: &String| {
            field.split_once(',').is_some_and(|(whole, rest)| {
                !rest.contains(',') && (rest.len() != 3 || whole == "0" || whole.len() > 4)
            })
        };
        let mut fields = rows.iter().filter_map(|row| row.fields.get(place));
        let has_decimal_commas =
            fields.clone().any(is_decimal) && !fields.any(|it| it.contains('.'));
        Ok(Column { name, place, has_decimal_commas })
    }

    fn number(&self, row: &Row) -> Result<f64, String> {
        let name = self.name;
        let Some(field) = row.fields.get(self.place).filter(|field| !field.is_empty()) else {
            let cause = format!("the {name} is missing");
            return Err(bad_row(row, &cause, "fill it in, or delete the row"));
        };
        let plain = if self.has_decimal_commas { &field.replace(',', ".") } else { field };
        let number = plain.replace('−', "-").parse().ok().filter(|it: &f64| it.is_finite());
        number.ok_or_else(|| {
            let cause = format!("the {name} `{field}` is not a plain, finite number");
            let help =
                "write it like 1234.5, with no unit or thousands separator, or delete the row";
            bad_row(row, &cause, help)
        })
    }
}
