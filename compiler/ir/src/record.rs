//! Notes what a program answers, so that a [`Listing`] can give the same answers without it.

use std::cell::{RefCell, RefMut};

use crate::listing::{Datum, Listing, SymbolData, TemplateData, phrase_key};
use crate::{
    Callee, Constant, Function, Location, Op, Pointee, Position, Program, Refusal, Role, Symbol,
    Template, Type,
};

pub struct Recorder<'p> {
    program: &'p mut dyn Program,
    listing: RefCell<Listing>,
}

impl<'p> Recorder<'p> {
    pub fn new(program: &'p mut dyn Program) -> Self {
        Recorder { program, listing: RefCell::default() }
    }

    pub fn finish(self) -> Listing {
        self.listing.into_inner()
    }

    fn symbol(&self, symbol: Symbol) -> RefMut<'_, SymbolData> {
        let new = || SymbolData::new(self.program.name(symbol), self.program.role(symbol));
        RefMut::map(self.listing.borrow_mut(), |all| all.symbols.entry(symbol).or_insert_with(new))
    }

    fn template(&self, template: Template) -> RefMut<'_, TemplateData> {
        RefMut::map(self.listing.borrow_mut(), |all| all.templates.entry(template).or_default())
    }

    /// Also notes what the engine may never ask about a function, for the listing's reader.
    fn annotate(&self, function: &Function) {
        for instruction in function.values.values() {
            match &instruction.op {
                Op::Constant(Constant::Address(symbol, _)) | Op::ThreadLocal(symbol) => {
                    self.role(*symbol);
                }
                Op::Call(call) if let Callee::Direct(symbol, _) = call.callee => {
                    self.role(symbol);
                }
                Op::Opaque { template, .. } => _ = self.describe(*template),
                _ => {}
            }
            instruction.location.into_iter().for_each(|location| _ = self.positions(location));
        }
    }

    fn phrase(&self, key: (String, Vec<Location>), text: String) -> String {
        self.listing.borrow_mut().phrases.insert(key, text.clone());
        text
    }
}

impl Program for Recorder<'_> {
    fn name(&self, symbol: Symbol) -> String {
        self.symbol(symbol).name.clone()
    }

    fn role(&self, symbol: Symbol) -> Role {
        self.symbol(symbol).role
    }

    fn body(&mut self, function: Symbol) -> Result<Function, String> {
        // This stays if lifting panics.
        self.symbol(function).unliftable = Some("lifting it failed".to_owned());
        let body = self.program.body(function);
        body.iter().for_each(|body| self.annotate(body));
        let mut data = self.symbol(function);
        (data.body, data.unliftable) = (body.clone().ok(), body.as_ref().err().cloned());
        body
    }

    fn only_formats(&mut self, function: Symbol) -> bool {
        let answer = self.program.only_formats(function);
        self.symbol(function).only_formats = answer;
        answer
    }

    fn culprit(&mut self, function: Symbol) -> Option<Location> {
        let answer = self.program.culprit(function);
        self.symbol(function).culprit = answer;
        answer
    }

    fn pointees(&mut self, global: Symbol) -> Vec<Pointee> {
        let answer = self.program.pointees(global);
        let datum = |it: &Pointee| Datum {
            at: it.at,
            ty: Type::POINTER,
            constant: Constant::Address(it.symbol, it.offset),
        };
        self.symbol(global).contents = answer.iter().map(datum).collect();
        answer
    }

    fn accepts(&self, call: Template, function: Symbol) -> bool {
        let (answer, mut data) = (self.program.accepts(call, function), self.template(call));
        if answer && !data.accepts.contains(&function) {
            data.accepts.push(function);
        }
        answer
    }

    fn possible_targets(&mut self, call: Template) -> Vec<Symbol> {
        let answer = self.program.possible_targets(call);
        self.template(call).targets.clone_from(&answer);
        answer
    }

    fn may_communicate(&self) -> bool {
        self.program.may_communicate()
    }

    fn describe(&self, template: Template) -> String {
        let answer = self.program.describe(template);
        self.template(template).description.clone_from(&answer);
        answer
    }

    fn positions(&self, location: Location) -> Vec<Position> {
        let locations = &mut self.listing.borrow_mut().locations;
        locations.entry(location).or_insert_with(|| self.program.positions(location)).clone()
    }

    fn locate(&self, trace: &[Location]) -> String {
        self.phrase((String::new(), trace.to_vec()), self.program.locate(trace))
    }

    fn render(&self, refusal: &Refusal) -> String {
        self.phrase(phrase_key(refusal), self.program.render(refusal))
    }
}
