package main

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

func compareExpansions() string {
	m := install(managementPort, map[string][]string{"bootstrap": {idle}, "controlplane": {idle}})
	files := []string{filepath.Join(*checkout, "examples/cluster-class.yaml"), filepath.Join(*checkout, "tests/fixtures/conformance/class-v1beta1.yaml")}
	if *corpus != "" {
		files = append(files, must(filepath.Glob(*corpus+"/classes/*.yaml"))...)
	}
	// Only a management cluster can call an extension.
	files = slices.DeleteFunc(files, func(file string) bool { return strings.Contains(file, "external-patches") })
	var classes [][]object
	for _, file := range files {
		manifests := filledIn(file)
		for _, one := range manifests {
			group, version, _ := strings.Cut(text(one, "apiVersion"), "/")
			if kind := text(one, "kind"); group == infrastructure {
				m.defineKind(group, kind, version)
				m.defineKind(group, strings.TrimSuffix(kind, "Template"), version)
			}
		}
		classes = append(classes, manifests)
	}

	var refused, compared atomic.Int32
	inParallel(*count, 3, func(number int) {
		namespace := fmt.Sprint("class-", number)
		manifests := variant(classes[number%len(files)], namespace, number >= len(files), random(number))
		printed, complaint, status := capiler("expand", write(namespace+".yaml", stream(manifests)))
		made, why := m.topology(manifests, namespace)
		var found []string
		switch {
		case made == nil && status != 0:
			refused.Add(1)
		case made == nil:
			// What the templates become may be invalid, and that is for `check` to say.
			printed, _, status := capiler("check", inRun(namespace+".yaml"))
			isDoubted := strings.Contains(printed, "doubtful-patch") && strings.Contains(why, "missing path")
			if status == 1 || isDoubted || strings.Contains(printed, "cluster-api-refuses") {
				refused.Add(1)
			} else {
				found = []string{"Cluster API refuses it: " + why}
			}
		case status != 0:
			found = []string{"capiler refuses it: " + complaint}
		default:
			compared.Add(int32(len(made)))
			found = m.compareObjects(made, byRole(parse(printed), namespace))
		}
		if len(found) > 0 {
			write("disagreements/"+namespace+".yaml", stream(manifests))
			disagree("%s, from %s:\n  %.1500s", namespace, filepath.Base(files[number%len(files)]), strings.Join(found, "\n  "))
		}
	})
	return fmt.Sprintf("%d Clusters of %d classes; both refuse %d, and %d objects are compared; %d disagreements",
		*count, len(files), refused.Load(), compared.Load(), failures.Load())
}

// filledIn gives a file's objects as clusterctl does, with one Cluster.
func filledIn(file string) []object {
	content := string(read(file))
	if variables, _ := filepath.Glob(strings.TrimSuffix(file, "yaml") + "env"); variables != nil {
		var environment []string
		for line := range strings.Lines(string(read(variables[0]))) {
			if key, value, found := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "="); found && key[0] != '#' {
				environment = append(environment, key+"="+strings.Trim(value, "'"))
			}
		}
		content = clusterctl(environment, "generate", "yaml", "--from", file)
	}
	manifests := parse(content)
	supplyDefaults(manifests)
	first := name(ofKind(manifests, "Cluster")[0])
	return slices.DeleteFunc(manifests, func(o object) bool {
		kind := text(o, "kind")
		return !(strings.HasSuffix(kind, "Template") || kind == "ClusterClass" || kind == "Cluster" && name(o) == first)
	})
}

// supplyDefaults stands in for a provider's CRD, whose default a patch may replace.
func supplyDefaults(manifests []object) {
	for kind, operation := range operations(ofKind(manifests, "ClusterClass")[0]) {
		path := strings.ReplaceAll(text(operation, "path")[1:], "/", ".")
		for _, template := range ofKind(manifests, kind) {
			if operation["op"] == "replace" && strings.HasPrefix(text(template, "apiVersion"), infrastructure) && at(template, path) == nil {
				set(template, path, "default")
			}
		}
	}
}

// variant puts the objects in the namespace, and may change some of the Cluster's variables.
func variant(manifests []object, namespace string, isChanged bool, dice *rand.Rand) []object {
	manifests = clone(manifests)
	for _, one := range manifests {
		moveTo(one, namespace)
		set(one, "metadata.namespace", namespace)
	}
	cluster, definitions := ofKind(manifests, "Cluster")[0], objects(ofKind(manifests, "ClusterClass")[0], "spec.variables")
	if isChanged {
		fillEmptyLists(ofKind(manifests, "ClusterClass")[0])
	}
	for changes := 1 + dice.IntN(3); isChanged && changes > 0; changes-- {
		holder, path := cluster, "spec.topology.variables"
		if workers := objects(cluster, "spec.topology.workers.machineDeployments"); len(workers) > 0 && dice.IntN(3) == 0 {
			holder, path = pick(dice, workers), "variables.overrides"
		}
		definition := pick(dice, definitions)
		var value any
		var others []any
		for _, one := range objects(holder, path) {
			if one["name"] == definition["name"] {
				value = one["value"]
			} else {
				others = append(others, one)
			}
		}
		if value = vary(value, at(definition, "schema.openAPIV3Schema"), dice); value != nil {
			others = append(others, object{"name": definition["name"], "value": value})
		}
		set(holder, path, nil)
		if others != nil {
			set(holder, path, others)
		}
	}
	return manifests
}

// fillEmptyLists mends a class whose patches leave lists that v1beta2 refuses, so that there is something to compare.
func fillEmptyLists(class object) {
	for _, operation := range operations(class) {
		if items, isList := operation["value"].([]any); isList && len(items) == 0 {
			if path := text(operation, "path"); strings.HasSuffix(path, "/files") {
				operation["value"] = []object{{"path": "/etc/lab", "content": "lab"}}
			} else if strings.HasSuffix(path, "Commands") {
				operation["value"] = []string{"echo lab"}
			}
		}
	}
}

// operations gives those of all the class's patches, by their definitions' kinds of template.
func operations(class object) iter.Seq2[string, object] {
	return func(yield func(string, object) bool) {
		for _, patch := range objects(class, "spec.patches") {
			for _, definition := range objects(patch, "definitions") {
				for _, operation := range objects(definition, "jsonPatches") {
					if !yield(text(definition, "selector.kind"), operation) {
						return
					}
				}
			}
		}
	}
}

// moveTo changes the namespace in the references that have one.
func moveTo(value any, namespace string) {
	switch inner := value.(type) {
	case object:
		if _, isText := inner["namespace"].(string); isText && inner["name"] != nil {
			inner["namespace"] = namespace
		}
		for _, field := range inner {
			moveTo(field, namespace)
		}
	case []any:
		for _, item := range inner {
			moveTo(item, namespace)
		}
	}
}

// vary gives another value, which mostly fits the schema. Nil leaves it out.
func vary(value, schema any, dice *rand.Rand) any {
	if choices, _ := at(schema, "enum").([]any); choices != nil {
		return pick(dice, choices)
	}
	if value != nil && dice.IntN(6) == 0 {
		return nil
	}
	switch text(schema, "type") {
	case "boolean":
		return value != true
	case "integer", "number":
		return pick(dice, []int{0, 1, 7, 443, 2000000})
	case "array":
		items, _ := value.([]any)
		return append(items, vary(nil, at(schema, "items"), dice))
	case "object":
		fields, _ := value.(object)
		properties, _ := at(schema, "properties").(object)
		required, _ := at(schema, "required").([]any)
		varied := object{}
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			field := fields[key]
			if dice.IntN(3) == 0 || field == nil && slices.Contains(required, any(key)) {
				field = vary(field, properties[key], dice)
			}
			if field != nil {
				varied[key] = field
			}
		}
		return varied
	}
	return pick(dice, []any{"", "4", "1.10", "word", "two words", "192.0.2.77", "on", at(schema, "example"), "v1.2.3"})
}

var generatedKinds = []string{"MachineDeployment", "MachinePool", "MachineHealthCheck"}

// topology gives what the controller makes, by role. Or it gives nil, and why.
func (m *management) topology(manifests []object, namespace string) (map[string]object, string) {
	m.addNamespace(namespace)
	manifests = slices.SortedStableFunc(slices.Values(manifests), func(a, b object) int {
		order := []any{"ClusterClass", "Cluster"}
		return slices.Index(order, a["kind"]) - slices.Index(order, b["kind"])
	})
	if refused := (&subject{management: m, namespace: namespace}).apply(nil, manifests, ""); refused != nil {
		return nil, refused.message
	}
	cluster, why := ofKind(manifests, "Cluster")[0], ""
	defer m.patch(cluster, object{"spec": object{"paused": true}})
	await(2*time.Minute, func() string {
		cluster = m.one("Cluster", namespace, name(cluster))
		state := condition(cluster, "TopologyReconciled")
		// Workers that the first pass failed to make wait for the control plane from then on.
		if why = ""; state["reason"] == "ReconcileFailed" || strings.Contains(text(state, "message"), "creation deferred") {
			why = text(state, "message")
		}
		// A new kind is not known at once.
		isPassing := strings.Contains(why, "no matches for kind") || strings.Contains(why, "cache")
		isDone := at(cluster, "spec.controlPlaneRef") != nil && (state["status"] == "True" || state["reason"] == "ClusterCreating")
		return unless(isDone || why != "" && !isPassing, "the topology: "+toJSON(state))
	})
	if why != "" {
		return nil, why
	}
	time.Sleep(2 * time.Second)
	all := []object{cluster}
	kinds := map[string]string{"KubeadmControlPlane": "", "KubeadmConfigTemplate": "", "KubeadmConfig": ""}
	for _, kind := range generatedKinds {
		kinds[kind] = ""
	}
	for _, one := range manifests {
		if kind := text(one, "kind"); strings.HasPrefix(text(one, "apiVersion"), infrastructure) {
			kinds[kind], kinds[strings.TrimSuffix(kind, "Template")] = text(one, "apiVersion"), text(one, "apiVersion")
		}
	}
	for kind, apiVersion := range kinds {
		all = append(all, m.list(or(apiVersion, apiVersionOf(kind)), kind, namespace)...)
	}
	return byRole(all, namespace), ""
}

// byRole names each generated object by the references that lead to it.
func byRole(all []object, namespace string) map[string]object {
	roles := map[string]object{}
	var follow func(role string, one object)
	follow = func(role string, one object) {
		set(one, "metadata.namespace", namespace)
		roles[role] = one
		for _, path := range []string{
			"controlPlaneRef", "infrastructureRef", "machineTemplate.infrastructureRef", "machineTemplate.spec.infrastructureRef",
			"template.spec.infrastructureRef", "template.spec.bootstrap.configRef",
		} {
			if next := find(all, text(one, "spec."+path+".kind"), text(one, "spec."+path+".name")); next != nil {
				follow(role+"/"+text(next, "kind"), next)
			}
		}
	}
	follow("Cluster", ofKind(all, "Cluster")[0])
	for _, one := range slices.Concat(ofKind(all, "MachineDeployment"), ofKind(all, "MachinePool")) {
		deployment, _ := label(one, "topology.cluster.x-k8s.io/deployment-name")
		pool, _ := label(one, "topology.cluster.x-k8s.io/pool-name")
		follow(text(one, "kind")+"-"+deployment+pool, one)
	}
	for _, one := range ofKind(all, "MachineHealthCheck") {
		for role, owner := range maps.Clone(roles) {
			if name(owner) == name(one) && (owner["kind"] == "MachineDeployment" || owner["kind"] == "KubeadmControlPlane") {
				follow(role+"/MachineHealthCheck", one)
			}
		}
	}
	return roles
}

func (m *management) compareObjects(theirs, ours map[string]object) (found []string) {
	var names []string
	for role, one := range theirs {
		if ours[role] != nil {
			names = append(names, name(one)+"\n"+name(ours[role]))
		}
	}
	// One name may start with another.
	slices.SortFunc(names, func(a, b string) int { return strings.Index(b, "\n") - strings.Index(a, "\n") })
	unrandom := strings.NewReplacer(strings.Split(strings.Join(names, "\n"), "\n")...)
	for _, role := range slices.Sorted(maps.Keys(theirs)) {
		own := ours[role]
		if own == nil {
			found = append(found, "capiler makes no "+role)
			continue
		}
		// The server fills in the same defaults.
		stored, refused := m.call("POST", collectionOf(own)+strictly+"&dryRun=All", withName(own))
		if refused != nil {
			found = append(found, role+" is refused: "+refused.message)
			continue
		}
		made := m.get(text(own, "apiVersion"), text(own, "kind"), text(own, "metadata.namespace"), name(theirs[role]))
		made = parse(unrandom.Replace(toJSON(made)))[0]
		found = append(found, differences(role, essence(made), essence(stored))...)
	}
	if len(ours) > len(theirs) {
		found = append(found, fmt.Sprint("capiler makes ", slices.Sorted(maps.Keys(ours))))
	}
	return found
}

// withName keeps a dry run from meeting the Cluster that is there.
func withName(o object) object {
	if o = clone(o); o["kind"] == "Cluster" {
		set(o, "metadata.name", name(o)+"-again")
	}
	return o
}

// essence leaves out what other controllers add later.
func essence(o object) any {
	labels, _ := at(o, "metadata.labels").(object)
	annotations, _ := at(o, "metadata.annotations").(object)
	maps.DeleteFunc(annotations, func(key string, _ any) bool {
		return strings.HasSuffix(key, "/conversion-data") || strings.HasSuffix(key, "/revision")
	})
	if o["kind"] == "Cluster" {
		set(o, "spec.paused", nil)
		return object{"spec": o["spec"]}
	}
	return withoutEmpty(object{"labels": labels, "annotations": annotations, "spec": o["spec"]})
}
