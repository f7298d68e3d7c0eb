//! The command line. The comments here are its help text.

use std::path::{Path, PathBuf};
use std::time::Duration;

use capiler::{Binding, Code, Format, Medium, Options, Schema, Sources, Stage, State};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};

use crate::failure::Outcome;
use crate::search::{self, Search, Side};
use clap_complete::Shell;

use crate::{help, input};

/// Compiles cluster manifests into kubeadm configs and cloud-init or Ignition userdata
#[derive(Parser)]
#[command(name = "capiler", version, after_help = help::CAPILER)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// When to colour diagnostics
    #[arg(long, global = true, value_name = "WHEN", default_value_t, display_order = 100)]
    pub color: ColorChoice,
    /// The form of diagnostics and reports. The lists of `show` and `inspect` are text or JSON
    #[arg(short, long, global = true, value_name = "FORM", value_enum, default_value_t, display_order = 100)]
    pub output: Output,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Output {
    #[default]
    Text,
    Json,
    Sarif,
    Markdown,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a commented starter manifest
    Init {
        /// A new file. The default is standard output
        file: Option<PathBuf>,
    },
    /// Write each machine's userdata
    #[command(after_help = help::RENDER)]
    Render(Render),
    /// Report what would fail at boot, and write nothing
    #[command(after_help = help::CHECK)]
    Check(crate::check::Check),
    /// Say which machines a change replaces, in what order, and what is lost
    #[command(after_help = help::PLAN)]
    Plan(crate::plan::Plan),
    /// List each hop to a later Kubernetes, what blocks it, and which defaults change
    #[command(after_help = help::UPGRADE)]
    Upgrade(crate::plan::Upgrade),
    /// Check that a standby cluster could take over from its primary
    #[command(after_help = help::COMPARE)]
    Compare(crate::plan::Compare),
    /// Print the objects that a ClusterClass and a Cluster's topology become
    #[command(after_help = help::EXPAND)]
    Expand(Manifests),
    /// List what lands on one node, and which field put it there
    #[command(after_help = help::SHOW)]
    Show(Show),
    /// List the container images that the clusters pull, to fill a mirror with
    #[command(after_help = help::IMAGES)]
    Images(Manifests),
    /// List the files, units and commands in userdata that anything made
    #[command(after_help = help::INSPECT)]
    Inspect(crate::inspect::Inspect),
    /// Make keys, join tokens and kubeconfigs
    #[command(subcommand, after_help = help::SECRETS)]
    Secrets(Secrets),
    /// Explain a diagnostic's code, or give the history of a flag, gate, admission plugin or setting
    #[command(after_help = help::EXPLAIN)]
    Explain(crate::explain::Explain),
    /// Print the JSON Schema of capiler's own kinds
    #[command(after_help = help::SCHEMA)]
    Schema {
        /// Only this one
        #[arg(ignore_case = true, value_parser = choice(Schema::ALL.iter().map(|&schema| (schema.kind(), schema)).collect()))]
        kind: Option<Schema>,
    },
    /// Print a shell's completion script
    #[command(after_help = help::COMPLETIONS)]
    Completions { shell: Shell },
    /// Print the manual page, in roff
    Man,
}

#[derive(Args)]
pub struct Manifests {
    /// Files, directories of *.yaml, *.yml and *.json, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Fill in clusterctl's ${NAME} variables, from this file of NAME='value' lines or YAML and then from the environment
    #[arg(long, value_name = "FILE")]
    pub vars: Option<PathBuf>,
    #[command(flatten)]
    pub search: Search,
    /// Only this cluster. Clusters of one name go by NAME.NAMESPACE
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The endpoint that the provider has assigned. Only a bootable render and a kubeconfig need it
    #[arg(long, value_name = "HOST[:PORT]")]
    pub endpoint: Option<String>,
    /// The cluster exists: every control plane joins, and no CA or encryption key is made anew
    #[arg(long)]
    pub initialized: bool,
    /// What `kubectl get -o yaml` prints of the running cluster's Machines, pools and Nodes
    #[arg(long, value_name = "PATH")]
    pub state: Vec<PathBuf>,
    /// Silence a code, everywhere or in one object, given as NAME or KIND/NAME
    #[arg(long, value_name = "CODE[:OBJECT]", value_delimiter = ',', value_parser = crate::check::allowance)]
    pub allow: Vec<(Code, Option<String>)>,
}

#[derive(Args)]
pub struct Render {
    #[command(flatten)]
    pub manifests: Manifests,
    /// Write files and an index.json here, in place of userdata on standard output
    #[arg(long, value_name = "DIR")]
    pub output_dir: Option<PathBuf>,
    /// Key material, or - for standard input. Without it the output is a preview, which holds no secret and cannot boot
    #[arg(long, value_name = "FILE")]
    pub secrets: Option<PathBuf>,
    /// Add what is missing to the secrets file, and make the file if need be
    #[arg(long, requires = "secrets")]
    pub create_secrets: bool,
    /// The cluster has lost its control planes: the first one waits for `run.sh restore SNAPSHOT`
    #[arg(long, requires_all = ["secrets", "output_dir"])]
    pub restore: bool,
    /// Only this machine or spare slot
    #[arg(long, value_name = "NAME")]
    pub machine: Option<String>,
    /// Override the manifests' format
    #[arg(long, value_parser = format())]
    pub format: Option<Format>,
    /// Write what capiler-controller publishes in this mode, which leaves out what the infrastructure provider adds
    #[arg(long, value_name = "MODE", value_parser = choice(Binding::ALL.iter().map(|&mode| (mode.name(), mode)).collect()))]
    pub binding: Option<Binding>,
    /// Also pack the userdata as an ISO image, vSphere guestinfo values or a Cluster API bootstrap Secret. For Ignition, config-2 and cidata are the images that Flatcar and Fedora CoreOS look for
    #[arg(long, value_parser = choice(MEDIA.into()))]
    pub media: Option<Medium>,
}

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    pub manifests: Manifests,
    /// The machine or spare slot
    #[arg(long, value_name = "NAME")]
    pub machine: String,
    /// Print this file of the node, with stand-ins for any secrets
    #[arg(long, value_name = "PATH")]
    pub file: Option<String>,
    /// Override the manifests' format
    #[arg(long, value_parser = format())]
    pub format: Option<Format>,
}

#[derive(Subcommand)]
pub enum Secrets {
    /// Add the CAs, keys, token and serving certificates that the secrets file lacks
    Create(Stored),
    /// Add a join token, and print the Secret that registers it with a running cluster
    Token {
        #[command(flatten)]
        stored: Stored,
        /// How long it lasts, such as 30m or 2h
        #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = lifetime)]
        ttl: Duration,
    },
    /// Take the encryption key to the next stage of a rotation, and say what to do before the one after
    RotateKey {
        #[command(flatten)]
        stored: Stored,
        /// Make the first key of a running cluster that has never encrypted
        #[arg(long)]
        enable: bool,
        /// Change nothing unless this is the next stage
        #[arg(long, value_parser = choice(Stage::ALL.iter().map(|&stage| (stage.name(), stage)).collect()))]
        stage: Option<Stage>,
    },
    /// Print a kubeconfig, an administrator's unless --user is given
    Kubeconfig {
        #[command(flatten)]
        stored: Stored,
        /// The user's name. It has no rights until a role is bound to it
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// A group of the user's
        #[arg(long, value_name = "NAME", requires = "user")]
        group: Vec<String>,
        /// How long it lasts. Nothing revokes it [default: 8h with --user, else a year]
        #[arg(long, value_name = "DURATION", value_parser = lifetime)]
        ttl: Option<Duration>,
    },
}

#[derive(Args)]
pub struct Stored {
    #[command(flatten)]
    pub manifests: Manifests,
    /// The secrets file
    #[arg(long, value_name = "FILE")]
    pub secrets: PathBuf,
}

impl Manifests {
    /// The secrets file is left out.
    pub fn sources(&self, secrets: Option<&Path>) -> Outcome<Sources> {
        let paths = self.paths.iter().chain(&self.state).chain(&self.vars).map(PathBuf::as_path);
        input::refuse_second_reading(paths.chain(secrets))?;
        self.search.gather(Side { paths: &self.paths, vars: self.vars.as_deref(), secrets, revision: None })
    }

    pub fn options(&self, format: Option<Format>) -> Outcome<Options> {
        let options = if self.initialized { Options::new().initialized() } else { Options::new() };
        let options = self.cluster.iter().fold(options, Options::cluster);
        let options = self.endpoint.iter().fold(options, Options::endpoint);
        let options = self.allow.iter().fold(options, |options, (code, object)| match object {
            Some(object) => options.allow_in(*code, object),
            None => options.allow(*code),
        });
        let state = (!self.state.is_empty()).then(|| Outcome::Ok(State::read(search::everything(&self.state)?)?));
        let options = state.transpose()?.into_iter().fold(options, Options::state);
        Ok(format.into_iter().fold(options, Options::format))
    }
}

const MEDIA: [(&str, Medium); 5] = [
    ("iso", Medium::Iso),
    ("config-2", Medium::ConfigDrive),
    ("cidata", Medium::CiData),
    ("guestinfo", Medium::GuestInfo),
    ("secret", Medium::Secret),
];

fn format() -> impl TypedValueParser<Value = Format> {
    choice([Format::CloudConfig, Format::Ignition].map(|format| (format.name(), format)).into())
}

/// The library's types know nothing of clap.
fn choice<T: Copy + Send + Sync + 'static>(choices: Vec<(&'static str, T)>) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)).try_map(move |given| {
        choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&given))
            .map(|&(_, value)| value)
            .ok_or("unknown value")
    })
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    let parsed =
        text.parse::<jiff::SignedDuration>().ok().filter(|parsed| (1..=365 * 24 * 3600).contains(&parsed.as_secs()));
    parsed.map(|parsed| parsed.unsigned_abs()).ok_or("give a duration from 1s to 8760h, such as 30m or 2h")
}
