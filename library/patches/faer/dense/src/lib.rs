/// What the wrappers share.
pub(crate) mod __rules {
    pub(crate) mod views {
        include!("../../views.rs");
    }
    pub(crate) mod outside {
        include!("../../outside.rs");
    }
    pub(crate) mod reductions {
        include!("../../reductions.rs");
    }
    pub(crate) mod reflections {
        include!("../../reflections.rs");
    }
    pub(crate) mod indefinite {
        include!("../../indefinite.rs");
    }
}

#[cfg(feature = "rayon")]
impl Par {
    /// Uses this many threads, or all of rayon's if it is zero.
    #[inline]
    pub fn rayon(nthreads: usize) -> Self {
        // Counting the threads starts them, which the engine need not see.
        match __autodiff::dense::rules::<f64>() {
            Some(rules) => __rules::outside::outside(rules, || Self::plain_rayon(nthreads)),
            None => Self::plain_rayon(nthreads),
        }
    }
}
