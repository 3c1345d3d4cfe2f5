//! What generated derivatives call at run time.
//!
//! The engine finds these functions through [`TABLE`], and `autodiff_abi::helpers` says what each
//! argument is. Generated code is their only caller, and upholds what their
//! `unsafe` asks: every pointer is valid for the bytes given with it, and the context is the one
//! that `enter` passed in.

mod calls;
mod cells;
mod eager;
mod edits;
mod foreign;
mod forks;
mod graph;
mod memory;
mod operations;
mod pages;
mod replay;
mod replicas;
mod runs;
mod suspended;
mod tape;
#[cfg_attr(not(all(feature = "std", target_os = "linux")), path = "threads/absent.rs")]
mod threads;
mod tickets;
mod trace;
mod witness;

use autodiff_abi::helpers::Table;

pub use self::calls::release_memory;
pub use self::operations::Derivative;
pub use self::suspended::Suspended;

/// The table that every thunk hands to the engine.
pub static TABLE: Table = Table::EMPTY
    .enter(calls::enter)
    .reserve(tape::reserve)
    .lasting_twin(memory::lasting_twin)
    .freeable_twin(memory::freeable_twin)
    .recycled_twin(memory::recycled_twin)
    .vacate(memory::vacate)
    .free_twin(memory::free_twin)
    .distinct_twin(memory::distinct_twin)
    .free_later(memory::free_later)
    .copy_shadow(pages::copy_shadow)
    .move_adjoints_32(memory::move_adjoints::<f32>)
    .move_adjoints_64(memory::move_adjoints::<f64>)
    .issue(tickets::issue)
    .chain_product(super::chain_product)
    .collect(tickets::collect)
    .redeem(tickets::redeem)
    .issue_run(runs::issue)
    .collect_run(runs::collect)
    .redeem_run(runs::redeem)
    .edit(edits::edit)
    .check(edits::check)
    .check_run(runs::check)
    .refuse(super::refuse)
    .prefetch(tape::prefetch)
    .enter_alone(calls::enter_alone)
    .suspend(suspended::suspend)
    .has_wide_vectors(calls::has_wide_vectors)
    .run(calls::run)
    .derivatives(memory::derivatives)
    .look_up(tickets::look_up)
    .fill_run(runs::fill)
    .look_up_run(runs::look_up)
    .keep(calls::keep)
    .open_journal(replay::open_journal)
    .preserve(replay::preserve)
    .reallocate_later(memory::reallocate_later)
    .replay(replay::replay)
    .require_constant(pages::require_constant)
    .start_trace(trace::start)
    .decide(trace::decide)
    .note_wild(trace::note_wild)
    .find_graph(graph::address)
    .join_nodes(graph::join)
    .watch(replay::watch)
    .use_cell(cells::use_cell)
    .reused_twin(memory::reused_twin)
    .retire_twin(memory::retire_twin)
    .clear_twin(memory::clear_twin)
    .exhausted(memory::exhausted)
    .witness(witness::witness)
    .verify(witness::verify)
    .find_span(foreign::find_span)
    .copy_spans(foreign::copy)
    .move_foreign(foreign::move_adjoints)
    .enrol(eager::enrol)
    .set_aside(eager::set_aside)
    .add_scaled(eager::add_scaled)
    .mark_memory(eager::mark_memory)
    .rewind_memory(eager::rewind_memory)
    .expect_answer(witness::expect_answer)
    .require_own(witness::require_own)
    .visit(witness::visit)
    .notice(witness::notice)
    .alerts(witness::alerts)
    .notice_write(witness::notice_write)
    .enter_in_turns(threads::enter)
    .suspend_in_turns(threads::suspend)
    .spawn(threads::spawn)
    .leave_turn(threads::leave)
    .await_turn(threads::resume)
    .offer_turn(threads::offer)
    .retrace_turn(threads::retrace)
    .abandon_turn(threads::abandon)
    .settle_turns(threads::settle)
    .rewind_turns(threads::rewind)
    .fork(forks::fork)
    .unfork(forks::unfork)
    .list_twin(forks::list_twin)
    .share(forks::share)
    .claim(forks::claim)
    .shift(forks::shift)
    .move_shared(forks::move_shared)
    .redeem_in_lane(forks::redeem)
    .free_twin_in_lane(forks::free_twin)
    .clear_shared(forks::clear_shared)
    .clear_lanes(forks::clear_lanes)
    .align_twin(memory::align_twin)
    .read_pointers(replicas::read_pointers)
    .write_pointers(replicas::write_pointers)
    .require_replica(replicas::require_replica)
    .require_floats(replicas::require_floats)
    .count_adjoints(replicas::count_adjoints)
    .new_replica(replicas::new_replica)
    .free_replica(replicas::free_replica)
    .free_c_later(replicas::free_c_later)
    .usable_size(replicas::usable_size)
    .rehearse(replicas::rehearse)
    .issue_for(tickets::issue_for)
    .finish();
