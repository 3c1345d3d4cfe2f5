//! Spells what makes and changes buffers.

use super::expressions::{attempt, bits, convert, float, int, name, owned_text, scalar, slice, ty};
use crate::ast::{Buffer, CAPACITY, Contents, Edit, Narrow, Tagging};

pub fn contents(buffer: Buffer, contents: &Contents) -> String {
    let (width, is_array) = (buffer.width(), buffer == Buffer::Array);
    let text = match contents {
        Contents::Repeated(value, _) if is_array => {
            format!("[{}; {CAPACITY}]", float(value, width))
        }
        Contents::Collected(value, _) if is_array => {
            format!("std::array::from_fn::<f64, {CAPACITY}, _>(|k| {})", float(value, width))
        }
        Contents::Repeated(value, count) => {
            format!("vec![{}; {}]", float(value, width), int(count))
        }
        Contents::Collected(value, count) => {
            format!(
                "(0..{}).map(|k: usize| {}).collect::<Vec<{}>>()",
                int(count),
                float(value, width),
                ty(width)
            )
        }
        Contents::Copied(from) => format!("{}.to_vec()", slice(from)),
        Contents::Reserved(from, capacity) => {
            format!("reserved({}, {})", slice(from), int(capacity))
        }
        Contents::Attempted(it) => {
            let success = format!("Ok({})", self::contents(buffer, &it.success));
            attempt(it, &success, &format!("Err({})", owned_text(&it.failure)))
                + ".unwrap_or_else(|message| vec![message.len() as f64; x.len()])"
        }
    };
    if buffer == Buffer::BoxedSlice { text + ".into_boxed_slice()" } else { text }
}

/// Arguments are bound first, since they may read the buffer that the method borrows.
pub fn edit(buffer: Buffer, edit: &Edit) -> String {
    let (this, width) = (name(buffer), buffer.width());
    let new = |value| format!("let new = {};\n", float(value, width));
    let at = |index| format!("let at = {};\n", int(index));
    let assign = |into, text| format!("{} = {};", scalar(into), convert(text, width, into.width()));
    match edit {
        Edit::Push(value) => format!("{}{this}.push(new);", new(value)),
        Edit::Insert(index, value) => format!("{}{}{this}.insert(at, new);", at(index), new(value)),
        Edit::Resize(count, value) => format!("{}{}{this}.resize(at, new);", at(count), new(value)),
        Edit::Fill(value) => format!("{}{this}.fill(new);", new(value)),
        Edit::Pop(into) => assign(*into, format!("{this}.pop().unwrap_or(0.5)")),
        Edit::Remove(index, into) => at(index) + &assign(*into, format!("{this}.remove(at)")),
        Edit::Truncate(count) => format!("{}{this}.truncate(at);", at(count)),
        Edit::Swap(a, b) => format!("{}let other = {};\n{this}.swap(at, other);", at(a), int(b)),
        Edit::CopyWithin { from, count, to } => format!(
            "{}let (count, to) = ({}, {});\n{this}.copy_within(at..at + count, to);",
            at(from),
            int(count),
            int(to)
        ),
        Edit::Reverse => format!("{this}.reverse();"),
        Edit::Rotate => format!("{this}.rotate_left(1);"),
        Edit::Sort => format!("{this}.sort_unstable_by({}::total_cmp);", ty(width)),
        Edit::Extend(from) => format!("{this}.extend_from_slice({});", slice(from)),
        Edit::CopyFrom(from) => {
            format!("let from = {};\n{this}[..from.len()].copy_from_slice(from);", slice(from))
        }
        Edit::CloneOf(other) => format!("{this} = {}.clone();", name(*other)),
        Edit::Exchange(other) => format!("std::mem::swap(&mut {this}, &mut {});", name(*other)),
        Edit::Take(other) => format!("{this} = std::mem::take(&mut {});", name(*other)),
        Edit::Reserve(count) => format!("{}{this}.reserve_exact(at);", at(count)),
        Edit::ShrinkToFit => format!("{this}.shrink_to_fit();"),
        Edit::Retain(limit) => format!("{this}.retain(|&p| p < {limit:?});"),
        Edit::DropFront(count) => format!("{}{this}.drain(..at);", at(count)),
        Edit::SortByTag(tagging) => sort_by_tag(buffer, *tagging),
        Edit::Packet { header, checksum } => packet(buffer, *header, *checksum),
        Edit::Ruled => format!("ruled::sines(&mut {this}[..]);"),
    }
}

fn integer(narrow: Narrow) -> &'static str {
    ["u8", "u16", "i16"][narrow as usize]
}

fn sort_by_tag(buffer: Buffer, tagging: Tagging) -> String {
    let (this, integer) = (name(buffer), integer(tagging.narrow));
    let tag = if tagging.is_from_bits {
        let shift = bits(buffer.width()) - tagging.narrow.bits();
        format!("(((p.to_bits() >> {shift}) as {integer}) >> 2).wrapping_sub(15)")
    } else {
        format!("INDICES[k % {CAPACITY}] as {integer}")
    };
    let sort = if tagging.uses_std_sort {
        "tagged.sort_by_key(|pair| pair.1)"
    } else {
        "insertion_sort(&mut tagged)"
    };
    format!(
        "let mut tagged: Vec<_> = {this}.iter().enumerate().map(|(k, &p)| (p, {tag})).collect();\n\
         {sort};\nfor (slot, pair) in {this}.iter_mut().zip(&tagged) {{\n*slot = pair.0;\n}}"
    )
}

fn packet(buffer: Buffer, header: usize, checksum: Narrow) -> String {
    let (this, integer) = (name(buffer), integer(checksum));
    let (ty, size) = (ty(buffer.width()), bits(buffer.width()) / 8);
    format!(
        "let mut packet = vec![{this}.len() as u8; {header}];\n\
         for p in {this}.iter() {{\npacket.extend_from_slice(&p.to_le_bytes());\n}}\n\
         let sum = packet.iter().fold(0, |sum, &byte| {integer}::wrapping_add(sum, byte.into()));\n\
         packet.extend_from_slice(&sum.to_le_bytes());\n\
         for (slot, bytes) in {this}.iter_mut().zip(packet[{header}..].chunks_exact({size})) {{\n\
         *slot = {ty}::from_le_bytes(bytes.try_into().unwrap());\n}}"
    )
}
