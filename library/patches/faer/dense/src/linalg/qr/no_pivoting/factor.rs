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
    use crate::__rules::outside::{outside, refuse, rehearse, with_scratch};
    use crate::__rules::reflections::factorise;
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
    let (values, info) = unsafe { rehearse(dense, targets, run) };
    if outside(dense, || kept_every_column(values[0].as_ref())) {
        factorise((dense, rules), [A, Q_coeff], values, par);
    } else {
        let why = "a QR factorisation whose columns are linearly dependent\n\
            help: drop those columns, or add rows that regularise the problem";
        let source = A.to_owned();
        refuse(A, values[0].as_ref(), source.as_ref(), why);
        refuse(Q_coeff, values[1].as_ref(), source.as_ref(), why);
    }
    info
}

/// A little stricter than the test by which faer passes over a column. The last row is never reflected.
fn kept_every_column<T: ComplexField>(factors: MatRef<'_, T>) -> bool {
    let (rows, columns) = factors.shape();
    (0..Ord::min(rows.saturating_sub(1), columns)).all(|j| {
        let noise = mul(&eps::<T::Real>(), &from_f64(17.0 * (rows - j) as f64));
        abs(&factors[(j, j)]) > mul(&noise, &factors.get(..j + 1, j).norm_l2())
    })
}
