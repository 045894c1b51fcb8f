//! Each protocol, and each way that it can end.

use serde_json::json;

use crate::support::{findings, live_as_simulated, logs, test};

/// `a` opens the protocol `p` with the family `b`, and logs how that ends.
fn dialogue(protocol: &str, initiate: &str, endings: &[&str], b: &str) -> String {
    let ending =
        |name: &&str| format!(r#"{{ from = "talking", to = "done", upon = "{name}", do = ["log '{name}'"] }},"#);
    format!(
        r#"protocols.p = {{ deadline = "1s", patience = "10s", {protocol} }}
[agents.a]
vars.seen = 0
[agents.a.fsm]
initial = "talking"
final = ["done"]
transitions = [{}]
inside.talking.initiate = {{ protocol = "p", {initiate} }}
[agents.b]
{b}"#,
        endings.iter().map(ending).collect::<String>()
    )
}

const NUMBER: &str = "{ n = { min = 0, max = 99 } }";
const DEAF: &str = r#"waker.after = "1h""#;
const DEAD: &str = "dormant = true\none_shot = {}";

#[test]
fn a_request_or_a_query_ends_in_each_way() {
    for family in ["request", "query"] {
        let asking = |b: &str| {
            let initiate = r#"to = "b", ask.n = 4, do = ["log msg.n"]"#;
            let protocol = format!(r#"type = "{family}", ask = {NUMBER}, result = {NUMBER}"#);
            dialogue(&protocol, initiate, &["informed", "refused", "failure", "timed_out"], b)
        };
        let responding = |keys| asking(&format!(r#"respond = {{ protocol = "p", result.n = "msg.n / 2", {keys} }}"#));
        assert_eq!(logs(&responding(r#"when = "msg.n == 4""#)), ["0s a: 2", "0s a: informed"]);
        assert_eq!(logs(&responding(r#"work.waker.after = "3s""#)), ["3s a: 2", "3s a: informed"]);
        assert_eq!(logs(&responding(r#"when = "msg.n != 4""#)), ["0s a: refused"]);
        assert_eq!(logs(&responding(r#"work.one_shot.do = ["fail 'jammed'"]"#)), ["0s a: failure"]);
        assert_eq!(logs(&responding(r#"do = ["fail 'broken'"]"#)), ["0s a: failure"]);
        assert_eq!(logs(&responding(r#"work.waker.after = "1h""#)), ["10s a: failure"]);
        assert_eq!(test(&responding(r#"work.waker.after = "1h""#))["complete"], true);
        assert_eq!(logs(&asking(DEAD)), ["0s a: failure"]);
        assert_eq!(logs(&asking(DEAF)), ["1s a: timed_out"]);

        let report = test(&responding(r#"when = "msg.n > 1", work.waker.after = "3s""#));
        assert_eq!((findings(&report), &report["unreached"]), (vec![], &json!([])));
    }
}

#[test]
fn a_fault_in_a_responders_own_actions_is_a_finding() {
    let b = r#"respond = { protocol = "p", work.waker.after = "1s", result.n = "msg.n + 1" }"#;
    let protocol = format!(r#"type = "request", ask = {NUMBER}, result = {NUMBER}"#);
    let report = test(&dialogue(&protocol, r#"to = "b", ask.n = 4"#, &["done"], b));
    assert_eq!(findings(&report), ["b/reporting/failed/none", "b/reporting/failed/false"]);
}

#[test]
fn an_ending_that_nothing_handles_is_named() {
    let report = test(&dialogue(r#"type = "propose""#, r#"to = "b""#, &["accepted", "rejected", "failure"], DEAF));
    assert!(report["findings"][0]["repair"].as_str().unwrap().contains(r#"upon = "timed_out""#), "{report}");
}

#[test]
fn a_proposal_is_accepted_or_rejected() {
    let offering = |n| {
        let b = r#"respond = { protocol = "p", when = "msg.n > 5", do = ["log 'took', msg.n"] }"#;
        let protocol = format!(r#"type = "propose", ask = {NUMBER}"#);
        logs(&dialogue(&protocol, &format!(r#"to = "b", ask.n = {n}"#), &["accepted", "rejected"], b))
    };
    assert_eq!(offering(6), ["0s b: took 6", "0s a: accepted"]);
    assert_eq!(offering(5), ["0s a: rejected"]);
}

#[test]
fn a_subscriber_hears_each_change_until_it_cancels() {
    let b = r#"vars.ticks = 0
respond = { protocol = "p", result.n = "ticks / 2" }
behaviours.clock.ticker = { every = "1s", when = "ticks < 20", do = ["ticks = ticks + 1"] }
[run]
until = "30s""#;
    let initiate = r#"to = "b", until = "seen == 3", do = ["log msg.n", "seen = seen + 1"]"#;
    let scenario = dialogue(&format!(r#"type = "subscribe", result = {NUMBER}"#), initiate, &["cancelled"], b);
    assert_eq!(logs(&scenario), ["0s a: 0", "2s a: 1", "4s a: 2", "4s a: cancelled"]);
    assert_eq!(crate::support::simulate(&scenario)["undelivered"], 0);
}

#[test]
fn a_subscriber_is_told_when_its_publisher_goes() {
    let b = r#"respond.protocol = "p"
behaviours.life.waker = { after = "5s", do = ["stop self"] }"#;
    assert_eq!(logs(&dialogue(r#"type = "subscribe""#, r#"to = "b""#, &["failure"], b)), ["5s a: failure"]);
}

fn tender(initiate: &str, b: &str) -> String {
    let protocol = format!(r#"type = "contract_net", ask = {NUMBER}, bid = {NUMBER}"#);
    let initiate = format!(r#"to = "b", ask.n = "net.round", do = ["log net.winner, net.best"], {initiate}"#);
    dialogue(&protocol, &initiate, &["informed", "no_bids", "failure", "timed_out"], &format!("copies = 3\n{b}"))
}

#[test]
fn a_contract_goes_to_the_best_acceptable_bid() {
    let b = r#"respond = { protocol = "p", bid.n = "11 + index(self) - min(msg.n, 9)" }"#;
    assert_eq!(logs(&tender(r#"lowest = "n""#, b))[0], "0s a: b[0] 10");
    assert_eq!(logs(&tender(r#"highest = "n", when = "msg.n < 12""#, b))[0], "0s a: b[1] 11");
    assert_eq!(logs(&tender(r#"rounds = 5, again = "net.best > 8""#, b))[0], "0s a: b[0] 8");
    assert_eq!(logs(&tender(r#"when = "msg.n < 5""#, b)), ["0s a: no_bids"]);
    assert_eq!(logs(&tender(r#"lowest = "n""#, DEAF)), ["1s a: no_bids"]);
    assert_eq!(live_as_simulated(&tender("rounds = 3", b))["agents"]["a"]["beliefs"]["talking.net.best"], 8);
}

/// Hand-written bidders, of which `b[0]` makes the best bid of all, too late.
const SLOW: &str = r#"[agents.b.fsm]
initial = "ready"
serves = 9
final = ["over"]
transitions = [
  { from = ["ready", "bidding"], to = "bidding", on = "p.cfp", when = "index(self) == 1", do = ["reply p.propose(n = 50)"] },
  { from = ["ready", "bidding"], to = "slow", on = "p.cfp", when = "index(self) != 1" },
  { from = "slow", to = "bidding", after = "800ms", when = "index(self) == 2", do = ["reply p.propose(n = 60)"] },
  { from = "slow", to = "bidding", after = "1200ms", do = ["reply p.propose(n = 1)"] },
  { from = "bidding", to = "over", on = "p.accept", do = ["reply p.inform"] },
  { from = "bidding", to = "over", on = "p.reject", do = ["log 'rejected'"] },
]"#;

#[test]
fn a_second_round_ignores_late_bids_from_the_first() {
    let lines = logs(&tender("rounds = 2", SLOW));
    assert_eq!(lines[0], "1.2s b[0]: rejected");
    assert!(lines.contains(&"1.8s a: b[1] 50".into()), "{lines:?}");
}

#[test]
fn a_second_tender_ignores_late_bids_from_the_first() {
    let again = r#"transitions = [{ from = "talking", to = "talking", upon = "informed", when = "seen == 0", priority = 1, do = ["seen = 1"] }, "#;
    let lines = logs(&tender(r#"lowest = "n""#, SLOW).replacen("transitions = [", again, 1));
    let awards: Vec<_> = lines.iter().filter(|line| line.contains("a: b[")).collect();
    assert_eq!(awards, ["1s a: b[1] 50", "2s a: b[1] 50"]);
}

#[test]
fn a_responder_serves_many_conversations_at_once_up_to_its_limit() {
    let scenario = |serves| {
        format!(
            r#"protocols.p = {{ type = "request", ask = {NUMBER}, result = {NUMBER} }}
agents.desk.respond = {{ protocol = "p", serves = {serves}, work.waker.after = "1s", result.n = "msg.n" }}
[agents.a]
copies = 3
initiate = {{ protocol = "p", to = "desk", ask.n = "index(self)", do = ["log msg.n == index(self)"] }}"#
        )
    };
    let times = |serves| {
        logs(&scenario(serves)).iter().map(|line| format!("{} {}", &line[..2], &line[9..])).collect::<Vec<_>>()
    };
    assert_eq!(times(3), ["1s true"; 3]);
    assert_eq!(times(2), ["1s true", "1s true", "2s true"]);
}
