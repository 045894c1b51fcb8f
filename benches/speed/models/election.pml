/* election.toml, with one indivisible step for each of its own. */
chan link[N] = [N] of { byte };
byte leaders;

active [N] proctype node() {
  byte id;
  link[(_pid + 1) % N] ! N - _pid;
end:
  do
  :: d_step {
       link[_pid] ? id;
       if
       :: id > N - _pid -> link[(_pid + 1) % N] ! id
       :: id == N - _pid -> leaders++; assert(leaders == 1)
       :: else
       fi;
       id = 0
     }
  od
}
