//! Turns the list of helpers into the engine's view of them, and the runtime's.

pub type Pointer = *mut u8;
pub type Word = usize;
pub type Bits = u64;
pub type Float = f64;

/// How an argument or a result is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pointer,
    /// A `usize`.
    Word,
    /// A `u64`.
    Bits,
    /// An `f64`.
    Float,
}

/// A type that the C ABI passes as it does `As`.
pub trait Passed<As> {}

impl Passed<()> for () {}
impl Passed<Float> for f64 {}
impl Passed<Word> for usize {}
impl Passed<Bits> for u64 {}
impl<T> Passed<Pointer> for *const T {}
impl<T> Passed<Pointer> for *mut T {}
impl<T> Passed<Pointer> for &mut T {}
impl<A, R> Passed<Pointer> for unsafe extern "C-unwind" fn(A) -> R {}
impl<A, B, R> Passed<Pointer> for unsafe extern "C-unwind" fn(A, B) -> R {}
impl<A, B, C, R> Passed<Pointer> for unsafe extern "C-unwind" fn(A, B, C) -> R {}
impl<A, B, C, D, R> Passed<Pointer> for unsafe extern "C-unwind" fn(A, B, C, D) -> R {}
impl<A, B, C, D, E, R> Passed<Pointer> for unsafe extern "C-unwind" fn(A, B, C, D, E) -> R {}
impl<A, B, R> Passed<Pointer> for Option<unsafe extern "C-unwind" fn(A, B) -> R> {}

macro_rules! helpers {
    (@from_bits Float $bits:expr) => { f64::from_bits($bits) };
    (@from_bits $kind:ident $bits:expr) => { $bits as $kind };
    (@to_bits [Float] $value:expr) => { $value.to_bits() };
    (@to_bits [$kind:ident] $value:expr) => { $value as u64 };
    (@to_bits [] $value:expr) => {{ $value; 0 }};
    (@type) => { () };
    (@type $kind:ident) => { $kind };
    ($(
        $(#[$doc:meta])*
        $variant:ident $name:ident($($parameter:ident: $kind:ident),*) $(-> $result:ident)?;
    )*) => {
        /// An entry of the runtime's [`Table`]. Any may unwind.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Helper { $($(#[$doc])* $variant,)* }

        impl Helper {
            pub const ALL: &[Helper] = &[$(Helper::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Helper::$variant => stringify!($name),)* }
            }

            pub fn parameters(self) -> &'static [Kind] {
                match self { $(Helper::$variant => &[$(Kind::$kind),*],)* }
            }

            pub fn result(self) -> Option<Kind> {
                match self { $(Helper::$variant => [$(Kind::$result)?].first().copied(),)* }
            }
        }

        /// The runtime's function for each [`Helper`], in their order.
        #[repr(C)]
        pub struct Table([*const (); Helper::ALL.len()]);

        // SAFETY: the table holds only the addresses of functions.
        unsafe impl Sync for Table {}

        /// A table that still lacks some functions.
        pub struct Filling(Table, [bool; Helper::ALL.len()]);

        impl Table {
            pub const EMPTY: Filling =
                Filling(Table([core::ptr::null(); _]), [false; Helper::ALL.len()]);

            /// Calls a helper on the bits of its arguments, as an interpreter must.
            ///
            /// # Safety
            ///
            /// The arguments must be such as generated code would pass.
            pub unsafe fn call(&self, helper: Helper, args: &[u64]) -> u64 {
                match (helper, args) {
                    $((Helper::$variant, &[$($parameter),*]) => {
                        type Entry = unsafe extern "C-unwind" fn($($kind),*) $(-> $result)?;
                        // SAFETY: `Filling` took only a function that is passed the same.
                        unsafe {
                            let entry = self.0[helper as usize];
                            let entry = core::mem::transmute::<*const (), Entry>(entry);
                            helpers!(@to_bits [$($result)?] entry($(helpers!(@from_bits $kind $parameter)),*))
                        }
                    })*
                    _ => panic!("`{}` does not take {} arguments", helper.name(), args.len()),
                }
            }
        }

        // Each parameter lends its name to its type.
        #[allow(non_camel_case_types)]
        impl Filling {
            $(pub const fn $name<$($parameter: Passed<$kind>,)* R: Passed<helpers!(@type $($result)?)>>(
                mut self,
                function: unsafe extern "C-unwind" fn($($parameter),*) -> R,
            ) -> Filling {
                self.0.0[Helper::$variant as usize] = function as *const ();
                self.1[Helper::$variant as usize] = true;
                self
            })*

            pub const fn finish(self) -> Table {
                $(assert!(self.1[Helper::$variant as usize], concat!("no `", stringify!($name), "`"));)*
                self.0
            }
        }
    };
}

pub(super) use helpers;
