//! Connections to workload clusters, by kubeconfig, so that a renewed one takes effect at once.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use capiler::reconcile::{Answer, Request};

use crate::connect;
use crate::server::Server;

const PATIENCE: Duration = Duration::from_secs(5);
const IDLE_LIMIT: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Workloads(RefCell<HashMap<Vec<u8>, Rc<Workload>>>);

struct Workload {
    server: Server,
    used: Cell<Instant>,
    /// A slow failure is repeated for a while without asking, or one dead cluster would hold up all the others.
    failure: RefCell<Option<(Instant, Answer)>>,
}

impl Workloads {
    pub async fn send(&self, kubeconfig: &[u8], request: &Request) -> Answer {
        let workload = match self.connect(kubeconfig).await {
            Ok(workload) => workload,
            Err(why) => return Answer::Failed(why),
        };
        let start = Instant::now();
        workload.used.set(start);
        if let Some((_, answer)) = workload.failure.borrow().as_ref().filter(|(until, _)| start < *until) {
            return answer.clone();
        }
        let answer = workload.server.send(request).await;
        if matches!(answer, Answer::Failed(_)) {
            workload.failure.replace(Some((Instant::now() + 4 * start.elapsed(), answer.clone())));
        }
        answer
    }

    async fn connect(&self, kubeconfig: &[u8]) -> Result<Rc<Workload>, String> {
        if let Some(known) = self.0.borrow().get(kubeconfig) {
            return Ok(Rc::clone(known));
        }
        let server = Server::new(connect::workload(kubeconfig).await?, PATIENCE);
        let workload = Rc::new(Workload { server, used: Cell::new(Instant::now()), failure: RefCell::default() });
        self.0.borrow_mut().insert(kubeconfig.to_vec(), Rc::clone(&workload));
        Ok(workload)
    }

    pub fn drop_idle(&self) {
        self.0.borrow_mut().retain(|_, workload| workload.used.get().elapsed() < IDLE_LIMIT);
    }
}
