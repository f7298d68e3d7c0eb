//! What the controller tells Prometheus and the kubelet. Every label's value comes from a fixed set.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use capiler::reconcile::{Answer, Progress, Request, Verb};

use crate::queue::Queue;

/// Upper bounds, in seconds.
const BUCKETS: [f64; 8] = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, f64::INFINITY];

/// Values by their labels.
type Series = RefCell<BTreeMap<String, u64>>;

#[derive(Default)]
pub struct Metrics {
    pub is_leader: Cell<bool>,
    pub reaches_lease: Cell<bool>,
    pub is_watching: Cell<bool>,
    pub rivals: Cell<usize>,
    backlog: Cell<usize>,
    configs: Series,
    passes: Series,
    requests: Series,
    pass_buckets: RefCell<[u64; BUCKETS.len()]>,
    pass_time: Cell<Duration>,
}

impl Metrics {
    /// A replica that waits for the Lease is ready too, or a rolling update could never finish.
    pub fn is_ready(&self) -> bool {
        if self.is_leader.get() { self.is_watching.get() } else { self.reaches_lease.get() }
    }

    pub fn step_down(&self) {
        self.is_leader.set(false);
        self.is_watching.set(false);
        self.rivals.set(0);
        self.take_stock(&Queue::default());
    }

    pub fn take_stock(&self, queue: &Queue) {
        self.backlog.set(queue.backlog(Instant::now()));
        let mut counts = BTreeMap::new();
        queue.endings().for_each(|ending| *counts.entry((ending.progress.name(), ending.reason)).or_default() += 1);
        let labelled = counts
            .into_iter()
            .map(|((progress, reason), count)| (format!(r#"{{progress="{progress}",reason="{reason}"}}"#), count));
        self.configs.replace(labelled.collect());
    }

    pub fn count_pass(&self, progress: Progress, time: Duration) {
        count(&self.passes, format!(r#"{{progress="{}"}}"#, progress.name()));
        self.pass_time.set(self.pass_time.get() + time);
        for (bound, count) in BUCKETS.iter().zip(self.pass_buckets.borrow_mut().iter_mut()) {
            *count += u64::from(time.as_secs_f64() <= *bound);
        }
    }

    pub fn count_request(&self, request: &Request, answer: &Answer) {
        let cluster = if request.kubeconfig().is_some() { "workload" } else { "management" };
        let verb = match request.verb() {
            Verb::Get => "get",
            Verb::List => "list",
            Verb::Create => "create",
            Verb::Patch | Verb::PatchStatus => "patch",
            Verb::Delete => "delete",
        };
        let (kind, result) = (request.kind(), result(answer));
        count(&self.requests, format!(r#"{{cluster="{cluster}",verb="{verb}",kind="{kind}",result="{result}"}}"#));
    }

    /// In Prometheus's text format.
    pub fn to_text(&self) -> String {
        let single = |value: usize| vec![format!(" {value}")];
        let all = |series: &Series| series.borrow().iter().map(|(labels, value)| format!("{labels} {value}")).collect();
        let buckets = *self.pass_buckets.borrow();
        let bound = |bound: f64| if bound.is_finite() { bound.to_string() } else { "+Inf".to_owned() };
        let mut histogram: Vec<_> = BUCKETS
            .into_iter()
            .zip(buckets)
            .map(|(le, count)| format!(r#"_bucket{{le="{}"}} {count}"#, bound(le)))
            .collect();
        histogram.push(format!("_sum {}", self.pass_time.get().as_secs_f64()));
        histogram.push(format!("_count {}", buckets[BUCKETS.len() - 1]));
        let families = [
            ("leader", "gauge", "Whether this replica does the work.", single(self.is_leader.get().into())),
            (
                "rival_controllers",
                "gauge",
                "Other bootstrap controllers whose scope overlaps.",
                single(self.rivals.get()),
            ),
            ("queue_depth", "gauge", "Configs that are due for a pass.", single(self.backlog.get())),
            ("configs", "gauge", "Configs by how their last pass ended.", all(&self.configs)),
            ("passes_total", "counter", "Passes by how they ended.", all(&self.passes)),
            ("pass_duration_seconds", "histogram", "How long passes took.", histogram),
            ("requests_total", "counter", "Requests that passes sent to API servers.", all(&self.requests)),
        ];
        let mut text = String::new();
        for (name, kind, help, samples) in families {
            text += &format!("# HELP capiler_{name} {help}\n# TYPE capiler_{name} {kind}\n");
            text.extend(samples.iter().map(|sample| format!("capiler_{name}{sample}\n")));
        }
        text
    }
}

pub fn result(answer: &Answer) -> &'static str {
    match answer {
        Answer::Found(_) => "ok",
        Answer::NotFound => "not-found",
        Answer::Conflict => "conflict",
        _ => "failed",
    }
}

fn count(series: &Series, labels: String) {
    *series.borrow_mut().entry(labels).or_default() += 1;
}
