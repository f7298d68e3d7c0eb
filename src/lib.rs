//! Compiles cluster, pool and machine manifests into what each Kubernetes node boots from: a
//! kubeadm configuration inside cloud-init or Ignition userdata.
//!
//! The library reads no file, clock, environment variable or random source. The same input gives
//! the same bytes, in any order of documents.
//!
//! ```
//! # fn main() -> Result<(), capiler::Report> {
//! # let (manifests, stored_secrets) = (include_str!("../examples/quickstart.yaml"), "");
//! # let (now, random_seed) = (std::time::SystemTime::now(), [7; 32]);
//! let mut sources = capiler::Sources::new();
//! sources.add("cluster.yaml", manifests).add("secrets.yaml", stored_secrets);
//! let mut model = capiler::compile(sources, &capiler::Options::new().bootable(now))?;
//! let added = model.create_secrets(now, random_seed)?; // Append `added.to_yaml()` to the stored secrets.
//! for machine in model.machines() {
//!     println!("{}: {} bytes", machine.name(), machine.render()?.user_data().len());
//! }
//!
//! // One machine, in the slot and the role that the caller chooses.
//! let slot = model.slot("quickstart", "cp-1.example.org").expect("a slot of the pool");
//! let successor = slot.with_role(capiler::Role::ControlPlane).expect("a control-plane slot");
//! assert!(successor.render()?.kubeadm_config().contains("kind: JoinConfiguration"));
//! # assert!(!added.is_empty());
//! # Ok(())
//! # }
//! ```

// In the order of the data's flow. A module imports only from those above it.
mod memo;

mod mask;

mod diagnostic;

mod yaml;

mod release;

mod go_template;

mod manifest;

mod expand;

pub mod slots;

mod model;

mod resolve;

mod provider;

mod secrets;

mod kubeadm;

mod host;

mod emit;

mod check;

mod compile;

mod plan;

mod inspect;

mod explain;

pub mod reconcile;

pub use diagnostic::{Code, Color, Diagnostic, Report, Severity, Sources};
pub use emit::Medium;
pub use explain::Explanation;
pub use inspect::inspect;
pub use manifest::Schema;
pub use model::{Binding, Format, Role};
pub use plan::{
    Action, Class, Comparison, Fate, Operation, OperationKind, Plan, PlanOptions, PlannedDisk, PlannedMachine, Step,
    StepKind, Upgrade, compare, plan, upgrade,
};

pub use compile::{
    Contents, Expansion, Images, Machine, Model, NewSecrets, NewToken, Options, Rendered, Rotation, State, compile,
    expand,
};
pub use release::ClusterApi;
pub use secrets::Stage;
pub use yaml::Variables;
