// What the wrappers of rotations share.

mod __geometry {
    use crate::__autodiff::smooth::{self, Rules};
    use crate::base::storage::RawStorageMut;
    use crate::{Dim, Matrix, Quaternion, Rotation, Scalar, SimdRealField, Unit, Vector3};

    pub trait Smooth<T>: Sized {
        fn take_slopes(&mut self, model: &Self, rules: &Rules<T>);

        /// In a derivative, takes the slopes of the model if there is one at this point.
        #[inline]
        fn with_slopes_of(mut self, model: impl FnOnce(&Rules<T>) -> Option<Self>) -> Self {
            if let Some(rules) = smooth::rules() {
                if let Some(model) = model(rules) {
                    self.take_slopes(&model, rules);
                }
            }
            self
        }
    }

    impl<T: Scalar, R: Dim, C: Dim, S: RawStorageMut<T, R, C>> Smooth<T> for Matrix<T, R, C, S> {
        fn take_slopes(&mut self, model: &Self, rules: &Rules<T>) {
            self.zip_apply(model, |value, model| {
                *value = (rules.with_slopes)(value.clone(), model)
            });
        }
    }

    impl<T: Scalar> Smooth<T> for Quaternion<T> {
        fn take_slopes(&mut self, model: &Self, rules: &Rules<T>) {
            self.coords.take_slopes(&model.coords, rules);
        }
    }

    impl<T: Scalar, const D: usize> Smooth<T> for Rotation<T, D> {
        fn take_slopes(&mut self, model: &Self, rules: &Rules<T>) {
            self.matrix_mut_unchecked().take_slopes(model.matrix(), rules);
        }
    }

    impl<T, V: Smooth<T>> Smooth<T> for Unit<V> {
        fn take_slopes(&mut self, model: &Self, rules: &Rules<T>) {
            self.as_mut_unchecked().take_slopes(model.as_ref(), rules);
        }
    }

    /// The rotation vector of a small angle, from its cosine and the axis times its sine.
    pub fn rotation_vector<T: SimdRealField>(
        rules: &Rules<T>,
        sine: Vector3<T>,
        cosine: T,
    ) -> Option<Vector3<T>> {
        (rules.angle_ratio)(sine.norm_squared(), cosine).map(|ratio| sine * ratio)
    }
}
