//! The actor that watches a run's containers, and says when the run is over.

use defeater_capture::Ending;
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::oneshot;

use super::host::{Host, Order};
use crate::Behaviour;

pub struct Supervisor<B: Behaviour>(pub Vec<Host<B>>);

/// One container has ended. An interruption or an escalation ends them all.
pub struct Report(pub Ending);

pub struct Supervision {
    actors: Vec<ActorRef<Order>>,
    running: usize,
    ending: Ending,
    report: Option<oneshot::Sender<Ending>>,
}

impl<B: Behaviour> Actor for Supervisor<B> {
    type Msg = Report;
    type State = Supervision;
    /// Where to say how the run ended, and where to send the containers' actors.
    type Arguments = (oneshot::Sender<Ending>, oneshot::Sender<Vec<ActorRef<Order>>>);

    async fn pre_start(
        &self,
        myself: ActorRef<Report>,
        (report, introduce): Self::Arguments,
    ) -> Result<Supervision, ActorProcessingErr> {
        let mut actors = Vec::new();
        for host in &self.0 {
            actors.push(Actor::spawn_linked(None, host.clone(), myself.clone(), myself.get_cell()).await?.0);
        }
        _ = introduce.send(actors.clone());
        Ok(Supervision { running: actors.len(), actors, ending: Ending::Quiet, report: Some(report) })
    }

    async fn handle(
        &self,
        myself: ActorRef<Report>,
        Report(ending): Report,
        run: &mut Supervision,
    ) -> Result<(), ActorProcessingErr> {
        run.ending = run.ending.max(ending);
        run.running = run.running.saturating_sub(1);
        if run.running == 0 || matches!(ending, Ending::Interrupted | Ending::Escalated) {
            myself.stop_children_and_wait(None, None).await;
            _ = run.report.take().map(|report| report.send(run.ending));
            myself.stop(None);
        }
        Ok(())
    }

    /// A container that breaks down fails its own agents. ractor's default would stop its siblings too.
    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Report>,
        event: SupervisionEvent,
        run: &mut Supervision,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(failed, error) = event
            && let Some(at) = run.actors.iter().position(|actor| actor.get_id() == failed.get_id())
        {
            self.0[at].lock().collapse(&format!("its container broke down: {error}"));
            myself.cast(Report(Ending::Quiet))?;
        }
        Ok(())
    }
}
