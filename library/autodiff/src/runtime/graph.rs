//! What each float of a run depends on, as a structural derivative notes it.
//!
//! A float's tangent names its node. Node 0 stands for every constant, the inputs come next, and each
//! further node joins two earlier ones. So a step of the run costs the same however much its float
//! depends on. The sets of inputs are worked out afterwards, and only where they are needed.

use alloc::vec::Vec;

use autodiff_abi::codes::Join;

use super::note;

/// A node's number takes this many bits.
const BITS: u32 = 30;
/// The bits of the tangent of node `n` are those of this `f32` plus `n`. Such a float is normal, and
/// survives every conversion.
const FIRST_TANGENT: u32 = f32::MIN_POSITIVE.to_bits();

/// Its operands, the second of which has the kind above its number.
#[derive(Clone, Copy)]
pub struct Node([u32; 2]);

impl Node {
    #[inline]
    pub fn operands(self) -> [u32; 2] {
        [self.0[0], self.0[1] % (1 << BITS)]
    }

    #[inline]
    pub fn kind(self) -> Join {
        Join::ALL[(self.0[1] >> BITS) as usize]
    }
}

pub struct Graph {
    inputs: u32,
    /// Those after the inputs.
    nodes: Vec<Node>,
    /// If not, every join counts as a sum.
    keeps_curvature: bool,
}

impl Graph {
    pub fn new(inputs: usize, keeps_curvature: bool) -> Graph {
        Graph { inputs: number(inputs), nodes: Vec::new(), keeps_curvature }
    }

    /// The graph at an address that the `graph` marker gave.
    ///
    /// # Safety
    ///
    /// Only code that runs outside that same derivative may use it.
    #[inline]
    pub unsafe fn at<'a>(address: usize) -> &'a mut Graph {
        // SAFETY: the derivative waits for outside code.
        unsafe { &mut *core::ptr::with_exposed_provenance_mut(address) }
    }

    /// Input `i` is node `i + 1`.
    #[inline]
    pub fn inputs(&self) -> usize {
        self.inputs as usize
    }

    /// The number of the last node.
    #[inline]
    pub fn last(&self) -> u32 {
        self.inputs + self.nodes.len() as u32
    }

    /// Nothing for a constant or an input.
    #[inline]
    pub fn node(&self, number: u32) -> Option<Node> {
        self.nodes.get(number.wrapping_sub(self.inputs + 1) as usize).copied()
    }

    #[inline]
    pub fn tangent(number: u32) -> f64 {
        if number == 0 { 0.0 } else { f32::from_bits(FIRST_TANGENT + number).into() }
    }

    /// The node that a tangent names, if it names one.
    #[inline]
    pub fn named(&self, tangent: f64) -> Option<u32> {
        let number = (tangent as f32).to_bits().wrapping_sub(FIRST_TANGENT);
        if tangent == 0.0 { Some(0) } else { (number <= self.last()).then_some(number) }
    }

    /// The tangent of a float that depends on two others.
    #[inline]
    pub fn join(&mut self, kind: Join, left: f64, right: f64) -> f64 {
        // Bytes that are no float are an error only if they reach an output, as with slopes.
        let (Some(a), Some(b)) = (self.named(left), self.named(right)) else { return f64::NAN };
        let is_linear = match kind {
            Join::Sum => true,
            Join::Product => a == 0 || b == 0,
            Join::Quotient => b == 0,
            Join::Curve => a == 0 && b == 0,
        };
        let kind = if is_linear || !self.keeps_curvature { Join::Sum } else { kind };
        if kind == Join::Sum {
            let (early, late) = (a.min(b), a.max(b));
            if early == 0
                || early == late
                || self.node(late).is_some_and(|node| node.operands().contains(&early))
            {
                return Graph::tangent(late);
            }
        }
        let new = number(self.last() as usize + 1);
        note(&mut self.nodes, Node([a, b | (kind as u32) << BITS]));
        Graph::tangent(new)
    }
}

#[inline]
fn number(count: usize) -> u32 {
    assert!(
        count < 1 << BITS,
        "cannot differentiate this call: finding its pattern takes more than {} operations\n\
         help: find the pattern of a shorter run, or give it with `Pattern::from_pairs`",
        1_u32 << BITS
    );
    count as u32
}
