/* The relay's polled route: a kernel and the relay's thread on each of two ranks, for ever.
 *
 * A rank has one outbox and one inbox, in host memory. The kernel's stores land in any order and
 * however late, except that its fence lets none of the last round's pass the acknowledgement. Spin
 * checks that every value read is the one sent in that round, and that nothing is ever stuck. */

#ifndef FREE_OUTBOX /* 0 lets the kernel send again before the thread has emptied the outbox */
#define FREE_OUTBOX 1
#endif
#ifndef FREE_INBOX /* 0 lets the thread deliver before the kernel has emptied the inbox */
#define FREE_INBOX 1
#endif

#define ROUNDS 3 /* the round counter wraps here */
#define EMPTY 0
#define THIS_ROUND (1 + round) /* so that fresh memory matches no round */
#define sent (1 + round)

#define OUT_HEADER (6 * me)
#define OUT_ACKNOWLEDGEMENT (6 * me + 1)
#define OUT_DATA (6 * me + 2)
#define IN_HEADER (6 * me + 3)
#define IN_ACKNOWLEDGEMENT (6 * me + 4)
#define IN_DATA (6 * me + 5)

byte memory[12];
byte in_transit[12]; /* 1 + a kernel's store that has not landed, or 0 */
chan wire[2] = [2] of { byte };

inline store(cell, content) {
  /* Stores to one cell land in order. */
  in_transit[cell] == 0 -> in_transit[cell] = 1 + content
}

active proctype bus() {
  byte cell;
end:
  do
  :: atomic {
      if
      :: in_transit[0] -> cell = 0
      :: in_transit[1] -> cell = 1
      :: in_transit[2] -> cell = 2
      :: in_transit[5] -> cell = 5
      :: in_transit[6] -> cell = 6
      :: in_transit[7] -> cell = 7
      :: in_transit[8] -> cell = 8
      :: in_transit[11] -> cell = 11
      fi;
      memory[cell] = in_transit[cell] - 1;
      in_transit[cell] = 0;
      cell = 0
    }
  od
}

active [2] proctype kernel() {
  byte me = _pid % 2, round;
  do
  :: atomic { store(OUT_DATA, sent) };
     atomic { store(OUT_HEADER, THIS_ROUND) };
     in_transit[IN_DATA] == 0; /* the fence */
     atomic { store(OUT_ACKNOWLEDGEMENT, THIS_ROUND) };

     memory[IN_HEADER] == THIS_ROUND;
     atomic { memory[IN_DATA] != EMPTY -> assert(memory[IN_DATA] == sent) };
     atomic { store(IN_DATA, EMPTY) };
     !FREE_OUTBOX || memory[IN_ACKNOWLEDGEMENT] == THIS_ROUND;
     round = (round + 1) % ROUNDS
  od
}

active [2] proctype courier() {
  byte me = _pid % 2, round, word;
  do
  :: memory[OUT_HEADER] == THIS_ROUND;
     atomic { memory[OUT_DATA] != EMPTY -> assert(memory[OUT_DATA] == sent); wire[1 - me]!memory[OUT_DATA] };
     if /* emptying may come at any time before the acknowledgement */
     :: memory[OUT_DATA] = EMPTY; word = 0
     :: word = 1
     fi;
     !FREE_INBOX || memory[OUT_ACKNOWLEDGEMENT] == THIS_ROUND;
     atomic { wire[me]?memory[IN_DATA] };
     memory[IN_HEADER] = THIS_ROUND;
     atomic { memory[OUT_DATA] = (word -> EMPTY : memory[OUT_DATA]); word = 0 };
     memory[IN_ACKNOWLEDGEMENT] = THIS_ROUND;
     round = (round + 1) % ROUNDS
  od
}
