//! The fields of a struct, as far as its type can be trusted.

use autodiff_ir::{Field, Kind};

use crate::api::{Target, Ty, TypeKind};
use crate::known;
use crate::layout::lift_type;

/// Nothing is said of the fields past these.
const MOST_FIELDS: usize = 256;

/// A struct, and where it starts, counted from some pointer.
pub type Placed = (Ty, i64);

pub fn fields_of(target: Target, placed: &[Placed]) -> Vec<Field> {
    let mut fields = Vec::new();
    placed.iter().for_each(|&(ty, start)| add_fields(target, ty, start, &mut fields));
    fields
}

pub fn are_mixed(fields: &[Field]) -> bool {
    fields.iter().any(|it| it.kind != fields[0].kind)
}

fn add_fields(target: Target, ty: Ty, start: i64, fields: &mut Vec<Field>) {
    // A flexible array goes on without end.
    let is_flexible = ty.kind() == TypeKind::LLVMArrayTypeKind && ty.array_length() == 0;
    let bytes = if is_flexible { 1 << 40 } else { target.size_of(ty) };
    let mut scalar = ty;
    while scalar.kind() == TypeKind::LLVMArrayTypeKind || scalar.is_vector() {
        scalar = scalar.element();
    }
    let is_text = scalar.is_integer() && scalar.int_bits() == 8 && bytes >= 8;
    let kind = match lift_type(scalar).ok().filter(|_| !scalar.is_struct()) {
        _ if bytes < 4 && (scalar.is_struct() || scalar.is_integer()) => Kind::Integer,
        // Bytes may be room for anything.
        _ if is_text || scalar.is_struct() && is_union(scalar) => Kind::Unknown,
        _ if scalar.is_struct() && is_flexible => Kind::Unknown,
        _ if scalar.is_struct() => return add_members(target, ty, start, fields),
        Some(it) if it.is_pointer() => Kind::Pointer,
        Some(it) if it.is_int() => Kind::Integer,
        it => it.and_then(|it| it.width()).map_or(Kind::Unknown, Kind::Float),
    };
    fields.extend((bytes > 0).then_some(Field { start, bytes, kind }));
}

/// Padding counts as integers.
fn add_members(target: Target, ty: Ty, start: i64, fields: &mut Vec<Field>) {
    let count = if ty.is_struct() { ty.field_count() } else { ty.array_length() as u32 };
    let start_of = |at| if at < count { target.member_offset(ty, at) } else { target.size_of(ty) };
    for at in 0..count {
        if fields.len() >= MOST_FIELDS {
            return;
        }
        let member = if ty.is_struct() { ty.field(at) } else { ty.element() };
        let (first, bytes) = (start + start_of(at) as i64, target.size_of(member));
        if ty.is_struct() && known::is_cxx_string(ty) {
            let kind = if at == 0 { Kind::Text } else { Kind::Integer };
            fields.push(Field { start: first, bytes, kind });
        } else {
            add_fields(target, member, first, fields);
        }
        let end = start_of(at) + bytes;
        let (start, bytes) = (start + end as i64, start_of(at + 1) - end);
        fields.extend((bytes > 0).then_some(Field { start, bytes, kind: Kind::Integer }));
    }
}

/// A union's type shows just one member. Linking may rename it after a struct of that member.
fn is_union(ty: Ty) -> bool {
    let is_scalar = |it: Ty| it.is_integer() || it.is_pointer() || it.is_float();
    ty.struct_name().starts_with("union.") || ty.field_count() == 1 && is_scalar(ty.field(0))
}
