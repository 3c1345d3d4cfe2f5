//! Gives functions the rules, or the want of a derivative, that Enzyme's tables and attributes ask for.
//!
//! A rule takes the shadow of each pointer. So its function's arguments go into a record, the engine
//! reveals the replica of that, and the rule runs outside on both.

use autodiff_ir::{Marker, Math};

use super::emit::{Record, Writer, fault, leaves, pass_as, returned_in_memory};
use crate::Fault;
use crate::api::{LLVMIntPredicate, Module, Node, Opcode, Place, Ty};
use crate::known::{self, EnzymeRule};
use crate::uses::{addresses_in, calls_of, leading_bytes};

/// The length of a constant's memory is unknown. Only the pages that a rule touches cost anything.
const CONSTANTS_SHADOW: u64 = 1 << 30;

const SIGNATURE: &str = "a rule takes the function's parameters, with a shadow after each pointer; a \
    forward rule also takes one after each float, and a reverse rule ends with the seed and the tape";

/// All that is said of one function.
#[derive(Default)]
struct Rules {
    forward: Option<Node>,
    /// What runs in the forward sweep, and what in the reverse one.
    reverse: Option<[Node; 2]>,
    like: Option<String>,
    is_inactive: bool,
}

/// Says whether any function has a rule, and gives what is wrong with them.
pub fn install(module: Module) -> (bool, Vec<Fault>) {
    let (all, mut faults) = find(module);
    for (function, rules) in &all {
        faults.extend(wrap(*function, rules).err().map(|it| *it));
    }
    (all.iter().any(|it| it.1.forward.is_some() || it.1.reverse.is_some()), faults)
}

fn text_of(variable: Node) -> String {
    let bytes =
        Some(variable).filter(|it| it.is_variable()).and_then(Node::initializer).map(leading_bytes);
    String::from_utf8_lossy(&bytes.unwrap_or_default()).trim_end_matches('\0').to_owned()
}

fn find(module: Module) -> (Vec<(Node, Rules)>, Vec<Fault>) {
    let addresses =
        |variable| Vec::from_iter(addresses_in(module, variable).into_iter().map(|it| it.1));
    let tables =
        module.variables().filter_map(|it| Some((known::enzyme_table(it)?, addresses(it), None)));
    let mut entries = Vec::from_iter(tables);
    for pair in
        module.global("llvm.global.annotations").map(addresses).unwrap_or_default().windows(2)
    {
        if let Some((kind, like)) = known::enzyme_annotation(&text_of(pair[1])) {
            entries.push((kind, vec![pair[0]], Some(like.to_owned())));
        }
    }
    let (mut all, mut faults) = (Vec::<(Node, Rules)>::new(), Vec::new());
    for (kind, entry, like) in entries {
        let Some((&function, rest)) = entry.split_first().filter(|it| it.0.is_function()) else {
            continue;
        };
        let at = all.iter().position(|it| it.0 == function).unwrap_or_else(|| {
            all.push((function, Rules::default()));
            all.len() - 1
        });
        let (rules, are_functions) = (&mut all[at].1, rest.iter().all(|it| it.is_function()));
        match (kind, rest) {
            (EnzymeRule::Inactive, _) => rules.is_inactive = true,
            (EnzymeRule::Like, _) => rules.like = like.or(rest.first().copied().map(text_of)),
            (EnzymeRule::Forward, &[rule]) if are_functions => rules.forward = Some(rule),
            (EnzymeRule::Reverse, &[first, second]) if are_functions => rules.reverse = Some([first, second]),
            _ => faults.push(*misfit(
                function,
                function,
                "its table has the wrong entries",
                "list the function and its forward rule, or the function and both parts of its reverse rule",
            )),
        }
    }
    (all, faults)
}

fn misfit(function: Node, culprit: Node, cause: &str, help: &str) -> Box<Fault> {
    Box::new(fault(
        culprit,
        format!("cannot use the rule of `{}`", known::name(function)),
        cause.to_owned(),
        help,
    ))
}

/// Has every use of a function lead to one that picks what the mode calls for.
fn wrap(function: Node, rules: &Rules) -> Result<(), Box<Fault>> {
    if function.content_type().is_variadic() {
        // The engine does not look into its body, and it may only print.
        return match rules.is_inactive {
            true => {
                calls_of(function).into_iter().for_each(make_call_inactive);
                Ok(())
            }
            false => Err(misfit(
                function,
                function,
                "it takes a variable number of arguments",
                SIGNATURE,
            )),
        };
    }
    let parts = rules.forward.into_iter().chain(rules.reverse.into_iter().flatten());
    let model = parts.chain([function]).find(|it| !it.is_declaration()).unwrap_or(function);
    let wrapper = Writer::like(function, model, "rules");
    wrapper.function.set_name(&format!("{}.rules", function.name()));
    function.replace_uses(wrapper.function);
    let arguments = wrapper.parameters();
    if rules.is_inactive {
        wrapper.function.add_flag("noinline");
        wrapper.mark(Marker::Inactive, &[]);
        let result = wrapper.call_own(function, &arguments);
        wrapper.finish(Some(result));
        return Ok(());
    }
    let call = Call::new(function, model);
    let plain = rules.like.as_ref().map_or(Ok(function), |name| call.imitate(name))?;
    let forward = rules.forward.map_or(Ok(plain), |rule| call.forward(rule))?;
    let reverse = rules.reverse.map_or(Ok(plain), |parts| call.reverse(parts))?;
    let chosen = wrapper.ask(Marker::Choose, &[function, forward, reverse, forward, reverse]);
    let result = wrapper.call_as(function.content_type(), chosen, &arguments, None);
    pass_as(result, function);
    wrapper.finish(Some(result));
    Ok(())
}

fn make_call_inactive(call: Node) {
    let arguments = Vec::from_iter(call.arguments());
    let signature = call.ty().function(&Vec::from_iter(arguments.iter().map(|it| it.ty())));
    let writer = Writer::new(call.function(), "inactive", signature);
    writer.function.add_flag("noinline");
    writer.mark(Marker::Inactive, &[]);
    let result = writer.call_as(call.call_type(), call.callee(), &writer.parameters(), None);
    for place in (0..call.argument_count()).map(Place::Parameter) {
        result.copy_attributes(call, place, &["byval", "sret", "align", "signext", "zeroext"]);
    }
    super::emit::redirect(call, writer.finish(Some(result)), &arguments);
}

/// The record of one call. It starts with the address of its replica.
struct Call {
    function: Node,
    model: Node,
    arguments: Vec<(u64, Ty)>,
    result: (u64, Ty),
    /// Where the record ends, but for a tape.
    bytes: u64,
}

impl Call {
    fn new(function: Node, model: Node) -> Call {
        let (mut record, target) = (Record::default(), function.module().target());
        record.add(8);
        let mut place =
            |ty: Ty| (record.add(if ty.is_void() { 0 } else { target.size_of(ty) }), ty);
        let arguments = function.content_type().parameters().into_iter().map(&mut place).collect();
        let result = place(function.content_type().result());
        Call { function, model, arguments, result, bytes: record.bytes }
    }

    fn fail<T>(&self, culprit: Node, cause: &str) -> Result<T, Box<Fault>> {
        Err(misfit(self.function, culprit, cause, SIGNATURE))
    }

    /// The function's own value, with the derivatives of a function of the C library.
    fn imitate(&self, name: &str) -> Result<Node, Box<Fault>> {
        let (function, ty) = (self.function, self.result.1);
        let writer = Writer::like(function, self.model, "like");
        let fits = |math: &&Math| {
            let is_alike = ty.is_float() && self.arguments.iter().all(|it| it.1 == ty);
            let is_named = [name, name.strip_suffix('f').unwrap_or(name)].contains(&math.name());
            is_alike && is_named && math.arity() == self.arguments.len()
        };
        let Some(&math) = Math::ALL.iter().find(fits) else {
            let cause = format!("`{name}` is no function of the C library with this signature");
            return Err(misfit(
                function,
                function,
                &cause,
                "name one such as \"log1p\", or write a rule",
            ));
        };
        let surrogate = writer.call_named(&known::c_name(math, ty), ty, &writer.parameters());
        let constant = Writer::like(function, self.model, "value");
        constant.function.add_flag("noinline");
        constant.mark(Marker::Inactive, &[]);
        let value = constant.call_own(function, &constant.parameters());
        let value = writer.call_own(constant.finish(Some(value)), &writer.parameters());
        let second = Writer::new(self.model, "second", ty.function(&[ty, ty]));
        second.function.set_name(&known::own_name(Math::StraightThrough));
        let kept = second.function.parameter(1);
        let result = writer.call(second.finish(Some(kept)), &[surrogate, value], None);
        Ok(writer.finish(Some(result)))
    }

    /// The function that the engine sees. `run` runs outside, and `undo` in the reverse sweep.
    fn chosen(&self, run: Node, undo: Option<Node>, bytes: u64) -> Node {
        let (writer, context) =
            (Writer::like(self.function, self.model, "rule"), self.function.context());
        let record = writer.call_named("malloc", context.pointer(), &[writer.size(bytes)]);
        for (&(offset, _), argument) in self.arguments.iter().zip(writer.parameters()) {
            writer.write(argument, record, offset);
        }
        writer.mark(Marker::Reveal, &[record, record]);
        writer.mark(Marker::Outside, &[run, record]);
        if let Some(undo) = undo {
            let idle = [context.pointer(), context.int(16), context.float()];
            let keep =
                Writer::new(self.model, "discard", context.void().function(&idle)).finish(None);
            writer.mark(Marker::Backward, &[undo, record, keep]);
        }
        let result =
            (!self.result.1.is_void()).then(|| writer.read(self.result.1, record, self.result.0));
        writer.call_named("free", context.void(), &[record]);
        writer.finish(result)
    }

    /// Calls a rule with the record's arguments, their shadows and `rest`. Gives the scalars that it returns.
    fn call_rule(
        &self,
        writer: &Writer,
        rule: Node,
        has_tangents: bool,
        rest: &[Node],
    ) -> Result<Vec<Node>, Box<Fault>> {
        let (record, context) = (writer.function.parameter(0), rule.context());
        let replica = writer.read(context.pointer(), record, 0);
        let returned =
            returned_in_memory(rule).filter(|_| returned_in_memory(self.function).is_none());
        let result = returned.unwrap_or(rule.content_type().result());
        let slot = writer.reserve(writer.size_of(result));
        let (mut arguments, mut stand_ins) = (Vec::from_iter(returned.map(|_| slot)), Vec::new());
        for &(offset, ty) in &self.arguments {
            let [value, shadow] = [record, replica].map(|it| writer.read(ty, it, offset));
            arguments.push(value);
            if ty.is_pointer() {
                let is_constant = writer.compare(LLVMIntPredicate::LLVMIntEQ, value, shadow);
                let bytes =
                    writer.select(is_constant, writer.size(CONSTANTS_SHADOW), writer.size(1));
                stand_ins.push(writer.call_named("calloc", ty, &[bytes, writer.size(1)]));
                arguments.push(writer.select(is_constant, stand_ins[stand_ins.len() - 1], shadow));
            } else if ty.is_float() && has_tangents {
                arguments.push(shadow);
            }
        }
        // A rule may leave out a tape that it does not need.
        let (wanted, least) = (rule.content_type().parameters(), arguments.len());
        arguments.extend(rest.iter().take(wanted.len().saturating_sub(least)));
        if !arguments.iter().map(|it| it.ty()).eq(wanted) {
            return self
                .fail(rule, &format!("the parameters of `{}` do not fit", known::name(rule)));
        }
        let value = writer.call_own(rule, &arguments);
        if !value.ty().is_void() {
            writer.write(value, slot, 0);
        }
        stand_ins.into_iter().for_each(|it| _ = writer.call_named("free", context.void(), &[it]));
        Ok(leaves(writer.module.target(), result)
            .into_iter()
            .map(|it| writer.read(it.1, slot, it.0))
            .collect())
    }

    /// Stores the result that a rule gave, or else that of the function itself.
    fn store_result(&self, writer: &Writer, given: Option<Node>) {
        let record = writer.function.parameter(0);
        let run = || {
            let arguments = self.arguments.iter().map(|it| writer.read(it.1, record, it.0));
            writer.call_own(self.function, &Vec::from_iter(arguments))
        };
        if !self.result.1.is_void() {
            writer.write(given.unwrap_or_else(run), record, self.result.0);
        }
    }

    fn check_result(&self) -> Result<(), Box<Fault>> {
        let ty = self.result.1;
        match ty.is_void() || ty.is_integer() || ty.is_float() && !ty.is_vector() {
            true => Ok(()),
            false => Err(misfit(
                self.function,
                self.function,
                "it returns a pointer or a struct",
                "have it write its results through a pointer",
            )),
        }
    }

    /// The rule returns the tangent, perhaps after the value.
    fn forward(&self, rule: Node) -> Result<Node, Box<Fault>> {
        self.check_result()?;
        let (writer, (offset, ty)) = (Writer::thunk(self.model, "forward"), self.result);
        let mut returned = self.call_rule(&writer, rule, true, &[])?;
        if ty.is_float() {
            let Some(tangent) = returned.pop().filter(|it| it.ty() == ty) else {
                return self
                    .fail(rule, &format!("`{}` does not return the tangent", known::name(rule)));
            };
            let replica = writer.read(rule.context().pointer(), writer.function.parameter(0), 0);
            writer.write(tangent, replica, offset);
        }
        self.store_result(&writer, returned.pop().filter(|it| it.ty() == ty));
        Ok(self.chosen(writer.finish(None), None, self.bytes))
    }

    /// The first part returns a tape, the value, both or nothing. The second returns the gradient of
    /// each float that is passed by value.
    fn reverse(&self, [first, second]: [Node; 2]) -> Result<Node, Box<Fault>> {
        self.check_result()?;
        let (writer, (offset, ty)) = (Writer::thunk(self.model, "augmented"), self.result);
        let mut tape = self.call_rule(&writer, first, false, &[])?;
        let pointers = self.arguments.iter().filter(|it| it.1.is_pointer()).count();
        let before_tape = self.arguments.len()
            + pointers
            + usize::from(ty.is_float())
            + usize::from(returned_in_memory(second).is_some());
        let taken = (second.parameter_count() as usize).saturating_sub(before_tape);
        let has_value = tape.len() > taken;
        self.store_result(&writer, tape.pop_if(|it| has_value && it.ty() == ty));
        let mut record = Record { bytes: self.bytes };
        let places =
            Vec::from_iter(tape.iter().map(|it| (record.add(writer.size_of(it.ty())), it.ty())));
        tape.iter()
            .zip(&places)
            .for_each(|(&part, place)| writer.write(part, writer.function.parameter(0), place.0));
        let run = writer.finish(None);

        let writer = Writer::thunk(self.model, "reverse");
        let data = writer.function.parameter(0);
        let replica = writer.read(first.context().pointer(), data, 0);
        let seed = ty.is_float().then(|| writer.read(ty, replica, offset));
        let rest = Vec::from_iter(
            seed.into_iter().chain(places.iter().map(|it| writer.read(it.1, data, it.0))),
        );
        let gradients = self.call_rule(&writer, second, false, &rest)?;
        let floats = self.arguments.iter().filter(|it| it.1.is_float());
        let floats = floats.flat_map(|&(at, ty)| {
            leaves(writer.module.target(), ty).into_iter().map(move |it| (at + it.0, it.1))
        });
        let floats = Vec::from_iter(floats);
        if !gradients.iter().map(|it| it.ty()).eq(floats.iter().map(|it| it.1)) {
            return self.fail(
                second,
                &format!("`{}` does not return a gradient for each float", known::name(second)),
            );
        }
        for (gradient, (at, ty)) in gradients.into_iter().zip(floats) {
            writer.write(
                writer.binary(Opcode::LLVMFAdd, writer.read(ty, replica, at), gradient),
                replica,
                at,
            );
        }
        Ok(self.chosen(run, Some(writer.finish(None)), record.bytes))
    }
}
