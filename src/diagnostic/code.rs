//! The catalogue of diagnostic codes. A code's name never changes once released.

use std::fmt;

macro_rules! codes {
    ($($variant:ident = $name:literal: $summary:literal,)*) => {
        /// What kind of problem a [`Diagnostic`](crate::Diagnostic) reports.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $summary] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Self::$variant),*];

            /// The stable kebab-case name, such as `duplicate-address`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// One sentence on when the code is given.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }
        }
    };
}

codes! {
    UnreadableText = "unreadable-text": "A file is neither UTF-8 nor UTF-16 text.",
    InputTooLarge = "input-too-large": "The input is past a limit on size, nesting, aliases or machines.",
    YamlSyntax = "yaml-syntax": "A file is not valid YAML or JSON.",
    DuplicateKey = "duplicate-key": "A map has the same key twice.",
    InvalidObject = "invalid-object": "A document lacks its `apiVersion`, `kind` or `metadata.name`.",
    UnknownKind = "unknown-kind": "A kind or API group is misspelt.",
    DuplicateObject = "duplicate-object": "Two different objects have one kind and name.",
    WrongType = "wrong-type": "A field holds the wrong type of value.",
    UnknownField = "unknown-field": "An object has a field that its kind does not.",
    MissingField = "missing-field": "A required field is absent.",
    ConflictingFields = "conflicting-fields": "Two fields exclude or contradict each other.",
    IgnoredField = "ignored-field": "A field has no effect where it stands.",
    Unsupported = "unsupported": "The input uses an API version or a feature that capiler does not read.",
    InvalidValue = "invalid-value": "A value is not one that its field takes.",
    InvalidName = "invalid-name": "A host, node, interface, disk or user name, or a label, is malformed.",
    InvalidAddress = "invalid-address": "An IP address, prefix, MAC address or port is malformed.",
    InvalidMode = "invalid-mode": "File permissions are not an octal mode.",
    InvalidPath = "invalid-path": "A path is not absolute, or holds a control character.",
    InvalidVersion = "invalid-version": "A Kubernetes version is malformed or too old.",
    InvalidContent = "invalid-content": "A file's content does not match its `encoding`.",
    NoCluster = "no-cluster": "The input has no cluster, or not the one asked for.",
    DanglingReference = "dangling-reference": "A reference names an object that is not in the input.",
    NoControlPlane = "no-control-plane": "A cluster has no control-plane machine.",
    MissingEndpoint = "missing-endpoint": "Nothing gives a cluster's API endpoint.",
    TooFewSlots = "too-few-slots": "A pool has fewer usable slots than replicas.",
    SharedPool = "shared-pool": "A pool that serves one consumer is named by two.",
    DuplicateAddress = "duplicate-address": "Two machines, or a machine and the VIP, have one address.",
    DuplicateHostname = "duplicate-hostname": "Two machines have one host name or node name.",
    DuplicatePath = "duplicate-path": "Two files, or two disks, have one path.",
    DuplicateDisk = "duplicate-disk": "Two disks of a machine have one name or one device.",
    AddressFamily = "address-family": "An address is of the wrong family for its use.",
    ForbiddenLabel = "forbidden-label": "`node-labels` holds a label that the kubelet refuses to start with.",
    TooManyNameservers = "too-many-nameservers": "There are more nameservers than the resolver uses.",
    VipNeedsPlatform = "vip-needs-platform": "The VIP lasts one boot, and the platform must take it over.",
    FormatRefused = "format-refused": "The provider does not accept the manifest's `format`.",
    FormatOverridden = "format-overridden": "The output format is not the one that the manifest names.",
    UnsupportedByFormat = "unsupported-by-format": "The userdata format cannot express a field.",
    UnsupportedByKubeadm = "unsupported-by-kubeadm": "The machine's kubeadm cannot take a field.",
    InvalidJinja = "invalid-jinja": "Text looks like a template but is not one, and is kept as written.",
    UnresolvedPlaceholder = "unresolved-placeholder": "Nothing will fill a placeholder in.",
    GeneratedFileReplaced = "generated-file-replaced": "A user's file stands in for one that capiler would write.",
    UserFileReplaced = "user-file-replaced": "A user's file gives way to one that the node needs.",
    UnguardedOverwrite = "unguarded-overwrite": "`diskSetup` erases a disk before the init guard can run.",
    InvalidEncryption = "invalid-encryption": "The API server could not load the encryption configuration.",
    EncryptionNotWired = "encryption-not-wired": "The encryption file, flag and volume do not agree.",
    ControlPlaneEdit = "control-plane-edit": "A setting will be lost at the next rollout unless the KubeadmControlPlane repeats it.",
    MissingSecret = "missing-secret": "A referenced Secret, or a key of it, is not in the input.",
    InvalidSecret = "invalid-secret": "A Secret does not hold what its name promises.",
    MissingKeyMaterial = "missing-key-material": "A CA, key, certificate or token has not been made or supplied.",
    ExpiredToken = "expired-token": "The newest join token has expired.",
    ExpiredCertificate = "expired-certificate": "A CA or a serving certificate has expired.",
    UserDataTooLarge = "userdata-too-large": "Userdata is over the platform's limit after its final encoding.",
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
