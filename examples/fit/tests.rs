//! Runs the program on good and bad files.

use std::fs;
use std::path::Path;
use std::process::Command;

const SPECTRUM: &str = include_str!("spectrum.csv");

/// The parameters and the plot, or the error message.
fn fit(name: &str, contents: impl AsRef<[u8]>) -> Result<(Vec<f64>, String), String> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fit").join(name);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("in.csv"), contents).unwrap();
    fs::write(folder.join("out.svg"), "").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fit"));
    let done = command.args(["in.csv", "out.svg"]).current_dir(&folder).output().unwrap();
    if !done.status.success() {
        return Err(String::from_utf8(done.stderr).unwrap());
    }
    let printed = String::from_utf8(done.stdout).unwrap();
    let value = |line: &str| line.split_whitespace().nth(1).unwrap().parse().unwrap();
    let plot = fs::read_to_string(folder.join("out.svg")).unwrap();
    Ok((printed.lines().take(4).map(value).collect(), plot))
}

#[test]
fn recovers_and_plots_what_generated_the_data() {
    let (parameters, plot) = fit("plain", SPECTRUM).unwrap();
    // Each margin is about three standard errors.
    let generated = [(120.0, 3.2), (656.3, 0.05), (1.8, 0.06), (15.0, 1.4)];
    for (fitted, (truth, margin)) in parameters.iter().zip(generated) {
        assert!((fitted - truth).abs() < margin, "{fitted} should be {truth}");
    }
    assert_eq!(plot.matches("<circle").count(), SPECTRUM.lines().count() - 1);
    assert!(plot.contains("stroke=\"#FF0000\""), "the curve is missing");
}

#[test]
fn reads_files_as_spreadsheets_save_them() {
    let plain = fit("reference", SPECTRUM).unwrap();
    let swap = |line: &str| line.split_once(',').map(|(a, b)| format!("{b},note,{a}\n")).unwrap();
    let unicode = format!("\u{feff}{}", SPECTRUM.replace(',', "\t").replace('\n', "\r\n"));
    let files: [(&str, Vec<u8>); 5] = [
        ("decimal-commas", SPECTRUM.replace(',', ";").replace('.', ",").into()),
        ("title", format!("Run 4, lamp B\n\n{SPECTRUM},\n# end\n").into()),
        ("units", SPECTRUM.replace("wavelength", "\"Wavelength (nm)\"").into()),
        ("other-columns", SPECTRUM.lines().map(swap).collect::<String>().into()),
        ("utf-16", unicode.encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ];
    for (name, contents) in files {
        assert_eq!(fit(name, contents).as_ref(), Ok(&plain), "{name}");
    }
}

#[test]
fn names_a_bad_row() {
    let rewrite = "write it like 1234.5, with no unit or thousands separator, or delete the row";
    let rows = [
        ("650.5,n/a", "the intensity `n/a` is not a plain, finite number", rewrite),
        ("#DIV/0!,17", "the wavelength `#DIV/0!` is not a plain, finite number", rewrite),
        ("NaN,17", "the wavelength `NaN` is not a plain, finite number", rewrite),
        ("650.5,\"1,234\"", "the intensity `1,234` is not a plain, finite number", rewrite),
        ("650.5", "the intensity is missing", "fill it in, or delete the row"),
        (
            "650,5,17",
            "3 fields, but the header has 2",
            "remove the extra ones, or name their columns",
        ),
    ];
    for (row, cause, help) in rows {
        let file = format!("Run 4\r\nwavelength,intensity\r\n650,16\r\n\r\n{row}\r\n651,18\r\n");
        let expected = format!("error: in.csv: line 5: {cause}\nhelp: {help}\n");
        assert_eq!(fit("bad-row", file), Err(expected));
    }
}

#[test]
fn refuses_files_with_nothing_to_fit() {
    let flat: String = (0..9).map(|wavelength| format!("{wavelength},1\n")).collect();
    for (file, cause) in [
        (flat.clone(), "no row names both columns"),
        ("wavelength,intensity\n1,2\n2,3\n".into(), "2 rows are too few"),
        (format!("wavelength,intensity\n{flat}"), "the fit found no minimum"),
    ] {
        let message = fit("nothing", file).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
