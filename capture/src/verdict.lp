% Defeater's verdicts, as rules over the output of `defeater facts`.
% They give verdict/1 and cause/1 for the run, and verdict/2 and cause/2 for each agent.

#defined told/4.       #defined forgot/3.    #defined defeated/2.  #defined involves/2.
#defined conflict/3.   #defined failed/3.    #defined recovered/2. #defined undecided/3.
#defined withheld/2.   #defined decided/2.   #defined stalled/2.   #defined finished/2.
#defined activation/3. #defined over/3.      #defined within/2.    #defined actor/2.
#defined fact/2.       #defined idle/1.      #defined final/1.     #defined dormant/1.
#defined violated/3.   #defined meddled/7.   #defined listens/2.   #defined isolated/1.
#defined placed/2.     #defined gap/2.

% Within one step an agent is told things before its actions run, so forgetting then comes later.
last_forgot(A,F,S) :- fact(A,F), S = #max { T : forgot(A,F,T) }.
remembered(A,F,V)  :- told(A,F,V,S), last_forgot(A,F,T), S > T.
last_recovered(A,S) :- agent(A), S = #max { T : recovered(A,T) }.

applies(A,contradiction) :- fact(A,F), #count { V : remembered(A,F,V) } > 1.
applies(A,defeated)      :- defeated(D,S), D = default(A,_), S > T : involves(D,F), last_forgot(A,F,T).
applies(A,conflict)      :- conflict(default(A,_),_,_).
applies(A,violated)      :- violated(_,A,_).
applies(A,failed)        :- failed(state(A,_),_,S), last_recovered(A,T), S >= T.

% Where the agent is. It may rest unless some innermost active state must go on.
active(A,K)  :- activation(K,state(A,_),_), not over(K,_,_).
must_go_on(K) :- activation(K,P,_), active(_,K), not idle(P), not final(P).
busy(A)      :- active(A,K), must_go_on(K), not active(A,C) : within(C,K).

% Starting again takes back all that went before.
last_start(A,S) :- agent(A), S = #max { T : decided(decision(A,_,start),T) }.
done(A)   :- finished(A,S), last_start(A,T), S >= T.
done(A)   :- dormant(A), last_start(A,#inf).
done(A)   :- agent(A), isolated(B), A != B.
last_entry(A,S) :- agent(A), S = #max { T : activation(_,state(A,_),T) }.
halted(A) :- stalled(A,S), last_entry(A,T), S >= T.
halted(A) :- agent(A), ended(quiet).

% A doubt lasts until its decision is made again, or its state is left.
doubted(X,K,S) :- undecided(X,_,S), actor(S,K), must_go_on(K).
doubted(X,K,S) :- withheld(X,S), actor(S,K), must_go_on(K).
last_made(X,K,S) :- doubted(X,K,_), S = #max { T : decided(X,T), actor(T,K) }.
in_doubt(A) :- doubted(X,K,S), last_made(X,K,T), S >= T, active(A,K).
in_doubt(A) :- meddled(_,drop,_,_,A,Kind,_), listens(P,Kind), activation(K,P,_), active(A,K), must_go_on(K).

% Some of its events were lost with its node, or had yet to be sent when the trace was cut off.
unheard(A) :- gap(A,_).
unheard(A) :- placed(A,_), ended(cut_off).

applies(A,stuck)   :- busy(A), halted(A), not in_doubt(A), not unheard(A).
applies(A,missing) :- unheard(A).
applies(A,missing) :- busy(A), halted(A), in_doubt(A).
applies(A,budget)  :- busy(A), not halted(A).
applies(A,budget)  :- active(A,_), not halted(A), ended(step_limit;livelock).
% It has yet to start, or its trace is cut off between leaving one state and entering the next.
applies(A,budget)  :- agent(A), not active(A,_), not done(A).

% The first row that applies gives the verdict.
row(1,contradiction,abnormal). row(2,defeated,abnormal). row(3,conflict,abnormal).
row(4,failed,disrupted).       row(5,stuck,disrupted).   row(6,violated,disrupted).
row(7,missing,unknown).        row(8,budget,unknown).

cause(A,C) :- applies(A,C), row(N,C,_), not applies(A,B) : row(M,B,_), M < N.
cause(C)   :- cause(_,C), row(N,C,_), not cause(_,B) : row(M,B,_), M < N.

verdict(A,V)      :- cause(A,C), row(_,C,V).
verdict(A,stable) :- agent(A), not cause(A,_), A = B : isolated(B).
verdict(V)        :- cause(C), row(_,C,V).
verdict(stable)   :- not cause(_).

#show verdict/1. #show cause/1. #show verdict/2. #show cause/2.
