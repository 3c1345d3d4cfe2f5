//! A plugin whose "derivative" of a thunk is the thunk itself, with every function that it can
//! reach prepared, lifted and lowered. `tests/round_trip.rs` checks that programs cannot tell.

use std::collections::HashMap;
use std::rc::Rc;

use autodiff_ir::{Callee, Derivative, Function, FunctionId, Op, Program, Refusal, Role, Symbol};
use autodiff_llvm::{Engine, Host, Lowered, Plugin, PluginInfo, Thunk};
use cranelift_entity::{EntityRef, PrimaryMap};

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    autodiff_llvm::plugin_info::<RoundTrip>()
}

struct RoundTrip;

impl Plugin for RoundTrip {
    fn warn(message: String) {
        eprintln!("{message}");
    }

    fn link(mut host: Host) {
        assert!(host.derive_all(Rc::new(RoundTrip)));
        host.finish(true, false).unwrap();
    }
}

impl Engine for RoundTrip {
    fn reject(&self, fault: autodiff_llvm::Fault) {
        panic!("{}", fault.message);
    }

    fn derive(&self, host: &mut Host, thunk: &Thunk) -> Option<Lowered> {
        let mut symbols = vec![thunk.symbol];
        let mut numbers: HashMap<Symbol, usize> = HashMap::from([(thunk.symbol, 0)]);
        let mut functions = PrimaryMap::new();
        let mut text = String::new();
        while let Some(&symbol) = symbols.get(functions.len()) {
            let mut function = host.body(symbol).unwrap();
            let printed = function.to_string();
            assert_eq!(Function::parse(&printed).unwrap().to_string(), printed);
            text += &printed;
            for instruction in function.values.values_mut() {
                match &mut instruction.op {
                    Op::Call(call) => {
                        if let Callee::Indirect(template) = call.callee {
                            for target in host.possible_targets(template) {
                                text += &format!("; {template}: perhaps {}\n", host.name(target));
                            }
                        }
                        let Callee::Direct(callee, _) = call.callee else { continue };
                        text +=
                            &format!("; {callee}: {:?} {}\n", host.role(callee), host.name(callee));
                        if host.role(callee) == Role::Defined {
                            let number = *numbers.entry(callee).or_insert_with(|| {
                                symbols.push(callee);
                                symbols.len() - 1
                            });
                            call.callee = Callee::Derived(FunctionId::new(number));
                        }
                    }
                    Op::Opaque { template, effect, .. } => {
                        text += &format!("; {template}: {effect:?} {}\n", host.describe(*template));
                    }
                    _ => {}
                }
            }
            functions.push(function);
        }
        if let Some(folder) = std::env::var_os("AUTODIFF_DUMP") {
            let name = self.name(thunk)? + ".lift";
            std::fs::write(std::path::Path::new(&folder).join(name), text).unwrap();
        }
        let entry = FunctionId::new(0);
        let derivative = Derivative {
            functions,
            entry,
            has_alias_classes: false,
            wants_wide_vectors: false,
            unoptimised: Vec::new(),
            dispatchers: Vec::new(),
            remarks: Vec::new(),
            slow_memory: Vec::new(),
            warnings: Vec::new(),
        };
        Some(host.lower(thunk, &derivative, true).unwrap())
    }

    fn name(&self, thunk: &Thunk) -> Option<String> {
        String::from_utf8(thunk.description.clone()?).ok()
    }

    fn locate(&self, _: &Host, trace: &[autodiff_ir::Location]) -> String {
        format!("{trace:?}")
    }

    fn render(&self, _: &Host, _: &Thunk, refusal: &Refusal) -> String {
        refusal.subject.clone()
    }
}
