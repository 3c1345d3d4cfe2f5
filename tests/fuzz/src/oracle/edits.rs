//! Makes and changes buffers.

use std::mem;

use super::dual::Dual;
use super::frame::Frame;
use super::outcome::{Invalid, Outcome, require};
use crate::ast::{
    Buffer, CAPACITY, Contents, Counter, Edit, INDICES, Narrow, Tagging, Unary, Width,
};

/// As the printer spells it.
fn tag_from_bits(value: f64, width: Width, narrow: Narrow) -> i32 {
    let high = match width {
        Width::Single => ((value as f32).to_bits() >> 16) as u16,
        Width::Double => (value.to_bits() >> 48) as u16,
    };
    match narrow {
        Narrow::U8 => ((high >> 10) as u8).wrapping_sub(15).into(),
        Narrow::U16 => (high >> 2).wrapping_sub(15).into(),
        Narrow::I16 => (high.cast_signed() >> 2).wrapping_sub(15).into(),
    }
}

fn sorted_by_tag(elements: &[Dual], width: Width, tagging: Tagging) -> Outcome<Vec<Dual>> {
    let mut tagged = Vec::new();
    for (index, element) in elements.iter().enumerate() {
        let tag = if tagging.is_from_bits {
            element.classify(|value| tag_from_bits(value, width, tagging.narrow))?
        } else {
            INDICES[index % CAPACITY] as i32
        };
        tagged.push((*element, tag));
    }
    tagged.sort_by_key(|pair| pair.1);
    Ok(tagged.into_iter().map(|pair| pair.0).collect())
}

impl Frame<'_> {
    pub fn contents(&mut self, buffer: Buffer, contents: &Contents) -> Outcome<Vec<Dual>> {
        let mut length = |int| if buffer == Buffer::Array { Ok(CAPACITY) } else { self.int(int) };
        match contents {
            Contents::Repeated(value, count) => {
                let count = length(count)?;
                Ok(vec![self.float(value, buffer.width())?; count])
            }
            Contents::Collected(value, count) => {
                let count = length(count)?;
                let outer = self.counters;
                let element = |index| {
                    self.counters[Counter::K as usize] = index;
                    self.float(value, buffer.width())
                };
                let elements = (0..count).map(element).collect();
                self.counters = outer;
                elements
            }
            Contents::Copied(slice) => self.slice(slice),
            Contents::Reserved(slice, capacity) => self.int(capacity).and(self.slice(slice)),
            Contents::Attempted(it) if self.holds(&it.test)? => self.contents(buffer, &it.success),
            Contents::Attempted(it) => {
                let length = Dual::constant(self.text_length(&it.failure)? as f64);
                Ok(vec![length; self.buffer(Buffer::Input).len()])
            }
        }
    }

    pub fn edited(&mut self, buffer: Buffer, edit: &Edit) -> Outcome<Vec<Dual>> {
        let (mut elements, width) = (self.buffer(buffer).clone(), buffer.width());
        let length = elements.len();
        let below = |index: usize, limit: usize| require(index < limit).map(|()| index);
        match edit {
            Edit::Push(value) => elements.push(self.float(value, width)?),
            Edit::Insert(at, value) => {
                elements.insert(below(self.int(at)?, length + 1)?, self.float(value, width)?)
            }
            Edit::Resize(count, value) => {
                elements.resize(self.int(count)?, self.float(value, width)?)
            }
            Edit::Fill(value) => elements.fill(self.float(value, width)?),
            Edit::Pop(into) => {
                *self.scalar(*into) = elements.pop().unwrap_or(Dual::constant(0.5)).to(into.width())
            }
            Edit::Remove(at, into) => {
                *self.scalar(*into) =
                    elements.remove(below(self.int(at)?, length)?).to(into.width())
            }
            Edit::Truncate(count) => elements.truncate(self.int(count)?),
            Edit::Swap(a, b) => {
                elements.swap(below(self.int(a)?, length)?, below(self.int(b)?, length)?)
            }
            Edit::CopyWithin { from, count, to } => {
                let (from, count, to) = (self.int(from)?, self.int(count)?, self.int(to)?);
                require(from.max(to) + count <= length)?;
                elements.copy_within(from..from + count, to);
            }
            Edit::Reverse => elements.reverse(),
            Edit::Rotate => elements.rotate_left(below(1, length + 1)?),
            Edit::Sort => {
                elements.sort_by(|a, b| a.value.total_cmp(&b.value));
                for pair in elements.windows(2) {
                    require(pair[0].is_same(&pair[1]) || pair[0].compare(&pair[1])?.is_ne())?;
                    require(pair.iter().all(|element| element.value.is_finite()))?;
                }
            }
            Edit::Extend(slice) => elements.extend(self.slice(slice)?),
            Edit::CopyFrom(slice) => {
                let source = self.slice(slice)?;
                elements.get_mut(..source.len()).ok_or(Invalid)?.copy_from_slice(&source);
            }
            Edit::CloneOf(other) => elements.clone_from(self.buffer(*other)),
            Edit::Exchange(other) => mem::swap(&mut elements, self.buffer(*other)),
            Edit::Take(other) => elements = mem::take(self.buffer(*other)),
            Edit::Reserve(count) => _ = self.int(count)?,
            Edit::ShrinkToFit | Edit::Packet { .. } => {}
            Edit::Retain(limit) => {
                for element in mem::take(&mut elements) {
                    let is_kept = element.compare(&Dual::constant(*limit))?.is_lt();
                    elements.extend(is_kept.then_some(element));
                }
            }
            Edit::DropFront(count) => _ = elements.drain(..below(self.int(count)?, length + 1)?),
            Edit::SortByTag(tagging) => elements = sorted_by_tag(&elements, width, *tagging)?,
            Edit::Ruled => {
                for element in &mut elements {
                    *element = element.unary(Unary::Sin, width)?;
                }
            }
        }
        Ok(elements)
    }
}
