//! Calls to an API server, as data.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::Value;

/// What a [`Request`] does. No verb will be added, since a caller must carry out every one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    /// Reads the object with the request's name.
    Get,
    /// Reads the objects that match the request's selector.
    List,
    /// Creates the object in the body.
    Create,
    /// Applies the body as a JSON merge patch.
    Patch,
    /// The same, on the `status` subresource.
    PatchStatus,
    /// Deletes the object. The body holds the DeleteOptions.
    Delete,
}

/// What became of a [`Request`].
#[derive(Clone)]
#[non_exhaustive]
pub enum Answer {
    /// It succeeded, with this JSON.
    Found(Vec<u8>),
    /// Status 404 for the object. Not for a kind that discovery lacks: a server that is starting lists only some.
    NotFound,
    /// Status 409.
    Conflict,
    /// Anything else. The text goes into a condition, so it must hold no secret.
    Failed(String),
    /// `Found`, as [`Self::share`] gives it.
    Shared(SharedJson),
}

impl Answer {
    /// The same answer, for [many passes](Request::is_shared). Its clones are cheap, and are parsed once between them.
    #[must_use]
    pub fn share(self) -> Self {
        if let Self::Found(json) = self { Self::Shared(SharedJson::new(json)) } else { self }
    }
}

/// The JSON of an [`Answer::Shared`].
#[derive(Clone)]
pub struct SharedJson(Arc<(Vec<u8>, Parsed)>);

type Parsed = OnceLock<Option<Arc<Value>>>;

impl SharedJson {
    pub(super) fn new(json: Vec<u8>) -> Self {
        Self(Arc::new((json, OnceLock::new())))
    }

    /// Nothing if it is no object.
    pub(super) fn object(&self) -> Option<Arc<Value>> {
        let (json, parsed) = &*self.0;
        parsed.get_or_init(|| serde_json::from_slice(json).ok().map(|fields| Arc::new(Value::Object(fields)))).clone()
    }
}

impl fmt::Debug for SharedJson {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} bytes", self.0.0.len())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub group: &'static str,
    pub versions: &'static [&'static str],
    pub name: &'static str,
}

impl Kind {
    pub const SECRET: Self = Self::core("Secret");
    pub const CONFIG_MAP: Self = Self::core("ConfigMap");
    pub const EVENT: Self = Self::core("Event");
    pub const CLUSTER: Self = Self::cluster_api("cluster.x-k8s.io", "Cluster");
    pub const MACHINE: Self = Self::cluster_api("cluster.x-k8s.io", "Machine");
    pub const MACHINE_POOL: Self = Self::cluster_api("cluster.x-k8s.io", "MachinePool");
    pub const CONFIG: Self = Self::cluster_api("bootstrap.cluster.x-k8s.io", "KubeadmConfig");
    pub const CONTROL_PLANE: Self = Self::cluster_api("controlplane.cluster.x-k8s.io", "KubeadmControlPlane");
    pub const SETTINGS: Self = Self { group: "capiler.dev", versions: &["v1"], name: "ClusterSettings" };

    const fn core(name: &'static str) -> Self {
        Self { group: "", versions: &["v1"], name }
    }

    const fn cluster_api(group: &'static str, name: &'static str) -> Self {
        Self { group, versions: &["v1beta2", "v1beta1"], name }
    }

    pub const fn infrastructure(name: &'static str) -> Self {
        Self { group: "infrastructure.cluster.x-k8s.io", versions: &["v1beta1"], name }
    }

    /// Any provider's control plane. [`Request::kind`] promises a name that lasts, so each is kept, once.
    pub fn control_plane(name: &str) -> Option<Self> {
        static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        if !names.contains(name) && name.len() < 64 && names.len() < 256 {
            names.insert(name.to_owned().leak());
        }
        Some(Self { name: names.get(name)?, ..Self::CONTROL_PLANE })
    }

    pub fn at(self, namespace: &str, name: &str) -> Target {
        Target { kind: self, namespace: namespace.to_owned(), name: name.to_owned(), kubeconfig: None }
    }
}

/// An object, or with a selector for its name, a list.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Target {
    pub kind: Kind,
    /// Empty for a kind that has none.
    pub namespace: String,
    pub name: String,
    /// Set if it is in the workload cluster.
    pub kubeconfig: Option<Vec<u8>>,
}

/// Cuts a large object down to what the pass needs, as soon as it has been read.
pub(super) type Trim = Arc<dyn Fn(&Value) -> Value + Send + Sync>;

/// One call to an API server. Its body and kubeconfig hold secrets, which `Display` and `Debug` leave out.
#[derive(Clone)]
pub struct Request {
    pub(super) verb: Verb,
    pub(super) target: Target,
    pub(super) body: Vec<u8>,
    pub(super) is_shared: bool,
    pub(super) trim: Option<Trim>,
    /// The reason and message of an Event to record if it succeeds.
    pub(super) event: Option<(&'static str, String)>,
}

impl Request {
    /// The `fieldManager` to send with each write. By it a pass tells its own edits of a config from a user's.
    pub const FIELD_MANAGER: &str = "capiler-controller";

    pub(super) fn read(verb: Verb, target: Target) -> Self {
        Self { verb, target, body: Vec::new(), is_shared: false, trim: None, event: None }
    }

    pub(super) fn write(verb: Verb, target: Target, body: &Value) -> Self {
        Self { body: body.to_string().into_bytes(), ..Self::read(verb, target) }
    }

    pub(super) fn announced(self, reason: &'static str, message: String) -> Self {
        Self { event: Some((reason, message)), ..self }
    }

    pub(super) fn is_event(&self) -> bool {
        self.target.kind == Kind::EVENT
    }

    /// What it does.
    pub fn verb(&self) -> Verb {
        self.verb
    }

    /// The kubeconfig of the workload cluster that it goes to. Nothing means the management cluster.
    pub fn kubeconfig(&self) -> Option<&[u8]> {
        self.target.kubeconfig.as_deref()
    }

    /// The API group, which is empty for Kubernetes' core kinds.
    pub fn group(&self) -> &'static str {
        self.target.kind.group
    }

    /// The API versions to use, best first. If the server has none of them, any other will do.
    pub fn versions(&self) -> &'static [&'static str] {
        self.target.kind.versions
    }

    /// The kind, such as `Secret`.
    pub fn kind(&self) -> &'static str {
        self.target.kind.name
    }

    /// The namespace, unless the kind has none.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.target.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    /// The object's name, or the label selector of a [`Verb::List`].
    pub fn name(&self) -> &str {
        &self.target.name
    }

    /// The JSON to send. Empty for a read.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Whether this is a read that many passes make alike. One answer may serve them all, provided that it was
    /// asked for after whatever set each pass off. Any other read must reach the server.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }
}

impl fmt::Display for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.verb {
            Verb::Get => "reading",
            Verb::List => "listing",
            Verb::Create => "creating",
            Verb::Patch => "patching",
            Verb::PatchStatus => "patching the status of",
            Verb::Delete => "deleting",
        };
        match self.kubeconfig() {
            // The name has half of the token in it.
            Some(_) => write!(formatter, "{verb} the join token in the workload cluster"),
            None => write!(formatter, "{verb} {} `{}`", self.kind(), self.name()),
        }
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Found(json) => write!(formatter, "Found({} bytes)", json.len()),
            Self::Shared(json) => write!(formatter, "Shared({json:?})"),
            Self::NotFound => formatter.write_str("NotFound"),
            Self::Conflict => formatter.write_str("Conflict"),
            Self::Failed(why) => write!(formatter, "Failed({why:?})"),
        }
    }
}
