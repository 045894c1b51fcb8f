//! Each workload twice: as a file with expressions, and built in Rust with closures.

use defeater::{Agent, Behaviour, Fsm, Initiator, Protocol, Responder, Scenario, Transition, Type, rust};

pub struct Workload {
    /// How many messages, rounds, transitions or agents it comes to.
    pub count: i64,
    pub file: String,
    pub built: Scenario,
}

const NUMBER: &str = "{ n = { min = 0, max = 1_000_000_000 } }";

fn number() -> [(&'static str, Type); 1] {
    [("n", Type::whole(0, 1_000_000_000))]
}

/// Takes a ball, unless it has been passed `last` times, and gives what fills it for the next pass.
fn catch(last: i64) -> (Transition, [(&'static str, defeater::Formula); 1]) {
    (
        Transition::new("pass").on("ball").when(rust(["msg.n"], move |n: i64| n < last)),
        [("n", rust(["msg.n"], |n: i64| n + 1))],
    )
}

pub fn pairs(pairs: i64, rounds: i64) -> Workload {
    let (last, serve) = (2 * rounds, "send ball(n = 1) to right[index(self)]");
    let player = format!(
        r#"copies = {pairs}, cyclic = {{ on = "ball", when = "msg.n < {last}", do = ["reply ball(n = msg.n + 1)"] }}"#
    );
    let file = format!(
        r#"messages.ball = {NUMBER}
agents.left = {{ {player}, behaviours.serve.one_shot.do = ["{serve}"] }}
agents.right = {{ {player} }}"#
    );
    let player = |name| {
        let (pass, ball) = catch(last);
        Agent::new(name).copies(pairs).behaviour(Behaviour::cyclic(pass.reply("ball", ball)))
    };
    let left = player("left").also("serve", Behaviour::one_shot(Transition::new("serve").act(serve)));
    Workload {
        count: pairs * last,
        file,
        built: Scenario::new("pairs").message("ball", number()).agent(left).agent(player("right")),
    }
}

pub fn ring(agents: i64, laps: i64) -> Workload {
    let (last, next) = (agents * laps, format!("node[(index(self) + 1) % {agents}]"));
    let file = format!(
        r#"messages.ball = {NUMBER}
run.script = [{{ at = "0s", to = "node[0]", send = "ball(n = 1)" }}]
agents.node = {{ copies = {agents}, cyclic = {{ on = "ball", when = "msg.n < {last}", do = ["send ball(n = msg.n + 1) to {next}"] }} }}"#
    );
    let (pass, ball) = catch(last);
    let node = Agent::new("node").copies(agents).behaviour(Behaviour::cyclic(pass.send("ball", next, ball)));
    let built = Scenario::new("ring").message("ball", number()).agent(node).send_at("0s", "node[0]", "ball(n = 1)");
    Workload { count: last, file, built }
}

pub fn tender(bidders: i64, rounds: i64) -> Workload {
    let file = format!(
        r#"protocols.job = {{ type = "contract_net", bid = {NUMBER} }}
agents.bidder = {{ copies = {bidders}, respond = {{ protocol = "job", bid.n = "index(self)" }} }}
agents.manager.vars.done = 1
[agents.manager.fsm]
initial = "hiring"
final = ["end"]
inside.hiring.initiate = {{ protocol = "job", to = "bidder" }}
transitions = [
  {{ from = "hiring", to = "hiring", upon = "informed", when = "done < {rounds}", do = ["done = done + 1"] }},
  {{ from = "hiring", to = "end", upon = "informed", priority = -1 }},
]"#
    );
    let ends = |name| Transition::new(name).from("hiring").to(name).upon("informed");
    let again = ends("hiring").when(rust(["done"], move |done: i64| done < rounds));
    let manager = Fsm::new("hiring")
        .finals(["end"])
        .inside("hiring", Initiator::new("job", "bidder"))
        .transition(again.set("done", rust(["done"], |done: i64| done + 1)))
        .transition(ends("end").priority(-1));
    let bidder = Responder::new("job").bid([("n", rust(["index(self)"], |place: i64| place))]);
    let built = Scenario::new("tender")
        .protocol(Protocol::contract_net("job").bid(number()))
        .agent(Agent::new("bidder").copies(bidders).behaviour(bidder))
        .agent(Agent::new("manager").var("done", 1).behaviour(manager));
    Workload { count: rounds, file, built }
}

/// Round four states, with a guard and an action at each step.
pub fn cycle(transitions: i64) -> Workload {
    let mut file =
        String::from("agents.a.vars.n = 0\n[agents.a.fsm]\ninitial = \"s0\"\nfinal = [\"end\"]\ntransitions = [\n");
    let mut fsm = Fsm::new("s0").finals(["end"]);
    for at in 0..4 {
        let (from, to) = (format!("s{at}"), format!("s{}", (at + 1) % 4));
        file += &format!(r#"{{ from = "{from}", to = "{to}", when = "n < {transitions}", do = ["n = n + 1"] }},"#);
        file += &format!(r#"{{ from = "{from}", to = "end", priority = -1 }},"#);
        let step = Transition::new(&to).from(&from).to(&to).when(rust(["n"], move |n: i64| n < transitions));
        fsm = fsm
            .transition(step.set("n", rust(["n"], |n: i64| n + 1)))
            .transition(Transition::new(&format!("stop{at}")).from(&from).to("end").priority(-1));
    }
    Workload {
        count: transitions,
        file: file + "]",
        built: Scenario::new("cycle").agent(Agent::new("a").var("n", 0).behaviour(fsm)),
    }
}

pub fn idle(agents: i64) -> Workload {
    let file = format!("messages.wake = {{}}\nagents.sleeper = {{ copies = {agents}, cyclic.on = \"wake\" }}");
    let sleeper = Agent::new("sleeper").copies(agents).behaviour(Behaviour::cyclic(Transition::new("wake").on("wake")));
    Workload { count: agents, file, built: Scenario::new("idle").message("wake", ()).agent(sleeper) }
}
