//! Wraps a file's function in a thunk, as the library would, and lays out the data that it takes.
//!
//! The function's body becomes part of the thunk, as it does when LLVM inlines it.

use autodiff_ir::{
    Access, Builder, Callee, Constant, Function, Listing, Marker, Op, Symbol, Template, Terminator,
    Type, Value,
};

use crate::point::Shape;

/// What every file with numbers may use without declaring it.
pub const PRELUDE: &str = "
symbol @alloc alloc
symbol @alloc_zeroed alloc_zeroed
symbol @realloc realloc
symbol @dealloc dealloc
symbol @outside outside
symbol @panic inactive
function @panic() {
    resume
}
function @hand_over(exit: ptr) {
    copy(ptr load(exit[0]), ptr load(exit[1]), 8)
    return
}
";

/// The data starts with room for a suspended derivative. The result, its shadow's address, and
/// three words for each argument follow: its number or address, its shadow, and its length.
pub const RESULT: u64 = 64;
pub const ARGUMENTS: u64 = RESULT + 16;

/// The function that a file tests.
pub struct Subject {
    function: Function,
    /// Whether it is `@thunk`, which calls the markers itself.
    has_markers: bool,
    pub result: Type,
    /// Those that take an argument.
    pub parameters: Vec<(String, Type)>,
}

impl Subject {
    pub fn find(listing: &Listing, program: &str) -> Result<Subject, String> {
        let found =
            ["f", "thunk"].into_iter().find_map(|name| listing.body_of(listing.find(name)?));
        let function = found.ok_or("the file needs a function `@f` or `@thunk`, or a `request`")?;
        let (&[result @ (Type::F32 | Type::F64)], name) = (&function.results[..], &function.name)
        else {
            return Err(format!("`@{}` must return one float", function.name));
        };
        let header = program.split_once(&format!("function @{name}(")).map_or("", |it| it.1);
        let names =
            header.split(',').map(|it| it.split(':').next().unwrap_or(it).trim().to_owned());
        let types = function.parameters.iter().map(|&it| function[it].ty);
        let (mut parameters, has_markers) = (Vec::from_iter(names.zip(types)), name == "thunk");
        if parameters.iter().any(|it| it.1.lanes.is_some()) {
            return Err(format!("`@{name}` cannot take a vector; load it from a list"));
        }
        if has_markers {
            // The first pointer is the result's shadow, and each later one comes with its own.
            let mut is_shadow = false;
            parameters.retain(|it| {
                is_shadow ^= it.1.is_pointer();
                !(it.1.is_pointer() && is_shadow)
            });
            if !is_shadow || function[function.parameters[0]].ty != Type::POINTER {
                return Err(
                    "`@thunk` takes the result's shadow, and one after each list".to_owned()
                );
            }
        }
        Ok(Subject { function: function.clone(), has_markers, result, parameters })
    }

    /// How arguments are passed where no `at` says so.
    pub fn usual_shapes(&self) -> Vec<Shape> {
        let shape = |&(_, ty): &(String, Type)| Shape {
            ty: if ty.is_pointer() { Type::F64 } else { ty },
            is_list: ty.is_pointer(),
            is_active: !ty.is_int(),
            is_writable: false,
        };
        self.parameters.iter().map(shape).collect()
    }

    pub fn add_thunk(&self, listing: &mut Listing, shapes: &[Shape]) -> Symbol {
        let mut function = self.function.clone();
        let (old, entry) = (std::mem::take(&mut function.parameters), function.entry);
        let (data, body) =
            (function.add_parameter(Type::POINTER), function[entry].body.split_off(0));
        let mut builder = Builder::new(&mut function, entry);
        let (slot, exit) = (builder.stack(8, 8), builder.stack(16, 8));
        let seed = field(&mut builder, data, RESULT + 8, Type::POINTER);
        let (new, harvests) = self.enter(&mut builder, data, seed, shapes);
        function[entry].body.extend(body);
        replace(&mut function, &old, &new);

        let (last, mut returns) = (function.add_block(), Vec::new());
        for (block, it) in function.blocks.iter_mut() {
            if let Terminator::Return(values) = &it.end {
                returns.push((block, values[0]));
                it.end = Terminator::Jump(last);
            }
        }
        let result = function.add_phi(last, self.result, returns);
        let builder = &mut Builder::new(&mut function, last);
        let [place, second] =
            [(data, RESULT), (exit, 8)].map(|it| builder.offset_by(it.0, it.1 as i64));
        for (to, value) in [(slot, result), (exit, place), (second, slot)] {
            builder.store(Access::aligned(builder.ty(value).bytes()), to, value);
        }
        let [outside, hand_over] =
            ["outside", "hand_over"].map(|name| listing.find(name).expect("the prelude has it"));
        let plain = builder.function.constant(Type::POINTER, Constant::Address(hand_over, 0));
        let template = listing.templates.last_key_value().map_or(0, |it| it.0.as_u32() + 1);
        builder.call(
            Callee::Direct(outside, Template::from_u32(template)),
            &[plain, exit],
            &[],
            None,
        );
        let own = (self.result, [slot, seed, builder.size(1)]);
        for (ty, args) in [own].into_iter().filter(|_| !self.has_markers).chain(harvests) {
            let marker = Marker::Harvest(ty.width().expect("it is active"));
            builder.call(Callee::Marker(marker), &args, &[], None);
        }
        builder.end(Terminator::Return(Vec::new()));
        function.results.clear();
        listing.add(function)
    }

    /// Gives the function's arguments, and the lists that must be harvested as it may write them.
    fn enter(
        &self,
        builder: &mut Builder,
        data: Value,
        seed: Value,
        shapes: &[Shape],
    ) -> (Vec<Value>, Vec<(Type, [Value; 3])>) {
        let (mut args, mut harvests) =
            (Vec::from_iter(self.has_markers.then_some(seed)), Vec::new());
        for (at, shape) in (ARGUMENTS..).step_by(24).zip(shapes) {
            if !shape.is_list && !shape.is_active {
                args.push(field(builder, data, at, shape.ty));
                continue;
            }
            let [mut floats, shadow] =
                [at, at + 8].map(|at| field(builder, data, at, Type::POINTER));
            if shape.is_list && self.has_markers {
                args.extend([floats, shadow]);
                continue;
            }
            if let (true, Some(width)) = (shape.is_active, shape.ty.width()) {
                let count = if shape.is_list {
                    field(builder, data, at + 16, Type::I64)
                } else {
                    builder.size(1)
                };
                let lend = Callee::Marker(Marker::Lend(width));
                floats = builder.call(lend, &[floats, shadow, count], &[Type::POINTER], None)[0];
                harvests.extend(shape.is_writable.then_some((shape.ty, [floats, shadow, count])));
            }
            args.push(if shape.is_list { floats } else { field(builder, floats, 0, shape.ty) });
        }
        (args, harvests)
    }
}

fn field(builder: &mut Builder, data: Value, at: u64, ty: Type) -> Value {
    let address = builder.offset_by(data, at as i64);
    builder.load(Access::aligned(ty.bytes().next_power_of_two()), address, ty)
}

/// Has all that used one of the `old` parameters use its `new` value.
fn replace(function: &mut Function, old: &[Value], new: &[Value]) {
    let in_code = function.values.values_mut().flat_map(|it| &mut it.args);
    for arg in in_code.chain(function.blocks.values_mut().flat_map(|it| it.end.args_mut())) {
        *arg = old.iter().position(|it| it == arg).map_or(*arg, |index| new[index]);
    }
    for &parameter in old {
        (function[parameter].op, function[parameter].ty) = (Op::Freeze, Type::VOID);
    }
}
