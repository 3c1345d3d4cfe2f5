//! Lowers float arithmetic.

use autodiff_ir::{Flags, Math, Template};

use super::Lowerer;
use crate::api::LLVMRealPredicate::LLVMRealUNE;
use crate::api::{Cursor, Node, Opcode, Ty};
use crate::known::{c_name, own_name, unclaimed_name};
use crate::layout::lift_type;
use crate::spelling::with_flags;

impl Lowerer<'_> {
    pub(super) fn math(
        &mut self,
        math: Math,
        flags: Flags,
        template: Option<Template>,
        args: &[Node],
        ty: Ty,
    ) -> Node {
        if let Some(template) = template {
            return self.math_like(math, flags, self.host.templates[template], args);
        }
        let binary = |opcode| self.cursor.binary(opcode, args[0], args[1]);
        let value = match math {
            Math::Add => binary(Opcode::LLVMFAdd),
            Math::Sub => binary(Opcode::LLVMFSub),
            Math::Mul => binary(Opcode::LLVMFMul),
            Math::Div => binary(Opcode::LLVMFDiv),
            Math::Rem => binary(Opcode::LLVMFRem),
            Math::Neg => self.cursor.negate(args[0]),
            Math::Convert => return self.cursor.convert_float(args[0], ty),
            Math::FirstOrder => {
                return self.math(Math::StraightThrough, flags, None, &[ty.zero(), args[0]], ty);
            }
            Math::ChainMul | Math::StraightThrough => {
                let call = |lowerer: &mut Self, args: &[Node]| {
                    with_flags(lowerer.own_function(math, args), flags)
                };
                return self.lane_by_lane(args, call);
            }
            Math::RecipEstimate | Math::RsqrtEstimate => {
                panic!("`{}` has no instruction of its own", math.name())
            }
            _ => match intrinsic(math, flags)
                .filter(|_| unclaimed_name(self.host.module, math, ty).is_none())
            {
                Some(name) => {
                    let exponent = matches!(math, Math::PowI | Math::LdExp).then(|| args[1].ty());
                    let overloads: Vec<Ty> = [ty].into_iter().chain(exponent).collect();
                    let function = self.host.module.intrinsic(&format!("llvm.{name}"), &overloads);
                    self.cursor.call(function, args, None)
                }
                None => {
                    return self.lane_by_lane(args, |lowerer, args| lowerer.c_function(math, args));
                }
            },
        };
        with_flags(value, flags)
    }

    fn math_like(&mut self, math: Math, flags: Flags, template: Node, args: &[Node]) -> Node {
        let call = |lowerer: &mut Self, args: &[Node]| {
            let call =
                with_flags(lowerer.call_like(template, template.callee(), args, None), flags);
            // The optimiser may now rewrite it as it does the original.
            if lowerer.host.optimised {
                call.remove_flag("nobuiltin");
            }
            // Of the functions with two results, only `sincos` has a second that is float arithmetic.
            match call.ty().is_struct() {
                true => lowerer.cursor.extract_member(call, u32::from(math == Math::Cos)),
                false => call,
            }
        };
        if template.operand(0).ty().is_vector() {
            call(self, args)
        } else {
            self.lane_by_lane(args, call)
        }
    }

    fn lane_by_lane(
        &mut self,
        args: &[Node],
        mut scalar: impl FnMut(&mut Self, &[Node]) -> Node,
    ) -> Node {
        let ty = args[0].ty();
        if !ty.is_vector() {
            return scalar(self, args);
        }
        (0..ty.lane_count()).fold(ty.poison(), |vector, lane| {
            let index = self.context.int(64).constant(lane.into());
            let pick = |&arg: &Node| {
                if arg.ty().is_vector() { self.cursor.extract_lane(arg, index) } else { arg }
            };
            let lanes: Vec<Node> = args.iter().map(pick).collect();
            let value = scalar(self, &lanes);
            self.cursor.insert_lane(vector, value, index)
        })
    }

    /// Calls a function that stands for an operation of the engine's.
    fn own_function(&mut self, math: Math, args: &[Node]) -> Node {
        let (ty, module) = (args[0].ty(), self.host.module);
        let name = format!("{}{}", own_name(math), lift_type(ty).map_or(0, |ty| ty.bits()));
        let function = module.function(&name).unwrap_or_else(|| {
            let function = module.add_function(&name, ty.function(&[ty, ty]));
            function.make_internal();
            let (cursor, zero) = (Cursor::at_end(function.add_block()), ty.zero());
            let [a, b] = [0, 1].map(|index| function.parameter(index));
            let unless_zero = |product, factor| {
                cursor.select(cursor.compare_floats(LLVMRealUNE, factor, zero), product, zero)
            };
            cursor.return_value(match math {
                Math::ChainMul => {
                    [a, b].into_iter().fold(cursor.binary(Opcode::LLVMFMul, a, b), unless_zero)
                }
                _ => b,
            });
            function
        });
        let call = self.cursor.call(function, args, None);
        call.mark_pure();
        call
    }

    fn c_function(&mut self, math: Math, args: &[Node]) -> Node {
        let (ty, module) = (args[0].ty(), self.host.module);
        let name = unclaimed_name(module, math, ty).unwrap_or_else(|| c_name(math, ty));
        let signature = ty.function(&Vec::from_iter(args.iter().map(|arg| arg.ty())));
        let function =
            module.function(&name).unwrap_or_else(|| module.add_function(&name, signature));
        let call = self.cursor.call_as(signature, function, args, None);
        call.mark_pure();
        call
    }
}

fn intrinsic(math: Math, flags: Flags) -> Option<&'static str> {
    use Math::*;
    Some(match math {
        Min => "minnum",
        Max => "maxnum",
        // Without the instruction, an exact `fma` is a slow call.
        MulAdd if flags.has(Flags::RELAXED) => "fmuladd",
        MulAdd | Abs | CopySign | Round | Sqrt | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Pow
        | PowI | LdExp | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh => {
            math.name()
        }
        _ => return None,
    })
}
