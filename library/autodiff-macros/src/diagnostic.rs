//! The error for a type that is not `Differentiable`. rustc may blame any trait that follows from it.

use proc_macro2::TokenStream;
use quote::quote;

pub fn attach(item: TokenStream) -> TokenStream {
    quote! {
        #[diagnostic::on_unimplemented(
            message = "`{Self}` is not `Differentiable`",
            label = "a derivative cannot enter or leave through this type",
            note = "add `#[derive(Differentiable)]` to a type of your own; otherwise make the parameter \
                    `Const`, or mark the field `#[differentiable(skip)]`",
            note = "for a type of these crates, enable autodiff's feature for the version that you use: \
                    `nalgebra` (0.35), `nalgebra-0_34`, `nalgebra-0_33`; `ndarray` (0.17), `ndarray-0_16`; \
                    `glam` (0.34), `glam-0_33` to `glam-0_30`; `faer` (0.24); `num-complex` (0.4)",
            note = "if that feature is on, there may be a version mismatch, which `cargo tree --duplicates` \
                    shows; and a view or a reference can only be a `Duplicated` or `Dual` parameter",
            note = "hold any other crate's type in a field marked `#[differentiable(fields(…))]`"
        )]
        #item
    }
}
