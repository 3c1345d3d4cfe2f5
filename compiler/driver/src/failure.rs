//! How the driver fails.

/// The error is one sentence for the user.
pub type Result<T> = std::result::Result<T, String>;
