//! Gathers the objects that one config's data is made from, cut down to the fields that the compiler reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use serde_json::{Value, json};

use super::objects::{Case, annotation, encoded, group, items, name, pick, text, without};
use super::outcome::{Flow, Problem, Topic};
use super::request::{Kind, Trim};
use super::{encryption, messages};
use crate::compile::{Options, Single};
use crate::diagnostic::Sources;
use crate::manifest::ALLOW_ANNOTATION;
use crate::manifest::capi::CLUSTER_NAME_LABEL;
use crate::model::{Binding, ENCRYPTION_KEY, Role, encryption_secret_name};
use crate::provider::PROVIDERS;
use crate::resolve::Subject;
use crate::resolve::provider::Provider;
use crate::secrets::{JOIN_TOKEN_KEY, STAGE_KEY, Shared, sha256};

pub(super) enum Slot {
    /// The mode is deferred, or the machine has no pool.
    Unwanted,
    Unclaimed,
    Claimed(String),
}

/// A Secret of the cluster's key material that does not exist.
pub(super) struct AbsentKey {
    pub name: String,
    /// One that a control-plane provider makes.
    pub is_authority: bool,
    /// One that nobody but the user can make.
    pub is_supplied: bool,
}

pub(super) struct Inputs {
    /// JSON by kind and name, which is what diagnostics give as the file.
    pub documents: BTreeMap<String, String>,
    pub slot: Slot,
    pub absent_keys: Vec<AbsentKey>,
    /// Whether a control-plane provider will make this machine's successors.
    pub is_rolled: bool,
    role: Role,
    /// Deferred unless a pool is among the documents.
    binding: Binding,
    control_plane_version: Option<String>,
    token: Option<String>,
}

impl Inputs {
    pub fn binding(case: Case<'_>) -> Binding {
        let provider = provider(case).filter(|_| !case.is_pool());
        provider.map_or(Binding::Deferred, |provider| case.given.policy.binding_of(provider.machine_kind))
    }

    /// `slot` is the one that published data was made for.
    pub fn gather(case: Case<'_>, role: Role, binding: Binding, slot: Option<&str>) -> Flow<Self> {
        let mut inputs = Self {
            documents: BTreeMap::new(),
            slot: Slot::Unwanted,
            absent_keys: Vec::new(),
            is_rolled: role != Role::Worker && case.has_control_plane_provider(),
            role,
            binding: Binding::Deferred,
            control_plane_version: control_plane_version(case)?,
            token: None,
        };
        inputs.add(case.config, if case.config["spec"].is_null() { json!({}) } else { case.config["spec"].clone() });
        let mut machine = pick(case.machine_spec(), &["version", "failureDomain", "infrastructureRef"]);
        if is_namesake(&machine["infrastructureRef"]) {
            machine["infrastructureRef"] = pick(&machine["infrastructureRef"], &["name"]);
        }
        machine["clusterName"] = name(case.cluster).into();
        machine["bootstrap"] = json!({"configRef": {"name": name(case.config)}});
        inputs.add_as(case.owner, Kind::MACHINE.name, machine);

        let mut cluster = pick(&case.cluster["spec"], &["clusterNetwork", "controlPlaneEndpoint"]);
        let reference = &case.cluster["spec"]["infrastructureRef"];
        let known =
            PROVIDERS.iter().find(|provider| provider.cluster_kind().is_some_and(|kind| reference["kind"] == kind));
        let known = known.filter(|_| is_in_our_group(reference));
        let kind = known.and_then(Provider::cluster_kind);
        let infrastructure = kind.map_or(Ok(None), |kind| provider_object(case, kind, reference, Sharing::Shared))?;
        if let Some(infrastructure) = infrastructure {
            cluster["infrastructureRef"] = json!({"kind": infrastructure["kind"], "name": name(infrastructure)});
            inputs.add(infrastructure, infrastructure["spec"].clone());
        }
        inputs.add(case.cluster, cluster);
        let settings = case.answers.get_shared(case.target(Kind::SETTINGS, name(case.cluster)))?;
        settings.into_iter().for_each(|settings| inputs.add(settings, settings["spec"].clone()));

        if let Some(provider) = provider(case).filter(|_| binding != Binding::Deferred) {
            inputs.add_slot(case, provider, binding, slot)?;
        }
        let is_ours = known.is_none_or(|provider| !provider.contract.adds.encryption);
        inputs.add_secrets(case, is_ours)?;
        Ok(inputs)
    }

    /// In a data Secret, where `capiler render` finds it too.
    pub fn add_token(&mut self, case: Case<'_>, token: &str) {
        let metadata = json!({"name": case.secret_name(), "labels": {CLUSTER_NAME_LABEL: name(case.cluster)}});
        let data = json!({JOIN_TOKEN_KEY: encoded(token)});
        self.token =
            Some(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}).to_string());
    }

    pub fn digests(&self) -> BTreeMap<String, String> {
        let version = self.control_plane_version.as_ref().map(|version| ("the control plane's version", version));
        let all = self.documents.iter().map(|(name, document)| (name.as_str(), document)).chain(version);
        all.map(|(name, content)| (name.to_owned(), sha256(content)[..16].to_owned())).collect()
    }

    pub fn compile(&self, case: Case<'_>) -> Result<Single, Problem> {
        let mut sources = Sources::new();
        for (name, document) in &self.documents {
            sources.add(name, document.as_str());
        }
        sources.add("the join token", self.token.as_deref().unwrap_or_default());
        let subject = Subject {
            is_control_plane: self.role != Role::Worker,
            slot: if let Slot::Claimed(slot) = &self.slot { Some(slot.clone()) } else { None },
            control_plane_version: self.control_plane_version.clone(),
        };
        let options = case.given.policy.allowed.iter().copied().fold(Options::new(), Options::allow);
        Single::compile(sources, options, subject, self.role, self.binding, case.given.now)
            .map_err(|report| messages::problem(Topic::Configuration, &report, self))
    }

    fn add_slot(
        &mut self,
        case: Case<'_>,
        provider: &'static Provider,
        binding: Binding,
        recorded: Option<&str>,
    ) -> Flow<()> {
        let (contract, reference) = (&provider.contract, &case.machine_spec()["infrastructureRef"]);
        let Some(machine) = provider_object(case, provider.machine_kind, reference, Sharing::Own)? else {
            return Ok(());
        };
        let slot =
            |claim: Option<&str>| recorded.or(claim).map_or(Slot::Unclaimed, |slot| Slot::Claimed(slot.to_owned()));
        let Some(kinds) = provider.reader.as_ref().map(|reader| reader.kinds) else {
            self.slot = slot((contract.claim)(machine, &Value::Null));
            return Ok(());
        };
        let Some(fields) = kinds.pools.iter().find(|fields| machine["spec"][fields.reference].is_object()) else {
            return Ok(());
        };
        let (own, recorded, is_worker) = (machine.clone(), recorded.map(str::to_owned), self.role == Role::Worker);
        // A pool may have thousands of slots. A control plane needs its peers' addresses, but a worker only its own
        // slot, or any while it has none. The claim takes the place of the status.
        let trim = move |pool: &Value| {
            let claim = json!(recorded.as_deref().or_else(|| (contract.claim)(&own, pool)));
            let (slots, key) = (&pool["spec"][fields.slots], kinds.slot_key.field());
            let mut trimmed = without(pool, &["spec", "status"]);
            trimmed["spec"] = without(&pool["spec"], &[fields.slots]);
            if slots.is_array() {
                let own = items(slots).iter().find(|slot| claim.is_null() || slot[key] == claim);
                trimmed["spec"][fields.slots] = if is_worker { json!(Vec::from_iter(own)) } else { slots.clone() };
            }
            trimmed["status"] = claim;
            trimmed
        };
        let sharing = Sharing::Trimmed(Arc::new(trim));
        let Some(pool) = provider_object(case, fields.kind.name, &machine["spec"][fields.reference], sharing)? else {
            return Ok(());
        };
        (self.slot, self.binding) = (slot(text(&pool["status"])), binding);
        self.add(pool, pool["spec"].clone());
        let spec = without(&machine["spec"], contract.runtime_fields);
        self.add_as(machine, kinds.template.name, json!({"template": {"spec": spec}}));

        let mut domain = text(&case.machine_spec()["failureDomain"]);
        for kind in kinds.domains {
            let target = domain.map(|name| Kind::infrastructure(kind.name).at("", name));
            let Some(object) = target.map_or(Ok(None), |target| case.answers.get_shared(target))? else { break };
            self.add(object, object["spec"].clone());
            domain = text(&object["spec"]["failureDomain"]);
        }
        Ok(())
    }

    fn add_secrets(&mut self, case: Case<'_>, writes_encryption_file: bool) -> Flow<()> {
        let spec = &case.config["spec"];
        let files = items(&spec["files"]).iter().map(|file| &file["contentFrom"]["secret"]);
        let referenced = files.chain(items(&spec["users"]).iter().map(|user| &user["passwdFrom"]["secret"]));
        let mut wanted: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
        for (name, key) in referenced.filter_map(|reference| text(&reference["name"]).zip(text(&reference["key"]))) {
            if case.answers.get_shared(case.target(Kind::SECRET, name))?.is_none() {
                let message = format!("Secret `{name}`, which the config refers to, does not exist");
                return Err(Problem::failed(Topic::Configuration, Problem::SECRET_NOT_FOUND, message).into());
            }
            wanted.entry(name.to_owned()).or_default().insert(key);
        }

        let is_external = spec["clusterConfiguration"]["etcd"]["external"].is_object();
        let (is_control_plane, cluster) = (self.role != Role::Worker, name(case.cluster));
        let pair: &[&str] = if is_control_plane { &["tls.crt", "tls.key"] } else { &["tls.crt"] };
        let authority = |shared: Shared, is_supplied| {
            (AbsentKey { name: format!("{cluster}-{}", shared.suffix()), is_authority: true, is_supplied }, pair)
        };
        let mut keys = vec![authority(Shared::ClusterCa, false)];
        if is_control_plane {
            keys.extend([
                authority(Shared::EtcdCa, is_external),
                authority(Shared::FrontProxyCa, false),
                authority(Shared::ServiceAccount, false),
            ]);
            keys.extend(is_external.then(|| authority(Shared::EtcdClient, true)));
        }
        if is_control_plane && writes_encryption_file {
            let needs_key = encryption::settings(case)?.is_some_and(|written| written["provider"] != "kms");
            match encryption::stored(case)?.last() {
                Some(newest) => wanted.entry(name(newest).to_owned()).or_default().extend([ENCRYPTION_KEY, STAGE_KEY]),
                None => self.absent_keys.extend(needs_key.then(|| AbsentKey {
                    name: encryption_secret_name(cluster),
                    is_authority: false,
                    is_supplied: false,
                })),
            }
        }
        for (key, fields) in keys {
            match case.answers.get_shared(case.target(Kind::SECRET, &key.name))? {
                Some(_) => wanted.entry(key.name).or_default().extend(fields),
                None => self.absent_keys.push(key),
            }
        }

        for (name, keys) in wanted {
            let Some(secret) = case.answers.get_shared(case.target(Kind::SECRET, &name))? else { continue };
            let data = pick(&secret["data"], &Vec::from_iter(keys));
            self.insert(secret, json!({"kind": "Secret", "data": data}));
        }
        Ok(())
    }

    fn add(&mut self, object: &Value, spec: Value) {
        self.add_as(object, text(&object["kind"]).unwrap_or_default(), spec);
    }

    fn add_as(&mut self, object: &Value, kind: &str, spec: Value) {
        self.insert(object, json!({"kind": kind, "spec": spec}));
    }

    fn insert(&mut self, object: &Value, mut document: Value) {
        document["apiVersion"] = object["apiVersion"].clone();
        document["metadata"] = pick(&object["metadata"], &["name", "namespace"]);
        // The one annotation that the compiler reads.
        if let Some(allowed) = annotation(object, ALLOW_ANNOTATION) {
            document["metadata"]["annotations"] = json!({ALLOW_ANNOTATION: allowed});
        }
        document.sort_all_objects();
        let label = format!("{}/{}", text(&object["kind"]).unwrap_or_default(), name(object));
        self.documents.insert(label, as_yaml(&document));
    }
}

fn provider(case: Case<'_>) -> Option<&'static Provider> {
    let reference = &case.machine_spec()["infrastructureRef"];
    PROVIDERS.iter().find(|provider| reference["kind"] == provider.machine_kind && is_in_our_group(reference))
}

/// Where the providers that we know have their kinds. vSphere's supervisor mode has the same kinds in another group.
fn is_in_our_group(reference: &Value) -> bool {
    ["", Kind::infrastructure("").group].contains(&group(reference))
}

fn is_namesake(machine: &Value) -> bool {
    !is_in_our_group(machine) && PROVIDERS.iter().any(|provider| machine["kind"] == provider.machine_kind)
}

enum Sharing {
    Own,
    Shared,
    Trimmed(Trim),
}

/// Nothing if it is at an API version that we cannot read, which makes it another provider's of the same name.
fn provider_object<'p>(
    case: Case<'p>,
    kind: &'static str,
    reference: &Value,
    sharing: Sharing,
) -> Flow<Option<&'p Value>> {
    let (kind, name) = (Kind::infrastructure(kind), text(&reference["name"]).unwrap_or_default());
    let target = case.target(kind, name);
    let object = match sharing {
        Sharing::Own => case.answers.get(target)?,
        Sharing::Shared => case.answers.get_shared(target)?,
        Sharing::Trimmed(trim) => case.answers.get_trimmed(target, trim)?,
    };
    let object =
        object.ok_or_else(|| Problem::waiting("WaitingForObject", format!("{} `{name}` does not exist", kind.name)))?;
    Ok(Some(object).filter(|object| object["apiVersion"] == format!("{}/{}", kind.group, kind.versions[0])))
}

/// Read only where a file asks for it, so that an upgrade of the control plane is no change to any other config.
fn control_plane_version(case: Case<'_>) -> Flow<Option<String>> {
    let reference = &case.cluster["spec"]["controlPlaneRef"];
    let is_wanted = items(&case.config["spec"]["files"]).iter().any(|file| file["contentFormat"] == "Template");
    let kind = text(&reference["kind"]).filter(|_| is_wanted && group(reference) == Kind::CONTROL_PLANE.group);
    let Some((kind, name)) = kind.and_then(Kind::control_plane).zip(text(&reference["name"])) else { return Ok(None) };
    let control_plane = case.answers.get_shared(case.target(kind, name))?;
    Ok(control_plane.and_then(|object| text(&object["spec"]["version"])).map(str::to_owned))
}

/// JSON with a field to a line, and escapes for the characters that YAML would fold or refuse.
fn as_yaml(document: &Value) -> String {
    let mut yaml = String::new();
    for character in format!("{document:#}").chars() {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                let _ = write!(yaml, "\\u{:04x}", u32::from(character));
            }
            _ => yaml.push(character),
        }
    }
    yaml
}
