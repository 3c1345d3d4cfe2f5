// All that a planner owns is allocated outside the derivative, which so never follows it.

impl<T: FftNum> FftPlanner<T> {
    #[inline]
    pub fn new() -> Self {
        outside::<T, _, _>(&mut (), |()| Self::plain_new())
    }

    #[inline]
    pub fn plan_fft(&mut self, len: usize, direction: FftDirection) -> Arc<dyn Fft<T>> {
        outside::<T, _, _>(self, |planner| planner.plain_plan_fft(len, direction))
    }
}

#[inline]
fn outside<T, S, R>(state: &mut S, step: impl Fn(&mut S) -> R) -> R {
    let Some(rules) = crate::__autodiff::fourier::rules::<T>() else { return step(state) };
    let mut result = std::mem::MaybeUninit::<R>::uninit();
    let (state, place) = (state as *mut S, result.as_mut_ptr());
    let places = [(state.cast(), size_of::<S>()), (place.cast(), size_of::<R>())];
    // SAFETY: the step writes the result, and else only the planner and what that owns.
    unsafe {
        (rules.plan)(places, &mut move || place.write(step(&mut *state)));
        result.assume_init()
    }
}
