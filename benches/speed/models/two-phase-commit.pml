/* `agreement` in scenarios/two-phase-commit.toml. With no faults no timer runs out, so there are none. */
#define EVERYONE ((1 << N) - 1)
#define TELL(what) for (k : 0 .. N - 1) { orders[k] ! what }; k = 0

mtype = { PREPARE, COMMIT, ABORT, YES, NO, ACK, VOTING, TELLING, WAITING };
chan orders[N] = [2] of { mtype };
chan answers[N] = [2] of { mtype };
mtype stage = VOTING;
bool unanimous, one_committed, one_aborted;
short in_favour, acknowledged;

active [N] proctype rm() {
  if
  :: d_step { orders[_pid] ? PREPARE; answers[_pid] ! YES }
  :: d_step { orders[_pid] ? PREPARE; one_aborted = true; assert(!one_committed); answers[_pid] ! NO }
  fi;
  if
  :: d_step { orders[_pid] ? COMMIT; one_committed = true; assert(!one_aborted); answers[_pid] ! ACK }
  :: d_step { orders[_pid] ? ABORT; one_aborted = true; assert(!one_committed); answers[_pid] ! ACK }
  fi
}

/* The manager may serve any resource next, so its listening half is one process for each. */
active [N] proctype ear() {
end:
  do
  :: d_step {
       stage == VOTING && answers[_pid - N] ? [YES];
       answers[_pid - N] ? YES;
       unanimous = (in_favour | 1 << (_pid - N)) == EVERYONE;
       if
       :: unanimous -> stage = TELLING
       :: else -> in_favour = in_favour | 1 << (_pid - N)
       fi
     }
  :: d_step { stage == VOTING && answers[_pid - N] ? [NO]; answers[_pid - N] ? NO; stage = TELLING }
  :: d_step {
       stage == WAITING && answers[_pid - N] ?? [ACK];
       answers[_pid - N] ?? ACK;
       acknowledged = acknowledged | 1 << (_pid - N)
     }
  od
}

active proctype tm() {
  byte k;
  d_step { TELL(PREPARE) };
  d_step { stage == TELLING; TELL((unanimous -> COMMIT : ABORT)); stage = WAITING }
}
