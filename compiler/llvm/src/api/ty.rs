//! Types, their layout and their constants.

use std::ffi::CStr;

use llvm_sys::core::*;
use llvm_sys::target::*;

use super::{Context, Node, Raw, Target, Ty, TypeKind, Wrap, array};

impl Context {
    bind! {
        fn void() -> Ty = LLVMVoidTypeInContext;
        fn int(bits: u32) -> Ty = LLVMIntTypeInContext;
        fn float() -> Ty = LLVMFloatTypeInContext;
        fn double() -> Ty = LLVMDoubleTypeInContext;
        fn pointer_in(address_space: u32) -> Ty = LLVMPointerTypeInContext;
    }

    pub fn pointer(self) -> Ty {
        self.pointer_in(0)
    }

    pub fn structure(self, fields: &[Ty]) -> Ty {
        // SAFETY: the array has that many live types.
        Ty::wrap(unsafe {
            LLVMStructTypeInContext(self.raw(), array(fields), fields.len() as _, 0)
        })
    }

    pub fn bytes(self, bytes: &[u8]) -> Node {
        // SAFETY: LLVM copies that many bytes.
        Node::wrap(unsafe {
            LLVMConstStringInContext2(self.raw(), bytes.as_ptr().cast(), bytes.len(), 1)
        })
    }
}

impl Ty {
    bind! {
        fn kind() -> TypeKind = LLVMGetTypeKind;
        fn context() -> Context = LLVMGetTypeContext;
        fn int_bits() -> u32 = LLVMGetIntTypeWidth;
        fn address_space() -> u32 = LLVMGetPointerAddressSpace;
        /// Of an array or a vector.
        fn element() -> Ty = LLVMGetElementType;
        fn lane_count() -> u32 = LLVMGetVectorSize;
        fn array_length() -> u64 = LLVMGetArrayLength2;
        fn field_count() -> u32 = LLVMCountStructElementTypes;
        fn field(index: u32) -> Ty = LLVMStructGetTypeAtIndex;
        fn result() -> Ty = LLVMGetReturnType;
        fn parameter_count() -> u32 = LLVMCountParamTypes;
        fn is_variadic() -> bool = LLVMIsFunctionVarArg;
        fn vector(lanes: u32) -> Ty = LLVMVectorType;
        fn array(length: u64) -> Ty = LLVMArrayType2;
        fn zero() -> Node = LLVMConstNull;
        fn poison() -> Node = LLVMGetPoison;
    }

    /// The type of a function that returns `self`.
    pub fn function(self, parameters: &[Ty]) -> Ty {
        // SAFETY: the array has that many live types.
        Ty::wrap(unsafe {
            LLVMFunctionType(self.raw(), array(parameters), parameters.len() as _, 0)
        })
    }

    pub fn parameters(self) -> Vec<Ty> {
        let mut parameters = vec![self; self.parameter_count() as usize];
        // SAFETY: there is room for every parameter, and none is null.
        unsafe { LLVMGetParamTypes(self.raw(), parameters.as_mut_ptr().cast()) };
        parameters
    }

    /// A constant of this integer type.
    pub fn constant(self, bits: u128) -> Node {
        let words = [bits as u64, (bits >> 64) as u64];
        // SAFETY: LLVM reads two words, and drops the bits that do not fit.
        Node::wrap(unsafe { LLVMConstIntOfArbitraryPrecision(self.raw(), 2, words.as_ptr()) })
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_integer(self) -> bool {
        self.kind() == TypeKind::LLVMIntegerTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::LLVMPointerTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == TypeKind::LLVMVectorTypeKind
    }

    pub fn is_struct(self) -> bool {
        self.kind() == TypeKind::LLVMStructTypeKind
    }

    /// Whether it is a struct without a name.
    pub fn is_literal_struct(self) -> bool {
        // SAFETY: the type is a struct.
        self.is_struct() && unsafe { LLVMIsLiteralStruct(self.raw()) != 0 }
    }

    /// Empty if it has none.
    pub fn struct_name(self) -> String {
        if !self.is_struct() {
            return String::new();
        }
        // SAFETY: the type is a struct, which owns its name as a C string, if it has one.
        let name = unsafe { LLVMGetStructName(self.raw()).as_ref().map(|it| CStr::from_ptr(it)) };
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The element of a vector, or any other type itself.
    pub fn lane(self) -> Ty {
        if self.is_vector() { self.element() } else { self }
    }

    /// Whether its lanes are `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self.lane().kind(), TypeKind::LLVMFloatTypeKind | TypeKind::LLVMDoubleTypeKind)
    }

    /// The members of a struct or an array.
    pub fn members(self) -> Option<Vec<Ty>> {
        match self.kind() {
            TypeKind::LLVMStructTypeKind => {
                Some((0..self.field_count()).map(|index| self.field(index)).collect())
            }
            TypeKind::LLVMArrayTypeKind => Some(vec![self.element(); self.array_length() as usize]),
            _ => None,
        }
    }
}

impl Target {
    bind! {
        /// The distance between array elements of this type.
        fn size_of(ty: Ty) -> u64 = LLVMABISizeOfType;
        fn align_of(ty: Ty) -> u32 = LLVMABIAlignmentOfType;
        fn field_offset(structure: Ty, index: u32) -> u64 = LLVMOffsetOfElement;
    }

    /// Where member `index` of a struct, an array or a vector starts.
    pub fn member_offset(self, ty: Ty, index: u32) -> u64 {
        if ty.is_struct() {
            self.field_offset(ty, index)
        } else {
            u64::from(index) * self.size_of(ty.element())
        }
    }
}
