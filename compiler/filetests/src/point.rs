//! Reads an `at` directive: some arguments, and what the function and its derivatives give there.

use autodiff_ir::{Type, Width};

use crate::formula::Cursor;

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The type of the number, or of each element.
    pub ty: Type,
    pub is_list: bool,
    /// Whether the gradient has an entry for each number.
    pub is_active: bool,
    pub is_writable: bool,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub shape: Shape,
    pub numbers: Vec<f64>,
}

#[derive(Clone, Debug)]
pub enum Expected {
    Numbers { value: f64, gradient: Vec<f64> },
    Panic(String),
}

#[derive(Clone, Debug)]
pub struct Point {
    /// The arguments as they were written.
    pub text: String,
    pub arguments: Vec<Argument>,
    pub expected: Expected,
    /// Whether finite differences must agree with the gradient.
    pub is_smooth: bool,
    pub tolerance: Option<f64>,
    pub most_tape: Option<u64>,
}

/// The name and the type of each parameter that takes an argument.
pub type Parameters = [(String, Type)];

/// The number that a `ty` holds in its place.
pub fn rounded(number: f64, ty: Type) -> f64 {
    if ty.width() == Some(Width::F32) { (number as f32).into() } else { number }
}

fn argument(cursor: &mut Cursor, parameter: Type) -> Result<Argument, String> {
    let (is_constant, is_mutable) = (cursor.eat("const"), cursor.eat("mut"));
    let is_list = parameter.is_pointer();
    let (ty, numbers) = if is_list {
        let ty = if cursor.eat("f32") { Type::F32 } else { Type::F64 };
        (ty, cursor.list(["[", "]"], |it| it.formula(&[]))?)
    } else {
        (parameter, vec![cursor.formula(&[])?])
    };
    let is_active = !is_constant && !ty.is_int();
    let shape =
        Shape { ty, is_list, is_active, is_writable: is_list && (is_constant || is_mutable) };
    Ok(Argument { shape, numbers: numbers.into_iter().map(|it| rounded(it, ty)).collect() })
}

/// One point for each list of arguments.
pub fn read(text: &str, parameters: &Parameters) -> Result<Vec<Point>, String> {
    let (mut cursor, mut calls) = (Cursor(text), Vec::new());
    while calls.is_empty() || cursor.peek() == "(" {
        let (start, mut types) = (cursor.0, parameters.iter().map(|it| it.1));
        let count = format!("the function takes {} arguments", parameters.len());
        let arguments = cursor.list(["(", ")"], |it| argument(it, types.next().ok_or(&count)?))?;
        if types.next().is_some() {
            return Err(count);
        }
        calls.push((start[..start.len() - cursor.0.len()].trim().to_owned(), arguments));
    }
    calls.into_iter().map(|(text, arguments)| point(cursor, text, arguments, parameters)).collect()
}

fn point(
    mut cursor: Cursor,
    text: String,
    arguments: Vec<Argument>,
    parameters: &Parameters,
) -> Result<Point, String> {
    let names = parameters.iter().zip(&arguments).map(|(name, it)| (&*name.0, &*it.numbers));
    let names = Vec::from_iter(names);
    let expected = if cursor.eat("panics") {
        Expected::Panic(cursor.text()?)
    } else {
        cursor.expect("value")?;
        let value = cursor.formula(&names)?;
        cursor.expect("gradient")?;
        let gradient = cursor.list(["[", "]"], |it| it.formula(&names))?;
        let active = arguments.iter().filter(|it| it.shape.is_active);
        let count: usize = active.map(|it| it.numbers.len()).sum();
        if gradient.len() != count {
            return Err(format!("the gradient at {text} must have {count} entries"));
        }
        Expected::Numbers { value, gradient }
    };
    let is_smooth = !(cursor.eat("kink") || cursor.eat("redefined"));
    let mut number_after = |word| cursor.eat(word).then(|| cursor.formula(&names)).transpose();
    let (tolerance, most_tape) =
        (number_after("within")?, number_after("tape")?.map(|it| it as u64));
    cursor.end()?;
    Ok(Point { text, arguments, expected, is_smooth, tolerance, most_tape })
}
