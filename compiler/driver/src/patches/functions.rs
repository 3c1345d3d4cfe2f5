//! Finds the functions in a source file, and renames those that a patch wraps.
//!
//! It reads tokens and not syntax, so it sees into macros too.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::failure::Result;

/// What the name of a wrapped function starts with.
const PLAIN: &str = "plain_";

struct Function {
    name: String,
    /// The bytes of the name.
    place: Range<usize>,
    /// From the visibility to the return type.
    signature: Vec<String>,
    /// The header of the `impl` block or module around it. It is empty if there is none.
    owner: Vec<String>,
}

/// What one or more files define and mention.
#[derive(Default)]
pub struct Outline {
    functions: Vec<Function>,
    /// The names that occur with [`PLAIN`] before them.
    wrapped: Vec<String>,
}

impl Outline {
    /// Adds a file, and gives the paths that it passes to `include!`.
    pub fn read(&mut self, text: &str) -> Result<Vec<String>> {
        let mut includes = Vec::new();
        self.walk(tokens(text)?, &[], &mut includes);
        Ok(includes)
    }

    fn walk(&mut self, stream: TokenStream, owner: &[String], includes: &mut Vec<String>) {
        let tokens: Vec<_> = stream.into_iter().collect();
        // Where the current item starts, after its attributes.
        let mut start = 0;
        for (at, token) in tokens.iter().enumerate() {
            let item = &tokens[start..];
            match token {
                TokenTree::Ident(word) if word == "fn" => {
                    if let Some(TokenTree::Ident(name)) = tokens.get(at + 1) {
                        self.functions.push(Function {
                            name: name.to_string(),
                            place: name.span().byte_range(),
                            signature: header(item),
                            owner: owner.to_vec(),
                        });
                    }
                }
                TokenTree::Ident(word) if word == "include" => {
                    includes.extend(included_path(&tokens[at + 1..]));
                }
                TokenTree::Ident(word) => {
                    self.wrapped.extend(word.to_string().strip_prefix(PLAIN).map(str::to_owned));
                }
                TokenTree::Group(group) => {
                    let is_block = group.delimiter() == Delimiter::Brace;
                    let is_module = at >= 2 && is(&tokens[at - 2], "mod");
                    if is_block && (is_module || is(&item[0], "impl")) {
                        self.walk(group.stream(), &header(item), includes);
                    } else {
                        self.walk(group.stream(), owner, includes);
                    }
                    if is_block || is_attribute(&tokens[start..at]) {
                        start = at + 1;
                    }
                }
                _ if is(token, ";") => start = at + 1,
                _ => {}
            }
        }
    }

    /// The one function that `wrapper` takes the place of.
    fn counterpart(&self, wrapper: &Function) -> Result<&Function> {
        let mut found: Vec<_> =
            self.functions.iter().filter(|it| it.signature == wrapper.signature).collect();
        let count = found.len();
        if count > 1 {
            found.retain(|it| it.owner == wrapper.owner);
        }
        match found[..] {
            [only] => Ok(only),
            _ => Err(format!("{count} functions are `{}`", wrapper.signature.join(" "))),
        }
    }
}

/// Renames each function that `patch` wraps. Every line stays where it is.
pub fn make_way(original: &str, patch: &Outline) -> Result<String> {
    let mut outline = Outline::default();
    outline.read(original)?;
    let mut starts = Vec::new();
    for wrapper in patch.functions.iter().filter(|it| patch.wrapped.contains(&it.name)) {
        let start = outline.counterpart(wrapper)?.place.start;
        if starts.contains(&start) {
            return Err(format!("`{}` is wrapped twice", wrapper.name));
        }
        starts.push(start);
    }
    starts.sort_unstable();
    let mut text = original.to_owned();
    for start in starts.into_iter().rev() {
        text.insert_str(start, PLAIN);
    }
    Ok(text)
}

/// The bytes between the braces of an inline module, by its `path` from the top of the file.
pub fn module_body(text: &str, path: &[&str]) -> Result<Range<usize>> {
    let (mut stream, mut body) = (tokens(text)?, 0..text.len());
    for name in path {
        let items: Vec<_> = stream.into_iter().collect();
        let blocks = items.windows(3).filter_map(|it| match it {
            [word, id, TokenTree::Group(block)] if is(word, "mod") && is(id, name) => Some(block),
            _ => None,
        });
        let blocks: Vec<_> = blocks.collect();
        let [block] = blocks[..] else {
            return Err(format!("{} inline modules are `{name}`", blocks.len()));
        };
        body = block.span_open().byte_range().end..block.span_close().byte_range().start;
        stream = block.stream();
    }
    Ok(body)
}

fn tokens(text: &str) -> Result<TokenStream> {
    text.parse().map_err(|_| "it is not valid Rust".to_owned())
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        _ => false,
    }
}

/// Whether a group after these tokens completes an attribute.
fn is_attribute(before: &[TokenTree]) -> bool {
    match before {
        [hash] => is(hash, "#"),
        [hash, bang] => is(hash, "#") && is(bang, "!"),
        _ => false,
    }
}

fn included_path(after: &[TokenTree]) -> Option<String> {
    let [bang, TokenTree::Group(group), ..] = after else { return None };
    let literal = is(bang, "!").then(|| group.stream().to_string())?;
    Some(literal.strip_prefix('"')?.strip_suffix('"')?.to_owned())
}

/// An item's words up to its `where` clause or its body.
fn header(item: &[TokenTree]) -> Vec<String> {
    let is_end = |token: &TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => is(token, "where") || is(token, ";"),
    };
    let mut words = Vec::new();
    spell(item.iter().take_while(|token| !is_end(token)).cloned(), &mut words);
    words
}

/// Leaves out what no caller can tell: trailing commas, and `mut` before a parameter.
fn spell(tokens: impl IntoIterator<Item = TokenTree>, words: &mut Vec<String>) {
    let close = |words: &mut Vec<String>, mark: &str| {
        words.pop_if(|last| last == ",");
        words.push(mark.to_owned());
    };
    for token in tokens {
        match &token {
            TokenTree::Group(group) => {
                let (opening, closing) = match group.delimiter() {
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
                };
                words.push(opening.to_owned());
                spell(group.stream(), words);
                close(words, closing);
            }
            _ if is(&token, ">") => close(words, ">"),
            _ if is(&token, "mut") && words.last().is_some_and(|it| it == "(" || it == ",") => {}
            _ => words.push(token.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(original: &str, patch: &str) -> Result<String> {
        let mut outline = Outline::default();
        outline.read(patch)?;
        make_way(original, &outline)
    }

    #[test]
    fn only_the_name_of_a_wrapped_function_changes() {
        let original =
            "/// é fn f\n#[inline]\npub fn f<T,>(mut a: T,) where T: A { f(a) } fn g() {}";
        let patch = "pub fn f<T>(a: T) { plain_f(a) } fn g() {}";
        assert_eq!(patched(original, patch), Ok(original.replace("fn f<", "fn plain_f<")));
    }

    #[test]
    fn another_signature_is_not_taken() {
        let patch = "pub fn f(a: &u8) -> u8 { plain_f(a) }";
        for original in [
            "pub fn f(a: &mut u8) -> u8 {}",
            "pub fn f(b: &u8) -> u8 {}",
            "pub fn f(a: &u8) -> i8 {}",
            "pub const fn f(a: &u8) -> u8 {}",
            "fn f(a: &u8) -> u8 {}",
        ] {
            let expected = "0 functions are `pub fn f ( a : & u8 ) - > u8`";
            assert_eq!(patched(original, patch), Err(expected.to_owned()), "{original}");
        }
    }

    #[test]
    fn the_impl_block_decides_between_equals() {
        let original = "impl A { fn f() {} } impl<T> B<T> where T: C { fn f() {} }";
        let renamed = patched(original, "impl<T> B<T> { fn f() { plain_f() } }");
        assert_eq!(renamed, Ok(original.replace("C { fn f", "C { fn plain_f")));
        let unclear = patched(original, "impl D { fn f() { plain_f() } }");
        assert_eq!(unclear, Err("2 functions are `fn f ( )`".to_owned()));
    }

    #[test]
    fn a_function_of_the_file_comes_before_its_equal_in_a_module() {
        let renamed = patched("pub mod a { fn f() {} } fn f() {}", "fn f() { plain_f() }");
        assert_eq!(renamed.as_deref(), Ok("pub mod a { fn f() {} } fn plain_f() {}"));
    }

    #[test]
    fn a_module_is_found_by_its_path() {
        let text = "// é\nmod b {1} pub mod a { mod b {2} mod c; mod d {} mod d {} }";
        let body = |path| module_body(text, path).map(|it| &text[it]);
        assert_eq!(body(&[]), Ok(text));
        assert_eq!(body(&["b"]), Ok("1"));
        assert_eq!(body(&["a", "b"]), Ok("2"));
        assert_eq!(body(&["a", "c"]), Err("0 inline modules are `c`".to_owned()));
        assert_eq!(body(&["a", "d"]), Err("2 inline modules are `d`".to_owned()));
    }

    #[test]
    fn macros_are_searched() {
        let original = "macro_rules! m { ($t:ty) => { impl A { fn f(a: $t) {} } } }";
        let renamed =
            patched(original, "macro_rules! n { ($t:ty) => { fn f(a: $t) { plain_f } } }");
        assert_eq!(renamed, Ok(original.replace("fn f", "fn plain_f")));
    }

    #[test]
    fn includes_are_reported() {
        let includes = Outline::default().read(r#"mod a { include!("../b.rs"); } fn include() {}"#);
        assert_eq!(includes, Ok(vec!["../b.rs".to_owned()]));
    }
}
