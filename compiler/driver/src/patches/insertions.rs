//! Inserts text where a wrapper cannot go, as in a struct or in a trait's method.
//!
//! Each line of a list has a count, and then some of the file's text, with what to insert between
//! `«` and `»`. The text must occur just that often. White space and commas are not compared.

use crate::failure::Result;

/// Every line of the file stays where it is.
pub fn insert(text: &str, list: &str) -> Result<String> {
    // The letters that count, and for each of their bytes where it ends in the text.
    let (mut bare, mut ends) = (String::new(), Vec::new());
    for (at, letter) in text.char_indices().filter(|it| counts(it.1)) {
        bare.push(letter);
        ends.resize(bare.len(), at + letter.len_utf8());
    }
    let mut insertions = Vec::new();
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Line { count, context, pieces } =
            parse(line).ok_or_else(|| format!("`{line}` is no insertion"))?;
        let starts: Vec<_> = bare.match_indices(&context).map(|found| found.0).collect();
        if starts.len() != count {
            return Err(format!("`{context}` occurs {} times, not {count}", starts.len()));
        }
        for start in starts {
            insertions.extend(pieces.iter().map(|&(after, new)| (ends[start + after - 1], new)));
        }
    }
    insertions.sort_by_key(|it| it.0);
    let mut text = text.to_owned();
    insertions.into_iter().rev().for_each(|(at, new)| text.insert_str(at, new));
    Ok(text)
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

    #[test]
    fn the_layout_of_the_file_does_not_matter() {
        let text = "// é\nstruct A { b: B }\nstruct C {\n\tb: B,\n}";
        let expected = "// é\nstruct A { b:Box< B> }\nstruct C { d: D,\n\tb:Box< B>,\n}";
        let list = "# Boxes.\n2 { b:«Box<» B«>» }\n\n1 struct C {« d: D,»";
        assert_eq!(insert(text, list).as_deref(), Ok(expected));
    }

    #[test]
    fn a_list_that_does_not_fit_is_refused() {
        let fault = |list| insert("f(a, b); f(a, c);", list).unwrap_err();
        assert_eq!(fault("1 f(a«, d»"), "`f(a` occurs 2 times, not 1");
        for line in ["f(a«d»", "1 «d»f(", "1 f(«d"] {
            assert_eq!(fault(line), format!("`{line}` is no insertion"));
        }
    }
}
