//! The async tasks of one container's agents.

use defeater_capture::{AgentId, Conversation, Message, Type, Value};

use rustc_hash::FxHashMap;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use crate::container::{Container, TaskOrder};
use crate::{Behaviour, Launch};

pub struct AbortOnDrop<T = ()>(JoinHandle<T>);

impl<T: Send + 'static> AbortOnDrop<T> {
    pub fn spawn(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }
}

impl<T> Drop for AbortOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[derive(Default)]
pub struct Tasks(FxHashMap<Conversation, AbortOnDrop>);

impl Tasks {
    /// Begins and drops the tasks that the agents have asked for. Each that ends hands its result to `give_back`.
    pub fn carry_out<B: Behaviour>(
        &mut self,
        container: &mut Container<B>,
        runtime: &Handle,
        give_back: &(impl Fn(Message) + Clone + Send + 'static),
    ) {
        for order in container.task_orders.as_mut().map(std::mem::take).unwrap_or_default() {
            match order {
                TaskOrder::Cancel(conversation) => _ = self.0.remove(&conversation),
                TaskOrder::Launch(agent, launch) => {
                    let (conversation, give_back, ty) =
                        (launch.conversation, give_back.clone(), container.result_type(&launch));
                    let report = async move {
                        let result = run(agent, *launch, ty).await;
                        give_back(result);
                    };
                    self.0.insert(conversation, AbortOnDrop(runtime.spawn(report)));
                }
            }
        }
    }

    /// Forgets the task that gave this result, and says whether it was still wanted.
    pub fn has_returned(&mut self, result: &Message) -> bool {
        result.conversation.is_some_and(|conversation| self.0.remove(&conversation).is_some())
    }
}

/// Runs a task apart, so that a panic in it is only its own failure, and puts what came of it in a message.
async fn run(
    agent: AgentId,
    Launch { task, arguments, conversation, returned, raised }: Launch,
    ty: Option<Type>,
) -> Message {
    let mut apart = AbortOnDrop::spawn(async move { task(&arguments).await });
    let result = (&mut apart.0).await.unwrap_or_else(|panic| Err(panic.to_string()));
    let admitted = |value: Value| {
        ty.as_ref().map(|ty| ty.admit(value).map_err(|value| format!("it gave {value}, which is not {ty}"))).transpose()
    };
    let message = match result.and_then(admitted) {
        Ok(value) => Message::new(returned, agent, agent, value),
        Err(reason) => Message::new(raised, agent, agent, [reason.into()]),
    };
    Message { conversation: Some(conversation), ..message }
}
