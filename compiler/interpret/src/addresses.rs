//! Gives globals, texts and functions their addresses, when they are first asked for.

use autodiff_ir::{Constant, FunctionId, Listing, Role, Symbol, Type};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::boundary::{self, TRAMPOLINES};
use crate::heap::Kind;
use crate::lanes::{Lanes, kept_as, to_bytes};
use crate::stop::{Outcome, fault};

/// A function that can be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Listed(Symbol),
    Derived(FunctionId),
}

#[derive(Default)]
pub struct Addresses {
    globals: FxHashMap<Symbol, u64>,
    texts: FxHashMap<String, u64>,
    /// Each has the trampoline of its position.
    pub functions: Vec<Target>,
}

/// New memory with these contents, which outlives the run.
pub fn lasting(bytes: &[u8], is_writable: bool) -> Outcome<u64> {
    let Some(start) = boundary::allocate(bytes.len() as u64, 16, Kind::Lasting { is_writable })
    else {
        return fault("the memory has run out");
    };
    boundary::initialise(start, bytes);
    Ok(start)
}

impl Addresses {
    pub fn constant(&mut self, listing: &Listing, constant: &Constant, ty: Type) -> Outcome<Lanes> {
        let address = match constant {
            Constant::Bits(bits) if kept_as(ty) != ty => {
                let bytes = bits.to_le_bytes().into_iter().chain(std::iter::repeat(0));
                return Ok(bytes.take(ty.bytes() as usize).map(u128::from).collect());
            }
            Constant::Bits(bits) => return Ok(smallvec![*bits; ty.lane_count() as usize]),
            Constant::Lanes(lanes) => return Ok(lanes[..].into()),
            Constant::Opaque(_) => return fault("a constant that only its compiler knows"),
            Constant::Address(symbol, offset) => {
                self.symbol(listing, *symbol)?.wrapping_add_signed(*offset)
            }
            Constant::Function(function) => self.function(Target::Derived(*function))?,
            Constant::Text(text) if let Some(&known) = self.texts.get(text) => known,
            Constant::Text(text) => {
                *self.texts.entry(text.clone()).or_insert(lasting(text.as_bytes(), false)?)
            }
        };
        Ok(smallvec![address.into()])
    }

    pub fn symbol(&mut self, listing: &Listing, symbol: Symbol) -> Outcome<u64> {
        if let Some(&known) = self.globals.get(&symbol) {
            return Ok(known);
        }
        let data = listing.symbols.get(&symbol);
        let Some(data) =
            data.filter(|it| matches!(it.role, Role::ConstantData | Role::MutableData))
        else {
            return self.function(Target::Listed(symbol));
        };
        let start = lasting(&vec![0; data.bytes as usize], data.role == Role::MutableData)?;
        self.globals.insert(symbol, start);
        for datum in &data.contents {
            let lanes = self.constant(listing, &datum.constant, datum.ty)?;
            boundary::initialise(start + datum.at, &to_bytes(&lanes, datum.ty));
        }
        Ok(start)
    }

    fn function(&mut self, target: Target) -> Outcome<u64> {
        if !self.functions.contains(&target) {
            self.functions.push(target);
        }
        match self.functions.iter().zip(&TRAMPOLINES).find(|it| *it.0 == target) {
            Some((_, &trampoline)) => Ok(trampoline as usize as u64),
            None => fault(format!("more than {} functions have an address", TRAMPOLINES.len())),
        }
    }

    pub fn function_at(&self, address: u64) -> Outcome<Target> {
        match self.functions.iter().zip(&TRAMPOLINES).find(|it| *it.1 as usize as u64 == address) {
            Some((&target, _)) => Ok(target),
            None => fault("a call of what is no function"),
        }
    }
}
