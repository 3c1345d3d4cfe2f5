//! Writes the thunk of a call, and the function that packs its arguments and makes the request.
//!
//! A replica serves one direction. So a batch that has any runs once for each direction, and takes back
//! all but the last run's writes.

use autodiff_ir::{Marker, Width};
use autodiff_request::{Description, LoneRule, Mode, PROTOCOL};

use super::arguments::{Activity, Given, Misfit, Request, Shadow, spell};
use super::emit::{Record, Writer, floats_in, leaves, redirect, returned_in_memory};
use crate::api::{Node, Opcode, Place, Target, Ty};
use crate::known;
use crate::positions::positions;

/// How the derivative of a value crosses the boundary.
#[derive(Clone, Copy, PartialEq)]
enum Crossing {
    Constant,
    /// So many floats, whose shadow has the directions of each side by side.
    Floats(Ty, u64),
    /// The value is a pointer, and its shadow points to the replica.
    Pointer,
    /// The value is any other, and its shadow is its replica.
    Replica,
}

/// A value and its shadow in the pack.
#[derive(Clone, Copy)]
struct Field {
    ty: Ty,
    crossing: Crossing,
    value: u64,
    shadow: u64,
}

struct Pack<'a> {
    request: &'a Request,
    target: Target,
    /// How often the derivative runs, and for how many directions each time.
    passes: u64,
    directions: u64,
    arguments: Vec<Field>,
    result: Field,
    takes_back: u64,
    bytes: u64,
}

/// Has `call` do what it asks for.
pub fn replace(call: Node, name: &str, request: &Request, has_rules: bool) -> Result<(), Misfit> {
    let pack = Pack::new(request, has_rules);
    let declared = returned_in_memory(call).unwrap_or(call.ty());
    let is_used = call.first_use().is_some() || returned_in_memory(call).is_some();
    let places =
        pack.places_in(declared).or_else(|it| if is_used { Err(it) } else { Ok(Vec::new()) })?;

    // The function and the markers have served their purpose.
    let is_spent = |it: &Node| it.is_function() || known::enzyme_marker(*it).is_some();
    let mut arguments = Vec::from_iter(call.arguments());
    let first = usize::from(returned_in_memory(call).is_some());
    arguments[first] =
        Some(arguments[first]).filter(|it| !is_spent(it)).unwrap_or(arguments[first].ty().zero());
    let signature = call.ty().function(&Vec::from_iter(arguments.iter().map(|it| it.ty())));
    let writer = Writer::new(call.function(), "request", signature);
    let thunk = pack.thunk(call, name);
    let (data, given) = (writer.reserve(pack.bytes), writer.parameters());
    let out = if first == 1 { given[0] } else { writer.reserve(writer.size_of(declared)) };
    if !declared.is_void() {
        writer.write(declared.zero(), out, 0);
    }
    for pass in 0..pack.passes {
        pack.fill(&writer, data, pass);
        writer.mark(Marker::Request, &[thunk, data]);
        for (output, &(offset, ty)) in
            pack.outputs().iter().zip(&places).filter(|it| it.0.pass == pass)
        {
            writer.write(
                convert(&writer, writer.read(output.ty, data, output.offset), ty),
                out,
                offset,
            );
        }
    }
    let result = (!call.ty().is_void()).then(|| writer.read(declared, out, 0));
    redirect(call, writer.finish(result), &arguments);
    Ok(())
}

/// Converts an argument as a call with a prototype would have.
fn convert(writer: &Writer, value: Node, ty: Ty) -> Node {
    match (value.ty(), ty) {
        (from, to) if from == to => value,
        (_, to) if to.is_pointer() => to.zero(),
        (_, to) if to.is_float() => writer.convert_float(value, to),
        (from, to) if to.int_bits() < from.int_bits() => writer.cast(Opcode::LLVMTrunc, value, to),
        (from, to) if from.int_bits() == 1 => writer.cast(Opcode::LLVMZExt, value, to),
        (_, to) => writer.cast(Opcode::LLVMSExt, value, to),
    }
}

/// A scalar of the call's result, and where a pass leaves it.
struct Output {
    pass: u64,
    offset: u64,
    ty: Ty,
}

impl<'a> Pack<'a> {
    fn new(request: &'a Request, has_rules: bool) -> Pack<'a> {
        let (function, target) = (request.function, request.function.module().target());
        let by_value =
            |ty| floats_in(target, ty).map_or(Crossing::Replica, |it| Crossing::Floats(it.0, it.1));
        let mut crossings = Vec::from_iter(request.arguments.iter().map(|argument| {
            let ty = function.parameter(argument.position).ty();
            match argument.activity {
                Activity::Constant => (ty, Crossing::Constant),
                _ if ty.is_pointer() => (ty, Crossing::Pointer),
                _ => (ty, by_value(ty)),
            }
        }));
        let is_active =
            |it: &(u64, Ty)| it.1.is_float() || it.1.is_pointer() && !request.is_reverse;
        let is_active =
            !request.is_result_constant && leaves(target, request.result).iter().any(is_active);
        crossings.push((
            request.result,
            if is_active { by_value(request.result) } else { Crossing::Constant },
        ));

        let has_replicas =
            crossings.iter().any(|it| matches!(it.1, Crossing::Pointer | Crossing::Replica));
        let passes = if has_replicas || has_rules { request.width } else { 1 };
        let (directions, mut record) = (request.width / passes, Record::default());
        let mut field = |(ty, crossing): (Ty, Crossing)| {
            let bytes = if ty.is_void() { 0 } else { target.size_of(ty) };
            Field { ty, crossing, value: record.add(bytes), shadow: record.add(bytes * directions) }
        };
        let mut arguments: Vec<Field> = crossings.into_iter().map(&mut field).collect();
        let (result, takes_back) = (arguments.pop().expect("it came last"), record.add(8));
        Pack {
            request,
            target,
            passes,
            directions,
            arguments,
            result,
            takes_back,
            bytes: record.bytes,
        }
    }

    /// Where the shadow of each scalar of a field lies, for one direction of its pass.
    fn shadows(&self, field: Field, direction: u64) -> Vec<(u64, Ty)> {
        let place = |(offset, ty): (u64, Ty)| {
            (field.shadow + offset * self.directions + direction * self.target.size_of(ty), ty)
        };
        leaves(self.target, field.ty).into_iter().map(place).collect()
    }

    /// The value if it was asked for, then each derivative in all its directions.
    fn outputs(&self) -> Vec<Output> {
        let (request, mut outputs) = (self.request, Vec::new());
        let is_constant = self.result.crossing == Crossing::Constant;
        if request.returns_value {
            let output =
                |(at, ty)| Output { pass: self.passes - 1, offset: self.result.value + at, ty };
            outputs.extend(leaves(self.target, self.result.ty).into_iter().map(output));
        }
        let returned = self.arguments.iter().zip(&request.arguments);
        let returned =
            returned.filter(|it| matches!(it.1.activity, Activity::Returned)).map(|it| it.0);
        for &field in returned.chain((!request.is_reverse && !is_constant).then_some(&self.result))
        {
            for direction in 0..request.width {
                let pass = direction / self.directions;
                let shadows = self.shadows(field, direction % self.directions);
                outputs.extend(shadows.into_iter().map(|(offset, ty)| Output { pass, offset, ty }));
            }
        }
        outputs
    }

    /// Where each output goes in the result that the call declares.
    fn places_in(&self, declared: Ty) -> Result<Vec<(u64, Ty)>, Misfit> {
        let (outputs, mut places) = (self.outputs(), leaves(self.target, declared));
        if outputs.is_empty() || declared.is_void() {
            return Ok(Vec::new());
        }
        if places.len() != outputs.len() {
            // These are padding, or empty structs.
            places.retain(|it| it.1 != declared.context().int(8));
        }
        let help = "declare its result as a float, or as a struct with a field for each derivative";
        if places.len() != outputs.len() {
            let cause = format!(
                "it gives {} values, but its declared result holds {}",
                outputs.len(),
                places.len()
            );
            return Err(Misfit { cause, help });
        }
        let kind = |ty: Ty| (ty.is_float(), ty.is_pointer(), ty.is_integer());
        match outputs.iter().zip(&places).find(|(output, place)| kind(output.ty) != kind(place.1)) {
            Some((output, place)) => Err(Misfit {
                cause: format!(
                    "it gives {}, but its declared result has {}",
                    spell(output.ty),
                    spell(place.1)
                ),
                help,
            }),
            None => Ok(places),
        }
    }

    /// Puts the arguments of one pass in the pack.
    fn fill(&self, writer: &Writer, data: Node, pass: u64) {
        let given = |at: Given, ty: Ty| convert(writer, writer.function.parameter(at), ty);
        let word = writer.module.context().int(64);
        let directions =
            || (0..self.directions).map(|it| (it, (pass * self.directions + it) as usize));
        let clear = |field: Field| {
            let shadows = directions().flat_map(|it| self.shadows(field, it.0));
            shadows.for_each(|(offset, ty)| writer.write(ty.zero(), data, offset));
        };
        for (&field, argument) in self.arguments.iter().zip(&self.request.arguments) {
            writer.write(given(argument.primal, field.ty), data, field.value);
            let Activity::Duplicated(shadows) = &argument.activity else {
                clear(field);
                continue;
            };
            for (direction, number) in directions() {
                let shadow = match shadows[number] {
                    Shadow::Given(at) => given(at, field.ty),
                    Shadow::Strided { first, stride, steps } => {
                        let bytes =
                            writer.binary(Opcode::LLVMMul, given(stride, word), writer.size(steps));
                        writer.offset(given(first, field.ty), bytes)
                    }
                };
                let slot = writer.reserve(writer.size_of(field.ty));
                writer.write(shadow, slot, 0);
                for (from, to) in
                    leaves(self.target, field.ty).into_iter().zip(self.shadows(field, direction))
                {
                    writer.write(writer.read(from.1, slot, from.0), data, to.0);
                }
            }
        }
        clear(self.result);
        if let (true, Crossing::Floats(float, count)) =
            (self.request.is_reverse, self.result.crossing)
        {
            let one = writer.cast(Opcode::LLVMUIToFP, writer.size(1), float);
            for (direction, number) in directions() {
                for (index, (offset, _)) in
                    self.shadows(self.result, direction).into_iter().enumerate()
                {
                    let seed = self.request.seeds.get(number * count as usize + index);
                    writer.write(seed.map_or(one, |&at| given(at, float)), data, offset);
                }
            }
        }
        writer.write(writer.size((pass + 1 < self.passes).into()), data, self.takes_back);
    }

    fn describe(&self, writer: &Writer, call: Node, name: &str) {
        let (module, context) = (writer.module, call.context());
        let position = positions(call.location()).pop();
        let (file, line, column) =
            position.map(|it| (it.file, it.line, it.column)).unwrap_or_default();
        let description = Description {
            protocol: PROTOCOL,
            name: name.to_owned(),
            function: known::name(self.request.function),
            file,
            line,
            column,
            mode: if self.request.is_reverse { Mode::Reverse } else { Mode::Forward },
            width: self.directions as u32,
            is_split: false,
            is_structural: false,
            is_local: false,
            lone_rule: LoneRule::Ignored,
            activities: Vec::new(),
        };
        let description = description.encode();
        let text = context.bytes(description.as_bytes());
        let constant = module.add_variable(text.ty());
        constant.set_initializer(text);
        constant.set_read_only(true);
        constant.make_internal();
        let table = module.global(known::RUNTIME_TABLE).unwrap_or_else(|| {
            let table = module.add_variable(context.pointer());
            table.set_name(known::RUNTIME_TABLE);
            table
        });
        let table = writer.load(context.pointer(), table);
        writer.mark(Marker::Describe, &[constant, writer.size(description.len() as u64), table]);
    }

    fn thunk(&self, call: Node, name: &str) -> Node {
        let (function, context) = (self.request.function, call.context());
        let model = if function.is_declaration() { call.function() } else { function };
        let writer = Writer::thunk(model, "thunk");
        let data = writer.function.parameter(0);
        self.describe(&writer, call, name);
        if self.passes > 1 {
            writer.mark(Marker::Rehearse, &[writer.read(context.int(64), data, self.takes_back)]);
        }
        let pair = |memory, replica, is_alone: bool| {
            writer.ask(Marker::Pair, &[memory, replica, context.int(8).constant(is_alone.into())])
        };
        let places = |field: Field| [field.value, field.shadow].map(|it| writer.at(data, it));
        let width = |float| if float == context.float() { Width::F32 } else { Width::F64 };
        let enter = |(&field, position): (&Field, u32)| {
            let [value, shadow] = places(field);
            let memory = match field.crossing {
                Crossing::Constant => value,
                Crossing::Floats(float, count) => {
                    writer.ask(Marker::Lend(width(float)), &[value, shadow, writer.size(count)])
                }
                Crossing::Replica => pair(value, shadow, true),
                Crossing::Pointer => {
                    let [value, shadow] = [value, shadow].map(|it| writer.load(field.ty, it));
                    return pair(
                        value,
                        shadow,
                        function.attribute(Place::Parameter(position), "noalias").is_some(),
                    );
                }
            };
            writer.read(field.ty, memory, 0)
        };
        let positions = self.request.arguments.iter().map(|it| it.position);
        let mut arguments: Vec<Node> = self.arguments.iter().zip(positions).map(enter).collect();

        let (result, [value, shadow]) = (self.result, places(self.result));
        let slot = match result.crossing {
            Crossing::Replica => pair(value, shadow, true),
            _ => writer.reserve(writer.size_of(result.ty)),
        };
        if arguments.len() < function.parameter_count() as usize {
            arguments.insert(0, slot);
        }
        let returned = writer.call_own(function, &arguments);
        if !returned.ty().is_void() {
            writer.store(returned, slot);
        }
        if self.request.returns_value
            && result.crossing != Crossing::Replica
            && !result.ty.is_void()
        {
            // A store to the pack would put the engine on its slow path.
            let exit = writer.reserve(16);
            writer.write(slot, exit, 0);
            writer.write(value, exit, 8);
            writer.mark(Marker::Outside, &[hand_over(model, result.ty), exit]);
        }
        if let Crossing::Floats(float, count) = result.crossing {
            writer.mark(Marker::Harvest(width(float)), &[slot, shadow, writer.size(count)]);
        }
        writer.finish(None)
    }
}

/// A function that is given two pointers, and copies a `ty` from the first to the second.
fn hand_over(model: Node, ty: Ty) -> Node {
    let writer = Writer::thunk(model, "result");
    let [from, to] =
        [0, 8].map(|at| writer.read(model.context().pointer(), writer.function.parameter(0), at));
    writer.write(writer.read(ty, from, 0), to, 0);
    writer.finish(None)
}
