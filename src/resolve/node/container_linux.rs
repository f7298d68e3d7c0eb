//! `additionalConfig`: its inline files join `files`, and the rest becomes part of an Ignition 3 config.

use serde::Serialize;
use serde_json::{Value, json};

use crate::diagnostic::{Code, Finding, Span};
use crate::manifest::common::{Inert, Number};
use crate::manifest::embedded::container_linux::{Config, Disk, File, Filesystem, Identity, Source, Storage, Unit};
use crate::model::{
    AbsolutePath, Extra, ExtraKind, FileContent, FileOwner, IgnitionExtras, Mode, TextKind, UserFile, UserText, Word,
    given,
};
use crate::resolve::Context;
use crate::yaml::{Spanned, Text};

const UNIT_TYPES: [&str; 11] =
    ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer", "slice", "scope"];

impl Context<'_> {
    pub(crate) fn container_linux(&mut self, config: &Spanned<Config>, files: &mut Vec<UserFile>) -> IgnitionExtras {
        let mut reader = Reader { context: self, storage: &config.storage, files, entries: Vec::new() };
        reader.refuse_sections(config);
        config.networkd.units.iter().for_each(|unit| reader.network_unit(unit));
        let (settings, passwd) = (&config.ignition, &config.passwd);
        for user in &passwd.users {
            reader.refuse(&user.create, "a user's `create`", "write its fields beside `name`");
        }
        for name in passwd.users.iter().map(|user| &user.name).chain(passwd.groups.iter().map(|group| &group.name)) {
            reader.context.take(Word::account(name));
            reader.list(ExtraKind::Account, name, "");
        }
        for other in settings.config.append.iter().chain(&settings.config.replace) {
            reader.list(ExtraKind::Config, &other.source, "");
        }
        let translated = json!({
            "ignition": {
                "config": {
                    "merge": reader.sources(&settings.config.append),
                    "replace": settings.config.replace.as_ref().map(|source| reader.source(source)),
                },
                "timeouts": settings.timeouts,
                "security": {"tls": {"certificateAuthorities": reader.sources(&settings.security.tls.certificate_authorities)}},
            },
            "passwd": passwd,
            "storage": reader.storage(),
            "systemd": {"units": config.systemd.units.iter().map(|unit| reader.unit(unit)).collect::<Value>()},
        });
        let units = config.systemd.units.iter().flat_map(unit_files).collect();
        IgnitionExtras { config: translated, entries: reader.entries, units, span: config.span }
    }
}

struct Reader<'r, 'a> {
    context: &'r mut Context<'a>,
    storage: &'r Storage,
    files: &'r mut Vec<UserFile>,
    entries: Vec<Extra>,
}

impl Reader<'_, '_> {
    fn list(&mut self, kind: ExtraKind, name: &Text, detail: impl Into<String>) {
        self.entries.push(Extra { kind, name: name.value.clone(), detail: detail.into(), span: name.span });
    }

    fn refuse(&mut self, section: &Option<Spanned<Inert>>, what: &str, help: &str) {
        if let Some(section) = section {
            let message = format!("capiler does not translate {what} in `additionalConfig`");
            self.context.report(Finding::error(Code::Unsupported, section.span, message).help(help));
        }
    }

    fn invalid(&mut self, span: Span, message: String, help: &str) {
        self.context.report(Finding::error(Code::InvalidValue, span, message).help(help));
    }

    fn refuse_sections(&mut self, config: &Config) {
        if let Some(header) = config.variant.as_ref().or(config.version.as_ref()) {
            let message = "`additionalConfig` is a Container Linux Config, and this is Butane's header".to_owned();
            self.invalid(
                header.span,
                message,
                "remove `variant` and `version`, and write `contents.remote.url` for `contents.source`",
            );
        }
        let Config { etcd, flannel, docker, update, locksmith, .. } = config;
        for section in [etcd, flannel, docker, update, locksmith] {
            self.refuse(section, "this shorthand", "write out the units and files that it stands for");
        }
    }

    fn storage(&mut self) -> Value {
        let storage = self.storage;
        storage.raid.iter().for_each(|array| self.list(ExtraKind::Disk, &array.name, array.level.as_str()));
        let directories = storage.directories.iter().map(|directory| {
            self.list(ExtraKind::Path, &directory.path, "directory");
            let mode = self.mode(directory.mode, Mode::PROGRAM);
            with(directory, [("path", self.path(&directory.path, &directory.filesystem)), ("mode", mode.bits().into())])
        });
        let directories: Value = directories.collect();
        let links = storage.links.iter().map(|link| {
            self.list(ExtraKind::Path, &link.path, format!("link to {}", link.target));
            with(link, [("path", self.path(&link.path, &link.filesystem))])
        });
        json!({
            "links": links.collect::<Value>(),
            "directories": directories,
            "raid": storage.raid,
            "disks": storage.disks.iter().map(|disk| self.disk(disk)).collect::<Value>(),
            "filesystems": storage.filesystems.iter().filter_map(|entry| self.filesystem(entry)).collect::<Value>(),
            "files": storage.files.iter().filter_map(|file| self.file(file)).collect::<Value>(),
        })
    }

    fn disk(&mut self, disk: &Disk) -> Value {
        self.list(ExtraKind::Disk, &disk.device, "partition table");
        let device = self.path(&disk.device, &None);
        let partitions = disk.partitions.iter().map(|partition| {
            let [size, start] =
                [&partition.size, &partition.start].map(|text| self.context.optional(given(text), mebibytes));
            with(partition, [("sizeMiB", size.into()), ("startMiB", start.into())])
        });
        with(disk, [("device", device), ("partitions", partitions.collect())])
    }

    /// Ignition 3 has no named filesystems. One that holds a file is mounted, and the file's path leads there.
    fn filesystem(&mut self, entry: &Filesystem) -> Option<Value> {
        self.refuse(&entry.path, "a filesystem's `path`", "give its `mount`, with `device` and `format`");
        let mount = entry.mount.as_ref()?;
        self.refuse(&mount.create, "a filesystem's `create`", "use `wipe_filesystem` and `options`");
        self.list(ExtraKind::Disk, &mount.device, mount.format.as_str());
        let device = self.path(&mount.device, &None);
        let Storage { files, directories, links, .. } = self.storage;
        let used = files.iter().map(|file| &file.filesystem).chain(directories.iter().map(|entry| &entry.filesystem));
        let mut used = used.chain(links.iter().map(|link| &link.filesystem)).flatten();
        let name = given(&entry.name).filter(|name| name.value != "root" && used.any(|used| used.value == name.value));
        let name = self.context.optional(name, |name| Word::parse(name, "filesystem name", "_.-", 64));
        Some(with(mount, [("device", device), ("path", name.map(|name| mount_point(name.as_str())).into())]))
    }

    fn path(&mut self, path: &Text, filesystem: &Option<Text>) -> Value {
        let path = self.context.take(AbsolutePath::parse(path)).map(|path| path.to_string()).unwrap_or_default();
        let Some(name) = other_filesystem(filesystem) else { return path.into() };
        let declared = || self.storage.filesystems.iter().filter_map(|entry| Some(entry.name.as_ref()?.as_str()));
        if declared().all(|declared| declared != name.value) {
            let message = format!("`additionalConfig` has no filesystem named `{name}`");
            let finding = Finding::error(Code::DanglingReference, name.span, message);
            self.context.report(finding.suggest(name, declared(), "add it to `storage.filesystems`"));
        }
        (mount_point(name) + &path).into()
    }

    fn mode(&mut self, written: Option<Number>, default: Mode) -> Mode {
        let Some(written) = written else { return default };
        let mode = Mode::from_bits(written.value);
        if mode.is_none_or(Mode::is_special) && (600..=777).contains(&written.value) {
            let finding =
                Finding::warning(Code::InvalidMode, written.span, format!("`{written}` is read as a decimal number"));
            self.context.report(finding.help(format!("write `0{written}`")));
        }
        let refusal = || {
            Finding::error(Code::InvalidMode, written.span, format!("`{written}` is not a file mode"))
                .help("write it like `0644`")
        };
        self.context.take(mode.ok_or_else(refusal)).unwrap_or(default)
    }

    /// Nothing for a file that has joined `files`.
    fn file(&mut self, file: &File) -> Option<Value> {
        let (contents, mode) = (&file.contents, self.mode(file.mode, Mode::PUBLIC));
        self.refuse(&contents.local, "`local`, which Cluster API refuses too,", "use `inline` or `remote`");
        if let (Some(_), Some(remote)) = (given(&contents.inline), &contents.remote) {
            let finding =
                Finding::error(Code::ConflictingFields, remote.source.span, "this file has both `inline` and `remote`");
            self.context.report(finding.help("keep one"));
        }
        let inline = contents.inline.clone().unwrap_or_default();
        if contents.remote.is_none() && file.overwrite != Some(false) && other_filesystem(&file.filesystem).is_none() {
            let owner = FileOwner { user: self.identity(&file.user), group: self.identity(&file.group) };
            let added = self.add_file(&file.path, inline, file.append)?;
            (added.mode, added.owner) = (mode, owner);
            return None;
        }
        self.list(
            ExtraKind::Path,
            &file.path,
            if contents.remote.is_some() { format!("{mode} fetched") } else { mode.to_string() },
        );
        let source = contents.remote.as_ref().map_or_else(|| json!({"inline": inline}), |remote| self.source(remote));
        let mut entry = json!({"path": self.path(&file.path, &file.filesystem), "mode": mode.bits(), "user": file.user, "group": file.group});
        if file.append {
            entry["append"] = json!([source]);
        } else {
            // Spec 2 overwrites unless told not to, and spec 3 does the opposite.
            (entry["contents"], entry["overwrite"]) = (source, file.overwrite.unwrap_or(true).into());
        }
        Some(entry)
    }

    /// It replaces an earlier file at its path, as it would by being written later.
    fn add_file(&mut self, path: &Text, content: Text, append: bool) -> Option<&mut UserFile> {
        let (span, path) = (path.span, self.context.take(AbsolutePath::parse(path))?);
        self.files.retain(|earlier| append || earlier.path != path);
        let content_span = content.span;
        let content = FileContent::Text(UserText { text: content.value, kind: TextKind::Literal, span });
        let (mode, owner) = (Mode::PUBLIC, FileOwner::default());
        self.files.push(UserFile {
            path,
            path_kind: TextKind::Literal,
            content,
            mode,
            owner,
            append,
            compress: false,
            secret: None,
            span,
            content_span,
            masked: Default::default(),
            parsed: Default::default(),
            malformed: Default::default(),
        });
        self.files.last_mut()
    }

    fn identity(&mut self, identity: &Option<Identity>) -> Option<Word> {
        let identity = identity.as_ref()?;
        let text = identity.id.map(|id| id.with(id.to_string())).or_else(|| given(&identity.name).cloned())?;
        self.context.take(FileOwner::parse(&text))?.user
    }

    fn sources(&mut self, sources: &[Source]) -> Value {
        sources.iter().map(|source| self.source(source)).collect()
    }

    fn source(&mut self, source: &Source) -> Value {
        if !["http://", "https://", "tftp://", "s3://", "data:"].iter().any(|scheme| source.source.starts_with(scheme))
        {
            self.invalid(
                source.source.span,
                "Ignition cannot fetch this URL".to_owned(),
                "use `https`, `http`, `tftp`, `s3` or `data`",
            );
        }
        if let Some(other) = given(&source.compression).filter(|compression| compression.value != "gzip") {
            self.invalid(other.span, format!("`compression` cannot be `{other}`"), "use `gzip`");
        }
        let hash = source.verification.hash.as_ref().map(|hash| {
            if hash.function.value != "sha512" || hash.sum.len() != 128 {
                self.invalid(
                    hash.function.span,
                    "Cluster API's Ignition cannot check this hash".to_owned(),
                    "use `function: sha512`, with a `sum` of 128 digits",
                );
            }
            format!("{}-{}", hash.function, hash.sum)
        });
        with(source, [("verification", json!({"hash": hash}))])
    }

    fn unit(&mut self, unit: &Unit) -> Value {
        self.check_names(unit, &UNIT_TYPES);
        let enabled = unit.enabled.or(unit.enable.then_some(true));
        let state = enabled.map(|enabled| if enabled { "enabled" } else { "disabled" });
        self.list(
            ExtraKind::Unit,
            &unit.name,
            if unit.mask == Some(true) { "masked" } else { state.unwrap_or_default() },
        );
        with(unit, [("enabled", enabled.into()), ("contents", json!(given(&unit.contents)))])
    }

    fn network_unit(&mut self, unit: &Unit) {
        self.check_names(unit, &["link", "netdev", "network"]);
        let path = format!("/etc/systemd/network/{}", unit.name);
        let drop_ins =
            unit.dropins.iter().map(|part| (part.name.with(format!("{path}.d/{}", part.name)), &part.contents));
        for (path, contents) in [(unit.name.with(path.clone()), &unit.contents)].into_iter().chain(drop_ins) {
            if let Some(contents) = contents {
                self.add_file(&path, contents.clone(), false);
            }
        }
    }

    fn check_names(&mut self, unit: &Unit, types: &[&str]) {
        let drop_ins = unit.dropins.iter().map(|part| (&part.name, &["conf"][..]));
        for (name, types) in [(&unit.name, types)].into_iter().chain(drop_ins) {
            let has_type = name.rsplit_once('.').is_some_and(|(_, suffix)| types.contains(&suffix));
            if !has_type
                || name
                    .contains(|character: char| character == '/' || character.is_whitespace() || character.is_control())
            {
                let finding = Finding::error(Code::InvalidName, name.span, format!("systemd would not read `{name}`"));
                self.context.report(finding.help(format!("use one word that ends in `.{}`", types.join("`, `."))));
            }
        }
    }
}

fn unit_files(unit: &Unit) -> impl Iterator<Item = (String, Text)> {
    let path = format!("/etc/systemd/system/{}", unit.name);
    let own = (path.clone(), &unit.contents);
    let drop_ins = unit.dropins.iter().map(move |part| (format!("{path}.d/{}", part.name), &part.contents));
    [own].into_iter().chain(drop_ins).filter_map(|(path, contents)| Some((path, given(contents)?.clone())))
}

fn other_filesystem(name: &Option<Text>) -> Option<&Text> {
    given(name).filter(|name| name.value != "root")
}

/// Under `/tmp`, which the booted system mounts over.
fn mount_point(filesystem: &str) -> String {
    format!("/tmp/ignition-{filesystem}")
}

/// `entry` as Ignition has it, with these fields set.
fn with<const N: usize>(entry: &impl Serialize, fields: [(&str, Value); N]) -> Value {
    let mut entry = json!(entry);
    fields.into_iter().for_each(|(name, value)| entry[name] = value);
    entry
}

fn mebibytes(size: &Text) -> Result<u32, Finding> {
    let (number, unit) = size.split_at(size.find(|character: char| !character.is_ascii_digit()).unwrap_or(size.len()));
    // Container Linux takes `GB` for `GiB`.
    let shift = match unit.trim() {
        "MiB" | "MB" => Some(0),
        "GiB" | "GB" => Some(10),
        "TiB" | "TB" => Some(20),
        _ => (number == "0").then_some(0),
    };
    shift.and_then(|shift| number.parse::<u32>().ok()?.checked_mul(1 << shift)).ok_or_else(|| {
        Finding::error(Code::InvalidValue, size.span, format!("`{size}` is not a whole number of mebibytes"))
            .help("write it like `512MiB` or `20GiB`")
    })
}
