//! Ping-pong with one bare ractor actor for each agent, which records nothing.

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::mpsc;

use crate::measure;

struct Player {
    last: i64,
    done: mpsc::UnboundedSender<()>,
}

/// A count, and whom to pass it back to.
struct Ball(i64, ActorRef<Ball>);

impl Actor for Player {
    type Msg = Ball;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Ball>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(
        &self,
        me: ActorRef<Ball>,
        Ball(count, other): Ball,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        if count < self.last {
            return other.cast(Ball(count + 1, me)).map_err(|_| "the other player has gone".into());
        }
        [me, other].iter().for_each(|player| player.stop(None));
        Ok(self.done.send(())?)
    }
}

/// Messages a second, on every core.
pub fn rate(pairs: i64, rounds: i64) -> f64 {
    let play = async || {
        let (done, mut endings) = mpsc::unbounded_channel();
        for _ in 0..pairs {
            let player = async || {
                Actor::spawn(None, Player { last: 2 * rounds, done: done.clone() }, ()).await.expect("it starts").0
            };
            assert!(player().await.cast(Ball(1, player().await)).is_ok());
        }
        for _ in 0..pairs {
            endings.recv().await;
        }
    };
    let runtime = measure::runtime();
    (2 * pairs * rounds) as f64 / measure::median(5, || runtime.block_on(play())).0.as_secs_f64()
}
