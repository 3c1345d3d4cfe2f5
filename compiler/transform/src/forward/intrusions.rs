//! Notices when a function with a rule overwrites active data in foreign memory.
//!
//! Such a function runs outside the derivative, so the shadows of what it writes would go stale. If
//! it may write where the pages hold shadows, a copy runs in its place that looks at them first.

use autodiff_analysis::Instance;
use autodiff_ir::{Callee, Helper, Op, Type, Value};
use autodiff_refusals::Hazard;

use super::sweep::Sweep;

impl Sweep<'_> {
    /// Places a call of outside code whose writes need checking.
    pub(super) fn run_checked(&mut self, call: Value, probe: Instance) {
        // An enclosing derivative would not find the function's rules in the copy. So the function
        // runs as it is, provided that no foreign memory is active just then.
        if self.job.is_nested {
            let null = self.function().zero(Type::POINTER);
            let everything = self.builder().size(u64::MAX);
            self.require_constant(call, null, everything);
            return self.keep_primal(call);
        }
        let (copy, context) = (self.job.signatures[&probe].forward, self.context());
        let instruction = &mut self.function()[call];
        let Op::Call(details) = &mut instruction.op else { unreachable!("it runs outside code") };
        details.callee = Callee::Derived(copy);
        instruction.args = [instruction.args[1], context][..].into();
        self.builder().place(call);
    }

    /// Looks at the pages of what an instruction is about to write, move or free.
    pub(super) fn check_write(&mut self, value: Value) {
        // C's allocator is not told the length, and a marker writes the function's own copy.
        if let Some(bytes) = self.length(value) {
            self.require_constant(value, self.source.function()[value].args[0], bytes);
        }
    }

    fn require_constant(&mut self, at: Value, address: Value, bytes: Value) {
        let [text, length] = self.message(at, Hazard::Intrusion);
        self.run_helper(Helper::RequireConstant, &[address, bytes, text, length]);
    }
}
