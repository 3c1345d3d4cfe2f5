// faer solves with an upper triangle by reversing it, so every solve comes here.

macro_rules! ruled_solve {
    ($plain:ident, $part:ident, $tril:ident, $conj:ident, $rhs:ident, $par:ident) => {{
        use crate::__autodiff::{dense, Part};
        use crate::__rules::views::{kernel, strided};

        let Some(rules) = dense::rules::<T>() else { return $plain($tril, $conj, $rhs, $par) };
        let (a, b) = ((strided($tril), Part::$part), strided($rhs.rb()));
        let mut run = || $plain($tril, $conj, $rhs.rb_mut(), $par);
        // SAFETY: the right-hand side is borrowed exclusively.
        unsafe { (rules.solve)(a, b, kernel($par), Some(&mut run)) }
    }};
}

fn solve_lower_triangular_in_place_imp<'N, 'K, T: ComplexField>(
    tril: MatRef<'_, T, Dim<'N>, Dim<'N>>,
    conj_lhs: Conj,
    mut rhs: MatMut<'_, T, Dim<'N>, Dim<'K>>,
    par: Par,
) {
    ruled_solve!(plain_solve_lower_triangular_in_place_imp, Lower, tril, conj_lhs, rhs, par)
}

fn solve_unit_lower_triangular_in_place_imp<'N, 'K, T: ComplexField>(
    tril: MatRef<'_, T, Dim<'N>, Dim<'N>>,
    conj_lhs: Conj,
    mut rhs: MatMut<'_, T, Dim<'N>, Dim<'K>>,
    par: Par,
) {
    ruled_solve!(
        plain_solve_unit_lower_triangular_in_place_imp,
        UnitLower,
        tril,
        conj_lhs,
        rhs,
        par
    )
}
