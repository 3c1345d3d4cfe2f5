//! Lowers calls, opaque instructions and unwinding.

use autodiff_ir::{Block, Call, Callee, Effect, Helper, Marker, Op, Program, Role, Type};

use super::Lowerer;
use crate::api::{BasicBlock, Cursor, Node, Opcode, PASSING, Place, Ty};
use crate::known::PERSONALITY;
use crate::layout::{flatten, is_dataless, lift_type};
use crate::targets;

const BEHAVIOUR: &[&str] =
    &["memory", "nounwind", "willreturn", "noreturn", "nobuiltin", "cold", "strictfp"];

impl Lowerer<'_> {
    pub(super) fn call(&mut self, call: &Call, args: &[Node]) -> Vec<Node> {
        let unwind = call.unwind.map(|block| self.pad(block));
        let made = match call.callee {
            Callee::Direct(symbol, _) if self.host.role(symbol) == Role::Outside => {
                let signature = self.context.void().function(&[self.context.pointer()]);
                self.cursor.call_as(signature, args[0], &args[1..], unwind)
            }
            Callee::Direct(symbol, template) => self.call_like(
                self.host.templates[template],
                self.host.symbols[symbol],
                args,
                unwind,
            ),
            Callee::Indirect(template) => {
                let template = self.host.templates[template];
                let call = self.call_like(template, args[0], &args[1..], unwind);
                targets::pass_slot_on(self.host.module, template, call);
                call
            }
            Callee::Derived(id) => self.cursor.call(self.family.functions[id], args, unwind),
            Callee::Runtime(helper) => {
                if helper == Helper::Visit {
                    let notices = [Helper::Notice, Helper::Alerts, Helper::NoticeWrite];
                    self.host.derived.notices =
                        Some(notices.map(|it| self.host.helper(self.family.runtime, it)));
                }
                let entry = self.host.helper(self.family.runtime, helper);
                self.cursor.call(entry, args, unwind)
            }
            Callee::Marker(marker) => {
                let declared = self.family.markers.iter().find(|it| it.1 == marker);
                // Then the compiler wrote it, and lifting the call beside it brings it back.
                if declared.is_none() && marker == Marker::Overwritten {
                    return Vec::new();
                }
                self.cursor.call(declared.expect("the marker was lifted").0, args, None)
            }
        };
        let results = self.take_apart(made);
        let expected = call.results.iter().map(|&ty| self.ty(ty));
        let agree = results.iter().map(|result| result.ty()).eq(expected);
        assert!(agree, "{:?} does not give {:?}", call.callee, call.results);
        results
    }

    /// Calls `callee` as the template calls its own. Operands beyond `args` stay the template's,
    /// except for pointers, through which it would give a result: those get a slot of their own.
    pub(super) fn call_like(
        &mut self,
        template: Node,
        callee: Node,
        args: &[Node],
        unwind: Option<BasicBlock>,
    ) -> Node {
        let mut parts = args.iter().copied().peekable();
        let mut operands = Vec::new();
        for original in template.arguments() {
            let ty = original.ty();
            operands.push(match parts.peek() {
                _ if is_dataless(ty) => original,
                None if ty.is_pointer() => self.slots.stack(self.context.double()),
                None if original.is_constant() => original,
                _ => self.assemble(ty, &mut parts),
            });
        }
        assert!(parts.next().is_none(), "a call has more arguments than its template");
        let call = self.cursor.call_as(template.call_type(), callee, &operands, unwind);
        call.set_call_convention(template.call_convention());
        call.copy_attributes(template, Place::Function, BEHAVIOUR);
        call.copy_attributes(template, Place::Result, PASSING);
        for place in (0..template.argument_count()).map(Place::Parameter) {
            call.copy_attributes(template, place, PASSING);
            if template.attribute(place, "byval").is_some() {
                call.copy_attributes(template, place, &["align"]);
            }
        }
        call
    }

    pub(super) fn opaque(
        &mut self,
        template: Node,
        effect: Effect,
        args: &[Node],
        results: &[Type],
    ) -> Vec<Node> {
        if effect == Effect::Landing {
            let exception = self.last_exception();
            return self.take_apart(exception);
        }
        if template.is_call() {
            let (callee, args) = match args.split_last() {
                Some((&pointer, rest)) if template.callee().is_instruction() => (pointer, rest),
                _ => (template.callee(), args),
            };
            let call = self.call_like(template, callee, args, None);
            let mut parts = self.take_apart(call);
            if let Some(&stored) = results.get(parts.len()) {
                parts.push(
                    self.cursor.load(self.ty(stored), call.operand(call.argument_count() - 1)),
                );
            }
            return parts;
        }
        let mut parts = args.iter().copied();
        let operands: Vec<Node> =
            template.operands().map(|it| self.assemble(it.ty(), &mut parts)).collect();
        let copy = template.duplicate();
        (0..).zip(operands).for_each(|(index, operand)| copy.set_operand(index, operand));
        copy.set_location(None);
        for kind in ["alias.scope", "noalias"] {
            copy.set_metadata(self.context.metadata_kind(kind), None);
        }
        self.cursor.insert(copy);
        self.take_apart(copy)
    }

    /// Builds a value of an LLVM type from its parts.
    pub(super) fn assemble(&self, ty: Ty, parts: &mut impl Iterator<Item = Node>) -> Node {
        let Some(members) = ty.members() else {
            let part = parts.next().expect("there is a value for each part");
            if part.ty() == ty {
                return part;
            }
            assert_eq!(
                lift_type(ty),
                lift_type(part.ty()),
                "an operand differs from its template's"
            );
            return self.cursor.cast(Opcode::LLVMBitCast, part, ty);
        };
        (0..).zip(members).fold(ty.poison(), |aggregate, (index, member)| {
            self.cursor.insert_member(aggregate, self.assemble(member, parts), index)
        })
    }

    pub(super) fn take_apart(&self, value: Node) -> Vec<Node> {
        if let Some(members) = value.ty().members() {
            let members =
                (0..members.len() as u32).map(|index| self.cursor.extract_member(value, index));
            return members.flat_map(|member| self.take_apart(member)).collect();
        }
        let types = flatten(value.ty()).expect("the type was lifted").into_iter();
        types.map(|ty| self.cursor.cast(Opcode::LLVMBitCast, value, self.ty(ty))).collect()
    }

    pub(super) fn exception_type(&self) -> Ty {
        self.context.structure(&[self.context.pointer(), self.context.int(32)])
    }

    fn exception_slot(&mut self) -> Node {
        let ty = self.exception_type();
        *self.exception.get_or_insert_with(|| self.slots.stack(ty))
    }

    pub(super) fn last_exception(&mut self) -> Node {
        let slot = self.exception_slot();
        self.cursor.load(self.exception_type(), slot)
    }

    /// The landing pad in front of a block.
    fn pad(&mut self, block: Block) -> BasicBlock {
        if let Some(&pad) = self.pads.get(&block) {
            return pad;
        }
        let template =
            self.source[block].body.iter().find_map(|&value| match self.source[value].op {
                Op::Opaque { template, effect: Effect::Landing, .. } => {
                    Some(self.host.templates[template])
                }
                _ => None,
            });
        if !self.target.has_personality() {
            self.target.set_personality(self.personality(template));
        }
        let pad = self.target.add_block();
        let cursor = Cursor::at_end(pad);
        cursor.set_location(self.home);
        let landing = match template {
            Some(template) => {
                let copy = template.duplicate();
                copy.set_location(None);
                cursor.insert(copy);
                copy
            }
            None => {
                let cleanup = cursor.landing(self.exception_type(), None, 0);
                cleanup.set_cleanup(true);
                cleanup
            }
        };
        cursor.store(landing, self.exception_slot());
        cursor.jump(self.start_of(block));
        self.pads.insert(block, pad);
        pad
    }

    fn personality(&self, landing: Option<Node>) -> Node {
        let module = self.host.module;
        let known = landing
            .map(|landing| landing.function().personality())
            .or_else(|| module.function(PERSONALITY));
        known
            .unwrap_or_else(|| module.add_function(PERSONALITY, self.context.int(32).function(&[])))
    }
}
