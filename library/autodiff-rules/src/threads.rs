//! Tells the patches of rayon that they are inside a derivative.

use core::marker::PhantomData;

use super::seam::threads::Rules;

stand_behind!("threads", f64, "f64");

const fn rules<T>() -> Rules<T> {
    Rules { defer_or_start: autodiff::__private::defer_or_start, float: PhantomData }
}
