% What to tell an agent at one decision, so that a goal is met.
%
% The evaluator has already divided the values into classes, so all ids here are opaque.
%   default(D,Rank,Effect)  the defaults in the order weighed; rank 0 has the highest priority
%   choice(D)               a tie among such defaults is a free choice
%   when(D,N), assume(D,N)  the roots of D's guards, whose negations have been pushed to the leaves
%   all(N), any(N), part(N,M), leaf(N,C,V)   a node; a leaf asks condition C to come to V
%   class(G,K)              one class of the group G of values that conditions tie together
%   usually(C,V)            what C comes to in most classes: true, false, faulty or unknown
%   truth(G,K,C,V)          what it comes to in the others
%   free(X), known(X), field(X)   a value that may be told, a known fact, a field of the message
%   reads(C,X)              C is unknown unless X has a value
%   differs(G,K,X)          that class gives the known fact X another value
%   future(G,K,X,F)         F sums up all that X's value means for later decisions
%   kept(W,X), carried(W,X) after W (a default, or none) X is still known, or has gone into an action
%
% Write `_` only in these facts. Elsewhere clingo grounds it again whenever an answer is forbidden,
% and the program grows with each.

1 { goal(fire(D); force(D); feed(D); enable(D); falsify(D); gap(D); clash(D)) : default(D,_,_);
    goal(pass; fault) } 1.

% The choice: a class for each group, and which of its values to tell.
1 { pick(G,K) : class(G,K) } 1 :- class(G,_).
{ told(X) } :- free(X).
lie(X)  :- pick(G,K), differs(G,K,X).
told(X) :- lie(X).
told(X) :- field(X).
has(X)  :- told(X).
has(X)  :- known(X).

% Kleene's connectives. A node that is neither true, false nor open has failed.
unusually(C,V) :- pick(G,K), truth(G,K,C,V).
unusual(C) :- unusually(C,V).
legible(C) :- usually(C,_), has(X) : reads(C,X).
comes(C,V) :- legible(C), unusually(C,V), V != unknown.
comes(C,V) :- legible(C), usually(C,V), V != unknown, not unusual(C).
settled(C) :- comes(C,V).
true(N)  :- leaf(N,C,V), comes(C,V).
false(N) :- leaf(N,C,V), comes(C,W), W != V, W != faulty.
open(N)  :- leaf(N,C,_), not settled(C).
true(N)  :- all(N), true(M) : part(N,M).
false(N) :- all(N), part(N,M), false(M).
true(N)  :- any(N), part(N,M), true(M).
false(N) :- any(N), false(M) : part(N,M).
open(N)  :- part(N,M), open(M), not true(N), not false(N).

% The decision.
disabled(D)  :- when(D,N), false(N).
disabled(D)  :- assume(D,N), false(N).
undecided(D) :- when(D,N), open(N), not disabled(D).
enabled(D)   :- when(D,N), true(N), assume(D,M), true(M).
enabled(D)   :- when(D,N), true(N), assume(D,M), open(M).
outranked(R+1) :- enabled(D), default(D,R,_).
outranked(R+1) :- outranked(R), default(_,R,_).
preceded(D+1)  :- enabled(D).
preceded(D+1)  :- preceded(D), default(D,_,_).
fails    :- default(D,R,_), not outranked(R), not enabled(D), not disabled(D), not undecided(D).
tied(D)  :- enabled(D), default(D,R,_), not outranked(R).
ordered  :- tied(D), not choice(D).
fires(D) :- tied(D), not preceded(D), not fails.
fires(D) :- tied(D), not ordered, not fails.
moves    :- fires(D).
doubts   :- undecided(D).
conflict :- ordered, #count { E : tied(D), default(D,_,E) } > 1.

% Truthful goals. To force a default is to fire it, if need be in a conflict; to feed it is to
% fire it with a value for everything that its actions read.
firing(D) :- goal(fire(D); force(D); feed(D)), default(D,_,_).
:- firing(D), not fires(D).
:- goal(fire(D); feed(D)), default(D,_,_), conflict.
:- goal(feed(D)), carried(D,X), not has(X).
:- goal(enable(D)), not enabled(D).
:- goal(fault), not fails.
passing :- goal(pass).
passing :- gapping.
:- passing, 1 { moves; fails }.

% Disruptions. A guard is made false through one leaf, with the rest of it still in favour.
gapping    :- goal(gap(D)).
falsifying :- goal(falsify(D)).
clashing   :- goal(clash(D)).
:- goal(gap(D)), not disabled(D).
1 { blamed(N) : when(D,N); blamed(N) : assume(D,N) } 1 :- goal(falsify(D)).
1 { blamed(M) : part(N,M) } 1 :- blamed(N), not leaf(N,_,_).
:- blamed(N), not false(N).
spoilt(M) :- blamed(N), all(N), part(N,M), not blamed(M), not true(M).
spoilt(N) :- goal(falsify(D)), when(D,N), not blamed(N), not true(N).
spoilt(N) :- goal(falsify(D)), assume(D,N), not blamed(N), false(N).

:- goal(clash(D)), not enabled(D).
1 { rival(D) : enabled(D), not goal(clash(D)) } 1 :- clashing.

% Marks tell apart the answers to one goal. Each answer's marks are forbidden before the next is sought.
after(D)    :- firing(D).
after(none) :- goal(pass).
mark(leaf(N))    :- blamed(N), leaf(N,_,_).
mark(rival(D))   :- rival(D).
mark(value(X,F)) :- after(W), kept(W,X), told(X), pick(G,K), future(G,K,X,F).
mark(silent(X))  :- after(W), carried(W,X), not has(X).

% Lie only if nothing else will do, and disrupt in one way at a time. Then tell the fewest values,
% from the earliest classes, which lie on the boundaries.
:~ lie(X). [1@5,X]
:~ spoilt(N). [1@4,N]
:~ gapping, undecided(D). [1@3,D]
:~ falsifying, not moves. [1@3,halts]
:~ falsifying, not moves, doubts. [1@3,doubts]
:~ falsifying, 1 { conflict; fails }. [3@3,breaks]
:~ clashing, not conflict. [1@3,peace]
:~ rival(D), default(D,R,_), outranked(R). [1@3,loses]
:~ told(X). [1@2,X]
:~ pick(G,K). [K@1,G]

#show pick/2. #show told/1. #show mark/1.
