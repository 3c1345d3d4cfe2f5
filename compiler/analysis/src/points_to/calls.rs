//! What calls do to the contents of values and memory.

use autodiff_ir::{Call, Callee, Constant, Instruction, Marker, Op, Role, Symbol, Value};
use rustc_hash::FxHashSet;

use super::result::Obstacle;
use super::solver::Solver;
use crate::memory::{Cell, Content, Floats, Object, Offsets, Origin};
use crate::site::{Instance, Site};
use crate::touch::run;

impl Solver<'_> {
    pub(super) fn visit_call(&mut self, site: Site, instruction: &Instruction, call: &Call) {
        let data = &self.found.instances.all[site.instance];
        let (args, is_dispatcher) = (&instruction.args, data.dispatch.is_some());
        if let Some(&callee) = data.callees.get(&site.value) {
            return self.bind(site, args, callee);
        }
        let callee = match call.callee {
            Callee::Marker(Marker::Replay) => self.find_step(site, args),
            Callee::Marker(marker) => return self.visit_marker(site, args, marker),
            Callee::Indirect(_) if is_dispatcher => return self.find_targets(site, args),
            Callee::Indirect(template) => {
                self.cloner.add_dispatcher(&mut self.found.instances, site, call, template)
            }
            Callee::Direct(symbol, _) if self.is_followed(site, args, symbol) => {
                match self.cloner.resolve(&mut self.found.instances, symbol, Some(site)) {
                    Ok(callee) => callee,
                    Err(why) => {
                        let obstacle = Obstacle::Unliftable(symbol, why);
                        return self.visit_obstacle(site, instruction, obstacle);
                    }
                }
            }
            Callee::Direct(..) if let Some(start) = self.follow_thread(site) => {
                self.index_once(start);
                return self.revisit(site);
            }
            Callee::Direct(symbol, _) => return self.visit_special(site, instruction, symbol),
            Callee::Derived(_) | Callee::Runtime(_) => unreachable!("lifted code has no such call"),
        };
        self.index_once(callee);
        self.bind(site, args, callee);
    }

    fn index_once(&mut self, instance: Instance) {
        if !self.is_indexed(instance) {
            self.index(instance);
        }
    }

    /// Whether a call is looked into, rather than known by its role.
    fn is_followed(&mut self, site: Site, args: &[Value], symbol: Symbol) -> bool {
        let writes = match self.cloner.program.role(symbol) {
            Role::Formatting { writes } => writes,
            role => return matches!(role, Role::Defined | Role::Tasks),
        };
        let memory = &self.found.memory;
        let sink = memory.reach(self.union(site, &chosen(args, writes)).objects());
        let reach = memory.reach(self.union(site, args).objects());
        let callbacks =
            Vec::from_iter(reach.iter().flat_map(|&it| &memory.objects[it].functions).copied());
        // Foreign memory may hold any trait object, which only a callback of the program's would call.
        let is_std = |&it: &Symbol| matches!(self.cloner.program.role(it), Role::Formatting { .. });
        let may_call_anything = reach.contains(&Object::FOREIGN) && !callbacks.iter().all(is_std);
        let at_risk = memory.reach(may_call_anything.then_some(Object::FOREIGN));
        let may_write_floats = sink.into_iter().chain(at_risk).any(|it| memory.holds_floats(it));
        may_write_floats || !callbacks.into_iter().all(|it| self.cloner.program.only_formats(it))
    }

    /// To every analysis, a replay is a call of its step.
    fn find_step(&mut self, site: Site, args: &[Value]) -> Instance {
        let Op::Constant(Constant::Address(step, 0)) =
            self.found.instances.instruction(site.with(args[Marker::Replay.position("step")])).op
        else {
            panic!("the step of a replay is not a constant");
        };
        self.found.replays.insert(site);
        // A call through a foreign pointer must now find its targets, which might free what steps read.
        self.revisit_readers(Object::FOREIGN);
        let step = self.cloner.resolve(&mut self.found.instances, step, Some(site));
        step.expect("the library's own step can be lifted")
    }

    fn bind(&mut self, site: Site, args: &[Value], callee: Instance) {
        let parameters = self.found.instances.all[callee].function().parameters.clone();
        for (value, &arg) in parameters.into_iter().zip(args) {
            self.grow(Site { instance: callee, value }, &self.content(site, arg));
        }
        self.grow_results(site, |solver, result| {
            let returned = solver.found.instances.returned_to(result);
            returned.map(|phi| solver.found.content(phi).clone()).unwrap_or_default()
        });
    }

    /// Looks at the call that a dispatcher makes when no target matches.
    fn find_targets(&mut self, site: Site, args: &[Value]) {
        let pointer = self.content(site, args[0]);
        let memory = &self.found.memory;
        let functions = pointer.objects().flat_map(|object| &memory.objects[object].functions);
        let mut targets: Vec<Symbol> = functions.copied().collect();
        let mut is_exhaustive = false;
        if self.found.may_be_foreign(site.with(args[0])) || self.is_untyped(site.with(args[0])) {
            // A function that is given foreign memory alone, while no varied float can be reached from
            // there, can only hand out more of it. So it need not be found.
            let given = self.union(site, &args[1..]);
            let reach = memory.reach(given.objects().chain([Object::FOREIGN]));
            let is_ours = |object: Object| object != Object::FOREIGN && !memory.is_constant(object);
            let outside = memory.reach([Object::FOREIGN]);
            let is_at_risk =
                |&it: &Object| memory.holds_floats(it) || is_ours(it) && !outside.contains(&it);
            is_exhaustive = !given.floats.is_none()
                || reach.iter().any(is_at_risk)
                || !self.found.replays.is_empty()
                || self.cloner.program.may_communicate();
            self.subscribe(site, outside.iter().copied());
            for &object in outside.iter().filter(|_| !is_exhaustive) {
                self.write(object, &Content::foreign());
            }
            let written = if is_exhaustive { vec![Object::FOREIGN] } else { outside };
            self.found.exposed.insert(site, written);
            self.grow_results(site, |_, _| Content::foreign());
        }
        let trace = self.found.instances.trace(site);
        let data = &mut self.found.instances.all[site.instance];
        let dispatch = data.dispatch.as_mut().expect("the caller checked");
        if is_exhaustive && !std::mem::replace(&mut dispatch.is_exhaustive, true) {
            targets.extend(self.cloner.program.possible_targets(dispatch.template));
            tracing::debug!(
                "a call at {} may reach {} functions",
                self.cloner.program.locate(&trace),
                targets.len()
            );
        }
        let mut seen: FxHashSet<Symbol> = dispatch.targets.iter().copied().collect();
        targets.retain(|&to| seen.insert(to) && self.cloner.program.accepts(dispatch.template, to));
        if !targets.is_empty() {
            self.found.instances.add_targets(self.cloner.program, site.instance, &targets);
            self.index(site.instance);
        }
    }

    fn visit_marker(&mut self, site: Site, args: &[Value], marker: Marker) {
        let pointer = match marker {
            Marker::Adopt => self.allocate(site, Origin::Adopted(site), 1),
            Marker::Lend(width) | Marker::LendRaw(width) => {
                let pointer = match (marker, self.raw) {
                    (Marker::Lend(_), _) => self.allocate(site, Origin::Lent(site), width.bytes()),
                    (_, shared) => {
                        let memory = &mut self.found.memory;
                        let object = shared.unwrap_or_else(|| memory.add(Origin::LentRaw(site), 1));
                        self.raw = Some(object);
                        self.found.allocated.insert(site, object);
                        Content::pointer(object, Offsets::ZERO)
                    }
                };
                self.write(pointer.targets[0].0, &Content::floats(Floats::of(width)));
                pointer
            }
            Marker::Constant => {
                let function = self.found.instances.function(site);
                let extent = run(function, args[1], 1, 1);
                let offsets = Offsets::pieces(1, extent.bytes);
                let cell = Cell { offsets, bytes: 1, content: Content::foreign() };
                return self.write_through(&self.content(site, args[0]), extent, &[cell]);
            }
            Marker::Pair => self.visit_pair(site, args),
            Marker::Reveal => return self.visit_reveal(site, args),
            Marker::Rehearse => return self.found.replicas.is_rehearsed = true,
            Marker::Backward => return self.feed_probe(site),
            Marker::Operate | Marker::Communicate => {
                self.found.operations.insert(site.instance);
                return;
            }
            Marker::Trace => return self.found.is_traced = true,
            _ => return,
        };
        self.grow_results(site, |_, _| pointer.clone());
    }

    /// Looks at a call to a function that is known by its role alone.
    fn visit_special(&mut self, site: Site, instruction: &Instruction, symbol: Symbol) {
        let args = &instruction.args;
        let result = match self.cloner.program.role(symbol) {
            Role::Allocate { .. }
                if self.joined.iter().any(|it| *it == self.found.instances.path(site)) =>
            {
                Content::foreign()
            }
            Role::Allocate { rust, .. } => {
                let function = self.found.instances.function(site);
                let align = if rust { function.bits_of(args[1]).unwrap_or(1) as u64 } else { 8 };
                self.allocate(site, Origin::Heap(site), align)
            }
            Role::Reallocate { rust: true } => self.content(site, args[0]),
            Role::Free { .. } => return,
            Role::Outside => return self.feed_probe(site),
            Role::Inactive { writes } => {
                let written = self.union(site, &chosen(args, writes));
                written.objects().for_each(|object| self.write(object, &Content::foreign()));
                let given = self.union(site, args).objects().collect();
                self.found.exposed.insert(site, given);
                Content::foreign()
            }
            Role::Formatting { writes } => {
                let (sink, memory) = (self.union(site, &chosen(args, writes)), &self.found.memory);
                let reach = memory.reach(self.union(site, args).objects());
                let mut written = memory.reach(sink.objects());
                // A string may get a new buffer. What leads to a vtable is a formatter, and stays as it is.
                let is_text = |&object: &Object| {
                    memory
                        .reach([object])
                        .iter()
                        .all(|&it| memory.objects[it].origin != Origin::Code)
                };
                for object in written.iter().copied().filter(is_text).collect::<Vec<_>>() {
                    self.write(object, &Content::foreign());
                }
                written.extend(reach.iter().filter(|&&it| it == Object::FOREIGN));
                self.found.exposed.insert(site, written);
                self.subscribe(site, reach);
                // A builder gives itself back.
                if sink.is_empty() { Content::foreign() } else { sink }
            }
            Role::Waiting => {
                // What a thread of C's returns is stored behind the last argument.
                let last = self.union(site, &args[args.len().saturating_sub(1)..]);
                let gives = args.len() == 2
                    && !self.found.instances.function(site)[args[0]].ty.is_pointer();
                for object in last.objects().filter(|_| gives) {
                    self.write(object, &Content::foreign());
                }
                Content::foreign()
            }
            Role::Threading => {
                return self.visit_obstacle(site, instruction, Obstacle::Threading(symbol));
            }
            Role::Messaging { blind } => {
                if blind && !self.found.instances.is_inactive(site) {
                    self.found.obstacles.insert(site, Obstacle::Messaging(symbol));
                }
                return self.visit_obstacle(site, instruction, Obstacle::Messaging(symbol));
            }
            _ => return self.visit_obstacle(site, instruction, Obstacle::Bodiless(symbol)),
        };
        self.grow_results(site, |_, _| result.clone());
    }

    /// Lets unseen code put `content` anywhere that `args` reach.
    fn expose(&mut self, site: Site, args: &[Value], content: &Content) {
        let reach = self.found.memory.reach(self.union(site, args).objects());
        self.subscribe(site, reach.iter().copied());
        for object in reach {
            self.write(object, content);
        }
    }

    pub(super) fn visit_obstacle(
        &mut self,
        site: Site,
        instruction: &Instruction,
        obstacle: Obstacle,
    ) {
        let mut given = self.union(site, &instruction.args);
        // A foreign function cannot name our statics, but Rust code that we do not see can, and so
        // can a callback.
        let is_code = |object: Object| self.found.memory.objects[object].origin == Origin::Code;
        let has_callback = self.found.memory.reach(given.objects()).into_iter().any(is_code);
        if has_callback || matches!(obstacle, Obstacle::Threading(_) | Obstacle::Unliftable(..)) {
            given.join(&Content::foreign());
        }
        // A window or a request may stand for any memory that was there before.
        if let Obstacle::Messaging(_) = obstacle {
            given.join(&Content::foreign());
        }
        let memory = &self.found.memory;
        let reach = memory.reach(given.objects());
        let is_varied = !given.floats.is_none() || reach.iter().any(|&at| memory.holds_floats(at));
        let mut output = Content::foreign();
        if is_varied && !self.found.instances.is_inactive(site) {
            output.floats = Floats::ANY;
            self.found.obstacles.insert(site, obstacle);
        }
        self.subscribe(site, reach.iter().copied());
        self.expose(site, &instruction.args, &output);
        self.found.exposed.insert(site, reach);
        output.join(&given.moved(Offsets::ANY));
        self.grow_results(site, |_, _| output.clone());
    }
}

/// The arguments whose bits are set.
fn chosen(args: &[Value], bits: u32) -> Vec<Value> {
    (0..u32::BITS).zip(args).filter(|(at, _)| bits >> at & 1 == 1).map(|it| *it.1).collect()
}
