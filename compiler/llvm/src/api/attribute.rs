//! Attributes of functions and of calls.

use llvm_sys::core::*;
use llvm_sys::prelude::LLVMAttributeRef;

use super::{Context, Node, Raw, Ty, Wrap};

/// The attributes of an argument or a result that say how it is passed. The others make promises
/// about one call, which need not hold for another.
pub const PASSING: &[&str] =
    &["zeroext", "signext", "inreg", "byval", "sret", "byref", "nest", "elementtype"];

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Attribute(LLVMAttributeRef);

/// What an attribute is about.
#[derive(Clone, Copy)]
pub enum Place {
    Function,
    Result,
    Parameter(u32),
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Place::Function => llvm_sys::LLVMAttributeFunctionIndex,
            Place::Result => llvm_sys::LLVMAttributeReturnIndex,
            Place::Parameter(index) => index + 1,
        }
    }
}

/// The number of a built-in attribute, or zero for a name that LLVM keeps as text.
fn kind_of(name: &str) -> u32 {
    // SAFETY: LLVM reads that many bytes.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

impl Raw<LLVMAttributeRef> for Attribute {
    fn raw(self) -> LLVMAttributeRef {
        self.0
    }
}

impl Attribute {
    bind! {
        fn number() -> u64 = LLVMGetEnumAttributeValue;
        fn ty() -> Ty = LLVMGetTypeAttributeValue;
    }
}

impl Context {
    pub fn attribute(self, name: &str, number: u64) -> Attribute {
        let kind = kind_of(name);
        assert_ne!(kind, 0, "LLVM has no attribute `{name}`");
        // SAFETY: the kind exists.
        Attribute(unsafe { LLVMCreateEnumAttribute(self.raw(), kind, number) })
    }

    pub fn text_attribute(self, name: &str, text: &str) -> Attribute {
        let [name, text] = [name, text].map(|text| (text.as_ptr().cast(), text.len() as u32));
        // SAFETY: LLVM copies both texts by their lengths.
        Attribute(unsafe { LLVMCreateStringAttribute(self.raw(), name.0, name.1, text.0, text.1) })
    }
}

/// Functions and calls.
impl Node {
    pub fn attribute(self, place: Place, name: &str) -> Option<Attribute> {
        let (node, at) = (self.raw(), place.index());
        let (text, length) = (name.as_ptr().cast(), name.len() as u32);
        // SAFETY: each function gets the kind of value that it takes, and the name with its length.
        let found = unsafe {
            match (self.is_function(), kind_of(name)) {
                (true, 0) => LLVMGetStringAttributeAtIndex(node, at, text, length),
                (true, kind) => LLVMGetEnumAttributeAtIndex(node, at, kind),
                (false, 0) => LLVMGetCallSiteStringAttribute(node, at, text, length),
                (false, kind) => LLVMGetCallSiteEnumAttribute(node, at, kind),
            }
        };
        (!found.is_null()).then_some(Attribute(found))
    }

    /// What a function's attribute of text says.
    pub fn text_attribute(self, name: &str) -> Option<String> {
        let (found, mut length) = (self.attribute(Place::Function, name)?, 0);
        // SAFETY: LLVM gives the text with its length.
        unsafe {
            let start = LLVMGetStringAttributeValue(found.0, &mut length);
            Some(super::copy_text(start, length as usize))
        }
    }

    pub fn add_attribute(self, place: Place, attribute: Attribute) {
        let add =
            if self.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        // SAFETY: the function is the one for this kind of value.
        unsafe { add(self.raw(), place.index(), attribute.0) }
    }

    /// Gives `self` those of the named attributes that `model` has.
    pub fn copy_attributes(self, model: Node, place: Place, names: &[&str]) {
        for attribute in names.iter().filter_map(|name| model.attribute(place, name)) {
            self.add_attribute(place, attribute);
        }
    }

    /// The size of the result, if a function returns it through its first parameter.
    pub fn result_bytes(self) -> Option<u64> {
        let slot =
            (self.parameter_count() > 0).then(|| self.attribute(Place::Parameter(0), "sret"))??;
        Some(self.module().target().size_of(slot.ty()))
    }

    pub fn has_flag(self, name: &str) -> bool {
        self.attribute(Place::Function, name).is_some()
    }

    pub fn add_flag(self, name: &str) {
        self.add_attribute(Place::Function, self.context().attribute(name, 0));
    }

    pub fn remove_flag(self, name: &str) {
        self.remove_attribute(Place::Function, name);
    }

    pub fn remove_attribute(self, place: Place, name: &str) {
        let (node, at) = (self.raw(), place.index());
        let (text, length) = (name.as_ptr().cast(), name.len() as u32);
        // SAFETY: as in `attribute`.
        unsafe {
            match (self.is_function(), kind_of(name)) {
                (true, 0) => LLVMRemoveStringAttributeAtIndex(node, at, text, length),
                (true, kind) => LLVMRemoveEnumAttributeAtIndex(node, at, kind),
                (false, 0) => LLVMRemoveCallSiteStringAttribute(node, at, text, length),
                (false, kind) => LLVMRemoveCallSiteEnumAttribute(node, at, kind),
            }
        }
    }

    /// Says that a function or call depends on its arguments alone, and always returns.
    pub fn mark_pure(self) {
        // The number zero stands for `memory(none)`.
        ["memory", "nounwind", "willreturn"].into_iter().for_each(|name| self.add_flag(name));
    }

    pub fn touches_no_memory(self) -> bool {
        self.attribute(Place::Function, "memory").is_some_and(|memory| memory.number() == 0)
    }
}
