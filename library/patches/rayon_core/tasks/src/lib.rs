/// What the wrappers share, here and in `rayon`.
#[doc(hidden)]
pub mod __tasks {
    pub(crate) mod deferred {
        include!("../../deferred.rs");
    }
    pub(crate) mod place {
        include!("../../place.rs");
    }
    pub(crate) mod tasks {
        include!("../../tasks.rs");
    }
    pub use self::place::{is_in_task, threads};
    pub use self::tasks::Slots;
}

impl<S> ThreadPoolBuilder<S>
where
    S: ThreadSpawn,
{
    /// Creates a new `ThreadPool` initialized using this configuration.
    pub fn build(self) -> Result<ThreadPool, ThreadPoolBuildError> {
        __autodiff::threads::unseen(move || self.plain_build())
    }

    /// Initializes the global thread pool.
    pub fn build_global(self) -> Result<(), ThreadPoolBuildError> {
        __autodiff::threads::unseen(move || self.plain_build_global())
    }
}
