//! A warehouse. A dispatcher finds robots in the directory and puts each order out to tender, and the
//! nearest robot with enough charge fetches it.
//!
//! It has a planted fault: a robot bids when it has the charge to reach a shelf, but not to come back.
//! Ordinary runs never show that, because the dispatcher's orders are all close by.
//!
//! ```sh
//! cargo run --release --example warehouse -- run --follow    # watch it work
//! cargo run --release --example warehouse -- test            # find the fault
//! cargo test --release --example warehouse                   # the same, as a #[test]
//! ```

use std::process::ExitCode;
use std::time::Duration;

use defeater::{
    Agent, Behaviour, Content, Domain, Fields, Fsm, Initiator, Protocol, Responder, Scenario, Task, Transition, Type,
    rust,
};
use serde::{Deserialize, Serialize};

const FULL_CHARGE: i64 = 100;
const FARTHEST_SHELF: i64 = 40;

#[derive(Serialize, Deserialize)]
struct Order {
    shelf: i64,
    items: Vec<String>,
}

impl Content for Order {
    fn examples() -> Vec<Self> {
        vec![nth_order(0)]
    }

    fn types() -> Vec<(&'static str, Type)> {
        vec![("shelf", Type::whole(1, FARTHEST_SHELF))]
    }
}

fn nth_order(number: i64) -> Order {
    Order { shelf: 1 + number * 7 % 10, items: vec!["bolts".into(), "washers".into()] }
}

/// Whether a robot with this charge may bid for this shelf.
type CanFetch = fn(i64, i64) -> bool;

/// The planted fault: each shelf passed costs a unit of charge on the way back, too.
fn can_reach(charge: i64, shelf: i64) -> bool {
    charge >= shelf
}

/// Stands in for the motors. Under test it does not run; the test agent makes it succeed, fail and hang.
async fn drive_to(shelf: u64) {
    tokio::time::sleep(Duration::from_millis(shelf)).await;
}

fn robots(can_fetch: CanFetch) -> Agent {
    let fetching = Responder::new("fetch")
        .serves(1)
        .when(rust(["charge", "msg.shelf"], can_fetch))
        .bid([("distance", "abs(msg.shelf - 4 * index(self))")])
        .work(Task::new(["msg.shelf"], drive_to).timeout("2s"))
        .set("charge", "charge - 2 * msg.shelf")
        .result([("picked", rust(["msg"], |order: Order| order.items.len()))]);
    Agent::new("robot")
        .copies(3)
        .var_in("charge", Type::whole(0, FULL_CHARGE), FULL_CHARGE)
        .also("joining", Behaviour::one_shot(Transition::new("join").act("register picker")))
        .also("fetching", fetching)
}

fn dispatcher() -> Agent {
    let tender =
        Initiator::new("fetch", "pickers").ask(rust(["tendered"], nth_order)).act("picked = picked + msg.picked");
    let day = Fsm::new("opening")
        .finals(["closed"])
        .inside("tendering", tender)
        .transition(Transition::new("look").from("opening").to("looking").after("10ms").act("search picker"))
        .transition(
            Transition::new("staff").from("looking").to("ready").on("picker.found").set("pickers", "msg.providers"),
        )
        .transition(Transition::new("unstaffed").from("looking").to("closed").after("1s"))
        .transition(Transition::new("tender").from("ready").to("tendering").when("tendered < ORDERS"))
        .transition(
            Transition::new("close").from("ready").to("closed").when("tendered >= ORDERS").act("log 'picked', picked"),
        )
        .transition(Transition::new("next").from("tendering").to("ready").set("tendered", "tendered + 1"));
    Agent::new("dispatcher")
        .var("tendered", 0)
        .var("picked", 0)
        .empty_var("pickers", Domain::set("robot"))
        .behaviour(day)
}

fn warehouse(can_fetch: CanFetch) -> Scenario {
    let fetch = Protocol::contract_net("fetch")
        .ask(Fields::of::<Order>())
        .bid([("distance", Type::whole(0, FARTHEST_SHELF))])
        .result([("picked", Type::whole(0, 100))])
        .deadline("1s");
    Scenario::new("warehouse")
        .param("ORDERS", 5)
        .service("picker", ())
        .protocol(fetch)
        .agent(dispatcher())
        .agent(robots(can_fetch))
}

fn main() -> ExitCode {
    defeater::main(warehouse(can_reach))
}

#[cfg(test)]
mod tests {
    use defeater::{Cause, Runner, Verdict};

    use super::*;

    #[tokio::test]
    async fn an_ordinary_day_goes_well_live_and_simulated() {
        let program = warehouse(can_reach).build().unwrap();
        for report in [Runner::new(&program).live().await.unwrap(), Runner::new(&program).simulate().unwrap()] {
            assert_eq!((report.verdict(), report.belief("dispatcher", "picked")), (Verdict::Stable, Some(&10.into())));
        }
    }

    #[test]
    fn a_robot_can_be_sent_further_than_it_can_return() {
        let report = defeater::test(warehouse(can_reach));
        let failure = report.findings().find(|finding| finding.cause == Cause::Failed).expect("the fault is found");
        assert!(report.replay(failure.run).contains("charge"), "{report}");
    }

    #[test]
    fn counting_the_way_back_mends_it() {
        defeater::test(warehouse(|charge, shelf| charge >= 2 * shelf)).assert_passes();
    }
}
