//! Runs statements.

use std::mem;

use super::dual::Dual;
use super::expressions::horner_sum;
use super::frame::{Frame, Item};
use super::outcome::{Invalid, Outcome, require};
use crate::ast::Width::{Double, Single};
use crate::ast::{
    self, Binary, Buffer, Buffers, CAPACITY, Call, Callee, Contents, DEPTH, Exit, Function,
    Handover, Int, Loop, Move, Program, Scalar, Statement, Stepping, TABLE, Unary, Width,
};

enum Flow {
    Next,
    Break,
    Continue,
    BreakOutermost,
    Return(Box<Dual>),
}

pub struct Arguments {
    pub x: Vec<Dual>,
    pub w: Vec<Dual>,
    pub a: Dual,
    pub depth: usize,
}

/// Gives the result and the final `w`. The variables start as the printer declares them.
pub fn run(
    function: &Function,
    program: &Program,
    fuel: &mut usize,
    Arguments { x, w, a, depth }: Arguments,
) -> Outcome<(Dual, Vec<Dual>)> {
    let constant = Dual::constant;
    let last = *x.last().ok_or(Invalid)?;
    let filled = |value| vec![constant(value); x.len()];
    let mut scalars = [0.0, 0.0, 1.0, 0.0, 0.5, 0.5, 0.75, -1.25, 0.25, 0.5, 0.25].map(constant);
    (scalars[Scalar::A as usize], scalars[Scalar::D as usize]) = (a, last);
    let buffers = [
        x.clone(),
        TABLE.map(constant).to_vec(),
        w,
        filled(0.0),
        x.clone(),
        filled(0.5),
        filled(0.75),
        vec![constant(0.25); CAPACITY],
        x.clone(),
        filled(0.5),
        filled(0.75),
        vec![constant(0.5); CAPACITY],
        vec![constant(0.25); CAPACITY],
        vec![constant(0.75); 3],
        vec![constant(0.5); CAPACITY],
    ];
    let (item, items, counters) = (Item::Count(1), Vec::new(), [0; 3]);
    let mut frame =
        Frame { program, fuel, depth, open_loops: 0, counters, scalars, buffers, item, items };
    let result = match frame.block(&function.body)? {
        Flow::Return(result) => *result,
        _ => frame.float(&function.result, Width::Double)?,
    };
    Ok((result, std::mem::take(frame.buffer(Buffer::Work))))
}

impl Frame<'_> {
    pub fn spend(&mut self) -> Outcome<()> {
        *self.fuel = self.fuel.checked_sub(1).ok_or(Invalid)?;
        Ok(())
    }

    fn block(&mut self, block: &[Statement]) -> Outcome<Flow> {
        for statement in block {
            match self.statement(statement)? {
                Flow::Next => {}
                exit => return Ok(exit),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &Statement) -> Outcome<Flow> {
        self.spend()?;
        match statement {
            Statement::Assign(scalar, value) => {
                *self.scalar(*scalar) = self.float(value, scalar.width())?
            }
            Statement::Store(buffer, index, value) => {
                let (index, value) = (self.int(index)?, self.float(value, buffer.width())?);
                *self.buffer(*buffer).get_mut(index).ok_or(Invalid)? = value;
            }
            Statement::Update(buffer, partner, value) => {
                let elements = self.buffer(*buffer).clone();
                for (index, (p, q)) in self.zip(elements, partner)?.into_iter().enumerate() {
                    self.buffer(*buffer)[index] =
                        self.binding(p, q, |frame| frame.float(value, Double))?;
                }
            }
            Statement::Renew(buffer, contents) => {
                *self.buffer(*buffer) = self.contents(*buffer, contents)?
            }
            Statement::Scoped(buffer, contents, body) => {
                let inner = self.contents(*buffer, contents)?;
                let outer = mem::replace(self.buffer(*buffer), inner);
                let flow = self.block(body);
                *self.buffer(*buffer) = outer;
                return flow;
            }
            Statement::Edit(buffer, edit) => {
                *self.buffer(*buffer) = self.edited(*buffer, edit)?;
                require(self.buffer(*buffer).len() <= 8 * CAPACITY)?;
            }
            Statement::SetItem(item) => self.item = self.item(item)?,
            Statement::Move(kind) => self.shift(*kind)?,
            Statement::If(condition, yes, no) => {
                let chosen = self.choose(condition, yes, no)?;
                return self.block(chosen);
            }
            Statement::Loop(repeated) => return self.repeat(repeated),
            Statement::ExitIf(condition, exit) => {
                if (self.open_loops > 0 || matches!(exit, Exit::Return(_)))
                    && self.holds(condition)?
                {
                    return Ok(match exit {
                        Exit::Break => Flow::Break,
                        Exit::Continue => Flow::Continue,
                        Exit::BreakOutermost => Flow::BreakOutermost,
                        Exit::Return(value) => Flow::Return(Box::new(self.float(value, Double)?)),
                    });
                }
            }
            Statement::Call(call) => self.call(call)?,
            Statement::Handover(handover) => return self.hand_over(handover),
            Statement::Ruled(state) => {
                let value = self.scalar(state.value);
                *value = value.unary(Unary::Sin, Double)?;
            }
        }
        Ok(Flow::Next)
    }

    fn repeat(&mut self, repeated: &Loop) -> Outcome<Flow> {
        let (from, to) = (self.int(&repeated.from)?, self.int(&repeated.to)?);
        let steps: Vec<usize> = match repeated.stepping {
            Stepping::Up | Stepping::While(_) | Stepping::Checkpoint { .. } => (from..to).collect(),
            Stepping::Down => (from..to).rev().collect(),
            Stepping::ByTwo => (from..to).step_by(2).collect(),
            Stepping::Inclusive => (from..=to).collect(),
        };
        let (counter, mut flow) = (repeated.counter as usize, Flow::Next);
        let outer = self.counters[counter];
        self.open_loops += 1;
        for step in steps {
            self.counters[counter] = outer;
            if let Stepping::While(Some(condition)) = &repeated.stepping
                && !self.holds(condition)?
            {
                break;
            }
            self.counters[counter] = step;
            match self.block(&repeated.body)? {
                Flow::Next | Flow::Continue => continue,
                Flow::Break => {}
                Flow::BreakOutermost if self.open_loops == 1 => {}
                exit => flow = exit,
            }
            break;
        }
        self.open_loops -= 1;
        self.counters[counter] = outer;
        Ok(flow)
    }

    fn item(&mut self, item: &ast::Item) -> Outcome<Item> {
        Ok(match item {
            ast::Item::Count(count) => Item::Count(self.int(count)?),
            ast::Item::Double(value) => Item::Double(self.float(value, Double)?),
            ast::Item::Pair(low, high) => {
                Item::Pair([self.float(low, Single)?, self.float(high, Single)?].into())
            }
            ast::Item::Boxed(value) => Item::Boxed(self.float(value, Double)?),
            ast::Item::List(slice) => Item::List(self.slice(slice)?),
            ast::Item::Attempted(it) if self.holds(&it.test)? => self.item(&it.success)?,
            ast::Item::Attempted(it) => Item::Text(self.text_length(&it.failure)?),
        })
    }

    fn hand_over(&mut self, handover: &Handover) -> Outcome<Flow> {
        let fill = Contents::Collected(handover.fill.clone(), Int::Literal(CAPACITY));
        let inner = self.contents(Buffer::Taps, &fill)?;
        let outer = mem::replace(self.buffer(Buffer::Taps), inner);
        let flow = self.block(&handover.body)?;
        let mut taps = mem::replace(self.buffer(Buffer::Taps), outer);
        if let Flow::Next = flow {
            for tap in &mut taps {
                *tap = self.binding(*tap, None, |frame| frame.float(&handover.update, Double))?;
            }
            let result = self.scalar(handover.result);
            *result = result.binary(Binary::Mul, horner_sum(&taps)?, Double)?;
        }
        Ok(flow)
    }

    fn shift(&mut self, kind: Move) -> Outcome<()> {
        match kind {
            Move::TurnRecord => {
                let (mass, low) = (*self.scalar(Scalar::Mass), *self.scalar(Scalar::Low));
                *self.scalar(Scalar::Mass) = mass.binary(Binary::Mul, low, Double)?;
                self.scalars.swap(Scalar::Low as usize, Scalar::High as usize);
            }
            Move::RotateCells => {
                self.buffer(Buffer::Masses).rotate_left(1);
                self.buffer(Buffer::Lows).rotate_left(1);
            }
            Move::SwapRows => self.buffer(Buffer::Rows).rotate_left(CAPACITY / 2),
            Move::Rebox => self.scalars.swap(Scalar::Boxed as usize, Scalar::A as usize),
            Move::NextItem => {
                self.item = match self.item {
                    Item::Count(count) => Item::Double(Dual::constant(count as f64)),
                    Item::Double(value) => {
                        Item::Pair([value.to(Single), Dual::constant(0.5)].into())
                    }
                    Item::Pair(ref pair) => {
                        Item::Boxed(pair[0].binary(Binary::Sub, pair[1], Single)?)
                    }
                    Item::Boxed(value) => Item::Double(value),
                    Item::List(ref list) => Item::Text(format!("{} long", list.len()).len()),
                    Item::Text(length) => Item::List(vec![Dual::constant(length as f64); 2]),
                }
            }
            Move::PushItem => self.items.push(self.item.clone()),
            Move::PopItem => self.item = self.items.pop().unwrap_or(Item::Count(2)),
            Move::ReverseItems => self.items.reverse(),
            Move::GrowItems => {
                for item in &mut self.items {
                    match item {
                        Item::List(list) => list.push(Dual::constant(0.5)),
                        Item::Text(length) => *length += 1,
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Outcome<()> {
        let (index, depth, factor) = match &call.callee {
            Callee::Direct(index) => (*index, DEPTH, None),
            Callee::Recursive(_) if self.depth == 0 => return Ok(()),
            Callee::Recursive(index) => (*index, self.depth - 1, None),
            Callee::Pointer(condition, yes, no) => {
                (self.choose(condition, *yes, *no)?, DEPTH, None)
            }
            Callee::Dynamic(condition, yes, factor, no) => {
                let factor = Some(self.float(factor, Double)?);
                self.choose(condition, (*yes, DEPTH, factor), (*no, DEPTH, None))?
            }
        };
        let a = self.float(&call.argument, Double)?;
        let (x, work, start) = match &call.buffers {
            Buffers::Apart(x, work) => (self.slice(x)?, *work, 0),
            Buffers::EitherWork(x, condition, yes, no) => {
                (self.slice(x)?, self.choose(condition, *yes, *no)?, 0)
            }
            Buffers::Split(buffer, at) => {
                let at = self.int(at)?;
                (self.buffer(*buffer).get(..at).ok_or(Invalid)?.to_vec(), *buffer, at)
            }
        };
        let arguments = Arguments { x, w: self.buffer(work).split_off(start), a, depth };
        let (mut result, w) =
            run(&self.program.helpers[index], self.program, self.fuel, arguments)?;
        self.buffer(work).extend(w);
        if let Some(factor) = factor {
            result = result.binary(Binary::Mul, factor, Double)?;
        }
        let sum = self.scalar(call.result);
        *sum = sum.binary(Binary::Add, result, Double)?;
        Ok(())
    }
}
