//! Reads the arguments of `__enzyme_autodiff` and `__enzyme_fwddiff`.

use super::emit::{floats_in, leaves, returned_in_memory};
use crate::api::{Node, Opcode, Place, Ty, TypeKind};
use crate::known;

/// Marks an argument that belongs to the same struct as the one before it.
pub const CONTINUES: &str = "autodiff-continues";

const WIDEST: u128 = 1 << 10;

/// Why a call cannot be read.
pub struct Misfit {
    pub cause: String,
    pub help: &'static str,
}

/// The position of one of the call's arguments.
pub type Given = u32;

/// The shadow of one direction.
#[derive(Clone, Copy)]
pub enum Shadow {
    Given(Given),
    /// It lies this many strides past the first.
    Strided {
        first: Given,
        stride: Given,
        steps: u64,
    },
}

pub enum Activity {
    Constant,
    /// Its gradient is a part of the result.
    Returned,
    Duplicated(Vec<Shadow>),
}

pub struct Argument {
    /// Of the function's parameter.
    pub position: u32,
    pub primal: Given,
    pub activity: Activity,
}

pub struct Request {
    pub function: Node,
    pub is_reverse: bool,
    pub width: u64,
    pub arguments: Vec<Argument>,
    /// What the function returns, unless the call passes the memory for that itself.
    pub result: Ty,
    pub is_result_constant: bool,
    pub returns_value: bool,
    /// For each direction, one for each float of the result.
    pub seeds: Vec<Given>,
}

const COUNT: &str = "pass each parameter once; a shadow follows each pointer, and in forward mode each \
    float, unless `enzyme_const` comes before it";

fn misfit<T>(cause: String, help: &'static str) -> Result<T, Misfit> {
    Err(Misfit { cause, help })
}

pub fn read(call: Node, is_reverse: bool) -> Result<Request, Misfit> {
    let first = u32::from(returned_in_memory(call).is_some());
    let function =
        (first < call.argument_count()).then(|| function_in(call.operand(first))).flatten();
    let Some(function) = function else {
        let help = "name a function, or a lambda without captures, as the first argument";
        return misfit(
            "the function to differentiate is not known when the program is linked".to_owned(),
            help,
        );
    };
    if function.content_type().is_variadic() {
        let help = "differentiate a function with fixed parameters that calls it";
        return misfit(
            format!("`{}` takes a variable number of arguments", known::name(function)),
            help,
        );
    }
    let attempt =
        |hides_result| Reader { call, function, is_reverse, next: first + 1 }.request(hides_result);
    // A large result is returned through a pointer, which the call may pass with its shadow.
    let is_in_memory = returned_in_memory(function).is_some();
    attempt(is_in_memory).or_else(|misfit| attempt(false).map_err(|_| misfit))
}

fn function_in(value: Node) -> Option<Node> {
    if value.is_function() {
        return Some(value);
    }
    let is_loaded = value.is(Opcode::LLVMLoad);
    let global =
        Some(if is_loaded { value.operand(0) } else { value }).filter(|it| it.is_global())?;
    match global.is_variable() {
        true if is_loaded && is_never_written(global) => function_in(global.initializer()?),
        // It is an alias.
        false if !is_loaded => function_in(global.operand(0)),
        _ => None,
    }
}

fn is_never_written(variable: Node) -> bool {
    variable.is_read_only()
        || variable.is_private() && variable.users().iter().all(|it| it.is(Opcode::LLVMLoad))
}

fn marker_in(value: Node) -> Option<String> {
    known::enzyme_marker(if value.is(Opcode::LLVMLoad) { value.operand(0) } else { value })
}

/// What a C programmer would call a type.
pub fn spell(ty: Ty) -> &'static str {
    match ty.kind() {
        TypeKind::LLVMPointerTypeKind => "a pointer",
        TypeKind::LLVMIntegerTypeKind => "an integer",
        TypeKind::LLVMFloatTypeKind | TypeKind::LLVMDoubleTypeKind => "a float",
        TypeKind::LLVMX86_FP80TypeKind | TypeKind::LLVMFP128TypeKind => "a `long double`",
        TypeKind::LLVMHalfTypeKind | TypeKind::LLVMBFloatTypeKind => "a half-precision float",
        _ => "a struct or a vector",
    }
}

struct Reader {
    call: Node,
    function: Node,
    is_reverse: bool,
    next: Given,
}

impl Reader {
    fn peek(&self) -> Option<Node> {
        (self.next < self.call.argument_count()).then(|| self.call.operand(self.next))
    }

    fn name(&self) -> String {
        known::name(self.function)
    }

    /// The next argument, which stands for `what` and must convert to `ty` as it would in a call.
    fn take(&mut self, ty: Ty, what: &str) -> Result<Given, Misfit> {
        let Some(value) = self.peek() else { return misfit(format!("{what} is missing"), COUNT) };
        if let Some(marker) = marker_in(value) {
            return misfit(format!("`{marker}` stands where {what} should"), COUNT);
        }
        let are_floats = [ty, value.ty()].iter().all(|it| it.is_float() && !it.is_vector());
        let is_null = ty.is_pointer() && value.ty().is_integer() && value.bits() == Some(0);
        if !(ty == value.ty()
            || are_floats
            || is_null
            || ty.is_integer() && value.ty().is_integer())
        {
            return misfit(
                format!("{what} should be {}, but is {}", spell(ty), spell(value.ty())),
                COUNT,
            );
        }
        self.next += 1;
        Ok(self.next - 1)
    }

    /// Reads the markers that speak of the whole call, and gives the first that does not.
    fn markers(&mut self, request: &mut Request) -> Result<Option<String>, Misfit> {
        while let Some(marker) = self.peek().and_then(marker_in) {
            self.next += 1;
            match &marker["enzyme_".len()..] {
                "const" | "dup" | "dupnoneed" | "out" | "dupv" | "dupnoneedv" => {
                    return Ok(Some(marker));
                }
                "width" => {
                    let width = self.peek().filter(|it| it.ty().is_integer()).and_then(Node::bits);
                    let Some(width @ 1..=WIDEST) = width.filter(|_| request.arguments.is_empty())
                    else {
                        let cause = format!(
                            "`enzyme_width` is not followed by a constant from 1 to {WIDEST}"
                        );
                        return misfit(cause, "put it and the number straight after the function");
                    };
                    (request.width, self.next) = (width as u64, self.next + 1);
                }
                "primal_return" => request.returns_value = true,
                "const_return" => request.is_result_constant = true,
                // The engine behaves so anyway.
                "runtime_activity" | "strong_zero" | "nofree" | "noret" | "not_overwritten"
                | "active_return" | "dup_return" => {}
                _ => return misfit(format!("`{marker}` is not supported"), "leave it out"),
            }
        }
        Ok(None)
    }

    fn request(mut self, hides_result: bool) -> Result<Request, Misfit> {
        let (function, is_reverse) = (self.function, self.is_reverse);
        let in_memory = returned_in_memory(function).filter(|_| hides_result);
        let mut request = Request {
            function,
            is_reverse,
            width: 1,
            arguments: Vec::new(),
            result: in_memory.unwrap_or(function.content_type().result()),
            is_result_constant: false,
            returns_value: false,
            seeds: Vec::new(),
        };
        let (mut position, mut number) = (u32::from(hides_result), 1);
        while position < function.parameter_count() {
            let marker = self.markers(&mut request)?;
            let what = format!("argument {number} of `{}`", self.name());
            let arguments = self.argument(position, marker.as_deref(), request.width, &what)?;
            (position, number) = (position + arguments.len() as u32, number + 1);
            request.arguments.extend(arguments);
        }
        let has_stray_marker = self.markers(&mut request)?.is_some();
        self.seeds(&mut request)?;
        if has_stray_marker || self.peek().is_some() {
            return misfit(format!("there are more arguments than `{}` takes", self.name()), COUNT);
        }
        Ok(request)
    }

    /// One argument as the user sees it, which may fill several parameters.
    fn argument(
        &mut self,
        position: u32,
        marker: Option<&str>,
        width: u64,
        what: &str,
    ) -> Result<Vec<Argument>, Misfit> {
        let is_strided = marker.is_some_and(|it| it.ends_with('v'));
        let word = self.call.context().int(64);
        let stride =
            is_strided.then(|| self.take(word, &format!("the stride of {what}"))).transpose()?;
        let continues =
            |at: &Given| self.call.attribute(Place::Parameter(*at), CONTINUES).is_some();
        let parts =
            1 + (self.next + 1..self.call.argument_count()).take_while(continues).count() as u32;
        let positions = position..(position + parts).min(self.function.parameter_count());
        let types = Vec::from_iter(positions.clone().map(|it| self.function.parameter(it).ty()));

        let target = self.function.module().target();
        let is_float = |ty: &Ty| floats_in(target, *ty).is_some();
        let is_odd = |ty: &&Ty| {
            leaves(target, **ty)
                .iter()
                .any(|it| !(it.1.is_float() || it.1.is_pointer() || it.1.is_integer()))
        };
        let (has_floats, has_pointers) =
            (types.iter().any(is_float), types.iter().any(|it| it.is_pointer()));
        if let Some(&odd) = types.iter().find(is_odd).filter(|_| marker != Some("enzyme_const")) {
            return misfit(
                format!("{what} is {}", spell(odd)),
                "use `double` or `float`, or put `enzyme_const` before it",
            );
        }
        let has_shadow = match marker {
            Some("enzyme_const") => false,
            Some("enzyme_out") if !self.is_reverse => {
                return misfit(
                    format!("{what} is `enzyme_out` in forward mode"),
                    "mark it `enzyme_dup`, and pass its tangent after it",
                );
            }
            Some("enzyme_out") if !has_floats || has_pointers => {
                return misfit(
                    format!("{what} is `enzyme_out`, but is {}", spell(types[0])),
                    "`enzyme_out` is for floats that are passed by value; mark a pointer `enzyme_dup`, and pass its shadow after it",
                );
            }
            Some("enzyme_out") => false,
            Some(_) => true,
            None => has_pointers || has_floats && !self.is_reverse,
        };
        if has_shadow && has_floats && self.is_reverse {
            return misfit(
                format!("{what} is passed by value, so no shadow can receive its gradient"),
                "mark a float `enzyme_out`, which returns its gradient, and pass a struct by pointer",
            );
        }
        if is_strided && !types[0].is_pointer() {
            return misfit(
                format!("{what} has a stride, but is {}", spell(types[0])),
                "mark it `enzyme_dup`, and pass a shadow for each direction",
            );
        }

        let mut arguments = Vec::new();
        for (position, ty) in positions.zip(&types) {
            let activity = match marker {
                _ if has_shadow => Activity::Duplicated(Vec::new()),
                None | Some("enzyme_out") if is_float(ty) => Activity::Returned,
                _ => Activity::Constant,
            };
            arguments.push(Argument { position, primal: self.take(*ty, what)?, activity });
        }
        for _ in 0..if is_strided { 1 } else { width } {
            for (argument, &ty) in arguments.iter_mut().zip(&types) {
                let Activity::Duplicated(shadows) = &mut argument.activity else { continue };
                let first = self.take(ty, &format!("the shadow of {what}"))?;
                let is_null = |at: Given| {
                    self.call.operand(at).is_constant() && self.call.operand(at).is_zero()
                };
                if ty.is_pointer() && is_null(first) && !is_null(argument.primal) {
                    return misfit(
                        format!("the shadow of {what} is null"),
                        "put `enzyme_const` before a pointer that has no shadow",
                    );
                }
                match stride {
                    Some(stride) => shadows.extend((0..width).map(|steps| Shadow::Strided {
                        first,
                        stride,
                        steps,
                    })),
                    None => shadows.push(Shadow::Given(first)),
                }
            }
        }
        Ok(arguments)
    }

    /// One float that is returned has the seed 1, unless the call ends with another.
    fn seeds(&mut self, request: &mut Request) -> Result<(), Misfit> {
        let leaves = leaves(self.function.module().target(), request.result);
        let is_plain = |ty: Ty| ty.is_integer() || ty.is_pointer();
        if request.is_result_constant || leaves.iter().all(|it| is_plain(it.1)) {
            return Ok(());
        }
        if let Some(odd) = leaves.iter().find(|it| !is_plain(it.1) && !it.1.is_float()) {
            return misfit(
                format!("`{}` returns {}", self.name(), spell(odd.1)),
                "return `double` or `float`",
            );
        }
        if !self.is_reverse || leaves.len() == 1 && self.peek().is_none() {
            return Ok(());
        }
        let floats = floats_in(self.function.module().target(), request.result);
        let left = u64::from(self.call.argument_count() - self.next);
        let Some((float, _)) = floats.filter(|it| left == it.1 * request.width || it.1 == 1) else {
            let help = "have it write them through a pointer, whose shadow holds the seeds";
            return misfit(
                format!("`{}` returns several values, and they have no seeds", self.name()),
                help,
            );
        };
        // Anything but floats is one argument too many.
        while left == leaves.len() as u64 * request.width
            && self.peek().is_some_and(|it| it.ty().is_float())
        {
            request.seeds.push(self.take(float, "a seed")?);
        }
        Ok(())
    }
}
