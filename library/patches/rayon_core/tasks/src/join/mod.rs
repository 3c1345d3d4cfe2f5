/// Identical to `join`, except that the closures have a parameter that provides context.
pub fn join_context<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce(FnContext) -> RA + Send,
    B: FnOnce(FnContext) -> RB + Send,
    RA: Send,
    RB: Send,
{
    if crate::__autodiff::threads::in_f64().is_none() {
        return plain_join_context(oper_a, oper_b);
    }
    let (mut oper_a, mut oper_b, mut a, mut b) = (Some(oper_a), Some(oper_b), None, None);
    let (first, to_a): (*mut Option<A>, *mut Option<RA>) = (&mut oper_a, &mut a);
    let (second, to_b): (*mut Option<B>, *mut Option<RB>) = (&mut oper_b, &mut b);
    // SAFETY: each task uses only its own closure and its own result, which are `Send`.
    unsafe {
        crate::__tasks::Slots::of_tasks(2, false, move |number| match number {
            0 => to_a.write((*first).take().map(|it| it(FnContext::new(false)))),
            _ => to_b.write((*second).take().map(|it| it(FnContext::new(false)))),
        });
        (a.unwrap_unchecked(), b.unwrap_unchecked())
    }
}
