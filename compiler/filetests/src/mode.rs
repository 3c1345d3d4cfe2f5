//! The kinds of derivative that a file is run as.

/// An odd width, so that a lane in the wrong place shows.
const BATCH: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub name: &'static str,
    pub is_reverse: bool,
    pub directions: u64,
    pub is_split: bool,
    pub is_nested: bool,
    pub transposes_rules: bool,
    pub is_structural: bool,
}

impl Mode {
    pub const FORWARD: Mode = Mode {
        name: "forward",
        is_reverse: false,
        directions: 1,
        is_split: false,
        is_nested: false,
        transposes_rules: false,
        is_structural: false,
    };
    pub const REVERSE: Mode = Mode { name: "reverse", is_reverse: true, ..Mode::FORWARD };

    pub const ALL: [Mode; 7] = [
        Mode::FORWARD,
        Mode { name: "forward-batch", directions: BATCH, ..Mode::FORWARD },
        Mode { name: "forward-nested", is_nested: true, ..Mode::FORWARD },
        Mode::REVERSE,
        Mode { name: "reverse-batch", directions: BATCH, ..Mode::REVERSE },
        Mode { name: "reverse-split", is_split: true, ..Mode::REVERSE },
        Mode { name: "reverse-nested", is_nested: true, ..Mode::REVERSE },
    ];

    /// The modes that a list of names stands for. A name may end in `*`.
    pub fn named(names: &str) -> Result<Vec<Mode>, String> {
        let fits = |mode: &Mode, name: &str| match name.strip_suffix('*') {
            Some(start) => mode.name.starts_with(start),
            None => mode.name == name,
        };
        let names = Vec::from_iter(names.split_whitespace());
        let unknown = names.iter().find(|name| !Mode::ALL.iter().any(|mode| fits(mode, name)));
        if let Some(name) = unknown.or(names.is_empty().then_some(&"")) {
            let all = Mode::ALL.map(|mode| mode.name).join(", ");
            return Err(format!("no mode is named `{name}`; the modes are {all}"));
        }
        Ok(Mode::ALL.into_iter().filter(|mode| names.iter().any(|it| fits(mode, it))).collect())
    }
}
