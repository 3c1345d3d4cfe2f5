/// Whether this reducer does nothing but add floats.
pub(super) fn adds_floats<Reducer>() -> bool {
    use std::any::type_name;
    let name = type_name::<Reducer>();
    name == type_name::<SumConsumer<f64>>() || name == type_name::<SumConsumer<f32>>()
}
