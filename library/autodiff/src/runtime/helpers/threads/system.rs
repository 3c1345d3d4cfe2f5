//! The C library's threads, in which an enclosing derivative has less to follow than in std's.

use core::ffi::{c_int, c_void};
use core::ops::Range;

/// Room for a `pthread_attr_t` of any C library.
#[repr(C)]
#[derive(Default)]
pub struct Attributes([u64; 16]);

pub type Start = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

unsafe extern "C" {
    pub fn pthread_create(
        thread: *mut usize,
        attributes: *const Attributes,
        start: Start,
        argument: *mut c_void,
    ) -> c_int;
    pub fn pthread_detach(thread: usize) -> c_int;
    safe fn pthread_self() -> usize;
    fn pthread_getattr_np(thread: usize, attributes: *mut Attributes) -> c_int;
    fn pthread_attr_init(attributes: *mut Attributes) -> c_int;
    fn pthread_attr_destroy(attributes: *mut Attributes) -> c_int;
    fn pthread_attr_getstack(from: *const Attributes, start: *mut usize, size: *mut usize)
    -> c_int;
    fn pthread_attr_getstacksize(from: *const Attributes, size: *mut usize) -> c_int;
    fn pthread_attr_setstacksize(attributes: *mut Attributes, size: usize) -> c_int;
}

/// Never zero.
pub fn current() -> usize {
    pthread_self()
}

/// The addresses of this thread's stack and thread-locals, which a later thread may get again.
pub fn own_memory() -> Range<usize> {
    let (mut attributes, mut start, mut size) = (Attributes::default(), 0, 0);
    // SAFETY: the attributes are read only if they were filled in.
    unsafe {
        if pthread_getattr_np(current(), &mut attributes) != 0 {
            return 0..0;
        }
        pthread_attr_getstack(&attributes, &mut start, &mut size);
        pthread_attr_destroy(&mut attributes);
    }
    // musl keeps the thread-locals between the stack and its own record of the thread.
    start..current().max(start + size)
}

/// # Safety
///
/// The attributes must be valid, or null.
pub unsafe fn stack_size(attributes: *const Attributes) -> usize {
    let mut size = 0;
    if !attributes.is_null() {
        // SAFETY: the caller's promise.
        unsafe { pthread_attr_getstacksize(attributes, &mut size) };
    }
    size
}

/// Gives `start` the attributes of a thread with at least that much stack.
#[inline(always)]
pub fn with_stack<R>(least: usize, start: impl FnOnce(*const Attributes) -> R) -> R {
    let mut attributes = Attributes::default();
    // SAFETY: the attributes are initialised first, and destroyed last.
    unsafe {
        pthread_attr_init(&mut attributes);
        let size = stack_size(&attributes).max(least);
        pthread_attr_setstacksize(&mut attributes, size);
        let result = start(&attributes);
        pthread_attr_destroy(&mut attributes);
        result
    }
}
