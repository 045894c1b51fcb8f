% Spots a man in the middle by comparing what was sent with what arrived.
% It uses only what the two ends saw, and never the record of what the intruder did.
#defined sent/5. #defined delivered/5. #defined ignored/5. #defined undelivered/2.
#defined sent_field/3. #defined received_field/3.

arrived(Id,From,To,Kind,Step) :- delivered(Id,From,To,Kind,Step).
arrived(Id,From,To,Kind,Step) :- ignored(Id,From,To,Kind,Step).

tampered(From,To,Kind,Field,Sent,Arrived) :-
    arrived(Id,From,To,Kind,_), sent_field(Id,Field,Sent), received_field(Id,Field,Arrived), Sent != Arrived.
forged(From,To,Kind,Step)   :- arrived(Id,From,To,Kind,Step), not sent(Id,_,_,_,_).
repeated(From,To,Kind,Step) :- arrived(Id,From,To,Kind,Step), arrived(Id,_,To,_,Earlier), Earlier < Step.
lost(From,To,Kind,Step)     :- sent(Id,From,To,Kind,Step), not arrived(Id,_,To,_,_), not undelivered(Id,_).

#show tampered/6. #show forged/4. #show repeated/4. #show lost/4.
