package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Each path at which the two may differ, and the words with which docs/differences.md says so.
var knownDifferences = map[string]string{
	`^\.files\./etc/capiler/`:                                             "its own scripts under `/etc/capiler/`",
	`^\.files\./run/cluster-api/placeholder`:                              "`/run/cluster-api/placeholder`",
	`^\.files\./etc/a\.append: upstream false, capiler true`:              "| `append: true` | replaces the file | appends |",
	`^\.files\./etc/ssh/sshd_config`:                                      "replaces `sshd_config` | adds a drop-in",
	`^\.files\./etc/(ntp.conf.content|chrony.d|systemd/timesyncd.conf.d)`: "also chrony and systemd-timesyncd",
	`^\.units\.ntpd.service.enabled: upstream true, capiler null`:         "ntpd runs",
	`^\.(ntp\.enabled|users\.\d\.inactive): upstream true`:                "`inactive: false`, under v1.10 | written as `true`",
}

var sides = [2]string{"upstream", "capiler"}

func compareUserdata() string {
	m := install(managementPort, map[string][]string{"bootstrap": {"--namespace=" + sides[0]}, "controlplane": {idle}})
	m.startCapiler("--namespace", sides[1])
	workload := pretend(m)
	provider := provide(m, workload)
	defer provider.stop()
	page := strings.Join(strings.Fields(string(read(filepath.Join(*checkout, "docs/differences.md")))), " ")
	for _, words := range knownDifferences {
		if !strings.Contains(page, words) {
			disagree("docs/differences.md does not say %q", words)
		}
	}

	var known sync.Map
	var compared atomic.Int32
	inParallel(*count, 4, func(number int) {
		dice, cluster := random(number), fmt.Sprint("case-", number)
		s := site{version: pick(dice, []string{"v1beta1", contract()})}
		manifests := changed(s.manifests(), s.origin(dice))
		planes := at(ofKind(manifests, "KubeadmControlPlane")[0], "spec.kubeadmConfigSpec").(object)
		// A control plane adds its own default; a config's webhook does not.
		set(planes, "clusterConfiguration.clusterName", nil)
		specs := map[string]object{"init": clone(planes), "joiner": clone(planes)}
		specs["worker"] = at(ofKind(manifests, "KubeadmConfigTemplate")[0], "spec.template.spec").(object)
		set(specs["init"], "joinConfiguration", nil)
		set(specs["joiner"], "initConfiguration", nil)
		version, isIgnition := pick(dice, []string{"v1.30.3", "v1.32.3", "v1.34.3"}), number%3 == 2
		for _, spec := range specs {
			set(spec, "clusterConfiguration.featureGates", nil)
			if isIgnition {
				asIgnition(spec)
			}
		}

		for _, role := range []string{"init", "joiner", "worker"} {
			var nodes [2]any
			for _, namespace := range sides {
				if role == "init" {
					workload.host(namespace, cluster, false)
					m.supplyKeys(namespace, cluster)
					m.addCluster(namespace, cluster)
				}
				m.addMachine(namespace, cluster, role, version, s.version, specs[role])
			}
			for side, namespace := range sides {
				await(2*time.Minute, func() string {
					userdata, isThere := provider.userdata.Load(namespace + "/" + cluster + "-" + role)
					if isThere {
						write(fmt.Sprint("userdata/", cluster, "-", role, ".", namespace), userdata.(string))
						nodes[side] = describe(userdata.(string), specs[role])
					}
					config := m.one("KubeadmConfig", namespace, cluster+"-"+role)
					return unless(isThere, fmt.Sprint("the data of ", pathOf(config), ": ", text(condition(config, "Ready"), "message")))
				})
			}
			compared.Add(1)
			for _, line := range differences("", nodes[0], nodes[1]) {
				isKnown := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(line) }
				if patterns := slices.DeleteFunc(slices.Collect(maps.Keys(knownDifferences)), func(p string) bool { return !isKnown(p) }); len(patterns) > 0 {
					known.Store(patterns[0], nil)
				} else {
					disagree("%s-%s %s", cluster, role, line)
				}
			}
		}
	})
	kinds := 0
	for range known.Range {
		kinds++
	}
	return fmt.Sprintf("%d KubeadmConfigs; %d kinds of listed difference, and %d others", compared.Load(), kinds, failures.Load())
}

// asIgnition takes out what upstream refuses, or fails on, in that format.
func asIgnition(spec object) {
	spec["format"] = "ignition"
	for _, path := range []string{"bootCommands", "diskSetup", "mounts", "initConfiguration.nodeRegistration.name", "joinConfiguration.nodeRegistration.name"} {
		set(spec, path, nil)
	}
	for _, file := range objects(spec, "files") {
		file["permissions"] = or(text(file, "permissions"), "0644")
		file["content"] = strings.ReplaceAll(text(file, "content"), "{{ local_hostname }}", "name")
	}
}

func reference(kind, name string) object {
	apiVersion := apiVersionOf(kind)
	if group, _, _ := strings.Cut(apiVersion, "/"); contract() == "v1beta2" {
		return object{"apiGroup": group, "kind": kind, "name": name}
	}
	return object{"apiVersion": apiVersion, "kind": kind, "name": name}
}

// addCluster makes one with no control-plane provider.
func (m *management) addCluster(namespace, name string) object {
	m.create(newObject(apiVersionOf("LabCluster"), "LabCluster", namespace, name))
	cluster := newObject(apiVersionOf("Cluster"), "Cluster", namespace, name)
	cluster["spec"] = object{
		"infrastructureRef": reference("LabCluster", name), "controlPlaneEndpoint": object{"host": "192.0.2.10", "port": 6443},
		"clusterNetwork": object{"pods": object{"cidrBlocks": []string{"10.244.0.0/16"}}},
	}
	return m.create(cluster)
}

func newMachine(namespace, cluster, name, version string) object {
	machine := newObject(apiVersionOf("Machine"), "Machine", namespace, name)
	machine["spec"] = object{
		"clusterName": cluster, "version": version, "infrastructureRef": reference("LabMachine", name),
		"bootstrap": object{"configRef": reference("KubeadmConfig", name)},
	}
	return machine
}

func (m *management) addMachine(namespace, cluster, role, version, apiVersion string, spec object) {
	name := cluster + "-" + role
	config := newObject("bootstrap.cluster.x-k8s.io/"+apiVersion, "KubeadmConfig", namespace, name)
	config["spec"] = spec
	m.create(config)
	m.create(newObject(apiVersionOf("LabMachine"), "LabMachine", namespace, name))
	machine := newMachine(namespace, cluster, name, version)
	if role != "worker" {
		set(machine, "metadata.labels", object{controlPlaneLabel: ""})
	}
	m.create(machine)
}

var anyToken = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)

// describe says what a reader would make of the userdata: files, users, the order of commands, and kubeadm's settings.
func describe(userdata string, spec object) any {
	node, files := object{}, object{}
	var script []string
	if strings.HasPrefix(userdata, "{") {
		check(json.Unmarshal([]byte(userdata), &node))
		for _, file := range objects(node, "storage.files") {
			user, group := or(text(file, "user.name"), "root"), or(text(file, "group.name"), "root")
			files[text(file, "path")] = object{
				"content": fromURL(file["contents"]), "mode": fmt.Sprintf("%04o", int(file["mode"].(float64))),
				"owner": user + ":" + group, "append": file["append"] == true,
			}
		}
		units := object{}
		for _, unit := range objects(node, "systemd.units") {
			units[text(unit, "name")] = object{"enabled": unit["enabled"] == true || unit["enable"] == true}
		}
		script = strings.Split(text(files["/etc/kubeadm.sh"], "content"), "\n")
		delete(files["/etc/kubeadm.sh"].(object), "content")
		node = object{"users": at(node, "passwd.users"), "units": units}
	} else {
		node = parse(strings.NewReplacer("{{", "<<", "}}", ">>").Replace(userdata))[0]
		for _, file := range objects(node, "write_files") {
			files[text(file, "path")] = object{
				"content": decoded(text(file, "content"), text(file, "encoding")), "mode": or(text(file, "permissions"), "0644"),
				"owner": or(text(file, "owner"), "root:root"), "append": file["append"] == true,
			}
		}
		for _, command := range node["runcmd"].([]any) {
			script = append(script, command.(string))
		}
		delete(node, "write_files")
		delete(node, "runcmd")
	}

	var commands []any
	users := slices.Concat(asList(spec["preKubeadmCommands"]), asList(spec["postKubeadmCommands"]))
	for _, line := range script {
		if call := regexp.MustCompile(`kubeadm (init|join) --config \S+| --v \d+`).FindAllString(line, -1); call != nil {
			commands = append(commands, strings.Join(call, ""))
		} else if slices.Contains(users, any(line)) {
			commands = append(commands, line)
		}
	}
	settings := object{}
	for path, file := range files {
		if strings.HasPrefix(path, "/run/kubeadm/") || path == "/etc/kubeadm.yml" {
			for _, document := range parse(anyToken.ReplaceAllString(text(file, "content"), "TOKEN")) {
				settings[text(document, "kind")] = document
			}
			delete(file.(object), "content")
		}
	}
	withoutDefaults(node, settings)
	node["files"], node["commands"], node["kubeadm"] = files, commands, settings
	return withoutEmpty(node)
}

// withoutDefaults takes out what a reader supposes anyway, and spells lists one way.
func withoutDefaults(node, settings object) {
	for _, user := range objects(node, "users") {
		maps.DeleteFunc(user, func(key string, value any) bool {
			return key == "lock_passwd" && value == true || key == "inactive" && value == false
		})
		if groups, isText := user["groups"].(string); isText {
			user["groups"] = clone[any](strings.Split(groups, ","))
		}
	}
	for _, filesystem := range objects(node, "fs_setup") {
		filesystem["overwrite"] = filesystem["overwrite"] == true
	}
	for _, document := range settings {
		if text(document, "nodeRegistration.imagePullPolicy") == "IfNotPresent" {
			set(document.(object), "nodeRegistration.imagePullPolicy", nil)
		}
	}
}

func asList(value any) []any {
	items, _ := value.([]any)
	return items
}

func decoded(content, encoding string) string {
	raw := []byte(content)
	if strings.Contains(encoding, "64") {
		raw = must(base64.StdEncoding.DecodeString(strings.TrimSpace(content)))
	}
	if strings.HasPrefix(encoding, "gz") {
		raw = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(raw)))))
	}
	return string(raw)
}

func fromURL(contents any) string {
	head, data, _ := strings.Cut(text(contents, "source"), ",")
	return decoded(must(url.PathUnescape(data)), text(contents, "compression")+head)
}
