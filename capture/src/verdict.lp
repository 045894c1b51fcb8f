% Defeater's verdicts, as rules over the output of `defeater facts`.
% They give verdict/1 and cause/1 for the run, and verdict/2 and cause/2 for each agent.

#defined told/4.      #defined forgot/3.   #defined defeated/2.  #defined involves/2.
#defined conflict/3.  #defined failed/3.   #defined undecided/3. #defined withheld/2.
#defined decided/2.   #defined stalled/2.  #defined at/3.        #defined fact/2.
#defined idle/1.      #defined final/1.    #defined ended/1.

% Within one step an agent is told things before its actions run, hence ">=" for forgetting.
last_forgot(A,F,S) :- forgot(A,F,S), S = #max { T : forgot(A,F,T) }.
remembered(A,F,V)  :- fact(A,F), told(A,F,V,S), S > T : last_forgot(A,F,T).

applies(A,contradiction) :- fact(A,F), #count { V : remembered(A,F,V) } > 1.
applies(A,defeated)      :- defeated(D,S), D = default(A,_), S > T : involves(D,F), last_forgot(A,F,T).
applies(A,conflict)      :- conflict(default(A,_),_,_).
applies(A,failed)        :- failed(state(A,_),_,_).

% Where the agent is. A trace may be cut off after one state is left and before the next is entered.
entered(A,S)  :- agent(A), S = #max { T : at(state(A,_),false,T) }.
current(A,P)  :- entered(A,S), at(P,false,S), P = state(A,_), not left(P,S).
left(P,S)     :- entered(A,S), P = state(A,_), at(P,true,T), T > S, not final(P).

resting(A)    :- current(A,P), idle(P).
busy(A)       :- current(A,P), not idle(P), not final(P).
halted(A)     :- entered(A,S), stalled(A,T), T >= S.
halted(A)     :- agent(A), ended(quiet).

% A doubt lasts until its decision is made again, or another state is entered.
last_decided(X,S) :- doubted(X), S = #max { T : decided(X,T) }.
doubted(X,S)      :- undecided(X,_,S).
doubted(X,S)      :- withheld(X,S).
doubted(X)        :- doubted(X,_).
in_doubt(A)       :- doubted(X,S), X = decision(A,_,_), last_decided(X,T), S >= T, entered(A,E), S > E.

applies(A,stuck)   :- busy(A), halted(A), not in_doubt(A).
applies(A,missing) :- busy(A), halted(A), in_doubt(A).
applies(A,budget)  :- busy(A), not halted(A).
applies(A,budget)  :- resting(A), not halted(A), ended(step_limit;livelock).
applies(A,budget)  :- agent(A), not current(A,_).

% The first row that applies gives the verdict.
row(1,contradiction,abnormal). row(2,defeated,abnormal). row(3,conflict,abnormal).
row(4,failed,disrupted).       row(5,stuck,disrupted).
row(6,missing,unknown).        row(7,budget,unknown).

cause(A,C) :- applies(A,C), row(N,C,_), not applies(A,B) : row(M,B,_), M < N.
cause(C)   :- cause(_,C), row(N,C,_), not cause(_,B) : row(M,B,_), M < N.

verdict(A,V)      :- cause(A,C), row(_,C,V).
verdict(A,stable) :- agent(A), not cause(A,_).
verdict(V)        :- cause(C), row(_,C,V).
verdict(stable)   :- not cause(_).

#show verdict/1. #show cause/1. #show verdict/2. #show cause/2.
