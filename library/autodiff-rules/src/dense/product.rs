//! `c = alpha a b + beta c`. Its derivatives are more such products.

use core::slice;

use super::parts::{Factor, Target, spell_out, transposed};
use super::values;
use crate::real::Real;
use crate::seam::{Kernel, Part, Run};
use autodiff::{
    Call, Dense, Links, Operation, Outcome, Saved, View, ViewMut, apply, is_differentiated,
};

/// A product with no more rows or columns than this has its pattern worked out term by term.
const MOST_LINES_BY_TERMS: usize = 16;

/// Its inputs are `a`, `b`, `alpha` and `beta`.
pub struct Product<'a, T> {
    /// Those of `a`, `b` and `c`.
    pub parts: [Part; 3],
    pub kernel: Kernel<T>,
    pub run: Option<Run<'a>>,
    /// Whether a zero times anything is zero, as the chain rule needs. That takes plain loops.
    pub guards: bool,
}

pub struct Kept<T: 'static> {
    parts: [Part; 3],
    kernel: Kernel<T>,
    /// Whether `a` or `b` may hold something that is not finite.
    guards: bool,
    alpha: T,
    beta: T,
    /// Each is there only if a derivative is multiplied by it.
    a: Option<Saved<T>>,
    b: Option<Saved<T>>,
    old: Option<Dense<T>>,
}

#[inline]
pub fn product<T: Real>(
    (kernel, run): (Kernel<T>, Option<Run>),
    (c, beta): (Target<T>, T),
    alpha: T,
    a: Factor<T>,
    b: Factor<T>,
) {
    let parts = [a.1, b.1, c.1.stored()];
    Product { parts, kernel, run, guards: false }.apply([a.0, b.0], [alpha, beta], c.0);
}

impl<T: Real> Product<'_, T> {
    #[inline]
    fn apply(mut self, [a, b]: [View<T>; 2], [alpha, beta]: [T; 2], c: ViewMut<T>) {
        let scalar = |it| View::vector(slice::from_ref(it));
        apply(&mut self, [a, b, scalar(&alpha), scalar(&beta)], [c]);
    }
}

/// `c += alpha a b`, as an operation to any derivative that sees it.
pub fn add_product<T: Real>(kernel: Kernel<T>, c: Target<T>, alpha: T, a: Factor<T>, b: Factor<T>) {
    product((kernel, None), (c, T::ONE), alpha, a, b);
}

/// `a b`, likewise.
pub fn times<T: Real>(kernel: Kernel<T>, a: View<T>, b: View<T>) -> Dense<T> {
    let c = Dense::zeros(a.rows(), b.columns());
    add_product(kernel, (c.view_mut(), Part::Whole), T::ONE, (a, Part::Whole), (b, Part::Whole));
    c
}

/// Adds `alpha a b`, the adjoint of a matrix, to those of the entries that stand for it.
pub fn add_adjoint<T: Real>(kernel: Kernel<T>, c: Target<T>, alpha: T, a: View<T>, b: View<T>) {
    each_triangle(c, |c| add_product(kernel, c, alpha, (a, Part::Whole), (b, Part::Whole)));
}

/// `c = beta c`, likewise. It is a product without terms.
pub fn scale<T: Real>(c: Target<T>, beta: T) {
    let empty = |length| (View::by_columns(&[], length, 0), Part::Whole);
    product((None, None), (c, beta), T::ZERO, empty(c.0.rows()), transposed(empty(c.0.columns())));
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 4, 1> for Product<'_, T> {
    type Kept = Kept<T>;

    fn run(&mut self, [a, b, alpha, beta]: [View<T>; 4], [c]: [ViewMut<T>; 1]) {
        if let Some(run) = &mut self.run {
            return run();
        }
        let (a, b, c) = ((a, self.parts[0]), (b, self.parts[1]), (c, self.parts[2]));
        values::scale(c, beta.get(0, 0));
        match self.guards {
            true => values::multiply_guarded(c, alpha.get(0, 0), a, b),
            false => values::multiply(self.kernel, c, alpha.get(0, 0), a, b),
        }
    }

    fn record(call: Call<'_, Self, T, 4, 1>) -> Kept<T> {
        let [a, b, alpha, beta] = call.inputs;
        let mut kept = Kept {
            parts: call.operation.parts,
            kernel: call.operation.kernel,
            guards: call.operation.guards,
            alpha: alpha.values.get(0, 0),
            beta: beta.values.get(0, 0),
            a: (b.is_active || alpha.is_active).then(|| a.save()),
            b: (a.is_active || alpha.is_active).then(|| b.save()),
            old: beta.is_active.then(|| Dense::copy_of(*call.outputs[0])),
        };
        // Where `beta` is zero, `c` need not hold numbers yet.
        if let Some(old) = kept.old.as_ref().filter(|_| kept.beta == T::ZERO).map(Dense::view_mut) {
            old.combine(*old, |_, it| if it.is_finite() { it } else { T::ZERO });
        }
        let [c] = call.run().1;
        kept.guards |= !values::is_finite((c.values, kept.parts[2]));
        kept
    }

    fn forward(kept: &Kept<T>, inputs: [Option<View<T>>; 4], [dc]: [ViewMut<T>; 1]) -> Outcome {
        kept.push(kept.guards, inputs, dc);
        // A tangent that is not finite may meet only zeros. The old tangents are gone, unless they do not count.
        let can_retry = !is_differentiated() && !kept.guards && kept.beta == T::ZERO;
        if can_retry && !values::is_finite((*dc, kept.parts[2])) {
            kept.push(true, inputs, dc);
        }
        Ok(())
    }

    fn reverse(kept: &Kept<T>, inputs: [Option<ViewMut<T>>; 4], [dc]: [ViewMut<T>; 1]) -> Outcome {
        let ([da, db, d_alpha, d_beta], [a_part, b_part, part]) = (inputs, kept.parts);
        let seed = (*dc, part);
        if let Some(da) = da.filter(|&da| db.is_some_and(|db| kept.is_gram(da, db))) {
            // One product serves both factors of `a aᵀ`.
            let both = Dense::zeros(dc.rows(), dc.columns());
            part.each(dc.shape(), |i, j| {
                both.view_mut().add(i, j, dc.get(i, j));
                both.view_mut().add(j, i, dc.get(i, j));
            });
            kept.pull((da, a_part), (both.view(), Part::Whole), kept.a());
        } else {
            if let Some(da) = da {
                kept.pull((da, a_part), seed, transposed(kept.b()));
            }
            if let Some(db) = db {
                kept.pull((db, b_part), transposed(kept.a()), seed);
            }
        }
        let weigh = |sum: ViewMut<T>, values: View<T>| {
            part.each(dc.shape(), |i, j| {
                // An entry that is not used may be anything.
                let value = values.get(i, j);
                let is_idle = !value.is_finite() && dc.get(i, j) == T::ZERO;
                sum.add(0, 0, if is_idle { T::ZERO } else { dc.get(i, j) * value });
            });
        };
        if let Some(d_alpha) = d_alpha {
            let unscaled = Dense::zeros(dc.rows(), dc.columns());
            add_product(kept.kernel, (unscaled.view_mut(), part), T::ONE, kept.a(), kept.b());
            weigh(d_alpha, unscaled.view());
        }
        if let Some((d_beta, old)) = d_beta.zip(kept.old.as_ref()) {
            weigh(d_beta, old.view());
        }
        scale((dc, part), kept.beta);
        Ok(())
    }

    fn structure(
        &self,
        links: &mut Links,
        values: [View<T>; 4],
        [a, b, alpha, beta]: [Option<View<T>>; 4],
        [c]: [ViewMut<T>; 1],
    ) {
        let [alpha, beta] = [alpha, beta].map(|it| it.map_or(T::ZERO, |it| it.get(0, 0)));
        let reads_old = beta != T::ZERO || values[3].get(0, 0) != T::ZERO;
        // A constant factor needs no terms.
        let marks = |factor: Option<View<T>>, part: Part, lines: usize| match factor {
            Some(factor) => spell_out((factor, part.of_tangent())),
            None => Dense::zeros(lines, 0),
        };
        let left = marks(a, self.parts[0], c.rows());
        let right = marks(b.map(View::transposed), self.parts[1].transposed(), c.columns());
        let (left, right) = (left.view(), right.view());
        let mut sums = |factor: View<T>| {
            let (sums, terms) = (Dense::zeros(factor.rows(), 1), 0..factor.columns());
            sums.view_mut().fill_with(|i, _| links.sum_of(factor.block(i..i + 1, terms.clone())));
            sums
        };
        let (rows, columns) = (sums(left), sums(right));
        // Only a Hessian's pattern gains from going term by term, and a large product would pay dearly.
        let is_thin = c.rows().min(c.columns()) <= MOST_LINES_BY_TERMS;
        self.parts[2].each(c.shape(), |i, j| {
            let terms = match a.is_some() && b.is_some() && is_thin {
                true => (0..left.columns()).fold(T::ZERO, |sum, k| {
                    let term = links.product(left.get(i, k), right.get(j, k));
                    links.sum(sum, term)
                }),
                false => links.product(rows.view().get(i, 0), columns.view().get(j, 0)),
            };
            let new = links.product(alpha, terms);
            let old = if reads_old { links.product(beta, c.get(i, j)) } else { T::ZERO };
            c.set(i, j, links.sum(new, old));
        });
    }
}

impl<T: Real> Kept<T> {
    fn a(&self) -> Factor<'_, T> {
        (self.a.as_ref().expect("it was saved").view(), self.parts[0])
    }

    fn b(&self) -> Factor<'_, T> {
        (self.b.as_ref().expect("it was saved").view(), self.parts[1])
    }

    fn add(&self, guards: bool, c: Target<T>, alpha: T, a: Factor<T>, b: Factor<T>) {
        let (parts, kernel) = ([a.1, b.1, c.1.stored()], self.kernel);
        Product { parts, kernel, run: None, guards }.apply([a.0, b.0], [alpha, T::ONE], c.0);
    }

    fn push(&self, guards: bool, inputs: [Option<View<T>>; 4], dc: ViewMut<T>) {
        let ([da, db, d_alpha, d_beta], [a_part, b_part, part]) = (inputs, self.parts);
        let add = |alpha, a, b| self.add(guards, (dc, part), alpha, a, b);
        scale((dc, part), self.beta);
        if let Some(da) = da {
            add(self.alpha, (da, a_part.of_tangent()), self.b());
        }
        if let Some(db) = db {
            add(self.alpha, self.a(), (db, b_part.of_tangent()));
        }
        if let Some(d_alpha) = d_alpha {
            add(d_alpha.get(0, 0), self.a(), self.b());
        }
        if let Some((d_beta, old)) = d_beta.zip(self.old.as_ref()) {
            part.each(dc.shape(), |i, j| dc.add(i, j, d_beta.get(0, 0) * old.view().get(i, j)));
        }
    }

    /// Whether `b` is the transpose of `a`, in the same memory.
    fn is_gram(&self, da: ViewMut<T>, db: ViewMut<T>) -> bool {
        let db = db.transposed();
        self.parts[..2] == [Part::Whole; 2]
            && (da.as_ptr(), da.shape(), da.strides()) == (db.as_ptr(), db.shape(), db.strides())
    }

    /// Adds `alpha left right`, the adjoint of a factor, to those of the entries that stand for it.
    fn pull(&self, entries: Target<T>, left: Factor<T>, right: Factor<T>) {
        each_triangle(entries, |entries| self.add(self.guards, entries, self.alpha, left, right));
    }
}

/// The adjoint of a symmetric matrix goes to its stored triangle twice: as it is, and mirrored.
#[inline]
fn each_triangle<T: Real>((entries, part): Target<T>, add: impl Fn(Target<T>)) {
    add((entries, part));
    if part.is_symmetric() {
        let mirrored = if part.is_lower() { Part::StrictUpper } else { Part::StrictLower };
        add((entries.transposed(), mirrored));
    }
}
