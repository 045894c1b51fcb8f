% The nominal paths of one agent: one answer set for each.
%
% Situations and defaults are opaque ids. Default 0 is `start`.
%   started(S)      a situation in which `start` leaves the agent
%   fires(S,D,T)    truthful information can make D fire in S with no conflict, which leads to T
%   passes(S,T)     truthful information can let a decision of S go by with nothing firing
%
% A situation is written (N,0), and is taken apart wherever it is looked up. The grounder's hash of a
% key of one value has the same low bits for every value, which makes such look-ups quadratic.

% A path takes no default twice, so saying which follows which is enough to fix it.
taken(0).
{ next(D,E) : offered(D,E), D != E } 1 :- taken(D).
taken(E) :- next(_,E).
:- taken(E), #count { D : next(D,E) } > 1.

% Every situation that the path can be in after D, whatever was told on the way.
after(0,S) :- started(S).
after(D,T) :- after(D,(S,Z)), passes((S,Z),T).
after(E,T) :- next(D,E), after(D,(S,Z)), fires((S,Z),E,T).
offered(D,E) :- after(D,(S,Z)), fires((S,Z),E,_).

% No truthful information can make it longer.
:- offered(D,E), not taken(E), not next(D,_).

#show next/2.
