// Earlier versions lack this method.

pub(crate) fn immutable_by_rule<T: FftNum>(
    fft: &dyn Fft<T>,
    input: &mut [Complex<T>],
    output: &mut [Complex<T>],
    scratch: usize,
) {
    let scratch = &mut by_rule::zeros(scratch.min(fft.get_immutable_scratch_len()));
    fft.process_immutable_with_scratch(input, output, scratch)
}
