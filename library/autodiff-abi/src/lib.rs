//! The interface between the engine and the library, written once for both.
//!
//! The library speaks to the engine through [`markers`]. The code that the engine writes calls the
//! library's runtime through [`helpers`], and some of its arguments are [`codes`].
//!
//! Nothing here knows how either side does its part. Any change needs a new
//! `autodiff_request::PROTOCOL`.

#![no_std]

pub mod codes;
pub mod helpers;
pub mod markers;
