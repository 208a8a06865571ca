/* The protocol of users' kernels: cells that are swept in turn, and a header from each launch's last block.
 *
 * Three ranks step for ever:   1 <--> 0 --> 2
 *
 * A launch has BLOCKS blocks, which the GPU starts in order. Each takes the rank's ghost, unless the
 * launch leaves it alone, and one of them then gives. As the last starts, it sends the headers and
 * empties the cell of an old round. At its end it waits for the peers' headers. The
 * ranks share a GPU with room for one block each. Spin checks that every value taken is the one given
 * for that round, that only a give which was left out is reported, and that no rank is ever stuck. */

#ifndef BLOCKS
#define BLOCKS 3
#endif
#ifndef LEAVES_OUT /* 1 lets any give be left out */
#define LEAVES_OUT 0
#endif
#ifndef SWEEPS /* 0 never empties a cell */
#define SWEEPS 1
#endif
#ifndef LANDS /* 0 lets a give stay in transit for ever, and not just through the next launch */
#define LANDS 1
#endif
#ifndef AWAITS /* 0 ends a launch without the peers' headers */
#define AWAITS 1
#endif

#define RANKS 3
#define PLANES 8
#define ROUNDS 16/* the round counter wraps here */

/* A link is one direction between neighbours: 0 to 1, 0 to 2, 1 to 0, and 2 to 0, without data. */
#define FIRST_OUT (me == 0 -> 0 : me + 1)
#define LAST_OUT (me == 0 -> 1 : me + 1)
#define LAST_DATA (me == 2 -> 2 : LAST_OUT)
#define FIRST_IN (me == 0 -> 2 : me - 1)
#define LAST_IN (me == 0 -> 3 : me - 1)

/* A word holds 1 + its round, which stands for the value, or 0 for EMPTY. */
#define THIS_ROUND (1 + round)
#define HEADER(link) ((link) * 2 + round % 2)
#define CELL(link, turn) (8 + (link) * PLANES + (turn) % PLANES)
#define GHOST CELL(FIRST_IN, round)
#define SWEPT CELL(FIRST_IN, round + PLANES / 2)
#define WORDS (8 + 3 * PLANES)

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
  for (link : FIRST_OUT .. LAST_DATA) {
    sent[link * ROUNDS + (turn) % ROUNDS] = 1 + (turn) % ROUNDS;
    store(CELL(link, turn), 1 + (turn) % ROUNDS)
  }
  link = 0
}

#define HAS_ARRIVED (takes -> memory[GHOST] != 0 : true)
#define HAS_HEADER(link) (memory[HEADER(link)] == THIS_ROUND)

/* One rank's stream. Its blocks differ only in what they do after the take, so it counts them. */
active [RANKS] proctype rank() {
  byte me = _pid;
  byte round, link;
  byte started, taking; /* blocks of this launch */
  bool takes = true;    /* this launch's blocks do */
  bool has_given;
  bool signaller_took;

  d_step { give(0) } /* gsnccl_halo_give */
  do
  :: failed -> break
  :: d_step {
       started < BLOCKS && room > 0 ->
       room--; started++; taking++;
       if
       :: started == BLOCKS ->
          for (link : FIRST_OUT .. LAST_OUT) { store(HEADER(link), THIS_ROUND) }
          memory[SWEPT] = (SWEEPS -> 0 : memory[SWEPT])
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
       assert(!takes || memory[GHOST] == SENT);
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

  :: atomic {
       signaller_took && taking == 0 && (!AWAITS || (HAS_HEADER(FIRST_IN) && HAS_HEADER(LAST_IN))) ->
       d_step {
         for (link : FIRST_OUT .. LAST_DATA) {
           if
           :: LANDS && IS_IN_TRANSIT(CELL(link, round)) -> land(CELL(link, round))
           :: else
           fi
         }
         room++;
         SENT = 0;
         round = (round + 1) % ROUNDS;
         link = 0; started = 0; has_given = false; signaller_took = false
       }
       /* One rank sometimes takes nothing, so that only the headers hold it. */
       if
       :: takes = true
       :: me == 1 && round % PLANES == 1 -> takes = false
       fi
     }
  od
}
