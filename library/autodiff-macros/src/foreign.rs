//! Turns an `extern` block of one function into a Rust function, which can hold markers.

use quote::quote;
use syn::{
    Attribute, Error, FnArg, ForeignItem, ForeignItemFn, ItemForeignMod, Result, Safety,
    parse_quote,
};

use crate::attribute::{Function, Names};

/// A function of the declared name, around a private declaration.
pub fn wrap(attribute: &str, block: ItemForeignMod) -> Result<Function> {
    let ItemForeignMod { attrs, unsafety, abi, items, .. } = block;
    let [ForeignItem::Fn(ForeignItemFn { attrs: own, vis, sig: declared, .. })] = &items[..] else {
        let message = format!(
            "`#[{attribute}]` applies to an `extern` block of exactly one function; \
             give the function a block of its own"
        );
        return Err(Error::new_spanned(abi, message));
    };
    let (linking, mut attributes): (Vec<_>, Vec<_>) = attrs.into_iter().partition(concerns_linking);
    let (naming, others): (Vec<_>, Vec<_>) = own.iter().cloned().partition(concerns_linking);
    attributes.extend(others);
    // Lints leave a foreign declaration alone, since its author did not choose it.
    attributes.push(parse_quote! {
        #[allow(non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments)]
    });

    let mut signature = declared.clone();
    signature.safety = match declared.safety {
        Safety::Safe(_) => Safety::Default,
        _ => Safety::Unsafe(Default::default()),
    };
    let mut names = Names::default();
    let mut arguments = Vec::new();
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        let name = names.primal(input, position);
        if let FnArg::Typed(typed) = input {
            *typed.pat = parse_quote!(#name);
        }
        arguments.push(name);
    }
    let name = &declared.ident;
    let body = quote!({
        #(#linking)*
        #unsafety #abi { #(#naming)* #declared; }
        #[allow(unused_unsafe)]
        unsafe { #name(#(#arguments),*) }
    });
    Ok(Function { attributes, visibility: vis.clone(), signature, body })
}

fn concerns_linking(attribute: &Attribute) -> bool {
    ["link", "link_name", "link_ordinal"].iter().any(|name| attribute.path().is_ident(name))
}
