/* The protocol of users' kernels: stamped cells, and a header from each launch's last block.
 *
 * Three ranks step for ever:   1 <--> 0 --> 2
 *
 * A launch has BLOCKS blocks, which the GPU starts in order. Each takes the rank's ghost, and one of
 * them then gives. The last sends the headers as it starts, and waits for the peers' at its end. The
 * ranks share a GPU with room for one block each. Spin checks that every value taken is the one given
 * for that round, that only a give which was left out is reported, and that no rank is ever stuck. */

#ifndef BLOCKS
#define BLOCKS 3
#endif
#ifndef LEAVES_OUT /* 1 lets any give be left out */
#define LEAVES_OUT 0
#endif
#ifndef STAMPS /* 0 takes any value that is there */
#define STAMPS 1
#endif
#ifndef AWAITS /* 0 ends a launch without the peers' headers */
#define AWAITS 1
#endif

#define RANKS 3
#define INBOXES 4
#define ROUNDS 8 /* the round counter wraps here */

/* A link is one direction between neighbours: 0 to 1, 0 to 2, 1 to 0, and 2 to 0, without data. */
#define FIRST_OUT (me == 0 -> 0 : me + 1)
#define LAST_OUT (me == 0 -> 1 : me + 1)
#define FIRST_IN (me == 0 -> 2 : me - 1)
#define LAST_IN (me == 0 -> 3 : me - 1)

/* A word holds 1 + its round, which stands for the stamp and the value alike. */
#define THIS_ROUND (1 + round)
#define HEADER(link) ((link) * 2 + round % 2)
#define CELL(link, turn) (8 + (link) * INBOXES + (turn) % INBOXES)
#define GHOST CELL(FIRST_IN, round)
#define WORDS (8 + 3 * INBOXES)

byte memory[WORDS];
byte in_transit[WORDS]; /* a store that has been issued and has not landed, or 0 */
byte room = RANKS;      /* for blocks on the GPU */
bool failed;            /* a left-out give has been reported, which ends the run */

/* For the check alone: the word that each link's give of each round stands for, or 0. */
byte sent[3 * ROUNDS];
#define SENT sent[FIRST_IN * ROUNDS + round]

/* As in direct.pml, a store lands just before some access to its word. Two stores to one word land
 * in order, as the launches that make them run. */
#define IS_IN_TRANSIT(word) (in_transit[word] != 0)
inline land(word) {
  memory[word] = in_transit[word];
  in_transit[word] = 0
}

inline store(word, content) {
  memory[word] = (IS_IN_TRANSIT(word) -> in_transit[word] : memory[word]);
  in_transit[word] = content
}

inline give(turn) {
  for (link : FIRST_OUT .. (me == 2 -> 2 : LAST_OUT)) {
    sent[link * ROUNDS + (turn) % ROUNDS] = 1 + (turn) % ROUNDS;
    store(CELL(link, turn), 1 + (turn) % ROUNDS)
  }
  link = 0
}

#define HAS_ARRIVED (memory[GHOST] == THIS_ROUND || (!STAMPS && memory[GHOST] != 0))
#define HAS_HEADER(link) (memory[HEADER(link)] == THIS_ROUND)

/* One rank's stream. Its blocks differ only in what they do after the take, so it counts them. */
active [RANKS] proctype rank() {
  byte me = _pid;
  byte round, link;
  byte started, taking; /* blocks of this launch */
  bool has_given;
  bool signaller_took;

  d_step { give(0) } /* gsnccl_halo_give */
  do
  :: failed -> break
  :: d_step {
       started < BLOCKS && room > 0 ->
       room--; started++; taking++;
       if
       :: started == BLOCKS -> for (link : FIRST_OUT .. LAST_OUT) { store(HEADER(link), THIS_ROUND) }
       :: else
       fi;
       link = 0
     }
  :: d_step { taking > 0 && IS_IN_TRANSIT(GHOST) -> land(GHOST) }
  :: d_step { started > 0 && IS_IN_TRANSIT(HEADER(FIRST_IN)) -> land(HEADER(FIRST_IN)) }
  :: d_step { signaller_took && IS_IN_TRANSIT(HEADER(LAST_IN)) -> land(HEADER(LAST_IN)) }

  /* Any waiting block takes. Any may be the one that gives, and the last to take is, at the latest. */
  :: atomic {
       taking > 0 && HAS_ARRIVED ->
       assert(memory[GHOST] == SENT);
       if
       :: started == BLOCKS && !signaller_took -> signaller_took = true
       :: taking > (started == BLOCKS && !signaller_took -> 1 : 0) -> room++
       fi;
       taking--;
       if
       :: !has_given -> has_given = true; d_step { give(round + 1) }
       :: has_given || LEAVES_OUT || taking > 0 || started < BLOCKS
       fi
     }

  /* A taker has seen the giver's header of this round, and has waited for stores to land. */
  :: d_step {
       taking > 0 && !HAS_ARRIVED && HAS_HEADER(FIRST_IN) && !IS_IN_TRANSIT(GHOST) ->
       assert(SENT == 0);
       failed = true
     }

  /* Where a give is left out, its takers may fill the GPU. The deadline then ends the run. */
  :: LEAVES_OUT && timeout && taking > 0 && SENT == 0 -> failed = true

  :: d_step {
       signaller_took && taking == 0 && (!AWAITS || (HAS_HEADER(FIRST_IN) && HAS_HEADER(LAST_IN))) ->
       room++;
       SENT = 0;
       round = (round + 1) % ROUNDS;
       started = 0; has_given = false; signaller_took = false
     }
  od
}
