//! Inserts text where a wrapper cannot go, as in a struct or in a trait's method.
//!
//! Each line of a list has a count, and then some of the files' text, with what to insert between
//! `«` and `»`. The text must occur just that often in all. White space and commas are not compared.

use crate::failure::Result;

/// Every line of each file stays where it is.
pub fn insert(files: &mut [String], list: &str) -> Result<()> {
    let bare = Vec::from_iter(files.iter().map(|text| Bare::new(text)));
    let mut insertions = Vec::new();
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Line { count, context, pieces } =
            parse(line).ok_or_else(|| format!("`{line}` is no insertion"))?;
        let mut found = 0;
        for (file, Bare { letters, ends }) in bare.iter().enumerate() {
            for (start, _) in letters.match_indices(&context) {
                insertions.extend(pieces.iter().map(|it| (file, ends[start + it.0 - 1], it.1)));
                found += 1;
            }
        }
        if found != count {
            return Err(format!("`{context}` occurs {found} times, not {count}"));
        }
    }
    insertions.sort_by_key(|it| it.1);
    insertions.into_iter().rev().for_each(|(file, at, new)| files[file].insert_str(at, new));
    Ok(())
}

/// The letters of a text that count, and for each of their bytes where it ends in the text.
#[derive(Default)]
struct Bare {
    letters: String,
    ends: Vec<usize>,
}

impl Bare {
    fn new(text: &str) -> Bare {
        let mut bare = Bare::default();
        for (at, letter) in text.char_indices().filter(|it| counts(it.1)) {
            bare.letters.push(letter);
            bare.ends.resize(bare.letters.len(), at + letter.len_utf8());
        }
        bare
    }
}

struct Line<'a> {
    count: usize,
    context: String,
    /// How much of the context comes before each.
    pieces: Vec<(usize, &'a str)>,
}

fn parse(line: &str) -> Option<Line<'_>> {
    let (count, rest) = line.split_once(' ')?;
    let mut parts = rest.split('«');
    let bare = |text: &str| text.chars().filter(|&it| counts(it)).collect::<String>();
    let (mut context, mut pieces) =
        (Some(bare(parts.next()?)).filter(|it| !it.is_empty())?, vec![]);
    for part in parts {
        let (new, after) = part.split_once('»')?;
        pieces.push((context.len(), new));
        context += &bare(after);
    }
    Some(Line { count: count.parse().ok()?, context, pieces })
}

fn counts(letter: char) -> bool {
    !letter.is_whitespace() && letter != ','
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inserted<const N: usize>(files: [&str; N], list: &str) -> Result<[String; N]> {
        let mut files = files.map(str::to_owned);
        insert(&mut files, list).map(|()| files)
    }

    #[test]
    fn the_layout_of_the_file_does_not_matter() {
        let text = "// é\nstruct A { b: B }\nstruct C {\n\tb: B,\n}";
        let expected = "// é\nstruct A { b:Box< B> }\nstruct C { d: D,\n\tb:Box< B>,\n}";
        let list = "# Boxes.\n2 { b:«Box<» B«>» }\n\n1 struct C {« d: D,»";
        assert_eq!(inserted([text], list), Ok([expected.to_owned()]));
    }

    #[test]
    fn the_count_is_over_all_files() {
        let expected = ["f(a) g() f(a)", "g()", "f(a)"].map(str::to_owned);
        assert_eq!(inserted(["f() g() f()", "g()", "f()"], "3 f(«a»"), Ok(expected));
    }

    #[test]
    fn a_list_that_does_not_fit_is_refused() {
        let fault = |list| inserted(["f(a, b); f(a, c);"], list).unwrap_err();
        assert_eq!(fault("1 f(a«, d»"), "`f(a` occurs 2 times, not 1");
        for line in ["f(a«d»", "1 «d»f(", "1 f(«d"] {
            assert_eq!(fault(line), format!("`{line}` is no insertion"));
        }
    }
}
