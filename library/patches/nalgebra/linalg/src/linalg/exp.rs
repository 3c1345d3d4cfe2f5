// nalgebra picks the order of its approximation by the norms of powers. Those of a nilpotent matrix
// vanish, though their derivatives do not. So the derivatives come from the highest order.

use crate::linalg::patching::{self, dense, strided};

/// Up to this norm, order 13 is exact but for rounding.
const LARGEST_NORM: f64 = 4.0;

impl<T: ComplexField, D> OMatrix<T, D, D>
where
    D: DimMin<D, Output = D>,
    DefaultAllocator: Allocator<D, D> + Allocator<DimMinimum<D, D>> + Allocator<D>,
{
    pub fn exp(&self) -> Self {
        let Some(rules) = dense::rules::<T>() else { return self.plain_exp() };
        let size = |it: &T| try_convert::<_, f64>(it.clone().modulus()).unwrap_or(0.0);
        let norm = self.column_iter().map(|it| it.iter().map(size).sum()).fold(0.0, f64::max);
        let halvings =
            if norm.is_finite() { (norm / LARGEST_NORM).log2().ceil() as u32 } else { 0 };
        let scaled = self * convert::<f64, T>(0.5f64.powi(halvings as i32));
        let (u, v) = ExpmPadeHelper::new(scaled, true).pade13_scaled(0);
        let model = (0..halvings).fold(solve_p_q(u, v), |root, _| &root * &root);

        let (side, _) = self.shape_generic();
        let mut result = Self::zeros_generic(side, side);
        patching::imitate(rules, strided(&model), &mut result, |it| {
            it.copy_from(&self.plain_exp())
        });
        result
    }
}
