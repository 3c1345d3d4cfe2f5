//! How LLVM's types and the engine's correspond.

use autodiff_ir::{Scalar, Type, Width};
use smallvec::SmallVec;

use crate::api::{Context, Target, Ty, TypeKind};

pub type Types = SmallVec<[Type; 2]>;

/// The engine's type for anything but an aggregate.
pub fn lift_type(ty: Ty) -> Result<Type, String> {
    use TypeKind::*;
    let unsupported = || "it uses a type that the engine does not know".to_owned();
    let narrow = |number: u32| u16::try_from(number).map_err(|_| unsupported());
    let lane = ty.lane();
    let scalar = match lane.kind() {
        LLVMFloatTypeKind => Scalar::Float(Width::F32),
        LLVMDoubleTypeKind => Scalar::Float(Width::F64),
        LLVMPointerTypeKind if lane.address_space() == 0 => Scalar::Pointer,
        LLVMIntegerTypeKind => Scalar::Int(narrow(lane.int_bits())?),
        LLVMByteTypeKind => Scalar::Int(narrow(lane.byte_bits())?),
        LLVMHalfTypeKind | LLVMBFloatTypeKind => Scalar::Int(16),
        LLVMX86_FP80TypeKind => Scalar::Int(80),
        LLVMFP128TypeKind => Scalar::Int(128),
        _ => return Err(unsupported()),
    };
    Ok(Type { scalar, lanes: ty.is_vector().then(|| narrow(ty.lane_count())).transpose()? })
}

pub fn lower_type(context: Context, ty: Type) -> Ty {
    let lane = match ty.scalar {
        Scalar::Void => context.void(),
        Scalar::Int(bits) => context.int(bits.into()),
        Scalar::Float(Width::F32) => context.float(),
        Scalar::Float(Width::F64) => context.double(),
        Scalar::Pointer => context.pointer(),
    };
    ty.lanes.map_or(lane, |lanes| lane.vector(lanes.into()))
}

/// Whether values of this type are no data, and so have no part in the engine's IR.
pub fn is_dataless(ty: Ty) -> bool {
    use TypeKind::*;
    matches!(ty.kind(), LLVMVoidTypeKind | LLVMMetadataTypeKind | LLVMLabelTypeKind)
}

/// The scalars and vectors that a value of this type consists of.
pub fn flatten(ty: Ty) -> Result<Types, String> {
    let mut parts = Types::new();
    if let Some(members) = ty.members() {
        for member in members {
            parts.extend(flatten(member)?);
        }
    } else if !is_dataless(ty) {
        parts.push(lift_type(ty)?);
    }
    Ok(parts)
}

/// Where in memory each part of `flatten` lies.
pub fn part_offsets(target: Target, ty: Ty) -> Vec<u64> {
    let Some(members) = ty.members() else { return vec![0] };
    let offsets = (0..).zip(members).flat_map(|(index, member)| {
        let start = target.member_offset(ty, index);
        part_offsets(target, member).into_iter().map(move |offset| start + offset)
    });
    offsets.collect()
}
