//! Leaves it to the program as a whole whether its loops and calls run on other threads.

const OPEN: char = '«';
const OR: char = '¦';
const CLOSE: char = '»';

/// Stands for one of two spellings. Neither may hold another such choice.
pub fn either_way(serial: &str, parallel: &str) -> String {
    format!("{OPEN}{serial}{OR}{parallel}{CLOSE}")
}

pub fn settle(text: &str, is_parallel: bool) -> String {
    let dropped = if is_parallel { 1 } else { 2 };
    let pieces = text.split([OPEN, OR, CLOSE]).enumerate();
    pieces.filter(|(at, _)| at % 3 != dropped).map(|piece| piece.1).collect()
}
