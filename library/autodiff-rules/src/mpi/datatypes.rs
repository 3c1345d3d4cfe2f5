//! Finds the floats that a datatype describes.

use alloc::vec;
use alloc::vec::Vec;
use core::ffi::c_int;

use autodiff::exchange::{Holds, Kind, Piece, Port};

use super::abi::*;
use super::library::*;
use super::route::{Outcome, Refusal};

const UNKNOWN: Refusal = Refusal(
    "its datatype is a distributed array, or one of Fortran 90",
    "describe the data as a subarray, a vector or a struct",
);

const ASTRAY: Refusal = Refusal(
    "its datatype has floats at absolute addresses, or before the buffer's start",
    "pass the address of the first float, and count from there",
);

/// The ways to make a datatype, as they follow `COMBINER_NAMED` in each library.
mod made {
    pub const NAMED: i32 = 0;
    pub const DUP: i32 = 1;
    pub const CONTIGUOUS: i32 = 2;
    pub const VECTOR: i32 = 3;
    pub const HVECTOR: i32 = 5;
    pub const INDEXED: i32 = 6;
    pub const HINDEXED: i32 = 8;
    pub const INDEXED_BLOCK: i32 = 9;
    pub const STRUCT: i32 = 11;
    pub const SUBARRAY: i32 = 12;
    pub const RESIZED: i32 = 17;
    pub const HINDEXED_BLOCK: i32 = 18;
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub start: *mut u8,
    pub datatype: Handle,
}

/// What a datatype may hold, and a bound on its size.
///
/// This must fold when the handle is a constant. LLVM always knows that a symbol is itself, but not
/// that it is no other, so each answer rests on a test that holds.
#[inline(always)]
fn classify(datatype: Handle) -> (Holds, Option<usize>) {
    macro_rules! is {
        ($($name:ident)*) => { $((datatype == $name))|* };
    }
    let (is_f64, is_f32) = (is!(DOUBLE C_DOUBLE_COMPLEX), is!(FLOAT C_FLOAT_COMPLEX));
    let is_integer = is!(
        BYTE C_BOOL CHAR UNSIGNED_CHAR INT UNSIGNED LONG UNSIGNED_LONG LONG_LONG_INT
        UNSIGNED_LONG_LONG INT8_T INT16_T INT32_T INT64_T UINT8_T UINT16_T UINT32_T UINT64_T
    );
    let holds = Holds {
        f64: !(is_f32 | is_integer),
        f32: !(is_f64 | is_integer),
        other: !(is_f64 | is_f32),
    };
    (holds, (is_integer | is!(DOUBLE FLOAT)).then_some(8))
}

impl Buffer {
    /// `count` is the number of elements, if there is one for the whole buffer.
    #[inline(always)]
    pub unsafe fn export(self, count: Option<c_int>) -> Port {
        let (holds, size) = classify(self.datatype);
        // SAFETY: the datatype says no less, and `pieces` refuses what lies before the start.
        unsafe { Port::export(self.start, bound(count, size), holds) }
    }

    #[inline(always)]
    pub unsafe fn import(self, count: Option<c_int>) -> Port {
        let (holds, size) = classify(self.datatype);
        // SAFETY: the datatype says no less, and `pieces` refuses what lies before the start.
        unsafe { Port::import(self.start, bound(count, size), holds) }
    }

    /// Whether it is sure to hold only integers. It need not be a buffer that MPI would look at.
    pub fn is_plain(self) -> bool {
        let holds = classify(self.datatype).0;
        !holds.f64 && !holds.f32
    }

    /// `count` elements from the start.
    pub unsafe fn layout(self, count: c_int) -> Outcome<Layout> {
        let mut layout = Layout::default();
        // SAFETY: the caller's datatype is valid.
        layout.repeat(&unsafe { Element::of(self.datatype) }?, 0, count);
        Ok(layout)
    }
}

#[inline(always)]
fn bound(count: Option<c_int>, size: Option<usize>) -> Option<usize> {
    Some((count? as usize).wrapping_mul(size?))
}

/// The pieces of a message, in their order. An offset may have wrapped below zero.
#[derive(Clone, Default)]
pub struct Layout(Vec<Piece>);

impl Layout {
    fn push(&mut self, offset: usize, bytes: usize, kind: Kind) {
        match self.0.last_mut() {
            _ if bytes == 0 => {}
            Some(last) if last.kind == kind && last.offset.wrapping_add(last.bytes) == offset => {
                last.bytes += bytes;
            }
            _ => self.0.push(Piece { offset, bytes, kind }),
        }
    }

    /// Adds `count` elements, from `start` bytes on.
    pub fn repeat(&mut self, element: &Element, start: isize, count: c_int) {
        let count = count.max(0) as usize;
        if let [Piece { offset, bytes, kind }] = element.layout.0[..]
            && bytes as isize == element.extent
        {
            return self.push(offset.wrapping_add_signed(start), count * bytes, kind);
        }
        for start in (0..count as isize).map(|at| start + at * element.extent) {
            for piece in &element.layout.0 {
                self.push(piece.offset.wrapping_add_signed(start), piece.bytes, piece.kind);
            }
        }
    }

    pub fn floats(&self) -> usize {
        floats_in(&self.0)
    }

    /// The pieces that the first `bytes` of a message fill, in a buffer at `start`.
    pub fn pieces(&self, start: *const u8, mut bytes: usize) -> Outcome<Vec<Piece>> {
        let mut pieces = Vec::with_capacity(self.0.len());
        for &whole in &self.0 {
            let piece = Piece { bytes: whole.bytes.min(bytes), ..whole };
            bytes -= piece.bytes;
            match start.is_null() || (piece.offset as isize) < 0 {
                true if piece.floats() > 0 => return Err(ASTRAY),
                false if piece.bytes > 0 => pieces.push(piece),
                _ => {}
            }
        }
        Ok(pieces)
    }
}

pub fn floats_in(pieces: &[Piece]) -> usize {
    pieces.iter().map(Piece::floats).sum()
}

/// The floats among the pieces of the buffer at `start`.
pub unsafe fn values(start: *const u8, pieces: &[Piece]) -> impl Iterator<Item = f64> {
    pieces.iter().flat_map(move |piece| {
        let start = start.wrapping_add(piece.offset);
        // SAFETY: the caller's buffer has the pieces.
        (0..piece.floats()).map(move |at| unsafe {
            match piece.kind {
                Kind::F32 => start.cast::<f32>().add(at).read_unaligned().into(),
                _ => start.cast::<f64>().add(at).read_unaligned(),
            }
        })
    })
}

/// What one element of a datatype holds, and how far the next one is.
#[derive(Default)]
pub struct Element {
    pub layout: Layout,
    pub extent: isize,
}

impl Element {
    pub unsafe fn of(datatype: Handle) -> Outcome<Element> {
        let (mut element, mut lower) = (Element::default(), 0);
        // SAFETY: the caller's datatype is valid. What it is made of is ours to free, unless named.
        unsafe {
            PMPI_Type_get_extent(datatype, &raw mut lower, &raw mut element.extent);
            let (way, [i, a, d]) = envelope(datatype);
            if way == made::NAMED {
                element.layout =
                    named(datatype, answer(|it| PMPI_Type_size(datatype, it)) as usize);
                return Ok(element);
            }
            let (mut integers, mut addresses) = (vec![0; i as usize], vec![0; a as usize]);
            let mut datatypes = vec![BYTE; d as usize];
            let (to_i, to_a) = (integers.as_mut_ptr(), addresses.as_mut_ptr());
            PMPI_Type_get_contents(datatype, i, a, d, to_i, to_a, datatypes.as_mut_ptr());
            let mut parts = Vec::with_capacity(datatypes.len());
            for mut part in datatypes {
                parts.push(Element::of(part)?);
                if envelope(part).0 != made::NAMED {
                    PMPI_Type_free(&raw mut part);
                }
            }
            element.layout = compose(way, &integers, &addresses, &parts).ok_or(UNKNOWN)?;
        }
        Ok(element)
    }
}

/// How a datatype was made, and from how many integers, addresses and datatypes.
unsafe fn envelope(datatype: Handle) -> (c_int, [c_int; 3]) {
    let [mut i, mut a, mut d] = [0; 3];
    // SAFETY: the caller's datatype is valid.
    let combiner = answer(|it| unsafe {
        PMPI_Type_get_envelope(datatype, &raw mut i, &raw mut a, &raw mut d, it)
    });
    (combiner - COMBINER_NAMED, [i, a, d])
}

fn named(datatype: Handle, bytes: usize) -> Layout {
    let (kind, floats) = match classify(datatype).0 {
        Holds { other: false, f64: true, .. } => (Kind::F64, bytes),
        Holds { other: false, .. } => (Kind::F32, bytes),
        _ if datatype == DOUBLE_INT => (Kind::F64, size_of::<f64>()),
        _ if datatype == FLOAT_INT => (Kind::F32, size_of::<f32>()),
        _ => (Kind::Other, 0),
    };
    let mut layout = Layout::default();
    layout.push(0, floats, kind);
    layout.push(floats, bytes - floats, Kind::Other);
    layout
}

/// The lists are those that `MPI_Type_get_contents` gives.
fn compose(way: c_int, i: &[c_int], addresses: &[isize], parts: &[Element]) -> Option<Layout> {
    let mut layout = Layout::default();
    match way {
        made::DUP | made::RESIZED => layout.repeat(&parts[0], 0, 1),
        made::CONTIGUOUS => layout.repeat(&parts[0], 0, i[0]),
        made::SUBARRAY => subarray(&mut layout, &parts[0], i),
        _ => {
            let blocks = *i.first()? as usize;
            for at in 0..blocks {
                let part = parts.get(if way == made::STRUCT { at } else { 0 })?;
                let (start, count) = match way {
                    made::VECTOR => (at as isize * i[2] as isize * part.extent, i[1]),
                    made::HVECTOR => (at as isize * addresses[0], i[1]),
                    made::INDEXED => (i[1 + blocks + at] as isize * part.extent, i[1 + at]),
                    made::HINDEXED | made::STRUCT => (addresses[at], i[1 + at]),
                    made::INDEXED_BLOCK => (i[2 + at] as isize * part.extent, i[1]),
                    made::HINDEXED_BLOCK => (addresses[at], i[1]),
                    _ => return None,
                };
                layout.repeat(part, start, count);
            }
        }
    }
    Some(layout)
}

fn subarray(layout: &mut Layout, element: &Element, i: &[c_int]) {
    let dimensions = i[0] as usize;
    let mut block = Element { layout: element.layout.clone(), extent: element.extent };
    for step in 0..dimensions {
        let axis = if i[1 + 3 * dimensions] == ORDER_C { dimensions - 1 - step } else { step };
        let [size, length, first] = [0, 1, 2].map(|list| i[1 + list * dimensions + axis]);
        let mut wider = Layout::default();
        wider.repeat(&block, first as isize * block.extent, length);
        block = Element { layout: wider, extent: size as isize * block.extent };
    }
    *layout = block.layout;
}
