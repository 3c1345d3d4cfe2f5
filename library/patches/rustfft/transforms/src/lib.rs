// What the sets of each version call at the start of each algorithm's methods, inside a derivative.
//
// The crate leaves garbage in the scratch, and in the input of an out-of-place transform. Here it gets
// copies of those, so the program's keep their values and their derivatives.

pub(crate) mod by_rule {
    use std::any::Any;
    use std::cell::RefCell;
    use std::sync::Arc;

    use crate::__autodiff::fourier::{self, Signals};
    use crate::{Fft, FftDirection, FftNum, FftPlanner};
    use num_complex::Complex;
    use num_traits::Zero;

    /// How many plans each thread keeps for the derivatives.
    const MOST_PLANS: usize = 16;

    /// `(fft, input, output, length of the program's scratch)`
    type Method<T> = fn(&dyn Fft<T>, &mut [Complex<T>], &mut [Complex<T>], usize);

    pub fn outofplace<T: FftNum>(
        fft: &dyn Fft<T>,
        input: &mut [Complex<T>],
        output: &mut [Complex<T>],
        scratch: usize,
    ) {
        let scratch = &mut zeros(scratch.min(fft.get_outofplace_scratch_len()));
        fft.process_outofplace_with_scratch(input, output, scratch)
    }

    #[inline]
    pub fn process<T: FftNum>(fft: &impl Fft<T>, buffer: &mut [Complex<T>]) {
        match fourier::rules::<T>() {
            Some(_) => transform(fft, None, buffer, usize::MAX),
            None => fft.process_with_scratch(buffer, &mut zeros(fft.get_inplace_scratch_len())),
        }
    }

    /// A transform is in place unless it has a source.
    #[inline]
    pub fn transform<T: FftNum>(
        fft: &impl Fft<T>,
        source: Option<(&[Complex<T>], Method<T>)>,
        buffer: &mut [Complex<T>],
        scratch: usize,
    ) {
        let (input, method) = source.map_or((&[][..], None), |it| (it.0, Some(it.1)));
        apply(fft, fft.len(), fft.fft_direction(), method, input, buffer, scratch)
    }

    /// All algorithms share this. It is given no pointer to a variable of theirs, which would make the
    /// engine take all those for one.
    #[inline(never)]
    fn apply<T: FftNum>(
        fft: &dyn Fft<T>,
        length: usize,
        direction: FftDirection,
        method: Option<Method<T>>,
        input: &[Complex<T>],
        buffer: &mut [Complex<T>],
        scratch: usize,
    ) {
        let Some(rules) = fourier::rules().filter(|_| length > 0) else { return };
        // To the rule, the transform is in place. If the lengths differ, the crate's own code panics.
        let (count, shared) = (input.len(), input.len().min(buffer.len()));
        buffer[..shared].copy_from_slice(&input[..shared]);
        let signals = Signals { start: buffer.as_mut_ptr().cast(), count: buffer.len(), length };
        let mut run = move || {
            // SAFETY: this is `buffer`, which is not used again.
            let buffer = unsafe { numbers(signals) };
            let Some(method) = method else {
                let scratch = &mut zeros(scratch.min(fft.get_inplace_scratch_len()));
                return fft.process_with_scratch(buffer, scratch);
            };
            let mut input = buffer.to_vec();
            input.resize(count, Complex::zero());
            method(fft, &mut input, buffer, scratch)
        };
        // SAFETY: `run` writes only the signals, and memory of its own.
        unsafe { (rules.transform)(signals, direction == FftDirection::Inverse, kernel, &mut run) }
    }

    pub fn zeros<T: FftNum>(count: usize) -> Vec<Complex<T>> {
        vec![Complex::zero(); count]
    }

    unsafe fn numbers<'a, T>(signals: Signals<T>) -> &'a mut [Complex<T>] {
        // SAFETY: the caller's promise. `Complex` has C's layout.
        unsafe { std::slice::from_raw_parts_mut(signals.start.cast(), signals.count) }
    }

    unsafe fn kernel<T: FftNum>(signals: Signals<T>, is_inverse: bool) {
        let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
        // SAFETY: the caller's promise.
        plan(signals.length, direction).process(unsafe { numbers(signals) });
    }

    fn plan<T: FftNum>(length: usize, direction: FftDirection) -> Arc<dyn Fft<T>> {
        thread_local! {
            /// Of either precision, and the one that was used last comes last.
            static PLANS: RefCell<Vec<Box<dyn Any>>> = RefCell::new(Vec::new());
        }
        let fits = |kept: &dyn Any| {
            let plan = kept.downcast_ref::<Arc<dyn Fft<T>>>()?;
            (plan.len() == length && plan.fft_direction() == direction).then(|| Arc::clone(plan))
        };
        PLANS.with(|plans| {
            let plans = &mut *plans.borrow_mut();
            let mut latest_first = plans.iter().enumerate().rev();
            if let Some((at, plan)) = latest_first.find_map(|(at, it)| Some((at, fits(&**it)?))) {
                plans[at..].rotate_left(1);
                return plan;
            }
            let plan = FftPlanner::new().plan_fft(length, direction);
            plans.drain(..plans.len().saturating_sub(MOST_PLANS - 1));
            plans.push(Box::new(Arc::clone(&plan)));
            plan
        })
    }
}
