/// Overwrites `A` with `R` and the vectors of the reflections, whose coefficients go to `Q_coeff`.
#[track_caller]
pub fn qr_in_place<T: ComplexField>(
    mut A: MatMut<'_, T>,
    mut Q_coeff: MatMut<'_, T>,
    par: Par,
    stack: &mut MemStack,
    params: Spec<QrParams, T>,
) -> QrInfo {
    use crate::__autodiff::{dense, reflections};
    use crate::__rules::outside::{outside, refuse, run_or_rehearse, with_scratch};
    use crate::__rules::reflections::{factorise, kept_every_column, DEPENDENT};
    use crate::__rules::views::strided;

    let (Some(dense), Some(rules)) = (dense::rules::<T>(), reflections::rules::<T>()) else {
        return plain_qr_in_place(A, Q_coeff, par, stack, params);
    };
    let targets = [strided(A.rb()), strided(Q_coeff.rb())];
    let run = || {
        let (A, Q_coeff, params) = (A.rb_mut(), Q_coeff.rb_mut(), params.config.into());
        with_scratch(stack, |stack| plain_qr_in_place(A, Q_coeff, par, stack, params))
    };
    // SAFETY: both are borrowed exclusively.
    let (values, info) = unsafe { run_or_rehearse(dense, targets, run) };
    let Some(values) = values else { return info };
    if outside(dense, || kept_every_column(values[0].as_ref(), values[0].nrows())) {
        factorise((dense, rules), [A, Q_coeff], values, par);
    } else {
        let source = A.to_owned();
        refuse(A, values[0].as_ref(), source.as_ref(), DEPENDENT);
        refuse(Q_coeff, values[1].as_ref(), source.as_ref(), DEPENDENT);
    }
    info
}
