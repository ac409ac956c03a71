//! Locking for the small values that threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic on one thread is reported there, and must not also stop the others from cleaning up.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
