// The derivative of a solve needs only another solve, if it can go straight to the matrix. So inside a
// derivative each factorisation remembers its matrix. Its factors then need no derivatives, unless the
// program reads them. `solvers.insert` has the calls of what is here.

mod whole {
    include!("../../../whole.rs");
}
mod factored {
    include!("../../../factored.rs");
}

use whole::{
    copy_aside, fit, has_full_rank, if_independent, invert_by_rule, set_aside, solve_by_rule,
    Remembering,
};
