//! The functions of the runtime that generated code calls.
//!
//! Each row gives the engine a [`Helper`] with its signature, and the runtime a method of
//! [`Filling`] that takes only a function of that signature. A `context` is the memory of the running
//! derivative, and a `text` or `place` with its `length` is a message that lasts as long as the program.

use self::table::{Bits, Float, Pointer, Word, helpers};
pub use self::table::{Kind, Passed};

mod table;

helpers! {
    /// Runs `body(data, context)`.
    Enter enter(body: Pointer, data: Pointer);
    /// Makes room on the tape, which may move it, and gives the new top.
    Reserve reserve(context: Pointer, top: Pointer, bytes: Word) -> Pointer;
    /// A zeroed twin that lasts as long as the call.
    LastingTwin lasting_twin(context: Pointer, bytes: Word) -> Pointer;
    /// A zeroed twin that can be freed.
    FreeableTwin freeable_twin(context: Pointer, bytes: Word) -> Pointer;
    /// The same, perhaps in memory that the last call has left.
    RecycledTwin recycled_twin(context: Pointer, bytes: Word) -> Pointer;
    /// This part of a twin, which may be null, is not used again.
    Vacate vacate(context: Pointer, twin: Pointer, bytes: Word);
    /// The twin may be null.
    FreeTwin free_twin(context: Pointer, twin: Pointer);
    /// Gives the tangents, or a copy if they are the floats themselves.
    DistinctTwin distinct_twin(
        context: Pointer, floats: Pointer, tangents: Pointer, bytes: Word
    ) -> Pointer;
    /// Frees primal memory when the call ends.
    FreeLater free_later(context: Pointer, memory: Pointer, bytes: Word, align: Word);
    /// A side without a twin is in the pages of its primal address. Without either, it is zero.
    CopyShadow copy_shadow(
        context: Pointer, to_twin: Pointer, to_primal: Pointer, from_twin: Pointer,
        from_primal: Pointer, bytes: Word
    );
    /// The transpose of a copy of `f32`s. Either pointer may be null.
    MoveAdjoints32 move_adjoints_32(to: Pointer, from: Pointer, bytes: Word);
    /// The same for `f64`s.
    MoveAdjoints64 move_adjoints_64(to: Pointer, from: Pointer, bytes: Word);
    /// Gives a new ticket for a float of `width` bytes.
    Issue issue(context: Pointer, width: Word, directions: Word) -> Bits;
    /// The chain rule's product, in which zero wins.
    ChainProduct chain_product(a: Float, b: Float) -> Float;
    /// Gives the adjoint in a ticket's slot.
    Collect collect(context: Pointer, width: Word, ticket: Bits, direction: Word) -> Float;
    /// Adds to a ticket's slot.
    Redeem redeem(context: Pointer, width: Word, ticket: Bits, direction: Word, derivative: Float);
    /// Fills memory with new tickets, and gives the first.
    IssueRun issue_run(
        context: Pointer, width: Word, directions: Word, tickets: Pointer, bytes: Word
    ) -> Word;
    /// Adds the slots from `first` on to adjoints, which may be null.
    CollectRun collect_run(
        context: Pointer, width: Word, directions: Word, first: Word, adjoints: Pointer, bytes: Word
    );
    /// Adds adjoints, which may be null, to the slots of tickets, and clears them.
    RedeemRun redeem_run(
        context: Pointer, width: Word, directions: Word, tickets: Pointer, adjoints: Pointer,
        bytes: Word
    );
    /// Gives the shadow of integer arithmetic on what may be a float's bits. See `codes::edit`.
    Edit edit(
        context: Pointer, code: Bits, left: Bits, left_shadow: Bits, right: Bits,
        right_shadow: Bits, result: Bits, text: Pointer, length: Word
    ) -> Bits;
    /// Refuses a tangent that an edit spoiled.
    Check check(context: Pointer, tangent: Bits);
    /// The same for tangents in memory.
    CheckRun check_run(context: Pointer, width: Word, tangents: Pointer, bytes: Word);
    /// Panics.
    Refuse refuse(text: Pointer, length: Word);
    /// Starts fetching the memory below `top`, which need not be there.
    Prefetch prefetch(top: Pointer, bytes: Word);
    /// As `Enter`, with a context of its own, which an enclosing derivative can see all of.
    EnterAlone enter_alone(body: Pointer, data: Pointer);
    /// Runs `forward(data, context, top)`, and leaves at the start of `data` what it takes to run
    /// `reverse(context, top)`.
    Suspend suspend(forward: Pointer, reverse: Pointer, data: Pointer);
    /// Whether the processor has AVX2. Only the host calls this.
    HasWideVectors has_wide_vectors() -> Word;
    /// Runs `plain(data)`.
    Run run(plain: Pointer, data: Pointer);
    /// As `LastingTwin`, and zeroed again for each further reverse sweep.
    Derivatives derivatives(context: Pointer, bytes: Word) -> Pointer;
    /// Gives the tangent in a ticket's slot.
    LookUp look_up(context: Pointer, width: Word, ticket: Bits, direction: Word) -> Float;
    /// Puts tangents, which may be null, in the slots from `first` on.
    FillRun fill_run(
        context: Pointer, width: Word, directions: Word, first: Word, tangents: Pointer, bytes: Word
    );
    /// Sets tangents, which may be null, from the slots of tickets.
    LookUpRun look_up_run(
        context: Pointer, width: Word, directions: Word, tickets: Pointer, tangents: Pointer,
        bytes: Word
    );
    /// Runs `discard(data)` when the call ends.
    Keep keep(context: Pointer, discard: Pointer, data: Pointer);
    /// Has the journal record what is overwritten from now on, and gives a mark.
    OpenJournal open_journal(context: Pointer) -> Word;
    /// Journals memory or, if `address` is null, the pages of `paged`.
    Preserve preserve(context: Pointer, address: Pointer, paged: Pointer, bytes: Word);
    /// Grows primal memory by copying it, and frees the old when the call ends.
    ReallocateLater reallocate_later(
        context: Pointer, memory: Pointer, bytes: Word, align: Word, new_bytes: Word
    ) -> Pointer;
    /// Rolls the journal back to `mark`, and runs `step(closure, record, context, shadow)` while
    /// `next(record, held)` holds.
    Replay replay(
        context: Pointer, mark: Word, step: Pointer, closure: Pointer, shadow: Word,
        record: Pointer, next: Pointer
    );
    /// Has the call end in a panic, unless the pages of this memory are all zeros.
    RequireConstant require_constant(
        context: Pointer, address: Pointer, bytes: Word, text: Pointer, length: Word
    );
    /// Says where the next two write.
    StartTrace start_trace(context: Pointer, trace: Pointer);
    /// Notes which way a decision went.
    Decide decide(context: Pointer, outcome: Bits, place: Pointer, length: Word);
    /// Notes whether a tangent, and whether a slope, is NaN or infinite.
    NoteWild note_wild(context: Pointer, tangent: Word, slope: Word, place: Pointer, length: Word);
    /// Does the work of the `graph` marker in a structural derivative.
    FindGraph find_graph(context: Pointer, new: Word) -> Word;
    /// Gives the node of a float that depends on those of two nodes. See `codes::Join`.
    JoinNodes join_nodes(context: Pointer, kind: Word, left: Float, right: Float) -> Float;
    /// Has the call end in a panic, if replayed steps read what they write. See `codes::Watch`.
    Watch watch(
        context: Pointer, address: Word, bytes: Word, kind: Word, text: Pointer, length: Word
    );
    /// Has the call end in a panic, if a shared argument's cell is read by another path than the one
    /// that left an active value in it. See `codes::CellUse`.
    UseCell use_cell(
        context: Pointer, address: Word, bytes: Word, kind: Word, path: Word, text: Pointer,
        length: Word
    );
    /// A zeroed twin, which may be one that was retired.
    ReusedTwin reused_twin(context: Pointer, bytes: Word, holds_adjoints: Word) -> Pointer;
    /// Offers a twin, which may be null, for reuse.
    RetireTwin retire_twin(
        context: Pointer, twin: Pointer, bytes: Word, holds_adjoints: Word, may_not_be_zero: Word
    );
    /// The transpose of `ReusedTwin` for adjoints.
    ClearTwin clear_twin(context: Pointer, twin: Pointer, bytes: Word);
    /// Panics for want of memory, unless `align` is zero.
    Exhausted exhausted(align: Word, bytes: Word);
    /// Remembers the bytes that have just been put where another thread can reach them. `written` has them too.
    /// Only whether `distance` is zero counts, and so whether they have a twin.
    Witness witness(
        context: Pointer, address: Pointer, written: Pointer, bytes: Word, distance: Word
    );
    /// Spoils the shadows of those that have changed since. Without a twin, they are in the pages.
    Verify verify(
        context: Pointer, twin: Pointer, address: Pointer, bytes: Word, text: Pointer, length: Word
    );
    /// Gives the shadow of foreign memory, which is `scale` times as large, unless `bytes` is zero.
    /// Those that it gave before may move, unless it has been asked for all of this memory already.
    FindSpan find_span(context: Pointer, primal: Pointer, bytes: Word, scale: Word) -> Pointer;
    /// As `CopyShadow`, with spans in place of pages.
    CopySpans copy_spans(
        context: Pointer, to_twin: Pointer, to_primal: Pointer, from_twin: Pointer,
        from_primal: Pointer, bytes: Word
    );
    /// The transpose of a copy of floats of `width` bytes. The sides are as for `CopySpans`.
    MoveForeign move_foreign(
        context: Pointer, to_twin: Pointer, to_primal: Pointer, from_twin: Pointer,
        from_primal: Pointer, bytes: Word, scale: Word, width: Word
    );
    /// Says that the loop numbered `group` may add to the adjoints in a twin.
    Enrol enrol(
        context: Pointer, group: Word, twin: Pointer, bytes: Word, width: Word, is_users: Word
    );
    /// Sets those adjoints aside, or else puts them back and sets aside what the loop has added.
    SetAside set_aside(context: Pointer, group: Word, is_over: Word);
    /// Adds a multiple of what the loop had added.
    AddScaled add_scaled(context: Pointer, group: Word, factor: Float);
    /// Notes how much memory is in use before a loop that has `depth` others around it.
    MarkMemory mark_memory(context: Pointer, depth: Word);
    /// Takes back the twins made since, and frees what `FreeLater` has been given since.
    RewindMemory rewind_memory(context: Pointer, depth: Word);
    /// Notes that the call may wait for a thread that was there before it.
    ExpectAnswer expect_answer(context: Pointer);
    /// Has such a call end in a panic, if it has left an active value for other threads, and these
    /// bytes are constants that it did not write itself. If a lock or an atomic guards them, it need
    /// not have waited, so long as another thread did come.
    RequireOwn require_own(
        context: Pointer, twin: Pointer, address: Pointer, bytes: Word, is_guarded: Word,
        text: Pointer, length: Word
    );
    /// Announces an atomic instruction of the derivative's. See `codes::visit`.
    Visit visit(context: Pointer, address: Pointer, code: Word);
    /// In a program that has a `Visit`, the host calls this after every atomic instruction.
    Notice notice(address: Pointer);
    /// Such a program asks this after every write to memory.
    Alerts alerts() -> Word;
    /// And it calls this, unless the answer is zero.
    NoticeWrite notice_write(start: Pointer, bytes: Word);
    /// As `EnterAlone`, for a derivative with threads. Only the one whose turn it is uses the context.
    EnterInTurns enter_in_turns(body: Pointer, data: Pointer);
    /// The same for `Suspend`.
    SuspendInTurns suspend_in_turns(forward: Pointer, reverse: Pointer, data: Pointer);
    /// As `pthread_create`, for a thread that runs `forward(argument, shadow, result, context, top)`.
    /// Another runs `reverse(context, top)`, unless that is null. The text is for one that does not end.
    Spawn spawn(
        context: Pointer, thread: Pointer, attributes: Pointer, forward: Pointer, reverse: Pointer,
        argument: Pointer, shadow: Word, text: Pointer, length: Word
    ) -> Word;
    /// Lets the other threads run, and gives this one's seat.
    LeaveTurn leave_turn(context: Pointer) -> Word;
    /// Waits for a turn after that.
    AwaitTurn await_turn(context: Pointer, seat: Word);
    /// Does both, now and then.
    OfferTurn offer_turn(context: Pointer);
    /// The transpose of `AwaitTurn` and of `OfferTurn`.
    RetraceTurn retrace_turn(context: Pointer);
    /// Lets the other threads run for good, if it is this one's turn.
    AbandonTurn abandon_turn(context: Pointer);
    /// Waits until the other threads have ended. Panics if one has, or does not end.
    SettleTurns settle_turns(context: Pointer);
    /// The transpose of that.
    RewindTurns rewind_turns(context: Pointer);
    /// Runs `forward(record, number, number + 1, lane, top)` for each number from `from` to `to`, on so
    /// many threads of a pool. `reverse` may be null. So are `seeds`, unless they are the twin of results
    /// that are only summed. See `codes::fork`.
    Fork fork(
        context: Pointer, top: Pointer, forward: Pointer, reverse: Pointer, record: Pointer, from: Word,
        to: Word, pool: Pointer, threads: Word, seeds: Pointer, code: Bits
    ) -> Pointer;
    /// The transpose of that, which runs `reverse(lane, top)` for each task.
    Unfork unfork(context: Pointer, top: Pointer, reverse: Pointer) -> Pointer;
    /// Notes a twin of floats of `width` that tasks may share.
    ListTwin list_twin(context: Pointer, width: Word, twin: Pointer, bytes: Word);
    /// Notes that the reverse sweep of this task may add to the adjoints from `start` to `end`.
    Share share(context: Pointer, width: Word, start: Word, end: Word);
    /// Notes that it will take adjoints from the twin around `anchor`.
    Claim claim(context: Pointer, width: Word, anchor: Pointer);
    /// Gives the distance from that twin to where this task adds instead.
    Shift shift(context: Pointer, width: Word, anchor: Pointer) -> Word;
    /// As `MoveAdjoints32` or `MoveAdjoints64`, with the shift of `from`.
    MoveShared move_shared(context: Pointer, width: Word, to: Pointer, from: Pointer, bytes: Word);
    /// As `Redeem`, for a ticket that a lane has not issued itself.
    RedeemInLane redeem_in_lane(
        context: Pointer, width: Word, ticket: Bits, direction: Word, derivative: Float
    );
    /// As `FreeTwin`, for one that need not be the lane's own.
    FreeTwinInLane free_twin_in_lane(context: Pointer, twin: Pointer);
    /// As `ClearTwin`, with the help of the threads that have run tasks.
    ClearShared clear_shared(context: Pointer, twin: Pointer, bytes: Word);
    /// Zeroes the adjoints in the twins that lanes have made.
    ClearLanes clear_lanes(context: Pointer);
    /// Gives a new twin back, or another if the primal's address has more zero bytes at its end.
    AlignTwin align_twin(
        context: Pointer, twin: Pointer, primal: Pointer, bytes: Word, scale: Word,
        is_reverse: Word, holds_derivatives: Word
    ) -> Pointer;
    /// Turns the pointers of a replica, which may be null, into distances.
    ReadPointers read_pointers(distances: Pointer, replica: Pointer, primal: Pointer, bytes: Word);
    /// The opposite. Without distances, it copies the primal's bytes.
    WritePointers write_pointers(replica: Pointer, primal: Pointer, distances: Pointer, bytes: Word);
    /// Has the call end in a panic, if an address other than null has no distance.
    RequireReplica require_replica(
        context: Pointer, primal: Word, distance: Word, text: Pointer, length: Word
    );
    /// Panics if a replica, which may be null, seems to hold something else than floats.
    RequireFloats require_floats(
        replica: Pointer, width: Word, bytes: Word, text: Pointer, length: Word
    );
    /// Adds `sign` times the number of adjoints other than zero in two replicas, which may be null, to
    /// a sum. The call ends in a panic unless that comes to zero.
    CountAdjoints count_adjoints(
        context: Pointer, to: Pointer, from: Pointer, width: Word, bytes: Word, sign: Word,
        text: Pointer, length: Word
    );
    /// A zeroed twin from C's allocator.
    NewReplica new_replica(context: Pointer, bytes: Word, is_reverse: Word) -> Pointer;
    /// If it may have seeds, this waits for the end of the call, which panics if the replica is the user's.
    FreeReplica free_replica(
        context: Pointer, replica: Pointer, has_seeds: Word, text: Pointer, length: Word
    );
    /// As `FreeLater`, for C's allocator.
    FreeCLater free_c_later(context: Pointer, memory: Pointer, may_be_users: Word);
    /// How many bytes C's allocator has given.
    UsableSize usable_size(memory: Pointer) -> Word;
    /// Does what the marker of this name says.
    Rehearse rehearse(context: Pointer, takes_back: Word);
    /// As `Issue` for one direction, and then `Redeem`.
    IssueFor issue_for(context: Pointer, width: Word, tangent: Float) -> Bits;
}
