//! Makes a failing program smaller.

use std::collections::BTreeMap;
use std::mem;

use crate::ast::{
    Attempt, Buffer, Buffers, Callee, Consumer, Contents, Edit, Exit, Expr, Home, Int, Item, Modes,
    Program, Route, Rules, Slice, State, Statement, Stepping, Text, Work,
};
use crate::{oracle, print};

/// How many candidates share a build.
const GROUP: usize = 12;
const MOST_GROUPS: usize = 40;

/// `first_failing` finds a program of a group that still fails.
pub fn shrink(
    mut program: Program,
    mut first_failing: impl FnMut(&[&Program]) -> Option<usize>,
) -> Program {
    let mut groups_left = MOST_GROUPS;
    loop {
        let smaller = candidates(&program);
        let found = smaller.chunks(GROUP).find_map(|group| {
            groups_left = groups_left.checked_sub(1)?;
            let group: Vec<_> = group.iter().collect();
            Some(group[first_failing(&group)?])
        });
        match found {
            Some(failing) => program = failing.clone(),
            None => return program,
        }
    }
}

/// The valid programs that are one cut smaller, the smallest first.
fn candidates(program: &Program) -> Vec<Program> {
    let (size, mut found) = (print::observed(program).len(), BTreeMap::new());
    for cuts_to_skip in 0.. {
        let (mut candidate, mut cutter) = (program.clone(), Cutter(Some(cuts_to_skip)));
        cutter.program(&mut candidate);
        if cutter.0.is_some() {
            break;
        }
        let text = print::observed(&candidate);
        if text.len() < size && oracle::expect(&candidate).is_ok() {
            found.insert((text.len(), text), candidate);
        }
    }
    found.into_values().collect()
}

/// Walks past this many possible cuts, and makes the next.
struct Cutter(Option<usize>);

impl Cutter {
    fn is_due(&mut self) -> bool {
        let is_due = self.0 == Some(0);
        self.0 = self.0.and_then(|left| left.checked_sub(1));
        is_due
    }

    fn offer<T>(&mut self, place: &mut T, simpler: T) {
        if self.is_due() {
            *place = simpler;
        }
    }

    fn program(&mut self, program: &mut Program) {
        self.offer(&mut program.work, Work::Local);
        self.offer(&mut program.home, Home::Local);
        self.offer(&mut program.is_parallel, false);
        self.offer(&mut program.rules, Rules::Both);
        for (reverse, forward) in [(1, 0), (0, 1)] {
            if self.is_due() {
                (program.modes, program.rules) = (Modes::First { reverse, forward }, Rules::Both);
            }
        }
        for function in program.helpers.iter_mut().chain([&mut program.entry]) {
            self.offer(&mut function.is_never_inlined, false);
            self.block(&mut function.body);
            self.float(&mut function.result);
        }
    }

    fn block(&mut self, block: &mut Vec<Statement>) {
        for index in 0..block.len() {
            let replacements = match &block[index] {
                Statement::If(_, yes, no) => vec![yes.clone(), no.clone()],
                Statement::Loop(repeated) => vec![repeated.body.clone()],
                Statement::Scoped(.., body) => vec![body.clone()],
                Statement::Handover(handover) => vec![handover.body.clone()],
                _ => Vec::new(),
            };
            if let Some(rest) = replacements.into_iter().chain([Vec::new()]).find(|_| self.is_due())
            {
                block.splice(index..=index, rest);
                return;
            }
            self.statement(&mut block[index]);
        }
    }

    fn statement(&mut self, statement: &mut Statement) {
        match statement {
            Statement::Assign(_, value)
            | Statement::Edit(
                _,
                Edit::Push(value)
                | Edit::Insert(_, value)
                | Edit::Resize(_, value)
                | Edit::Fill(value),
            )
            | Statement::ExitIf(_, Exit::Return(value)) => self.float(value),
            Statement::Store(_, index, value) => {
                self.int(index);
                self.float(value);
            }
            Statement::Update(_, partner, value) => {
                self.offer(partner, None);
                self.float(value);
            }
            Statement::Renew(_, contents) => self.contents(contents),
            Statement::Scoped(_, contents, body) => {
                self.contents(contents);
                self.block(body);
            }
            Statement::If(_, yes, no) => {
                self.block(yes);
                self.block(no);
            }
            Statement::Loop(repeated) => {
                if let Stepping::Checkpoint { state, .. } = &mut repeated.stepping {
                    self.state(state);
                }
                self.offer(&mut repeated.stepping, Stepping::Up);
                self.int(&mut repeated.from);
                self.int(&mut repeated.to);
                self.block(&mut repeated.body);
            }
            Statement::Call(call) => {
                if let Callee::Pointer(_, yes, no) | Callee::Dynamic(_, yes, _, no) = call.callee {
                    self.offer(&mut call.callee, Callee::Direct(yes));
                    self.offer(&mut call.callee, Callee::Direct(no));
                }
                let (Buffers::Apart(_, work)
                | Buffers::EitherWork(_, _, work, _)
                | Buffers::Split(work, _)) = call.buffers;
                self.offer(&mut call.buffers, Buffers::Apart(Slice::Whole(Buffer::Input), work));
                self.float(&mut call.argument);
            }
            Statement::Handover(handover) => {
                self.offer(&mut handover.consumer, Consumer::Inlined);
                self.float(&mut handover.fill);
                self.block(&mut handover.body);
                self.float(&mut handover.update);
            }
            Statement::Ruled(state) => self.state(state),
            Statement::SetItem(item) => self.item(item),
            Statement::Edit(..) | Statement::Move(_) | Statement::ExitIf(..) => {}
        }
    }

    fn state(&mut self, state: &mut State) {
        self.offer(&mut state.skipped, None);
    }

    fn attempt<T>(&mut self, attempt: &mut Attempt<T>) {
        self.offer(&mut attempt.route, Route::Direct);
        self.offer(&mut attempt.failure, Text::Number(Int::Literal(2)));
    }

    fn item(&mut self, item: &mut Item) {
        match item {
            Item::Double(value) | Item::Boxed(value) | Item::Pair(value, _) => self.float(value),
            Item::List(slice) => self.offer(slice, Slice::Whole(Buffer::Input)),
            Item::Attempted(attempt) => {
                self.attempt(attempt);
                self.item(&mut attempt.success);
                let success = attempt.success.clone();
                self.offer(item, success);
            }
            Item::Count(_) => {}
        }
    }

    fn contents(&mut self, contents: &mut Contents) {
        match contents {
            Contents::Repeated(value, _) | Contents::Collected(value, _) => self.float(value),
            Contents::Copied(slice) | Contents::Reserved(slice, _) => {
                self.offer(slice, Slice::Whole(Buffer::Input));
            }
            Contents::Attempted(attempt) => {
                self.attempt(attempt);
                self.contents(&mut attempt.success);
                let success = attempt.success.clone();
                self.offer(contents, success);
            }
        }
    }

    fn int(&mut self, int: &mut Int) {
        if let Int::Add(left, _) | Int::Sub(left, _) | Int::Rem(left, _) | Int::Listed(left) = int {
            let left = (**left).clone();
            self.offer(int, left);
        }
        self.offer(int, Int::Literal(2));
    }

    fn float(&mut self, expr: &mut Expr) {
        let mut operands: Vec<&mut Expr> = match expr {
            Expr::Unary(_, operand)
            | Expr::In(_, operand)
            | Expr::Carried(_, operand)
            | Expr::Ruled(operand) => {
                vec![operand]
            }
            Expr::Binary(_, left, right) | Expr::Select(_, left, right) => vec![left, right],
            Expr::Apply { body, argument, .. } => vec![body, argument],
            Expr::Keyed { subject, equal, other, .. } => vec![subject, equal, other],
            Expr::Parsed(attempt) => {
                self.attempt(attempt);
                vec![&mut attempt.success]
            }
            Expr::Fold(fold) => {
                self.offer(&mut fold.over, Slice::Whole(Buffer::Input));
                self.offer(&mut fold.partner, None);
                self.offer(&mut fold.filter, None);
                self.offer(&mut fold.is_reversed, false);
                vec![&mut fold.term]
            }
            Expr::Load(_, index) | Expr::Pick(_, index) => {
                self.int(index);
                Vec::new()
            }
            _ => Vec::new(),
        };
        operands.iter_mut().for_each(|operand| self.float(operand));
        match operands.into_iter().find(|_| self.is_due()) {
            Some(operand) => *expr = mem::replace(operand, Expr::Literal(0.0)),
            None => self.offer(expr, Expr::Load(Buffer::Input, Int::Literal(1))),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{generate, print};

    #[test]
    fn only_the_cause_is_left() {
        for cause in [".tanh()", ".parse::", "Err(", "consume", "ruled::advance", "checkpoint"] {
            let has_cause = |program: &_| print::program(program).contains(cause);
            let is_long = |program: &_| print::program(program).lines().count() > 20;
            let mut programs = (0..).map(generate::program);
            let program = programs.find(|it| has_cause(it) && is_long(it)).unwrap();
            let shrunk = super::shrink(program, |group| group.iter().position(|it| has_cause(it)));
            assert!(has_cause(&shrunk) && !is_long(&shrunk), "{}", print::program(&shrunk));
        }
    }
}
