/* The relay's route for one launch: a kernel, the relay's thread and MPI on each of two ranks, for
 * ever.
 *
 * A rank has one outbox and one inbox, in host memory. The kernel's stores land in any order and
 * however late, except across its fence. MPI reads the outbox and writes the inbox at any time
 * between the start of a transfer and its end. Spin checks that every value read is the one sent in
 * that round, and that nothing is ever stuck. */

#ifndef FLAGGED /* 1 has the thread wait for the outbox's flag, and 0 for each word */
#define FLAGGED 0
#endif
#ifndef FENCES /* 0 lets that flag overtake the data */
#define FENCES 1
#endif
#ifndef AWAITS_SEND /* 0 lets the kernel go on while MPI may still read the outbox */
#define AWAITS_SEND 1
#endif
#ifndef RECEIVES_EARLY /* 1 starts the receive before the kernel has begun the round */
#define RECEIVES_EARLY 0
#endif

#define ROUNDS 3 /* the round counter wraps here */
#define EMPTY 0
#define THIS_ROUND (1 + round) /* so that fresh memory matches no round */

#define OUT_HEADER (3 * me)
#define OUT_FLAG (3 * me + 1)
#define OUT_DATA (3 * me + 2)

byte memory[6];
byte in_transit[6]; /* a kernel's store that has not landed, or 0 */
byte inbox[2], inbox_flag[2];
bool sending[2], receiving[2];
chan wire[2] = [2] of { byte };

inline store(cell, content) {
  /* Stores to one cell land in order. */
  atomic { in_transit[cell] == 0 -> in_transit[cell] = content }
}

active [2] proctype kernel() {
  byte me = _pid % 2, round, sent;
  do
  :: sent = THIS_ROUND;
     store(OUT_DATA, sent);
     store(OUT_HEADER, THIS_ROUND);
#if FLAGGED
     !FENCES || in_transit[OUT_DATA] == 0;
     store(OUT_FLAG, THIS_ROUND);
#endif
     inbox_flag[me] == THIS_ROUND;
     assert(inbox[me] == sent);
     round = (round + 1) % ROUNDS
  od
}

active [2] proctype courier() {
  byte me = _pid % 2, round;
  do
  :: receiving[me] = RECEIVES_EARLY;
     memory[OUT_HEADER] == THIS_ROUND;
     (FLAGGED -> memory[OUT_FLAG] == THIS_ROUND : memory[OUT_DATA] != EMPTY);
     atomic { !sending[me] -> sending[me] = true };
#if !RECEIVES_EARLY
     receiving[me] = true;
#endif
     !AWAITS_SEND || !sending[me];
#if !FLAGGED
     memory[OUT_DATA] = EMPTY;
#endif
     !receiving[me];
     inbox_flag[me] = THIS_ROUND;
     round = (round + 1) % ROUNDS
  od
}

active [2] proctype mpi() {
  byte me = _pid % 2;
end:
  do
  :: atomic { sending[me] && nfull(wire[1 - me]) -> wire[1 - me]!memory[OUT_DATA]; sending[me] = false }
  :: atomic { receiving[me] && nempty(wire[me]) -> wire[me]?inbox[me]; receiving[me] = false }
  od
}

active [6] proctype bus() {
  byte cell = _pid % 6;
end:
  do
  :: atomic { in_transit[cell] -> memory[cell] = in_transit[cell]; in_transit[cell] = 0 }
  od
}
