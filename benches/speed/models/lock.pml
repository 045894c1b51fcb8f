/* lock.toml. No link ever holds two messages of one kind, so a flag stands for each. */
bool asks[N], granted[N], releases[N];
bool held;
byte inside;

active [N] proctype client() {
  do
  :: asks[_pid] = true;
     d_step { granted[_pid]; granted[_pid] = false; inside++; assert(inside == 1) };
     d_step { inside--; releases[_pid] = true }
  od
}

/* The keeper may serve any client next, so it is one process for each. */
active [N] proctype keeper() {
end:
  do
  :: d_step { !held && asks[_pid - N]; asks[_pid - N] = false; held = true; granted[_pid - N] = true }
  :: d_step { held && releases[_pid - N]; releases[_pid - N] = false; held = false }
  od
}
