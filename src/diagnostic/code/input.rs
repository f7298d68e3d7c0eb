//! Codes for text and objects that cannot be read.

macro_rules! input {
    ($($gathered:tt)*) => {
        codes! { $($gathered)* "Reading the input" {
            UnreadableText = "unreadable-text" {
                summary: "A file is neither UTF-8 nor UTF-16 text.",
                reason: "Guessing at another encoding would put the wrong bytes on a node, and a NUL would cut the \
                    file short.",
                example: "gecos: Ren\\xe9   # saved as Latin-1",
                fix: "Save the file as UTF-8.",
            }
            InputTooLarge = "input-too-large" {
                summary: "The input is past a limit on size, nesting, aliases or machines.",
                reason: "A few lines of nested aliases can expand to gigabytes, so reading stops at limits far above \
                    any real cluster's.",
                example: "replicas: 3000000",
                fix: "Correct the number, flatten the nesting, or pass fewer clusters at once.",
            }
            UndefinedVariable = "undefined-variable" {
                summary: "A template needs a variable that is not set.",
                reason: "With `--vars`, every `${NAME}` without a default must have a value, as with clusterctl.",
                example: "name: ${CLUSTER_NAME}",
                fix: "Set it in the variables file or the environment, or write `$${NAME}` to leave it to the node.",
            }
            InvalidVariable = "invalid-variable" {
                summary: "A `${…}` or a line of the variables file is malformed.",
                reason: "clusterctl knows fewer forms than a shell does, and capiler runs no shell on a variables file.",
                example: "replicas: ${WORKERS-2}",
                fix: "Write `${NAME}` or `${NAME:=default}`, and `NAME='value'` in the variables file.",
            }
            UnknownUserData = "unknown-userdata" {
                summary: "What `inspect` was given is not userdata.",
                reason: "cloud-init ignores a document without its header, and Ignition one without a version.",
                example: "runcmd: [reboot]   # with no `#cloud-config` above it",
                fix: "Pass one cloud-config or Ignition config, or the one Secret that holds it.",
            }
            AlreadyRunning = "already-running" {
                summary: "Bootable output would start a cluster whose `status` says that it runs.",
                reason: "Its first machine would run `kubeadm init`, and new CAs would not be the running cluster's.",
                example: "status: {controlPlaneReady: true}",
                fix: "Pass `--initialized` or `--state`, and put the cluster's own CAs in the secrets file.",
            }
            YamlSyntax = "yaml-syntax" {
                summary: "A file is not valid YAML or JSON.",
                reason: "The document is skipped, so nothing in it is checked. The file's other documents are still \
                    read.",
                example: "search: [example.org",
                fix: "Correct the syntax at, or just before, the place shown. Indent with spaces.",
            }
            DuplicateKey = "duplicate-key" {
                summary: "A map has the same key twice.",
                reason: "Some readers keep the last value and others refuse the document, so the result depends on \
                    the tool.",
                example: "role: worker\nrole: control-plane",
                fix: "Keep one.",
            }
            InvalidObject = "invalid-object" {
                summary: "A document lacks its `apiVersion`, `kind` or `metadata.name`.",
                reason: "It may stand for machines that would otherwise be left out in silence. The usual cause is a \
                    stray `---`.",
                example: "apiVersion: capiler.dev/v1\nmetadata: {name: workers}",
                fix: "Add the field, or leave the file out of the input.",
            }
            UnknownKind = "unknown-kind" {
                summary: "A kind or API group is misspelt.",
                reason: "Unrelated kinds are skipped, so a misspelt one would drop its machines in silence.",
                example: "kind: Nodepool",
                fix: "Use the spelling that the diagnostic suggests.",
            }
            DuplicateObject = "duplicate-object" {
                summary: "Two different objects have one kind and name.",
                reason: "Whichever is applied last would win, and the order of files must not decide what a node \
                    gets.",
                example: "{kind: NodePool, metadata: {name: a}, spec: {role: worker}}\n\
                    ---\n\
                    {kind: NodePool, metadata: {name: a}, spec: {role: control-plane}}",
                fix: "Rename or remove one.",
            }
            WrongType = "wrong-type" {
                summary: "A field holds the wrong type of value.",
                reason: "YAML gives a value its type by its looks: a command with `: ` in it is a map, and a quoted \
                    number is text.",
                example: "preKubeadmCommands:\n  - echo role: edge",
                fix: "Quote text, unquote numbers, and put lists in brackets.",
            }
            UnknownField = "unknown-field" {
                summary: "An object has a field that its kind does not.",
                reason: "The setting would have no effect. It is an error in capiler's own kinds, and a warning in \
                    others, which may be newer than capiler.",
                example: "network: {gatway: 192.0.2.1}",
                fix: "Correct the spelling or the indentation.",
            }
            MissingField = "missing-field" {
                summary: "A required field is absent.",
                reason: "There is no default that is safe to assume.",
                example: "machines:\n  - address: 192.0.2.11/24   # no hostname",
                fix: "Add the field.",
            }
            Unsupported = "unsupported" {
                summary: "The input uses an API version or a feature that capiler does not read.",
                reason: "Skipping it would give nodes that differ from what the manifests ask for.",
                example: "apiVersion: capiler.dev/v2",
                fix: "Write it in the form that the diagnostic names.",
            }
            UnbuiltKustomization = "unbuilt-kustomization" {
                summary: "A kustomization changes a cluster's objects, and has not been built.",
                reason: "An answer for the unpatched files would be for a cluster that nobody applies.",
                example: "patches: [{target: {kind: KubeadmControlPlane}, path: version.yaml}]",
                fix: "Pass `--build`, which runs `kustomize`, pipe `kustomize build DIR` in, or `--exclude` its directory.",
            }
        }}
    };
}
