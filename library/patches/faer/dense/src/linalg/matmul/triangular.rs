// Every product with a triangle comes here.

fn matmul_imp<'M, 'N, 'K, T: ComplexField>(
    mut dst: MatMut<'_, T, Dim<'M>, Dim<'N>>,
    dst_structure: BlockStructure,
    beta: Accum,
    lhs: MatRef<'_, T, Dim<'M>, Dim<'K>>,
    lhs_structure: BlockStructure,
    conj_lhs: Conj,
    rhs: MatRef<'_, T, Dim<'K>, Dim<'N>>,
    rhs_structure: BlockStructure,
    conj_rhs: Conj,
    alpha: &T,
    par: Par,
) {
    use crate::__autodiff::{dense, Part};
    use crate::__rules::views::{kernel, product, strided};

    let (c, a, b) = (strided(dst.rb()), strided(lhs), strided(rhs));
    let Some(rules) = dense::rules::<T>() else {
        #[rustfmt::skip]
        return plain_matmul_imp(
            dst, dst_structure, beta, lhs, lhs_structure, conj_lhs, rhs, rhs_structure, conj_rhs,
            alpha, par,
        );
    };
    let part = |structure| match structure {
        BlockStructure::Rectangular => Part::Whole,
        BlockStructure::TriangularLower => Part::Lower,
        BlockStructure::TriangularUpper => Part::Upper,
        BlockStructure::StrictTriangularLower => Part::StrictLower,
        BlockStructure::StrictTriangularUpper => Part::StrictUpper,
        BlockStructure::UnitTriangularLower => Part::UnitLower,
        BlockStructure::UnitTriangularUpper => Part::UnitUpper,
    };
    let written = match part(dst_structure) {
        Part::UnitLower => Part::StrictLower,
        Part::UnitUpper => Part::StrictUpper,
        other => other,
    };
    // Where only the diagonals meet, faer reads them even from strict and unit triangles.
    let (left, right) = match written {
        Part::Upper if lhs_structure.is_lower() && rhs_structure.is_lower() => {
            (Part::Lower, Part::Lower)
        }
        Part::Lower if lhs_structure.is_upper() && rhs_structure.is_upper() => {
            (Part::Upper, Part::Upper)
        }
        _ => (part(lhs_structure), part(rhs_structure)),
    };
    let product = product((c, written), beta, (a, left), (b, right), alpha.clone());
    #[rustfmt::skip]
    let mut run = || plain_matmul_imp(
        dst.rb_mut(), dst_structure, beta, lhs, lhs_structure, conj_lhs, rhs, rhs_structure, conj_rhs,
        alpha, par,
    );
    // SAFETY: the result is borrowed exclusively.
    unsafe { (rules.product)(product, kernel(par), Some(&mut run)) }
}
